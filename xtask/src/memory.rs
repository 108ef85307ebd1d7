//! How the time of one recall grows from 10,000 memories to 100,000.
//!
//! Words are drawn by Zipf's law, so the commonest are in a large share of the memories, as in real ones.

use std::time::{Duration, Instant};

use errand_store::{Layer, Memories, Memory, Search, Sqlite};

use crate::Result;

const SIZES: [usize; 2] = [10_000, 100_000];
const VOCABULARY: f64 = 20_000.0;
const QUERIES: usize = 400;
const ROUNDS: usize = 5;

/// A seeded source of sentences, alternately in Latin letters and in Han.
struct Sentences(u64);

impl Sentences {
    fn word(&mut self, is_han: bool) -> String {
        self.0 =
            self.0.wrapping_mul(6_364_136_223_846_793_005).wrapping_add(1_442_695_040_888_963_407);
        let rank = VOCABULARY.powf((self.0 >> 11) as f64 / (1_u64 << 53) as f64) as u32;
        let han = |offset| char::from_u32(0x7000 + offset).unwrap_or_default();
        if is_han {
            format!("{}{}", han(rank % 2003), han(rank * 7 % 1999))
        } else {
            format!("w{rank}x ")
        }
    }

    fn take(&mut self, count: usize, words: usize) -> Vec<String> {
        (0..count).map(|number| (0..words).map(|_| self.word(number % 2 == 1)).collect()).collect()
    }
}

/// The mean time of a recall, and how many memories the queries found in all.
fn recall(store: &Sqlite, queries: &[String]) -> Result<(Duration, usize)> {
    let (start, mut found) = (Instant::now(), 0);
    for text in queries {
        let search = Search { text, session: Some("bench"), is_explicit: false, limit: 5 };
        found += store.search(&search)?.len();
    }
    Ok((start.elapsed() / queries.len() as u32, found))
}

pub fn bench() -> Result<()> {
    let folder = tempfile::tempdir()?;
    let stores = SIZES.map(|size| Sqlite::in_folder(&folder.path().join(size.to_string())));
    for (store, size) in stores.iter().zip(SIZES) {
        eprintln!("storing {size} memories");
        let texts = Sentences(1).take(size, 8).into_iter();
        let memories = texts.map(|text| Memory::new(text, Layer::LongTerm, 0));
        store.remember(&memories.collect::<Vec<_>>())?;
    }
    let (queries, mut best) = (Sentences(2).take(QUERIES, 4), [(Duration::MAX, 0); 2]);
    for _ in 0..ROUNDS {
        for (store, best) in stores.iter().zip(&mut best) {
            *best = recall(store, &queries)?.min(*best);
        }
    }
    println!("| Memories | One recall | Found by each |\n|---|---|---|");
    for (size, (time, found)) in SIZES.iter().zip(best) {
        let (ms, each) = (time.as_secs_f64() * 1e3, found as f64 / QUERIES as f64);
        println!("| {size} | {ms:.2} ms | {each:.1} |");
    }
    let growth = best[1].0.div_duration_f64(best[0].0);
    println!("\nRecall costs {growth:.2}× as much at ten times the size.");
    Ok(())
}
