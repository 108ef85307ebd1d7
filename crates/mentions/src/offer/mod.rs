//! The values that a sentence gives a slot, for each kind of slot.

pub mod calendar;
pub mod number;
pub mod spelling;
pub mod text;

use serde_json::Value;

use crate::Span;

/// How well a mention suits a slot, best first.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Fit {
    /// The mention is of the slot's own kind: a duration for `seconds`, an enum's value or alias, a
    /// path for `path`, date words for a `when` with no format. It should not go unused.
    Meant,
    /// It is of a usable type and no more: a bare number, an inflected or partial name, a literal
    /// for any text, a weak mention.
    Possible,
    /// One of several readings that nothing settles: "3/4" as a date. No command stands on it.
    Ambiguous,
    /// The slot's schema refuses the value: its bounds, or a fraction for an integer.
    OutOfRange,
}

impl Fit {
    pub(crate) fn meant_if(is_meant: bool) -> Self {
        if is_meant { Self::Meant } else { Self::Possible }
    }
}

/// A value for one slot.
#[derive(Clone, Debug, PartialEq)]
pub struct Offer {
    /// An index of [`crate::Form::slots`].
    pub slot: usize,
    /// Offers whose spans overlap exclude each other within a call, unless they are the items of one range.
    pub span: Span,
    pub value: Value,
    pub fit: Fit,
    /// The words whose meaning is in the value. They may be more than the span, or fewer.
    pub applied: Vec<Span>,
    /// Words that several values state together, and how many those are.
    pub joint: Option<(Span, usize)>,
}

impl Offer {
    /// For the first slot, with all the words of the span applied.
    pub fn new(span: Span, value: impl Into<Value>, fit: Fit) -> Self {
        Self { slot: 0, applied: vec![span.clone()], span, value: value.into(), fit, joint: None }
    }

    /// The same value, which holds only in a call that has all `count` of those that `whole` states.
    pub(crate) fn among(self, whole: Span, count: usize) -> Self {
        Self { applied: Vec::new(), joint: Some((whole, count)), ..self }
    }
}
