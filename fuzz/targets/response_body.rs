//! An endpoint's response, JSON or server-sent events, through to the commands that it gives.
#![no_main]

#[path = "../../crates/remote/src"]
mod remote {
    pub mod deciding;
    pub mod leaked;
    pub mod offer;
    pub mod param_names;
    pub mod plain_schema;
    pub mod repair;
}

use std::sync::{Arc, LazyLock};

use errand_command::{Catalogue, Failure};
use errand_hosted::Reader;
use remote::*;

static OFFER: LazyLock<offer::Offer> = LazyLock::new(|| {
    let tools = serde_json::from_str(include_str!("../../fixtures/remote/tools.json")).unwrap();
    let catalogue = Arc::new(Catalogue::from_value(&tools, "fuzz").unwrap());
    offer::Offer::new(catalogue, false, offer::Dialect { plain_schemas: true, ascii_params: true })
});

libfuzzer_sys::fuzz_target!(|body: &[u8]| {
    let whole = Reader::read_whole(body);
    let mut reader = Reader::new(Some(&|_| {}));
    let in_pieces = body.chunks(1 + body.len() % 7).try_for_each(|piece| reader.push(piece));
    let in_pieces = in_pieces.and_then(|()| reader.finish());
    assert_eq!(
        whole.as_ref().ok(),
        in_pieces.as_ref().ok(),
        "a reply does not depend on how the network splits it"
    );
    match whole {
        Ok(reply) => {
            reply.tokens.map(|tokens| tokens.usage(None));
            if let Ok(decision) = deciding::decision_of(&reply, &OFFER, true, None) {
                let mut calls = decision.calls().iter();
                assert!(calls.all(|call| OFFER.catalogue.validate(call.clone()).is_ok()));
            }
        }
        Err(fault) => assert!(!Failure::from(fault).message.is_empty()),
    }
});
