//! `agent-route --print`: stdout gets command lines and nothing else, so a shell may read it.

use std::sync::Arc;

use errand_command::{Call, Decision, OutcomeStatus, Reason};
use errand_pipe::{Exit, Fatal, Output, note, readable};
use errand_route::Router;
use errand_runtime::Runner;
use errand_text::tr;

use crate::Arguments;

pub(crate) struct Printer {
    router: Arc<Router>,
    runner: Runner,
    prints_guesses: bool,
    /// The exit status that the decisions so far call for.
    pub exit: Exit,
}

impl Printer {
    pub fn new(arguments: &Arguments, router: &Arc<Router>) -> Self {
        Self {
            runner: Runner::new(&router.config(), &arguments.running),
            router: Arc::clone(router),
            prints_guesses: arguments.guess,
            exit: Exit::Success,
        }
    }

    /// Writes the decision's command line, and says whether it had one.
    pub fn print(&mut self, decision: &Decision, output: &Output) -> Result<bool, Fatal> {
        self.exit = self.exit.max(Exit::of(decision));
        if decision.calls().is_empty() {
            return self.print_guess(decision, output);
        }
        readable::attempts(decision).for_each(|attempt| note(&attempt));
        match self.line(decision.calls(), decision) {
            Ok(line) => output.script(&line).map(|()| true),
            Err(refusal) => {
                self.exit = self.exit.max(errand_pipe::report(&refusal));
                Ok(false)
            }
        }
    }

    fn print_guess(&self, decision: &Decision, output: &Output) -> Result<bool, Fatal> {
        // After "do not …" or a question, the nearest command is the one thing that was not meant.
        let may_be_meant = !decision.guess.is_empty()
            && decision.cause().map_or(decision.reason, |cause| Some(cause.reason()))
                != Some(Reason::NoTool);
        let Some(line) = may_be_meant.then(|| self.line(&decision.guess, decision).ok()).flatten()
        else {
            decision.reply.iter().chain(&readable::remarks(decision)).for_each(|text| note(text));
            return Ok(false);
        };
        let doubts = readable::reason(decision).into_iter().chain(readable::unexplained(decision));
        readable::attempts(decision).chain(doubts).for_each(|text| note(&text));
        if !self.prints_guesses {
            note(&tr!("Best guess: {line}", "最可能的猜测：{line}"));
            return Ok(false);
        }
        note(&tr!("This is a guess. Read it before you run it.", "这是猜测。运行前请先确认。"));
        output.script(&line).map(|()| true)
    }

    /// As when they are run, a command that fails stops those after it.
    fn line(&self, calls: &[Call], decision: &Decision) -> Result<String, Fatal> {
        let catalogue = self.router.catalogue();
        let line = |call| self.runner.command_line(call, &catalogue, decision.scene.as_deref());
        let lines = calls.iter().map(line).collect::<Result<Vec<_>, _>>().map_err(|refusal| {
            let is_denied = refusal.status == OutcomeStatus::Denied;
            let exit = if is_denied { Exit::Denied } else { Exit::Failed };
            Fatal::new(exit, readable::value(&refusal.output))
        })?;
        Ok(lines.join(" && "))
    }
}
