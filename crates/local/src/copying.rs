//! Keeping a free string to a span of the request.
//!
//! Left alone, the small model rewords, translates and invents. So the tokens that go on with a copy
//! are raised: a little between words, where it may still compose what it is sure of, and past all
//! others inside a word or a literal. A copy is led to start where its param's value is likely to, and
//! away from words that another value has.

use errand_engine::Tokenizer;
use errand_language::fold;
use errand_language::lexicon::purposes::PLACES;
use errand_mentions::{Kind, Sentence, Side, Slot, Span, is_word_edge};
use serde_json::Value;

use crate::input::Input;

const BETWEEN_WORDS: f32 = 3.0;
const FOR_A_PATH: f32 = 9.0;
const WITHIN_A_WORD: f32 = 30.0;

/// Later words of a long text get no lead.
const MOST_WORDS: usize = 200;

/// Where in the request a slot's value is more or less likely to start: a span, and what is added to the
/// logits of a copy that starts in it.
pub type Leads = Vec<(Span, f32)>;

/// `spare` has the words that the tool's own wording does not account for.
pub fn leads(slot: &Slot, input: &Input, spare: &[Span]) -> Leads {
    let mut leads = Leads::new();
    if !slot.is_prose() && !slot.is_occasion() {
        let times = input
            .strong_mentions()
            .filter(|one| matches!(one.kind, Kind::Date | Kind::Time | Kind::DateTime));
        leads.extend(times.map(|time| (time.span.clone(), -BETWEEN_WORDS)));
    }
    // The order itself comes before the first of them.
    leads.extend(spare.first().map(|first| (0..first.start, 0.0)).filter(|_| input.is_chinese));
    if let Some(own) = slot.side() {
        for word in spare.iter().take(MOST_WORDS) {
            let lead = |said| if said == own { 2.0 * BETWEEN_WORDS } else { -BETWEEN_WORDS };
            leads.extend(Side::before(input.text(), word).map(|said| (word.clone(), lead(said))));
        }
    }
    // The model would dress a plain name as a path: "/path/to/docs" for "the docs folder".
    let has_literal = input.sentence.mentions().iter().any(|one| one.kind == Kind::Literal);
    let describes =
        |word: &Span| errand_language::is_among(&fold(&input.text()[word.clone()]), PLACES);
    if slot.is_path() && !has_literal && !spare.iter().any(describes) {
        leads.extend(spare.iter().take(MOST_WORDS).map(|word| (word.clone(), FOR_A_PATH)));
    }
    leads
}

/// What is added to the logit of a string's quotation mark alone. A token such as `"/` would start a
/// path before any copy is raised.
pub fn opening_lead(leads: &Leads) -> f32 {
    if leads.iter().any(|(_, lead)| *lead == FOR_A_PATH) { FOR_A_PATH } else { 0.0 }
}

/// The request as it would stand inside a JSON string.
#[derive(Default)]
pub struct Copyable {
    bytes: Vec<u8>,
    /// For each offset, whether a value may start or end there.
    is_edge: Vec<bool>,
    /// For each byte, where its character is in the request.
    sources: Vec<usize>,
}

impl Copyable {
    pub fn new(sentence: &Sentence) -> Self {
        let text = sentence.text();
        let mut is_edge: Vec<bool> = (0..=text.len()).map(|at| is_word_edge(text, at)).collect();
        for literal in sentence.mentions().iter().filter(|mention| mention.kind == Kind::Literal) {
            is_edge[literal.span.start + 1..literal.span.end].fill(false);
        }
        let mut copyable = Self::default();
        for (at, character) in text.char_indices() {
            let quoted = Value::from(character.to_string()).to_string();
            copyable.bytes.extend(&quoted.as_bytes()[1..quoted.len() - 1]);
            copyable.is_edge.push(is_edge[at]);
            copyable.is_edge.resize(copyable.bytes.len(), false);
            copyable.sources.resize(copyable.bytes.len(), at);
        }
        copyable.is_edge.push(true);
        copyable
    }

    /// The offsets at which a copy that has got as far as `value` ends.
    fn ends(&self, value: &[u8]) -> Vec<usize> {
        let starts_a_copy = |start: &usize| {
            let copied = self.bytes.get(*start..start + value.len());
            self.is_edge[*start]
                && self.bytes[*start] != b' '
                && copied.is_some_and(|copied| copied.eq_ignore_ascii_case(value))
        };
        (0..self.bytes.len()).filter(starts_a_copy).map(|start| start + value.len()).collect()
    }

    /// The words that the texts in a call so far are copies of, if the request has them only once.
    fn used(&self, call: &[u8]) -> Vec<Span> {
        let call = String::from_utf8_lossy(call);
        let values = call.split(": \"").skip(1).filter_map(|rest| Some(rest.split_once('"')?.0));
        let only_copy = |value: &str| match self.ends(value.as_bytes())[..] {
            [end] if !value.is_empty() => Some(end - value.len()..end),
            _ => None,
        };
        values.filter_map(only_copy).collect()
    }

    /// What is added to the first token of a copy that starts at this offset.
    fn lead(&self, start: usize, leads: &Leads, used: &[Span]) -> f32 {
        if used.iter().any(|span| span.contains(&start)) {
            return -BETWEEN_WORDS;
        }
        let own = leads.iter().find(|(span, _)| span.contains(&self.sources[start]));
        own.map_or(BETWEEN_WORDS, |(_, lead)| *lead)
    }

    /// The logits for the next token of a `call`, whose last `length` bytes are the start of a string.
    /// `None` once that is no copy.
    pub fn raise(
        &self,
        (call, length): (&[u8], usize),
        leads: &Leads,
        logits: &[f32],
        tokenizer: &Tokenizer,
    ) -> Option<Vec<f32>> {
        let ends = self.ends(&call[call.len() - length..]);
        ends.first()?;
        let is_between_words = ends.iter().any(|end| self.is_edge[*end]);
        let rise = if is_between_words { BETWEEN_WORDS } else { WITHIN_A_WORD };
        let used = if length == 0 { self.used(call) } else { Vec::new() };
        let mut rises: Vec<(u32, f32)> = Vec::new();
        for end in ends {
            let rise = if length == 0 { self.lead(end, leads, &used) } else { rise };
            rises.extend(tokenizer.prefixes(&self.bytes[end..]).map(|token| (token, rise)));
        }
        if is_between_words && length > 0 {
            let closing = tokenizer.narrow(tokenizer.sorted(), 0, b'"');
            rises.extend(closing.iter().map(|token| (*token, rise)));
        }
        // A token that several copies start with gets the highest.
        rises.sort_by(|left, right| left.1.total_cmp(&right.1));
        let mut raised = logits.to_vec();
        for (token, rise) in rises {
            raised[token as usize] = logits[token as usize] + rise;
        }
        Some(raised)
    }
}

#[cfg(test)]
mod tests {
    use errand_command::Request;

    use super::*;

    #[test]
    fn a_copy_is_led_to_its_own_side_and_away_from_times_and_other_values() {
        let text = "ship the crate from Oslo to Bergen tomorrow";
        let input = Input::new(&Request::new(text));
        let schema = serde_json::json!({"properties": {"to": {"type": "string"}}});
        let form =
            errand_mentions::Form::new(&errand_command::Tool::new("ship", "", schema).into());
        let spare: Vec<_> = input.content(&[]).map(|word| word.span.clone()).collect();
        let leads = leads(&form.slots()[0], &input, &spare);
        let copyable = Copyable::new(&input.sentence);
        let used = copyable.used(br#"{"item": "crate", "to": ""#);
        let lead = |word| copyable.lead(text.find(word).unwrap(), &leads, &used);
        assert!(lead("Bergen") > lead("ship"));
        assert!(["crate", "Oslo", "tomorrow"].into_iter().all(|word| lead(word) < 0.0));
    }

    #[test]
    fn a_copy_starts_at_a_word_and_cannot_stop_inside_one_or_a_literal() {
        let input = Input::new(&Request::new(r"Open C:\logs\app.log in the blog editor"));
        let copyable = Copyable::new(&input.sentence);
        let table = [
            ("BLOG", Some(true)),
            ("blog ed", Some(false)),
            (r"C:\\logs", Some(false)),
            (r"C:\\logs\\app.log", Some(true)),
            ("log", None),
        ];
        for (value, may_stop) in table {
            let ends = copyable.ends(value.as_bytes());
            assert_eq!(ends.first().map(|end| copyable.is_edge[*end]), may_stop, "{value}");
        }
    }
}
