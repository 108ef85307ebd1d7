//! What a sentence states. Internal to errand: no stability is promised. It has no model, and reads no file but
//! the system's time zones.
//!
//! A [`Sentence`] is read once, against a clock, into [`Mention`]s. A [`Form`] is a tool's params as
//! [`Slot`]s, and makes [`Offer`]s of the mentions that each slot can take. [`Aligned`] traces the
//! values of a call back to the sentence.

mod align;
mod arithmetic;
mod calendar;
mod choice;
mod cursor;
mod dictation;
mod exact;
mod form;
mod literal;
mod measure;
mod neighbours;
mod number;
mod offer;
mod purpose;
mod rules;
mod scan;
mod sentence;
mod slot;
mod span;
mod unit;
mod zone;

pub use align::*;
pub use arithmetic::arithmetic;
pub use errand_language::Span;
pub use form::Form;
pub use offer::{Fit, Offer};
pub use purpose::Side;
pub use sentence::{Kind, Mention, Sentence};
pub use slot::{Slot, Takes};
pub use span::{contains, overlap};
pub use unit::unit_definition;
pub use zone::time_zone;
