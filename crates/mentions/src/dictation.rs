//! Addresses, file names and ids that are read out: "lena dot moss at example dot org", "K as in kilo 7 4".

use errand_language::lexicon::literals;
use errand_language::{Class, Cursor, Tokens, is_among};

use crate::cursor::CursorExt;
use crate::literal::{self, Literal};
use crate::{Span, number};

/// Words, and the text that they spell.
#[derive(Clone, Debug)]
pub struct Dictation {
    pub span: Span,
    pub text: String,
    /// The words can hardly be anything else. "42 17" may well be two numbers.
    pub is_sure: bool,
    pieces: usize,
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Piece {
    /// A number in words, or a letter with its word.
    Spelt,
    /// One letter or digit.
    Character,
    Digits,
    /// It joins another piece only through a sign.
    Word,
}

/// The dictations of a text, in the order of their starts. An e-mail address comes before its host.
pub fn all(tokens: &Tokens) -> Vec<Dictation> {
    let mut runs = Vec::new();
    let mut cursor = tokens.cursor();
    while !cursor.is_done() {
        match cursor.attempt(run) {
            Some(run) if !is_among(&run.text, literals::AT) => runs.push(run),
            Some(_) => {}
            None => cursor.at += 1,
        }
    }
    let is_address = |at: usize| {
        let Some([name, host]) = runs.get(at..at + 2) else { return false };
        let mut between = tokens.cursor_at(name.span.end);
        between.take(literals::AT)
            && between.offset() == host.span.start
            && !name.text.contains('@')
            && !is_among(&name.text.to_lowercase(), literals::NOT_NAMES)
            && literal::is_site(&host.text)
    };
    let mut all = Vec::new();
    for (at, run) in runs.iter().enumerate() {
        if is_address(at) && !is_address(at + 1) {
            let host = &runs[at + 1];
            let text = format!("{}@{}", run.text, host.text);
            let span = run.span.start..host.span.end;
            all.push(Dictation { span, text, is_sure: true, pieces: 2 });
        } else if run.pieces > 1 {
            all.push(run.clone());
        }
    }
    all
}

impl Dictation {
    pub fn kind(&self) -> Option<Literal> {
        let is_code = self.text.bytes().all(|byte| !byte.is_ascii_lowercase())
            || self.text.bytes().any(|byte| byte.is_ascii_digit());
        literal::kind(&self.text).or(is_code.then_some(Literal::Code))
    }
}

/// Pieces that spoken signs join, or that are spelt one after another.
fn run(cursor: &mut Cursor) -> Option<Dictation> {
    let mut start = *cursor;
    let (mut text, mut last) = piece(cursor, true)?;
    let mut kinds = vec![last];
    let (mut has_sign, mut has_gap) = (false, false);
    loop {
        let mut next = *cursor;
        let sign = next.key(literals::SIGNS);
        let Some((more, kind)) = piece(&mut next, false) else { break };
        if sign.is_none() && [last, kind].contains(&Piece::Word) {
            break;
        }
        if kinds == [Piece::Word]
            && matches!(sign, Some("." | "/"))
            && is_among(&text.to_lowercase(), literals::NOT_NAMES)
        {
            (start, text) = (*cursor, String::new());
        }
        has_sign |= sign.is_some();
        has_gap |= cursor.is_after_gap();
        text = text + sign.unwrap_or_default() + &more;
        (*cursor, last) = (next, kind);
        kinds.push(kind);
    }
    let is_no_list = !kinds.contains(&Piece::Digits) || text.contains(char::is_alphabetic);
    let is_spelt_out =
        (kinds.len() > 2 && is_no_list) || (kinds == [Piece::Spelt; 2] && start.is(Class::Word));
    let is_sure = has_sign || (is_spelt_out && !has_gap);
    Some(Dictation { span: cursor.since(start), text, is_sure, pieces: kinds.len() })
}

fn piece(cursor: &mut Cursor, is_first: bool) -> Option<(String, Piece)> {
    let start = *cursor;
    let mut end = start;
    let typed = chunk(&mut end);
    if let Some(digits) = number::spelt_group(cursor, is_first)
        .filter(|_| cursor.at >= end.at || cursor.take_joint("-"))
    {
        return Some((digits, Piece::Spelt));
    }
    *cursor = end;
    let initial = typed.get(..1)?.to_uppercase();
    let is_spelling = |cursor: Cursor| {
        cursor.is(Class::Digits)
            || is_among(cursor.word(), literals::ALPHABET)
            || number::spelt(&mut { cursor }).is_some()
    };
    if is_among(&typed.to_lowercase(), literals::ALPHABET)
        && (is_spelling(end) || is_spelling(start.back(1)))
    {
        return Some((initial, Piece::Character));
    }
    let explained = cursor.attempt(|cursor| {
        let is_sure = cursor.take(literals::AS_IN)
            || (cursor.take(literals::FOR) && cursor.sees(literals::ALPHABET));
        (typed.len() == 1 && is_sure && chunk(cursor).to_uppercase().starts_with(&initial))
            .then_some(())
    });
    let kind = match typed.len() {
        _ if explained.is_some() => return Some((initial, Piece::Spelt)),
        1 if !is_among(&typed, literals::LETTER_WORDS) => Piece::Character,
        2.. if typed.bytes().all(|byte| byte.is_ascii_digit()) => Piece::Digits,
        _ => Piece::Word,
    };
    Some((typed, kind))
}

/// Letters and digits with the signs between them, up to a space.
fn chunk(cursor: &mut Cursor) -> String {
    let is_plain =
        |cursor: &Cursor| cursor.typed().starts_with(|first: char| first.is_ascii_alphanumeric());
    let mut text = String::new();
    while is_plain(cursor) && (text.is_empty() || cursor.is_glued()) {
        text += cursor.typed();
        cursor.at += 1;
        if is_plain(&cursor.ahead(1)) && cursor.take_joint(".|_|-|@|/|+|'|:|,") {
            text += cursor.back(1).typed();
        }
    }
    text
}
