//! All that a student is to learn, checked and aligned. It needs no model.

use std::collections::{BTreeSet, HashMap};
use std::sync::Arc;

use errand_command::{Call, Catalogue, Command, Invalid};
use errand_language::fold;
use errand_mentions::{Aligned, Form, Sentence};
use errand_pipe::{Case, PlacedCase};
use errand_review::Learnt;
use errand_text::{closest, tr};
use fastrand::Rng;
use jiff::ZonedDateTime;

use crate::decoding::aligned;
use crate::example::{Aligner, Example, Intent};
use crate::report::{Note, Why};
use crate::syllabus::{How, Syllabus, hex_digest, is_public, sentence_digest, slot_at};
use crate::validation::case_digest;
use crate::{Predictor, made_up};

const MOST_SET_ASIDE: usize = 600;
/// The clock against which the dates of a catalogue's phrases are read.
const MADE_UP_NOW: &str = "2026-03-11T10:00:00+00:00[+00:00]";

pub struct Dataset<'a> {
    pub(crate) catalogue: Arc<Catalogue>,
    pub(crate) cases: &'a [PlacedCase],
    /// The tools that have something to learn from.
    pub(crate) forms: Vec<Form>,
    pub(crate) examples: Vec<Example>,
    /// The cases whose lot it is to be set aside, if there are enough of them.
    pub(crate) set_aside: Vec<usize>,
    pub unlearnable: Vec<Note>,
    pub(crate) conflicts: Vec<Note>,
    pub(crate) random: Rng,
}

fn check_names(placed: &PlacedCase, catalogue: &Catalogue) -> Result<(), String> {
    let place = &placed.place;
    for method in placed.case.expect.iter().map(|expected| &expected.method) {
        if catalogue.get(method).is_none() {
            let meant = closest(method, catalogue.tools().iter().map(|tool| tool.name.as_str()));
            let cure = match meant {
                Some(meant) => tr!("did you mean `{meant}`?", "是否想写 `{meant}`？"),
                None => tr!(
                    "remove the case, or name its catalogue with --tools",
                    "请删除该用例，或用 --tools 指定它的目录"
                ),
            };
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

impl<'a> Dataset<'a> {
    /// Of cases with one sentence, the last counts. The error names a case that is not of this catalogue.
    pub fn new(
        catalogue: Arc<Catalogue>,
        cases: &'a [PlacedCase],
        seed: u64,
    ) -> Result<Self, String> {
        cases.iter().try_for_each(|placed| check_names(placed, &catalogue))?;
        let mut dataset = Self {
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
        let single = cases.iter().filter(|placed| placed.case.expect.len() == 1);
        let named: BTreeSet<&str> =
            single.map(|placed| placed.case.expect[0].method.as_str()).collect();
        for tool in catalogue.tools() {
            let form = Form::new(tool);
            let own =
                made_up::from_catalogue(dataset.forms.len(), &form, &now, &mut dataset.random);
            if !own.is_empty() || named.contains(tool.name.as_str()) {
                dataset.examples.extend(own);
                dataset.forms.push(form);
            }
        }
        let key = |Case { request, .. }: &'a Case| {
            (request.input.trim(), &request.now, &request.scene, request.history.len())
        };
        let last: HashMap<_, usize> =
            cases.iter().enumerate().map(|(index, placed)| (key(&placed.case), index)).collect();
        for (index, placed) in cases.iter().enumerate() {
            let later = &cases[last[&key(&placed.case)]];
            if std::ptr::eq(later, placed) {
                dataset.add(index);
            } else if case_digest(&later.case) != case_digest(&placed.case) {
                dataset.conflicts.push(Note::new(placed, Why::Overruled, &later.place));
            }
        }
        if dataset.examples.iter().all(|example| example.tool().is_none()) {
            return Err(tr!(
                "there is nothing to learn from; name a file of cases, or give the tools `examples` or `phrases`",
                "没有可学习的内容；请指定用例文件，或为工具添加 `examples` 或 `phrases`"
            ));
        }
        dataset.set_aside.sort_by_key(|case| lot(&cases[*case].case));
        dataset.set_aside.truncate(MOST_SET_ASIDE);
        Ok(dataset)
    }

    fn add(&mut self, index: usize) {
        let placed = &self.cases[index];
        let Case { request, expect, has_context, .. } = &placed.case;
        if !request.history.is_empty() || request.so_far.is_some() {
            return self.unlearnable.push(Note::new(placed, Why::History, ""));
        }
        let tool = expect.first().and_then(|expected| {
            self.forms.iter().position(|form| form.tool().name == expected.method)
        });
        let intent = match (&expect[..], tool) {
            ([], _) => Intent::Nothing,
            ([expected], Some(tool)) => {
                let form = &self.forms[tool];
                let sentence = Sentence::read(&request.input, &request.clock());
                let mut values = Aligner::new(form, &sentence).expected(expected);
                // What the sentence does not state may be one person's, from the system prompt.
                for stated in values.iter_mut().flatten().filter(|_| *has_context) {
                    let slot = slot_at(form, &stated.path).map(|(_, slot)| slot);
                    if stated.spans.is_empty() && !is_public(slot, &stated.value) {
                        stated.how = How::Beyond;
                    }
                }
                Intent::Call(tool, values.or(form.slots().is_empty().then(Vec::new)))
            }
            _ => Intent::Several(None),
        };
        let example = Example { text: request.input.clone(), intent, case: Some(index) };
        if let Intent::Call(tool, Some(_)) = example.intent
            && expect[0].params.is_some()
        {
            let (form, mut params) = (&self.forms[tool], example.params());
            form.fill_nulls(&mut params);
            if let Err(invalid) = Command::validate(form.tool(), params) {
                return self.unlearnable.push(Note::new(placed, Why::Invalid, invalid));
            }
        }
        self.examples.push(example);
        self.set_aside.extend((lot(&placed.case) < u64::MAX / 5).then_some(index));
    }

    fn sentence(&self, example: &Example) -> Sentence {
        let now = example.case.map(|case| self.cases[case].case.request.clock());
        let now: Option<ZonedDateTime> = now.or_else(|| MADE_UP_NOW.parse().ok());
        Sentence::read(&example.text, &now.unwrap_or_default())
    }

    /// The words that these examples have outside their values. Without params, nothing tells the two apart.
    pub(crate) fn words(&self, examples: &[&Example], syllabus: &Syllabus) -> Learnt {
        let read = |example: &&Example| {
            let sentence = self.sentence(example);
            let calls: Vec<Aligned> = match example.intent {
                Intent::Nothing => Vec::new(),
                Intent::Call(tool, Some(_)) => {
                    let (taught, form) = (&syllabus.tools[tool], &self.forms[tool]);
                    vec![aligned(syllabus, taught, form, &sentence, &example.params())]
                }
                _ => return None,
            };
            Some((sentence, calls))
        };
        let all: Vec<_> = examples.iter().filter_map(read).collect();
        Learnt::from_cases(all.iter().map(|(sentence, calls)| (sentence, &calls[..])))
    }

    /// The cases that the student will not answer as they are labelled, however well it has learnt them.
    pub(crate) fn beyond(&self, predictor: &Predictor) -> Vec<Note> {
        let note = |example: &Example| {
            let placed = &self.cases[example.case?];
            let Intent::Call(tool, Some(values)) = &example.intent else { return None };
            if let Some(stated) = values.iter().find(|stated| stated.how == How::Beyond) {
                return Some(Note::new(placed, Why::Unstated, stated.path.join(".")));
            }
            let call = Call::new(&self.forms[*tool].tool().name, example.params());
            let verdict = predictor.review(&self.sentence(example), &[call], false);
            let (rule, words) = (verdict.rule?.name(), verdict.unexplained.join(", "));
            let detail = if words.is_empty() { rule } else { format!("{rule}: {words}") };
            Some(Note::new(placed, Why::Refused, detail))
        };
        self.examples.iter().filter_map(note).collect()
    }
}

/// A digest of each sentence that has no command. One that has a command in another scene is left out.
pub fn no_commands(examples: &[&Example]) -> BTreeSet<String> {
    let digests = |is_nothing: bool| -> BTreeSet<String> {
        let own = examples.iter().filter(|one| matches!(one.intent, Intent::Nothing) == is_nothing);
        own.map(|example| sentence_digest(&example.text)).collect()
    };
    &digests(true) - &digests(false)
}
