//! What a hosted model or a person decided, kept to teach a student with.

pub(crate) mod sqlite;

use crate::Result;

/// The most sets that are kept for a model's lessons alone. Any client can bring a new one.
pub const MOST_UNTENDED_SETS: usize = 64;

/// A sentence, and the commands that it means.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Lesson {
    /// The store gives it. A later lesson has a higher one.
    pub id: i64,
    pub set: String,
    /// The sentence after normalising.
    pub sentence: String,
    pub scene: Option<String>,
    /// The sentence as it was given.
    pub input: String,
    /// The clock that it was read by, if that matters.
    pub now: Option<String>,
    /// The commands, as JSON. With none, no tool serves it.
    pub commands: String,
    /// A digest of the names of the tools that there were to choose from.
    pub choice: String,
    /// A person gave it, and not a model.
    pub is_correction: bool,
    /// A person gave the file that it was in.
    pub is_imported: bool,
    pub is_private: bool,
    /// Its request had, or may have had, a system prompt or history.
    pub has_context: bool,
    /// The sentence as a phrase with slots, if a person confirmed that it holds with any values.
    pub wording: Option<String>,
    /// What a local model proposed in the place of these commands, as JSON.
    pub proposal: Option<String>,
    /// The session that it came from. Of several, a read gives the first.
    pub session: Option<String>,
    /// A student has been trained since it was kept.
    pub is_taught: bool,
    pub unix_seconds: i64,
}

impl Lesson {
    /// Whether this stays when a later one comes for the same set, sentence and scene.
    fn outlasts(&self, later: &Self) -> bool {
        let says_the_same = (&self.commands, &self.choice) == (&later.commands, &later.choice)
            && self.is_private >= later.is_private
            && self.has_context <= later.has_context
            && !later.is_imported;
        !later.is_correction && (self.is_correction || says_the_same)
    }
}

/// The tools that some lessons are for.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct StoredSet {
    pub id: String,
    /// The tools or their files, as JSON.
    pub definition: String,
}

/// How many lessons a set has.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct LessonCounts {
    pub set: String,
    pub taught: usize,
    /// Those that no student has been trained on.
    pub waiting: usize,
    pub waiting_corrections: usize,
}

/// Lessons, one for each set, sentence and scene.
pub trait Lessons {
    /// Keeps all or none, with their sets, and gives the id of the lesson that now stands for each.
    ///
    /// A model's lesson never replaces a correction. Past `capacity` in a set, the oldest of a
    /// model's go, and never a correction. Sets that hold only a model's own answers, and were never
    /// taught, are bounded too.
    fn keep_lessons(
        &self,
        sets: &[StoredSet],
        lessons: &[Lesson],
        capacity: usize,
    ) -> Result<Vec<i64>>;
    /// The latest correction of the sentence, made in this scene or in none.
    fn correction(&self, set: &str, sentence: &str, scene: Option<&str>) -> Result<Option<Lesson>>;
    /// The set's lessons that have a wording, newest first.
    fn wordings(&self, set: &str) -> Result<Vec<Lesson>>;
    /// Adds a local model's differing proposal to a recent lesson, and says whether there was one.
    fn note_proposal(&self, set: &str, input: &str, proposal: &str) -> Result<bool>;
    /// One for each set that has lessons.
    fn lesson_counts(&self) -> Result<Vec<LessonCounts>>;
    /// The lessons of one set or of all, oldest first.
    fn lessons(&self, set: Option<&str>) -> Result<Vec<Lesson>>;
    /// Every set, by id.
    fn tool_sets(&self) -> Result<Vec<StoredSet>>;
    /// Notes that a student was trained on the set's lessons up to this id.
    fn mark_taught(&self, set: &StoredSet, last: i64) -> Result<()>;
    /// Gives the number that went. A set that was never taught goes with its last lesson.
    fn forget_lessons(&self, ids: &[i64]) -> Result<usize>;
}
