//! `convert_units`: units as people name them, in `fend`'s spelling.

use errand_language::fold;
use errand_language::lexicon::builtins::{AFTER_UNIT, BEFORE_UNIT, DEGREES, PER};
use errand_mentions::unit_definition;
use errand_text::{excerpt, tr};
use serde_json::Value;

use super::arithmetic::evaluate;
use crate::ending::{Code, Stop};
use crate::process::Limits;

/// Powers that are written with signs.
const POWERS: &[(&str, &str)] = &[("2", "^2|2|²"), ("3", "^3|3|³")];

/// A word as it stands beside others: between spaces, unless its script has none.
fn spaced(word: &str) -> String {
    if word.is_ascii() { format!(" {word} ") } else { word.to_owned() }
}

/// Whether a symbol is written in a case that gives it its meaning: `Mb` is bits, and `Mm` no millimetre.
fn depends_on_case(name: &str) -> bool {
    let is_mixed = name.contains(char::is_uppercase) && name.contains(char::is_lowercase);
    let is_data = ["kb", "mb", "gb", "tb"].iter().any(|prefix| fold(name).starts_with(prefix));
    (is_mixed && is_data) || ["Mm", "Mg", "mHz", "Nm"].contains(&name)
}

fn listed(name: &str) -> Option<String> {
    match unit_definition(name).filter(|(_, base)| !matches!(*base, "money" | "percent"))? {
        ("1", base) if !base.contains(['^', '/']) => Some(base.to_owned()),
        (size, base) => Some(format!("(({size}) * (1 {base}))")),
    }
}

fn unit(name: &str) -> String {
    let name = name.trim();
    let folded = fold(name).replace('_', " ");
    let after = |word| folded.strip_prefix(spaced(word).trim_start());
    let scale = DEGREES.split('|').chain(["°"]).find_map(after).unwrap_or(&folded);
    if let Some(known) = listed(scale).filter(|_| !depends_on_case(name)) {
        return known;
    }
    // Symbols keep their case, as in MB/s.
    let in_words = || PER.split('|').find_map(|word| folded.split_once(&spaced(word)));
    if let Some((above, below)) = name.split_once('/').or_else(in_words) {
        return format!("({} / {})", unit(above), unit(below));
    }
    let prefixed =
        BEFORE_UNIT.iter().map(|(power, words)| (power, words.split('|').find_map(after)));
    let suffixed = AFTER_UNIT
        .iter()
        .chain(POWERS)
        .map(|(power, words)| (power, words.split('|').find_map(|word| folded.strip_suffix(word))));
    if let Some((power, Some(base))) = prefixed.chain(suffixed).find(|(_, base)| base.is_some()) {
        return format!("({}^{power})", unit(base));
    }
    // Case tells mW from MW, but means nothing in a word.
    if name.len() > 4 { folded } else { name.to_owned() }
}

pub(super) fn convert(
    value: &Value,
    from: &str,
    to: &str,
    limits: &mut Limits,
) -> Result<String, Stop> {
    let refuse = |why: String| {
        let (from, to) = (excerpt(from, 50), excerpt(to, 50));
        Stop::tool_error(tr!(
            "cannot convert `{from}` to `{to}`: {why}",
            "无法把 `{from}` 换算为 `{to}`：{why}"
        ))
    };
    if [from, to].iter().any(|name| name.trim().is_empty() || name.len() > 100) {
        return Err(refuse(tr!("name both units", "请给出两个单位的名称")));
    }
    let is_temperature = |unit: &str| matches!(unit, "celsius" | "fahrenheit" | "kelvin");
    let (mut source, mut target) = (unit(from), unit(to));
    // Beside a temperature, plain degrees are the other everyday scale.
    let other_scale =
        |scale: &str| if scale == "celsius" { "fahrenheit" } else { "celsius" }.to_owned();
    if source.starts_with("degree") && is_temperature(&target) {
        source = other_scale(&target);
    } else if target.starts_with("degree") && is_temperature(&source) {
        target = other_scale(&source);
    }
    // Dividing serves units that are multiples, such as the jin. Temperatures do not start at the same zero.
    let expression = if is_temperature(&target) {
        format!("({value}) {source} to {target}")
    } else {
        format!("((({value}) {source}) / (1 {target})) to unitless")
    };
    let result = evaluate(&expression, limits).map_err(|stop| match stop.code {
        Code::ToolError => refuse(tr!(
            "they are not both known units of the same kind (currencies are not units)",
            "它们不是同类的已知单位（不支持货币）"
        )),
        _ => stop,
    })?;
    let number = result.split(' ').next().unwrap_or_default();
    Ok(format!("{} {}", rounded(number), to.trim()))
}

/// Four decimal places, or five significant digits of a number below 1.
fn rounded(number: &str) -> String {
    let Some((whole, fraction)) = number.split_once('.') else { return number.to_owned() };
    let places = if whole.ends_with('0') && whole.trim_start_matches('-').len() == 1 {
        fraction.len() - fraction.trim_start_matches('0').len() + 5
    } else {
        4
    };
    match number.parse::<f64>() {
        Ok(value) if fraction.len() > places + 2 && whole.len() < 12 => {
            format!("{value:.places$}").trim_end_matches('0').trim_end_matches('.').to_owned()
        }
        _ => number.to_owned(),
    }
}
