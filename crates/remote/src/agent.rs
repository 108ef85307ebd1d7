//! From a request to its decision.

use std::path::Path;
use std::sync::{Arc, Mutex, PoisonError};
use std::time::Instant;

use errand_command::{Decision, Failure, Reason, Request, Tier, Usage};
use errand_config::Config;
use errand_hosted::{Fault, Listener, Reply, Settings};
use errand_pipe::{Catalogues, Fatal};
use errand_privacy::{Gate, Kind, Kinds, Place};
use errand_text::tr;

use crate::conversation::{Conversation, Wording};
use crate::corrections::Corrections;
use crate::cut_prompt;
use crate::offer::{Dialect, Offer};
use crate::sender::{Clock, Sender};
use crate::verdict::Verdict;

pub(crate) struct Agent {
    sender: Sender,
    gate: Gate,
    wording: Wording,
    catalogues: Catalogues,
    last_offer: Mutex<Option<Arc<Offer>>>,
}

/// What all the replies to one request came to.
#[derive(Default)]
struct Spent {
    usage: Usage,
    model: Option<String>,
}

impl Agent {
    pub(crate) fn new(
        config: &Config,
        catalogues: Catalogues,
        shared_meter: Option<&Path>,
    ) -> Result<Self, Fatal> {
        let wording = Wording {
            scene: config.settings.scene.clone(),
            language_rule: errand_pipe::language_rule(&config.settings),
        };
        Ok(Self {
            sender: Sender::new(Settings::resolve(config)?, shared_meter)?,
            gate: Gate::new(config)?,
            wording,
            catalogues,
            last_offer: Mutex::default(),
        })
    }

    /// Lets what is in flight finish, and sends nothing more.
    pub(crate) fn stop_sending(&self) {
        self.sender.meter.stop();
    }

    pub(crate) async fn decide(
        &self,
        request: &Request,
        listener: Option<Listener<'_>>,
    ) -> Decision {
        let (start, mut spent) = (Instant::now(), Spent::default());
        let decision = self.try_decide(request, listener, &mut spent).await;
        let mut decision = decision.unwrap_or_else(Decision::error).answering(request);
        decision.tier = Some(Tier::Remote);
        decision.model = self.sender.settings.endpoint.model.clone().or(spent.model);
        decision.usage = Some(spent.usage);
        decision.set_time(start);
        decision
    }

    fn offer(&self, request: &Request) -> Result<Arc<Offer>, Failure> {
        let catalogue = self.catalogues.for_request(request)?;
        let mut last = self.last_offer.lock().unwrap_or_else(PoisonError::into_inner);
        last.take_if(|offer| !offer.is_of(&catalogue));
        let settings = &self.sender.settings;
        let offer = || Offer::new(catalogue, settings.endpoint.on_machine, Dialect::of(settings));
        Ok(Arc::clone(last.get_or_insert_with(|| Arc::new(offer()))))
    }

    async fn try_decide(
        &self,
        request: &Request,
        listener: Option<Listener<'_>>,
        spent: &mut Spent,
    ) -> Result<Decision, Failure> {
        let settings = &self.sender.settings;
        let offer = self.offer(request)?;
        let names = |kinds: &Kinds| kinds.iter().map(Kind::to_string).collect();
        let place = Place::new(settings.endpoint.on_machine);
        let (cleared, screened) =
            match self.gate.screen(request, self.catalogues.configured(), &offer.whole, place) {
                Ok(cleared) => cleared,
                Err(kinds) => {
                    let mut decision = Decision::declined(Reason::Privacy);
                    decision.private = kinds.iter().any(|kind| *kind != Kind::Strict);
                    decision.held_back = names(&kinds);
                    return Ok(decision);
                }
            };
        let conversation = Conversation::new(&cleared, offer, &self.wording, settings);
        let decision = self.converse(request, conversation, listener, spent).await;
        let mut decision =
            decision.unwrap_or_else(|fault| Decision::error(self.sender.explain(&fault)));
        decision.private |= screened.is_private;
        decision.held_back = names(&screened.held_back);
        Ok(decision)
    }

    async fn converse(
        &self,
        request: &Request,
        mut conversation: Conversation,
        listener: Option<Listener<'_>>,
        spent: &mut Spent,
    ) -> Result<Decision, Fault> {
        let settings = &self.sender.settings;
        let mut clock = Clock::new(request, &settings.remote);
        if request.show_prompt {
            let mut decision = Decision::reply(tr!("Nothing was sent.", "未发送任何内容。"));
            decision.prompt = Some(Box::new(self.sender.body(&conversation)));
            return Ok(decision);
        }
        let given = conversation.offer.tools.len();
        if let Some(most) = settings.endpoint.provider.max_tools.filter(|most| given > *most) {
            return Err(Fault::TooManyTools { given, most });
        }
        let mut corrections = Corrections::new(request, settings.remote.corrections);
        loop {
            let reply = match self.ask(&conversation, &mut clock, listener, spent).await {
                // Another account's or model's reasoning would fail every later request too.
                Err(Fault::Refused(refusal))
                    if refusal.is_about_reasoning() && conversation.has_reasoning() =>
                {
                    tracing::debug!("asking again without the earlier reasoning");
                    conversation.forget_reasoning();
                    continue;
                }
                reply => reply?,
            };
            if settings.endpoint.provider.cuts_prompts
                && let Some(tokens) = reply.tokens.filter(|tokens| tokens.input > 0)
                && self.was_cut(&mut conversation, tokens.input, &mut clock, spent).await?
            {
                return Err(Fault::PromptCut);
            }
            match Verdict::of(&reply, &conversation.offer, settings.remote.recover_calls) {
                Verdict::Invalid(calls) if corrections.any_left() => {
                    corrections.count_one();
                    conversation.ask_for_correction(&reply, calls);
                }
                verdict => {
                    let mut decision =
                        verdict.into_decision(&reply, settings.endpoint.provider.preset.as_deref());
                    corrections.report(&mut decision);
                    return Ok(decision);
                }
            }
        }
    }

    async fn ask(
        &self,
        conversation: &Conversation,
        clock: &mut Clock,
        listener: Option<Listener<'_>>,
        spent: &mut Spent,
    ) -> Result<Reply, Fault> {
        let mut reply = self.sender.ask(conversation, clock, listener).await?;
        if self.sender.settings.endpoint.provider.binds_reasoning && !reply.kept.is_empty() {
            reply.binding = Some(conversation.binding());
        }
        let usage = reply.tokens.map(|tokens| tokens.usage(self.sender.settings.price.as_ref()));
        spent.usage += usage.unwrap_or_default();
        spent.model.clone_from(&reply.model);
        Ok(reply)
    }

    /// Whether a server that counted this many tokens in the prompt dropped some of it.
    async fn was_cut(
        &self,
        conversation: &mut Conversation,
        tokens: u64,
        clock: &mut Clock,
        spent: &mut Spent,
    ) -> Result<bool, Fault> {
        if cut_prompt::is_certain(tokens, conversation.words()) {
            return Ok(true);
        }
        if !cut_prompt::is_likely(tokens, self.sender.body(conversation).to_string().len() as u64) {
            return Ok(false);
        }
        conversation.lengthen();
        Ok(self
            .ask(conversation, clock, None, spent)
            .await?
            .tokens
            .is_some_and(|longer| longer.input <= tokens))
    }
}
