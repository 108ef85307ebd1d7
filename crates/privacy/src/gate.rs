//! What must stay on the machine, under the user's settings.

use errand_command::{Catalogue, Decision, Request};
use errand_config::route::Privacy;
use errand_config::{Config, ConfigError};
use errand_text::tr;
use serde_json::{Value, json};

use crate::ciphertext;
use crate::outbound::{Outbound, Place};
use crate::secrets::{Kind, Kinds, Secrets};

/// The privacy level, and the user's own patterns.
#[derive(Default)]
pub struct Gate {
    pub(crate) level: Privacy,
    pub(crate) secrets: Secrets,
}

pub(crate) fn withheld() -> String {
    tr!("private: the result stays on the machine", "私密内容：结果只保留在本机")
}

impl Gate {
    pub fn new(config: &Config) -> Result<Self, ConfigError> {
        let route = &config.settings.route;
        let secrets = Secrets::new(&route.private_patterns)
            .map_err(|problem| config.fault("route.private_patterns", &problem))?;
        Ok(Self { level: route.privacy, secrets })
    }

    /// Whether any part of the value holds a secret, whatever the level. What is kept for later
    /// is judged by this, since the level may be another by then.
    pub fn holds_secret(&self, value: &Value) -> bool {
        !self.secrets.in_value(value).is_empty()
    }

    /// The same, for all of a line that a model or a person may be shown.
    pub fn line_holds_secret(&self, line: &Decision) -> bool {
        self.holds_secret(&contents(line))
    }

    /// The first `limit` bytes of the text, or a few more if a secret lies across the cut: half of
    /// one would no longer be recognised. It looks [`crate::CUT_MARGIN`] bytes past the limit.
    pub fn cut<'a>(&self, text: &'a str, limit: usize) -> &'a str {
        self.secrets.cut(text, limit)
    }

    /// The same, marked if it was cut, for quoting another program in a message.
    pub fn excerpt(&self, text: &str, limit: usize) -> String {
        let kept = self.cut(text, limit);
        if kept.len() < text.len() { format!("{kept}…") } else { kept.to_owned() }
    }

    /// Whether the line is private, or holds a secret that the level keeps on this machine.
    pub fn must_stay(&self, line: &Decision) -> bool {
        line.private || !self.in_value(&contents(line)).is_empty()
    }

    /// Why the request itself must stay, apart from its history.
    pub fn in_request(&self, request: &Request) -> Kinds {
        let others = [&request.system, &request.situation, &request.scene];
        let texts = others.into_iter().flatten().chain([&request.input]);
        marked(texts.flat_map(|text| self.in_text(text)).collect(), request.private)
    }

    pub(crate) fn in_text(&self, text: &str) -> Kinds {
        if self.level == Privacy::Open { Kinds::new() } else { self.secrets.in_text(text) }
    }

    pub(crate) fn in_value(&self, value: &Value) -> Kinds {
        if self.level == Privacy::Open { Kinds::new() } else { self.secrets.in_value(value) }
    }

    /// errand's own words, for a front end elsewhere. The user's patterns describe their data, and
    /// are not held against these.
    pub fn notice(&self, text: &str) -> Outbound<String> {
        let is_secret = self.in_text(text).into_iter().any(|kind| kind != Kind::Pattern);
        let value = if is_secret { withheld() } else { text.to_owned() };
        Outbound { value, place: Place::Elsewhere }
    }

    /// The names of the tools that a front end at `place` may be told of.
    pub fn tool_names(&self, catalogue: &Catalogue, place: Place) -> Outbound<Vec<String>> {
        let is_strict = self.level == Privacy::Strict;
        let shown = catalogue.tools().iter();
        let shown = shown.filter(|tool| place == Place::OnMachine || !(tool.private || is_strict));
        Outbound { value: shown.map(|tool| tool.name.clone()).collect(), place }
    }
}

/// All of a line that a model or a person may be shown. Its `meta` goes only back to its sender.
pub(crate) fn contents(line: &Decision) -> Value {
    let mut line = line.clone();
    (line.meta, line.long_meta) = (None, None);
    let mut value = json!(line);
    let exchanges = value["exchanges"].as_array_mut().into_iter().flatten();
    exchanges.for_each(|exchange| ciphertext::remove(&mut exchange["opaque"]));
    value
}

/// A mark is named only where nothing else says why.
pub(crate) fn marked(mut found: Kinds, is_marked: bool) -> Kinds {
    if is_marked && found.is_empty() {
        found.insert(Kind::MarkedPrivate);
    }
    found
}

/// Whether the line names a tool that the catalogue marks as private.
pub(crate) fn names_private_tool(line: &Decision, catalogue: &Catalogue) -> bool {
    let called = line.calls().iter().chain(&line.guess).map(|call| &call.method);
    let mut methods = called.chain(line.results.iter().map(|outcome| &outcome.method));
    methods.any(|name| catalogue.get(name).is_some_and(|tool| tool.private))
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Base64 that has, by chance, the form of a key.
    const RANDOM: &str = "gAAAAABo_sk-Zm9vYmFyMTIzNDU2Nzg5MEFCQ0RFRg==";

    fn must_stay(kept: &Value) -> bool {
        let line = json!({"status": "reply", "exchanges": [{"opaque": {"kept": kept}}]});
        Gate::default().must_stay(&serde_json::from_value(line).unwrap())
    }

    #[test]
    fn a_providers_ciphertext_is_no_secret_and_its_reasoning_may_be() {
        let sealed = [
            json!({"output": [{"type": "reasoning", "encrypted_content": RANDOM}]}),
            json!({"content": [{"type": "thinking", "thinking": "Hm.", "signature": RANDOM}]}),
            json!({"content": [{"type": "redacted_thinking", "data": RANDOM}]}),
            json!({"reasoning_details": [{"type": "reasoning.encrypted", "data": RANDOM}]}),
            json!({"extra_content": {"google": {"thought_signature": RANDOM}}}),
        ];
        sealed.iter().for_each(|kept| assert!(!must_stay(kept), "{kept}"));
        let readable = [
            json!({"content": [{"type": "thinking", "thinking": RANDOM, "signature": "AA=="}]}),
            json!({"content": [{"type": "other", "data": RANDOM}]}),
            json!({"signature": format!("the key is {RANDOM}")}),
        ];
        readable.iter().for_each(|kept| assert!(must_stay(kept), "{kept}"));
    }

    #[test]
    fn a_param_of_the_same_name_is_still_read() {
        let call = json!({"method": "sign", "params": {"signature": RANDOM}});
        let line = serde_json::from_value(json!({"status": "ok", "commands": [call]})).unwrap();
        assert!(Gate::default().must_stay(&line));
    }
}
