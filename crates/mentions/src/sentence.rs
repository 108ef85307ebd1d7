//! A sentence, and the values that it states whatever the tool.

use jiff::ZonedDateTime;

use crate::Span;
use crate::scan::{self, Found, Reading};
use errand_language::Tokens;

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
    pub(crate) tokens: Tokens,
    pub(crate) now: ZonedDateTime,
    /// Every reading, those inside others included, in the order of their starts.
    pub(crate) found: Vec<Found>,
    mentions: Vec<Mention>,
}

impl Sentence {
    /// The time taken is linear in the text.
    pub fn read(text: &str, now: &ZonedDateTime) -> Self {
        let tokens = Tokens::new(text);
        let found = scan::all(&tokens, now);
        let mentions = found.iter().filter(|found| !found.is_inner).map(mention).collect();
        Self { tokens, now: now.clone(), found, mentions }
    }

    pub fn text(&self) -> &str {
        self.tokens.text()
    }

    /// The longest mentions, in order and not overlapping. Offers also draw on those inside them.
    pub fn mentions(&self) -> &[Mention] {
        &self.mentions
    }
}

fn mention(found: &Found) -> Mention {
    let kind = match &found.reading {
        Reading::Number(_) | Reading::Digits(_) | Reading::Unclear => Kind::Number,
        Reading::Measure(measure) if measure.is_duration() => Kind::Duration,
        Reading::Measure(_) => Kind::Quantity,
        Reading::Moment(moment) => moment.coming.kind(),
        Reading::Literal(_) => Kind::Literal,
        Reading::Quotation => Kind::Quotation,
    };
    Mention { span: found.span.clone(), kind, is_weak: found.is_weak }
}
