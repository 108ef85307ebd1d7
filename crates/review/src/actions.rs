//! What a call does, once its values have had their say.

use errand_mentions::Traced;

use crate::account::Account;
use crate::effect::{STEPS, opposite};
use crate::tools::value_actions;
use crate::words::Word;

impl Account<'_> {
    /// The tool's actions, but where a param chooses among them, only the one that its value names.
    pub fn actions_of_call(&self) -> Vec<String> {
        let mut actions = self.profile.effect.actions.clone();
        for value in self.call.values.iter().filter(|_| self.changes()) {
            let Some((slot, param)) = self.slot(value) else { continue };
            let is_two_way = |action: &&String| {
                opposite(action).is_some_and(|other| actions.iter().any(|own| own == other))
            };
            let named = param.name_words.iter().flat_map(Word::actions).next();
            let (chosen, is_forward) = match (value.value.as_bool(), value.value.as_f64()) {
                (Some(flag), _)
                    if param.is("switch") && named.is_none_or(|named| named == "on") =>
                {
                    (actions.iter().find(is_two_way).map_or("on", String::as_str), flag)
                }
                (Some(flag), _) if let Some(named) = named => (named, flag),
                (_, Some(step)) if slot.is_signed() && (slot.is_step() || self.is_a_step()) => {
                    ("raise", step >= 0.0)
                }
                _ => {
                    actions.retain(|action| !param.choice_actions.contains(action));
                    actions.extend(
                        value_actions(&value.value)
                            .into_iter()
                            .filter(|_| !param.choice_actions.is_empty()),
                    );
                    if value.value == "up" || value.value == "down" {
                        actions.retain(|action| {
                            action != if value.value == "up" { "lower" } else { "raise" }
                        });
                    }
                    continue;
                }
            };
            let (forward, back) = (Some(chosen.to_owned()), opposite(chosen).map(str::to_owned));
            let (done, undone) = if is_forward { (forward, back) } else { (back, forward) };
            actions.retain(|action| Some(action) != undone.as_ref());
            // A flag such as `create` that is off only leaves something undone.
            actions.extend(done.filter(|done| {
                is_forward || !["delete", "remove", "cancel"].contains(&done.as_str())
            }));
        }
        actions
    }

    pub fn does(&self, actions: &[&str]) -> bool {
        self.actions.iter().any(|own| actions.contains(&own.as_str()))
    }

    /// The tool takes an amount of change, and not a level.
    pub fn is_a_step(&self) -> bool {
        let does = |actions: &[&str]| {
            self.profile.effect.actions.iter().any(|own| actions.contains(&own.as_str()))
        };
        let is_step = |value: &Traced| self.slot(value).is_some_and(|(slot, _)| slot.is_step());
        let takes_a_level = self.filled().any(|param| param.is("level"));
        (does(STEPS) && !does(&["set"]) && !takes_a_level) || self.call.values.iter().any(is_step)
    }
}
