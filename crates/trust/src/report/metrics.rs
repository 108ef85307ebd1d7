//! The report's counts, as Prometheus text.

use serde_json::json;

use super::{Report, State};
use crate::ledger::Ledger;

/// Any client can bring tools, and each would be a new series.
const MOST_SETS: usize = 32;
const MOST_TOOLS: usize = 200;

/// Each metric's name after `errand_trust_`, and its help. One that ends in `_total` is a counter.
const METRICS: [(&str, &str); 14] = [
    ("answers_total", "Requests that needed proof, by who answered"),
    ("audits_total", "Trusted proposals that were compared with the hosted model"),
    ("audits_agreed_total", "Audits that agreed"),
    ("tokens_saved", "Hosted tokens that local answers saved, at the mean of the hosted answers"),
    ("cost_saved", "Hosted cost that local answers saved, at the mean of the hosted answers"),
    ("trusted", "Whether a local model may answer"),
    ("withdrawals_total", "Times that audits withdrew all trust"),
    ("checks", "Checks in the proof of the leading local model"),
    ("agreed", "Those checks that agreed"),
    ("bound", "The agreement that they prove, with 95% confidence"),
    ("tool_trusted", "Whether a tool is answered locally"),
    ("tool_checks", "Checks in a tool's own record"),
    ("tool_agreed", "Those checks that agreed"),
    ("tool_answers_total", "Requests that got a call of the tool, by who answered"),
];

fn label(name: &str, value: &str) -> String {
    let value = errand_text::visible_line(value).replace('\\', "\\\\").replace('"', "\\\"");
    format!("{name}=\"{value}\"")
}

impl Report {
    /// Each sample's metric, labels and value.
    fn samples(&self) -> Vec<(&'static str, String, f64)> {
        let mut all = Vec::new();
        let mut add = |name, labels: &[&str], value: Option<f64>| {
            all.extend(value.map(|value| (name, labels.join(","), value)));
        };
        let (local, hosted) = ("by=\"local\"", "by=\"hosted\"");
        let turn = |turn| format!("turn={}", json!(turn));
        let is_trusted = |state| Some(f64::from(u8::from(state == State::Trusted)));
        for set in self.sets.iter().take(MOST_SETS) {
            let id = &label("set", &set.set);
            add("answers_total", &[id, local], Some(set.saved.local as f64));
            add("answers_total", &[id, hosted], Some(set.saved.hosted as f64));
            add("audits_total", &[id], Some(set.audits.checks.into()));
            add("audits_agreed_total", &[id], Some(set.audits.agreed.into()));
            add("tokens_saved", &[id], set.saved.tokens_saved.map(|tokens| tokens as f64));
            add("cost_saved", &[id], set.saved.cost_saved);
            for proof in &set.proofs {
                let labels = [id.as_str(), &turn(proof.turn)];
                let leader = proof.models.first().map(|model| model.checks);
                add("trusted", &labels, is_trusted(proof.state));
                add("withdrawals_total", &labels, Some(proof.withdrawals.into()));
                add("checks", &labels, leader.map(|own| own.checks.into()));
                add("agreed", &labels, leader.map(|own| own.agreed.into()));
                add("bound", &labels, leader.and_then(|own| own.bound));
            }
            for tool in set.tools.iter().take(MOST_TOOLS) {
                let own = &format!("{id},{},{}", turn(tool.turn), label("tool", &tool.tool));
                add("tool_trusted", &[own], is_trusted(tool.state));
                add("tool_checks", &[own], Some(tool.checks.checks.into()));
                add("tool_agreed", &[own], Some(tool.checks.agreed.into()));
                add("tool_answers_total", &[own, local], Some(tool.saved.local as f64));
                add("tool_answers_total", &[own, hosted], Some(tool.saved.hosted as f64));
            }
        }
        all
    }
}

impl Ledger {
    /// The counts of every process that shares the store. A store that cannot be read has none.
    pub fn metrics(&self) -> String {
        self.flush();
        let samples = Report::counts(&*self.0.store).map(|all| all.samples()).unwrap_or_default();
        let mut text = String::new();
        for (name, help) in METRICS {
            let kind = if name.ends_with("_total") { "counter" } else { "gauge" };
            text +=
                &format!("# HELP errand_trust_{name} {help}.\n# TYPE errand_trust_{name} {kind}\n");
            for (_, labels, value) in samples.iter().filter(|sample| sample.0 == name) {
                text += &format!("errand_trust_{name}{{{labels}}} {value}\n");
            }
        }
        text
    }
}
