//! The flags and subcommands of `agent-route`.

use std::num::NonZeroUsize;
use std::path::PathBuf;
use std::sync::Arc;

use errand_channels::{Assistant, Channel, Session};
use errand_config::{Config, Flags};
use errand_pipe::{BulkArguments, CommonArguments, Fatal, probability};
use errand_privacy::Place;
use errand_runtime::RunArguments;
use errand_text::tr;

use crate::{
    cache, config, display, doctor, feishu, init, lessons, mcp, memory, replay, serve, sessions,
    shell, skills, teach,
};

fn examples() -> String {
    tr!(
        "Examples:
  agent-route init
  agent-route --print kill port 8080
  agent-route --run what is 17 times 23
  agent-route --tools camera.toml < requests.txt | agent-route exec --tools camera.toml --yes

Exit status: 0 answered, 1 an error or a failed command, 2 bad usage, config or catalogue, 3 a command was denied,
4 the request in the arguments gave nothing to --run or --print.",
        "示例：
  agent-route init
  agent-route --print 杀掉端口 8080
  agent-route --run 17 乘以 23 等于多少
  agent-route --tools camera.toml < requests.txt | agent-route exec --tools camera.toml --yes

退出状态：0 已回答，1 出错或命令失败，2 用法、配置或工具目录有误，3 有命令被拒绝，
4 参数中的请求没有得到可供 --run 或 --print 的命令。"
    )
}

#[derive(Debug, clap::Parser)]
#[command(name = "agent-route", version, after_help = examples(), about = tr!(
    "Turn a sentence into validated commands, by the cheapest tier that can be trusted with it",
    "用可信且开销最小的层级，把一句话变成经过校验的命令"
))]
pub struct Arguments {
    #[arg(value_name = "WORD...", help = errand_pipe::request_help())]
    pub(crate) request: Option<String>,
    #[arg(long, help = tr!("Run the commands, with approval", "经审批后运行命令"))]
    pub(crate) run: bool,
    #[arg(long, global = true, help = tr!(
        "With --run or `exec`: write the tool's own output in the place of the decision",
        "配合 --run 或 `exec`：输出工具自身的输出，而不是决策"
    ))]
    pub(crate) raw: bool,
    #[arg(long, conflicts_with_all = ["run", "dry_run", "json", "events", "resume", "show_prompt"], help = tr!(
        "Print the command line, quoted for a shell, and run nothing",
        "输出已为 shell 加好引号的命令行，不运行任何内容"
    ))]
    pub(crate) print: bool,
    #[arg(long, requires = "print", help = tr!(
        "With --print: print a guess too, for a person to read",
        "配合 --print：猜测也一并输出，供人审阅"
    ))]
    pub(crate) guess: bool,
    #[arg(long, global = true, help = tr!(
        "Show each tier that was tried, its time and why it passed",
        "显示尝试过的每个层级、耗时及其未作答的原因"
    ))]
    pub(crate) explain: bool,
    #[arg(long, help = tr!(
        "Write a model's reply as event lines while it arrives",
        "在模型的回复到达时以事件行输出"
    ))]
    pub(crate) events: bool,
    #[arg(long, global = true, value_name = "NAME", help = tr!(
        "Carry on this session: its earlier turns join each request, in any process",
        "继续此会话：无论在哪个进程中，之前的各轮都会随请求一起提供"
    ))]
    pub(crate) session: Option<String>,
    #[arg(long, global = true, help = tr!(
        "Print exactly the prompt that would be sent to each model, and ask none",
        "原样输出将发送给各模型的提示词，不询问任何模型"
    ))]
    pub(crate) show_prompt: bool,
    #[command(flatten)]
    pub(crate) common: CommonArguments,
    #[command(flatten, next_help_heading = tr!("Routing", "路由"))]
    routing: Routing,
    #[command(flatten, next_help_heading = tr!("Running", "运行"))]
    pub(crate) running: RunArguments,
    #[command(flatten, next_help_heading = tr!("Bulk", "批量"))]
    pub(crate) bulk: BulkArguments,
    #[command(subcommand)]
    pub(crate) subcommand: Option<Subcommand>,
}

#[derive(Debug, clap::Args)]
struct Routing {
    #[arg(long, global = true, value_parser = ["auto", "local", "remote"], help = tr!(
        "Which models may answer [default: auto]",
        "哪些模型可以作答 [默认：auto]"
    ))]
    mode: Option<String>,
    #[arg(long, global = true, value_name = "LIST", value_delimiter = ',',
        value_parser = ["fast", "cache", "template", "taught", "local", "remote"], help = tr!(
        "Use only these tiers, with commas between them [default: all]",
        "只使用这些层级，以逗号分隔 [默认：全部]"
    ))]
    tiers: Option<Vec<String>>,
    #[arg(long, global = true, value_name = "LEVEL", value_parser = ["strict", "guarded", "open"], help = tr!(
        "What may leave the machine: nothing, no secrets or private tools, or all but private tools [default: guarded]",
        "哪些内容可以离开本机：都不可以、除机密和私密工具外、除私密工具外 [默认：guarded]"
    ))]
    privacy: Option<String>,
    #[arg(long, global = true, value_name = "P", value_parser = probability, help = tr!(
        "The confidence at or above which a local command stands [default: a student's own cuts, else {}]",
        "本地命令的置信度达到此值即被采纳 [默认：学生模型自己的阈值，否则为 {}]",
        errand_config::local::DEFAULT_CUT
    ))]
    min_confidence: Option<f64>,
    #[arg(long, global = true, value_parser = ["earned", "assumed"], help = tr!(
        "With a hosted model: whether a local model must first prove itself [default: earned]",
        "有托管模型时，本地模型是否必须先证明自己 [默认：earned]"
    ))]
    trust: Option<String>,
    #[arg(long, global = true, value_name = "P", value_parser = probability, help = tr!(
        "The agreement with the hosted model that a local model must prove [default: {}]",
        "本地模型必须证明的与托管模型的一致率 [默认：{}]",
        errand_config::route::Route::default().precision
    ))]
    precision: Option<f64>,
    #[arg(long, global = true, help = tr!(
        "Measure and teach, but give the hosted model every request that may leave the machine",
        "照常评测和学习，但把所有允许离开本机的请求都交给托管模型"
    ))]
    shadow: bool,
    #[arg(long, global = true, value_name = "STUDENT", help = tr!(
        "Ask this student before the small model [default: the one that `teach` adopted]",
        "先询问这个学生模型，再交给小模型 [默认：`teach` 采用的那个]"
    ))]
    student: Option<PathBuf>,
    #[arg(long, global = true, help = tr!(
        "Keep a hosted model's decisions as lessons for `teach`",
        "把托管模型的决策保留为经验，供 `teach` 使用"
    ))]
    keep_lessons: bool,
    #[arg(long, global = true, help = tr!(
        "Make the local model always pick a tool; its pick stands, unless --min-confidence is given",
        "让本地模型总是选择一个工具；除非给出 --min-confidence，否则直接采纳"
    ))]
    require_call: bool,
    #[arg(long, global = true, help = tr!("Neither read nor add to the decision cache", "不读取也不写入决策缓存"))]
    no_cache: bool,
    #[arg(long, global = true, value_name = "MODEL", help = tr!(
        "The local model: a hub name, a folder or a GGUF file",
        "本地模型：模型库名称、文件夹或 GGUF 文件"
    ))]
    local_model: Option<String>,
    #[arg(long, global = true, value_name = "N", help = tr!("Threads for the local model", "本地模型使用的线程数"))]
    threads: Option<NonZeroUsize>,
    #[arg(long, global = true, value_name = "NAME", help = tr!(
        "The remote provider: a preset, or one named in the config",
        "远程服务商：预设名称，或配置中定义的名称"
    ))]
    provider: Option<String>,
    #[arg(long, global = true, value_name = "URL", help = tr!("The remote endpoint's address", "远程端点的地址"))]
    base_url: Option<String>,
    #[arg(long, global = true, value_name = "NAME", help = tr!("The remote model", "远程模型"))]
    remote_model: Option<String>,
}

#[derive(Debug, clap::Subcommand)]
pub(crate) enum Subcommand {
    Init(init::Arguments),
    Shell(shell::Arguments),
    #[command(about = tr!("Talk to errand on the terminal", "在终端中与 errand 对话"), after_help = crate::chat::examples())]
    Chat,
    #[command(about = tr!(
        "Run the decision lines or plans on stdin, and write them back with their results",
        "运行 stdin 中的决策行或计划，并连同结果一起输出"
    ))]
    Exec,
    #[command(about = tr!("Score a file of cases, with no cache", "在不使用缓存的情况下为用例文件评分"))]
    Replay(replay::Arguments),
    Teach(teach::Arguments),
    Lessons(lessons::Arguments),
    Report(crate::report::Arguments),
    #[command(about = tr!("Serve paired people in Feishu or Lark", "在飞书或 Lark 中为已配对的用户服务"), after_help = display::examples(feishu::EXAMPLES))]
    Feishu {
        #[command(subcommand)]
        action: Option<feishu::Action>,
    },
    Mcp(mcp::Args),
    Serve(serve::Args),
    #[command(about = tr!("List, show, export or delete sessions", "列出、查看、导出或删除会话"), after_help = sessions::examples())]
    Sessions {
        #[command(subcommand)]
        action: Option<sessions::Action>,
    },
    #[command(about = tr!("Add, list, search, forget, export or import memories", "添加、列出、搜索、遗忘、导出或导入记忆"), after_help = memory::examples())]
    Memory {
        #[command(subcommand)]
        action: Option<memory::Action>,
    },
    #[command(about = tr!("List and check the skills, or show one", "列出并检查技能，或查看其中一个"))]
    Skills {
        #[command(subcommand)]
        action: Option<skills::Action>,
    },
    #[command(about = tr!("List and check the catalogue", "列出并检查工具目录"))]
    Tools,
    #[command(hide = true)]
    PythonWorker,
    #[command(about = tr!("List, forget or reuse what the cache has learnt", "列出、遗忘或复用缓存学到的内容"))]
    Cache {
        #[command(subcommand)]
        action: Option<cache::Action>,
    },
    #[command(about = tr!("Show or change the settings", "显示或修改设置"), after_help = display::examples(config::EXAMPLES))]
    Config {
        #[command(subcommand)]
        action: Option<config::Action>,
    },
    Doctor(doctor::Arguments),
}

impl Arguments {
    /// A front end at `place`, under these flags.
    pub(crate) fn channel(&self, name: &str, place: Place) -> Channel {
        let mut channel = Channel::new(name);
        channel.place = place;
        channel.flags = self.running.clone();
        channel.deciders.verbose = self.common.verbose > 0;
        channel.explains = self.explain && place == Place::OnMachine;
        channel
    }

    /// The session of `--session`, or else one that is not stored.
    pub(crate) fn open_session(&self, assistant: &Arc<Assistant>) -> Session {
        let mut session = Session::new(assistant, self.session.as_deref());
        if self.common.scene.is_some() {
            // `--scene` outranks the scene that an earlier process left the session in.
            session.set_scene(None);
        }
        session
    }

    /// The settings in force under these flags.
    pub(crate) fn configure(&self) -> Result<Config, Fatal> {
        let routing = &self.routing;
        // `teach` has a `--precision` of its own, which clap gives to this one too.
        let is_teaching = matches!(self.subcommand, Some(Subcommand::Teach(_)));
        let cut = routing.min_confidence.or(routing.require_call.then_some(0.0));
        let flags = Flags::default()
            .with("route.mode", routing.mode.as_ref())
            .with("route.tiers", routing.tiers.as_ref())
            .with("route.privacy", routing.privacy.as_ref())
            .with("route.min_confidence", cut)
            .with("route.trust", routing.trust.as_ref())
            .with("route.precision", routing.precision.filter(|_| !is_teaching))
            .with("route.shadow", routing.shadow.then_some(true))
            .with("route.student", routing.student.as_ref())
            .with("route.keep_lessons", routing.keep_lessons.then_some(true))
            .with("local.require_call", routing.require_call.then_some(true))
            .with("route.cache_entries", routing.no_cache.then_some(0))
            .with("local.model", routing.local_model.as_ref())
            .with("local.threads", routing.threads)
            .with("remote.provider", routing.provider.as_ref())
            .with("remote.base_url", routing.base_url.as_ref())
            .with("remote.model", routing.remote_model.as_ref());
        self.common.configure(self.bulk.settings(flags))
    }
}

#[cfg(test)]
mod tests {
    #[test]
    fn the_definition_is_sound() {
        <super::Arguments as clap::CommandFactory>::command().debug_assert();
    }
}
