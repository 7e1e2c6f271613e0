//! Ways to name an amount by what it is of, whatever it comes to.

use proofrun_spec::step::{Kind, Locator, Naming, Position, Relation};

use super::super::scene::{Scene, is_typed};
use super::super::twin::Both;
use crate::amount::Amount;
use crate::sight::{Piece, shapes};

/// An amount that the builds disagree on.
#[derive(Clone, Debug)]
pub(in super::super) struct Reading {
    /// What it is of.
    pub label: String,
    /// Each may name an element whose last number it is. The plainest comes first.
    pub locators: Vec<Locator>,
    pub amounts: Both<Amount>,
}

impl Reading {
    /// `other` is what the head says in the place of the base's `piece`.
    pub(super) fn of(base: &Scene, piece: &Piece, other: &str) -> Option<Self> {
        let amounts = Both { base: Amount::last_in(&piece.text)?, head: Amount::last_in(other)? };
        let record = base.record_of(piece).filter(|it| *it != piece.text);
        let label =
            record.or_else(|| words_in(&piece.text)).or_else(|| words_before(base, piece))?;
        if amounts.agree() || is_typed(label) {
            return None;
        }
        let label = shapes::first_words(label, 60);
        let (named, entry) = (Locator::named(label), base.entry_with(piece, label));
        let beside = Locator {
            naming: Some(Naming::Css(base.view().node(piece.holder).tag.clone())),
            beside: Some((Relation::Near, Box::new(named.clone()))),
            ..Locator::default()
        };
        let cell = entry.clone().and_then(|row| cell_in(row, base, piece));
        let locators = [Some(named), entry, cell, Some(beside)].into_iter().flatten().collect();
        Some(Self { label: label.to_owned(), locators, amounts })
    }
}

/// The longest run of words between a text's numbers and signs.
pub(super) fn words_in(text: &str) -> Option<&str> {
    let runs = text.split(|it: char| !it.is_alphabetic() && it != ' ').map(str::trim);
    runs.max_by_key(|it| it.len()).filter(|it| it.len() > 2)
}

fn words_before<'s>(scene: &'s Scene, piece: &Piece) -> Option<&'s str> {
    let place = scene.pieces().iter().position(|it| std::ptr::eq(it, piece))?;
    words_in(&scene.pieces()[place.checked_sub(1)?].text)
}

fn cell_in(row: Locator, scene: &Scene, piece: &Piece) -> Option<Locator> {
    let view = scene.view();
    let mut cells =
        view.subtree(scene.entry_of(piece.holder)?).filter(|&it| view.is_kind(it, Kind::Cell));
    let place = cells.position(|cell| view.subtree(cell).contains(&piece.holder))?;
    Some(Locator {
        kind: Some(Kind::Cell),
        position: Some(Position::Nth(place + 1)),
        scope: Some(Box::new(row)),
        ..Locator::default()
    })
}
