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
use crate::cut_prompt;
use crate::deciding::{Unusable, decision_of};
use crate::offer::{Dialect, Offer};
use crate::sender::{Sender, TimeLeft};

pub(crate) struct Agent {
    sender: Sender,
    gate: Gate,
    wording: Wording,
    catalogues: Catalogues,
    last_offer: Mutex<Option<Arc<Offer>>>,
}

/// One request's conversation with the model, and what all its replies have come to.
struct Asking<'a> {
    sender: &'a Sender,
    conversation: Conversation,
    time: TimeLeft,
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
        let start = Instant::now();
        let decision = self.try_decide(request, listener).await;
        let mut decision = decision.unwrap_or_else(Decision::error).answering(request);
        decision.tier = Some(Tier::Remote);
        decision.model = self.sender.settings.endpoint.model.clone().or(decision.model);
        decision.set_time(start);
        decision
    }

    fn offer(&self, request: &Request) -> Result<Arc<Offer>, Failure> {
        let catalogue = self.catalogues.for_request(request)?;
        let mut last = self.last_offer.lock().unwrap_or_else(PoisonError::into_inner);
        last.take_if(|offer| !Arc::ptr_eq(&offer.whole, &catalogue));
        let settings = &self.sender.settings;
        let offer = || Offer::new(catalogue, settings.endpoint.on_machine, Dialect::of(settings));
        Ok(Arc::clone(last.get_or_insert_with(|| Arc::new(offer()))))
    }

    async fn try_decide(
        &self,
        request: &Request,
        listener: Option<Listener<'_>>,
    ) -> Result<Decision, Failure> {
        let settings = &self.sender.settings;
        let offer = self.offer(request)?;
        let names = |kinds: &Kinds| kinds.iter().map(Kind::to_string).collect();
        let place = Place::new(settings.endpoint.on_machine);
        let screening =
            self.gate.screen(request, self.catalogues.configured(), &offer.whole, place);
        let (cleared, screened) = match screening {
            Ok(cleared) => cleared,
            Err(kinds) => {
                let mut decision = Decision::declined(Reason::Privacy);
                decision.private = kinds.iter().any(|kind| *kind != Kind::Strict);
                decision.held_back = names(&kinds);
                return Ok(decision);
            }
        };
        let mut asking = Asking {
            sender: &self.sender,
            conversation: Conversation::new(&cleared, offer, &self.wording, settings),
            time: TimeLeft::new(request, &settings.remote),
            usage: Usage::default(),
            model: None,
        };
        let decision = asking.converse(request, listener).await;
        let mut decision =
            decision.unwrap_or_else(|fault| Decision::error(self.sender.explain(&fault)));
        (decision.usage, decision.model) = (Some(asking.usage), asking.model);
        decision.private |= screened.is_private;
        decision.held_back = names(&screened.held_back);
        Ok(decision)
    }
}

impl Asking<'_> {
    async fn converse(
        &mut self,
        request: &Request,
        listener: Option<Listener<'_>>,
    ) -> Result<Decision, Fault> {
        let Settings { remote, endpoint, .. } = &self.sender.settings;
        if request.show_prompt {
            let mut decision = Decision::reply(tr!("Nothing was sent.", "未发送任何内容。"));
            decision.prompt = Some(Box::new(self.sender.body(&self.conversation)));
            return Ok(decision);
        }
        let given = self.conversation.offer.tools.len();
        if let Some(most) = endpoint.provider.max_tools.filter(|most| given > *most) {
            return Err(Fault::TooManyTools { given, most });
        }
        // The agent loop's own corrections count against the same limit.
        let left = request.so_far.as_ref().and_then(|rounds| rounds.corrections_left);
        let most_corrections = left.unwrap_or(u64::MAX).min(remote.corrections.into());
        let mut corrections = 0;
        let mut decision = loop {
            let reply = match self.ask(listener).await {
                // Another account's or model's reasoning would fail every later request too.
                Err(Fault::Refused(refusal))
                    if refusal.is_about_reasoning() && self.conversation.has_reasoning() =>
                {
                    self.conversation.forget_reasoning();
                    tracing::debug!("asking again without the earlier reasoning");
                    continue;
                }
                reply => reply?,
            };
            if endpoint.provider.cuts_prompts
                && let Some(tokens) = reply.tokens.filter(|tokens| tokens.input > 0)
                && self.was_cut(tokens.input).await?
            {
                return Err(Fault::PromptCut);
            }
            let maker = endpoint.provider.preset.as_deref();
            match decision_of(&reply, &self.conversation.offer, remote.recover_calls, maker) {
                Err(Unusable::InvalidCalls(calls)) if corrections < most_corrections => {
                    corrections += 1;
                    tracing::debug!(corrections, "asking the model to correct its calls");
                    self.conversation.ask_for_correction(&reply, calls);
                }
                decision => break decision.unwrap_or_else(Decision::error),
            }
        };
        if corrections > 0 && !decision.calls().is_empty() {
            decision.repairs.insert(0, "self_corrected".to_owned());
            decision.corrections = corrections;
        }
        Ok(decision)
    }

    async fn ask(&mut self, listener: Option<Listener<'_>>) -> Result<Reply, Fault> {
        let Settings { endpoint, price, .. } = &self.sender.settings;
        let mut reply = self.sender.ask(&self.conversation, &mut self.time, listener).await?;
        if endpoint.provider.binds_reasoning && !reply.kept.is_empty() {
            reply.binding = Some(self.conversation.binding());
        }
        self.usage += reply.tokens.map(|tokens| tokens.usage(price.as_ref())).unwrap_or_default();
        self.model.clone_from(&reply.model);
        Ok(reply)
    }

    /// Whether a server that counted this many tokens in the prompt dropped some of it.
    async fn was_cut(&mut self, tokens: u64) -> Result<bool, Fault> {
        if cut_prompt::is_certain(tokens, self.conversation.words()) {
            return Ok(true);
        }
        let body_bytes = self.sender.body(&self.conversation).to_string().len();
        if !cut_prompt::is_likely(tokens, body_bytes as u64) {
            return Ok(false);
        }
        self.conversation.lengthen();
        Ok(self.ask(None).await?.tokens.is_some_and(|longer| longer.input <= tokens))
    }
}
