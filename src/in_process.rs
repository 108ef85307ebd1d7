//! The models in this process. Only here do they meet, and only as deciders.

use std::sync::mpsc::{Sender, channel};
use std::sync::{Arc, OnceLock};
use std::time::Instant;

use errand_command::{Decision, Failure, Request, Tier};
use errand_config::Config;
use errand_privacy::{Outbound, Place};
use errand_route::{Decider, Deciders, Heard, Side, Wait};
use errand_text::tr;

/// A model that has been loaded.
type Loaded = Box<dyn FnMut(&Request) -> Decision>;
type Load = Arc<dyn Fn() -> Result<Loaded, Failure> + Send + Sync>;

/// A model on a thread of its own, which starts with the first request and ends when this is
/// dropped. The local model cannot move between threads, and the remote one must not wait on an
/// async thread of the caller's.
struct OnThread {
    load: Load,
    place: Place,
    queue: OnceLock<Sender<(Request, Sender<Decision>)>>,
}

fn model(config: &Config, side: Side, place: Place) -> Arc<dyn Decider> {
    let load = if side == Side::Local { load_local } else { load_remote };
    let config = config.clone();
    OnThread::decider(place, Arc::new(move || load(&config)))
}

#[cfg(feature = "local")]
fn student(config: &Config, file: &std::path::Path) -> Arc<dyn Decider> {
    let (config, file) = (config.clone(), file.to_owned());
    let load = move || {
        let opened = errand_local::Taught::open(&config, &file);
        let mut student = opened.map_err(|fault| Failure::new("student_unusable", fault))?;
        Ok(with_tools(move |request, tools| student.decide(request, tools)))
    };
    OnThread::decider(Place::OnMachine, Arc::new(load))
}

pub(crate) fn deciders() -> Deciders {
    Deciders {
        in_process: Some(model),
        #[cfg(feature = "local")]
        student_in_process: Some(student),
        ..Deciders::default()
    }
}

/// Warnings and progress are for the binaries' stderr.
pub(crate) fn stay_quiet() {
    errand_pipe::stay_quiet();
    #[cfg(feature = "local")]
    errand_engine::stay_quiet();
}

pub(crate) fn leave_out_absent_models(config: &mut Config) {
    let route = &mut config.settings.route;
    if !cfg!(feature = "local") && route.local_worker.is_none() && route.fast_model.is_none() {
        route.tiers.retain(|tier| *tier != Tier::Local);
    }
}

#[cfg(feature = "local")]
fn load_local(config: &Config) -> Result<Loaded, Failure> {
    let loaded = errand_local::Model::load(config);
    let mut model = loaded.map_err(|error| Failure::new("model_unavailable", error.to_string()))?;
    Ok(with_tools(move |request, tools| model.decide(request, tools)))
}

/// A request's tools are read once, so that a model can keep its work on them.
#[cfg(feature = "local")]
fn with_tools(
    mut decide: impl FnMut(&Request, Arc<errand_command::Catalogue>) -> Decision + 'static,
) -> Loaded {
    let catalogues = errand_pipe::Catalogues::new(Default::default(), None);
    Box::new(move |request| match catalogues.for_request(request) {
        Ok(tools) => decide(request, tools),
        Err(failure) => Decision::error(failure),
    })
}

#[cfg(not(feature = "local"))]
fn load_local(_: &Config) -> Result<Loaded, Failure> {
    let message = tr!(
        "this build has no local model; turn on errand's feature `local`",
        "此构建不含本地模型；请启用 errand 的 `local` 特性"
    );
    Err(Failure::new("model_unavailable", message))
}

fn load_remote(config: &Config) -> Result<Loaded, Failure> {
    let unusable = |message| Failure::new("not_configured", message);
    let runtime = errand_runtime::async_runtime().map_err(|error| unusable(error.to_string()))?;
    let model = errand_remote::Model::new(config).map_err(|fatal| unusable(fatal.message))?;
    Ok(Box::new(move |request| runtime.block_on(model.decide(request))))
}

impl OnThread {
    fn decider(place: Place, load: Load) -> Arc<dyn Decider> {
        Arc::new(Self { load, place, queue: OnceLock::new() })
    }

    fn start(&self) -> Sender<(Request, Sender<Decision>)> {
        let (queue, requests) = channel::<(Request, Sender<Decision>)>();
        let load = Arc::clone(&self.load);
        std::thread::spawn(move || {
            let mut loaded = None;
            for (request, answer) in requests {
                // A model that fails to load is tried again for the next request.
                let decision = match loaded.take().map_or_else(&*load, Ok) {
                    Ok(model) => loaded.insert(model)(&request),
                    Err(failure) => Decision::error(failure),
                };
                answer.send(decision).ok();
            }
        });
        queue
    }
}

impl Decider for OnThread {
    fn send(&self, request: Outbound<Request>) -> Wait {
        let start = Instant::now();
        let (answer, answered) = channel();
        let request = request.for_sink(self.place).clone();
        self.queue.get_or_init(|| self.start()).send((request, answer)).ok();
        Box::new(move |request, _| {
            let said = match request.time_left() {
                Some(left) => answered.recv_timeout(left).ok(),
                None => answered.recv().ok(),
            };
            if said.is_none() && request.time_left().is_some_and(|left| left.is_zero()) {
                return Err(errand_route::too_late());
            }
            let died = || {
                let message = tr!("the model's thread has ended", "模型所在的线程已退出");
                Failure::new("worker_died", message)
            };
            Ok(Heard { said: said.ok_or_else(died), time: start.elapsed() })
        })
    }
}
