//! Says why a locator found nothing, or too much, and what to write instead.

use proofrun_drivers::Role;
use proofrun_spec::step::{Kind, Locator, Position};
use proofrun_spec::{list, nearest, shorten};

use super::find::{Miss, Search};
use super::{Edges, LetterCase, Purpose, View, Wanted, quote};

const NOT_FOUND: &str = "Could not find";
const WHICH_ONE: &str = "Say which one is meant:";
const MOST_LISTED: usize = 5;

impl View {
    /// The element as a step could name it, though perhaps not alone.
    pub(crate) fn describe(&self, element: usize) -> String {
        match (self.name_of(element), self.kind_of(element)) {
            ("", None) => format!("a nameless <{}>", self.node(element).tag),
            ("", Some(kind)) => format!("a nameless {}", kind.word()),
            (name, None) => quote(name),
            (name, Some(kind)) => format!("the {} {}", quote(&shorten(name, 60)), kind.word()),
        }
    }

    pub(crate) fn name_of(&self, element: usize) -> &str {
        let shown = if self.takes_text(element) { "" } else { self.text(element) };
        self.node(element).names.first().map_or(shown, String::as_str)
    }

    pub(super) fn explain(&self, miss: &Miss<'_>) -> String {
        self.note_miss(miss);
        if miss.found.is_empty() {
            let problem = format!("{NOT_FOUND} {}.", miss.locator);
            return self
                .hint(miss.locator, miss.search)
                .map_or(problem.clone(), |hint| format!("{problem} {hint}"));
        }
        let mut lines =
            vec![format!("{} elements match {}. {WHICH_ONE}", miss.found.len(), miss.locator)];
        for (place, &element) in miss.found.iter().enumerate().take(MOST_LISTED) {
            lines.push(format!("- {}", self.tell_apart(miss, element, place)));
        }
        if miss.found.len() > MOST_LISTED {
            lines.push(format!("- and {} more", miss.found.len() - MOST_LISTED));
        }
        lines.join("\n")
    }

    fn tell_apart(&self, miss: &Miss<'_>, element: usize, place: usize) -> String {
        let base = miss.locator;
        self.narrowed(base, miss.search, element).map(|locator| locator.to_string()).unwrap_or_else(
            || {
                let numbered = Locator { position: Some(Position::Nth(place + 1)), ..base.clone() };
                let context = self
                    .lineage(element)
                    .map(|outer| self.text(outer))
                    .find(|text| !text.is_empty() && Some(*text) != base.name());
                context.map_or(numbered.to_string(), |text| {
                    format!("{numbered} (at {})", quote(&shorten(text, 60)))
                })
            },
        )
    }

    /// Drops one demand at a time, to find the one that rules everything out.
    fn hint(&self, locator: &Locator, search: Search) -> Option<String> {
        let found = |locator: &Locator, search: Search| {
            self.narrow(locator, search, None).ok().filter(|found| !found.is_empty())
        };
        if search.in_front && found(locator, Search { in_front: false, ..search }).is_some() {
            let modal = self
                .open_dialog()
                .map_or("a backdrop that covers the window".to_owned(), |dialog| {
                    self.describe(dialog)
                });
            return Some(format!("It is behind {modal}. Close that first."));
        }
        if locator.position.is_some()
            && let Some(all) = found(&Locator { position: None, ..locator.clone() }, search)
        {
            return Some(format!(
                "There {} only {}.",
                if all.len() == 1 { "is" } else { "are" },
                all.len()
            ));
        }
        if let Some(content) = locator.contents.first()
            && found(&Locator { contents: Vec::new(), position: None, ..locator.clone() }, search)
                .is_some()
        {
            let elsewhere =
                self.occurrences(&Wanted::new(&content.text), LetterCase::Kept, Edges::WholeWords);
            return match elsewhere.first() {
                Some(occurrence) => Some(format!(
                    "{} is on the page, in {}.",
                    quote(&content.text),
                    self.place_of(occurrence.holder)
                )),
                None => self.hint_about_text(&content.text),
            };
        }
        let unplaced = Locator { scope: None, beside: None, position: None, ..locator.clone() };
        let mut in_any_case = search;
        if unplaced != *locator && search.purpose == Purpose::PresentText && locator.kind.is_none()
        {
            in_any_case.purpose = Purpose::AbsentText;
            if let Some(here) =
                found(locator, in_any_case).filter(|here| self.draft_around(here[0]).is_none())
            {
                return Some(format!(
                    "It says {} there, in another letter case.",
                    quote(self.text(here[0]))
                ));
            }
        }
        if unplaced != *locator
            && let Some(elsewhere) = found(&unplaced, in_any_case)
        {
            let hover = if search.in_front && locator.scope.is_some() {
                " If this one shows only under the pointer, hover over its place first."
            } else {
                ""
            };
            return Some(format!(
                "Elsewhere on the page there is {}.{hover}",
                self.describe_in_place(elsewhere[0])
            ));
        }
        match locator.name() {
            Some(text) if search.purpose.reads_only_text(locator) => self.hint_about_text(text),
            Some(name)
                if search.purpose == Purpose::ReadContent
                    && found(locator, Search { purpose: Purpose::ReadText, ..search })
                        .is_some() =>
            {
                Some(format!(
                    "That is only a text, which holds nothing. Write: the row with {0}, or: under {0}.",
                    quote(name)
                ))
            }
            Some(text)
                if locator.kind.is_none()
                    && matches!(
                        search.purpose,
                        Purpose::Present | Purpose::ReadText | Purpose::ReadContent
                    ) =>
            {
                self.hint_about_text(text)
            }
            Some(name) => self.hint_about_name(name, locator.kind, search.purpose),
            None if locator.kind == Some(Kind::Dialog) && locator.naming.is_none() => Some(
                "A dialog has that role, or a backdrop that covers the whole window. If a panel is open, leave out \"in the dialog\".".to_owned(),
            ),
            None if locator.naming.is_some() => {
                Some("Only what is visible, and suits the step, counts.".to_owned())
            }
            None => (search.in_front && locator.scope.is_some()).then(|| {
                "If it shows only under the pointer, hover over its place first.".to_owned()
            }),
        }
    }

    fn place_of(&self, holder: usize) -> String {
        self.describe(
            self.lineage(holder).find(|&outer| self.kind_of(outer).is_some()).unwrap_or(holder),
        )
    }

    fn hint_about_text(&self, text: &str) -> Option<String> {
        let wanted = Wanted::new(text);
        let is_in = |other: &String| wanted.is_in(other, LetterCase::Ignored, Edges::WholeWords);
        let mut in_any_case = self.occurrences(&wanted, LetterCase::Ignored, Edges::WholeWords);
        in_any_case.retain(|found| self.draft_around(found.holder).is_none());
        if let Some(found) = in_any_case.first() {
            return Some(format!(
                "The page says {}, in another letter case.",
                quote(self.text(found.holder))
            ));
        }
        if let Some(field) = self
            .all()
            .find(|&element| self.takes_text(element) && self.node(element).value.iter().any(is_in))
        {
            return Some(format!(
                "It is the value of {}, and a value is not page text. The app has shown it nowhere else. If the field is meant, write: Expect … to have the value \"…\".",
                self.describe(field)
            ));
        }
        if let Some(named) = self.all().find(|&element| self.node(element).names.iter().any(is_in))
        {
            return Some(format!(
                "It names {}, and is not text on the page. Name the element with its kind.",
                self.describe(named)
            ));
        }
        if let Some(found) =
            self.occurrences(&wanted, LetterCase::Ignored, Edges::WholeNumbers).first()
        {
            return Some(format!(
                "Only whole words match, and the page says {}.",
                quote(self.text(found.holder))
            ));
        }
        let lines = self
            .all()
            .map(|element| self.text(element))
            .filter(|line| !line.is_empty() && line.len() <= 2 * text.len() + 40);
        match nearest(text, lines.take(2_000)).as_slice() {
            [] if self.snapshot.runs.is_empty() => {
                Some("The page shows no text at all.".to_owned())
            }
            [] => None,
            near => Some(format!(
                "The closest on the page: {}.",
                list(near.iter().take(3).map(|line| quote(line)), "and")
            )),
        }
    }

    fn hint_about_name(&self, name: &str, kind: Option<Kind>, purpose: Purpose) -> Option<String> {
        let (noun, is_alike): (&str, &dyn Fn(usize) -> bool) = match (kind, purpose) {
            (Some(kind), _) => (kind.word(), &move |element| self.is_kind(element, kind)),
            (None, Purpose::Edit | Purpose::ReadValue) => {
                ("field", &|element| self.takes_text(element))
            }
            (None, Purpose::Tick | Purpose::ReadTick) => {
                ("checkbox", &|element| self.node(element).tick.is_some())
            }
            (None, Purpose::Adjust) => ("slider", &|element| self.is_kind(element, Kind::Slider)),
            (None, Purpose::Choose) => ("dropdown", &|element| self.offers_options(element)),
            (None, _) => ("control", &|element| self.node(element).control),
        };
        let namesakes = self
            .narrow(&Locator::named(name), Purpose::ReadState.search(), None)
            .unwrap_or_default();
        if let Some(&other) = namesakes
            .iter()
            .find(|&&other| self.node(other).control || self.node(other).role == Role::Heading)
        {
            let problem = if is_alike(other) {
                "which this step cannot use".to_owned()
            } else {
                format!("which is no {noun}")
            };
            let alike = self.all().filter(|&element| element != other && is_alike(element));
            let alike: Vec<String> =
                alike.take(MOST_LISTED).map(|element| self.describe(element)).collect();
            let others = if alike.is_empty() {
                String::new()
            } else {
                format!(" The page has {}.", list(alike, "and"))
            };
            return Some(format!("There is {}, {problem}.{others}", self.describe(other)));
        }
        let mut names: Vec<&str> = self
            .all()
            .filter(|&element| is_alike(element))
            .map(|element| self.name_of(element))
            .filter(|name| !name.is_empty())
            .collect();
        names.dedup();
        let quoted = |names: &[&str], most: usize| {
            list(names.iter().take(most).map(|name| quote(&shorten(name, 60))), "and")
        };
        let is_nameless = |element: usize| is_alike(element) && self.name_of(element).is_empty();
        let others = if self.all().any(is_nameless) {
            " One with no name, such as an icon, is named by `near`, a test id or CSS."
        } else {
            ""
        };
        Some(match nearest(name, names.iter().copied().take(2_000)).as_slice() {
            [] if names.is_empty() => format!("The page shows no {noun} with a name.{others}"),
            [] => {
                format!("Names of that kind on the page: {}.{others}", quoted(&names, usize::MAX))
            }
            near => format!("The closest on the page: {}.", quoted(near, 3)),
        })
    }
}

pub(crate) fn is_not_found(cause: &str) -> bool {
    cause.starts_with(NOT_FOUND)
}

pub(crate) fn is_ambiguous(cause: &str) -> bool {
    cause.lines().next().is_some_and(|line| line.ends_with(WHICH_ONE))
}
