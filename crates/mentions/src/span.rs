//! How stretches of a sentence lie to each other.

use crate::Span;

pub fn overlap(left: &Span, right: &Span) -> bool {
    left.start < right.end && right.start < left.end
}

pub fn contains(outer: &Span, inner: &Span) -> bool {
    outer.start <= inner.start && inner.end <= outer.end
}

/// Whether a span overlaps any of these, which are in order. An empty one does if it cuts one in two.
pub fn overlaps_any(spans: &[Span], span: &Span) -> bool {
    let next = spans.get(spans.partition_point(|one| one.end <= span.start));
    next.is_some_and(|one| overlap(one, span))
}

/// Whether either end of a span is inside one of these, which are in order.
pub fn cuts_any(spans: &[Span], span: &Span) -> bool {
    [span.start, span.end].into_iter().any(|at| overlaps_any(spans, &(at..at)))
}
