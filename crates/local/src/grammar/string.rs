//! The inside of a JSON string: valid UTF-8, valid escapes, a length and perhaps a pattern.

use regex_automata::dfa::{Automaton, StartKind, dense};
use regex_automata::util::primitives::StateID;
use regex_automata::util::start;
use regex_automata::{Anchored, MatchKind};

const MAX_AUTOMATON_BYTES: usize = 1 << 20;

#[derive(Debug)]
pub(super) struct StringRule {
    pub shortest: usize,
    pub longest: usize,
    pub pattern: Option<Box<Pattern>>,
}

#[derive(Debug)]
pub(super) struct Pattern {
    automaton: dense::DFA<Vec<u32>>,
    start: StateID,
}

/// What a character that has begun still needs.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum Within {
    Nothing,
    Escape,
    /// This many hex digits, after those that made this value.
    Hex(u8, u16),
    /// This many continuation bytes, the next within this range.
    Character(u8, u8, u8),
}

#[derive(Clone, Copy, Debug)]
pub(super) struct StringState {
    pub bytes: usize,
    characters: usize,
    within: Within,
    matching: StateID,
}

impl Pattern {
    /// `None` for what an automaton cannot do, such as look-around, and for a pattern that may match anywhere, which
    /// rules out no beginning.
    pub(super) fn new(pattern: &str) -> Option<Box<Self>> {
        if !pattern.starts_with('^') {
            return None;
        }
        // In JSON Schema these classes are ASCII only.
        let pattern =
            pattern.replace(r"\\", r"\x5c").replace(r"\d", "[0-9]").replace(r"\w", "[0-9A-Za-z_]");
        let config =
            dense::Config::new().start_kind(StartKind::Anchored).match_kind(MatchKind::All);
        let config = config
            .dfa_size_limit(Some(MAX_AUTOMATON_BYTES))
            .determinize_size_limit(Some(MAX_AUTOMATON_BYTES));
        let expansion =
            regex_automata::nfa::thompson::Config::new().nfa_size_limit(Some(MAX_AUTOMATON_BYTES));
        let automaton = dense::Builder::new()
            .configure(config)
            .thompson(expansion)
            .build(&format!(r"(?:{pattern})(?s:.)*\z"))
            .ok()?;
        let start = automaton.start_state(&start::Config::new().anchored(Anchored::Yes)).ok()?;
        Some(Box::new(Self { automaton, start }))
    }

    /// The shape of the values of a `format`, where a shape helps the model.
    pub(super) fn of_format(format: &str) -> Option<Box<Self>> {
        let shape = match format {
            "uuid" => r"[0-9a-fA-F]{8}(-[0-9a-fA-F]{4}){3}-[0-9a-fA-F]{12}",
            "uri" => r"[a-zA-Z][a-zA-Z0-9+.-]*:([!#$&-;=?-Z_a-z~]|%[0-9a-fA-F]{2})+",
            _ => return None,
        };
        Self::new(&format!("^{shape}$"))
    }
}

impl StringRule {
    pub(super) const ANY: Self = Self { shortest: 0, longest: usize::MAX, pattern: None };

    pub(super) fn is_free(&self) -> bool {
        self.pattern.is_none()
    }

    pub(super) fn start(&self) -> StringState {
        let matching = self.pattern.as_ref().map_or(StateID::ZERO, |pattern| pattern.start);
        StringState { bytes: 0, characters: 0, within: Within::Nothing, matching }
    }

    /// `None` refuses the byte, and `Some(None)` is the closing quote.
    pub(super) fn step(&self, mut state: StringState, byte: u8) -> Option<Option<StringState>> {
        if state.within == Within::Nothing {
            if byte == b'"' {
                let matches = |Pattern { automaton, .. }: &Pattern| {
                    automaton.is_match_state(automaton.next_eoi_state(state.matching))
                };
                return (state.characters >= self.shortest
                    && self.pattern.as_deref().is_none_or(matches))
                .then_some(None);
            }
            state.characters += 1;
        }
        let (within, meaning) = match (state.within, byte) {
            (Within::Nothing, b'\\') => (Within::Escape, None),
            (Within::Nothing, 0x20..=0x7e) => (Within::Nothing, Some(byte)),
            (Within::Nothing, 0xc2..=0xdf) => (Within::Character(1, 0x80, 0xbf), Some(byte)),
            (Within::Nothing, 0xe0) => (Within::Character(2, 0xa0, 0xbf), Some(byte)),
            (Within::Nothing, 0xed) => (Within::Character(2, 0x80, 0x9f), Some(byte)),
            (Within::Nothing, 0xe1..=0xef) => (Within::Character(2, 0x80, 0xbf), Some(byte)),
            (Within::Nothing, 0xf0) => (Within::Character(3, 0x90, 0xbf), Some(byte)),
            (Within::Nothing, 0xf1..=0xf3) => (Within::Character(3, 0x80, 0xbf), Some(byte)),
            (Within::Nothing, 0xf4) => (Within::Character(3, 0x80, 0x8f), Some(byte)),
            (Within::Character(_, low, high), _) if !(low..=high).contains(&byte) => return None,
            (Within::Character(1, ..), _) => (Within::Nothing, Some(byte)),
            (Within::Character(left, ..), _) => {
                (Within::Character(left - 1, 0x80, 0xbf), Some(byte))
            }
            (Within::Escape, b'"' | b'\\' | b'/') => (Within::Nothing, Some(byte)),
            (Within::Escape, b'n') => (Within::Nothing, Some(b'\n')),
            (Within::Escape, b't') => (Within::Nothing, Some(b'\t')),
            (Within::Escape, b'u') if self.is_free() => (Within::Hex(4, 0), None),
            (Within::Hex(left, value), _) => {
                match (left, value * 16 + char::from(byte).to_digit(16)? as u16) {
                    // Half of a surrogate pair is no character, and a control is not worth the risk.
                    (3, 0xd8..=0xdf) | (2, 0x000..=0x001) => return None,
                    (1, _) => (Within::Nothing, None),
                    (_, value) => (Within::Hex(left - 1, value), None),
                }
            }
            _ => return None,
        };
        if let Some(Pattern { automaton, .. }) = self.pattern.as_deref() {
            let next = |byte: u8| {
                Some(automaton.next_state(state.matching, byte))
                    .filter(|next| !automaton.is_dead_state(*next))
            };
            match meaning {
                Some(byte) => state.matching = next(byte)?,
                None => drop(b"\"\\\n\t".iter().find_map(|byte| next(*byte))?),
            }
        }
        let next = StringState { bytes: state.bytes + 1, within, ..state };
        (state.characters <= self.longest).then_some(Some(next))
    }
}
