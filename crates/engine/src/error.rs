//! What can go wrong in getting and running a model. Each message names the cause and the cure.

use std::fmt::Display;
use std::path::Path;

use errand_text::tr;

pub type Result<T> = std::result::Result<T, Error>;

#[derive(Clone, Debug, thiserror::Error)]
pub enum Error {
    /// The name means nothing, or means a kind of model that is not run here.
    #[error("{0}")]
    Unsupported(String),
    /// The model could not be fetched, read or written.
    #[error("{0}")]
    Unavailable(String),
    /// The computation failed.
    #[error("{0}")]
    Failed(String),
}

impl Error {
    /// For `map_err`: a fault in reading or writing this file.
    pub(crate) fn file<E: Display>(path: &Path) -> impl Fn(E) -> Self {
        move |error| {
            let (path, error) = (path.display(), first_line(&error));
            Self::Unavailable(tr!("cannot use {path}: {error}", "无法使用 {path}：{error}"))
        }
    }

    pub(crate) fn unsupported(what: impl Display) -> Self {
        Self::Unsupported(tr!(
            "this model is not supported: {what}. Use a dense Granite, Llama 3, SmolLM or Qwen model, or serve it elsewhere and use agent-remote",
            "不支持此模型：{what}。请使用稠密的 Granite、Llama 3、SmolLM 或 Qwen 模型，或另行部署并使用 agent-remote"
        ))
    }
}

/// candle appends a backtrace to its messages when the environment asks for one.
fn first_line(error: &impl Display) -> String {
    error.to_string().lines().next().unwrap_or_default().to_owned()
}

impl From<candle_core::Error> for Error {
    fn from(error: candle_core::Error) -> Self {
        Self::Failed(first_line(&error))
    }
}
