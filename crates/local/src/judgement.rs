//! From what the model wrote to settled calls, their review and the evidence on them.

use errand_command::{Call, Failure};
use errand_mentions::{Aligned, Span, scalars};
use errand_review::{Proposal, Verdict, review};
use serde_json::{Map, Value};

use crate::evidence::Settled;
use crate::models::failure;
use crate::params::{Param, Sureness, WrittenCall};
use crate::parser;
use crate::ranking::Judges;
use crate::scorer::Evidence;
use crate::selection::Selection;
use crate::transcript::Transcript;
use crate::view::resolve_aliases;

pub struct Judgement {
    pub calls: Vec<Call>,
    /// For each call, every param of its tool.
    pub params: Vec<Vec<Param>>,
    pub verdict: Verdict,
    pub evidence: Evidence,
}

impl Judgement {
    /// The required params that the request does not give.
    pub fn missing(&self) -> Vec<String> {
        let mut missing = Vec::new();
        for param in
            self.params.iter().flatten().filter(|param| param.is_required && !param.is_kept)
        {
            missing.extend((!missing.contains(&param.name)).then(|| param.name.clone()));
        }
        missing
    }
}

pub fn judge(
    selection: &Selection,
    transcript: &Transcript,
    judges: Judges,
    classifies: bool,
) -> Result<Judgement, Failure> {
    let sentence = &selection.input.sentence;
    let align = |candidate: usize, params: &Value| {
        let candidate = &selection.candidates[candidate];
        let profile = judges.toolset.profile(candidate.tool);
        let offers = selection.ranking.whole[candidate.ranked].offers.clone();
        Aligned::with_offers(&profile.form, sentence, offers, params)
    };
    let mut written = Vec::new();
    for (candidate, text) in &transcript.calls {
        let tool = judges.toolset.tool(selection.candidates[*candidate].tool);
        let (calls, _) =
            parser::calls(&format!("{{\"method\": {},{text}", Value::from(tool.name.as_str())))?;
        let mut params = calls.into_iter().next().map(|call| call.params).unwrap_or_default();
        resolve_aliases(tool, &mut params);
        let typed =
            align(*candidate, &params).as_typed(sentence, judges.toolset.tools.changes(tool));
        written.push(align(*candidate, &typed));
    }

    let mut settled: Vec<(usize, Value, Vec<Param>)> = Vec::new();
    for (index, (call, (candidate, text))) in written.iter().zip(&transcript.calls).enumerate() {
        let choices: Vec<_> =
            transcript.choices.iter().copied().filter(|choice| choice.call == index).collect();
        let others = written.iter().enumerate().filter(|(other, _)| *other != index);
        let elsewhere: Vec<Span> = others.flat_map(|(_, other)| other.spans().cloned()).collect();
        let own = &selection.candidates[*candidate];
        let call = WrittenCall {
            input: &selection.input,
            request_meaning: &selection.ranking.meaning,
            judges,
            profile: judges.toolset.profile(own.tool),
            tool_meaning: judges.toolset.index.meaning(own.tool, 0),
            object: judges.toolset.object(own.tool),
            menu: &own.menu,
            call,
            sureness: &Sureness::new(text, &choices),
            elsewhere,
        };
        let params = call.settle().map_err(failure)?;
        let kept = params.iter().filter(|param| param.is_kept);
        let kept: Map<String, Value> =
            kept.filter_map(|param| Some((param.name.clone(), param.value.clone()?))).collect();
        let kept = Value::Object(kept);
        // A small model that repeats a call has lost its place, and does not mean it twice.
        if !settled.iter().any(|(earlier, params, _)| earlier == candidate && *params == kept) {
            settled.push((*candidate, kept, params));
        }
    }
    // Commands run in order, and the model may have started with a later clause.
    settled.sort_by_key(|(candidate, ..)| selection.clause_of(*candidate));

    let candidates: Vec<usize> = settled.iter().map(|(candidate, ..)| *candidate).collect();
    let calls: Vec<Aligned> =
        settled.iter().map(|(candidate, kept, _)| align(*candidate, kept)).collect();
    let params: Vec<Vec<Param>> = settled.into_iter().map(|(.., params)| params).collect();
    let offered =
        candidates.iter().flat_map(|candidate| selection.candidates[*candidate].menu.context());
    let is_told =
        |value: &&Value| value.as_str().is_some_and(|text| selection.input.is_in_context(text));
    let written = calls.iter().flat_map(|call| scalars(&call.params)).map(|(_, value)| value);
    let context: Vec<Value> = offered.chain(written.filter(is_told)).cloned().collect();
    let earlier = selection.input.earlier_calls.first().map(|call| call.method.as_str());
    let proposal = Proposal { context: &context, earlier, classifies, ..Proposal::of(&calls) };
    let verdict = review(sentence, &judges.toolset.tools, &proposal);
    let evidence = Settled {
        selection,
        transcript,
        judges,
        candidates: &candidates,
        calls: &calls,
        params: &params,
        verdict: &verdict,
    }
    .evidence();
    let call = |aligned: &Aligned| {
        let mut call = Call::new(&aligned.form.tool().name, aligned.params.clone());
        aligned.form.fill_nulls(&mut call.params);
        call
    };
    Ok(Judgement { calls: calls.iter().map(call).collect(), params, verdict, evidence })
}
