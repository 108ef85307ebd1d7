//! `agent-route exec`.

use std::io::IsTerminal;

use errand_channels::{Assistant, Background, Message, router_options};
use errand_pipe::{Exit, Fatal};
use errand_privacy::Place;
use errand_route::Options;
use errand_runtime::{Cancellation, Listing, Terminal, check_programs, given_lines};
use errand_text::tr;

use crate::Cli;

/// If Ctrl-C or SIGTERM cut the last line short, ends the servers and then the program, by that
/// signal.
pub(crate) fn exit_if_interrupted(assistant: &Assistant, cancellation: &Cancellation) {
    if let Some(signal) = cancellation.signal() {
        assistant.close();
        signal_hook::low_level::emulate_default_handler(signal).ok();
    }
}

/// Runs each decision line or plan on stdin, and writes it back with its results.
pub(crate) fn run(Cli { arguments, config, mut output }: Cli) -> Result<Exit, Fatal> {
    let channel = arguments.channel("agent-route exec", Place::OnMachine);
    let background = Background::new(&config);
    // The MCP servers' tools are not added first: a server is asked when a command names it.
    // Their cached list is needed only to keep a person's yes as a lesson.
    let complete_for_models = router_options(&config, Listing::CachedOnly).complete;
    let options = Options { complete_for_models, ..Options::default() };
    let assistant = Assistant::with(config, channel, background, options)?;
    check_programs(&assistant.router().catalogue())?;
    if std::io::stdin().is_terminal() {
        let hint = tr!(
            "Type one decision or plan a line. Ctrl-D ends.",
            "每行输入一个决定或计划，按 Ctrl-D 结束。"
        );
        eprintln!("{hint}");
    }
    let mut session = arguments.open_session(&assistant);
    let mut terminal = Terminal::default();
    let cancellation = Cancellation::by_signals();
    for line in given_lines(std::io::stdin()) {
        let mut message = Message::given(line);
        message.cancellation = cancellation.clone();
        output.decision(&session.turn(message, &mut terminal))?;
        exit_if_interrupted(&assistant, &cancellation);
    }
    Ok(output.exit())
}
