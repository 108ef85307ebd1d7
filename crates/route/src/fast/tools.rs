//! The answer to "what can you do?".

use errand_command::{Decision, Tool};
use errand_language::words_of_name;
use errand_text::{excerpt, visible_line};

use super::{Query, say};
use crate::template::phrase::Phrase;

const MOST_LISTED: usize = 50;

/// Its first example, or else its first phrase, or else its name and what it requires.
fn example(tool: &Tool) -> String {
    let phrase = || Some(Phrase::parse(tool.phrases.first()?).ok()?.sample());
    let outline = || {
        let required = tool.parameters()["required"].as_array().into_iter().flatten();
        let slots = required.filter_map(|name| Some(format!(" <{}>", name.as_str()?)));
        words_of_name(&tool.name) + &slots.collect::<String>()
    };
    let example = tool.examples.first().map(|example| example.input.clone());
    example.or_else(phrase).unwrap_or_else(outline)
}

pub(super) fn list(query: &Query) -> Decision {
    let offered =
        query.routing.tools().filter(|tool| !(tool.private && query.caller.is_off_machine()));
    let (listed, more) = offered.tools().split_at(offered.tools().len().min(MOST_LISTED));
    let mut lines = vec![match listed {
        [] => say!(query, "I have no tools here.", "这里没有可用的工具。"),
        _ => say!(
            query,
            "These are my tools, each with something to say:",
            "以下是我的工具，各附一种说法："
        ),
    }];
    for tool in listed {
        let (name, example) = (&tool.name, excerpt(&example(tool), 120));
        let purpose = excerpt(tool.description.lines().next().unwrap_or_default(), 120);
        let line = format!("- {name}: {purpose} “{example}”").replace(":  ", ": ");
        lines.push(visible_line(&line));
    }
    if let count @ 1.. = more.len() {
        lines.push(say!(
            query,
            "`agent-route tools` lists {count} more.",
            "`agent-route tools` 可列出其余 {count} 个。"
        ));
    }
    let mut decision = query.reply(&lines.join("\n"));
    decision.private = listed.iter().any(|tool| tool.private);
    decision
}
