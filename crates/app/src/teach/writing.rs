//! Having the hosted model write and label cases, for someone who has none.

use std::collections::HashSet;
use std::io::{Cursor, IsTerminal, Write};
use std::num::NonZeroU16;
use std::path::PathBuf;
use std::sync::Arc;

use errand_command::{Call, Catalogue, Command, Decision, Failure, Id, Reason, Request};
use errand_language::lexicon::answers::YES;
use errand_language::{fold, is_among};
use errand_pipe::{BulkArguments, Case, Earlier, Fatal, Lines, positive};
use errand_privacy::Place;
use errand_route::lessons::{Author, doubt, may_be_for_another};
use errand_route::{Caller, Router, Students, ToolSet};
use errand_text::{Language, is_han, tr, visible_line};
use serde_json::json;

use super::case_file::CaseFile;
use super::orders::{self, Order, Wanted};
use super::tell;
use crate::{Cli, cases, sets};

/// After this many failures in a row, the next request would fail too.
const MOST_FAILURES: usize = 3;

#[derive(Debug, clap::Args)]
#[group(skip)]
#[command(about = None, long_about = None)]
pub(super) struct Flags {
    #[arg(long, value_name = "N", value_parser = clap::value_parser!(u16).range(1..=1000), help = tr!(
        "Have the hosted model write N sentences for each tool, in each language; 40 is a good start",
        "让托管模型为每个工具、每种语言各写 N 个句子；建议从 40 开始"
    ))]
    write: Option<u16>,
    #[arg(long, value_name = "LIST", value_delimiter = ',', requires = "write", help = tr!(
        "The languages to write in, such as en,zh [default: errand's own, and Chinese if the tools use it]",
        "写句子所用的语言，如 en,zh [默认：errand 的语言；若工具使用中文则加上中文]"
    ))]
    languages: Vec<String>,
    #[arg(long, value_name = "FILE", help = tr!(
        "Have the hosted model label your own sentences, one a line",
        "让托管模型标注你自己的句子（每行一句）"
    ))]
    label: Option<PathBuf>,
    #[arg(long, value_name = "FILE", help = tr!(
        "The case file to add to; what it already answers is not asked again [default: one beside the student]",
        "要追加到的用例文件；其中已有答案的不会再问 [默认：学生模型旁的文件]"
    ))]
    save: Option<PathBuf>,
    #[arg(long, help = tr!("Stop once the cases are saved, to read them first", "保存用例后即停止，以便先行查看"))]
    pub no_training: bool,
    #[arg(short, long, value_name = "N", help = tr!("Keep N requests in flight [default: 1]", "同时发出 N 个请求 [默认：1]"))]
    jobs: Option<NonZeroU16>,
    #[arg(long, value_name = "PER_MINUTE", value_parser = positive, help = tr!(
        "Send at most this many requests a minute",
        "每分钟最多发出这么多个请求"
    ))]
    rate_limit: Option<f64>,
    #[arg(long, value_name = "AMOUNT", value_parser = positive, help = tr!(
        "Send no more once this much is spent, by the prices in the config",
        "按配置中的价格，花费达到此数额后不再发送"
    ))]
    max_cost: Option<f64>,
}

impl Flags {
    fn languages(&self, set: &ToolSet) -> Vec<&str> {
        if !self.languages.is_empty() {
            return self.languages.iter().map(|tag| tag.trim()).collect();
        }
        match errand_text::language() {
            Language::Chinese => vec!["zh"],
            Language::English if set.described().to_string().contains(is_han) => vec!["en", "zh"],
            Language::English => vec!["en"],
        }
    }

    fn orders(&self, set: &ToolSet) -> Result<Vec<Order>, Fatal> {
        let count = self.write.map_or(0, usize::from);
        let written = |language| orders::for_sentences(&set.catalogue, count, language);
        let mut orders: Vec<Order> = self.languages(set).into_iter().flat_map(written).collect();
        if let Some(file) = &self.label {
            let fault = |refusal: Box<Decision>| {
                cases::fault(file, &refusal.error.map(|error| error.message).unwrap_or_default())
            };
            for line in cases::lines(file)? {
                let number = line.number;
                let request = line.into_text().and_then(|text| Request::from_line(&text, number));
                orders.push(orders::for_label(request.map_err(fault)?));
            }
        }
        let mut keys = HashSet::new();
        orders.retain(|order| keys.insert(order.key.clone()));
        Ok(orders)
    }

    /// One that asks only the hosted model, and tells it of every scene's tools.
    fn router(&self, cli: &Cli, set: &ToolSet) -> Result<Router, Fatal> {
        let settings = &cli.config.settings;
        if !settings.remote.is_configured() && settings.route.remote_worker.is_none() {
            let problem =
                tr!("--write and --label need a hosted model", "--write 和 --label 需要托管模型");
            return Err(Fatal::usage(problem).hint(tr!(
                "set ERRAND_BASE_URL and ERRAND_REMOTE_MODEL, or `remote.provider` in the config",
                "请设置 ERRAND_BASE_URL 和 ERRAND_REMOTE_MODEL，或在配置中设置 `remote.provider`"
            )));
        }
        let Self { jobs, rate_limit, max_cost, .. } = *self;
        let flags = BulkArguments { jobs, rate_limit, max_cost, ..Default::default() }
            .settings(Default::default())
            .with("route.mode", Some("remote"))
            .with("route.tiers", Some(["remote"]))
            .with("route.keep_lessons", Some(false));
        sets::router(cli, flags, Catalogue::from_value(&set.described(), &set.id)?)
    }
}

struct Writer<'a> {
    router: Arc<Router>,
    set: &'a ToolSet,
    /// The tools that the hosted model may be told of.
    shown: Catalogue,
    file: CaseFile,
    kept: usize,
    rejected: usize,
}

/// Gives the file of cases, if any were asked for and it exists.
pub(super) fn run(cli: &Cli, flags: &Flags, set: &ToolSet) -> Result<Option<PathBuf>, Fatal> {
    if flags.write.is_none() && flags.label.is_none() {
        return Ok(None);
    }
    let beside_student = || Students::of(&cli.config).file(&set.id, "cases.jsonl");
    let path = flags.save.clone().unwrap_or_else(beside_student);
    let router = Arc::new(flags.router(cli, set)?);
    let file = CaseFile::open(&path)?;
    let mut orders = flags.orders(set)?;
    let is_answered = |order: &mut Order| {
        let is_labelled =
            matches!(order.wanted, Wanted::Label) && file.has_sentence(&order.request.input);
        is_labelled || file.has_answer(&order.key)
    };
    let answered = orders.extract_if(.., is_answered).count();
    let caller = Caller::new("agent-route teach");
    let held =
        orders.extract_if(.., |order| !router.may_ask_remote(&order.request, &caller)).count();
    let count = orders.len();
    let model = router.current_model().unwrap_or_else(|| tr!("the remote worker", "远程工作进程"));
    tell(&tr!(
        "Requests to send to {model}: {count}. Already answered: {answered}. Kept on this machine for privacy: {held}.",
        "将发送给 {model} 的请求：{count}。已有答案：{answered}。出于隐私留在本机：{held}。"
    ));
    if count > 0 && !cli.arguments.running.dry_run {
        if !cli.arguments.running.yes && !is_agreed() {
            return Err(Fatal::failed(tr!("nothing was sent", "未发送任何请求")));
        }
        let sees_private = router.remote_place() == Place::OnMachine;
        let shown = set.catalogue.filter(|tool| sees_private || !tool.private);
        Writer { router, set, shown, file, kept: 0, rejected: 0 }.ask(orders, caller)?;
    }
    Ok(path.exists().then_some(path))
}

/// A script has agreed by giving the flags.
fn is_agreed() -> bool {
    if !std::io::stdin().is_terminal() || !std::io::stderr().is_terminal() {
        return true;
    }
    write!(std::io::stderr(), "{}", tr!("Send them? [y]es, [N]o: ", "发送吗？[y]是，[N]否：")).ok();
    let answer = std::io::stdin().lines().next().and_then(Result::ok).unwrap_or_default();
    is_among(&fold(answer.trim()), YES)
}

impl Writer<'_> {
    fn ask(mut self, mut orders: Vec<Order>, caller: Caller) -> Result<(), Fatal> {
        // An unwritable file is found out before anything is paid for.
        self.file.append("")?;
        let now = Request::default().clock().strftime("%FT%T%:z").to_string();
        for order in &mut orders {
            order.request.now.get_or_insert_with(|| now.clone());
        }
        let requests: String =
            orders.iter().map(|order| format!("{}\n", json!(order.request))).collect();
        let router = Arc::clone(&self.router);
        let answers =
            router.decide_all(Lines::new(Cursor::new(requests)), Earlier::default(), caller);
        let bar = indicatif::ProgressBar::new(orders.len() as u64);
        let mut last_failure = None;
        let (mut in_a_row, mut left) = (0, orders.len());
        for (order, answer) in orders.iter().zip(answers) {
            match self.save(order, &answer?.decision)? {
                Ok(()) => (in_a_row, left) = (0, left - 1),
                Err(failure) => (in_a_row, last_failure) = (in_a_row + 1, Some(failure)),
            }
            bar.inc(1);
            if in_a_row == MOST_FAILURES {
                break;
            }
        }
        bar.finish_and_clear();
        router.close();
        let Self { kept, rejected, .. } = self;
        let name = self.file.path.display();
        tell(&tr!(
            "Cases saved in {name}: {kept}. Rejected, and left there as comments: {rejected}.",
            "已保存到 {name} 的用例：{kept}。未通过检查、以注释形式保留的：{rejected}。"
        ));
        let Some(Failure { code, message, .. }) = last_failure else { return Ok(()) };
        // Its advice is for the filter, where resuming takes a flag.
        let is_capped = code == "spending_cap";
        let why = if is_capped {
            tr!("the spending cap is reached", "已达到花费上限")
        } else {
            message
        };
        let problem =
            tr!("{why}; requests left unanswered: {left}", "{why}；尚未得到回答的请求：{left}");
        if in_a_row < MOST_FAILURES && left < orders.len() && !is_capped {
            errand_pipe::warn(&problem);
            return Ok(());
        }
        Err(Fatal::failed(problem).hint(tr!(
            "the same command carries on from here; or teach what there is, with `agent-route teach {name}`",
            "再次运行同一命令即可从此处继续；也可用 `agent-route teach {name}` 训练已有的用例"
        )))
    }

    /// The inner error is an answer of no use, which a later run asks for again.
    fn save(&mut self, order: &Order, answer: &Decision) -> Result<Result<(), Failure>, Fatal> {
        let found = order.read(answer);
        if answer.error.is_some() || answer.reason == Some(Reason::Privacy) || found.is_empty() {
            let message = tr!("the model's answer had no sentences in it", "模型的回答中没有句子");
            let failure = answer.error.clone().unwrap_or(Failure::new("no_cases", message));
            return Ok(Err(failure));
        }
        let key = &order.key;
        let mut lines = match &order.wanted {
            Wanted::Label => String::new(),
            Wanted::Sentences(tool) => format!("# {key} {}\n", visible_line(&tool.name)),
            Wanted::Unserved => format!("# {key} {}\n", tr!("no tool", "无工具")),
        };
        for (number, (request, calls)) in (1..).zip(found) {
            if self.file.has_sentence(&request.input) {
                continue;
            }
            match self.check(&request, &calls) {
                Ok(mut case) => {
                    case.request.id = Some(Id::Text(format!("{key}-{number}")));
                    case.is_model_written = !matches!(order.wanted, Wanted::Label);
                    lines += &format!("{}\n", cases::line(&case));
                    self.file.note_sentence(&request.input);
                    self.kept += 1;
                }
                Err(why) => {
                    let line = json!({"input": request.input, "expect": cases::expecting(&calls)});
                    lines += &match self.router.gate().holds_secret(&json!([line, why])) {
                        true => format!("# {key} secret: {{}}\n"),
                        false => format!("# {key} {}: {line}\n", visible_line(&why)),
                    };
                    self.rejected += 1;
                }
            }
        }
        self.file.append(&lines).map(Ok)
    }

    /// The case, if it could be a lesson and its sentence bears it out.
    fn check(&self, request: &Request, calls: &[Call]) -> Result<Case, String> {
        let lesson = self.router.lesson(self.set, request, calls, Author::Model);
        let lesson = lesson.map_err(|why| why.to_string())?;
        // The router's tools have no bound params, which no sentence states.
        let tools = self.router.catalogue();
        let commands: Vec<Command> =
            calls.iter().filter_map(|call| tools.validate(call.clone()).ok()).collect();
        if let Some(cause) = doubt(request, &commands) {
            return Err(cause.to_string());
        }
        if calls.is_empty() && may_be_for_another(&request.input, &self.set.catalogue, &self.shown)
        {
            return Err(tr!("it may be for a private tool", "它可能属于某个私密工具"));
        }
        Ok(cases::of_lesson(&lesson).case)
    }
}
