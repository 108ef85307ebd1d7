//! The values of enums, found in a sentence by any of the ways in which they are said.

use errand_command::Tool;
use errand_language::lexicon::params;
use errand_language::{Class, Tokens, is_among, stem, words_of_name};

use crate::scan::Stated;
use crate::span::cuts_any;
use crate::{Fit, Offer, Sentence, Slot, Span, number};

/// A name of more words than this is said only in its own order.
const MAX_SHUFFLED: usize = 4;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
enum Way {
    Exact,
    /// Its words less their endings.
    Stems,
    /// Its words in sorted order.
    Shuffled,
}

#[derive(Clone, Debug)]
struct Saying {
    way: Way,
    key: String,
    slot: usize,
    choice: usize,
    fit: Fit,
    has_pause: bool,
}

/// Every saying of a tool's choices, sorted so that a sentence can be looked up word by word.
#[derive(Clone, Debug)]
pub struct Index(Vec<Saying>);

#[derive(Clone, Debug)]
pub struct Word {
    text: String,
    span: Span,
    /// Punctuation stands before it.
    is_after_pause: bool,
}

/// The words that tell names apart, with numbers in digits.
pub fn words(tokens: &Tokens) -> Vec<Word> {
    let mut words = Vec::new();
    let mut cursor = tokens.cursor();
    let mut is_after_pause = false;
    while !cursor.is_done() {
        let start = cursor;
        let text = if let Some(nth) = number::ordinal(&mut cursor) {
            format!("{nth}º ")
        } else if let Some(number) = number::spelt(&mut cursor) {
            format!("{number} ")
        } else {
            let word = cursor.advance();
            let is_sign =
                word == "-" && !start.is_glued() && cursor.is_glued() && cursor.is(Class::Digits);
            let is_mark =
                start.is(Class::Sign) && word.is_ascii() && !is_among(word, "+|#|$|%|<|>|=|*|&");
            if (is_mark && !is_sign) || is_among(word, "。|、") {
                is_after_pause |= is_among(word, ",|;|!|?|。|、");
                continue;
            }
            // The space keeps 1.2 apart from 12.
            if start.is(Class::Digits) { format!("{word} ") } else { word.replace('&', "and") }
        };
        words.push(Word { text, span: cursor.since(start), is_after_pause });
        is_after_pause = false;
    }
    words
}

impl Word {
    /// It is empty for a particle, which a name may have or lack.
    fn stem(&self) -> &str {
        if is_among(&self.text, params::PARTICLES) { "" } else { stem(&self.text) }
    }
}

fn shuffled(words: &[Word]) -> String {
    let mut all: Vec<&str> = words.iter().map(|word| word.text.as_str()).collect();
    all.sort_unstable();
    all.concat()
}

impl Index {
    pub fn new(tool: &Tool, slots: &[Slot]) -> Self {
        let mut index = Self(Vec::new());
        for (at, slot) in slots.iter().enumerate() {
            let aliases = tool.aliases.get(&slot.path.join("."));
            let aliases = aliases.or_else(|| tool.aliases.get(slot.path.last()?));
            for (choice, value) in slot.choices().iter().enumerate() {
                let name = value.as_str().map_or_else(|| value.to_string(), str::to_owned);
                let own = Some(&name).filter(|_| value.is_string());
                let others = aliases.and_then(|aliases| aliases.get(&name)).into_iter().flatten();
                for saying in own.into_iter().chain(others) {
                    index.add(saying, at, choice);
                }
            }
        }
        index.0.sort_unstable_by(|left, right| (left.way, &left.key).cmp(&(right.way, &right.key)));
        index
    }

    fn add(&mut self, saying: &str, slot: usize, choice: usize) {
        let words = words(&Tokens::new(saying));
        let joined =
            |words: &[Word]| words.iter().map(|word| word.text.as_str()).collect::<String>();
        let key = joined(&words);
        let is_grammar = is_among(&key, params::COMMON_CHOICES)
            || (key.len() == 1 && key.as_bytes()[0].is_ascii_alphabetic());
        let has_pause = words.iter().any(|word| word.is_after_pause);
        let mut push = |way, key: String, is_meant: bool| {
            let fit = Fit::meant_if(is_meant && !is_grammar);
            if !key.is_empty() {
                self.0.push(Saying { way, key, slot, choice, fit, has_pause });
            }
        };
        push(Way::Exact, key, true);
        if !is_grammar {
            let is_one_word = words.len() == 1 && !words_of_name(saying).contains(' ');
            push(Way::Stems, words.iter().map(Word::stem).collect(), is_one_word);
        }
        // "light.porch_12" is a kind and a name.
        let is_one_name = words.len() <= MAX_SHUFFLED && !saying.contains(' ');
        if let Some(dot) = saying.find('.').filter(|dot| *dot > 2 && is_one_name) {
            let name = words.partition_point(|word| word.span.start < dot);
            if words.get(name).is_some_and(|word| word.text.starts_with(char::is_alphabetic)) {
                push(Way::Shuffled, shuffled(&words), true);
                push(Way::Exact, joined(&words[name..]), false);
            }
        }
    }

    /// The sayings from the first that is not before a key.
    fn from(&self, way: Way, key: &str) -> &[Saying] {
        &self.0[self.0.partition_point(|saying| (saying.way, saying.key.as_str()) < (way, key))..]
    }

    /// Calls `found` with each saying that starts at the first word, and the words that it takes.
    fn starting<'a>(&self, words: &'a [Word], mut found: impl FnMut(&Saying, &'a [Word])) {
        // Shuffled sayings are rare, and come last in the index.
        let ways = [Way::Exact, Way::Stems, Way::Shuffled].into_iter();
        for way in ways.filter(|way| self.0.last().is_some_and(|last| *way <= last.way)) {
            let mut key = String::new();
            for (last, word) in words.iter().enumerate() {
                let said = &words[..=last];
                match way {
                    Way::Exact => key += &word.text,
                    Way::Stems if !word.stem().is_empty() => key += word.stem(),
                    Way::Stems if last > 0 && !words[last - 1].stem().is_empty() => continue,
                    Way::Stems => break,
                    Way::Shuffled if last < MAX_SHUFFLED => key = shuffled(said),
                    Way::Shuffled => break,
                }
                let rest = self.from(way, &key);
                let has_pause = said[1..].iter().any(|word| word.is_after_pause);
                let same = rest.iter().take_while(|saying| saying.way == way && saying.key == key);
                same.filter(|saying| saying.has_pause || !has_pause)
                    .for_each(|saying| found(saying, said));
                let goes_on = |next: &Saying| next.way == way && next.key.starts_with(&key);
                if way != Way::Shuffled && !rest.first().is_some_and(goes_on) {
                    break;
                }
            }
        }
    }

    pub fn offers(&self, slots: &[Slot], sentence: &Sentence) -> Vec<Offer> {
        if self.0.is_empty() {
            return Vec::new();
        }
        let words = sentence.words();
        // A name is not cut out of a number, a path or an address.
        let whole = sentence.found.iter().filter(|found| !found.is_weak && !found.is_inner);
        let whole =
            whole.filter(|one| matches!(one.stated, Stated::Number(_) | Stated::Literal(_)));
        let whole: Vec<Span> = whole.map(|found| found.span.clone()).collect();
        let mut offers = Vec::new();
        let mut covered = 0..0;
        for first in 0..words.len() {
            let mut here: Vec<(Way, Offer)> = Vec::new();
            self.starting(&words[first..], |saying, said| {
                let span = said[0].span.start..said[said.len() - 1].span.end;
                if !cuts_any(&whole, &span) {
                    let value = slots[saying.slot].choices()[saying.choice].clone();
                    let offer = Offer { slot: saying.slot, ..Offer::new(span, value, saying.fit) };
                    here.push((saying.way, offer));
                }
            });
            let meant = here.iter().filter(|(_, offer)| offer.fit == Fit::Meant);
            let longest = meant.map(|(_, offer)| &offer.span).max_by_key(|span| span.end);
            covered = longest.filter(|span| span.end > covered.end).cloned().unwrap_or(covered);
            here.retain(|(_, offer)| offer.span.end > covered.end || offer.span == covered);
            offers.extend(settled(&here, sentence.text()));
        }
        offers
    }
}

/// Of the values that the same words say for one slot, those that they say best.
fn settled(here: &[(Way, Offer)], text: &str) -> Vec<Offer> {
    let rank = |(way, offer): &(Way, Offer)| {
        (offer.fit, *way, offer.value.as_str() != text.get(offer.span.clone()))
    };
    let mut kept: Vec<Offer> = Vec::new();
    for one in here {
        let mut rivals =
            here.iter().filter(|(_, other)| other.slot == one.1.slot && other.span == one.1.span);
        if rivals.clone().any(|other| rank(other) < rank(one)) {
            continue;
        }
        let is_tied = rivals.any(|other| rank(other) == rank(one) && other.1.value != one.1.value);
        kept.push(Offer { fit: if is_tied { Fit::Ambiguous } else { one.1.fit }, ..one.1.clone() });
    }
    kept
}
