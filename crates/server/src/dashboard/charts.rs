//! Charts, drawn on the server. Each gives its figures as text too.

use askama::Template;
use askama::filters::HtmlSafe;

pub(super) struct Mark {
    pub label: String,
    pub value: f64,
    /// The value, in words.
    pub figure: String,
    /// A status, or nothing for the usual colour.
    pub tone: &'static str,
    pub link: Option<String>,
}

/// A ranking, with a row for each mark.
#[derive(Template)]
#[template(path = "parts/bars.html")]
pub(super) struct Bars(pub Vec<Mark>);

/// A series, from left to right.
#[derive(Template)]
#[template(path = "parts/columns.html")]
pub(super) struct Columns {
    pub title: &'static str,
    pub marks: Vec<Mark>,
    /// How many columns there is room for.
    pub places: usize,
    pub ends: [String; 2],
}

impl HtmlSafe for Bars {}
impl HtmlSafe for Columns {}

impl Mark {
    pub(super) fn new(label: String, value: f64, figure: String) -> Self {
        Self { label, value, figure, tone: "", link: None }
    }

    /// In percent of the largest. Anything above nothing stays visible.
    fn size(&self, marks: &[Self]) -> f64 {
        match largest(marks) {
            Some(largest) if self.value > 0.0 => (100.0 * self.value / largest.value).max(1.5),
            _ => 0.0,
        }
    }
}

impl Columns {
    fn step(&self) -> f64 {
        100.0 / self.places.max(self.marks.len()) as f64
    }

    fn left_of(&self, place: &usize) -> f64 {
        self.step() * (*place as f64 + 0.15)
    }
}

fn largest(marks: &[Mark]) -> Option<&Mark> {
    marks.iter().max_by(|a, b| a.value.total_cmp(&b.value))
}
