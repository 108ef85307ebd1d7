//! Text that must be copied as it is: paths, addresses, ids and quotations.

use errand_language::is_among;
use errand_language::lexicon::literals;
use errand_text::is_han;

use crate::{Span, unit};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Literal {
    Path,
    Url,
    Email,
    /// Letters with digits, digits with a leading zero, or a name such as `feature/login`.
    Code,
}

/// What ends a run of text as a space does.
const BREAKS: &str = "，。；！？、：";
const QUOTES: [(char, char); 8] = [
    ('"', '"'),
    ('“', '”'),
    ('\'', '\''),
    ('‘', '’'),
    ('「', '」'),
    ('『', '』'),
    ('《', '》'),
    ('`', '`'),
];

/// The runs of a text in which no character `ends` them.
fn runs(text: &str, ends: impl Fn(char) -> bool) -> impl Iterator<Item = Span> {
    let base = text.as_ptr().addr();
    let runs = text.split(ends).filter(|run| !run.is_empty());
    runs.map(move |run| run.as_ptr().addr() - base..run.as_ptr().addr() - base + run.len())
}

/// A run without the quotes and brackets around it, and the punctuation after it.
fn trimmed(text: &str, span: Span) -> Span {
    let whole = &text[span.clone()];
    let mut rest = whole.trim_start_matches(['"', '\'', '“', '‘', '「', '『', '《', '`', '<']);
    if !rest.trim_end_matches(|last: char| !last.is_alphanumeric()).contains([')', ']', '）']) {
        rest = rest.trim_start_matches(['(', '[', '（']);
    }
    let start = span.end - rest.len();
    let has_bracket = rest.contains(['(', '[', '（']);
    let rest = rest.trim_end_matches(|last| {
        ".,;:!?\"'”’」』》`>".contains(last) || (!has_bracket && ")]）".contains(last))
    });
    start..start + rest.len()
}

/// Where the first file extension ends that Chinese or nothing follows.
fn extension_end(run: &str) -> Option<usize> {
    run.match_indices('.').find_map(|(dot, _)| {
        let extension = &run[dot + 1..];
        let length = extension.bytes().take(12).take_while(u8::is_ascii_alphanumeric).count();
        let (extension, rest) = extension.split_at(length);
        let is_name =
            extension.starts_with(|first: char| first.is_ascii_alphabetic()) || extension == "7z";
        let is_last = rest.chars().next().is_none_or(|next| !next.is_ascii());
        (is_name && length <= 10 && is_last).then_some(dot + 1 + length)
    })
}

fn is_rooted(run: &str) -> bool {
    let bytes = run.as_bytes();
    let has_drive =
        bytes.len() > 2 && bytes[0].is_ascii_alphabetic() && matches!(&bytes[1..3], b":\\" | b":/");
    has_drive
        || (run.len() > 1
            && ["/", "./", "../", "~/", "\\\\", ".\\"].iter().any(|root| run.starts_with(root)))
}

pub fn is_site(host: &str) -> bool {
    let host = host.rsplit_once('.').filter(|(name, _)| !name.is_empty() && !name.contains('@'));
    host.is_some_and(|(_, domain)| is_among(&domain.to_lowercase(), literals::DOMAINS))
}

/// What a run of ASCII with no spaces is.
pub fn kind(run: &str) -> Option<Literal> {
    // Most runs are plain words.
    if run.bytes().all(|byte| byte.is_ascii_alphabetic()) {
        return None;
    }
    let has_letter = run.bytes().any(|byte| byte.is_ascii_alphabetic());
    let host = run.split(['/', ':', '?']).next().unwrap_or_default();
    if run.split_once("://").is_some_and(|(scheme, rest)| !scheme.is_empty() && !rest.is_empty()) {
        return Some(Literal::Url);
    }
    let (name, domain) = run.split_once('@').unwrap_or_default();
    if !name.is_empty() && domain.contains('.') && !domain.contains('/') {
        return Some(Literal::Email);
    }
    if is_site(host) || run.starts_with("www.") {
        return Some(Literal::Url);
    }
    // "e.g", "U.S" and "9.am" are no files.
    let is_abbreviation = run.split('.').all(|part| part.len() == 1) && !run.ends_with(['c', 'h'])
        || [".m", ".M", ".am", ".pm"].iter().any(|end| run.ends_with(end));
    let is_formula = run.contains(['(', '=', '^']) && !run.contains('/');
    let is_folder = has_letter && (run.ends_with('/') || run.contains('\\'));
    let is_file = extension_end(run).is_some() && !is_abbreviation && !is_formula;
    if (is_rooted(run) && has_letter) || is_folder || is_file {
        return Some(Literal::Path);
    }
    let is_plain =
        run.bytes().all(|byte| byte.is_ascii_alphanumeric() || b"-_./#:+".contains(&byte));
    let groups: Vec<&str> = run.split(['-', '.']).collect();
    let is_digits =
        |group: &&str| !group.is_empty() && group.bytes().all(|byte| byte.is_ascii_digit());
    let digits = run.bytes().filter(u8::is_ascii_digit).count();
    let is_code = if has_letter {
        // "3-bedroom" and "10x20" are counts, and "80-120k" is a range.
        let is_amount = |group: &str| {
            let unit = group.trim_start_matches(|first: char| first.is_ascii_digit());
            unit.len() < group.len() && unit::named(unit).is_some()
        };
        let is_word = |word: &&str| {
            word.starts_with(|first: char| first.is_ascii_lowercase())
                && word.bytes().all(|byte| byte.is_ascii_alphabetic())
        };
        let is_count = (is_digits(&groups[0]) && groups.get(1).is_some_and(is_word))
            || matches!(groups[..], [low, high] if is_digits(&low) && is_amount(high) && run.contains('-'))
            || run.split('x').all(|side| is_digits(&side));
        let is_rate = run.split_once('/').is_some_and(|(count, unit)| {
            (is_digits(&count) || is_amount(count)) && unit::named(unit).is_some()
        });
        ((digits > 0 && !is_count) || run.contains('/')) && !is_rate
    } else {
        let is_phone = !run.contains('.')
            && matches!(groups[..], [first, last] if first.len() == 3 && last.len() == 4 && !last.ends_with("00"));
        let is_padded = run.starts_with('0') && groups[0].len() > 1 && !run.contains('.');
        (groups.iter().all(is_digits) && (groups.len() > 2 || is_phone || is_padded))
            || (run.starts_with('+') && digits > 7)
    };
    (is_plain && is_code).then_some(Literal::Code)
}

/// The path at the start of a run that has Chinese in it, or after the words that lead to it.
fn mixed_path(run: &str, is_set_off: bool) -> Option<Span> {
    let mut rest = run;
    let is_whole = is_set_off && (extension_end(run) == Some(run.len()) || is_rooted(run));
    while !is_whole
        && let Some(shorter) = literals::LEADS.split('|').find_map(|lead| rest.strip_prefix(lead))
    {
        if shorter.starts_with('.') {
            break;
        }
        rest = shorter;
    }
    let from_ascii = rest.trim_start_matches(|first: char| !first.is_ascii());
    if !is_whole && is_rooted(from_ascii) && !from_ascii.starts_with('/') {
        rest = from_ascii;
    }
    let start = run.len() - rest.len();
    let folder_end = || {
        let end = literals::AFTER_FOLDER.split('|').filter_map(|word| rest.find(word)).min();
        (is_rooted(rest) || rest.ends_with('/'))
            .then(|| end.filter(|_| !is_whole).unwrap_or(rest.len()))
    };
    let end = extension_end(rest).or_else(folder_end)?;
    let name = &rest[..end];
    // An address ends where the Chinese starts, and a long name with no space before it is a sentence.
    let is_address = runs(name, |c| !c.is_ascii())
        .any(|part| matches!(kind(&name[part]), Some(Literal::Url | Literal::Email)));
    let lead = &name[..name.len() - name.trim_start_matches(is_han).len()];
    let has_own_name = name[lead.len()..].starts_with(|first: char| first.is_ascii_alphabetic());
    let skipped = if has_own_name && !is_whole { lead.len() } else { 0 };
    (!is_address && !name[skipped..].is_ascii()).then_some(start + skipped..start + end)
}

/// The literals of a text, in order and not overlapping.
pub fn literals(text: &str) -> Vec<(Span, Literal)> {
    let chunks: Vec<Span> = runs(text, |c| c.is_whitespace() || BREAKS.contains(c)).collect();
    let mut found = Vec::new();
    let mut index = 0;
    while let Some(chunk) = chunks.get(index) {
        if let Some(count) = spaced_path(text, &chunks[index..]) {
            found.push((trimmed(text, chunk.start..chunks[index + count].end), Literal::Path));
            index += count + 1;
            continue;
        }
        index += 1;
        let mut rest = trimmed(text, chunk.clone());
        // Each path is looked for in all the rest, so there is a bound on their number.
        for turn in 0..8 {
            let is_set_off = turn == 0 && chunk.start > 0;
            let run = &text[rest.clone()];
            let Some(path) = (!run.is_ascii()).then(|| mixed_path(run, is_set_off)).flatten()
            else {
                break;
            };
            found.push((rest.start + path.start..rest.start + path.end, Literal::Path));
            rest.start += path.end;
        }
        for part in runs(&text[rest.clone()], |c| !c.is_ascii()) {
            let part = trimmed(text, rest.start + part.start..rest.start + part.end);
            found.extend(kind(&text[part.clone()]).map(|kind| (part, kind)));
        }
    }
    found
}

/// How many more chunks belong to a path that has spaces in it, which only its extension shows.
fn spaced_path(text: &str, chunks: &[Span]) -> Option<usize> {
    let chunk = |index: usize| chunks.get(index).map(|span| &text[trimmed(text, span.clone())]);
    let first = chunk(0)?;
    let is_open = first.contains(['/', '\\'])
        && !first.ends_with('/')
        && !first.contains("://")
        && first.starts_with(|first: char| !first.is_ascii_digit() && !is_han(first))
        && extension_end(first).is_none();
    for index in (1..5).take_while(|_| is_open) {
        let next = chunk(index)?;
        let is_joined = &text[chunks[index - 1].end..chunks[index].start] == " "
            && !text[..chunks[index - 1].end].ends_with([',', ';', '"']);
        if !is_joined
            || is_rooted(next)
            || is_among(next, literals::PATH_BREAKS)
            || is_among(next, literals::LEADS)
            || literals::AFTER_PATH.split('|').any(|word| next.starts_with(word))
        {
            return None;
        }
        if extension_end(next) == Some(next.len()) {
            return Some(index);
        }
    }
    None
}

/// The insides of quotation marks, in order and not overlapping.
pub fn quotations(text: &str) -> Vec<Span> {
    let is_letter =
        |neighbour: Option<char>| neighbour.is_some_and(|c| c.is_alphanumeric() && !is_han(c));
    let mut found = Vec::new();
    // Remembering which marks never close keeps the search linear.
    let mut is_unclosed = [false; QUOTES.len()];
    let mut passed = 0;
    for (at, mark) in text.char_indices() {
        let Some(kind) = QUOTES.iter().position(|(open, _)| *open == mark) else { continue };
        let is_apostrophe = matches!(mark, '\'' | '"') && is_letter(text[..at].chars().next_back());
        if at < passed || is_unclosed[kind] || is_apostrophe {
            continue;
        }
        let start = at + mark.len_utf8();
        let close = QUOTES[kind].1;
        let mut ends = text[start..].match_indices(close).map(|(end, _)| start + end);
        let is_within_word = |end: &usize| {
            matches!(close, '\'' | '’') && is_letter(text[end + close.len_utf8()..].chars().next())
        };
        match ends.find(|end| !is_within_word(end)) {
            Some(end) => {
                found.extend((!text[start..end].trim().is_empty()).then_some(start..end));
                passed = end + close.len_utf8();
            }
            None => is_unclosed[kind] = true,
        }
    }
    found
}
