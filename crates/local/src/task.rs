//! One request from start to finish.
//!
//! The small model tends to answer only half of "close the windows and put the air on 21", or to mix the halves up.
//! So when its answer leaves a clause unserved, each part is put to it alone, with the earlier ones as history.

use std::rc::Rc;
use std::sync::Arc;
use std::time::Instant;

use errand_command::{Catalogue, Decision, Failure, Reason, Request, Status, Usage};
use errand_language::rank::terms;
use errand_mentions::{Sentence, scalars};

use crate::decider::{Decider, Decoding, is_late};
use crate::decision::{review_calls, too_late};
use crate::selection::Part;

/// Every part must be this likely to be right for the parts to stand in the place of the whole.
const SURE_PART: f64 = 0.3;
/// A part is served by a value that has this share of its words, as in "note that I must shop and cook".
const TAKEN_UP: f32 = 0.6;

pub struct Task {
    /// The whole request at first, and then one of its parts.
    pub job: Decoding,
    request: Request,
    start: Instant,
    /// The decision for the whole, then one for each part so far.
    decisions: Vec<Decision>,
    parts: Vec<Part>,
}

pub enum Progress {
    Working(Box<Task>),
    Answered(Box<Decision>),
}

impl Task {
    pub fn start(
        decider: &mut Decider,
        request: &Request,
        catalogue: Result<Arc<Catalogue>, Failure>,
    ) -> Progress {
        let start = Instant::now();
        let catalogue = if is_late(request) { Err(too_late()) } else { catalogue };
        if let Ok(catalogue) = &catalogue
            && let Some(decision) = decider.answer_directly(request, catalogue)
        {
            let mut decision = decider.label(decision, request);
            decision.set_time(start);
            return Progress::Answered(Box::new(decision));
        }
        let job = match catalogue.and_then(|catalogue| decider.start(request, catalogue)) {
            Ok(job) => job,
            Err(failure) => {
                return Progress::Answered(decider.label(Decision::error(failure), request).into());
            }
        };
        let parts = job.generation.selection.parts.clone();
        let task = Self { job, request: request.clone(), start, decisions: Vec::new(), parts };
        Box::new(task).go_on(decider)
    }

    /// If the job is done, starts the next part or gives the decision.
    pub fn go_on(mut self: Box<Self>, decider: &mut Decider) -> Progress {
        if !self.job.is_done() {
            return Progress::Working(self);
        }
        self.decisions.push(decider.finish(&self.job));
        let (whole, answered) = (&self.decisions[0], &self.decisions[1..]);
        let is_wanted = !self.request.show_prompt
            && whole.status != Status::Error
            && !self.parts.iter().all(|part| serves(whole, part));
        if let Some(part) = self.parts.get(answered.len()).filter(|_| is_wanted) {
            let mut request = self.request.clone();
            (request.input, request.commands_only) = (part.text.clone(), true);
            let earlier = answered.iter().filter(|part| part.status == Status::Ok);
            request.history.extend(earlier.cloned());
            if let Ok(job) = decider.start_with(&request, Rc::clone(&self.job.toolset)) {
                self.job = job;
                return self.go_on(decider);
            }
        }
        let mut decision = decider.label(self.conclude(), &self.request);
        decision.set_time(self.start);
        Progress::Answered(Box::new(decision))
    }

    fn conclude(&self) -> Decision {
        let (whole, answered) = (&self.decisions[0], &self.decisions[1..]);
        if is_late(&self.request) {
            return Decision::error(too_late());
        }
        let mut decision = self.joined(answered).unwrap_or_else(|| {
            // The whole is wrong if a part that it leaves out is a request after all.
            let is_left_out = |part: &&Decision| {
                let mut calls = part.calls().iter().chain(&part.guess);
                calls.any(|call| whole.calls().iter().all(|own| own.method != call.method))
            };
            let chance = |part: &Decision| {
                part.confidence.unwrap_or(if part.guess.is_empty() { 0.0 } else { 0.5 })
            };
            let doubt = answered.iter().filter(is_left_out).map(chance).fold(0.0, f64::max);
            let mut whole = whole.clone();
            whole.confidence = whole.confidence.map(|confidence| confidence * (1.0 - doubt));
            whole
        });

        let mut usage = Usage::default();
        self.decisions.iter().filter_map(|one| one.usage).for_each(|one| usage += one);
        decision.usage = Some(usage);
        decision
    }

    /// The parts' commands together, if each part is a request and they are not all the same one.
    fn joined(&self, answered: &[Decision]) -> Option<Decision> {
        let mut commands = Vec::new();
        for part in answered {
            part.confidence.filter(|confidence| *confidence >= SURE_PART)?;
            commands.extend(part.commands(&self.job.toolset.catalogue).ok()?);
        }
        let are_different = commands.windows(2).any(|pair| pair[0].method() != pair[1].method());
        (are_different && answered.len() == self.parts.len()).then(|| {
            let mut decision = Decision::ok(&commands);
            decision.confidence = answered.iter().map(|part| part.confidence).product();
            decision.private = answered.iter().any(|part| part.private);
            // Each part has passed the review with its values, but the words between the parts have not.
            let values = decision.calls().iter().flat_map(|call| scalars(&call.params));
            let values: Vec<_> = values.map(|(_, value)| value.clone()).collect();
            let sentence = Sentence::read(&self.request.input, &self.request.clock());
            review_calls(&sentence, &self.job.toolset.tools, decision.calls(), &values)
                .apply(decision)
        })
    }
}

/// Whether the decision has a call of the part's tool, or a value that is mostly the part's own words.
fn serves(whole: &Decision, part: &Part) -> bool {
    let said = terms(&part.text);
    let takes_up = |value: &serde_json::Value| {
        let own = terms(value.as_str().unwrap_or_default());
        said.iter().filter(|term| own.contains(term)).count() as f32 > TAKEN_UP * said.len() as f32
    };
    let guess = whole.guess.iter().filter(|_| whole.reason == Some(Reason::MissingParam));
    whole.calls().iter().chain(guess).any(|call| {
        call.method == part.tool
            || call.params.as_object().is_some_and(|all| all.values().any(takes_up))
    })
}
