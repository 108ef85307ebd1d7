//! `agent-route chat`.

use errand_channels::Assistant;
use errand_pipe::{Exit, Fatal};
use errand_privacy::Place;
use errand_text::tr;

use crate::Cli;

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

pub(crate) fn run(Cli { arguments, config, output }: Cli) -> Result<Exit, Fatal> {
    let mut channel = arguments.channel("chat", Place::OnMachine);
    channel.is_first_hand = true;
    channel.deciders.stream = true;
    channel.deciders.outlast_interrupts = true;
    channel.shows_prompts = arguments.show_prompt;
    let assistant = Assistant::new(config, channel)?;
    let session = arguments.session.as_deref();
    let scene = arguments.common.scene.as_deref();
    errand_channels::chat::run(&assistant, session, scene, output)
}
