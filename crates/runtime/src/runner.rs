//! The runner: what lasts from one line to the next.

use errand_command::{Catalogue, Decision, OutcomeStatus, Request, Status};
use errand_config::Config;
use errand_config::run::Run;
use errand_privacy::Outlet;

use crate::audit::AuditLog;
use crate::execution::Execution;
use crate::mcp::Servers;
use crate::process::KeyVariables;
use crate::validators::Validators;
use crate::{Cancellation, Consent, Frontend, Host, RunArguments, SessionState, agent, guess};

/// All that one line runs within.
pub struct Scope<'a, 'gate> {
    /// The whole configured catalogue, of every scene.
    pub catalogue: &'a Catalogue,
    /// Its `scene` is the one that holds.
    pub request: &'a Request,
    pub state: &'a mut SessionState,
    pub host: &'a mut dyn Host,
    pub frontend: &'a mut dyn Frontend,
    /// Whatever the front end is shown passes through it.
    pub outlet: &'a mut Outlet<'gate>,
    pub cancellation: &'a Cancellation,
    pub consent: Consent,
}

/// Runs decisions. Making one does no I/O, and dropping it ends any MCP servers that it started.
pub struct Runner {
    pub(crate) flags: RunArguments,
    pub(crate) settings: Run,
    pub(crate) servers: Servers,
    pub(crate) keys: KeyVariables,
    pub(crate) validators: Validators,
    pub(crate) audit: AuditLog,
}

impl Runner {
    pub fn new(config: &Config, flags: &RunArguments) -> Self {
        let mut settings = config.settings.run.clone();
        settings.max_rounds = flags.max_rounds.unwrap_or(settings.max_rounds);
        Self {
            flags: flags.clone(),
            settings,
            servers: Servers::new(config),
            keys: KeyVariables::of(config),
            validators: Validators::new(config),
            audit: AuditLog::new(config),
        }
    }

    /// Runs a request's first decision, and any further rounds of a remote model.
    pub fn run(&mut self, scope: Scope, first: Decision) -> Decision {
        agent::run(Execution::new(self, scope, &first), first)
    }

    /// Asks a person about a declined line's guess, and gives the line as they accepted it, to be
    /// run. With `teaches`, the host is told that this is what the sentence means.
    pub fn confirm(&mut self, scope: Scope, line: &Decision, teaches: bool) -> Option<Decision> {
        let may_ask = scope.frontend.reaches_person() && !self.flags.dry_run;
        may_ask.then(|| guess::confirm(Execution::new(self, scope, line), line, teaches))?
    }

    /// Runs what is not yet `done` of a line that was decided elsewhere. No model is asked.
    pub fn run_given(&mut self, scope: Scope, mut line: Decision) -> Decision {
        if line.status == Status::Ok {
            // In a remote model's line, a command that failed before a later one succeeded was
            // corrected.
            let last_done =
                line.results.iter().rposition(|result| result.status == OutcomeStatus::Done);
            let start = last_done.filter(|_| line.exchanges.len() > 1).unwrap_or(0);
            let mut execution = Execution::new(self, scope, &line);
            execution.is_given = true;
            execution.run_line(&mut line, start);
        }
        line
    }
}
