//! `agent-route init`: a first config and catalogue.

mod openapi;

use std::fs::OpenOptions;
use std::io::{ErrorKind, Write};
use std::os::unix::fs::OpenOptionsExt;
use std::path::{Path, PathBuf};

use errand_command::Catalogue;
use errand_config::{Config, Flags};
use errand_pipe::{Fatal, Output};
use errand_runtime::shell_word;
use errand_text::tr;

use crate::display;
use crate::shell::{Shell, from_anywhere};

const CATALOGUE: &str = "tools.toml";

const EXAMPLES: &str = "  agent-route init
  agent-route init .vscode/mcp.json
  agent-route --config ./errand.toml init openapi.yaml";

#[derive(Debug, clap::Args)]
#[group(skip)]
#[command(after_help = display::examples(EXAMPLES), about = tr!(
    "Write a first config and catalogue. It overwrites nothing",
    "生成初始的配置和工具目录，不会覆盖任何文件"
))]
pub(crate) struct Arguments {
    #[arg(value_name = "FILE", help = tr!(
        "An MCP file or an OpenAPI document to start from [default: everyday shell tools]",
        "作为起点的 MCP 配置文件或 OpenAPI 文档 [默认：常用的 shell 工具]"
    ))]
    sources: Vec<PathBuf>,
}

/// One of the config's `tools`, and its text if it is ours to write.
struct Entry {
    path: PathBuf,
    text: Option<String>,
}

pub(crate) fn run(all: &crate::Arguments, arguments: &Arguments) -> Result<(), Fatal> {
    let output = all.common.output();
    let config_file = Config::locate(all.common.config.as_deref());
    let folder = config_file.parent().unwrap_or(Path::new(""));
    let sources: Vec<&PathBuf> = arguments.sources.iter().chain(&all.common.tools).collect();
    let entries = entries(&sources)?;
    for Entry { path, text } in &entries {
        text.iter().try_for_each(|text| write_new(&folder.join(path), text, &output))?;
    }
    let listed = toml_list(entries.iter().map(|entry| entry.path.as_path()));
    write_new(&config_file, &include_str!("errand.toml").replace("TOOLS", &listed), &output)?;

    let flags = all.common.config.as_ref().map(|file| format!(" --config {}", from_anywhere(file)));
    let flags = flags.unwrap_or_default();
    let in_use = Config::load(Some(&config_file), &Flags::default())?.settings.tools;
    let wanted = entries.iter().map(|entry| folder.join(&entry.path));
    let unused: Vec<PathBuf> = wanted.filter(|file| !in_use.contains(file)).collect();
    if !unused.is_empty() {
        let files =
            in_use.iter().chain(&unused).map(|file| file.strip_prefix(folder).unwrap_or(file));
        let command =
            format!("agent-route{flags} config set tools {}", shell_word(&toml_list(files)));
        output.text(&tr!(
            "\nYour config does not list these tools. To add them:\n  {command}",
            "\n你的配置中还没有列出这些工具。添加方法：\n  {command}"
        ))?;
    }
    output.text(&next_steps(&flags, sources.is_empty()))
}

/// Every source is read before anything is written.
fn entries(sources: &[&PathBuf]) -> Result<Vec<Entry>, Fatal> {
    let ours = |text: &str| Entry { path: CATALOGUE.into(), text: Some(text.to_owned()) };
    if sources.is_empty() {
        return Ok(vec![ours(include_str!("shell.toml"))]);
    }
    let mut entries: Vec<Entry> = Vec::new();
    for source in sources {
        let catalogue = errand_pipe::warned(Catalogue::load(&[source])?);
        let source = std::path::absolute(source).map_err(Fatal::usage)?;
        if !openapi::is_document(&catalogue) {
            // An editor goes on changing its file, which may hold keys. So it is named, and not copied.
            entries.push(Entry { path: source, text: None });
            continue;
        }
        let written = || entries.iter().filter(|entry| entry.text.is_some());
        let is_taken =
            |name: &str| written().any(|one| one.path.file_stem() == Some(name.as_ref()));
        let name = openapi::name_for(&source, is_taken);
        let text = Some(openapi::entry(&name, &source, &catalogue));
        entries.push(Entry { path: format!("{name}.toml").into(), text });
    }
    if entries.iter().all(|entry| entry.text.is_none()) {
        entries.push(ours(include_str!("own.toml")));
    }
    Ok(entries)
}

fn toml_list<'a>(paths: impl Iterator<Item = &'a Path>) -> String {
    toml::Value::from(paths.map(|path| path.to_string_lossy().into_owned()).collect::<Vec<_>>())
        .to_string()
}

/// Writes a file that only its owner can read, unless there is one already.
fn write_new(file: &Path, text: &str, output: &Output) -> Result<(), Fatal> {
    let name = file.display();
    let failed = |error| Fatal::cannot_write(file, error);
    file.parent().map(std::fs::create_dir_all).transpose().map_err(failed)?;
    let mut new = match OpenOptions::new().write(true).create_new(true).mode(0o600).open(file) {
        Err(error) if error.kind() == ErrorKind::AlreadyExists => {
            return output
                .text(&tr!("Kept {name}, which is already there", "{name} 已存在，保持不变"));
        }
        opened => opened.map_err(failed)?,
    };
    // Half a file would be kept by the next run.
    new.write_all(text.as_bytes())
        .inspect_err(|_| drop(std::fs::remove_file(file)))
        .map_err(failed)?;
    output.text(&tr!("Wrote {name}", "已写入 {name}"))
}

fn next_steps(flags: &str, has_shell_tools: bool) -> String {
    if !has_shell_tools {
        return tr!(
            "\nNext, list the tools, see what is weak in them, and try a sentence:
  agent-route{flags} tools
  agent-route{flags} doctor
  agent-route{flags} --run YOUR SENTENCE",
            "\n接下来，列出工具、查看其薄弱之处，然后试一句话：
  agent-route{flags} tools
  agent-route{flags} doctor
  agent-route{flags} --run 你的句子"
        );
    }
    let (line, startup_file) = Shell::of_user().set_up(flags);
    tr!(
        "\nNext, run this line, and add it to {startup_file}:
  {line}
Then type `kill port 8080` at the prompt and press Ctrl-G. It becomes a command, for you to read and run.

Or try:
  agent-route{flags} --print find files larger than 2 GB
  agent-route{flags} --run how full is the disk
The first sentence that matches no phrase of the catalogue downloads the local models.",
        "\n接下来，运行这一行，并把它加入 {startup_file}：
  {line}
然后在提示符后输入 `杀掉端口8080` 并按 Ctrl-G。它会变成一条命令，供你确认后运行。

也可以试试：
  agent-route{flags} --print 查找大于2GB的文件
  agent-route{flags} --run 磁盘还剩多少空间
第一次遇到与目录中的短语都不匹配的句子时，会下载本地模型。"
    )
}
