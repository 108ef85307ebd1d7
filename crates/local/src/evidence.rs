//! The features of the settled calls that say whether they are right.

use std::collections::HashSet;

use errand_mentions::{Aligned, Support};
use errand_review::{Role, Verdict};

use crate::params::Param;
use crate::ranking::{Judges, Ranked};
use crate::scorer::{Evidence, feature, few, flag, surprise};
use crate::selection::{Part, Selection};
use crate::transcript::Transcript;

/// The calls of a request once their params are settled.
pub struct Settled<'a> {
    pub selection: &'a Selection,
    pub transcript: &'a Transcript,
    pub judges: Judges<'a>,
    /// For each call.
    pub candidates: &'a [usize],
    pub calls: &'a [Aligned<'a>],
    pub params: &'a [Vec<Param>],
    pub verdict: &'a Verdict,
}

fn least(values: impl Iterator<Item = f32>) -> f32 {
    values.reduce(f32::min).unwrap_or(1.0)
}

impl Settled<'_> {
    /// Each feature is signed so that more of it speaks for the calls, and is about 1 in size.
    pub fn evidence(&self) -> Evidence {
        let opening = self.selection.opening_evidence(self.transcript.calling);
        [opening, self.of_method(), self.of_params(), self.of_review()].concat()
    }

    fn of_method(&self) -> Evidence {
        let ranking = &self.selection.ranking;
        let places = self.candidates.iter().map(|one| self.selection.candidates[*one].ranked);
        let ranked = places.map(|place| (&ranking.best_for(place)[place], ranking.best_for(place)));
        let share = |(own, rivals): (&Ranked, &[Ranked])| {
            1.0 / rivals.iter().map(|rival| (rival.score - own.score).exp()).sum::<f32>()
        };
        let share = least(ranked.clone().map(share));
        let is_left_out =
            |part: &&Part| self.calls.iter().all(|call| call.form.tool().name != part.tool);
        let methods = || self.transcript.methods.iter();
        let mut evidence = vec![
            ("only_tool", flag(ranking.tools.len() == 1)),
            ("rank_share", share),
            ("rank_doubt", -surprise(share)),
            ("method", least(methods().map(|method| method.with_rank))),
            ("model_doubts_method", -surprise(least(methods().map(|method| method.alone)))),
            ("doubts_ending", -surprise(self.transcript.ending)),
            ("parts_left_out", -few(self.selection.parts.iter().filter(is_left_out).count())),
            ("several_calls", (self.calls.len() as f32).ln()),
        ];
        let shared = [
            "cosine",
            "request_overlap",
            "called_before",
            "object_cosine",
            "name_said",
            "own_words",
            "like_verb",
            "orders_what_reads",
        ];
        for name in shared {
            let values = ranked.clone().map(|(own, _)| feature(&own.evidence, name));
            evidence.push((name, least(values)));
        }
        evidence
    }

    fn of_params(&self) -> Evidence {
        let params = || self.params.iter().flatten();
        let unlikeliness = |is_kept: bool| {
            let own = params()
                .filter(|param| param.is_kept == is_kept && (is_kept || !param.is_required));
            own.map(|param| -param.chance.max(0.01).ln()).sum::<f32>()
        };
        let values = || self.calls.iter().flat_map(|call| &call.values);
        let stated =
            values().filter(|traced| matches!(traced.support, Support::Offered(_))).count();
        let composed = values().filter(|traced| traced.support == Support::Composed).count();
        let dropped = params().filter(|param| param.is_written && !param.is_kept).count();
        let given = |params: &Vec<Param>| -> HashSet<String> {
            params.iter().filter(|param| param.is_kept).map(|param| param.name.clone()).collect()
        };
        let is_uneven = |call: usize| {
            self.candidates[call] == self.candidates[call - 1]
                && given(&self.params[call]) != given(&self.params[call - 1])
        };
        vec![
            ("kept_params_doubt", -unlikeliness(true).ln_1p()),
            ("omitted_params_doubt", -unlikeliness(false).ln_1p()),
            ("weakest_param", least(params().map(|param| param.chance))),
            ("dropped_params", -few(dropped)),
            ("composed_values", -few(composed)),
            ("stated_values", few(stated.min(3))),
            ("no_values", -flag(values().next().is_none() && params().next().is_some())),
            ("uneven_calls", -flag((1..self.calls.len()).any(is_uneven))),
        ]
    }

    /// Their names start with `review`, and they say nothing of whether a guess is worth showing.
    fn of_review(&self) -> Evidence {
        let changes =
            self.calls.iter().any(|call| self.judges.toolset.tools.changes(call.form.tool()));
        let spans: Vec<_> = self.calls.iter().flat_map(Aligned::spans).cloned().collect();
        let mut joins = self.selection.input.words.iter().filter(|word| word.is(Role::Join));
        let has_join = joins.any(|join| !spans.iter().any(|span| span.contains(&join.span.start)));
        vec![
            ("review_of_a_change", flag(changes)),
            ("review_overlooks", -few(self.verdict.unexplained.len())),
            ("review_leaves_a_join", -flag(self.calls.len() == 1 && has_join)),
        ]
    }
}
