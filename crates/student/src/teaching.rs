//! From cases to a student and its report.
//!
//! One case in five is set aside, by a digest of its sentence. The student learns the rest, is measured
//! and given its cut on those, and then learns them too in a short second term.

use std::collections::{BTreeMap, BTreeSet, HashMap};
use std::rc::Rc;
use std::sync::Arc;

use errand_command::{Catalogue, Cause, Command, Invalid};
use errand_engine::{Encoder, Result};
use errand_mentions::{Form, Sentence};
use errand_pipe::{Case, PlacedCase};
use errand_text::{closest, fold, tr};
use fastrand::Rng;

use crate::conventions::{self, Convention};
use crate::cut::{self, Curve};
use crate::example::{Aligner, Example, Meaning};
use crate::file::as_stored;
use crate::pieces::Encoded;
use crate::report::{Comparison, Figures, Note, Report, Why};
use crate::syllabus::{How, Syllabus, hex_digest};
use crate::training::{Term, Trainer};
use crate::trial::{Trial, case_digest};
use crate::{Desk, Student, made_up};

/// With fewer cases set aside than this, they would measure nothing, and are learnt instead.
const LEAST_SET_ASIDE: usize = 20;
const MOST_SET_ASIDE: usize = 600;
/// The steps for each square root of the examples.
const STEPS_BY_ROOT: f32 = 40.0;
const FEWEST_STEPS: f32 = 250.0;
/// The second term's share of the steps, and of the rate.
const SECOND_TERM: f32 = 0.2;
const SECOND_PACE: f32 = 0.4;
/// The clock against which the dates of a catalogue's phrases are read.
const MADE_UP_NOW: &str = "2026-03-11T10:00:00+00:00[+00:00]";

pub struct Settings {
    /// The encoder's name and revision.
    pub encoder: String,
    pub precision: f64,
    /// By default they grow with the square root of the cases.
    pub steps: Option<usize>,
    /// How many of the encoder's layers to use. By default it is the lower half.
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

pub struct Graduation<'a> {
    pub student: Student,
    pub report: Report,
    /// The cases set aside, in an order that is as good as random, each with whether it fell through.
    pub set_aside: Vec<(&'a Case, bool)>,
}

/// All that is to be learnt, checked and aligned. Making one needs no model.
pub struct Course<'a> {
    catalogue: Arc<Catalogue>,
    cases: &'a [PlacedCase],
    /// The tools that have something to learn from.
    forms: Vec<Form>,
    examples: Vec<Example>,
    /// The cases whose lot it is to be set aside, if there are enough of them.
    set_aside: Vec<usize>,
    pub unlearnable: Vec<Note>,
    conflicts: Vec<Note>,
    random: Rng,
}

fn check_names(placed: &PlacedCase, catalogue: &Catalogue) -> std::result::Result<(), String> {
    let place = &placed.place;
    for method in placed.case.expect.iter().map(|expected| &expected.method) {
        if catalogue.get(method).is_none() {
            let meant = closest(method, catalogue.tools().iter().map(|tool| tool.name.as_str()));
            let cure = meant.map_or_else(
                || {
                    tr!(
                        "remove the case, or name its catalogue with --tools",
                        "请删除该用例，或用 --tools 指定它的目录"
                    )
                },
                |meant| tr!("did you mean `{meant}`?", "是否想写 `{meant}`？"),
            );
            let fault = Invalid::UnknownMethod { method: errand_text::excerpt(method, 200) };
            return Err(tr!("{place}: {fault}; {cure}", "{place}：{fault}；{cure}"));
        }
    }
    Ok(())
}

/// Decides whether a sentence is set aside, whatever else is taught with it.
fn lot(case: &Case) -> u64 {
    let letters: String =
        fold(&case.request.input).chars().filter(|one| one.is_alphanumeric()).collect();
    u64::from_str_radix(&hex_digest(&letters), 16).unwrap_or_default()
}

impl<'a> Course<'a> {
    /// Of cases with one sentence, the last counts. The error names a case that is not of this catalogue.
    pub fn new(
        catalogue: Arc<Catalogue>,
        cases: &'a [PlacedCase],
        seed: u64,
    ) -> std::result::Result<Self, String> {
        cases.iter().try_for_each(|placed| check_names(placed, &catalogue))?;
        let mut course = Self {
            catalogue: Arc::clone(&catalogue),
            cases,
            forms: Vec::new(),
            examples: Vec::new(),
            set_aside: Vec::new(),
            unlearnable: Vec::new(),
            conflicts: Vec::new(),
            random: Rng::with_seed(seed),
        };
        let now = MADE_UP_NOW.parse().map_err(|error: jiff::Error| error.to_string())?;
        let named: BTreeSet<&str> = cases
            .iter()
            .filter_map(|placed| match &placed.case.expect[..] {
                [expected] => Some(expected.method.as_str()),
                _ => None,
            })
            .collect();
        for tool in catalogue.tools() {
            let form = Form::new(tool);
            let own = made_up::from_catalogue(course.forms.len(), &form, &now, &mut course.random);
            if !own.is_empty() || named.contains(tool.name.as_str()) {
                course.examples.extend(own);
                course.forms.push(form);
            }
        }
        let key = |case: &'a Case| {
            (
                case.request.input.trim(),
                &case.request.now,
                &case.request.scene,
                case.request.history.len(),
            )
        };
        let last: HashMap<_, usize> =
            cases.iter().enumerate().map(|(index, placed)| (key(&placed.case), index)).collect();
        for (index, placed) in cases.iter().enumerate() {
            let later = &cases[last[&key(&placed.case)]];
            if std::ptr::eq(later, placed) {
                course.add(index);
            } else if case_digest(&later.case) != case_digest(&placed.case) {
                course.conflicts.push(Note::new(placed, Why::Overruled, &later.place));
            }
        }
        if course.examples.iter().all(|example| example.tool().is_none()) {
            return Err(tr!(
                "there is nothing to learn from; name a file of cases, or give the tools `examples` or `phrases`",
                "没有可学习的内容；请指定用例文件，或为工具添加 `examples` 或 `phrases`"
            ));
        }
        course.set_aside.sort_by_key(|case| lot(&cases[*case].case));
        course.set_aside.truncate(MOST_SET_ASIDE);
        Ok(course)
    }

    fn add(&mut self, index: usize) {
        let placed = &self.cases[index];
        let Case { request, expect, .. } = &placed.case;
        if !request.history.is_empty() || request.so_far.is_some() {
            return self.unlearnable.push(Note::new(placed, Why::History, ""));
        }
        let tool = expect.first().and_then(|expected| {
            self.forms.iter().position(|form| form.tool().name == expected.method)
        });
        let meaning = match (&expect[..], tool) {
            ([], _) => Meaning::Nothing,
            ([expected], Some(tool)) => {
                let form = &self.forms[tool];
                let sentence = Sentence::read(&request.input, &request.clock());
                let values = Aligner::new(form, &sentence).expected(expected);
                Meaning::Call(tool, values.or(form.slots().is_empty().then(Vec::new)))
            }
            _ => Meaning::Several(None),
        };
        let example = Example { text: request.input.clone(), meaning, case: Some(index) };
        if let Meaning::Call(tool, Some(_)) = example.meaning
            && expect[0].params.is_some()
            && let Err(invalid) = Command::validate(self.forms[tool].tool(), example.params())
        {
            return self.unlearnable.push(Note::new(placed, Why::Invalid, invalid));
        }
        self.examples.push(example);
        self.set_aside.extend((lot(&placed.case) < u64::MAX / 5).then_some(index));
    }

    /// Each tool's conventions in these examples. A case that no convention lets stand is noted.
    fn conventions(&self, examples: &[&Example], syllabus: &mut Syllabus) -> Vec<Note> {
        let mut needs: Vec<Vec<BTreeSet<Convention>>> = vec![Vec::new(); self.forms.len()];
        let mut notes = Vec::new();
        for example in examples {
            let Meaning::Call(tool, Some(_)) = example.meaning else { continue };
            let placed = example.case.map(|case| &self.cases[case]);
            let now = placed
                .map(|placed| placed.case.request.clock())
                .or_else(|| MADE_UP_NOW.parse().ok());
            let sentence = Sentence::read(&example.text, &now.unwrap_or_default());
            let (needed, cause) = conventions::needed(
                &sentence,
                conventions::align(&self.forms[tool], &sentence, &example.params()),
            );
            needs[tool].push(needed);
            let cause = cause.filter(|_| !syllabus.tools[tool].is_classifier);
            notes.extend(
                placed
                    .zip(cause)
                    .map(|(placed, cause): (_, Cause)| Note::new(placed, Why::Refused, cause)),
            );
            let beyond = example.values().iter().find(|stated| stated.how == How::Beyond);
            notes.extend(
                placed.zip(beyond).map(|(placed, stated)| {
                    Note::new(placed, Why::Unstated, stated.path.join("."))
                }),
            );
        }
        for (taught, needs) in syllabus.tools.iter_mut().zip(needs) {
            taught.conventions = conventions::common(&needs);
        }
        notes
    }

    /// Both students on the cases that neither had learnt when it was tried on them.
    fn compare(
        &self,
        encoder: &Encoder,
        former: Student,
        trials: &[Trial],
        desk: &Desk,
    ) -> Result<Comparison> {
        let former = Desk::new(Rc::new(former), Arc::clone(&self.catalogue));
        let mut rows = Vec::new();
        for trial in trials {
            // Its record tells nothing of a tool that has changed since.
            let is_known = trial.case.expect.iter().all(|expected| former.knows(&expected.method));
            let mark = match former.student.marks.get(&case_digest(trial.case)).filter(|_| is_known)
            {
                Some(mark) => *mark,
                None => Some(Trial::new(&former, encoder, trial.case)?.mark(&former)),
            };
            rows.extend(mark.map(|mark| (trial.case, mark, trial.mark(desk))));
        }
        Ok(Comparison::new(&rows))
    }
}

/// `progress` is told the steps that are done, and of how many.
pub fn teach<'a>(
    encoder: &Encoder,
    mut course: Course<'a>,
    settings: Settings,
    progress: &dyn Fn(Stage, usize, usize),
) -> Result<Graduation<'a>> {
    let cases = course.cases;
    let mut unlearnable = std::mem::take(&mut course.unlearnable);
    course.examples.retain(|example| {
        let fits = Encoded::new(encoder, &example.text).is_some();
        unlearnable.extend(
            example.case.filter(|_| !fits).map(|case| Note::new(&cases[case], Why::TooLong, "")),
        );
        fits
    });
    let mut syllabus = Syllabus::new(&course.forms, &mut course.examples);
    let is_measured = course.set_aside.len() >= LEAST_SET_ASIDE;
    let is_set_aside = |example: &&Example| {
        is_measured && example.case.is_some_and(|case| course.set_aside.contains(&case))
    };
    let (second, first): (Vec<&Example>, Vec<&Example>) =
        course.examples.iter().partition(is_set_aside);
    let all: Vec<&Example> = course.examples.iter().collect();
    let mut final_syllabus = syllabus.clone();
    course.conventions(&first, &mut syllabus);
    unlearnable.extend(course.conventions(&all, &mut final_syllabus));

    let steps = settings
        .steps
        .unwrap_or_else(|| (STEPS_BY_ROOT * (all.len() as f32).sqrt()).max(FEWEST_STEPS) as usize);
    let second_steps = if is_measured { (steps as f32 * SECOND_TERM) as usize } else { 0 };
    let done = std::cell::Cell::new(0);
    let on_step = || progress(Stage::Teaching, done.replace(done.get() + 1) + 1, steps);
    let layers = settings.layers.unwrap_or(encoder.layers() / 2).min(encoder.layers());
    let mut random = course.random.clone();
    let unrelated = made_up::unrelated(encoder, &course.forms, &all, steps, &mut random)?;
    let mut trainer = Trainer::new(encoder, &course.forms, &syllabus, layers, random)?;
    trainer.train(
        &Term { examples: first, unrelated: &unrelated, steps: steps - second_steps, pace: 1.0 },
        &on_step,
    )?;

    let mut student = Student {
        encoder: settings.encoder,
        private: settings.private || cases.iter().any(|placed| placed.case.request.private),
        cut: settings.precision,
        local_cut: None,
        is_measured,
        curve: Curve::default(),
        syllabus: syllabus.clone(),
        marks: course
            .set_aside
            .iter()
            .map(|case| (case_digest(&cases[*case].case), None))
            .collect::<BTreeMap<_, _>>(),
        layers,
        weights: as_stored(&trainer.weights),
    };
    let mut report =
        Report::new(&course.catalogue, &syllabus, cases.len(), &all, steps, settings.precision);
    report.unlearnable = unlearnable;
    report.suspects = course.conflicts.clone();
    let mut set_aside = Vec::new();
    if is_measured {
        let desk =
            |student: &Student| Desk::new(Rc::new(student.clone()), Arc::clone(&course.catalogue));
        let uncut = desk(&student);
        let trials =
            course.set_aside.iter().map(|case| Trial::new(&uncut, encoder, &cases[*case].case));
        let trials: Vec<Trial> = trials.collect::<Result<_>>()?;
        let acted: Vec<_> =
            trials.iter().filter_map(|trial| Some((trial.evidence()?, trial.is_right()))).collect();
        report.wrong_labels = settings.wrong_labels.unwrap_or_else(|| cut::wrong_labels(&acted));
        student.curve = Curve::default().fitted(&acted, report.wrong_labels);
        student.cut = cut::cut(
            &acted.iter().map(|(evidence, _)| student.curve.chance(evidence)).collect::<Vec<_>>(),
            settings.precision,
        );

        let desk = desk(&student);
        let marks: Vec<_> = trials.iter().map(|trial| (trial.case, trial.mark(&desk))).collect();
        student.marks.extend(marks.iter().map(|(case, mark)| (case_digest(case), Some(*mark))));
        report.set_aside = Some(Figures::new(marks.iter().copied()));
        report.find_weakest(&trials);
        for (trial, case) in trials.iter().zip(&course.set_aside) {
            if !trial.is_right()
                && trial.evidence().is_some_and(|evidence| student.curve.chance(&evidence) >= 0.95)
            {
                report.suspects.push(Note::new(
                    &cases[*case],
                    Why::Disputed,
                    serde_json::json!(trial.calls),
                ));
            }
        }
        report.compared = settings
            .former
            .map(|former| course.compare(encoder, former, &trials, &desk))
            .transpose()?;
        set_aside = trials.iter().map(|trial| (trial.case, trial.falls_through(&desk))).collect();
    }
    report.suspects.extend(
        resisted(&trainer.showings)
            .into_iter()
            .map(|case| Note::new(&cases[case], Why::Resisted, "")),
    );

    // The new cases are shown twice as often as those that it knows.
    let examples = all.iter().chain(&second).copied().collect();
    trainer.train(
        &Term { examples, unrelated: &unrelated, steps: second_steps, pace: SECOND_PACE },
        &on_step,
    )?;
    student.weights = as_stored(&trainer.weights);
    student.syllabus = final_syllabus;
    report.conclude(&student);
    Ok(Graduation { student, report, set_aside })
}

/// The cases whose tool it still found unlikely after their first showings.
fn resisted(showings: &HashMap<usize, Vec<f32>>) -> BTreeSet<usize> {
    let resists = |chances: &[f32]| {
        chances.len() >= 3 && chances.iter().sum::<f32>() < 0.25 * chances.len() as f32
    };
    showings.iter().filter(|(_, chances)| resists(&chances[1..])).map(|(case, _)| *case).collect()
}
