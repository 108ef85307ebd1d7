//! Signs on stderr of work that takes long.

use std::io::{self, IsTerminal, Write};
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};

use errand_text::tr;
use indicatif::{ProgressBar, ProgressStyle};

static QUIET: AtomicBool = AtomicBool::new(false);

/// Ends all signs of progress, for a process whose stderr is not errand's.
pub fn stay_quiet() {
    QUIET.store(true, Relaxed);
}

/// Says on stderr what is taking long.
pub(crate) fn announce(line: &str) {
    if !QUIET.load(Relaxed) {
        writeln!(io::stderr(), "{line}").ok();
    }
}

/// Shows long work: a bar on a terminal, and one plain line elsewhere.
pub fn progress(label: String, total: u64, counter: &str) -> ProgressBar {
    if QUIET.load(Relaxed) || !io::stderr().is_terminal() {
        announce(&label);
        return ProgressBar::hidden();
    }
    let style = ProgressStyle::with_template(&format!("{{msg}} {{wide_bar}} {counter} {{eta}}"));
    ProgressBar::new(total)
        .with_style(style.unwrap_or_else(|_| ProgressStyle::default_bar()))
        .with_message(label)
}

/// The bar for preparing a model, with a step for each layer and one for the rest.
pub(crate) fn preparing(name: &str, layers: usize) -> ProgressBar {
    let label = tr!("Preparing {name}, once", "正在准备 {name}（仅一次）");
    progress(label, layers as u64 + 1, "{percent}%")
}
