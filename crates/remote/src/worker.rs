//! Serving a router, whose requests have nothing to do with each other.
//!
//! Each decision is written as soon as it is ready, so that a stuck request delays no other. The line
//! `{"cancel": ID}` ends a request, whether it is in flight or waiting, with the error `cancelled`.

use std::collections::HashMap;
use std::sync::Arc;
use std::sync::mpsc::{Sender, channel};

use errand_command::{Decision, Event, Failure, Id, Request};
use errand_pipe::{Batch, Exit, Fatal, Lines};
use errand_text::tr;
use serde::Deserialize;
use tokio::runtime::Handle;
use tokio::sync::{Semaphore, oneshot};

use crate::agent::Agent;
use crate::batch::{Options, Piece, answer, runtime};

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Cancel {
    cancel: Id,
}

pub(crate) fn run(agent: Agent, mut batch: Batch, options: Options) -> Result<Exit, Fatal> {
    let runtime = runtime(options)?;
    let (pieces, ready) = channel();
    let handle = runtime.handle().clone();
    std::thread::spawn(move || feed(&Arc::new(agent), &handle, &pieces, options));
    let written = ready.iter().try_for_each(|piece| match piece {
        Piece::Text(id, text) => batch.aside(|output| output.json(&Event::Text { id, text })),
        Piece::Decision(decision) => batch.write(&decision),
    });
    runtime.shutdown_background();
    written.and_then(|()| batch.finish())
}

fn feed(agent: &Arc<Agent>, runtime: &Handle, pieces: &Sender<Piece>, options: Options) {
    let free_jobs = Arc::new(Semaphore::new(options.jobs));
    let mut unanswered: HashMap<Id, oneshot::Sender<()>> = HashMap::new();
    for line in Lines::new(std::io::stdin()) {
        let number = line.number;
        let text = line.into_text();
        if let Ok(Ok(Cancel { cancel })) = text.as_deref().map(serde_json::from_str) {
            unanswered.remove(&cancel).map(|request| request.send(()));
            continue;
        }
        let request = match text.and_then(|text| Request::from_line(&text, number)) {
            Ok(request) => request,
            Err(decision) => {
                pieces.send(Piece::Decision(decision)).ok();
                continue;
            }
        };
        let (cancel, cancelled) = oneshot::channel();
        unanswered.retain(|_, request| !request.is_closed());
        unanswered.extend(request.id.clone().map(|id| (id, cancel)));
        let (agent, free_jobs, pieces) =
            (Arc::clone(agent), Arc::clone(&free_jobs), pieces.clone());
        runtime.spawn(async move {
            let work = async {
                let _job = free_jobs.acquire().await;
                answer(&agent, &request, &pieces, options).await
            };
            let decision = tokio::select! {
                decision = work => decision,
                Ok(()) = cancelled => {
                    let message = tr!("the request was cancelled", "请求已取消");
                    Decision::error(Failure::new("cancelled", message)).answering(&request)
                }
            };
            pieces.send(Piece::Decision(Box::new(decision))).ok();
        });
    }
}
