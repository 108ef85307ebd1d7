//! The loaded models, and the passes that requests share.

use std::rc::Rc;
use std::sync::Arc;
use std::time::Instant;

use errand_command::{Catalogue, Decision, Failure, Request, Tier};
use errand_config::Config;
use errand_engine::{Decoder, Error, Library, Sequence, Step};
use errand_review::Tools;
use errand_text::tr;

use crate::cursor::{Ask, Marks};
use crate::decision::{self, Options, too_late};
use crate::disk::DiskCache;
use crate::embedder::Embedder;
use crate::frame::Frame;
use crate::generation::{Ending, Generation, Limits};
use crate::models::{self, failure};
use crate::preamble::{self, Piece};
use crate::prefixes::Prefixes;
use crate::prompt::Prompt;
use crate::ranking::Judges;
use crate::scorer::Scorer;
use crate::selection::Selection;
use crate::toolset::Toolset;

/// Calls that are longer than this, for a request's length, are the model repeating itself.
const CALL_TOKENS: usize = 120;
const CALL_TOKENS_A_BYTE: usize = 2;
const HISTORY_TOKENS: usize = 512;
/// No token is longer than this on average, so a longer text need not be encoded to be refused.
const MOST_BYTES_A_TOKEN: usize = 32;

pub struct Decider {
    name: String,
    decoder: Decoder,
    pub embedder: Embedder,
    pub scorer: Rc<Scorer>,
    frame: &'static Frame,
    marks: Marks,
    disk: DiskCache,
    prefixes: Prefixes,
    /// Those of the last request. A direct answer needs only the first.
    tools: Option<(Arc<Catalogue>, Rc<Tools>)>,
    toolset: Option<Rc<Toolset>>,
    context: usize,
    max_tokens: usize,
    options: Options,
}

/// One generation for a request, or for a part of one.
pub struct Decoding {
    pub request: Request,
    pub toolset: Rc<Toolset>,
    pub generation: Generation,
}

impl Decoding {
    pub fn is_done(&self) -> bool {
        self.generation.ending.is_some()
    }
}

pub fn is_late(request: &Request) -> bool {
    request.time_left().is_some_and(|left| left.is_zero())
}

impl Decider {
    /// Loads the models from a library of its own.
    pub fn open(config: &Config, options: Options) -> Result<Self, Error> {
        Self::load(&models::library(config, models::backend(config)?)?, config, options)
    }

    pub fn load(library: &Library, config: &Config, options: Options) -> Result<Self, Error> {
        let settings = &config.settings.local;
        let decoder = library.decoder(&settings.model)?;
        let framed = Frame::of(decoder.tokenizer())
            .and_then(|frame| Some((frame, Marks::new(decoder.tokenizer(), frame)?)));
        let (frame, marks) = framed.ok_or_else(|| {
            Error::Unsupported(tr!(
                "this model is not supported: it has the chat tokens of none of Granite, Llama 3 and ChatML. Use an instruct model of those families",
                "不支持此模型：它没有 Granite、Llama 3 或 ChatML 的对话标记。请使用这些系列的指令模型"
            ))
        })?;
        let disk_bytes = settings.prefix_cache_mb.saturating_mul(1 << 20);
        Ok(Self {
            name: settings.model.clone(),
            embedder: Embedder::new(library.encoder(models::ENCODER)?),
            scorer: Rc::new(Scorer::shipped()),
            frame,
            marks,
            disk: DiskCache::new(config.folders.cache.join("prompts"), disk_bytes),
            prefixes: Prefixes::default(),
            tools: None,
            toolset: None,
            context: decoder.context().min(settings.context),
            max_tokens: settings.max_tokens,
            decoder,
            options,
        })
    }

    fn prompt(&self) -> Prompt<'_> {
        Prompt::new(self.decoder.tokenizer(), self.frame)
    }

    pub fn judges<'a>(&'a self, toolset: &'a Toolset) -> Judges<'a> {
        Judges { toolset, embedder: &self.embedder, scorer: &self.scorer }
    }

    pub fn tools(&mut self, catalogue: &Arc<Catalogue>) -> Rc<Tools> {
        let known = self.tools.take().filter(|(known, _)| Arc::ptr_eq(known, catalogue));
        let known =
            known.unwrap_or_else(|| (Arc::clone(catalogue), Rc::new(Tools::new(catalogue))));
        Rc::clone(&self.tools.insert(known).1)
    }

    /// The decision for a request that leaves the model nothing to decide.
    pub fn answer_directly(
        &mut self,
        request: &Request,
        catalogue: &Arc<Catalogue>,
    ) -> Option<Decision> {
        let tools = (!self.options.must_call).then(|| self.tools(catalogue))?;
        let command = catalogue.validate(crate::direct::call(request, &tools)?).ok()?;
        let mut decision = Decision::ok(&[command]);
        decision.confidence = Some(f64::from(self.scorer.direct.chance(&[])));
        Some(decision)
    }

    pub fn toolset(
        &mut self,
        request: &Request,
        catalogue: Arc<Catalogue>,
    ) -> Result<Rc<Toolset>, Error> {
        let known = self.toolset.take().filter(|one| Arc::ptr_eq(&one.catalogue, &catalogue));
        if let Some(known) = known {
            return Ok(Rc::clone(self.toolset.insert(known)));
        }
        let tools = self.tools(&catalogue);
        let disk = (request.tools.is_none() || request.lasting_tools).then_some(&self.disk);
        let toolset = Toolset::new(catalogue, tools, &self.embedder, disk)?;
        Ok(Rc::clone(self.toolset.insert(Rc::new(toolset))))
    }

    pub fn select(&self, request: &Request, toolset: &Toolset) -> Result<Selection, Error> {
        let disk = toolset.is_lasting.then_some(&self.disk);
        Selection::new(request, self.judges(toolset), self.decoder.tokenizer(), disk)
    }

    /// The request's own part of the prompt: as many of the latest turns as fit, then the request.
    fn turns(&self, request: &Request, selection: &Selection) -> Vec<u32> {
        let mut tokens = Vec::new();
        for turn in request.history.iter().rev().filter(|turn| !turn.input.is_empty()) {
            let earlier = self.prompt().turn(turn).finish();
            if tokens.len() + earlier.len() > HISTORY_TOKENS {
                break;
            }
            tokens.splice(..0, earlier);
        }
        if let Some((input, call)) = &selection.example {
            tokens
                .splice(..0, self.prompt().user(input).calls(std::slice::from_ref(call)).finish());
        }
        if let Some(situation) = &request.situation {
            tokens.extend(self.prompt().aside(situation).finish());
        }
        let notes = &selection.notes;
        let text =
            notes.iter().fold(request.input.clone(), |text, note| format!("{text}\n({note})"));
        tokens.extend(self.prompt().user(&text).assistant().finish());
        tokens
    }

    fn too_long(&self) -> Failure {
        let context = self.context;
        let message = tr!(
            "the prompt and its answer would pass the context of {context} tokens; shorten the request, or raise `local.context` if the model allows",
            "提示词及其回答将超过 {context} 个 token 的上下文；请缩短请求，或在模型允许时调大 `local.context`"
        );
        Failure::new("context_exceeded", message)
    }

    pub fn start(
        &mut self,
        request: &Request,
        catalogue: Arc<Catalogue>,
    ) -> Result<Decoding, Failure> {
        let extra = [&request.system, &request.situation].into_iter().flatten();
        let extra: usize = extra.map(String::len).sum();
        let is_too_long = |text: &str| {
            text.len() > self.context && self.decoder.tokenizer().encode(text).len() > self.context
        };
        if request.input.len() + extra > self.context.saturating_mul(MOST_BYTES_A_TOKEN)
            || is_too_long(&request.input)
        {
            return Err(self.too_long());
        }
        let toolset = self.toolset(request, catalogue).map_err(failure)?;
        self.start_with(request, toolset)
    }

    /// Ranks the tools and joins the preamble, which leaves the request ready for its first pass.
    pub fn start_with(
        &mut self,
        request: &Request,
        toolset: Rc<Toolset>,
    ) -> Result<Decoding, Failure> {
        let start = Instant::now();
        let mut selection = self.select(request, &toolset).map_err(failure)?;
        let system = request.system.as_deref();
        // The less likely tools give way if there is no room for them all.
        let (pieces, prefix, turns, room) = loop {
            let mut turns = self.turns(request, &selection);
            let candidates = &selection.candidates;
            let pieces = preamble::pieces(&self.prompt(), system, &toolset, candidates, &mut turns);
            let prefix: Vec<u32> = pieces.iter().flat_map(Piece::used_tokens).collect();
            let longest = pieces.iter().map(|piece| piece.tokens.len()).max().unwrap_or(0);
            match self.context.checked_sub(longest.max(prefix.len() + turns.len())) {
                Some(room) if room >= self.max_tokens.min(64) => {
                    break (pieces, prefix, turns, room);
                }
                _ if selection.candidates.len() > 1 => selection.candidates.pop(),
                _ => return Err(self.too_long()),
            };
        };

        let limits = Limits {
            tokens: self.max_tokens.min(room),
            call_tokens: CALL_TOKENS + CALL_TOKENS_A_BYTE * request.input.len(),
            must_call: self.options.must_call,
            wants_words: !request.commands_only && selection.allows_words(),
        };
        if request.show_prompt {
            let mut generation =
                Generation::new(Sequence::default(), [prefix, turns].concat(), selection, limits);
            generation.ending =
                Some(Ending::Unasked(self.decoder.tokenizer().decode(&generation.unread)));
            return Ok(Decoding { request: request.clone(), toolset, generation });
        }

        let sequence = self.prefixes.join(&self.decoder, &self.disk, &pieces, &|| is_late(request));
        let sequence = sequence.map_err(failure)?.ok_or_else(too_late)?;
        let generation = Generation::new(sequence, turns, selection, limits);
        tracing::debug!(time = ?start.elapsed(), "request ready");
        Ok(Decoding { request: request.clone(), toolset, generation })
    }

    /// One pass over the weights, and at most one over the head, for all of these jobs.
    pub fn pass(&self, jobs: &mut [&mut Decoding]) -> Result<(), Error> {
        let start = Instant::now();
        // Alone, a request pays for a whole pass at each choice. In company it pays a share, so fewer guesses are worth their risk.
        let least = if jobs.len() > 2 { 0.7 } else { 0.3 };
        let mut steps = Vec::new();
        for Decoding { generation, .. } in jobs.iter_mut().map(|job| &mut **job) {
            let wanted = generation.plan(&self.decoder, &self.marks, least);
            let Generation { sequence, unread: tokens, .. } = generation;
            steps.push(Step { sequence, tokens, wanted });
        }
        let planned = start.elapsed();
        let tokens: usize = steps.iter().map(|step| step.tokens.len()).sum();
        let states = self.decoder.forward(&mut steps)?;
        let read = start.elapsed();

        let mut open: Vec<&[f32]> = Vec::new();
        for (job, states) in jobs.iter().zip(&states) {
            let own = job.generation.positions.iter().filter(|position| position.ask == Ask::Any);
            open.extend(own.map(|position| states[position.state].as_slice()));
        }
        let logits = if open.is_empty() { Vec::new() } else { self.decoder.logits(&open)? };
        let headed = start.elapsed();

        let mut rows = logits.chunks((logits.len() / open.len().max(1)).max(1));
        for (job, states) in jobs.iter_mut().zip(&states) {
            job.generation.advance(&self.decoder, &self.marks, states, &mut rows)?;
            if !job.is_done() && is_late(&job.request) {
                job.generation.ending = Some(Ending::Late);
            }
        }
        let (layers, head, choosing) = (read - planned, headed - read, start.elapsed() - headed);
        let (jobs, open) = (jobs.len(), open.len());
        tracing::debug!(jobs, tokens, open, ?planned, ?layers, ?head, ?choosing, "pass");
        Ok(())
    }

    /// The decision of a job that is done.
    pub fn finish(&self, job: &Decoding) -> Decision {
        let Decoding { request, toolset, generation } = job;
        let mut decision =
            decision::decide(generation, self.judges(toolset), self.options).answering(request);
        let usage = decision.usage.get_or_insert_default();
        usage.input_tokens = Some(generation.prompt_length as u64);
        usage.output_tokens = Some(generation.written() as u64);
        decision
    }

    /// Makes a decision the final one for a request.
    pub fn label(&self, decision: Decision, request: &Request) -> Decision {
        let mut decision = decision.answering(request);
        decision.confidence = decision.confidence.map(|chance| (chance * 1000.0).round() / 1000.0);
        decision.private |= request.history.iter().any(|turn| turn.private);
        (decision.tier, decision.model) = (Some(Tier::Local), Some(self.name.clone()));
        decision
    }
}
