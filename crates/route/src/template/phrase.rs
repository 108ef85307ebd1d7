//! The phrase language: `(a|b)` chooses, `[a]` is optional and `{name}` is a slot.

use std::ops::Range;
use std::str::Chars;

use errand_language::fold_character;
use errand_text::tr;

use crate::normalised::{Normalised, is_closing, is_pause, joins};

const MAX_DEPTH: usize = 16;
/// A phrase that could be read in more ways than this at once does not match.
const MAX_LAYOUTS: usize = 20_000;

#[derive(Debug)]
pub(crate) struct Phrase(Vec<Part>);

#[derive(Debug)]
enum Part {
    Word(String),
    Space,
    Slot(String),
    Choice(Vec<Phrase>),
}

/// One way to lay a phrase over a stretch of a sentence.
#[derive(Clone, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) struct Layout<'a> {
    pub start: usize,
    pub end: usize,
    /// Each slot's name, with the first character that it takes and the one after its last.
    slots: Vec<(&'a str, usize, usize)>,
}

impl<'a> Layout<'a> {
    pub fn slots(&self) -> impl Iterator<Item = (&'a str, Range<usize>)> {
        self.slots.iter().map(|&(name, start, end)| (name, start..end))
    }
}

/// Says whether a slot can take these characters.
pub(crate) type Fits<'a> = &'a dyn Fn(&str, Range<usize>) -> bool;

/// Text as a phrase that matches only itself.
pub(crate) fn escape(text: &str) -> String {
    text.chars()
        .flat_map(|one| "()[]{}|\\".contains(one).then_some('\\').into_iter().chain([one]))
        .collect()
}

impl Phrase {
    pub fn parse(text: &str) -> Result<Self, String> {
        if text.trim().is_empty() {
            return Err(tr!("it is empty", "它是空的"));
        }
        let mut options = Self::options(&mut text.chars(), None, 0)?;
        Ok(if options.len() == 1 { options.remove(0) } else { Self(vec![Part::Choice(options)]) })
    }

    fn options(rest: &mut Chars, closer: Option<char>, depth: usize) -> Result<Vec<Self>, String> {
        if depth > MAX_DEPTH {
            return Err(tr!(
                "its brackets nest more than {MAX_DEPTH} deep",
                "括号嵌套超过 {MAX_DEPTH} 层"
            ));
        }
        let unclosed = |closer: char| tr!("a `{closer}` is missing", "缺少 `{closer}`");
        let (mut options, mut parts) = (Vec::new(), Vec::new());
        loop {
            match rest.next() {
                next if next == closer => break,
                None => return Err(unclosed(closer.unwrap_or_default())),
                Some('|') => options.push(Self(std::mem::take(&mut parts))),
                Some('(') => parts.push(Part::Choice(Self::options(rest, Some(')'), depth + 1)?)),
                Some('[') => {
                    let mut options = Self::options(rest, Some(']'), depth + 1)?;
                    options.push(Self(Vec::new()));
                    parts.push(Part::Choice(options));
                }
                Some('{') => {
                    let (name, after) =
                        rest.as_str().split_once('}').ok_or_else(|| unclosed('}'))?;
                    parts.push(Part::Slot(name.trim().to_owned()));
                    *rest = after.chars();
                }
                Some(stray @ (')' | ']' | '}')) => {
                    return Err(tr!(
                        "`{stray}` closes nothing; write `\\{stray}` for the character itself",
                        "`{stray}` 没有对应的左括号；若要表示该字符本身，请写 `\\{stray}`"
                    ));
                }
                Some(character) => {
                    let character =
                        if character == '\\' { rest.next().unwrap_or('\\') } else { character };
                    match (fold_character(character), parts.last_mut()) {
                        (' ', _) => parts.push(Part::Space),
                        (folded, Some(Part::Word(word))) => word.push(folded),
                        (folded, _) => parts.push(Part::Word(folded.into())),
                    }
                }
            }
        }
        options.push(Self(parts));
        Ok(options)
    }

    pub fn slot_names(&self) -> Vec<&str> {
        let mut names = Vec::new();
        for part in &self.0 {
            match part {
                Part::Slot(name) => names.push(name.as_str()),
                Part::Choice(options) => names.extend(options.iter().flat_map(Self::slot_names)),
                Part::Word(_) | Part::Space => {}
            }
        }
        names
    }

    /// One way to say it, with each slot as its name in angle brackets.
    pub fn sample(&self) -> String {
        let part = |part: &Part| match part {
            Part::Word(word) => word.clone(),
            Part::Space => " ".to_owned(),
            Part::Slot(name) => format!("<{name}>"),
            Part::Choice(options) => options[0].sample(),
        };
        self.0.iter().map(part).collect()
    }

    /// What a sentence must hold to have a chance: for each entry, one of its texts. Spaces and pauses do not count.
    pub fn clues(&self) -> Vec<Vec<String>> {
        self.0.iter().filter_map(Part::clue).collect()
    }

    /// Every way in which the phrase covers the whole sentence.
    pub fn layouts(&self, sentence: &Normalised, fits: Fits) -> Vec<Layout<'_>> {
        self.layouts_between(sentence, &[0], &[], fits)
    }

    /// Every way in which it covers the sentence from one of the `starts`, to its end or one of the `ends`.
    pub fn layouts_between(
        &self,
        sentence: &Normalised,
        starts: &[usize],
        ends: &[usize],
        fits: Fits,
    ) -> Vec<Layout<'_>> {
        let empty = starts.iter().map(|&start| Layout { start, end: start, slots: Vec::new() });
        let mut layouts = self.advance(empty.collect(), sentence, fits).unwrap_or_default();
        layouts.retain(|layout| {
            (ends.contains(&layout.end) && layout.end > layout.start)
                || matches!(sentence.characters[layout.end..], [] | [' ', '.'] | [' '])
        });
        layouts
    }

    fn advance<'a>(
        &'a self,
        mut layouts: Vec<Layout<'a>>,
        sentence: &Normalised,
        fits: Fits,
    ) -> Option<Vec<Layout<'a>>> {
        let characters = &sentence.characters;
        for part in &self.0 {
            if layouts.is_empty() {
                break;
            }
            match part {
                Part::Space => layouts.retain(|layout| sentence.is_edge(layout.end)),
                Part::Word(word) => layouts.retain_mut(|layout| {
                    end_of(word, sentence, layout.end).map(|end| layout.end = end).is_some()
                }),
                Part::Choice(options) => {
                    let before = std::mem::take(&mut layouts);
                    for option in options {
                        layouts.append(&mut option.advance(before.clone(), sentence, fits)?);
                    }
                    layouts.sort();
                    layouts.dedup();
                }
                Part::Slot(name) => {
                    let mut tries = 0;
                    let before = std::mem::take(&mut layouts);
                    for layout in before.iter().filter(|one| sentence.is_edge(one.end)) {
                        let start = sentence.after_gap(layout.end);
                        let is_end =
                            |end: &usize| characters[end - 1] != ' ' && sentence.is_edge(*end);
                        for end in (start + 1..=characters.len()).filter(is_end) {
                            tries += 1;
                            if tries > MAX_LAYOUTS {
                                return None;
                            } else if fits(name, start..end) {
                                let slots =
                                    [&layout.slots[..], &[(name.as_str(), start, end)]].concat();
                                layouts.push(Layout { start: layout.start, end, slots });
                            }
                        }
                    }
                }
            }
        }
        (layouts.len() <= MAX_LAYOUTS).then_some(layouts)
    }
}

impl Part {
    fn clue(&self) -> Option<Vec<String>> {
        match self {
            Self::Word(word) => Some(vec![word.trim_end_matches(is_closing).replace(is_pause, "")]),
            Self::Choice(options) => {
                let clues: Option<Vec<_>> =
                    options.iter().map(|one| one.0.iter().find_map(Self::clue)).collect();
                Some(clues?.concat())
            }
            Self::Space | Self::Slot(_) => None,
        }
    }
}

/// Where the word ends, if it stands at this place.
fn end_of(word: &str, sentence: &Normalised, mut at: usize) -> Option<usize> {
    let characters = &sentence.characters;
    for (index, expected) in word.chars().enumerate() {
        let next = match is_pause(expected) {
            true => at + usize::from(characters.get(at) == Some(&' ')),
            false => sentence.after_gap(at),
        };
        // A gap may stand before a word, or inside it between characters that are not spelt together.
        let splits_word = match (&characters[..at], characters.get(next)) {
            ([.., left], Some(right)) => index > 0 && joins(*left, *right),
            _ => false,
        };
        // After a "no" or a 别, and inside a number, a pause changes the sense.
        let changes_sense = characters[at..next].iter().any(|one| is_pause(*one))
            && (matches!(characters[..at], ['n', 'o'] | [.., '不' | '别' | '別'])
                || !sentence.is_edge(at));
        if !splits_word && !changes_sense {
            at = next;
        }
        match characters.get(at) {
            Some(found) if *found == expected => at += 1,
            None if is_closing(expected) => {}
            _ => return None,
        }
    }
    Some(at)
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;

    use super::*;

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Default::default() })]

        #[test]
        fn escaped_text_matches_itself_and_holds_its_clues(text in r"[ab1 (){}\[\]|\\.,?拍照Ａ]{1,12}") {
            if let Some(sentence) = Normalised::new(&text) {
                let phrase = Phrase::parse(&escape(&text)).unwrap();
                prop_assert_eq!(phrase.layouts(&sentence, &|_, _| true).len(), 1);
                let letters = sentence.without_spaces();
                prop_assert!(phrase.clues().iter().all(|texts| texts.iter().any(|text| letters.contains(text))));
            }
        }
    }

    #[test]
    fn a_phrase_with_very_many_readings_gives_up() {
        let text = "a ".repeat(1000);
        let phrase = Phrase::parse("{a} {b} {c} {d}").unwrap();
        assert!(phrase.layouts(&Normalised::new(&text).unwrap(), &|_, _| true).is_empty());
    }
}
