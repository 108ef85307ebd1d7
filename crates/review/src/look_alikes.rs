//! Tools that no plain order can tell apart, which `doctor` warns of.

use std::sync::Arc;

use errand_command::Tool;

use crate::description::affirmed;
use crate::tools::Tools;
use crate::vocabulary::Vocabulary;
use crate::words::{Role, Word};

impl Tools {
    /// The pairs of tools that do the same to the same things, and need the same kinds of value.
    pub fn look_alikes(&self) -> Vec<[&str; 2]> {
        let pairs = self
            .all()
            .enumerate()
            .flat_map(|(at, one)| self.all().skip(at + 1).map(move |other| (one, other)));
        pairs
            .filter(|(one, other)| self.covers(one, other) && self.covers(other, one))
            .map(|(one, other)| [one.name.as_str(), other.name.as_str()])
            .collect()
    }

    fn covers(&self, one: &Arc<Tool>, other: &Arc<Tool>) -> bool {
        let (own, theirs) = (self.profile(one), self.profile(other));
        let needs = |tool: &Tool| {
            self.slots(tool).iter().filter(|slot| slot.is_required).map(|slot| &slot.takes)
        };
        let is_within = |words: &[Word], known: &Vocabulary| {
            !words.is_empty() && words.iter().all(|word| !word.is_content() || known.has(word))
        };
        own.effect.actions.iter().any(|action| theirs.effect.actions.contains(action))
            && needs(one).eq(needs(other))
            && own.name_words.has(Role::All) == theirs.name_words.has(Role::All)
            && (is_within(&own.effect.nouns, &Vocabulary::of(&theirs.effect.nouns))
                || is_within(&affirmed(&one.description), &theirs.own))
    }
}
