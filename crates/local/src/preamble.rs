//! The prompt up to the request: the frame's words around the tools that this request may call.
//!
//! That is most of a prompt, so it is never read as a whole. Each tool is read once, in the preamble
//! that it would have alone. A request's own is joined from those readings, whichever tools it needs
//! and whatever its system text. The likeliest tool comes last, and brings the closing words. A tool
//! that will not come again is read without those, which would be a third of its reading.

use std::ops::Range;

use errand_engine::Tokenizer;
use serde_json::{Value, json};

use crate::cursor::Candidate;
use crate::prefixes::Lifetime;
use crate::prompt::Prompt;
use crate::toolset::Toolset;

/// Tokens that the model reads together, and the stretches of them that go into the preamble.
pub struct Piece {
    pub tokens: Vec<u32>,
    pub used: Vec<Range<usize>>,
    pub lifetime: Lifetime,
}

impl Piece {
    fn whole(tokens: Vec<u32>, lifetime: Lifetime) -> Self {
        Self { used: Vec::from_iter(Some(0..tokens.len())), tokens, lifetime }
    }

    pub fn used_tokens(&self) -> impl Iterator<Item = u32> {
        self.used.iter().flat_map(|stretch| &self.tokens[stretch.clone()]).copied()
    }
}

/// What the closing words follow when they are read for any tool. It is never part of a prompt.
fn stand_in() -> Value {
    let properties = json!({
        "name": {"type": "string", "description": "The name."},
        "count": {"type": "integer", "description": "How many."},
    });
    let parameters = json!({"type": "object", "properties": properties, "required": ["name"]});
    json!({"name": "run_task", "description": "Do what is asked.", "parameters": parameters})
}

/// `candidates` has the likeliest first. Their params that cannot be written are left out. What
/// every user's turn starts with is taken from `turns`, since it can be read with the closing words.
pub fn pieces(
    empty: &Prompt,
    system: Option<&str>,
    toolset: &Toolset,
    candidates: &[Candidate],
    turns: &mut Vec<u32>,
) -> Vec<Piece> {
    let lifetime = if toolset.is_lasting { Lifetime::Lasting } else { Lifetime::OneOff };
    let of_system = match system {
        None => Lifetime::Lasting,
        Some(_) if toolset.is_lasting => Lifetime::Unknown,
        Some(_) => Lifetime::OneOff,
    };
    if candidates.is_empty() {
        let tokens = empty.clone().system_without_tools(system).finish();
        return vec![Piece::whole(tokens, of_system)];
    }
    let head = empty.clone().head(None).finish();
    let opening = empty.clone().role("user").finish();
    let mut tail = empty.clone().tail().finish();
    let is_opened = turns.starts_with(&opening);
    let closing = tail.len() + if is_opened { turns.drain(..opening.len()).count() } else { 0 };
    tail.extend(opening);
    let mut pieces = vec![Piece::whole(empty.clone().head(system).finish(), of_system)];
    for (place, Candidate { tool, menu, .. }) in candidates.iter().enumerate().rev() {
        let shown = &toolset.view(*tool).shown;
        let line = toolset.entries[*tool].line.get_or_init(|| empty.clone().tool(shown).finish());
        let mut used = Vec::new();
        let mut start = head.len();
        for pair in keys(empty.tokenizer, shown, line).windows(2) {
            if let [(param, Some(first)), (_, Some(next))] = pair
                && !menu.allows(param)
                && !toolset.profile(*tool).form.requires(param)
            {
                used.push(start..head.len() + first);
                start = head.len() + next;
            }
        }
        let mut tokens = [&head[..], line].concat();
        let closes = toolset.is_lasting && place == 0;
        used.push(start..tokens.len() + if closes { closing } else { 0 });
        // A tool that lasts may be the likeliest for a later request.
        tokens.extend(tail.iter().filter(|_| toolset.is_lasting));
        pieces.push(Piece { tokens, used, lifetime });
    }
    if !toolset.is_lasting {
        let before = [head, empty.clone().tool(&stand_in()).finish()].concat();
        let used = Vec::from_iter(Some(before.len()..before.len() + closing));
        let tokens = [before, tail].concat();
        pieces.push(Piece { tokens, used, lifetime: Lifetime::Lasting });
    }
    pieces
}

/// Each param of a tool, with the token that its name starts, if it starts one. What lies between
/// two of these can be left out, and the rest is still JSON.
fn keys<'a>(
    tokenizer: &Tokenizer,
    shown: &'a Value,
    line: &[u32],
) -> Vec<(&'a str, Option<usize>)> {
    let mut starts = Vec::new();
    let mut bytes = Vec::new();
    for token in line {
        starts.push(bytes.len());
        bytes.extend(tokenizer.bytes(*token));
    }
    let text = String::from_utf8_lossy(&bytes);
    let mut from = 0;
    let key = |(name, schema): (&'a String, &Value)| {
        let member = format!("{}: {}", json!(name), crate::json::spaced(schema));
        let at = text[from..].find(&member).map(|at| from + at);
        from = at.map_or(from, |at| at + member.len());
        (name.as_str(), at.and_then(|at| starts.binary_search(&(at + 1)).ok()))
    };
    shown["parameters"]["properties"].as_object().into_iter().flatten().map(key).collect()
}
