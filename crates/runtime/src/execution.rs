//! Running the commands of one line: each is found, checked, approved, recorded and only then run.

use std::sync::Arc;
use std::time::Instant;

use errand_command::{
    Call, Catalogue, Command, Corrected, Decision, Outcome, OutcomeStatus, Permission, Request,
    Tool,
};
use errand_privacy::Outlet;
use errand_text::tr;
use serde_json::{Value, json};

use crate::approval::Approved;
use crate::ending::{Code, Ending, Stop, outcome, stops_the_rest};
use crate::validators::Checked;
use crate::{Cancellation, Consent, Frontend, Host, Progress, Runner, Scope, SessionState, plan};

pub(crate) struct Execution<'a, 'gate> {
    pub runner: &'a mut Runner,
    pub catalogue: &'a Catalogue,
    pub request: &'a Request,
    pub host: &'a mut dyn Host,
    pub outlet: &'a mut Outlet<'gate>,
    pub cancellation: &'a Cancellation,
    pub scene: Option<String>,
    /// The calls come from a remote model, which may use only what it was offered.
    pub is_remote: bool,
    /// The line was written elsewhere, so its results are only claims.
    pub is_given: bool,
    pub is_edited: bool,
    pub state: &'a mut SessionState,
    pub frontend: &'a mut dyn Frontend,
    pub consent: Consent,
    /// The command that this line corrects too late. Only a new yes then approves what is not `safe`.
    pub corrects: Option<Corrected>,
    /// The commands being run are all that the sentence was taken for: not a plan, nor a later round.
    pub offers_correction: bool,
    /// A model that repeats a call does not get to ask the person again.
    pub refused: Vec<Call>,
    is_private: bool,
    is_corrected: bool,
    has_entered_scene: bool,
}

impl<'a, 'gate> Execution<'a, 'gate> {
    pub fn new<'lent: 'a>(
        runner: &'a mut Runner,
        scope: Scope<'lent, 'gate>,
        line: &Decision,
    ) -> Self {
        Self {
            runner,
            catalogue: scope.catalogue,
            request: scope.request,
            host: scope.host,
            outlet: scope.outlet,
            cancellation: scope.cancellation,
            scene: scope.request.scene.clone(),
            state: scope.state,
            frontend: scope.frontend,
            consent: scope.consent,
            corrects: line.corrects.clone(),
            is_remote: false,
            is_given: false,
            is_edited: false,
            is_private: false,
            offers_correction: false,
            is_corrected: false,
            has_entered_scene: false,
            refused: Vec::new(),
        }
    }

    /// Gives each of the line's commands a result. Those before `start`, and those that are `done`, keep theirs.
    pub fn run_line(&mut self, line: &mut Decision, start: usize) {
        let is_plain = |call: &Call| {
            !plan::is_plan(&call.method, self.catalogue) && !self.is_hosts(&call.method)
        };
        // A correction is kept with all of the line's commands, so the person must meet each one.
        let runs_whole = line.results.iter().all(|result| result.status != OutcomeStatus::Done);
        self.offers_correction = start == 0
            && runs_whole
            && !self.request.input.is_empty()
            && line.calls().iter().all(is_plain);
        self.cancellation.catching(|| self.run_commands(line, start));
        line.private |= self.is_private;
        if std::mem::take(&mut self.is_corrected) {
            if line.results.iter().any(|result| result.status == OutcomeStatus::Denied) {
                errand_pipe::warn(&tr!(
                    "no correction was kept, as another command of the request was denied",
                    "该请求的另一条命令被拒绝，因此未保留纠正"
                ));
            } else {
                self.host.corrected(self.request, line);
            }
        }
        if self.has_entered_scene {
            line.scene.clone_from(&self.scene);
        }
    }

    fn run_commands(&mut self, line: &mut Decision, start: usize) {
        let mut earlier = std::mem::take(&mut line.results).into_iter();
        let mut is_stopped = false;
        for (index, call) in line.calls().to_vec().iter().enumerate() {
            let result = match earlier.next() {
                Some(result) if index < start || result.status == OutcomeStatus::Done => {
                    self.recall(call, &result);
                    line.results.push(result);
                    continue;
                }
                _ if is_stopped => outcome(&call.method, Err(Stop::after_a_stop())),
                earlier if plan::is_plan(&call.method, self.catalogue) => {
                    plan::run(self, call, earlier.as_ref())
                }
                _ => {
                    let (result, edited) = self.perform(call);
                    edited.inspect(|edited| line.set_command(index, edited));
                    result
                }
            };
            is_stopped |= stops_the_rest(&result);
            line.results.push(result);
        }
    }

    /// Takes up the privacy of a command that an earlier run finished.
    ///
    /// Anyone can write a `done` result, so that enters no scene. A `safe` tool that does nothing but
    /// enter one is harmless to repeat, and is run again under the usual checks.
    pub fn recall(&mut self, call: &Call, result: &Outcome) {
        if plan::is_plan(&call.method, self.catalogue) {
            for step in plan::step_results(result) {
                self.recall(&Call::new(&step.method, json!({})), &step);
            }
        } else if result.status == OutcomeStatus::Done
            && let Some(tool) = self.known(&call.method)
        {
            self.is_private |= tool.private;
            if self.is_given && tool.permission == Permission::Safe && only_enters_scene(&tool) {
                self.perform(call);
            }
        }
    }

    pub fn enter_scene(&mut self, tool: &Tool) {
        if tool.enters_scene.is_some() {
            self.scene.clone_from(&tool.enters_scene);
            self.state.scene.clone_from(&tool.enters_scene);
            self.has_entered_scene = true;
        }
    }

    /// Shows progress, as far as it may go to the front end.
    pub fn tell(&mut self, progress: &Progress) {
        if !self.outlet.is_withholding() {
            self.frontend.progress(progress);
        }
    }

    /// Whether anything may still start.
    pub fn may_go_on(&self) -> Result<(), Stop> {
        if self.cancellation.is_cancelled() {
            return Err(Stop::interrupted());
        }
        // A deadline that cannot be read may have passed.
        if let Some(deadline) = &self.request.deadline
            && self.request.time_left().is_none_or(|left| left.is_zero())
        {
            let message = tr!(
                "the deadline ({deadline}) has passed, so nothing runs",
                "已过截止时间（{deadline}），不再运行"
            );
            return Err(Stop::new(Code::DeadlinePassed, message));
        }
        Ok(())
    }

    /// The result of one call, and the command that took its place if the person edited it.
    pub fn perform(&mut self, call: &Call) -> (Outcome, Option<Command>) {
        let start = Instant::now();
        let (ending, approved) = match self.approve(call) {
            Ok(approved) => (self.carry_out(&approved), Some(approved)),
            Err(stop) => (Err(stop), None),
        };
        let mut result = outcome(&call.method, ending);
        let edited = approved.as_ref().filter(|approved| approved.is_edited);
        let edited = edited.map(|approved| approved.checked().command().clone());
        self.is_corrected |= approved.as_ref().is_some_and(|approved| approved.is_corrected);
        if edited.is_some() {
            self.is_edited = true;
            result.other.insert("edited".to_owned(), true.into());
        }
        let call = edited.as_ref().map_or_else(|| call.clone(), Command::to_call);
        let fields = json!({
            "approved_by": approved.as_ref().map(|approved| &approved.by),
            "edited": result.other.get("edited"),
            "ms": start.elapsed().as_millis() as u64,
        });
        self.finish(&call, &result, fields);
        (result, edited)
    }

    /// Records and shows how a call ended.
    pub fn finish(&mut self, call: &Call, result: &Outcome, more: Value) {
        let mut fields = json!({"status": result.status, "code": result.other.get("code")});
        for (name, value) in more.as_object().into_iter().flatten() {
            fields[name] = value.clone();
        }
        if !self.runner.flags.dry_run
            && let Err(problem) = self.record(call, fields)
        {
            errand_pipe::warn(&problem);
        }
        self.outlet.note_result(result);
        self.tell(&Progress::Finished { call, outcome: result });
    }

    fn record(&self, call: &Call, mut fields: Value) -> Result<(), String> {
        if matches!(self.consent, Consent::Confirmed { .. }) {
            fields["guess"] = true.into();
            fields["confirmed_by"] = self.frontend.person().into();
        }
        self.runner.audit.record(self.request.id.as_ref(), call, fields)
    }

    /// Puts a call through the validators.
    pub fn check(&mut self, call: &Call) -> Result<Checked, Stop> {
        self.may_go_on()?;
        let tool = self.find(&call.method)?;
        self.is_private |= tool.private;
        self.check_params(&tool, call.params.clone())
    }

    pub fn check_params(&self, tool: &Arc<Tool>, params: Value) -> Result<Checked, Stop> {
        self.runner.validators.check(tool, params, self.scene.as_deref(), self.cancellation)
    }

    fn carry_out(&mut self, approved: &Approved) -> Ending {
        // A person may take any time to answer.
        self.may_go_on()?;
        let command = approved.checked().command();
        let tool = command.tool();
        // This record outlasts a crash. A tool that changes things does not run without it.
        if tool.permission != Permission::Safe {
            let fields = json!({"status": "started", "approved_by": approved.by});
            let recorded = self.record(&command.to_call(), fields);
            recorded.map_err(|problem| Stop::new(Code::AuditFailed, problem))?;
        }
        tracing::debug!(method = command.method(), approved_by = approved.by.as_str(), "running");
        self.tell(&Progress::Started { command });
        self.run_tool(approved).inspect(|_| self.enter_scene(tool))
    }
}

fn only_enters_scene(tool: &Tool) -> bool {
    let is_from_file = tool.source.file().is_some();
    tool.enters_scene.is_some() && is_from_file && tool.run.is_empty() && tool.http.is_none()
}
