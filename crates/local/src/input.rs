//! A request as code reads it, before any model does.

use std::collections::HashSet;

use errand_command::{Call, Decision, Request};
use errand_language::rank::terms;
use errand_mentions::{Kind, Sentence, Span, overlap};
use errand_review::{Word, Words};
use errand_text::{excerpt, is_han};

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
    let results = turn.results.iter().map(|outcome| {
        let text =
            outcome.output.as_str().map_or_else(|| outcome.output.to_string(), str::to_owned);
        excerpt(&text, LONGEST_RESULT)
    });
    let reply = turn.reply.iter().map(|reply| excerpt(reply, LONGEST_RESULT));
    let input = excerpt(&turn.input, LONGEST_RESULT);
    [input].into_iter().chain(results).chain(reply).collect::<Vec<_>>().join("\n")
}

impl Input {
    pub fn new(request: &Request) -> Self {
        let now = request.clock();
        let turns = || request.history.iter().rev().take(EARLIER_TURNS);
        let context =
            turns().map(told).chain(request.situation.clone()).chain(request.system.clone());
        Self {
            context: context.map(|text| Sentence::read(&text, &now)).collect(),
            earlier_calls: turns().flat_map(|turn| turn.calls().iter().rev().cloned()).collect(),
            ..Self::of_text(&request.input, request)
        }
    }

    /// A text alone, by a request's clock.
    pub fn of_text(text: &str, request: &Request) -> Self {
        let now = request.clock();
        let sentence = Sentence::read(text, &now);
        let data = sentence
            .mentions()
            .iter()
            .filter(|one| matches!(one.kind, Kind::Literal | Kind::Quotation));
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

    /// The words that mean something, outside these spans.
    pub fn content(&self, taken: &[Span]) -> impl Iterator<Item = &Word> {
        let is_free = |word: &Word| !taken.iter().any(|taken| overlap(taken, &word.span));
        self.words.iter().filter(move |word| word.is_content() && is_free(word))
    }
}
