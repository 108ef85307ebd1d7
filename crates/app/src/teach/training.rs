//! Having `agent-local teach` train the student.

use std::io::{BufRead, BufReader, Write};
use std::num::NonZeroUsize;
use std::path::{Path, PathBuf};
use std::process::Stdio;

use errand_config::Config;
use errand_pipe::{Exit, Fatal, Output, probability};
use errand_route::{Draft, Launch, ToolSet};
use errand_text::tr;
use serde_json::{Value, json};

use super::material::Material;
use super::unwritable;

// Each of these is passed on under its own name.
#[derive(Clone, Copy, Debug, clap::Args, serde::Serialize)]
#[serde(rename_all = "kebab-case")]
#[group(skip)]
#[command(about = None, long_about = None)]
pub(super) struct Flags {
    #[arg(long, value_name = "P", value_parser = probability, help = tr!(
        "The share of the student's commands that must be right [default: the present student's, else 0.95]",
        "学生模型给出的命令中应当正确的比例 [默认：沿用当前学生模型的值，否则为 0.95]"
    ))]
    pub precision: Option<f64>,
    #[arg(long, value_name = "P", value_parser = probability, help = tr!(
        "The share of the labels that are wrong [default: estimated from the cases]",
        "错误标注所占的比例 [默认：根据用例估计]"
    ))]
    pub wrong_labels: Option<f64>,
    #[arg(long, help = tr!(
        "Mark the student, its decisions and the students that replace it as private",
        "将学生模型、其决策以及之后取代它的学生模型标记为私密"
    ))]
    pub private: bool,
    #[arg(long, conflicts_with = "private", help = tr!(
        "Drop the mark of an earlier --private",
        "去掉之前 --private 留下的标记"
    ))]
    pub no_private: bool,
    #[arg(long, value_name = "N", help = tr!(
        "The same seed and cases give the same student [default: 0]",
        "相同的种子和用例会得到相同的学生模型 [默认：0]"
    ))]
    pub seed: Option<u64>,
    #[arg(long, value_name = "N", help = tr!(
        "How long to train [default: by the number of cases]",
        "训练的步数 [默认：由用例数量决定]"
    ))]
    pub steps: Option<NonZeroUsize>,
    #[arg(long, value_name = "N", value_parser = clap::value_parser!(u8).range(1..=12), help = tr!(
        "How many of the encoder's 12 layers to use [default: 6, or all if the cases need them]",
        "使用编码器 12 层中的多少层 [默认：6；用例需要时为全部]"
    ))]
    pub layers: Option<u8>,
    #[arg(long, value_name = "N", help = tr!(
        "The most cases on which the small model is scored and its cut refitted; 0 leaves it out [default: 40]",
        "用于评估小模型并重新拟合其阈值的最多用例数；0 表示跳过 [默认：40]"
    ))]
    pub small_model_cases: Option<usize>,
}

impl Flags {
    /// Whether the cases are private, if the flags say.
    pub fn privacy(self) -> Option<bool> {
        (self.private || self.no_private).then_some(self.private)
    }

    pub fn with_privacy(self, is_private: Option<bool>) -> Self {
        Self { private: is_private == Some(true), no_private: is_private == Some(false), ..self }
    }
}

pub(super) struct Trained {
    pub student: PathBuf,
    pub report: Value,
    /// The report in words.
    pub text: String,
}

/// The cases go through a pipe, so that a kill leaves no copy of a lesson on the disk.
pub(super) fn run(
    config: &Config,
    mut flags: Flags,
    set: &ToolSet,
    material: &Material,
    former: Option<&Path>,
    draft: &Draft,
    events: Option<&Output>,
) -> Result<Trained, Fatal> {
    let tools = draft.folder().join("tools.json");
    let student = draft.folder().join("student");
    std::fs::write(&tools, set.described().to_string()).map_err(unwritable)?;
    // A worker of the user's own takes the small model's place, and has no use for its cut.
    if config.settings.route.local_worker.is_some() {
        flags.small_model_cases.get_or_insert(0);
    }
    let launch = Launch::agent_local(config);
    let mut command = launch.bare_command();
    command.args(["teach", "-"]).arg(format!("--parent={}", std::process::id()));
    for (name, value) in json!(flags).as_object().into_iter().flatten() {
        command.args((value == true).then(|| format!("--{name}")));
        command.args(value.as_number().map(|number| format!("--{name}={number}")));
    }
    command.args(events.map(|_| "--events"));
    command.arg("--tools").arg(tools).arg("--out").arg(&student);
    if let Some(former) = former {
        command.arg("--compare").arg(former);
    }
    let cannot_start = |error| Fatal::failed(launch.cannot_start(&error));
    let mut child =
        command.stdin(Stdio::piped()).stdout(Stdio::piped()).spawn().map_err(cannot_start)?;
    // If it stops reading, it has failed and says why.
    child.stdin.take().map(|mut input| input.write_all(material.lines().as_bytes()));
    let lines = child.stdout.take().into_iter().flat_map(|output| BufReader::new(output).lines());
    let mut said = None;
    for line in lines.map_while(|line| serde_json::from_str::<Value>(&line.ok()?).ok()) {
        match events.filter(|_| line.get("event").is_some()) {
            Some(output) => output.json(&line)?,
            None => said = Some(line),
        }
    }
    let status = child.wait().map_err(cannot_start)?;
    let Some(mut said) = said.filter(|_| status.success()) else {
        let message = tr!(
            "nothing has changed, as `agent-local teach` did not finish ({status})",
            "`agent-local teach` 未能完成（{status}），因此没有任何改动"
        );
        let exit = if status.code() == Some(2) { Exit::Usage } else { Exit::Failed };
        return Err(Fatal::new(exit, message));
    };
    let text = said["text"].as_str().unwrap_or_default().to_owned();
    Ok(Trained { student, report: said["report"].take(), text })
}
