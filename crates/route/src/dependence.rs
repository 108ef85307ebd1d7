//! Telling when a sentence means something else on another day or in another conversation.

use errand_command::{Command, Decision, Request, Tool};
use errand_language::Tokens;
use errand_language::lexicon::follow_ups::POINTERS;
use errand_mentions::{
    Aligned, Form, Kind, Mention, Sentence, Span, Support, Takes, Traced, copies, overlap,
};
use errand_review::{Role, Word, Words};
use serde_json::{Value, json};

use crate::review::{messages, tools_of, with_aligned};

/// A shorter message may itself be a pointer: "note that".
const LEAST_MESSAGE_WORDS: usize = 3;

/// Whether the sentence could point at an earlier turn. The words of the commands' messages do not.
pub(crate) fn may_point_back(request: &Request, commands: &[Command]) -> bool {
    if request.history.is_empty() {
        return false;
    }
    let messages = with_aligned(request, commands, message_spans);
    let tokens = Tokens::new(&request.input);
    let mut pointers = tokens.cursors().filter(|cursor| cursor.sees(POINTERS));
    pointers.any(|pointer| !messages.iter().any(|span| span.contains(&pointer.offset())))
}

/// Where each message is, with the "that" which introduces it.
fn message_spans(sentence: &Sentence, calls: &[Aligned]) -> Vec<Span> {
    let words = Words::new(sentence.text(), &[]);
    let introduced = |span: Span| {
        let inside = words.iter().filter(|word| overlap(&word.span, &span));
        let length = inside.flat_map(|word| word.text.split(' ')).count();
        let before = words.iter().rfind(|word| word.span.end <= span.start);
        let introducer = before.filter(|word| word.is(Role::Introducer));
        let start = introducer.map_or(span.start, |word| word.span.start);
        (length >= LEAST_MESSAGE_WORDS).then_some(start..span.end)
    };
    let spans = calls.iter().flat_map(messages).filter_map(|value| value.span.clone());
    spans.filter_map(introduced).collect()
}

/// Whether the sentence may have a verb that no list and no tool has, as "whack the volume to 30" does.
pub(crate) fn may_have_new_verb(request: &Request, commands: &[Command]) -> bool {
    with_aligned(request, commands, |sentence, calls| {
        let spans: Vec<Span> = calls.iter().flat_map(|call| call.spans()).cloned().collect();
        let (words, tools) = (Words::new(sentence.text(), &spans), tools_of(calls));
        let is_known = |word: &Word| calls.iter().any(|call| tools.knows(call.form.tool(), word));
        !words.first().is_some_and(|word| word.is(Role::Join))
            && words.iter().any(|word| word.is_content() && !word.is_value && !is_known(word))
    })
}

/// Whether the sentence has no verb, and so takes the last turn's: "and the hall".
pub(crate) fn is_elliptical(request: &Request) -> bool {
    let Some(last) = request.history.last() else { return false };
    let words = Words::new(&request.input, &[]);
    let opening = |words: &Words| words.first().map(|word| word.stem.clone());
    !words.has_verb()
        && !words.is_question()
        && opening(&words) != opening(&Words::new(&last.input, &[]))
}

/// The values that the sentence does not state, each with whether it is one of a closed list.
pub(crate) fn unstated(request: &Request, commands: &[Command]) -> Vec<(Value, bool)> {
    let of_call = |call: &Aligned| {
        let is_unstated = |one: &&Traced| {
            one.support == Support::Composed
                && !one.value.is_null()
                && !call.form.tool().bound().contains_key(&one.param)
        };
        let is_closed = |one: &Traced| {
            let slot = one.slot.map(|slot| &call.form.slots()[slot]);
            let choice = slot.filter(|slot| slot.takes.contains(&Takes::Choice));
            one.value.is_boolean() || choice.is_some_and(|slot| slot.choices().contains(&one.value))
        };
        let values = call.values.iter().filter(is_unstated);
        values.map(|one| (one.value.clone(), is_closed(one))).collect::<Vec<_>>()
    };
    with_aligned(request, commands, |_, calls| calls.iter().flat_map(of_call).collect())
}

/// Whether a free text, an id or a number is among the values that the sentence does not state.
pub(crate) fn has_unstated_value(request: &Request, commands: &[Command]) -> bool {
    unstated(request, commands).iter().any(|(_, is_closed)| !is_closed)
}

/// Whether the value stands in the request's system prompt, situation or history, or in one of the `memories`.
pub(crate) fn is_from_context(value: &Value, request: &Request, memories: &[String]) -> bool {
    let all_said_in = |turn: &Decision| {
        let outputs: Vec<&Value> = turn.results.iter().map(|result| &result.output).collect();
        let reply = turn.reply.as_deref().unwrap_or_default();
        format!("{}\n{reply}\n{}", turn.input, json!([turn.calls(), turn.guess, outputs]))
    };
    let written = value.as_str().map_or_else(|| value.to_string(), str::to_owned);
    let given = request.system.iter().chain(&request.situation).chain(memories).cloned();
    let mut texts = given.chain(request.history.iter().map(all_said_in));
    !value.is_boolean() && texts.any(|text| !copies(&text, &written).is_empty())
}

fn is_moment(mention: &Mention) -> bool {
    matches!(mention.kind, Kind::Date | Kind::Time | Kind::DateTime)
}

/// Whether the sentence could mean something else a minute later.
pub(crate) fn depends_on_clock(sentence: &str) -> bool {
    Sentence::read(sentence, &Request::default().clock()).mentions().iter().any(is_moment)
}

/// Whether the commands would be wrong for the same sentence on another day.
pub(crate) fn depends_on_date(request: &Request, commands: &[Command]) -> bool {
    !commands.is_empty() && with_aligned(request, commands, is_dated)
}

/// Whether the sentence names a day by today's, or a value is a date or a time that it does not give.
fn is_dated(sentence: &Sentence, calls: &[Aligned]) -> bool {
    let text = sentence.text();
    let values = || calls.iter().flat_map(|call| &call.values);
    // "Tonight" is a time that has a day, and "at six" is one that has none.
    let schema = json!({"properties": {"day": {"type": "string", "format": "date"}}});
    let days = Form::new(&Tool::new("calendar", "", schema).into()).offers(sentence);
    let names_day = |mention: &Mention| {
        // "In ten minutes" is the same length of time on any day.
        let is_length = |value: &Traced| {
            let overlaps = |span: &Span| overlap(span, &mention.span);
            value.value.is_number()
                && !has_date(&value.value.to_string())
                && value.span.as_ref().is_some_and(overlaps)
        };
        match mention.kind {
            _ if mention.is_weak || has_date(&text[mention.span.clone()]) => false,
            Kind::DateTime => !values().any(is_length),
            Kind::Time => days.iter().any(|day| overlap(&day.span, &mention.span)),
            kind => kind == Kind::Date,
        }
    };
    let says_now = sentence.mentions().iter().any(|one| one.is_weak && is_moment(one));
    let is_worked_out = |value: &Traced| {
        let written = value.value.to_string();
        let is_time = says_now && value.value.is_string() && written.contains(':');
        match (&value.span, value.support) {
            (Some(span), _) => {
                let mut moments = sentence.mentions().iter().filter(|one| is_moment(one));
                moments.any(|one| overlap(&one.span, span))
                    && has_date(&written)
                    && !has_date(&text[span.clone()])
            }
            (None, support) => support == Support::Composed && (has_date(&written) || is_time),
        }
    };
    sentence.mentions().iter().any(names_day) || values().any(is_worked_out)
}

/// Whether the text holds a year, a date as eight digits, or seconds or milliseconds since 1970.
fn has_date(text: &str) -> bool {
    let runs = text.split(|character: char| !character.is_ascii_digit());
    runs.filter_map(|run| run.parse::<f64>().ok()).any(|number| {
        [1.9e3..2.2e3, 1.9e7..2.2e7, 1e9..1e13].iter().any(|range| range.contains(&number))
    })
}

#[cfg(test)]
mod tests {
    use errand_command::{Call, Catalogue};

    use super::*;

    #[test]
    fn dates() {
        let properties = json!({"day": {"type": "string"}, "time": {"type": "string"},
            "on": {"type": "string", "format": "date"}, "minutes": {"type": "integer"}});
        let tools = json!([{"name": "t", "parameters": {"properties": properties}}]);
        let catalogue = Catalogue::from_value(&tools, "test").unwrap();
        let table = [
            ("weather Tomorrow", json!({"day": "tomorrow"}), true),
            ("提醒我明早打电话", json!({}), true),
            ("book the 5th of May", json!({"on": "2026-05-05"}), true),
            ("book the room", json!({"on": "2026-03-11"}), true),
            ("wake me in ten minutes", json!({"time": "14:35"}), true),
            ("wake me at six", json!({"time": "06:00"}), false),
            ("ring in ten minutes", json!({"minutes": 10}), false),
            ("book 2026-05-05", json!({"on": "2026-05-05"}), false),
            ("next track", json!({}), false),
            ("播放周杰伦", json!({}), false),
            ("weather in Lisbon", json!({"day": "Lisbon"}), false),
        ];
        for (sentence, params, depends) in table {
            let mut request = Request::new(sentence);
            request.now = Some("2026-03-11T10:00:00+08:00".into());
            let command = catalogue.validate(Call::new("t", params)).unwrap();
            assert_eq!(depends_on_date(&request, &[command]), depends, "{sentence}");
        }
    }
}
