//! Where a slot's free text begins and ends. Whether it hides words that change the order is for the review.

use std::ops::Range;

use errand_language::lexicon::templates::THANKS;
use errand_mentions::{Form, Kind, contains};
use errand_text::is_han;

use super::Input;
use super::phrase::Layout;
use super::text_kind::TextKind;

/// Some characters of a layout, for a slot that takes text.
pub(super) struct FreeText<'a, 'b> {
    pub input: &'b Input<'a>,
    pub form: &'b Form,
    pub slot: usize,
    pub layout: &'b Layout<'b>,
    pub range: Range<usize>,
}

impl<'a> FreeText<'a, '_> {
    /// With none, the phrase is laid over the sentence wrongly, and another way may be right.
    pub fn value(&self) -> Option<&'a str> {
        let text = self.input.sentence.text;
        let kind = TextKind::of(self.form, self.slot);
        let span = self.input.sentence.span(self.range.clone());
        let mentions = self.input.whole().mentions();
        for quotation in mentions.iter().filter(|mention| mention.kind == Kind::Quotation) {
            let inside = quotation.span.clone();
            let opening = text.floor_char_boundary(inside.start.saturating_sub(1));
            let marked = opening..text.ceil_char_boundary(inside.end + 1);
            if marked == span {
                // To a search, the marks themselves mean something.
                return Some(&text[if kind == TextKind::Query { marked } else { inside }]);
            }
            let cuts = |at: usize| marked.start < at && at < marked.end;
            if cuts(span.start) != cuts(span.end) {
                return None;
            }
        }
        // "The old logs" describes some files, and "a.txt b.txt" is two.
        let is_literal =
            mentions.iter().any(|one| one.kind == Kind::Literal && contains(&one.span, &span));
        let is_no_path = self.form.slots()[self.slot].is_path()
            && text[span.clone()].contains(' ')
            && !is_literal;
        let rest = &text[span.end..];
        // A message keeps the marks that end it: "coming?" is not "coming".
        let keeps_marks = kind == TextKind::Message
            && self.range.end == self.input.sentence.characters.len()
            && self.layout.start == 0;
        let left_out =
            if keeps_marks { rest.trim_start_matches(['?', '!', '？', '！']) } else { rest };
        (!is_no_path && self.may_shed(kind, rest))
            .then(|| &text[span.start..text.len() - left_out.len()])
    }

    /// Whether the courtesies that were left out beside the slot cannot be part of its text.
    fn may_shed(&self, kind: TextKind, rest: &str) -> bool {
        let sentence = self.input.sentence;
        let characters = &sentence.characters;
        // 请 also begins words, as in 请假.
        if self.range.start == self.layout.start
            && self.layout.start > 0
            && (kind != TextKind::Name || characters[self.layout.start - 1] == '请')
        {
            return false;
        }
        if self.range.end != self.layout.end || self.range.end == characters.len() {
            return true;
        }
        let next = sentence.after_gap(self.range.end);
        let is_set_off = characters[self.range.end..next].iter().any(|one| *one != ' ');
        let is_thanks = THANKS.split('|').any(|words| sentence.holds(next, words));
        let is_capital = rest.trim_start().starts_with(char::is_uppercase);
        match kind {
            TextKind::Message => false,
            TextKind::Query | TextKind::Title => is_thanks && (is_set_off || !is_capital),
            TextKind::Name => {
                is_thanks || is_set_off || !characters.get(next).is_some_and(|one| is_han(*one))
            }
        }
    }
}
