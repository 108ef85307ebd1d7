//! The reasons for which calls must not stand, whatever tier wrote them.

mod leftover;
mod roles;
mod strangers;
#[cfg(test)]
mod tests;

use errand_command::Cause;

pub use self::leftover::{Leftover, LeftoverKind};
use crate::cue::words::{Words, any};
use crate::{
    Action, Agreement, Aligned, Cue, CueKind, Fit, Kind, Sentence, Span, Support, Traced, contains,
    cues, overlap,
};

/// What a sentence says outside the values of some calls.
#[derive(Clone, Debug)]
pub struct Rest {
    /// The spans that are data, and so neither ask nor forbid.
    pub values: Vec<Span>,
    /// The sentence without them.
    pub text: String,
    pub cues: Vec<Cue>,
    pub action: Action,
    pub leftovers: Vec<Leftover>,
}

/// Why these calls are not what the sentence asks for, if code alone can tell.
pub fn review(sentence: &Sentence, calls: &[Aligned]) -> Option<Cause> {
    Rest::of(sentence, calls).objection(sentence, calls)
}

/// A text with these spans taken out.
pub fn without(text: &str, spans: &[Span]) -> String {
    let mut spans = spans.to_vec();
    spans.sort_by_key(|span| span.start);
    let mut rest = String::new();
    let mut at = 0;
    for span in spans {
        rest.push_str(text.get(at..span.start).unwrap_or_default());
        at = at.max(span.end);
    }
    rest.push_str(&text[at..]);
    rest.split_whitespace().collect::<Vec<_>>().join(" ")
}

fn values<'a>(calls: &'a [Aligned]) -> impl Iterator<Item = (&'a Aligned<'a>, &'a Traced)> {
    calls.iter().flat_map(|call| call.values.iter().map(move |traced| (call, traced)))
}

fn within(traced: &Traced, scope: &Span) -> bool {
    traced.span.as_ref().is_some_and(|span| overlap(span, scope))
}

impl Rest {
    pub fn of(sentence: &Sentence, calls: &[Aligned]) -> Self {
        let text = sentence.text();
        let quoted = sentence
            .mentions()
            .iter()
            .filter(|one| matches!(one.kind, Kind::Quotation | Kind::Literal));
        let quoted: Vec<Span> = quoted.map(|mention| mention.span.clone()).collect();
        let taken: Vec<Span> = calls.iter().flat_map(Aligned::spans).cloned().collect();
        // A copy is data only once something has asked for it: "don't …" cannot hide in a value that
        // starts the sentence.
        let opening = text.len() - text.trim_start().len();
        let is_data = |traced: &Traced, span: &Span| {
            traced.support != Support::Copied || span.start > opening
        };
        let data = values(calls)
            .filter_map(|(_, traced)| traced.span.clone().filter(|span| is_data(traced, span)));
        let data: Vec<Span> = data.chain(quoted).collect();
        let cues = cues(text, &data);
        Self {
            text: without(text, &taken),
            action: Action::of_text(text, &data),
            leftovers: leftover::find(sentence, calls, &cues),
            values: taken,
            cues,
        }
    }

    fn cues_of(&self, kind: CueKind) -> impl Iterator<Item = &Cue> {
        self.cues.iter().filter(move |cue| cue.kind == kind)
    }

    fn leaves(&self, kind: LeftoverKind) -> bool {
        self.leftovers.iter().any(|leftover| leftover.kind == kind)
    }

    /// The gravest reason, if there is one.
    pub fn objection(&self, sentence: &Sentence, calls: &[Aligned]) -> Option<Cause> {
        let text = sentence.text();
        let changes = calls.iter().any(|call| call.changes);
        let has_fit =
            |fit| values(calls).any(|(_, traced)| traced.support == Support::Offered(fit));
        let mut conditions = self.cues_of(CueKind::Condition);
        let checks = [
            (Cause::Retracted, self.is_taken_back(calls)),
            (
                Cause::Prohibition,
                self.cues_of(CueKind::Prohibition).any(|cue| self.forbids(text, cue, calls)),
            ),
            (Cause::Question, self.only_asks(text, calls)),
            (Cause::Exception, self.cues_of(CueKind::Exception).any(|cue| ignores(cue, calls))),
            (Cause::Condition, changes && conditions.any(|cue| !is_taken_up(text, cue, calls))),
            (Cause::Deferred, changes && self.cues_of(CueKind::Deferral).next().is_some()),
            (Cause::Deferred, changes && self.leaves(LeftoverKind::Time)),
            (Cause::OtherAction, calls.iter().any(|call| self.opposes(call, calls.len()))),
            (Cause::Relative, calls.iter().any(|call| self.mistakes_the_amount(text, call))),
            (Cause::OutOfRange, has_fit(Fit::OutOfRange)),
            (Cause::Ambiguous, has_fit(Fit::Ambiguous)),
            (Cause::Ambiguous, calls.iter().any(|call| roles::are_confused(sentence, call))),
            (Cause::Leftover, changes && self.leftovers.iter().any(|leftover| leftover.is_grave)),
        ];
        checks.into_iter().find(|(_, holds)| *holds).map(|(cause, _)| cause)
    }

    /// What speaks against the calls and is not enough to decline them.
    pub fn doubt(&self, calls: &[Aligned]) -> Option<Cause> {
        if calls.iter().any(|call| self.action.against(call.action) == Agreement::Different) {
            return Some(Cause::OtherAction);
        }
        self.leftovers.first().map(|_| Cause::Leftover)
    }

    /// A correction that follows an order must give the one call a value.
    fn is_taken_back(&self, calls: &[Aligned]) -> bool {
        let is_heeded =
            |cue: &Cue| calls.len() == 1 && values(calls).any(|(_, one)| within(one, &cue.scope));
        let mut corrections = self.cues_of(CueKind::Correction).filter(|cue| cue.span.start > 0);
        self.cues_of(CueKind::Retraction).next().is_some()
            || (!calls.is_empty() && corrections.any(|cue| !is_heeded(cue)))
    }

    /// Whether the words outside a cue's scope ask for this call by themselves.
    fn orders_besides(&self, text: &str, scope: &Span, call: &Aligned) -> bool {
        let hidden: Vec<Span> = self.values.iter().chain([scope]).cloned().collect();
        let action = Action::of_text(text, &hidden);
        let agrees = matches!(action.against(call.action), Agreement::Same | Agreement::Unknown);
        action != Action::default() && !action.only_reads() && agrees
    }

    fn forbids(&self, text: &str, cue: &Cue, calls: &[Aligned]) -> bool {
        let scope = &cue.scope;
        let is_all = !without(text, std::slice::from_ref(scope)).contains(char::is_alphanumeric);
        let is_forbidden = |call: &Aligned| {
            // "No need for a garage" is `garage: false`.
            let is_named = call.values.iter().any(|one| within(one, scope) && one.value != false);
            if !call.changes {
                return is_all || is_named;
            }
            let inside = Action::of_text(&text[scope.clone()], &[]);
            let mut spared = call
                .offers
                .iter()
                .filter(|offer| offer.fit == Fit::Meant && contains(scope, &offer.span));
            let is_avoided = |slot: usize| call.values.iter().any(|one| one.slot == Some(slot));
            let is_about_it = match spared.clone().next() {
                Some(_) => !spared.all(|offer| is_avoided(offer.slot)),
                None => inside.against(call.action) == Agreement::Same,
            };
            is_named || is_about_it || !self.orders_besides(text, scope, call)
        };
        if calls.is_empty() { is_all } else { calls.iter().any(is_forbidden) }
    }

    fn only_asks(&self, text: &str, calls: &[Aligned]) -> bool {
        let kinds = [CueKind::YesNoQuestion, CueKind::OpenQuestion, CueKind::HowQuestion];
        let mut questions = self.cues.iter().filter(|cue| kinds.contains(&cue.kind));
        questions.any(|cue| {
            calls.iter().any(|call| call.changes && !self.orders_besides(text, &cue.scope, call))
        })
    }

    /// With several calls, the sentence has several verbs, and only the opposite one is sure to be wrong.
    fn opposes(&self, call: &Aligned, calls: usize) -> bool {
        match self.action.against(call.action) {
            Agreement::Opposite => true,
            Agreement::Different => calls == 1 && call.changes && self.action.changes(),
            _ => false,
        }
    }

    /// "Up by 5" for a param that is a level, or "up to 50" for one that is a step.
    fn mistakes_the_amount(&self, text: &str, call: &Aligned) -> bool {
        let slot = |traced: &Traced| traced.slot.map(|slot| &call.form.slots()[slot]);
        let numbers =
            || call.values.iter().filter(|one| one.value.is_number() && one.span.is_some());
        let is_step = |one: &Traced| {
            call.action.is_relative() || slot(one).is_some_and(|slot| slot.is_step())
        };
        let is_by =
            |one: &Traced| self.cues_of(CueKind::Relative).any(|cue| within(one, &cue.scope));
        let is_to = |one: &Traced| {
            let before = Words::new(&text[..one.span.as_ref().map_or(0, |span| span.start)], &[]);
            before.follows(before.len(), any!("to|到|至|为|成"))
        };
        let sets_a_level = call.changes && call.action.is_general();
        let are_all_levels =
            numbers().next().is_some() && numbers().all(|one| is_step(one) && is_to(one));
        (sets_a_level && numbers().any(|one| is_by(one) && !is_step(one)))
            || (call.changes && are_all_levels)
    }
}

/// Whether the calls act on what is excepted, or on everything without a way to spare it.
fn ignores(cue: &Cue, calls: &[Aligned]) -> bool {
    let inside: Vec<_> = values(calls).filter(|(_, one)| within(one, &cue.scope)).collect();
    let spares = |(call, one): &(&Aligned, &Traced)| {
        one.value == false || one.slot.is_some_and(|slot| call.form.slots()[slot].is_exclusion())
    };
    if !inside.is_empty() {
        return !inside.iter().all(spares);
    }
    // Calls that name each of the others keep the exception.
    let names_the_rest = |call: &Aligned| {
        let excepted = || call.offers.iter().filter(|offer| contains(&cue.scope, &offer.span));
        excepted().next().is_some_and(|offer| {
            let all = call.form.slots()[offer.slot].choices();
            let is_settled = |value: &serde_json::Value| {
                excepted().any(|offer| offer.value == *value)
                    || values(calls).any(|(_, one)| one.value == *value)
            };
            !all.is_empty() && all.iter().all(is_settled)
        })
    };
    !calls.iter().all(names_the_rest)
}

/// Whether a value holds all that a condition says: "after 5 pm", or a `when` of "I get home".
fn is_taken_up(text: &str, cue: &Cue, calls: &[Aligned]) -> bool {
    let holds = |(call, one): &(&Aligned, &Traced)| {
        let is_time = one.slot.is_some_and(|slot| call.form.slots()[slot].is_occasion());
        within(one, &cue.scope) && (is_time || one.value.is_number())
    };
    let held: Vec<Span> =
        values(calls).filter(holds).filter_map(|(_, one)| one.span.clone()).collect();
    let outside = [0..cue.scope.start, cue.span.clone(), cue.scope.end..text.len()];
    !held.is_empty()
        && errand_text::rank::terms(&without(text, &[held, outside.to_vec()].concat())).len() < 2
}
