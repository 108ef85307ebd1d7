//! From a dataset to a student and its report.
//!
//! One case in five is set aside for validation. The student learns the rest, is measured and given its
//! cut on those, and then learns them too in a short second phase.

use std::cell::Cell;
use std::collections::{BTreeSet, HashMap};
use std::sync::Arc;

use errand_engine::{Encoder, Result};
use errand_pipe::{Case, PlacedCase};
use errand_text::tr;

use crate::cut::{self, Curve};
use crate::dataset::no_commands;
use crate::example::Example;
use crate::file::as_stored;
use crate::pieces::Encoded;
use crate::report::{Comparison, Figures, Note, Report, Why};
use crate::syllabus::Syllabus;
use crate::training::{Phase, Trainer};
use crate::validation::{Trial, case_digest, is_clear_lead, trials};
use crate::{Dataset, Predictor, Student, made_up};

/// With fewer cases set aside than this, they would measure nothing, and are learnt instead.
const LEAST_SET_ASIDE: usize = 20;
/// The second phase's share of the steps, and of the rate.
const SECOND_PHASE: f32 = 0.2;
const SECOND_PACE: f32 = 0.4;
/// If half the encoder clearly misunderstands more than this share of the cases, all of it is tried.
const MISUNDERSTOOD: f64 = 0.12;
/// A label that a student disputes with this confidence is worth a look.
const SURE: f64 = 0.95;

pub struct Settings {
    /// The encoder's name and revision.
    pub encoder: String,
    pub precision: f64,
    /// By default they grow with the cases.
    pub steps: Option<usize>,
    /// How many of the encoder's layers to use. By default it is the lower half, or all if
    /// the cases need them.
    pub layers: Option<usize>,
    /// The share of the labels that are thought wrong. By default it is estimated.
    pub wrong_labels: Option<f64>,
    pub private: bool,
    /// A student to compare the new one with.
    pub former: Option<Student>,
}

/// A part of teaching, whose progress is shown by itself.
#[derive(Clone, Copy, Debug, serde::Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Stage {
    Teaching,
    TeachingDeeper,
    SmallModel,
}

impl std::fmt::Display for Stage {
    fn fmt(&self, formatter: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        formatter.write_str(&match self {
            Self::Teaching => tr!("Teaching", "正在训练"),
            Self::TeachingDeeper => tr!("Teaching with every layer", "正在用全部层训练"),
            Self::SmallModel => tr!("Trying the small model", "正在评估小模型"),
        })
    }
}

pub struct Trained<'a> {
    pub student: Student,
    pub report: Report,
    /// The cases set aside, in an order that is as good as random, each with whether it was passed on.
    pub set_aside: Vec<(&'a Case, bool)>,
}

/// A student after the first phase, and how it did on the cases set aside.
struct Candidate<'a, 'b> {
    trainer: Trainer<'b>,
    predictor: Predictor,
    trials: Vec<Trial<'a>>,
}

impl Candidate<'_, '_> {
    fn may_need_depth(&self, encoder: &Encoder) -> Result<bool> {
        let mut misses = 0.0_f64;
        for trial in &self.trials {
            misses += f64::from(trial.is_misunderstood(&self.predictor, encoder)?);
        }
        Ok(misses - misses.sqrt() > MISUNDERSTOOD * self.trials.len() as f64)
    }

    fn is_better_than(&self, other: &Self) -> bool {
        let wins = |winner: &Self, loser: &Self| {
            let pairs = winner.trials.iter().zip(&loser.trials);
            pairs.filter(|(won, lost)| won.is_right() && !lost.is_right()).count()
        };
        is_clear_lead(wins(self, other), wins(other, self))
    }
}

/// A small set is gone through dozens of times, and a large one about four.
fn steps_for(examples: usize) -> usize {
    (40 * examples.isqrt()).clamp(250, 850).max(examples / 4)
}

fn predictor(student: &Student, dataset: &Dataset) -> Predictor {
    Predictor::new(Arc::new(student.clone()), Arc::clone(&dataset.catalogue))
}

/// `progress` is told the steps of a stage that are done, and of how many.
pub fn teach<'a>(
    encoder: &Encoder,
    mut dataset: Dataset<'a>,
    mut settings: Settings,
    progress: &dyn Fn(Stage, usize, usize),
) -> Result<Trained<'a>> {
    let cases = dataset.cases;
    let mut unlearnable = std::mem::take(&mut dataset.unlearnable);
    dataset.examples.retain(|example| {
        let fits = Encoded::new(encoder, &example.text).is_some();
        unlearnable.extend(
            example.case.filter(|_| !fits).map(|case| Note::new(&cases[case], Why::TooLong, "")),
        );
        fits
    });
    let syllabus = Syllabus::new(&dataset.forms, &mut dataset.examples);
    let is_measured = dataset.set_aside.len() >= LEAST_SET_ASIDE;
    let set_aside = if is_measured { &dataset.set_aside[..] } else { &[] };
    let validation: Vec<&Case> = set_aside.iter().map(|case| &cases[*case].case).collect();
    let all: Vec<&Example> = dataset.examples.iter().collect();
    let (second, first): (Vec<&Example>, Vec<&Example>) =
        all.iter().partition(|example| example.case.is_some_and(|case| set_aside.contains(&case)));

    let steps = settings.steps.unwrap_or(steps_for(all.len()));
    let second_steps = if is_measured { (steps as f32 * SECOND_PHASE) as usize } else { 0 };
    let done = Cell::new((Stage::Teaching, 0));
    let on_step = || {
        done.update(|(stage, count)| (stage, count + 1));
        progress(done.get().0, done.get().1, steps);
    };
    let mut random = dataset.random.clone();
    let unrelated = &made_up::unrelated(encoder, &dataset.forms, &all, steps, &mut random)?;
    let marks = dataset.set_aside.iter().map(|case| (case_digest(&cases[*case].case), None));
    let untrained = Student {
        encoder: settings.encoder.clone(),
        private: settings.private || cases.iter().any(|placed| placed.case.request.private),
        cut: settings.precision,
        local_cut: None,
        is_measured,
        curve: Curve::default(),
        syllabus: syllabus.clone(),
        marks: marks.collect(),
        layers: 0,
        words: dataset.words(&first, &syllabus),
        no_commands: no_commands(&first),
        omits_context: true,
        weights: Vec::new(),
    };
    let phase = Phase { examples: first, unrelated, steps: steps - second_steps, pace: 1.0 };
    let train = |layers: usize| -> Result<Candidate> {
        let mut trainer = Trainer::new(encoder, &dataset.forms, &syllabus, layers, random.clone())?;
        trainer.train(&phase, &on_step)?;
        let student = Student { layers, weights: as_stored(&trainer.weights), ..untrained.clone() };
        let predictor = predictor(&student, &dataset);
        Ok(Candidate { trials: trials(&predictor, encoder, &validation)?, trainer, predictor })
    };
    let mut best = train(settings.layers.unwrap_or(encoder.layers() / 2).min(encoder.layers()))?;
    if settings.layers.is_none() && best.may_need_depth(encoder)? {
        done.set((Stage::TeachingDeeper, 0));
        best = Some(train(encoder.layers())?)
            .filter(|deep| deep.is_better_than(&best))
            .unwrap_or(best);
    }

    let Candidate { mut trainer, trials, .. } = best;
    let mut student = Student::clone(&best.predictor.student);
    let mut report = Report::new(&dataset, &syllabus, steps, settings.precision);
    report.suspects = dataset.conflicts.clone();
    if is_measured {
        fit_cut(&mut student, &mut report, &dataset, &trials, &settings);
    }
    if report.is_mostly_model_written() {
        student.cut = cut::for_written_cases(student.cut);
    }
    let measured = predictor(&student, &dataset);
    if is_measured {
        let marks: Vec<_> =
            trials.iter().map(|trial| (trial.case, trial.mark(&measured))).collect();
        student.marks.extend(marks.iter().map(|(case, mark)| (case_digest(case), Some(*mark))));
        report.set_aside = Some(Figures::new(marks.iter().copied()));
        report.find_weakest(&trials);
        let placed = set_aside.iter().map(|case| &cases[*case]);
        report.suspects.extend(disputed(&measured, trials.iter().zip(placed)));
        let former = settings.former.take().map(|former| predictor(&former, &dataset));
        report.compared =
            former.map(|former| compare(encoder, &former, &measured, &trials)).transpose()?;
    }
    let resisted = resisted(&trainer.showings).into_iter();
    report.suspects.extend(resisted.map(|case| Note::new(&cases[case], Why::Resisted, "")));

    // The new cases are shown twice as often as those that it knows.
    let examples = all.iter().chain(&second).copied().collect();
    trainer
        .train(&Phase { examples, unrelated, steps: second_steps, pace: SECOND_PACE }, &on_step)?;
    student.weights = as_stored(&trainer.weights);
    student.words = dataset.words(&all, &syllabus);
    student.no_commands = no_commands(&all);
    unlearnable.extend(dataset.beyond(&predictor(&student, &dataset)));
    report.unlearnable = unlearnable;
    report.conclude(&student);
    let set_aside =
        trials.iter().map(|trial| (trial.case, trial.is_passed_on(&measured))).collect();
    Ok(Trained { student, report, set_aside })
}

fn fit_cut(
    student: &mut Student,
    report: &mut Report,
    dataset: &Dataset,
    trials: &[Trial],
    settings: &Settings,
) {
    let acted: Vec<_> =
        trials.iter().filter_map(|trial| Some((trial.evidence()?, trial.is_right()))).collect();
    report.wrong_labels = settings.wrong_labels.unwrap_or_else(|| cut::wrong_labels(&acted));
    student.curve = Curve::default().fitted(&acted, report.wrong_labels);
    let fitted = predictor(student, dataset);
    let confidences: Vec<f64> =
        trials.iter().filter_map(|trial| trial.confidence(&fitted)).collect();
    student.cut = cut::cut(&confidences, settings.precision);
}

/// Both students on the cases that neither had learnt when it was tried on them.
fn compare(
    encoder: &Encoder,
    former: &Predictor,
    new: &Predictor,
    own: &[Trial],
) -> Result<Comparison> {
    let cases: Vec<&Case> = own.iter().map(|trial| trial.case).collect();
    let row = |(trial, again): (&Trial<'_>, Trial)| {
        // Its record tells nothing of a tool that has changed since.
        let is_known = trial.case.expect.iter().all(|expected| former.knows(&expected.method));
        let kept = former.student.marks.get(&case_digest(trial.case)).filter(|_| is_known);
        Some((kept.copied().unwrap_or_else(|| Some(again.mark(former)))?, trial.mark(new)))
    };
    let rows = own.iter().zip(trials(former, encoder, &cases)?).map(row);
    let rows = cases
        .iter()
        .zip(rows)
        .filter_map(|(case, row)| row.map(|(former, new)| (*case, former, new)));
    Ok(Comparison::new(&rows.collect::<Vec<_>>()))
}

/// The cases for which a student is sure of other commands.
fn disputed<'a>(
    predictor: &Predictor,
    trials: impl Iterator<Item = (&'a Trial<'a>, &'a PlacedCase)>,
) -> Vec<Note> {
    trials
        .filter(|(trial, _)| !trial.is_right() && trial.confidence(predictor) >= Some(SURE))
        .map(|(trial, placed)| Note::new(placed, Why::Disputed, serde_json::json!(trial.calls)))
        .collect()
}

/// The cases whose tool it still found unlikely after their first showings.
fn resisted(showings: &HashMap<usize, Vec<f32>>) -> BTreeSet<usize> {
    let resists = |chances: &[f32]| {
        chances.len() >= 3 && chances.iter().sum::<f32>() < 0.25 * chances.len() as f32
    };
    showings.iter().filter(|(_, chances)| resists(&chances[1..])).map(|(case, _)| *case).collect()
}
