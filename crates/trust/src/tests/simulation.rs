//! Seeded streams, through the method alone.

use std::sync::Arc;

use fastrand::Rng;
use serde_json::json;

use super::proposal;
use crate::proof::{Proof, Subject};
use crate::ticket::Plan;
use crate::{Proposal, Standing};

struct Stream {
    proof: Arc<Proof>,
    rng: Rng,
    local: u32,
    wrong: u32,
}

impl Stream {
    fn new(seed: u64) -> Self {
        let mut proof = Proof::default();
        proof.subject = Subject { precision: 0.95, ..Subject::default() };
        Self { proof: Arc::new(proof), rng: Rng::with_seed(seed), local: 0, wrong: 0 }
    }

    /// One request, for which the hosted model would call `truth`. It says whether it was local.
    fn request(&mut self, proposals: &[(&str, &Proposal)], truth: Option<&Proposal>) -> bool {
        let models: Vec<String> = proposals.iter().map(|(model, _)| (*model).to_owned()).collect();
        let mut plan = Plan::new(Arc::clone(&self.proof), models.clone(), false, self.rng.f64());
        let hosted = truth.map(Proposal::calls).unwrap_or_default();
        for (model, proposal) in proposals {
            if plan.judge(model, Some((*proposal).clone())) == Standing::Trusted {
                self.local += 1;
                self.wrong += u32::from(!proposal.agrees_with(&hosted));
                return true;
            }
        }
        let (checks, is_sampled) = (std::mem::take(&mut plan.checks), plan.is_sampled);
        drop(plan);
        let proof = Arc::get_mut(&mut self.proof).unwrap();
        proof.present = models;
        proof.count(&checks, &hosted, is_sampled);
        false
    }

    /// One model's proposal, which the hosted model agrees to with this chance.
    fn offer(&mut self, proposal: &Proposal, chance: f64) -> bool {
        let agrees = self.rng.f64() < chance;
        self.request(&[("model", proposal)], agrees.then_some(proposal))
    }

    /// How many of so many such proposals were answered locally.
    fn repeat(&mut self, count: u32, proposal: &Proposal, chance: f64) -> u32 {
        (0..count).map(|_| u32::from(self.offer(proposal, chance))).sum()
    }
}

fn sure(tool: &str) -> Proposal {
    proposal(0.99, tool, json!({}))
}

#[test]
fn of_200_streams_just_under_the_target_at_most_5_percent_are_ever_trusted() {
    // Many tools and many confidences give the method every chance to pick out a lucky part.
    let of_tool =
        |tool| [0.99, 0.96, 0.93, 0.85].map(|own| proposal(own, &format!("get_{tool}"), json!({})));
    let proposals: Vec<Proposal> = (0..10).flat_map(of_tool).collect();
    for variety in [1, proposals.len()] {
        let is_ever_trusted = |seed: &u64| {
            let mut stream = Stream::new(*seed);
            (0..1500).any(|_| {
                let pick = stream.rng.usize(..variety);
                stream.offer(&proposals[pick], 0.948)
            })
        };
        let trusted = (0..200).filter(is_ever_trusted).count();
        assert!(trusted <= 10, "{trusted} of 200, with {variety} kinds of proposal");
    }
}

#[test]
fn a_model_that_always_agrees_is_trusted_after_90_checks_and_audited_for_ever() {
    // One confidence, under the strictest cuts, must not stop the sequence.
    let (mut stream, own) = (Stream::new(1), proposal(0.86, "set_light", json!({})));
    assert_eq!(stream.repeat(90, &own, 1.0), 0);
    assert!((1750..1850).contains(&stream.repeat(2000, &own, 1.0)));
    // The share is halved once the record is long.
    stream.repeat(500, &own, 1.0);
    assert!((2810..2890).contains(&stream.repeat(3000, &own, 1.0)));
    assert_eq!(stream.repeat(9, &proposal(0.6, "set_light", json!({})), 1.0), 0);
}

#[test]
fn a_tool_that_is_refused_one_time_in_four_stays_hosted_and_the_others_do_not() {
    for refused in ["refund", "get_salary"].map(sure) {
        let mut too_many = 0;
        for seed in 0..40 {
            let (mut stream, good) = (Stream::new(seed), sure("set_light"));
            for _ in 0..300 {
                stream.repeat(3, &good, 1.0);
                stream.offer(&refused, 0.75);
            }
            assert!(stream.local > 300, "seed {seed}: {}", stream.local);
            too_many += u32::from(stream.wrong > 2);
        }
        assert!(too_many <= 1, "{too_many}");
    }
}

#[test]
fn refusals_of_unsure_proposals_keep_the_sure_ones_of_that_tool_hosted() {
    let mut stream = Stream::new(5);
    stream.repeat(200, &sure("get_time"), 1.0);
    stream.repeat(60, &proposal(0.7, "get_salary", json!({})), 0.75);
    assert_eq!(stream.repeat(30, &sure("get_salary"), 1.0), 0);
}

#[test]
fn a_tool_that_changes_something_needs_its_own_record_and_a_dangerous_one_a_longer() {
    let mut stream = Stream::new(2);
    stream.repeat(200, &sure("get_time"), 1.0);
    assert!(stream.repeat(20, &sure("get_date"), 1.0) > 0);
    for (tool, checks) in [("set_light", 30), ("wipe_disk", 459)] {
        assert_eq!(stream.repeat(checks, &sure(tool), 1.0), 0);
        assert!(stream.repeat(9, &sure(tool), 1.0) > 0);
    }
    assert_eq!(stream.repeat(2000, &sure("wipe_all"), 0.98), 0);
}

#[test]
fn a_successor_needs_fewer_checks_of_a_tool_only_if_that_was_never_refused() {
    let mut stream = Stream::new(6);
    for at in 0..40 {
        stream.repeat(1, &sure("set_light"), 1.0);
        stream.repeat(1, &sure("refund"), f64::from(at % 4 > 0));
    }
    let mut serves = |count, tool| {
        let own = sure(tool);
        (0..count).filter(|_| stream.request(&[("new", &own)], Some(&own))).count()
    };
    assert_eq!(serves(90, "get_time"), 0);
    for (tool, checks) in [("set_light", 10), ("refund", 30)] {
        assert_eq!(serves(checks, tool), 0);
        assert!(serves(5, tool) > 0);
    }
}

#[test]
fn an_amount_beyond_those_that_were_agreed_to_is_unproven() {
    let refund =
        |amount, order: u32| proposal(0.99, "refund", json!({"amount": amount, "orderId": order}));
    let mut stream = Stream::new(3);
    stream.offer(&refund(json!(900), 1), 1.0);
    for order in 0..300 {
        stream.offer(&refund(json!(5 + order % 46), order), 1.0);
    }
    let amounts = [json!(20), json!("$49.90"), json!(500), json!("500 EUR"), json!([9, -1])];
    let is_served = amounts.map(|amount| {
        (0..9).any(|_| {
            let own = refund(amount.clone(), 9999);
            let mut plan = Plan::new(Arc::clone(&stream.proof), vec!["model".into()], false, 0.99);
            plan.judge("model", Some(own)) == Standing::Trusted
        })
    });
    assert_eq!(is_served, [true, true, false, false, false]);
}

#[test]
fn when_the_hosted_model_stops_calling_tools_wrong_answers_soon_end_for_good() {
    let tools = ["get_time", "get_time", "get_time", "set_light", "get_date"].map(sure);
    for seed in 0..40 {
        let mut stream = Stream::new(seed);
        let mut play = |count, chance| {
            (0..count).map(|at| stream.repeat(1, &tools[at % tools.len()], chance)).sum::<u32>()
        };
        assert!(play(500, 1.0) > 200);
        assert!(play(200, 0.0) <= 75, "seed {seed}");
        assert_eq!(play(500, 0.0), 0);
    }
}

#[test]
fn a_slow_decline_withdraws_trust_and_a_good_record_keeps_it() {
    let tools: Vec<Proposal> = (0..20).map(|tool| sure(&format!("get_{tool}"))).collect();
    let withdrawals = |chance| {
        let one = |seed| {
            let mut stream = Stream::new(seed);
            for at in 0..6500 {
                stream.offer(&tools[at % 20], if at < 500 { 1.0 } else { chance });
            }
            stream.proof.withdrawals
        };
        (0..10).map(one).sum::<u32>()
    };
    assert_eq!(withdrawals(0.98), 0);
    assert!(withdrawals(0.88) >= 9);
}

#[test]
fn a_successor_is_judged_on_all_requests_and_not_on_those_that_were_left() {
    let [right, wrong] = [1, 2].map(|which| proposal(0.99, "get_time", json!({"which": which})));
    let unsure = proposal(0.1, "get_time", json!({}));
    // The old model serves the easy 70%. Only the first successor is good enough over all.
    for (on_easy, on_hard, takes_over) in [(1.0, 0.93, true), (0.91, 1.0, false)] {
        let mut stream = Stream::new(4);
        for at in 0..3000 {
            let is_easy = stream.rng.f64() < 0.7;
            let is_right = stream.rng.f64() < if is_easy { on_easy } else { on_hard };
            let old = ("old", if is_easy { &right } else { &unsure });
            let both = [old, ("new", if is_right { &right } else { &wrong })];
            stream.request(&both[..if at < 400 { 1 } else { 2 }], Some(&right));
        }
        let (champion, _) = stream.proof.champion(&stream.proof.present).unwrap();
        assert_eq!(champion == "new", takes_over);
        assert_eq!(stream.proof.sample_share(&stream.proof.present), 0.05);
    }
}
