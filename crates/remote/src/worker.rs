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
use tokio::sync::oneshot;

use crate::batch::{Jobs, Piece};

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Cancel {
    cancel: Id,
}

pub(crate) fn run(jobs: Arc<Jobs>, mut batch: Batch) -> Result<Exit, Fatal> {
    let (pieces, ready) = channel();
    std::thread::spawn(move || feed(&jobs, &pieces));
    ready.iter().try_for_each(|piece| match piece {
        Piece::Text(id, text) => batch.aside(|output| output.json(&Event::Text { id, text })),
        Piece::Decision(decision) => batch.write(&decision),
    })?;
    batch.finish()
}

fn feed(jobs: &Arc<Jobs>, pieces: &Sender<Piece>) {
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
        let (shared, pieces) = (Arc::clone(jobs), pieces.clone());
        jobs.runtime.spawn(async move {
            let work = async {
                let _job = shared.free.acquire().await;
                shared.answer(&request, &pieces).await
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
