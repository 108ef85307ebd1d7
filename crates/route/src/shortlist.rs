//! Choosing the tools of a huge catalogue that a remote model is told of.

use std::collections::HashSet;
use std::sync::Arc;

use errand_command::{Catalogue, Request, Tool};
use errand_language::rank::Bm25;

fn document(tool: &Arc<Tool>) -> String {
    let params = tool.parameters()["properties"].as_object().into_iter().flatten();
    let params = params
        .flat_map(|(name, schema)| [name, schema["description"].as_str().unwrap_or_default()]);
    let aliases = tool.aliases.values().flat_map(|values| values.values().flatten());
    let spoken =
        tool.examples.iter().map(|example| &example.input).chain(&tool.phrases).chain(aliases);
    let texts =
        [&tool.name, &tool.description].into_iter().chain(spoken).map(String::as_str).chain(params);
    texts.collect::<Vec<_>>().join(" ")
}

/// The tool closest to the sentence in wording, if any shares a word with it.
pub(crate) fn nearest<'a>(catalogue: &'a Catalogue, sentence: &str) -> Option<&'a Arc<Tool>> {
    let scores = Bm25::new(catalogue.tools().iter().map(document)).scores(sentence);
    let scored = catalogue.tools().iter().zip(scores).filter(|(_, score)| *score > 0.0);
    scored.max_by(|left, right| left.1.total_cmp(&right.1)).map(|(tool, _)| tool)
}

/// At most `limit` tools, in the catalogue's order: first those already in use, then the closest in wording.
pub(crate) fn shortlist(catalogue: &Catalogue, request: &Request, limit: usize) -> Catalogue {
    let tools = catalogue.tools();
    if tools.len() <= limit {
        return catalogue.clone();
    }
    let turns = request.history.last().into_iter().chain(request.so_far.as_deref());
    let in_use: HashSet<&str> =
        turns.flat_map(|turn| turn.calls()).map(|call| call.method.as_str()).collect();
    let is_in_use = |index: usize| in_use.contains(tools[index].name.as_str());
    let scores = Bm25::new(tools.iter().map(document)).scores(&request.input);
    let mut order: Vec<usize> = (0..tools.len()).collect();
    order.sort_by(|&a, &b| is_in_use(b).cmp(&is_in_use(a)).then(scores[b].total_cmp(&scores[a])));
    order.truncate(limit);
    order.sort_unstable();
    order.into_iter().map(|index| Arc::clone(&tools[index])).collect()
}
