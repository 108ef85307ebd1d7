//! The command line of each worker.

use std::ffi::OsString;
use std::fmt::Display;
use std::path::{Path, PathBuf};
use std::process::{Child, Command, Stdio};
use std::time::Duration;

use errand_command::Failure;
use errand_config::{Config, ConfigError, Flags, Origin, Settings};
use errand_privacy::Place;
use errand_text::tr;
use nix::sys::signal::{SigSet, SigmaskHow, Signal};

use crate::decider::{Deciders, Side};
use crate::index::write_privately;

/// The cut, if the user set one. It then replaces those that a student was given.
pub(crate) fn chosen_cut(config: &Config) -> Option<f64> {
    let is_chosen = config.origin("route.min_confidence") != Origin::Default;
    is_chosen.then_some(config.settings.route.min_confidence)
}

/// How to start a worker.
#[derive(Clone, Debug)]
pub struct Launch {
    pub(crate) side: Side,
    /// The user's own program, in place of the binary beside this one.
    custom: Option<PathBuf>,
    arguments: Vec<OsString>,
    cache: PathBuf,
    pub(crate) place: Place,
    pub(crate) timeout: Duration,
    /// It writes nothing once it has answered, so nobody need wait for it to end.
    pub(crate) is_student: bool,
    outlasts_interrupts: bool,
    /// The settings that marked the endpoint as on this machine, which the worker will read again for itself.
    marked_by: Option<Box<Config>>,
}

impl Launch {
    pub fn new(config: &Config, side: Side) -> Result<Self, ConfigError> {
        let Settings { route, local, remote, run, .. } = &config.settings;
        let mut launch = Self {
            side,
            custom: None,
            arguments: Vec::new(),
            cache: config.folders.cache.clone(),
            place: Place::OnMachine,
            timeout: Duration::from_secs(route.worker_timeout_s.get()),
            is_student: false,
            outlasts_interrupts: false,
            marked_by: None,
        };
        let (key, custom) = match side {
            Side::Local => ("route.local_worker.command", &route.local_worker),
            Side::Remote => ("route.remote_worker.command", &route.remote_worker),
        };
        if let Some(custom) = custom {
            let empty = || {
                config.fault(key, &tr!("name a program and its arguments", "请写出程序及其参数"))
            };
            let (program, arguments) = custom.command.split_first().ok_or_else(empty)?;
            let folder = config.file.parent().filter(|_| program.contains('/'));
            launch.custom =
                Some(folder.map_or_else(|| program.into(), |folder| folder.join(program)));
            launch.arguments = arguments.iter().map(Into::into).collect();
            return Ok(Self { place: Place::new(custom.on_machine), ..launch });
        }

        if config.file.exists() {
            launch.arguments.extend(["--config".into(), config.file.clone().into()]);
        }
        if side == Side::Local {
            launch.pass_on(config, "local.model", Some(&local.model));
            launch.pass_on(config, "local.threads", local.threads);
            return Ok(launch);
        }
        let is_on_machine = config.remote_endpoint()?.is_some_and(|endpoint| endpoint.on_machine);
        launch.place = Place::new(is_on_machine);
        launch.marked_by = is_on_machine.then(|| Box::new(config.clone()));
        launch.arguments.extend(["--no-progress".into(), "--unordered".into()]);
        if run.max_corrections < u32::from(remote.corrections) {
            launch.arguments.push(format!("--corrections={}", run.max_corrections).into());
        }
        launch.pass_on(config, "route.privacy", serde_json::json!(route.privacy).as_str());
        launch.pass_on(config, "remote.provider", remote.provider.as_ref());
        launch.pass_on(config, "remote.base_url", remote.base_url.as_ref());
        launch.pass_on(config, "remote.model", remote.model.as_ref());
        launch.pass_on(config, "remote.jobs", Some(remote.jobs));
        launch.pass_on(config, "remote.rate_limit", remote.rate_limit);
        launch.pass_on(config, "remote.max_cost", remote.max_cost);
        Ok(launch)
    }

    /// Passes on a setting that a flag gave, as the flag of the same name. The worker reads the file and
    /// the environment itself, so each setting keeps its rank.
    fn pass_on(&mut self, config: &Config, key: &str, value: Option<impl Display>) {
        if let Some(value) = value.filter(|_| config.origin(key) == Origin::Flag) {
            let flag = key.rsplit('.').next().unwrap_or(key).replace('_', "-");
            self.arguments.push(format!("--{flag}={value}").into());
        }
    }

    /// `agent-local` itself, even where the user has a local worker of their own.
    pub fn agent_local(config: &Config) -> Self {
        let mut config = config.clone();
        config.settings.route.local_worker = None;
        Self::new(&config, Side::Local)
            .expect("only a custom worker or an endpoint can be at fault")
    }

    /// A worker that answers with one student, and nothing else.
    pub(crate) fn student(config: &Config, student: &Path) -> Self {
        let mut launch = Self::agent_local(config).with("--only=taught", true);
        launch.is_student = true;
        let mut named = OsString::from("--student=");
        named.push(student);
        launch.arguments.push(named);
        let cut = chosen_cut(config).map(|cut| format!("--min-confidence={cut}").into());
        launch.arguments.extend(cut);
        launch.with("--require-call", config.settings.local.require_call)
    }

    /// Has `agent-local` open a student, and gives its complaint.
    pub fn check_student(config: &Config, student: &Path) -> Result<(), String> {
        let launch = Self::student(config, student);
        let output = launch.command().stdin(Stdio::null()).output();
        let output = output.map_err(|error| launch.cannot_start(&error))?;
        let said = String::from_utf8_lossy(&output.stderr);
        let complaint = said.trim().trim_start_matches("error: ").trim_start_matches("错误：");
        if output.status.success() { Ok(()) } else { Err(complaint.to_owned()) }
    }

    pub fn is_custom(&self) -> bool {
        self.custom.is_some()
    }

    /// Adds a flag, unless the command line is the user's own.
    pub(crate) fn with(mut self, flag: &str, is_wanted: bool) -> Self {
        self.arguments.extend((is_wanted && !self.is_custom()).then(|| flag.into()));
        self
    }

    pub(crate) fn under(mut self, deciders: Deciders) -> Self {
        self.outlasts_interrupts = deciders.outlast_interrupts;
        self.with("-v", deciders.verbose)
    }

    /// `agent-local` can be given the tools once, on a line of their own.
    pub(crate) fn is_agent_local(&self) -> bool {
        self.side == Side::Local && !self.is_custom()
    }

    /// `agent-remote` answers each request as soon as it can, and can be told to drop one.
    pub(crate) fn is_unordered(&self) -> bool {
        self.side == Side::Remote && !self.is_custom()
    }

    pub fn program(&self) -> PathBuf {
        let beside =
            || std::env::current_exe().unwrap_or_default().with_file_name(self.side.binary());
        self.custom.clone().unwrap_or_else(beside)
    }

    /// The program under the settings in force, with no catalogue named.
    pub fn bare_command(&self) -> Command {
        let mut command = Command::new(self.program());
        command.args(&self.arguments);
        command
    }

    pub fn command(&self) -> Command {
        let mut command = self.bare_command();
        // Every line brings its tools. The config's catalogue may be another one, or broken since the router read it.
        let nothing = self.cache.join("no-tools.json");
        if !self.is_custom() && (nothing.exists() || write_privately(&nothing, "[]").is_ok()) {
            command.arg("--tools").arg(nothing);
        }
        command
    }

    /// Whether a process started by the other would do as well.
    pub(crate) fn is_like(&self, other: &Self) -> bool {
        (&self.custom, &self.arguments, self.place)
            == (&other.custom, &other.arguments, other.place)
    }

    /// Starts the worker, with pipes for its input and output.
    pub(crate) fn spawn(&self) -> Result<Child, Failure> {
        // Requests are cleared for the endpoint that the router read of, and the file may name another by now.
        let is_still_marked = |old: &Config| {
            old.reloaded(Flags::default()).is_ok_and(|new| new.remote_is_on_machine())
        };
        if !self.marked_by.as_deref().is_none_or(is_still_marked) {
            let message = tr!(
                "the config no longer marks the remote endpoint as on this machine; start agent-route again",
                "配置已不再把远程端点标记为本机；请重新启动 agent-route"
            );
            return Err(Failure::new("config_changed", message));
        }
        // A child inherits blocked signals. A process group of its own would stop `ssh` from asking for a password.
        let block = || SigSet::from(Signal::SIGINT).thread_swap_mask(SigmaskHow::SIG_BLOCK).ok();
        let earlier_mask = self.outlasts_interrupts.then(block).flatten();
        let mut command = self.command();
        command.args(self.is_agent_local().then_some("--routed"));
        let child = command.stdin(Stdio::piped()).stdout(Stdio::piped()).spawn();
        earlier_mask.and_then(|mask| mask.thread_set_mask().ok());
        child.map_err(|error| Failure::new("worker_missing", self.cannot_start(&error)))
    }

    /// Why the program could not be started, and the cure.
    pub fn cannot_start(&self, error: &std::io::Error) -> String {
        let program = self.program();
        let cure = if self.is_custom() {
            tr!("check the worker's `command` in the config", "请检查配置中该工作进程的 `command`")
        } else {
            tr!(
                "it belongs beside agent-route: build all three with `cargo build`, or install with `cargo install`",
                "它应与 agent-route 位于同一文件夹：请用 `cargo build` 构建全部三个程序，或用 `cargo install` 安装"
            )
        };
        tr!("cannot start {}: {error}; {cure}", "无法启动 {}：{error}；{cure}", program.display())
    }
}
