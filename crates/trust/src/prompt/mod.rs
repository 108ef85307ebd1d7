//! The fixed part of a system prompt, learnt from an app's prompts with none of their text kept.
//!
//! A prompt that fits a known template has that template's id. Any other is its own fixed part, and
//! leaves a sketch. When enough sketches differ in the same places, they make a template.

mod gaps;
mod template;
mod token;

use jiff::civil::Date;
use serde::{Deserialize, Serialize};

use self::gaps::{Aligned, Mark, mark};
use self::template::Template;
use self::token::{Token, tokens};
use crate::digest;

/// The prompt must have changed this often before any place counts as always differing.
const CHANGES_TO_LEARN: usize = 8;
const MOST_SKETCHES: usize = 16;
/// More sketches than this of one prompt would tell nothing new.
const MOST_REPEATS: usize = 3;
const MOST_TEMPLATES: usize = 32;
const MOST_TOKENS: usize = 16_000;

#[derive(Clone, Debug, Serialize, Deserialize)]
struct Sketch {
    id: String,
    /// Each mark as one character.
    marks: String,
    /// No template has been made from it.
    is_fresh: bool,
}

impl Sketch {
    fn new(id: String, marks: &[Mark]) -> Self {
        let sign =
            |[kind, hash]: &Mark| char::from_u32(256 + kind.ilog2() * 256 + u32::from(*hash));
        Self { id, marks: marks.iter().filter_map(sign).collect(), is_fresh: true }
    }

    fn marks(&self) -> Vec<Mark> {
        let mark = |sign: char| [1 << ((sign as u32 / 256).wrapping_sub(1) % 8), sign as u8];
        self.marks.chars().map(mark).collect()
    }
}

pub(crate) struct FixedPart {
    pub id: String,
    /// There is something to learn from the prompt.
    pub is_news: bool,
}

/// The system prompts that have come with one set of tools.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(default)]
pub(crate) struct Prompts {
    /// Oldest first, so that a prompt stays with the proof that it has had.
    templates: Vec<Template>,
    /// One for each time that the prompt changed to one with no template, oldest first.
    sketches: Vec<Sketch>,
    /// How many there have been since a template was last looked for.
    unexamined: usize,
}

fn today() -> Date {
    jiff::Timestamp::now().to_zoned_datetime(jiff::tz::TimeZone::UTC).date()
}

impl Prompts {
    pub fn has_templates(&self) -> bool {
        !self.templates.is_empty()
    }

    pub fn recognise(&self, prompt: &str) -> FixedPart {
        self.fixed_part(&tokens(prompt, today()))
    }

    fn fixed_part(&self, tokens: &[Token]) -> FixedPart {
        if let Some(template) = self.templates.iter().find(|template| template.matches(tokens)) {
            return FixedPart { id: template.id(), is_news: false };
        }
        let id = digest(tokens.iter().map(|token| token.hash.to_le_bytes()));
        let is_news = tokens.len() <= MOST_TOKENS
            && self.sketches.last().is_none_or(|last| last.id != id)
            && self.sketches.iter().filter(|sketch| sketch.id == id).count() < MOST_REPEATS;
        FixedPart { id, is_news }
    }

    pub fn learn(&mut self, prompt: &str) {
        let tokens = tokens(prompt, today());
        let FixedPart { id, is_news: true } = self.fixed_part(&tokens) else { return };
        let marks: Vec<Mark> = tokens.iter().map(mark).collect();
        let mut sketch = Sketch::new(id, &marks);
        self.unexamined += 1;
        let fresh = self.sketches.iter().filter(|sketch| sketch.is_fresh).count() + 1;
        // Comparing is dear, and some apps' prompts never yield a template.
        let is_time = fresh < MOST_SKETCHES || self.unexamined >= 4;
        if fresh >= CHANGES_TO_LEARN && is_time {
            self.unexamined = 0;
            sketch.is_fresh = !self.make_template(&tokens, &marks);
        }
        self.sketches.push(sketch);
        self.sketches.drain(..self.sketches.len().saturating_sub(MOST_SKETCHES));
    }

    /// The fresh sketches that went into a template go. The caller keeps one in their place, so that
    /// a name which changes only from one visitor to the next is seen to differ too.
    fn make_template(&mut self, tokens: &[Token], marks: &[Mark]) -> bool {
        let earlier: Vec<Vec<Mark>> = self.sketches.iter().map(Sketch::marks).collect();
        let aligned: Vec<_> = earlier.iter().map(|one| Aligned::new(marks, one)).collect();
        let is_used =
            self.sketches.iter().zip(&aligned).map(|(one, it)| one.is_fresh && it.is_some());
        let is_used: Vec<bool> = is_used.collect();
        let gaps = gaps::find(marks, &Vec::from_iter(aligned.into_iter().flatten()));
        let template = Template::new(tokens, &gaps);
        let changes = is_used.iter().filter(|is_used| **is_used).count() + 1;
        if changes < CHANGES_TO_LEARN || gaps.is_empty() || !template.matches(tokens) {
            return false;
        }
        match self.templates.iter_mut().find(|old| old.id() == template.id()) {
            Some(old) => old.widen(&template),
            None => self.templates.push(template),
        }
        self.templates.drain(..self.templates.len().saturating_sub(MOST_TEMPLATES));
        let mut is_used = is_used.into_iter();
        self.sketches.retain(|_| is_used.next() != Some(true));
        true
    }
}
