//! What a reply amounts to: commands, words, calls to correct, or an error.

use errand_command::{Call, Decision, Exchange, Failure};
use errand_hosted::{Fault, Opaque, RawCall, Reply};
use errand_parser::Error;
use errand_text::tr;
use serde_json::json;

use crate::offer::Offer;
use crate::{leaked, repair};

/// Why a reply gives no decision.
pub(crate) enum Unusable {
    /// Every call of the reply, of which at least one has a fault that the model could mend.
    InvalidCalls(Vec<(RawCall, Option<Failure>)>),
    Failed(Failure),
}

impl From<Unusable> for Failure {
    fn from(unusable: Unusable) -> Self {
        let first = match unusable {
            Unusable::InvalidCalls(calls) => calls.into_iter().find_map(|(_, failure)| failure),
            Unusable::Failed(failure) => return failure,
        };
        let mut failure = first.unwrap_or_else(|| Fault::Incomplete.into());
        failure.message +=
            &tr!("; reword the request, or use a stronger model", "；请换个说法，或换用更强的模型");
        failure
    }
}

/// `maker` is the kind of provider, if more is known of it than its API.
pub(crate) fn decision_of(
    reply: &Reply,
    offer: &Offer,
    recovers_calls: bool,
    maker: Option<&str>,
) -> Result<Decision, Unusable> {
    let mut repairs = Vec::new();
    let (calls, text) =
        calls_and_text(reply, recovers_calls, &mut repairs).map_err(Unusable::Failed)?;
    let mut checked = Vec::new();
    for call in &calls {
        checked.push(match repair::read_arguments(&call.arguments, &mut repairs) {
            Ok(params) => {
                let call = Call::new(offer.method(&call.name), offer.own_params(params));
                repair::validate(&offer.catalogue, call, &mut repairs)
            }
            // One call cut short means that others may be missing altogether, so nothing of the reply stands.
            Err(error @ (Error::CutOff | Error::TooDeep)) => {
                return Err(Unusable::Failed(unreadable(&error)));
            }
            Err(error) => Err(unreadable(&error)),
        });
    }
    if checked.iter().any(Result::is_err) {
        let failures = checked.into_iter().map(Result::err);
        return Err(Unusable::InvalidCalls(calls.into_iter().zip(failures).collect()));
    }
    let commands: Vec<_> = checked.into_iter().flatten().collect();
    let mut decision =
        if calls.is_empty() { Decision::reply(text) } else { Decision::ok(&commands) };
    decision.reply = Some(text.to_owned()).filter(|text| !text.is_empty());
    for repair in repairs.into_iter().map(str::to_owned) {
        if !decision.repairs.contains(&repair) {
            decision.repairs.push(repair);
        }
    }
    let mut exchange = Exchange::default();
    (exchange.commands, exchange.text) = (calls.len(), decision.reply.clone());
    if !calls.is_empty() || !reply.kept.is_empty() {
        exchange.opaque = json!(Opaque {
            version: Opaque::VERSION,
            maker: maker.unwrap_or(reply.api).to_owned(),
            calls: calls.into_iter().map(|call| call.tag).collect(),
            kept: reply.kept.clone(),
            binding: reply.binding.clone(),
        });
    }
    decision.exchanges.push(exchange);
    Ok(decision)
}

/// What a reply says, less any think block. At least one of the two is not empty.
fn calls_and_text<'a>(
    reply: &'a Reply,
    recovers_calls: bool,
    repairs: &mut Vec<&'static str>,
) -> Result<(Vec<RawCall>, &'a str), Failure> {
    if let Some(failure) = reply.stopped_early() {
        return Err(failure);
    }
    let text = match errand_parser::strip_thinking(&reply.text) {
        Ok(text) if text.len() == reply.text.trim_start().len() && !text.is_empty() => &reply.text,
        Ok(text) => text,
        Err(_) if reply.calls.is_empty() => return Err(Fault::Incomplete.into()),
        Err(_) => "",
    };
    if reply.calls.is_empty() && recovers_calls {
        let calls = leaked::recover(text).map_err(|error| unreadable(&error))?;
        if !calls.is_empty() {
            repairs.push("recovered_from_content");
            return Ok((calls, ""));
        }
    }
    if reply.calls.is_empty() && text.is_empty() {
        let message = tr!(
            "the reply has neither calls nor text; try again, or use a model that can call tools",
            "回复中既没有调用也没有文本；请重试，或换用支持工具调用的模型"
        );
        return Err(Failure::new("empty_reply", message));
    }
    Ok((reply.calls.clone(), text))
}

fn unreadable(error: &Error) -> Failure {
    match error {
        Error::CutOff => Fault::Incomplete.into(),
        Error::TooDeep => Fault::TooDeep.into(),
        _ => Failure::new(
            "bad_arguments",
            tr!("a call's arguments cannot be read: {error}", "无法读取调用的参数：{error}"),
        ),
    }
}
