//! Where the head goes another way on purpose, so that what follows cannot be held against it.

use std::sync::LazyLock;

use proofrun_drivers::{RequestKind, Role};
use regex::Regex;

use super::{Walk, paths_written};
use crate::compare::frontier::Tier;
use crate::compare::moves::Move;
use crate::compare::scene::Scene;
use crate::compare::symptoms::{Symptom, has_crashed, is_complaint, is_conflict};
use crate::compare::twin::{Both, Outcome};
use crate::sight::Piece;
use crate::sight::shapes::pattern;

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
        let news =
            || head.pieces().iter().filter(|it| !before.head.has(&it.text) && !base.has(&it.text));
        let holds_entry = |scene: &Scene| scene.field_with_own_word().is_some();
        let has_refused = head.field_count() >= before.head.field_count()
            && (news().any(|it| is_complaint(&it.text, made.way))
                || holds_entry(head) && !holds_entry(base)
                || outcomes.head.writes().is_empty() && !outcomes.base.writes().is_empty()
                || base.field_count() < before.base.field_count() && !has_typed_text(head));
        // Every walk enters the same phone number and the same day.
        let is_repeat = || {
            let (known, paths) = (self.explorer.known(), paths_written(&outcomes.base));
            (made.tier != Tier::Edit || made.leaves_out)
                && news().any(|it| is_conflict(&it.text))
                && known.writes.iter().any(|it| it.walk != self.number && paths.contains(&it.path))
        };
        has_refused && !has_crashed(outcomes) && (made.leaves_out || is_repeat())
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
        let shape = head.page_shape();
        shape != base.page_shape()
            && (head.page() == before.page() || !self.explorer.known().atlas.has_shape(&shape))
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
        let can_undo = outcomes.each(|it| {
            it.scene
                .as_ref()
                .is_some_and(|scene| buttons(scene).iter().any(|it| UNDOING.is_match(it)))
        });
        let is_lesser = |cause: &Move| {
            promises_less(cause) || cause.tier == Tier::Destroy && can_undo.head && !can_undo.base
        };
        self.cause_of(made).is_some_and(is_lesser)
            && symptom.is_of_data
            && !self.is_of_typing(symptom)
    }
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

fn has_typed_text(scene: &Scene) -> bool {
    scene.pieces().iter().any(|it| scene.is_own(it))
}
