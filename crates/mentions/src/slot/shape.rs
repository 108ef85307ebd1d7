//! The fixed shapes in which a string slot wants a date, a time or a duration.

use errand_language::lexicon::params;
use jiff::ZonedDateTime;

use super::Slot;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Wants {
    Date,
    Time,
    DateTime,
    /// As ISO 8601 writes one.
    Duration,
}

#[derive(Clone, Debug)]
pub struct Shape {
    pub wants: Wants,
    /// For `strftime`.
    layout: String,
    pub has_offset: bool,
    pub is_utc: bool,
}

/// What may stand between the fields of a layout.
const GAPS: [&str; 11] = ["'t'", ", ", "-", "/", ".", ":", " ", "t", "年", "月", "日 "];
const FIELDS: [(&str, &str); 9] = [
    ("yyyy", "%Y"),
    ("yy", "%y"),
    ("mmmm", "%B"),
    ("mmm", "%b"),
    ("mm", "%m"),
    ("dd", "%d"),
    ("hh24", "%H"),
    ("hh", "%H"),
    ("ss", "%S"),
];

impl Shape {
    fn new(wants: Wants, layout: &str) -> Self {
        Self { wants, layout: layout.to_owned(), has_offset: false, is_utc: false }
    }

    fn of_format(format: &str) -> Option<Self> {
        Some(match format {
            "date" => Self::new(Wants::Date, "%Y-%m-%d"),
            "time" => Self::new(Wants::Time, "%H:%M:%S"),
            "date-time" => {
                Self { has_offset: true, ..Self::new(Wants::DateTime, "%Y-%m-%dT%H:%M:%S") }
            }
            "duration" => Self::new(Wants::Duration, ""),
            _ => return None,
        })
    }

    pub fn of(slot: &Slot, pattern: &str) -> Option<Self> {
        let shape = Self::without_zone(slot, pattern)?;
        let has_time = matches!(shape.wants, Wants::Time | Wants::DateTime);
        let says_utc = || slot.is_named("utc") || slot.is_described(params::IN_UTC);
        let is_utc = shape.layout.ends_with('Z') || (has_time && !shape.has_offset && says_utc());
        Some(Self { is_utc, ..shape })
    }

    fn without_zone(slot: &Slot, pattern: &str) -> Option<Self> {
        let (name, format) = (&slot.name, &slot.format);
        if let Some(shape) = Self::of_format(format) {
            return Some(shape);
        }
        let description = slot.description.to_ascii_lowercase();
        let says = |words: &str| {
            words.split('|').any(|word| description.contains(word) || name.contains(word))
        };
        let is_length = name.contains("duration");
        if name.ends_with("format") || name.ends_with("range") || name.contains("zone") {
            return None;
        }
        let pattern = pattern.replace("[0-9]", "\\d").replace("\\d{2}", "\\d\\d");
        let by_pattern = match pattern.trim_matches(['^', '$']) {
            "\\d{4}-\\d\\d-\\d\\d" => "yyyy-mm-dd",
            "\\d\\d:\\d\\d:\\d\\d" => "hh:mm:ss",
            other if other == "\\d\\d:\\d\\d" || other.ends_with("):[0-5]\\d") => "hh:mm",
            _ => "",
        };
        if let Some(shape) =
            [&description, &format.to_ascii_lowercase(), by_pattern].into_iter().find_map(spelt)
        {
            return Some(shape).filter(|_| !is_length);
        }
        if says(params::ISO) {
            let has_time = says(params::ISO_TIME) || !says(params::ISO_DAY);
            let format = if has_time { "date-time" } else { "date" };
            return Self::of_format(if is_length { "duration" } else { format });
        }
        (says(params::CLOCK) && name.contains("time") && !says("date"))
            .then(|| Self::new(Wants::Time, "%H:%M"))
    }

    pub fn write(&self, time: &ZonedDateTime) -> Option<String> {
        let seconds = time.offset().seconds();
        let text = jiff::fmt::strtime::format(&self.layout, time.datetime()).ok();
        let mut text = text.filter(|_| time.year() > 0)?;
        if self.has_offset {
            let sign = if seconds < 0 { '-' } else { '+' };
            text += &format!("{sign}{:02}:{:02}", seconds.abs() / 3600, seconds.abs() / 60 % 60);
        }
        Some(text)
    }
}

/// The first shape that a text spells out, as "mm/dd/yyyy" does.
fn spelt(text: &str) -> Option<Shape> {
    let starts = text.match_indices(['y', 'm', 'd', 'h']).map(|(at, _)| at);
    let mut starts =
        starts.filter(|at| !text[..*at].ends_with(|last: char| last.is_ascii_alphabetic()));
    starts.find_map(|at| {
        let mut rest = &text[at..];
        let mut layout = String::new();
        let mut gap = "";
        let mut count = 0;
        while count < 6
            && let Some((letters, field)) =
                FIELDS.iter().find(|(letters, _)| rest[gap.len()..].starts_with(letters))
        {
            layout += &gap.replace('t', "T").replace('\'', "");
            let is_minutes = *field == "%m" && layout.contains("%H") && !layout.contains("%M");
            layout += if is_minutes { "%M" } else { field };
            rest = &rest[gap.len() + letters.len()..];
            gap = GAPS.into_iter().find(|gap| rest.starts_with(gap)).unwrap_or("");
            count += 1;
        }
        let has_date = layout.contains("%d") || layout.contains("%Y");
        let wants = match (has_date, layout.contains("%M")) {
            (true, true) => Wants::DateTime,
            (true, false) => Wants::Date,
            (false, true) => Wants::Time,
            (false, false) => return None,
        };
        if rest.starts_with(" am") || rest.starts_with(" pm") {
            layout = layout.replace("%H", "%I") + " %p";
        }
        layout.extend(rest.chars().next().filter(|next| *next == '日'));
        layout.extend((rest.starts_with('z') && wants == Wants::DateTime).then_some('Z'));
        let has_offset = rest.starts_with(['+', '±']) && wants == Wants::DateTime;
        (count > 1).then_some(Shape { wants, layout, has_offset, is_utc: false })
    })
}
