//! Which elements a locator means. Candidates narrow by scope, kind and verb, name, content,
//! neighbour and position, in that order, and nothing is ever guessed.

use std::collections::{BTreeMap, HashSet};

use proofrun_drivers::Role;
use proofrun_spec::step::{Content, Kind, Locator, Naming, Position};

use super::{Edges, Fit, LetterCase, View, Wanted, selector_of};

/// What a step wants an element for.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Purpose {
    Click,
    Edit,
    Tick,
    Choose,
    /// `Expect X`, where a bare name is visible text.
    PresentText,
    AbsentText,
    /// `Expect X to be visible`, where a bare name is any name.
    Present,
    Absent,
    Count,
    ReadText,
    ReadValue,
    ReadTick,
    ReadState,
}

/// Why a locator did not lead to what was needed.
#[derive(Debug)]
pub(super) struct Miss<'a> {
    /// The locator itself, or its scope or neighbour.
    pub locator: &'a Locator,
    pub search: Search,
    /// Several that are equally good, or none.
    pub found: Vec<usize>,
}

#[derive(Clone, Copy, Debug)]
pub(super) struct Search {
    pub purpose: Purpose,
    /// What is behind an open modal does not count.
    pub in_front: bool,
    pub part: Part,
}

/// Which part of a locator is being looked for.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Part {
    Subject,
    /// `in X`, where a named container beats the heading that names it.
    Scope,
    /// `near X`, where a label beats the field that it names.
    Neighbour,
}

impl Purpose {
    pub(super) fn search(self) -> Search {
        Search {
            purpose: self,
            in_front: matches!(self, Self::Click | Self::Edit | Self::Tick | Self::Choose),
            part: Part::Subject,
        }
    }

    /// Text that is expected to be present keeps its letter case.
    fn letter_case(self) -> LetterCase {
        if matches!(self, Self::PresentText | Self::Present | Self::Count) {
            LetterCase::Kept
        } else {
            LetterCase::Ignored
        }
    }

    pub(super) fn reads_only_text(self, locator: &Locator) -> bool {
        matches!(self, Self::PresentText | Self::AbsentText) && locator.kind.is_none()
    }

    fn needs_one(self) -> bool {
        !matches!(
            self,
            Self::PresentText | Self::AbsentText | Self::Present | Self::Absent | Self::Count
        )
    }
}

/// The candidates in document order, each with how well its name fits.
type Candidates = BTreeMap<usize, Fit>;

impl View {
    /// The one element that is meant, or a message that says why there is not one.
    pub(crate) fn one(&self, locator: &Locator, purpose: Purpose) -> Result<usize, String> {
        self.only(locator, purpose.search(), None).map_err(|miss| self.explain(&miss))
    }

    /// At least one element.
    pub(crate) fn some(&self, locator: &Locator, purpose: Purpose) -> Result<Vec<usize>, String> {
        match self.every(locator, purpose)? {
            found if found.is_empty() => {
                Err(self.explain(&Miss { locator, search: purpose.search(), found }))
            }
            found => Ok(found),
        }
    }

    /// Any number of elements. A scope or a neighbour must be there even so, or else a slip in
    /// its name would make anything absent from it.
    pub(crate) fn every(&self, locator: &Locator, purpose: Purpose) -> Result<Vec<usize>, String> {
        self.narrow(locator, purpose.search(), None).map_err(|miss| self.explain(&miss))
    }

    pub(super) fn only<'a>(
        &self,
        locator: &'a Locator,
        search: Search,
        within: Option<&[usize]>,
    ) -> Result<usize, Miss<'a>> {
        let mut found = self.narrow(locator, search, within)?;
        keep_best(&mut found, |element| !self.node(element).behind_modal);
        match found[..] {
            [element] => Ok(element),
            _ => Err(Miss { locator, search, found }),
        }
    }

    pub(super) fn narrow<'a>(
        &self,
        locator: &'a Locator,
        search: Search,
        within: Option<&[usize]>,
    ) -> Result<Vec<usize>, Miss<'a>> {
        let scope_search = Search { purpose: Purpose::ReadText, part: Part::Scope, ..search };
        let scopes = match &locator.scope {
            Some(scope) => match self.narrow(scope, scope_search, None)? {
                found if found.is_empty() => {
                    return Err(Miss { locator: scope, search: scope_search, found });
                }
                found => Some(found),
            },
            None => within.map(<[usize]>::to_vec),
        };
        let mut found = self.named(locator, search, scopes.as_deref());
        for content in &locator.contents {
            found = self.holding(found, content, search);
        }
        if !locator.contents.is_empty() {
            found = self.innermost(found);
        }
        if let Some((relation, anchor)) = &locator.beside {
            let anchor_search =
                Search { purpose: Purpose::ReadText, part: Part::Neighbour, ..search };
            let element = self.only(anchor, anchor_search, scopes.as_deref())?;
            found = self.beside(found, *relation, anchor, element);
        }
        let mut found = self.once_each(found, locator, search);

        // Counting or numbering across several scopes would join things that the step keeps apart.
        if let (Some(scope), Some(mut scopes)) = (
            &locator.scope,
            scopes.filter(|_| locator.position.is_some() || search.purpose == Purpose::Count),
        ) {
            keep_best(&mut scopes, |scope| {
                found.iter().any(|element| self.subtree(scope).contains(element))
            });
            let scopes = self.outermost(scopes);
            if scopes.len() > 1 && !found.is_empty() {
                return Err(Miss { locator: scope, search: scope_search, found: scopes });
            }
        }
        match locator.position {
            Some(Position::Nth(n)) => found = found.into_iter().skip(n - 1).take(1).collect(),
            Some(Position::Last) => found = found.pop().into_iter().collect(),
            None => {}
        }
        Ok(found)
    }

    fn suits(&self, element: usize, purpose: Purpose) -> bool {
        let node = self.node(element);
        match purpose {
            Purpose::Edit => self.takes_text(element),
            Purpose::Tick | Purpose::ReadTick => node.tick.is_some(),
            Purpose::Choose => self.offers_options(element),
            Purpose::ReadValue => node.value.is_some() || self.is_kind(element, Kind::Dropdown),
            _ => true,
        }
    }

    fn named(&self, locator: &Locator, search: Search, scopes: Option<&[usize]>) -> Vec<usize> {
        let mut inside = vec![scopes.is_none(); self.all().len()];
        for &scope in scopes.unwrap_or_default() {
            inside[scope + 1..self.ends[scope]].fill(true);
        }
        let is_reachable = |element: usize| !(search.in_front && self.node(element).behind_modal);
        let is_placed = |element: usize| inside[element] && is_reachable(element);
        let is_eligible = |element: usize| {
            locator.kind.is_none_or(|kind| self.is_kind(element, kind))
                && self.suits(element, search.purpose)
        };
        let eligible = || self.all().filter(|&element| is_placed(element) && is_eligible(element));
        let name = match &locator.naming {
            None => return eligible().collect(),
            Some(Naming::Name(name)) => name,
            Some(naming) => {
                let index = self
                    .selectors
                    .iter()
                    .position(|selector| Some(selector) == selector_of(naming).as_ref());
                let matched = self.all().filter(|&element| {
                    is_placed(element)
                        && index.is_some_and(|index| self.node(element).matches.contains(&index))
                });
                // Component libraries put a test id on the wrapper of the field.
                let meant = |element: usize| {
                    self.subtree(element)
                        .filter(|&inner| is_eligible(inner))
                        .take(if is_eligible(element) { 1 } else { usize::MAX })
                };
                let mut found: Vec<usize> = matched.flat_map(meant).collect();
                found.sort_unstable();
                found.dedup();
                return found;
            }
        };

        let case = search.purpose.letter_case();
        let only_text = search.purpose.reads_only_text(locator);
        let wanted = if only_text { Wanted::new(name) } else { Wanted::name(name) };
        let mut candidates = Candidates::new();
        let mut offer = |element: usize, fit: Fit| {
            let best = candidates.entry(element).or_insert(fit);
            *best = fit.max(*best);
        };
        if !only_text {
            for element in eligible() {
                self.node(element)
                    .names
                    .iter()
                    .filter_map(|name| wanted.fit(name, case))
                    .for_each(|fit| offer(element, fit));
            }
        }
        let mut labels = Vec::new();
        // With a kind, the whole of a name may differ in letter case even where text may not.
        let kept: HashSet<usize> = self
            .occurrences(&wanted, case, Edges::WholeWords)
            .iter()
            .map(|found| found.holder)
            .collect();
        for occurrence in self.occurrences(
            &wanted,
            if locator.kind.is_some() { LetterCase::Ignored } else { case },
            Edges::WholeWords,
        ) {
            let holder = occurrence.holder;
            if !is_reachable(holder) {
                continue;
            }
            let fit_of = |element: usize| {
                self.whole_fit(element, &wanted).or(kept.contains(&holder).then_some(Fit::Words))
            };
            let owner = self.lineage(holder).find(|&outer| is_eligible(outer));
            let control =
                self.control_around(holder).filter(|&control| !only_text && is_eligible(control));
            // What a field or a dropdown shows is its value, not its name.
            let shows_value = |element: usize| {
                self.takes_text(element)
                    || (self.is_kind(element, Kind::Dropdown) && self.node(element).labelled)
            };
            for element in owner
                .into_iter()
                .chain(control)
                .filter(|&element| only_text || !shows_value(element))
            {
                let is_own_scope = element == holder
                    && locator.kind.is_none()
                    && scopes.is_some_and(|scopes| scopes.contains(&holder));
                if let Some(fit) = fit_of(element).filter(|_| inside[element] || is_own_scope) {
                    offer(element, fit);
                }
            }
            if inside[holder] && self.whole_fit(holder, &wanted).is_some() {
                labels.push(holder);
            }
        }
        if candidates.is_empty() {
            let fields: Vec<usize> = eligible().filter(|&element| self.is_input(element)).collect();
            candidates.extend(
                labels.into_iter().filter_map(|label| {
                    Some((self.field_beside_label(label, &fields)?, Fit::Exact))
                }),
            );
        }

        // `with`, `near` and `under` narrow what the name has left, so a worse name never returns.
        // Text alone has no better or worse: "Paid" is present in "Paid in full" too.
        let best = candidates.values().copied().max();
        candidates
            .into_iter()
            .filter(|(_, fit)| only_text || Some(*fit) == best)
            .map(|(element, _)| element)
            .collect()
    }

    fn whole_fit(&self, element: usize, wanted: &Wanted) -> Option<Fit> {
        if self.says(element, wanted) {
            Some(Fit::Exact)
        } else {
            wanted.whole_fit(self.text(element))
        }
    }

    fn is_input(&self, element: usize) -> bool {
        let node = self.node(element);
        node.entry.is_some()
            || node.tick.is_some()
            || matches!(node.role, Role::Combobox | Role::Slider)
    }

    /// The one field in the group of a label that is tied to nothing.
    fn field_beside_label(&self, label: usize, fields: &[usize]) -> Option<usize> {
        const WIDEST_GROUP: usize = 4;
        if self
            .control_around(label)
            .is_some_and(|control| self.node(control).role != Role::Generic)
        {
            return None;
        }
        let inputs_in = |group: usize| {
            self.innermost(self.subtree(group).filter(|&inner| self.is_input(inner)).collect())
        };
        let inputs = self
            .lineage(label)
            .take(WIDEST_GROUP)
            .map(inputs_in)
            .find(|inputs| !inputs.is_empty())?;
        let suitable: Vec<usize> =
            inputs.into_iter().filter(|input| fields.contains(input)).collect();
        // A field with a label of its own is not the one that another text names.
        matches!(suitable[..], [field] if !self.node(field).labelled).then(|| suitable[0])
    }

    fn holding(&self, elements: Vec<usize>, content: &Content, search: Search) -> Vec<usize> {
        let wanted = Wanted::new(&content.text);
        let holding = |case: LetterCase| -> Vec<usize> {
            let holders = self
                .occurrences(&wanted, case, Edges::WholeWords)
                .into_iter()
                .map(|found| found.holder);
            let holders: Vec<usize> =
                holders.filter(|&holder| !content.exact || self.says(holder, &wanted)).collect();
            let around: HashSet<usize> =
                holders.into_iter().flat_map(|holder| self.lineage(holder)).collect();
            elements.iter().copied().filter(|element| around.contains(element)).collect()
        };
        match holding(LetterCase::Kept) {
            found if found.is_empty() && search.purpose.letter_case() == LetterCase::Ignored => {
                holding(LetterCase::Ignored)
            }
            found => found,
        }
    }

    /// Prefers what the verb is for, and counts nested matches of one thing, and twin links, once.
    fn once_each(&self, mut found: Vec<usize>, locator: &Locator, search: Search) -> Vec<usize> {
        if locator.name().is_some() && locator.kind.is_none() && search.purpose.needs_one() {
            let wanted = Wanted::name(locator.name().unwrap_or_default());
            let is_named = |element: usize| {
                self.node(element)
                    .names
                    .iter()
                    .any(|name| wanted.fit(name, LetterCase::Ignored).is_some())
            };
            if search.part == Part::Neighbour {
                keep_best(&mut found, |element| {
                    wanted.is_in(self.text(element), LetterCase::Ignored, Edges::WholeWords)
                });
            } else if search.part == Part::Scope {
                keep_best(&mut found, |element| {
                    self.subtree(element).len() > 1 && is_named(element)
                });
            } else if search.purpose == Purpose::ReadText {
                keep_best(&mut found, |element| {
                    is_named(element) && self.node(element).role != Role::Heading
                });
            } else {
                keep_best(&mut found, |element| {
                    (self.node(element).control, self.control_around(element).is_some())
                });
            }
        }
        let is_selected = matches!(locator.naming, Some(Naming::Css(_) | Naming::TestId(_)));
        if locator.name().is_some() && !search.purpose.reads_only_text(locator) {
            found = self.innermost(found);
        } else if locator.kind.is_some() && !is_selected {
            // A list in a list is another list, but a dialog in a dialog with the same text is not.
            let wraps_next = |pair: &[usize]| {
                self.subtree(pair[0]).contains(&pair[1])
                    && self.node(pair[0]).runs == self.node(pair[1]).runs
            };
            let wrappers: HashSet<usize> =
                found.windows(2).filter(|pair| wraps_next(pair)).map(|pair| pair[0]).collect();
            found.retain(|element| !wrappers.contains(element));
        }
        let mut links = HashSet::new();
        found.retain(|&element| {
            let link = self.node(element);
            is_selected
                || link.address.as_ref().is_none_or(|address| {
                    links.insert((address, locator.name().unwrap_or(self.text(element))))
                })
        });
        found
    }

    /// Drops each element that holds another. They are in document order, so that one comes next.
    pub(crate) fn innermost(&self, elements: Vec<usize>) -> Vec<usize> {
        let holds_next = |at: usize| {
            elements.get(at + 1).is_some_and(|next| self.subtree(elements[at]).contains(next))
        };
        (0..elements.len()).filter(|&at| !holds_next(at)).map(|at| elements[at]).collect()
    }

    fn outermost(&self, mut elements: Vec<usize>) -> Vec<usize> {
        elements.dedup_by(|inner, outer| self.subtree(*outer).contains(inner));
        elements
    }
}

fn keep_best<T: Ord>(elements: &mut Vec<usize>, merit: impl Fn(usize) -> T) {
    let best = elements.iter().map(|&element| merit(element)).max();
    elements.retain(|&element| Some(merit(element)) == best);
}
