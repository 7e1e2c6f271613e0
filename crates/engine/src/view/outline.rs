//! The page as text: an element to a line, each as a step would name it.

use std::collections::HashSet;

use proofrun_drivers::{Entry, Gap, Rect, Role, Tick};
use proofrun_spec::shorten;
use proofrun_spec::step::Kind;

use super::{View, quote};

const MOST_LINES: usize = 1_000;
const DEEPEST_INDENT: usize = 20;

struct Outline<'a> {
    view: &'a View,
    lines: Vec<String>,
    /// The listed elements around the place that has been reached.
    open: Vec<usize>,
    /// How many runs of text have been written, or stood for by a name.
    runs_done: usize,
    /// These stand on the lines of their fields.
    labels: HashSet<&'a str>,
}

impl View {
    pub(crate) fn outline(&self) -> String {
        let labelled = self.snapshot.nodes.iter().filter(|node| node.labelled);
        let labels = labelled.filter_map(|node| node.names.first()).map(String::as_str).collect();
        let mut outline =
            Outline { labels, view: self, lines: Vec::new(), open: Vec::new(), runs_done: 0 };
        for element in self.all().filter(|&element| self.is_listed(element)) {
            outline.close_before(element);
            outline.write_text_before(self.node(element).runs.start);
            outline.write_element(element);
        }
        outline.close_before(self.all().end);
        outline.write_text_before(self.snapshot.runs.len());
        let mut lines = outline.lines;
        if lines.len() > MOST_LINES {
            let rest = lines.split_off(MOST_LINES).len();
            lines.push(format!("… and {rest} more lines"));
        }
        lines.join("\n")
    }

    fn is_listed(&self, element: usize) -> bool {
        let is_nameless = self.node(element).names.is_empty();
        match self.kind_of(element) {
            None => self.node(element).entry.is_some(),
            Some(Kind::Cell) => false,
            Some(Kind::Image | Kind::Section) => !is_nameless,
            Some(_) => true,
        }
    }

    fn states_of(&self, element: usize) -> Vec<String> {
        let node = self.node(element);
        let value =
            node.value.as_deref().filter(|_| node.entry.is_some() || node.role == Role::Slider);
        let value = value.map(|value| match (value, node.entry) {
            ("", _) => "empty".to_owned(),
            (_, Some(Entry::Password)) => "filled".to_owned(),
            _ => format!("with the value {}", quote(value)),
        });
        let flags = [
            (node.tick == Some(Tick::On), "checked"),
            (node.tick == Some(Tick::Off), "unchecked"),
            (node.selected, "selected"),
            (node.disabled && node.control, "disabled"),
            (node.read_only, "read-only"),
            (node.focused, "focused"),
            (node.behind_modal && node.control, "behind a dialog"),
        ];
        value
            .into_iter()
            .chain(flags.iter().filter(|(holds, _)| *holds).map(|(_, word)| (*word).to_owned()))
            .collect()
    }
}

impl Outline<'_> {
    fn write_element(&mut self, element: usize) {
        let (view, node) = (self.view, self.view.node(element));
        let (text, word) = (view.text(element), view.kind_of(element).map_or("field", Kind::word));
        let is_entry = matches!(node.role, Role::Row | Role::ListItem);
        let is_leaf = !view.subtree(element).skip(1).any(|inner| view.is_listed(inner));
        let is_named_by_text = (node.control || node.role == Role::Heading) && node.entry.is_none();
        let name =
            node.names.first().map_or(if is_named_by_text { text } else { "" }, String::as_str);
        let subject = match name {
            "" if is_entry && !text.is_empty() => {
                format!(
                    "the {word} with {}",
                    quote(&shorten(text, if is_leaf { usize::MAX } else { 40 }))
                )
            }
            "" => format!("the {word}"),
            name => format!("the {} {word}", quote(name)),
        };
        self.write([vec![subject], view.states_of(element)].concat().join(", "));
        self.open.push(element);
        if name == text || node.entry.is_some() || is_leaf && is_entry && name.is_empty() {
            self.runs_done = self.runs_done.max(node.runs.end);
        }
    }

    fn close_before(&mut self, element: usize) {
        while let Some(&outer) =
            self.open.last().filter(|&&outer| !self.view.subtree(outer).contains(&element))
        {
            self.write_text_before(self.view.node(outer).runs.end);
            self.open.pop();
        }
    }

    /// Text that is drawn on one line goes on one.
    fn write_text_before(&mut self, end: usize) {
        let view = self.view;
        let mut start = self.runs_done;
        let runs = view.snapshot.runs.get(start..end).unwrap_or_default();
        let is_beside = |a: &Rect, b: &Rect| b.top < a.bottom - 2.0 && a.top < b.bottom - 2.0;
        for line in runs.chunk_by(|a, b| b.gap == Gap::None || is_beside(&a.rect, &b.rect)) {
            let text = view.written.text_of(&(start..start + line.len()));
            if !self.labels.contains(text) {
                self.write(quote(text));
            }
            start += line.len();
        }
        self.runs_done = start;
    }

    fn write(&mut self, line: String) {
        self.lines.push("  ".repeat(self.open.len().min(DEEPEST_INDENT)) + &line);
    }
}
