//! Requests as they arrive. Those that are waiting go to the students together.

use std::collections::VecDeque;
use std::sync::Arc;
use std::sync::mpsc::{Receiver, sync_channel};

use errand_command::{Catalogue, Decision, Failure, Request, Tool};
use errand_pipe::{Catalogues, Incoming};

use crate::taught::{LocalCut, Reply, Students};

/// The most requests that the students see at once.
const MOST_TOGETHER: usize = 32;

type Tools = Result<Arc<Catalogue>, Failure>;

pub enum Arrival {
    Answered(Box<Decision>),
    /// It is for the small model.
    Passed(Box<Request>, Tools, Option<LocalCut>),
}

/// Lines that are being read, on a thread of their own, each request with its tools.
pub struct Lines(Receiver<Line>);

type Line = Result<(Request, Tools), Box<Decision>>;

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
}

pub struct Intake<'a> {
    lines: Lines,
    students: Students<'a>,
    ready: VecDeque<Arrival>,
}

impl<'a> Intake<'a> {
    pub fn new(lines: Lines, students: Students<'a>) -> Self {
        Self { lines, students, ready: VecDeque::new() }
    }

    /// The next line, unless the input has ended.
    pub fn wait(&mut self) -> Option<Arrival> {
        if self.ready.is_empty() {
            let first = self.lines.0.recv().ok()?;
            self.take_in(Some(first));
        }
        self.ready.pop_front()
    }

    /// The next line, if it is here already.
    pub fn take(&mut self) -> Option<Arrival> {
        self.is_waiting().then(|| self.ready.pop_front())?
    }

    pub fn is_waiting(&mut self) -> bool {
        if self.ready.is_empty() {
            self.take_in(None);
        }
        !self.ready.is_empty()
    }

    fn take_in(&mut self, first: Option<Line>) {
        let lines = first.into_iter().chain(self.lines.0.try_iter()).take(MOST_TOGETHER);
        let lines: Vec<_> = lines.collect();
        let mut replies = Vec::new();
        let requests: Vec<_> = lines.iter().flatten().collect();
        for run in requests.chunk_by(|left, right| are_same(&left.1, &right.1)) {
            let requests: Vec<&Request> = run.iter().map(|(request, _)| request).collect();
            replies.extend(self.students.ask(&requests, &run[0].1));
        }
        let mut replies = replies.into_iter();
        self.ready.extend(lines.into_iter().filter_map(|line| match line {
            Err(refusal) => Some(Arrival::Answered(refusal)),
            Ok((request, tools)) => Some(match replies.next()? {
                Reply::Answered(decision) => Arrival::Answered(decision),
                Reply::Passed(cut) => Arrival::Passed(Box::new(request), tools, cut),
            }),
        }));
    }
}

fn are_same(left: &Tools, right: &Tools) -> bool {
    matches!((left, right), (Ok(left), Ok(right)) if Arc::ptr_eq(left, right))
}
