//! The moves that a page offers.

use std::sync::LazyLock;

use proofrun_drivers::{Role, Tick};
use proofrun_spec::step::{Action, Chord, Command, Gesture};
use regex::Regex;
use url::Url;

use super::controls::{Controls, Pair, Use, selector};
use super::destroying::{Link, is_destructive};
use super::frontier::Tier;
use super::moves::{Move, Occasion, Way};
use super::scene::{Scene, address_in, is_typed, page_of};
use super::sending::Draft;
use super::slugs::Slugs;
use super::twin::{Both, Twin};
use super::{defaults, forms};
use crate::sight::shapes::{self, pattern};
use crate::sight::step_of;

/// What follows it may no longer be edited.
static CONCLUDING: LazyLock<Regex> = LazyLock::new(|| {
    pattern(r"(?i)^(submit (for \w+|week|timesheet|report|claim)|finali[sz]e|lock)\b")
});
static ONWARD: LazyLock<Regex> = LazyLock::new(|| pattern(r"(?i)\b(next|continue|proceed)\b"));
static LEAVING: LazyLock<Regex> = LazyLock::new(|| pattern(r"(?i)\b(log|sign)[ _-]?(out|off)\b"));
static DECLINING: LazyLock<Regex> = LazyLock::new(|| {
    pattern(r"(?i)^(cancel|no|not now|never mind|go back)$|^(keep|no,|don.t|do not) ")
});
static DISMISSING: LazyLock<Regex> =
    LazyLock::new(|| pattern(r"(?i)^(cancel|close|back|no|dismiss)$"));

/// What a move is made from.
#[derive(Clone, Copy)]
pub(super) struct Offer<'a> {
    pub scenes: &'a Both<Scene>,
    pub controls: &'a Controls,
    pub slugs: &'a Slugs,
    /// The pages that the base's frame links to.
    pub menu: &'a [String],
    pub twin: &'a Twin<'a>,
    pub apps: Both<&'a Url>,
    pub is_signed_in: bool,
    pub lists_differ: bool,
    /// Goes into the classes of what sends a form, where the page is not as it was at first.
    pub is_changed: bool,
    /// The walk has only followed links.
    pub is_clean: bool,
    /// The last move has sent a form that led on to this page.
    pub follows_form: bool,
    /// The last move has only opened this page or its form, after the walk had made a change.
    pub opens_form: bool,
    /// The last move has sent a form with nothing in it.
    pub follows_refusal: bool,
    /// A choice in the last move has brought more fields to this page, as "Delivery" does an address.
    pub has_new_fields: bool,
    pub occasion: Option<Occasion>,
}

impl Offer<'_> {
    /// `is_wanted` is asked about each class before any work goes into it.
    pub(super) async fn moves(
        &self,
        pair: &Pair,
        is_wanted: &(dyn Fn(&str) -> bool + Sync),
    ) -> Vec<Move> {
        let (scene, node) = (&self.scenes.base, self.scenes.base.view().node(pair.elements.base));
        let other = self.scenes.head.view().node(pair.elements.head);
        let place = scene.view().tag_path(pair.elements.base);
        let page =
            if scene.is_in_frame(pair.elements.base) { String::new() } else { self.page_family() };
        let name = pair.record.iter().fold(pair.name.clone(), |name, record| {
            name.replace(&shapes::without_numbers(record), "")
        });
        let label = scene.view().name_of(pair.elements.base);
        let url = node.address.as_deref().and_then(|it| Url::parse(it).ok());
        let address = url.as_ref().map_or("", |it| &it[url::Position::BeforePath..]);
        let is_leaving = LEAVING.is_match(&format!("{label} {}", address.replace('_', " ")));
        let destroys = match url.as_ref().and_then(|it| address_in(self.apps.base, it)) {
            // One that leads nowhere is a button.
            Some(address) if page_of(&address) != scene.page() || address.contains('?') => {
                let link = Link {
                    name: label,
                    address: &address,
                    is_in_menu: page.is_empty(),
                    is_of_record: self.slugs.shape(&address).contains('*'),
                    menu: self.menu,
                };
                link.destroys()
            }
            _ => is_destructive(label),
        };
        // Logging out would end the one session that every walk starts from.
        if node.disabled
            || node.behind_modal
            || node.role == Role::Tab && node.selected && node.address.is_none()
            || is_leaving && self.is_signed_in
            // With a new default, the head would have nothing to do.
            || node.tick != other.tick
            // The head's list may be shorter, or its page longer.
            || other.disabled && scene.turns_page(pair.elements.base) && self.lists_differ
        {
            return Vec::new();
        }
        let holds_own = scene
            .view()
            .snapshot
            .nodes
            .iter()
            .any(|it| it.value.as_deref().is_some_and(|it| it.contains(&scene.own_word)));
        // Filling the form in may free its button, so only sending it again shows whether that is stuck.
        let may_be_stuck = self.follows_refusal && other.disabled && node.role == Role::Button;
        let state = match (self.is_changed, holds_own) {
            _ if may_be_stuck => " once refused",
            _ if self.occasion.is_some() => self.occasion.map_or("", Occasion::words),
            _ if page.is_empty() => "",
            _ if self.has_new_fields && self.is_of_form(pair) => " with more fields",
            (true, _) => " again",
            // An edit of what the walk has made itself would not show beside its other words.
            (_, true)
                if node.role == Role::Button
                    && node.address.is_none()
                    && pair.record.is_none()
                    && self.is_on_record() =>
            {
                " of its own"
            }
            _ => "",
        };
        let is_in_list = scene.entry_of(pair.elements.base).is_some();
        let lasting_name = if is_typed(&name) { "" } else { &name };
        let class =
            format!("{page} {place} {:?} {lasting_name}{}", pair.usage, self.form_step(pair));
        let tier = if is_leaving || destroys || self.cancels_record(pair) {
            Tier::Destroy
        } else if DISMISSING.is_match(label) {
            Tier::Spare
        } else if CONCLUDING.is_match(label) {
            Tier::Edit
        } else {
            Tier::Use
        };
        let draft = Move {
            way: Way::Press,
            steps: Vec::new(),
            class: format!("{class}{state}"),
            occasion: self.occasion,
            original: (!state.is_empty()).then_some(class),
            // "Delete" is not much like the buttons beside it.
            family: format!("{page} {place} {:?} {}", pair.usage, tier == Tier::Destroy),
            part: Some(if node.role == Role::Tab { "a tab".to_owned() } else { name.clone() })
                .filter(|it| !it.is_empty()),
            tier,
            name: format!(
                "\"{}\"",
                shapes::first_words(
                    if label.is_empty() {
                        pair.record.as_deref().unwrap_or("the control")
                    } else {
                        label
                    },
                    40
                )
            ),
            addresses: Both::default(),
            is_like: pair.is_firm,
            new_name: Some(self.scenes.head.view().name_of(pair.elements.head).to_owned()).filter(
                |it| {
                    pair.usage == Use::Press
                        && shapes::gist(&shapes::without_numbers(it)) != shapes::gist(&pair.name)
                },
            ),
            is_in_list,
            is_in_unlike_list: is_in_list && self.lists_differ,
            removes_part: is_in_list && tier == Tier::Destroy && self.is_on_record(),
            is_tab: node.role == Role::Tab,
            declines: node.role == Role::Button
                && tier != Tier::Destroy
                && DECLINING.is_match(label),
            turns_page: scene.turns_page(pair.elements.base),
            follows_filter: false,
            needs_click: false,
            browses: false,
            leaves_out: false,
            record: pair.record.clone(),
            for_other_row: None,
            entered: forms::Entered::default(),
        };
        let mut moves = match (pair.usage, self.link(pair, &draft)) {
            (_, Some(link)) => {
                let is_blocked = self.scenes.head.is_blocked_link(pair.elements.head)
                    && !scene.is_blocked_link(pair.elements.base);
                let click = link.clone().filter(|_| is_blocked).map(|link| {
                    let class = format!("blocked {}", draft.family);
                    Move { class, family: draft.family, needs_click: true, ..link }
                });
                let wanted = link.into_iter().chain(click).filter(|it| is_wanted(&it.class));
                wanted.map(|it| (it, None)).collect()
            }
            _ if !is_wanted(&draft.class) => Vec::new(),
            (Use::Press, _) => self.presses(pair, draft).await,
            (Use::Write, _) => self.lone_field(pair, draft).await.into_iter().collect(),
            (Use::Tick | Use::Choose, _) if self.is_sent_by_button(pair) => {
                vec![(Move { way: Way::Set, tier: Tier::Spare, ..draft }, None)]
            }
            (Use::Tick | Use::Choose, _) => vec![(Move { way: Way::Set, ..draft }, None)],
        };
        moves.retain(|(it, _)| !may_be_stuck || it.way == Way::Submit);
        if self.occasion.is_some() {
            moves.truncate(1);
        }
        if self.occasion == Some(Occasion::SecondTime) {
            // One build may have emptied its form.
            let is_alike = !defaults::differ(&self.fields_around(pair.elements.base), self.scenes);
            moves.retain(|(it, _)| it.way == Way::Submit && is_alike);
            moves.iter_mut().for_each(|(it, _)| it.tier = Tier::Edit);
        }
        if moves.is_empty() {
            return Vec::new();
        }
        let Some(locator) = pair.locator(self.scenes, self.twin).await else { return Vec::new() };
        let is_firm = pair.is_firm || {
            let mut attributes = pair.attributes(self.scenes, self.twin).await;
            attributes.head.remove("href");
            selector(&attributes, "").is_some()
                || attributes.each(|it| it.get("type")).agree() && node.address.is_none()
        };
        if pair.usage == Use::Choose {
            let (options, (draft, _)) =
                (forms::other_options(pair, self.scenes, self.twin).await, moves.remove(0));
            let is_filter = !draft.is_in_list && scene.records().len() > 2 && !self.is_on_record();
            let choice = |(place, option): (usize, String)| {
                let class = if place == 0 {
                    draft.class.clone()
                } else {
                    format!("{} {option}", draft.class)
                };
                (
                    Move { class, browses: place == 0 && is_filter, ..draft.clone() },
                    Some(vec![Action::Select { option, dropdown: locator.clone() }]),
                )
            };
            // The form's own moves send its choices, so one shows whether choosing does anything more.
            let most = if draft.tier == Tier::Spare { 1 } else { 3 };
            moves = options.into_iter().take(most).enumerate().map(choice).collect();
        }
        let own = match pair.usage {
            Use::Press => Some(Action::Point(Gesture::Click, locator)),
            Use::Tick if node.role == Role::Radio && node.tick == Some(Tick::On) => {
                return Vec::new();
            }
            Use::Tick => {
                Some(Action::SetChecked { control: locator, checked: node.tick != Some(Tick::On) })
            }
            Use::Write => {
                Some(Action::Press { chord: Chord::plain("Enter"), element: Some(locator) })
            }
            Use::Choose => None,
        };
        let finish = |(draft, first): Draft| {
            let actions = first.into_iter().flatten().chain(own.clone());
            let steps =
                actions.map(|action| step_of(Command::Act(action), &self.twin.unique)).collect();
            let browses = draft.browses || draft.turns_page && draft.way == Way::Press;
            Move {
                steps,
                browses,
                is_like: is_firm && !self.asks_for_more(pair, draft.way),
                ..draft
            }
        };
        moves.into_iter().map(finish).collect()
    }

    /// Each step of a form may have the same "Next" in the same place. Its first field tells them apart.
    fn form_step(&self, pair: &Pair) -> String {
        let view = self.scenes.base.view();
        if !ONWARD.is_match(&pair.name) || view.node(pair.elements.base).role != Role::Button {
            return String::new();
        }
        let fields = self.fields_around(pair.elements.base);
        fields.first().map(|field| format!(" after {}", field.name)).unwrap_or_default()
    }

    fn is_of_form(&self, button: &Pair) -> bool {
        self.scenes.base.view().node(button.elements.base).role == Role::Button
            && !self.fields_around(button.elements.base).is_empty()
    }

    /// In a form, "Cancel" only puts that form away.
    fn cancels_record(&self, pair: &Pair) -> bool {
        self.is_clean
            && pair.record.is_some()
            && pair.name.eq_ignore_ascii_case("cancel")
            && self.fields_around(pair.elements.base).is_empty()
    }

    fn is_on_record(&self) -> bool {
        self.slugs.shape(self.scenes.base.page()).contains('*')
    }

    /// Pages that differ only in their last part, such as each product's, have the same controls.
    fn page_family(&self) -> String {
        let shape = self.slugs.shape(self.scenes.base.page());
        match shape.trim_end_matches('/').rsplit_once('/') {
            Some((folder, _)) if folder.len() > 1 && shape.contains('-') => format!("{folder}/*"),
            _ => shape,
        }
    }

    /// `Some(None)` for a link that is not to be followed.
    fn link(&self, pair: &Pair, draft: &Move) -> Option<Option<Move>> {
        let url =
            |scene: &Scene, element| Url::parse(scene.view().node(element).address.as_ref()?).ok();
        let own = url(&self.scenes.base, pair.elements.base)?;
        let Some(base) = address_in(self.apps.base, &own) else { return Some(None) };
        let is_anchor = own.fragment().is_some_and(|it| !it.starts_with(['/', '!']));
        if is_anchor && page_of(&base) == self.scenes.base.page() {
            return None;
        }
        let other = url(&self.scenes.head, pair.elements.head);
        let head = other.as_ref().and_then(|url| address_in(self.apps.head, url));
        // What has moved to another site cannot be followed there.
        if other.is_some() && head.is_none() {
            return Some(None);
        }
        let given = own.query_pairs().filter(|(_, value)| !value.is_empty());
        let keys: Vec<String> = given.map(|(key, _)| key.into_owned()).collect();
        let shape = self.slugs.shape(page_of(&base));
        let family = match shape.trim_end_matches('/').rsplit_once('/') {
            Some((folder, _)) if pair.record.is_some() && !shape.contains('*') => {
                format!("{folder}/*")
            }
            _ => shape,
        };
        let is_own = pair.record.as_deref().is_some_and(is_typed);
        let key = |address: &str| if is_own { family.clone() } else { address.to_owned() };
        // A link that the head aims elsewhere is no sample of those that it leaves alone.
        let aim = head.as_deref().map(page_of).filter(|it| *it != page_of(&base) && !is_own);
        let aim = aim.map(aim_of).unwrap_or_default();
        let occasion = self.occasion.filter(|_| pair.record.is_none()).map_or("", Occasion::words);
        Some(Some(Move {
            way: Way::Link,
            class: format!(
                "link{occasion} {} {}",
                key(&base),
                key(head.as_deref().unwrap_or_default())
            ),
            family: format!("{occasion}{aim}{family}?{}", keys.join("&")),
            tier: match draft.tier {
                Tier::Destroy => Tier::Destroy,
                // Going back would give up a state that takes long to reach.
                Tier::Spare if !self.is_clean => Tier::Spare,
                _ => Tier::Crawl,
            },
            follows_filter: !self.is_clean
                && !draft.turns_page
                && page_of(&base) == self.scenes.base.page(),
            addresses: Both { base: Some(base), head },
            ..draft.clone()
        }))
    }

    /// Whether the head has a new field to fill or a new button to press first, or has put something new in front.
    fn asks_for_more(&self, pair: &Pair, way: Way) -> bool {
        let (view, element) = (self.scenes.head.view(), pair.elements.head);
        self.controls.added.iter().any(|&(added, usage)| {
            let is_beside =
                |field, other| view.subtree(forms::group_of(view, field)).contains(&other);
            match usage {
                Use::Press => {
                    view.node(element).behind_modal || way == Way::Set && is_beside(element, added)
                }
                _ => way != Way::Link && is_beside(added, element),
            }
        })
    }
}

/// Where the head's link leads, but for the record that it is of.
fn aim_of(page: &str) -> String {
    let (folder, last) = page.trim_end_matches('/').rsplit_once('/').unwrap_or_default();
    let is_slip = matches!(last, "undefined" | "null" | "NaN" | "None");
    format!("{}/{} for ", shapes::path_shape(folder), if is_slip { last } else { "*" })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn links_to_a_moved_route_are_of_one_kind_and_one_that_has_lost_its_id_is_not() {
        assert_eq!(aim_of("/#/stock/7"), aim_of("/#/stock/hex-bolts"));
        for slip in ["/#/stock/undefined", "/#/stock/"] {
            assert_ne!(aim_of(slip), aim_of("/#/stock/7"));
        }
    }
}
