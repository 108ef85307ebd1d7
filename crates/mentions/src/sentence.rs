//! A sentence, and the values that it states whatever the tool.

use std::sync::OnceLock;

use errand_language::lexicon::numbers;
use errand_language::{Class, Cursor, Tokens};
use jiff::ZonedDateTime;

use crate::Span;
use crate::choice::{self, Word};
use crate::cursor::CursorExt;
use crate::dictation::{self, Dictation};
use crate::scan::{self, Found, Stated};

/// Far more than any call needs. Later words state nothing, so no command accounts for them.
const MAX_BYTES: usize = 16 * 1024;
pub const PAUSES: &str = ",|...|…|……|—|、";

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Kind {
    Number,
    /// A number with a unit of measure, a currency or a percent sign.
    Quantity,
    /// A length of time: "ten minutes".
    Duration,
    /// A day, or a stretch of days: "Friday", "the past week".
    Date,
    /// A time of day, or a part of the day: "at 7 pm", "tonight".
    Time,
    /// Both, or a length of time from now: "Friday at noon", "in 20 minutes".
    DateTime,
    /// A path, file name, URL, address or id.
    Literal,
    /// The inside of quotation marks.
    Quotation,
}

/// A stretch of the sentence that states a value.
#[derive(Clone, Debug)]
pub struct Mention {
    pub span: Span,
    pub kind: Kind,
    /// The words often state no value: "one" in "this one", 一 in 一下, "first", "may", "now". A slot
    /// may take it, but it is not missed when none does.
    pub is_weak: bool,
}

#[derive(Clone, Debug)]
pub struct Sentence {
    text: String,
    /// Of the text without its hesitations.
    pub(crate) tokens: Tokens,
    pub(crate) now: ZonedDateTime,
    /// Every reading, those inside others included, in the order of their starts.
    pub(crate) found: Vec<Found>,
    mentions: Vec<Mention>,
    dictations: OnceLock<Vec<Dictation>>,
    words: OnceLock<Vec<Word>>,
}

impl Sentence {
    /// The time taken is linear in the text. Values are read from its first 16 KiB, and at most 500 of them.
    pub fn read(text: &str, now: &ZonedDateTime) -> Self {
        let mut read = &text[..text.floor_char_boundary(MAX_BYTES)];
        if read.len() < text.len() {
            // Half of a number is another number.
            read = read.trim_end_matches(|last: char| last.is_ascii_graphic());
        }
        let tokens = without_hesitations(read);
        let found = scan::all(&tokens, now);
        let mentions = found.iter().filter(|found| !found.is_inner).map(mention).collect();
        let (dictations, words) = (OnceLock::new(), OnceLock::new());
        Self { text: text.to_owned(), tokens, now: now.clone(), found, mentions, dictations, words }
    }

    pub fn text(&self) -> &str {
        &self.text
    }

    pub(crate) fn typed(&self, span: &Span) -> &str {
        &self.text[span.clone()]
    }

    /// A cursor at the start of a span, and one after it.
    pub(crate) fn around(&self, span: &Span) -> (Cursor<'_>, Cursor<'_>) {
        (self.tokens.cursor_at(span.start), self.tokens.cursor_at(span.end))
    }

    /// They are looked for only if a slot takes an address or an id.
    pub(crate) fn dictations(&self) -> &[Dictation] {
        self.dictations.get_or_init(|| dictation::all(&self.tokens))
    }

    /// They are made when a tool with choices first needs them, and serve every other tool.
    pub(crate) fn words(&self) -> &[Word] {
        self.words.get_or_init(|| choice::words(&self.tokens))
    }

    /// The longest mentions, in order and not overlapping. Offers also draw on those inside them.
    pub fn mentions(&self) -> &[Mention] {
        &self.mentions
    }
}

/// The tokens of a text in which each "um", with the commas around it, has become as many spaces.
fn without_hesitations(text: &str) -> Tokens {
    let tokens = Tokens::new(text);
    let mut blanked = None;
    for cursor in tokens.cursors().filter(|cursor| cursor.sees(numbers::HESITATIONS)) {
        let (start, mut end) = (cursor.before(PAUSES).unwrap_or(cursor), cursor.ahead(1));
        let is_apart =
            (end.take(PAUSES) || !end.is_glued()) && (start.at < cursor.at || !cursor.is_glued());
        // "ER" is a room, and "um.txt" a file.
        if cursor.is(Class::Han) || (is_apart && cursor.typed().ends_with(char::is_lowercase)) {
            let span = end.since(start);
            let spaces = " ".repeat(span.len());
            blanked.get_or_insert_with(|| text.to_owned()).replace_range(span, &spaces);
        }
    }
    blanked.map_or(tokens, |blanked| Tokens::new(&blanked))
}

fn mention(found: &Found) -> Mention {
    let kind = match &found.stated {
        Stated::Number(_) | Stated::Unclear => Kind::Number,
        Stated::Measure(measure) if measure.is_duration() => Kind::Duration,
        Stated::Measure(_) => Kind::Quantity,
        Stated::Moment(moment) => moment.coming.kind(),
        Stated::Literal(_) => Kind::Literal,
        Stated::Quotation => Kind::Quotation,
    };
    Mention { span: found.span.clone(), kind, is_weak: found.is_weak }
}
