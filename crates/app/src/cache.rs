//! `agent-route cache`.

use errand_command::{Call, Cause};
use errand_config::Flags;
use errand_pipe::{Fatal, readable};
use errand_route::cache::{fault_of, normalise, suggest};
use errand_runtime::Listing;
use errand_store::{DecisionCache, Learnt};
use errand_text::{tr, visible_line};
use serde_json::{Value, json};

use crate::{Cli, display};

#[derive(Debug, clap::Subcommand)]
pub(crate) enum Action {
    #[command(about = tr!("List the entries, freshest first [default]", "列出所有条目，最新的在前 [默认]"))]
    List,
    #[command(about = tr!("Forget one sentence, in every scene and catalogue", "在所有场景和工具目录中遗忘一句话"))]
    Forget {
        #[arg(help = tr!("The request, as it was given", "当初给出的请求"))]
        sentence: String,
    },
    #[command(about = tr!("Forget everything", "遗忘全部内容"))]
    Clear,
    #[command(about = tr!("Turn entries into `phrases` for the catalogue", "把条目转换成可加入工具目录的 `phrases`"))]
    Suggest,
}

fn row(entry: &Learnt, fault: Option<Cause>) -> (Value, String) {
    let calls: Vec<Call> = serde_json::from_str(&entry.commands).unwrap_or_default();
    let mut line = json!({"input": entry.input, "scene": entry.scene, "commands": calls});
    let scene = entry.scene.as_ref().map(|scene| format!(" [{scene}]")).unwrap_or_default();
    let calls: Vec<String> = calls.iter().map(readable::call).collect();
    let mut text = format!("{}{scene}  →  {}", entry.input, calls.join("; "));
    if let Some(cause) = fault {
        line["not_served"] = json!(cause);
        text += &tr!("  (not served: {cause})", "  （不予采用：{cause}）");
    }
    (line, visible_line(&text))
}

pub(crate) fn run(cli: &Cli, action: Option<&Action>) -> Result<(), Fatal> {
    let (store, output) = (cli.store(), &cli.output);
    let catalogue = || cli.router(Flags::default(), Listing::CachedOnly).map(|one| one.catalogue());
    match action.unwrap_or(&Action::List) {
        Action::List => {
            let entries = store.learnt().map_err(Fatal::failed)?;
            // A broken catalogue does not keep anyone from seeing what is stored.
            let catalogue = catalogue().ok();
            let fault = |entry| fault_of(entry, catalogue.as_ref()?);
            let if_empty = tr!(
                "The cache is empty. It learns from commands that succeed under --run.",
                "缓存为空。它会从使用 --run 成功运行的命令中学习。"
            );
            output.list(entries.iter().map(|entry| row(entry, fault(entry))), &if_empty)
        }
        Action::Forget { sentence } => {
            display::forgotten(output, store.forget(&normalise(sentence)).map_err(Fatal::failed)?)
        }
        Action::Clear => display::forgotten(output, store.forget_all().map_err(Fatal::failed)?),
        Action::Suggest => {
            let (entries, catalogue) = (store.learnt().map_err(Fatal::failed)?, catalogue()?);
            let suggestions = suggest(&entries, &catalogue);
            let rows = suggestions
                .iter()
                .map(|one| (one, format!("{}\n  phrases = {}", one.tool, json!(one.phrases))));
            output.list(
                rows,
                &tr!("Nothing to suggest for this catalogue.", "对此工具目录暂无建议。"),
            )
        }
    }
}
