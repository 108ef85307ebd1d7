//! The cells of CSV, TSV, Markdown and aligned tables, each with its column's heading.

use std::ops::Range;

use super::plain::span_of;

const DELIMITERS: [&str; 5] = ["\t", "|", ",", ";", "  "];
/// No shorter cell is a secret.
const SHORTEST_CELL: usize = 6;

pub(super) struct Cell<'a> {
    pub heading: &'a str,
    pub span: Range<usize>,
}

fn split<'a>(line: &'a str, delimiter: &'a str) -> impl Iterator<Item = &'a str> {
    let cells = line.trim().split(delimiter);
    let cells = cells.map(|cell| cell.trim_matches([' ', '"', '\'', '`', '*']));
    cells.filter(move |cell| delimiter != "  " || !cell.is_empty())
}

/// A line's delimiter and headings, if it could be the first of a table.
fn headings(line: &str) -> Option<(&str, Vec<&str>)> {
    let delimiter = DELIMITERS.into_iter().find(|delimiter| line.trim().contains(delimiter))?;
    // The table may be a text inside JSON.
    let names = split(line, delimiter).map(|cell| cell.rsplit('"').next().unwrap_or(cell));
    let names: Vec<&str> = names.take(256).collect();
    let is_name = |name: &&str| name.len() <= 40 && !name.starts_with(|one: char| one.is_numeric());
    let count = names.iter().filter(|name| !name.is_empty()).count();
    (count > 1 && names.iter().all(is_name)).then_some((delimiter, names))
}

/// The cells in the order of the text.
pub(super) fn cells(text: &str) -> Vec<Cell<'_>> {
    let mut cells = Vec::new();
    if !text.contains('\n') {
        return cells;
    }
    let mut table: Option<(&str, Vec<&str>)> = None;
    let is_rule = |line: &&str| line.contains('-') && !line.contains(char::is_alphanumeric);
    for line in text.lines().filter(|line| !is_rule(line)) {
        match &table {
            Some((delimiter, names)) if split(line, delimiter).count() == names.len() => {
                let row = names.iter().zip(split(line, delimiter));
                let row = row.filter(|(_, cell)| cell.len() >= SHORTEST_CELL);
                cells
                    .extend(row.map(|(heading, cell)| Cell { heading, span: span_of(text, cell) }));
            }
            _ => table = headings(line),
        }
    }
    cells
}

/// The heading over this place in the text.
pub(super) fn heading<'a>(cells: &[Cell<'a>], at: usize) -> Option<&'a str> {
    let cell = cells.get(cells.partition_point(|cell| cell.span.end <= at))?;
    (cell.span.start == at).then_some(cell.heading)
}
