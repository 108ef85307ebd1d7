//! Secrets that are known by what they are called: `api_key: …`, "the password is …", a column's heading.

use std::ops::Range;

use super::names::{
    FOREIGN_LABELS, Label, STEMS, is_listed, label, names_a_position, names_an_identifier, words,
};
use super::occurrences;
use super::plain::{after, before, leading, span_of, trailing};
use super::randomness::{is_location, is_object_name, is_placeholder, is_random};
use super::tables::Cell;

const QUOTES: &str = "\"'`“”‘’„«»「」『』";
/// What else may stand between a label and its value, besides white space.
const DECORATION: &str = ":=<>*|,()[]{&-→【】是为為はが";
/// Words that may stand there. The first kind says that a value follows.
const LINKS: &str = "is are s was to value ist est es";
const FILLERS: &str = "as b bash basic be bearer below follows here it just now set sh should str string text token will";
/// Tags that may stand there.
const TAGS: &str = "b br code dd div em i kbd p pre span string strong td tt value";
/// Words with which a label goes on, as in "the key for staging is …".
const CONTINUATIONS: &str = "for from i in of on that to used we which you";
/// Words after which a token tells of a secret, or of its owner, and is not the secret.
const ATTRIBUTES: &str = "account address arn by client file fingerprint for from hint in label name \
    of on owner path prefix signature tenant thumbprint type url";
/// A longer token is read only this far.
const LONGEST_VALUE: usize = 8 << 10;

fn is_name_part(character: char) -> bool {
    character.is_ascii_alphanumeric() || matches!(character, '_' | '-')
}

pub(super) fn find(text: &str, cells: &[Cell]) -> Vec<Range<usize>> {
    let lower = text.to_ascii_lowercase();
    let mut found = Vec::new();
    for stem in STEMS.iter().flat_map(|stem| occurrences(&lower, stem)) {
        let start = stem.start - trailing(before(text, stem.start, 64), is_name_part).len();
        let rest = leading(after(text, stem.end, 32), is_name_part).trim_end_matches('-');
        if let Some(label) = label_at(text, start..stem.end + rest.len()) {
            find_values(text, start..stem.end + rest.len(), label, &mut found);
        }
    }
    let is_ascii = text.is_ascii();
    for (word, label) in FOREIGN_LABELS.into_iter().filter(|(word, _)| !is_ascii || word.is_ascii())
    {
        // 分页令牌 is a page token.
        for name in occurrences(&lower, word).filter(|name| !text[..name.start].ends_with('页')) {
            find_values(text, name, label, &mut found);
        }
    }
    found.extend(passwords_in_addresses(text));
    let mut headings = std::collections::HashMap::new();
    for Cell { heading, span } in cells {
        let label = *headings.entry(heading).or_insert_with(|| column_label(heading));
        let value = &text[span.clone()];
        let is_token = value.bytes().all(|byte| byte.is_ascii_graphic() && byte != b'"');
        if is_token && label.is_some_and(|label| is_secret(value, label, true)) {
            found.push(span.clone());
        }
    }
    found
}

fn column_label(heading: &str) -> Option<Label> {
    let foreign = FOREIGN_LABELS.iter().find(|(word, _)| heading.ends_with(word));
    match heading {
        "Key" | "KEY" => Some(Label::ObjectKey),
        _ => foreign.map(|(_, label)| *label).or_else(|| label(heading)),
    }
}

/// What the name at this place says, with the word before it.
fn label_at(text: &str, name: Range<usize>) -> Option<Label> {
    let (before, own, after) =
        (before(text, name.start, 24), &text[name.clone()], &text[name.end..]);
    // A closing tag, a file's name, or a step in `user:token:42`.
    let is_inner = (before.ends_with('/') && !after.starts_with(['=', '"']))
        || (before.ends_with(':') && after.starts_with(':') && !after.starts_with(": "));
    let previous = before.strip_suffix([' ', '.']).map_or("", |rest| trailing(rest, is_name_part));
    match own {
        _ if is_inner || after.starts_with(is_name_part) && !after.starts_with('-') => None,
        "Key" | "Keys" if previous.is_empty() && !before.ends_with('*') => Some(Label::ObjectKey),
        "PASS" => None,
        _ => {
            label(&text[name.start - previous.len() - usize::from(!previous.is_empty())..name.end])
        }
    }
}

fn find_values(text: &str, name: Range<usize>, label: Label, found: &mut Vec<Range<usize>>) {
    let secret_after = |at: usize, may_be_assigned: bool| {
        let value = Value::after(text, at)?;
        let token = &text[value.span.clone()];
        // A bare `key` that is a UUID names a record.
        let is_record =
            label == Label::Key && text[name.start..].starts_with("key\"") && is_uuid(token);
        (!is_record && is_secret(token, label, value.is_assigned && may_be_assigned))
            .then_some(value.span)
    };
    let is_stated = |span: &Range<usize>| is_secret(&text[span.clone()], label, false);
    let mut next = secret_after(name.end, true)
        .or_else(|| secret_after(end_of_tag(text, &name)?, true))
        .or_else(|| secret_after(end_of_value_name(text, name.end)?, true))
        .or_else(|| secret_after(end_of_description(text, name.end)?, false))
        .or_else(|| value_before(text, name.start).filter(is_stated))
        .or_else(|| value_nearby(text, name.end, label));
    // The rest of a list.
    let is_plural = text[..name.end].ends_with('s');
    while let Some(span) = next {
        let goes_on = after(text, span.end, 4).trim_start_matches(['"', '\'']).starts_with(',');
        next = (goes_on && is_plural).then(|| secret_after(span.end, false)).flatten();
        found.push(span);
    }
}

fn is_uuid(token: &str) -> bool {
    token.split('-').map(str::len).eq([8, 4, 4, 4, 12])
}

/// Where the attributes of `<Password Type="text">` end.
fn end_of_tag(text: &str, name: &Range<usize>) -> Option<usize> {
    let before =
        before(text, name.start, 24).trim_end_matches(|one| is_name_part(one) || one == ':');
    before.ends_with('<').then(|| Some(name.end + after(text, name.end, 256).find('>')?))?
}

/// Where `"value"` ends in `{"name": "DB_PASSWORD", "type": "text", "value": …}`, or `content` in a tag.
fn end_of_value_name(text: &str, at: usize) -> Option<usize> {
    let rest = leading(after(text, at, 128), |one| !"}>".contains(one)).to_ascii_lowercase();
    let is_a_value =
        rest.starts_with("\",") || rest.starts_with("\" ") && !rest.starts_with("\" :");
    let ends = ["\"value\":", " value=", " content="]
        .into_iter()
        .filter_map(|name| Some(at + rest.find(name)? + name.len() - 1));
    ends.min().filter(|_| is_a_value)
}

/// Where the words end that say which key is meant, as in "the key for staging: …".
fn end_of_description(text: &str, at: usize) -> Option<usize> {
    let is_prose = |one: char| one.is_alphanumeric() || " ,()'’-".contains(one);
    let prose = leading(after(text, at, 72), is_prose);
    let links = [" is ", " was ", "是", "为"].iter().filter_map(|link| prose.find(link));
    let colon = text[at + prose.len()..].starts_with(':').then_some(prose.len());
    let description = prose[..links.chain(colon).min()?].trim();
    let goes_on = description.starts_with(|one: char| "(,".contains(one) || !one.is_ascii())
        || words(description).first().is_some_and(|word| is_listed(word, CONTINUATIONS));
    (goes_on && !names_an_identifier(description)).then_some(span_of(text, description).end)
}

/// A long random token later in the clause, as in "the token has been created: …" or
/// `secret = env.SECRET || "…"`. Only a label that leaves no doubt reaches so far.
fn value_nearby(text: &str, at: usize, label: Label) -> Option<Range<usize>> {
    if !matches!(label, Label::Credential | Label::Password) {
        return None;
    }
    let mut runs = after(text, at, 96).split(|one| !is_name_part(one) && !"+/.~".contains(one));
    let run = runs.find(|run| run.len() >= 12 && is_random(run))?;
    let start = span_of(text, run).start;
    let (gap, token) = (&text[at..start], token_at(text, start)?);

    let joins = ["||", "&[", "{\n", "=>\n", ". It ", ". Here "];
    let clause = joins.iter().fold(gap.to_owned(), |clause, join| clause.replace(join, " "));
    let has_ended = clause.starts_with(['.', '/'])
        || clause.contains(['\n', '\t', ',', ';', '|', '<', '&', '}', '，', '。'])
        || clause.contains(". ");
    let words = words(gap);
    let is_about = |word: &String| {
        is_listed(word, ATTRIBUTES) || names_an_identifier(word) && !word.ends_with("ed")
    };
    let lead = gap.trim_end_matches(|one: char| one == ' ' || QUOTES.contains(one));
    let is_field = lead.ends_with("\":")
        || lead.strip_suffix('=').is_some_and(|rest| rest.ends_with(is_name_part));
    let is_anothers = words
        .last()
        .is_some_and(|last| is_about(last) || is_field && !is_listed(last, "default value"))
        || words.first().is_some_and(|first| names_an_identifier(first) && is_about(first))
        || names_a_position(gap);
    // A hash or an id has one case, and often stands bare after words that are not about it.
    let is_set_off = lead.ends_with(|one: char| ":=>".contains(one) || !one.is_ascii())
        || gap.starts_with([':', '='])
        || words.iter().any(|word| is_listed(word, LINKS) || word == "be")
        || gap.ends_with(|one| QUOTES.contains(one))
        || has_both_cases(token);
    let is_key = token.len() >= 20 && !is_uuid(token) && is_secret(token, label, false);
    (is_key && is_set_off && !has_ended && !is_anothers).then_some(span_of(text, token))
}

fn has_both_cases(token: &str) -> bool {
    token.bytes().any(|byte| byte.is_ascii_uppercase())
        && token.bytes().any(|byte| byte.is_ascii_lowercase())
}

/// The token in "use … as the API key" or "… is my password".
fn value_before(text: &str, at: usize) -> Option<Range<usize>> {
    let links = " as the | as my | as your | as an | as a | for the | is my | is the | is your ";
    let words = trailing(before(text, at, 32), |one| one.is_ascii_alphabetic() || one == ' ');
    let end = at - words.len() + links.split('|').find_map(|link| words.rfind(link))?;
    let unquoted =
        before(text, end, LONGEST_VALUE).trim_end_matches(|one| QUOTES.contains(one) || one == '*');
    let token = trailing(unquoted, |one| one.is_ascii_graphic() && !QUOTES.contains(one));
    Some(span_of(text, token))
}

/// The password of `scheme://user:password@host`, and of curl's `-u user:password`.
fn passwords_in_addresses(text: &str) -> impl Iterator<Item = Range<usize>> {
    let starts = ["://", " -u ", " --user "].into_iter().flat_map(|start| occurrences(text, start));
    starts.filter_map(|start| {
        let is_address = text[start.clone()].starts_with(':');
        let rest = after(text, start.end, 256).trim_start_matches(['"', '\'']);
        let login = leading(rest, |one| one.is_ascii_graphic() && !"\"'<>/".contains(one));
        let login = if is_address { login.rsplit_once('@')?.0 } else { login };
        let password = login.split_once(':')?.1;
        is_secret(password, Label::Password, true).then_some(span_of(text, password))
    })
}

/// The token that follows a label.
struct Value {
    span: Range<usize>,
    /// A sign or a word such as "is" gives it to the label.
    is_assigned: bool,
}

impl Value {
    fn after(text: &str, label_end: usize) -> Option<Self> {
        let (mut at, mut is_assigned, mut is_on_later_line) = (label_end, false, false);
        for _ in 0..64 {
            let rest = after(text, at, 64);
            let word = leading(rest, |one| is_name_part(one) || matches!(one, '.' | '/' | '+'));
            let call = leading(rest, |one| one.is_ascii_alphabetic() || "_.:".contains(one));
            let first = rest.chars().next()?;
            at += if let Some(tag) = tag_length(rest) {
                is_assigned = true;
                tag
            } else if first.is_whitespace() {
                is_on_later_line |= first == '\n';
                leading(rest, |one| one == first).len()
            } else if QUOTES.contains(first) || DECORATION.contains(first) {
                is_assigned |= ":=>|→是为為は".contains(first);
                first.len_utf8()
            } else if rest.starts_with("?=") || rest.starts_with("@\"") {
                1
            } else if is_listed(word, LINKS) {
                (is_assigned, is_on_later_line) = (true, false);
                word.len()
            } else if is_listed(word, FILLERS) {
                word.len()
            } else if !call.is_empty() && rest[call.len()..].starts_with("(\"") {
                // `SecretStr("…")` holds a key, and `getenv("…")` a name.
                is_assigned = false;
                call.len()
            } else {
                break;
            };
        }
        let token = token_at(text, at)?;
        let span = at..at + token.len();
        let rest = after(text, span.end, 16).trim_start_matches(|one| QUOTES.contains(one));
        let is_next_name =
            rest.starts_with(':') || token.trim_end_matches('=').contains('=') && is_on_later_line;
        let is_last_on_line =
            !rest.trim_start_matches([' ', '\t', '|']).starts_with(char::is_alphanumeric);
        let is_joined =
            at == label_end && text[..at].ends_with(is_name_part) || &text[label_end..at] == "-";
        let is_its_value = !is_joined && !is_next_name && (is_last_on_line || !is_on_later_line);
        is_its_value.then_some(Self { span, is_assigned })
    }
}

/// The length of the tag that the text begins with, if a value may follow it.
fn tag_length(text: &str) -> Option<usize> {
    let inside = text.strip_prefix('<')?;
    if inside.starts_with("![CDATA[") {
        return Some("<![CDATA[".len());
    }
    let name = leading(inside, |one| one.is_ascii_alphanumeric());
    (inside.starts_with('/') || is_listed(name, TAGS)).then(|| Some(text.find('>')? + 1))?
}

/// The token at this place, less any punctuation after it. Code is none.
fn token_at(text: &str, at: usize) -> Option<&str> {
    let rest = after(text, at, LONGEST_VALUE);
    let quote = text[..at].chars().next_back().filter(|one| "\"'`".contains(*one));
    let quoted = leading(rest, |one| one.is_ascii_graphic() && Some(one) != quote);
    if quote.is_some() && rest[quoted.len()..].chars().next() == quote && !quoted.contains(';') {
        return Some(quoted);
    }
    let token = leading(quoted, |one| !"\"'`<>".contains(one));
    // The next field of a query, a connection string or an object.
    let next_field = token.match_indices(['&', ';', ',']).map(|(at, _)| at).find(|at| {
        let name = leading(&token[at + 1..], is_name_part);
        name.len() > 1 && token[at + 1 + name.len()..].starts_with(['=', ':'])
    });
    let token = token[..next_field.unwrap_or(token.len())]
        .trim_end_matches(|one| ".,;:)]}>*|\\".contains(one));
    let name = leading(token, |one| is_name_part(one) || matches!(one, '.' | ':' | '?'));
    let is_code = !is_random(name)
        && (token[name.len()..].starts_with(['(', '[']) && name.len() > 2
            || name == token && name.contains('.'));
    (!is_code).then_some(token)
}

fn is_secret(value: &str, label: Label, is_assigned: bool) -> bool {
    let count = |test: fn(&u8) -> bool| value.bytes().filter(test).count();
    let (length, letters, digits) =
        (value.len(), count(u8::is_ascii_alphabetic), count(u8::is_ascii_digit));
    let numbers = value.trim_start_matches(['^', '~', 'v']).split('.');
    let is_version = numbers.take(2).all(|part| part.parse::<u8>().is_ok());
    let is_wallet = length == 42 && value.starts_with("0x");
    if length < 6 || is_version || is_wallet || is_placeholder(value) || is_location(value) {
        return false;
    }
    let is_random = is_random(value);
    let has_both_cases = has_both_cases(value);
    let has_sign = letters > 0
        && value.trim_end_matches(['!', '?']).contains(|one| "!@#$%^&*+?~".contains(one));
    let is_mixed = letters >= 3 && digits > 0;
    match label {
        Label::Password if is_assigned => {
            let is_phrase = length >= 16 && !has_both_cases && !value.contains('_');
            let is_chosen = is_mixed || has_sign || digits == length || is_phrase && letters >= 12;
            is_chosen || is_random && has_both_cases
        }
        Label::Password => {
            length >= 8 && (is_mixed || has_sign && has_both_cases) || length >= 12 && is_random
        }
        Label::Credential if is_assigned => {
            length >= 10 && (is_random || has_sign || is_mixed && digits > 1)
                || digits == length && length >= 16
        }
        Label::Credential => length >= 16 && is_random,
        Label::Key => length >= 16 && is_random && !is_object_name(value),
        Label::ObjectKey => {
            has_both_cases && length >= 24 && is_secret(value, Label::Key, is_assigned)
        }
    }
}
