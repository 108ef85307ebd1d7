//! The messages of one Feishu connection, each after a byte that gives its length.
#![no_main]

#[path = "../../crates/channels/src/feishu/frame.rs"]
mod frame;

use frame::{Arrival, Assembler, Frame};

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    let (mut assembler, mut rest) = (Assembler::default(), bytes);
    while let Some((&length, after)) = rest.split_first() {
        let message;
        (message, rest) = after.split_at(after.len().min(length.into()));
        let frame = Frame::from_bytes(message);
        if let Ok(frame) = &frame {
            assert_eq!(Frame::from_bytes(&frame.to_bytes()).as_ref(), Ok(frame));
        }
        if let Ok(Arrival::Event { payload, acknowledgement }) = assembler.receive(message) {
            assert!(payload.len() < bytes.len(), "no part counts twice");
            assert_eq!(acknowledgement.header("message_id"), frame.unwrap().header("message_id"));
        }
    }
});
