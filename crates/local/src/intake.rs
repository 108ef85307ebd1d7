//! Requests as they arrive.

use std::sync::Arc;
use std::sync::mpsc::{Receiver, sync_channel};

use errand_command::{Catalogue, Decision, Failure, Request, Tool};
use errand_pipe::{Catalogues, Incoming};

/// The most requests that a student sees at once.
const MOST_TOGETHER: usize = 32;

pub type Tools = Result<Arc<Catalogue>, Failure>;

/// Lines that are being read, on a thread of their own, each request with its tools.
pub struct Lines(Receiver<Line>);

/// A request, or the answer to a line that is none.
pub type Line = Result<(Request, Tools), Box<Decision>>;

fn with_tools(request: Request, catalogues: &Catalogues) -> (Request, Tools) {
    let tools = catalogues.for_request(&request);
    (request, tools)
}

impl Lines {
    pub fn read(
        requests: impl Iterator<Item = Incoming> + Send + 'static,
        catalogues: Catalogues,
    ) -> Self {
        Self::of(requests.map(move |line| Ok(with_tools(line?, &catalogues))))
    }

    /// The router sends its catalogue as a list on a line of its own, at first and when it changes.
    /// It has checked every schema, so here each is compiled only when a call needs it.
    pub fn from_router() -> Self {
        let mut catalogues = Catalogues::new(Catalogue::default(), None);
        Self::of(errand_pipe::Lines::new(std::io::stdin()).filter_map(move |line| {
            if let Ok(Ok(tools)) = line.text.as_deref().map(serde_json::from_str::<Vec<Arc<Tool>>>)
            {
                // The first schema takes far the longest, and can be compiled while the model reads.
                let first = tools.first().cloned();
                std::thread::spawn(move || first.map(|tool| tool.check()));
                catalogues = Catalogues::new(tools.into_iter().collect(), None);
                return None;
            }
            let number = line.number;
            let request = line.into_text().and_then(|text| Request::from_line(&text, number));
            Some(request.map(|request| with_tools(request, &catalogues)))
        }))
    }

    fn of(mut lines: impl Iterator<Item = Line> + Send + 'static) -> Self {
        let (sender, receiver) = sync_channel(MOST_TOGETHER);
        std::thread::spawn(move || {
            // The first look at the clock lists the system's time zones. Here it delays nothing.
            Request::default().clock();
            lines.try_for_each(|line| sender.send(line).ok())
        });
        Self(receiver)
    }

    /// The next line, unless the input has ended.
    pub fn wait(&self) -> Option<Line> {
        self.0.recv().ok()
    }

    /// The next line, if it is here already.
    pub fn take(&self) -> Option<Line> {
        self.0.try_recv().ok()
    }

    /// The next line, and those that are waiting behind it.
    pub fn batch(&self) -> Option<Vec<Line>> {
        Some([self.wait()?].into_iter().chain(self.0.try_iter()).take(MOST_TOGETHER).collect())
    }
}
