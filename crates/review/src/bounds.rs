//! "Under 30", "older than a week": whether a bound points the way that its param does.

use errand_mentions::Traced;

use crate::account::Account;
use crate::tools::Param;
use crate::words::{Role, Word};

pub const BOUNDS: [Role; 4] = [Role::Least, Role::Most, Role::Older, Role::Newer];

impl<'a> Account<'a> {
    /// The value that a bound is for. It may follow its value: "30 or less", 30以下.
    pub fn bounded(&self, at: usize) -> Option<&'a Traced> {
        let word = &self.words[at];
        let before = self.value_at(at.wrapping_sub(1)).filter(|value| !self.is_text(value));
        let may_follow =
            word.is_han || word.text.starts_with("or ") || self.words.after(at).is_none();
        before.filter(|_| may_follow).or_else(|| self.value_at(self.linked(at)?))
    }

    pub fn bound_agrees(&self, word: &Word, value: &Traced) -> bool {
        let Some((_, param)) = self.slot(value) else { return false };
        let is_named = |key| param.bounds.is_empty() && param.is(key);
        let is_delay = word.text == "after" && self.takes_a_delay(param);
        // An age is a length of time, and a time is older when it is less.
        let as_age = if value.value.is_number() {
            [Role::Least, Role::Most]
        } else {
            [Role::Most, Role::Least]
        };
        param.bounds.iter().any(|bound| word.is(*bound))
            || (word.is(Role::Older) && param.bounds.contains(&as_age[0]))
            || (word.is(Role::Newer) && param.bounds.contains(&as_age[1]))
            || (word.is(as_age[0])
                && param.bounds.contains(&Role::Older)
                && !word.is(Role::Condition))
            || (word.is(Role::Least) && (is_named("start") || is_delay))
            || (word.is(Role::Most) && is_named("end"))
            || (word.is(Role::Newer) && param.bounds.is_empty() && !self.changes())
    }

    pub fn takes_a_delay(&self, param: &Param) -> bool {
        param.is("delay") || self.profile.name.means("params", "delay")
    }

    /// Whether a param that is named as a bound has a value that the sentence does not give as one.
    pub fn has_a_bare_bound(&self) -> bool {
        let is_bare = |value: &Traced| {
            let Some((_, param)) = self.slot(value).filter(|_| value.span.is_some()) else {
                return false;
            };
            let is_bound =
                |key: &&'static str| param.is(key) && !self.profile.name.means("params", key);
            let says = |word: &Word| word.is_any(&BOUNDS) && self.bound_agrees(word, value);
            ["least", "most", "older", "newer"].iter().any(is_bound) && !self.words.iter().any(says)
        };
        let is_range = self.filled().filter(|param| !param.bounds.is_empty()).count() > 1;
        !is_range && !self.is_taught() && self.call.values.iter().any(is_bare)
    }
}
