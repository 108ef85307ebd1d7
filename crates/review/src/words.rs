//! A text as words, each with what the dictionary says of it.

use errand_language::{Class, Span, Tokens, dictionary, fold, stem};
use errand_mentions::overlap;
use serde::Deserialize;
use serde::de::IntoDeserializer;
use serde::de::value::Error;

/// A value of this many words, with none outside it, is a text to sort or to file.
const PARAGRAPH: usize = 12;

/// The part that a word plays in a sentence, whatever the tool. Each is a row of a language's `grammar.txt`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Role {
    // These change nothing of an order.
    Neutral,
    Polite,
    Wish,
    Order,
    Join,
    Pause,
    // These depend on what they stand beside.
    Determiner,
    Pronoun,
    Plural,
    All,
    Slightly,
    Completion,
    Correction,
    // These lead to a value, and must agree with its param.
    Link,
    To,
    From,
    By,
    With,
    Least,
    Most,
    Older,
    Newer,
    // These make something else of an order.
    Negation,
    Exception,
    Contrast,
    Choice,
    Hedge,
    Past,
    Condition,
    Deferral,
    Repetition,
    Retraction,
    // These ask or state.
    Question,
    QuestionMark,
    Explanation,
    Auxiliary,
    Subject,
    // These tell an aside, or a message's text.
    Statement,
    Inability,
    Because,
    Comment,
    Introducer,
    // These show a proposer where a sentence may be cut.
    Listing,
    Sequel,
    Quoting,
}

/// A row of a language's `meanings.txt`: its table and its key.
type Row = (&'static str, &'static str);

/// A word, a listed phrase, a sign, or a Han character that is part of no listed word.
#[derive(Clone, Debug, Default)]
pub struct Word {
    pub span: Span,
    /// Folded, with a space between words that are not Han.
    pub text: String,
    pub stem: String,
    pub is_value: bool,
    pub is_han: bool,
    /// It starts with a capital letter that the start of the text does not explain.
    pub is_capitalised: bool,
    /// It has an English ending, and no list has it in that form.
    pub(crate) is_inflected: bool,
    roles: u64,
    rows: Vec<Row>,
}

impl Word {
    pub fn is(&self, role: Role) -> bool {
        self.roles & 1 << role as u8 != 0
    }

    pub fn is_any(&self, roles: &[Role]) -> bool {
        roles.iter().any(|role| self.is(*role))
    }

    /// It is no sign and no word of grammar, and so means something.
    pub fn is_content(&self) -> bool {
        let weak = [Role::Comment, Role::Introducer, Role::Quoting]
            .iter()
            .fold(0, |all, role| all | 1 << *role as u8)
            | u64::from(!self.is_han) << Role::Statement as u8;
        let has_meaning = self.keys("things").chain(self.actions()).next().is_some();
        (self.roles & !weak == 0 || has_meaning) && self.text.starts_with(char::is_alphanumeric)
    }

    /// It leads to a value: "in", "to", "from".
    pub(crate) fn is_link(&self) -> bool {
        self.is_any(&[Role::Link, Role::To, Role::From, Role::By, Role::With])
    }

    /// It stands before an order's verb, or around the order, and adds nothing.
    pub(crate) fn is_filler(&self) -> bool {
        use Role::{Join, Neutral, Order, Pause, Polite, Wish};
        !self.is_value && self.is_any(&[Neutral, Polite, Wish, Order, Join, Pause])
    }

    pub(crate) fn keys(&self, table: &'static str) -> impl Iterator<Item = &'static str> + Clone {
        self.rows.iter().filter(move |row| row.0 == table).map(|row| row.1)
    }

    pub(crate) fn means(&self, table: &str, key: &str) -> bool {
        self.rows.contains(&(table, key))
    }

    pub(crate) fn actions(&self) -> impl Iterator<Item = &'static str> + Clone {
        self.keys("actions")
    }

    pub(crate) fn is_kind(&self, kind: &str) -> bool {
        self.means("kinds", kind)
    }

    /// It names an action, in any form.
    pub(crate) fn is_action(&self) -> bool {
        self.actions().next().is_some()
    }

    /// It names an action, in the form that an order has.
    pub fn is_verb(&self) -> bool {
        !self.is_value && !self.is_inflected && self.is_action()
    }

    pub(crate) fn is_unlisted(&self) -> bool {
        self.roles == 0 && self.rows.is_empty() && !self.text.ends_with("ing")
    }

    pub(crate) fn is_synonym_of(&self, other: &Self) -> bool {
        self.stem == other.stem || self.keys("things").any(|key| other.means("things", key))
    }

    pub(crate) fn is_past(&self) -> bool {
        let first = self.text.split(' ').next().unwrap_or_default();
        self.is(Role::Past) || (self.is_inflected && first.ends_with("ed"))
    }

    /// Takes in what the dictionary has for a phrase, and says whether any of that is a meaning.
    fn learn(&mut self, phrase: &str) -> bool {
        let known = self.rows.len();
        for (table, key) in dictionary::look_up(phrase) {
            let role: Result<Role, Error> = Role::deserialize(key.into_deserializer());
            match role {
                Ok(role) if table == "roles" => self.roles |= 1 << role as u8,
                _ if table == "parts" => {}
                _ => self.rows.push((table, key)),
            }
        }
        self.rows.len() > known
    }

    fn look_up(&mut self) {
        if !self.learn(&self.text.clone()) && self.text.split(' ').any(has_ending) {
            self.is_inflected = self.learn(&format!("~{}", self.stem)) || self.roles == 0;
        }
        // Japanese and Korean say "not" inside a word.
        let is_negation = |(start, _)| {
            let rest = &self.text[start..];
            let ends = rest.char_indices().map(|(at, last)| at + last.len_utf8()).take(4);
            ends.flat_map(|end| dictionary::look_up(&rest[..end])).any(|row| row.0 == "parts")
        };
        if !self.is_han && !self.text.is_ascii() && self.text.char_indices().any(is_negation) {
            self.roles |= 1 << Role::Negation as u8;
        }
    }

    fn followed_by(&self, next: &Self) -> Self {
        let gap = if self.is_han && next.is_han { "" } else { " " };
        Self {
            span: self.span.start..next.span.end,
            text: [&self.text, gap, &next.text].concat(),
            stem: [&self.stem, gap, &next.stem].concat(),
            ..self.clone()
        }
    }
}

fn has_ending(word: &str) -> bool {
    let has = |endings: &[&str]| endings.iter().any(|ending| word.ends_with(ending));
    word.len() > 3 && has(&["s", "ed", "ing"]) && !has(&["ss", "us", "eed"])
}

#[derive(Clone, Debug, Default)]
pub struct Words {
    list: Vec<Word>,
    text: String,
}

impl std::ops::Deref for Words {
    type Target = [Word];

    fn deref(&self) -> &[Word] {
        &self.list
    }
}

impl Words {
    /// No phrase reaches across the edge of one of the `values`.
    pub fn new(text: &str, values: &[Span]) -> Self {
        let singles = single_words(text, values);
        let mut list = Vec::new();
        let mut rest = &singles[..];
        while !rest.is_empty() {
            let (word, length) = next_word(rest);
            list.push(word);
            rest = &rest[length..];
        }
        let mut words = Self { list, text: text.to_owned() };
        for at in 0..words.len() {
            words.join_particle(at);
            // 冷不冷 asks, and denies nothing.
            if words[at].is(Role::Negation)
                && words[at].is_han
                && words
                    .before(at)
                    .zip(words.get(at + 1))
                    .is_some_and(|(left, right)| left.text == right.text)
            {
                words.list[at].roles = 1 << Role::Question as u8;
            }
        }
        words
    }

    /// The words of a tool's or a param's name, in any style of code.
    pub fn of_name(name: &str) -> Self {
        Self::new(&errand_language::words_of_name(name), &[])
    }

    /// Whether a word outside the values has this role.
    pub fn has(&self, role: Role) -> bool {
        self.iter().any(|word| !word.is_value && word.is(role))
    }

    pub fn has_verb(&self) -> bool {
        self.iter().any(Word::is_verb)
    }

    /// Whether it asks something, and is no polite order.
    pub fn is_question(&self) -> bool {
        let opens = |at: usize| self[at].is(Role::Auxiliary) && self.is_opening(at);
        let is_inverted = |at| opens(at) && !self[at].is(Role::Subject) && !self[at].is_han;
        self.has(Role::Question)
            || self.has(Role::Explanation)
            || (self.has(Role::QuestionMark) && !self.has(Role::Polite))
            || (0..self.len()).any(|at| !self[at].is_value && is_inverted(at))
    }

    /// Whether nothing but fillers stands before a word in its clause.
    pub(crate) fn is_opening(&self, at: usize) -> bool {
        let mut before = self[..at].iter().rev();
        let last = before.find(|word| !word.is_filler() || word.is_any(&[Role::Pause, Role::Join]));
        last.is_none_or(Word::is_filler)
    }

    /// The first word of this one's clause that is no filler.
    pub(crate) fn opening_of(&self, at: usize) -> &Word {
        let first = (0..=at).rfind(|at| self.is_opening(*at) && !self[*at].is_filler());
        &self[first.unwrap_or(at)]
    }

    pub(crate) fn before(&self, at: usize) -> Option<&Word> {
        self[..at].last()
    }

    /// The next word, unless the clause ends here.
    pub(crate) fn after(&self, at: usize) -> Option<&Word> {
        self.get(at + 1).filter(|next| next.is_value || !next.is_any(&[Role::Pause, Role::Polite]))
    }

    /// "Dinner's ready", whose verb is not a word of its own.
    pub(crate) fn is_contraction(&self, at: usize) -> bool {
        fold(&self.text[self[at].span.clone()]).ends_with("'s")
    }

    pub(crate) fn is_one_paragraph(&self) -> bool {
        self.len() >= PARAGRAPH && self.iter().all(|word| word.is_value || word.is(Role::Pause))
    }

    /// These words as they were typed. Han characters side by side are given as one.
    pub(crate) fn typed(&self, places: &[usize]) -> Vec<String> {
        let is_one = |left: &usize, right: &usize| {
            let (left, right) = (&self[*left], &self[*right]);
            left.span.end == right.span.start && !right.is(Role::Pause)
        };
        let span = |run: &[usize]| self[run[0]].span.start..self[run[run.len() - 1]].span.end;
        places.chunk_by(is_one).map(|run| self.text[span(run)].to_owned()).collect()
    }

    /// Reads "turn the lamp off" as "turn off the lamp", and "lamp off" as that too.
    fn join_particle(&mut self, at: usize) {
        let word = &self[at];
        let leads_on = self.after(at).is_some_and(|next| {
            next.is_value || next.is(Role::Determiner) || next.is(Role::All) || next.is_content()
        });
        if word.is_value || !word.is_kind("particle") || (word.is(Role::Link) && leads_on) {
            return;
        }
        let particle = word.text.clone();
        // A verb takes one particle, so "on and off" is two orders.
        let is_joined = |word: &Word| word.is_kind("particle") && word.is(Role::Neutral);
        let clause = (0..at).rev().take_while(|at| {
            self[*at].is_value || !(self[*at].is(Role::Pause) || is_joined(&self[*at]))
        });
        let joined = |verb: usize| {
            let mut phrase = self[verb].followed_by(&self[at]);
            (phrase.roles, phrase.rows) = (0, Vec::new());
            phrase.look_up();
            (!self[verb].is_value && !phrase.rows.is_empty()).then_some((verb, phrase.rows))
        };
        match clause.filter(|verb| self.is_opening(*verb)).find_map(joined) {
            Some((verb, rows)) => {
                self.list[verb].rows = rows;
                self.list[at].roles = 1 << Role::Neutral as u8;
            }
            None if particle != "out" => {
                self.list[at].roles = 0;
                self.list[at].learn(&format!("turn {particle}"));
            }
            None => {}
        }
    }
}

/// The tokens, with contractions whole and without the signs that only join or enclose.
fn single_words(text: &str, values: &[Span]) -> Vec<Word> {
    let tokens = Tokens::new(text);
    let has_case = text.contains(char::is_lowercase);
    let mut cursor = tokens.cursor();
    let mut words = Vec::new();
    while !cursor.is_done() {
        let start = cursor;
        if cursor.take_joint("-|_") || cursor.take("\"|'|`|«|»|「|」|『|』|《|》") {
            continue;
        }
        cursor.advance();
        let is_inside = |span: &Span| values.iter().any(|value| overlap(value, span));
        let is_value = is_inside(&cursor.since(start));
        let mut whole = cursor;
        if start.is(Class::Word) && whole.take_joint("'") && whole.is(Class::Word) {
            whole.advance();
            cursor = whole;
        }
        let span = cursor.since(start);
        let mut folded = fold(&text[span.clone()]);
        if dictionary::look_up(&folded).next().is_none() {
            folded.truncate(folded.strip_suffix("'s").map_or(folded.len(), str::len));
        }
        let is_dash = ["-", "~"].contains(&folded.as_str()) && !cursor.is(Class::Digits);
        words.push(Word {
            stem: stem(&folded).to_owned(),
            text: if is_dash { ",".to_owned() } else { folded },
            is_value,
            is_han: start.is(Class::Han),
            is_capitalised: has_case
                && start.at > 0
                && start.typed().starts_with(char::is_uppercase),
            span,
            ..Word::default()
        });
    }
    words
}

/// The word at the start of some tokens, and how many it takes. A verb may claim the last of them: 门锁上 is 门 and 锁上.
fn next_word(tokens: &[Word]) -> (Word, usize) {
    let look_up = |tokens: &[Word]| {
        let (mut word, length) = longest_phrase(tokens);
        word.look_up();
        (word, length)
    };
    let (word, length) = look_up(tokens);
    let is_longer_verb = |(next, length): (Word, usize)| length > 1 && next.is_verb();
    let is_noun = word.is_han && length > 1 && word.roles == 0 && !word.is_verb();
    if is_noun && is_longer_verb(look_up(&tokens[length - 1..])) {
        look_up(&tokens[..length - 1])
    } else {
        (word, length)
    }
}

/// The longest listed phrase at the start of some words, or else the first of them, and how many words that is.
fn longest_phrase(words: &[Word]) -> (Word, usize) {
    let mut longest = (words[0].clone(), 1);
    let mut phrase = words[0].clone();
    for (length, next) in (2..).zip(&words[1..]) {
        phrase = phrase.followed_by(next);
        let stems = format!("~{}", phrase.stem);
        let is_listed = |key: &str| dictionary::look_up(key).next().is_some();
        if next.is_value != phrase.is_value
            || !(dictionary::continues(&phrase.text) || dictionary::continues(&stems))
        {
            break;
        }
        if is_listed(&phrase.text) || (phrase.text.split(' ').any(has_ending) && is_listed(&stems))
        {
            longest = (phrase.clone(), length);
        }
    }
    longest
}
