//! Which cases an earlier replay got right.

use std::path::Path;

use errand_command::Id;
use errand_pipe::Fatal;
use errand_route::replay::{Case, Scored};
use errand_text::{read_text, tr};
use serde::{Deserialize, Serialize};

const VERSION: u32 = 1;
const MAX_BYTES: u64 = 256 << 20;

#[derive(Serialize, Deserialize)]
pub(super) struct Baseline {
    version: u32,
    cases: Vec<Verdict>,
}

#[derive(Serialize, Deserialize)]
struct Verdict {
    id: Option<Id>,
    input: String,
    right: bool,
}

impl Baseline {
    pub fn of(scored: &[Scored]) -> Self {
        let verdict = |one: &Scored| Verdict {
            id: one.case.request.id.clone(),
            input: one.case.request.input.clone(),
            right: one.is_right,
        };
        Self { version: VERSION, cases: scored.iter().map(verdict).collect() }
    }

    pub fn read(file: &Path) -> Result<Self, Fatal> {
        let fault = |problem: String| {
            let name = file.display();
            let message =
                tr!("{name} is not a baseline: {problem}", "{name} 不是有效的基线：{problem}");
            Fatal::usage(message).hint(tr!(
                "make one with --save-baseline and a new file's name",
                "请用 --save-baseline 和一个新的文件名来生成"
            ))
        };
        let text = read_text(file, MAX_BYTES).map_err(|error| fault(error.to_string()))?;
        let baseline: Self =
            serde_json::from_str(&text).map_err(|error| fault(error.to_string()))?;
        match baseline.version {
            VERSION => Ok(baseline),
            version => Err(fault(tr!(
                "this errand cannot read format {version}",
                "此版本的 errand 无法读取格式 {version}"
            ))),
        }
    }

    /// A slip of the hand must not turn the cases or the catalogue into a baseline.
    pub fn check_replaceable(file: &Path) -> Result<(), Fatal> {
        let has_content = file.metadata().is_ok_and(|metadata| metadata.len() > 0);
        if has_content { Self::read(file).map(drop) } else { Ok(()) }
    }

    pub fn write(&self, file: &Path) -> Result<(), Fatal> {
        let text = format!("{:#}\n", serde_json::json!(self));
        std::fs::write(file, text).map_err(|error| Fatal::cannot_write(file, error))
    }

    /// A case is known by its id if that is a name, and else by its sentence: line numbers move as cases are added.
    pub fn got_right(&self, case: &Case) -> bool {
        let id = &case.request.id;
        let input = &case.request.input;
        let is_named = matches!(id, Some(Id::Text(_)));
        match self.cases.iter().find(|old| old.id == *id && (is_named || old.input == *input)) {
            Some(same) => same.right,
            None => self.cases.iter().any(|old| old.input == *input && old.right),
        }
    }
}
