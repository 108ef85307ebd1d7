//! What a reply amounts to: commands, words, calls to correct, or an error.

use errand_command::{Call, Command, Decision, Exchange, Failure};
use errand_hosted::{Fault, Opaque, RawCall, Reply, Tag};
use errand_parser::Error;
use errand_text::tr;
use serde_json::json;

use crate::offer::Offer;
use crate::{leaked, repair};

pub(crate) enum Verdict {
    Commands {
        commands: Vec<Command>,
        tags: Vec<Tag>,
        repairs: Vec<&'static str>,
        text: String,
    },
    Words(String),
    /// Every call of the reply, of which at least one has a fault that the model could mend.
    Invalid(Vec<(RawCall, Option<Failure>)>),
    Failed(Failure),
}

impl Verdict {
    pub(crate) fn of(reply: &Reply, offer: &Offer, recovers_calls: bool) -> Self {
        Self::try_of(reply, offer, recovers_calls).unwrap_or_else(Self::Failed)
    }

    fn try_of(reply: &Reply, offer: &Offer, recovers_calls: bool) -> Result<Self, Failure> {
        if let Some(failure) = reply.stopped_early() {
            return Err(failure);
        }
        let (mut calls, mut repairs) = (reply.calls.clone(), Vec::new());
        let mut text = match errand_parser::strip_thinking(&reply.text) {
            Ok(text) if text.len() == reply.text.trim_start().len() && !text.is_empty() => {
                &reply.text
            }
            Ok(text) => text,
            Err(_) if calls.is_empty() => return Err(Fault::Incomplete.into()),
            Err(_) => "",
        };
        if calls.is_empty() && recovers_calls {
            calls = leaked::recover(text).map_err(|error| unreadable(&error))?;
            if !calls.is_empty() {
                text = "";
                repairs.push("recovered_from_content");
            }
        }
        if calls.is_empty() && text.is_empty() {
            let message = tr!(
                "the reply has neither calls nor text; try again, or use a model that can call tools",
                "回复中既没有调用也没有文本；请重试，或换用支持工具调用的模型"
            );
            return Err(Failure::new("empty_reply", message));
        }
        if calls.is_empty() {
            return Ok(Self::Words(text.to_owned()));
        }
        let mut checked = Vec::new();
        for call in &calls {
            checked.push(match repair::read_arguments(&call.arguments, &mut repairs) {
                Ok(params) => repair::validate(
                    &offer.catalogue,
                    Call::new(offer.method(&call.name), offer.own_params(params)),
                    &mut repairs,
                ),
                // One call cut short means that others may be missing altogether, so nothing of the reply stands.
                Err(error @ (Error::CutOff | Error::TooDeep)) => return Err(unreadable(&error)),
                Err(error) => Err(unreadable(&error)),
            });
        }
        if checked.iter().any(Result::is_err) {
            return Ok(Self::Invalid(
                calls.into_iter().zip(checked.into_iter().map(Result::err)).collect(),
            ));
        }
        let (commands, tags) = (
            checked.into_iter().flatten().collect(),
            calls.into_iter().map(|call| call.tag).collect(),
        );
        Ok(Self::Commands { commands, tags, repairs, text: text.to_owned() })
    }

    /// `maker` is the kind of provider, if more is known of it than its API.
    pub(crate) fn into_decision(self, reply: &Reply, maker: Option<&str>) -> Decision {
        let (mut decision, tags) = match self {
            Self::Commands { commands, tags, repairs, text } => {
                let mut decision = Decision::ok(&commands);
                decision.reply = Some(text).filter(|text| !text.is_empty());
                for repair in repairs.into_iter().map(str::to_owned) {
                    if !decision.repairs.contains(&repair) {
                        decision.repairs.push(repair);
                    }
                }
                (decision, tags)
            }
            Self::Words(text) => (Decision::reply(text), Vec::new()),
            Self::Invalid(calls) => {
                let mut failure = calls
                    .into_iter()
                    .find_map(|call| call.1)
                    .unwrap_or_else(|| Fault::Incomplete.into());
                failure.message += &tr!(
                    "; reword the request, or use a stronger model",
                    "；请换个说法，或换用更强的模型"
                );
                return Decision::error(failure);
            }
            Self::Failed(failure) => return Decision::error(failure),
        };
        let mut exchange = Exchange::default();
        (exchange.commands, exchange.text) = (tags.len(), decision.reply.clone());
        if !tags.is_empty() || !reply.kept.is_empty() {
            let maker = maker.unwrap_or(reply.api).to_owned();
            exchange.opaque = json!(Opaque {
                version: Opaque::VERSION,
                maker,
                calls: tags,
                kept: reply.kept.clone(),
                binding: reply.binding.clone(),
            });
        }
        decision.exchanges.push(exchange);
        decision
    }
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
