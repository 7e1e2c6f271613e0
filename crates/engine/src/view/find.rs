//! Which elements a locator means. Candidates narrow by scope, kind and verb, name, content,
//! neighbour and position, in that order, and nothing is ever guessed.

use std::collections::HashSet;

use proofrun_drivers::Role;
use proofrun_spec::evidence;
use proofrun_spec::step::{Content, Locator, Naming, Position};

use super::{Edges, LetterCase, View, Wanted};

/// What a step wants an element for.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Purpose {
    Click,
    /// Hovering, dragging and scrolling, which may mean a whole region as a click may not.
    Reach,
    /// `Press … in X`, which means a field if there is one.
    Keys,
    Edit,
    Tick,
    Choose,
    /// `Select`, where nothing says that it is a dropdown.
    Open,
    Adjust,
    /// `Upload`, where it is the file input itself that is named.
    Attach,
    /// Where something is dragged to, which may be an emptied list or the card under a heading.
    Drop,
    /// `Expect X`, where a bare name is visible text.
    PresentText,
    AbsentText,
    /// `Expect X to be visible`, where a bare name is any name.
    Present,
    Absent,
    Count,
    ReadText,
    /// What is in it, so a heading stands for what it heads, and an emptied list counts.
    ReadContent,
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
            in_front: matches!(
                self,
                Self::Click
                    | Self::Reach
                    | Self::Keys
                    | Self::Edit
                    | Self::Tick
                    | Self::Choose
                    | Self::Open
                    | Self::Adjust
                    | Self::Attach
                    | Self::Drop
            ),
            part: Part::Subject,
        }
    }

    /// Text that is expected to be present keeps its letter case.
    pub(super) fn letter_case(self) -> LetterCase {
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

impl View {
    /// The one element that is meant, or a message that says why there is not one.
    pub(crate) fn one(&self, locator: &Locator, purpose: Purpose) -> Result<usize, String> {
        let element =
            self.only(locator, purpose.search(), None).map_err(|miss| self.explain(&miss))?;
        self.note(evidence::Part::Element, &[element]);
        Ok(element)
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
        let found =
            self.narrow(locator, purpose.search(), None).map_err(|miss| self.explain(&miss))?;
        self.note(evidence::Part::Element, &found);
        Ok(found)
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
        let scope_search = Search { purpose: Purpose::ReadContent, part: Part::Scope, ..search };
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
            // Of several that hold a text, one that holds just that is the one that is meant.
            let is_one_meant = search.purpose.needs_one() && locator.position.is_none();
            let exactly = is_one_meant.then(|| {
                self.holding(found.clone(), &Content { exact: true, ..content.clone() }, search)
            });
            found = exactly
                .filter(|found| !found.is_empty())
                .unwrap_or_else(|| self.holding(found, content, search));
        }
        if !locator.contents.is_empty() {
            found = self.innermost(found);
        }
        if let Some((relation, anchor)) = &locator.beside {
            let anchor_search =
                Search { purpose: Purpose::ReadText, part: Part::Neighbour, ..search };
            let element = self.only(anchor, anchor_search, scopes.as_deref())?;
            found = self.beside(found, *relation, anchor, element, search.purpose);
        }
        let mut found = self.once_each(found, locator, search);
        if let (Purpose::ReadContent, Some(name), None) =
            (search.purpose, locator.name(), locator.kind)
        {
            found = found
                .into_iter()
                .filter_map(|element| self.place_named(element, &Wanted::name(name)))
                .collect();
        }
        if let (Purpose::Drop, Some(_), None) = (search.purpose, locator.name(), locator.kind) {
            let is_heading = |element: &usize| self.node(*element).role == Role::Heading;
            found = found
                .into_iter()
                .map(|element| {
                    Some(element)
                        .filter(is_heading)
                        .and_then(|heading| self.headed_by(heading))
                        .unwrap_or(element)
                })
                .collect();
        }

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
            } else if matches!(
                search.purpose,
                Purpose::ReadText | Purpose::ReadContent | Purpose::Drop
            ) {
                keep_best(&mut found, |element| {
                    is_named(element) && self.node(element).role != Role::Heading
                });
            } else {
                keep_best(&mut found, |element| {
                    (self.node(element).control, self.control_around(element).is_some())
                });
                // A label that looks clickable and the field that it names are one thing.
                if let [a, b] = found[..]
                    && let Some(field) = [(a, b), (b, a)]
                        .into_iter()
                        .find_map(|(label, field)| self.is_label_of(label, field).then_some(field))
                {
                    found = vec![field];
                }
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
