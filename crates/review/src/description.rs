//! Which words of a description can account for a word of a sentence.
//!
//! A description says what a tool does, but it also mentions sample values, side effects, and choices that no param
//! carries. "Delete a project and all its files" does not make "delete the files" an order to delete the project.

use errand_language::lexicon::descriptions::{
    ASKERS, ENDS, EXAMPLES, NOTICES, PARTS, USAGE, WITHHOLDING,
};
use errand_language::{Cursor, Span, Tokens};
use errand_mentions::{Form, Slot, Takes, copies};

use crate::effect::{Agreement, Effect, agreement};
use crate::vocabulary::Vocabulary;
use crate::words::{Role, Word, Words};

/// What a text is about is said first, and the rest of a long one costs time.
const LONGEST_TEXT: usize = 600;

/// The start of a description, past any tag such as "[beta]".
fn beginning(description: &str) -> &str {
    let tagged = description.strip_prefix('[').and_then(|rest| rest.split_once("] "));
    let text = tagged.map_or(description, |(_, rest)| rest);
    &text[..text.floor_char_boundary(LONGEST_TEXT)]
}

/// The words of a description, less each stretch that says what the tool is not for.
pub fn affirmed(description: &str) -> Vec<Word> {
    let words = Words::new(beginning(description), &[]);
    let mut is_denied = false;
    let is_affirmed = |word: &&Word| {
        is_denied |= word.is_any(&[Role::Negation, Role::Exception]);
        is_denied &= !word.is(Role::Pause) || word.text == ",";
        !is_denied
    };
    words.iter().filter(is_affirmed).cloned().collect()
}

/// Each stretch from one of these phrases to the end of its sentence or its brackets.
fn stretches(tokens: &Tokens, openers: &str) -> Vec<Span> {
    let stretch = |start: Cursor| {
        let mut end = start;
        end.need(openers)?;
        // The dot of "report.pdf" ends nothing.
        while !end.is_done() && (end.take_joint(".") || !end.sees(ENDS)) {
            end.advance();
        }
        Some(end.since(start))
    };
    tokens.cursors().filter_map(stretch).collect()
}

fn is_in(stretches: &[Span], word: &Word) -> bool {
    stretches.iter().any(|stretch| stretch.contains(&word.span.start))
}

/// The words that say what a param is. `changes` is whether its tool changes something.
pub fn of_param(slot: &Slot, changes: bool) -> Vec<Word> {
    let text = beginning(&slot.description);
    let tokens = Tokens::new(text);
    let left_out = if !slot.choices().is_empty() {
        // From its first choice on, it says what each one means.
        let choices = slot.choices().iter().filter_map(|choice| choice.as_str());
        let named = choices.take_while(|_| changes && !text.is_empty());
        named.flat_map(|choice| copies(text, choice)).map(|at| at.start..text.len()).collect()
    } else if slot.takes.contains(&Takes::Boolean) {
        stretches(&tokens, WITHHOLDING)
    } else if slot.takes.contains(&Takes::Text) {
        [stretches(&tokens, EXAMPLES), stretches(&tokens, "(")].concat()
    } else {
        Vec::new()
    };
    affirmed(text).into_iter().filter(|word| !is_in(&left_out, word)).collect()
}

/// The words that say what a tool does. One that only reads does no harm by doing more, so it keeps nearly all.
pub fn of_tool(form: &Form, effect: &Effect) -> Vec<Word> {
    let description = &form.tool().description;
    let tokens = Tokens::new(beginning(description));
    let examples = stretches(&tokens, EXAMPLES);
    let mut words = affirmed(description);
    // Of an example, only common nouns say what kind of thing is meant. The dots of "e.g." end no sentence.
    let is_kept = |word: &Word| {
        word.is(Role::Choice) || word.is_content() && !word.is_capitalised && word.text.len() > 1
    };
    words.retain(|word| !is_in(&examples, word) || is_kept(word));
    if !effect.changes {
        return words;
    }
    let remarks = [PARTS, NOTICES].map(|openers| stretches(&tokens, openers)).concat();
    // "The user" is whoever asks, unless the tool acts on one.
    let is_the_asker = |word: &Word| {
        tokens.cursor_at(word.span.start).back(1).sees(ASKERS)
            && !effect.objects.iter().any(|object| object.stem == word.stem)
    };
    words.retain(|word| !is_in(&remarks, word) && !is_the_asker(word));
    let is_about_the_action = |sentence: &[Word]| {
        let mut meant =
            sentence.iter().filter(|word| word.is_content() && !word.is_kind("lead_in"));
        sentence.first().is_some_and(|first| tokens.cursor_at(first.span.start).sees(USAGE))
            || meant.next().is_some_and(|verb| agreement(verb, &effect.actions) <= Agreement::Loose)
    };
    let is_stop = |word: &Word| word.is(Role::Pause) && ![",", "(", ")"].contains(&&*word.text);
    let sentences = words.split(is_stop).enumerate();
    let kept = sentences.filter(|(at, sentence)| *at == 0 || is_about_the_action(sentence));
    let mut main = Vec::new();
    for (_, sentence) in kept {
        let from_its_verb = Some(without_lead_in(sentence)).filter(|rest| !rest.is_empty());
        for phrase in phrases(from_its_verb.unwrap_or(sentence)) {
            main.extend_from_slice(if is_an_option(phrase, form) { &phrase[..1] } else { phrase });
        }
    }
    main
}

/// Some words, cut before each link but "of".
fn phrases(words: &[Word]) -> impl Iterator<Item = &[Word]> {
    words.chunk_by(|_, next| !next.is_link() || next.text == "of")
}

/// The nouns that a link of this role leads to.
pub fn after(words: &[Word], role: Role) -> impl Iterator<Item = &Word> {
    let linked = phrases(words).filter(move |all| all[0].is(role) && !all[0].is(Role::Link));
    linked.flat_map(|phrase| &phrase[1..]).filter(|word| word.is_content())
}

/// "For delivery or pickup" leaves a choice that a param must carry. "To an issue or a commit" only says what a
/// required `issue` may be.
fn is_an_option(phrase: &[Word], form: &Form) -> bool {
    let is_described = |slot: &Slot| {
        let name = Vocabulary::of(Words::of_name(&slot.path.join(" ")).iter());
        slot.is_required && phrase.iter().any(|word| word.is_content() && name.has(word))
    };
    phrase[0].is_link()
        && phrase.iter().any(|word| word.is(Role::Choice))
        && !form.slots().iter().any(is_described)
}

/// A sentence of a description from its verb on, past "This tool will" or "Use this when the user wants to".
pub fn without_lead_in(words: &[Word]) -> &[Word] {
    let is_lead_in = |at: &usize| {
        let next = words.get(at + 1);
        let has_object = next.is_some_and(|next| ["a", "an", "the"].contains(&next.text.as_str()));
        let leads_on = next.is_some_and(|next| next.is_kind("lead_in") || next.is(Role::Condition));
        let opens = words[0].is(Role::Determiner) || words[0].means("actions", "call");
        words[*at].is_kind("lead_in") && !has_object || *at == 0 && opens && leads_on
    };
    let rest = &words[(0..words.len()).take_while(is_lead_in).count()..];
    // "When a shop opens" is what a tool tells, and "when the user asks" is not.
    let is_about_its_use = rest.len() < words.len()
        || rest.iter().any(|word| ["user", "you", "called"].contains(&word.text.as_str()));
    if !(is_about_its_use && rest.first().is_some_and(|first| first.is(Role::Condition))) {
        return rest;
    }
    let is_wanted = |pair: &[Word]| pair[0].is_kind("lead_in") && pair[1].is_verb();
    rest.windows(2).position(is_wanted).map_or(&[], |at| &rest[at + 1..])
}
