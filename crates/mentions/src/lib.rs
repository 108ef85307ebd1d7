//! What a sentence states. Internal to errand: no stability is promised. It has no model and no I/O.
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
mod exact;
mod form;
mod literal;
mod measure;
mod number;
mod offer;
mod purpose;
mod review;
mod scan;
mod sentence;
mod slot;
mod unit;

pub use action::{Action, Agreement};
pub use align::*;
pub use arithmetic::arithmetic;
pub use cue::{Cue, CueKind, cues};
pub use errand_language::{Span, simplify};
pub use form::{Fit, Form, Offer};
pub use purpose::Side;
pub use review::{Leftover, LeftoverKind, Rest, review, without};
pub use sentence::{Kind, Mention, Sentence};
pub use slot::{Slot, Takes};
