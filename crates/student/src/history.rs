//! A student reads no earlier turns, so it passes on what may need them.

use errand_command::{Call, Request};
use errand_language::Tokens;
use errand_language::lexicon::history::REFERENCES;
use errand_mentions::scalars;
use errand_review::Words;

/// There are earlier turns, and the sentence has a pronoun or no verb ("and the hall").
pub fn may_point_back(request: &Request) -> bool {
    let is_bare = || {
        let words = Words::new(&request.input, &[]);
        !words.has_verb() && !words.is_question()
    };
    !request.history.is_empty() && (Tokens::new(&request.input).has(REFERENCES) || is_bare())
}

/// It may point back, or it names nothing where the last command did ("make the volume 5", after a
/// speaker was named).
pub fn may_lean_on_history(request: &Request, call: &Call) -> bool {
    let Some(last) = request.history.last() else { return false };
    let names = |call: &Call| scalars(&call.params).iter().any(|(_, value)| value.is_string());
    (!names(call) && last.calls().iter().any(names)) || may_point_back(request)
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn only_a_sentence_that_is_whole_is_answered_after_another() {
        let last = json!({"status": "ok", "commands": [{"method": "open_vent", "params": {"bay": "north"}}]});
        let table = [
            ("close the south vent", json!({"bay": "south"}), false),
            ("and the south", json!({"bay": "south"}), true),
            ("close the vent", json!({}), true),
            ("send the log to him", json!({"to": "him"}), true),
        ];
        for (text, params, leans) in table {
            let call = Call::new("any", params);
            let mut request = Request::new(text);
            assert!(!may_lean_on_history(&request, &call));
            request.history.push(serde_json::from_value(last.clone()).unwrap());
            assert_eq!(may_lean_on_history(&request, &call), leans, "{text}");
        }
    }
}
