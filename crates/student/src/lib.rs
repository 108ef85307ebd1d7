//! The sentence encoder, taught one catalogue. Internal to errand: no stability is promised.
//!
//! A [`Dataset`] turns cases into `example`s. [`teach`] adds `made_up` ones, trains adapters and
//! `heads`, fits a `cut` on the `validation` cases, and gives a [`Student`] and a [`Report`]. A
//! [`Predictor`] is a student at work on a catalogue: it picks a tool, tags the `pieces` of the sentence,
//! has `mentions` read the tagged spans, and puts the calls to the review with the words that it learnt.

mod chain;
mod cut;
mod dataset;
mod decision;
mod decoding;
mod example;
mod file;
mod heads;
mod history;
mod made_up;
mod pieces;
mod predictor;
mod report;
mod rivals;
mod swapping;
mod syllabus;
mod teaching;
mod training;
mod validation;

pub use cut::refit_cut;
pub use dataset::Dataset;
pub use decision::{Options, declined, declined_as_invalid};
pub use file::{FileError, Student};
pub use predictor::Predictor;
pub use report::{Report, SmallModel};
pub use teaching::{Settings, Stage, Trained, teach};
