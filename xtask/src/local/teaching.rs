//! What teaching costs, and what the student then serves and how fast.

use std::path::{Path, PathBuf};
use std::process::Command;
use std::time::Instant;

use errand_command::Decision;
use nix::sys::resource::{UsageWho, getrusage};
use nix::sys::time::TimeValLike;

use super::ours::{Ours, Pace, Run, one_shots, run};
use super::set::{Figures, Set};
use super::speed::compare;
use crate::Result;
use crate::measure::{median, peak_memory};

const CURVE: [usize; 3] = [50, 100, 200];

fn processor_seconds() -> Result<f64> {
    let used = getrusage(UsageWho::RUSAGE_CHILDREN)?;
    Ok((used.user_time() + used.system_time()).num_milliseconds() as f64 / 1e3)
}

/// Teaches this many of the set's cases, evenly spaced, and says what it took.
fn teach(ours: &Ours, set: &Set, most: usize, arguments: &[&str]) -> Result<(PathBuf, String)> {
    let all = Set::new(set.teach.as_deref().ok_or("there is nothing to teach")?, None, None)?;
    let lines = all.sample(most.min(all.cases.len())).lines();
    let [cases, student] = ["cases.jsonl", "student"].map(|name| ours.home.path().join(name));
    std::fs::write(&cases, lines.join("\n"))?;
    let mut command = ours.local(set);
    command.arg("teach").arg(cases).arg("--out").arg(&student).args(arguments);
    let (start, used) = (Instant::now(), processor_seconds()?);
    let mut child = command.stdout(std::process::Stdio::null()).spawn()?;
    let mut peak = 0.0;
    // The peak can be read only while the process lives.
    while child.try_wait()?.is_none() {
        peak = peak_memory(child.id()).unwrap_or(peak);
        std::thread::sleep(std::time::Duration::from_millis(200));
    }
    child.wait()?.success().then_some(()).ok_or("teaching failed")?;
    let cost = format!(
        "{} cases in {:.0} s, {:.1} CPU minutes and {peak:.0} MiB",
        lines.len(),
        start.elapsed().as_secs_f64(),
        (processor_seconds()? - used) / 60.0
    );
    Ok((student, cost))
}

/// The student's decisions with no cut, and its figures at its own.
fn try_student(ours: &Ours, set: &Set, student: &Path) -> Result<(Vec<Decision>, Figures)> {
    let decide = |arguments: &[&str]| {
        let mut command = ours.local(set);
        command.args(["--only", "taught", "--student"]).arg(student).args(arguments);
        run(command, &set.lines(), Pace::AllAtOnce).map(|run| run.decisions)
    };
    Ok((decide(&["--min-confidence", "0"])?, set.figures(&decide(&[])?, 0.0)))
}

/// Gives the student's curve, and its figures at the cut that `teach` fitted.
pub fn taught(
    ours: &Ours,
    set: &Set,
    sample: &Set,
    peer: Option<&Run>,
) -> Result<(Vec<Figures>, Figures)> {
    let (student, cost) = teach(ours, set, usize::MAX, &[])?;
    let (uncut, figures) = try_student(ours, set, &student)?;
    println!("  taught {cost}");
    println!("  the student, with no cut: {}", set.figures(&uncut, 0.0));
    println!("  the student, at its cut: {figures}");
    let route = |tiers: &str| -> Command {
        let mut command = ours.program("agent-route", set.tools.as_deref(), &["--no-cache"]);
        command.args(["--tiers", tiers, "--student"]).arg(&student);
        command
    };
    let both = run(route("taught,local"), &set.lines(), Pace::AllAtOnce)?;
    println!("  the student, then the small model: {}", set.figures(&both.decisions, 0.0));

    let answered = |set: &Set| -> Result<Vec<String>> {
        let run = run(route("taught"), &set.lines(), Pace::AllAtOnce)?;
        Ok(set.only(|index| !run.decisions[index].calls().is_empty()).lines())
    };
    let (few, all) = (answered(sample)?, answered(set)?);
    if few.is_empty() {
        return Ok((set.curve(&uncut), figures));
    }
    println!("  requests that the student answers, through agent-route:");
    let warm = run(route("taught,local"), &few, Pace::OneByOne)?;
    compare("median, a running process", warm.median(), peer.map(Run::median));
    let fresh = median(one_shots(|| route("taught,local"), &few)?);
    let version = || ours.program("agent-route", None, &["--version"]);
    let version = median(one_shots(version, &few)?);
    println!(
        "    median, a new process each time: {fresh:.1} ms, {:.1}x the {version:.1} ms of --version, in {:.0} MiB",
        fresh / version,
        warm.peak_memory
    );
    let apart = run(route("taught,local"), &all, Pace::OneByOne)?;
    let together = run(route("taught,local"), &all, Pace::AllAtOnce)?;
    println!(
        "    a file on stdin: {:.0} a second, {:.2}x the rate of one by one; the same answers: {}",
        1e3 / together.mean(),
        apart.mean() / together.mean(),
        together.agrees_with(&apart)
    );
    Ok((set.curve(&uncut), figures))
}

pub fn curve(ours: &Ours, set: &Set) -> Result<()> {
    for count in CURVE {
        let (student, cost) = teach(ours, set, count, &["--small-model-cases", "0"])?;
        let (uncut, figures) = try_student(ours, set, &student)?;
        let accuracy = set.figures(&uncut, 0.0).accuracy;
        println!("  taught {cost}: accuracy {accuracy:.3} with no cut; at its cut, {figures}");
    }
    Ok(())
}
