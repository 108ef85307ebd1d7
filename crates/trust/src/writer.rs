//! Writing counts to the store, many at once and on no request's thread.

use std::collections::{BTreeMap, VecDeque};
use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::{Condvar, Mutex};
use std::time::{Duration, Instant};

use errand_store::Proof as Stored;
use serde::Serialize;
use serde_json::json;

use crate::ledger::{Ledger, PROMPTS, PROOF, Shared, TOTALS, parse};
use crate::lock;
use crate::prompt::Prompts;
use crate::proof::Proof;
use crate::ticket::Entry;
use crate::totals::Totals;

/// Local answers only add to the totals, so they wait this long for company.
const LINGER: Duration = Duration::from_millis(250);
/// Past this, the store is not keeping up, and only audits are still queued.
const MOST_QUEUED: usize = 10_000;
/// A record with this many requests is not pushed out by a flood of new ones.
const ESTABLISHED_REQUESTS: u64 = 30;
const MOST_UNPLACED: usize = 4;

#[derive(Default)]
pub(crate) struct Queue {
    waiting: Mutex<Waiting>,
    has_check: Condvar,
    pub unwritten_checks: AtomicUsize,
    /// Disagreements whose lessons were not there yet. Whoever holds this is the one writer.
    unplaced: Mutex<VecDeque<Disagreement>>,
}

#[derive(Default)]
struct Waiting {
    entries: Vec<Entry>,
    has_thread: bool,
}

struct Disagreement {
    set: String,
    input: String,
    proposal: String,
}

impl Ledger {
    pub(crate) fn enter(&self, entry: Entry) {
        let queue = &self.0.queue;
        let mut waiting = lock(&queue.waiting);
        let is_check = entry.hosted.is_some();
        let is_audit = is_check && entry.checks.iter().any(|check| check.is_audit);
        if waiting.entries.len() >= MOST_QUEUED && !is_audit {
            return;
        }
        waiting.entries.push(entry);
        if is_check {
            queue.unwritten_checks.fetch_add(1, Ordering::SeqCst);
            queue.has_check.notify_one();
        }
        if !std::mem::replace(&mut waiting.has_thread, true) {
            let ledger = self.clone();
            std::thread::spawn(move || ledger.write_until_idle());
        }
    }

    fn write_until_idle(&self) {
        let queue = &self.0.queue;
        loop {
            let has_no_check = |_: &mut Waiting| queue.unwritten_checks.load(Ordering::SeqCst) == 0;
            let waited =
                queue.has_check.wait_timeout_while(lock(&queue.waiting), LINGER, has_no_check);
            let (mut waiting, _) = waited.unwrap_or_else(std::sync::PoisonError::into_inner);
            if waiting.entries.is_empty() {
                waiting.has_thread = false;
                return;
            }
            drop(waiting);
            self.flush();
        }
    }

    /// Returns once all that was counted so far is in the store.
    pub fn flush(&self) {
        let Shared { store, queue, .. } = &*self.0;
        let mut unplaced = lock(&queue.unplaced);
        let entries = std::mem::take(&mut lock(&queue.waiting).entries);
        if !entries.is_empty() {
            write(&self.0, &entries);
        }
        unplaced.extend(entries.iter().filter_map(disagreement));
        // The sentence is kept only where its lesson is, and goes when that does. The lesson of
        // commands that run comes after their check.
        unplaced
            .retain(|one| store.note_proposal(&one.set, &one.input, &one.proposal) == Ok(false));
        let excess = unplaced.len().saturating_sub(MOST_UNPLACED);
        unplaced.drain(..excess);
        let checks = entries.iter().filter(|entry| entry.hosted.is_some()).count();
        queue.unwritten_checks.fetch_sub(checks, Ordering::SeqCst);
    }
}

fn disagreement(entry: &Entry) -> Option<Disagreement> {
    let hosted = entry.hosted.as_ref()?;
    let (model, proposal) =
        entry.checks.iter().find_map(|check| Some((&check.model, check.proposal.as_ref()?)))?;
    (!proposal.agrees_with(&hosted.calls)).then(|| Disagreement {
        set: entry.subject.set.clone(),
        input: hosted.input.clone(),
        proposal:
            json!({"model": model, "confidence": proposal.confidence, "commands": proposal.calls()})
                .to_string(),
    })
}

fn stored(record: &impl Serialize, is_established: bool) -> Stored {
    Stored { record: serde_json::to_string(record).unwrap_or_default(), is_established }
}

/// Each record is read again inside the transaction, so processes that share a store lose no count.
fn write(ledger: &Shared, entries: &[Entry]) {
    let mut by_key = BTreeMap::<String, Vec<&Entry>>::new();
    for entry in entries {
        let set = &entry.subject.set;
        let proof = entry.hosted.as_ref().map(|_| entry.subject.key());
        let prompts = entry.new_prompt.as_ref().map(|_| format!("{PROMPTS}{set}"));
        for key in [Some(format!("{TOTALS}{set}")), proof, prompts].into_iter().flatten() {
            by_key.entry(key).or_default().push(entry);
        }
    }
    let mut change = |key: &str, old: Option<&str>| {
        let entries = &by_key[key];
        if key.starts_with(PROOF) {
            let mut proof: Proof = parse(old);
            for entry in entries {
                let hosted = entry.hosted.as_ref().map_or(&[][..], |hosted| &hosted.calls);
                proof.subject.clone_from(&entry.subject);
                proof.present.clone_from(&entry.models);
                proof.count(&entry.checks, hosted, entry.is_sampled);
            }
            let record = stored(&proof, proof.requests >= ESTABLISHED_REQUESTS);
            ledger.proofs.put(key, Instant::now(), proof);
            record
        } else if key.starts_with(PROMPTS) {
            let mut prompts: Prompts = parse(old);
            entries.iter().flat_map(|entry| &entry.new_prompt).for_each(|new| prompts.learn(new));
            let record = stored(&prompts, prompts.has_templates());
            ledger.prompts.put(key, Instant::now(), prompts);
            record
        } else {
            let mut totals: Totals = parse(old);
            entries.iter().for_each(|entry| totals.count(entry));
            stored(&totals, totals.all().requests >= ESTABLISHED_REQUESTS)
        }
    };
    let keys: Vec<&str> = by_key.keys().map(String::as_str).collect();
    let result = ledger.store.change_proofs(&keys, &mut change);
    ledger.is_unwritable.store(result.is_err(), Ordering::Relaxed);
    if let Err(error) = result {
        errand_pipe::warn_once(&error.to_string());
    }
}
