//! The tools that the model may call for one request, and what it may write for each.

use std::rc::Rc;

use errand_command::{Call, Request, Tool};
use errand_engine::{Result, Tokenizer};
use errand_mentions::{Span, arithmetic};
use errand_review::Role;
use serde_json::Value;

use crate::clauses;
use crate::copying::Copyable;
use crate::cursor::{Candidate, Cursor, Phase};
use crate::disk::DiskCache;
use crate::grammar::{Enums, Grammar};
use crate::index::{Closeness, Index, best_first};
use crate::input::Input;
use crate::json::{spaced, text_of};
use crate::menu::{Menu, Origin};
use crate::ranking::{Judges, Ranked, Ranking, nearness, order};
use crate::scorer::{Evidence, Scorer, feature, flag};
use crate::view::{all_sayings, spoken};

/// A tool whose logit is this near the best is shortlisted, and a clause points to another tool than
/// the one before when it leads by as much.
const NEAR: f32 = 2.5;
const MOST_SHORTLISTED: usize = 3;
/// A clause that is near to more tools than this asks for none.
const MOST_RIVALS: usize = 4;
/// The least chance that a tool fits for which a call is written.
const WORTH_TRYING: f32 = 0.25;
const LIKE_AN_EXAMPLE: f32 = 0.55;
const VALUES_OFFERED: usize = 5;
const MOST_NOTES: usize = 8;

pub struct Selection {
    pub scorer: Rc<Scorer>,
    pub input: Input,
    pub copyable: Copyable,
    pub ranking: Ranking,
    /// An example of the best tool that is much like the request, to be shown as an earlier turn.
    pub example: Option<(String, Call)>,
    pub candidates: Vec<Candidate>,
    pub parts: Vec<Part>,
    /// What the model cannot see or work out, to follow the request in the prompt.
    pub notes: Vec<String>,
    /// The sentence shows no sign of asking for more than one thing.
    is_single: bool,
}

/// A stretch of a sentence that seems to ask for a tool of its own.
#[derive(Clone, Debug)]
pub struct Part {
    pub text: String,
    pub tool: String,
}

/// Whether a clause asks for a tool of its own.
fn is_request(ranked: &[Ranked], scorer: &Scorer) -> bool {
    let best = &ranked[order(ranked)[0]];
    // "Report it" has a word of many descriptions, and of no name.
    let is_named = feature(&best.evidence, "name_said") > 0.0;
    let words = best.closeness.words;
    let shares_its_words =
        |other: &Ranked| !is_named && other.closeness.words > 0.8 * words && words > 0.0;
    let is_rival = |other: &&Ranked| other.score >= best.score - NEAR || shares_its_words(other);
    let rivals = ranked.iter().filter(is_rival).count();
    scorer.near.chance(&nearness(ranked)) >= 0.5 && rivals <= MOST_RIVALS
}

/// The sentence cut before each clause that points to another tool than the one before. None, unless
/// there are two.
fn parts(input: &Input, ranking: &Ranking, judges: Judges) -> Vec<Part> {
    // These reach across clauses, so no part could be judged alone.
    let reaching = [Role::Retraction, Role::Exception];
    if reaching.into_iter().any(|role| input.words.has(role)) {
        return Vec::new();
    }
    let mut parts: Vec<(Span, usize)> = Vec::new();
    for (clause, ranked) in &ranking.clauses {
        let best = order(ranked)[0];
        let score = ranked[best].score;
        let is_request = is_request(ranked, judges.scorer);
        match parts.last_mut() {
            Some((part, tool)) if !is_request || score < ranked[*tool].score + NEAR => {
                part.end = clause.end
            }
            Some(_) => parts.push((clause.clone(), best)),
            None => parts.extend(is_request.then_some((0..clause.end, best))),
        }
    }
    if let Some((last, _)) = parts.last_mut() {
        last.end = input.text().len();
    }
    let part = |(span, best): (Span, usize)| Part {
        text: input.text()[span].trim().to_owned(),
        tool: judges.toolset.tool(ranking.tools[best]).name.clone(),
    };
    if parts.len() > 1 { parts.into_iter().map(part).collect() } else { Vec::new() }
}

/// Shown with every request, examples would lend the model their values.
fn like_example(tool: &Tool, closeness: Closeness) -> Option<(String, Call)> {
    let example = tool.examples.get(closeness.text.checked_sub(1)?)?;
    let params = example.params.as_ref().filter(|_| closeness.cosine >= LIKE_AN_EXAMPLE)?;
    let has_params = params.as_object().is_some_and(|params| !params.is_empty());
    has_params.then(|| (example.input.clone(), Call::new(&tool.name, params.clone())))
}

/// The best tools for the whole request and the best for each clause, as places in the ranking.
fn shortlist(ranking: &Ranking, scorer: &Scorer) -> Vec<usize> {
    let mut chosen = order(&ranking.whole);
    let floor = chosen.first().map_or(0.0, |best| ranking.whole[*best].score) - NEAR;
    chosen.retain(|read| ranking.whole[*read].score >= floor);
    chosen.truncate(MOST_SHORTLISTED);
    for (_, ranked) in &ranking.clauses {
        let best = order(ranked)[0];
        if is_request(ranked, scorer) && !chosen.contains(&best) {
            chosen.push(best);
        }
    }
    chosen
}

/// Where the model must choose among values that it cannot work out, each beside its words.
fn readings(menu: &Menu, text: &str) -> Vec<String> {
    let contested = menu.slots.iter().filter(|slot| slot.items.len() > 1);
    let notes = contested.flat_map(|slot| &slot.items).filter_map(|item| {
        let Origin::Sentence(span) = &item.origin else { return None };
        let words = &text[span.clone()];
        let value = text_of(&item.value);
        let is_worked_out = value.len() > 2 && value.contains(|digit: char| digit.is_ascii_digit());
        (is_worked_out && !words.replace(',', "").contains(&value))
            .then(|| format!("{words} = {value}"))
    });
    notes.collect()
}

impl Selection {
    pub fn new(
        request: &Request,
        judges: Judges,
        tokenizer: &Tokenizer,
        disk: Option<&DiskCache>,
    ) -> Result<Self> {
        let toolset = judges.toolset;
        let input = Input::new(request);
        let ranking = Ranking::new(request, &input, judges)?;
        let chosen = shortlist(&ranking, judges.scorer);
        let example = chosen.first().and_then(|best| {
            like_example(toolset.tool(ranking.tools[*best]), ranking.whole[*best].closeness)
        });
        let mut selection = Self {
            scorer: Rc::clone(judges.scorer),
            copyable: Copyable::new(&input.sentence),
            parts: parts(&input, &ranking, judges),
            is_single: clauses::is_single(&input.words),
            candidates: Vec::new(),
            notes: Vec::new(),
            example,
            input,
            ranking,
        };
        for ranked in chosen {
            let Self { input, ranking, example, .. } = &selection;
            let (tool, offers) = (ranking.tools[ranked], &ranking.whole[ranked].offers);
            let menu =
                Menu::new(input, &toolset.tools, toolset.profile(tool), offers, example.as_ref());
            let (enums, notes) = selection.enums(judges, tool, &menu, disk)?;
            // Notes for any other tool than the best would mostly mislead.
            if selection.candidates.is_empty() {
                for note in notes.into_iter().chain(readings(&menu, input.text())).take(MOST_NOTES)
                {
                    selection.notes.extend((!selection.notes.contains(&note)).then_some(note));
                }
            }
            let grammar =
                Rc::new(Grammar::new(toolset.tool(tool).standard_schema(), &menu, &enums));
            let quoted = Value::from(toolset.tool(tool).name.as_str()).to_string();
            let encode = || tokenizer.encode(&format!("{},", &quoted[1..]));
            let name = toolset.entries[tool].name.get_or_init(encode).clone();
            selection.candidates.push(Candidate { tool, ranked, menu, name, grammar });
        }
        Ok(selection)
    }

    /// The values of the tool's enums as the model says them. A long one that is required and not
    /// mentioned is cut to the values closest to the request, and a note names them.
    fn enums(
        &self,
        judges: Judges,
        index: usize,
        menu: &Menu,
        disk: Option<&DiskCache>,
    ) -> Result<(Enums, Vec<String>)> {
        let toolset = judges.toolset;
        let tool = toolset.tool(index);
        let view = toolset.view(index);
        let mut enums = view.enums.clone();
        let mut notes = Vec::new();
        for (position, (param, values)) in view.long_enums.iter().enumerate() {
            if menu.allows(param) || !toolset.profile(index).form.requires(param) {
                continue;
            }
            let indexes = &toolset.entries[index].long_enums;
            if indexes.get().is_none() {
                let item = |saying: Value| (vec![spoken(&saying.to_string())], saying.to_string());
                let made = view.long_enums.iter().map(|(param, values)| {
                    let items: Vec<_> =
                        all_sayings(tool, param, values).into_iter().map(item).collect();
                    Index::new(&items, judges.embedder, disk)
                });
                indexes.set(made.collect::<Result<_>>()?).ok();
            }
            let Some(index) = indexes.get().map(|indexes| &indexes[position]) else { continue };
            let said = all_sayings(tool, param, values);
            let closeness =
                index.closeness(self.input.text(), &self.ranking.meaning, &judges.scorer.closeness);
            let closest = best_first(closeness.iter().map(|close| close.score)).into_iter();
            let offered: Vec<Value> =
                closest.take(VALUES_OFFERED).map(|value| said[value].clone()).collect();
            notes.push(format!("{param} is one of {}", spaced(&offered.clone().into())));
            enums.insert(param.clone(), offered);
        }
        Ok((enums, notes))
    }

    /// The clause that a candidate is closest to.
    pub fn clause_of(&self, candidate: usize) -> Option<usize> {
        let read = self.candidates[candidate].ranked;
        let scores = self.ranking.clauses.iter().map(|(_, ranked)| ranked[read].score);
        best_first(scores).first().copied()
    }

    /// About how likely a call is before the model is asked: the share of its usual leanings that give one.
    pub fn chance_of_a_call(&self) -> f32 {
        const LEANINGS: [f32; 4] = [-8.0, -3.0, 0.0, 4.0];
        let calls = |calling: &&f32| !self.candidates.is_empty() && self.is_worth_a_call(**calling);
        LEANINGS.iter().filter(calls).count() as f32 / LEANINGS.len() as f32
    }

    /// Whether a call might fit, given the model's own log odds of calling. The finished call is
    /// judged again.
    pub fn is_worth_a_call(&self, calling: f32) -> bool {
        self.scorer.worth_trying.chance(&self.opening_evidence(calling)) >= WORTH_TRYING
    }

    /// What is known before a call is written.
    pub fn opening_evidence(&self, calling: f32) -> Evidence {
        let near = self.ranking.texts().map(|ranked| self.scorer.near.logit(&nearness(ranked)));
        let near = near.fold(f32::MIN, f32::max);
        vec![
            ("calling", calling.clamp(-8.0, 8.0) / 4.0),
            ("near", near.clamp(-6.0, 6.0) / 3.0),
            ("chinese", flag(self.input.is_chinese)),
        ]
    }

    /// Whether the model may answer in words. It gets sums wrong, and says so as surely as anything.
    pub fn allows_words(&self) -> bool {
        arithmetic(&self.input.sentence).is_none()
    }

    /// Whether the calls are finished. After a short sentence with nothing that joins two requests,
    /// the model is not asked whether it has more, which saves a pass. Nor is it once it repeats itself.
    pub fn is_complete(&self, cursor: &Cursor) -> bool {
        let repeats =
            || cursor.calls.split_last().is_some_and(|(last, earlier)| earlier.contains(last));
        match cursor.phase {
            Phase::Next => self.is_single || repeats(),
            Phase::Done => true,
            _ => false,
        }
    }

    /// Each candidate's logit in the ranking.
    pub fn preferences(&self) -> Vec<f32> {
        let places = self.candidates.iter().map(|candidate| candidate.ranked);
        places.map(|place| self.ranking.best_for(place)[place].score).collect()
    }
}
