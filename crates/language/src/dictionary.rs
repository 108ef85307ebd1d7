//! What a phrase can be, by every language's `grammar.txt` and `meanings.txt`.

/// Sorted lines of a phrase, a tab, a table, a colon and a key. As one string, it costs nothing until it is searched.
static ENTRIES: &str = include_str!(concat!(env!("OUT_DIR"), "/dictionary.txt"));

/// The entries from the first that is not before this text.
fn from(text: &str) -> &'static str {
    let bytes = ENTRIES.as_bytes();
    let line_start =
        |at: usize| bytes[..at].iter().rposition(|byte| *byte == b'\n').map_or(0, |end| end + 1);
    let (mut low, mut high) = (0, bytes.len());
    while low < high {
        let start = line_start(low.midpoint(high));
        if &bytes[start..] < text.as_bytes() {
            low = start + bytes[start..].iter().take_while(|byte| **byte != b'\n').count() + 1;
        } else {
            high = start;
        }
    }
    &ENTRIES[low..]
}

/// The table and the key of each row that has this folded phrase. `~` and stems find a meaning in any of its forms.
pub fn look_up(phrase: &str) -> impl Iterator<Item = (&'static str, &'static str)> {
    let rest =
        move |line: &'static str| line.strip_prefix(phrase)?.strip_prefix('\t')?.split_once(':');
    from(phrase).lines().map_while(rest)
}

/// Whether any phrase starts with this text.
pub fn continues(text: &str) -> bool {
    from(text).starts_with(text)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_entry_is_found_and_is_written_as_it_is_folded() {
        for line in ENTRIES.lines() {
            let (phrase, row) = line.split_once('\t').unwrap();
            assert!(look_up(phrase).any(|found| Some(found) == row.split_once(':')), "{line}");
            assert_eq!(crate::fold(phrase), phrase);
        }
        assert_eq!(look_up("zzzz").count() + look_up("").count(), 0);
    }
}
