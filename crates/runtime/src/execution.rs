//! Running the commands of one line: each is found, checked, approved, recorded and only then run.

use std::sync::Arc;
use std::time::{Duration, Instant};

use errand_command::{
    Call, Catalogue, Command, Corrected, Decision, Outcome, OutcomeStatus, Permission,
    RESERVED_PREFIX, Request, Source, Tool,
};
use errand_privacy::Outlet;
use errand_text::tr;
use serde_json::{Value, json};

use crate::approval::{self, Approved, Approver};
use crate::code::Code;
use crate::ending::{Done, Ending, Stop, outcome, stops_the_rest};
use crate::process::Limits;
use crate::validators::Checked;
use crate::{
    Cancellation, Consent, Frontend, Guess, Host, Progress, Runner, Scope, SessionState, plan,
    registry,
};

const PROGRESS_INTERVAL: Duration = Duration::from_secs(5);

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
    pub is_private: bool,
    state: &'a mut SessionState,
    frontend: &'a mut dyn Frontend,
    consent: Consent,
    corrects: Option<Corrected>,
    /// The commands being run are all that the sentence was taken for: not a plan, nor a later round.
    offers_correction: bool,
    is_corrected: bool,
    has_entered_scene: bool,
    /// A model that repeats a call does not get to ask the person again.
    refused: Vec<Call>,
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
            && let Some(tool) = self.runner.registry.known(&call.method, self.catalogue)
        {
            self.is_private |= tool.private;
            if self.is_given && tool.permission == Permission::Safe && only_enters_scene(&tool) {
                self.perform(call);
            }
        }
    }

    fn enter_scene(&mut self, tool: &Tool) {
        if tool.enters_scene.is_some() {
            self.scene.clone_from(&tool.enters_scene);
            self.state.scene.clone_from(&tool.enters_scene);
            self.has_entered_scene = true;
        }
    }

    /// The configured tool of this name. To a remote model, a tool that it was not offered does not exist.
    pub fn find(&mut self, method: &str) -> Result<Arc<Tool>, Stop> {
        let tool =
            self.runner.registry.find(method, self.catalogue, self.host, self.cancellation)?;
        if self.is_remote && (!self.is_hosts(method) || method.starts_with(RESERVED_PREFIX)) {
            let described =
                self.request.tools.as_ref().and_then(|tools| Catalogue::from_value(tools, "").ok());
            if described.as_ref().unwrap_or(self.catalogue).get(method).is_none() {
                return Err(registry::unknown(method));
            }
        }
        if self.is_remote && tool.private && !self.host.offers_private_tools() {
            return Err(registry::unknown(method));
        }
        Ok(tool)
    }

    fn is_hosts(&self, method: &str) -> bool {
        self.catalogue.get(method).is_none() && self.host.tool(method).is_some()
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
        match &self.request.deadline {
            Some(deadline) if self.request.time_left().is_none_or(|left| left.is_zero()) => {
                Err(Stop::new(
                    Code::DeadlinePassed,
                    tr!(
                        "the deadline ({deadline}) has passed, so nothing runs",
                        "已过截止时间（{deadline}），不再运行"
                    ),
                ))
            }
            _ => Ok(()),
        }
    }

    /// The result of one call, and the command that took its place if the person edited it.
    pub fn perform(&mut self, call: &Call) -> (Outcome, Option<Command>) {
        let start = Instant::now();
        let (ending, approved) = match self.admit(call) {
            Ok(approved) => (self.carry_out(&approved), Some(approved)),
            Err(stop) => (Err(stop), None),
        };
        let mut result = outcome(&call.method, ending);
        let edited = approved.as_ref().filter(|approved| approved.is_edited());
        let edited = edited.map(|approved| approved.checked().command().clone());
        self.is_corrected |= approved.as_ref().is_some_and(Approved::is_corrected);
        if edited.is_some() {
            self.is_edited = true;
            result.other.insert("edited".to_owned(), true.into());
        }
        let call = edited.as_ref().map_or_else(|| call.clone(), Command::to_call);
        let fields = json!({
            "approved_by": approved.as_ref().map(Approved::by),
            "edited": result.other.get("edited"),
            "ms": start.elapsed().as_millis() as u64,
        });
        self.finish(&call, &result, fields);
        (result, edited)
    }

    /// Records and shows how a call ended.
    fn finish(&mut self, call: &Call, result: &Outcome, more: Value) {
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
        let scene = self.scene.as_deref();
        self.runner.validators.check(&tool, call.params.clone(), scene, self.cancellation)
    }

    fn approver(&mut self) -> Approver<'_> {
        Approver {
            flags: &self.runner.flags,
            validators: &self.runner.validators,
            scene: self.scene.as_deref(),
            consent: self.consent,
            corrects: self.corrects.as_ref(),
            offers_correction: self.offers_correction,
            always: &mut self.state.always,
            frontend: self.frontend,
            outlet: self.outlet,
            cancellation: self.cancellation,
        }
    }

    fn admit(&mut self, call: &Call) -> Result<Approved, Stop> {
        let checked = self.check(call)?;
        if self.runner.flags.dry_run {
            let approval = self.approver().without_asking(checked.command());
            return Err(self.dry_run(&checked, approval.as_deref()));
        }
        if self.refused.contains(call) {
            return Err(approval::said_no());
        }
        let approved = self.approver().approve(checked);
        if approved.as_ref().is_err_and(|stop| stop.code == Code::PersonSaidNo) {
            self.refused.push(call.clone());
        }
        approved
    }

    /// The command as the person accepted it. Anything but a yes is recorded as a refusal.
    pub fn ask_about_guess(&mut self, checked: Checked, guess: &Guess) -> Option<Approved> {
        let call = checked.command().to_call();
        self.offers_correction = guess.teaches;
        let refused = match self.approver().ask(checked, Some(guess)) {
            Ok(approved) => return Some(approved),
            Err(stop) => outcome(&call.method, Err(stop)),
        };
        self.finish(&call, &refused, json!({"guess": true}));
        None
    }

    /// What `--dry-run` gives in the place of a result.
    fn dry_run(&mut self, checked: &Checked, approval: Option<&str>) -> Stop {
        let command = checked.command();
        let mut output = json!({"dry_run": true, "approval": approval.unwrap_or("ask")});
        if let Some(invocation) = checked.invocation() {
            output["argv"] = json!(invocation.argv);
            invocation.cwd.iter().for_each(|cwd| output["cwd"] = cwd.to_string_lossy().into());
        }
        if let Some(request) = checked.request() {
            output["request"] = request.summary.join(" ").into();
        }
        self.enter_scene(command.tool());
        Stop::new(Code::DryRun, output)
    }

    fn carry_out(&mut self, approved: &Approved) -> Ending {
        // A person may take any time to answer.
        self.may_go_on()?;
        let command = approved.checked().command();
        let tool = command.tool();
        // This record outlasts a crash. A tool that changes things does not run without it.
        if tool.permission != Permission::Safe {
            let fields = json!({"status": "started", "approved_by": approved.by()});
            let recorded = self.record(&command.to_call(), fields);
            recorded.map_err(|problem| Stop::new(Code::AuditFailed, problem))?;
        }
        tracing::debug!(method = command.method(), approved_by = approved.by(), "running");
        self.tell(&Progress::Started { command });
        let own = if self.is_hosts(command.method()) {
            Some(self.host.run(command))
        } else {
            self.frontend.run(command)
        };
        let ending = match own {
            Some(result) => result.map(Done::new).map_err(|why| Stop::new(Code::ToolError, why)),
            None => self.run_configured(approved),
        };
        ending.inspect(|_| self.enter_scene(tool))
    }

    /// Runs a built-in tool, a program or a tool of an MCP server.
    fn run_configured(&mut self, approved: &Approved) -> Ending {
        let command = approved.checked().command();
        let tool = command.tool();
        let mut next_report = PROGRESS_INTERVAL;
        let mut limits = Limits {
            time: tool
                .timeout_s
                .map_or(self.runner.settings.timeout_s.into(), Duration::from_secs_f64),
            output_bytes: self.runner.settings.max_output_kb.get().saturating_mul(1024),
            cancellation: self.cancellation,
            on_tick: &mut |elapsed| {
                if elapsed >= next_report && !self.outlet.is_withholding() {
                    next_report = elapsed + PROGRESS_INTERVAL.max(elapsed / 2);
                    self.frontend.progress(&Progress::Running { command, elapsed });
                }
            },
        };
        let now = || self.request.clock();
        self.runner.registry.run(approved, self.catalogue, self.outlet.gate(), &now, &mut limits)
    }
}

fn only_enters_scene(tool: &Tool) -> bool {
    let is_from_file = matches!(tool.source, Source::File(_));
    tool.enters_scene.is_some() && is_from_file && tool.run.is_empty() && tool.http.is_none()
}
