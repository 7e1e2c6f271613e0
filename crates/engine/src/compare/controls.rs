//! Which control on the head is which on the base, and words that name both.

use std::collections::{BTreeMap, HashMap, HashSet};
use std::sync::LazyLock;

use proofrun_drivers::{Entry, Role};
use proofrun_spec::step::{Content, Kind, Locator, Naming, Position, Relation};
use regex::Regex;
use url::Url;

use super::scene::{Scene, is_typed, list_the_same};
use super::twin::{Both, Twin};
use crate::sight::shapes::{self, pattern};
use crate::view::{Purpose, View, selectors_of};

/// Pairing takes time by the square of this.
const MOST_CONTROLS: usize = 600;

static MENU: LazyLock<Regex> = LazyLock::new(|| {
    pattern(r"(?i)^(more( actions| options)?|actions|options|menu|manage)( for .*)?\W*$|^[⋮⋯…·.]+$")
});

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Use {
    Press,
    Tick,
    Choose,
    Write,
}

#[derive(Clone, Debug)]
pub(super) struct Pair {
    pub elements: Both<usize>,
    pub usage: Use,
    /// On the base, without its numbers.
    pub name: String,
    /// The record whose entry it is in.
    pub record: Option<String>,
    /// It is the same by its name or its address, and not merely by its place.
    pub is_firm: bool,
}

pub(super) struct Controls {
    pub pairs: Vec<Pair>,
    /// Those of the head's that the base does not have, other than links.
    pub added: Vec<(usize, Use)>,
}

struct Control<'a> {
    element: usize,
    usage: Use,
    name: String,
    record: Option<String>,
    address: Option<String>,
    place: String,
    /// What its entry says, but for times and ids.
    entry: Option<&'a HashSet<&'a str>>,
    /// Those in the name of an entry's link, such as an invoice's, which tell it from the others.
    numbers: Vec<u64>,
    /// It only opens others, so that it cannot stand for one that acts.
    is_menu: bool,
}

impl Control<'_> {
    fn shares_word(&self, other: &Self) -> bool {
        let is_shared = |word: &str| other.name.split(' ').any(|it| it.eq_ignore_ascii_case(word));
        self.name.split(' ').filter(|word| word.len() > 3).any(is_shared)
    }

    /// As where a paged list is in a new order, and like controls are those of other records.
    fn is_of_other_entry(&self, other: &Self, are_lists_alike: bool) -> bool {
        let (Some(own_entry), Some(other_entry)) = (self.entry, other.entry) else { return false };
        let has_other_numbers =
            !self.numbers.is_empty() && !other.numbers.is_empty() && self.numbers != other.numbers;
        // One name may head several entries, each on another page of the list.
        let says_otherwise = !are_lists_alike
            && !own_entry.is_subset(other_entry)
            && !other_entry.is_subset(own_entry);
        (self.address.is_none() || self.address != other.address)
            && ![own_entry, other_entry].iter().all(|texts| texts.iter().any(|it| is_typed(it)))
            && (has_other_numbers || says_otherwise)
    }
}

impl Use {
    fn purpose(self) -> Purpose {
        match self {
            Self::Press => Purpose::Click,
            Self::Tick => Purpose::Tick,
            Self::Choose => Purpose::Choose,
            Self::Write => Purpose::Edit,
        }
    }
}

impl Controls {
    pub(super) fn of(scenes: &Both<Scene>) -> Self {
        Self::between(scenes.each(|scene| scene))
    }

    pub(super) fn between(scenes: Both<&Scene>) -> Self {
        let entries = scenes.map(entry_texts);
        let (mut base, mut head) =
            (controls_in(scenes.base, &entries.base), controls_in(scenes.head, &entries.head));
        let mut pairs = Vec::new();
        let are_lists_alike = list_the_same(scenes);
        type Likeness = fn(&Control<'_>, &Control<'_>) -> bool;
        let likenesses: [(Likeness, bool); 7] = [
            // Two links may have one name, and have changed places.
            (
                |own, it| {
                    (&own.name, &own.record, &own.address) == (&it.name, &it.record, &it.address)
                },
                true,
            ),
            (|own, it| own.name == it.name && own.record == it.record, true),
            (|own, it| own.address.is_some() && own.address == it.address, true),
            (|own, it| !own.name.is_empty() && own.name == it.name, true),
            // Fields may have changed places as they got new names.
            (
                |own, it| own.usage != Use::Press && own.record == it.record && own.shares_word(it),
                true,
            ),
            (|own, it| own.place == it.place && own.record == it.record, false),
            (
                |own, it| own.address.is_some() == it.address.is_some() && own.record == it.record,
                false,
            ),
        ];
        for (pass, (are_alike, is_firm)) in likenesses.into_iter().enumerate() {
            let mut place = 0;
            while let Some(own) = base.get(place) {
                let is_like = |it: &&Control<'_>| {
                    it.usage == own.usage
                        && are_alike(own, it)
                        && (is_firm || own.is_menu == it.is_menu)
                };
                // Past their names and addresses, only an equal number of each says that they are the same.
                let is_plain = pass < 3
                    || base.iter().filter(is_like).count() == head.iter().filter(is_like).count();
                let found = head
                    .iter()
                    .position(|it| is_like(&it) && !own.is_of_other_entry(it, are_lists_alike));
                let Some(found) = found.filter(|_| is_plain) else {
                    place += 1;
                    continue;
                };
                let (Control { element, usage, name, record, .. }, other) =
                    (base.remove(place), head.remove(found));
                let is_firm = is_firm || record.is_some() || usage != Use::Press;
                pairs.push(Pair {
                    elements: Both { base: element, head: other.element },
                    usage,
                    name,
                    record,
                    is_firm,
                });
            }
        }
        pairs.sort_by_key(|pair| pair.elements.base);
        head.retain(|it| it.address.is_none());
        Self { pairs, added: head.into_iter().map(|it| (it.element, it.usage)).collect() }
    }
}

type EntryTexts<'a> = HashMap<usize, HashSet<&'a str>>;

fn entry_texts(scene: &Scene) -> EntryTexts<'_> {
    let mut entries = EntryTexts::new();
    for piece in scene.pieces() {
        if let Some(entry) = scene.entry_of(piece.holder) {
            let is_lasting = scene.is_own(piece) || !shapes::has_stamp(&piece.text);
            entries.entry(entry).or_default().extend(is_lasting.then_some(&*piece.text));
        }
    }
    entries
}

fn controls_in<'a>(scene: &Scene, entries: &'a EntryTexts<'a>) -> Vec<Control<'a>> {
    let (view, records) = (scene.view(), scene.records());
    let control = |element: usize| {
        let node = view.node(element);
        let usage = match (node.entry, node.role) {
            _ if node.collapsed || scene.is_foreign(element) => return None,
            (Some(Entry::File | Entry::Scale), _)
            | (_, Role::Label | Role::Slider | Role::Listbox) => return None,
            (Some(Entry::Choice), _) => Use::Choose,
            (Some(_), _) => Use::Write,
            _ if node.tick.is_some() => Use::Tick,
            _ if node.control && node.tag != "option" => Use::Press,
            _ => return None,
        };
        let name = if node.entry.is_some() {
            node.names.first().map_or("", String::as_str)
        } else {
            view.name_of(element)
        };
        let entry = scene.entry_of(element);
        let record =
            records.iter().find(|it| entry.is_some() && scene.entry_of(it.holder) == entry);
        let address = node.address.as_ref().and_then(|it| Url::parse(it).ok());
        Some(Control {
            element,
            usage,
            is_menu: node.tag == "summary" || MENU.is_match(name),
            // The pages of a list are told apart by nothing but their numbers.
            name: Some(shapes::without_numbers(name))
                .filter(|it| !it.is_empty())
                .unwrap_or(name.to_owned()),
            record: record.map(|piece| piece.text.clone()),
            address: address.map(|url| url[url::Position::BeforePath..].to_owned()),
            place: view.tag_path(element),
            entry: entry.and_then(|it| entries.get(&it)),
            numbers: if node.address.is_some() { shapes::numbers(name) } else { Vec::new() },
        })
    };
    view.all().filter_map(control).take(MOST_CONTROLS).collect()
}

impl Pair {
    pub(super) async fn attributes(
        &self,
        scenes: &Both<Scene>,
        twin: &Twin<'_>,
    ) -> Both<BTreeMap<String, String>> {
        let (sides, elements) = (&twin.sides, self.elements);
        let (base, head) = tokio::join!(
            sides.base.session.inspect(scenes.base.view().node(elements.base).handle),
            sides.head.session.inspect(scenes.head.view().node(elements.head).handle),
        );
        Both { base, head }.map(|details| details.map(|it| it.attributes).unwrap_or_default())
    }

    /// It names this control on both builds, by nothing that exploring has made or that a visit changes.
    pub(super) async fn locator(&self, scenes: &Both<Scene>, twin: &Twin<'_>) -> Option<Locator> {
        let (views, purpose) = (scenes.each(Scene::view), self.usage.purpose());
        let is_lasting = |locator: &Locator| {
            let is_own = |text: &str| text.to_lowercase().contains(&scenes.base.own_word);
            locator
                .clone()
                .texts_mut()
                .iter()
                .all(|text| is_own(text) || !is_typed(text) && !shapes::has_stamp(text))
        };
        let names_both = |locator: &Locator| {
            is_lasting(locator)
                && means(views.base, locator, purpose, self.elements.base)
                && means(views.head, locator, purpose, self.elements.head)
        };
        let kind = views.base.kind_of(self.elements.base);
        let words =
            shapes::first_words(self.name.split(['(', ':']).next().unwrap_or_default().trim(), 60);
        let plain =
            Locator { kind: kind.filter(|_| self.usage == Use::Press), ..Locator::named(words) };
        if !words.is_empty() && names_both(&plain) {
            return Some(plain);
        }
        // A label may end in a count or a date, as of the characters that are left.
        let label = views.base.node(self.elements.base).names.first();
        let uncounted = label
            .and_then(|it| it.split_once(char::is_numeric))
            .map(|(start, _)| start.trim_end_matches(|it: char| !it.is_alphabetic()));
        let uncounted =
            uncounted.filter(|it| self.usage != Use::Press && it.len() > 2).map(Locator::named);
        if let Some(found) = uncounted.filter(names_both) {
            return Some(found);
        }
        let own = views.base.locator_for(self.elements.base, purpose, None);
        let nameless = Locator { kind, ..Locator::default() };
        let by_record = self
            .record
            .iter()
            .flat_map(|record| [&plain, &nameless].map(|it| in_entry_of(it, record)))
            .flatten();
        let mut tries: Vec<Locator> = by_record.chain([own.clone()]).collect();
        tries.retain(|it| it.naming.is_some() || it.kind.is_some());
        if let Some(found) = tries
            .into_iter()
            .find(|it| (it.position.is_none() || it.scope.is_some()) && names_both(it))
        {
            return Some(found);
        }
        if let Some(css) =
            selector(&self.attributes(scenes, twin).await, &views.base.node(self.elements.base).tag)
                .filter(|_| self.record.is_none())
                .filter(|css| {
                    css.starts_with("[id=") || !has_double(views.base, self.elements.base)
                })
        {
            return Some(Locator { naming: Some(Naming::Css(css)), ..Locator::default() })
                .filter(is_lasting);
        }
        let place = views
            .base
            .every(&nameless, purpose)
            .ok()?
            .iter()
            .position(|&it| it == self.elements.base);
        let counted =
            place.map(|place| Locator { position: Some(Position::Nth(place + 1)), ..nameless });
        // A place in a list is no name once other walks have added to the list. Where the builds'
        // lists differ, it is another record's on each as soon as one has left.
        let is_steady = scenes.base.foreign.is_empty()
            && (self.record.is_none() || scenes.each(Scene::record_names).agree());
        [Some(own), counted].into_iter().flatten().find(|it| is_steady && names_both(it))
    }
}

/// Whether another button or field has the same name and place. It would mostly have the same attributes too.
fn has_double(view: &View, element: usize) -> bool {
    let name = |it| match view.node(it) {
        node if node.entry.is_some() => node.names.first().map(String::as_str),
        node => Some(view.name_of(it)).filter(|name| node.role == Role::Button && !name.is_empty()),
    };
    let is_double = |it| name(it) == name(element) && view.tag_path(it) == view.tag_path(element);
    name(element).is_some() && view.all().any(|it| it != element && is_double(it))
}

/// A selector can be tried only on a view that was asked about it.
fn means(view: &View, locator: &Locator, purpose: Purpose, element: usize) -> bool {
    selectors_of(&[locator]).is_empty()
        && view
            .one(locator, purpose)
            .is_ok_and(|found| found == element || view.control_around(found) == Some(element))
}

fn in_entry_of(locator: &Locator, record: &str) -> Vec<Locator> {
    let text = shapes::first_words(record, 60);
    let scoped = [Kind::Row, Kind::Item].map(|kind| {
        let contents = vec![Content { text: text.to_owned(), exact: false }];
        Locator {
            scope: Some(Box::new(Locator { kind: Some(kind), contents, ..Locator::default() })),
            ..locator.clone()
        }
    });
    let beside = [Relation::Under, Relation::Near].map(|relation| Locator {
        beside: Some((relation, Box::new(Locator::named(text)))),
        ..locator.clone()
    });
    let counted = (1..=3).flat_map(|place| {
        scoped.clone().map(|it| Locator { position: Some(Position::Nth(place)), ..it })
    });
    scoped.clone().into_iter().chain(beside).chain(counted).collect()
}

/// By an attribute that is the same on both, or for a link by both of its addresses.
pub(super) fn selector(attributes: &Both<BTreeMap<String, String>>, tag: &str) -> Option<String> {
    let is_plain = |value: &&String| !value.is_empty() && !value.contains(['"', '\\', '`', '\n']);
    let values = |name: &str| attributes.each(|all| all.get(name).filter(is_plain));
    let shared =
        ["data-testid", "id", "name", "href", "data-action"].into_iter().find_map(|name| {
            let value = Some(values(name)).filter(Both::agree)?.base.filter(|it| *it != "#")?;
            Some(format!("{}[{name}=\"{value}\"]", if name == "href" { "a" } else { "" }))
        });
    let Both { base, head } = values("href");
    shared.or_else(|| Some(format!("{tag}[href=\"{}\"], {tag}[href=\"{}\"]", base?, head?)))
}
