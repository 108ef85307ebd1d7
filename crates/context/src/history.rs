//! A session's turns, as a model should get them.

use errand_command::{Decision, Reason, Tier};
use errand_text::excerpt;
use serde_json::{Value, json};

/// What a text of an oversized turn is cut to, in characters.
const SHORT_TEXT: usize = 300;

/// Whether the line is errand's own account of its sessions, which is no part of any of them.
pub fn is_about_sessions(line: &Decision) -> bool {
    line.tier == Some(Tier::Fast) && line.sessions.is_some()
}

/// A high estimate: a token for every three bytes, and so for every Han character.
fn tokens(line: &Decision) -> usize {
    let outputs: Vec<&Value> = line.results.iter().map(|result| &result.output).collect();
    let said = if line.exchanges.is_empty() { json!(line.reply) } else { json!(line.exchanges) };
    json!([line.input, line.calls(), outputs, said]).to_string().len() / 3
        + 8 * (1 + line.calls().len())
}

fn shorten(line: &mut Decision) {
    line.input = excerpt(&line.input, SHORT_TEXT);
    line.reply = line.reply.as_deref().map(|reply| excerpt(reply, SHORT_TEXT));
    line.exchanges.clear();
    for result in &mut line.results {
        let text = result.output.as_str().map_or_else(|| result.output.to_string(), str::to_owned);
        if text.chars().count() > SHORT_TEXT {
            result.output = format!("{} [truncated]", excerpt(&text, SHORT_TEXT)).into();
        }
    }
}

/// The latest turns that fit in `budget` tokens, oldest first. A turn goes whole or not at all, so no call is ever
/// parted from its result. One that alone would take most of the budget has its texts cut short first.
///
/// `holds_secret` is asked before a cut, since half of a secret would no longer be recognised.
pub fn fit(
    lines: Vec<Decision>,
    budget: usize,
    holds_secret: impl Fn(&Decision) -> bool,
) -> Vec<Decision> {
    let mut kept = Vec::<Decision>::new();
    let mut left = budget;
    for mut line in lines.into_iter().rev() {
        if line.reason == Some(Reason::MissingParam) {
            // The next request is often the answer.
            line.reply.get_or_insert_with(|| format!("Please give: {}.", line.missing.join(", ")));
        }
        // `exec` adds the line again, with its results.
        let is_repeated = kept.last().is_some_and(|next| {
            line.results.is_empty()
                && !next.results.is_empty()
                && (&next.input, next.calls()) == (&line.input, line.calls())
        });
        if is_repeated
            || is_about_sessions(&line)
            || (line.calls().is_empty() && line.reply.is_none())
        {
            continue;
        }
        if tokens(&line) > budget / 4 * 3 {
            line.private |= holds_secret(&line);
            shorten(&mut line);
        }
        let Some(rest) = left.checked_sub(tokens(&line)) else { break };
        left = rest;
        kept.push(line);
    }
    kept.reverse();
    kept
}

#[cfg(test)]
mod tests {
    use super::*;

    fn turn(input: &str, output: &str) -> Decision {
        let results = json!([{"method": "read", "status": "done", "output": output}]);
        let line = json!({"input": input, "status": "ok", "commands": [{"method": "read"}], "results": results});
        serde_json::from_value(line).unwrap()
    }

    #[test]
    fn the_latest_whole_turns_are_kept() {
        let lines: Vec<Decision> =
            (0..50).map(|number| turn(&number.to_string(), &"x".repeat(300))).collect();
        let kept = fit(lines.clone(), 1000, |_| false);
        assert!((3..10).contains(&kept.len()), "{}", kept.len());
        assert_eq!(kept, lines[50 - kept.len()..]);
    }

    #[test]
    fn a_huge_turn_is_cut_short_and_does_not_push_out_the_rest() {
        let kept = fit(vec![turn("a", "small"), turn("b", &"好".repeat(9000))], 1000, |_| true);
        assert_eq!(
            kept.iter().map(|line| (&*line.input, line.private)).collect::<Vec<_>>(),
            [("a", false), ("b", true)]
        );
        assert!(kept[1].results[0].output.as_str().unwrap().ends_with("[truncated]"));
    }
}
