//! How a step names an element.

use std::fmt;

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Locator {
    pub naming: Option<Naming>,
    pub kind: Option<Kind>,
    /// `with "Blue mug"`.
    pub contents: Vec<Content>,
    /// `near "Quantity"` or `under "By status"`.
    pub beside: Option<(Relation, Box<Locator>)>,
    pub position: Option<Position>,
    /// `in the "Settings" dialog`.
    pub scope: Option<Box<Locator>>,
}

#[derive(Clone, Debug, PartialEq)]
pub enum Naming {
    Name(String),
    TestId(String),
    Css(String),
}

#[derive(Clone, Debug, PartialEq)]
pub struct Content {
    pub text: String,
    /// `with exactly "Ann"`: the whole text of something inside, so not "Ann Lee".
    pub exact: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Relation {
    Near,
    Under,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Position {
    /// Counted from 1.
    Nth(usize),
    Last,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Kind {
    Button,
    Link,
    Field,
    Checkbox,
    Radio,
    Switch,
    Dropdown,
    Option,
    Tab,
    Menu,
    MenuItem,
    Heading,
    Image,
    Table,
    Row,
    DataRow,
    Cell,
    List,
    Item,
    Dialog,
    Form,
    Section,
    Frame,
    Editor,
    Slider,
}

/// The words for each kind. The first is the one that messages use.
pub(super) const KINDS: &[(Kind, &[&str])] = &[
    (Kind::Button, &["button", "menu button", "icon button"]),
    (Kind::Link, &["link"]),
    (
        Kind::Field,
        &["field", "input", "input field", "text field", "textbox", "text box", "textarea"],
    ),
    (Kind::Checkbox, &["checkbox", "check box"]),
    (Kind::Radio, &["radio", "radio button"]),
    (Kind::Switch, &["switch", "toggle"]),
    (Kind::Dropdown, &["dropdown", "drop-down", "combobox"]),
    (Kind::Option, &["option"]),
    (Kind::Tab, &["tab"]),
    (Kind::Menu, &["menu"]),
    (Kind::MenuItem, &["menu item"]),
    (Kind::Heading, &["heading"]),
    (Kind::Image, &["image", "picture"]),
    (Kind::Table, &["table"]),
    (Kind::Row, &["row"]),
    (Kind::DataRow, &["data row"]),
    (Kind::Cell, &["cell"]),
    (Kind::List, &["list"]),
    (Kind::Item, &["item", "list item"]),
    (Kind::Dialog, &["dialog", "modal"]),
    (Kind::Form, &["form"]),
    (Kind::Section, &["section", "region", "panel"]),
    (Kind::Frame, &["frame", "iframe"]),
    (Kind::Editor, &["editor"]),
    (Kind::Slider, &["slider"]),
];

pub(super) const ORDINALS: [&str; 10] =
    ["first", "second", "third", "fourth", "fifth", "sixth", "seventh", "eighth", "ninth", "tenth"];

impl Kind {
    pub fn all() -> impl Iterator<Item = Self> {
        KINDS.iter().map(|(kind, _)| *kind)
    }

    pub fn word(self) -> &'static str {
        KINDS.iter().find(|(kind, _)| *kind == self).map_or("element", |(_, words)| words[0])
    }
}

impl Locator {
    pub fn named(name: &str) -> Self {
        Self { naming: Some(Naming::Name(name.to_owned())), ..Self::default() }
    }

    pub fn name(&self) -> Option<&str> {
        match &self.naming {
            Some(Naming::Name(name)) => Some(name),
            _ => None,
        }
    }

    /// The same, with `outer` round whatever scope it has.
    pub(super) fn inside(self, outer: Self) -> Self {
        let scope = self.scope.map_or(outer.clone(), |scope| scope.inside(outer));
        Self { scope: Some(Box::new(scope)), ..self }
    }

    /// This locator, and those of its scopes and neighbours.
    pub fn parts(&self) -> Vec<&Self> {
        let others = self.scope.iter().chain(self.beside.iter().map(|(_, anchor)| anchor));
        std::iter::once(self).chain(others.flat_map(|other| other.parts())).collect()
    }

    pub fn texts_mut(&mut self) -> Vec<&mut String> {
        let own = self
            .naming
            .iter_mut()
            .map(|(Naming::Name(text) | Naming::TestId(text) | Naming::Css(text))| text);
        let others = self.scope.iter_mut().chain(self.beside.iter_mut().map(|(_, anchor)| anchor));
        own.chain(self.contents.iter_mut().map(|content| &mut content.text))
            .chain(others.flat_map(|other| other.texts_mut()))
            .collect()
    }
}

impl fmt::Display for Position {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match *self {
            Self::Last => f.write_str("last"),
            Self::Nth(n @ 1..=10) => f.write_str(ORDINALS[n - 1]),
            Self::Nth(n) => match (n % 100, n % 10) {
                (11..=13, _) | (_, 0 | 4..) => write!(f, "{n}th"),
                (_, 1) => write!(f, "{n}st"),
                (_, 2) => write!(f, "{n}nd"),
                _ => write!(f, "{n}rd"),
            },
        }
    }
}

/// Prints the locator as a step would have it.
impl fmt::Display for Locator {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let quoted = super::tokens::quote;
        let mut words = Vec::new();
        if self.kind.is_some() || self.position.is_some() {
            words.push("the".to_owned());
        }
        words.extend(self.position.map(|position| position.to_string()));
        words.extend(self.naming.iter().map(|naming| match naming {
            Naming::Name(name) => quoted(name),
            Naming::TestId(id) => format!("test id {}", quoted(id)),
            Naming::Css(selector) => super::tokens::code(selector),
        }));
        words.extend(self.kind.map(|kind| kind.word().to_owned()));
        for content in &self.contents {
            words.push(format!(
                "with {}{}",
                if content.exact { "exactly " } else { "" },
                quoted(&content.text)
            ));
        }
        words.extend(self.beside.iter().map(|(relation, anchor)| match relation {
            Relation::Near => format!("near {anchor}"),
            Relation::Under => format!("under {anchor}"),
        }));
        words.extend(self.scope.iter().map(|scope| format!("in {scope}")));
        f.write_str(&words.join(" "))
    }
}
