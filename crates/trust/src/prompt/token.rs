//! A prompt as a row of hashes, each with the kind of thing that it stands for.

use std::sync::LazyLock;

use errand_text::is_han;
use jiff::civil::Date;
use regex::Regex;

/// Each kind is a bit, so that a set of them is a byte.
pub(super) mod kind {
    /// A word in lower case or in capitals, as an instruction is made of.
    pub const WORD: u8 = 1;
    pub const NAME: u8 = 2;
    /// A number, an id or an address.
    pub const CODE: u8 = 4;
    pub const DATE: u8 = 8;
    pub const HAN: u8 = 16;
    pub const MARK: u8 = 32;
    /// The end of a sentence or a line.
    pub const BREAK: u8 = 64;
}

#[derive(Clone, Copy, Debug)]
pub(super) struct Token {
    pub kind: u8,
    pub hash: u64,
}

const MONTHS: &str = "Jan|Feb|Mar|Apr|May|Jun|Jul|Aug|Sep|Oct|Nov|Dec";

/// A date with its year, and any weekday and time beside it.
static DATE: LazyLock<Regex> = LazyLock::new(|| {
    let month = format!("(?:{MONTHS})[a-z]*");
    let weekday = "(?:(?:Mon|Tue|Wed|Thu|Fri|Sat|Sun)[a-z]*|(?:星期|周)[一二三四五六日天])";
    let (day, year) = ("[0-9]{1,2}(?:st|nd|rd|th)?", "20[0-9]{2}");
    let date = format!(
        "{year}[-/.年][0-9]{{1,2}}[-/.月][0-9]{{1,2}}日?|[0-9]{{1,2}}[-/.][0-9]{{1,2}}[-/.]{year}\
        |{month} {day},? {year}|{day} {month},? {year}"
    );
    let time = "[0-9]{1,2}:[0-9]{2}(?::[0-9]{2}(?:\\.[0-9]+)?)?(?: ?[AaPp][Mm])?(?:Z|[+-][0-9]{2}:?[0-9]{2})?";
    let pattern = format!(
        "(?:{weekday},? )?({date})(?:[ ,，(（]*{weekday}[)）]?)?(?:[ ,，T]*(?:at )?{time})?"
    );
    Regex::new(&pattern).expect("the pattern is valid")
});

/// A hash after FNV-1a, which stays the same from one release to the next.
pub(super) fn hash(parts: impl IntoIterator<Item = u64>) -> u64 {
    let mix = |hash: u64, part: u64| (hash ^ part).wrapping_mul(0x0100_0000_01b3).rotate_left(29);
    parts.into_iter().fold(0xcbf2_9ce4_8422_2325, mix)
}

fn token(kind: u8, text: &str) -> Token {
    Token { kind, hash: hash(text.bytes().map(u64::from)) }
}

/// Whether a written date is today's, in some time zone.
fn is_today(written: &str, today: Date) -> bool {
    let runs = written.split(|sign: char| !sign.is_ascii_digit());
    let numbers: Vec<i16> = runs.filter_map(|one| one.parse().ok()).collect();
    [today.yesterday(), Ok(today), today.tomorrow()].into_iter().flatten().any(|date| {
        let (year, month, day) = (date.year(), i16::from(date.month()), i16::from(date.day()));
        let name = MONTHS.split('|').nth(month as usize - 1).unwrap_or_default();
        let orders = [[year, month, day], [day, month, year], [month, day, year]];
        orders.iter().any(|one| *one == *numbers)
            || (numbers == [day, year] && written.contains(name))
    })
}

/// Today's date and time are the same token on every day, since they instruct nobody.
pub(super) fn tokens(prompt: &str, today: Date) -> Vec<Token> {
    let prompt = prompt.trim();
    let (mut all, mut read) = (Vec::new(), 0);
    // Compiling the pattern takes longer than all the rest.
    let is_year = |four: &[u8]| four.starts_with(b"20") && four.iter().all(u8::is_ascii_digit);
    let has_year = prompt.as_bytes().windows(4).any(is_year);
    for found in has_year.then(|| DATE.captures_iter(prompt)).into_iter().flatten() {
        let whole = found.get_match();
        split(&prompt[read..whole.start()], &mut all);
        all.push(token(kind::DATE, if is_today(&found[1], today) { "" } else { whole.as_str() }));
        read = whole.end();
    }
    split(&prompt[read..], &mut all);
    all
}

fn split(mut text: &str, all: &mut Vec<Token>) {
    let is_letter = |sign: char| sign.is_alphanumeric() && !is_han(sign);
    while let Some(first) = text.chars().next() {
        let mut end = first.len_utf8();
        if is_letter(first) {
            // "10:30", "o'clock" and "ann@example.org" are each one token.
            let ends_here = |(at, sign): &(usize, char)| {
                let joins = "-_.:/@'+".contains(*sign) && text[at + 1..].starts_with(is_letter);
                !is_letter(*sign) && !joins
            };
            end = text.char_indices().find(ends_here).map_or(text.len(), |(at, _)| at);
        }
        let (word, rest) = text.split_at(end);
        text = rest;
        let kind = match first {
            '\n' | '.' | '!' | '?' | ';' | '。' | '！' | '？' | '；' => kind::BREAK,
            _ if first.is_whitespace() => continue,
            _ if is_han(first) => kind::HAN,
            _ if !is_letter(first) => kind::MARK,
            _ if word.contains(|sign: char| sign.is_numeric() || sign == '@') => kind::CODE,
            _ if first.is_uppercase() && word.contains(char::is_lowercase) => kind::NAME,
            _ => kind::WORD,
        };
        all.push(token(kind, word));
    }
}
