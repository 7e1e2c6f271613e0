//! What a person could see, at one moment.

use std::collections::BTreeMap;
use std::ops::Range;

use proofrun_spec::step::Direction;
use serde::{Deserialize, Serialize};

use crate::Point;

/// Only what is visible is here, with frames spliced in under their elements.
#[derive(Clone, Debug, Default)]
pub struct Snapshot {
    pub url: String,
    pub title: String,
    /// A short timer or animation is running, so more may be about to show.
    pub changing: bool,
    /// A timer of up to ten seconds is running, as one does before a retry.
    pub biding: bool,
    /// In document order, each parent before its children.
    pub nodes: Vec<Node>,
    /// In reading order.
    pub runs: Vec<TextRun>,
}

/// Stands for one element for as long as it lives.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub struct Handle {
    pub(crate) document: u64,
    pub(crate) number: u32,
}

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct Node {
    #[serde(rename = "number", deserialize_with = "handle_of_number", skip_serializing)]
    pub handle: Handle,
    pub parent: Option<usize>,
    /// The platform's own word for it, such as `div`.
    pub tag: String,
    pub role: Role,
    /// Its accessible name, labels, placeholder, title and alternative text.
    pub names: Vec<String>,
    #[serde(rename = "box")]
    pub rect: Rect,
    /// The runs of text inside it.
    pub runs: Range<usize>,
    /// Which of the selectors that were asked for match it.
    pub matches: Vec<usize>,
    pub value: Option<String>,
    /// What a dropdown shows as chosen beside its empty input.
    pub drawn_choice: Option<String>,
    /// Where a link leads, if anywhere in particular.
    pub address: Option<String>,
    pub tick: Option<Tick>,
    pub entry: Option<Entry>,
    /// It reacts to clicks, by its role or by its looks.
    pub control: bool,
    pub opens_list: bool,
    /// A visible label is tied to it.
    pub labelled: bool,
    pub disabled: bool,
    /// It is styled as disabled, whether or not anything keeps it from being used.
    pub looks_disabled: bool,
    pub read_only: bool,
    pub focused: bool,
    pub selected: bool,
    /// An emptied container. It cannot be seen, and serves only as a place in which nothing is.
    pub collapsed: bool,
    /// It is shown over a backdrop, and so is a dialog whatever its role.
    pub over_backdrop: bool,
    pub behind_modal: bool,
    /// Its children are read from right to left.
    pub right_to_left: bool,
    /// A picture that could not be loaded or read.
    pub broken: bool,
    /// A frame that does not scroll.
    pub crops_content: bool,
}

pub(crate) fn handle_of_number<'de, D: serde::Deserializer<'de>>(
    deserializer: D,
) -> Result<Handle, D::Error> {
    Ok(Handle { document: 0, number: u32::deserialize(deserializer)? })
}

/// ARIA's roles, as far as the language tells them apart.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Role {
    #[default]
    Generic,
    Button,
    Cell,
    Checkbox,
    ColumnHeader,
    Combobox,
    Dialog,
    Form,
    Frame,
    Group,
    Heading,
    Image,
    Label,
    Link,
    List,
    Listbox,
    ListItem,
    Menu,
    MenuItem,
    Option,
    Radio,
    Region,
    Row,
    Slider,
    Switch,
    Tab,
    Table,
    Textbox,
}

/// How a value gets into an element.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Entry {
    Text,
    Password,
    /// A rich-text or code editor.
    Rich,
    /// A native date or time field.
    Picker,
    /// A native dropdown.
    Choice,
    File,
    /// A native slider or colour well.
    Scale,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Tick {
    On,
    Off,
    Mixed,
}

/// In the window's pixels.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Rect {
    pub left: f64,
    pub top: f64,
    pub right: f64,
    pub bottom: f64,
}

impl Rect {
    pub(crate) fn intersect(self, other: Self) -> Self {
        Self {
            left: self.left.max(other.left),
            top: self.top.max(other.top),
            right: self.right.min(other.right),
            bottom: self.bottom.min(other.bottom),
        }
    }

    pub(crate) fn centre(self) -> Point {
        Point { x: self.left.midpoint(self.right), y: self.top.midpoint(self.bottom) }
    }

    /// `None` for a place that is not in it.
    pub(crate) fn point_at(self, (across, down): (u32, u32)) -> Option<Point> {
        let at = Point { x: self.left + f64::from(across), y: self.top + f64::from(down) };
        (at.x < self.right && at.y < self.bottom).then_some(at)
    }

    /// Where a swipe starts and ends. It keeps off the edges, where a system has gestures of its own.
    pub(crate) fn stroke(self, direction: Direction) -> (Point, Point) {
        let (Point { x, y }, (across, down)) = (self.centre(), direction.signs());
        let reach =
            (0.3 * across * (self.right - self.left), 0.3 * down * (self.bottom - self.top));
        (Point { x: x - reach.0, y: y - reach.1 }, Point { x: x + reach.0, y: y + reach.1 })
    }

    /// The smallest that holds both.
    pub fn unite(self, other: Self) -> Self {
        Self {
            left: self.left.min(other.left),
            top: self.top.min(other.top),
            right: self.right.max(other.right),
            bottom: self.bottom.max(other.bottom),
        }
    }
}

/// A word, or other text, for keeping secrets out of pictures.
#[derive(Clone, Debug, Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct Lettering {
    pub text: String,
    /// None if it is outside the window.
    #[serde(rename = "box")]
    pub rect: Option<Rect>,
    /// It is what a field holds.
    pub is_value: bool,
}

/// How a page is drawn, which is too slow to ask with every snapshot.
#[derive(Clone, Debug, Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct Looks {
    pub unreadable: Vec<Unreadable>,
    /// The main frame's links that a click at their middle would not reach just now.
    #[serde(skip)]
    pub blocked_links: Vec<Handle>,
    /// The main frame's pictures and coloured shapes, by a CSS selector for each kind.
    pub figures: BTreeMap<String, Figures>,
    /// A style sheet with a rule in it applies to the main frame.
    pub is_styled: bool,
    /// By how many pixels the main frame scrolls sideways.
    pub excess_width: u32,
}

#[derive(Clone, Copy, Debug, Deserialize)]
pub struct Figures {
    pub drawn: usize,
    /// Those with no width or no height.
    pub flat: usize,
}

/// An element that is visible, and whose own text a person cannot make out.
#[derive(Clone, Debug, Deserialize)]
pub struct Unreadable {
    #[serde(rename = "number", deserialize_with = "handle_of_number")]
    pub handle: Handle,
    /// It goes on from the text, as in "is covered by something else".
    pub cause: String,
}

#[derive(Clone, Debug, Deserialize)]
pub struct TextRun {
    pub written: String,
    /// Set where a style changes the letter case.
    pub displayed: Option<String>,
    /// What lies between this run and the one before.
    pub gap: Gap,
    #[serde(rename = "box")]
    pub rect: Rect,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Gap {
    None,
    /// Drawn apart with no space in the markup, so it may be read either way.
    Optional,
    Space,
}

#[derive(Clone, Debug, PartialEq, Serialize)]
#[serde(rename_all = "camelCase")]
pub enum Selector {
    Css(String),
    TestId(String),
}

/// The state of one element, read afresh.
#[derive(Clone, Debug, Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct Details {
    pub value: Option<String>,
    pub tick: Option<Tick>,
    pub read_only: bool,
    pub focused: bool,
    pub attributes: BTreeMap<String, String>,
    pub options: Vec<SelectOption>,
}

#[derive(Clone, Debug, Default, Deserialize)]
#[serde(default)]
pub struct SelectOption {
    pub label: String,
    pub value: String,
    pub selected: bool,
    pub disabled: bool,
    pub hidden: bool,
}
