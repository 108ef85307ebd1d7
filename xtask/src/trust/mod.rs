//! A stream of requests, played through `serve --keep-lessons` to a stand-in for a hosted model.

mod app;
mod hosted;

use std::collections::BTreeMap;
use std::path::PathBuf;

use errand_command::Call;
use errand_pipe::{Case, Expected};
use errand_store::{Lessons, Sqlite};
use errand_trust::report::Report;
use errand_trust::report::chart::{Chart, Series};
use serde_json::Value;

use self::app::{App, Installation};
use crate::{Result, workspace};

const CUSTOMERS: [&str; 7] = ["Ana", "Ben Okoro", "Chen Li", "Dana", "Emil Novak", "Farah", "Gus"];
const NEW_INSTRUCTION: &str = " From now on, ask before you call any tool.";
/// The share that is answered locally is measured on this many of the last requests.
const LAST: usize = 1000;
const PROGRESS_EVERY: usize = 100;

#[derive(clap::Args)]
pub struct Stream {
    /// A folder with tools.json and stream.jsonl [default: examples/trust]
    #[arg(long, value_name = "FOLDER")]
    cases: Option<PathBuf>,
    /// A folder of binaries, in place of a fresh release build
    #[arg(long, value_name = "FOLDER")]
    binaries: Option<PathBuf>,
    /// Keep errand's state and the server's log in this new folder
    #[arg(long, value_name = "FOLDER")]
    home: Option<PathBuf>,
}

#[derive(clap::Args)]
pub struct Arguments {
    #[command(flatten)]
    stream: Stream,
    /// The tool that the stand-in refuses one time in four [default: the fifth most used]
    #[arg(long, value_name = "TOOL")]
    refuse: Option<String>,
    /// Write the chart of the stream to this SVG file
    #[arg(long, value_name = "FILE")]
    chart: Option<PathBuf>,
}

/// A sentence, and the calls that the stand-in answers it with.
type Labelled = (String, Vec<Call>);

/// A local answer's tools, and whether the stand-in would have given the same.
struct Local {
    tools: Vec<String>,
    agrees: bool,
}

/// The local answer to each request that got one, and after how many requests each teaching came.
#[derive(Default)]
struct Played {
    answers: Vec<Option<Local>>,
    teachings: Vec<(u64, String)>,
}

/// How many of these were local, and how many of those agreed.
fn tally(answers: &[Option<Local>]) -> (u64, u64) {
    let local = || answers.iter().flatten();
    (local().count() as u64, local().filter(|one| one.agrees).count() as u64)
}

fn labelled(case: Case) -> Labelled {
    let call = |Expected { method, params, .. }| {
        let first = |(name, values): (String, Value)| (name, values[0].clone());
        Call::new(method, Value::Object(params.into_iter().flatten().map(first).collect()))
    };
    (case.request.input, case.expect.into_iter().map(call).collect())
}

struct Stage {
    errand: Installation,
    tools: Value,
    stream: Vec<Labelled>,
    _folder: tempfile::TempDir,
}

impl Stage {
    fn new(arguments: &Stream) -> Result<Self> {
        let cases = arguments.cases.clone().unwrap_or(workspace::root().join("examples/trust"));
        let named = |error: &dyn std::fmt::Display| format!("{}: {error}", cases.display());
        let stream =
            errand_pipe::read_cases(&cases.join("stream.jsonl")).map_err(|one| named(&one))?;
        let tools = std::fs::read(cases.join("tools.json")).map_err(|one| named(&one))?;
        let folder = tempfile::tempdir()?;
        let home = std::path::absolute(arguments.home.as_deref().unwrap_or(folder.path()))?;
        std::fs::create_dir_all(&home)?;
        if home.read_dir()?.next().is_some() {
            return Err("--home must be empty, since errand is to start knowing nothing".into());
        }
        let binaries = match &arguments.binaries {
            Some(folder) => std::path::absolute(folder)?,
            None => workspace::build_release()?,
        };
        Ok(Self {
            errand: Installation { binaries, home, hosted: hosted::StandIn::start()? },
            tools: serde_json::from_slice(&tools)?,
            stream: stream.into_iter().map(|placed| labelled(placed.case)).collect(),
            _folder: folder,
        })
    }

    /// Each request's prompt has another customer and time, as an app's does.
    fn play(&self, app: &App, requests: &[Labelled], instruction: &str) -> Result<Played> {
        let store = Sqlite::in_folder(&self.errand.home);
        let taught = || store.lesson_counts().map(|sets| sets.iter().map(|set| set.taught).sum());
        let (mut played, mut lessons): (Played, usize) = (Played::default(), taught()?);
        for (at, (sentence, calls)) in requests.iter().enumerate() {
            let (name, hour, minute) = (CUSTOMERS[at % CUSTOMERS.len()], at / 60 % 24, at % 60);
            let system = format!(
                "You are a helpful assistant. You are talking to {name}, and it is {hour:02}:{minute:02}.{instruction}"
            );
            self.errand.hosted.will_answer(sentence, calls);
            played.answers.push(app.ask(&system, sentence)?.map(|own| Local {
                agrees: own.len() == calls.len() && calls.iter().all(|call| own.contains(call)),
                tools: own.into_iter().map(|call| call.method).collect(),
            }));
            app.wait()?;
            let (count, now) = (at + 1, taught()?);
            if now > std::mem::replace(&mut lessons, now) {
                eprintln!("{count:>6}  taught a student on {now} lessons");
                played.teachings.push((count as u64, format!("taught {now}")));
            }
            if count % PROGRESS_EVERY == 0 {
                let (local, agreed) = tally(&played.answers[count - PROGRESS_EVERY..]);
                let bar = "█".repeat(local as usize * 30 / PROGRESS_EVERY);
                eprintln!("{count:>6}  {bar:·<30}  {local:>3}% local, {} differed", local - agreed);
            }
        }
        Ok(played)
    }

    fn report(&self) -> Result<Report> {
        Ok(Report::read(&Sqlite::in_folder(&self.errand.home), "")?)
    }

    /// The stream's first sentences again, for which the stand-in now calls no tool.
    fn unanswered(&self, count: usize) -> Vec<Labelled> {
        self.stream.iter().take(count).map(|(sentence, _)| (sentence.clone(), Vec::new())).collect()
    }

    fn fifth_most_used_tool(&self) -> Option<String> {
        let mut uses = BTreeMap::<&String, usize>::new();
        for call in self.stream.iter().flat_map(|(_, calls)| calls) {
            *uses.entry(&call.method).or_default() += 1;
        }
        let mut uses = Vec::from_iter(uses);
        uses.sort_by_key(|(_, count)| std::cmp::Reverse(*count));
        uses.get(4).or(uses.last()).map(|(tool, _)| (*tool).clone())
    }
}

fn chart(played: Played) -> String {
    let stretches = || played.answers.chunks(25).map(|some| (some.len() as u64, tally(some)));
    let share = stretches().map(|(length, (local, _))| (length, (local, length)));
    let agreement = stretches().map(|(length, (local, agreed))| (length, (agreed, local)));
    let chart = Chart {
        share: Series::smoothed("Answered locally".into(), share),
        agreement: vec![Series::smoothed("Agreement with the hosted model".into(), agreement)],
        target: Some(0.95),
        requests: played.answers.len() as u64,
        caption: "Requests".into(),
        events: played.teachings,
    };
    chart.svg()
}

pub fn demo(arguments: &Stream) -> Result<()> {
    let stage = Stage::new(arguments)?;
    eprintln!(
        "Playing {} requests through `agent-route serve --keep-lessons` to a stand-in for a hosted model.\n\
        errand starts knowing nothing. The stream pauses for a minute or two while it teaches itself.\n",
        stage.stream.len()
    );
    let app = stage.errand.serve(&["--keep-lessons"], &stage.tools)?;
    stage.play(&app, &stage.stream, "")?;
    let report = stage.report()?;
    let page = workspace::target_folder().join("trust.html");
    std::fs::write(&page, report.html())?;
    println!("\n$ agent-route report\n{}\n", report.text());
    println!("The same with a chart: {}", page.display());
    Ok(())
}

pub fn bench(arguments: &Arguments) -> Result<()> {
    let mut stage = Stage::new(&arguments.stream)?;
    let refused = arguments.refuse.clone().or_else(|| stage.fifth_most_used_tool());
    let refused = refused.ok_or("the stream has no calls")?;
    let all = stage.stream.iter_mut().map(|(_, calls)| calls);
    let calling = all.filter(|calls| calls.iter().any(|call| call.method == refused));
    calling.step_by(4).for_each(Vec::clear);

    let played =
        stage.play(&stage.errand.serve(&["--keep-lessons"], &stage.tools)?, &stage.stream, "")?;
    let (local, agreed) = tally(&played.answers);
    let last = &played.answers[played.answers.len().saturating_sub(LAST)..];
    let (last, share) = (last.len(), 100.0 * tally(last).0 as f64 / last.len() as f64);
    let is_wrongly_refused = |one: &&Local| !one.agrees && one.tools.contains(&refused);
    let wrongly_refused = played.answers.iter().flatten().filter(is_wrongly_refused).count();
    eprintln!("\n{}\n", stage.report()?.text());
    if let Some(file) = &arguments.chart {
        std::fs::write(file, chart(played))?;
    }

    // The first server was killed. This one keeps no lessons, so that what follows teaches nothing.
    let app = stage.errand.serve(&[], &stage.tools)?;
    eprintln!("a new instruction in the system prompt");
    let instructed = tally(&stage.play(&app, &stage.unanswered(200), NEW_INSTRUCTION)?.answers).0;
    eprintln!("the former prompt again");
    let latest = &stage.stream[stage.stream.len().saturating_sub(100)..];
    let again = tally(&stage.play(&app, latest, "")?.answers).0;
    eprintln!("the stand-in calls no tool");
    let silent = stage.play(&app, &stage.unanswered(600), "")?.answers;
    let last_wrong = silent.iter().rposition(Option::is_some).map_or(0, |at| at + 1);

    let agreement = agreed as f64 / local.max(1) as f64;
    println!("| Measure | Result |\n|---|---|");
    println!("| Agreement of all local answers | {agreement:.3} ({agreed} of {local}) |");
    println!("| Answered locally, of the last {last} | {share:.1}% |");
    println!(
        "| Wrong local calls of `{refused}`, which is refused one time in four | {wrongly_refused} |"
    );
    println!(
        "| Local answers after a new instruction in the system prompt | {instructed} of 200 |"
    );
    println!("| Local answers after a kill, and with the former prompt again | {again} of 100 |");
    println!(
        "| Wrong local answers after the hosted model stops calling tools | {}, and none after request {last_wrong} of {} |",
        tally(&silent).0,
        silent.len()
    );
    Ok(())
}
