//! One look at the page, and what can be asked of it.

mod beside;
mod explain;
mod find;
mod kinds;
mod labels;
mod naming;
mod order;
mod outline;
mod sighting;
mod telling;
mod text;

pub(crate) use explain::{is_ambiguous, is_not_found};

use std::ops::Range;
use std::sync::OnceLock;

pub(crate) use find::Purpose;
use proofrun_drivers::{Handle, Node, Role, Selector, Snapshot};
use proofrun_spec::shorten;
use proofrun_spec::step::{Locator, Naming};
use text::Reading;
pub(crate) use text::{Edges, Fit, LetterCase, Wanted, normalize};

use crate::notes::Notes;

/// Elements are known by their index, which is their place in document order.
pub(crate) struct View {
    pub snapshot: Snapshot,
    selectors: Vec<Selector>,
    /// For each element, one past its last descendant.
    ends: Vec<usize>,
    /// For each run of text, the innermost element that holds it.
    owners: Vec<usize>,
    written: Reading,
    /// Only where some text is displayed in another letter case.
    displayed: Option<Reading>,
    folded: OnceLock<Reading>,
    /// The editors that the scenario has typed into.
    pub drafts: Vec<Handle>,
    pub notes: Notes,
}

/// A place where some text stands.
pub(crate) struct Occurrence {
    /// The innermost element that holds all of it.
    pub holder: usize,
    pub runs: Range<usize>,
    /// How far into its first run it starts.
    pub offset: usize,
}

/// The test ids and CSS selectors that a driver must try for these locators.
pub(crate) fn selectors_of(locators: &[&Locator]) -> Vec<Selector> {
    locators
        .iter()
        .flat_map(|locator| locator.parts())
        .filter_map(|part| selector_of(part.naming.as_ref()?))
        .collect()
}

fn selector_of(naming: &Naming) -> Option<Selector> {
    match naming {
        Naming::Name(_) => None,
        Naming::TestId(id) => Some(Selector::TestId(id.clone())),
        Naming::Css(css) => Some(Selector::Css(css.clone())),
    }
}

/// Text from the page or the step, as a message quotes it.
pub(crate) fn quote(text: &str) -> String {
    format!("\"{}\"", shorten(&text.split_whitespace().collect::<Vec<_>>().join(" "), 160))
}

impl View {
    pub(crate) fn new(snapshot: Snapshot, selectors: Vec<Selector>) -> Self {
        let Snapshot { nodes, runs, .. } = &snapshot;
        let mut ends: Vec<usize> = (1..=nodes.len()).collect();
        for (index, node) in nodes.iter().enumerate().rev() {
            if let Some(parent) = node.parent {
                ends[parent] = ends[parent].max(ends[index]);
            }
        }
        let mut owners = vec![0; runs.len()];
        for (index, node) in nodes.iter().enumerate() {
            owners[node.runs.clone()].fill(index);
        }
        let written = Reading::as_written(runs);
        let displayed =
            runs.iter().any(|run| run.displayed.is_some()).then(|| Reading::as_displayed(runs));
        Self {
            snapshot,
            selectors,
            ends,
            owners,
            written,
            displayed,
            folded: OnceLock::new(),
            drafts: Vec::new(),
            notes: Notes::default(),
        }
    }

    pub(crate) fn node(&self, element: usize) -> &Node {
        &self.snapshot.nodes[element]
    }

    pub(crate) fn all(&self) -> Range<usize> {
        0..self.snapshot.nodes.len()
    }

    pub(crate) fn index_of(&self, handle: Handle) -> Option<usize> {
        self.snapshot.nodes.iter().position(|node| node.handle == handle)
    }

    /// The element and its descendants.
    pub(crate) fn subtree(&self, element: usize) -> Range<usize> {
        element..self.ends[element]
    }

    /// The element and its ancestors, innermost first.
    pub(crate) fn lineage(&self, element: usize) -> impl Iterator<Item = usize> {
        std::iter::successors(Some(element), |&inner| self.node(inner).parent)
    }

    pub(crate) fn text(&self, element: usize) -> &str {
        self.written.text_of(&self.node(element).runs)
    }

    pub(crate) fn text_of_runs(&self, runs: &Range<usize>) -> &str {
        self.written.text_of(runs)
    }

    pub(crate) fn owner_of(&self, run: usize) -> usize {
        self.owners[run]
    }

    /// The tags down to it, which the elements of a list have in common.
    pub(crate) fn tag_path(&self, element: usize) -> String {
        let tags = self.lineage(element).map(|outer| self.node(outer).tag.as_str());
        tags.collect::<Vec<_>>().join("<")
    }

    /// The editor in which the element is what the scenario typed, and so proves nothing.
    pub(crate) fn draft_around(&self, element: usize) -> Option<usize> {
        self.lineage(element).find(|&outer| self.drafts.contains(&self.node(outer).handle))
    }

    /// The control that a click on the element would reach.
    pub(crate) fn control_around(&self, element: usize) -> Option<usize> {
        self.lineage(element).find(|&outer| self.node(outer).control)
    }

    pub(crate) fn is_disabled(&self, element: usize) -> bool {
        let wraps = |inner: &usize| self.node(*inner).runs == self.node(element).runs;
        self.lineage(element)
            .chain(self.sole_control_in(element).filter(wraps))
            .any(|other| self.node(other).disabled)
    }

    /// The control that a wrapper, such as a component with a test id, is there for.
    pub(crate) fn sole_control_in(&self, wrapper: usize) -> Option<usize> {
        let mut controls = self
            .subtree(wrapper)
            .skip(1)
            .filter(|&inner| self.node(inner).control && self.node(inner).role != Role::Generic);
        let is_wrapper = matches!(self.node(wrapper).role, Role::Generic | Role::Label);
        controls.next().filter(|_| is_wrapper && controls.next().is_none())
    }

    /// Whether this is all of the element's text, as written or as displayed.
    pub(crate) fn says(&self, element: usize, wanted: &Wanted) -> bool {
        self.readings(LetterCase::Kept)
            .any(|reading| reading.says(&self.node(element).runs, &wanted.text))
    }

    /// In reading order.
    pub(crate) fn occurrences(
        &self,
        wanted: &Wanted,
        case: LetterCase,
        edges: Edges,
    ) -> Vec<Occurrence> {
        let mut found: Vec<_> = self
            .readings(case)
            .flat_map(|reading| reading.places_of(wanted.spelling(case), edges))
            .collect();
        found.sort_by_key(|(runs, offset)| (runs.start, *offset));
        found.dedup();
        let occurrence = |(runs, offset): (Range<usize>, usize)| {
            let holder = self
                .lineage(self.owners[runs.start])
                .find(|&outer| self.node(outer).runs.end >= runs.end)?;
            Some(Occurrence { holder, runs, offset })
        };
        found.into_iter().filter_map(occurrence).collect()
    }

    fn readings(&self, case: LetterCase) -> impl Iterator<Item = &Reading> {
        match case {
            LetterCase::Kept => std::iter::once(&self.written).chain(self.displayed.as_ref()),
            LetterCase::Ignored => {
                std::iter::once(self.folded.get_or_init(|| Reading::folded(&self.snapshot.runs)))
                    .chain(None)
            }
        }
    }
}
