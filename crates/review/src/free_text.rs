//! A param that takes any text could take the words that change the order, and so hide them.

use errand_language::Span;
use errand_mentions::{Kind, Mention, Slot, Support, Takes, Traced, contains, overlap};

use crate::account::{Account, Fault};
use crate::effect::ENDING;
use crate::tools::{Param, Tools};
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

/// A free text of a call, and where it stands among the sentence's words.
#[derive(Clone, Copy)]
struct Text<'a> {
    typed: &'a str,
    span: &'a Span,
    slot: &'a Slot,
    param: &'a Param,
    first: usize,
    last: usize,
    /// It starts its clause, where the order's own verb would be.
    opens: bool,
    /// It is passed on as it stands, whatever it says.
    is_message: bool,
}

/// One Han character is too often a part of some other word for its role to count.
fn surely_is(word: &Word, roles: &[Role]) -> bool {
    word.is_any(roles) && !(word.is_han && word.text.chars().count() == 1)
}

impl<'a> Account<'a> {
    /// The words inside the call's texts that belong to the sentence around them.
    pub fn hidden_words(&self, tools: &Tools) -> Vec<Fault> {
        let texts = self.call.values.iter().filter_map(|value| self.text(value));
        let hidden = |text: Text<'a>| {
            let places = text.first..=text.last;
            places.filter_map(move |at| Some((self.hides(at, &text, tools)?, Some(at))))
        };
        texts.flat_map(hidden).collect()
    }

    /// The value as a text, if it is a copy of some words, and no literal or quotation.
    fn text(&self, value: &'a Traced) -> Option<Text<'a>> {
        let (span, (slot, param)) = (value.span.as_ref()?, self.slot(value)?);
        let is_a_copy =
            value.support == Support::Copied || value.value == self.sentence.text()[span.clone()];
        let is_literal = |mention: &Mention| !mention.is_weak && contains(&mention.span, span);
        let is_free = slot.takes.contains(&Takes::Text)
            && !self.is_choice(value)
            && !self.sentence.mentions().iter().any(is_literal);
        let typed = value.value.as_str().filter(|_| is_a_copy && is_free)?;
        let first = self.words.iter().position(|word| overlap(&word.span, span))?;
        let last = self.words.iter().rposition(|word| overlap(&word.span, span))?;
        let before = &self.words[..first];
        let opens = self.words.is_opening(first)
            || before.iter().all(|word| word.is_any(&[Determiner, Link]));
        let is_introduced = self.is_taught()
            || before.iter().rev().take(2).any(|word| word.is(Introducer) && !word.is_value);
        // "Text Ana, the train is late". What takes the order back or puts it off starts in the same place.
        let follows_the_order = self.is_taught()
            && slot.is_prose()
            && before.iter().any(|word| word.is_value)
            && !self.words[first].is_any(&BREAKS)
            && !self.words[first].is_any(&[Negation, Correction, Contrast, Hedge]);
        let is_message = (!opens && slot.is_prose() && is_introduced)
            || follows_the_order
            || (self.proposal.messages.contains(&&*value.param)
                && !before.iter().all(Word::is_filler));
        Some(Text { typed, span, slot, param, first, last, opens, is_message })
    }

    /// The rule that a word inside a text breaks.
    fn hides(&self, at: usize, text: &Text, tools: &Tools) -> Option<Rule> {
        let Text { slot, first, last, opens, .. } = *text;
        let word = &self.words[at];
        let mention = self.mention(word).filter(|mention| contains(text.span, &mention.span));
        let time = mention.filter(|mention| is_time(mention.kind) && !slot.is_occasion());
        let ends_in_time = time.is_some_and(|time| time.span.end >= self.words[last].span.end);
        let is_no_one = first == last && word.is_any(&[Negation, All]) && !slot.is_prose();
        let is_title = word.is_capitalised && word.text != "i" && !is_no_one;
        let is_second_order = at > first
            && self.words[at - 1].is_any(&[Join, Pause])
            && word.is_action()
            && !word.is_inflected
            && !word.is_kind("noun");
        let breaks = (surely_is(word, &BREAKS) && !word.is(Link) && !slot.is_occasion())
            || surely_is(word, &[Choice, Retraction]);
        if self.is_an_owner(at, text) || self.is_the_verbs_object(text) {
            Some(Rule::HiddenWords)
        } else if (time.is_none() && (is_title || mention.is_some()))
            || (self.is_a_learnt_time(text) && !word.is(Negation))
        {
            None
        } else if self.describes_a_name(at, text) {
            Some(Rule::HiddenWords)
        } else if !self.changes() && (slot.is_prose() || self.is_taught()) {
            (word.is(Negation) && at == 0).then_some(Rule::Negation)
        } else if text.is_message {
            let has_occasion = self.call.form.slots().iter().any(Slot::is_occasion);
            let is_taken_back = word.is(Retraction) && at > first && at + 2 > last;
            let is_timed = has_occasion && (word.is(Repetition) || ends_in_time);
            is_taken_back.then_some(Rule::Retraction).or(is_timed.then_some(Rule::HiddenWords))
        } else if word.is(Negation) && (at == first || at == last || opens) {
            Some(if opens { Rule::Negation } else { Rule::HiddenWords })
        } else if opens
            && at == first
            && self.changes()
            && surely_is(word, &[Auxiliary, Question, Explanation])
            && !word.is(Subject)
        {
            Some(Rule::Question)
        } else if breaks || is_second_order || (ends_in_time && self.changes()) {
            Some(Rule::HiddenWords)
        } else if slot.is_occasion() || (!opens && (slot.is_prose() || self.is_taught())) {
            None
        } else {
            let is_stray = time.is_some()
                || self.is_in_no_name(at, text)
                || (self.changes() && self.qualifies_a_name(at, text, tools));
            is_stray.then_some(Rule::HiddenWords)
        }
    }

    /// In "reset Jo's password" the name is Jo, and a text that has the ending too is not that.
    fn is_an_owner(&self, at: usize, text: &Text) -> bool {
        at == text.last
            && !self.is_taught()
            && text.span.end == self.words[at].span.end
            && self.words.is_contraction(at)
            && self
                .words
                .after(at)
                .is_some_and(|next| next.is_content() && self.profile.name.has(next))
    }

    /// In "refund the tax on order 7", the tax is what is to be refunded, and no optional `reason`.
    fn is_the_verbs_object(&self, text: &Text) -> bool {
        let verb = self.words[..text.first].iter().rfind(|word| !word.is(Determiner));
        self.does(ENDING)
            && text.slot.is_prose()
            && !(text.slot.is_required || self.is_taught() || self.proposal.spelled_out)
            && verb.is_some_and(|verb| verb.is_verb() && !verb.is(Introducer))
            && self.words[text.last + 1..].iter().any(|word| word.is_value)
    }

    /// A student may have learnt that a text is a time, in its own words: "every 3 minutes".
    fn is_a_learnt_time(&self, text: &Text) -> bool {
        let words = &self.words[text.first..=text.last];
        let is_mentioned = |word: &Word| self.mention(word).is_some() || word.is(Repetition);
        self.is_taught()
            && words.iter().any(is_mentioned)
            && words.iter().all(|word| !word.is_content() || word.is(All) || is_mentioned(word))
    }

    /// A word of grammar, or a text that is only "it" or the kind of thing that it should name.
    fn is_in_no_name(&self, at: usize, text: &Text) -> bool {
        let word = &self.words[at];
        let is_grammar = surely_is(word, &NOT_IN_A_NAME)
            && word.text.starts_with(char::is_alphabetic)
            && !word.is_content();
        let is_its_kind =
            |noun: &Word| noun.stem == word.stem || (word.is_han && noun.is_synonym_of(word));
        let stands_in =
            word.is_any(&[Pronoun, All]) || self.profile.effect.nouns.iter().any(is_its_kind);
        let is_described = word.is(All) && text.param.described.has(word);
        is_grammar || word.is(Order) || (text.first == text.last && stands_in && !is_described)
    }

    /// "Jo's friend" is not Jo, and "temporarily" and "on staging" are no part of a name.
    fn qualifies_a_name(&self, at: usize, text: &Text, tools: &Tools) -> bool {
        let Text { first, last, .. } = *text;
        let word = &self.words[at];
        let is_link = surely_is(word, &[Link, To, From, With, By, Least, Most, Older, Newer])
            && word.text != "of"
            && word.text.starts_with(char::is_alphabetic)
            && !text.typed.contains('_');
        let is_inner_determiner = surely_is(word, &[Determiner, All])
            && at > first
            && !self.words[at - 1].is_any(&[Link, Determiner]);
        let is_adverb = word.text.len() > 6 && word.text.ends_with("ly");
        is_link
            || is_inner_determiner
            || (at < last && (self.words.is_contraction(at) || (text.opens && word.is_past())))
            || (at >= first + LONGEST_NAME && !word.is_han)
            || (at == last && at > first && (is_adverb || self.is_for_another_tool(word, tools)))
    }

    /// A path or a username is one word. "All my photos" and "the computer" only describe one.
    fn describes_a_name(&self, at: usize, text: &Text) -> bool {
        let Text { slot, param, .. } = *text;
        let word = &self.words[at];
        let has_gap = text.typed.contains(' ');
        let is_common_noun = text.first == text.last
            && (word.keys("things").next().is_some()
                || (!slot.is_path() && word.text.chars().all(char::is_alphabetic)))
            && self.words.before(at).is_some_and(|before| before.is(Determiner))
            && !self.words.after(at).is_some_and(|next| next.is_content() && self.is_own(next));
        // In "remove empty folders", the word says which ones, and is the name of none.
        let is_plural =
            |next: &Word| next.is_inflected && next.text.ends_with('s') && !next.is_value;
        let is_of_several = |next: &Word| {
            let mut nouns = self.profile.effect.nouns.iter();
            slot.is_path() || nouns.any(|noun| noun.stem == next.stem && !noun.is_inflected)
        };
        let is_a_kind = self
            .words
            .after(at)
            .is_some_and(|next| is_plural(next) && self.is_own(next) && is_of_several(next));
        let is_one_word = slot.is_path()
            || param.name_words.last().is_some_and(|name| name.means("params", "identifier"));
        let is_vouched = self.is_taught()
            && !(self.changes() && (is_common_noun || self.words[text.first].is(Determiner)));
        is_one_word
            && !is_vouched
            && !word.is_han
            && ((has_gap && (self.changes() || slot.is_path()))
                || ((is_common_noun || is_a_kind) && self.changes()))
    }

    /// In "restart the web container", the last word says that it is no service.
    fn is_for_another_tool(&self, word: &Word, tools: &Tools) -> bool {
        let knows = |tool| Vocabulary::of(&tools.profile(tool).effect.objects).has(word);
        word.is_content()
            && !self.is_own(word)
            && !self.proposal.spelled_out
            && tools.all().take(64).any(knows)
    }
}

fn is_time(kind: Kind) -> bool {
    matches!(kind, Kind::Date | Kind::Time | Kind::DateTime | Kind::Duration)
}
