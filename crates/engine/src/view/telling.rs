//! Finding words that mean one element and no other.

use proofrun_drivers::Role;
use proofrun_spec::step::{Content, Kind, Locator, Naming, Position, Relation};

use super::find::Search;
use super::{Purpose, View};

const LONGEST_NAME: usize = 60;
/// Each try is a search of the whole page.
const MOST_TRIES: usize = 12;

impl View {
    /// How a person would name the element. A position is the last resort, after `by_test_id`.
    pub(crate) fn locator_for(
        &self,
        element: usize,
        purpose: Purpose,
        by_test_id: Option<Locator>,
    ) -> Locator {
        let has_words =
            |outer: &usize| !self.name_of(*outer).is_empty() || self.kind_of(*outer).is_some();
        let element = self.lineage(element).take(3).find(has_words).unwrap_or(element);
        let is_labelled_only =
            self.node(element).entry.is_some() || self.is_kind(element, Kind::Dropdown);
        let name = if is_labelled_only {
            self.node(element).names.first().map_or("", String::as_str)
        } else {
            self.name_of(element)
        };
        let name = first_words(name.trim_end_matches([':', '*', ' ']));
        // An expectation of text holds wherever the text is.
        if purpose == Purpose::Present && !self.text(element).is_empty() && !is_labelled_only {
            return Locator::named(first_words(self.text(element)));
        }
        let kind = self.kind_of(element);
        let base = match (name, kind) {
            ("", None) => {
                return by_test_id.unwrap_or_else(|| Locator {
                    naming: Some(Naming::Css(self.node(element).tag.clone())),
                    ..Locator::default()
                });
            }
            ("", kind) => Locator { kind, ..Locator::default() },
            (name, kind) => Locator {
                kind: kind.filter(|_| {
                    matches!(purpose, Purpose::Click | Purpose::Reach | Purpose::Present)
                        && self.node(element).control
                }),
                ..Locator::named(name)
            },
        };
        let search = purpose.search();
        // A nameless thing is told by where it is, even while it is the only one of its kind.
        let is_plain = |base: &Locator| base.naming.is_some() && self.means(base, search, element);
        let told = if is_plain(&base) {
            Some(base.clone())
        } else {
            self.narrowed(&base, search, element)
        };
        told.or(by_test_id).unwrap_or_else(|| {
            let equals = self.narrow(&base, search, None).unwrap_or_default();
            let place = equals
                .iter()
                .position(|&other| self.is_same_thing(other, element))
                .filter(|_| equals.len() > 1);
            Locator { position: place.map(|place| Position::Nth(place + 1)), ..base }
        })
    }

    /// `base` with something added, that has been tried and finds this element alone.
    pub(super) fn narrowed(
        &self,
        base: &Locator,
        search: Search,
        element: usize,
    ) -> Option<Locator> {
        let mut attempts = Vec::new();
        let name = self.name_of(element);
        let shows_value = self.node(element).entry.is_some() && self.node(element).names.is_empty();
        if base.name().is_some() && base.kind.is_none() {
            attempts.push(Locator { kind: self.kind_of(element), ..base.clone() });
        }
        if (1..=LONGEST_NAME).contains(&name.len())
            && base.contents.is_empty()
            && !matches!(base.naming, Some(Naming::Css(_) | Naming::TestId(_)))
            && !shows_value
        {
            attempts.push(Locator { naming: Some(Naming::Name(name.to_owned())), ..base.clone() });
        }
        for outer in self.lineage(element).skip(1).filter(|_| base.scope.is_none()).take(12) {
            let Some(kind) = self.kind_of(outer).filter(|kind| *kind != Kind::Cell) else {
                continue;
            };
            let names = self.node(outer).names.first().map(|name| Locator::named(name));
            let texts = self.snapshot.runs[self.node(outer).runs.clone()]
                .iter()
                .map(|run| run.written.trim());
            let contents = texts
                .filter(|text| {
                    (2..=LONGEST_NAME).contains(&text.len()) && Some(*text) != base.name()
                })
                .take(2);
            let holding = |text: &str| Locator {
                contents: vec![Content { text: text.to_owned(), exact: false }],
                ..Locator::default()
            };
            let scopes = names.into_iter().chain(contents.map(holding));
            attempts.extend(scopes.map(|scope| Locator {
                scope: Some(Box::new(Locator { kind: Some(kind), ..scope })),
                ..base.clone()
            }));
        }
        attempts.truncate(MOST_TRIES);
        let heading = (0..element)
            .rev()
            .find(|&other| self.node(other).role == Role::Heading)
            .map(|heading| (Relation::Under, self.text(heading)));
        let label = self
            .node(element)
            .runs
            .start
            .checked_sub(1)
            .map(|run| (Relation::Near, self.snapshot.runs[run].written.trim()));
        let neighbours = if base.naming.is_some() { [heading, label] } else { [label, heading] };
        for (relation, text) in neighbours
            .into_iter()
            .flatten()
            .filter(|(_, text)| base.beside.is_none() && (2..=LONGEST_NAME).contains(&text.len()))
        {
            attempts.push(Locator {
                beside: Some((relation, Box::new(Locator::named(text)))),
                ..base.clone()
            });
        }
        attempts.into_iter().find(|attempt| self.means(attempt, search, element))
    }

    fn means(&self, locator: &Locator, search: Search, element: usize) -> bool {
        self.only(locator, search, None).is_ok_and(|found| self.is_same_thing(found, element))
    }

    /// An element, or a wrapper with nothing else in it.
    fn is_same_thing(&self, a: usize, b: usize) -> bool {
        a == b
            || self.subtree(a.min(b)).contains(&a.max(b))
                && self.node(a).runs == self.node(b).runs
                && !self.node(a).runs.is_empty()
    }
}

fn first_words(text: &str) -> &str {
    crate::sight::shapes::first_words(text, LONGEST_NAME)
}
