//! Tools that are ordinary programs.

use std::path::{Path, PathBuf};

use errand_command::variables::Variables;
use errand_command::{Argument, Catalogue, CatalogueError, Command, Tool};
use errand_privacy::Gate;
use errand_text::tr;
use serde_json::Value;

use crate::ending::{Code, Done, Ending, Stop, read_output};
use crate::process::{self, KeyVariables, Limits, MAX_STDERR_BYTES};
use crate::template::{self, Filler};
use crate::{home, http};

/// Finds the placeholders in `run`, `cwd` and `http` that name no param, before any command meets them.
pub fn check_programs(catalogue: &Catalogue) -> Result<(), CatalogueError> {
    catalogue.tools().iter().try_for_each(|tool| check_program(tool).and(http::check_http(tool)))
}

fn check_program(tool: &Tool) -> Result<(), CatalogueError> {
    if matches!(tool.run.first(), Some(Argument::Group(_))) {
        let problem = tr!(
            "the program comes first, and is not in a group",
            "程序应写在最前面，且不能在参数组中"
        );
        return Err(CatalogueError::in_tool(tool, "run", problem));
    }
    let run = tool.run.iter().flat_map(Argument::templates).map(|template| ("run", template));
    run.chain(tool.cwd.iter().map(|cwd| ("cwd", cwd))).try_for_each(|(field, template)| {
        template::check(tool, template).map_err(|why| CatalogueError::in_tool(tool, field, why))
    })
}

/// The folder of a catalogue or config file, which its relative paths start from.
pub(crate) fn folder_of(file: Option<&Path>) -> PathBuf {
    let file = file.and_then(|file| std::path::absolute(file).ok());
    file.as_deref().and_then(Path::parent).map(Path::to_owned).unwrap_or_default()
}

/// A program written as a relative path is the one beside its catalogue, if there is one there.
pub(crate) fn locate(program: &str, folder: &Path) -> PathBuf {
    let beside = folder.join(program);
    if program.contains('/') && beside.exists() { beside } else { program.into() }
}

/// Exactly what a command would start.
pub(crate) struct Invocation {
    pub argv: Vec<String>,
    pub cwd: Option<PathBuf>,
    env: Vec<(String, String)>,
    folder: PathBuf,
    /// The params, for its stdin.
    input: String,
}

impl Invocation {
    pub fn of(command: &Command) -> Result<Self, Stop> {
        let tool = command.tool();
        check_program(tool).map_err(Stop::bad_tool)?;
        let params = home::expanded_params(command);
        let filler = Filler { tool, params: &params };
        let folder = folder_of(tool.source.file());
        let cwd =
            tool.cwd.as_ref().map(|cwd| filler.fill(cwd)).transpose()?.map(|cwd| folder.join(cwd));
        let variables = Variables::of(tool.source.file());
        let mut env = Vec::new();
        for (name, value) in &tool.env {
            let value =
                template::with_variables(tool, value, &variables).map_err(Stop::bad_tool)?;
            if filler.can_fill(&value) {
                env.push((name.clone(), filler.fill(&value)?));
            }
        }
        let argv = filler.argv()?;
        Ok(Self { argv, cwd, env, folder, input: format!("{}\n", Value::Object(params)) })
    }

    /// The file that `argv[0]` names.
    pub fn program(&self) -> PathBuf {
        locate(&self.argv[0], self.cwd.as_ref().unwrap_or(&self.folder))
    }

    pub fn run(
        &self,
        command: &Command,
        keys: &KeyVariables,
        gate: &Gate,
        limits: &mut Limits,
    ) -> Ending {
        let mut process = keys.command(self.program());
        process.args(&self.argv[1..]).envs(self.env.iter().cloned());
        if let Some(cwd) = &self.cwd {
            process.current_dir(cwd);
        }
        let finished =
            process::run(&mut process, self.input.as_bytes(), errand_pipe::raw::is_on(), limits)?;
        let stdout = finished.stdout.text();
        let stderr = finished.stderr.text();
        let stderr = gate.cut(&stderr, MAX_STDERR_BYTES);
        let is_listed =
            |code: &i32| command.tool().exit_codes.iter().any(|one| i32::from(*one) == *code);
        let listed_code = finished.status.code().filter(|code| *code != 0).filter(is_listed);
        if !finished.status.success() && listed_code.is_none() {
            let limit = limits.output_bytes.min(MAX_STDERR_BYTES);
            let said = Done::cut(&stdout, finished.stdout.dropped, limit, gate);
            let said = [stderr.trim(), said.output.as_str().unwrap_or_default().trim()].join("\n");
            let (program, status) = (&self.argv[0], finished.status);
            let message = tr!(
                "`{program}` ended with {status}\n{}",
                "`{program}` 异常结束（{status}）\n{}",
                said.trim()
            );
            return Err(Stop::new(Code::ExitStatus, message.trim_end()));
        }
        let mut done = match finished.stdout.dropped {
            0 if stdout.len() <= limits.output_bytes => Done::new(read_output(stdout)),
            dropped => Done::cut(&stdout, dropped, limits.output_bytes, gate),
        };
        done.fields.extend(listed_code.map(|code| ("exit_code".to_owned(), code.into())));
        Ok(if stderr.trim().is_empty() { done } else { done.with("stderr", stderr.trim_end()) })
    }
}
