//! `agent-route feishu`.

use errand_channels::feishu::{Bot, PAIRING_TRIES, SERVICE, announce, offer_code};
use errand_pipe::Fatal;
use errand_privacy::Place;
use errand_store::chats::{Chats, Pairing};
use errand_text::{tr, visible_line};
use serde_json::{Value, json};

use crate::Cli;
use crate::display::time;

pub(crate) const EXAMPLES: &str = "  agent-route config set feishu.app_id cli_a1b2c3
  agent-route config set feishu.app_secret_file /path/to/secret
  agent-route feishu --tools home.toml
  agent-route feishu pair --name phone
  agent-route feishu revoke phone";

#[derive(Debug, clap::Subcommand)]
pub(crate) enum Action {
    #[command(about = tr!("Show a code that pairs the first person to send it", "显示配对码，最先发送它的人即完成配对"))]
    Pair {
        #[arg(long, help = tr!("A name for this pairing in the list", "此配对在列表中的名称"))]
        name: Option<String>,
    },
    #[command(about = tr!("List the pairings", "列出所有配对"))]
    List,
    #[command(about = tr!("End a pairing, also while the bot runs", "撤销配对，机器人运行期间同样生效"))]
    Revoke {
        #[arg(help = tr!("A sender's id or a pairing's name, as listed", "列表中的发送者 ID 或配对名称"))]
        who: String,
    },
}

pub(crate) fn run(cli: &Cli, action: Option<&Action>) -> Result<(), Fatal> {
    let store = cli.store();
    let pairings = || store.pairings(SERVICE).map_err(Fatal::failed);
    let nobody = tr!(
        "Nobody is paired. `agent-route feishu pair` shows a code to send to the bot.",
        "还没有人配对。运行 `agent-route feishu pair` 可获得要发给机器人的配对码。"
    );
    match action {
        None => {
            let mut channel = cli.arguments.channel(SERVICE, Place::Elsewhere);
            channel.is_first_hand = true;
            let bot = Bot::new(cli.config.clone(), channel)?;
            if pairings()?.is_empty() {
                announce(&nobody);
            }
            Err(bot.serve())
        }
        Some(Action::Pair { name }) => pair(cli, name.as_deref()),
        Some(Action::List) => cli.output.list(pairings()?.iter().map(row), &nobody),
        Some(Action::Revoke { who }) => revoke(cli, pairings()?, who),
    }
}

fn pair(cli: &Cli, name: Option<&str>) -> Result<(), Fatal> {
    let offer = offer_code(&cli.store(), &cli.config, name)?;
    let (code, seconds) = (offer.code, cli.config.settings.feishu.pairing_timeout_s);
    let line =
        json!({"code": code, "send": format!("pair {code}"), "expires": time(offer.expires)});
    cli.output.show(&line, &tr!(
        "While `agent-route feishu` runs, send this to the bot within {seconds} s:\n\n  pair {code}\n\nIt works once, and ends after {PAIRING_TRIES} wrong tries.",
        "请在 `agent-route feishu` 运行期间，于 {seconds} 秒内把下面这行发给机器人：\n\n  配对 {code}\n\n配对码只能使用一次，输错 {PAIRING_TRIES} 次后失效。"
    ))
}

fn row(Pairing { sender, name, unix_seconds, .. }: &Pairing) -> (Value, String) {
    let paired = time(*unix_seconds);
    let text = visible_line(&format!("{sender}  {paired}  {}", name.as_deref().unwrap_or("")));
    (json!({"sender": sender, "name": name, "paired": paired}), text.trim_end().to_owned())
}

fn revoke(cli: &Cli, mut pairings: Vec<Pairing>, who: &str) -> Result<(), Fatal> {
    pairings.retain(|pairing| pairing.sender == who || pairing.name.as_deref() == Some(who));
    if pairings.is_empty() {
        return Err(Fatal::usage(tr!("`{who}` is not paired", "`{who}` 没有配对")).hint(tr!(
            "`agent-route feishu list` shows the pairings",
            "`agent-route feishu list` 会列出所有配对"
        )));
    }
    // All are revoked before any is reported, so that a closed pipe leaves none behind.
    let store = cli.store();
    for pairing in &pairings {
        store.revoke_pairing(SERVICE, &pairing.sender).map_err(Fatal::failed)?;
    }
    pairings.iter().try_for_each(|Pairing { sender, .. }| {
        cli.output
            .show(&json!({ "revoked": sender }), &tr!("Revoked {sender}.", "已撤销 {sender}。"))
    })
}
