//! The first narrowing of a search: by scope, by kind and verb, and by name.

use std::collections::{BTreeMap, HashSet};

use proofrun_drivers::{Entry, Role};
use proofrun_spec::step::{Kind, Locator, Naming};

use super::find::Search;
use super::{Edges, Fit, LetterCase, Purpose, View, Wanted, selector_of};

/// What a search may choose from, before any name is compared.
struct Pool<'a> {
    view: &'a View,
    kind: Option<Kind>,
    search: Search,
    scopes: &'a [usize],
    /// For each element, whether it is inside one of the scopes.
    inside: Vec<bool>,
}

impl Pool<'_> {
    fn is_reachable(&self, element: usize) -> bool {
        let node = self.view.node(element);
        !(self.search.in_front && node.behind_modal)
            && (!node.collapsed
                || matches!(self.search.purpose, Purpose::ReadContent | Purpose::Drop))
    }

    fn is_placed(&self, element: usize) -> bool {
        self.inside[element] && self.is_reachable(element)
    }

    fn suits(&self, element: usize) -> bool {
        let (view, node) = (self.view, self.view.node(element));
        let suits_verb = match self.search.purpose {
            Purpose::Edit | Purpose::Keys => view.takes_text(element),
            Purpose::Tick | Purpose::ReadTick => node.tick.is_some(),
            Purpose::Choose => view.offers_options(element),
            Purpose::Open => node.control && node.tick.is_none() && node.address.is_none(),
            Purpose::Adjust => {
                node.role == Role::Slider
                    || node.entry == Some(Entry::Scale)
                    || view.takes_text(element)
            }
            Purpose::Attach => node.entry == Some(Entry::File),
            Purpose::ReadValue => node.value.is_some() || view.is_kind(element, Kind::Dropdown),
            _ => true,
        };
        suits_verb && self.kind.is_none_or(|kind| view.is_kind(element, kind))
    }

    /// A click on the middle of a "Search" form would pass, and do nothing that was meant.
    fn goes_by_its_name(&self, element: usize) -> bool {
        use Role::{Dialog, Form, Frame, Group, List, Menu, Region, Table};
        let node = self.view.node(element);
        let is_container =
            matches!(node.role, Dialog | Form | Frame | Group | List | Menu | Region | Table);
        !(self.search.purpose == Purpose::Click
            && self.kind.is_none()
            && is_container
            && !node.control)
    }

    /// A draft counts only for a step that asks for a kind, or looks inside its editor.
    fn is_mere_draft(&self, holder: usize) -> bool {
        let is_looked_into =
            |editor| self.scopes.iter().any(|scope| self.view.subtree(editor).contains(scope));
        matches!(self.search.purpose, Purpose::PresentText | Purpose::Present)
            && self.kind.is_none()
            && self.view.draft_around(holder).is_some_and(|editor| !is_looked_into(editor))
    }

    fn eligible(&self) -> impl Iterator<Item = usize> {
        self.view.all().filter(|&element| self.is_placed(element) && self.suits(element))
    }
}

impl View {
    /// In document order.
    pub(super) fn named(
        &self,
        locator: &Locator,
        search: Search,
        scopes: Option<&[usize]>,
    ) -> Vec<usize> {
        let mut inside = vec![scopes.is_none(); self.all().len()];
        for &scope in scopes.unwrap_or_default() {
            inside[scope + 1..self.ends[scope]].fill(true);
        }
        let pool = Pool {
            view: self,
            kind: locator.kind,
            search,
            scopes: scopes.unwrap_or_default(),
            inside,
        };
        match &locator.naming {
            None => pool.eligible().collect(),
            Some(Naming::Name(text)) if search.purpose.reads_only_text(locator) => {
                self.showing(&pool, text)
            }
            Some(Naming::Name(name)) => self.called(&pool, &Wanted::name(name)),
            Some(naming) => self.selected(&pool, naming),
        }
    }

    fn selected(&self, pool: &Pool<'_>, naming: &Naming) -> Vec<usize> {
        let selector = selector_of(naming);
        let index = self.selectors.iter().position(|other| Some(other) == selector.as_ref());
        let is_match =
            |element: usize| index.is_some_and(|index| self.node(element).matches.contains(&index));
        let mut found = Vec::new();
        for element in self.all().filter(|&element| pool.is_placed(element) && is_match(element)) {
            if pool.suits(element) {
                found.push(element);
            } else {
                // Component libraries put a test id on the wrapper of the control.
                found.extend(
                    self.subtree(element)
                        .filter(|&inner| pool.is_reachable(inner) && pool.suits(inner)),
                );
            }
        }
        found.sort_unstable();
        found.dedup();
        found
    }

    /// Text alone has no better or worse: "Paid" is present in "Paid in full" too.
    fn showing(&self, pool: &Pool<'_>, text: &str) -> Vec<usize> {
        let occurrences = self.occurrences(
            &Wanted::new(text),
            pool.search.purpose.letter_case(),
            Edges::WholeWords,
        );
        let mut holders: Vec<usize> = occurrences
            .iter()
            .map(|found| found.holder)
            .filter(|holder| pool.inside[*holder] || pool.scopes.contains(holder))
            .filter(|&holder| !pool.is_mere_draft(holder))
            .collect();
        holders.sort_unstable();
        holders.dedup();
        holders
    }

    /// Only the best matches go on, so that no later narrowing can bring a worse name back.
    fn called(&self, pool: &Pool<'_>, wanted: &Wanted) -> Vec<usize> {
        let case = pool.search.purpose.letter_case();
        let mut fits: Vec<(usize, Fit)> = Vec::new();
        for element in pool.eligible().filter(|&element| pool.goes_by_its_name(element)) {
            fits.extend(
                self.node(element)
                    .names
                    .iter()
                    .filter_map(|name| Some((element, wanted.fit(name, case)?))),
            );
        }
        // With a kind, the whole of a name may differ in letter case even where a part may not.
        let in_its_case: HashSet<usize> = self
            .occurrences(wanted, case, Edges::WholeWords)
            .iter()
            .map(|found| found.holder)
            .collect();
        let mut occurrences = self.occurrences(
            wanted,
            if pool.kind.is_some() { LetterCase::Ignored } else { case },
            Edges::WholeWords,
        );
        occurrences
            .retain(|found| pool.is_reachable(found.holder) && !pool.is_mere_draft(found.holder));
        for holder in occurrences.iter().map(|found| found.holder) {
            let owner = self.lineage(holder).find(|&outer| pool.suits(outer));
            let control = self.control_around(holder).filter(|&control| pool.suits(control));
            for element in
                owner.into_iter().chain(control).filter(|&element| !self.shows_its_value(element))
            {
                let is_own_scope =
                    element == holder && pool.kind.is_none() && pool.scopes.contains(&holder);
                let fit = self
                    .whole_fit(element, wanted)
                    .or(in_its_case.contains(&holder).then_some(Fit::Words));
                fits.extend(
                    fit.filter(|_| pool.inside[element] || is_own_scope).map(|fit| (element, fit)),
                );
            }
        }

        // Failing any such name, a text may be the label of a field, or the heading of a section.
        if fits.is_empty() {
            let eligible: Vec<usize> = pool.eligible().collect();
            let meant = occurrences
                .iter()
                .filter(|found| pool.inside[found.holder] || pool.scopes.contains(&found.holder))
                .filter_map(|found| match pool.kind {
                    Some(Kind::Section) => self
                        .whole_fit(found.holder, wanted)
                        .and_then(|_| self.headed_by(found.holder)),
                    _ => self.labelled_by(
                        found,
                        wanted,
                        &eligible,
                        pool.search.purpose == Purpose::Open,
                    ),
                });
            fits.extend(meant.map(|element| (element, Fit::Exact)));
        }
        let best = fits.iter().map(|(_, fit)| *fit).max();
        fits.into_iter()
            .filter(|(_, fit)| Some(*fit) == best)
            .collect::<BTreeMap<_, _>>()
            .into_keys()
            .collect()
    }

    /// What a field or a labelled dropdown shows is its value, not its name.
    fn shows_its_value(&self, element: usize) -> bool {
        self.takes_text(element)
            || (self.is_kind(element, Kind::Dropdown) && self.node(element).labelled)
    }

    pub(super) fn whole_fit(&self, element: usize, wanted: &Wanted) -> Option<Fit> {
        if self.says(element, wanted) {
            Some(Fit::Exact)
        } else {
            wanted.whole_fit(self.text(element))
        }
    }
}
