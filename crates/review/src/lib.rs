//! Tiers propose, and this crate decides. Internal to errand: no stability is promised. It has no model and no I/O.
//!
//! A command stands only if it accounts for every word of its sentence: as a value, as one of the tool's own words,
//! as a link that agrees with its param, or as a neutral word. So "almost", "either" and "nicht" need no rule. They are
//! words that nothing explains.
//!
//! Read `account` first: it holds one call against each word. It asks `verbs`, `links`, `bounds` and `corrections` about
//! words of their kinds. `asking`, `objects`, `values` and `free_text` then check the order as a whole, and `clauses`
//! sets the asides apart. `effect` says what a tool does, `description` which words are its own, and `assignments` finds
//! the calls that code alone can make.
//!
//! ```
//! # use errand_command::{Catalogue, Tool};
//! # use errand_mentions::{Aligned, Sentence};
//! # use errand_review::{Proposal, Tools, review};
//! # let now = "2026-05-13T09:30:00+08:00[+08:00]".parse().unwrap();
//! let mut catalogue = Catalogue::default();
//! catalogue.add(Tool::new("open_gate", "Open the gate.", serde_json::json!({}))).unwrap();
//! let tools = Tools::new(&catalogue);
//! let sentence = Sentence::read("open the garden gate", &now);
//! let calls = [Aligned::new(tools.form("open_gate").unwrap(), &sentence, &serde_json::json!({}))];
//! assert_eq!(review(&sentence, &tools, &Proposal::of(&calls)).unexplained, ["garden"]);
//! ```

mod account;
mod actions;
mod asking;
mod assignments;
mod bounds;
mod clauses;
mod corrections;
mod description;
mod direct;
mod effect;
mod free_text;
mod learnt;
mod links;
mod look_alikes;
mod naming;
mod objects;
mod tools;
mod values;
mod verbs;
mod verdict;
mod vocabulary;
mod words;

use errand_mentions::{Aligned, Sentence};
use serde_json::Value;

use self::account::Account;
pub use self::direct::direct;
pub use self::effect::{Agreement, changes};
pub use self::learnt::Learnt;
pub use self::tools::Tools;
pub use self::verdict::{Rule, Verdict, cut};
pub use self::words::{Role, Word, Words};

/// What a tier proposes, and what it knows beyond the catalogue.
#[derive(Clone, Copy, Default)]
pub struct Proposal<'a> {
    pub calls: &'a [Aligned<'a>],
    /// The words of a student's cases. Its labels also vouch for values that the sentence only implies.
    pub learnt: Option<&'a Learnt>,
    /// The values of earlier turns and of examples, which a call may have though its sentence does not state them.
    pub context: &'a [Value],
    /// The tool that the turn before called. "And the hall too" asks for it again.
    pub earlier: Option<&'a str>,
    /// A phrase or a confirmed sentence has every word outside the values.
    pub spelled_out: bool,
    /// The params whose text a phrase gives as somebody's own words, which may then say anything.
    pub messages: &'a [&'a str],
    /// The calls sort a text, and act on none of its words.
    pub classifies: bool,
}

impl<'a> Proposal<'a> {
    pub fn of(calls: &'a [Aligned<'a>]) -> Self {
        Self { calls, ..Self::default() }
    }
}

/// Whether these calls are all that the sentence asks for. With no calls, it says why none is wanted, if it can.
pub fn review(sentence: &Sentence, tools: &Tools, proposal: &Proposal) -> Verdict {
    let mut verdict = account_for(sentence, tools, proposal);
    // Phrases and labels have settled which of two tools a wording means.
    let is_settled = proposal.spelled_out || proposal.classifies || proposal.learnt.is_some();
    if let ([call], true) = (proposal.calls, verdict.stands() && !is_settled)
        && assignments::has_rival(sentence, tools, call, proposal.context)
    {
        verdict.rule = Some(Rule::TwoTools);
    }
    verdict
}

/// The review, less the search for another tool that fits as well.
fn account_for(sentence: &Sentence, tools: &Tools, proposal: &Proposal) -> Verdict {
    let stated: Vec<_> = proposal.calls.iter().map(|call| values::stated(sentence, call)).collect();
    let spans: Vec<_> = stated.iter().flatten().map(|(span, _)| span.clone()).collect();
    let words = Words::new(sentence.text(), &spans);
    if proposal.calls.is_empty() {
        return Verdict::of_no_call(&words);
    }
    let profiles: Vec<_> =
        proposal.calls.iter().map(|call| tools.profile(call.form.tool())).collect();
    let accounts: Vec<Account> = (proposal.calls.iter().zip(&profiles).zip(stated))
        .map(|((call, profile), stated)| {
            Account::new(sentence, &words, proposal, call, profile, stated)
        })
        .collect();
    if proposal.classifies || words.is_one_paragraph() {
        let rule = accounts.iter().any(Account::is_out_of_range).then_some(Rule::OutOfRange);
        return Verdict { rule, unexplained: Vec::new() };
    }

    let mut faults = Vec::new();
    for (places, accounts) in clauses::orders(&words, &accounts) {
        for at in places.iter().copied() {
            // One call is enough to explain a word, but a verb must suit every call that it governs.
            let own = accounts.iter().map(|account| account.fault(at));
            let fault = if words[at].is_verb() { own.flatten().min() } else { own.min().flatten() };
            faults.extend(fault.map(|rule| (rule, Some(at))));
        }
        for account in accounts {
            faults.extend(account.unasked(&places));
            faults.extend(account.value_faults());
            faults.extend(account.hidden_words(tools));
        }
    }
    let places = faults.iter().filter_map(|(_, at)| *at);
    let may_overlook = accounts.iter().all(|account| account.may_overlook(places.clone()));
    Verdict::of(&words, faults, may_overlook)
}
