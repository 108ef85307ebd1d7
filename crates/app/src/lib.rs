//! The command line of `agent-route`. Internal to errand: no stability is promised.
//!
//! [`Arguments`] is its definition and [`main`] its entry. Each subcommand has a module.

mod arguments;
mod cache;
mod cases;
mod chat;
mod config;
mod decide;
mod doctor;
mod feishu;
mod init;
mod lessons;
mod mcp;
mod memory;
mod print;
mod python;
mod replay;
mod report;
mod running;
mod serve;
mod sessions;
mod sets;
mod shell;
mod skills;
mod teach;
mod teacher;
mod tools;

pub use arguments::Arguments;
use arguments::Subcommand;
use errand_pipe::{Exit, Fatal};
use errand_text::tr;

pub fn main() -> std::process::ExitCode {
    teacher::follow_server();
    // Past a limit on file size, a write then fails as on a full disk, where by default it would end the program.
    signal_hook::flag::register(signal_hook::consts::SIGXFSZ, std::sync::Arc::default()).ok();
    errand_pipe::finish(run(&errand_pipe::parse_arguments()))
}

fn run(arguments: &Arguments) -> Result<Exit, Fatal> {
    // The parser of arguments would quote a bad name as it is, with any escapes for the terminal.
    if let Some(Err(problem)) = arguments.session.as_deref().map(errand_channels::session_name) {
        return Err(Fatal::usage(format!("--session: {problem}")));
    }
    if arguments.raw {
        turn_raw_on(arguments)?;
    }
    match &arguments.subcommand {
        None => decide::run(arguments),
        Some(Subcommand::Init(init)) => init::run(arguments, init),
        Some(Subcommand::Shell(shell)) => shell::run(arguments, shell),
        Some(Subcommand::Chat) => chat::run(arguments),
        Some(Subcommand::Sessions { action }) => sessions::run(arguments, action.as_ref()),
        Some(Subcommand::Memory { action }) => memory::run(arguments, action.as_ref()),
        Some(Subcommand::Skills { action }) => skills::run(arguments, action.as_ref()),
        Some(Subcommand::Exec) => running::exec(arguments),
        Some(Subcommand::Replay(replay)) => replay::run(arguments, replay),
        Some(Subcommand::Teach(teach)) => teach::run(arguments, teach),
        Some(Subcommand::Lessons(lessons)) => lessons::run(arguments, lessons),
        Some(Subcommand::Report(report)) => report::run(arguments, report),
        Some(Subcommand::Feishu(feishu)) => feishu::run(arguments, feishu),
        Some(Subcommand::Mcp(mcp)) => mcp::run(arguments, mcp),
        Some(Subcommand::Serve(serve)) => serve::run(arguments, serve),
        Some(Subcommand::PythonWorker) => python::run(arguments),
        Some(Subcommand::Tools) => tools::run(arguments),
        Some(Subcommand::Cache { action }) => cache::run(arguments, action.as_ref()),
        Some(Subcommand::Config { action }) => config::run(arguments, action.as_ref()),
        Some(Subcommand::Doctor(doctor)) => doctor::run(arguments, doctor),
    }
}

fn turn_raw_on(arguments: &Arguments) -> Result<(), Fatal> {
    let runs = match arguments.subcommand {
        None => arguments.run,
        Some(ref subcommand) => matches!(subcommand, Subcommand::Exec),
    };
    if !runs || arguments.common.json {
        return Err(Fatal::usage(tr!(
            "--raw needs --run or `exec`, and cannot go with --json",
            "--raw 需要配合 --run 或 `exec`，且不能与 --json 同时使用"
        )));
    }
    errand_pipe::raw::turn_on();
    Ok(())
}
