//! The direct path: a sentence that only one call accounts for leaves a model nothing to decide.

use std::sync::Arc;

use errand_command::{Call, Tool};
use errand_mentions::{Fit, Offer, Sentence, Takes, overlap};
use serde_json::{Map, Value};

use crate::assignments::fitting;
use crate::naming::Naming;
use crate::tools::Tools;
use crate::values::MOST_OPEN_TEXTS;
use crate::words::{Word, Words};

/// The one call that accounts for a sentence, if there is just one among the tools that it names best.
pub fn direct(sentence: &Sentence, tools: &Tools) -> Option<Call> {
    let naming = Naming::new(sentence.text(), tools);
    let mut named = naming.scores(|_| true);
    named.retain(|(_, score)| *score > 0);
    named.sort_by_key(|(_, score)| -score);
    for equals in named.chunk_by(|left, right| left.1 == right.1) {
        let mut calls = Vec::new();
        for (tool, _) in equals {
            let names = names_for(sentence, &naming.words, tools, tool);
            let ways = fitting(sentence, tools, tool, &names, &[])?;
            // Of two ways, one that only leaves out a value of the other is no second reading.
            let fullest = ways.iter().filter(|way| !ways.iter().any(|whole| is_part(way, whole)));
            calls.extend(fullest.map(|params| (*tool, params.clone())));
        }
        match &calls[..] {
            [] if !equals.iter().any(|(tool, _)| needs_prose(tool, tools)) => {}
            [(tool, params)]
                if !has_anothers_verb(tool, &naming, tools)
                    && !leaves_texts_open(tool, params, tools) =>
            {
                return Some(Call::new(&tool.name, params.clone().into()));
            }
            _ => return None,
        }
    }
    None
}

fn is_part(way: &Map<String, Value>, whole: &Map<String, Value>) -> bool {
    way.len() < whole.len() && way.iter().all(|(name, value)| whole.get(name) == Some(value))
}

/// Any sentence might be such a tool's text, and only a model can tell.
fn needs_prose(tool: &Tool, tools: &Tools) -> bool {
    let mut slots = tools.slots(tool).iter();
    slots.any(|slot| slot.is_required && slot.takes.contains(&Takes::Text) && slot.is_prose())
}

/// Verbs that read are much alike, so "list" speaks for a tool that has it, whatever the nouns say.
fn has_anothers_verb(tool: &Arc<Tool>, naming: &Naming, tools: &Tools) -> bool {
    let reads_by_it = |tool: &Arc<Tool>| naming.has_its_verb(tool) && !tools.changes(tool);
    !reads_by_it(tool) && tools.all().any(reads_by_it)
}

/// Whether a call leaves out several free texts. Any of the tool's own words might be meant as one of them.
fn leaves_texts_open(tool: &Tool, params: &Map<String, Value>, tools: &Tools) -> bool {
    let texts = tools.slots(tool).iter().filter(|slot| slot.takes == [Takes::Text]);
    texts.filter(|slot| !params.contains_key(&slot.path[0])).count() > MOST_OPEN_TEXTS
}

/// The names that a sentence has for a tool's one required text: a run of capitalised words, or for an identifier,
/// a word that no list has.
fn names_for(sentence: &Sentence, words: &Words, tools: &Tools, tool: &Arc<Tool>) -> Vec<Offer> {
    let profile = tools.profile(tool);
    let mut texts = tools
        .slots(tool)
        .iter()
        .zip(&profile.params)
        .filter(|(slot, _)| slot.is_required && slot.takes == [Takes::Text]);
    let (Some((slot, param)), None) = (texts.next(), texts.next()) else { return Vec::new() };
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
        let start = run[0].span.start;
        let typed = &sentence.text()[start..run[run.len() - 1].span.end];
        // "Jo's password" names Jo, and "a table at Luigi's" names Luigi's.
        let owns = words
            .iter()
            .find(|next| next.span.start >= start + typed.len())
            .is_some_and(Word::is_content);
        let owner = ["'s", "’s"].iter().find_map(|ending| typed.strip_suffix(ending));
        let text = owner.filter(|_| owns).unwrap_or(typed);
        let span = start..start + text.len();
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
