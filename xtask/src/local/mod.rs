//! `cargo xtask bench`: the local tiers beside a peer, in one run, timed from outside both.

mod behaviour;
mod chart;
mod machine;
mod ours;
pub mod peer;
mod set;
mod speed;
mod teaching;

use std::num::NonZeroUsize;
use std::path::PathBuf;

use errand_config::local::DEFAULT_CUT;

use self::ours::{Ours, Pace, run};
use self::peer::Peer;
use self::set::Set;
use crate::Result;
use crate::workspace::{build_release, root};

#[derive(Clone, Copy, PartialEq, Eq, clap::ValueEnum)]
enum Part {
    /// Each set's accuracy and times with the small model
    Untaught,
    /// The same with a student, for each set that has cases to teach
    Taught,
    /// Accuracy against the number of cases taught
    Curve,
    /// Missing params, examples, and two commands in a sentence
    Behaviour,
    /// 200 and 2,000 tools
    Catalogue,
    /// Ten times the requests, and 32 processes at once
    Load,
    /// The kernels against the memory's bandwidth and the processor's clock
    Machine,
}

#[derive(clap::Args)]
#[command(after_help = "Examples:
  cargo xtask bench --only untaught,taught
  cargo xtask bench --peer http://127.0.0.1:11434/v1 --peer-model granite
  cargo xtask bench --set mine/test.jsonl,mine/tools.json,mine/teach.jsonl")]
pub struct Arguments {
    /// Run only these parts
    #[arg(long, value_delimiter = ',')]
    only: Vec<Part>,
    /// A set to measure in place of the project's own. It may repeat
    #[arg(long, value_name = "CASES[,TOOLS[,TEACH]]")]
    set: Vec<String>,
    /// The base URL of an OpenAI-compatible server to compare with. It gets no key
    #[arg(long, value_name = "URL", requires = "peer_model")]
    peer: Option<String>,
    /// The peer's name for its model
    #[arg(long, value_name = "NAME", requires = "peer")]
    peer_model: Option<String>,
    /// How many of each set's cases, evenly spaced, are timed on both sides
    #[arg(long, value_name = "N", default_value = "40")]
    sample: NonZeroUsize,
    /// Draw the first set's share served against precision, untaught and taught
    #[arg(long, value_name = "FILE.svg")]
    chart: Option<PathBuf>,
    /// A folder of binaries to measure, in place of a fresh release build
    #[arg(long, value_name = "FOLDER")]
    binaries: Option<PathBuf>,
}

fn own_sets() -> Result<Vec<Set>> {
    let fixtures = root().join("fixtures");
    let file = |name: &str| fixtures.join("evaluation/workshop").join(name);
    let workshop =
        Set::new(&file("test.jsonl"), Some(file("tools.json")), Some(file("teach.jsonl")));
    let mut unseen = Set::new(&fixtures.join("calibration/api-1.jsonl"), None, None)?;
    unseen.name += " (the scorer is fitted on it, so only its times count)";
    Ok(vec![workshop?, unseen])
}

pub fn bench(arguments: &Arguments) -> Result<()> {
    let wants = |part| arguments.only.is_empty() || arguments.only.contains(&part);
    let own = own_sets()?;
    let named: Vec<Set> = arguments.set.iter().map(|set| Set::named(set)).collect::<Result<_>>()?;
    let peer = arguments.peer.as_deref().zip(arguments.peer_model.as_deref());
    let peer = peer.map(|(url, model)| Peer::new(url, model)).transpose()?;
    let ours = Ours::new(arguments.binaries.clone().map_or_else(build_release, Ok)?)?;
    println!("{}, {} threads, {} kernels", machine::processor()?, ours.threads, ours.kernels);

    let mut chart = arguments.chart.as_ref();
    for set in if named.is_empty() { &own } else { &named } {
        let can_teach = set.teach.is_some();
        let is_timed = wants(Part::Untaught) || (wants(Part::Taught) && can_teach);
        if !(is_timed || wants(Part::Curve) && can_teach) {
            continue;
        }
        println!("\n{}: {} cases", set.name, set.cases.len());
        let sample = set.sample(arguments.sample.get());
        let theirs =
            peer.as_ref().filter(|_| is_timed).map(|peer| peer.ask(&sample)).transpose()?;
        if let Some(theirs) = &theirs {
            let figures = sample.figures(&theirs.decisions, 0.0);
            println!("  the peer, on {} of them: {figures}", sample.cases.len());
        }
        let mut curves = Vec::new();
        if wants(Part::Untaught) {
            let first = run(ours.uncut(set), &set.lines(), Pace::OneByOne)?;
            println!("  untaught, with no cut: {}", set.figures(&first.decisions, 0.0));
            let at_its_cut = set.figures(&first.decisions, DEFAULT_CUT);
            println!("  untaught, at the default cut: {at_its_cut}");
            speed::untaught(&ours, set, &sample, &first, theirs.as_ref())?;
            curves.push(("Untaught", set.curve(&first.decisions), at_its_cut));
        }
        if wants(Part::Taught) && can_teach {
            let (curve, at_its_cut) = teaching::taught(&ours, set, &sample, theirs.as_ref())?;
            curves.push(("Taught", curve, at_its_cut));
        }
        if wants(Part::Curve) && can_teach {
            teaching::curve(&ours, set)?;
        }
        if let Some(file) = chart.take() {
            std::fs::write(file, chart::draw(&curves))?;
        }
    }
    for &part in <Part as clap::ValueEnum>::value_variants().iter().filter(|part| wants(**part)) {
        match part {
            Part::Behaviour => behaviour::behaviour(&ours)?,
            Part::Catalogue => behaviour::catalogue(&ours, &own[0])?,
            Part::Load => speed::load(&ours, &own[0])?,
            Part::Machine => machine::limits(&ours)?,
            Part::Untaught | Part::Taught | Part::Curve => {}
        }
    }
    Ok(())
}
