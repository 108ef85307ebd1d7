//! From lines to requests.
//!
//! JSON that is laid out over several lines is refused line by line. A line from its middle can
//! look like a sentence or a request, while the `private` that covers it is on another.

use std::io::{self, IsTerminal, Read};

use errand_command::{Decision, Request};
use errand_text::line::{is_json_piece, json_tokens};
use errand_text::tr;

use crate::{Comments, Line, Lines};

/// A request, or the decision that already answers its line.
pub type Incoming = Result<Request, Box<Decision>>;

/// The request given as an argument, which is always plain text, or else those on stdin.
pub fn requests(argument: Option<String>) -> Box<dyn Iterator<Item = Incoming> + Send> {
    if let Some(text) = argument {
        return Box::new(std::iter::once(Request::new(text).checked(1)));
    }
    if io::stdin().is_terminal() && io::stderr().is_terminal() {
        let hint =
            tr!("Type one request a line. Ctrl-D ends.", "每行输入一个请求，按 Ctrl-D 结束。");
        eprintln!("{hint}");
    }
    Box::new(Requests::new(Lines::new(io::stdin())))
}

/// One [`Incoming`] for each line, given as soon as the line has been read.
pub struct Requests<R> {
    lines: Lines<R>,
    comments: Comments,
    open: Option<OpenJson>,
}

impl<R: Read> Requests<R> {
    pub fn new(lines: Lines<R>) -> Self {
        Self { lines, comments: Comments::default(), open: None }
    }

    /// Whether more input has already arrived.
    pub fn has_buffered(&self) -> bool {
        self.lines.has_buffered()
    }

    fn read(&mut self, line: Line) -> Incoming {
        let number = line.number;
        let open = self.open.take().filter(|open| open.last_number + 1 == number);
        self.open = open.map(|open| OpenJson { last_number: number, ..open });
        let text = self.comments.pass(line)?.into_text()?;
        if let Some(open) = self.open.take().filter(|open| open.goes_on_with(&text)) {
            self.open = OpenJson { is_certain: true, ..open }.after(&text);
            return Err(Request::json_piece(number));
        }
        let incoming = Request::from_line(&text, number);
        if incoming.is_err() && (text.trim_start().starts_with('{') || is_json_piece(&text)) {
            self.open = OpenJson { last_number: number, ..OpenJson::default() }.after(&text);
        }
        incoming
    }
}

impl<R: Read> Iterator for Requests<R> {
    type Item = Incoming;

    fn next(&mut self) -> Option<Incoming> {
        self.lines.next().map(|line| self.read(line))
    }
}

/// JSON that earlier lines began and did not end. A blank line ends it too.
#[derive(Clone, Default)]
struct OpenJson {
    brackets: Vec<u8>,
    is_in_string: bool,
    /// The last line ended in `[` or `,`.
    awaits_item: bool,
    /// It has gone on for a second line, so it is not just one line that was cut short.
    is_certain: bool,
    last_number: u64,
}

impl OpenJson {
    /// What is still open after one more line.
    fn after(mut self, text: &str) -> Option<Self> {
        let mut is_escaped = false;
        for byte in text.bytes() {
            match byte {
                _ if is_escaped => is_escaped = false,
                b'\\' => is_escaped = true,
                b'"' => self.is_in_string = !self.is_in_string,
                b'[' | b'{' if !self.is_in_string => self.brackets.push(byte),
                b']' | b'}' if !self.is_in_string => drop(self.brackets.pop()),
                _ => {}
            }
        }
        self.awaits_item = text.trim_end().ends_with(['[', ',']);
        (!self.brackets.is_empty()).then_some(self)
    }

    fn goes_on_with(&self, text: &str) -> bool {
        if text.starts_with('{') {
            return self.awaits_item && self.brackets.last() == Some(&b'[');
        }
        self.is_certain
            || text.starts_with([' ', '\t'])
            || text.trim_end().ends_with(',')
            || is_json_piece(text)
            || json_tokens(text).is_some()
            || (self.is_in_string && text.matches('"').count() % 2 == 1)
            || self.clone().after(text).is_none()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// For each line: `r` for a request, `c` for a comment and `e` for an error.
    fn kinds(text: &str) -> String {
        let kind = |incoming: Incoming| match incoming {
            Ok(_) => 'r',
            Err(decision) if decision.error.is_some() => 'e',
            Err(_) => 'c',
        };
        Requests::new(Lines::new(text.as_bytes())).map(kind).collect()
    }

    #[test]
    fn no_line_of_laid_out_json_is_a_request_and_the_line_after_it_is() {
        let table = [
            ("{\n  \"input\": \"x\",\n  \"n\": [\n    1\n  ]\n}\ndim", "eeeeeer"),
            ("[\n\"dim\",\n\"wipe\"\n]\n\"dim\"", "eeeer"),
            ("[\n{\"input\": \"a\"},\n{\"input\": \"b\"}\n]\n{\"input\": \"c\"}", "eeeer"),
            ("{\"private\": true, \"history\": [\n  {\"input\": \"a\"}\n]}\ndim", "eeer"),
            ("{\n\"input\": \"one\ntwo\nthree\"\n}\ndim", "eeeeer"),
            ("{\"input\": \"one\ntwo\", \"private\": true}\ndim", "eer"),
            ("{\n  // why\n  input: 'x'\n}\ndim", "eceer"),
            ("{\n\"input\": \"x\",\ndim\n\ndim", "eeer"),
        ];
        for (text, expected) in table {
            assert_eq!(kinds(text), expected, "{text}");
        }
    }

    #[test]
    fn a_line_that_was_cut_short_costs_only_itself() {
        for cut in ["{", "{\"input\":", "{\"input\": \"dim", "{\"input\": \"x\","] {
            for next in ["dim", "say \"hi\"", "{\"input\": \"dim\"}"] {
                assert_eq!(kinds(&format!("{cut}\n{next}\ndim")), "err", "{cut} {next}");
            }
        }
    }

    #[test]
    fn a_block_comment_covers_its_lines_and_a_fence_does_not() {
        assert_eq!(kinds("/*\ndim\n*/\ndim\n<!-- a -->\n```\ndim\n```"), "cccrccrc");
    }
}
