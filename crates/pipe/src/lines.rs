//! Reading lines of bounded size, in whatever encoding they were saved.

use std::io::{self, BufRead, Read};

use errand_command::{Decision, Failure, MAX_LINE_BYTES};
use errand_text::{TextReader, tr};

use crate::Fatal;

/// A line that is not blank, without its line end.
#[derive(Debug, PartialEq, Eq)]
pub struct Line {
    /// From 1, counting blank lines too.
    pub number: u64,
    pub text: Result<String, Failure>,
}

impl Line {
    /// The text, or the `error` decision for a line that has none.
    pub fn into_text(self) -> Result<String, Box<Decision>> {
        self.text.map_err(|failure| {
            let mut decision = Decision::error(failure);
            decision.id = Some(self.number.into());
            Box::new(decision)
        })
    }
}

/// The lines of a reader. It never waits for more than a line before giving it, so it suits a co-process.
pub struct Lines<R> {
    unread: Option<R>,
    reader: Option<TextReader<R>>,
    number: u64,
}

impl<R: Read> Lines<R> {
    pub fn new(reader: R) -> Self {
        Self { unread: Some(reader), reader: None, number: 0 }
    }

    /// Whether more input has already arrived.
    pub fn has_buffered(&self) -> bool {
        self.reader.as_ref().is_some_and(|reader| !reader.bytes.buffer().is_empty())
    }

    /// The next line, even a blank one. Past the limit, bytes are counted and dropped.
    fn read_line(&mut self) -> io::Result<Option<Result<String, Failure>>> {
        if let Some(unread) = self.unread.take() {
            self.reader = Some(TextReader::new(unread)?);
        }
        let Some(reader) = &mut self.reader else { return Ok(None) };
        let number = self.number;
        let limit = MAX_LINE_BYTES + 4;
        let mut bytes = Vec::new();
        let mut length = reader.bytes.by_ref().take(limit as u64).read_until(b'\n', &mut bytes)?;
        if length == limit && !bytes.ends_with(b"\n") {
            length += reader.bytes.skip_until(b'\n')?;
        }
        if length > MAX_LINE_BYTES + 1 {
            let message = tr!(
                "line {number} has {length} bytes, over the limit of 32 MiB; send less",
                "第 {number} 行有 {length} 字节，超过 32 MiB 的上限；请减少内容"
            );
            return Ok(Some(Err(Failure::new("line_too_long", message))));
        }
        let text = reader.text(&bytes).and_then(|mut text| {
            // Read as one line, a file of such requests would become a single sentence.
            if text.trim_end().contains('\r') {
                return Err(tr!(
                    "line {number} has a carriage return in it; save the file with LF or CRLF line ends",
                    "第 {number} 行中间有回车符；请用 LF 或 CRLF 换行保存文件"
                ));
            }
            text.truncate(text.trim_end_matches(['\r', '\n']).len());
            Ok(text)
        });
        Ok((length > 0).then(|| text.map_err(|message| Failure::new("bad_encoding", message))))
    }
}

impl<R: Read> Iterator for Lines<R> {
    type Item = Line;

    fn next(&mut self) -> Option<Line> {
        loop {
            self.number += 1;
            let text = self.read_line().transpose()?.unwrap_or_else(|error| {
                self.reader = None;
                Err(Failure::new("read_failed", cannot_read(&error)))
            });
            if !text.as_ref().is_ok_and(|text| text.trim().is_empty()) {
                return Some(Line { number: self.number, text });
            }
        }
    }
}

fn cannot_read(error: &io::Error) -> String {
    tr!("cannot read the input: {error}", "无法读取输入：{error}")
}

/// All of stdin, up to the limit of one line. UTF-16 comes as UTF-8, and anything else as it is.
pub fn read_whole_stdin() -> Result<Result<Vec<u8>, Failure>, Fatal> {
    let mut bytes = Vec::new();
    TextReader::new(io::stdin())
        .and_then(|reader| reader.bytes.take(MAX_LINE_BYTES as u64 + 1).read_to_end(&mut bytes))
        .map_err(|error| Fatal::failed(cannot_read(&error)))?;
    if bytes.len() > MAX_LINE_BYTES {
        let message = tr!("the input is over the limit of 32 MiB", "输入超过 32 MiB 的上限");
        return Ok(Err(Failure::new("input_too_large", message)));
    }
    Ok(Ok(bytes))
}

#[cfg(test)]
mod tests {
    use super::*;

    fn read(bytes: &[u8]) -> Vec<(u64, Result<String, String>)> {
        Lines::new(bytes)
            .map(|line| (line.number, line.text.map_err(|failure| failure.code)))
            .collect()
    }

    #[test]
    fn encodings_and_line_ends() {
        // 上 is U+4E0A: one of its bytes in UTF-16 is a line feed.
        let text = "\u{feff}one\r\n\r\n  \n上 two";
        let little: Vec<u8> = text.encode_utf16().flat_map(u16::to_le_bytes).collect();
        let big: Vec<u8> = text.encode_utf16().flat_map(u16::to_be_bytes).collect();
        for bytes in [text.as_bytes(), &little, &big] {
            assert_eq!(read(bytes), [(1, Ok("one".into())), (4, Ok("上 two".into()))]);
        }
    }

    #[test]
    fn a_short_first_line_is_given_without_waiting_for_more() {
        let (reader, mut writer) = io::pipe().unwrap();
        io::Write::write_all(&mut writer, b"y\n").unwrap();
        assert_eq!(Lines::new(reader).next().unwrap().text, Ok("y".into()));
    }

    #[test]
    fn lines_that_end_in_a_bare_carriage_return_are_not_run_together() {
        assert_eq!(read(b"one\rtwo\r"), [(1, Err("bad_encoding".into()))]);
    }

    #[test]
    fn the_line_after_a_bad_one_is_served() {
        let bytes =
            [b"caf\xe9\n".as_slice(), &vec![b'x'; MAX_LINE_BYTES + 9], b"\nnext\n"].concat();
        assert_eq!(
            read(&bytes),
            [
                (1, Err("bad_encoding".into())),
                (2, Err("line_too_long".into())),
                (3, Ok("next".into()))
            ]
        );
    }
}
