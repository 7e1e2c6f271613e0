//! The moves that have yet to be made, and which comes next.

use std::collections::{HashMap, HashSet};

use proofrun_spec::findings::Coverage;

use super::moves::{Move, Way};
use super::route::Route;
use super::scene::page_of;

/// Of one family, so many links are followed before anything is pressed.
const SAMPLE: usize = 3;
const SECOND_LOOKS: usize = 2;
/// With more, an app of many lists would have no time left for its forms.
const MOST_BROWSED: usize = 10;
const MOST_WAITING: usize = 5_000;
const MOST_NAMED: usize = 10;
/// While it is in hand, nothing else is removed.
const PART: &str = "a part of a record";

/// In the order in which they are tried.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Tier {
    Crawl,
    /// More links of each kind, since a page may fail for only some records.
    Survey,
    /// A list's next page, or its filter, is as in a fresh app only until something has been changed.
    Browse,
    Use,
    /// More of what has been sampled, and forms sent empty.
    Spare,
    Edit,
    Destroy,
}

#[derive(Default)]
pub(super) struct Frontier {
    waiting: Vec<(Route, Move)>,
    made: HashSet<String>,
    made_in_family: HashMap<String, usize>,
    /// By a name that tells what the control does, on whichever page.
    made_by_name: HashMap<String, usize>,
    browsed: usize,
    /// The controls whose effect a walk is still looking for. Their like would add to it, and leave no amount to expect.
    /// The first link of a family is in hand too, so that a fault of all its pages is always told of the same one.
    in_hand: Vec<String>,
    /// The links have outlasted their share of the budget, and now take turns with the controls.
    is_crawl_cut: bool,
    is_surveyed: bool,
}

impl Frontier {
    pub(super) fn is_made(&self, class: &str) -> bool {
        self.made.contains(class)
    }

    /// Gives what to hand back once the move's effect has been looked for.
    pub(super) fn take_in_hand(&mut self, chosen: &Move) -> Option<String> {
        let is_taken = match chosen.way {
            Way::Link => self.made_in_family.get(&chosen.family) == Some(&1),
            _ => !chosen.browses,
        };
        let kind = kind_in_hand(chosen).filter(|_| is_taken).map(str::to_owned);
        self.in_hand.extend(kind.clone());
        kind
    }

    pub(super) fn hand_back(&mut self, kind: Option<String>) {
        if let Some(place) = self.in_hand.iter().position(|it| Some(it) == kind.as_ref()) {
            self.in_hand.swap_remove(place);
        }
    }

    pub(super) fn is_free(&self, offered: &Move) -> bool {
        let kinds = [kind_in_hand(offered), (offered.tier == Tier::Destroy).then_some(PART)];
        self.in_hand.iter().all(|it| !kinds.contains(&Some(it)))
    }

    pub(super) fn is_short_of_time(&self) -> bool {
        self.is_crawl_cut
    }

    pub(super) fn has(&self, tier: Tier) -> bool {
        self.waiting.iter().any(|(_, it)| it.tier == tier)
    }

    /// Another visit shows what varies by itself, and lets a page be judged by those that were found after it.
    pub(super) fn plan_second_looks(&mut self, addresses: &[&str]) {
        let start = Route { is_clean: true, ..Route::default() };
        for (look, address) in
            (0..SECOND_LOOKS).flat_map(|look| addresses.iter().map(move |it| (look, it)))
        {
            let class = format!("look {look} at {address}");
            self.add(&start, &Move { family: class.clone(), class, ..Move::visit(address) });
        }
    }

    pub(super) fn end_crawl(&mut self) {
        self.waiting.retain(|(_, it)| it.way != Way::Visit);
        self.is_crawl_cut = self.best(Tier::Crawl).is_some();
    }

    pub(super) fn end_survey(&mut self) {
        self.is_surveyed = true;
    }

    /// Of two ways to one class, the shorter is kept. What destroys is kept for a few pages, to choose among later.
    pub(super) fn add(&mut self, route: &Route, offered: &Move) {
        let has_room = self.waiting.len() < MOST_WAITING && !self.is_made(&offered.class);
        let alike = self.waiting.iter().filter(|(_, it)| it.class == offered.class);
        let is_alternative =
            offered.tier == Tier::Destroy && route.is_clean && alike.count() < SAMPLE;
        let is_same = |(known, it): &&mut (Route, Move)| {
            it.class == offered.class && (!is_alternative || known.address == route.address)
        };
        match self.waiting.iter_mut().find(is_same) {
            Some(known) if route.cost() < known.0.cost() => {
                *known = (route.clone(), offered.clone())
            }
            None if has_room => self.waiting.push((route.clone(), offered.clone())),
            _ => {}
        }
    }

    /// What a record's page lists is removed first, since it would go with the record. Then come those
    /// that no walk has edited, since a case can name a record only as a fresh app has it.
    pub(super) fn put_off(&mut self, is_edited: impl Fn(&str) -> bool) {
        self.waiting.sort_by_cached_key(|(route, it)| {
            (!it.removes_part, is_edited(page_of(&route.address)))
        });
    }

    pub(super) fn note_made(&mut self, made: &Move) {
        self.made.insert(made.class.clone());
        self.browsed += usize::from(self.rank(made).0 == Tier::Browse);
        *self.made_in_family.entry(made.family.clone()).or_default() += 1;
        if let Some(name) = telling_name(made) {
            *self.made_by_name.entry(name.to_owned()).or_default() += 1;
        }
        self.waiting.retain(|(_, it)| it.class != made.class);
    }

    /// The lower, the sooner. An edit waits until each other family has had a turn.
    pub(super) fn rank(&self, offered: &Move) -> (Tier, usize) {
        let made = self.made_in_family.get(&offered.family).copied().unwrap_or(0);
        let namesakes = telling_name(offered).and_then(|it| self.made_by_name.get(it).copied());
        match offered.tier {
            Tier::Crawl if made >= SAMPLE && !self.is_surveyed => (Tier::Survey, made),
            // One shows whether a link keeps what was searched for or chosen.
            Tier::Crawl if made >= SAMPLE || made > 0 && offered.follows_filter => {
                (Tier::Spare, made)
            }
            Tier::Crawl if self.is_crawl_cut => (Tier::Use, made.min(1)),
            Tier::Use if offered.browses && self.browsed < MOST_BROWSED => (Tier::Browse, 0),
            Tier::Use if offered.is_in_list && made >= SAMPLE => (Tier::Spare, made),
            Tier::Use if namesakes >= Some(SAMPLE) => (Tier::Spare, made + 1),
            Tier::Use => (Tier::Use, made.min(1)),
            Tier::Edit => (Tier::Use, 1),
            Tier::Spare => (Tier::Spare, made + 1),
            tier => (tier, made),
        }
    }

    /// With `Destroy`, those come first, since their time is short.
    pub(super) fn best(&self, up_to: Tier) -> Option<&(Route, Move)> {
        let allowed =
            self.waiting.iter().filter(|(_, it)| self.rank(it).0 <= up_to && self.is_free(it));
        let has_destructive = up_to == Tier::Destroy && self.has(Tier::Destroy);
        let allowed = allowed.filter(|(_, it)| !has_destructive || it.tier == Tier::Destroy);
        allowed.min_by_key(|(route, it)| (self.rank(it), it.way != Way::Submit, route.cost()))
    }

    pub(super) fn coverage(&self, pages: usize, actions: usize, unconfirmed: usize) -> Coverage {
        let mut classes = HashSet::new();
        let waiting: Vec<_> =
            self.waiting.iter().filter(|(_, it)| classes.insert(&it.class)).collect();
        let links_left = waiting.iter().filter(|(_, it)| it.way == Way::Link).count();
        let name = |(route, it): &&(Route, Move)| match &it.addresses.base {
            Some(address) => address.clone(),
            None => format!("{} on {}", it.name, route.address),
        };
        let mut left: Vec<String> = waiting.iter().map(name).collect();
        left.dedup();
        left.truncate(MOST_NAMED);
        let controls_left = waiting.len() - links_left;
        Coverage { pages, actions, links_left, controls_left, left, unconfirmed, duration_ms: 0 }
    }
}

/// "Add to basket" is one control in every list that has it, and "Edit" is not.
fn telling_name(it: &Move) -> Option<&str> {
    let is_plain = it.is_in_list && it.occasion.is_none() && it.way != Way::Link;
    it.part.as_deref().filter(|name| is_plain && name.trim().contains(' '))
}

fn kind_in_hand(it: &Move) -> Option<&str> {
    match it.way {
        _ if it.removes_part => Some(PART),
        Way::Link => Some(&it.family),
        _ => it.part.as_deref().filter(|_| it.may_write()),
    }
}
