//! A page as pieces of text in places, so that two looks can be told apart.

pub(crate) mod shapes;

use std::collections::HashSet;
use std::sync::Arc;

use proofrun_drivers::{Gap, Role};
use proofrun_spec::step::{Bound, Command, Expectation, Kind, Locator, Step};
use url::Url;

use crate::recording::literal;
use crate::view::{Purpose, View, normalize};

const LONGEST_EXPECTED: usize = 80;

pub(crate) struct Sight {
    pub view: Arc<View>,
    /// In reading order.
    pub pieces: Vec<Piece>,
}

/// Text that one element holds in one go.
#[derive(Clone, Debug)]
pub(crate) struct Piece {
    pub text: String,
    pub holder: usize,
    pub place: String,
}

impl Sight {
    pub(crate) fn of(view: Arc<View>) -> Self {
        let (runs, mut pieces, mut start) = (&view.snapshot.runs, Vec::new(), 0);
        while start < runs.len() {
            let holder = view.owner_of(start);
            // What a dropdown shows is no part of the label that it touches.
            let is_words = |element: usize| view.node(element).entry.is_none();
            let goes_on = |&next: &usize| {
                let owner = view.owner_of(next);
                owner == holder
                    || runs[next].gap == Gap::None && is_words(holder) && is_words(owner)
            };
            let end = start + 1 + (start + 1..runs.len()).take_while(goes_on).count();
            let text = normalize(view.text_of_runs(&(start..end)));
            if !text.is_empty() {
                pieces.push(Piece { text, holder, place: view.tag_path(holder) });
            }
            start = end;
        }
        Self { view, pieces }
    }

    pub(crate) fn url(&self) -> Option<Url> {
        Url::parse(&self.view.snapshot.url).ok()
    }

    /// Those that `other` does not have, or has fewer times.
    pub(crate) fn pieces_beyond(&self, other: &Self) -> Vec<&Piece> {
        let own_places: HashSet<_> = other.pieces.iter().map(|it| (&it.place, &it.text)).collect();
        let mut pieces: Vec<&Piece> = self.pieces.iter().collect();
        // Of several alike, the one that is new is the one in a new place.
        pieces.sort_by_key(|piece| !own_places.contains(&(&piece.place, &piece.text)));
        let mut spare = std::collections::HashMap::new();
        other.pieces.iter().for_each(|piece| *spare.entry(&piece.text).or_insert(0_isize) += 1);
        pieces.retain(|piece| {
            let left = spare.entry(&piece.text).or_insert(0);
            *left -= 1;
            *left < 0
        });
        pieces.sort_by_key(|piece| piece.holder);
        pieces
    }

    /// An expectation about this piece that holds here and not in `other`.
    pub(crate) fn expectation_of(&self, piece: &Piece, other: &Self) -> Option<Expectation> {
        let (present, mut locators) = (
            |sight: &Self, it: &Locator| sight.count(it, Purpose::PresentText),
            self.ways_to_name(piece, other),
        );
        locators.retain(|locator| present(self, locator) > 0);
        let telling = locators.iter().find(|locator| present(other, locator) == 0);
        let exact = || {
            self.is_word_of_controls(piece, other).then(|| Expectation::Exactly(piece.text.clone()))
        };
        telling.cloned().map(Expectation::Present).or_else(exact).or_else(|| {
            let elements = locators.into_iter().next()?;
            let count = self.count(&elements, Purpose::Count);
            (count > other.count(&elements, Purpose::Count)).then(|| Expectation::Count {
                elements,
                bound: Bound::AtLeast,
                count: count.to_string(),
            })
        })
    }

    /// As the status "paid" is, where `other` has only the button "Mark as paid".
    fn is_word_of_controls(&self, piece: &Piece, other: &Self) -> bool {
        let word = piece.text.to_lowercase();
        let mut alike =
            other.pieces.iter().filter(|it| it.text.to_lowercase().contains(&word)).peekable();
        alike.peek().is_some()
            && self.view.text(piece.holder) == piece.text
            && self.view.control_around(piece.holder).is_none()
            && alike.all(|it| {
                it.text.len() > word.len() && other.view.control_around(it.holder).is_some()
            })
    }

    /// An expectation that holds here and not in `other`, whose piece this is.
    pub(crate) fn expectation_against(&self, piece: &Piece, other: &Self) -> Option<Expectation> {
        let is_absent =
            |it: &Locator| self.view.every(it, Purpose::AbsentText).is_ok_and(|all| all.is_empty());
        let mut locators = other.ways_to_name(piece, self).into_iter();
        locators
            .find(|it| is_absent(it) && other.count(it, Purpose::AbsentText) > 0)
            .map(Expectation::Absent)
    }

    pub(crate) fn count(&self, locator: &Locator, purpose: Purpose) -> usize {
        self.view.every(locator, purpose).map_or(0, |all| all.len())
    }

    /// The plainest first. None leans on words around it that `other` lacks, or those would be what it tests.
    fn ways_to_name(&self, piece: &Piece, other: &Self) -> Vec<Locator> {
        let view = &self.view;
        let own = Locator::named(shapes::first_words(&piece.text, LONGEST_EXPECTED));
        let is_shared = |&outer: &usize| {
            let inside = self.pieces.iter().filter(|it| view.subtree(outer).contains(&it.holder));
            inside
                .filter(|it| it.text != piece.text)
                .all(|it| other.pieces.iter().any(|own| own.text == it.text))
        };
        let around =
            view.lineage(piece.holder).take(3).take_while(is_shared).map(|outer| view.text(outer));
        let is_lasting = |text: &str| !shapes::has_stamp(&text.replace(&piece.text, ""));
        let fuller = around.filter(|text| {
            text.len() <= LONGEST_EXPECTED && *text != piece.text && is_lasting(text)
        });
        let mut all = vec![own.clone()];
        for (outer, kind) in
            view.lineage(piece.holder).filter_map(|outer| Some((outer, view.kind_of(outer)?)))
        {
            if view.node(outer).role == Role::Heading {
                all.push(Locator { kind: Some(kind), ..own.clone() });
            } else if matches!(
                kind,
                Kind::Table | Kind::List | Kind::Dialog | Kind::Section | Kind::Form
            ) {
                let named = view.node(outer).names.first().map(|name| Locator::named(name));
                let scope = Locator { kind: Some(kind), ..named.unwrap_or_default() };
                if other.count(&scope, Purpose::ReadContent) > 0
                    || !other.pieces.iter().any(|it| it.text == piece.text)
                {
                    all.push(Locator { scope: Some(Box::new(scope)), ..own.clone() });
                }
            }
        }
        // A bare number says little, and may stand anywhere.
        let place = if piece.text.contains(char::is_alphabetic) { all.len() } else { 0 };
        all.splice(place..place, fuller.map(Locator::named));
        all
    }
}

/// A step that holds text from a page as it is, but for the attempt's own `unique`.
pub(crate) fn step_of(command: Command, unique: &str) -> Step {
    let mut step = Step { command, limit: None };
    step.texts_mut().into_iter().for_each(|text| *text = template_of(text, unique));
    step
}

pub(crate) fn template_of(text: &str, unique: &str) -> String {
    literal(text).replace(unique, "{{unique}}")
}
