//! The progress bar on stderr.

use std::fs::File;
use std::io::{self, IsTerminal, Read, Seek};
use std::os::unix::fs::FileExt;
use std::time::Duration;

use errand_command::Decision;
use errand_text::tr;
use indicatif::{ProgressBar, ProgressFinish, ProgressStyle};

use super::as_file;
use crate::Lines;

pub(super) struct Progress {
    bar: ProgressBar,
    shares_terminal: bool,
    errors: u64,
    cost: Option<f64>,
}

/// Reads a file without moving the position that it shares with stdin.
struct Peek(File, u64);

impl Read for Peek {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        self.0.read_at(buffer, self.1).inspect(|count| self.1 += *count as u64)
    }
}

fn is_file(file: &File) -> bool {
    file.metadata().is_ok_and(|metadata| metadata.is_file())
}

impl Progress {
    /// A bar, if someone is watching a batch. A co-process between two pipes is no batch unless `is_bulk` says so.
    pub(super) fn start(is_bulk: bool) -> Option<Self> {
        if !io::stderr().is_terminal() || io::stdin().is_terminal() {
            return None;
        }
        let input = as_file(io::stdin()).filter(is_file);
        if !is_bulk && input.is_none() && as_file(io::stdout()).filter(is_file).is_none() {
            return None;
        }
        let template = match input {
            Some(_) => "{bar:30} {pos}/{len}  {elapsed} (+{eta})  {msg}",
            None => "{spinner} {pos}  {elapsed}  {msg}",
        };
        let style = ProgressStyle::with_template(template).ok()?;
        let bar = ProgressBar::no_length().with_style(style).with_finish(ProgressFinish::AndClear);
        if let Some(mut input) = input {
            let (start, counted) = (input.stream_position().unwrap_or(0), bar.downgrade());
            // Counting a large file must not hold up the first request.
            std::thread::spawn(move || {
                let total = Lines::new(Peek(input, start)).count() as u64;
                counted.upgrade().inspect(|bar| bar.set_length(total));
            });
        }
        bar.enable_steady_tick(Duration::from_millis(200));
        Some(Self { bar, shares_terminal: io::stdout().is_terminal(), errors: 0, cost: None })
    }

    pub(super) fn count(&mut self, decision: &Decision) {
        self.errors += u64::from(decision.error.is_some());
        if let Some(cost) = decision.usage.and_then(|usage| usage.cost) {
            *self.cost.get_or_insert(0.0) += cost;
        }
        let errors = (self.errors > 0).then(|| tr!("errors: {}", "错误：{}", self.errors));
        let cost = self.cost.map(|cost| tr!("cost: {cost:.4}", "花费：{cost:.4}"));
        self.bar.set_message(errors.into_iter().chain(cost).collect::<Vec<_>>().join("  "));
        self.bar.inc(1);
    }

    /// Takes the bar off the screen while stdout is written, if they share it.
    pub(super) fn make_room<T>(&self, write: impl FnOnce() -> T) -> T {
        if self.shares_terminal { self.bar.suspend(write) } else { write() }
    }
}
