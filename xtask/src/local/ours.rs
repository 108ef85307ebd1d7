//! Our binaries, with default settings in an empty home.

use std::io::{BufRead, BufReader, Write};
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};
use std::time::Instant;

use errand_command::Decision;
use serde_json::Value;

use super::set::Set;
use crate::Result;
use crate::measure::{median, peak_memory_with_children};

pub struct Ours {
    binaries: PathBuf,
    pub home: tempfile::TempDir,
    pub threads: usize,
    pub kernels: String,
}

/// What one process did with some lines.
#[derive(Default)]
pub struct Run {
    pub decisions: Vec<Decision>,
    /// From the line before, or from the start, to each answer.
    pub milliseconds: Vec<f64>,
    /// In MiB, with that of its workers.
    pub peak_memory: f64,
}

impl Run {
    pub fn median(&self) -> f64 {
        median(self.milliseconds.clone())
    }

    pub fn mean(&self) -> f64 {
        self.milliseconds.iter().sum::<f64>() / self.milliseconds.len() as f64
    }

    pub fn agrees_with(&self, other: &Self) -> bool {
        let is_same = |(own, other): (&Decision, &Decision)| {
            own.calls() == other.calls() && own.confidence == other.confidence
        };
        self.decisions.iter().zip(&other.decisions).all(is_same)
    }
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Pace {
    /// Each line is sent once the one before is answered.
    OneByOne,
    AllAtOnce,
}

impl Ours {
    pub fn new(binaries: PathBuf) -> Result<Self> {
        let home = tempfile::tempdir()?;
        let mut ours = Self { binaries, home, threads: 0, kernels: String::new() };
        let mut pull = ours.program("agent-local", None, &["pull"]);
        let status: Value =
            serde_json::from_slice(&pull.stderr(Stdio::inherit()).output()?.stdout)?;
        ours.kernels = status["kernels"].as_str().unwrap_or_default().to_owned();
        ours.threads = status["threads"].as_u64().unwrap_or(1) as usize;
        Ok(ours)
    }

    pub fn program(&self, name: &str, tools: Option<&Path>, arguments: &[&str]) -> Command {
        let mut command = Command::new(self.binaries.join(name));
        command.args(tools.into_iter().flat_map(|tools| ["--tools".as_ref(), tools]));
        command.args(arguments).env("ERRAND_HOME", self.home.path());
        command
    }

    /// `agent-local`, giving each command that passes the review.
    pub fn uncut(&self, set: &Set) -> Command {
        self.program("agent-local", set.tools.as_deref(), &["--min-confidence", "0"])
    }

    pub fn local(&self, set: &Set) -> Command {
        self.program("agent-local", set.tools.as_deref(), &[])
    }
}

pub fn run(mut command: Command, lines: &[String], pace: Pace) -> Result<Run> {
    let mut last = Instant::now();
    let mut child = command.stdin(Stdio::piped()).stdout(Stdio::piped()).spawn()?;
    let (stdin, stdout) = child.stdin.take().zip(child.stdout.take()).ok_or("no pipe")?;
    let mut run = Run::default();
    std::thread::scope(|scope| -> Result<()> {
        if pace == Pace::AllAtOnce {
            scope.spawn(|| writeln!(&stdin, "{}", lines.join("\n")));
        }
        let mut answers = BufReader::new(stdout).lines();
        for line in lines {
            if pace == Pace::OneByOne {
                (&stdin).write_all(format!("{line}\n").as_bytes())?;
            }
            let answer = answers.next().ok_or("it stopped early")??;
            let time = std::mem::replace(&mut last, Instant::now()).elapsed();
            run.milliseconds.push(time.as_secs_f64() * 1e3);
            run.decisions.push(serde_json::from_str(&answer)?);
        }
        Ok(())
    })?;
    run.peak_memory = peak_memory_with_children(child.id())?;
    drop(stdin);
    child.wait()?;
    Ok(run)
}

/// The milliseconds of a process for each line, from its start to its end.
pub fn one_shots(command: impl Fn() -> Command, lines: &[String]) -> Result<Vec<f64>> {
    let time = |line: &String| {
        let start = Instant::now();
        let mut child = command().stdin(Stdio::piped()).stdout(Stdio::null()).spawn()?;
        // One that reads nothing may have ended already.
        child.stdin.take().ok_or("no pipe")?.write_all(line.as_bytes()).ok();
        child.wait()?.success().then_some(()).ok_or(format!("it failed on {line}"))?;
        Ok(start.elapsed().as_secs_f64() * 1e3)
    };
    lines.iter().map(time).collect()
}
