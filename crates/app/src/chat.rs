//! `agent-route chat`.

use errand_channels::{Assistant, Channel};
use errand_pipe::{Exit, Fatal};
use errand_text::tr;

use crate::Arguments;

pub(crate) fn examples() -> String {
    tr!(
        "Examples:
  agent-route chat
  agent-route chat --tools home.toml --session home

In the chat, /help lists its commands.",
        "示例：
  agent-route chat
  agent-route chat --tools home.toml --session home

在对话中输入 /help 可列出其命令。"
    )
}

pub(crate) fn run(arguments: &Arguments) -> Result<Exit, Fatal> {
    let mut channel = Channel::new("chat");
    (channel.is_off_machine, channel.streams, channel.outlasts_interrupts) = (false, true, true);
    (channel.explains, channel.shows_prompts) = (arguments.explain, arguments.show_prompt);
    (channel.verbose, channel.flags) = (arguments.common.verbose > 0, arguments.running.clone());
    let assistant = Assistant::new(arguments.configure()?, channel)?;
    let (session, scene) = (arguments.session.as_deref(), arguments.common.scene.as_deref());
    errand_channels::chat::run(&assistant, session, scene, arguments.common.output())
}
