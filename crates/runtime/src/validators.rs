//! The chain between deciding and approval: the schema, the scene, and then the user's own programs.

use std::path::PathBuf;
use std::sync::Arc;
use std::time::Duration;

use errand_command::{Command, Tool};
use errand_config::Config;
use errand_config::run::Validator;
use errand_privacy::Gate;
use errand_text::{excerpt, tr};
use serde_json::{Value, json};

use crate::Cancellation;
use crate::ending::{Code, Stop};
use crate::http::HttpRequest;
use crate::process::{self, KeyVariables, Limits};
use crate::program::{Invocation, folder_of, locate};

const DEFAULT_TIME: Duration = Duration::from_secs(10);

/// A command that passed the whole chain. Only this module makes one.
pub(crate) struct Checked {
    command: Command,
    invocation: Option<Invocation>,
    request: Option<HttpRequest>,
}

impl Checked {
    pub fn command(&self) -> &Command {
        &self.command
    }

    pub fn invocation(&self) -> Option<&Invocation> {
        self.invocation.as_ref()
    }

    pub fn request(&self) -> Option<&HttpRequest> {
        self.request.as_ref()
    }

    /// What a person is shown of how it would run: a program's arguments, or a method and an address.
    pub fn argv(&self) -> Option<&[String]> {
        let of_request = || self.request().map(|request| request.summary.as_slice());
        self.invocation().map(|invocation| invocation.argv.as_slice()).or_else(of_request)
    }
}

pub(crate) struct Validators {
    programs: Vec<Validator>,
    config_file: PathBuf,
    keys: KeyVariables,
    gate: Gate,
}

pub(crate) fn check_scene(tool: &Tool, scene: Option<&str>) -> Result<(), Stop> {
    if tool.is_in_scene(scene) {
        return Ok(());
    }
    let name = &tool.name;
    let scenes = tool.scenes.join(", ");
    let message = tr!(
        "`{name}` runs only in the scenes: {scenes}; enter one first, or pass --scene",
        "`{name}` 只能在以下场景中运行：{scenes}；请先进入其中之一，或加上 --scene"
    );
    Err(Stop::new(Code::WrongScene, message))
}

impl Validators {
    pub fn new(config: &Config) -> Self {
        Self {
            programs: config.settings.run.validators.clone(),
            config_file: config.file.clone(),
            keys: KeyVariables::of(config),
            gate: Gate::new(config).unwrap_or_default(),
        }
    }

    pub fn check(
        &self,
        tool: &Arc<Tool>,
        params: Value,
        scene: Option<&str>,
        cancellation: &Cancellation,
    ) -> Result<Checked, Stop> {
        let command = Command::validate(tool, params)?;
        check_scene(tool, scene)?;
        let invocation = (!tool.run.is_empty()).then(|| Invocation::of(&command)).transpose()?;
        let request = tool.http.as_ref().map(|http| HttpRequest::of(&command, http)).transpose()?;
        for validator in &self.programs {
            let input = json!({
                "method": tool.name, "params": command.params(), "permission": tool.permission, "scene": scene,
            });
            self.ask(validator, &format!("{input}\n"), cancellation)?;
        }
        Ok(Checked { command, invocation, request })
    }

    fn ask(
        &self,
        validator: &Validator,
        input: &str,
        cancellation: &Cancellation,
    ) -> Result<(), Stop> {
        let name = excerpt(&self.keys.mask(&validator.run.join(" ")), 40);
        let broke = |why: String| {
            let message = tr!(
                "the validator `{name}` broke, so it refuses: {why}",
                "校验程序 `{name}` 出错，视为拒绝：{why}"
            );
            Stop::new(Code::ValidatorBroke, message)
        };
        let Some((program, arguments)) = validator.run.split_first() else {
            return Err(broke(tr!("its `run` is empty", "它的 `run` 为空")));
        };
        let folder = folder_of(Some(&self.config_file));
        let mut process = self.keys.command(locate(program, &folder));
        process.args(arguments).current_dir(&folder);
        let time = validator.timeout_s.map_or(DEFAULT_TIME, Duration::from);
        let mut limits =
            Limits { time, output_bytes: 16 << 10, cancellation, on_tick: &mut |_| {} };
        let finished =
            process::run(&mut process, input.as_bytes(), false, &mut limits).map_err(|stop| {
                if cancellation.is_cancelled() { stop } else { broke(stop.message()) }
            })?;

        let stdout = finished.stdout.text();
        let stderr = finished.stderr.text();
        let said = if stdout.trim().is_empty() { stderr.trim() } else { stdout.trim() };
        let verdict: Value = serde_json::from_str(&stdout).unwrap_or_default();
        // Words with status 0 may be a refusal that forgot its status, so only silence or a plain yes allows.
        let says_yes = matches!(stdout.trim(), "" | "true") || verdict["allow"] == true;
        let reason = self.gate.excerpt(verdict["reason"].as_str().unwrap_or(said), 2000);
        match finished.status.code() {
            Some(0) if says_yes => Ok(()),
            Some(0) if verdict["allow"] != false && verdict != false => Err(broke(tr!(
                "it printed `{reason}`; to allow, print nothing or {{\"allow\": true}}",
                "它输出了 `{reason}`；如要允许，应不输出内容或输出 {{\"allow\": true}}"
            ))),
            Some(0 | 1) => Err(Stop::new(
                Code::ValidatorRefused,
                tr!("the validator `{name}` refused: {reason}", "校验程序 `{name}` 拒绝：{reason}"),
            )),
            _ => Err(broke(format!("{} {reason}", finished.status))),
        }
    }
}
