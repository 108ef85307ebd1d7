//! The rate limit and the spending cap.
//!
//! Their counts can be kept in a file. A router, its workers and the requests that `serve` passes on
//! then share one account, which outlives any worker.

use std::fs::File;
use std::os::unix::fs::FileExt;
use std::path::Path;
use std::sync::{Mutex, PoisonError};
use std::time::{Duration, SystemTime, UNIX_EPOCH};

use errand_config::remote::Price;
use errand_pipe::Fatal;
use errand_text::tr;
use serde::{Deserialize, Serialize};
use tokio::sync::watch;
use tokio::time::timeout;

use crate::fault::Fault;
use crate::reply::Tokens;
use crate::settings::{Settings, seconds};

/// The account is padded to this size, so that one write replaces it whole.
const ACCOUNT_BYTES: usize = 256;
const BYTES_PER_TOKEN: usize = 4;
/// An inline image has far more bytes than tokens, so an estimate from a body's size stops here.
const MOST_ESTIMATED_TOKENS: usize = 32_000;

#[derive(Default)]
pub struct Meter {
    cap: Option<f64>,
    price: Option<Price>,
    /// Seconds between two requests.
    gap: f64,
    file: Option<File>,
    account: Mutex<Account>,
    /// The claims of this process.
    in_flight: watch::Sender<u32>,
    stopped: watch::Sender<bool>,
    claim_queue: tokio::sync::Mutex<()>,
    turn_queue: tokio::sync::Mutex<()>,
}

#[derive(Default, Serialize, Deserialize)]
struct Account {
    /// With the deposits of requests that have not been settled.
    spent: f64,
    dearest: Option<f64>,
    is_cost_unknown: bool,
    /// In seconds since 1970.
    next_turn: f64,
}

/// The right to send one request under the cap.
///
/// A cost is known only afterwards, so a request first pays a deposit: the dearest cost so far. One
/// that is sent and then abandoned, or whose process is killed, loses it, as the provider may well
/// charge for it.
pub struct Claim<'a> {
    meter: &'a Meter,
    deposit: f64,
    is_sent: bool,
}

fn now() -> f64 {
    SystemTime::now().duration_since(UNIX_EPOCH).unwrap_or_default().as_secs_f64()
}

impl Meter {
    /// `shared` is the file of the account, which may be empty. Without it the account is private.
    pub fn new(settings: &Settings, shared: Option<&Path>) -> Result<Self, Fatal> {
        let open = |path: &Path| {
            File::options().read(true).write(true).open(path).map_err(|error| {
                Fatal::failed(tr!(
                    "cannot open the record of spending {}: {error}; start agent-route again",
                    "无法打开花费记录 {}：{error}；请重新启动 agent-route",
                    path.display()
                ))
            })
        };
        Ok(Self {
            cap: settings.remote.max_cost,
            price: settings.price,
            gap: settings.remote.rate_limit.map_or(0.0, |per_minute| 60.0 / per_minute),
            file: shared.map(open).transpose()?,
            ..Self::default()
        })
    }

    /// If the file fails, the copy in memory still keeps the limits for this process.
    fn update<T>(&self, change: impl FnOnce(&mut Account) -> T) -> T {
        let mut account = self.account.lock().unwrap_or_else(PoisonError::into_inner);
        let Some(file) = self.file.as_ref().filter(|file| file.lock().is_ok()) else {
            return change(&mut account);
        };
        let mut bytes = [0; ACCOUNT_BYTES];
        if file.read_exact_at(&mut bytes, 0).is_ok()
            && let Ok(stored) = serde_json::from_slice(&bytes)
        {
            *account = stored;
        }
        let outcome = change(&mut account);
        let text = serde_json::to_string(&*account).expect("it holds only numbers");
        file.write_all_at(format!("{text:ACCOUNT_BYTES$}").as_bytes(), 0).ok();
        file.unlock().ok();
        outcome
    }

    /// Waits until the rate limit lets a request go. Turns are evenly spaced, first come first served.
    pub async fn wait_for_rate_limit(&self) -> Result<(), Fault> {
        let _first_in_queue = self.turn_queue.lock().await;
        let mut stopped = self.stopped.subscribe();
        while !*stopped.borrow_and_update() {
            let wait = self.update(|account| {
                let wait = account.next_turn - now();
                if wait <= 0.0 {
                    account.next_turn = now() + self.gap;
                }
                wait
            });
            if wait <= 0.0 {
                return Ok(());
            }
            timeout(seconds(wait), stopped.changed()).await.ok();
        }
        Err(Fault::Interrupted)
    }

    /// Gives no turn for this long.
    pub fn pause(&self, wait: Duration) {
        self.update(|account| {
            account.next_turn = account.next_turn.max(now() + wait.as_secs_f64())
        });
    }

    /// Gives no more turns in this process.
    pub fn stop(&self) {
        self.stopped.send_replace(true);
    }

    /// Waits for room under the cap. The first request goes alone, and fewer fly as the cap nears, so
    /// the cap is passed by about one request however many are waiting.
    pub async fn claim(&self) -> Result<Claim<'_>, Fault> {
        let _first_in_queue = self.claim_queue.lock().await;
        let mut in_flight = self.in_flight.subscribe();
        loop {
            let is_alone = *in_flight.borrow_and_update() == 0;
            let deposit = match self.cap {
                Some(cap) => self.update(|account| account.take_deposit(cap, is_alone))?,
                None => Some(0.0),
            };
            if let Some(deposit) = deposit {
                self.in_flight.send_modify(|count| *count += 1);
                return Ok(Claim { meter: self, deposit, is_sent: false });
            }
            in_flight.changed().await.ok();
        }
    }
}

impl Account {
    /// `None` if that depends on how the requests in flight end.
    fn take_deposit(&mut self, cap: f64, is_alone: bool) -> Result<Option<f64>, Fault> {
        // Sums of decimal prices fall a hair short of the cap that they reach.
        let has_room = self.spent < cap * (1.0 - 1e-9);
        if self.is_cost_unknown {
            Err(Fault::CostUnknown)
        } else if has_room && (is_alone || self.dearest.is_some()) {
            let deposit = self.dearest.unwrap_or(0.0);
            self.spent += deposit;
            Ok(Some(deposit))
        } else if is_alone {
            Err(Fault::SpendingCap(cap))
        } else {
            Ok(None)
        }
    }
}

impl Claim<'_> {
    /// Notes that a body of this size is going out. While no cost is known, that size sets the deposit.
    pub fn sending(&mut self, bytes: usize) {
        self.is_sent = true;
        let input = (bytes / BYTES_PER_TOKEN).min(MOST_ESTIMATED_TOKENS) as u64;
        let estimate = Tokens { input, ..Tokens::default() }.usage(self.meter.price.as_ref()).cost;
        if self.deposit == 0.0 {
            self.charge(estimate.unwrap_or(0.0));
        }
    }

    /// Settles for a whole reply, whose tokens are `None` if the endpoint reported no usage.
    pub fn pay(mut self, tokens: Option<Tokens>) {
        let cost = tokens.and_then(|tokens| tokens.usage(self.meter.price.as_ref()).cost);
        self.is_sent = true;
        self.charge(cost.unwrap_or(0.0));
        if self.meter.cap.is_some() {
            self.meter.update(|account| {
                account.is_cost_unknown |= cost.is_none();
                account.dearest = account.dearest.into_iter().chain(cost).reduce(f64::max);
            });
        }
    }

    /// Settles for a request that failed, and gets the deposit back if no model worked on it.
    pub fn fail(mut self, fault: &Fault) {
        self.is_sent &= !fault.is_free();
    }

    fn charge(&mut self, amount: f64) {
        let more = amount - std::mem::replace(&mut self.deposit, amount);
        if self.meter.cap.is_some() {
            self.meter.update(|account| account.spent += more);
        }
    }
}

impl Drop for Claim<'_> {
    fn drop(&mut self) {
        if !self.is_sent {
            self.charge(0.0);
        }
        self.meter.in_flight.send_modify(|count| *count -= 1);
    }
}
