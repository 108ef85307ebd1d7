//! `agent-route` with no subcommand: requests in, decisions out.

use std::io::IsTerminal;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use errand_channels::{RouterHost, with_extras};
use errand_command::{Decision, Event, Request};
use errand_pipe::{Batch, Earlier, Exit, Fatal, Lines};
use errand_route::{Caller, Options, Router};
use errand_runtime::{Listing, Runner};

use crate::Arguments;
use crate::running::options;

/// Decisions and events share stdout.
type SharedBatch = Arc<Mutex<Option<Batch>>>;

fn locked(batch: &SharedBatch) -> MutexGuard<'_, Option<Batch>> {
    batch.lock().unwrap_or_else(PoisonError::into_inner)
}

struct Filter {
    router: Arc<Router>,
    caller: Caller,
    runner: Option<Runner>,
    batch: SharedBatch,
}

pub(crate) fn run(arguments: &Arguments) -> Result<Exit, Fatal> {
    let config = arguments.configure()?;
    let (runs, jobs) = (arguments.run || arguments.running.dry_run, config.settings.remote.jobs.get());
    let output = arguments.common.output();
    let streams = arguments.events && output.is_json();
    let runner = runs.then(|| Runner::new(&config, &arguments.running));
    let options = Options { runs, streams, ..options(arguments, &config, Listing::AskIfMissing) };
    let router = Arc::new(Router::new(config, options)?);
    let (batch, earlier) = Batch::start(&arguments.bulk, output, arguments.request.is_none())?;
    let batch = Arc::new(Mutex::new(Some(batch)));

    let mut caller = Caller::new("agent-route");
    (caller.runs_commands, caller.explain) = (runs && !arguments.running.dry_run, arguments.explain);
    if streams {
        let batch = Arc::clone(&batch);
        caller.on_text = Some(Arc::new(move |request: &Request, text: &str| {
            let event = Event::Text { id: request.id.clone(), text: text.to_owned() };
            // If stdout has failed, writing the decision will say so.
            locked(&batch).as_mut().map(|batch| batch.aside(|output| output.json(&event)));
        }));
    }

    // What one line runs can change how the next is decided, so running reads ahead only when asked to.
    let enters_scenes = || router.catalogue().tools().iter().any(|tool| tool.enters_scene.is_some());
    let is_stream = arguments.request.is_none() && !std::io::stdin().is_terminal();
    let reads_ahead = is_stream && (!runs || (jobs > 1 && !enters_scenes()));
    let mut filter = Filter { router, caller, runner, batch };
    let result = if reads_ahead { filter.overlapped(earlier) } else { filter.in_turn(arguments, earlier) };
    filter.router.close();
    result?;
    locked(&filter.batch).take().map_or(Ok(Exit::Success), Batch::finish)
}

impl Filter {
    /// Lets the runner complete the request, and gives the caller to decide it for.
    fn prepare(&self, request: &mut Request) -> Caller {
        match &self.runner {
            Some(runner) => with_extras(&self.caller, runner.prepare(request)),
            None => self.caller.clone(),
        }
    }

    fn in_turn(&mut self, arguments: &Arguments, mut earlier: Earlier) -> Result<(), Fatal> {
        for incoming in errand_pipe::requests(arguments.request.clone()) {
            match (earlier.answer(&incoming)?, incoming) {
                (Some(decision), _) => self.conclude(None, decision)?,
                (None, Err(refusal)) => self.conclude(None, *refusal)?,
                (None, Ok(mut request)) => {
                    let caller = self.prepare(&mut request);
                    let decision = self.router.decide(request.clone(), &caller);
                    self.conclude(Some(&request), decision)?;
                }
            }
        }
        Ok(())
    }

    fn overlapped(&mut self, earlier: Earlier) -> Result<(), Fatal> {
        let (router, caller) = (Arc::clone(&self.router), self.prepare(&mut Request::default()));
        router.decide_all(Lines::new(std::io::stdin()), earlier, caller).try_for_each(|decided| {
            let decided = decided?;
            self.conclude(decided.request.as_ref(), decided.decision)
        })
    }

    /// Runs the decision, if commands are being run and it was made just now, and writes it.
    fn conclude(&mut self, request: Option<&Request>, mut decision: Decision) -> Result<(), Fatal> {
        if let (Some(runner), Some(request)) = (&mut self.runner, request) {
            let mut host = RouterHost { router: &self.router, caller: &self.caller };
            runner.set_remote_on_machine(self.router.is_remote_on_machine());
            decision = runner.run(&self.router.catalogue(), request, decision, &mut host);
        }
        let written = locked(&self.batch).as_mut().map_or(Ok(()), |batch| batch.write(&decision));
        self.runner.iter_mut().for_each(Runner::exit_if_interrupted);
        written
    }
}
