//! Lines that their writer did not mean to be acted on.

use std::fs::File;
use std::io::{self, Read};
use std::path::Path;

use errand_command::{Decision, Request};
use errand_text::line::{block_comment_end, is_comment};

use crate::{Line, Lines};

/// The lines of a file, or of stdin for `-`, less blank ones and comments.
pub fn file_lines(file: &Path) -> io::Result<impl Iterator<Item = Line> + use<>> {
    let reader: Box<dyn Read> =
        if file == Path::new("-") { Box::new(io::stdin()) } else { Box::new(File::open(file)?) };
    let mut comments = Comments::default();
    Ok(Lines::new(reader).filter(move |line| !comments.includes(line)))
}

/// Follows the comments of one stream, some of which go on over several lines.
#[derive(Debug, Default)]
pub struct Comments {
    awaited_end: Option<&'static str>,
}

impl Comments {
    /// Whether the stream's next line is a comment.
    pub fn includes(&mut self, line: &Line) -> bool {
        let Ok(text) = &line.text else { return false };
        let is_within_block = self.awaited_end.is_some();
        self.awaited_end =
            self.awaited_end.or(block_comment_end(text)).filter(|end| !text.contains(end));
        is_within_block || is_comment(text)
    }

    /// The stream's next line, or else the decision that answers a comment.
    pub fn pass(&mut self, line: Line) -> Result<Line, Box<Decision>> {
        if !self.includes(&line) {
            return Ok(line);
        }
        let number = line.number;
        Err(Request::comment(&line.into_text()?, number))
    }
}
