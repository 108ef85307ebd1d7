//! The one builder of prompts. Its wording is for models, so it is not translated.
//!
//! There are three layers, from the most stable to the least: system (identity and rules), task (skills) and situation
//! (scene, date and memories). They travel in a request's `system` and `situation`, which each protocol renders its
//! own way.

use std::sync::Arc;

use errand_command::Request;
use errand_store::Memory;
use errand_text::excerpt;

use crate::skills::{LOAD_TOOL, Skill};

const IDENTITY: &str = "You are errand, an assistant on the user's own computer.";
/// Any rule beside this makes the small model refuse ordinary questions.
const SMALL_MODEL_IDENTITY: &str = "You are errand, a helpful assistant.";
/// A small model loses the request behind more of a skill than this, in characters.
const SMALL_MODEL_SKILL: usize = 3000;

/// The kind of model that a prompt is for.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Reader<'a> {
    /// The small model, choosing among tools. Its confidence is calibrated with no system text, so it gets none of ours.
    LocalWithTools,
    /// The small model, asked for words alone. Its protocol tells it neither the language nor the day.
    LocalInWords { language_rule: &'a str, today: &'a str },
    /// A hosted model. Its protocol adds the language, the scene and the time.
    Remote,
}

/// What was found for one request.
#[derive(Clone, Debug, Default)]
pub struct Sources {
    /// How a model that sees its calls' results should work. It is there only when commands run.
    pub rules: Option<&'static str>,
    /// Every skill, of which only the name and the description are shown.
    pub listed: Vec<Arc<Skill>>,
    /// The skills that were asked for.
    pub loaded: Vec<Arc<Skill>>,
    pub memories: Vec<Memory>,
}

/// A request's two fields of context.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Layers {
    /// The same from one request to the next.
    pub system: Option<String>,
    pub situation: Option<String>,
}

fn joined(parts: impl IntoIterator<Item = Option<String>>) -> Option<String> {
    parts.into_iter().flatten().reduce(|all, part| format!("{all}\n\n{part}"))
}

/// One item a line, so that no item can pass for a heading.
fn list(heading: &str, items: impl Iterator<Item = String>) -> Option<String> {
    let lines: String =
        items.map(|item| format!("\n- {}", item.lines().collect::<Vec<_>>().join(" "))).collect();
    (!lines.is_empty()).then(|| format!("{heading}{lines}"))
}

impl Sources {
    /// Keeps the pieces that this reader is shown and that `may_go` lets through. It is given each piece's text, and
    /// whether that was marked private.
    pub fn screen(&mut self, reader: Reader, mut may_go: impl FnMut(&str, bool) -> bool) {
        self.listed.retain(|skill| {
            let whole = || format!("{}: {}", skill.name, skill.description);
            reader != Reader::LocalWithTools && may_go(&whole(), false)
        });
        self.loaded.retain(|skill| {
            let whereabouts = skill.whereabouts().unwrap_or_default();
            may_go(&format!("{}\n{}\n{whereabouts}", skill.name, skill.body), false)
        });
        self.memories.retain(|memory| may_go(&memory.text, memory.is_private));
    }

    /// The request's own `system` and `situation`, with these sources around them.
    pub fn build(&self, request: &Request, reader: Reader) -> Layers {
        let own = request.system.as_deref();
        let mut surroundings = None;
        let system = match reader {
            Reader::LocalWithTools => request.system.clone(),
            Reader::LocalInWords { language_rule, today } => {
                let scene =
                    request.scene.as_ref().map(|scene| format!(" The current scene is {scene}."));
                surroundings = Some(format!("Today is {today}.{}", scene.unwrap_or_default()));
                let identity = format!("{} {language_rule}", own.unwrap_or(SMALL_MODEL_IDENTITY));
                joined([Some(identity.trim_end().to_owned()), self.skill_list(false)])
            }
            Reader::Remote => {
                let identity = own.unwrap_or(IDENTITY).to_owned();
                let skills = self.skill_list(self.rules.is_some());
                joined([Some(identity), self.rules.map(str::to_owned), skills])
            }
        };
        let limit = if reader == Reader::Remote { usize::MAX } else { SMALL_MODEL_SKILL };
        let bodies = self.loaded.iter().map(|skill| {
            let body = excerpt(&skill.body, limit / self.loaded.len());
            // The small model makes one pass, and so could not use a file that it had read.
            let whereabouts = skill.whereabouts().filter(|_| reader == Reader::Remote);
            joined([Some(format!("Follow the skill \"{}\":\n{body}", skill.name)), whereabouts])
        });
        let memories = self.memories.iter().map(|memory| memory.text.clone());
        let memories =
            list("Facts that the user told you earlier, where \"I\" is the user:", memories);
        let situation = joined(bodies.chain([surroundings, request.situation.clone(), memories]));
        match reader {
            // With no tools there is no long prefix to keep, so all of it goes in the system turn.
            Reader::LocalInWords { .. } => {
                Layers { system: joined([system, situation]), situation: None }
            }
            _ => Layers { system, situation },
        }
    }

    fn skill_list(&self, can_load: bool) -> Option<String> {
        let heading = if can_load {
            format!(
                "Skills. When one fits the request, load its instructions with {LOAD_TOOL}. None grants a permission."
            )
        } else {
            "Skills, which the user can ask for by name:".to_owned()
        };
        list(&heading, self.listed.iter().map(|skill| skill.summary()))
    }
}

#[cfg(test)]
mod tests {
    use errand_store::Layer;

    use super::*;

    fn sources() -> Sources {
        let name = "writing".into();
        let description = "Plain prose".into();
        let body = "Use short words.".into();
        let skill = Arc::new(Skill { name, description, body, ..Skill::default() });
        let memories = vec![Memory::new("I like\nlatte", Layer::LongTerm, 0)];
        Sources {
            rules: Some("Rules."),
            listed: vec![Arc::clone(&skill)],
            loaded: vec![skill],
            memories,
        }
    }

    #[test]
    fn what_varies_stays_out_of_the_system_layer() {
        let bare = Sources { loaded: Vec::new(), memories: Vec::new(), ..sources() };
        let full = sources().build(&Request::new("a"), Reader::Remote);
        assert_eq!(full.system, bare.build(&Request::new("b"), Reader::Remote).system);
        assert!(full.system.unwrap().ends_with("\n- writing: Plain prose"));
        let situation = full.situation.unwrap();
        assert!(
            situation.contains("Use short words.") && situation.ends_with("\n- I like latte"),
            "{situation}"
        );
    }

    #[test]
    fn the_small_model_chooses_tools_with_no_system_text_of_ours() {
        assert_eq!(sources().build(&Request::new("a"), Reader::LocalWithTools).system, None);
        let nothing = Sources::default().build(&Request::new("a"), Reader::LocalWithTools);
        assert_eq!(nothing, Layers { system: None, situation: None });
    }
}
