//! `agent-route skills`.

use errand_channels::Background;
use errand_pipe::Fatal;
use errand_text::{tr, visible_line};
use serde_json::json;

use crate::Cli;

#[derive(Debug, clap::Subcommand)]
pub(crate) enum Action {
    #[command(about = tr!("List the skills, and warn of broken ones [default]", "列出技能，并提示有问题的技能 [默认]"))]
    List,
    #[command(about = tr!("Show a skill's instructions", "显示一个技能的指令"))]
    Show {
        #[arg(help = tr!("The skill's name", "技能名称"))]
        name: String,
    },
}

pub(crate) fn run(cli: &Cli, action: Option<&Action>) -> Result<(), Fatal> {
    let background = Background::new(&cli.config);
    let skills = background.skills();
    if let Some(Action::Show { name }) = action {
        let skill = skills.get(name).ok_or_else(|| {
            Fatal::failed(tr!("no skill is named `{name}`", "没有名为 `{name}` 的技能"))
                .hint(tr!("`agent-route skills` lists them", "`agent-route skills` 可列出所有技能"))
        })?;
        let line =
            json!({"name": skill.name, "description": skill.description, "body": skill.body});
        return cli.output.show(&line, &skill.body);
    }
    let rows = skills.all.iter().map(|skill| {
        let file = skill.file.to_string_lossy();
        let line = json!({"name": skill.name, "description": skill.description, "file": file});
        (line, visible_line(&skill.summary()))
    });
    let file = background.skills_folder().join("NAME/SKILL.md");
    let if_empty = tr!("No skills. Write one at {}.", "没有技能。可在 {} 编写。", file.display());
    cli.output.list(rows, &if_empty)
}
