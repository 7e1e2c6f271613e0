//! Where a walk looks for the effect of a change.

use std::sync::LazyLock;

use regex::Regex;

use super::{Walk, part_of};
use crate::compare::controls::Pair;
use crate::compare::frontier::Tier;
use crate::compare::moves::{Move, Way};
use crate::compare::offers::Offer;
use crate::compare::reach::is_out_of_reach;
use crate::compare::scene::{Scene, page_of};
use crate::compare::twin::Both;
use crate::sight::shapes::{self, pattern};

const MOST_REVISITS: usize = 3;
const MOST_OVERVIEWS: usize = 3;
const MOST_LINKS_IN_FRAME: usize = 12;

static COLLECTION: LazyLock<Regex> = LazyLock::new(|| {
    pattern("(?i)cart|basket|bag|checkout|order|saved|fav|wish|history|list|my|booking|dashboard")
});

impl Walk<'_> {
    /// A filter or an order should hold on the list's next page.
    pub(super) async fn next_page(&self, offer: &Offer<'_>) -> Option<Move> {
        let scene = &offer.scenes.base;
        let class = format!("the next page of {}, once filtered", scene.page_shape());
        if self.explorer.known().frontier.is_made(&class) {
            return None;
        }
        for pager in offer.controls.pairs.iter().filter(|it| scene.turns_page(it.elements.base)) {
            if let Some(turn) = offer.moves(pager, &|_| true).await.pop() {
                return Some(Move { class, ..turn });
            }
        }
        None
    }

    /// To another page and back by the app's own links, which keeps what the app has in memory.
    pub(super) async fn round_trip(&self, before: &Scene, offer: &Offer<'_>) -> Option<Move> {
        let (scene, class) =
            (&offer.scenes.base, format!("back to {}", offer.scenes.base.page_shape()));
        let is_kept = |link: &&Pair| {
            let node = scene.view().node(link.elements.base);
            node.address.is_some()
                && link.is_firm
                && scene.is_in_frame(link.elements.base)
                && before.has_element(node.handle)
        };
        if self.explorer.known().frontier.is_made(&class) {
            return None;
        }
        let mut links = Vec::new();
        for link in offer.controls.pairs.iter().filter(is_kept).take(MOST_LINKS_IN_FRAME) {
            links.extend(offer.moves(link, &|_| true).await.into_iter().filter(Move::navigates));
        }
        let is_back = |it: &&Move| it.addresses.base.as_deref().map(page_of) == Some(scene.page());
        let (back, away) = (links.iter().find(is_back)?, links.iter().find(|it| !is_back(it))?);
        let steps = [&away.steps[..], &back.steps].concat();
        Some(Move { steps, class, ..Move::visit(scene.page()) })
    }

    /// A change counts only if it lasts, and may show only on another page.
    pub(super) fn plan_revisits(
        &mut self,
        made: &Move,
        has_written: bool,
        before: Option<&Both<Scene>>,
        scenes: &Both<Scene>,
    ) {
        let is_again =
            self.last_change.replace(made.clone()).is_some_and(|last| last.class == made.class);
        let was = before.map(|it| it.base.address.as_str()).unwrap_or_default();
        let news =
            before.map(|it| scenes.base.sight.pieces_beyond(&it.base.sight)).unwrap_or_default();
        let counts = || {
            news.iter()
                .filter(|it| !shapes::numbers(&it.text).is_empty() && !shapes::has_stamp(&it.text))
        };
        let has_badge = counts().any(|it| {
            scenes.base.view().control_around(it.holder).is_some()
                || scenes.base.is_in_frame(it.holder)
        });
        let has_typed = scenes.base.shows_own_word();
        let has_opened_fields = before.is_some_and(|it| scenes.base.has_more_fields_than(&it.base));
        let has_same_fields =
            before.is_some_and(|it| scenes.base.field_count() == it.base.field_count());
        let is_adding = made.name.to_lowercase().contains("add");
        if is_again {
            return;
        }
        self.agenda.clear();
        // The second of a thing shows whether it is counted.
        let is_counted = match made.way {
            Way::Press => counts().next().is_some() || is_adding,
            Way::Submit => {
                counts().next().is_some() && has_written && !has_typed && has_same_fields
            }
            _ => false,
        };
        // Once its record has left the list, the same words may name another's control on each build.
        let is_listed = |record: &String| scenes.base.record_names().contains(&record.as_str());
        if is_counted
            && made.record.as_ref().is_none_or(is_listed)
            && made.tier == Tier::Use
            && was == scenes.base.address
            && !has_opened_fields
            && !is_out_of_reach(&made.steps, &scenes.base)
        {
            self.agenda.push_back(made.clone());
        }
        if has_opened_fields && !has_written
            || !(has_written
                || has_typed
                || has_badge
                || is_adding
                || !made.entered.edited.is_empty())
        {
            return;
        }
        // What has shown on its own page needs no search on others.
        let has_shown = has_typed
            || news.len() > 1
            || counts().next().is_some()
            || news.is_empty() && !is_adding;
        let is_collected = has_badge || made.way == Way::Press && is_adding || !has_shown;
        let known = self.explorer.known();
        let frame_links = scenes
            .base
            .view()
            .snapshot
            .nodes
            .iter()
            .filter_map(|node| node.address.as_deref())
            .collect::<Vec<_>>();
        let written: Vec<String> = known
            .writes
            .iter()
            .filter(|it| it.walk == self.number)
            .map(|it| part_of(&it.path))
            .collect();
        let is_linked = |address: &str| {
            frame_links.iter().any(|link| link.ends_with(address.trim_start_matches('.')))
        };
        let is_edit = made.tier == Tier::Edit && !made.entered.edited.is_empty();
        let worth = |address: &str, has_records: bool| {
            let is_named = written.iter().any(|part| address.trim_matches(['.', '/', '#']) == part);
            let is_near = |other: &str| part_of(address) == part_of(other) && has_records;
            8 * usize::from(is_edit && address == was)
                + 4 * usize::from(is_collected && COLLECTION.is_match(address))
                + 4 * usize::from(is_named)
                + 3 * usize::from(address == was || address == scenes.base.address)
                + 2 * usize::from(is_near(was) && address.len() < was.len())
                + usize::from(
                    is_linked(address)
                        && has_records
                        && (is_collected || was != scenes.base.address),
                )
        };
        let pages = known
            .atlas
            .addresses()
            .filter(|(address, page)| page.is_shared && !address.contains('?'));
        let mut pages: Vec<(usize, &String)> = pages
            .map(|(address, page)| (worth(address, page.record_count.base > 0), address))
            .collect();
        pages.sort_by_key(|(worth, address)| (std::cmp::Reverse(*worth), address.len(), *address));
        pages.dedup_by_key(|(_, address)| page_of(address));
        let (likely, others) =
            pages.split_at(pages.iter().take(MOST_REVISITS).filter(|it| it.0 > 0).count());
        // The first change of its kind may also spoil a page that sums others up.
        let mut paths = known.writes.iter().map(|it| shapes::path_shape(&it.path));
        let is_first = paths.next_back().is_some_and(|last| paths.all(|it| it != last));
        let is_thorough = has_written
            && (is_first || self.destroyer.is_some())
            && !known.frontier.is_short_of_time();
        let is_overview = |(_, address): &&(usize, &String)| {
            let has_records = known.atlas.page(address).is_some_and(|it| it.record_count.base > 0);
            is_linked(address)
                && !known.atlas.slugs.shape(address).contains('*')
                && (has_records || part_of(address).is_empty())
        };
        let mut overviews: Vec<_> =
            others.iter().filter(|it| is_thorough && is_overview(it)).collect();
        // Those first that have gone unseen for longest.
        overviews.sort_by_key(|(_, address)| {
            (!part_of(address).is_empty(), known.whole_at.get(*address))
        });
        overviews.truncate(MOST_OVERVIEWS);
        self.agenda
            .extend(likely.iter().chain(overviews).map(|(_, address)| Move::revisit(address)));
        if has_typed && was == scenes.base.address {
            // A page that has moved has no address that both builds know.
            let is_shared = scenes.each(|it| &it.address).agree();
            let again = if is_shared { Move::revisit(was) } else { Move::reload() };
            if self.tab.is_some() || !is_shared {
                self.agenda = [again].into_iter().chain(self.tab.clone()).collect();
            }
        }
    }
}

/// For a move that has told the server of no change. Then there is nothing to look for on other pages.
pub(super) fn has_filtered(made: &Move, before: &Scene, after: &Scene) -> bool {
    let is_chosen = matches!(made.way, Way::Submit | Way::Set) && before.page() == after.page();
    // Each alone may also be so of a setting that the browser keeps.
    let signs = [
        made.browses,
        before.address != after.address,
        before.record_names() != after.record_names(),
    ];
    is_chosen && signs.into_iter().filter(|it| *it).count() > 1
}
