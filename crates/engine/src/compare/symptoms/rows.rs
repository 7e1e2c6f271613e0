//! Slips that show in how the rows of a list go together, on a page that nothing has changed.

use std::collections::{BTreeMap, HashMap, HashSet};
use std::sync::LazyLock;

use proofrun_spec::step::{Expectation, Locator, Property, State};
use regex::Regex;

use super::super::scene::{Scene, list_the_same};
use super::super::twin::Both;
use super::{Symptom, Trial, place_key};
use crate::sight::Piece;
use crate::sight::shapes::{self, pattern};
use crate::view::Purpose;

/// Fewer values may all be one by design.
const LEAST_VALUES: usize = 3;

static ONWARD: LazyLock<Regex> =
    LazyLock::new(|| pattern(r"(?i)^\W*(next|older)( page)?\W*$|^[›»>→]+$"));
static PAGE_COUNT: LazyLock<Regex> = LazyLock::new(|| pattern(r"(?i)\bpage \d+ (of|/) \d+"));

impl Trial<'_> {
    /// The head's page ends sooner, and its next begins where the base's does. A new page size would move both.
    pub(super) fn skipped(&self, after: Both<&Scene>) -> Option<Symptom> {
        let before =
            self.before.filter(|it| self.made.turns_page && it.base.page() == after.base.page())?;
        let (earlier, now) = (before.each(openings), after.map(openings));
        let (first, other) = (now.base.first()?, now.head.first()?);
        let is_prefix =
            earlier.base.iter().zip(&earlier.head).all(|(own, other)| own.text == other.text);
        let left_out = earlier.base.get(earlier.head.len())?;
        // The last page of a shorter list ends sooner too.
        let has_gone_on = usable_controls(&before.head).keys().any(|name| ONWARD.is_match(name))
            || !before.base.address.contains('?') && self.was_clean;
        let is_skipped = self.is_untouched
            && has_gone_on
            && earlier.head.len() > 1
            && is_prefix
            && first.text == other.text
            && !before.base.has(&first.text)
            && !after.head.has(&left_out.text)
            && before.head.has_pager();
        let expectation = before.base.sight.expectation_of(left_out, &before.head.sight);
        Some(Symptom {
            title: format!(
                "On {}, \"{}\" is lost between two pages of the list",
                before.base.page(),
                shapes::first_words(&left_out.text, 40)
            ),
            expectations: vec![expectation.filter(|_| is_skipped)?],
            is_of_earlier_page: true,
            ..Symptom::default()
        })
    }

    /// The head still pages its list, and ends it on a full page from which the base goes on.
    pub(super) fn cut_short(&self, after @ Both { base, head }: Both<&Scene>) -> Option<Symptom> {
        let controls = self.is_untouched.then(|| after.map(usable_controls))?;
        let (name, &onward) = controls.base.iter().find(|(name, _)| ONWARD.is_match(name))?;
        let rows =
            after.map(|scene| openings(scene).iter().map(|it| &*it.text).collect::<Vec<_>>());
        let last_page =
            controls.each(|all| all.keys().filter_map(|it| it.parse::<u32>().ok()).max());
        let has_other_count = base.sight.pieces_beyond(&head.sight).iter().any(|it| {
            base.is_content(it)
                && !shapes::numbers(&it.text).is_empty()
                && it.text.contains(char::is_alphabetic)
                && !shapes::has_stamp(&it.text)
                && !PAGE_COUNT.is_match(&it.text)
        });
        // A form's next step may wait for something to be entered.
        let is_of_list =
            base.view().node(onward).address.is_some() || PAGE_COUNT.is_match(base.view().text(0));
        let is_cut_short = is_of_list
            && !has_other_count
            && rows.agree()
            && rows.base.len() > 1
            && (head.has_pager() || PAGE_COUNT.is_match(head.view().text(0)))
            && controls
                .head
                .keys()
                .all(|it| controls.base.contains_key(it) && !ONWARD.is_match(it))
            && (last_page.head < last_page.base || last_page.base.is_none());
        let element = Locator { kind: base.view().kind_of(onward), ..Locator::named(name) };
        let element = base.view().one(&element, Purpose::Click).map(|_| element).ok()?;
        let property = Property::Is(State::Enabled);
        is_cut_short.then(|| Symptom {
            title: format!("{}, the list's last page is no longer offered", self.subject()),
            expectations: vec![Expectation::Element { element, negated: false, property }],
            causes: vec!["paging".to_owned()],
            ..Symptom::default()
        })
    }

    /// On a record's page, each entry is of that record on the base. The head lists another's in place of one.
    pub(super) fn misfiled(&self, Both { base, head }: Both<&Scene>) -> Option<Symptom> {
        let is_title = |it: &&Piece| base.is_in_heading(it) && base.is_content(it);
        let title = &base.pieces().iter().find(is_title).filter(|_| self.is_untouched)?.text;
        if !self.atlas.is_record(title) || !head.has(title) {
            return None;
        }
        let is_its = |scene: &Scene, it: &Piece| {
            scene.entry_of(it.holder).is_some_and(|entry| scene.view().text(entry).contains(title))
        };
        let mut lists = lists(base).into_iter();
        let rows = lists.find(|rows| rows.iter().all(|it| is_its(base, it)))?;
        let lost = rows.iter().find(|it| !head.view().text(0).contains(&it.text))?;
        let (turn, names) =
            base.beside(lost).into_iter().enumerate().find(|(_, it)| it.text.contains(title))?;
        let is_of_other = |it: &&Piece| {
            it.place == names.place
                && !is_its(head, it)
                && !base.view().text(0).contains(&it.text)
                && head.beside(it).get(turn).is_some_and(|own| own.holder == it.holder)
                && self.atlas.names_record(&it.text)
        };
        let stranger = head.pieces().iter().find(is_of_other)?;
        let kept =
            base.sight.expectation_of(lost, &head.sight).filter(|_| !shapes::has_stamp(&lost.text));
        Some(Symptom {
            title: format!(
                "{}, the list of \"{title}\" has an entry of \"{}\"",
                self.subject(),
                shapes::first_words(&stranger.text, 40)
            ),
            expectations: kept
                .into_iter()
                .chain(base.sight.expectation_against(stranger, &head.sight))
                .collect(),
            causes: vec![place_key(base, lost)],
            ..Symptom::default()
        })
    }

    /// Each entry has its own value on the base, and all have one on the head, as from the wrong variable in a loop.
    pub(super) fn collapsed(&self, after @ Both { base, head }: Both<&Scene>) -> Option<Symptom> {
        if !self.is_clean
            || !self.is_untouched
            || self.atlas.has(&base.address)
            || !list_the_same(after)
        {
            return None;
        }
        let all = after.map(columns);
        let (own, other) = all.base.iter().find_map(|(key, own)| {
            let others = all.head.get(key).filter(|it| it.len() == own.len())?;
            let (values, shown) = (texts(own), &others[0].text);
            let is_amount = |it: &&Piece| {
                let words = shapes::without_numbers(shown);
                words != *shown && shapes::without_numbers(&it.text) == words
            };
            let is_collapsed = values.len() >= LEAST_VALUES
                && texts(others).len() == 1
                && (values.contains(&**shown) || own.iter().all(is_amount))
                && !own.iter().chain(others).any(|it| shapes::has_stamp(&it.text))
                // Columns may have changed places.
                && count_in(&all.base, key.0) == count_in(&all.head, key.0)
                && !all.head.values().any(|it| texts(it) == values)
                && !all.base.values().any(|it| it.len() > 1 && texts(it) == texts(others));
            let own = own.iter().find(|it| !head.has(&it.text))?;
            is_collapsed.then_some((*own, shown))
        })?;
        let [text, other] = [&own.text, other].map(|it| shapes::first_words(it, 40));
        Some(Symptom {
            title: format!(
                "{}, \"{text}\" and its like have all become \"{other}\"",
                self.subject()
            ),
            expectations: vec![base.sight.expectation_of(own, &head.sight)?],
            causes: vec![format!("amount {}", place_key(base, own))],
            ..Symptom::default()
        })
    }
}

/// By their names.
fn usable_controls(scene: &Scene) -> BTreeMap<&str, usize> {
    let view = scene.view();
    let usable = view.all().filter(|&it| view.node(it).control && !view.is_disabled(it));
    usable.map(|it| (view.name_of(it), it)).collect()
}

/// The first piece of each entry in the page's longest list.
pub(super) fn openings(scene: &Scene) -> Vec<&Piece> {
    lists(scene).into_iter().max_by_key(Vec::len).unwrap_or_default()
}

/// Each as the first pieces of its entries.
fn lists(scene: &Scene) -> Vec<Vec<&Piece>> {
    let is_listed = |it: &&Piece| scene.entry_of(it.holder).is_some() && scene.is_content(it);
    let mut firsts: Vec<&Piece> = scene.pieces().iter().filter(is_listed).collect();
    firsts.dedup_by_key(|it| scene.entry_of(it.holder));
    firsts.chunk_by(|a, b| a.place == b.place).map(<[_]>::to_vec).collect()
}

/// By a place, and by the turn in it within one entry. Outside of entries, by a place and the words.
pub(super) type Columns<'a> = BTreeMap<(&'a str, String), Vec<&'a Piece>>;

pub(super) fn columns(scene: &Scene) -> Columns<'_> {
    let (mut columns, mut turns) = (Columns::new(), HashMap::new());
    for piece in scene.pieces().iter().filter(|it| scene.is_content(it)) {
        let column = match scene.entry_of(piece.holder) {
            Some(entry) => turns
                .entry((entry, &piece.place))
                .and_modify(|it| *it += 1)
                .or_insert(0)
                .to_string(),
            None => shapes::without_numbers(&piece.text),
        };
        columns.entry((&piece.place, column)).or_default().push(piece);
    }
    columns
}

fn texts<'a>(pieces: &[&'a Piece]) -> HashSet<&'a str> {
    pieces.iter().map(|it| it.text.as_str()).collect()
}

fn count_in(columns: &Columns<'_>, place: &str) -> usize {
    columns.iter().filter(|(key, _)| key.0 == place).map(|(_, pieces)| pieces.len()).sum()
}
