//! The fast path: questions about errand itself, answered from local state.
//!
//! An intent is a row of [`intents::INTENTS`]: its phrases, in the templates' language, and its handler.

mod handlers;
mod intents;
mod sessions;
#[cfg(test)]
mod tests;

use std::ops::Range;
use std::sync::OnceLock;

use errand_command::{Command, Decision};
use errand_text::{Language, is_han};
use intents::{CHINESE_FRAME, ENGLISH_FRAME, INTENTS, TERMS};
use serde_json::Value;

use crate::caller::Caller;
use crate::control::{REMEMBER, control_tool};
use crate::router::Router;
use crate::sentence::Sentence;
use crate::setup::Setup;
use crate::template::phrase::Phrase;

/// No question about errand is longer, in characters.
const MAX_CHARACTERS: usize = 160;

struct Intent {
    english: &'static [&'static str],
    chinese: &'static [&'static str],
    /// It may still pass, as when a name is unknown and the sentence does not say what kind of thing it names.
    handler: fn(&Asked) -> Option<Decision>,
}

/// What a handler has to go on.
struct Asked<'a> {
    router: &'a Router,
    setup: &'a Setup,
    caller: &'a Caller,
    /// The text in the phrase's slot, if it has one.
    name: &'a str,
    original: &'a str,
    /// The sentence in its normal form, less its spaces.
    letters: &'a str,
    is_chinese: bool,
}

/// Like `tr!`, in the language of one reply.
macro_rules! say {
    ($asked:expr, $english:literal, $chinese:literal $(, $($arguments:tt)*)?) => {
        if $asked.is_chinese { format!($chinese $(, $($arguments)*)?) } else { format!($english $(, $($arguments)*)?) }
    };
}
use say;

impl Asked<'_> {
    fn mentions(&self, words: &[&str]) -> bool {
        words.iter().any(|word| self.letters.contains(word))
    }

    fn reply(&self, text: &str) -> Option<Decision> {
        let model = self.setup.current_model().map(|model| format!("·{model}")).unwrap_or_default();
        let label = say!(self, "Agent{model}", "主Agent{model}");
        let mut decision = Decision::reply(say!(self, "{label}: {text}", "{label}：{text}"));
        decision.label = Some(label);
        Some(decision)
    }

    fn command(&self, method: &str, params: Value) -> Option<Decision> {
        // "切到本地后端了吗" asks whether it was done.
        if self.mentions(&["了吗", "了么", "了没"]) {
            return None;
        }
        Some(Decision::ok(&[Command::validate(&control_tool(method)?, params).ok()?]))
    }
}

/// The phrases of one language. Each intent's are parsed when a sentence first gets that far.
struct Grammar {
    frame: Phrase,
    intents: Vec<OnceLock<Vec<Phrase>>>,
}

fn parse(phrase: &str) -> Phrase {
    let mut pieces = phrase.split(['<', '>']);
    let mut text = pieces.next().unwrap_or_default().to_owned();
    while let Some(name) = pieces.next() {
        let (_, meaning) =
            TERMS.iter().find(|(term, _)| *term == name).expect("a test parses every phrase");
        text.extend([meaning, pieces.next().unwrap_or_default()]);
    }
    Phrase::parse(&text).expect("a test parses every phrase")
}

fn grammar(is_chinese: bool) -> &'static Grammar {
    static GRAMMARS: [OnceLock<Grammar>; 2] = [const { OnceLock::new() }; 2];
    GRAMMARS[usize::from(is_chinese)].get_or_init(|| Grammar {
        frame: parse(if is_chinese { CHINESE_FRAME } else { ENGLISH_FRAME }),
        intents: INTENTS.iter().map(|_| OnceLock::new()).collect(),
    })
}

/// A name is short, and does not run on into a second request.
fn could_be_name(text: &str) -> bool {
    let joiners = [
        ",", "，", "。", ";", " and ", " then ", " for ", " in ", " to ", " with ", "然后", "并",
        "再", "和", "之后",
    ];
    let folded = errand_text::fold(text);
    let han = text.chars().filter(|character| is_han(*character)).count();
    text.split(' ').count() <= 5
        && han <= 6
        && !joiners.iter().any(|joiner| folded.contains(joiner))
}

fn remember(text: &str) -> Option<Decision> {
    let fact = errand_context::memory::fact_in(text)?;
    let mut params = serde_json::json!({"text": fact.text});
    if fact.is_for_session {
        params["layer"] = "session".into();
    }
    Some(Decision::ok(&[Command::validate(&control_tool(REMEMBER)?, params).ok()?]))
}

/// The answer to a sentence that is wholly one of the intents, apart from politeness.
pub(crate) fn answer(
    router: &Router,
    setup: &Setup,
    caller: &Caller,
    sentence: &Sentence,
) -> Option<Decision> {
    if let Some(decision) = remember(sentence.text) {
        return Some(decision);
    }
    let letters = sentence.without_spaces();
    if sentence.characters.len() > MAX_CHARACTERS
        || !intents::TOPICS.split(' ').any(|topic| letters.contains(topic))
    {
        return None;
    }
    let has_han = letters.contains(is_han);
    let is_chinese = errand_text::language() == Language::Chinese
        || (has_han && setup.config.settings.language.is_none());
    let grammar = grammar(has_han);
    let frames = grammar.frame.readings(sentence, &|_, _| true);
    let mut cores: Vec<Range<usize>> =
        frames.iter().flat_map(|frame| frame.slots().map(|slot| slot.1)).collect();
    cores.sort_by_key(Range::len);
    let cores: Vec<Sentence> =
        cores.into_iter().filter_map(|core| Sentence::new(sentence.original(core))).collect();

    for (intent, phrases) in INTENTS.iter().zip(&grammar.intents) {
        let texts = if has_han { intent.chinese } else { intent.english };
        let phrases = phrases.get_or_init(|| texts.iter().map(|text| parse(text)).collect());
        let mut names = Vec::new();
        for (core, phrase) in
            cores.iter().flat_map(|core| phrases.iter().map(move |phrase| (core, phrase)))
        {
            let readings = phrase.readings(core, &|_, range| could_be_name(core.original(range)));
            names.extend(
                readings
                    .iter()
                    .map(|one| one.slots().next().map_or("", |slot| core.original(slot.1))),
            );
        }
        // The shortest name is the one that has taken none of the phrase's optional words.
        let Some(name) = names.into_iter().min_by_key(|name| name.len()) else { continue };
        let asked = Asked {
            router,
            setup,
            caller,
            name,
            original: sentence.text,
            letters: &letters,
            is_chinese,
        };
        if let Some(decision) = (intent.handler)(&asked) {
            return Some(decision);
        }
    }
    None
}
