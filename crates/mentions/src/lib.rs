//! What a sentence states. Internal to errand: no stability is promised. It has no model, and reads no file but
//! the system's time zones.
//!
//! A [`Sentence`] is read once, against a clock, into [`Mention`]s. A [`Form`] is a tool's params as
//! [`Slot`]s, and makes [`Offer`]s of the mentions that each slot can take. [`Aligned`] traces the
//! values of a call back to the sentence, and [`review`] says why calls must not stand.

mod action;
mod align;
mod arithmetic;
mod calendar;
mod choice;
mod cue;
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
mod review;
mod rules;
mod scan;
mod sentence;
mod slot;
mod unit;
mod zone;

pub use action::{Action, Agreement};
pub use align::*;
pub use arithmetic::arithmetic;
pub use cue::{Cue, CueKind, cues};
pub use errand_language::{Span, simplify};
pub use form::Form;
pub use offer::{Fit, Offer};
pub use purpose::Side;
pub use review::{Leftover, LeftoverKind, Rest, review, without};
pub use sentence::{Kind, Mention, Sentence};
pub use slot::{Slot, Takes};
pub use unit::unit_definition;
pub use zone::time_zone;
