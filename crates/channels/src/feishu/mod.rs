//! The Feishu and Lark bot: a front end over the long connection.
//!
//! `connection` keeps the WebSocket up and acknowledges each event. `dispatcher` decides whether an event is a new
//! message from a paired sender, and hands it to that sender's `conversation`, which asks the assistant. All that goes
//! back passes through `api`.

mod api;
mod connection;
mod conversation;
mod dispatcher;
pub mod frame;
mod incoming;
mod outgoing;

use std::sync::{Arc, mpsc};
use std::time::Duration;

use errand_config::Config;
use errand_config::feishu::App;
use errand_config::route::Privacy;
use errand_pipe::Fatal;
use errand_privacy::Outbound;
use errand_store::StoreError;
use errand_store::chats::{Chats, PairingCode};
use errand_text::tr;

use crate::{Assistant, Channel, fatal, now};
use api::Api;
use dispatcher::Dispatcher;
use incoming::Incoming;

/// The name of this service in the store, in sessions and in the audit log.
pub const SERVICE: &str = "feishu";
pub const PAIRING_TRIES: u32 = 5;
const PAIRING_DIGITS: u32 = 8;
/// Events that are acknowledged and not yet looked at. Beyond it, the service is left to deliver them again.
const MAX_WAITING_EVENTS: usize = 256;

/// A bot that is ready to connect.
pub struct Bot {
    api: Api,
    assistant: Arc<Assistant>,
    approval_time: Duration,
}

impl Bot {
    /// Checks the settings. Nothing is sent yet.
    pub fn new(config: Config, channel: Channel) -> Result<Self, Fatal> {
        if config.settings.route.privacy == Privacy::Strict {
            let message = tr!(
                "Feishu is off this machine, and the privacy level `strict` lets nothing leave",
                "飞书不在本机，而隐私级别 `strict` 不允许任何内容离开本机"
            );
            return Err(Fatal::usage(message)
                .hint(tr!("pass --privacy guarded", "请加上 --privacy guarded")));
        }
        let api = Api::new(App::of(&config)?)?;
        let approval_time =
            Duration::from_secs(config.settings.feishu.approval_timeout_s.get().into());
        let assistant = Assistant::new(config, channel)?;
        // Without the store, no sender is known and no message can be told from its repeat.
        assistant.store().check().map_err(fatal)?;
        Ok(Self { api, assistant, approval_time })
    }

    /// Serves until the process ends. It returns only if the service turns the app away.
    pub fn serve(self) -> Fatal {
        let bot = Arc::new(self);
        let (events, waiting) = mpsc::sync_channel::<Vec<u8>>(MAX_WAITING_EVENTS);
        let mut dispatcher = Dispatcher::new(Arc::clone(&bot));
        std::thread::spawn(move || waiting.iter().for_each(|event| dispatcher.receive(&event)));
        bot.api.wait_for(connection::keep_up(&bot.api, &events))
    }

    fn is_paired(&self, sender: &str) -> Result<bool, StoreError> {
        Ok(self.assistant.store().pairings(SERVICE)?.iter().any(|pairing| pairing.sender == sender))
    }

    /// Replies to a message, and gives the ids of the messages that were sent. A failure is a warning.
    fn send(&self, to: &Incoming, text: &Outbound<String>) -> Option<Vec<String>> {
        let warn = |fault| {
            errand_pipe::warn(&tr!("a reply was not sent: {fault}", "回复未能发送：{fault}"))
        };
        self.api.reply(to, text).map_err(warn).ok()
    }

    fn notice(&self, text: &str) -> Outbound<String> {
        self.assistant.router().gate().notice(text)
    }

    /// Replies in errand's own words.
    fn say(&self, to: &Incoming, text: &str) -> Option<Vec<String>> {
        self.send(to, &self.notice(text))
    }
}

/// Makes a new pairing code, in place of any earlier one. A running bot honours it at once.
pub fn offer_code(
    store: &dyn Chats,
    config: &Config,
    name: Option<&str>,
) -> Result<PairingCode, Fatal> {
    let code = PairingCode {
        code: random_digits(PAIRING_DIGITS).map_err(fatal)?,
        name: name.map(str::to_owned),
        expires: now() + i64::from(config.settings.feishu.pairing_timeout_s.get()),
        tries_left: PAIRING_TRIES,
    };
    store.offer_code(SERVICE, &code).map_err(fatal)?;
    Ok(code)
}

fn random_digits(count: u32) -> Result<String, getrandom::Error> {
    Ok(format!("{:0width$}", getrandom::u64()? % 10_u64.pow(count), width = count as usize))
}

/// Tells whoever watches the machine what the bot is doing.
pub fn announce(line: &str) {
    use std::io::Write;
    writeln!(std::io::stderr(), "{}", errand_text::visible_line(line)).ok();
}
