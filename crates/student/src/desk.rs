//! A student at work on one catalogue: from a request to its guess.

use std::cell::OnceCell;
use std::collections::BTreeSet;
use std::rc::Rc;
use std::sync::Arc;

use errand_command::{Call, Catalogue, Cause, Request, Tool};
use errand_engine::{Adapted, Encoder, Error, Result};
use errand_mentions::{Aligned, Form, Sentence, Span};
use errand_text::tr;
use half::slice::HalfFloatSliceExt;

use crate::cut::{Evidence, evidence};
use crate::decoding::Decoder;
use crate::heads::{FIRST_TOOL, Glance, Heads, JOIN, NOTHING, OUTSIDE, RESTART, SEVERAL};
use crate::history::may_lean_on_history;
use crate::pieces::Encoded;
use crate::rivals::Rivals;
use crate::syllabus::{Taught, digest, slot_at};
use crate::{Student, conventions};

const MOST_PARTS: usize = 6;

pub struct Desk {
    pub student: Rc<Student>,
    pub catalogue: Arc<Catalogue>,
    /// For each tool of the syllabus, the catalogue's if it is unchanged.
    tools: Vec<Option<(Arc<Tool>, OnceCell<Form>)>>,
    rivals: Rivals,
    /// The heads and their weights, once the encoder is known.
    heads: OnceCell<(Heads, Vec<f32>)>,
}

/// What a student makes of a request, before any cut.
#[derive(Clone, Debug)]
pub enum Guess {
    /// No tool serves it.
    Nothing(Evidence, Cause),
    /// It is for something that the student was not taught, or cannot write.
    Beyond,
    Calls {
        calls: Vec<Call>,
        evidence: Evidence,
        objection: Option<Cause>,
    },
}

/// A text's pieces, and the encoder's states for them. It is `None` if the text is empty or too long.
type Seen = Option<(Encoded, Vec<f32>)>;

/// What it makes of one text, before the review.
enum Reading {
    Nothing(f64),
    Beyond,
    Several(Vec<Span>, f64),
    Call { tool: usize, call: Call, chance: f64, agreement: f64 },
}

fn likeliest(chances: &[f32]) -> (usize, f64) {
    let best = chances.iter().enumerate().max_by(|left, right| left.1.total_cmp(right.1));
    best.map_or((0, 0.0), |(index, chance)| (index, f64::from(*chance)))
}

impl Desk {
    pub fn new(student: Rc<Student>, catalogue: Arc<Catalogue>) -> Self {
        let find = |taught: &Taught| {
            let tool = catalogue.get(&taught.name).filter(|tool| digest(tool) == taught.digest)?;
            Some((Arc::clone(tool), OnceCell::new()))
        };
        let tools: Vec<_> = student.syllabus.tools.iter().map(find).collect();
        let known: BTreeSet<&str> =
            tools.iter().flatten().map(|(tool, _)| tool.name.as_str()).collect();
        let rivals = Rivals::new(catalogue.tools(), |tool| known.contains(tool.name.as_str()));
        Self { student, catalogue, tools, rivals, heads: OnceCell::new() }
    }

    /// How many of the catalogue's tools it was taught as they now are.
    pub fn known_tools(&self) -> usize {
        self.tools.iter().flatten().count()
    }

    pub(crate) fn knows(&self, name: &str) -> bool {
        self.tools.iter().flatten().any(|(tool, _)| tool.name == name)
    }

    pub(crate) fn knows_every_tool(&self) -> bool {
        self.rivals.is_empty()
    }

    /// The form of a tool that it can write. A category that was added has no class.
    fn form(&self, tool: usize) -> Option<&Form> {
        let syllabus = &self.student.syllabus;
        let (own, form) = self.tools[tool].as_ref()?;
        let form = form.get_or_init(|| Form::new(own));
        let has_every_category = syllabus.tools[tool].fields.iter().all(|field| {
            let slot = slot_at(form, &syllabus.keys[field.key].path);
            let mut pair = field.categories.iter().zip(slot);
            pair.all(|(categories, (_, slot))| {
                slot.choices().iter().all(|choice| categories.contains(choice))
            })
        });
        (syllabus.tools[tool].is_writable && has_every_category).then_some(form)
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
    fn see(&self, encoder: &Encoder, texts: &[&str]) -> Result<Vec<Seen>> {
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

    fn read(
        &self,
        encoder: &Encoder,
        sentence: &Sentence,
        seen: Seen,
        must_call: bool,
    ) -> Result<Reading> {
        let Some((encoded, states)) = seen else { return Ok(Reading::Beyond) };
        let syllabus = &self.student.syllabus;
        let (heads, weights) = self.heads(encoder)?;
        let glance = Glance::new(&encoded, &states);
        let mut chances = heads.tools(weights, &glance);
        if must_call {
            chances[NOTHING] = 0.0;
        }
        let (row, chance) = likeliest(&chances);
        let tool = match row {
            NOTHING => return Ok(Reading::Nothing(chance)),
            SEVERAL => {
                let (parts, sureness) = parts(&encoded.pieces, &heads.joins(weights, &glance));
                return Ok(Reading::Several(parts, chance * sureness));
            }
            _ => row - FIRST_TOOL,
        };
        let taught = &syllabus.tools[tool];
        let Some(form) = self.form(tool) else { return Ok(Reading::Beyond) };
        if self.rivals.claim(encoder, sentence.text(), &taught.name)? {
            return Ok(Reading::Beyond);
        }
        let classes: Vec<_> =
            taught.fields.iter().map(|field| heads.classes(weights, &glance, field)).collect();
        let decoder = Decoder { syllabus, tool: taught, form, sentence, pieces: &encoded.pieces };
        let decoded = decoder.decode(&heads.tags(weights, &glance, taught), &classes);
        Ok(decoded.params.map_or(Reading::Beyond, |params| Reading::Call {
            tool,
            call: Call::new(&taught.name, params),
            chance: chance * decoded.share,
            agreement: decoded.agreement,
        }))
    }

    /// Each guess is what it would be alone.
    pub(crate) fn guess(
        &self,
        encoder: &Encoder,
        requests: &[&Request],
        must_call: bool,
    ) -> Result<Vec<Guess>> {
        let texts: Vec<&str> = requests.iter().map(|request| request.input.as_str()).collect();
        let seen = requests.iter().zip(self.see(encoder, &texts)?);
        seen.map(|(request, seen)| self.guess_one(encoder, request, seen, must_call)).collect()
    }

    fn guess_one(
        &self,
        encoder: &Encoder,
        request: &Request,
        seen: Seen,
        must_call: bool,
    ) -> Result<Guess> {
        if request.so_far.is_some() {
            return Ok(Guess::Beyond);
        }
        let now = request.clock();
        let sentence = Sentence::read(&request.input, &now);
        let (readings, mut chance) = match self.read(encoder, &sentence, seen, must_call)? {
            Reading::Nothing(_) if !request.history.is_empty() => return Ok(Guess::Beyond),
            Reading::Nothing(chance) => {
                let cause = errand_mentions::review(&sentence, &[]).unwrap_or(Cause::Unrelated);
                return Ok(Guess::Nothing(evidence(chance, 1.0), cause));
            }
            Reading::Several(parts, chance) if (2..=MOST_PARTS).contains(&parts.len()) => {
                let texts: Vec<&str> = parts.into_iter().map(|part| &request.input[part]).collect();
                let read = |(text, seen): (&&str, Seen)| {
                    self.read(encoder, &Sentence::read(text, &now), seen, false)
                };
                let seen = texts.iter().zip(self.see(encoder, &texts)?);
                (seen.map(read).collect::<Result<_>>()?, chance)
            }
            reading => (vec![reading], 1.0),
        };
        let mut agreement = 1.0;
        let mut calls = Vec::new();
        for reading in readings {
            let Reading::Call { tool, call, chance: own, agreement: agreed } = reading else {
                return Ok(Guess::Beyond);
            };
            chance *= own;
            agreement *= agreed;
            calls.push((tool, call));
        }
        if calls.iter().any(|(_, call)| may_lean_on_history(request, call)) {
            return Ok(Guess::Beyond);
        }
        let objection = self.review(&sentence, &calls, must_call);
        let calls = calls.into_iter().map(|(_, call)| call).collect();
        Ok(Guess::Calls { calls, evidence: evidence(chance, agreement), objection })
    }

    /// Several calls share only the conventions that all of their tools have, and the words that any may leave.
    fn review(
        &self,
        sentence: &Sentence,
        calls: &[(usize, Call)],
        must_call: bool,
    ) -> Option<Cause> {
        let taught: Vec<&Taught> =
            calls.iter().map(|(tool, _)| &self.student.syllabus.tools[*tool]).collect();
        let align = |(tool, call): &(usize, Call)| {
            Some(conventions::align(self.form(*tool)?, sentence, &call.params))
        };
        let mut aligned: Vec<Aligned> = calls.iter().filter_map(align).collect();
        if taught.iter().all(|tool| tool.is_classifier) {
            aligned.iter_mut().for_each(|call| call.changes = false);
            let cause = errand_mentions::review(sentence, &aligned);
            return cause.filter(|cause| {
                !must_call && matches!(cause, Cause::Prohibition | Cause::Retracted)
            });
        }
        let holds = |convention: &&conventions::Convention| {
            use conventions::Convention::{Choice, OtherVerb};
            matches!(convention, Choice(_) | OtherVerb)
                || taught.iter().all(|tool| tool.conventions.contains(convention))
        };
        let shared: BTreeSet<_> =
            taught.iter().flat_map(|tool| &tool.conventions).filter(holds).cloned().collect();
        conventions::review(sentence, &aligned, &shared)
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
