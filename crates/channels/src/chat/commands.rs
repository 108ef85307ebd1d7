//! The commands that start with a slash. None asks a model, and none joins the session's history.
//! Those that change something are controls, which run like any other command.

use errand_command::{Call, Command, Decision, Failure, Tier};
use errand_language::fold;
use errand_pipe::Fatal;
use errand_route::{CLEAN_UP, Caller, FORGET, REMEMBER, control_tool};
use errand_store::{Layer, Memory, Search, StoreError};
use errand_text::{closest, excerpt, tr, visible_line};
use serde_json::json;
use unicode_width::UnicodeWidthStr;

use super::{Chat, new_name};
use crate::{Commands, Decided, Session};

const MEMORIES_SHOWN: usize = 20;

/// What a command says, or what went wrong.
type Said = Result<String, String>;

/// Each command as it is typed, and what it does.
fn help() -> Vec<[String; 2]> {
    vec![
        ["/help".into(), tr!("Show these commands", "显示这些命令")],
        [
            "/status".into(),
            tr!("Show the session, the models and the settings", "显示会话、模型和设置"),
        ],
        ["/new".into(), tr!("Start a new session", "开始新会话")],
        [
            tr!("/model [NAME]", "/model [名称]"),
            tr!(
                "List the models, or switch to a model, mode or provider",
                "列出模型，或切换模型、模式或服务商"
            ),
        ],
        [
            tr!("/scene [NAME|off]", "/scene [名称|off]"),
            tr!("List the scenes, enter one, or leave it", "列出、进入或离开场景"),
        ],
        ["/tools".into(), tr!("List the tools of this scene", "列出当前场景的工具")],
        [
            "/run".into(),
            tr!("Run the command that was just guessed or proposed", "运行刚才猜测或建议的命令"),
        ],
        [
            tr!("/wrong WORDS|CALL|none", "/wrong 说法|命令|none"),
            tr!(
                "Correct the last request, for good: say it another way, or give TOOL NAME=VALUE",
                "永久纠正上一个请求：换一种说法，或给出 工具 名称=值"
            ),
        ],
        [
            tr!("/memory [WORDS]", "/memory [词语]"),
            tr!("List the memories, or search them and the archive", "列出记忆，或搜索记忆和归档"),
        ],
        [tr!("/memory add FACT", "/memory add 事实"), tr!("Remember a fact", "记住一条事实")],
        [tr!("/memory forget ID", "/memory forget 编号"), tr!("Forget one", "遗忘一条记忆")],
        [
            "/cleanup".into(),
            tr!(
                "Merge duplicate memories, and archive stale ones",
                "合并重复的记忆，归档陈旧的记忆"
            ),
        ],
        ["/skills".into(), tr!("List the skills", "列出技能")],
        ["/quit".into(), tr!("Leave, as Ctrl-D does", "退出，等同于 Ctrl-D")],
    ]
}

fn names() -> Vec<String> {
    let mut names: Vec<String> =
        help().iter().filter_map(|[usage, _]| usage.split(' ').next().map(Into::into)).collect();
    names.dedup();
    names
}

fn unknown(name: &str) -> String {
    match closest(&format!("/{name}"), names().iter().map(String::as_str)) {
        Some(meant) => tr!(
            "there is no /{name}; did you mean {meant}?",
            "没有 /{name} 命令；是否想输入 {meant}？"
        ),
        None => tr!(
            "there is no /{name}; /help lists the commands",
            "没有 /{name} 命令；/help 可列出所有命令"
        ),
    }
}

fn none() -> String {
    tr!("none", "无")
}

/// A command's name and its argument. A line that starts with a path is no command.
pub(super) fn split(line: &str) -> Option<(&str, &str)> {
    let rest = line.strip_prefix(['/', '／'])?;
    let (name, argument) = rest.split_once(char::is_whitespace).unwrap_or((rest, ""));
    name.chars().all(|letter| letter.is_ascii_alphabetic()).then_some((name, argument.trim()))
}

/// Rows whose columns line up, however wide their characters are.
fn table<const COLUMNS: usize>(rows: impl IntoIterator<Item = [String; COLUMNS]>) -> String {
    let rows: Vec<_> = rows.into_iter().map(|row| row.map(|cell| visible_line(&cell))).collect();
    let width = |column: usize| rows.iter().map(|row| row[column].width()).max().unwrap_or(0);
    let widths: Vec<usize> = (0..COLUMNS).map(width).collect();
    let cell = |(cell, width): (&String, &usize)| {
        format!("{cell}{}", " ".repeat(width - cell.width() + 2))
    };
    let line = |row: &[String; COLUMNS]| {
        row.iter().zip(&widths).map(cell).collect::<String>().trim_end().to_owned()
    };
    rows.iter().map(line).collect::<Vec<_>>().join("\n")
}

fn stored<T>(result: Result<T, StoreError>) -> Result<T, String> {
    result.map_err(|error| error.to_string())
}

impl Chat<'_> {
    pub(super) fn command(&mut self, line: &str, name: &str, argument: &str) -> Result<(), Fatal> {
        let folded = fold(name);
        let said = match folded.as_str() {
            _ if let Some(control) = self.control(&folded, argument) => match control {
                Ok(command) => {
                    let mut typed = Decision::ok(&[command]);
                    typed.tier = Some(Tier::Fast);
                    return self.turn(line, Some(Decided::Typed(typed)), Commands::Run).map(drop);
                }
                Err(problem) => Err(problem),
            },
            "" | "help" => Ok(table(help())),
            "status" => self.status(),
            "new" => Ok(self.start_afresh()),
            "model" | "models" if argument.is_empty() => Ok(self.models()),
            "scene" => Ok(self.enter_scene(argument)),
            "tools" => Ok(self.tools()),
            "run" => Err(tr!("there is nothing to run", "没有可运行的命令")),
            "memory" => self.memory(argument),
            "skills" => Ok(self.skills()),
            _ => Err(unknown(name)),
        };
        self.say(line, said)
    }

    pub(super) fn say(&mut self, line: &str, said: Said) -> Result<(), Fatal> {
        if !self.output.is_json() {
            let text = said.unwrap_or_else(|why| tr!("error: {why}", "错误：{why}"));
            return self.output.text(&(text + "\n"));
        }
        let failed = |why| Decision::error(Failure::new("bad_command", why));
        let mut answer = said.map_or_else(failed, Decision::reply);
        answer.input = line.to_owned();
        answer.tier = Some(Tier::Fast);
        self.write_json(answer)
    }

    pub(super) fn completions(&self) -> Vec<String> {
        let (local, remote) = self.assistant.router().known_models();
        let models =
            local.into_iter().chain(remote).chain(["auto", "local", "remote"].map(Into::into));
        let scenes = self.scenes().into_iter().chain(["off".to_owned()]);
        let mut lines = names();
        lines.extend(models.map(|model| format!("/model {model}")));
        lines.extend(scenes.map(|scene| format!("/scene {scene}")));
        lines.extend(["/memory add", "/memory forget"].map(Into::into));
        lines.iter().map(|line| visible_line(line)).collect()
    }

    fn status(&self) -> Said {
        let router = self.assistant.router();
        let config = router.config();
        let remote = config.remote_endpoint().ok().flatten().map(|endpoint| endpoint.shown());
        let settings = config.settings;
        let sessions = stored(self.assistant.store().sessions())?;
        let own = sessions.iter().find(|session| session.name == self.name);
        let turns = own.map_or(0, |session| session.turns);
        let privacy = json!(settings.route.privacy);
        let running = if settings.route.takeover {
            tr!("on: commands run, with approval", "开启：命令经审批后运行")
        } else {
            tr!("off: commands are only proposed", "关闭：只建议命令，不运行")
        };
        Ok(table([
            [tr!("Session", "会话"), tr!("{} (turns: {turns})", "{}（{turns} 轮）", self.name)],
            [tr!("Model", "模型"), router.current_model().unwrap_or_else(none)],
            [tr!("Local model", "本地模型"), settings.local.model],
            [tr!("Student", "学生模型"), self.student()],
            [tr!("Endpoint", "远程端点"), remote.unwrap_or_else(none)],
            [tr!("Mode", "模式"), settings.route.mode.as_str().to_owned()],
            [tr!("Privacy", "隐私"), privacy.as_str().unwrap_or_default().to_owned()],
            [tr!("Takeover", "全局接管"), running],
            [tr!("Scene", "场景"), self.scene().unwrap_or_else(none)],
            [tr!("Tools", "工具"), router.catalogue().tools().len().to_string()],
            [tr!("Memories", "记忆"), self.own_memories()?.len().to_string()],
            [tr!("Skills", "技能"), self.assistant.background().skills().all.len().to_string()],
        ]))
    }

    fn start_afresh(&mut self) -> String {
        self.end_session();
        self.name = new_name();
        self.session = Session::new(self.assistant, Some(&self.name));
        self.is_named = false;
        self.offer = None;
        self.asked = None;
        tr!("This is the new session {}.", "已开始新会话 {}。", self.name)
    }

    fn student(&self) -> String {
        let none =
            || tr!("none; `agent-route teach` trains one", "无；可用 `agent-route teach` 训练");
        self.assistant.router().student().map_or_else(none, |file| file.display().to_string())
    }

    fn models(&self) -> String {
        let router = self.assistant.router();
        let (local, remote) = router.known_models();
        let settings = router.config().settings;
        let remote = if settings.remote.is_configured() {
            remote.join(", ")
        } else {
            tr!("no endpoint is configured", "尚未配置端点")
        };
        table([
            [tr!("Current", "当前"), router.current_model().unwrap_or_default()],
            [tr!("Mode", "模式"), settings.route.mode.as_str().to_owned()],
            [tr!("Student", "学生模型"), self.student()],
            [tr!("Local", "本地"), local.join(", ")],
            [tr!("Remote", "远程"), remote],
        ])
    }

    /// The control that a command stands for, if it is one that changes something.
    fn control(&self, name: &str, argument: &str) -> Option<Result<Command, String>> {
        let (first, rest) = argument.split_once(' ').unwrap_or((argument, ""));
        let call = match (name, first, rest.trim()) {
            ("model", "", _) => return None,
            ("model", ..) => self.switch_to(argument),
            ("memory", "add", fact) => Ok(Call::new(REMEMBER, json!({ "text": fact }))),
            ("memory", "forget", id) => match id.parse::<i64>() {
                Ok(id) => Ok(Call::new(FORGET, json!({ "id": id }))),
                Err(_) => Err(tr!(
                    "`{id}` is not a memory's id; /memory lists them",
                    "`{id}` 不是记忆的编号；/memory 可列出记忆"
                )),
            },
            ("cleanup", ..) => Ok(Call::new(CLEAN_UP, json!({}))),
            _ => return None,
        };
        Some(call.and_then(|call| {
            let tool = control_tool(&call.method).expect("each of these is a control");
            Command::validate(&tool, call.params).map_err(|invalid| invalid.to_string())
        }))
    }

    /// The fast path knows the names.
    fn switch_to(&self, name: &str) -> Result<Call, String> {
        let caller = Caller::new("chat");
        let call = ["model", "backend"].into_iter().find_map(|kind| {
            let sentence = format!("switch the {kind} to {name}");
            self.assistant.router().fast_answer(&sentence, &caller)?.calls().first().cloned()
        });
        call.ok_or_else(|| {
            tr!(
                "`{name}` is not a known model, mode or provider; /model lists the models, and `remote.models` in the config adds more",
                "`{name}` 不是已知的模型、模式或服务商；/model 可列出模型，配置中的 `remote.models` 可添加更多"
            )
        })
    }

    fn scenes(&self) -> Vec<String> {
        let catalogue = self.assistant.router().catalogue();
        let named =
            catalogue.tools().iter().flat_map(|tool| tool.scenes.iter().chain(&tool.enters_scene));
        named.cloned().collect::<std::collections::BTreeSet<_>>().into_iter().collect()
    }

    fn enter_scene(&mut self, name: &str) -> String {
        let known = self.scenes();
        let found = known.iter().find(|scene| scene.eq_ignore_ascii_case(name));
        if !name.is_empty() {
            // A scene that no tool names still tells a model where the user is.
            let scene =
                found.cloned().or((!matches!(name, "off" | "none")).then(|| name.to_owned()));
            self.session.set_scene(scene);
            self.offer = None;
        }
        let known = if known.is_empty() { none() } else { known.join(", ") };
        table([
            [tr!("Scene", "场景"), self.scene().unwrap_or_else(none)],
            [tr!("In the catalogue", "工具目录中的场景"), known],
        ])
    }

    fn tools(&self) -> String {
        let (scene, catalogue) = (self.scene(), self.assistant.router().complete_catalogue());
        let tools = catalogue.filter(|tool| tool.is_in_scene(scene.as_deref()));
        if tools.tools().is_empty() {
            return tr!("There are no tools in this scene.", "当前场景没有工具。");
        }
        table(tools.tools().iter().map(|tool| {
            let description = excerpt(tool.description.lines().next().unwrap_or_default(), 60);
            [tool.name.clone(), tool.permission.to_string(), description]
        }))
    }

    fn own_memories(&self) -> Result<Vec<Memory>, String> {
        let mut memories = stored(self.assistant.store().memories())?;
        let layers = [Layer::LongTerm, Layer::Session(self.name.clone())];
        memories.retain(|memory| layers.contains(&memory.layer));
        Ok(memories)
    }

    fn search(&self, text: &str) -> Result<Vec<Memory>, String> {
        let search =
            Search { text, session: Some(&self.name), is_explicit: true, limit: MEMORIES_SHOWN };
        stored(self.assistant.store().search(&search))
    }

    fn memory(&self, argument: &str) -> Said {
        let (first, rest) = argument.split_once(' ').unwrap_or((argument, ""));
        let memories = match (first, rest.trim()) {
            ("" | "list", "") => self.own_memories()?,
            ("search", words) => self.search(words)?,
            _ => self.search(argument)?,
        };
        let row = |memory: &Memory| {
            [memory.id.to_string(), memory.layer.name().to_owned(), memory.text.clone()]
        };
        let earlier = memories.len().saturating_sub(MEMORIES_SHOWN);
        let shown = table(memories[earlier..].iter().map(row));
        Ok(match (memories.len(), earlier) {
            (0, _) => tr!(
                "No memories. Say \"remember that …\" to add one.",
                "没有记忆。说“记住……”即可添加。"
            ),
            (_, 0) => shown,
            _ => tr!(
                "{shown}\nOlder ones, which a search finds: {earlier}",
                "{shown}\n另有 {earlier} 条更早的记忆，可通过搜索找到"
            ),
        })
    }

    fn skills(&self) -> String {
        let background = self.assistant.background();
        let skills = background.skills();
        if skills.all.is_empty() {
            let file = background.skills_folder().join("NAME/SKILL.md");
            return tr!("No skills. Write one at {}.", "没有技能。可在 {} 编写。", file.display());
        }
        table(skills.all.iter().map(|skill| [skill.name.clone(), excerpt(&skill.description, 100)]))
    }
}
