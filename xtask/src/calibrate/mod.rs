//! Fits every weight of the local model's scorer on `fixtures/calibration`, which no reported figure uses.
//!
//! Each model is fitted on the evidence that the ones before it give, so the order here is the order
//! in which a request meets them.

mod cases;
mod regression;
mod report;
mod transcripts;

use std::fs;
use std::path::PathBuf;
use std::sync::Arc;

use errand_config::{Config, Flags};
use errand_local::fitting::{
    Evidence, Fitting, Judgement, Linear, Prepared, Rival, Scorer, Transcript,
};

use self::cases::Labelled;
use self::regression::{Alternative, Penalty, logistic, softmax};
use crate::Result;
use crate::workspace::{root, target_folder};

/// For features that are signed so that more of each speaks for a tool or a call.
const SIGNED: Penalty = Penalty {
    ridge: 0.5,
    may_be_negative: |name| {
        ["chinese", "only_tool", "several_calls", "review_of_a_change"].contains(&name)
    },
};
const UNSIGNED: Penalty = Penalty { ridge: 1.0, may_be_negative: |_| true };
/// The ranking has many samples for few weights, and its cosines differ little between tools.
const RANKING: Penalty = Penalty { ridge: 0.1, ..SIGNED };

#[derive(clap::Args)]
pub struct Arguments {
    /// Keep what the model wrote in this folder, and use whatever there still applies [default: target/calibration]
    #[arg(long, value_name = "DIR")]
    decisions: Option<PathBuf>,
    /// Print each case that is wrong past the default cut, or answerable and not served
    #[arg(long)]
    misses: bool,
}

fn sample(evidence: Evidence, is_right: bool) -> Alternative {
    Alternative { evidence, is_right }
}

/// The direct path has nothing to weigh, so its confidence is how often it is right.
fn fit_direct(fitting: &mut Fitting, cases: &[Labelled]) -> Linear {
    let direct = |one: &Labelled| {
        let call = fitting.direct(&one.case.request, &one.catalogue)?;
        Some(sample(Vec::new(), one.is_met_by(&[call])))
    };
    logistic(cases.iter().filter_map(direct), SIGNED)
}

fn fit_ranking(fitting: &mut Fitting, scorer: &mut Scorer, cases: &[Labelled]) -> Result<()> {
    let mut rank = |scorer: &Scorer| -> Result<Vec<(Vec<Rival>, Evidence)>> {
        fitting.use_scorer(scorer);
        let ranked =
            cases.iter().map(|one| fitting.rank(&one.case.request, Arc::clone(&one.catalogue)));
        Ok(ranked.collect::<std::result::Result<_, _>>()?)
    };
    let fit = |ranked: &[(Vec<Rival>, Evidence)], evidence: fn(&Rival) -> &Evidence| {
        let options = |((rivals, _), case): (&(Vec<Rival>, Evidence), &Labelled)| {
            let option = |rival: &Rival| sample(evidence(rival).clone(), case.expects(&rival.name));
            rivals.iter().map(option).collect()
        };
        softmax(&ranked.iter().zip(cases).map(options).collect::<Vec<_>>(), RANKING)
    };
    let ranked = rank(scorer)?;
    scorer.closeness = fit(&ranked, |rival| &rival.closeness);
    scorer.ranking = fit(&ranked, |rival| &rival.ranking);
    let near = rank(scorer)?.into_iter().zip(cases);
    scorer.near = logistic(near.map(|((_, evidence), case)| sample(evidence, case.fits())), SIGNED);
    Ok(())
}

/// A case, and what the model wrote for it.
type Written<'a> = (&'a Labelled, &'a Prepared, &'a Transcript);

fn fit_opening(scorer: &mut Scorer, written: &[Written]) {
    let fork = |(case, prepared, transcript): &Written| {
        let way = |(tools, evidence): (Vec<&str>, _)| {
            sample(evidence, tools.iter().any(|tool| case.expects(tool)))
        };
        prepared.first_fork(transcript).into_iter().map(way).collect()
    };
    scorer.method = softmax(&written.iter().map(fork).collect::<Vec<_>>(), SIGNED);
    let opening = |(case, prepared, transcript): &Written| {
        sample(prepared.opening_evidence(transcript), case.fits())
    };
    scorer.worth_trying = logistic(written.iter().map(opening), SIGNED);
}

type Judged<'a> = (&'a Labelled, Judgement);

fn judge<'a>(
    fitting: &mut Fitting,
    scorer: &Scorer,
    written: &[Written<'a>],
) -> Result<Vec<Judged<'a>>> {
    fitting.use_scorer(scorer);
    let mut judged = Vec::new();
    for (case, prepared, transcript) in written.iter().filter(|one| !one.2.calls.is_empty()) {
        judged.push((*case, fitting.judge(prepared, transcript)?));
    }
    Ok(judged)
}

fn fit_params(scorer: &mut Scorer, judged: &[Judged]) {
    let (mut keep, mut omit) = (Vec::new(), Vec::new());
    for (case, judgement) in judged {
        for (call, params) in judgement.calls.iter().zip(&judgement.params) {
            for param in params {
                let verdict = case.verdict_on(call, &param.name, param.value.as_ref());
                let Some((with, without)) = verdict else { continue };
                keep.extend(param.value.as_ref().map(|_| sample(param.evidence.clone(), with)));
                omit.push(sample(param.evidence.clone(), without));
            }
        }
    }
    scorer.keep = logistic(keep, UNSIGNED);
    scorer.omit = logistic(omit, UNSIGNED);
}

/// Only calls that could stand get a confidence.
fn stands(judgement: &Judgement) -> bool {
    judgement.verdict.stands() && judgement.missing().is_empty()
}

fn fit_right<'a>(judged: impl Iterator<Item = &'a Judged<'a>>) -> Linear {
    let standing = judged.filter(|(_, judgement)| stands(judgement));
    let samples =
        standing.map(|(case, one)| sample(one.evidence.clone(), case.is_met_by(&one.calls)));
    logistic(samples, SIGNED)
}

pub fn run(arguments: &Arguments) -> Result<()> {
    let scratch = tempfile::NamedTempFile::new()?;
    let mut fitting = Fitting::load(&Config::load(Some(scratch.path()), &Flags::default())?)?;
    let mut scorer = Scorer::shipped();
    let cases = cases::load()?;

    eprintln!("Fitting the direct path and the ranking on {} cases", cases.len());
    scorer.direct = fit_direct(&mut fitting, &cases);
    fit_ranking(&mut fitting, &mut scorer, &cases)?;

    fitting.use_scorer(&scorer);
    let prepared =
        cases.iter().map(|one| fitting.prepare(&one.case.request, Arc::clone(&one.catalogue)));
    let prepared: Vec<Prepared> = prepared.collect::<std::result::Result<_, _>>()?;
    let folder = arguments.decisions.clone().unwrap_or_else(|| target_folder().join("calibration"));
    let transcripts = transcripts::of(&mut fitting, &prepared, &folder)?;
    let written: Vec<Written> =
        cases.iter().zip(&prepared).zip(&transcripts).map(|((a, b), c)| (a, b, c)).collect();
    fit_opening(&mut scorer, &written);

    eprintln!("Fitting the params and the confidence");
    // What is kept of the written params decides which mentions are left for the others, so twice.
    for _ in 0..2 {
        let judged = judge(&mut fitting, &scorer, &written)?;
        fit_params(&mut scorer, &judged);
    }
    let judged = judge(&mut fitting, &scorer, &written)?;
    scorer.right = fit_right(judged.iter());
    // Whether a guess is worth showing must not turn on the words that it leaves, which are what the person is shown.
    let fits = |(case, one): &Judged| {
        let evidence = one.evidence.iter().filter(|(name, _)| !name.starts_with("review"));
        sample(evidence.copied().collect(), case.fits())
    };
    scorer.fits = logistic(judged.iter().map(fits), SIGNED);

    let text = serde_json::to_string_pretty(&scorer)?;
    fs::write(root().join("crates/local/src/scorer.json"), format!("{text}\n"))?;
    report::print(&cases, &judged, arguments.misses);
    Ok(())
}
