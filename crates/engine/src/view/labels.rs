//! What a text names by where it stands, when the markup ties it to nothing.

use proofrun_drivers::Role;

use super::{Occurrence, View, Wanted, normalize};

/// How many levels up a label's field, or a heading's content, may be looked for.
const WIDEST_GROUP: usize = 4;

impl View {
    /// The one of `eligible` that this text is the label of. With `any_control`, something that
    /// merely looks clickable counts as a field.
    pub(super) fn labelled_by(
        &self,
        label: &Occurrence,
        wanted: &Wanted,
        eligible: &[usize],
        any_control: bool,
    ) -> Option<usize> {
        let words: String =
            self.snapshot.runs[label.runs.clone()].iter().map(|run| run.written.as_str()).collect();
        let around = self.control_around(label.holder).map(|control| self.node(control).role);
        let is_link = around == Some(Role::Link) && !any_control;
        let is_in_control =
            around.is_some_and(|role| !matches!(role, Role::Generic | Role::Heading));
        if is_in_control && !is_link
            || wanted
                .whole_fit(&normalize(&words))
                .or(self.whole_fit(label.holder, wanted))
                .is_none()
        {
            return None;
        }
        let is_input = |element: &usize| {
            let node = self.node(*element);
            node.entry.is_some()
                || node.tick.is_some()
                || matches!(node.role, Role::Combobox | Role::Slider)
                || any_control && node.control
        };
        let inputs_in =
            |group: usize| self.innermost(self.subtree(group).filter(is_input).collect());
        let inputs =
            self.groups_around(label.holder).map(inputs_in).find(|inputs| !inputs.is_empty())?;
        let mut suitable: Vec<usize> =
            inputs.into_iter().filter(|input| eligible.contains(input)).collect();
        // A caption may link to its help. Such a link names only a nameless field right after it.
        suitable.retain(|&input| !is_link || self.node(input).names.is_empty());
        if suitable.len() > 1 || is_link {
            // A form with no groups has a tick box right before its words, and a field right after.
            suitable.retain(|&input| {
                let at = self.node(input).runs.start;
                let between = self.snapshot.runs.get(label.runs.end..at);
                if self.node(input).tick.is_some() {
                    at == label.runs.start
                } else {
                    between.is_some_and(|runs| {
                        runs.iter().all(|run| !run.written.contains(char::is_alphanumeric))
                    })
                }
            });
        }
        // A field with a label of its own is not the one that another text names.
        matches!(suitable[..], [input] if !self.node(input).labelled).then(|| suitable[0])
    }

    /// The element and its nearer ancestors. A wrapper that holds nothing more is not a level.
    fn groups_around(&self, element: usize) -> impl Iterator<Item = usize> {
        let mut size = 0;
        let adds_something = move |outer: &usize| {
            let inner_size = std::mem::replace(&mut size, self.subtree(*outer).len());
            inner_size == 0 || size > inner_size + 1
        };
        self.lineage(element).filter(adds_something).take(WIDEST_GROUP)
    }

    /// Given two elements of one name.
    pub(super) fn is_label_of(&self, label: usize, field: usize) -> bool {
        let (text, input) = (self.node(label), self.node(field));
        matches!(text.role, Role::Generic | Role::Heading | Role::Label)
            && input.labelled
            && self.groups_around(label).any(|group| self.subtree(group).contains(&field))
    }

    /// What `in "Cart"` means, given what the name found: a text that is only that name holds
    /// nothing, so it stands for what it heads.
    pub(super) fn place_named(&self, element: usize, wanted: &Wanted) -> Option<usize> {
        let node = self.node(element);
        let is_only_name =
            !node.control && !node.runs.is_empty() && self.whole_fit(element, wanted).is_some();
        if is_only_name && matches!(node.role, Role::Generic | Role::Heading | Role::Label) {
            self.headed_by(element)
        } else {
            Some(element)
        }
    }

    /// The card or panel that starts with this text, and goes on below it.
    pub(super) fn headed_by(&self, heading: usize) -> Option<usize> {
        let title = self.node(heading);
        let below = title.rect.bottom + (title.rect.bottom - title.rect.top) / 2.0;
        let goes_on = |outer: &usize| {
            self.subtree(*outer).skip(1).any(|inner| {
                self.node(inner).rect.top >= title.rect.bottom - 1.0
                    && self.node(inner).rect.bottom > below
            })
        };
        let is_next_heading = |inner: usize| {
            inner != heading && title.role == Role::Heading && self.node(inner).tag == title.tag
        };
        let is_headed = |outer: &usize| {
            let node = self.node(*outer);
            node.runs.start == title.runs.start
                && node.tag != "body"
                && !self.subtree(*outer).any(is_next_heading)
        };
        let mut boxes =
            self.lineage(heading).skip(1).take(WIDEST_GROUP).take_while(is_headed).filter(goes_on);
        // The next heading shows where a heading's card ends. Plain text gives no such sign.
        if title.role == Role::Heading { boxes.last() } else { boxes.next() }
    }
}
