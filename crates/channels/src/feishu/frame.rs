//! The frames of the long connection, and events that come in parts. Nothing here does I/O.

use std::collections::{BTreeMap, VecDeque};

use prost::Message;

/// The most that one frame, or one event in all its parts, may hold.
pub const MAX_EVENT_BYTES: usize = 4 << 20;
const MAX_PARTS: usize = 1024;
/// An event that never completes is dropped once this many later ones have begun.
const MAX_UNFINISHED: usize = 16;

const CONTROL: i32 = 0;
const DATA: i32 = 1;

#[derive(Clone, PartialEq, Eq, Message)]
pub struct Header {
    #[prost(string, required, tag = "1")]
    pub key: String,
    #[prost(string, required, tag = "2")]
    pub value: String,
}

/// One WebSocket message. The format is proto2, whose required fields are written even when they are zero.
#[derive(Clone, PartialEq, Eq, Message)]
pub struct Frame {
    #[prost(uint64, required, tag = "1")]
    pub sequence_id: u64,
    #[prost(uint64, required, tag = "2")]
    pub log_id: u64,
    #[prost(int32, required, tag = "3")]
    pub service: i32,
    #[prost(int32, required, tag = "4")]
    pub method: i32,
    #[prost(message, repeated, tag = "5")]
    pub headers: Vec<Header>,
    #[prost(string, optional, tag = "6")]
    pub payload_encoding: Option<String>,
    #[prost(string, optional, tag = "7")]
    pub payload_type: Option<String>,
    #[prost(bytes = "vec", optional, tag = "8")]
    pub payload: Option<Vec<u8>>,
    #[prost(string, optional, tag = "9")]
    pub new_log_id: Option<String>,
}

/// Why a frame was dropped. These are for the diagnostic log.
#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
pub enum FrameError {
    #[error("not a protobuf frame")]
    Malformed,
    #[error("its `message_id`, `sum` and `seq` do not describe a part")]
    BadPart,
    #[error("over the size limit")]
    TooLarge,
}

impl Frame {
    pub fn from_bytes(bytes: &[u8]) -> Result<Self, FrameError> {
        if bytes.len() > MAX_EVENT_BYTES {
            return Err(FrameError::TooLarge);
        }
        Self::decode(bytes).map_err(|_| FrameError::Malformed)
    }

    pub fn to_bytes(&self) -> Vec<u8> {
        self.encode_to_vec()
    }

    pub fn ping(service: i32) -> Self {
        Self { service, method: CONTROL, ..Self::default() }.with("type", "ping")
    }

    pub fn header(&self, key: &str) -> Option<&str> {
        self.headers.iter().find(|header| header.key == key).map(|header| header.value.as_str())
    }

    fn with(mut self, key: &str, value: &str) -> Self {
        self.headers.push(Header { key: key.to_owned(), value: value.to_owned() });
        self
    }
}

/// What a frame came to.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Arrival {
    /// A whole event as JSON, and the frame that acknowledges it.
    Event { payload: Vec<u8>, acknowledgement: Frame },
    /// The answer to a ping, which may hold new settings as JSON.
    Pong { payload: Vec<u8> },
    /// A part of an event, or a kind of frame that we do not use.
    Nothing,
}

#[derive(Debug)]
struct Unfinished {
    id: String,
    count: usize,
    parts: BTreeMap<usize, Vec<u8>>,
}

/// Reads the frames of one connection, in bounded memory. Parts may come in any order, and more than once.
#[derive(Debug, Default)]
pub struct Assembler {
    /// Stalest first.
    unfinished: VecDeque<Unfinished>,
}

impl Assembler {
    /// Takes the bytes of one WebSocket message.
    pub fn receive(&mut self, bytes: &[u8]) -> Result<Arrival, FrameError> {
        let mut frame = Frame::from_bytes(bytes)?;
        let payload = frame.payload.take().unwrap_or_default();
        Ok(match (frame.method, frame.header("type")) {
            (CONTROL, Some("pong")) => Arrival::Pong { payload },
            (DATA, Some("event")) => {
                self.join(&frame, payload)?.map_or(Arrival::Nothing, |payload| {
                    frame.payload = Some(br#"{"code":200}"#.to_vec());
                    // The header is the time spent on the event so far, in milliseconds.
                    Arrival::Event { payload, acknowledgement: frame.with("biz_rt", "0") }
                })
            }
            _ => Arrival::Nothing,
        })
    }

    fn join(&mut self, frame: &Frame, part: Vec<u8>) -> Result<Option<Vec<u8>>, FrameError> {
        let number = |key, absent| {
            frame.header(key).map_or(Ok(absent), str::parse).map_err(|_| FrameError::BadPart)
        };
        let count: usize = number("sum", 1)?;
        if count <= 1 {
            return Ok(Some(part));
        }
        let index = number("seq", count)?;
        let id = frame.header("message_id").filter(|_| index < count && count <= MAX_PARTS);
        let id = id.ok_or(FrameError::BadPart)?;
        let place = self.unfinished.iter().position(|event| event.id == id);
        let mut event = match place.and_then(|place| self.unfinished.remove(place)) {
            Some(earlier) if earlier.count == count => earlier,
            _ => Unfinished { id: id.to_owned(), count, parts: BTreeMap::new() },
        };
        event.parts.insert(index, part);
        if event.parts.values().map(Vec::len).sum::<usize>() > MAX_EVENT_BYTES {
            return Err(FrameError::TooLarge);
        }
        if event.parts.len() == count {
            return Ok(Some(event.parts.into_values().flatten().collect()));
        }
        if self.unfinished.len() == MAX_UNFINISHED {
            self.unfinished.pop_front();
        }
        self.unfinished.push_back(event);
        Ok(None)
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::test_runner::{Config, RngSeed};

    use super::*;

    fn part(id: &str, index: impl ToString, count: impl ToString, payload: &[u8]) -> Vec<u8> {
        let frame = Frame { method: DATA, payload: Some(payload.to_vec()), ..Frame::default() }
            .with("type", "event");
        frame
            .with("message_id", id)
            .with("sum", &count.to_string())
            .with("seq", &index.to_string())
            .to_bytes()
    }

    fn event(arrival: Result<Arrival, FrameError>) -> Option<Vec<u8>> {
        if let Ok(Arrival::Event { payload, .. }) = arrival { Some(payload) } else { None }
    }

    #[test]
    fn a_ping_has_its_required_zeros() {
        assert_eq!(
            Frame::ping(7).to_bytes(),
            b"\x08\0\x10\0\x18\x07\x20\0\x2a\x0c\x0a\x04type\x12\x04ping"
        );
    }

    #[test]
    fn impossible_parts_are_refused() {
        let mut assembler = Assembler::default();
        for (index, count) in [("2", "2"), ("-1", "2"), ("0", "x"), ("0", "99999999999")] {
            assert_eq!(assembler.receive(&part("a", index, count, b"x")), Err(FrameError::BadPart));
        }
        let big = vec![0; MAX_EVENT_BYTES / 2 + 1];
        assert_eq!(assembler.receive(&part("a", 0, 3, &big)), Ok(Arrival::Nothing));
        assert_eq!(assembler.receive(&part("a", 1, 3, &big)), Err(FrameError::TooLarge));
        assert_eq!(assembler.receive(b"\xff"), Err(FrameError::Malformed));
    }

    #[test]
    fn events_that_never_complete_make_room() {
        let mut assembler = Assembler::default();
        for id in 0..=MAX_UNFINISHED {
            assembler.receive(&part(&id.to_string(), 0, 2, b"a")).unwrap();
        }
        assert_eq!(event(assembler.receive(&part("1", 1, 2, b"b"))), Some(b"ab".to_vec()));
        assert_eq!(event(assembler.receive(&part("0", 1, 2, b"b"))), None);
    }

    proptest! {
        #![proptest_config(Config { rng_seed: RngSeed::Fixed(8), failure_persistence: None, ..Config::default() })]

        #[test]
        fn parts_join_in_any_order_among_repeats_and_noise(
            order in Just((0..6_u8).collect::<Vec<_>>()).prop_shuffle(),
            noise: Vec<u8>,
        ) {
            let mut assembler = Assembler::default();
            let mut events = Vec::new();
            for index in [&order[..2], &order[..]].concat() {
                assembler.receive(&noise).ok();
                assembler.receive(&part("other", 0, 6, &noise)).unwrap();
                events.extend(event(assembler.receive(&part("a", index, 6, &[index]))));
            }
            prop_assert_eq!(events, [[0, 1, 2, 3, 4, 5]]);
        }
    }
}
