//! Many requests in flight, with their answers in input order.
//!
//! One thread reads, and starts a request when a job is free. Each request gets a place in a bounded queue, so a slow
//! one holds up reading instead of piling answers up behind it. The main thread writes the places in turn.

use std::sync::Arc;
use std::sync::mpsc::{Receiver, Sender, SyncSender, channel, sync_channel};

use errand_command::{Decision, Event, Id, Request};
use errand_pipe::{Batch, Earlier, Exit, Fatal, Incoming};
use errand_text::tr;
use tokio::runtime::Handle;
use tokio::signal::unix::{SignalKind, signal};
use tokio::sync::Semaphore;

use crate::agent::Agent;

/// How many answers may wait for each job. More hides slow requests better, and loses more to `kill -9`.
const PLACES_PER_JOB: usize = 4;

/// What all the requests in flight share.
pub(crate) struct Jobs {
    pub agent: Agent,
    pub runtime: Handle,
    pub count: usize,
    pub free: Arc<Semaphore>,
    pub has_events: bool,
    pub can_resume: bool,
}

impl Jobs {
    /// Decides the request, and meanwhile sends its text to `pieces` if that is wanted.
    pub(crate) async fn answer(&self, request: &Request, pieces: &Sender<Piece>) -> Decision {
        let tell = |text: &str| drop(pieces.send(Piece::Text(request.id.clone(), text.to_owned())));
        self.agent.decide(request, self.has_events.then_some(&tell)).await
    }
}

pub(crate) enum Piece {
    Text(Option<Id>, String),
    Decision(Box<Decision>),
}

enum Queued {
    Answer(Receiver<Piece>),
    End(Result<(), Fatal>),
}

pub(crate) fn run(
    jobs: Arc<Jobs>,
    requests: impl Iterator<Item = Incoming> + Send + 'static,
    earlier: Earlier,
    mut batch: Batch,
) -> Result<Exit, Fatal> {
    let Jobs { count, can_resume, .. } = *jobs;
    let (queue, places) = sync_channel(if count == 1 { 0 } else { count * PLACES_PER_JOB });
    if can_resume || count > 1 {
        jobs.runtime.spawn(wind_down_on_a_signal(Arc::clone(&jobs), queue.clone()));
    }
    std::thread::spawn(move || {
        queue.send(Queued::End(feed(&jobs, requests, earlier, &queue))).ok()
    });
    for place in &places {
        match place {
            Queued::Answer(pieces) => write_answer(&pieces, &mut batch, can_resume)?,
            Queued::End(end) => return end.and_then(|()| batch.finish()),
        }
    }
    batch.finish()
}

fn feed(
    jobs: &Arc<Jobs>,
    requests: impl Iterator<Item = Incoming>,
    mut earlier: Earlier,
    queue: &SyncSender<Queued>,
) -> Result<(), Fatal> {
    for incoming in requests {
        let incoming = earlier.answer(&incoming)?.map_or(incoming, |line| Err(Box::new(line)));
        let job = jobs.runtime.block_on(Arc::clone(&jobs.free).acquire_owned());
        let job = job.map_err(|_| interrupted())?;
        let (pieces, place) = channel();
        if queue.send(Queued::Answer(place)).is_err() {
            break;
        }
        let shared = Arc::clone(jobs);
        jobs.runtime.spawn(async move {
            let decision = match incoming {
                Ok(request) => Box::new(shared.answer(&request, &pieces).await),
                Err(decision) => decision,
            };
            pieces.send(Piece::Decision(decision)).ok();
            drop(job);
        });
    }
    Ok(())
}

fn interrupted() -> Fatal {
    Fatal::failed(tr!("interrupted", "已中断")).hint(tr!(
        "to carry on, run it again with --resume and the output file",
        "要继续，请加上 --resume 和输出文件再次运行"
    ))
}

/// Requests in flight are already being paid for, so the first Ctrl-C waits for their answers. The second does not.
async fn wind_down_on_a_signal(jobs: Arc<Jobs>, queue: SyncSender<Queued>) {
    let Ok(mut interrupt) = signal(SignalKind::interrupt()) else { return };
    interrupt.recv().await;
    jobs.free.close();
    jobs.agent.stop_sending();
    errand_pipe::warn(&tr!(
        "finishing the requests in flight; press Ctrl-C again to stop now",
        "正在完成已发出的请求；再按一次 Ctrl-C 立即停止"
    ));
    // The reading thread may be waiting for input that never comes.
    std::thread::spawn(move || queue.send(Queued::End(Err(interrupted()))).ok());
    interrupt.recv().await;
    std::process::exit(130);
}

fn write_answer(
    pieces: &Receiver<Piece>,
    batch: &mut Batch,
    can_resume: bool,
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
                    decision.reply.take_if(|_| !can_resume);
                }
                return batch.write(&decision);
            }
        }
    }
    Err(Fatal::failed(tr!("a request ended without a decision", "有一个请求没有产生决策就结束了")))
}
