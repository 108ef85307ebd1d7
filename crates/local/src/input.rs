//! A request as code reads it, before any model does.

use std::collections::HashSet;

use errand_command::{Call, Decision, Request};
use errand_language::rank::terms;
use errand_mentions::{Kind, Mention, Sentence, Span, contains, copies, overlap};
use errand_review::{Word, Words};
use errand_text::{excerpt, is_han};

use crate::json::text_of;

const EARLIER_TURNS: usize = 3;
/// In characters, as much of a result as the model is shown.
const LONGEST_RESULT: usize = 400;

pub struct Input {
    pub now: jiff::ZonedDateTime,
    pub sentence: Sentence,
    /// With only quotations and literals known to be values.
    pub words: Words,
    /// All else that the model is told: earlier turns, latest first, and the caller's texts.
    pub context: Vec<Sentence>,
    /// Latest first.
    pub earlier_calls: Vec<Call>,
    pub terms: HashSet<String>,
    pub is_chinese: bool,
}

/// The encoder has read far more of the simplified script.
pub fn simplified(text: &str) -> String {
    text.chars().map(errand_language::simplify).collect()
}

fn told(turn: &Decision) -> String {
    let results = turn.results.iter().map(|outcome| text_of(&outcome.output));
    let texts = [turn.input.clone()].into_iter().chain(results).chain(turn.reply.clone());
    texts.map(|text| excerpt(&text, LONGEST_RESULT)).collect::<Vec<_>>().join("\n")
}

impl Input {
    pub fn new(request: &Request) -> Self {
        let mut input = Self::of_text(&request.input, request);
        let turns = || request.history.iter().rev().take(EARLIER_TURNS);
        let context =
            turns().map(told).chain(request.situation.clone()).chain(request.system.clone());
        input.context = context.map(|text| Sentence::read(&text, &input.now)).collect();
        input.earlier_calls = turns().flat_map(|turn| turn.calls().iter().rev().cloned()).collect();
        input
    }

    /// A text alone, by a request's clock.
    pub fn of_text(text: &str, request: &Request) -> Self {
        let now = request.clock();
        let sentence = Sentence::read(text, &now);
        let is_data = |one: &&Mention| matches!(one.kind, Kind::Literal | Kind::Quotation);
        let data = sentence.mentions().iter().filter(is_data);
        Self {
            words: Words::new(text, &data.map(|mention| mention.span.clone()).collect::<Vec<_>>()),
            now,
            sentence,
            context: Vec::new(),
            earlier_calls: Vec::new(),
            terms: terms(text).into_iter().collect(),
            is_chinese: text.contains(is_han),
        }
    }

    pub fn text(&self) -> &str {
        self.sentence.text()
    }

    /// The mentions that surely state a value.
    pub fn strong_mentions(&self) -> impl Iterator<Item = &Mention> {
        self.sentence.mentions().iter().filter(|mention| !mention.is_weak)
    }

    /// Whether a span rests on words that often state no value.
    pub fn is_weak(&self, span: &Span) -> bool {
        self.sentence.mentions().iter().any(|one| one.is_weak && contains(&one.span, span))
    }

    pub fn is_in_context(&self, text: &str) -> bool {
        self.context.iter().any(|sentence| !copies(sentence.text(), text).is_empty())
    }

    /// The words that mean something, outside these spans.
    pub fn content(&self, taken: &[Span]) -> impl Iterator<Item = &Word> {
        let is_free = |word: &Word| !taken.iter().any(|taken| overlap(taken, &word.span));
        self.words.iter().filter(move |word| word.is_content() && is_free(word))
    }
}
