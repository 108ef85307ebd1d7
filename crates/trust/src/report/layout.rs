//! The report as headings, lines and tables, and those as text for a terminal.

use errand_command::Call;
use errand_pipe::readable;
use errand_text::{excerpt, tr, visible_line};
use unicode_width::UnicodeWidthStr;

use super::{Agreement, ProofReport, Report, SetReport, State, ToolReport, Turn};

pub(super) enum Block<'a> {
    Heading(String),
    Subheading(String),
    Line(String),
    /// The first row names the columns. Those of the range hold numbers.
    Table(Vec<Vec<String>>, std::ops::Range<usize>),
    Chart(&'a SetReport),
}

impl State {
    pub fn in_words(self) -> String {
        match self {
            Self::Trusted => tr!("trusted", "已信任"),
            Self::Proving => tr!("proving", "验证中"),
            Self::Disagrees => tr!("disagrees", "不一致"),
            Self::Suspended => tr!("suspended", "已暂停"),
            Self::Withdrawn => tr!("withdrawn", "已撤销"),
        }
    }
}

fn percent(share: f64) -> String {
    format!("{:.0}%", 100.0 * share)
}

/// A bound is rounded down, so that 0.9496 does not look proved.
fn figures(checks: &Agreement) -> [String; 3] {
    let three_places =
        |share: Option<f64>| share.map_or("-".to_owned(), |share| format!("{share:.3}"));
    let bound = checks.bound.map(|bound| (bound * 1e3).floor() / 1e3);
    [checks.checks.to_string(), three_places(checks.agreement), three_places(bound)]
}

fn columns(names: String) -> Vec<String> {
    names.split('|').map(str::to_owned).collect()
}

fn calls(calls: &[Call]) -> String {
    let all: Vec<String> = calls.iter().map(readable::call).collect();
    if all.is_empty() { tr!("no tool", "无工具") } else { excerpt(&all.join("; "), 300) }
}

fn summary(set: &SetReport) -> Vec<String> {
    let (requests, local, share) = (set.requests, set.saved.local, percent(set.saved.local_share));
    let mut answered = tr!(
        "Answered locally: {local} of {requests} requests ({share}). Hosted calls saved: {local}",
        "本地回答：{requests} 个请求中的 {local} 个（{share}）。节省的托管调用：{local}"
    );
    if let Some(tokens) = set.saved.tokens_saved.filter(|_| local > 0) {
        answered += &tr!(", about {tokens} tokens", "，约 {tokens} 个 token");
    }
    if let Some(cost) = set.saved.cost_saved.filter(|_| local > 0) {
        answered += &tr!(", at a cost of {cost:.4}", "，费用约 {cost:.4}");
    }
    let mut lines = vec![answered + &tr!(".", "。")];
    if set.audits.checks > 0 {
        let ([checks, agreement, _], share) = (figures(&set.audits), percent(set.trusted_share));
        lines.push(tr!(
            "Trusted proposals: {share} of requests. {checks} of them were audited, and agreed at {agreement}.",
            "可信的提议：占请求的 {share}。其中 {checks} 个经过抽查，一致率为 {agreement}。"
        ));
    }
    let (id, lessons) = (&set.set, set.lessons);
    lines.extend(set.lessons_until_teaching.map(|to_go| match to_go {
        0 => tr!(
            "Lessons: {lessons}. It is time to teach: run `agent-route teach --set {id}`, unless `serve` is doing so.",
            "经验：{lessons} 条。该训练了：若 `serve` 没有在训练，请运行 `agent-route teach --set {id}`。"
        ),
        _ => tr!(
            "Lessons: {lessons}. The next teaching is due after {to_go} more.",
            "经验：{lessons} 条。再积累 {to_go} 条后即可再次训练。"
        ),
    }));
    lines
}

fn tool_row(tool: &ToolReport) -> Vec<String> {
    let range = |(param, [low, high]): (&String, &[f64; 2])| {
        tr!("{param} from {low} to {high}", "{param} 介于 {low} 与 {high}")
    };
    let ranges = || Vec::from_iter(tool.amounts.iter().map(range)).join(", ");
    let answers = [tool.saved.local.to_string(), percent(tool.saved.local_share)];
    let remark = tool.waiting_for.clone().unwrap_or_else(ranges);
    let heading = [excerpt(&tool.tool, 60), tool.state.in_words()];
    [&heading[..], &figures(&tool.checks), &answers, &[remark]].concat()
}

fn proof_blocks<'a>(set: &SetReport, proof: &ProofReport) -> Vec<Block<'a>> {
    let ProofReport { hosted_model, precision, .. } = proof;
    let turn = match proof.turn {
        Turn::First => tr!("First messages", "首条消息"),
        Turn::Later => tr!("Later turns", "后续轮次"),
    };
    let state = proof.state.in_words();
    let mut about = tr!(
        "The target is an agreement of {precision} with {hosted_model}.",
        "目标：与 {hosted_model} 的一致率达到 {precision}。"
    );
    if let Some(share) = proof.audit_share.map(percent) {
        about += &tr!(" Audits take {share}.", "抽查比例为 {share}。");
    }
    if let Some(need) = &proof.waiting_for {
        about += &tr!(" Waiting for {need}.", "正在等待：{need}。");
    }
    let mut models = vec![columns(tr!(
        "Local model|State|Checks|Agreement|Bound|Cut|Covers",
        "本地模型|状态|核对次数|一致率|下界|阈值|覆盖率"
    ))];
    models.extend(proof.models.iter().map(|one| {
        let reach = [one.cut.to_string(), percent(one.coverage)];
        [&[excerpt(&one.model, 40), one.state.in_words()][..], &figures(&one.checks), &reach]
            .concat()
    }));
    let mut tools = vec![columns(tr!(
        "Tool|State|Checks|Agreement|Bound|Local|Share|Waits for, or is limited to",
        "工具|状态|核对次数|一致率|下界|本地回答|占比|等待或限制"
    ))];
    tools.extend(set.tools.iter().filter(|tool| tool.turn == proof.turn).map(tool_row));
    let tables = [models, tools].into_iter().filter(|rows| rows.len() > 1);
    let words = [Block::Subheading(tr!("{turn}: {state}", "{turn}：{state}")), Block::Line(about)];
    words.into_iter().chain(tables.map(|rows| Block::Table(rows, 2..7))).collect()
}

impl Report {
    pub(super) fn blocks(&self) -> Vec<Block<'_>> {
        let mut blocks = Vec::new();
        for set in &self.sets {
            let (id, state) = (&set.set, set.state.in_words());
            blocks.push(Block::Heading(tr!("Set {id}: {state}", "工具集 {id}：{state}")));
            blocks.extend(summary(set).into_iter().map(Block::Line));
            blocks.push(Block::Chart(set));
            blocks.extend(set.proofs.iter().flat_map(|proof| proof_blocks(set, proof)));
            if !set.disagreements.is_empty() {
                let mut rows = vec![columns(tr!("Said|Hosted|Local", "请求|托管模型|本地模型"))];
                rows.extend(set.disagreements.iter().map(|one| {
                    let local = format!("{} ({:.2})", calls(&one.local), one.confidence);
                    vec![excerpt(&one.input, 300), calls(&one.hosted), local]
                }));
                blocks.push(Block::Subheading(tr!("Recent disagreements", "最近的分歧")));
                blocks.push(Block::Table(rows, 0..0));
            }
        }
        blocks.push(Block::Line(match self.sets.is_empty() {
            false => self.note.clone(),
            true => tr!(
                "Nothing has been checked yet. Checks gather as a hosted model answers requests; `agent-route serve --shadow` gathers them at no risk.",
                "尚无核对记录。托管模型回答请求时才会产生核对；`agent-route serve --shadow` 可以无风险地积累。"
            ),
        }));
        blocks
    }

    /// The report for a terminal.
    pub fn text(&self) -> String {
        let text = |block: &Block| match block {
            Block::Heading(words) | Block::Subheading(words) => {
                format!("\n{}\n", visible_line(words))
            }
            Block::Line(words) => format!("{}\n", visible_line(words)),
            Block::Table(rows, numbers) if numbers.is_empty() => as_list(rows),
            Block::Table(rows, numbers) => as_table(rows, numbers),
            Block::Chart(_) => String::new(),
        };
        let all: String = self.blocks().iter().map(text).collect();
        all.replace("\n\n\n", "\n\n").trim().to_owned()
    }
}

fn padded(cell: &str, width: usize, is_number: bool) -> String {
    let space = " ".repeat(width.saturating_sub(cell.width()));
    if is_number { space + cell } else { format!("{cell}{space}") }
}

fn as_table(rows: &[Vec<String>], numbers: &std::ops::Range<usize>) -> String {
    let cell = |row: &Vec<String>, at: usize| visible_line(&row[at]);
    let width = |at| rows.iter().map(|row| cell(row, at).width()).max().unwrap_or(0);
    let widths: Vec<usize> = (0..rows[0].len()).map(width).collect();
    let line = |row| {
        let cells = widths.iter().enumerate();
        let cells = cells.map(|(at, width)| padded(&cell(row, at), *width, numbers.contains(&at)));
        format!("  {}\n", Vec::from_iter(cells).join("  ").trim_end())
    };
    format!("\n{}\n", String::from_iter(rows.iter().map(line)))
}

/// Sentences and calls are too long to stand side by side.
fn as_list(rows: &[Vec<String>]) -> String {
    let width = rows[0].iter().map(|name| name.width()).max().unwrap_or(0);
    let line = |(name, cell): (&String, &String)| {
        format!("  {}  {}\n", padded(name, width, false), visible_line(cell))
    };
    let item = |row: &Vec<String>| String::from_iter(rows[0].iter().zip(row).map(line)) + "\n";
    rows[1..].iter().map(item).collect()
}
