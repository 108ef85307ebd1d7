//! A session whose front end is the caller's closures.

use std::collections::{BTreeSet, HashMap};
use std::path::{Path, PathBuf};

use errand_channels::{Assistant, Background, Channel, Commands, Message, Session};
use errand_command::{Call, Catalogue, Command, Decision, Request, Source, Status, Tool};
use errand_config::{Config, Flags};
use errand_privacy::Place;
use errand_runtime::{Answer, Frontend};
use serde_json::Value;

use crate::error::Error;
use crate::in_process;

/// Decides requests against one catalogue, and runs their commands.
///
/// It keeps the scene that a tool entered, and a cache of what succeeded, in memory. It shares
/// lessons, students and earned trust with `agent-route`. For a conversation, pass earlier decisions
/// in a request's `history`.
pub struct Errand<'a> {
    session: Session,
    catalogue: Catalogue,
    closures: Closures<'a>,
}

/// A valid command that waits for approval.
#[derive(Debug)]
#[non_exhaustive]
pub struct Question<'a> {
    /// Its tool, whose `permission` is not `safe`.
    pub tool: &'a Tool,
    /// Its method and params.
    pub call: &'a Call,
    /// What a person should know first, such as that it corrects a command that already ran.
    pub warning: Option<&'a str>,
}

type Handler<'a> = Box<dyn FnMut(&Command) -> Result<Value, String> + Send + 'a>;
type Approver<'a> = Box<dyn FnMut(&Question) -> bool + Send + 'a>;

struct Closures<'a> {
    handlers: HashMap<String, Handler<'a>>,
    approver: Approver<'a>,
}

impl<'a> Errand<'a> {
    /// One with the default settings, under the `ERRAND_*` variables. It reads no config file, and
    /// keeps no audit log.
    pub fn new(catalogue: Catalogue) -> Result<Self, Error> {
        let flags = Flags::default().with("run.audit_log_kb", Some(0));
        Self::configured(catalogue, Path::new("/dev/null"), flags)
    }

    /// One with the settings of an `errand.toml`: the models, the cut, privacy, validators and the
    /// audit log. The file's own `tools` are not read.
    pub fn with_config(catalogue: Catalogue, file: impl AsRef<Path>) -> Result<Self, Error> {
        Self::configured(catalogue, file.as_ref(), Flags::default())
    }

    fn configured(catalogue: Catalogue, file: &Path, flags: Flags) -> Result<Self, Error> {
        in_process::stay_quiet();
        let config = Config::load(Some(file), &flags);
        let mut config = config.map_err(|error| Error::Config(error.to_string()))?;
        in_process::leave_out_absent_models(&mut config);
        let mut channel = Channel::new("library");
        channel.place = Place::OnMachine;
        channel.is_embedded = true;
        channel.deciders = in_process::deciders();
        let background = Background::in_memory(&config);
        let mut options = background.router_options(&config);
        // Lessons and proof are in the user's own store, which is made only once there is one to keep.
        options.scratch = options.store.take();
        options.files = files_of(&catalogue);
        options.catalogue = Some(catalogue.clone());
        let assistant = Assistant::with(config, channel, background, options);
        Ok(Self {
            session: Session::new(&assistant.map_err(Error::at_start)?, None),
            catalogue,
            closures: Closures { handlers: HashMap::new(), approver: Box::new(|_| false) },
        })
    }

    /// Has `handler` carry out the tool's approved commands, and give their output or what went
    /// wrong. A tool without one runs as its catalogue says.
    pub fn handle(
        &mut self,
        tool: &str,
        handler: impl FnMut(&Command) -> Result<Value, String> + Send + 'a,
    ) -> Result<(), Error> {
        if self.catalogue.get(tool).is_none() {
            return Err(Error::UnknownTool { name: tool.to_owned() });
        }
        self.closures.handlers.insert(tool.to_owned(), Box::new(handler));
        Ok(())
    }

    /// Has `approver` say whether each command that is not `safe` may run. Without one, none does.
    /// It is never asked about a guess.
    pub fn approve_with(&mut self, approver: impl FnMut(&Question) -> bool + Send + 'a) {
        self.closures.approver = Box::new(approver);
    }

    /// Decides the request, and runs nothing.
    pub fn decide(&mut self, request: Request) -> Result<Decision, Error> {
        self.turn(request, Commands::Propose)
    }

    /// Decides the request and runs its commands. The decision has a result for each.
    ///
    /// A remote model is given the results, and may go on for several rounds. If it fails after a
    /// command has run, that is the decision's `error`, so that no result is lost.
    pub fn run(&mut self, request: Request) -> Result<Decision, Error> {
        self.turn(request, Commands::Run)
    }

    fn turn(&mut self, request: Request, commands: Commands) -> Result<Decision, Error> {
        let message = Message::new(request, commands);
        let mut decision = self.session.turn(message, &mut self.closures).into_inner();
        match decision.error.take_if(|_| decision.status == Status::Error) {
            Some(failure) => Err(Error::in_turn(failure)),
            None => Ok(decision),
        }
    }
}

/// The files that the catalogue was loaded from, unless a program made any of its tools. They name
/// it as they do for the binaries, so the two share its lessons, its student and its proof.
fn files_of(catalogue: &Catalogue) -> Option<Vec<PathBuf>> {
    let mut files = BTreeSet::new();
    for tool in catalogue.tools() {
        match &tool.source {
            Source::File(file) => drop(files.insert(file.clone())),
            Source::Builtin => {}
            _ => return None,
        }
    }
    (!files.is_empty() || catalogue.servers().is_empty()).then(|| files.into_iter().collect())
}

impl Frontend for Closures<'_> {
    fn person(&self) -> String {
        "library".to_owned()
    }

    fn ask(&mut self, asked: &errand_runtime::Question) -> Answer {
        let question =
            Question { tool: asked.tool, call: &asked.call, warning: asked.warning.as_deref() };
        if (self.approver)(&question) { Answer::Yes } else { Answer::No }
    }

    fn run(&mut self, command: &Command) -> Option<Result<Value, String>> {
        self.handlers.get_mut(command.method()).map(|handler| handler(command))
    }
}
