//! Values that a change sets on the base, and leaves or sets otherwise on the head.

use super::super::scene::{Scene, Slot};
use super::super::twin::Both;
use super::{Reading, Symptom, Trial, place_key};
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
        let reading = Reading::of(base, new, &old);
        let [old, text] = [&old, &new.text].map(|it| shapes::first_words(it, 40));
        Some(Symptom {
            title: format!("{}, \"{old}\" has not become \"{text}\"", self.subject()),
            expectations: vec![expectation],
            reading,
            watched: self.standstill(new, after),
            causes: vec![format!("amount {}", place_key(base, new))],
            may_be_of_rivals: !first.had_second_look()
                || before.is_none() && self.rivals.have_written_to_page,
            was_original: first.was_untouched,
            ..Symptom::default()
        })
    }

    /// Such as an edit that puts a record's priority back to "Low". Both builds know both values, so neither is a new word for the other.
    pub(super) fn strayed(&self, after @ Both { base, head }: Both<&Scene>) -> Option<Symptom> {
        let is_own_doing = self.have_both_written && !self.rivals.have_parted;
        let first = self.atlas.page(&base.address).filter(|it| is_own_doing && it.was_untouched)?;
        let is_value = |it: &Piece| {
            is_brief(&it.text)
                && !it.text.contains(char::is_numeric)
                && !first.is_random(it)
                && self.atlas.is_said_by_both(&it.text)
        };
        let mut lost = base.sight.pieces_beyond(&head.sight);
        lost.retain(|it| is_value(it));
        let now = (!lost.is_empty()).then(|| after.map(Scene::slots))?;
        let (record, own, other) =
            now.base.iter().find_map(|(slot @ (record, place), pieces)| {
                let old_name = record.as_deref().map(|it| base.old_name(it).unwrap_or(it));
                let then =
                    first.slots.each(|all| all.get(&(old_name.map(str::to_owned), place.clone())));
                let others = now.head.get(slot).filter(|it| it.len() == pieces.len())?;
                let mut unlike =
                    pieces.iter().zip(others).filter(|(own, other)| own.text != other.text);
                let (own, other) = unlike.find(|(own, other)| is_value(own) && is_value(other))?;
                let is_new = then.head?.iter().all(|it| *it != other.text);
                (then.agree() && is_new && lost.iter().any(|it| it.text == own.text))
                    .then_some((record, *own, *other))
            })?;
        let is_explained = self.new_wordings(after).any(|it| !is_brief(&it.text));
        let expectation = match record {
            Some(record) => base.entry_holds(own, record, &own.text),
            None => base.sight.expectation_of(own, &head.sight),
        };
        Some(Symptom {
            title: format!("{}, \"{}\" has become \"{}\"", self.subject(), own.text, other.text),
            expectations: vec![expectation.filter(|_| !is_explained)?],
            causes: vec![format!("altered {}", own.text), format!("strayed to {}", other.text)],
            may_be_of_rivals: self.rivals.have_written_to_page,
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
