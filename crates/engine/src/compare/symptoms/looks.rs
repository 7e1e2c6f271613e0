//! Pages that have all their content, and are drawn so that nobody can use it.

use proofrun_drivers::{Entry, Looks, Role};
use proofrun_spec::step::{Expectation, Locator, Naming, Property, State};

use super::super::controls::Controls;
use super::super::moves::Way;
use super::super::scene::{Scene, list_the_same};
use super::super::twin::Both;
use super::{Symptom, Trial, is_money};
use crate::sight::{Piece, shapes};
use crate::view::Purpose;

/// A few pixels too many are a blemish, and break nothing.
const MOST_EXCESS_WIDTH: u32 = 100;
const VEIL: &str = "veil";

impl Trial<'_> {
    pub(super) fn drawing(&self) -> Option<Symptom> {
        let Both { base, head } = self.outcomes;
        let scenes = Both { base: base.scene.as_ref()?, head: head.scene.as_ref()? };
        let looks = Both { base: base.looks.as_ref()?, head: head.looks.as_ref()? };
        let (what, expectation, cause) = match looks {
            Both { base, head } if base.is_styled && !head.is_styled => (
                "the page has lost its styles".to_owned(),
                Expectation::Styled,
                "styles".to_owned(),
            ),
            Both { base, head }
                if base.excess_width == 0 && head.excess_width > MOST_EXCESS_WIDTH =>
            {
                (
                    "the page no longer fits the window".to_owned(),
                    Expectation::NoSidewaysScrolling,
                    "width".to_owned(),
                )
            }
            _ => self
                .unreadable(scenes, looks)
                .or_else(|| self.veiled(scenes))
                .or_else(|| self.hidden(scenes))
                .or_else(|| flattened(looks))?,
        };
        // A page may hold the words for every state of a record, and show one.
        let is_hidden = cause.starts_with("hidden");
        let [hiding, effect] = hiding_on(&scenes.head.page_shape());
        Some(Symptom {
            title: format!("{}, {what}", self.subject()),
            expectations: vec![expectation],
            is_of_data: is_hidden,
            causes: (what.contains("is covered") || cause == VEIL)
                .then(|| super::COVERED.to_owned())
                .into_iter()
                .chain(is_hidden.then_some(hiding))
                .chain([cause])
                .collect(),
            follows_from: Vec::from_iter(is_hidden.then_some(effect)),
            is_local: true,
            ..Symptom::default()
        })
    }

    fn unreadable(
        &self,
        scenes: Both<&Scene>,
        looks: Both<&Looks>,
    ) -> Option<(String, Expectation, String)> {
        let fault_of = |scene: &Scene, looks: &Looks, piece: &Piece| {
            let handle = scene.view().node(piece.holder).handle;
            looks.unreadable.iter().find(|it| it.handle == handle).map(|it| it.cause.clone())
        };
        scenes.head.pieces().iter().find_map(|piece| {
            let cause = fault_of(scenes.head, looks.head, piece)?;
            let kind: String = cause.split(['"', '0', '1', '2', '3', '4']).take(1).collect();
            let mut own = scenes.base.pieces().iter().filter(|it| it.text == piece.text).peekable();
            let was_readable = own.peek().is_some()
                && own.all(|it| fault_of(scenes.base, looks.base, it).is_none());
            // A menu or a message that a move has opened may lie over anything.
            let is_meant = !self.made.navigates() && kind.contains("covered");
            let text = shapes::first_words(&piece.text, 60);
            (was_readable && !is_meant && !shapes::has_stamp(text))
                .then(|| (format!("\"{text}\" {cause}"), readable(text), kind))
        })
    }

    /// Something covers the window, with nothing on it that would put it away.
    fn veiled(&self, Both { base, head }: Both<&Scene>) -> Option<(String, Expectation, String)> {
        let is_usable = |scene: &Scene| {
            scene.view().snapshot.nodes.iter().any(|it| it.control && !it.behind_modal)
        };
        if !is_usable(base) || is_usable(head) {
            return None;
        }
        let is_behind = |scene: &Scene, text: &str| {
            let mut alike = scene.pieces().iter().filter(|it| it.text == text);
            alike.any(|it| scene.view().node(it.holder).behind_modal)
        };
        let mut texts = base.pieces().iter().map(|it| it.text.as_str());
        let text = texts
            .rfind(|it| is_behind(head, it) && !is_behind(base, it) && !shapes::has_stamp(it))?;
        let text = shapes::first_words(text, 60);
        Some((
            format!("\"{text}\" is behind something that covers the window"),
            readable(text),
            VEIL.to_owned(),
        ))
    }

    /// The page, if the move has brought what the symptom expects into the head's too, where it does not show.
    pub(super) fn page_that_hides(&self, symptom: &Symptom) -> Option<String> {
        let head = self.outcomes.head.scene.as_ref()?;
        let Expectation::Present(Locator { naming: Some(Naming::Name(text)), .. }) =
            symptom.expectations.first()?
        else {
            return None;
        };
        let was_hidden = self.before.is_some_and(|it| it.head.hides(text));
        // A value that is lost may still be among a dropdown's options.
        let is_kept = self.outcomes.each(|it| it.written.matches(text).count()).agree();
        (head.hides(text) && is_kept && !was_hidden).then(|| head.page_shape())
    }

    /// What is still in the page and cannot be seen, with nothing new to press that might show it.
    fn hidden(
        &self,
        scenes @ Both { base, head }: Both<&Scene>,
    ) -> Option<(String, Expectation, String)> {
        let controls = Controls::between(scenes);
        let count =
            |scene: &Scene| scene.view().snapshot.nodes.iter().filter(|it| it.control).count();
        let has_summary =
            |scene: &Scene| scene.view().snapshot.nodes.iter().any(|it| it.tag == "summary");
        // It may have been taken for the button that it now leads to.
        let has_new_button = controls.pairs.iter().any(|it| {
            !it.is_firm
                && head.view().node(it.elements.head).role == Role::Button
                && self.outcomes.head.written.contains(base.view().text(it.elements.base))
                && !base.view().text(0).contains(head.view().text(it.elements.head))
        });
        if !self.made.navigates() && !self.made.is_like
            || has_new_button
            || base.page_shape() != head.page_shape()
            || !controls.added.is_empty()
            || count(head) > count(base)
            || has_summary(head) && !has_summary(base)
            || self.shows_other_part(scenes)
        {
            return None;
        }
        let mut lost = base.sight.pieces_beyond(&head.sight);
        // What the head lists no more may still be among a dropdown's options.
        let may_be_option = !lost.is_empty()
            && head.view().snapshot.nodes.iter().any(|it| it.entry == Some(Entry::Choice))
            && self.atlas.records_differ();
        lost.retain(|it| {
            let is_named = || {
                head.view()
                    .snapshot
                    .nodes
                    .iter()
                    .any(|node| node.control && node.names.contains(&it.text))
            };
            let is_folded = self.made.navigates()
                && base.view().lineage(it.holder).any(|it| base.view().node(it).tag == "details");
            // A list that fits on one page needs no way to another.
            let is_idle_pager = base.view().control_around(it.holder).is_some_and(|control| {
                base.turns_page(control)
                    && (base.view().is_disabled(control) || !list_the_same(scenes))
            });
            let is_unlisted = self.was_lacking(it) && !self.made.navigates()
                || may_be_option && base.is_content(it);
            !shapes::has_stamp(&it.text)
                // A dropdown's other options are in the page too.
                && base.view().node(it.holder).entry.is_none()
                && !is_idle_pager
                && !is_unlisted
                && !is_folded
                && !self.atlas.page(&base.address).is_some_and(|page| page.is_random(it))
                && head.hides(&it.text)
                && !is_named()
        });
        let is_new_label = |it: &Piece| {
            let before = self.before.filter(|_| self.made.way == Way::Set);
            before.is_some_and(|before| {
                base.has_more_fields_than(&before.base)
                    && !head.has_more_fields_than(&before.head)
                    && !before.base.has(&it.text)
            })
        };
        // A heading, a hint or a column may be hidden for a cleaner look.
        let is_needed = |it: &&&Piece| {
            let control = base.view().control_around(it.holder).map(|it| base.view().node(it).role);
            control == Some(Role::Button)
                || is_new_label(it)
                || control.is_some() && lost.len() > 2
                || base.is_content(it)
                    && (is_money(&it.text)
                        || base.records().iter().any(|record| record.holder == it.holder))
        };
        let piece = lost.iter().find(is_needed)?;
        let text = shapes::first_words(&piece.text, 60);
        let locator = Some(Locator::named(text))
            .filter(|it| head.sight.count(it, Purpose::PresentText) == 0)?;
        // An app mostly draws all its dialogs with one style.
        let place = match base.is_modal() && !base.view().node(piece.holder).behind_modal {
            true => "in a dialog".to_owned(),
            false => piece.place.split('<').take(2).collect(),
        };
        Some((
            format!("\"{text}\" is in the page and cannot be seen"),
            Expectation::Present(locator),
            format!("hidden {place}"),
        ))
    }
}

/// The causes of text that a page hides, and of a symptom that comes from that. Each explains the other.
pub(super) fn hiding_on(page: &str) -> [String; 2] {
    [format!("hidden text on {page}"), format!("a hidden effect on {page}")]
}

/// One flat shape may be a bar at zero, or a line.
fn flattened(looks: Both<&Looks>) -> Option<(String, Expectation, String)> {
    let (selector, _) = looks.base.figures.iter().find(|(selector, own)| {
        let is_picture = selector.starts_with("img") || selector.starts_with("canvas");
        let other = looks.head.figures.get(*selector);
        own.drawn > usize::from(!is_picture)
            && other.is_some_and(|it| it.drawn == 0 && it.flat >= own.drawn + own.flat)
    })?;
    let locator = Locator { naming: Some(Naming::Css(selector.clone())), ..Locator::default() };
    Some((
        format!("{selector} is drawn with no size"),
        Expectation::Present(locator),
        selector.clone(),
    ))
}

fn readable(text: &str) -> Expectation {
    let property = Property::Is(State::Readable);
    Expectation::Element { element: Locator::named(text), negated: false, property }
}
