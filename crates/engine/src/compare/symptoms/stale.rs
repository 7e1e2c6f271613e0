//! Values that a change replaces on the base, and leaves on the head.

use super::super::scene::{Scene, Slot};
use super::super::twin::Both;
use super::{Symptom, Trial, place_key};
use crate::sight::{Piece, shapes};

/// Longer text outside a list may be a message, which the head is free to put elsewhere.
const MOST_WORDS: usize = 3;

impl Trial<'_> {
    /// Such as a status that stays "Open" under a message that says it was closed.
    pub(super) fn stale(&self, after @ Both { base, head }: Both<&Scene>) -> Option<Symptom> {
        let first = self.atlas.page(&base.address).filter(|_| self.have_both_written)?;
        let now = after.map(Scene::slots);
        let before =
            self.before.filter(|it| it.base.page() == base.page() && !self.made.navigates());
        if before.is_none() && self.rivals.have_parted {
            return None;
        }
        let before = before.map(|it| it.base.slots());
        // A message or a heading may take a text's place on one build only. What a new visit brings is stored.
        let is_value = |old: &str, new: &Piece| {
            let is_defined =
                base.view().lineage(new.holder).any(|it| base.view().node(it).tag == "dd");
            label(old).is_some() && label(old) == label(&new.text)
                || (before.is_none() || is_defined)
                    && !base.is_in_heading(new)
                    && is_brief(old)
                    && is_brief(&new.text)
        };
        let replaced = |(slot, texts): (&Slot, &Vec<String>)| {
            let varies = |text: &str| first.varies(&slot.1, text) || shapes::has_stamp(text);
            let is_as_long = |pieces: &&Vec<&Piece>| pieces.len() == texts.len();
            let pieces = now.base.get(slot).filter(is_as_long)?;
            let others = now.head.get(slot).filter(is_as_long)?;
            let earlier = match &before {
                Some(slots) => slots.get(slot).filter(is_as_long)?,
                None => others,
            };
            let first_others = first.slots.head.get(slot).filter(|it| it.len() == texts.len())?;
            let is_left = |at: usize| {
                [&first_others[at], &others[at].text, &earlier[at].text] == [&texts[at]; 3]
            };
            // Another walk may have changed a neighbour, on both builds alike.
            let is_alike =
                |at: usize| first_others[at] == texts[at] && others[at].text == pieces[at].text;
            if !(0..texts.len()).all(|at| is_left(at) || is_alike(at) || varies(&texts[at])) {
                return None;
            }
            let mut left =
                (0..texts.len()).filter(|&at| is_left(at)).map(|at| (&texts[at], pieces[at]));
            let (old, new) = left.find(|(old, new)| {
                !texts.contains(&new.text)
                    && !varies(old)
                    && !shapes::has_stamp(&new.text.replace(&base.own_word, ""))
                    && (slot.0.is_some() || is_value(old, new))
            })?;
            let expectation = match &slot.0 {
                Some(record) => base.entry_holds(new, record, &new.text),
                None => base.sight.expectation_of(new, &head.sight),
            };
            Some((old.clone(), new, expectation?))
        };
        let (old, new, expectation) = first.slots.base.iter().find_map(replaced)?;
        let [old, text] = [&old, &new.text].map(|it| shapes::first_words(it, 40));
        Some(Symptom {
            title: format!("{}, \"{old}\" has not become \"{text}\"", self.subject()),
            expectations: vec![expectation],
            watched: self.standstill(new, after),
            causes: vec![format!("amount {}", place_key(base, new))],
            may_be_of_rivals: !first.had_second_look()
                || before.is_none() && self.rivals.have_written_to_page,
            was_original: first.was_untouched,
            ..Symptom::default()
        })
    }
}

fn label(text: &str) -> Option<&str> {
    text.split_once(':').map(|(label, _)| label)
}

fn is_brief(text: &str) -> bool {
    text.split(' ').count() <= MOST_WORDS && !text.ends_with(['.', '!'])
}
