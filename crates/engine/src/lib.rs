//! Tokens in, logits or embeddings out. Internal to errand: no stability is promised.
//!
//! A [`Library`] finds models, downloads them and prepares each once into a file that is then mapped. It loads a
//! [`Decoder`], which reads [`Sequence`]s and gives logits, and an [`Encoder`], which embeds sentences. This is the
//! only crate that names candle, and it knows nothing of tools.

mod adapted;
mod checkpoint;
mod decoder;
mod encoder;
mod error;
mod hub;
mod library;
mod operations;
mod prepared;
mod progress;
mod tokenizer;
mod vectors;

pub use adapted::{Adam, Adapted, Tape};
pub use decoder::{Backend, Decoder, Sequence, Step};
pub use encoder::{Encoder, States};
pub use errand_kernels::Level;
pub use error::{Error, Result};
pub use library::{Library, Pin, Readiness};
pub use progress::{progress, stay_quiet};
pub use tokenizer::Tokenizer;
pub use vectors::dot;
