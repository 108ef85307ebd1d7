//! A text as words and clauses, and the matching of phrases against them.

use std::ops::Range;

use errand_text::is_han;

use crate::Span;
use errand_language::simplify;

/// No rule looks further than this many words from where it stands, which keeps the time linear.
const REACH: usize = 16;

pub(crate) type Phrases = &'static [&'static str];

/// The phrases between the bars of a string, cut apart at compile time.
macro_rules! any {
    ($text:expr) => {{
        const PHRASES: $crate::cue::words::Phrases =
            &$crate::cue::words::cut::<{ $crate::cue::words::count($text) }>($text);
        PHRASES
    }};
}
pub(crate) use any;

pub(crate) const fn count(text: &str) -> usize {
    let mut phrases = 1;
    let mut at = 0;
    while at < text.len() {
        phrases += (text.as_bytes()[at] == b'|') as usize;
        at += 1;
    }
    phrases
}

pub(crate) const fn cut<const COUNT: usize>(mut text: &str) -> [&str; COUNT] {
    let mut phrases = [""; COUNT];
    let mut index = 0;
    let mut at = 0;
    while at < text.len() {
        if text.as_bytes()[at] == b'|' {
            phrases[index] = text.split_at(at).0;
            text = text.split_at(at + 1).1;
            index += 1;
            at = 0;
        } else {
            at += 1;
        }
    }
    phrases[index] = text;
    phrases
}

pub(crate) const DETERMINERS: Phrases =
    any!("the|a|an|my|our|your|his|her|their|this|that|these|those|all|some|any|both");
pub(crate) const SUBJECTS: Phrases = any!(
    "i|you|we|they|he|she|it|there|anyone|anybody|anything|someone|somebody|everyone|everything"
);
pub(crate) const AUXILIARIES: Phrases =
    any!("is|are|am|was|were|has|have|had|do|does|did|can|could|will|would|shall|should|may|might");
/// What people say before they come to the point.
pub(crate) const FILLERS: Phrases = any!(
    "please|pls|plz|kindly|um|uh|er|erm|hmm|oh|ah|ok|okay|alright|hey|hi|hello|yo|so|well|and|but|\
    then|also|just|now|like|maybe|perhaps|possibly|quickly|actually|first|yes|yeah|sorry|excuse me|\
    by the way|quick question|go ahead and|请问|请|你好|您好|你|您|嗯|呃|啊|哦|哎|那么|那就|那|然后|但是|\
    不过|并且|还有|另外|顺便|就"
);

struct Word {
    /// Where it is in [`Words::folded`].
    folded: Range<usize>,
    span: Span,
    is_value: bool,
}

/// English words with their contractions written out, single Han characters, and punctuation.
pub(crate) struct Words {
    /// The words in lower case and simplified script, with a space between any two that are not Han.
    folded: String,
    words: Vec<Word>,
}

impl Words {
    pub fn new(text: &str, values: &[Span]) -> Self {
        let mut words = Self { folded: String::with_capacity(text.len()), words: Vec::new() };
        let mut characters = text.char_indices().map(|(at, one)| (at, fold(one))).peekable();
        let mut word = String::new();
        while let Some((start, first)) = characters.next() {
            word.clear();
            word.push(first);
            while is_letter(first)
                && let Some(&(at, next)) = characters.peek()
            {
                let continues = if is_letter(next) {
                    // "10min" is an amount and a unit, but "mp3" is one word.
                    !first.is_ascii_digit() || next.is_ascii_digit()
                } else {
                    let following = text[at..].chars().nth(1).map_or(' ', fold);
                    match first.is_ascii_digit() {
                        true => matches!(next, '.' | ',' | ':' | '/') && following.is_ascii_digit(),
                        false => "'-_./@".contains(next) && is_letter(following),
                    }
                };
                if !continues {
                    break;
                }
                word.push(next);
                characters.next();
            }
            let end = characters.peek().map_or(text.len(), |(at, _)| *at);
            if first != ' ' {
                let (stem, ending) = write_out(&word);
                words.push(stem, start..end);
                words.push(ending, start..end);
            }
        }
        words.mark(values);
        words
    }

    fn push(&mut self, word: &str, span: Span) {
        if word.is_empty() {
            return;
        }
        if !word.starts_with(is_han) && self.folded.ends_with(|last| !is_han(last)) {
            self.folded.push(' ');
        }
        let start = self.folded.len();
        self.folded.push_str(word);
        self.words.push(Word { folded: start..self.folded.len(), span, is_value: false });
    }

    fn mark(&mut self, values: &[Span]) {
        let mut values = values.to_vec();
        values.sort_by_key(|value| value.start);
        let mut values = values.iter().filter(|value| !value.is_empty()).peekable();
        let mut covered = 0;
        for word in &mut self.words {
            while let Some(value) = values.next_if(|value| value.start < word.span.end) {
                covered = covered.max(value.end);
            }
            word.is_value = word.span.start < covered;
        }
    }

    pub fn len(&self) -> usize {
        self.words.len()
    }

    /// The word, even inside a value. There is an empty one past the end.
    pub fn raw(&self, at: usize) -> &str {
        self.words.get(at).map_or("", |word| &self.folded[word.folded.clone()])
    }

    /// The word, or nothing inside a value.
    pub fn get(&self, at: usize) -> &str {
        if self.is_value(at) { "" } else { self.raw(at) }
    }

    pub fn is_value(&self, at: usize) -> bool {
        self.words.get(at).is_some_and(|word| word.is_value)
    }

    pub fn is_han(&self, at: usize) -> bool {
        self.raw(at).starts_with(is_han)
    }

    pub fn is_punctuation(&self, at: usize) -> bool {
        matches!(self.get(at), "," | "." | ";" | "!" | "?" | "。" | "…" | "—" | "–" | "~" | "\n")
    }

    /// Where some words, of which there is at least one, are in the text.
    pub fn span(&self, words: &Range<usize>) -> Span {
        self.words[words.start].span.start..self.words[words.end - 1].span.end
    }

    /// The end of the longest of the phrases that starts at a word, whether or not it is a value.
    pub fn after_raw(&self, at: usize, phrases: &[&str]) -> Option<usize> {
        let start = self.words.get(at)?.folded.start;
        let rest = &self.folded.as_bytes()[start..];
        let end_of = |phrase: &&str| {
            let end = start + phrase.len();
            let last = (at..self.len()).find(|last| self.words[*last].folded.end >= end)?;
            (self.words[last].folded.end == end).then_some(last + 1)
        };
        let is_here =
            |phrase: &&&str| phrase.as_bytes()[0] == rest[0] && rest.starts_with(phrase.as_bytes());
        phrases.iter().filter(is_here).filter_map(end_of).max()
    }

    /// The end of the longest of the phrases that starts at a word.
    pub fn after(&self, at: usize, phrases: &[&str]) -> Option<usize> {
        self.after_raw(at, phrases).filter(|end| !(at..*end).any(|word| self.is_value(word)))
    }

    /// The start of the longest of the phrases that ends just before a word.
    pub fn before(&self, end: usize, phrases: &[&str]) -> Option<usize> {
        let last = self.words.get(end.checked_sub(1)?)?;
        let said = &self.folded[..last.folded.end];
        let start_of = |phrase: &&str| {
            let start = said.strip_suffix(phrase)?.len();
            let first = (0..end).rfind(|first| self.words[*first].folded.start <= start)?;
            let is_whole = self.words[first].folded.start == start;
            (is_whole && !(first..end).any(|word| self.is_value(word))).then_some(first)
        };
        phrases.iter().filter_map(start_of).min()
    }

    pub fn starts(&self, at: usize, phrases: &[&str]) -> bool {
        self.after(at, phrases).is_some()
    }

    pub fn follows(&self, at: usize, phrases: &[&str]) -> bool {
        self.before(at, phrases).is_some()
    }

    /// The first word that is not one of a run of the phrases.
    pub fn skip(&self, mut at: usize, phrases: &[&str]) -> usize {
        while let Some(end) = self.after(at, phrases) {
            at = end;
        }
        at
    }

    /// Where the run of the phrases that ends just before a word starts.
    pub fn skip_back(&self, mut end: usize, phrases: &[&str]) -> usize {
        while let Some(start) = self.before(end, phrases) {
            end = start;
        }
        end
    }

    /// The first of the phrases that starts among some words.
    pub fn find(&self, mut among: Range<usize>, phrases: &[&str]) -> Option<Range<usize>> {
        among.find_map(|at| Some(at..self.after(at, phrases)?))
    }

    pub fn has(&self, among: Range<usize>, phrases: &[&str]) -> bool {
        self.find(among, phrases).is_some()
    }

    /// The stretches between punctuation, cut again before each word at which `opens` says so.
    pub fn clauses(&self, opens: impl Fn(usize) -> bool) -> Vec<Clause> {
        let mut clauses = Vec::new();
        let mut start = 0;
        for at in 0..=self.len() {
            let is_stop = at == self.len() || self.is_punctuation(at);
            if is_stop || (at > start && opens(at)) {
                if at > start {
                    clauses.push(Clause { start, end: at });
                }
                start = at + usize::from(is_stop);
            }
        }
        clauses
    }
}

/// The words from `start` up to `end`.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Clause {
    pub start: usize,
    pub end: usize,
}

impl Clause {
    pub fn all(self) -> Range<usize> {
        self.start..self.end
    }

    /// The nearest words from one on.
    pub fn ahead(self, at: usize) -> Range<usize> {
        at..self.end.min(at + REACH)
    }

    /// The nearest words before one.
    pub fn behind(self, at: usize) -> Range<usize> {
        self.start.max(at.saturating_sub(REACH))..at
    }
}

fn is_letter(character: char) -> bool {
    character.is_alphanumeric() && !is_han(character)
}

fn fold(character: char) -> char {
    match character {
        '‘' | '’' | '`' => '\'',
        '\n' => '\n',
        '！'..='～' => char::from((character as u32 - 0xfee0) as u8).to_ascii_lowercase(),
        _ if character.is_whitespace() => ' ',
        _ => simplify(character.to_lowercase().next().unwrap_or(character)),
    }
}

/// A contraction as its two words, with or without its apostrophe. Any other word has no second.
fn write_out(word: &str) -> (&str, &str) {
    let takes_is = any!("what|where|when|who|how|why|that|there|it|he|she");
    let before_not = word.strip_suffix("n't").or_else(|| word.strip_suffix("nt"));
    match (word, before_not) {
        ("cannot", _) | (_, Some("ca")) => ("can", "not"),
        (_, Some("wo")) => ("will", "not"),
        (_, Some("ai")) => ("is", "not"),
        (_, Some(stem)) if AUXILIARIES.contains(&stem) || matches!(stem, "must" | "need") => {
            (stem, "not")
        }
        ("let's" | "lets", _) => ("let", "us"),
        ("im", _) => ("i", "am"),
        ("u", _) => ("you", ""),
        ("whats" | "wheres" | "whens" | "whos" | "hows" | "thats" | "theres", _) => {
            (&word[..word.len() - 1], "is")
        }
        _ => match word.rsplit_once('\'') {
            Some((stem, "s")) if takes_is.contains(&stem) => (stem, "is"),
            Some((stem, "re")) => (stem, "are"),
            Some((stem, "m")) => (stem, "am"),
            Some((stem, "d")) => (stem, "would"),
            Some((stem, "ll")) => (stem, "will"),
            Some((stem, "ve")) => (stem, "have"),
            _ => (word, ""),
        },
    }
}
