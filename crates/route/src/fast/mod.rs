//! The fast path: questions about errand itself, answered from local state.
//!
//! An intent is a row of each language's `fast_path.txt`, and a handler here.

mod handlers;
mod sessions;
#[cfg(test)]
mod tests;
mod tools;

use std::ops::Range;
use std::sync::OnceLock;

use errand_command::{Command, Decision, Failure};
use errand_config::Settings;
use errand_language::Tokens;
use errand_language::lexicon::fast_path::{NOT_IN_A_NAME, TOPICS, WAS_IT_DONE, en, zh};
use errand_store::StoreError;
use errand_text::{Language, is_han};
use serde_json::Value;

use crate::caller::Caller;
use crate::control::{REMEMBER, control_tool};
use crate::normalised::Normalised;
use crate::router::Router;
use crate::routing::Routing;
use crate::setup::Setup;
use crate::template::phrase::{Layout, Phrase};

/// No question about errand is longer, in characters.
const MAX_CHARACTERS: usize = 160;

/// An intent's answer. It may still pass, as when a name is unknown and the sentence does not say what
/// kind of thing it names.
fn handle(intent: &str, query: &Query) -> Option<Decision> {
    let failed = |error: StoreError| Decision::error(Failure::new(error.code(), error.to_string()));
    let text = match intent {
        "switch_backend" => return handlers::switch_backend(query),
        "switch_to_known_backend" => return handlers::switch_to_known_backend(query),
        "switch_model" => return handlers::switch_model(query),
        "switch_to_known_model" => return handlers::switch_to_known_model(query),
        "takeover_on" => return handlers::set_takeover(query, true),
        "takeover_off" => return handlers::set_takeover(query, false),
        "this_session" => return Some(sessions::this_session(query).unwrap_or_else(failed)),
        "recent_sessions" => return Some(sessions::recent_sessions(query).unwrap_or_else(failed)),
        "tools" => return Some(tools::list(query)),
        "backend" => handlers::backend(query),
        "takeover" => handlers::takeover(query),
        "execution_mode" => handlers::execution_mode(query),
        "health" => handlers::health(query),
        "models" => handlers::models(query),
        "fast_model" => handlers::fast_model(query),
        "strong_model" => handlers::strong_model(query),
        "current_model" => handlers::current_model(query),
        _ => return None,
    };
    Some(query.reply(&text))
}

/// What a handler has to go on.
struct Query<'a> {
    router: &'a Router,
    routing: &'a Routing,
    setup: &'a Setup,
    settings: &'a Settings,
    caller: &'a Caller,
    /// The text in the phrase's slot, if it has one.
    name: &'a str,
    /// The sentence in its normal form, less its spaces.
    letters: &'a str,
    is_chinese: bool,
}

/// Like `tr!`, in the language of one reply.
macro_rules! say {
    ($query:expr, $english:literal, $chinese:literal $(, $($arguments:tt)*)?) => {
        if $query.is_chinese { format!($chinese $(, $($arguments)*)?) } else { format!($english $(, $($arguments)*)?) }
    };
}
use say;

impl Query<'_> {
    fn mentions(&self, words: &str) -> bool {
        words.split('|').any(|word| self.letters.contains(word))
    }

    fn reply(&self, text: &str) -> Decision {
        let model = self.setup.current_model().map(|model| format!("·{model}")).unwrap_or_default();
        let label = say!(self, "Agent{model}", "主Agent{model}");
        let mut decision = Decision::reply(say!(self, "{label}: {text}", "{label}：{text}"));
        decision.label = Some(label);
        decision
    }

    fn command(&self, method: &str, params: Value) -> Option<Decision> {
        if self.mentions(WAS_IT_DONE) { None } else { control(method, params) }
    }
}

fn control(method: &str, params: Value) -> Option<Decision> {
    Some(Decision::ok(&[Command::validate(&control_tool(method)?, params).ok()?]))
}

type Table = &'static [(&'static str, &'static str)];

/// The phrases of one language. Each intent's are parsed when a sentence first gets that far.
struct Grammar {
    terms: Table,
    frame: Phrase,
    intents: Vec<(&'static str, &'static str, OnceLock<Phrase>)>,
}

fn parse(phrase: &str, terms: Table) -> Phrase {
    let mut pieces = phrase.split(['<', '>']);
    let mut text = pieces.next().unwrap_or_default().to_owned();
    while let Some(name) = pieces.next() {
        let (_, meaning) =
            terms.iter().find(|(term, _)| *term == name).expect("a test parses every phrase");
        text.extend([meaning, pieces.next().unwrap_or_default()]);
    }
    Phrase::parse(&text).expect("a test parses every phrase")
}

fn grammar(is_chinese: bool) -> &'static Grammar {
    static GRAMMARS: [OnceLock<Grammar>; 2] = [const { OnceLock::new() }; 2];
    GRAMMARS[usize::from(is_chinese)].get_or_init(|| {
        let (terms, intents) =
            if is_chinese { (zh::TERMS, zh::INTENTS) } else { (en::TERMS, en::INTENTS) };
        let intents =
            intents.iter().map(|(name, phrase)| (*name, *phrase, OnceLock::new())).collect();
        Grammar { terms, frame: parse("<frame>", terms), intents }
    })
}

/// A name is short, and does not run on into a second request.
fn could_be_name(text: &str) -> bool {
    let han = text.chars().filter(|character| is_han(*character)).count();
    text.split(' ').count() <= 5
        && han <= 6
        && !Tokens::new(&text.replace(['-', '_'], "")).has(NOT_IN_A_NAME)
}

fn remember(text: &str) -> Option<Decision> {
    let fact = errand_context::memory::fact_in(text)?;
    let mut params = serde_json::json!({"text": fact.text});
    if fact.is_for_session {
        params["layer"] = "session".into();
    }
    control(REMEMBER, params)
}

/// The answer to a sentence that is wholly one of the intents, apart from politeness.
pub(crate) fn answer(
    router: &Router,
    routing: &Routing,
    sentence: &Normalised,
) -> Option<Decision> {
    let (setup, caller) = (&*routing.setup, &routing.caller);
    let settings = &setup.config.settings;
    if let Some(decision) = remember(sentence.text) {
        return Some(decision);
    }
    let letters = &sentence.without_spaces();
    if sentence.characters.len() > MAX_CHARACTERS
        || !TOPICS.split('|').any(|topic| letters.contains(topic))
    {
        return None;
    }
    let has_han = letters.contains(is_han);
    let is_chinese =
        errand_text::language() == Language::Chinese || (has_han && settings.language.is_none());
    let grammar = grammar(has_han);
    let frames = grammar.frame.layouts(sentence, &|_, _| true);
    let mut cores: Vec<Range<usize>> =
        frames.iter().flat_map(|frame| frame.slots().map(|slot| slot.1)).collect();
    cores.sort_by_key(Range::len);
    let cores: Vec<Normalised> =
        cores.into_iter().filter_map(|core| Normalised::new(sentence.original(core))).collect();

    grammar.intents.iter().find_map(|(intent, text, phrase)| {
        let phrase = phrase.get_or_init(|| parse(text, grammar.terms));
        let names = cores.iter().flat_map(|core| {
            let layouts = phrase.layouts(core, &|_, range| could_be_name(core.original(range)));
            let name = |one: Layout| one.slots().next().map_or("", |slot| core.original(slot.1));
            layouts.into_iter().map(name)
        });
        // The shortest name is the one that has taken none of the phrase's optional words.
        let name = names.min_by_key(|name| name.len())?;
        let query = Query { router, routing, setup, settings, caller, name, letters, is_chinese };
        handle(intent, &query)
    })
}
