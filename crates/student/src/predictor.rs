//! A student at work on one catalogue: from a request to reviewed calls.

use std::collections::BTreeSet;
use std::sync::{Arc, OnceLock};

use errand_command::{Call, Catalogue, Cause, Request};
use errand_engine::{Adapted, Encoder, Error, Result};
use errand_mentions::{Aligned, Form, Sentence, Span};
use errand_review::{Proposal, Tools, Verdict, review};
use errand_text::tr;
use half::slice::HalfFloatSliceExt;

use crate::Student;
use crate::cut::{Evidence, evidence};
use crate::decoding::{Decoder, aligned};
use crate::heads::{FIRST_TOOL, Features, Heads, JOIN, NOTHING, OUTSIDE, RESTART, SEVERAL};
use crate::history::{may_lean_on_history, may_point_back};
use crate::pieces::Encoded;
use crate::rivals::Rivals;
use crate::syllabus::{Taught, digest, sentence_digest, slot_at};

const MOST_PARTS: usize = 6;

pub struct Predictor {
    pub student: Arc<Student>,
    pub catalogue: Arc<Catalogue>,
    tools: Tools,
    /// The tools that the catalogue still has as they were taught.
    known: BTreeSet<String>,
    rivals: Rivals,
    /// The heads and their weights, once the encoder is known.
    heads: OnceLock<(Heads, Vec<f32>)>,
}

/// What a student makes of a request, before any cut.
#[derive(Clone, Debug)]
pub enum Prediction {
    /// No tool serves it.
    Nothing(Evidence, Cause),
    /// A case says so of this very sentence.
    TaughtAsNothing(Cause),
    /// It is for something that the student was not taught, or cannot write.
    Beyond,
    Calls {
        calls: Vec<Call>,
        evidence: Evidence,
        verdict: Verdict,
    },
}

/// A text's pieces, and the encoder's states for them. It is `None` if the text is empty or too long.
type States = Option<(Encoded, Vec<f32>)>;

/// What the heads make of one text.
enum Label {
    Nothing(f64),
    Beyond,
    Several(Vec<Span>, f64),
    Call { call: Call, chance: f64, agreement: f64 },
}

fn likeliest(chances: &[f32]) -> (usize, f64) {
    let best = chances.iter().enumerate().max_by(|left, right| left.1.total_cmp(right.1));
    best.map_or((0, 0.0), |(index, chance)| (index, f64::from(*chance)))
}

impl Predictor {
    pub fn new(student: Arc<Student>, catalogue: Arc<Catalogue>) -> Self {
        let is_unchanged = |taught: &&Taught| {
            catalogue.get(&taught.name).is_some_and(|tool| digest(tool) == taught.digest)
        };
        let unchanged = student.syllabus.tools.iter().filter(is_unchanged);
        let known: BTreeSet<String> = unchanged.map(|taught| taught.name.clone()).collect();
        let rivals = Rivals::new(catalogue.tools(), |tool| known.contains(&tool.name));
        let tools = Tools::new(&catalogue);
        Self { student, catalogue, tools, known, rivals, heads: OnceLock::new() }
    }

    /// How many of the catalogue's tools it was taught as they now are.
    pub fn known_tools(&self) -> usize {
        self.known.len()
    }

    pub(crate) fn knows(&self, name: &str) -> bool {
        self.known.contains(name)
    }

    pub(crate) fn knows_every_tool(&self) -> bool {
        self.rivals.is_empty()
    }

    pub(crate) fn is_classifier(&self, name: &str) -> bool {
        self.student.syllabus.tools.iter().any(|tool| tool.name == name && tool.is_classifier)
    }

    /// The form of a tool that it can write. A category that was added has no class.
    fn form(&self, taught: &Taught) -> Option<&Form> {
        let form = self.tools.form(&taught.name).filter(|_| self.knows(&taught.name))?;
        let has_every_category = taught.fields.iter().all(|field| {
            let slot = slot_at(form, &self.student.syllabus.keys[field.key].path);
            let mut pair = field.categories.iter().zip(slot);
            pair.all(|(categories, (_, slot))| {
                slot.choices().iter().all(|choice| categories.contains(choice))
            })
        });
        (taught.is_writable && has_every_category).then_some(&**form)
    }

    fn heads(&self, encoder: &Encoder) -> Result<&(Heads, Vec<f32>)> {
        if let Some(known) = self.heads.get() {
            return Ok(known);
        }
        let Student { syllabus, weights, layers, .. } = &*self.student;
        let adapters = Adapted::new(encoder, *layers)?.size();
        let heads = Heads::new(syllabus, encoder.width());
        if weights.len() != adapters + heads.size {
            let message = tr!(
                "the student does not fit its encoder; teach it again",
                "学生模型与其编码器不匹配；请重新训练"
            );
            return Err(Error::Unsupported(message));
        }
        Ok(self.heads.get_or_init(|| (heads, weights[adapters..].to_f32_vec())))
    }

    /// The texts share the encoder's passes.
    fn encode(&self, encoder: &Encoder, texts: &[&str]) -> Result<Vec<States>> {
        let adapters = self.student.weights.len() - self.heads(encoder)?.0.size;
        let adapters = &self.student.weights[..adapters];
        let encoded: Vec<_> = texts.iter().map(|text| Encoded::new(encoder, text)).collect();
        let windows: Vec<_> =
            encoded.iter().flatten().flat_map(|one| one.windows.clone()).collect();
        let mut states = encoder.read(&windows, Some(adapters))?.into_iter();
        let mut with_states = |encoded: Encoded| {
            let own = states.by_ref().take(encoded.tokens() * encoder.width()).collect();
            (encoded, own)
        };
        Ok(encoded.into_iter().map(|encoded| encoded.map(&mut with_states)).collect())
    }

    /// The tool that the heads favour, whether or not the student could write its call.
    pub(crate) fn likeliest_tool(&self, encoder: &Encoder, text: &str) -> Result<Option<&str>> {
        let (heads, weights) = self.heads(encoder)?;
        let Some((encoded, states)) = self.encode(encoder, &[text])?.remove(0) else {
            return Ok(None);
        };
        let (row, _) = likeliest(&heads.tools(weights, &Features::new(&encoded, &states)));
        Ok(row.checked_sub(FIRST_TOOL).map(|tool| self.student.syllabus.tools[tool].name.as_str()))
    }

    /// The `barred` rows of the tool head are never chosen. If only tools are left, it writes what it can.
    fn label(
        &self,
        encoder: &Encoder,
        sentence: &Sentence,
        states: States,
        barred: &[usize],
    ) -> Result<Label> {
        let Some((encoded, states)) = states else { return Ok(Label::Beyond) };
        let student = &*self.student;
        let (heads, weights) = self.heads(encoder)?;
        let features = Features::new(&encoded, &states);
        let mut chances = heads.tools(weights, &features);
        barred.iter().for_each(|row| chances[*row] = 0.0);
        let (row, chance) = likeliest(&chances);
        let tool = match row {
            NOTHING => return Ok(Label::Nothing(chance)),
            SEVERAL => {
                let (parts, sureness) = parts(&encoded.pieces, &heads.joins(weights, &features));
                return Ok(Label::Several(parts, chance * sureness));
            }
            _ => &student.syllabus.tools[row - FIRST_TOOL],
        };
        let Some(form) = self.form(tool) else { return Ok(Label::Beyond) };
        let classes: Vec<_> =
            tool.fields.iter().map(|field| heads.classes(weights, &features, field)).collect();
        let decoder = Decoder { student, tool, form, sentence, pieces: &encoded.pieces };
        let must_write = barred.contains(&SEVERAL);
        let decoded = decoder.decode(&heads.tags(weights, &features, tool), &classes, must_write);
        Ok(decoded.params.map_or(Label::Beyond, |params| Label::Call {
            call: Call::new(&tool.name, params),
            chance: chance * decoded.share,
            agreement: decoded.agreement,
        }))
    }

    /// Each prediction is what it would be alone.
    pub(crate) fn predict(
        &self,
        encoder: &Encoder,
        requests: &[&Request],
        must_call: bool,
    ) -> Result<Vec<Prediction>> {
        let texts: Vec<&str> = requests.iter().map(|request| request.input.as_str()).collect();
        let all = requests.iter().zip(self.encode(encoder, &texts)?);
        let predict = |(request, states): (&&Request, States)| {
            self.predict_one(encoder, request, states, must_call)
        };
        encoder.map(all, predict).into_iter().collect()
    }

    fn predict_one(
        &self,
        encoder: &Encoder,
        request: &Request,
        states: States,
        must_call: bool,
    ) -> Result<Prediction> {
        if request.so_far.is_some() || request.show_prompt || states.is_none() {
            return Ok(Prediction::Beyond);
        }
        let now = request.clock();
        let sentence = Sentence::read(&request.input, &now);
        let why_none = || self.review(&sentence, &[], false).cause().unwrap_or(Cause::Unrelated);
        if !must_call && self.student.no_commands.contains(&sentence_digest(&request.input)) {
            let is_open =
                may_point_back(request) || self.rivals.claim(encoder, &request.input, "")?;
            return Ok(if is_open {
                Prediction::Beyond
            } else {
                Prediction::TaughtAsNothing(why_none())
            });
        }
        let mut texts = vec![request.input.as_str()];
        let barred: &[usize] = if must_call { &[NOTHING] } else { &[] };
        let (mut labels, mut chance): (Vec<Label>, f64) =
            match self.label(encoder, &sentence, states, barred)? {
                Label::Nothing(chance) if request.history.is_empty() => {
                    return Ok(Prediction::Nothing(evidence(chance, 1.0), why_none()));
                }
                Label::Several(parts, chance) if (2..=MOST_PARTS).contains(&parts.len()) => {
                    texts = parts.into_iter().map(|part| &request.input[part]).collect();
                    let label = |(text, states): (&&str, States)| {
                        self.label(encoder, &Sentence::read(text, &now), states, &[])
                    };
                    let all = texts.iter().zip(self.encode(encoder, &texts)?);
                    (all.map(label).collect::<Result<_>>()?, chance)
                }
                label => (vec![label], 1.0),
            };
        if must_call && !labels.iter().all(|label| matches!(label, Label::Call { .. })) {
            texts = vec![&request.input];
            let states = self.encode(encoder, &texts)?.remove(0);
            labels = vec![self.label(encoder, &sentence, states, &[NOTHING, SEVERAL])?];
            chance = 1.0;
        }
        let mut agreement = 1.0;
        let mut calls = Vec::new();
        for label in labels {
            let Label::Call { call, chance: own, agreement: agreed } = label else {
                return Ok(Prediction::Beyond);
            };
            chance *= own;
            agreement *= agreed;
            calls.push(call);
        }
        if calls.iter().any(|call| may_lean_on_history(request, call)) {
            return Ok(Prediction::Beyond);
        }
        let verdict = self.review(&sentence, &calls, must_call);
        let is_accounted_for = verdict == Verdict::default() && !must_call;
        for (text, call) in texts.iter().zip(&calls) {
            if self.is_for_an_untaught_tool(encoder, text, call, is_accounted_for)? {
                return Ok(Prediction::Beyond);
            }
        }
        Ok(Prediction::Calls { calls, evidence: evidence(chance, agreement), verdict })
    }

    /// Asking the plain encoder costs twice what the student does, so words settle it where they can.
    fn is_for_an_untaught_tool(
        &self,
        encoder: &Encoder,
        text: &str,
        call: &Call,
        is_accounted_for: bool,
    ) -> Result<bool> {
        let Some(tool) = self.catalogue.get(&call.method).filter(|_| !self.knows_every_tool())
        else {
            return Ok(false);
        };
        let is_settled = is_accounted_for
            && !self.is_classifier(&tool.name)
            && !self.tools.has_namesake(text, tool, |other| !self.knows(&other.name));
        Ok(!is_settled && self.rivals.claim(encoder, text, &tool.name)?)
    }

    pub(crate) fn review(&self, sentence: &Sentence, calls: &[Call], must_call: bool) -> Verdict {
        let sorts = !calls.is_empty() && calls.iter().all(|call| self.is_classifier(&call.method));
        // Only the user can say that "don't" is part of a message, and forbids nothing.
        if sorts && !must_call {
            let verdict = self.review(sentence, &[], false);
            if !verdict.stands() {
                return verdict;
            }
        }
        let align = |call: &Call| {
            let syllabus = &self.student.syllabus;
            let tool = syllabus.tools.iter().find(|tool| tool.name == call.method)?;
            Some(aligned(syllabus, tool, self.tools.form(&call.method)?, sentence, &call.params))
        };
        let calls: Vec<Aligned> = calls.iter().filter_map(align).collect();
        let learnt = Some(&self.student.words);
        let proposal = Proposal { learnt, classifies: sorts || must_call, ..Proposal::of(&calls) };
        review(sentence, &self.tools, &proposal)
    }
}

/// The requests of a sentence, and the chance that they are cut rightly.
fn parts(pieces: &[Span], tags: &[Vec<f32>]) -> (Vec<Span>, f64) {
    let mut parts: Vec<Span> = Vec::new();
    let mut sureness = 1.0;
    let mut previous = JOIN;
    for (piece, chances) in pieces.iter().zip(tags) {
        let (tag, chance) = likeliest(chances);
        // After a join a request starts, whichever of the other tags says so.
        sureness *= if previous == JOIN && tag != JOIN {
            f64::from(chances[OUTSIDE] + chances[RESTART])
        } else {
            chance
        };
        match parts.last_mut() {
            Some(part) if tag == OUTSIDE && previous != JOIN => part.end = piece.end,
            _ if tag == JOIN => {}
            _ => parts.push(piece.clone()),
        }
        previous = tag;
    }
    (parts, sureness)
}
