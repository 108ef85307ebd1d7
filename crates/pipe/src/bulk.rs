//! Many requests in one run: the flags, resuming, and the progress bar.
//!
//! [`Batch::start`] gives two halves, which may live on different threads. Show each request, in order, to
//! [`Earlier::answer`]; give each decision, in order and whether earlier or new, to [`Batch::write`].

mod progress;
mod resume;
mod started;

use std::num::NonZeroU16;
use std::path::PathBuf;

use errand_command::Decision;
use errand_config::Flags;
use errand_text::tr;
use progress::Progress;
pub use resume::Earlier;
use resume::Journal;

use crate::{Exit, Fatal, Output, positive};

/// Flatten these into a binary's arguments.
#[derive(Clone, Debug, Default, clap::Args)]
#[command(about = None, long_about = None)]
pub struct BulkArguments {
    #[arg(short, long, value_name = "N", help = tr!(
        "Keep N remote requests in flight; the output stays in input order [default: 1]",
        "同时发出 N 个远程请求；输出仍按输入顺序 [默认：1]"
    ))]
    pub jobs: Option<NonZeroU16>,
    #[arg(long, value_name = "PER_MINUTE", value_parser = positive, help = tr!(
        "Send at most this many remote requests a minute",
        "每分钟最多发出这么多个远程请求"
    ))]
    pub rate_limit: Option<f64>,
    #[arg(long, value_name = "AMOUNT", value_parser = positive, help = tr!(
        "Send no more once this much is spent, by the prices in the config",
        "按配置中的价格，花费达到此数额后不再发送"
    ))]
    pub max_cost: Option<f64>,
    #[arg(long, value_name = "FILE", help = tr!(
        "Keep the decisions in FILE, and ask only what it does not already answer",
        "把决策保存在 FILE 中，只处理其中尚未回答的请求"
    ))]
    pub resume: Option<PathBuf>,
    #[arg(long, help = tr!("Show no progress bar", "不显示进度条"))]
    pub no_progress: bool,
}

impl BulkArguments {
    /// Adds the settings that these flags give. Read the result from `Settings::remote`.
    #[must_use]
    pub fn settings(&self, flags: Flags) -> Flags {
        flags
            .with("remote.jobs", self.jobs)
            .with("remote.rate_limit", self.rate_limit)
            .with("remote.max_cost", self.max_cost)
    }
}

/// Where a run's decisions go: stdout, the file of `--resume`, and the progress bar.
pub struct Batch {
    output: Output,
    journal: Option<Journal>,
    progress: Option<Progress>,
    exit: Exit,
}

impl Batch {
    /// Call it before stdin is read. `reads_stdin` is false when the request is an argument.
    pub fn start(
        arguments: &BulkArguments,
        output: Output,
        reads_stdin: bool,
    ) -> Result<(Self, Earlier), Fatal> {
        let (journal, earlier) =
            arguments.resume.as_deref().map(Journal::open).transpose()?.unzip();
        let is_bulk = arguments.jobs.is_some() || journal.is_some();
        let progress =
            (reads_stdin && !arguments.no_progress).then(|| Progress::start(is_bulk)).flatten();
        Ok((Self { output, journal, progress, exit: Exit::Success }, earlier.unwrap_or_default()))
    }

    /// Writes something other than a decision, such as an event, without disturbing the bar or the file.
    pub fn aside(
        &mut self,
        write: impl FnOnce(&mut Output) -> Result<(), Fatal>,
    ) -> Result<(), Fatal> {
        match &self.progress {
            // stdout may be the file of `--resume` itself.
            _ if self.journal.as_ref().is_some_and(Journal::is_stdout) => Ok(()),
            Some(progress) => progress.make_room(|| write(&mut self.output)),
            None => write(&mut self.output),
        }
    }

    /// Call it before the next request's commands run, and run nothing if it fails. Should the process
    /// then be killed, `--resume` reports those commands instead of running them again.
    pub fn will_run(&mut self, decision: &Decision) -> Result<(), Fatal> {
        let journal = self.journal.as_mut().filter(|_| !decision.calls().is_empty());
        journal.map_or(Ok(()), |journal| journal.will_run(decision))
    }

    /// Writes the next request's decision.
    pub fn write(&mut self, decision: &Decision) -> Result<(), Fatal> {
        self.exit = self.exit.max(Exit::of(decision));
        if let Some(journal) = &mut self.journal {
            journal.write(decision)?;
        }
        if let Some(progress) = &mut self.progress {
            progress.count(decision);
        }
        self.aside(|output| output.decision(decision))
    }

    /// Call it once every request has its decision. It gives the exit status that they call for.
    pub fn finish(self) -> Result<Exit, Fatal> {
        self.journal.map(Journal::finish).transpose()?;
        Ok(self.exit)
    }
}

/// One of the standard streams, as a file of our own.
fn as_file(stream: impl std::os::fd::AsFd) -> Option<std::fs::File> {
    stream.as_fd().try_clone_to_owned().ok().map(Into::into)
}
