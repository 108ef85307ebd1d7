//! Telling a generated token from words, paths and stand-ins.

use super::names::pieces;

fn is_word(piece: &str) -> bool {
    let is_vowel = |letter: char| "aeiouyAEIOUY".contains(letter);
    let vowels = piece.matches(is_vowel).count();
    piece.len() >= 3
        && (vowels * 4 >= piece.len() || (vowels == 1 && piece.len() <= 6))
        && piece.split(is_vowel).all(|consonants| consonants.len() <= 4)
}

/// A word with no capital after its first letter.
fn is_plain_word(piece: &str) -> bool {
    is_word(piece) && piece.bytes().skip(1).all(|byte| byte.is_ascii_lowercase())
}

/// Whether it could not be read out, as `prod-db-2024` and `getOAuth2Token` can.
pub(super) fn is_random(token: &str) -> bool {
    let letters = token.bytes().filter(u8::is_ascii_alphabetic).count();
    if token.bytes().all(|byte| byte.is_ascii_hexdigit() || byte == b'-') {
        return letters > 0;
    }
    let pairs = |first: fn(&u8) -> bool, second: fn(&u8) -> bool| {
        token.as_bytes().windows(2).filter(|pair| first(&pair[0]) && second(&pair[1])).count()
    };
    // Capitals are a word in `GITHUB_TOKEN`, and seldom one among small letters.
    let has_small = |text: &str| text.contains(|one: char| one.is_ascii_lowercase());
    let runs = token.split(|one: char| !one.is_ascii_alphanumeric());
    let words = runs.flat_map(|run| {
        pieces(run).filter(move |piece| is_word(piece) && has_small(piece) == has_small(run))
    });
    let in_words: usize = words.map(str::len).sum();
    letters >= 3
        && (in_words * 10 < letters * 6
            || pairs(u8::is_ascii_digit, u8::is_ascii_alphabetic) > 1
            || pairs(u8::is_ascii_lowercase, u8::is_ascii_uppercase) * 5 > token.len())
}

/// Whether it only stands for a secret, as `$TOKEN`, `sk-…abcd` and `YOUR_KEY_1` do.
pub(super) fn is_placeholder(token: &str) -> bool {
    let lower = token.to_ascii_lowercase();
    let is_variable = token.strip_prefix(['$', '%']).is_some_and(|name| {
        name.starts_with(['{', '('])
            || !name.contains(|one: char| one.is_ascii_digit()) && !is_random(name)
    });
    is_variable
        || ["***", "xxxxx", "...", "redacted"].iter().any(|part| lower.contains(part))
        || lower.split(['-', '_']).any(|word| word == "your")
}

/// Whether it is an address, or starts as a file's path does.
pub(super) fn is_location(token: &str) -> bool {
    let is_rooted = ["/", "./", "../", "~/"].iter().any(|start| token.starts_with(start));
    token.contains("://")
        || token.starts_with("arn:")
        || token.contains(":\\")
        || (token.contains('@') && has_extension(token))
        || (token.contains('/') && (has_extension(token) || !is_random(token) && has_folder(token)))
        || (is_rooted && has_folder(token))
}

/// Whether it could be the name of a stored object, such as `uploads/3f78`, `user:42:3f78` or
/// `linux-cargo-3f78`.
pub(super) fn is_object_name(token: &str) -> bool {
    let is_sharded =
        token.matches('/').count() > 1 && !token.contains(|one: char| one.is_ascii_uppercase());
    let starts_in_words = token.split('-').take_while(|piece| is_plain_word(piece)).count() > 1;
    has_extension(token) || has_folder(token) || is_sharded || starts_in_words
}

fn has_extension(token: &str) -> bool {
    token.rsplit_once('.').is_some_and(|(_, end)| {
        let letters = end.trim_end_matches(['2', '3', '4']);
        (2..=7).contains(&letters.len()) && letters.bytes().all(|byte| byte.is_ascii_lowercase())
    })
}

fn has_folder(token: &str) -> bool {
    let is_name = |step: &str| step.split(['-', '_', '=']).next().is_some_and(is_plain_word);
    token.rsplit(['/', ':', '#']).skip(1).any(is_name)
}
