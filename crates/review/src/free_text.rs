//! A param that takes any text could take the words that change the order, and so hide them.

use errand_language::Span;
use errand_mentions::{Kind, Slot, Support, Takes, Traced, contains, overlap};

use crate::account::{Account, Fault};
use crate::tools::Tools;
use crate::verdict::Rule;
use crate::vocabulary::Vocabulary;
use crate::words::Role::{self, *};
use crate::words::Word;

/// These open a clause or a choice of their own.
const BREAKS: [Role; 7] = [Condition, Exception, Choice, Deferral, Repetition, Retraction, Because];
/// A name has none of these either.
const NOT_IN_A_NAME: [Role; 13] = [
    Negation,
    Contrast,
    Hedge,
    Past,
    Question,
    Explanation,
    Auxiliary,
    Subject,
    Join,
    Pause,
    Plural,
    Polite,
    Correction,
];
const LONGEST_NAME: usize = 6;

impl Account<'_> {
    /// The words inside the call's texts that belong to the sentence around them.
    pub fn hidden_words(&self, tools: &Tools) -> Vec<Fault> {
        let mut faults = Vec::new();
        for value in &self.call.values {
            let (Some(span), Some((slot, _))) = (&value.span, self.slot(value)) else { continue };
            let mut mentions = self.sentence.mentions().iter().filter(|mention| !mention.is_weak);
            let is_text = value.value.is_string()
                && slot.takes.contains(&Takes::Text)
                && !slot.choices().contains(&value.value)
                // A dictated address is no copy of its words.
                && (value.support == Support::Copied || value.value == self.sentence.text()[span.clone()]);
            if is_text && !mentions.any(|mention| contains(&mention.span, span)) {
                let inside: Vec<usize> = (0..self.words.len())
                    .filter(|at| overlap(&self.words[*at].span, span))
                    .collect();
                let hidden = inside.iter().filter_map(|at| {
                    Some((self.hides(*at, &inside, value, slot, tools)?, Some(*at)))
                });
                faults.extend(hidden);
            }
        }
        faults
    }

    /// The rule that a word inside a text breaks. `inside` has the places of all the text's words.
    fn hides(
        &self,
        at: usize,
        inside: &[usize],
        value: &Traced,
        slot: &Slot,
        tools: &Tools,
    ) -> Option<Rule> {
        let word = &self.words[at];
        let (first, last) = (inside[0], inside[inside.len() - 1]);
        let mention = self.mention(word).filter(|mention| {
            value.span.as_ref().is_some_and(|span| contains(span, &mention.span))
        });
        let is_time = mention.is_some_and(|mention| is_time(mention.kind)) && !slot.is_occasion();
        let ends_in_time =
            is_time && mention.is_some_and(|mention| self.reaches_the_end(&mention.span, last));
        // A title has capitals, and a literal or a quotation is what it is.
        let is_no_one = first == last && word.is_any(&[Negation, All]) && !slot.is_prose();
        if (word.is_capitalised && word.text != "i" && !is_time && !is_no_one)
            || (mention.is_some() && !is_time)
        {
            return None;
        }
        // A student may have learnt that a text is a time, in its own words: "every 3 minutes".
        let is_in_a_time = |at: &usize| {
            !self.words[*at].is_content()
                || self.mention(&self.words[*at]).is_some()
                || self.words[*at].is(All)
        };
        if self.proposal.learnt.is_some()
            && !word.is(Negation)
            && inside.iter().any(|at| self.mention(&self.words[*at]).is_some())
            && inside.iter().all(is_in_a_time)
        {
            return None;
        }
        let opens = self.words.is_opening(first)
            || self.words[..first].iter().all(|word| word.is_any(&[Determiner, Link]));
        let is_introduced = self.words[..first]
            .iter()
            .rev()
            .take(2)
            .any(|word| word.is(Introducer) && !word.is_value)
            || self.proposal.learnt.is_some();
        if self.describes_a_name(at, inside, value) {
            return Some(Rule::HiddenWords);
        }
        let has_occasion = self.call.form.slots().iter().any(Slot::is_occasion);
        if !self.changes() && (slot.is_prose() || self.proposal.learnt.is_some()) {
            return (word.is(Negation) && at == 0).then_some(Rule::Negation);
        } else if (!opens && slot.is_prose() && is_introduced)
            || (self.proposal.messages.contains(&&*value.param)
                && !self.words[..first].iter().all(Word::is_filler))
        {
            let is_taken_back = word.is(Retraction) && at > first && at + 2 > last;
            let is_timed = has_occasion && (word.is(Repetition) || ends_in_time);
            return is_taken_back
                .then_some(Rule::Retraction)
                .or(is_timed.then_some(Rule::HiddenWords));
        }
        // One Han character is too often a part of some other word to count, except as a negation at an edge.
        let has =
            |roles: &[Role]| word.is_any(roles) && !(word.is_han && word.text.chars().count() == 1);
        let is_second_order = at > first
            && self.words[at - 1].is_any(&[Join, Pause])
            && !word.is_inflected
            && word.actions().next().is_some()
            && !word.means("kinds", "noun");
        if word.is(Negation) && (at == first || at == last || opens) {
            Some(if opens { Rule::Negation } else { Rule::HiddenWords })
        } else if opens
            && self.changes()
            && at == first
            && has(&[Auxiliary, Question, Explanation])
            && !word.is(Subject)
        {
            Some(Rule::Question)
        } else if (has(&BREAKS) && !word.is(Link) && !slot.is_occasion())
            || has(&[Choice, Retraction])
            || is_second_order
            || (ends_in_time && self.changes())
        {
            Some(Rule::HiddenWords)
        } else if slot.is_occasion()
            || (slot.is_prose() && !opens)
            || (self.proposal.learnt.is_some() && !opens)
        {
            None
        } else {
            let is_link = has(&[Link, To, From, With, By, Least, Most, Older, Newer])
                && word.text != "of"
                && !value.value.as_str().is_some_and(|text| text.contains('_'))
                && word.text.starts_with(char::is_alphabetic);
            let is_inner_determiner = has(&[Determiner, All])
                && at > first
                && !self.words[at - 1].is_any(&[Link, Determiner]);
            let is_described = self
                .slot(value)
                .is_some_and(|(_, param)| word.is(All) && param.described.has(word));
            let is_pronoun = first == last
                && !is_described
                && (word.is_any(&[Pronoun, All])
                    || self.profile.effect.nouns.iter().any(|noun| {
                        noun.stem == word.stem || word.is_han && noun.is_synonym_of(word)
                    }));
            let is_report = opens && at < last && word.is_past();
            let is_no_name = has(&NOT_IN_A_NAME)
                && word.text.starts_with(char::is_alphabetic)
                && !word.is_content()
                || word.is(Order);
            let is_long = at >= first + LONGEST_NAME && !word.is_han;
            // "Jo's friend" is not Jo, and "temporarily" is no part of a name.
            let is_adverb =
                at == last && at > first && word.text.len() > 6 && word.text.ends_with("ly");
            let is_stray = is_link
                || is_adverb
                || (at < last && self.words.is_contraction(at))
                || is_inner_determiner
                || is_report
                || is_long
                || (at == last && at > first && self.is_for_another_tool(word, tools));
            (is_no_name || is_pronoun || is_time || (is_stray && self.changes()))
                .then_some(Rule::HiddenWords)
        }
    }

    /// A path or a username is one word. "All my photos" and "the computer" only describe one.
    fn describes_a_name(&self, at: usize, inside: &[usize], value: &Traced) -> bool {
        let Some((slot, param)) = self.slot(value) else { return false };
        let word = &self.words[at];
        let has_gap = value.value.as_str().is_some_and(|text| text.contains(' '));
        let is_common_noun = inside.len() == 1
            && word.keys("things").next().is_some()
            && self.words.before(at).is_some_and(|before| before.is(Determiner))
            && !self.words.after(at).is_some_and(|next| next.is_content() && self.is_own(next));
        // In "remove empty folders", the word says which ones, and is the name of none.
        let is_a_kind = slot.is_path()
            && self.words.after(at).is_some_and(|next| {
                next.is_inflected && next.text.ends_with('s') && !next.is_value && self.is_own(next)
            });
        let is_one_word = slot.is_path()
            || param.name_words.last().is_some_and(|name| name.means("params", "identifier"));
        is_one_word
            && self.proposal.learnt.is_none()
            && !word.is_han
            && ((has_gap && (self.changes() || slot.is_path()))
                || ((is_common_noun || is_a_kind) && self.changes()))
    }

    fn reaches_the_end(&self, span: &Span, last: usize) -> bool {
        span.end >= self.words[last].span.end
    }

    /// In "restart the web container", the last word says that it is no service.
    fn is_for_another_tool(&self, word: &Word, tools: &Tools) -> bool {
        let knows =
            |(tool, _): (_, _)| Vocabulary::of(&tools.profile(tool).effect.objects).has(word);
        word.is_content()
            && !self.is_own(word)
            && !self.proposal.spelled_out
            && tools.names().take(64).any(knows)
    }
}

fn is_time(kind: Kind) -> bool {
    matches!(kind, Kind::Date | Kind::Time | Kind::DateTime | Kind::Duration)
}
