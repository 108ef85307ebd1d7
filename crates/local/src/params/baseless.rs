//! Written values that nothing in the request can have given, however sure the model is of them.

use errand_mentions::{Kind, Support, Takes, Traced, contains};

use super::WrittenCall;

impl WrittenCall<'_> {
    pub(super) fn is_baseless(&self, traced: &Traced) -> bool {
        let Some(index) = traced.slot else { return false };
        match traced.support {
            Support::Copied => self.repeats_another(traced) || self.is_the_order_itself(traced),
            Support::Composed if self.menu.origin(index, &traced.value).is_none() => {
                self.is_made_up(traced, index)
            }
            _ => false,
        }
    }

    /// Words give one param of a call its value: one that they were offered to, else a required one,
    /// else the first.
    fn repeats_another(&self, traced: &Traced) -> bool {
        let same = self.call.values.iter().filter(|other| other.span == traced.span);
        let claim = |one: &&Traced| {
            (one.support == Support::Copied, !self.profile.form.requires(&one.param))
        };
        same.min_by_key(claim).is_some_and(|first| first.param != traced.param)
    }

    /// "Text Ana" is no message for Ana.
    fn is_the_order_itself(&self, traced: &Traced) -> bool {
        traced.span.as_ref().filter(|span| span.start == 0).is_some_and(|span| {
            self.call.spans().any(|other| other.start > 0 && contains(span, other))
        })
    }

    fn is_made_up(&self, traced: &Traced, index: usize) -> bool {
        let slot = &self.profile.form.slots()[index];
        let input = self.input;
        let is_choice = slot.choices().contains(&traced.value);
        let mut numbers = input.strong_mentions().filter(|mention| mention.kind == Kind::Number);
        let leaves_a_number = numbers.any(|mention| !self.call.takes(&mention.span));
        match traced.value.as_str() {
            // "Silence" may mean 0, and no words that are no number mean 5.
            None => {
                self.judges.toolset.tools.changes(self.profile.form.tool())
                    && !is_choice
                    && traced.value.as_f64().is_some_and(|one| one != 0.0)
            }
            // "Pump 3" is not `pump_12`.
            Some(name) if is_choice => {
                leaves_a_number && name.contains(|one: char| one.is_ascii_digit())
            }
            Some(_) => {
                slot.takes == [Takes::Text]
                    && input.context.is_empty()
                    && self.menu.spare.is_empty()
                    && !self.has_offer(index)
                    && input.sentence.mentions().is_empty()
            }
        }
    }
}
