//! The sentence encoder, taught one catalogue. Internal to errand: no stability is promised.
//!
//! [`teach`] turns cases into `example`s, adds `made_up` ones, trains adapters and `heads`, fits a
//! `cut` on cases that it set aside, and gives a [`Student`] and a [`Report`]. A [`Desk`] is a student
//! at work on a catalogue: it picks a tool, tags the `pieces` of the sentence, has `mentions` read the
//! tagged spans, and reviews the result under the `conventions` that its cases showed.

mod chain;
mod conventions;
mod cut;
mod decoding;
mod desk;
mod example;
mod file;
mod heads;
mod history;
mod made_up;
mod pieces;
mod report;
mod rivals;
mod swapping;
mod syllabus;
mod teaching;
mod training;
mod trial;
mod verdict;

pub use cut::refit_cut;
pub use desk::Desk;
pub use file::{FileError, Student};
pub use report::{Report, SmallModel};
pub use teaching::{Course, Graduation, Settings, Stage, teach};
pub use verdict::{Options, Verdict};
