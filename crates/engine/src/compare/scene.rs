//! A page as comparing reads it: its lists and their entries, and what exploring has put there.

use std::collections::{BTreeMap, BTreeSet, HashMap, HashSet};
use std::sync::LazyLock;

use proofrun_drivers::{Handle, Role};
use proofrun_spec::step::{Content, Expectation, Kind, Locator, Relation, Step};
use regex::Regex;
use url::{Position, Url};

use super::twin::Both;
use crate::sight::shapes::{self, pattern};
use crate::sight::{Piece, Sight};
use crate::view::{Purpose, View};

/// Stands before `{{unique}}` in all that is typed, so that it is known wherever it shows.
pub(super) const TYPED: &str = "qa";
static TYPED_WORD: LazyLock<Regex> = LazyLock::new(|| pattern(r"(?i)\bqa[a-z][a-z0-9]{9}\b"));
static PAGER: LazyLock<Regex> = LazyLock::new(|| {
    pattern(
        r"(?i)^\W*(next|prev(ious)?|older|newer|(load|show) more)( \w+)?\W*$|^[›»>→]+$|^(page )?2$",
    )
});

pub(super) struct Scene {
    /// Without the pieces that other walks have brought about.
    pub sight: Sight,
    /// As `Go to` takes it.
    pub address: String,
    /// For each element, the entry of a list that it is in.
    entries: Vec<Option<usize>>,
    /// The places of `records` among the pieces.
    records: Vec<usize>,
    /// Entries, and other elements, that hold what another walk has typed.
    pub foreign: BTreeSet<usize>,
    pub own_word: String,
    /// All text of the page, seen or not.
    written: String,
    blocked_links: Vec<Handle>,
}

/// The record whose entry a value is in, if any, and its place.
pub(super) type Slot = (Option<String>, String);

/// An address of the app's as `Go to` takes it, which is the same on a build under another folder.
pub(super) fn address_in(app: &Url, url: &Url) -> Option<String> {
    let rest = (url.origin() == app.origin()).then(|| &url[Position::BeforePath..])?;
    let folder = app.path().trim_end_matches('/');
    Some(
        match rest.strip_prefix(folder).filter(|inner| !folder.is_empty() && inner.starts_with('/'))
        {
            Some(inner) => format!(".{inner}"),
            None => rest.to_owned(),
        },
    )
}

pub(super) fn is_typed(text: &str) -> bool {
    TYPED_WORD.is_match(text)
}

/// With the case's own word for that of any walk, since no fresh app has another's.
pub(super) fn as_own_typing(mut step: Step) -> Step {
    let own = format!("{TYPED}{{{{unique}}}}");
    for text in step.texts_mut() {
        *text = TYPED_WORD.replace_all(text, regex::NoExpand(&own)).into_owned();
    }
    step
}

/// Without its query, and without a fragment that is no route.
pub(super) fn page_of(address: &str) -> &str {
    let end = if address.contains("#/") || address.contains("#!") {
        address.rfind('?').filter(|it| Some(*it) > address.find('#'))
    } else {
        address.find(['?', '#'])
    };
    let page = &address[..end.unwrap_or(address.len())];
    page.strip_suffix("#/").unwrap_or(page)
}

impl Scene {
    pub(super) fn of(
        mut sight: Sight,
        blocked_links: Vec<Handle>,
        written: &str,
        own_word: &str,
        app: &Url,
    ) -> Self {
        let (view, entries) = (&sight.view, entries_in(&sight.view));
        let is_foreign =
            |it: &&Piece| is_typed(&it.text) && !it.text.to_lowercase().contains(own_word);
        let foreign: BTreeSet<usize> = sight
            .pieces
            .iter()
            .filter(is_foreign)
            .map(|it| entries[it.holder].unwrap_or(it.holder))
            .collect();
        let is_kept =
            |piece: &Piece| !view.lineage(piece.holder).any(|outer| foreign.contains(&outer));
        sight.pieces = sight.pieces.iter().filter(|piece| is_kept(piece)).cloned().collect();
        let address = sight.url().and_then(|url| address_in(app, &url)).unwrap_or_default();
        let (own_word, written) = (own_word.to_owned(), format!("{written} "));
        let scene = Self {
            sight,
            address,
            entries,
            records: Vec::new(),
            foreign,
            own_word,
            written,
            blocked_links,
        };
        Self { records: scene.find_records(), ..scene }
    }

    pub(super) fn view(&self) -> &View {
        &self.sight.view
    }

    pub(super) fn pieces(&self) -> &[Piece] {
        &self.sight.pieces
    }

    pub(super) fn page(&self) -> &str {
        page_of(&self.address)
    }

    pub(super) fn page_shape(&self) -> String {
        shapes::path_shape(self.page())
    }

    pub(super) fn entry_of(&self, element: usize) -> Option<usize> {
        self.entries[element]
    }

    pub(super) fn is_foreign(&self, element: usize) -> bool {
        self.view().lineage(element).any(|outer| self.foreign.contains(&outer))
    }

    pub(super) fn is_own(&self, piece: &Piece) -> bool {
        piece.text.to_lowercase().contains(&self.own_word)
    }

    pub(super) fn shows_own_word(&self) -> bool {
        self.pieces().iter().any(|piece| self.is_own(piece))
    }

    pub(super) fn field_with_own_word(&self) -> Option<usize> {
        let is_own = |value: &String| value.contains(&self.own_word);
        self.view().all().find(|&it| self.view().node(it).value.as_ref().is_some_and(is_own))
    }

    pub(super) fn has(&self, text: &str) -> bool {
        self.pieces().iter().any(|piece| piece.text == text)
    }

    /// Whether the text is in the page, and does not show.
    pub(super) fn hides(&self, text: &str) -> bool {
        !self.view().text(0).contains(text) && self.written.contains(&format!(" {text} "))
    }

    /// Whether it is in what every page has around its own content.
    pub(super) fn is_in_frame(&self, element: usize) -> bool {
        is_in_frame(self.view(), element)
    }

    pub(super) fn is_in_heading(&self, piece: &Piece) -> bool {
        self.view().lineage(piece.holder).any(|outer| self.view().node(outer).role == Role::Heading)
    }

    /// Neither the name of a control nor a part of the frame. A link in a list is content all the same.
    pub(super) fn is_content(&self, piece: &Piece) -> bool {
        let view = self.view();
        let is_caption = |outer| match view.node(outer).role {
            Role::Link | Role::Label => self.entry_of(outer).is_none(),
            Role::Generic | Role::ListItem | Role::Row | Role::Cell => false,
            Role::ColumnHeader => true,
            _ => view.node(outer).control,
        };
        !self.is_in_frame(piece.holder) && !view.lineage(piece.holder).any(is_caption)
    }

    /// For each entry, the piece that tells it from the others, such as a product's name.
    pub(super) fn records(&self) -> Vec<&Piece> {
        self.records.iter().map(|&it| &self.pieces()[it]).collect()
    }

    pub(super) fn record_names(&self) -> Vec<&str> {
        self.records().into_iter().map(|it| it.text.as_str()).collect()
    }

    /// What an edited record was called before the walk added its word.
    pub(super) fn old_name<'n>(&self, name: &'n str) -> Option<&'n str> {
        name.split_once(&format!(" {}", self.own_word)).map(|(name, _)| name)
    }

    fn find_records(&self) -> Vec<usize> {
        let mut counts: HashMap<(&str, &str), usize> = HashMap::new();
        self.pieces().iter().for_each(|it| *counts.entry((&it.place, &it.text)).or_default() += 1);
        let is_telling = |&place: &usize| {
            let piece = &self.pieces()[place];
            self.entry_of(piece.holder).is_some()
                && self.is_content(piece)
                && counts[&(&*piece.place, &*piece.text)] == 1
                && piece.text.chars().filter(|it| it.is_alphabetic()).count() > 2
                && (self.is_own(piece) || !shapes::has_stamp(&piece.text))
        };
        let mut records: Vec<usize> = (0..self.pieces().len()).filter(is_telling).collect();
        records.dedup_by_key(|it| self.entry_of(self.pieces()[*it].holder));
        records
    }

    /// The content, by what it is said of.
    pub(super) fn slots(&self) -> BTreeMap<Slot, Vec<&Piece>> {
        let records = self.records();
        let records: HashMap<_, _> =
            records.iter().map(|it| (self.entry_of(it.holder), &it.text)).collect();
        let mut slots: BTreeMap<Slot, Vec<&Piece>> = BTreeMap::new();
        for piece in self.pieces().iter().filter(|it| self.is_content(it)) {
            let entry = self.entry_of(piece.holder);
            let record = records.get(&entry).map(|&it| it.clone());
            if record.is_some() || entry.is_none() {
                slots.entry((record, piece.place.clone())).or_default().push(piece);
            }
        }
        slots
    }

    /// Each by its place, and as `Go to` takes it.
    pub(super) fn links_in_lists(&self, app: &Url) -> Vec<(String, String)> {
        let link = |element: usize| {
            let url = Url::parse(self.view().node(element).address.as_ref()?).ok()?;
            Some((self.view().tag_path(element), address_in(app, &url)?))
        };
        self.view().all().filter(|&it| self.entry_of(it).is_some()).filter_map(link).collect()
    }

    /// The pages that its frame links to, as `Go to` takes them.
    pub(super) fn menu(&self, app: &Url) -> Vec<String> {
        let page = |element: usize| {
            let url = Url::parse(self.view().node(element).address.as_ref()?).ok()?;
            let address = address_in(app, &url).filter(|_| self.is_in_frame(element))?;
            Some(page_of(&address).trim_end_matches('/').to_owned())
        };
        self.view().all().filter_map(page).collect()
    }

    /// The places of its content, and the names of its fields and buttons. Another record's page has much the same.
    pub(super) fn build(&self) -> HashSet<String> {
        let view = self.view();
        let is_own_control = |&it: &usize| {
            view.node(it).control && view.node(it).address.is_none() && !self.is_in_frame(it)
        };
        let names =
            view.all().filter(is_own_control).map(|it| shapes::without_numbers(view.name_of(it)));
        let content = self.pieces().iter().filter(|it| self.is_content(it));
        content.map(|it| it.place.clone()).chain(names).collect()
    }

    /// A time or an id beside what was typed would be another on the next run.
    pub(super) fn lasting_part(&self, piece: &Piece) -> Piece {
        let rest = piece.text.replace(&self.own_word, "");
        match self.is_own(piece) && rest.contains(char::is_numeric) {
            true => Piece { text: self.own_word.clone(), ..piece.clone() },
            false => piece.clone(),
        }
    }

    /// Whether this very element is in it, and not one that was drawn anew.
    pub(super) fn has_element(&self, handle: Handle) -> bool {
        self.view().snapshot.nodes.iter().any(|it| it.handle == handle)
    }

    pub(super) fn is_blocked_link(&self, element: usize) -> bool {
        self.blocked_links.contains(&self.view().node(element).handle)
    }

    pub(super) fn is_modal(&self) -> bool {
        self.view().snapshot.nodes.iter().any(|node| node.behind_modal)
    }

    pub(super) fn turns_page(&self, element: usize) -> bool {
        self.view().node(element).control && PAGER.is_match(self.view().name_of(element))
    }

    pub(super) fn has_pager(&self) -> bool {
        self.view().all().any(|it| self.turns_page(it))
    }

    pub(super) fn field_count(&self) -> usize {
        self.view().snapshot.nodes.iter().filter(|node| node.entry.is_some()).count()
    }

    pub(super) fn has_more_fields_than(&self, earlier: &Self) -> bool {
        self.field_count() > earlier.field_count()
    }

    pub(super) fn record_of(&self, piece: &Piece) -> Option<&str> {
        let entry = self.entry_of(piece.holder)?;
        let mut records = self.records().into_iter();
        records.find(|it| self.entry_of(it.holder) == Some(entry)).map(|it| it.text.as_str())
    }

    /// The pieces of the entry that this one is in, or else all of the page's content.
    pub(super) fn beside(&self, piece: &Piece) -> Vec<&Piece> {
        let entry = self.entry_of(piece.holder);
        let is_beside = |it: &&Piece| self.entry_of(it.holder) == entry && self.is_content(it);
        self.pieces().iter().filter(is_beside).collect()
    }

    /// The entry that this piece is in, if the language has a word for its kind.
    pub(super) fn entry_with(&self, piece: &Piece, name: &str) -> Option<Locator> {
        let kind = self.view().kind_of(self.entry_of(piece.holder)?)?;
        let contents =
            vec![Content { text: shapes::first_words(name, 60).to_owned(), exact: false }];
        Some(Locator { kind: Some(kind), contents, ..Locator::default() })
    }

    /// That `text` shows beside this piece, whose entry `name` tells from the others.
    pub(super) fn entry_holds(&self, piece: &Piece, name: &str, text: &str) -> Option<Expectation> {
        let entry = self.entry_with(piece, name).map(Box::new);
        let under = Some((Relation::Under, Box::new(Locator::named(name))))
            .filter(|_| self.entry_of(piece.holder).is_some());
        let named = Locator::named(shapes::first_words(text, 60));
        let locator = match entry {
            Some(_) => Locator { scope: entry, ..named },
            None => Locator { beside: under, ..named },
        };
        (self.sight.count(&locator, Purpose::PresentText) > 0)
            .then_some(Expectation::Present(locator))
    }

    pub(super) fn elements_at(&self, place: &str) -> usize {
        self.view().all().filter(|&it| self.view().tag_path(it) == place).count()
    }

    /// How many elements in this place have been left with nothing in them.
    pub(super) fn emptied_at(&self, place: &str) -> usize {
        let view = self.view();
        let is_empty = |&it: &usize| view.text(it).is_empty() && view.subtree(it).len() == 1;
        view.all().filter(is_empty).filter(|&it| view.tag_path(it) == place).count()
    }
}

/// In whatever order. A new column may be what tells the entries apart on one build.
pub(super) fn list_the_same(Both { base, head }: Both<&Scene>) -> bool {
    let has_all = |scene: &Scene, other: &Scene| {
        let texts: HashSet<&str> = scene.pieces().iter().map(|it| it.text.as_str()).collect();
        other.records().iter().all(|it| texts.contains(&*it.text))
    };
    base.records.len() == head.records.len() && (has_all(head, base) || has_all(base, head))
}

fn is_in_frame(view: &View, element: usize) -> bool {
    let tags = || view.lineage(element).map(|outer| view.node(outer).tag.as_str());
    let is_inner = tags().any(|tag| matches!(tag, "main" | "article" | "section" | "li"));
    tags().any(|tag| tag == "nav" || matches!(tag, "header" | "footer") && !is_inner)
}

/// Rows, items, articles, and whatever is built like its sibling.
fn entries_in(view: &View) -> Vec<Option<usize>> {
    let nodes = &view.snapshot.nodes;
    let mut builds: Vec<Vec<&str>> = nodes.iter().map(|node| vec![node.tag.as_str()]).collect();
    nodes
        .iter()
        .for_each(|node| node.parent.into_iter().for_each(|parent| builds[parent].push(&node.tag)));
    let mut likes: HashMap<(Option<usize>, &[&str]), usize> = HashMap::new();
    nodes
        .iter()
        .zip(&builds)
        .for_each(|(node, build)| *likes.entry((node.parent, build)).or_default() += 1);
    let is_listed =
        |it: usize| view.node(it).role == Role::ListItem || view.is_kind(it, Kind::DataRow);
    let is_repeated = |it: usize, least: usize| {
        likes[&(view.node(it).parent, &*builds[it])] >= least
            && builds[it].len() > 1
            && !builds[it].contains(&"label")
    };
    let is_card = |it: usize| {
        matches!(&*view.node(it).tag, "div" | "article" | "a" | "figure" | "form")
            && is_repeated(it, 2)
    };
    // Two sections, or those with entries of their own, are more often the parts of a page.
    let is_card_section = |it: usize| {
        view.node(it).tag == "section"
            && is_repeated(it, 3)
            && !view.subtree(it).any(|inner| is_listed(inner) || is_card(inner))
    };
    let mut entries: Vec<Option<usize>> = Vec::with_capacity(nodes.len());
    for (element, node) in nodes.iter().enumerate() {
        let around = node.parent.and_then(|parent| entries[parent]);
        let is_outermost_card = around.is_none() && (is_card(element) || is_card_section(element));
        let is_entry = (is_listed(element) || is_outermost_card) && !is_in_frame(view, element);
        entries.push(if is_entry { Some(element) } else { around });
    }
    entries
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_step_names_no_word_that_another_walk_has_typed() {
        let step = Step::parse(r#"Expect "Title" to have the value "Soup qaea2kuyymnt""#).unwrap();
        let own = r#"Expect "Title" to have the value "Soup qa{{unique}}""#;
        assert_eq!(as_own_typing(step).to_string(), own);
    }
}
