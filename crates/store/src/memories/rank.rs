//! Ranking with a bounded amount of work.
//!
//! BM25 would visit every memory that holds a common word. Here each term gives only its newest holders, and how far
//! back those reach tells how rare it is.

use std::collections::{BTreeSet, HashMap};

use super::{Search, terms};

/// How many of a term's holders are read.
const HOLDERS: usize = 32;
/// Among this many of the common terms, old memories that hold two are looked for as well.
const PAIRED_TERMS: usize = 4;
/// A memory that scores less than this share of the best only has a common word in common.
const LEAST_SHARE: f64 = 0.25;

/// The ids of the best matches. `holders` gives the newest memories that hold all of some terms, up to a limit.
pub(super) fn rank(
    search: &Search,
    newest_id: i64,
    mut holders: impl FnMut(&[&str], usize) -> rusqlite::Result<Vec<i64>>,
) -> rusqlite::Result<Vec<i64>> {
    let terms = terms::of_query(search.text, search.is_explicit);
    let limit = HOLDERS.max(search.limit);
    let mut held = HashMap::<i64, BTreeSet<usize>>::new();
    let (mut weights, mut common) = (Vec::<f64>::new(), Vec::<usize>::new());
    for (index, term) in terms.iter().enumerate() {
        let ids = holders(&[term], limit)?;
        let reach = ids.last().filter(|_| ids.len() == limit).map(|oldest| newest_id - oldest + 1);
        common.extend(reach.map(|_| index));
        weights.push((reach.unwrap_or(newest_id) as f64 / ids.len().max(1) as f64).ln_1p());
        ids.into_iter().for_each(|id| held.entry(id).or_default().extend([index]));
    }
    common.sort_by(|&a, &b| weights[b].total_cmp(&weights[a]));
    common.truncate(PAIRED_TERMS);
    let mut groups: Vec<Vec<usize>> = Vec::new();
    for (at, &first) in common.iter().enumerate() {
        groups.extend(common[at + 1..].iter().map(|&second| vec![first, second]));
    }
    groups.extend((common.len() > 2).then_some(common));
    for group in groups {
        let together: Vec<&str> = group.iter().map(|&index| terms[index].as_str()).collect();
        for id in holders(&together, search.limit)? {
            held.entry(id).or_default().extend(&group);
        }
    }

    let score =
        |(id, terms): (i64, BTreeSet<usize>)| (terms.iter().map(|&index| weights[index]).sum(), id);
    let mut scores: Vec<(f64, i64)> = held.into_iter().map(score).collect();
    scores.sort_by(|a, b| b.0.total_cmp(&a.0).then(b.1.cmp(&a.1)));
    let least =
        scores.first().filter(|_| !search.is_explicit).map_or(0.0, |best| best.0 * LEAST_SHARE);
    let best = scores.into_iter().take_while(|(score, _)| *score >= least);
    Ok(best.take(search.limit).map(|(_, id)| id).collect())
}
