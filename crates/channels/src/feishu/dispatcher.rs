//! Who is heard: each event is looked at once, and only a paired sender's fresh message goes further.

use std::collections::HashMap;
use std::sync::Arc;
use std::sync::mpsc::{SyncSender, sync_channel};
use std::time::{Duration, Instant};

use errand_store::StoreError;
use errand_store::chats::Redemption;
use errand_text::tr;

use super::conversation::{Conversation, YesOrNo, too_old};
use super::incoming::{Incoming, Intent};
use super::{Bot, SERVICE, announce};
use crate::now;

const MAX_WAITING_NOTICES: usize = 32;
/// A stranger hears how to pair at most this often, so that strangers cannot use up the rate limit.
const STRANGER_PAUSE: Duration = Duration::from_secs(60);

pub(super) struct Dispatcher {
    bot: Arc<Bot>,
    own_id: Option<String>,
    /// By session name.
    conversations: HashMap<String, Arc<Conversation>>,
    told_strangers: HashMap<String, Instant>,
    /// Another thread sends them, so that a rate limit holds up no approval.
    notices: SyncSender<(Incoming, String)>,
}

fn help() -> String {
    tr!(
        "Say what you want done on the machine, in one message. When a command needs approval, I show it and ask. /stop ends the request in hand.",
        "请用一条消息说明要在机器上做什么。命令需要审批时，我会先展示并询问。发送 /stop 可终止正在处理的请求。"
    )
}

impl Dispatcher {
    pub fn new(bot: Arc<Bot>) -> Self {
        let (notices, waiting) = sync_channel::<(Incoming, String)>(MAX_WAITING_NOTICES);
        let sending = Arc::clone(&bot);
        std::thread::spawn(move || {
            waiting.iter().for_each(|(to, text)| drop(sending.say(&to, &text)))
        });
        let (conversations, told_strangers) = Default::default();
        Self { bot, own_id: None, conversations, told_strangers, notices }
    }

    pub fn receive(&mut self, event: &[u8]) {
        let Some(message) = Incoming::from_event(event) else {
            return tracing::debug!("dropped an event that is not a person's message");
        };
        if !message.is_direct && !self.is_mentioned(&message) {
            return tracing::debug!(message.id, "not mentioned");
        }
        match self.handle(&message) {
            Ok(None) => {}
            Ok(Some(notice)) => drop(self.notices.try_send((message, notice))),
            Err(error) => errand_pipe::warn(&tr!(
                "a message was not acted on: {error}",
                "有一条消息未被处理：{error}"
            )),
        }
    }

    fn is_mentioned(&mut self, message: &Incoming) -> bool {
        if self.own_id.is_none() && !message.mentions.is_empty() {
            let warn = |fault| {
                errand_pipe::warn(&tr!(
                    "a group's message was ignored, as the bot's own id is not known: {fault}",
                    "因无法获知机器人自己的 ID，忽略了一条群消息：{fault}"
                ));
            };
            self.own_id = self.bot.api.own_id().map_err(warn).ok();
        }
        message.mentions.iter().any(|mention| Some(&mention.id) == self.own_id.as_ref())
    }

    /// Deals with a message that is meant for the bot, and gives what to say at once.
    fn handle(&mut self, message: &Incoming) -> Result<Option<String>, StoreError> {
        // The record comes first: a crash may lose a message, but never runs one twice.
        if !self.bot.assistant.store().claim_message(SERVICE, &message.id, now())? {
            tracing::debug!(message.id, "seen before");
            return Ok(None);
        }
        let is_paired = self.bot.is_paired(&message.sender)?;
        if message.is_stale() {
            return Ok(is_paired.then(too_old));
        }
        let text = message.text(self.own_id.as_deref());
        if !is_paired {
            return self.handle_stranger(&message.sender, text.as_deref().map(Intent::of));
        }
        let Some(text) = text else {
            return Ok(Some(tr!("I can read only text.", "我只能读懂文字。")));
        };

        let session = format!("{SERVICE}-{}-{}", message.chat, message.sender);
        let start = |name: &String| Conversation::new(Arc::clone(&self.bot), name);
        let conversation = self.conversations.entry(session).or_insert_with_key(start);
        Ok(match Intent::of(&text) {
            Intent::Help => Some(help()),
            Intent::Stop => {
                (!conversation.stop()).then(|| tr!("Nothing is running.", "没有正在处理的请求。"))
            }
            Intent::Pair { code } if code != text => {
                Some(tr!("You are already paired.", "你已经配对过了。"))
            }
            Intent::Answer { is_yes, number } => {
                let is_bare = number.is_empty();
                if conversation.answer(YesOrNo { is_yes, number, message: message.clone() }) {
                    None
                } else if is_bare {
                    // It may answer a question in a model's reply.
                    conversation.request(message, text)
                } else {
                    Some(tr!(
                        "No command of yours is waiting for an answer.",
                        "你没有等待答复的命令。"
                    ))
                }
            }
            Intent::Pair { .. } | Intent::Request => conversation.request(message, text),
        })
    }

    fn handle_stranger(
        &mut self,
        sender: &str,
        intent: Option<Intent>,
    ) -> Result<Option<String>, StoreError> {
        if let Some(Intent::Pair { code }) = intent {
            match self.bot.assistant.store().redeem_code(SERVICE, sender, &code, now())? {
                Redemption::Paired => {
                    announce(&tr!("Paired with {sender}.", "已与 {sender} 配对。"));
                    return Ok(Some(tr!("Paired. {}", "配对成功。{}", help())));
                }
                Redemption::Wrong => {
                    announce(&tr!(
                        "{sender} gave a wrong pairing code.",
                        "{sender} 给出了错误的配对码。"
                    ));
                    return Ok(Some(tr!("That code is wrong.", "配对码不正确。")));
                }
                Redemption::NoCode => {}
            }
        }
        self.told_strangers.retain(|_, time| time.elapsed() < STRANGER_PAUSE);
        if self.told_strangers.contains_key(sender) {
            return Ok(None);
        }
        self.told_strangers.insert(sender.to_owned(), Instant::now());
        announce(&tr!(
            "{sender} is not paired, and was turned away.",
            "{sender} 尚未配对，已被拒绝。"
        ));
        Ok(Some(tr!(
            "You are not paired. Run `agent-route feishu pair` on the machine for a new code, and send me what it shows.",
            "你尚未配对。请在机器上运行 `agent-route feishu pair` 获取新的配对码，再把显示的内容发给我。"
        )))
    }
}
