//! How near the kernels come to what the machine can do.

use std::hint::black_box;
use std::time::Instant;

use errand_kernels::{Kernels, Level, Matrix, Projection, quantize};
use serde_json::json;

use super::ours::{Ours, Pace, run};
use crate::Result;

/// The default model's matrices and head, at 68 bytes for 64 weights.
const STEP_BYTES: f64 = (28.0 * 8704.0 + 100_352.0) * 1024.0 * 68.0 / 64.0;

pub fn processor() -> Result<String> {
    let about = std::fs::read_to_string("/proc/cpuinfo")?;
    let name = about.lines().find_map(|line| line.strip_prefix("model name")).unwrap_or_default();
    Ok(name.trim_matches(['\t', ' ', ':']).to_owned())
}

/// The seconds of the quickest of twenty tries.
fn fastest(work: impl Fn()) -> f64 {
    let time = |_| {
        let start = Instant::now();
        work();
        start.elapsed().as_secs_f64()
    };
    (0..20).map(time).fold(f64::MAX, f64::min)
}

/// A reply in words takes one pass over the layers and one over the head for each token.
fn step_seconds(ours: &Ours) -> Result<f64> {
    let story = json!({"input": "Write a long story about the sea.", "tools": []}).to_string();
    let time_of = |tokens: &str| -> Result<f64> {
        let command = ours.program("agent-local", None, &["--max-tokens", tokens]);
        let run = run(command, &vec![story.clone(); 5], Pace::OneByOne)?;
        let is_capped = run.decisions.iter().all(|decision| decision.error.is_some());
        is_capped.then(|| run.median()).ok_or("the story was too short to time".into())
    };
    Ok((time_of("84")? - time_of("20")?) / 64.0 / 1e3)
}

/// The seconds in which the threads can read as many bytes as a step does.
fn reading_seconds(threads: usize) -> Result<f64> {
    // The weights are mapped with huge pages, so the yardstick is too.
    let mut map = memmap2::MmapMut::map_anon(STEP_BYTES as usize)?;
    #[cfg(target_os = "linux")]
    map.advise(memmap2::Advice::HugePage).ok();
    map.fill(1);
    let memory = map.as_chunks::<64>().0;
    // One byte of each cache line, from four streams at once, leaves nothing but the memory to wait for.
    let touch = |part: &[[u8; 64]]| {
        let quarter = part.len() / 4;
        (0..quarter)
            .flat_map(|line| [0, 1, 2, 3].map(|stream| part[stream * quarter + line][0]))
            .fold(0, |all, byte| all ^ byte)
    };
    Ok(fastest(|| {
        let parts = memory.chunks(memory.len().div_ceil(threads));
        std::thread::scope(|scope| {
            parts.for_each(|part| drop(scope.spawn(|| black_box(touch(part)))));
        });
    }))
}

/// On x86-64 a multiplication that waits for the one before takes three cycles.
fn hertz() -> f64 {
    const STEPS: u32 = 10_000_000;
    let square = |value: u64, _| value.wrapping_mul(value);
    3.0 * f64::from(STEPS) / fastest(|| _ = black_box((0..STEPS).fold(black_box(3), square)))
}

/// Multiply-adds a second, for a prompt's pass over the default model's widest matrix.
fn product_rate(threads: usize) -> Result<f64> {
    let (rows, columns, tokens): (usize, usize, usize) = (4096, 1024, 120);
    let values: Vec<f32> = (0..rows * columns).map(|index| (index % 97) as f32 - 48.0).collect();
    let blocks = quantize(&values, columns);
    let projection = Projection::new(Matrix::new(&blocks, rows, columns).ok_or("no matrix")?);
    let kernels = Kernels::new(Level::best(), threads).ok_or("no kernels")?;
    let seconds = fastest(|| drop(kernels.project(&projection, &values[..tokens * columns])));
    Ok((rows * columns * tokens) as f64 / seconds)
}

pub fn limits(ours: &Ours) -> Result<()> {
    let (step, reading) = (step_seconds(ours)?, reading_seconds(ours.threads)?);
    println!(
        "\nOne decoding step: {:.1} ms, {:.1} GB/s, {:.0}% of the measured {:.1} GB/s",
        step * 1e3,
        STEP_BYTES / step / 1e9,
        100.0 * reading / step,
        STEP_BYTES / reading / 1e9
    );
    let (hertz, alone, rate) = (hertz(), product_rate(1)?, product_rate(ours.threads)?);
    println!(
        "The product kernel: {:.0} G multiply-adds a second; on one thread {:.0} G, or {:.1} a cycle at {:.2} GHz",
        rate / 1e9,
        alone / 1e9,
        alone / hertz,
        hertz / 1e9
    );
    Ok(())
}
