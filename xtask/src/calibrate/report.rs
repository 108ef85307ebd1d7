//! How the confidence does on each file of cases when it is fitted on the others.

use errand_config::local::DEFAULT_CUT;
use errand_pipe::Case;
use serde_json::json;

use super::cases::Labelled;
use super::{Judged, fit_right, stands};

struct Scored<'a> {
    set: &'a str,
    chance: f64,
    is_right: bool,
}

fn row(name: &str, scored: &[&Scored], answerable: usize, cut: f64) {
    let passed: Vec<_> = scored.iter().filter(|one| one.chance >= cut).collect();
    let right = passed.iter().filter(|one| one.is_right).count() as f64;
    let count = passed.len().max(1) as f64;
    let mean = passed.iter().map(|one| one.chance).sum::<f64>() / count;
    let (served, precision) = (right / answerable as f64, right / count);
    println!("{name:10}{cut:.2}  {served:.2}    {precision:.2}       {mean:.2}");
}

pub fn print(cases: &[Labelled], judged: &[Judged], shows_misses: bool) {
    let mut sets: Vec<&str> = cases.iter().map(|case| case.set.as_str()).collect();
    sets.dedup();
    let mut scored = Vec::new();
    for set in &sets {
        let model = fit_right(judged.iter().filter(|(case, _)| case.set != *set));
        for (case, judgement) in judged.iter().filter(|(case, _)| case.set == *set) {
            let chance =
                if stands(judgement) { f64::from(model.chance(&judgement.evidence)) } else { 0.0 };
            let is_right = case.is_met_by(&judgement.calls);
            let is_miss = if chance >= DEFAULT_CUT { !is_right } else { case.is_answerable() };
            if shows_misses && is_miss {
                let cause = (judgement.verdict.rule, &judgement.verdict.unexplained);
                let Case { request, expect, .. } = &case.case;
                let (percent, calls) = ((chance * 100.0).round(), &judgement.calls);
                println!(
                    "{}",
                    json!([set, is_right, percent, cause, request.input, calls, expect])
                );
            }
            scored.push(Scored { set, chance, is_right });
        }
    }
    println!("Wrote the scorer. Each file, with a confidence fitted on the others:");
    println!("file      cut   served  precision  mean confidence");
    let answerable = || cases.iter().filter(|case| case.is_answerable());
    for set in sets {
        let own: Vec<&Scored> = scored.iter().filter(|one| one.set == set).collect();
        row(set, &own, answerable().filter(|case| case.set == set).count(), DEFAULT_CUT);
    }
    for cut in [0.3, 0.4, 0.5, 0.6, 0.7, 0.8, 0.9] {
        row("all", &scored.iter().collect::<Vec<_>>(), answerable().count(), cut);
    }
}
