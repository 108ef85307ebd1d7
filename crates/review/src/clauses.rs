//! Which stretches of a sentence are orders, which only give a reason, and which call each order is for.

use std::ops::Range;

use errand_command::Permission;
use errand_mentions::{Kind, Mention, Slot, overlap};

use crate::account::Account;
use crate::effect::{Agreement, ENDING, agreement};
use crate::words::Role::{self, *};
use crate::words::{Word, Words};

/// A clause with any of these could change the order, and so is no aside.
const NOT_IN_AN_ASIDE: [Role; 13] = [
    Negation,
    Exception,
    Contrast,
    Choice,
    Hedge,
    Condition,
    Deferral,
    Repetition,
    Retraction,
    Correction,
    Question,
    Explanation,
    Comment,
];

/// The stretches between pauses, cut again before a reason or a second order.
fn clauses(words: &Words, may_order: &dyn Fn(usize) -> bool) -> Vec<Range<usize>> {
    let opens = |at: &usize| {
        let (word, before) = (&words[*at], &words[at - 1]);
        let next = words[at + 1..].iter().find(|next| !next.is_filler());
        let is_reason = word.is(Because)
            && next.is_some_and(|next| word.is_han || next.is_any(&[Subject, Pronoun, Determiner]));
        let is_statement =
            word.is(Subject) && word.is(Auxiliary) && !before.is_any(&[Because, Join]);
        let is_verb = |at: usize| may_order(at) || words[at].is_kind("carrier");
        let rest = (at + 1..words.len()).take_while(|at| !words[*at].is_any(&[Pause, Join]));
        let is_order = word.is(Join)
            && (rest.clone().any(is_verb) || next.is_some_and(|next| next.is(Question)));
        !word.is_value && (is_reason || is_statement || is_order || words.opens_a_purpose(*at))
            || (before.is(Pause) && !before.is_value)
    };
    let mut starts: Vec<usize> = (1..words.len()).filter(opens).collect();
    starts.insert(0, 0);
    starts.push(words.len());
    starts.windows(2).map(|pair| pair[0]..pair[1]).collect()
}

impl Words {
    /// Whether a word names an action, and is not a noun such as the "list" of "the shopping list".
    fn may_order(&self, at: usize) -> bool {
        let word = &self[at];
        word.is_action()
            && (word.is_han || word.is_value || self.is_opening(at) || !word.is_kind("noun"))
    }

    /// "…to save power", "…to let the van in".
    fn opens_a_purpose(&self, at: usize) -> bool {
        let is_purpose =
            |verb: &Word| !verb.is_value && !verb.is_inflected && verb.is_kind("purpose");
        self[at].text == "to"
            && self.after(at).is_some_and(is_purpose)
            && self.after(at + 1).is_some()
    }

    /// Whether a clause states how things are, by its subject and its verb.
    pub fn is_statement(&self, clause: &Range<usize>) -> bool {
        let Some(first) =
            clause.clone().find(|at| !self[*at].is_filler() && !self[*at].is(Because))
        else {
            return false;
        };
        let (own, subject, rest) =
            (&self[clause.clone()], &self[first], &self[first + 1..clause.end]);
        if subject.is_han {
            let orders = |word: &Word| {
                word.is_any(&[Order, Polite, Question])
                    || (word.is_verb() && word.text.chars().count() > 1)
            };
            return !own.iter().any(orders)
                && (subject.is(Subject)
                    || own.iter().any(|word| word.is_any(&[Statement, Inability, Because])));
        }
        let is_noun = subject.is_any(&[Determiner, Pronoun]);
        let has_copula = rest.iter().any(|word| word.is(Auxiliary)) || self.is_contraction(first);
        // In "my tasks" the last word is no verb.
        let has_verb = rest
            .iter()
            .skip(usize::from(!subject.is(Pronoun)))
            .any(|word| word.is_past() || (word.is_inflected && word.text.ends_with('s')));
        let states = |at: usize| {
            self[at].is(Statement)
                && self.after(at).is_some()
                && (at <= first || is_noun)
                && !self[at].is_verb()
                && !(at < first && self[at].is(Wish))
        };
        self.opens_a_purpose(first)
            || (!subject.is_verb() && clause.clone().any(states))
            || (subject.is(Subject) && !rest.is_empty())
            || (is_noun && has_verb)
            || (subject.is_content()
                && !subject.is_verb()
                && rest.first().is_some_and(Word::is_past)
                && rest.iter().skip(1).any(Word::is_content))
            || (has_copula
                && (is_noun
                    || subject.is_content() && (!subject.is_verb() || rest[0].is(Auxiliary))))
    }
}

/// Whether a clause only gives a reason, in words that could not bear on the call.
fn is_aside(words: &Words, clause: &Range<usize>, account: &Account) -> bool {
    let is_harmless = |at: usize| {
        let word = &words[at];
        let is_choice = |offer: &errand_mentions::Offer| {
            offer.fit == errand_mentions::Fit::Meant && overlap(&offer.span, &word.span)
        };
        // What was done the other way round is a reason: "I ordered it twice".
        let is_about_the_action = match agreement(word, &account.actions) {
            Agreement::Opposite => !word.is_past(),
            own => own == Agreement::Same,
        };
        // "It keeps crashing" and "the wrong size" say nothing of the order.
        let is_ongoing = words.after(at).is_some_and(|next| {
            (word.stem == "keep" && next.text.ends_with("ing"))
                || (word.text == "wrong"
                    && next.is_content()
                    && !account.is_own(next)
                    && !next.is(Comment))
        });
        let is_plain = word.is_filler() || is_ongoing || (word.is_han && word.is(Auxiliary));
        let is_marked = word.is_any(&NOT_IN_AN_ASIDE) && !is_plain;
        let is_a_past_day = |mention: &Mention| {
            matches!(mention.kind, Kind::Date | Kind::Time | Kind::DateTime)
                && words[clause.clone()].iter().any(Word::is_past)
                && !account.call.form.slots().iter().any(Slot::is_occasion)
        };
        !(word.is_value
            || is_marked
            || word.is(QuestionMark)
            || word.keys("units").next().is_some()
            || (word.is_kind("unwanted") && !account.does(ENDING))
            || (is_about_the_action && account.changes())
            || account.mention(word).is_some_and(|mention| !is_a_past_day(mention))
            || account.call.offers.iter().any(is_choice))
    };
    words.is_statement(clause)
        && account.call.form.tool().permission != Permission::Dangerous
        && clause.clone().all(is_harmless)
}

/// Each order of the sentence as the places of its words, with the calls that it is for. Asides are left out.
pub fn orders<'a>(
    words: &Words,
    accounts: &'a [Account<'a>],
) -> Vec<(Vec<usize>, Vec<&'a Account<'a>>)> {
    let may_order = |at: usize| {
        let word = &words[at];
        // A verb that no list has is known by the tool that it asks for.
        let is_own = |account: &Account| {
            !word.is_value && account.profile.name.has(word) && word.is_unlisted()
        };
        words.may_order(at) || (words.is_opening(at) && accounts.iter().any(is_own))
    };
    let all = clauses(words, &may_order);
    let is_reason =
        |clause: &Range<usize>| accounts.iter().all(|account| is_aside(words, clause, account));
    let has_words =
        |clause: &Range<usize>| words[clause.clone()].iter().any(|word| !word.is_filler());
    let (reasons, mut clauses): (Vec<_>, Vec<_>) = all.iter().cloned().partition(is_reason);
    // An aside stands beside an order that is whole without it.
    if !reasons.is_empty() && !clauses.iter().any(has_words) {
        clauses = all;
    }
    let mut orders: Vec<(Vec<usize>, Vec<&Account>)> = Vec::new();
    for clause in clauses {
        let asks =
            |places: &[usize]| places.iter().any(|at| may_order(*at) || words[*at].is(Question));
        let places: Vec<usize> = clause.collect();
        match orders.last_mut() {
            Some((last, _)) if accounts.len() == 1 || !asks(last) || !asks(&places) => {
                last.extend(places)
            }
            _ => orders.push((places, Vec::new())),
        }
    }
    for account in accounts {
        let misfit = |(places, taken): &&mut (Vec<usize>, Vec<&Account>)| {
            let is_elsewhere = |value: &&errand_mentions::Traced| {
                value.span.is_some()
                    && !places.iter().any(|at| {
                        account.value_at(*at).is_some_and(|own| std::ptr::eq(own, *value))
                    })
            };
            let faults = places.iter().filter(|at| account.fault(**at).is_some()).count();
            (account.call.values.iter().filter(is_elsewhere).count(), faults, taken.len())
        };
        if let Some((_, taken)) = orders.iter_mut().min_by_key(misfit) {
            taken.push(account);
        }
    }
    for (_, taken) in orders.iter_mut().filter(|(_, taken)| taken.is_empty()) {
        taken.extend(accounts);
    }
    orders
}
