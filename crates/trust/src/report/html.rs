//! The report as one page, which loads nothing and runs nothing.

use errand_text::{tr, visible_line};

use super::chart::{Chart, Series};
use super::layout::Block;
use super::{Report, SetReport, Stretch};

const HEAD: &str = r#"<meta charset="utf-8">
<meta name="viewport" content="width=device-width, initial-scale=1">
<meta http-equiv="Content-Security-Policy" content="default-src 'none'; style-src 'unsafe-inline'">
<style>
body { font: 15px/1.5 system-ui, sans-serif; color: #1f2328; background: #fff; max-width: 62rem; margin: 2rem auto; padding: 0 1rem }
h2 { margin-top: 2.5rem; border-bottom: 1px solid #d0d7de }
p { margin: .3rem 0; overflow-wrap: anywhere }
svg { max-width: 100%; height: auto; margin-top: 1rem }
div { overflow-x: auto; margin: 1rem 0 }
table { border-collapse: collapse }
th, td { padding: .25rem .7rem; text-align: left; vertical-align: top; border-bottom: 1px solid #e4e8ec }
.number { text-align: right; font-variant-numeric: tabular-nums }
.text { overflow-wrap: anywhere }
</style>"#;

pub(super) fn escaped(text: &str) -> String {
    visible_line(text).replace('&', "&amp;").replace('<', "&lt;").replace('>', "&gt;")
}

fn table(rows: &[Vec<String>], numbers: &std::ops::Range<usize>) -> String {
    let row = |(at, cells): (usize, &Vec<String>)| {
        let tag = if at == 0 { "th" } else { "td" };
        let cell = |(column, cell): (usize, &String)| {
            let class = match numbers.contains(&column) {
                true => " class=\"number\"",
                false if numbers.is_empty() => " class=\"text\"",
                false => "",
            };
            format!("<{tag}{class}>{}</{tag}>", escaped(cell))
        };
        format!("<tr>{}</tr>\n", String::from_iter(cells.iter().enumerate().map(cell)))
    };
    format!("<div><table>\n{}</table></div>", String::from_iter(rows.iter().enumerate().map(row)))
}

fn chart(set: &SetReport) -> String {
    let series = |name: String, of: fn(&Stretch) -> (u64, u64)| {
        Series::smoothed(name, set.history.iter().map(|one| (one.requests, of(one))))
    };
    let minute = |one: &Stretch| String::from_iter(one.until.replace('T', " ").chars().take(16));
    let [from, to] =
        [set.history.first(), set.history.last()].map(|one| one.map(minute).unwrap_or_default());
    let chart = Chart {
        share: series(tr!("Answered locally", "本地回答的比例"), |one| {
            (one.local, one.requests)
        }),
        agreement: vec![
            series(tr!("Agreement of audits", "抽查的一致率"), |one| {
                (one.audits_agreed.into(), one.audits.into())
            }),
            series(tr!("of all proposals", "全部提议的一致率"), |one| {
                (one.agreed.into(), one.checks.into())
            }),
        ],
        target: set.proofs.first().map(|proof| proof.precision),
        requests: set.requests,
        caption: tr!("Requests, from {from} to {to} UTC", "请求数（{from} 至 {to} UTC）"),
        events: Vec::new(),
    };
    chart.svg()
}

impl Report {
    pub fn html(&self) -> String {
        let element = |block: &Block| match block {
            Block::Heading(words) => format!("<h2>{}</h2>", escaped(words)),
            Block::Subheading(words) => format!("<h3>{}</h3>", escaped(words)),
            Block::Line(words) => format!("<p>{}</p>", escaped(words)),
            Block::Table(rows, numbers) => table(rows, numbers),
            Block::Chart(set) => chart(set),
        };
        let body = Vec::from_iter(self.blocks().iter().map(element)).join("\n");
        let (language, title) =
            (tr!("en", "zh"), tr!("What errand has proved", "errand 已验证的内容"));
        format!(
            "<!DOCTYPE html>\n<html lang=\"{language}\">\n{HEAD}\n<title>{title}</title>\n<h1>{title}</h1>\n{body}\n</html>\n"
        )
    }
}
