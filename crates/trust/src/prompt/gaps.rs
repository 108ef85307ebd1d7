//! Finding where a prompt differs from those before it, and whether that place always differs.

use std::collections::HashSet;
use std::ops::Range;
use std::time::{Duration, Instant};

use similar::{Algorithm, DiffOp, capture_diff_slices_deadline};

use super::template::Gap;
use super::token::{Token, kind};

/// A longer passage could hold an instruction.
const LONGEST_GAP: usize = 24;
const TIME_TO_COMPARE: Duration = Duration::from_millis(100);

/// A token's kind, and one byte of its hash: enough to line two prompts up, and not to read one.
pub(super) type Mark = [u8; 2];

pub(super) fn mark(token: &Token) -> Mark {
    // The product spreads every bit into the top byte, so that "10:01" and "10:02" differ there.
    [token.kind, (token.hash.wrapping_mul(0x9e37_79b9_7f4a_7c15) >> 56) as u8]
}

/// An earlier prompt, lined up with the new one.
pub(super) struct Aligned<'a> {
    marks: &'a [Mark],
    /// For each token of the new prompt, its place in this one.
    partners: Vec<Option<usize>>,
}

impl<'a> Aligned<'a> {
    /// It is none for a prompt of some other app.
    pub fn new(new: &[Mark], marks: &'a [Mark]) -> Option<Self> {
        let longer = new.len().max(marks.len());
        if new.len().abs_diff(marks.len()) > LONGEST_GAP + longer / 8 {
            return None;
        }
        let deadline = Some(Instant::now() + TIME_TO_COMPARE);
        let mut partners = vec![None; new.len()];
        for step in capture_diff_slices_deadline(Algorithm::Myers, new, marks, deadline) {
            if let DiffOp::Equal { old_index, new_index, len } = step {
                (0..len).for_each(|at| partners[old_index + at] = Some(new_index + at));
            }
        }
        (3 * partners.iter().flatten().count() >= longer).then_some(Self { marks, partners })
    }

    /// What this prompt has in a place, if it has the same on both sides of it.
    fn filling(&self, place: &Range<usize>) -> Option<&'a [Mark]> {
        let start =
            place.start.checked_sub(1).map_or(Some(0), |at| Some(self.partners[at]? + 1))?;
        let end =
            self.partners.get(place.end).map_or(Some(self.marks.len()), |partner| *partner)?;
        Some(&self.marks[start..end])
    }
}

/// The places of the new prompt that always differ, in order. `earlier` is oldest first.
pub(super) fn find(new: &[Mark], earlier: &[Aligned]) -> Vec<(Range<usize>, Gap)> {
    // A name that differs from every other prompt is kept apart from words beside it that differ
    // from only a few, as a new instruction does from the last version's prompts.
    let how_often =
        |at: usize| match earlier.iter().filter(|one| one.partners[at].is_none()).count() {
            _ if new[at][0] == kind::BREAK => None,
            0 | 1 => None,
            count => Some(2 * count >= earlier.len()),
        };
    let grades: Vec<Option<bool>> = (0..new.len()).map(how_often).collect();
    let mut gaps = Vec::new();
    let mut start = 0;
    for run in grades.chunk_by(PartialEq::eq) {
        let place = start..start + run.len();
        start = place.end;
        if run[0].is_some() {
            let mut fillings: Vec<&[Mark]> =
                earlier.iter().filter_map(|one| one.filling(&place)).collect();
            fillings.push(&new[place.clone()]);
            gaps.extend(gap_for(fillings).map(|gap| (place, gap)));
        }
    }
    gaps
}

fn kinds_of(filling: &[Mark]) -> u8 {
    let kinds = filling.iter().fold(0, |all, mark| all | mark[0]);
    // Chinese names have up to four characters, and more than that may be a sentence.
    let is_wordy = filling.iter().filter(|mark| mark[0] == kind::HAN).count() > 4;
    if is_wordy { kinds | kind::WORD } else { kinds }
}

/// The gap for a place that has had these in it, unless they may be versions of an instruction.
fn gap_for(mut fillings: Vec<&[Mark]>) -> Option<Gap> {
    let is_usual = |kind: &u8| {
        let count = fillings.iter().filter(|filling| kinds_of(filling) & kind != 0).count();
        count >= 2 && 4 * count >= fillings.len()
    };
    let kinds = (0..8).map(|bit| 1 << bit).filter(is_usual).sum::<u8>() & !kind::BREAK;
    fillings.retain(|one| (1..=LONGEST_GAP).contains(&one.len()) && kinds_of(one) & !kinds == 0);
    let different = fillings.iter().collect::<HashSet<_>>().len();
    let changes = fillings.windows(2).filter(|pair| pair[0] != pair[1]).count();
    // Words may be a rule, and a number that seldom changes may be a limit that someone edits.
    let has_words = kinds & kind::WORD != 0;
    let may_be_instruction = has_words || (kinds & kind::CODE != 0 && changes < 5);
    let longest = fillings.iter().map(|filling| filling.len()).max()? + usize::from(!has_words);
    (different >= if may_be_instruction { 6 } else { 3 }).then_some(Gap { longest, kinds })
}
