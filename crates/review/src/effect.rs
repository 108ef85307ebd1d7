//! What a tool does, by its name and its description.

use errand_command::{Permission, Tool};
use serde_json::Value;

use crate::description::{affirmed, without_lead_in};
use crate::words::{Role, Word, Words};

/// Each action undoes the ones beside it. The keys are those of `meanings.txt`.
const OPPOSITES: &[(&str, &[&str])] = &[
    ("on", &["off", "stop", "close", "cancel"]),
    ("open", &["close", "off"]),
    ("start", &["stop", "off", "pause", "cancel"]),
    ("resume", &["pause", "stop"]),
    ("play", &["pause", "stop"]),
    ("lock", &["unlock"]),
    ("mute", &["unmute"]),
    ("connect", &["disconnect"]),
    ("add", &["remove", "delete", "cancel", "clear"]),
    ("create", &["delete", "remove", "cancel"]),
    ("set", &["cancel", "delete"]),
    ("book", &["cancel"]),
    ("buy", &["sell", "cancel"]),
    ("raise", &["lower", "shorten"]),
    ("extend", &["shorten", "lower"]),
    ("next", &["previous"]),
    ("approve", &["reject"]),
    ("import", &["export"]),
    ("upload", &["download"]),
    ("install", &["uninstall"]),
    ("deposit", &["withdraw"]),
    ("compress", &["extract"]),
    ("archive", &["unarchive"]),
    ("assign", &["unassign"]),
    ("subscribe", &["unsubscribe"]),
    ("block", &["unblock"]),
    ("freeze", &["unfreeze"]),
    ("heat", &["cool"]),
    ("pin", &["unpin"]),
    ("push", &["pull"]),
    ("stage", &["unstage"]),
    ("login", &["logout"]),
];
/// A tool that says that it only reads may well "create" a chart, "add" numbers or "convert" units.
const WORKINGS: &[&str] = &["convert", "create", "add", "run", "submit", "merge", "split", "raise"];

/// A thing that is sent, and an action that sends it.
const SENDING: [(&str, &str); 6] = [
    ("message", "message"),
    ("email", "email"),
    ("notification", "notify"),
    ("money", "pay"),
    ("money", "transfer"),
    ("transaction", "pay"),
];

/// With these, "me" is who gets something, and not only who asks.
pub const SENDS: &[&str] = &["send", "email", "message", "forward", "pay"];
/// These change something by an amount.
pub const STEPS: &[&str] = &["raise", "lower", "extend", "shorten"];
/// People ask for these with no verb: "a timer for five minutes", "bedroom brightness 40".
pub const MAKING: &[&str] = &["set", "start", "add", "create", "book", "schedule", "remind"];
/// These put a value in the place of an earlier one.
pub const REPLACING: &[&str] = &["set", "update", "switch", "resize", "reschedule"];
/// These do away with something, or take it from somewhere.
pub const ENDING: &[&str] = &[
    "delete",
    "remove",
    "clear",
    "cancel",
    "close",
    "stop",
    "off",
    "archive",
    "return",
    "refund",
    "uninstall",
    "unsubscribe",
    "unassign",
    "block",
    "disconnect",
];
pub const READ: &str = "read";

/// The action that most plainly undoes this one, or that this one undoes.
pub fn opposite(action: &str) -> Option<&'static str> {
    let undoing = OPPOSITES.iter().find(|(own, _)| *own == action).map(|(_, others)| others[0]);
    undoing.or_else(|| OPPOSITES.iter().find(|(_, others)| others[0] == action).map(|pair| pair.0))
}

pub fn are_opposite(left: &str, right: &str) -> bool {
    let undoes =
        |one, other| OPPOSITES.iter().any(|(own, all)| *own == one && all.contains(&other));
    undoes(left, right) || undoes(right, left)
}

/// How a sentence's verbs stand to a tool's, best first.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Agreement {
    /// It is the tool's verb, or a synonym.
    Same,
    /// People also say it for the tool's action: "set" a timer, for a tool that starts one.
    Loose,
    Opposite,
    Different,
    /// The sentence has no verb that a list or the tool knows.
    Unknown,
}

/// How one word stands to some actions. An action is a key of `meanings.txt`, or the stem of a verb that no list has.
pub fn agreement(word: &Word, actions: &[impl AsRef<str>]) -> Agreement {
    let any = |holds: &dyn Fn(&str) -> bool| actions.iter().any(|action| holds(action.as_ref()));
    let is_listed = word.is_action();
    if any(&|action| word.means("actions", action) || (word.is_content() && word.stem == action)) {
        Agreement::Same
    } else if any(&|action| word.means("loose", action)) {
        Agreement::Loose
    } else if any(&|action| word.actions().any(|own| are_opposite(own, action))) {
        Agreement::Opposite
    } else if is_listed {
        Agreement::Different
    } else {
        Agreement::Unknown
    }
}

/// Whether a tool changes something, so that only an order may call it. A doubt counts against the tool.
pub fn changes(tool: &Tool) -> bool {
    Effect::of(tool).changes
}

#[derive(Debug)]
pub struct Effect {
    /// What its description says that it does, or else its name.
    pub actions: Vec<String>,
    /// What its name says besides. `tar_create` compresses, and "creates" only a tar.
    pub named_actions: Vec<String>,
    /// The nouns of its name.
    pub nouns: Vec<Word>,
    /// What the description's verb acts on.
    pub objects: Vec<Word>,
    pub changes: bool,
}

/// Whether an action is only the stem of a verb that no list has.
fn is_unlisted(action: &str) -> bool {
    !Words::new(action, &[]).has_verb()
}

fn actions_of(verb: &Word) -> Vec<String> {
    let listed: Vec<String> = verb.actions().map(str::to_owned).collect();
    if listed.is_empty() { vec![verb.stem.clone()] } else { listed }
}

impl Effect {
    pub fn of(tool: &Tool) -> Self {
        let name = Words::of_name(&tool.name);
        let description = affirmed(&tool.description.replace('/', " or "));
        let mut sentences = description.split(|word| word.is(Role::Pause) && word.text != ",");
        let opening = without_lead_in(sentences.next().unwrap_or_default());
        let mut actions = described_actions(opening, &name);
        let is_a_noun = |at: &usize| {
            // `feed_pet` feeds, whatever "Dispense one portion from the feeder" looks like.
            let is_described = *at > 0 || description.iter().any(|word| word.stem == name[0].stem);
            actions.is_empty()
                && is_noun_phrase(opening)
                && name[*at].is_kind("noun")
                && is_described
        };
        let verb = verb_of_name(&name, &actions, &description).filter(|at| {
            !is_a_noun(at) && !opening.first().is_some_and(|first| first.is(Role::Question))
        });
        let mut named_actions = verb.map(|at| actions_of(&name[at])).unwrap_or_default();
        // Where the two differ, the name is the more exact: `timer_increase` "adds time", `previous` "skips back".
        let is_step = named_actions.iter().any(|one| STEPS.contains(&one.as_str()));
        let has_both_ways = actions.iter().any(|one| named_actions.contains(one));
        actions.retain(|action| {
            let is_opposed =
                !has_both_ways && named_actions.iter().any(|one| are_opposite(one, action));
            !(is_opposed || is_step && ["add", "remove"].contains(&action.as_str()))
        });
        if verb.is_some_and(|at| only_leads_to(opening, &name[at])) {
            actions.clear();
        }
        if actions.is_empty()
            || !named_actions
                .iter()
                .all(|one| one == READ || WORKINGS.contains(&one.as_str()) || is_unlisted(one))
            || is_step
            || has_both_ways
        {
            actions.append(&mut named_actions);
        }
        // What is sent says how people ask for it: "text Ana", "pay Ana".
        for word in name
            .iter()
            .chain(opening)
            .filter(|_| named_actions.iter().chain(&actions).any(|one| one == "send"))
            .collect::<Vec<_>>()
        {
            let ways = SENDING.iter().filter(|(thing, _)| word.means("things", thing));
            actions.extend(ways.map(|(_, action)| (*action).to_owned()));
        }
        let is_billed = name.iter().chain(opening).any(|word| word.means("things", "invoice"));
        if !is_billed && actions.iter().any(|action| action == "pay") {
            actions.push("transfer".to_owned());
        }
        let changes = does_change(tool, &actions, &named_actions, &name, opening);
        if !changes {
            actions.push(READ.to_owned());
        }
        let is_noun = |word: &Word| word.is_content() && !word.is_kind("generic");
        let nouns = name.iter().enumerate().filter(|(at, word)| Some(*at) != verb && is_noun(word));
        let rest = opening.iter().skip(1).skip_while(|word| !is_noun(word));
        // "Stop recording the meeting" stops the recording, and not the meeting.
        let is_an_act = rest.clone().next().is_some_and(|first| first.text.ends_with("ing"));
        let objects = rest.take_while(|word| {
            let ends = word.is_link() || word.is(Role::Question);
            word.text == "of" || !(ends || is_an_act && word.is(Role::Determiner))
        });
        Self {
            actions,
            named_actions,
            nouns: nouns.map(|(_, word)| word.clone()).collect(),
            objects: objects.filter(|word| is_noun(word)).cloned().collect(),
            changes,
        }
    }

    /// Forgets what only the side remarks of a description gave it. `main` has the description's other words.
    pub fn keep_to(&mut self, main: &[Word], name: &Words) {
        self.objects.retain(|object| main.iter().any(|word| word.stem == object.stem));
        // A Chinese description gives every verb that it has.
        if main.first().is_some_and(|first| first.is_han) && self.changes {
            let words = || main.iter().chain(name.iter());
            let is_sending = |one: &String| SENDING.iter().any(|(_, action)| action == one);
            self.actions.retain(|one| {
                is_sending(one) || words().any(|word| agreement(word, &[one]) == Agreement::Same)
            });
        }
    }
}

/// The first verb of a description, and those that are joined to it: "Locks or unlocks", "Finds a song and plays it".
fn described_actions(words: &[Word], name: &Words) -> Vec<String> {
    let Some(first) = words.first() else { return Vec::new() };
    let is_listed = |word: &&Word| word.is_action();
    if first.is_han {
        // A Chinese verb may stand anywhere. After 查询, the others describe what is looked up.
        let verbs: Vec<&Word> = words.iter().filter(is_listed).collect();
        let reads = verbs.first().is_some_and(|verb| verb.means("actions", READ));
        let is_sure = |(at, verb): &(usize, &Word)| *at == 0 || !(reads || verb.is_kind("noun"));
        return verbs
            .into_iter()
            .enumerate()
            .filter(is_sure)
            .flat_map(|(_, verb)| actions_of(verb))
            .collect();
    }
    let has_object = |at: usize| {
        words
            .get(at + 1)
            .is_some_and(|next| next.is_any(&[Role::Determiner, Role::Pronoun, Role::All]))
    };
    let is_noun = words.get(1).is_some_and(|next| next.text == "of" || next.is_kind("report"));
    let is_name_verb = name.iter().take(2).any(|own| own.stem == first.stem)
        && (first.is_inflected || name[0].stem == first.stem)
        && first.keys("things").next().is_none()
        && !is_noun_phrase(words);
    let returns = first.means("actions", "return")
        && !name.iter().any(|word| word.means("actions", "return"));
    // "Says how full it is" tells, and "Set how bright it is" does not.
    let may_tell = agreement(first, &[READ]) <= Agreement::Loose
        || !(is_listed(&first) || name.first().is_some_and(Word::is_verb));
    let is_told = (may_tell
        && words.get(1).is_some_and(|next| next.is(Role::Question) || next.text == "if"))
        || (first.means("loose", READ) && name.last().is_some_and(|last| last.is_kind("report")));
    if first.is(Role::Question)
        || ["is", "are", "does"].contains(&first.text.as_str())
        || returns
        || (first.is_kind("telling") && !name.has_verb())
        || is_told
    {
        return vec![READ.to_owned()];
    } else if is_noun
        || first.is(Role::Determiner)
        || !(is_listed(&first) || has_object(0) || is_name_verb)
    {
        return Vec::new();
    }
    let mut actions = actions_of(first);
    let mut is_in_list = true;
    for (at, word) in words.iter().enumerate().skip(1) {
        let is_joint = |word: &Word| word.is_any(&[Role::Join, Role::Choice, Role::Pause]);
        let is_particle = word.is_kind("particle") && !word.is(Role::Link);
        is_in_list &= is_joint(word) || is_listed(&word);
        if is_listed(&word)
            && is_joint(&words[at - 1])
            && (is_in_list || has_object(at) || is_particle)
        {
            let tells = word.means("actions", "return") && has_object(at);
            actions.extend(if tells { vec![READ.to_owned()] } else { actions_of(word) });
        }
    }
    actions
}

/// "Starts charging the car" and "places an order to sell" only lead to the verb that the tool is named for.
fn only_leads_to(words: &[Word], verb: &Word) -> bool {
    let is_light = |first: &Word| {
        first.stem != verb.stem
            && (first.is_kind("carrier")
                || agreement(first, &["start", "create", "submit"]) == Agreement::Same)
    };
    let is_its_end = |(at, word): (usize, &Word)| {
        word.stem == verb.stem
            && (at == 1 && word.text.ends_with("ing") || words[at - 1].text == "to")
    };
    words.first().is_some_and(is_light)
        && !verb.means("actions", READ)
        && words.iter().enumerate().skip(1).any(is_its_end)
}

/// Which word of a name is its verb: the one that the description has too, else the surest.
fn verb_of_name(name: &Words, described: &[String], description: &[Word]) -> Option<usize> {
    let last = name.len().checked_sub(1)?;
    let places = || (0..=last).filter(|at| name[*at].is_verb());
    let is_report = name[last].is_kind("report");
    // `empty_trash` "deletes all that is in the trash", and trashes nothing.
    let is_its_object = |at: usize| {
        let is_noun = |pair: &[Word]| pair[0].is(Role::Determiner) && pair[1].text == name[at].text;
        at > 0 && name[0].is_verb() && description.windows(2).any(is_noun)
    };
    let same = (0..=last)
        .find(|at| agreement(&name[*at], described) == Agreement::Same && !is_its_object(*at));
    let sure = places().find(|at| !name[*at].is_kind("noun"));
    let undoes = places().find(|at| {
        agreement(&name[*at], described) == Agreement::Opposite
            && *at == last
            && name[*at].keys("things").next().is_none()
    });
    let at_an_end = places().find(|at| {
        (*at == 0 || *at == last)
            && !is_report
            && (described.iter().all(|action| is_unlisted(action))
                || name[*at].means("actions", READ))
    });
    // A first word that no list has is a verb, unless the description has it as a noun: `docker_prune`.
    let is_unlisted_verb = !described.is_empty()
        && name[0].keys("things").next().is_none()
        && description.iter().all(|word| word.stem != name[0].stem);
    // Nor is the "open" of `open_ports`, which "lists the open ports".
    let is_adjective =
        described == [READ] && description.iter().skip(1).any(|word| word.text == name[0].text);
    let is_first =
        last > 0 && !is_report && !is_adjective && (name[0].is_verb() || is_unlisted_verb);
    same.or(sure).or(undoes).or(at_an_end).or(is_first.then_some(0))
}

/// "The rate between two currencies", "Phase of the moon", 车辆的违章记录.
fn is_noun_phrase(words: &[Word]) -> bool {
    let is_link = |word: &Word| word.is_any(&[Role::Link, Role::From]) || word.text == "between";
    // "Bid on a lot" has a link too, but straight after its verb.
    let is_linked = words.get(1).is_some_and(|next| next.is_content() && !next.is_kind("particle"))
        && words.iter().take(4).take_while(|word| !word.is(Role::Determiner)).any(is_link);
    match words.first() {
        Some(first) if first.is_han => {
            !first.is_any(&[Role::Link, Role::Order]) && words.iter().any(|word| word.text == "的")
        }
        Some(first) => {
            first.is(Role::Determiner)
                || (is_linked && !first.is_verb())
                || words.get(1).is_some_and(|next| next.text == "of")
        }
        None => false,
    }
}

/// Whether a param could switch or set something: a flag, a choice between actions, or a number with a range.
fn has_a_control(tool: &Tool) -> bool {
    let is_action = |value: &Value| Words::of_name(value.as_str().unwrap_or_default()).has_verb();
    tool.parameters()["properties"].as_object().into_iter().flatten().any(|(_, schema)| {
        schema["type"] == "boolean"
            || !schema["maximum"].is_null()
            || schema["enum"].as_array().into_iter().flatten().any(is_action)
    })
}

fn does_change(
    tool: &Tool,
    actions: &[String],
    named: &[String],
    name: &Words,
    opening: &[Word],
) -> bool {
    let is_working = |action: &String| action == READ || WORKINGS.contains(&action.as_str());
    if tool.permission == Permission::Dangerous {
        true
    } else if tool.read_only {
        false
    } else if actions.iter().any(|action| action == READ) {
        // It may find a song and play it, or descale a boiler and return a report.
        let is_its_verb = |action: &String| name.iter().any(|word| word.stem == *action);
        !actions.iter().all(|action| {
            is_working(action)
                || (is_unlisted(action) && (actions[0] == READ || !is_its_verb(action)))
        })
    } else if actions.is_empty() {
        // With no verb, the description says what is given back, or what is set.
        let is_order = opening.first().is_none_or(|first| first.is_any(&[Role::Link, Role::Order]));
        let tells = (tool.permission == Permission::Safe && !is_order)
            || (is_noun_phrase(opening) && !has_a_control(tool));
        !(tells || name.last().is_some_and(|word| word.is_kind("report")))
    } else {
        let is_stored = |word: &Word| {
            ["file", "image", "video", "folder"].iter().any(|key| word.means("things", key))
        };
        let converts =
            actions.iter().all(|action| action == "convert") && !opening.iter().any(is_stored);
        // `read_file` may "print" it, but `get_ride` "books" one.
        let only_tells = opening.first().is_some_and(|verb| verb.means("loose", READ));
        !(converts || only_tells && named.iter().any(|action| action == READ))
    }
}
