//! Bytes to text, for files as editors and shells really save them.

use std::io::{self, BufRead, BufReader, Chain, Read};
use std::path::Path;

use encoding_rs_io::{DecodeReaderBytes, DecodeReaderBytesBuilder};

use crate::tr;

const UTF8_MARK: &[u8] = b"\xef\xbb\xbf";
const BUFFER_BYTES: usize = 1 << 16;

type Marked<R> = Chain<&'static [u8], BufReader<R>>;

/// A stream of UTF-8, or of UTF-16 with a byte order mark, as UTF-8 with none.
///
/// UTF-8 passes through unchecked, so that one bad line can be refused alone.
pub struct TextReader<R> {
    pub bytes: BufReader<DecodeReaderBytes<Marked<R>, Vec<u8>>>,
    is_utf16: bool,
}

impl<R: Read> TextReader<R> {
    /// Waits for the first bytes.
    pub fn new(reader: R) -> io::Result<Self> {
        let mut reader = BufReader::with_capacity(BUFFER_BYTES, reader);
        // A stream with no mark is given one. The decoder would wait for three bytes to look for it,
        // and a co-process may send a shorter line.
        let is_utf16 = matches!(reader.fill_buf()?, [0xfe | 0xff, 0xfe | 0xff, ..]);
        let mark = if is_utf16 { b"" } else { UTF8_MARK };
        let decoder = DecodeReaderBytesBuilder::new()
            .utf8_passthru(true)
            .strip_bom(true)
            .build(mark.chain(reader));
        Ok(Self { bytes: BufReader::with_capacity(BUFFER_BYTES, decoder), is_utf16 })
    }

    /// The text of bytes that were read from here, or a message that says why they are not text.
    pub fn text(&self, bytes: &[u8]) -> Result<String, String> {
        // UTF-16 with no mark often is valid UTF-8, with a NUL beside each letter.
        let is_bad =
            |one: char| one == '\0' || (self.is_utf16 && one == char::REPLACEMENT_CHARACTER);
        let at = match std::str::from_utf8(bytes) {
            Err(error) => error.valid_up_to(),
            Ok(text) => match text.find(is_bad) {
                Some(at) => at,
                // Files that were joined have a mark at the start of each.
                None => return Ok(text.trim_start_matches('\u{feff}').to_owned()),
            },
        };
        Err(tr!(
            "the text is neither UTF-8 nor UTF-16 with a byte order mark (near byte {at}); save it as UTF-8, or convert it with iconv",
            "文本既不是 UTF-8，也不是带字节序标记的 UTF-16（第 {at} 字节附近）；请另存为 UTF-8，或用 iconv 转换"
        ))
    }
}

/// The text of a whole file's bytes, in UTF-8, or in UTF-16 with a byte order mark.
pub fn decode(bytes: &[u8]) -> Result<String, String> {
    let mut reader = TextReader::new(bytes).map_err(|error| error.to_string())?;
    let mut utf8 = Vec::new();
    reader.bytes.read_to_end(&mut utf8).map_err(|error| error.to_string())?;
    reader.text(&utf8)
}

/// Reads and decodes a text file of at most `limit` bytes.
pub fn read_text(path: &Path, limit: u64) -> io::Result<String> {
    let mut bytes = Vec::new();
    std::fs::File::open(path)?.take(limit + 1).read_to_end(&mut bytes)?;
    if bytes.len() as u64 > limit {
        let message =
            tr!("the file is over the limit of {limit} bytes", "文件超过 {limit} 字节的上限");
        return Err(io::Error::new(io::ErrorKind::FileTooLarge, message));
    }
    decode(&bytes).map_err(|message| io::Error::new(io::ErrorKind::InvalidData, message))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_way_of_saving_reads_alike() {
        for text in ["\u{feff}", "\u{feff}a", "\u{feff}好 ok"] {
            let little: Vec<u8> = text.encode_utf16().flat_map(u16::to_le_bytes).collect();
            let big: Vec<u8> = text.encode_utf16().flat_map(u16::to_be_bytes).collect();
            for bytes in [text.as_bytes(), &text.as_bytes()[3..], &little, &big] {
                assert_eq!(decode(bytes).unwrap(), text.trim_start_matches('\u{feff}'));
            }
        }
    }

    #[test]
    fn other_encodings_are_refused_with_the_cure() {
        for bytes in [b"caf\xe9", b"o\0k\0", b"\0o\0k"] {
            assert!(decode(bytes).unwrap_err().contains("save it as UTF-8"));
        }
        assert!(decode(b"\xff\xfea\0\0\xd8b\0").is_err());
        assert!(decode(b"\xff\xfea\0b").is_err());
    }
}
