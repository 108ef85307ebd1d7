//! Threaded, batched kernels for a transformer on a CPU. Internal to errand: no stability is promised.
//!
//! [`Kernels`] pairs an instruction-set [`Level`] with a pool of threads. It multiplies by a quantized [`Matrix`]
//! and attends over pages of keys and values. Each token's result has the same bits whatever else shares the call
//! and however many threads there are, which is what lets requests share a pass.
//!
//! All of errand's `unsafe` arithmetic is here. Each kernel is written once over a 16-lane vector, and each level is
//! tested against the portable one, which is safe code.

#![allow(unsafe_code)]
// Kernels index several arrays in step, and an iterator's closure would not inherit the target features.
#![allow(clippy::needless_range_loop)]

mod adapter;
mod attention;
mod dense;
mod disjoint;
mod level;
mod matrix;
mod panel;
mod placement;
mod pool;
mod product;
mod simd;
mod softmax;

pub use adapter::{Adapter, RANK};
pub use attention::{Heads, PAGE, Rotation, Run};
pub use dense::Strided;
pub use level::Level;
pub use matrix::{Matrix, PANEL, WeightBlock, interleave_gate, quantize};
pub use product::{Activation, Projection};

/// A level and the threads that run it.
pub struct Kernels {
    level: Level,
    pool: pool::Pool,
    #[cfg(test)]
    is_wide: bool,
}

impl Kernels {
    /// `None` if this processor lacks the level.
    pub fn new(level: Level, threads: usize) -> Option<Self> {
        level.is_supported().then(|| Self {
            level,
            pool: pool::Pool::new(threads),
            #[cfg(test)]
            is_wide: false,
        })
    }

    pub fn level(&self) -> Level {
        self.level
    }

    pub fn threads(&self) -> usize {
        self.pool.threads()
    }

    /// Maps `items` on the pool's threads. Kernels that `function` calls stay on its own thread.
    pub fn map<T: Send, U: Send>(
        &self,
        items: impl IntoIterator<Item = T>,
        function: impl Fn(T) -> U + Sync,
    ) -> Vec<U> {
        let mut tasks: Vec<_> = items.into_iter().map(|item| (Some(item), None)).collect();
        self.pool
            .for_each_chunk(&mut tasks, 1, |_, task| task[0].1 = task[0].0.take().map(&function));
        tasks.into_iter().filter_map(|(_, result)| result).collect()
    }
}

#[cfg(test)]
mod tests;
