//! `${…}` in a catalogue: the environment's variables, and those that editors define.

use std::cell::RefCell;
use std::path::{MAIN_SEPARATOR_STR, Path, PathBuf};

use errand_text::tr;

/// Gives the values of the variables in one catalogue file, and remembers which may be secrets.
#[derive(Debug)]
pub struct Variables {
    workspace: PathBuf,
    supplied: RefCell<Vec<String>>,
}

/// The project to which an editor's file belongs: `app` for `app/.vscode/mcp.json` or `app/.mcp.json`.
pub fn project_of(file: &Path) -> Option<PathBuf> {
    let is_hidden =
        |path: &Path| path.file_name().is_some_and(|name| name.as_encoded_bytes()[0] == b'.');
    let file = std::path::absolute(file).ok()?;
    let folder = file.parent()?;
    let project = match folder.file_name()?.to_str() {
        Some(".vscode") => return folder.parent().map(Path::to_owned),
        Some(".cursor" | ".roo" | ".gemini" | ".codex" | ".zed" | ".claude") => folder.parent()?,
        _ if is_hidden(&file) => folder,
        _ => return None,
    };
    // What lies in the home folder serves every project.
    (Some(project) != std::env::home_dir().as_deref()).then(|| project.to_owned())
}

/// The environment variable that stands in for an editor's `${input:ID}`.
fn input_variable(id: &str) -> String {
    let name = id.replace(|character: char| !character.is_ascii_alphanumeric(), "_");
    format!("MCP_INPUT_{}", name.to_ascii_uppercase())
}

/// The environment's variable that `${name}` stands for, if that is set.
pub fn in_environment(name: &str) -> Option<String> {
    let variable = match name.strip_prefix("input:") {
        Some(id) => input_variable(id),
        None => name.strip_prefix("env:").unwrap_or(name).to_owned(),
    };
    std::env::var_os(&variable).map(|_| variable)
}

impl Variables {
    pub fn of(file: Option<&Path>) -> Self {
        let workspace = file.and_then(project_of).or_else(|| std::env::current_dir().ok());
        Self { workspace: workspace.unwrap_or_default(), supplied: RefCell::default() }
    }

    /// The value of `${name}`, if it has one.
    pub fn get(&self, name: &str) -> Option<String> {
        let text = |path: &Path| path.to_str().map(str::to_owned);
        match name {
            "workspaceFolder" | "workspaceRoot" => text(&self.workspace),
            "workspaceFolderBasename" => text(self.workspace.file_name()?.as_ref()),
            "userHome" => text(&std::env::home_dir()?),
            "pathSeparator" | "/" => Some(MAIN_SEPARATOR_STR.to_owned()),
            _ => std::env::var(in_environment(name)?)
                .ok()
                .inspect(|value| self.supplied.borrow_mut().push(value.clone())),
        }
    }

    /// The text with its variables filled in, or a message that says which one to set.
    pub fn expand(&self, text: &str) -> Result<String, String> {
        expand(text, |name| self.get(name))
    }

    /// What the environment has supplied, which no message may repeat.
    pub fn into_supplied(self) -> Vec<String> {
        self.supplied.into_inner()
    }
}

/// Replaces each `${NAME}` or `${NAME:-default}` by what `lookup` gives. The values are not read again.
pub fn expand(mut rest: &str, lookup: impl Fn(&str) -> Option<String>) -> Result<String, String> {
    let mut expanded = String::new();
    while let Some((before, after)) = rest.split_once("${")
        && let Some((inner, after)) = after.split_once('}')
    {
        let (name, default) =
            inner.split_once(":-").map_or((inner, None), |(name, default)| (name, Some(default)));
        let value = lookup(name)
            .filter(|value| !value.is_empty() || default.is_none())
            .or(default.map(str::to_owned));
        expanded.extend([before, &value.ok_or_else(|| unset(name))?]);
        rest = after;
    }
    Ok(expanded + rest)
}

fn unset(name: &str) -> String {
    match name.split_once(':') {
        Some(("input", id)) => {
            let variable = input_variable(id);
            tr!(
                "an editor would ask you for `${{{name}}}`; export its value as `{variable}`",
                "编辑器会向你询问 `${{{name}}}`；请把它的值导出为环境变量 `{variable}`"
            )
        }
        Some(("env", name)) => unset(name),
        Some(_) => tr!(
            "only an editor knows `${{{name}}}`; write its value, or `${{VAR}}` for a variable",
            "只有编辑器才知道 `${{{name}}}`；请直接写出它的值，或用 `${{VAR}}` 引用环境变量"
        ),
        None => tr!(
            "the variable `{name}` is not set; export it",
            "环境变量 `{name}` 未设置；请先导出它"
        ),
    }
}
