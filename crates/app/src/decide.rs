//! `agent-route` with no subcommand: requests in, decisions out.

use std::io::IsTerminal;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use errand_channels::{Assistant, Commands, Decided, Message, Session};
use errand_command::{Decision, Event, Failure, Request, Status};
use errand_pipe::{Batch, Earlier, Exit, Fatal, Lines};
use errand_privacy::Place;
use errand_route::OnText;
use errand_runtime::{Cancellation, Terminal};

use crate::Cli;
use crate::exec::exit_if_interrupted;
use crate::print::Printer;

/// Decisions and events share stdout.
type SharedBatch = Arc<Mutex<Option<Batch>>>;

fn locked(batch: &SharedBatch) -> MutexGuard<'_, Option<Batch>> {
    batch.lock().unwrap_or_else(PoisonError::into_inner)
}

struct Filter {
    assistant: Arc<Assistant>,
    session: Session,
    commands: Commands,
    cancellation: Cancellation,
    on_text: Option<OnText>,
    terminal: Terminal,
    batch: SharedBatch,
    /// With `--print`, it writes in the place of the batch.
    printer: Option<Printer>,
    /// The last request got no command and no reply.
    is_unanswered: bool,
}

fn write_events(batch: SharedBatch) -> OnText {
    Arc::new(move |request, text| {
        let event = Event::Text { id: request.id.clone(), text: text.to_owned() };
        // If stdout has failed, writing the decision will say so.
        locked(&batch).as_mut().map(|batch| batch.aside(|output| output.json(&event)));
    })
}

pub(crate) fn run(Cli { arguments, config, output }: Cli) -> Result<Exit, Fatal> {
    let runs = arguments.run || arguments.running.dry_run;
    let jobs = config.settings.remote.jobs.get();
    let streams = arguments.events && output.is_json();
    let mut channel = arguments.channel("agent-route", Place::OnMachine);
    channel.is_first_hand = true;
    channel.runs = runs || arguments.print;
    channel.deciders.stream = streams;
    channel.shows_prompts = arguments.show_prompt;
    let assistant = Assistant::new(config, channel)?;
    let (batch, earlier) = Batch::start(&arguments.bulk, output, arguments.request.is_none())?;
    let batch = Arc::new(Mutex::new(Some(batch)));

    // What one line runs can change how the next is decided, so running reads ahead only when
    // asked to.
    let enters_scenes =
        || assistant.router().catalogue().tools().iter().any(|tool| tool.enters_scene.is_some());
    let is_stream = arguments.request.is_none() && !std::io::stdin().is_terminal();
    let is_stream = is_stream && arguments.session.is_none() && !arguments.show_prompt;
    let reads_ahead = is_stream && !arguments.print && (!runs || (jobs > 1 && !enters_scenes()));
    let mut filter = Filter {
        session: arguments.open_session(&assistant),
        printer: arguments.print.then(|| Printer::new(arguments, assistant.router())),
        is_unanswered: false,
        assistant,
        commands: if runs { Commands::Run } else { Commands::Propose },
        cancellation: if runs { Cancellation::by_signals() } else { Cancellation::default() },
        on_text: streams.then(|| write_events(Arc::clone(&batch))),
        terminal: Terminal::default(),
        batch,
    };
    let result = match reads_ahead {
        true => filter.overlapped(earlier),
        false => filter.in_turn(arguments.request.clone(), earlier),
    };
    filter.assistant.close();
    result?;
    let exit = locked(&filter.batch).take().map_or(Ok(Exit::Success), Batch::finish)?;
    let exit = exit.max(filter.printer.as_ref().map_or(exit, |printer| printer.exit));
    // `&&` must not carry on as if the work were done. In a file of requests, each line has its own status.
    let was_wanted = arguments.request.is_some() && (arguments.run || arguments.print);
    Ok(if was_wanted && filter.is_unanswered { exit.max(Exit::Declined) } else { exit })
}

impl Filter {
    fn in_turn(&mut self, argument: Option<String>, mut earlier: Earlier) -> Result<(), Fatal> {
        for incoming in errand_pipe::requests(argument) {
            let line = match (earlier.answer(&incoming)?, incoming) {
                (Some(decision), _) => decision,
                (None, Err(refusal)) => *refusal,
                (None, Ok(request)) => self.turn(request, None)?,
            };
            self.write(&line)?;
        }
        Ok(())
    }

    fn overlapped(&mut self, earlier: Earlier) -> Result<(), Fatal> {
        let caller = self.session.caller(&self.message(Request::default()));
        let router = Arc::clone(self.assistant.router());
        for routed in router.decide_all(Lines::new(std::io::stdin()), earlier, caller) {
            let routed = routed?;
            let line = match routed.request {
                Some(request) => self.turn(request, Some(Decided::Here(routed.decision)))?,
                None => routed.decision,
            };
            self.write(&line)?;
        }
        Ok(())
    }

    fn message<'a>(&self, request: Request) -> Message<'a> {
        let mut message = Message::new(request, self.commands);
        message.cancellation = self.cancellation.clone();
        message.on_text = self.on_text.clone();
        message
    }

    fn turn(&mut self, mut request: Request, decided: Option<Decided>) -> Result<Decision, Fatal> {
        request.commands_only |= self.printer.is_some();
        let mut fault = None;
        // `--resume` knows of commands before they run, so that it never runs one twice.
        let mut will_run = |decision: &Decision| {
            let noted = locked(&self.batch).as_mut().map(|batch| batch.will_run(decision));
            let failure = |fatal: Fatal| Failure::new("cannot_write", &fault.insert(fatal).message);
            noted.unwrap_or(Ok(())).map_err(failure)
        };
        let mut message = self.message(request);
        message.decided = decided;
        if !self.assistant.channel().flags.dry_run {
            message.before_running = Some(&mut will_run);
        }
        let line = self.session.turn(message, &mut self.terminal).into_inner();
        fault.map_or(Ok(line), Err)
    }

    fn write(&mut self, line: &Decision) -> Result<(), Fatal> {
        self.is_unanswered = line.status == Status::Declined;
        let written =
            locked(&self.batch).as_mut().map_or(Ok(()), |batch| match &mut self.printer {
                Some(printer) => batch.aside(|output| {
                    printer.print(line, output).map(|is_printed| self.is_unanswered &= !is_printed)
                }),
                None => batch.write(line),
            });
        exit_if_interrupted(&self.assistant, &self.cancellation);
        written
    }
}
