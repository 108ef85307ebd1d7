//! The share answered locally and the agreement, over a stream of requests, as SVG.

use errand_text::tr;

use super::html::escaped;

const WIDTH: f64 = 760.0;
const HEIGHT: f64 = 400.0;
const LEFT: f64 = 50.0;
const RIGHT: f64 = WIDTH - 24.0;
const GREEN: &str = "#1a7f37";
const AGREEMENT_COLOURS: [&str; 2] = ["#1a6fc2", "#8c959f"];

/// A named line. Each point is a number of requests, and a share by then.
pub struct Series {
    pub name: String,
    pub points: Vec<(u64, f64)>,
}

impl Series {
    /// From stretches of requests, each with its length and a part and whole of something. A point
    /// is over the last tenth of the stream, or as much more as has a whole of 50.
    pub fn smoothed(name: String, stretches: impl Iterator<Item = (u64, (u64, u64))>) -> Self {
        let stretches: Vec<_> = stretches.collect();
        let (mut points, mut requests) = (Vec::new(), 0);
        for (at, (length, (_, own))) in stretches.iter().enumerate() {
            requests += length;
            let (mut part, mut whole) = (0, 0);
            for (taken, (_, counts)) in stretches[..=at].iter().rev().enumerate() {
                if taken > stretches.len() / 10 && whole >= 50 {
                    break;
                }
                (part, whole) = (part + counts.0, whole + counts.1);
            }
            points.extend((*own > 0).then(|| (requests, part as f64 / whole as f64)));
        }
        Self { name, points }
    }
}

pub struct Chart {
    pub share: Series,
    /// One or two.
    pub agreement: Vec<Series>,
    pub target: Option<f64>,
    pub requests: u64,
    /// It stands under the axis of requests.
    pub caption: String,
    /// What happened after so many requests.
    pub events: Vec<(u64, String)>,
}

/// One of the two plots: its top and bottom edges, and the share at the bottom.
struct Panel {
    top: f64,
    bottom: f64,
    lowest: f64,
}

impl Panel {
    fn y(&self, share: f64) -> f64 {
        let height = (share.max(self.lowest) - self.lowest) / (1.0 - self.lowest);
        self.bottom - height * (self.bottom - self.top)
    }

    fn rule(&self, share: f64, style: &str) -> String {
        format!("<path d='M{LEFT} {:.1}H{RIGHT}' {style}/>", self.y(share))
    }
}

fn text(x: f64, y: f64, style: &str, words: &str) -> String {
    format!("<text x='{x:.0}' y='{y:.0}' {style}>{}</text>", escaped(words))
}

impl Chart {
    fn x(&self, requests: u64) -> f64 {
        LEFT + (RIGHT - LEFT) * requests as f64 / self.requests.max(1) as f64
    }

    fn line(&self, panel: &Panel, series: &Series, colour: &str) -> String {
        let place = |(requests, share): &(u64, f64)| {
            format!("{:.1},{:.1}", self.x(*requests), panel.y(*share))
        };
        // The last point is there twice, so that a line of one point shows as a dot.
        let points =
            Vec::from_iter(series.points.iter().chain(series.points.last()).map(place)).join(" ");
        format!(
            "<polyline points='{points}' fill='none' stroke='{colour}' stroke-width='2.5' stroke-linecap='round' stroke-linejoin='round'/>"
        )
    }

    pub fn svg(&self) -> String {
        let least = self.agreement.iter().flat_map(|one| &one.points).map(|point| point.1);
        let least = least.chain(self.target).fold(1.0, f64::min);
        let lowest = [0.8, 0.6, 0.2].into_iter().find(|lowest| *lowest <= least).unwrap_or(0.0);
        let upper = Panel { top: 32.0, bottom: 200.0, lowest: 0.0 };
        let lower = Panel { top: 246.0, bottom: 350.0, lowest };
        let mut parts = vec![
            format!(
                "<svg xmlns='http://www.w3.org/2000/svg' width='{WIDTH}' height='{HEIGHT}' viewBox='0 0 {WIDTH} {HEIGHT}' role='img' font-family='sans-serif' font-size='13' fill='#1f2328'>"
            ),
            format!("<title>{}</title>", escaped(&self.share.name)),
            format!("<rect width='{WIDTH}' height='{HEIGHT}' fill='white'/>"),
        ];
        for step in (0..=4).map(|step| f64::from(step) / 4.0) {
            let agreement = lowest + step * (1.0 - lowest);
            for (panel, share, label) in [
                (&upper, step, format!("{}%", 100.0 * step)),
                (&lower, agreement, format!("{agreement:.2}")),
            ] {
                parts.push(panel.rule(share, "stroke='#e4e8ec'"));
                parts.push(text(LEFT - 8.0, panel.y(share) + 4.0, "text-anchor='end'", &label));
            }
        }
        let sizes = (0..19).flat_map(|power| [1, 2, 5].map(|digit| digit * 10_u64.pow(power)));
        let step = sizes.into_iter().find(|size| self.requests / size <= 8).unwrap_or(u64::MAX);
        let middle = "text-anchor='middle'";
        for tick in (0..=self.requests / step).map(|count| count * step) {
            parts.push(text(self.x(tick), lower.bottom + 18.0, middle, &tick.to_string()));
        }
        parts.push(text(f64::midpoint(LEFT, RIGHT), HEIGHT - 10.0, middle, &self.caption));
        let Panel { top, bottom, .. } = upper;
        for (row, (requests, what)) in self.events.iter().enumerate() {
            let (x, y) = (self.x(*requests), top + 14.0 * (1 + row % 2) as f64);
            parts.push(format!(
                "<path d='M{x:.1} {top}V{bottom}' stroke='#8c959f' stroke-dasharray='2 3'/>"
            ));
            parts.push(text(x + 4.0, y, "font-size='11' fill='#57606a'", what));
        }
        let dashed = "stroke='#c2571a' stroke-dasharray='5 4'";
        parts.extend(self.target.map(|target| lower.rule(target, dashed)));
        let legend = |colour: &str, words: &str| {
            format!("<tspan fill='{colour}'>{}\u{2003}</tspan>", escaped(words))
        };
        let heading = |panel: &Panel, spans: String| {
            format!("<text x='{LEFT}' y='{}' font-weight='bold'>{spans}</text>", panel.top - 12.0)
        };
        let lines = || self.agreement.iter().zip(AGREEMENT_COLOURS);
        let target =
            self.target.map(|target| legend("#c2571a", &tr!("target {target}", "目标 {target}")));
        let legends = lines().map(|(one, colour)| legend(colour, &one.name)).chain(target);
        parts.push(heading(&upper, legend(GREEN, &self.share.name)));
        parts.push(heading(&lower, legends.collect()));
        parts.push(self.line(&upper, &self.share, GREEN));
        parts.extend(lines().rev().map(|(series, colour)| self.line(&lower, series, colour)));
        parts.join("\n") + "\n</svg>\n"
    }
}
