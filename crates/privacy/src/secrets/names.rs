//! What a name says of its value: that it is a secret, a card number or only an identifier.

use serde_json::{Map, Value};

use super::plain::{before, trailing};

/// What a name that speaks of a secret needs of its value.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Label {
    /// A person may have chosen it, so it need not be long or random.
    Password,
    /// `api_key`, `client_secret`, `token`.
    Credential,
    /// `key`, `MAPS_KEY`: it must be long and random, and no path.
    Key,
    /// S3's `Key`, which may be a hash too.
    ObjectKey,
}

/// Every name that [`label`] knows has one of these in it.
pub(super) const STEMS: [&str; 9] =
    ["key", "token", "secret", "pass", "pwd", "auth", "bearer", "credential", "cookie"];
/// Labels that are not in ASCII letters, or not one word of them.
pub(super) const FOREIGN_LABELS: [(&str, Label); 25] = [
    ("密码", Label::Password),
    ("密碼", Label::Password),
    ("口令", Label::Password),
    ("密钥", Label::Credential),
    ("秘钥", Label::Credential),
    ("金鑰", Label::Credential),
    ("私钥", Label::Credential),
    ("令牌", Label::Credential),
    ("凭证", Label::Key),
    ("パスワード", Label::Password),
    ("トークン", Label::Credential),
    ("apiキー", Label::Credential),
    ("비밀번호", Label::Password),
    ("пароль", Label::Password),
    ("Пароль", Label::Password),
    ("токен", Label::Credential),
    ("Токен", Label::Credential),
    ("ключ", Label::Key),
    ("clave api", Label::Credential),
    ("chave api", Label::Credential),
    ("clé api", Label::Credential),
    ("contraseña", Label::Password),
    ("mot de passe", Label::Password),
    ("identified by '", Label::Password),
    ("schlüssel", Label::Key),
];

/// Words that may follow a label, as in `SECRET_KEY_BASE` and `apiKeyProd`.
const SUFFIXES: &str = "b backup base confirmation data dev hex live new old plain primary prod \
    production secondary staging string test text v value";
/// Words that make a key a credential.
const SECRET_KEYS: &str = "access account admin api app application auth client consumer deploy \
    encryption hmac licence license master private recovery role secret service session shared \
    signing subscription";
/// Words that make a key or a token a position in a list, or the name of a record.
const HARMLESS: &str = "activity after alert analysis asset attachment before cache change channel \
    component continuation continue correlation csrf cursor dedup deduplication dedupe delta doc \
    document duplicate entity evaluated file folder foreign gpg group grouping hash host \
    idempotence idempotency idempotent image incident issue item lock lookup marker media message \
    next object page paging pagination partition prev previous project pub public publishable \
    range record request resume resumption routing row rsa scroll shard site skip sort start \
    starting sync thread trace unique xsrf";
/// Words that make a `pass` in the same word a password, unlike `bypass`.
const PASS_OWNERS: &str = "admin db key mysql require root smtp ssh store user";
/// Words after which a long number or a hash is no secret.
const IDENTIFIERS: &str = "amount at balance barcode booking byte checksum code commit \
    confirmation count created cursor date digest ean etag fax guid gtin hash iccid id identifier \
    imei inode invoice isbn key mobile ms nonce ns offset order orderid orderno phone receipt ref \
    reference request reservation seq sequence serial session sha shipment size sku snowflake tel \
    ticket time timestamp total trace tracking transaction ts txn uid upc updated user userid uuid \
    version waybill";
const HAN_IDENTIFIERS: [&str; 8] =
    ["单号", "订单", "编号", "流水号", "序列号", "条码", "电话", "手机号"];
const CARDS: &str = "amex card cardnumber carte cc creditcard karte kreditkarte mastercard pan tarjeta unionpay visa";

pub(super) fn is_listed(word: &str, list: &str) -> bool {
    list.split(' ').any(|listed| listed.eq_ignore_ascii_case(word))
}

/// The words of `nextPageToken`, `X-API-Key` or `key 2`, in lower case.
pub(super) fn words(name: &str) -> Vec<String> {
    pieces(name).map(str::to_ascii_lowercase).collect()
}

/// The runs of ASCII letters and of digits, cut again where a capital begins a word.
pub(super) fn pieces(mut text: &str) -> impl Iterator<Item = &str> {
    std::iter::from_fn(move || {
        text = text.trim_start_matches(|character: char| !character.is_ascii_alphanumeric());
        let bytes = text.as_bytes();
        let goes_on = |at: &usize| match (bytes[at - 1], bytes[*at]) {
            (b'A'..=b'Z', b'A'..=b'Z') => !bytes.get(at + 1).is_some_and(u8::is_ascii_lowercase),
            (b'A'..=b'Z' | b'a'..=b'z', b'a'..=b'z') | (b'0'..=b'9', b'0'..=b'9') => true,
            _ => false,
        };
        let end = (1..bytes.len()).find(|at| !goes_on(at)).unwrap_or(bytes.len());
        let piece;
        (piece, text) = text.split_at(end);
        (end > 0).then_some(piece)
    })
}

fn singular(word: &str) -> &str {
    word.strip_suffix('s').filter(|rest| rest.len() > 1 && !rest.ends_with('s')).unwrap_or(word)
}

/// What the last words of a name, or of some prose, say of a value that follows them.
pub(super) fn label(name: &str) -> Option<Label> {
    let mut words = words(name);
    let is_suffix = |word: &mut String| is_listed(word, SUFFIXES) || word.parse::<u32>().is_ok();
    while words.pop_if(is_suffix).is_some() {}
    let last = words.pop()?;
    let last = singular(&last);
    // `apikey` and `PGPASSWORD` are two words too.
    let glued = |ending: &str| last.strip_suffix(ending);
    let follows = |ending: &str, list: &str| match glued(ending) {
        Some("") => words.last().is_some_and(|word| is_listed(word, list)),
        glued => glued.is_some_and(|glued| list.split(' ').any(|word| glued.ends_with(word))),
    };
    let passwords = ["password", "passwd", "passphrase", "passcode", "passwort", "pwd"];
    match last {
        _ if passwords.iter().any(|word| last.ends_with(word)) => Some(Label::Password),
        // A test runner shouts it.
        "pass" => (name.trim_start_matches(['-', ' ']) != "PASS").then_some(Label::Password),
        _ if follows("pass", PASS_OWNERS) => Some(Label::Password),
        _ if follows("token", HARMLESS) || follows("key", HARMLESS) => None,
        // AWS calls its idempotency keys so.
        _ if name.ends_with("ClientToken") => Some(Label::ObjectKey),
        _ if follows("key", SECRET_KEYS) => Some(Label::Credential),
        _ if last.ends_with("token") || last.ends_with("secret") => Some(Label::Credential),
        "authorization" | "bearer" | "credential" => Some(Label::Credential),
        "key" | "auth" | "cookie" => Some(Label::Key),
        _ => None,
    }
}

/// Whether a value of this name is a secret, whatever it looks like.
pub fn names_a_secret(name: &str) -> bool {
    let is_count = name.to_ascii_lowercase().ends_with("tokens");
    (label(name).is_some() && !is_count)
        || FOREIGN_LABELS.iter().any(|(label, _)| name.ends_with(label))
}

/// Whether it is a name such as `nextPageToken`.
pub(super) fn names_a_position(name: &str) -> bool {
    let is_harmless = |word: &String| is_listed(word.trim_end_matches("token"), HARMLESS);
    words(name).iter().rev().take(2).any(is_harmless)
}

/// Whether it is a name such as `id`, `orders` or `tracking number`.
pub(super) fn names_an_identifier(name: &str) -> bool {
    let mut words = words(name);
    while words.pop_if(|word| is_listed(word, "is are no nr num number numbers")).is_some() {}
    let name = name.trim_end_matches(['是', '为']);
    let last = words.last().filter(|_| name.ends_with(|last: char| last.is_ascii()));
    HAN_IDENTIFIERS.iter().any(|word| name.ends_with(word))
        || last.is_some_and(|word| {
            is_listed(word, IDENTIFIERS) || is_listed(singular(word), IDENTIFIERS)
        })
}

pub(super) fn speaks_of_a_card(text: &str) -> bool {
    ["卡", "カード", "карт"].iter().any(|word| text.contains(word))
        || words(text).iter().any(|word| is_listed(singular(word), CARDS))
}

/// The name or the words just before a value.
#[derive(Clone, Copy, Default)]
pub(super) struct Name<'a> {
    pub text: &'a str,
    /// It is written as a field's name is, and not as prose.
    pub is_field: bool,
}

pub(super) fn name_before(text: &str, at: usize) -> Name<'_> {
    let before = before(text, at, 96);
    let gap = trailing(before, |one| one.is_whitespace() || "\"'`*:=>[(#/|.-".contains(one));
    let is_assigned = gap.contains([':', '=', '>']);
    if gap.contains('\n') && !is_assigned {
        return Name::default();
    }
    let is_part = |one: char| one.is_alphanumeric() || "_-. ".contains(one);
    let text = trailing(&before[..before.len() - gap.len()], is_part).trim_start();
    // In `"order": {"number": …`, the outer name says whose number it is.
    let outside = before[..before.len() - gap.len() - text.len()].trim_end_matches(['"', ' ']);
    if let Some(outside) = outside.strip_suffix('{').filter(|_| text == "number")
        && let outer = name_before(outside, outside.len())
        && names_an_identifier(outer.text)
    {
        return outer;
    }
    Name { text, is_field: is_assigned && text.matches(' ').count() < 3 }
}

/// The name that a list's items go by. A header may be a list of two: its name and its value.
pub(super) fn of_items<'a>(outer: &'a str, items: &'a [Value]) -> &'a str {
    match items {
        [Value::String(name), _] if names_a_secret(name) => name,
        _ => outer,
    }
}

/// The name that a member's value goes by. In `{"name": "DB_PASSWORD", "value": …}` it is not `value`.
pub(super) fn of_member<'a>(own: &'a str, outer: &'a str, all: &'a Map<String, Value>) -> &'a str {
    if own == "number" && names_an_identifier(outer) {
        return outer;
    } else if !own.eq_ignore_ascii_case("value") {
        return own;
    }
    let named = ["name", "Name", "key", "Key"].iter().find_map(|key| all.get(*key)?.as_str());
    named.unwrap_or(outer)
}
