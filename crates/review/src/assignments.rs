//! The calls that code alone can make of a sentence: to find a second tool that fits, or the only one that does.

use std::sync::Arc;

use errand_command::{Call, Tool};
use errand_mentions::{
    Aligned, Fit, Form, Offer, Sentence, Support, Takes, contains, overlap, signed_offers,
};
use serde_json::{Map, Value};

use crate::effect::{Agreement, MAKING};
use crate::tools::Tools;
use crate::vocabulary::{Vocabulary, affirmed};
use crate::words::{Role, Word, Words};
use crate::{Proposal, account_for};

/// A sentence whose values could be given to a tool's params in more ways than this is left to a model.
const MOST_WAYS: usize = 96;
pub const MOST_OPEN_TEXTS: usize = 2;

/// Every way to give each param at most one of its offers, with no words used twice. `None` if there are too many.
fn ways<'a>(form: &Form, offers: &'a [Offer]) -> Option<Vec<Vec<&'a Offer>>> {
    let mut ways: Vec<Vec<&Offer>> = vec![Vec::new()];
    for (index, slot) in form.slots().iter().enumerate() {
        let mut longer =
            if slot.is_required && slot.path.len() == 1 { Vec::new() } else { ways.clone() };
        for offer in offers.iter().filter(|offer| offer.slot == index && slot.path.len() == 1) {
            let free = ways
                .iter()
                .filter(|way| !way.iter().any(|taken| overlap(&taken.span, &offer.span)));
            longer.extend(free.map(|way| [&way[..], &[offer]].concat()));
        }
        ways = Some(longer).filter(|ways| ways.len() <= MOST_WAYS)?;
    }
    Some(ways)
}

/// The params with which a tool accounts for every word, of all that its offers and the `texts` allow.
fn fitting(
    sentence: &Sentence,
    tools: &Tools,
    tool: &Tool,
    texts: &[Offer],
    context: &[Value],
) -> Option<Vec<Map<String, Value>>> {
    let form = tools.form(&tool.name)?;
    let all = signed_offers(form, sentence);
    let is_weak = |offer: &Offer| {
        sentence
            .mentions()
            .iter()
            .any(|mention| mention.is_weak && contains(&mention.span, &offer.span))
    };
    let mut offers: Vec<Offer> = all
        .iter()
        .filter(|offer| offer.fit == Fit::Meant || (offer.fit == Fit::Possible && !is_weak(offer)))
        .cloned()
        .collect();
    for (slot, _) in
        form.slots().iter().enumerate().filter(|(_, slot)| slot.takes.contains(&Takes::Text))
    {
        offers.extend(texts.iter().map(|text| Offer { slot, ..text.clone() }));
    }
    let is_taken = |way: &Vec<&Offer>| {
        let mut mentions = sentence.mentions().iter().filter(|mention| !mention.is_weak);
        let is_today = |text: &str| Words::new(text, &[]).iter().all(|word| word.is_kind("today"));
        mentions.all(|mention| {
            way.iter().any(|offer| overlap(&offer.span, &mention.span))
                || is_today(&sentence.text()[mention.span.clone()])
        })
    };
    let params = |way: Vec<&Offer>| -> Map<String, Value> {
        let member = |offer: &Offer| {
            let slot = &form.slots()[offer.slot];
            (
                slot.path[0].clone(),
                if slot.is_repeated {
                    Value::Array(vec![offer.value.clone()])
                } else {
                    offer.value.clone()
                },
            )
        };
        way.into_iter().map(member).collect()
    };
    let fits = |params: &Map<String, Value>| {
        let calls = [Aligned::with_offers(form, sentence, all.clone(), &params.clone().into())];
        let verdict = account_for(sentence, tools, &Proposal { context, ..Proposal::of(&calls) });
        verdict.stands() && verdict.unexplained.is_empty()
    };
    let mut fitting: Vec<_> =
        ways(form, &offers)?.into_iter().filter(is_taken).map(params).filter(fits).collect();
    fitting.dedup();
    Some(fitting)
}

/// Whether a sentence has any word of a tool's name.
fn touches(name: &Words, words: &Words, said: &Vocabulary) -> bool {
    let is_telling =
        |word: &&Word| (word.is_content() || word.is(Role::All)) && !word.is_kind("generic");
    let is_loosely_said = |own: &Word| {
        own.actions().any(|action| words.iter().any(|word| word.means("loose", action)))
    };
    name.iter().filter(is_telling).any(|own| said.has(own) || is_loosely_said(own))
}

/// How well a tool's name suits a sentence: its words that are said, less those that are not.
fn naming(tools: &Tools, tool: &Arc<Tool>, name: &Words, words: &Words, said: &Vocabulary) -> i32 {
    let profile = tools.profile(tool);
    let makes = profile.effect.actions.iter().any(|action| MAKING.contains(&action.as_str()));
    let verb = match tools.agreement(tool, words) {
        Agreement::Same => 1 + 2 * i32::from(has_its_verb(name, words)),
        Agreement::Loose => {
            i32::from(words.iter().any(|word| word.is_verb() && profile.own.has(word)))
        }
        Agreement::Unknown if makes && profile.effect.changes => 0,
        _ if profile.effect.changes => -1,
        _ => i32::from(words.is_question()),
    };
    let all = name.iter().filter(|word| word.is(Role::All) && !word.is_content());
    verb + profile
        .effect
        .nouns
        .iter()
        .chain(all)
        .map(|noun| if said.has(noun) { 2 } else { -1 })
        .sum::<i32>()
}

/// Whether a sentence has the very verb of a name, and not only one that is like it: "list", for `list_files`.
fn has_its_verb(name: &Words, words: &Words) -> bool {
    let is_same = |own: &Word, word: &Word| {
        own.stem.split(' ').next() == word.stem.split(' ').next()
            || own.keys("things").any(|key| word.means("things", key))
    };
    name.iter()
        .any(|own| own.is_verb() && words.iter().any(|word| word.is_verb() && is_same(own, word)))
}

/// The tools whose names the sentence touches, and the one that is proposed, with how well each suits it.
fn named<'a>(
    sentence: &Sentence,
    tools: &'a Tools,
    proposed: Option<&str>,
) -> Vec<(&'a Arc<Tool>, i32)> {
    let words = Words::new(sentence.text(), &[]);
    let said = Vocabulary::of(words.iter());
    let near = tools
        .names()
        .filter(|(tool, name)| proposed == Some(&tool.name) || touches(name, &words, &said));
    near.map(|(tool, name)| (tool, naming(tools, tool, name, &words, &said))).collect()
}

/// Whether another tool accounts for the sentence too, and is named at least as well.
pub(crate) fn has_rival(
    sentence: &Sentence,
    tools: &Tools,
    call: &Aligned,
    context: &[Value],
) -> bool {
    let named = named(sentence, tools, Some(&call.form.tool().name));
    let own =
        named.iter().find(|(tool, _)| tool.name == call.form.tool().name).map(|(_, own)| *own);
    let copies = call.values.iter().filter(|value| value.support == Support::Copied);
    let text = |value: &errand_mentions::Traced| {
        Some(Offer::new(value.span.clone()?, value.value.clone(), Fit::Possible))
    };
    let texts: Vec<Offer> = copies.filter_map(text).collect();
    let mut rivals = named.iter().filter(|(tool, naming)| {
        tool.name != call.form.tool().name
            && Some(*naming) >= own
            && (texts.is_empty() || Some(*naming) > own || *naming > 1)
    });
    rivals.any(|(tool, _)| {
        fitting(sentence, tools, tool, &texts, context).is_some_and(|ways| !ways.is_empty())
    })
}

/// The one call that accounts for a sentence, if the catalogue's words leave a model nothing to decide.
pub fn direct(sentence: &Sentence, tools: &Tools) -> Option<Call> {
    let mut named = named(sentence, tools, None);
    named.sort_by_key(|(_, naming)| -naming);
    // Any sentence might be a tool's free text, and only a model can tell.
    let takes_text = |tool: &Tool| {
        let slots = tools.form(&tool.name).into_iter().flat_map(Form::slots);
        slots
            .filter(|slot| slot.is_required)
            .any(|slot| slot.takes.contains(&Takes::Text) && slot.is_prose())
    };
    for equals in
        named.chunk_by(|left, right| left.1 == right.1).take_while(|equals| equals[0].1 > 0)
    {
        let mut calls = Vec::new();
        for (tool, _) in equals {
            let ways = fitting(sentence, tools, tool, &names_for(sentence, tools, tool), &[])?;
            // Of two ways, one that only leaves out a value of the other is no second reading.
            let is_part = |way: &Map<String, Value>, whole: &Map<String, Value>| {
                way.len() < whole.len()
                    && way.iter().all(|(name, value)| whole.get(name) == Some(value))
            };
            let fullest = ways.iter().filter(|way| !ways.iter().any(|whole| is_part(way, whole)));
            calls
                .extend(fullest.map(|params| Call::new(&tool.name, Value::Object(params.clone()))));
        }
        if !calls.is_empty() || equals.iter().any(|(tool, _)| takes_text(tool)) {
            // Verbs that read are much alike, so "list" speaks for a tool that has it, whatever the nouns say.
            let words = Words::new(sentence.text(), &[]);
            let with_verb = || {
                tools
                    .names()
                    .filter(|(tool, name)| has_its_verb(name, &words) && !tools.changes(tool))
            };
            let is_clear = |call: &Call| {
                with_verb().next().is_none()
                    || with_verb().any(|(tool, _)| tool.name == call.method)
            };
            return calls.pop().filter(|call| {
                calls.is_empty() && is_clear(call) && !leaves_texts_open(call, tools)
            });
        }
    }
    None
}

/// The names that a sentence has for a tool's one required text: a run of capitalised words, or for an identifier,
/// a word that no list has.
fn names_for(sentence: &Sentence, tools: &Tools, tool: &Arc<Tool>) -> Vec<Offer> {
    let (slots, profile) =
        (tools.form(&tool.name).map_or(&[][..], Form::slots), tools.profile(tool));
    let mut texts = slots
        .iter()
        .zip(&profile.params)
        .filter(|(slot, _)| slot.is_required && slot.takes == [Takes::Text]);
    let (Some((slot, param)), None) = (texts.next(), texts.next()) else { return Vec::new() };
    let words = Words::new(sentence.text(), &[]);
    let is_name = |word: &Word| {
        let is_mentioned =
            sentence.mentions().iter().any(|mention| overlap(&mention.span, &word.span));
        let is_identifier =
            param.is("identifier") && !slot.is_path() && word.is_content() && word.is_unlisted();
        word.text.is_ascii()
            && word.text != "i"
            && !is_mentioned
            && (word.is_capitalised || (is_identifier && !tools.knows(tool, word)))
    };
    let offer = |run: &[Word]| {
        let span = run[0].span.start..run[run.len() - 1].span.end;
        let text = &sentence.text()[span.clone()];
        let is_new = run.iter().any(|word| word.is_content() && !tools.knows(tool, word));
        (is_new && !slot.is_prose() && slot.is_like_its_examples(text) != Some(false))
            .then(|| Offer::new(span, text, Fit::Possible))
    };
    words
        .chunk_by(|left, right| is_name(left) == is_name(right))
        .filter(|run| is_name(&run[0]))
        .filter_map(offer)
        .collect()
}

/// Whether a call leaves out several free texts. Any of the tool's own words might be meant as one of them.
fn leaves_texts_open(call: &Call, tools: &Tools) -> bool {
    let slots = tools.form(&call.method).into_iter().flat_map(Form::slots);
    slots
        .filter(|slot| slot.takes == [Takes::Text] && call.params.get(&slot.path[0]).is_none())
        .count()
        > MOST_OPEN_TEXTS
}

impl Tools {
    /// The pairs of tools that a plain order cannot tell apart: they do the same to the same things, and one can take
    /// whatever the other needs.
    pub fn look_alikes(&self) -> Vec<[&str; 2]> {
        let covers = |one: &Arc<Tool>, other: &Arc<Tool>| {
            let (own, theirs) = (self.profile(one), self.profile(other));
            let needs = |tool: &Tool| -> Vec<Vec<Takes>> {
                let slots = self.form(&tool.name).into_iter().flat_map(Form::slots);
                slots.filter(|slot| slot.is_required).map(|slot| slot.takes.clone()).collect()
            };
            let is_for_all = |tool: &Tool| Words::of_name(&tool.name).has(Role::All);
            let is_within = |words: &[Word], known: &Vocabulary| {
                !words.is_empty() && words.iter().all(|word| !word.is_content() || known.has(word))
            };
            own.effect.actions.iter().any(|action| theirs.effect.actions.contains(action))
                && (needs(one), is_for_all(one)) == (needs(other), is_for_all(other))
                && (is_within(&own.effect.nouns, &Vocabulary::of(&theirs.effect.nouns))
                    || is_within(&affirmed(&one.description), &theirs.own))
        };
        let tools: Vec<&Arc<Tool>> = self.names().map(|(tool, _)| tool).collect();
        let pairs = tools
            .iter()
            .enumerate()
            .flat_map(|(at, one)| tools[at + 1..].iter().map(move |other| (*one, *other)));
        pairs
            .filter(|(one, other)| covers(one, other) && covers(other, one))
            .map(|(one, other)| [one.name.as_str(), other.name.as_str()])
            .collect()
    }
}
