//! Many requests in flight, with their answers in input order.
//!
//! One thread reads, and starts a request when a job is free. Each request gets a place in a bounded queue, so a slow
//! one holds up reading instead of piling answers up behind it. The main thread writes the places in turn.

use std::sync::Arc;
use std::sync::mpsc::{Receiver, Sender, SyncSender, channel, sync_channel};

use errand_command::{Decision, Event, Id, Request};
use errand_pipe::{Batch, Earlier, Exit, Fatal, Incoming};
use errand_text::tr;
use tokio::runtime::{Handle, Runtime};
use tokio::signal::unix::{SignalKind, signal};
use tokio::sync::Semaphore;

use crate::agent::Agent;

/// How many answers may wait for each job. More hides slow requests better, and loses more to `kill -9`.
const PLACES_PER_JOB: usize = 4;

#[derive(Clone, Copy)]
pub(crate) struct Options {
    pub jobs: usize,
    pub has_events: bool,
    pub can_resume: bool,
}

pub(crate) enum Piece {
    Text(Option<Id>, String),
    Decision(Box<Decision>),
}

enum Place {
    Answer(Receiver<Piece>),
    End(Result<(), Fatal>),
}

pub(crate) fn run(
    agent: Agent,
    requests: impl Iterator<Item = Incoming> + Send + 'static,
    earlier: Earlier,
    batch: Batch,
    options: Options,
) -> Result<Exit, Fatal> {
    let runtime = runtime(options)?;
    let (queue, places) =
        sync_channel(if options.jobs == 1 { 0 } else { options.jobs * PLACES_PER_JOB });
    let free_jobs = Arc::new(Semaphore::new(options.jobs));
    let agent = Arc::new(agent);
    if options.can_resume || options.jobs > 1 {
        runtime.spawn(wind_down_on_a_signal(
            Arc::clone(&agent),
            Arc::clone(&free_jobs),
            queue.clone(),
        ));
    }
    let feeder = Feeder { agent, runtime: runtime.handle().clone(), free_jobs, queue, options };
    std::thread::spawn(move || {
        let end = feeder.feed(requests, earlier);
        feeder.queue.send(Place::End(end)).ok();
    });
    let exit = write(&places, batch, options);
    runtime.shutdown_background();
    exit
}

pub(crate) fn runtime(options: Options) -> Result<Runtime, Fatal> {
    let mut builder = tokio::runtime::Builder::new_multi_thread();
    let runtime = builder.worker_threads(options.jobs.min(2)).enable_all().build();
    runtime.map_err(|error| Fatal::failed(error.to_string()))
}

/// Decides the request, and meanwhile sends its text to `pieces` if that is wanted.
pub(crate) async fn answer(
    agent: &Agent,
    request: &Request,
    pieces: &Sender<Piece>,
    options: Options,
) -> Decision {
    let tell = |text: &str| drop(pieces.send(Piece::Text(request.id.clone(), text.to_owned())));
    agent.decide(request, options.has_events.then_some(&tell)).await
}

struct Feeder {
    agent: Arc<Agent>,
    runtime: Handle,
    free_jobs: Arc<Semaphore>,
    queue: SyncSender<Place>,
    options: Options,
}

impl Feeder {
    fn feed(
        &self,
        requests: impl Iterator<Item = Incoming>,
        mut earlier: Earlier,
    ) -> Result<(), Fatal> {
        for incoming in requests {
            let incoming =
                earlier.answer(&incoming)?.map_or(incoming, |decision| Err(Box::new(decision)));
            let job = self
                .runtime
                .block_on(Arc::clone(&self.free_jobs).acquire_owned())
                .map_err(|_| interrupted())?;
            let (pieces, place) = channel();
            if self.queue.send(Place::Answer(place)).is_err() {
                break;
            }
            let (agent, options) = (Arc::clone(&self.agent), self.options);
            self.runtime.spawn(async move {
                let decision = match incoming {
                    Ok(request) => Box::new(answer(&agent, &request, &pieces, options).await),
                    Err(decision) => decision,
                };
                pieces.send(Piece::Decision(decision)).ok();
                drop(job);
            });
        }
        Ok(())
    }
}

fn interrupted() -> Fatal {
    Fatal::failed(tr!("interrupted", "已中断")).hint(tr!(
        "to carry on, run it again with --resume and the output file",
        "要继续，请加上 --resume 和输出文件再次运行"
    ))
}

/// Requests in flight are already being paid for, so the first Ctrl-C waits for their answers. The second does not.
async fn wind_down_on_a_signal(
    agent: Arc<Agent>,
    free_jobs: Arc<Semaphore>,
    queue: SyncSender<Place>,
) {
    let Ok(mut interrupt) = signal(SignalKind::interrupt()) else { return };
    interrupt.recv().await;
    free_jobs.close();
    agent.stop_sending();
    errand_pipe::warn(&tr!(
        "finishing the requests in flight; press Ctrl-C again to stop now",
        "正在完成已发出的请求；再按一次 Ctrl-C 立即停止"
    ));
    // The feeder may be waiting for input that never comes.
    std::thread::spawn(move || queue.send(Place::End(Err(interrupted()))).ok());
    interrupt.recv().await;
    std::process::exit(130);
}

fn write(places: &Receiver<Place>, mut batch: Batch, options: Options) -> Result<Exit, Fatal> {
    while let Ok(place) = places.recv() {
        match place {
            Place::Answer(pieces) => write_answer(&pieces, &mut batch, options)?,
            Place::End(end) => return end.and_then(|()| batch.finish()),
        }
    }
    batch.finish()
}

fn write_answer(
    pieces: &Receiver<Piece>,
    batch: &mut Batch,
    options: Options,
) -> Result<(), Fatal> {
    let mut is_mid_line = false;
    for piece in pieces {
        match piece {
            Piece::Text(id, text) => batch.aside(|output| {
                is_mid_line = !output.is_json();
                if output.is_json() {
                    output.json(&Event::Text { id, text })
                } else {
                    output.fragment(&text)
                }
            })?,
            Piece::Decision(mut decision) => {
                if is_mid_line {
                    batch.aside(|output| output.text(""))?;
                    // A person has just read the reply. Only the file of `--resume` still needs it.
                    decision.reply.take_if(|_| !options.can_resume);
                }
                return batch.write(&decision);
            }
        }
    }
    Err(Fatal::failed(tr!("a request ended without a decision", "有一个请求没有产生决策就结束了")))
}
