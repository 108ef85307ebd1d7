//! Which stretches of a sentence may be requests of their own.

use std::ops::Range;

use errand_language::Span;
use errand_review::{Role, Word, Words};

const MOST_CLAUSES: usize = 4;
/// A longer sentence may hold two requests with nothing to join them.
const LONGEST_SINGLE: usize = 16;

fn is_joint(word: &Word) -> bool {
    !word.is_value && word.is_any(&[Role::Join, Role::Pause])
}

/// Whether the sentence shows no sign of asking for more than one thing.
pub fn is_single(words: &Words) -> bool {
    let inner = words.split_last().map_or(&[][..], |(_, inner)| inner);
    let lists = |word: &Word| {
        is_joint(word) || word.is_any(&[Role::Plural, Role::Exception, Role::Listing])
    };
    words.len() <= LONGEST_SINGLE && !inner.iter().any(lists)
}

/// The stretches between joints, less remarks. None, unless the sentence has from two to four stretches.
pub fn clauses(words: &Words) -> Vec<Span> {
    // What is to be passed on holds no request, whatever it says.
    let quoted = words.iter().position(|word| word.is(Role::Quoting)).unwrap_or(words.len());
    let mut stretches = Vec::new();
    let mut start = 0;
    let is_break = |at: &usize| is_joint(&words[*at]) || words[*at].is(Role::Sequel);
    for at in (0..quoted).filter(is_break).chain([words.len()]) {
        // One English word is no request, unless it is a verb such as "lock up".
        let is_whole = |word: &Word| word.is_han || (word.is_verb() && word.text.contains(' '));
        if at > start + 1 || (at > start && is_whole(&words[start])) {
            stretches.push(start..at);
        }
        start = at + 1;
    }
    if !(2..=MOST_CLAUSES).contains(&stretches.len()) {
        return Vec::new();
    }
    let mut is_remark = false;
    stretches.retain(|stretch| {
        // A remark runs on to the next pause.
        let goes_on = is_remark && !words[stretch.start - 1].is(Role::Pause);
        is_remark = goes_on
            || words.is_statement(&(stretch.start..stretch.end.min(quoted.max(stretch.start))));
        !is_remark
    });
    let span = |stretch: Range<usize>| {
        let own = &words[stretch];
        let first =
            own.iter().find(|word| word.is_han || !word.is(Role::Neutral)).unwrap_or(&own[0]);
        first.span.start..own[own.len() - 1].span.end
    };
    stretches.into_iter().map(span).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn joins_part_clauses_except_in_remarks_and_what_is_quoted() {
        let table: [(&str, &[&str]); 11] = [
            ("Lock up, and then dim the hall", &["Lock up", "dim the hall"]),
            ("Feed the cat. Also water the fern", &["Feed the cat", "water the fern"]),
            ("加两瓶洗发水，然后结账。", &["加两瓶洗发水", "结账"]),
            (
                "open the gate and text Mo saying come in and sit down",
                &["open the gate", "text Mo saying come in and sit down"],
            ),
            ("跟妈妈说我出发了，记得关灯", &[]),
            ("salt and pepper", &[]),
            ("Ring Ola, she's parking and needs a hand", &["Ring Ola"]),
            ("the soup is cold, heat it up", &["heat it up"]),
            ("show the date and my tasks", &["show the date", "my tasks"]),
            (
                "I need a taxi and tell me when it is due",
                &["I need a taxi", "tell me when it is due"],
            ),
            ("屋里太闷了，把窗户开了", &["把窗户开了"]),
        ];
        for (input, expected) in table {
            assert_eq!(
                clauses(&Words::new(input, &[]))
                    .into_iter()
                    .map(|clause| &input[clause])
                    .collect::<Vec<_>>(),
                expected
            );
        }
    }
}
