//! Which elements each kind of the language stands for.

use proofrun_drivers::{Entry, Role};
use proofrun_spec::step::Kind;

use super::View;

impl View {
    pub(crate) fn is_kind(&self, element: usize, kind: Kind) -> bool {
        let node = self.node(element);
        let role = node.role;
        match kind {
            Kind::Button => role == Role::Button,
            Kind::Link => role == Role::Link,
            Kind::Field => self.takes_text(element),
            Kind::Checkbox => role == Role::Checkbox,
            Kind::Radio => role == Role::Radio,
            Kind::Switch => role == Role::Switch,
            Kind::Dropdown => role == Role::Combobox || node.entry == Some(Entry::Choice),
            Kind::Option => role == Role::Option,
            Kind::Tab => role == Role::Tab,
            Kind::Menu => role == Role::Menu,
            Kind::MenuItem => role == Role::MenuItem,
            Kind::Heading => role == Role::Heading,
            Kind::Image => role == Role::Image,
            Kind::Table => role == Role::Table,
            Kind::Row => role == Role::Row,
            Kind::DataRow => {
                role == Role::Row
                    && self.subtree(element).any(|inner| self.node(inner).role == Role::Cell)
                    && !self.is_header_row(element)
                    && !self.is_filter_row(element)
            }
            Kind::Cell => matches!(role, Role::Cell | Role::ColumnHeader),
            Kind::List => matches!(role, Role::List | Role::Listbox),
            Kind::Item => role == Role::ListItem,
            Kind::Dialog => role == Role::Dialog || node.over_backdrop,
            Kind::Form => role == Role::Form,
            Kind::Section => matches!(role, Role::Region | Role::Group),
            Kind::Frame => role == Role::Frame,
            Kind::Editor => node.entry == Some(Entry::Rich),
            Kind::Slider => role == Role::Slider,
        }
    }

    /// The kind that a message calls the element by.
    pub(crate) fn kind_of(&self, element: usize) -> Option<Kind> {
        [Kind::Editor].into_iter().chain(Kind::all()).find(|&kind| self.is_kind(element, kind))
    }

    pub(crate) fn takes_text(&self, element: usize) -> bool {
        self.node(element)
            .entry
            .is_some_and(|entry| !matches!(entry, Entry::Choice | Entry::File | Entry::Scale))
    }

    pub(crate) fn offers_options(&self, element: usize) -> bool {
        let node = self.node(element);
        self.is_kind(element, Kind::Dropdown) || node.role == Role::Listbox || node.opens_list
    }

    /// A drawn grid has no `thead`: its filters are the last row of the group that its headers start.
    fn is_filter_row(&self, row: usize) -> bool {
        let node = self.node(row);
        let Some(group) = node.parent.filter(|&group| self.node(group).role != Role::Table) else {
            return false;
        };
        node.tag != "tr"
            && self.text(row).is_empty()
            && self.subtree(row).end == self.subtree(group).end
            && self.subtree(row).any(|inner| self.node(inner).entry.is_some())
            && (group + 1..row)
                .filter(|&other| self.node(other).role == Role::Row)
                .map(|other| self.is_header_row(other))
                .min()
                == Some(true)
    }

    /// A header row may start with an empty corner cell that is no header.
    fn is_header_row(&self, row: usize) -> bool {
        let is_own = |cell: usize| {
            self.lineage(cell).find(|&outer| self.node(outer).role == Role::Row) == Some(row)
        };
        self.subtree(row).any(|cell| self.node(cell).role == Role::ColumnHeader && is_own(cell))
            || self.lineage(row).take(2).any(|outer| self.node(outer).tag == "thead")
    }
}
