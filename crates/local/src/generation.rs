//! One request's decoding, a pass at a time, so that several can share each pass.

use errand_engine::{Decoder, Result, Sequence};
use errand_language::lexicon::replies::REFUSALS;

use crate::copying::{Leads, opening_lead};
use crate::cursor::{Ask, Candidate, Cursor, Marks, Phase, Syntax};
use crate::draft;
use crate::grammar::Place;
use crate::selection::Selection;
use crate::transcript::{Choice, Method, Transcript};

/// How far down the model's own order to look for an allowed token before sorting the whole vocabulary.
const NEAR_THE_TOP: f32 = 8.0;

/// In tokens.
const WORTH_KEEPING: usize = 200;
const MOST_GUESSED: usize = 64;
/// Beside tools, a longer reply is an essay on something that no tool serves.
const LONGEST_ASIDE: usize = 40;

/// A long prompt is read this many tokens a pass, so that a deadline can stop it.
pub const TOKENS_AT_ONCE: usize = 256;

/// One place in a pass where a token is chosen.
pub struct Position {
    /// Which of the pass's wanted states it follows.
    pub state: usize,
    pub ask: Ask,
    /// The token that the rest of the pass assumes.
    guess: Option<u32>,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Ending {
    Calls,
    Words(String),
    /// No tool fits, and the model has nothing else to say that is wanted.
    Nothing,
    /// The grammar allowed no token.
    Stuck,
    TooLong,
    /// The request's deadline passed.
    Late,
    /// Only this prompt was wanted.
    Unasked(String),
}

/// What the model may write.
#[derive(Clone, Copy, Debug)]
pub struct Limits {
    pub tokens: usize,
    /// Past this many, calls have gone astray.
    pub call_tokens: usize,
    pub must_call: bool,
    pub wants_words: bool,
}

pub struct Generation {
    pub sequence: Sequence,
    /// Tokens that are settled but not yet read, followed in a pass by the guessed ones.
    pub unread: Vec<u32>,
    /// The rest of a long prompt, while its start is read.
    held: Vec<u32>,
    pub positions: Vec<Position>,
    /// The length of the sequence once the settled tokens are read.
    settled: usize,
    pub prompt_length: usize,
    pub cursor: Cursor,
    /// The reply so far, once the model has chosen words.
    words: Option<Vec<u8>>,
    pub transcript: Transcript,
    pub selection: Selection,
    pub limits: Limits,
    pub ending: Option<Ending>,
}

impl Generation {
    pub fn new(sequence: Sequence, unread: Vec<u32>, selection: Selection, limits: Limits) -> Self {
        let prompt_length = sequence.tokens().len() + unread.len();
        Self {
            sequence,
            unread,
            held: Vec::new(),
            positions: Vec::new(),
            settled: prompt_length,
            prompt_length,
            cursor: Cursor::new(),
            words: None,
            transcript: Transcript { ending: 1.0, ..Transcript::default() },
            selection,
            limits,
            ending: None,
        }
    }

    pub fn written(&self) -> usize {
        self.settled - self.prompt_length
    }

    /// As much of a reply as is sure to stand. Beside tools none is, since it may yet turn out to be a refusal.
    pub fn settled_words(&self) -> &str {
        let words = self.words.as_deref().filter(|_| self.selection.candidates.is_empty());
        words.unwrap_or_default().utf8_chunks().next().map_or("", |chunk| chunk.valid().trim())
    }

    /// Plans the next pass and says how many states it wants. It guesses ahead while the chance that
    /// every guess is right stays above `least`.
    pub fn plan(&mut self, decoder: &Decoder, marks: &Marks, least: f32) -> usize {
        self.positions.clear();
        if self.unread.len() > TOKENS_AT_ONCE * 3 / 2 {
            self.held = self.unread.split_off(TOKENS_AT_ONCE);
            return 0;
        }
        let syntax = syntax(decoder, marks, &self.selection.candidates);
        let mut cursor = self.cursor.clone();
        let mut guessed = 0;
        let mut chance = 1.0;
        loop {
            let guess =
                self.words.is_none().then(|| draft::guess(&cursor, syntax, &self.selection));
            let guess = guess.flatten().and_then(|(token, right)| {
                chance *= right;
                (chance > least && guessed < MOST_GUESSED).then_some(token)
            });
            let ask = cursor.ask(syntax);
            let run = guess.and_then(|guess| cursor.take(syntax, guess));
            let run = run.filter(|_| !self.selection.is_complete(&cursor));
            let guess = guess.filter(|_| run.is_some());
            self.positions.push(Position { state: guessed, ask, guess });
            let Some(run) = run else { return guessed + 1 };
            guessed += run.len();
            self.unread.extend(run);
        }
    }

    /// Chooses tokens along the pass until one differs from its guess. It takes from `rows` the logits of each
    /// position that asked for all of them, whether or not it gets that far.
    pub fn advance<'a>(
        &mut self,
        decoder: &Decoder,
        marks: &Marks,
        states: &[Vec<f32>],
        rows: &mut impl Iterator<Item = &'a [f32]>,
    ) -> Result<()> {
        if !self.held.is_empty() {
            self.unread = std::mem::take(&mut self.held);
        }
        let open = self.positions.iter().filter(|position| position.ask == Ask::Any).count();
        let mut rows = rows.take(open).collect::<Vec<_>>().into_iter();
        for position in std::mem::take(&mut self.positions) {
            let token = match &position.ask {
                Ask::Any => rows.next().and_then(|row| self.choose_from_all(decoder, marks, row)),
                Ask::Among(tokens) => {
                    let logits = decoder.logits_of(&states[position.state], tokens)?;
                    self.choose_among(decoder, tokens, &logits)
                }
            };
            let run = token.and_then(|token| match self.words {
                Some(_) => Some(vec![token]),
                None => self.cursor.take(syntax(decoder, marks, &self.selection.candidates), token),
            });
            let Some(run) = run else {
                self.ending.get_or_insert(Ending::Stuck);
                break;
            };
            let read = self.settled;
            self.settled += run.len();
            if self.words.is_none() && self.written() > self.limits.call_tokens {
                self.ending = Some(Ending::Stuck);
            } else if self.written() > self.limits.tokens {
                // A long reply is of use as far as it goes, and a call or the first words of a reply are not.
                let words = self.words.as_deref().filter(|_| self.written() > WORTH_KEEPING);
                let reply =
                    words.map(|words| format!("{}…", String::from_utf8_lossy(words).trim()));
                self.ending = Some(reply.map_or(Ending::TooLong, Ending::Words));
            } else if self.selection.is_complete(&self.cursor) {
                let calls = self.cursor.calls.iter();
                let texts = calls
                    .map(|(candidate, text)| (*candidate, String::from_utf8_lossy(text).into()));
                self.transcript.calls = texts.collect();
                self.ending = Some(Ending::Calls);
            }
            if token != position.guess || self.ending.is_some() {
                self.sequence.truncate(read);
                self.unread = run;
                break;
            }
        }
        Ok(())
    }

    fn choose_among(&mut self, decoder: &Decoder, tokens: &[u32], logits: &[f32]) -> Option<u32> {
        let logits = &self.favouring_a_path(decoder, tokens, logits);
        let mut together = logits.clone();
        if let Phase::Method { left, depth } = &self.cursor.phase {
            let preferences = self.selection.preferences();
            let has = |index: &usize, token: &u32| {
                self.selection.candidates[*index].name.get(*depth) == Some(token)
            };
            let mut fork = Vec::new();
            for (token, logit) in tokens.iter().zip(&mut together) {
                let under: Vec<usize> =
                    left.iter().copied().filter(|index| has(index, token)).collect();
                let evidence = method_evidence(*logit, &under, &preferences);
                fork.push((*logit, under));
                *logit = self.selection.scorer.method.logit(&evidence);
            }
            if self.transcript.first_fork.is_empty() {
                self.transcript.first_fork = fork;
            }
        }
        let best =
            (0..tokens.len()).max_by(|left, right| together[*left].total_cmp(&together[*right]))?;
        let chance = |logits: &[f32]| (logits[best] - decoder.log_sum_exp(logits)).exp();
        match self.cursor.phase {
            Phase::Method { .. } => {
                let call = self.cursor.calls.len();
                self.transcript.methods.resize(call + 1, Method { alone: 1.0, with_rank: 1.0 });
                self.transcript.methods[call].alone *= chance(logits);
                self.transcript.methods[call].with_rank *= chance(&together);
            }
            Phase::Next => self.transcript.ending = self.transcript.ending.min(chance(logits)),
            _ => self.note(decoder.tokenizer().bytes(tokens[best]), chance(logits), 0.0),
        }
        Some(tokens[best])
    }

    fn note(&mut self, token: &[u8], probability: f32, masked: f32) {
        let call = self.cursor.calls.len().saturating_sub(1);
        let start = self.cursor.written().len();
        let end = start + token.len();
        self.transcript.choices.push(Choice { call, start, end, probability, masked });
    }

    fn favouring_a_path(&self, decoder: &Decoder, tokens: &[u32], logits: &[f32]) -> Vec<f32> {
        let lead = |token: u32| {
            let (candidate, written) = self.cursor.calls.last()?;
            let opened = [written, decoder.tokenizer().bytes(token)].concat();
            self.selection.candidates[*candidate].menu.leads_after(&opened).map(opening_lead)
        };
        tokens.iter().zip(logits).map(|(token, own)| own + lead(*token).unwrap_or(0.0)).collect()
    }

    /// The logits with a copy of the request favoured, if a free string is being written.
    fn favouring_a_copy(&self, decoder: &Decoder, logits: &[f32]) -> Option<Vec<f32>> {
        let Phase::Params(state) = &self.cursor.phase else { return None };
        let Place::String { written: length, .. } = state.place() else { return None };
        let (candidate, written) = self.cursor.calls.last()?;
        let none = Leads::new();
        let leads =
            self.selection.candidates[*candidate].menu.leads_after(written).unwrap_or(&none);
        self.selection.copyable.raise((written, length), leads, logits, decoder.tokenizer())
    }

    fn choose_from_all(&mut self, decoder: &Decoder, marks: &Marks, logits: &[f32]) -> Option<u32> {
        let raised = self.favouring_a_copy(decoder, logits);
        let logits = raised.as_deref().unwrap_or(logits);
        let total = decoder.log_sum_exp(logits);
        let probability = |token: u32| (logits[token as usize] - total).exp();
        if let Phase::Params(state) = &self.cursor.phase {
            let mut masked = 0.0;
            let token = likeliest(logits, total, |token| {
                let is_allowed = state.advance(decoder.tokenizer().bytes(token)).is_some();
                masked += if is_allowed { 0.0 } else { probability(token) };
                is_allowed
            })?;
            self.note(decoder.tokenizer().bytes(token), probability(token), masked);
            return Some(token);
        }

        let has_tools = !self.selection.candidates.is_empty();
        if self.words.is_none() {
            let least = if marks.is_trained { 1e-6 } else { 0.5 };
            let calling = probability(marks.open[0]).clamp(least, 1.0 - 1e-6);
            let odds = (calling / (1.0 - calling)).ln();
            self.transcript.calling = odds;
            if has_tools && (self.limits.must_call || self.selection.is_worth_a_call(odds)) {
                return Some(marks.open[0]);
            }
            if !self.limits.wants_words || (has_tools && calling > 0.5) {
                self.ending = Some(Ending::Nothing);
                return None;
            }
        }
        let is_word =
            |token: u32| token == marks.end || !decoder.tokenizer().bytes(token).is_empty();
        let token = likeliest(logits, total, is_word)?;
        let is_too_long = self.written() >= LONGEST_ASIDE;
        let words = self.words.get_or_insert_default();
        words.extend(decoder.tokenizer().bytes(token));
        let text = String::from_utf8_lossy(words);
        let start = errand_language::fold(text.trim_start());
        let is_refusal = || REFUSALS.split('|').any(|refusal| start.starts_with(refusal));
        let is_unwanted =
            has_tools && (is_too_long || start.starts_with(['{', '[']) || is_refusal());
        if is_unwanted || (token == marks.end && start.is_empty()) {
            self.ending = Some(Ending::Nothing);
        } else if token == marks.end {
            self.ending = Some(Ending::Words(text.trim().to_owned()));
        }
        Some(token)
    }
}

/// What speaks for one token of a method's name, which these candidates have next.
pub fn method_evidence(
    logit: f32,
    under: &[usize],
    preferences: &[f32],
) -> [(&'static str, f32); 2] {
    let rank = under.iter().map(|candidate| preferences[*candidate]).fold(f32::MIN, f32::max);
    [("model", logit), ("rank", rank)]
}

fn syntax<'a>(decoder: &'a Decoder, marks: &'a Marks, candidates: &'a [Candidate]) -> Syntax<'a> {
    Syntax { tokenizer: decoder.tokenizer(), marks, candidates }
}

/// The likeliest token that is allowed. Tokens are tried in the model's order, each once.
fn likeliest(logits: &[f32], total: f32, mut is_allowed: impl FnMut(u32) -> bool) -> Option<u32> {
    let floor = total - NEAR_THE_TOP;
    [true, false].into_iter().find_map(|is_near| {
        let mut tokens: Vec<u32> = (0..)
            .zip(logits)
            .filter(|(_, logit)| (**logit >= floor) == is_near)
            .map(|(token, _)| token)
            .collect();
        tokens.sort_by(|left, right| logits[*right as usize].total_cmp(&logits[*left as usize]));
        tokens.into_iter().find(|token| is_allowed(*token))
    })
}
