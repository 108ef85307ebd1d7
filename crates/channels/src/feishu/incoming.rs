//! Reading a message out of an event, and the few things in it that are said to the bot itself.

use errand_hosted::items;
use errand_language::lexicon::answers;
use errand_language::{fold, is_among};
use serde_json::Value;

use super::PAIRING_DIGITS;

const MAX_AGE_MILLISECONDS: i64 = 5 * 60 * 1000;

/// A message from a person.
#[derive(Clone, Debug)]
pub(super) struct Incoming {
    pub id: String,
    pub chat: String,
    pub sender: String,
    pub is_direct: bool,
    /// The message that this one replies to.
    pub parent: Option<String>,
    /// With placeholders for mentions. Absent for a picture, a file and the like.
    written: Option<String>,
    pub mentions: Vec<Mention>,
    sent_milliseconds: i64,
}

#[derive(Clone, Debug)]
pub(super) struct Mention {
    placeholder: String,
    pub id: String,
    name: String,
}

/// Ids go into paths and session names, so they may hold nothing that has a meaning there.
fn id(value: &Value) -> Option<String> {
    let is_plain =
        |id: &&str| id.bytes().all(|byte| byte.is_ascii_alphanumeric() || b"_-".contains(&byte));
    value.as_str().filter(|id| (1..=128).contains(&id.len())).filter(is_plain).map(str::to_owned)
}

/// A link's words, and its address unless the app only made that from them, as it does of `notes.md`.
fn words_of_link(text: &str, address: &str) -> String {
    let scheme =
        address.strip_suffix(text).or_else(|| address.strip_suffix('/')?.strip_suffix(text));
    if text.trim().is_empty() {
        address.to_owned()
    } else if address.is_empty() || matches!(scheme, Some("" | "http://" | "https://" | "mailto:"))
    {
        text.to_owned()
    } else {
        format!("{text} ({address})")
    }
}

/// The words of rich text, which is what the apps send for a list or a code block.
fn words_of_post(content: &Value) -> String {
    // A post may be wrapped in the name of its language.
    let mut wrapped = content.as_object().into_iter().flat_map(|languages| languages.values());
    let post = wrapped.find(|post| post["content"].is_array()).unwrap_or(content);
    let words = |element: &Value| {
        let field = |name: &str| element[name].as_str().unwrap_or_default();
        match field("tag") {
            "at" => field("user_id").to_owned(),
            "a" => words_of_link(field("text"), field("href")),
            _ => field("text").to_owned(),
        }
    };
    let lines = items(&post["content"]).iter().map(|line| items(line).iter().map(words).collect());
    let title = post["title"].as_str().map(str::to_owned);
    Vec::from_iter(title.into_iter().chain(lines)).join("\n")
}

impl Incoming {
    /// Any other event gives nothing, and so does a message from a bot.
    pub fn from_event(payload: &[u8]) -> Option<Self> {
        let event: Value = serde_json::from_slice(payload).ok()?;
        let sender = &event["event"]["sender"];
        let message = &event["event"]["message"];
        if event["header"]["event_type"] != "im.message.receive_v1"
            || sender["sender_type"] != "user"
        {
            return None;
        }
        let content: Value = serde_json::from_str(message["content"].as_str()?).unwrap_or_default();
        let written = match message["message_type"].as_str()? {
            "text" => content["text"].as_str().map(str::to_owned),
            "post" => Some(words_of_post(&content)),
            _ => None,
        };
        let mention = |mention: &Value| {
            Some(Mention {
                placeholder: mention["key"].as_str().filter(|key| key.starts_with('@'))?.to_owned(),
                id: mention["id"]["open_id"].as_str().unwrap_or_default().to_owned(),
                name: mention["name"].as_str().unwrap_or_default().to_owned(),
            })
        };
        let time = &message["create_time"];
        Some(Self {
            id: id(&message["message_id"])?,
            chat: id(&message["chat_id"])?,
            sender: id(&sender["sender_id"]["open_id"])?,
            is_direct: message["chat_type"] == "p2p",
            parent: id(&message["parent_id"]),
            written,
            mentions: items(&message["mentions"]).iter().filter_map(mention).collect(),
            sent_milliseconds: time.as_i64().or_else(|| time.as_str()?.parse().ok()).unwrap_or(0),
        })
    }

    pub fn is_stale(&self) -> bool {
        self.sent_milliseconds < jiff::Timestamp::now().as_millisecond() - MAX_AGE_MILLISECONDS
    }

    /// The text without the bot's own mention, and with other people's names.
    pub fn text(&self, bot: Option<&str>) -> Option<String> {
        let mut text = String::new();
        let mut rest = self.written.as_deref()?;
        while let Some(start) = rest.find('@') {
            text += &rest[..start];
            rest = &rest[start..];
            // `@_user_1` is also the start of `@_user_10`.
            let fitting =
                self.mentions.iter().filter(|mention| rest.starts_with(&mention.placeholder));
            let mention = fitting.max_by_key(|mention| mention.placeholder.len());
            if mention.is_none_or(|mention| Some(mention.id.as_str()) != bot) {
                text.extend(["@", mention.map_or("", |mention| &mention.name)]);
            }
            rest = &rest[mention.map_or(1, |mention| mention.placeholder.len())..];
        }
        Some((text + rest).trim().to_owned())
    }
}

/// What a message asks of the bot. An answer has the digits that follow its word, if any do.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(super) enum Intent {
    Pair { code: String },
    Answer { is_yes: bool, number: String },
    Stop,
    Help,
    Request,
}

impl Intent {
    pub fn of(text: &str) -> Self {
        let folded = fold(text);
        let bare = folded.trim_end_matches(['.', '!', '。']);
        let word =
            bare.trim_end_matches(|character: char| character.is_ascii_digit() || character == ' ');
        let number = bare[word.len()..].replace(' ', "");
        let says = |words| is_among(word, words);
        if says(answers::PAIR) || (word.is_empty() && number.len() == PAIRING_DIGITS as usize) {
            Self::Pair { code: number }
        } else if says(answers::YES) || says(answers::NO) {
            Self::Answer { is_yes: says(answers::YES), number }
        } else if says(answers::STOP) {
            Self::Stop
        } else if number.is_empty() && (word.is_empty() || says(answers::HELP)) {
            Self::Help
        } else {
            Self::Request
        }
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    fn incoming(id: &str, kind: &str, content: Value) -> Option<Incoming> {
        let mentions = [("@_user_1", "ou_bot", "errand"), ("@_user_10", "ou_b", "@_user_1")]
            .map(|(key, id, name)| json!({"key": key, "id": {"open_id": id}, "name": name}));
        let message = json!({"message_id": id, "chat_id": "oc", "message_type": kind,
            "content": content.to_string(), "mentions": mentions});
        let sender = json!({"sender_type": "user", "sender_id": {"open_id": "ou_a"}});
        let event = json!({"header": {"event_type": "im.message.receive_v1"}, "event": {"sender": sender, "message": message}});
        Incoming::from_event(event.to_string().as_bytes())
    }

    #[test]
    fn placeholders_are_replaced_once_in_plain_and_rich_text() {
        let text = |kind, content| incoming("om", kind, content).unwrap().text(Some("ou_bot"));
        assert_eq!(
            text("text", json!({"text": "@_user_1 告诉@_user_10 a@b"})).unwrap(),
            "告诉@@_user_1 a@b"
        );
        let lines = json!([[{"tag": "at", "user_id": "@_user_1"}, {"tag": "text", "text": "a"}], [{"text": "b"}]]);
        assert_eq!(text("post", json!({"title": "", "content": lines})).unwrap(), "a\nb");
        assert_eq!(text("image", json!({"image_key": "k"})), None);
    }

    #[test]
    fn a_link_keeps_its_address() {
        for (text, address, read) in [
            ("the plan", "https://example.com/a?b=1", "the plan (https://example.com/a?b=1)"),
            ("", "https://example.com", "https://example.com"),
            ("https://example.com", "https://example.com/", "https://example.com"),
            ("notes.md", "http://notes.md", "notes.md"),
            ("example.com", "https://not-example.com", "example.com (https://not-example.com)"),
        ] {
            let post = json!({"content": [[{"tag": "a", "text": text, "href": address}]]});
            for content in [json!({ "zh_cn": post }), post] {
                assert_eq!(incoming("om", "post", content).unwrap().text(None).unwrap(), read);
            }
        }
    }

    #[test]
    fn a_message_needs_a_plain_id_and_is_stale_without_a_time() {
        assert!(incoming("../x", "text", json!({})).is_none());
        assert!(incoming("om", "text", json!({})).unwrap().is_stale());
    }

    #[test]
    fn only_a_whole_message_is_an_answer_or_a_code() {
        let yes = |number: &str| Intent::Answer { is_yes: true, number: number.into() };
        assert_eq!(
            ["Yes 0412.", "同意０４１２。", "y"].map(Intent::of),
            [yes("0412"), yes("0412"), yes("")]
        );
        for text in ["pair 1234 5678", "配对12345678", "12345678"] {
            assert_eq!(Intent::of(text), Intent::Pair { code: "12345678".into() });
        }
        for text in ["yes, but not 0412", "不是 0412", "pair my headphones", "42", "stop"] {
            assert_eq!(Intent::of(text), Intent::Request, "{text}");
        }
    }
}
