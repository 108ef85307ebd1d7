//! Steps of AdamW over batches of varied examples.

use std::collections::HashMap;

use errand_engine::{Adam, Adapted, Encoder, Result};
use errand_mentions::Form;
use fastrand::Rng;

use crate::example::Example;
use crate::heads::{Features, Heads, Loss};
use crate::made_up::{joined, no_order, pick, politely, takes_questions};
use crate::pieces::Encoded;
use crate::swapping::Swapper;
use crate::syllabus::Syllabus;

const BATCH: usize = 16;
/// A batch of paragraphs ends here, which bounds a step's time and memory.
const BATCH_TOKENS: usize = 512;
const ADAPTER_RATE: f32 = 2e-3;
const HEAD_RATE: f32 = 3e-3;
const WARM_UP: f32 = 0.06;
/// A few hundred cases are soon learnt by heart, and a student that has done so is sure of its mistakes.
const DROPOUT: f32 = 0.3;
/// The shares of made-up examples in a batch.
const UNRELATED: f32 = 0.07;
const NO_ORDER: f32 = 0.04;
const JOINED: f32 = 0.06;
const POLITE: f32 = 0.1;
/// How far rare tools are shown more often: not at all at 0, and as often as any at 1.
const BALANCE: f32 = 0.3;

pub struct Trainer<'a> {
    encoder: &'a Encoder,
    network: Adapted<'a>,
    forms: &'a [Form],
    syllabus: &'a Syllabus,
    heads: Heads,
    /// The adapters, and then the heads.
    pub weights: Vec<f32>,
    /// The slopes by the weights, for each half of a batch.
    gradients: [Vec<f32>; 2],
    optimisers: [Adam; 2],
    random: Rng,
    /// For each case, the chance that its tool was given at each showing. One that is learnt late
    /// or never may be mislabelled.
    pub showings: HashMap<usize, Vec<f32>>,
}

/// A run of steps whose rate rises and then falls to nothing.
pub struct Phase<'a> {
    pub examples: Vec<&'a Example>,
    pub unrelated: &'a [Example],
    pub steps: usize,
    /// The share of the full rate at its peak.
    pub pace: f32,
}

impl<'a> Trainer<'a> {
    pub fn new(
        encoder: &'a Encoder,
        forms: &'a [Form],
        syllabus: &'a Syllabus,
        layers: usize,
        mut random: Rng,
    ) -> Result<Self> {
        let network = Adapted::new(encoder, layers)?;
        let heads = Heads::new(syllabus, encoder.width());
        let mut weights = network.start(&mut random);
        weights.resize(network.size() + heads.size, 0.0);
        let optimisers = [network.size(), heads.size].map(Adam::new);
        Ok(Self {
            encoder,
            network,
            forms,
            syllabus,
            heads,
            gradients: [(); 2].map(|()| vec![0.0; weights.len()]),
            weights,
            optimisers,
            random,
            showings: HashMap::new(),
        })
    }

    pub fn train(&mut self, phase: &Phase, on_step: &dyn Fn()) -> Result<()> {
        let swapper = Swapper::new(self.forms, &phase.examples);
        let takes_questions = takes_questions(self.forms, &phase.examples);
        let mut queue = Vec::new();
        for step in 0..phase.steps {
            let mut batch = Vec::new();
            let mut tokens = 0;
            while batch.len() < BATCH && tokens < BATCH_TOKENS {
                let example = self.made_up(phase, &swapper, &takes_questions).or_else(|| {
                    if queue.is_empty() {
                        queue = self.epoch(&phase.examples);
                    }
                    Some(swapper.swap(queue.pop()?, &mut self.random))
                });
                let Some(example) = example else { return Ok(()) };
                if let Some(encoded) = Encoded::new(self.encoder, &example.text) {
                    tokens += encoded.tokens();
                    batch.push((example, encoded));
                }
            }
            let done = (step as f32 + 0.5) / phase.steps as f32;
            self.step(&batch, phase.pace * (done / WARM_UP).min((1.0 - done) / (1.0 - WARM_UP)))?;
            on_step();
        }
        Ok(())
    }

    /// Every example at least once, in a random order.
    fn epoch<'b>(&mut self, examples: &[&'b Example]) -> Vec<&'b Example> {
        let mut counts = HashMap::<_, f32>::new();
        for example in examples {
            *counts.entry(example.tool()).or_default() += 1.0;
        }
        let most = counts.values().copied().fold(1.0, f32::max);
        let mut epoch = Vec::new();
        for example in examples {
            let times = (most / counts[&example.tool()]).powf(BALANCE) + self.random.f32();
            epoch.extend(std::iter::repeat_n(*example, times as usize));
        }
        self.random.shuffle(&mut epoch);
        epoch
    }

    fn made_up(
        &mut self,
        phase: &Phase,
        swapper: &Swapper,
        takes_questions: &[bool],
    ) -> Option<Example> {
        let random = &mut self.random;
        let any = |random: &mut Rng| Some(swapper.swap(pick(&phase.examples, random)?, random));
        match random.f32() {
            draw if draw < UNRELATED => pick(phase.unrelated, random).cloned(),
            draw if draw < UNRELATED + NO_ORDER => {
                no_order(&any(random)?, takes_questions, self.syllabus, random)
            }
            draw if draw < UNRELATED + NO_ORDER + POLITE => politely(&any(random)?, random),
            draw if draw < UNRELATED + NO_ORDER + POLITE + JOINED => (0..4).find_map(|_| {
                let count = if random.f32() < 0.15 { 3 } else { 2 };
                let parts: Vec<Example> = (0..count).map(|_| any(random)).collect::<Option<_>>()?;
                joined(&parts, self.forms, self.syllabus, random)
            }),
            _ => None,
        }
    }

    fn step(&mut self, batch: &[(Example, Encoded)], pace: f32) -> Result<()> {
        let mut batch: Vec<_> = batch.iter().collect();
        batch.sort_by_key(|(_, encoded)| std::cmp::Reverse(encoded.tokens()));
        let scale = 1.0 / batch.len() as f32;
        let mut shards = self.gradients.each_mut().map(|gradient| Shard {
            examples: Vec::new(),
            gradient,
            random: self.random.fork(),
        });
        for example in batch {
            let lightest = shards.iter_mut().min_by_key(|shard| shard.tokens());
            lightest.into_iter().for_each(|shard| shard.examples.push(example));
        }
        let (adapters, heads) = self.weights.split_at(self.network.size());
        let learn = |shard: &mut Shard| -> Result<Vec<(usize, f32)>> {
            let (by_adapters, by_heads) = shard.gradient.split_at_mut(adapters.len());
            let windows = shard.examples.iter().flat_map(|(_, encoded)| encoded.windows());
            let windows: Vec<&[u32]> = windows.collect();
            if windows.is_empty() {
                return Ok(Vec::new());
            }
            let (states, tape) =
                self.network.forward(adapters, &windows, DROPOUT, &mut shard.random)?;
            let mut slopes = vec![0.0; states.len()];
            let mut loss = Loss {
                heads: &self.heads,
                syllabus: self.syllabus,
                weights: heads,
                gradient: by_heads,
                scale,
            };
            let mut showings = Vec::new();
            let mut start = 0;
            for (example, encoded) in &shard.examples {
                let own = start..start + encoded.tokens() * self.encoder.width();
                start = own.end;
                let features = Features::new(encoded, &states[own.clone()]);
                let chance = loss.add(example, &features, &mut slopes[own]);
                showings.extend(example.case.map(|case| (case, chance)));
            }
            self.network.backward(adapters, tape, slopes, by_adapters);
            Ok(showings)
        };
        for showings in self.network.map(&mut shards, learn) {
            for (case, chance) in showings? {
                self.showings.entry(case).or_default().push(chance);
            }
        }

        let [sum, other] = &mut self.gradients;
        sum.iter_mut().zip(other).for_each(|(sum, slope)| *sum += std::mem::take(slope));
        let (adapters, heads) = self.weights.split_at_mut(self.network.size());
        let (by_adapters, by_heads) = sum.split_at_mut(adapters.len());
        let [for_adapters, for_heads] = &mut self.optimisers;
        for_adapters.step(adapters, by_adapters, pace * ADAPTER_RATE, 1.0);
        for_heads.step(heads, by_heads, pace * HEAD_RATE, f32::INFINITY);
        Ok(())
    }
}

/// Half of a batch. A thread that has one to itself never waits for another until the step ends.
struct Shard<'a> {
    examples: Vec<&'a (Example, Encoded)>,
    gradient: &'a mut Vec<f32>,
    random: Rng,
}

impl Shard<'_> {
    fn tokens(&self) -> usize {
        self.examples.iter().map(|(_, encoded)| encoded.tokens()).sum()
    }
}
