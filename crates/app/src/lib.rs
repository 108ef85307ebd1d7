//! The command line of `agent-route`. Internal to errand: no stability is promised.
//!
//! [`Arguments`] is its definition and [`main`] its entry. Each subcommand has a module.

mod arguments;
mod cache;
mod cases;
mod chat;
mod cli;
mod config;
mod decide;
mod display;
mod doctor;
mod exec;
mod feishu;
mod init;
mod lessons;
mod mcp;
mod memory;
mod print;
mod replay;
mod report;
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
use cli::Cli;
use errand_pipe::{Exit, Fatal};
use errand_privacy::Place;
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
    let cli = || Cli::new(arguments);
    let Some(subcommand) = &arguments.subcommand else { return decide::run(cli()?) };
    match subcommand {
        // These five choose their own exit status.
        Subcommand::Chat => return chat::run(cli()?),
        Subcommand::Exec => return exec::run(cli()?),
        Subcommand::Tools => return tools::run(&cli()?),
        Subcommand::Doctor(own) => return doctor::run(&cli()?, own),
        Subcommand::PythonWorker => {
            let channel = arguments.channel("python", Place::OnMachine);
            return errand_channels::python::serve(arguments.configure(), channel);
        }
        Subcommand::Init(own) => init::run(arguments, own)?,
        Subcommand::Shell(own) => shell::run(arguments, own)?,
        Subcommand::Config { action } => config::run(arguments, action.as_ref())?,
        Subcommand::Serve(own) => serve::run(arguments, own)?,
        Subcommand::Mcp(own) => mcp::run(cli()?, own)?,
        Subcommand::Feishu { action } => feishu::run(&cli()?, action.as_ref())?,
        Subcommand::Sessions { action } => sessions::run(&cli()?, action.as_ref())?,
        Subcommand::Memory { action } => memory::run(&cli()?, action.as_ref())?,
        Subcommand::Skills { action } => skills::run(&cli()?, action.as_ref())?,
        Subcommand::Cache { action } => cache::run(&cli()?, action.as_ref())?,
        Subcommand::Replay(own) => replay::run(&cli()?, own)?,
        Subcommand::Teach(own) => teach::run(&cli()?, own)?,
        Subcommand::Lessons(own) => lessons::run(&cli()?, own)?,
        Subcommand::Report(own) => report::run(&cli()?, own)?,
    }
    Ok(Exit::Success)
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
