//! The small model's times and memory, each as a ratio within this run.

use std::time::Instant;

use errand_config::local::DEFAULT_CUT;

use super::ours::{Ours, Pace, Run, one_shots, run};
use super::set::Set;
use crate::Result;
use crate::measure::median;

pub fn compare(what: &str, ours: f64, peer: Option<f64>) {
    let against =
        peer.map(|peer| format!(", against the peer's {peer:.0} ms: {:.1}x", peer / ours));
    println!("    {what}: {ours:.1} ms{}", against.unwrap_or_default());
}

/// `first` is the whole set, one by one, with nothing kept from before.
pub fn untaught(
    ours: &Ours,
    set: &Set,
    sample: &Set,
    first: &Run,
    peer: Option<&Run>,
) -> Result<()> {
    let theirs = peer.map(Run::median);
    compare("the first request", first.milliseconds[0], None);
    compare("mean, the first time through", first.mean(), None);
    let warm = run(ours.local(set), &sample.lines(), Pace::OneByOne)?;
    compare("median, a running process", warm.median(), theirs);
    if set.tools.is_none() {
        return Ok(());
    }
    let fresh = one_shots(|| ours.local(set), &sample.lines())?;
    compare("median, a new process each time", median(fresh), theirs);
    let stands = |index: usize| first.decisions[index].confidence >= Some(DEFAULT_CUT);
    let route =
        ours.program("agent-route", set.tools.as_deref(), &["--mode", "local", "--no-cache"]);
    let standing = run(route, &set.only(stands).lines(), Pace::OneByOne)?;
    compare("median of the commands that stand, through agent-route", standing.median(), theirs);
    let whole = run(ours.uncut(set), &set.lines(), Pace::AllAtOnce)?;
    compare("mean, the whole file on stdin", whole.mean(), peer.map(Run::mean));
    println!("    the same answers as one by one: {}", whole.agrees_with(first));
    let (alone, together) = (warm.peak_memory, whole.peak_memory);
    println!("    peak memory: {alone:.0} MiB one by one, {together:.0} MiB for the whole file");
    Ok(())
}

pub fn load(ours: &Ours, set: &Set) -> Result<()> {
    const PROCESSES: usize = 32;
    println!("\nLoad");
    let lines = set.sample(PROCESSES).lines();
    let peak = |times: usize| {
        run(ours.local(set), &vec![lines.clone(); times].concat(), Pace::AllAtOnce)
            .map(|run| run.peak_memory)
    };
    peak(1)?;
    let (once, tenfold) = (peak(1)?, peak(10)?);
    println!(
        "  peak memory over ten times the requests: {tenfold:.0} MiB against {once:.0} MiB, {:.2}x",
        tenfold / once
    );

    let in_turn: f64 = one_shots(|| ours.local(set), &lines)?.iter().sum();
    let start = Instant::now();
    std::thread::scope(|scope| {
        let time = |line| one_shots(|| ours.local(set), line).map_err(|why| why.to_string());
        let all: Vec<_> = lines.chunks(1).map(|line| scope.spawn(move || time(line))).collect();
        all.into_iter().try_for_each(|one| one.join().map_err(|_| "a thread failed")?.map(drop))
    })?;
    let at_once = start.elapsed().as_secs_f64() * 1e3;
    println!(
        "  {PROCESSES} processes at once: {at_once:.0} ms against {in_turn:.0} ms in turn, {:.2}x",
        at_once / in_turn
    );
    Ok(())
}
