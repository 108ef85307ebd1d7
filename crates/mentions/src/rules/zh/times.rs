//! Times of day.

use errand_language::Cursor;
use errand_language::lexicon::dates;

use super::numbers::digit;
use crate::calendar::Time;
use crate::number;

/// 三点半, 16时40分50秒, 九点一刻, 差五分八点, 八点差十分.
pub fn time(cursor: &mut Cursor) -> Option<Time> {
    let start = *cursor;
    let short_of =
        |cursor: &mut Cursor| cursor.need("差").and_then(|()| read_minutes(cursor, true));
    let leading = cursor.attempt(short_of);
    let hour = number::small(cursor).filter(|hour| *hour <= 24)?;
    let is_formal = cursor.word() == "时";
    (!cursor.sees(dates::zh::NOT_HOURS)).then_some(())?;
    cursor.need("点|时|点钟")?;
    let is_plain = cursor.at == start.at + 2;
    let short = leading.or_else(|| cursor.attempt(short_of));
    let minutes = short.map(|minutes| -minutes).or_else(|| {
        cursor.attempt(|cursor| {
            let has_lead = cursor.take("过");
            cursor.pick(&[("半|半钟", 30), ("整|正", 0)]).or_else(|| read_minutes(cursor, has_lead))
        })
    });
    let seconds = cursor.attempt(|cursor| {
        let seconds = number::small(cursor).filter(|seconds| *seconds < 60)?;
        cursor.need("秒").map(|()| seconds)
    });
    // 亮一点 is "a little brighter".
    let is_little = start.word() == "一" && is_plain && minutes.is_none();
    if is_little && !start.follows(dates::zh::BEFORE_ONE_O_CLOCK) && !cursor.sees("的闹钟") {
        return None;
    }
    let time = Time::new(hour, minutes.unwrap_or(0) * 60 + seconds.unwrap_or(0));
    let is_padded = start.word().starts_with('0');
    Some(Time { is_open: time.is_open && !is_formal && !is_padded, ..time })
}

/// One digit with no 分 is a decimal, unless a word before it has said otherwise.
fn read_minutes(cursor: &mut Cursor, is_led: bool) -> Option<i32> {
    let is_padded = cursor.word().len() == 2
        || (cursor.sees("零|〇")
            && digit(cursor.ahead(1).word()).is_some()
            && cursor.take("零|〇"));
    let count = number::small(cursor).filter(|count| *count < 60)?;
    if cursor.take("刻|刻钟") {
        return (count < 4).then_some(count * 15);
    }
    (cursor.take("分|分钟") || (is_led || is_padded || count >= 10) && !cursor.sees("个|人|位|秒"))
        .then_some(count)
}
