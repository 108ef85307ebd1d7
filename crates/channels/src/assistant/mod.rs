//! One entry for every front end: plain text in, a decision out.

mod discreet;
mod host;

use std::collections::HashMap;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use discreet::Discreet;
use errand_command::{Decision, Request};
use errand_config::Config;
use errand_pipe::Fatal;
use errand_route::{Caller, Options, Router};
use errand_runtime::{Cancellation, Conversation, Frontend, Listing, RunArguments, Runner};
use errand_store::{Sqlite, Store};
pub use host::{RouterHost, router_options, with_extras};

/// What becomes of the commands that are decided.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Commands {
    Propose,
    /// They run, with the usual approval.
    Run,
    /// They run while `route.takeover` is on, and are only proposed while it is off.
    RunOnTakeover,
}

/// What kind of front end an assistant serves.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Channel {
    /// Such as `chat`, for when a person asks how errand is running.
    pub name: String,
    /// Its answers leave the machine, so they hold nothing private.
    pub is_off_machine: bool,
    /// Messages may ask for text as it comes.
    pub streams: bool,
    /// The workers write diagnostic logs.
    pub verbose: bool,
    /// `--yes`, `--allow` and the like.
    pub flags: RunArguments,
}

impl Channel {
    /// A front end that is off the machine, does not stream and approves nothing by itself.
    pub fn new(name: &str) -> Self {
        Self { name: name.into(), is_off_machine: true, streams: false, verbose: false, flags: RunArguments::default() }
    }
}

/// Takes the next piece of a reply.
pub type OnText = Arc<dyn Fn(&str) + Send + Sync>;

/// Something that a person or an agent said.
#[non_exhaustive]
pub struct Message<'a> {
    /// Plain text, which is never read as JSON.
    pub text: &'a str,
    pub commands: Commands,
    /// The history that it joins. One session takes one message at a time.
    pub session: Option<&'a str>,
    /// By default, the one that the session entered, or else the configured one.
    pub scene: Option<&'a str>,
    pub cancellation: Cancellation,
    pub on_text: Option<OnText>,
}

impl<'a> Message<'a> {
    pub fn new(text: &'a str, commands: Commands) -> Self {
        Self { text, commands, session: None, scene: None, cancellation: Cancellation::default(), on_text: None }
    }
}

/// Answers messages, from any number of threads. Dropping it ends its workers and MCP servers.
pub struct Assistant {
    channel: Channel,
    router: Router,
    store: Arc<dyn Store>,
    /// Each turn borrows one, so that MCP servers outlast it.
    idle_runners: Mutex<Vec<Runner>>,
    conversations: Mutex<HashMap<String, Conversation>>,
}

fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}

impl Assistant {
    pub fn new(config: Config, channel: Channel) -> Result<Self, Fatal> {
        let store: Arc<dyn Store> = Arc::new(Sqlite::in_folder(&config.folders.state));
        let options = Options {
            runs: true,
            streams: channel.streams,
            store: Some(Arc::clone(&store)),
            ..router_options(&config, Listing::AskIfMissing, channel.verbose)
        };
        let router = Router::new(config, options)?;
        Ok(Self { channel, router, store, idle_runners: Mutex::default(), conversations: Mutex::default() })
    }

    pub fn router(&self) -> &Router {
        &self.router
    }

    pub fn store(&self) -> &Arc<dyn Store> {
        &self.store
    }

    /// Decides the message and, if it says so, runs the commands. `frontend` is asked for approval.
    ///
    /// Off the machine, a private result reaches neither `frontend` nor the decision: its `output` is a notice, and it
    /// has `withheld: true`.
    pub fn answer(&self, message: Message, frontend: &mut dyn Frontend) -> Decision {
        let mut request = match Request::new(message.text).checked(1) {
            Ok(request) => request,
            Err(refusal) => return *refusal,
        };
        request.scene = message.scene.map(str::to_owned);
        let config = self.router.config();
        let mut caller = Caller::new(&self.channel.name);
        caller.cancelled = message.cancellation.flag();
        caller.runs_commands = match message.commands {
            Commands::Propose => false,
            Commands::Run => true,
            Commands::RunOnTakeover => config.settings.route.takeover,
        };
        // A model on the machine may be quoting something private.
        let may_stream = !(self.channel.is_off_machine && self.router.is_remote_on_machine());
        if let Some(on_text) = message.on_text.filter(|_| may_stream) {
            caller.on_text = Some(Arc::new(move |_, text| on_text(text)));
        }
        if !caller.runs_commands {
            return self.router.decide(request, &caller);
        }

        let mut runner = lock(&self.idle_runners).pop().unwrap_or_else(|| Runner::new(&config, &self.channel.flags));
        runner.conversation =
            message.session.and_then(|name| lock(&self.conversations).remove(name)).unwrap_or_default();
        runner.set_remote_on_machine(self.router.is_remote_on_machine());
        let extras = runner.prepare(&mut request);
        let first = self.router.decide(request.clone(), &with_extras(&caller, extras));
        let catalogue = self.router.catalogue();
        let mut host = RouterHost { router: &self.router, caller: &caller };
        let mut frontend = Discreet::new(frontend, &self.router, &catalogue, self.channel.is_off_machine);
        let line = runner.run_with(&catalogue, &request, first, &mut host, &mut frontend, &message.cancellation);
        if let Some(name) = message.session {
            lock(&self.conversations).insert(name.to_owned(), std::mem::take(&mut runner.conversation));
        }
        lock(&self.idle_runners).push(runner);
        frontend.shown(line)
    }
}

const _: () = {
    const fn is_shared_by_threads<T: Send + Sync>() {}
    is_shared_by_threads::<Assistant>();
};
