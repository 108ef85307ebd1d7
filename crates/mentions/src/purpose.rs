//! What a slot is for, where its type does not say: read from the words of its name.

use errand_language::Tokens;
use errand_language::lexicon::purposes::*;

use crate::{Slot, Span, Takes};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Side {
    From,
    To,
}

impl Side {
    /// The side that the word before a span gives it.
    pub fn before(text: &str, span: &Span) -> Option<Self> {
        const REACH: usize = 32;
        let start = text.floor_char_boundary(span.start.saturating_sub(REACH));
        let tokens = Tokens::new(&text[start..span.start]);
        let mut cursor = tokens.cursor_at(usize::MAX);
        while cursor.follows("the|\"|'") {
            cursor = cursor.back(1);
        }
        // In "set the source to tape", the word names no side.
        let is_to = cursor.follows(BEFORE_DESTINATION) && !cursor.back(1).follows(SOURCE);
        cursor.follows(BEFORE_SOURCE).then_some(Self::From).or(is_to.then_some(Self::To))
    }
}

impl Slot {
    /// What it shares with the params that take the other units of one length of time.
    pub fn duration_group(&self) -> Option<&str> {
        self.amount.group.as_deref().filter(|_| !self.is_repeated)
    }

    /// Its value is passed on as it stands, and may well ask, forbid or name a time.
    pub fn is_prose(&self) -> bool {
        self.is_named(PROSE)
    }

    /// It says when something is to happen.
    pub fn is_occasion(&self) -> bool {
        self.takes.contains(&Takes::Calendar) || self.is_named(OCCASION)
    }

    /// It names what is to be spared.
    pub fn is_exclusion(&self) -> bool {
        self.is_named(EXCLUSION)
    }

    /// It is an amount of change, and not a level.
    pub fn is_step(&self) -> bool {
        self.path.last().is_some_and(|name| name == "by") || self.is_named(STEP)
    }

    /// Whether a text has the look of an example that the description quotes, such as 'Lyon, France' or
    /// 'EUR', if it quotes any.
    pub fn is_like_its_examples(&self, text: &str) -> Option<bool> {
        let look = |text: &str| {
            let is_code = !text.contains(char::is_lowercase) && text.is_ascii();
            (text.contains(", "), is_code, text.contains(errand_text::is_han))
        };
        self.examples().next().map(|_| self.examples().any(|example| look(example) == look(text)))
    }

    /// Whether it is where something comes from or where it goes to, if it is either.
    pub fn side(&self) -> Option<Side> {
        let from = self.is_named(SOURCE);
        let to = self.is_named(DESTINATION);
        (from != to).then_some(if from { Side::From } else { Side::To })
    }
}
