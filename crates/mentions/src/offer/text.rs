//! The likely values of text slots and flags.

use super::Candidate;
use crate::literal::{self, Literal};
use crate::scan::Reading;
use crate::{Fit, Kind, Sentence, Slot, Span, arithmetic};
use errand_language::{Class, Cursor, Tokens};

const ABOUT_DAYS: &str =
    "when|date|dates|day|datetime|due|deadline|since|until|period|timeframe|日期|时间";
const ABOUT_TIMES: &str = "when|time|datetime|due|deadline|since|until|timeframe|时间|时刻";
const BODIES: &str = "message|msg|text|body|content|内容|消息|正文";
const PATTERNS: &str = "pattern|patterns|glob|wildcard|通配";
const ABOUT_LENGTHS: &str = "duration|period|timeframe|interval|时长";

pub fn offers(slot: &Slot, slots: &[Slot], sentence: &Sentence) -> Vec<Candidate> {
    let text = sentence.text();
    let kinds = [Literal::Path, Literal::Url, Literal::Email, Literal::Code];
    let has_literal = sentence.found.iter().any(|found| {
        matches!(found.reading, Reading::Literal(_) | Reading::Number(_) | Reading::Digits(_))
    });
    let wanted: Vec<Literal> =
        kinds.into_iter().filter(|kind| has_literal && slot.wants(*kind)).collect();
    let fit = |is_meant: bool| if is_meant { Fit::Meant } else { Fit::Possible };
    let is_about = |words| slot.is_named(words) && !slot.is_named("zone|format|unit");
    let mut all: Vec<Candidate> = Vec::new();
    let mut quotation: Option<(usize, Span)> = None;
    for found in &sentence.found {
        let typed = &text[found.span.clone()];
        let is_meant = match &found.reading {
            Reading::Quotation => {
                quotation = Some((all.len(), found.span.clone()));
                false
            }
            Reading::Literal(kind) => {
                let is_glob = *kind == Literal::Path && typed.contains('*');
                let is_wanted = if is_glob {
                    slot.is_named(PATTERNS)
                } else {
                    let is_path = *kind == Literal::Code && typed.contains('/');
                    wanted.contains(kind) || (is_path && wanted.contains(&Literal::Path))
                };
                // Quotation marks show where a name with spaces starts.
                match quotation
                    .clone()
                    .filter(|(_, span)| *kind == Literal::Path && span.end == found.span.end)
                {
                    Some((at, _)) => all[at].2 = fit(is_wanted),
                    None => all.push((
                        found.span.clone(),
                        typed.into(),
                        fit(is_wanted && !found.is_second),
                    )),
                }
                continue;
            }
            Reading::Digits(digits) if wanted.contains(&Literal::Code) => {
                all.push((found.span.clone(), digits.as_str().into(), Fit::Meant));
                continue;
            }
            Reading::Number(_)
                if wanted.contains(&Literal::Code)
                    && typed.bytes().all(|byte| byte.is_ascii_digit()) =>
            {
                !found.is_inner
            }
            Reading::Moment(moment) if !found.is_second => {
                if moment.end.zip(slot.end()).is_some_and(|(said, wanted)| said != wanted)
                    && slot.is_named("since|until")
                {
                    continue;
                }
                let for_days = is_about(ABOUT_DAYS);
                let for_times = is_about(ABOUT_TIMES);
                let moment = &moment.coming;
                let span = match (moment.kind(), for_days, for_times) {
                    (_, false, false) => continue,
                    (Kind::DateTime, true, false) => moment
                        .day
                        .as_ref()
                        .map(|(_, span)| span.clone())
                        .filter(|span| !span.is_empty()),
                    (Kind::DateTime, false, true) => moment.time_span(),
                    _ => None,
                };
                let is_own_kind =
                    if moment.day.is_some() { for_days || span.is_some() } else { for_times };
                all.extend(
                    span.iter().map(|span| (span.clone(), text[span.clone()].into(), Fit::Meant)),
                );
                span.is_none() && !found.is_weak && (is_own_kind || for_times)
            }
            Reading::Measure(measure)
                if !found.is_second && slot.is_source_unit() && !slot.is_named("currency") =>
            {
                let span = measure.unit_span(text);
                all.push((
                    span.clone(),
                    text[span].into(),
                    fit(!found.is_weak && slot.is_named("from|source|input")),
                ));
                continue;
            }
            Reading::Measure(measure) if measure.is_duration() && is_about(ABOUT_LENGTHS) => {
                !found.is_weak && !found.is_second
            }
            _ => continue,
        };
        all.push((found.span.clone(), typed.into(), fit(is_meant)));
    }
    if (slot.is_named("expression|expr|表达式|算式")
        || slot.is_described("arithmetic|math expression|mathematical expression"))
        && !slot.is_named("cron|regex|regular")
        && let Some((span, expression)) = arithmetic(sentence)
    {
        all.push((span, expression.into(), Fit::Meant));
    }
    let is_only_body = slot.is_named(BODIES)
        && slots.iter().filter(|other| other.is_prose() || other.is_occasion()).count() == 1;
    if let Some(span) = (is_only_body && quotation.is_none()).then(|| dictated(sentence)).flatten()
    {
        all.push((span.clone(), text[span].into(), Fit::Meant));
    }
    for example in literal::quotations(&slot.description) {
        let example = &slot.description[example];
        all.extend(
            sayings(example, sentence)
                .into_iter()
                .map(|span| (span, example.into(), Fit::Possible)),
        );
    }
    all
}

/// All that follows "saying", 说 or a colon, if the sentence has just one of those.
fn dictated(sentence: &Sentence) -> Option<Span> {
    let opening = |mut cursor: Cursor| {
        let is_compound = cursor.follows("小|听|传|据|虽|解|学|话|怎么|咋")
            || cursor.ahead(1).sees("明|话|唱|法|服|的|什么|啥|个|一");
        let is_colon = cursor.sees(":")
            && !cursor.back(1).is(Class::Digits)
            && !(cursor.typed() == ":" && cursor.ahead(1).is_glued());
        let is_opening = cursor.at > 0
            && (cursor.take("saying|saying that|that says|which says|内容是|内容为")
                || (!is_compound && cursor.take("说"))
                || (is_colon && cursor.take(":")));
        cursor.take(":|,");
        (is_opening && !cursor.is_done()).then(|| cursor.offset())
    };
    let mut starts: Vec<usize> = sentence.tokens.cursors().filter_map(opening).collect();
    starts.dedup();
    let [start] = starts[..] else { return None };
    Some(start..sentence.text().trim_end().len())
}

/// Where a sentence says the words of a name, whatever the signs between them.
fn sayings(name: &str, sentence: &Sentence) -> Vec<Span> {
    let name = Tokens::new(name);
    let words: Vec<&str> = name
        .cursors()
        .filter(|cursor| !cursor.is(Class::Sign))
        .map(|cursor| cursor.word())
        .collect();
    let said = |start: Cursor| {
        let mut cursor = start;
        for (index, word) in words.iter().enumerate() {
            cursor.at += usize::from(index > 0 && cursor.is(Class::Sign));
            let next = cursor.advance();
            (next == *word || next.strip_suffix('s') == Some(word)).then_some(())?;
        }
        (!words.is_empty()).then(|| cursor.since(start))
    };
    sentence.tokens.cursors().filter_map(said).collect()
}

/// A flag is true where its name is said, and false where that is denied.
pub fn flags(slot: &Slot, sentence: &Sentence) -> Vec<Candidate> {
    let prefixes =
        ["is ", "has ", "include ", "with ", "use ", "enable ", "allow ", "show ", "是否"];
    let name =
        prefixes.iter().find_map(|prefix| slot.name.strip_prefix(prefix)).unwrap_or(&slot.name);
    let flag = |span: Span| {
        let start = sentence.tokens.cursor_at(span.start);
        let before = (1..=3)
            .map(|count| start.back(count))
            .take_while(|cursor| !cursor.is_at_pause() && !cursor.sees("and|but|with"));
        let mut denials = before.filter(|cursor| {
            cursor.sees("no|not|non|without|t|never|exclude|excluding|disable|skip|不|别|无|没")
        });
        let is_denied = denials.next().is_some()
            || sentence.tokens.cursor_at(span.end).sees("off|disabled|false");
        (span, (!is_denied).into(), Fit::Possible)
    };
    sayings(name, sentence).into_iter().map(flag).collect()
}

/// A yes or a no, as the whole of an answer.
pub fn whole_flag(mut cursor: Cursor) -> Option<bool> {
    let flag = cursor.pick(&[
        ("true|yes|yeah|yep|y|on|enable|enabled|1|是|是的|对|好|好的|要|开|打开|开启|启用", true),
        (
            "false|no|nope|n|off|disable|disabled|0|否|不|不是|不要|不用|关|关闭|关掉|禁用|停用",
            false,
        ),
    ])?;
    cursor.take(".|!|。");
    cursor.is_done().then_some(flag)
}
