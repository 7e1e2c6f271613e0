//! What a step can expect of a page.

use super::{Locator, Parts};

#[derive(Clone, Debug, PartialEq)]
pub enum Expectation {
    /// One or more are visible. A bare name means visible text.
    Present(Locator),
    Absent(Locator),
    /// Some element's whole text.
    Exactly(String),
    Element {
        element: Locator,
        negated: bool,
        property: Property,
    },
    Count {
        elements: Locator,
        bound: Bound,
        count: String,
    },
    Order {
        first: Locator,
        second: Locator,
    },
    Page {
        part: PagePart,
        negated: bool,
        whole: bool,
        text: String,
    },
    Dialog {
        whole: bool,
        text: String,
    },
    DownloadNamed(String),
    DownloadContains {
        negated: bool,
        text: String,
    },
    NoConsoleErrors,
    NoConsoleErrorWith(String),
    /// To this path, or else to any on the page's own origin.
    NoFailedRequest(Option<String>),
    NoBrokenImages,
    Styled,
    NoSidewaysScrolling,
    /// `tolerance` is the percentage of pixels that may differ.
    Screenshot {
        name: String,
        masks: Vec<Locator>,
        tolerance: f64,
    },
    Request {
        negated: bool,
        method: Option<String>,
        path: String,
    },
}

#[derive(Clone, Debug, PartialEq)]
pub enum Property {
    Is(State),
    Contains(String),
    Says(String),
    HasValue(String),
    HasAttribute {
        name: String,
        value: Option<String>,
    },
    /// Its last number is `by` more or less than that of the text `than`.
    Differs {
        by: String,
        is_more: bool,
        than: String,
    },
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum State {
    Visible,
    Hidden,
    Enabled,
    Disabled,
    Checked,
    Unchecked,
    Focused,
    Empty,
    Selected,
    Readable,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Bound {
    Exactly,
    AtLeast,
    AtMost,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum PagePart {
    Url,
    Title,
}

impl State {
    pub(crate) const ALL: [Self; 10] = [
        Self::Visible,
        Self::Hidden,
        Self::Enabled,
        Self::Disabled,
        Self::Checked,
        Self::Unchecked,
        Self::Focused,
        Self::Empty,
        Self::Selected,
        Self::Readable,
    ];

    pub fn word(self) -> &'static str {
        match self {
            Self::Visible => "visible",
            Self::Selected => "selected",
            Self::Hidden => "hidden",
            Self::Enabled => "enabled",
            Self::Disabled => "disabled",
            Self::Checked => "checked",
            Self::Unchecked => "unchecked",
            Self::Focused => "focused",
            Self::Empty => "empty",
            Self::Readable => "readable",
        }
    }
}

impl Expectation {
    pub(super) fn parts_mut(&mut self) -> Parts<'_> {
        match self {
            Self::Present(element) | Self::Absent(element) => (vec![element], vec![]),
            Self::Count { elements, count, .. } => (vec![elements], vec![count]),
            Self::NoConsoleErrors
            | Self::NoBrokenImages
            | Self::Styled
            | Self::NoSidewaysScrolling => (vec![], vec![]),
            Self::NoConsoleErrorWith(text) => (vec![], vec![text]),
            Self::NoFailedRequest(path) => (vec![], path.iter_mut().collect()),
            Self::Screenshot { name, masks, .. } => (masks.iter_mut().collect(), vec![name]),
            Self::DownloadNamed(text)
            | Self::DownloadContains { text, .. }
            | Self::Request { path: text, .. } => (vec![], vec![text]),
            Self::Exactly(text) | Self::Page { text, .. } | Self::Dialog { text, .. } => {
                (vec![], vec![text])
            }
            Self::Order { first, second } => (vec![first, second], vec![]),
            Self::Element { element, property, .. } => {
                let texts = match property {
                    Property::Is(_) => vec![],
                    Property::Contains(text) | Property::Says(text) | Property::HasValue(text) => {
                        vec![text]
                    }
                    Property::HasAttribute { name, value } => {
                        std::iter::once(name).chain(value).collect()
                    }
                    Property::Differs { by, than, .. } => vec![by, than],
                };
                (vec![element], texts)
            }
        }
    }
}
