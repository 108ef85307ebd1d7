//! The rules for memories: what asks for one, what may be one, and which are the same or stale.

use std::collections::HashMap;
use std::collections::hash_map::Entry;

use errand_language::lexicon::remembering::*;
use errand_language::{fold, fold_character, is_among};
use errand_store::{Layer, Memory, Store, StoreError};
use errand_text::{is_han, tr};

/// The longest memory, in characters.
pub const MAX_CHARACTERS: usize = 4000;
pub const DAY_SECONDS: i64 = 86_400;

const PAUSES: [char; 7] = [' ', '\t', ',', ':', '，', '：', '\u{3000}'];

/// A fact that a sentence asks errand to keep.
#[derive(Debug, PartialEq, Eq)]
pub struct Fact<'a> {
    pub text: &'a str,
    pub is_for_session: bool,
}

/// The text after one of these openings, and after any pause that follows it.
fn after<'a>(text: &'a str, openings: &str) -> Option<&'a str> {
    openings.split('|').find_map(|opening| {
        let (start, rest) = text.split_at_checked(opening.len())?;
        let runs_on = opening.is_ascii()
            && rest.starts_with(|next: char| !PAUSES.contains(&next) && !is_han(next));
        (start.eq_ignore_ascii_case(opening) && !runs_on).then(|| rest.trim_start_matches(PAUSES))
    })
}

/// The fact in "remember that …" or "记住…". A question, and "remember to …", which asks for a reminder, have none.
pub fn fact_in(sentence: &str) -> Option<Fact<'_>> {
    let mut rest = sentence.trim();
    while let Some(shorter) = after(rest, POLITE) {
        rest = shorter;
    }
    let mut is_for_session = false;
    let mut past_session_words =
        |text| after(text, FOR_THE_SESSION).inspect(|_| is_for_session = true).unwrap_or(text);
    rest = past_session_words(rest);
    let text = match after(rest, ORDERS) {
        Some(text) => Some(text).filter(|text| after(text, NO_FACTS).is_none())?,
        None => {
            let said = past_session_words(after(rest, VAGUE_ORDERS)?);
            let is_set_off = rest[..rest.len() - said.len()].contains([':', '：']);
            let is_about_the_user = after(said, THE_USER).is_some();
            after(said, LEAD_INS).or((is_set_off || is_about_the_user).then_some(said))?
        }
    };
    let bare = text.trim_end_matches(['.', '。', '!', '！', ' ']);
    let bare = fold(bare);
    let is_question = QUESTION_ENDINGS.split('|').any(|ending| bare.ends_with(ending));
    let is_pointer = bare.is_empty() || is_among(&bare, POINTERS);
    (!is_question && !is_pointer).then_some(Fact { text, is_for_session })
}

/// The text as a memory holds it, or why it cannot be one.
pub fn checked(text: &str) -> Result<&str, String> {
    match text.trim().chars().count() {
        0 => Err(tr!("the memory is empty; give a fact", "记忆内容为空；请给出一条事实")),
        1..=MAX_CHARACTERS => Ok(text.trim()),
        length => Err(tr!(
            "the memory has {length} characters, over the limit of {MAX_CHARACTERS}; split it, or make it a skill",
            "这条记忆有 {length} 个字符，超过 {MAX_CHARACTERS} 的上限；请拆分，或写成技能"
        )),
    }
}

/// What two statements of one fact share. Only case, width, spacing and the punctuation between words are dropped, so
/// facts that differ in any word, number or sign stay apart.
fn essence(text: &str) -> String {
    let narrow = |character: char| match character {
        '。' | '、' => ' ',
        _ if character.is_ascii() => character,
        _ => fold_character(character),
    };
    let apart = |one: char| if is_han(one) { format!(" {one} ") } else { one.to_string() };
    let spaced: String = text.chars().map(narrow).map(apart).collect();
    let word = |word: &str| {
        let word = word.trim_end_matches(['.', ',', ';', ':', '!']).trim_start_matches([',', ';']);
        // In a code such as a password, case matters.
        let is_code = word.contains(|character: char| character.is_ascii_digit());
        if is_code { word.to_owned() } else { word.to_lowercase() }
    };
    let words = spaced.split_whitespace().map(word).filter(|word| !word.is_empty());
    words.collect::<Vec<_>>().join(" ")
}

/// What a cleanup did.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Cleanup {
    pub merged: usize,
    pub archived: usize,
    /// Those that are left outside the archive.
    pub active: usize,
}

impl std::fmt::Display for Cleanup {
    fn fmt(&self, formatter: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        let Self { merged, archived, active } = self;
        formatter.write_str(&tr!(
            "Duplicates merged: {merged}. Stale memories archived: {archived}. Still in use: {active}.",
            "已合并的重复记忆：{merged}。已归档的陈旧记忆：{archived}。仍在使用：{active}。"
        ))
    }
}

/// Merges each layer's true duplicates into the oldest, and archives long-term memories unused for `stale_days`.
pub fn clean_up(store: &dyn Store, now: i64, stale_days: u32) -> Result<Cleanup, StoreError> {
    let (mut facts, mut merged) = (HashMap::<_, (Memory, bool)>::new(), Vec::new());
    for memory in store.memories()? {
        match facts.entry((memory.layer.clone(), essence(&memory.text))) {
            Entry::Vacant(place) => drop(place.insert((memory, false))),
            Entry::Occupied(first) => {
                let (first, is_changed) = first.into_mut();
                first.absorb(&memory);
                *is_changed = true;
                merged.push(memory.id);
            }
        }
    }
    let mut done = Cleanup { merged: merged.len(), archived: 0, active: 0 };
    let mut changed = Vec::new();
    for (mut memory, is_changed) in facts.into_values() {
        let is_stale = memory.layer == Layer::LongTerm
            && now - memory.used > i64::from(stale_days) * DAY_SECONDS;
        if is_stale {
            memory.layer = Layer::Archived;
            done.archived += 1;
        }
        done.active += usize::from(memory.layer != Layer::Archived);
        changed.extend((is_changed || is_stale).then_some(memory));
    }
    if !changed.is_empty() {
        store.revise(&merged, &changed)?;
    }
    Ok(done)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn sentences_that_state_a_fact() {
        let table = [
            ("Remember that I like tea.", Some(("I like tea.", false))),
            ("please, remember: the gate code is 12", Some(("the gate code is 12", false))),
            ("remember my bike is red", Some(("my bike is red", false))),
            ("remember for this session that we use tabs", Some(("we use tabs", true))),
            ("记住我喜欢喝拿铁咖啡", Some(("我喜欢喝拿铁咖啡", false))),
            ("请帮我记住：周三开会", Some(("周三开会", false))),
            ("暂时记住我在北京", Some(("我在北京", true))),
            ("remember to buy milk", None),
            ("remember that time in Paris?", None),
            ("do you remember that I like tea", None),
            ("don't remember that I like tea", None),
            ("remember that.", None),
            ("remembered that wrong", None),
            ("记住了", None),
            ("你记住我的名字了吗", None),
            ("不要记住这件事", None),
        ];
        for (sentence, expected) in table {
            assert_eq!(
                fact_in(sentence).map(|fact| (fact.text, fact.is_for_session)),
                expected,
                "{sentence}"
            );
        }
    }

    #[test]
    fn only_true_duplicates_are_the_same() {
        for (one, other) in [
            ("I like tea", " i like  TEA."),
            ("我喜欢茶，也喜欢咖啡", "我喜欢茶 也喜欢咖啡。"),
            ("房间 ３０１", "房间301"),
        ] {
            assert_eq!(essence(one), essence(other));
        }
        let different = [
            ("I like tea", "I don't like tea"),
            ("我喜欢茶", "我不喜欢茶"),
            ("take 1.5 mg", "take 15 mg"),
            ("take .5 mg", "take 5 mg"),
            ("set it to -5", "set it to 5"),
            ("I write C++", "I write C#"),
            ("Ann owes Bo", "Bo owes Ann"),
            ("the code is aB3", "the code is Ab3"),
        ];
        for (one, other) in different {
            assert_ne!(essence(one), essence(other));
        }
    }
}
