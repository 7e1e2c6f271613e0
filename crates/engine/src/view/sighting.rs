//! Noting which elements a search came upon, so that a failure's picture can point at them.

use proofrun_drivers::Role;
use proofrun_spec::evidence::Part as Played;
use proofrun_spec::shorten;
use proofrun_spec::step::Kind;

use super::find::{Miss, Part, Search};
use super::{Edges, LetterCase, Purpose, View, Wanted, quote};
use crate::notes::MOST_NOTED;

impl View {
    pub(crate) fn note(&self, part: Played, elements: &[usize]) {
        for &element in elements.iter().take(MOST_NOTED) {
            self.notes.saw(part, self.node(element).handle, || self.describe_in_place(element));
        }
    }

    pub(super) fn note_miss(&self, Miss { locator, search, found }: &Miss<'_>) {
        let behind = || self.narrow(locator, Search { in_front: false, ..*search }, None).ok();
        if let Some(name) =
            locator.name().filter(|name| found.is_empty() && !self.has_anywhere(name))
        {
            self.notes.lacks(name);
        }
        if !found.is_empty() {
            self.note(Played::Element, found);
        } else if let Some(behind) =
            search.in_front.then(behind).flatten().filter(|found| !found.is_empty())
        {
            self.note(Played::Element, &behind[..1]);
            self.note(Played::Obstacle, self.open_dialog().as_slice());
        } else if let Some(scope) = &locator.scope {
            let search = Search { purpose: Purpose::ReadContent, part: Part::Scope, ..*search };
            self.note(Played::Place, &self.narrow(scope, search, None).unwrap_or_default());
        }
    }

    fn has_anywhere(&self, text: &str) -> bool {
        let wanted = Wanted::new(text);
        let mut names =
            self.snapshot.nodes.iter().flat_map(|node| node.names.iter().chain(&node.value));
        names.any(|name| wanted.is_in(name, LetterCase::Ignored, Edges::WholeWords))
            || !self.occurrences(&wanted, LetterCase::Ignored, Edges::WholeWords).is_empty()
    }

    pub(super) fn open_dialog(&self) -> Option<usize> {
        self.all().find(|&element| {
            self.is_kind(element, Kind::Dialog) && !self.node(element).behind_modal
        })
    }

    /// With the row or item that it is in, since those of a list all have the same name.
    pub(super) fn describe_in_place(&self, element: usize) -> String {
        let is_entry = |outer: &usize| matches!(self.node(*outer).role, Role::Row | Role::ListItem);
        let place = self
            .lineage(element)
            .skip(1)
            .find(is_entry)
            .filter(|&entry| self.text(entry) != self.text(element));
        match place.zip(place.and_then(|entry| self.kind_of(entry))) {
            Some((entry, kind)) => {
                format!(
                    "{} in the {} with {}",
                    self.describe(element),
                    kind.word(),
                    quote(&shorten(self.text(entry), 60))
                )
            }
            None => self.describe(element),
        }
    }
}
