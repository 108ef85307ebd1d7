//! A replay's misses and figures, as JSON Lines or for a person.

use errand_pipe::{Fatal, Output, readable};
use errand_route::replay::{Cut, Figures, Report, Scored};
use errand_text::{tr, visible_line};
use serde_json::json;

pub(super) fn miss(output: &Output, scored: &Scored, is_regression: bool) -> Result<(), Fatal> {
    let (request, expect) = (&scored.case.request, json!(scored.case.expect));
    let line = json!({
        "kind": "miss", "id": request.id, "input": request.input, "expect": expect,
        "got": scored.decision, "regression": is_regression,
    });
    let label = if is_regression { tr!("REGRESSION", "退步") } else { tr!("miss", "答错") };
    let id = request.id.as_ref().map(ToString::to_string).unwrap_or_default();
    let heading = visible_line(&format!("{label} {id}: {}", request.input));
    let got = readable::decision(&scored.decision).replace('\n', "\n            ");
    let text = tr!(
        "{heading}\n  expected  {expect}\n  got       {got}\n",
        "{heading}\n  期望      {expect}\n  实际      {got}\n"
    );
    output.show(&line, &text)
}

fn percent(share: f64) -> String {
    format!("{:.1}%", share * 100.0)
}

/// The rows under their heading, or nothing if there are none.
fn table(heading: String, rows: impl IntoIterator<Item = String>) -> String {
    let rows: String = rows.into_iter().map(|row| format!("\n{row}")).collect();
    if rows.is_empty() { rows } else { format!("\n\n{heading}{rows}") }
}

fn figures_table<'a>(
    kind: &str,
    all: impl Iterator<Item = (impl ToString, &'a Figures)>,
) -> String {
    let rows = all.map(|(name, Figures { cases, share, accuracy, median_ms, .. })| {
        let (share, accuracy) = (percent(*share), percent(*accuracy));
        let name = visible_line(&name.to_string());
        format!("{cases:>6} {share:>7} {accuracy:>9} {median_ms:>10}  {name}")
    });
    let heading = tr!(
        " cases   share  accuracy  median ms  {kind}",
        "  用例    占比    准确率   中位毫秒  {kind}"
    );
    table(heading, rows)
}

/// `fitted` is present if a cut was asked for, and holds one if any reaches the precision.
pub(super) fn report(
    output: &Output,
    report: &Report,
    regressions: usize,
    fitted: Option<Option<Cut>>,
) -> Result<(), Fatal> {
    if output.is_json() {
        let mut line = json!({"kind": "report", "regressions": regressions});
        for (name, figure) in json!(report).as_object().into_iter().flatten() {
            line[name] = figure.clone();
        }
        if let Some(cut) = fitted {
            line["fitted_cut"] = json!(cut);
        }
        return output.json(&line);
    }
    let Report { cases, right, wrong_actions, errors, .. } = report;
    let mut text = tr!(
        "{right} of {cases} right ({}); wrong actions: {wrong_actions}; errors: {errors}",
        "{cases} 个用例答对 {right} 个（{}）；错误的操作：{wrong_actions}；出错：{errors}",
        percent(report.accuracy)
    );
    text += &figures_table(&tr!("tier", "层级"), report.tiers.iter());
    text += &figures_table(&tr!("group", "分组"), report.groups.iter());
    let params = report.params.iter().map(|(name, figures)| {
        format!("{:>6} {:>9}  {}", figures.cases, percent(figures.accuracy), visible_line(name))
    });
    text += &table(tr!(" cases  accuracy  param", "  用例    准确率  参数"), params);
    let cuts = report.cuts.iter().map(|cut| {
        let precision = cut.precision.map_or("-".into(), percent);
        format!("{:>6.2} {:>12} {precision:>10}", cut.cut, percent(cut.local_share))
    });
    text += &table(tr!("   cut  local share  precision", "  阈值     本地占比     精确率"), cuts);
    text.extend(fitted.map(|fitted| match fitted {
        Some(Cut { cut, served, .. }) => tr!(
            "\n\nThe best cut is {cut}, which serves {served} of these cases locally. To adopt it:\n  agent-route config set route.min_confidence {cut}",
            "\n\n最佳阈值是 {cut}，可在本地处理其中 {served} 个用例。采用方法：\n  agent-route config set route.min_confidence {cut}"
        ),
        None => tr!("\n\nNo cut reaches that precision on these cases.", "\n\n在这些用例上，没有任何阈值能达到该精确率。"),
    }));
    output.text(&text)
}
