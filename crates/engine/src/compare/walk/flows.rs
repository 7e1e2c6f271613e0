//! Where the head goes another way on purpose, so that what follows cannot be held against it.

use std::sync::LazyLock;

use proofrun_drivers::{RequestKind, Role};
use regex::Regex;

use super::{Walk, paths_written};
use crate::compare::atlas::Page;
use crate::compare::forms;
use crate::compare::frontier::Tier;
use crate::compare::moves::{Move, Way};
use crate::compare::scene::Scene;
use crate::compare::symptoms::{
    Symptom, context, has_crashed, is_complaint, is_conflict, is_money, is_price_rule,
};
use crate::compare::twin::{Both, Outcome};
use crate::sight::Piece;
use crate::sight::shapes::{self, pattern};

static QUESTION: LazyLock<Regex> =
    LazyLock::new(|| pattern(r"(?i)\?$|^(yes|confirm)\b|\b(sure|really)\b"));

static LESSER_DEED: LazyLock<Regex> = LazyLock::new(|| {
    pattern(
        r"(?i)\b(archive|trash|bin|hide|deactivate|retire|p?review|continue|next|request|schedule|draft|later)\b",
    )
});

static UNDOING: LazyLock<Regex> = LazyLock::new(|| {
    pattern(r"(?i)^(undo|undelete|restore|recover|reinstate|(put|add|bring) back)\b")
});

impl Walk<'_> {
    /// The head wants a confirmation for what the base just does.
    pub(super) fn asks_first(&self, made: &Move, outcomes: &Both<Outcome>) -> bool {
        let (Some(before), Some(base), Some(head)) =
            (&self.scenes, &outcomes.base.scene, &outcomes.head.scene)
        else {
            return false;
        };

        let is_question = |piece: &Piece| {
            !before.head.has(&piece.text)
                && !base.has(&piece.text)
                && QUESTION.is_match(&piece.text)
        };
        let asks = |scene: &Scene| {
            scene
                .pieces()
                .iter()
                .any(|it| QUESTION.is_match(&it.text) && !before.base.has(&it.text))
        };
        let is_usable = head.view().snapshot.nodes.iter().any(|it| it.control && !it.behind_modal);
        let has_failed = !outcomes.head.errors.is_empty()
            || outcomes.head.requests.iter().any(|it| it.failed && it.kind != RequestKind::Asset);
        (!made.navigates() && is_usable && !has_failed)
            && (head.is_modal() && !base.is_modal() && !before.head.is_modal()
                || head.pieces().iter().any(is_question) && !asks(base)
                || self.has_further_step(made, &before.head, Both { base, head }))
    }

    /// The head has refused a form by a rule that it is free to have, and with no error of its own.
    pub(super) fn wants_more(&self, made: &Move, outcomes: &Both<Outcome>) -> bool {
        let (Some(before), Some(base), Some(head)) =
            (&self.scenes, &outcomes.base.scene, &outcomes.head.scene)
        else {
            return false;
        };
        if made.navigates() {
            return false;
        }
        let mut news = head.sight.pieces_beyond(&base.sight);
        news.retain(|it| !before.head.has(&it.text) && !base.has(&it.text));
        let has_complaint = news.iter().any(|it| is_complaint(&it.text, made.way));
        let holds_entry = |scene: &Scene| scene.field_with_own_word().is_some();
        let has_refused = head.field_count() >= before.head.field_count()
            && (has_complaint
                || holds_entry(head) && !holds_entry(base)
                || outcomes.head.writes().is_empty() && !outcomes.base.writes().is_empty()
                || base.field_count() < before.base.field_count() && !head.shows_own_word());
        // Every walk enters the same phone number and the same day.
        let is_repeat = || {
            let (known, paths) = (self.explorer.known(), paths_written(&outcomes.base));
            (made.tier != Tier::Edit || made.leaves_out)
                && news.iter().any(|it| is_conflict(&it.text))
                && known.writes.iter().any(|it| it.walk != self.number && paths.contains(&it.path))
        };
        let says_why = made.way == Way::Submit
            && (has_complaint
                || holds_entry(head) && !news.is_empty()
                || outcomes.head.requests.iter().any(|it| matches!(it.status, Some(409 | 422))));
        has_refused
            && !has_crashed(outcomes)
            && (made.leaves_out || is_repeat() || says_why && self.announces_rule(before))
    }

    /// A new rule comes with new words in its form, where a slip leaves the form as it was.
    fn announces_rule(&self, Both { base, head }: &Both<Scene>) -> bool {
        let (known, view) = (self.explorer.known(), head.view());
        let fields =
            view.all().filter(|&it| view.node(it).entry.is_some() && !head.is_in_frame(it));
        let forms: Vec<_> = fields.map(|it| view.subtree(forms::group_of(view, it))).collect();
        head.sight.pieces_beyond(&base.sight).iter().any(|it| {
            let node = view.node(it.holder);
            forms.iter().any(|form| form.contains(&it.holder))
                && node.role != Role::Button
                && node.entry.is_none()
                && !is_money(&it.text)
                && !shapes::has_stamp(&it.text)
                && known.atlas.page(&base.address).is_none_or(|page| !page.is_random(it))
        })
    }

    /// The base has moved on, and the head has stopped at something new to press, as on a page for review.
    fn has_further_step(
        &self,
        made: &Move,
        before: &Scene,
        Both { base, head }: Both<&Scene>,
    ) -> bool {
        let known = [buttons(before), buttons(base)].concat();
        let has_complaint = head
            .pieces()
            .iter()
            .any(|it| !before.has(&it.text) && is_complaint(&it.text, made.way));
        head.page_shape() != base.page_shape()
            && (head.page() == before.page()
                || !self.explorer.known().atlas.has_like_of(head.page()))
            && buttons(head).iter().any(|name| !known.contains(name))
            && !has_complaint
    }

    /// "Archive" need not do what "Delete" did, and what can be put back may still show. Either must
    /// do something, and keep what was entered.
    pub(super) fn may_be_meant(
        &self,
        made: &Move,
        outcomes: &Both<Outcome>,
        symptom: &Symptom,
    ) -> bool {
        let can_undo = |scene: Option<&Scene>| {
            scene.is_some_and(|it| buttons(it).iter().any(|name| UNDOING.is_match(name)))
        };
        let has_new_undo = can_undo(outcomes.head.scene.as_ref())
            && !can_undo(outcomes.base.scene.as_ref())
            && !can_undo(self.scenes.as_ref().map(|before| &before.base));
        let is_lesser =
            |cause: &Move| promises_less(cause) || cause.tier == Tier::Destroy && has_new_undo;
        symptom.is_of_data
            && !self.is_of_typing(symptom)
            && (self.cause_of(made).is_some_and(is_lesser)
                || self.has_used_other_records(made)
                || explains_lack(outcomes)
                || !made.turns_page && states_new_charge(outcomes))
    }

    /// A button for a whole page, such as "Order again", works on whatever each build lists there.
    fn has_used_other_records(&self, made: &Move) -> bool {
        let known = self.explorer.known();
        let write = known.writes.iter().rfind(|it| it.walk == self.number);
        self.cause_of(made).is_some_and(|it| it.way == Way::Press && it.record.is_none())
            && self.destroyer.is_none()
            && known.atlas.records_differ()
            && write.and_then(|it| known.atlas.page(&it.page)).is_some_and(Page::lists_otherwise)
    }
}

/// Whether the head says what a change has left out, as in "The apples are sold out".
fn explains_lack(outcomes: &Both<Outcome>) -> bool {
    let Both { base: Some(base), head: Some(head) } = outcomes.each(|it| it.scene.as_ref()) else {
        return false;
    };
    let mut messages = head.sight.pieces_beyond(&base.sight);
    messages.retain(|it| head.entry_of(it.holder).is_none() && !is_complaint(&it.text, Way::Press));
    // The base's message may differ only by a reference or a time.
    let words = |text: &str| {
        text.split(' ').filter(|it| !it.contains(char::is_numeric)).collect::<String>()
    };
    messages.retain(|it| base.pieces().iter().all(|own| words(&own.text) != words(&it.text)));
    let is_named = |record: &&Piece| messages.iter().any(|it| it.text.contains(&record.text));
    !outcomes.head.writes().is_empty()
        && base.records().iter().filter(|it| !head.has(&it.text)).any(is_named)
}

/// Whether the head names an amount that the base has no words for, such as a fee or its rate.
pub(in crate::compare) fn states_new_charge(outcomes: &Both<Outcome>) -> bool {
    let Both { base: Some(base), head: Some(head) } = outcomes.each(|it| it.scene.as_ref()) else {
        return false;
    };
    let count = |scene: &Scene| scene.pieces().iter().filter(|it| is_money(&it.text)).count();
    let words = |text: &str| shapes::gist(&shapes::without_numbers(text));
    let known = words(base.view().text(0));
    let is_new_charge = |it: &&Piece| {
        is_money(&it.text)
            && !shapes::has_stamp(&it.text)
            && !head.record_of(it).is_some_and(|record| record != it.text && base.has(record))
            && !known.contains(&words(context(head, it)))
    };
    let rules = |scene: &Scene| {
        scene
            .pieces()
            .iter()
            .filter(|it| scene.entry_of(it.holder).is_none() && is_price_rule(&it.text))
            .count()
    };
    rules(head) > rules(base)
        || (1..count(head)).contains(&count(base))
            && base.records().len() + 1 >= head.records().len()
            && head.sight.pieces_beyond(&base.sight).iter().any(is_new_charge)
}

fn promises_less(made: &Move) -> bool {
    !LESSER_DEED.is_match(&made.name)
        && made.new_name.as_ref().is_some_and(|it| LESSER_DEED.is_match(it))
}

fn buttons(scene: &Scene) -> Vec<&str> {
    let view = scene.view();
    let is_button = |&it: &usize| view.node(it).role == Role::Button && !scene.is_in_frame(it);
    view.all().filter(is_button).map(|it| view.name_of(it)).collect()
}
