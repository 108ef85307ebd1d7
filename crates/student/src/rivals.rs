//! Tools that a student was never taught. It would give their requests to the nearest tool that it
//! knows, so the plain encoder is asked whether one of them is the nearest of all.

use std::sync::{Arc, OnceLock};

use errand_command::Tool;
use errand_engine::{Encoder, Result, dot};
use errand_language::rank::terms;

/// Each text's embedding, of length one.
pub fn embeddings(encoder: &Encoder, texts: &[&str]) -> Result<Vec<Vec<f32>>> {
    let pool = |states: errand_engine::States| {
        let add = |sum: Vec<f32>, state: Vec<f32>| {
            sum.iter().zip(state).map(|(sum, value)| sum + value).collect()
        };
        let sum = states.into_iter().map(|(_, state)| state).reduce(add).unwrap_or_default();
        let length = dot(&sum, &sum).sqrt();
        sum.into_iter().map(|value| value / length).collect()
    };
    Ok(encoder.states(texts)?.into_iter().map(pool).collect())
}

struct Described {
    tool: Arc<Tool>,
    is_taught: bool,
    embedding: OnceLock<Vec<f32>>,
}

pub struct Rivals(Vec<Described>);

impl Described {
    fn nearness(&self, encoder: &Encoder, embedding: &[f32]) -> Result<f32> {
        if self.embedding.get().is_none() {
            let name = terms(&self.tool.name).join(" ");
            let about =
                if self.tool.description.is_empty() { &name } else { &self.tool.description };
            self.embedding.set(embeddings(encoder, &[about])?.concat()).ok();
        }
        Ok(self.embedding.get().map_or(-1.0, |own| dot(own, embedding)))
    }
}

impl Rivals {
    pub fn new(tools: &[Arc<Tool>], is_taught: impl Fn(&Tool) -> bool) -> Self {
        let describe = |tool: &Arc<Tool>| Described {
            tool: Arc::clone(tool),
            is_taught: is_taught(tool),
            embedding: OnceLock::new(),
        };
        Self(tools.iter().map(describe).collect())
    }

    pub fn is_empty(&self) -> bool {
        self.0.iter().all(|described| described.is_taught)
    }

    /// Whether a text is nearer to an untaught tool than to any taught one.
    pub fn claim(&self, encoder: &Encoder, text: &str, chosen: &str) -> Result<bool> {
        if self.is_empty() {
            return Ok(false);
        }
        let embedding = embeddings(encoder, &[text])?.concat();
        let (mut taught, untaught): (Vec<_>, Vec<_>) =
            self.0.iter().partition(|described| described.is_taught);
        let mut nearest = -1.0f32;
        for rival in untaught {
            nearest = nearest.max(rival.nearness(encoder, &embedding)?);
        }
        // The chosen tool is mostly nearer, and then the others need not be encoded.
        taught.sort_by_key(|described| described.tool.name != chosen);
        for described in taught {
            if described.nearness(encoder, &embedding)? >= nearest {
                return Ok(false);
            }
        }
        Ok(true)
    }
}
