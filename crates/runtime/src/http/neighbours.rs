//! Keeping a filled address from being another tool's, which may need more approval or be disabled.

use errand_command::http::Addresses;
use errand_command::variables::Variables;
use errand_text::tr;
use percent_encoding::percent_decode_str;

use crate::ending::{Code, Stop};

/// The steps of an address as a lenient server reads them. Many decode `%2F` before they route, and
/// ignore letter case and empty steps.
fn steps(address: &str) -> Vec<String> {
    let path = address.split(['?', '#']).next().unwrap_or_default();
    let path = percent_decode_str(path).decode_utf8_lossy().to_lowercase();
    path.split('/').filter(|step| !step.is_empty()).map(str::to_owned).collect()
}

/// The fixed texts of a step such as `{name}.json`, around its params.
fn fixed_parts(template: &str) -> impl Iterator<Item = &str> {
    template.split('{').enumerate().map(|(at, part)| match part.split_once('}') {
        Some((_, fixed)) if at > 0 => fixed,
        _ => part,
    })
}

fn fits(template: &str, step: &str) -> bool {
    let parts: Vec<&str> = fixed_parts(template).collect();
    let [first, middle @ .., last] = &parts[..] else { return template == step };
    let inside = step.strip_prefix(first).and_then(|rest| rest.strip_suffix(last));
    let rest = middle.iter().fold(inside, |rest, part| Some(rest?.split_once(part)?.1));
    rest.is_some() && inside != Some("")
}

/// The address of an operation, under a base that may end in a query.
pub(super) fn under(base: &str, path: &str) -> String {
    format!("{}/{path}", base.split('?').next().unwrap_or_default())
}

/// Refuses `filled`, which was made from the address `own`, if another address fits it more closely.
pub(super) fn check(
    own: &str,
    filled: &str,
    all: &[Addresses],
    variables: &Variables,
) -> Result<(), Stop> {
    let (own, filled) = (steps(own), steps(filled));
    let fixed_bytes = |step: &str| fixed_parts(step).map(str::len).sum::<usize>();
    let is_closer = |other: Vec<String>| {
        other.len() == filled.len()
            && other.iter().zip(&filled).all(|(template, step)| fits(template, step))
            && (own.len() != filled.len()
                || other.iter().zip(&own).any(|(other, own)| fixed_bytes(other) > fixed_bytes(own)))
    };
    let has_closer = |neighbour: &Addresses| {
        let base = match neighbour.url.as_str() {
            "" => neighbour.server.clone(),
            // A key that is not set may stand in the query, which does not count.
            url => variables.expand(url).or_else(|_| variables.expand(&under(url, ""))).ok(),
        };
        base.is_some_and(|base| {
            neighbour.paths.iter().any(|path| is_closer(steps(&under(&base, path))))
        })
    };
    if own == filled || !all.iter().any(has_closer) {
        return Ok(());
    }
    let message = tr!(
        "with these params, the address would be that of another operation; give other values, or call that one",
        "使用这些参数会得到另一个操作的地址；请换用其他值，或直接调用那个操作"
    );
    Err(Stop::new(Code::InvalidParams, message))
}
