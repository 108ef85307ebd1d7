//! Which tools a request points to: by their wording, their verbs and the mentions that they can take.

use std::rc::Rc;

use errand_command::Request;
use errand_engine::Result;
use errand_language::rank::terms;
use errand_mentions::{Fit, Offer, Span, Takes, contains, overlap, signed_offers};
use errand_review::{Agreement, Role, Word, Words};

use crate::clauses;
use crate::embedder::Embedder;
use crate::index::{Closeness, best_first};
use crate::input::{Input, simplified};
use crate::meaning::Meaning;
use crate::scorer::{Evidence, Scorer, few, flag};
use crate::toolset::{Profile, Toolset};

/// How many of the tools closest in wording are read against the request, and against a clause.
const READ_FOR_THE_WHOLE: usize = 16;
const READ_FOR_A_CLAUSE: usize = 4;

/// One tool against one text.
#[derive(Clone)]
pub struct Ranked {
    pub closeness: Closeness,
    pub offers: Vec<Offer>,
    pub evidence: Evidence,
    /// A logit among the tools.
    pub score: f32,
}

pub struct Ranking {
    pub meaning: Rc<Meaning>,
    /// The tools that were read, as places in the catalogue.
    pub tools: Vec<usize>,
    /// Each of those against the whole request.
    pub whole: Vec<Ranked>,
    /// For a request that has several clauses, each of those tools against each.
    pub clauses: Vec<(Span, Vec<Ranked>)>,
}

/// A text, and what is known of it for all tools alike.
struct Query<'a> {
    input: &'a Input,
    /// The names of things that any of the tools has in an enum.
    names: Vec<Span>,
    /// The meaning of the text without those names and its other values.
    frame: Rc<Meaning>,
    /// The meaning of the text after the turn before it: "undo that" means what that turn did.
    continued: Option<&'a Meaning>,
    /// Its words, with those names and its other values marked.
    words: Words,
    toolset: &'a Toolset,
}

/// All that ranking and judging consult.
#[derive(Clone, Copy)]
pub struct Judges<'a> {
    pub toolset: &'a Toolset,
    pub embedder: &'a Embedder,
    pub scorer: &'a Rc<Scorer>,
}

pub fn order(ranked: &[Ranked]) -> Vec<usize> {
    best_first(ranked.iter().map(|one| one.score))
}

/// What shows whether any of these tools fits.
pub fn nearness(ranked: &[Ranked]) -> Evidence {
    let Some(best) = order(ranked).first().map(|best| &ranked[*best]) else { return Vec::new() };
    let mut evidence = best.evidence.clone();
    evidence.push(("only_tool", flag(ranked.len() == 1)));
    evidence
}

impl Ranking {
    pub fn new(request: &Request, input: &Input, judges: Judges) -> Result<Self> {
        let Judges { toolset, embedder, scorer } = judges;
        let text = input.text();
        let stretches =
            if toolset.entries.len() > 1 { clauses::clauses(&input.words) } else { Vec::new() };
        let continued = request.history.last().map(|turn| format!("{} {text}", turn.input));
        let own = [text].into_iter().chain(stretches.iter().map(|clause| &text[clause.clone()]));
        let texts: Vec<&str> = own.chain(continued.as_deref()).collect();
        let simple: Vec<String> = texts.iter().map(|text| simplified(text)).collect();
        let meanings = embedder.meanings(&simple, &[])?;
        let closeness: Vec<Vec<Closeness>> = simple[..=stretches.len()]
            .iter()
            .zip(&meanings)
            .map(|(text, meaning)| toolset.index.closeness(text, meaning, &scorer.closeness))
            .collect();

        let mut tools = Vec::new();
        for (text, closeness) in closeness.iter().enumerate() {
            let count = if text == 0 { READ_FOR_THE_WHOLE } else { READ_FOR_A_CLAUSE };
            let closest = best_first(closeness.iter().map(|close| close.score));
            tools.extend(closest.into_iter().take(count));
        }
        let all = toolset.catalogue.tools();
        let earlier = input.earlier_calls.first();
        tools.extend(earlier.and_then(|call| all.iter().position(|tool| tool.name == call.method)));
        tools.sort_unstable();
        tools.dedup();

        let continued = continued.as_ref().and(meanings.last()).map(|meaning| &**meaning);
        let whole = rank(input, &meanings[0], continued, &closeness[0], &tools, judges, true)?;
        let mut clauses = Vec::new();
        for (index, span) in (1..).zip(stretches) {
            let clause = Input::of_text(texts[index], request);
            let ranked =
                rank(&clause, &meanings[index], None, &closeness[index], &tools, judges, false)?;
            clauses.push((span, ranked));
        }
        Ok(Self { meaning: Rc::clone(&meanings[0]), tools, whole, clauses })
    }

    /// The tools against the whole request, and then against each clause.
    pub fn texts(&self) -> impl Iterator<Item = &Vec<Ranked>> {
        [&self.whole].into_iter().chain(self.clauses.iter().map(|(_, ranked)| ranked))
    }

    /// The tools against the request, or against the clause that suits one of them better.
    pub fn best_for(&self, read: usize) -> &[Ranked] {
        let better = |best: &[Ranked], one: &[Ranked]| one[read].score > best[read].score;
        self.texts().fold(&self.whole, |best, one| if better(best, one) { one } else { best })
    }
}

fn rank(
    input: &Input,
    meaning: &Rc<Meaning>,
    continued: Option<&Meaning>,
    closeness: &[Closeness],
    tools: &[usize],
    judges: Judges,
    wants_frame: bool,
) -> Result<Vec<Ranked>> {
    let Judges { toolset, embedder, scorer } = judges;
    let text = input.text();
    let profiles: Vec<&Profile> = tools.iter().map(|tool| toolset.profile(*tool)).collect();
    let offers: Vec<Vec<Offer>> =
        profiles.iter().map(|profile| signed_offers(&profile.form, &input.sentence)).collect();
    let names = names(text, &profiles, &offers);
    let mentions = input.strong_mentions().map(|mention| mention.span.clone());
    let values: Vec<Span> = names.iter().cloned().chain(mentions).collect();
    let frame = without(text, &names);
    let frame = if wants_frame && !names.is_empty() && tools.len() > 1 && !terms(&frame).is_empty()
    {
        embedder.meanings(&[simplified(&frame)], &[])?.remove(0)
    } else {
        Rc::clone(meaning)
    };
    let words = Words::new(text, &values);
    let query = Query { input, names, frame, continued, words, toolset };
    let ranked = tools.iter().zip(offers).map(|(tool, offers)| {
        let closeness = closeness[*tool];
        let known = toolset.index.meaning(*tool, closeness.text);
        let mut evidence = closeness.evidence().to_vec();
        evidence.extend(query.of_wording(toolset.profile(*tool), known));
        evidence.extend(query.of_object(toolset.object(*tool), meaning));
        evidence.extend(query.of_params(toolset.profile(*tool), &offers));
        Ranked { closeness, offers, score: scorer.ranking.logit(&evidence), evidence }
    });
    Ok(ranked.collect())
}

/// A text with these spans taken out. They are in order.
fn without(text: &str, spans: &[Span]) -> String {
    let starts = [0].into_iter().chain(spans.iter().map(|span| span.end));
    let ends = spans.iter().map(|span| span.start).chain([text.len()]);
    let rest: String = starts.zip(ends).filter_map(|(start, end)| text.get(start..end)).collect();
    rest.split_whitespace().collect::<Vec<_>>().join(" ")
}

/// The enum values that a text says, less those that are also a verb or a word of some tool.
fn names(text: &str, profiles: &[&Profile], offers: &[Vec<Offer>]) -> Vec<Span> {
    let mut spans: Vec<Span> = Vec::new();
    for (profile, offers) in profiles.iter().zip(offers) {
        let is_choice = |offer: &&Offer| {
            let takes = &profile.form.slots()[offer.slot].takes;
            offer.fit == Fit::Meant && offer.value.is_string() && takes.contains(&Takes::Choice)
        };
        spans.extend(offers.iter().filter(is_choice).map(|offer| offer.span.clone()));
    }
    spans.sort_by_key(|span| (span.start, std::cmp::Reverse(span.end)));
    spans.dedup_by(|later, earlier| contains(earlier, later));
    spans.retain(|span| {
        let said = terms(&text[span.clone()]);
        let is_own = |profile: &&Profile| said.iter().all(|term| profile.own_terms.contains(term));
        let is_verb = said.len() == 1 && Words::new(&text[span.clone()], &[]).has_verb();
        !is_verb && !profiles.iter().any(is_own)
    });
    spans
}

impl Query<'_> {
    /// Each feature here and in `of_params` is signed so that more of it speaks for the tool.
    fn of_wording(&self, profile: &Profile, known: &Meaning) -> Evidence {
        let (tools, tool) = (&self.toolset.tools, profile.form.tool());
        let agreement = tools.agreement(tool, &self.words);
        let (asks, changes) = (self.words.is_question(), tools.changes(tool));
        let is_same_tool = |call: &errand_command::Call| call.method == tool.name;
        let continued =
            self.continued.map(|continued| known.cosine(continued) - known.cosine(&self.frame));
        let content = self.words.iter().filter(|word| word.is_content() && !word.is_value);
        let (own, other): (Vec<_>, Vec<_>) = content.partition(|word| tools.knows(tool, word));
        let is_step = profile.form.slots().iter().any(|slot| slot.is_step());
        let sets_a_level = changes && !is_step && agreement != Agreement::Same;
        vec![
            ("frame_cosine", known.cosine(&self.frame)),
            ("frame_tool_overlap", 2.0 * known.overlap(&self.frame).of_item),
            ("continued_cosine", continued.unwrap_or(0.0).max(0.0)),
            ("called_before", flag(self.input.earlier_calls.first().is_some_and(is_same_tool))),
            ("own_words", few(own.len())),
            ("own_share", own.len() as f32 / (own.len() + other.len()).max(1) as f32),
            ("name_said", tools.share_of_name(tool, &self.words)),
            ("same_verb", flag(agreement == Agreement::Same && changes)),
            ("like_verb", flag(agreement <= Agreement::Loose)),
            ("other_verb", -flag(agreement == Agreement::Different)),
            ("opposite_verb", -flag(agreement == Agreement::Opposite)),
            ("asks_what_changes", -flag(asks && changes)),
            ("orders_what_reads", -flag(!asks && !changes && agreement > Agreement::Loose)),
            ("step_for_a_level", -flag(self.words.has(Role::By) && sets_a_level)),
        ]
    }

    /// Across languages, only the encoder can tell that a request never speaks of what a tool acts on.
    fn of_object(&self, object: Option<&Meaning>, meaning: &Meaning) -> Evidence {
        let Some(object) = object else { return vec![("acts_on_anything", 1.0)] };
        vec![
            ("object_cosine", 2.0 * object.cosine(meaning)),
            ("object_word", 3.0 * meaning.pointing_at(object)),
        ]
    }

    fn of_params(&self, profile: &Profile, offers: &[Offer]) -> Evidence {
        let slots = profile.form.slots();
        let is_offered = |span: &Span| offers.iter().any(|offer| overlap(&offer.span, span));
        let mentions = || self.input.strong_mentions();
        let values = mentions().filter(|mention| !is_offered(&mention.span)).count();
        let names = self.names.iter().filter(|name| !is_offered(name)).count();
        let is_meant = |span: &Span| {
            offers.iter().any(|offer| offer.fit == Fit::Meant && overlap(&offer.span, span))
        };
        let unstated = |takes: &[Takes]| {
            let is_unstated = |(index, slot): &(usize, &errand_mentions::Slot)| {
                slot.is_required
                    && slot.path.len() == 1
                    && slot.takes.iter().all(|own| takes.contains(own))
                    && !offers.iter().any(|one| one.slot == *index && one.fit != Fit::OutOfRange)
            };
            few(slots.iter().enumerate().filter(is_unstated).count())
        };
        let texts = || slots.iter().filter(|slot| slot.takes.contains(&Takes::Text));
        let takes_text = texts().next().is_some();
        let taken: Vec<Span> = offers.iter().map(|offer| offer.span.clone()).collect();
        let is_known = |word: &Word| self.toolset.tools.knows(profile.form.tool(), word);
        let spare = self.input.content(&taken).filter(|word| !is_known(word)).count();
        let needs_text = texts().any(|slot| slot.is_required);
        vec![
            (if takes_text { "values_only_for_text" } else { "values_left" }, -few(values)),
            (if takes_text { "names_only_for_text" } else { "names_left" }, -few(names)),
            ("values_meant", few(mentions().filter(|mention| is_meant(&mention.span)).count())),
            ("unstated_value", -unstated(&[Takes::Number, Takes::Calendar])),
            ("unstated_choice", -unstated(&[Takes::Choice])),
            ("unstated_text", -flag(needs_text && spare < 2) / (1.0 + spare as f32)),
            ("words_left", -flag(!takes_text && !self.input.is_chinese) * few(spare)),
        ]
    }
}
