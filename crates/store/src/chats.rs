//! What a chat service needs to keep: who is paired, the code that pairs, and the messages already taken.
//!
//! Every record belongs to a `service`, such as `feishu`. Times are Unix seconds, and the caller reads the clock.

use rusqlite::OptionalExtension;

use crate::{Result, Sqlite};

/// Part of format 1.
pub(crate) const SCHEMA: &str = "
    CREATE TABLE pairings (
        service TEXT NOT NULL,
        sender TEXT NOT NULL,
        name TEXT,
        unix_seconds INTEGER NOT NULL,
        PRIMARY KEY (service, sender)
    ) WITHOUT ROWID;
    CREATE TABLE pairing_codes (
        service TEXT PRIMARY KEY,
        code TEXT NOT NULL,
        name TEXT,
        expires INTEGER NOT NULL,
        tries_left INTEGER NOT NULL
    ) WITHOUT ROWID;
    CREATE TABLE seen_messages (
        service TEXT NOT NULL,
        message TEXT NOT NULL,
        unix_seconds INTEGER NOT NULL,
        PRIMARY KEY (service, message)
    ) WITHOUT ROWID;
    CREATE INDEX seen_messages_by_age ON seen_messages (unix_seconds);
";

/// Well past the hours for which a service delivers a message again.
const SEEN_FOR_SECONDS: i64 = 3 * 24 * 3600;

/// A sender who is served.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Pairing {
    pub sender: String,
    /// What the machine's owner calls them.
    pub name: Option<String>,
    pub unix_seconds: i64,
}

/// A code that pairs whoever gives it first.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct PairingCode {
    pub code: String,
    /// The name that the pairing will have.
    pub name: Option<String>,
    pub expires: i64,
    /// Shared by all senders, so that more accounts buy no more guesses.
    pub tries_left: u32,
}

/// What came of giving a code.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Redemption {
    Paired,
    Wrong,
    /// There is none, or it has expired, been used or run out of tries.
    NoCode,
}

/// The records of chat services. Each change is whole, whatever other processes do.
pub trait Chats {
    /// Makes this the service's one code.
    fn offer_code(&self, service: &str, code: &PairingCode) -> Result<()>;
    fn redeem_code(&self, service: &str, sender: &str, guess: &str, now: i64)
    -> Result<Redemption>;
    /// In the order of their senders.
    fn pairings(&self, service: &str) -> Result<Vec<Pairing>>;
    /// Says whether the sender was paired.
    fn revoke_pairing(&self, service: &str, sender: &str) -> Result<bool>;
    /// Records a message, and says whether this is its first time.
    fn claim_message(&self, service: &str, message: &str, now: i64) -> Result<bool>;
}

impl Chats for Sqlite {
    fn offer_code(&self, service: &str, code: &PairingCode) -> Result<()> {
        let values = (service, &code.code, &code.name, code.expires, code.tries_left);
        let replace = "INSERT OR REPLACE INTO pairing_codes VALUES (?, ?, ?, ?, ?)";
        self.execute(replace, values).map(drop)
    }

    fn redeem_code(
        &self,
        service: &str,
        sender: &str,
        guess: &str,
        now: i64,
    ) -> Result<Redemption> {
        let find = "SELECT code, name FROM pairing_codes WHERE service = ? AND tries_left > 0 AND expires > ?";
        self.write(|file| {
            let found = file.query_row(find, (service, now), |row| row.try_into()).optional()?;
            let Some((code, name)): Option<(String, Option<String>)> = found else {
                return Ok(Redemption::NoCode);
            };
            // A wrong code spends one try, and the right one all of them.
            if guess != code {
                let spend =
                    "UPDATE pairing_codes SET tries_left = tries_left - 1 WHERE service = ?";
                return file.execute(spend, [service]).map(|_| Redemption::Wrong);
            }
            file.execute("UPDATE pairing_codes SET tries_left = 0 WHERE service = ?", [service])?;
            let pair = "INSERT OR REPLACE INTO pairings VALUES (?, ?, ?, ?)";
            file.execute(pair, (service, sender, name, now)).map(|_| Redemption::Paired)
        })
    }

    fn pairings(&self, service: &str) -> Result<Vec<Pairing>> {
        let query =
            "SELECT sender, name, unix_seconds FROM pairings WHERE service = ? ORDER BY sender";
        self.rows(query, [service], |row| {
            Ok(Pairing { sender: row.get(0)?, name: row.get(1)?, unix_seconds: row.get(2)? })
        })
    }

    fn revoke_pairing(&self, service: &str, sender: &str) -> Result<bool> {
        let delete = "DELETE FROM pairings WHERE service = ? AND sender = ?";
        Ok(self.execute(delete, [service, sender])? > 0)
    }

    fn claim_message(&self, service: &str, message: &str, now: i64) -> Result<bool> {
        let claim = "INSERT OR IGNORE INTO seen_messages VALUES (?, ?, ?)";
        let expire = "DELETE FROM seen_messages WHERE unix_seconds < ?";
        self.write(|file| {
            file.execute(expire, [now - SEEN_FOR_SECONDS])?;
            Ok(file.execute(claim, (service, message, now))? > 0)
        })
    }
}

#[cfg(test)]
mod tests {
    use super::Redemption::{NoCode, Paired, Wrong};
    use super::*;

    fn offer(store: &dyn Chats, code: &str) {
        let code = PairingCode {
            code: code.into(),
            name: Some("phone".into()),
            expires: 100,
            tries_left: 2,
        };
        store.offer_code("s", &code).unwrap();
    }

    #[test]
    fn a_code_pairs_one_sender_of_one_service_until_revoked() {
        let store = &Sqlite::in_memory();
        offer(store, "1");
        assert_eq!(store.redeem_code("other", "a", "1", 9), Ok(NoCode));
        let tries = [("a", "2"), ("a", "1"), ("b", "1")];
        let redeemed =
            tries.map(|(sender, guess)| store.redeem_code("s", sender, guess, 9).unwrap());
        assert_eq!(redeemed, [Wrong, Paired, NoCode]);
        let pairing = Pairing { sender: "a".into(), name: Some("phone".into()), unix_seconds: 9 };
        assert_eq!(
            (store.pairings("s"), store.pairings("other")),
            (Ok(vec![pairing]), Ok(Vec::new()))
        );
        assert_eq!(
            (store.revoke_pairing("s", "a"), store.revoke_pairing("s", "a")),
            (Ok(true), Ok(false))
        );
    }

    #[test]
    fn a_code_ends_with_its_time_its_tries_or_the_next_code() {
        let store = &Sqlite::in_memory();
        offer(store, "1");
        assert_eq!(store.redeem_code("s", "a", "1", 100), Ok(NoCode));
        offer(store, "2");
        let tries = [("a", "1"), ("b", "3"), ("c", "2")];
        let redeemed =
            tries.map(|(sender, guess)| store.redeem_code("s", sender, guess, 9).unwrap());
        assert_eq!((redeemed, store.pairings("s")), ([Wrong, Wrong, NoCode], Ok(Vec::new())));
    }

    #[test]
    fn a_message_is_claimed_once_and_forgotten_after_days() {
        let store = &Sqlite::in_memory();
        let claims = [0, 0, SEEN_FOR_SECONDS, SEEN_FOR_SECONDS + 1]
            .map(|now| store.claim_message("s", "m", now));
        assert_eq!(claims, [true, false, false, true].map(Ok));
    }
}
