//! The ledger: proofs as the store has them, read without waiting for any write.

use std::collections::HashMap;
use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering};
use std::sync::{Arc, Mutex, Weak};
use std::time::{Duration, Instant};

use errand_store::Store;
use serde::de::DeserializeOwned;

use crate::prompt::Prompts;
use crate::proof::{Proof, Subject};
use crate::teacher::Timetable;
use crate::ticket::{Plan, Ticket};
use crate::writer::Queue;
use crate::{digest, lock};

/// How late this process may hear of what another has counted.
const FRESH_FOR: Duration = Duration::from_millis(250);
const MOST_CACHED: usize = 256;

/// The circumstances of a request. A proof holds only in those that it was made in.
#[derive(Clone, Copy, Debug)]
pub struct Scope<'a> {
    /// The id of the set of tools.
    pub set: &'a str,
    /// A digest of the tools as they are now.
    pub tools: &'a str,
    /// The hosted model's name.
    pub hosted: &'a str,
    /// The whole system prompt.
    pub prompt: Option<&'a str>,
    pub is_later_turn: bool,
    pub precision: f64,
    /// Everything is measured, and nothing stands.
    pub shadow: bool,
}

/// The starts of the keys in the store.
pub(crate) const PROOF: &str = "proof/";
pub(crate) const PROMPTS: &str = "prompts/";
pub(crate) const TOTALS: &str = "totals/";

impl Subject {
    pub(crate) fn key(&self) -> String {
        format!("{PROOF}{}", digest([serde_json::json!(self).to_string()]))
    }
}

/// A record that cannot be read proves nothing, and starts again.
pub(crate) fn parse<T: DeserializeOwned + Default>(record: Option<&str>) -> T {
    record.and_then(|record| serde_json::from_str(record).ok()).unwrap_or_default()
}

/// Records that were lately read or written.
#[derive(Default)]
pub(crate) struct Cache<T>(Mutex<HashMap<String, (Instant, Arc<T>)>>);

impl<T: DeserializeOwned + Default> Cache<T> {
    fn get(&self, store: &dyn Store, key: &str) -> Arc<T> {
        let cached = lock(&self.0).get(key).filter(|(time, _)| time.elapsed() < FRESH_FOR).cloned();
        cached.map(|(_, record)| record).unwrap_or_else(|| {
            let start = Instant::now();
            self.put(key, start, parse(store.proof(key).ok().flatten().as_deref()))
        })
    }

    /// Keeps the record as it was at that time, unless a later one is here.
    pub fn put(&self, key: &str, time: Instant, record: T) -> Arc<T> {
        let mut all = lock(&self.0);
        if all.len() >= MOST_CACHED {
            all.clear();
        }
        if all.get(key).is_none_or(|(other, _)| *other <= time) {
            all.insert(key.to_owned(), (time, Arc::new(record)));
        }
        Arc::clone(&all[key].1)
    }
}

/// What a ledger shares with the thread that writes for it.
pub(crate) struct Shared {
    pub store: Arc<dyn Store>,
    pub proofs: Cache<Proof>,
    pub prompts: Cache<Prompts>,
    /// The last write failed. Audits that are not counted withdraw nothing, so nothing is trusted.
    pub is_unwritable: AtomicBool,
    pub queue: Queue,
    open_tickets: AtomicUsize,
    pub timetable: Mutex<Weak<Timetable>>,
}

/// The counts of every scope. Making one does no I/O, and its clones are the same ledger.
#[derive(Clone)]
pub struct Ledger(pub(crate) Arc<Shared>);

impl Ledger {
    pub fn new(store: Arc<dyn Store>) -> Self {
        Self(Arc::new(Shared {
            store,
            proofs: Cache::default(),
            prompts: Cache::default(),
            is_unwritable: AtomicBool::new(false),
            queue: Queue::default(),
            open_tickets: AtomicUsize::new(0),
            timetable: Mutex::default(),
        }))
    }

    /// Opens a ticket for a request. `models` are the ids of the local models that could be asked.
    pub fn open(&self, scope: &Scope, models: &[&str]) -> Ticket {
        let Shared { store, proofs, prompts, is_unwritable, open_tickets, .. } = &*self.0;
        let prompt = scope.prompt.filter(|prompt| !prompt.trim().is_empty());
        let known =
            |prompt| prompts.get(&**store, &format!("{PROMPTS}{}", scope.set)).recognise(prompt);
        let fixed_part = prompt.map(known);
        let new_prompt = prompt.filter(|_| fixed_part.as_ref().is_some_and(|part| part.is_news));
        let subject = Subject {
            set: scope.set.to_owned(),
            tools: digest([scope.tools]),
            hosted: scope.hosted.to_owned(),
            prompt: fixed_part.map(|part| part.id),
            is_later_turn: scope.is_later_turn,
            precision: scope.precision.clamp(0.5, 1.0 - 1e-9),
        };
        let proof = match is_unwritable.load(Ordering::Relaxed) {
            true => Arc::default(),
            false => proofs.get(&**store, &subject.key()),
        };
        let models = models.iter().map(|model| (*model).to_owned()).collect();
        open_tickets.fetch_add(1, Ordering::SeqCst);
        Ticket {
            ledger: self.clone(),
            subject,
            new_prompt: new_prompt.map(str::to_owned),
            plan: Plan::new(proof, models, scope.shadow, fastrand::f64()),
        }
    }

    pub(crate) fn ticket_closed(&self) {
        self.0.open_tickets.fetch_sub(1, Ordering::SeqCst);
    }

    /// Tickets that are open, checks that are not yet stored, and teachings that are due or under way.
    pub fn background_work(&self) -> usize {
        // In the order in which work moves, so that none is missed between two of them.
        let open = self.0.open_tickets.load(Ordering::SeqCst);
        let unwritten = self.0.queue.unwritten_checks.load(Ordering::SeqCst);
        let timetable = lock(&self.0.timetable).upgrade();
        open + unwritten + timetable.map_or(0, |timetable| timetable.work())
    }
}
