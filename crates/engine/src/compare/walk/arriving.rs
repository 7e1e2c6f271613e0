//! What a walk notes of the state that a move has led to, and what it could do there.

use super::baskets::sample_of_lines;
use super::revisits::has_filtered;
use super::sampling::sample_of_rows;
use super::{MOST_MOVES, Walk};
use crate::compare::controls::{Controls, Pair, Use};
use crate::compare::moves::{Move, Occasion, Way};
use crate::compare::offers::Offer;
use crate::compare::route::Leg;
use crate::compare::scene::{Scene, is_typed, list_the_same};
use crate::compare::twin::{Both, Site};
use crate::compare::{Known, symptoms};

impl Walk<'_> {
    pub(super) async fn arrive(
        &mut self,
        made: &Move,
        before: Option<Both<Scene>>,
        scenes: Both<Scene>,
    ) {
        let (controls, explorer) = (Controls::of(&scenes), self.explorer);
        self.route.address.clone_from(&scenes.base.address);
        self.route.record_count = scenes.each(|it| it.records().len());
        let (is_changed, at_first, slugs) = {
            let Known { atlas, writes, .. } = &mut *explorer.known();
            if self.route.is_clean {
                atlas.slugs.learn(&scenes.base.links_in_lists(explorer.sites.base.url()));
                atlas.slugs.note_build(scenes.base.page(), scenes.base.build());
                atlas.add(&scenes, &controls.pairs, writes.is_empty());
            }
            (
                atlas.has_gained_records(&scenes.base),
                atlas.page(&scenes.base.address).map(|page| page.controls.clone()),
                atlas.slugs.clone(),
            )
        };
        if self.route.is_clean && scenes.each(|it| &it.address).agree() {
            let steps = Move::visit(&scenes.base.address).steps;
            self.route.legs = vec![Leg { steps, start: None, has_written: false }];
        }
        let has_changed =
            before.as_ref().is_some_and(|it| symptoms::has_changed(&it.base, &scenes.base));
        let has_written = self.route.legs.last().is_some_and(|leg| leg.has_written);
        let has_filtered = !has_written
            && before.as_ref().is_some_and(|it| has_filtered(made, &it.base, &scenes.base));
        if !made.navigates()
            && !has_filtered
            && (has_changed || has_written || !made.entered.edited.is_empty())
        {
            self.plan_revisits(made, has_written, before.as_ref(), &scenes);
            if let Some(before) = before
                .as_ref()
                .filter(|it| !scenes.base.has_more_fields_than(&it.base) || has_written)
            {
                self.plan_second_thing(made, &before.base, &scenes.base);
            }
        }

        if made.declines && !self.route.has_written() {
            self.ask_again();
        }
        // The controls of two different pages are not each other's, whatever they say.
        if self.has_head_gone_to_other_page(&scenes) {
            (self.offers, self.scenes) = (Vec::new(), Some(scenes));
            return;
        }

        let earlier =
            before.as_ref().filter(|it| it.base.page() == scenes.base.page()).map(Controls::of);
        let offer = Offer {
            scenes: &scenes,
            controls: &controls,
            slugs: &slugs,
            menu: &scenes.base.menu(explorer.sites.base.url()),
            twin: &self.twin,
            apps: explorer.sites.each(Site::url),
            is_signed_in: explorer.sites.base.run.plan.login.is_some(),
            lists_differ: !list_the_same(scenes.each(|it| it)),
            is_changed: is_changed && !self.route.is_clean,
            is_clean: self.route.is_clean,
            follows_form: made.way == Way::Submit && earlier.is_none(),
            opens_form: !has_written && made.way != Way::Submit && self.route.has_written(),
            follows_refusal: made.way == Way::SubmitEmpty,
            has_new_fields: (made.way == Way::Set || !made.entered.choices.is_empty())
                && earlier.is_some()
                && before.as_ref().is_some_and(|it| scenes.base.has_more_fields_than(&it.base)),
            occasion: None,
        };
        if has_filtered {
            let turn = self.next_page(&offer).await;
            self.agenda.extend(turn);
        }
        let has_saved = has_written && made.way == Way::Submit && !self.agenda.is_empty();
        if let Some(before) =
            before.as_ref().filter(|_| has_saved && !made.entered.edited.is_empty())
            && let Some(trip) = self.round_trip(&before.base, &offer).await
        {
            self.agenda.insert(self.agenda.iter().take_while(|it| !it.navigates()).count(), trip);
        }
        let mut offers = Vec::new();
        for pair in &controls.pairs {
            let is_original = at_first.as_ref().is_some_and(|names| names.contains(&pair.name));
            let is_link = scenes.base.view().node(pair.elements.base).address.is_some();
            // What another walk has left behind is not there in a fresh app.
            if self.route.is_clean && (!is_original || is_changed)
                || pair.record.as_ref().is_some_and(|it| self.is_left_by_rivals(it, &scenes.base))
                || !explorer.interacts && !is_link
            {
                continue;
            }
            let was_here =
                earlier.as_ref().is_some_and(|it| it.pairs.iter().any(|it| it.name == pair.name));
            let is_new = !self.route.is_clean
                && (offer.is_changed && !scenes.base.is_in_frame(pair.elements.base)
                    || !is_original && !was_here);
            let is_line = at_first.is_some() && !is_original && pair.record.is_some();
            let is_resent = before
                .as_ref()
                .is_some_and(|it| self.has_just_sent(made, pair, &it.base, &scenes.base));
            let is_appended =
                before.as_ref().zip(earlier.as_ref()).is_some_and(|(before, earlier)| {
                    is_appended(pair, &scenes.base, &before.base, earlier)
                });
            let occasion = self
                .occasion_of_basket(pair, is_line)
                .or(is_appended.then_some(Occasion::Appended))
                .or(is_resent.then_some(Occasion::SecondTime));
            let is_new = match occasion {
                Some(Occasion::SecondTime) => false,
                Some(Occasion::Appended) => true,
                Some(_) => is_new || is_link,
                None => is_new,
            };
            let offer = Offer { occasion, ..offer };
            let moves = offer.moves(pair, &|class| !explorer.known().frontier.is_made(class)).await;
            offers.extend(
                moves
                    .into_iter()
                    .filter(|it| explorer.interacts || it.navigates())
                    .map(|it| (it, is_new)),
            );
        }
        let offers =
            if self.route.is_clean { sample_of_rows(offers) } else { sample_of_lines(offers) };
        let frontier = &mut explorer.known().frontier;
        // Another walk would say yes before this one has said no.
        let is_open = self.route.cost() <= MOST_MOVES && self.refusal_among(&offers).is_none();
        for (offered, _) in offers.iter().filter(|_| is_open) {
            frontier.add(&self.route, offered);
        }
        (self.offers, self.scenes) = (offers, Some(scenes));
    }

    /// After a no to the question that a destructive control has just asked. No case needs the two.
    fn ask_again(&mut self) {
        let [.., asking, _] = &self.route.legs[..] else { return };
        if let Some(destroyer) = self.destroyer.clone().filter(|it| it.steps == asking.steps) {
            self.route.legs.truncate(self.route.legs.len() - 2);
            self.agenda.push_front(destroyer);
        }
    }

    /// A route that has moved is no page of the base's.
    fn has_head_gone_to_other_page(&self, scenes: &Both<Scene>) -> bool {
        let atlas = &self.explorer.known().atlas;
        !self.route.is_clean
            && !scenes.each(|it| atlas.slugs.shape(it.page())).agree()
            && atlas.page(scenes.head.page()).is_some_and(|it| it.is_shared)
    }

    /// Whether the button has just sent its form, which was not drawn anew. A guard against a double click may have stayed on.
    fn has_just_sent(&self, made: &Move, button: &Pair, before: &Scene, after: &Scene) -> bool {
        let handle = after.view().node(button.elements.base).handle;
        made.way == Way::Submit
            && made.original.is_none()
            && made.part.as_ref() == Some(&button.name)
            && button.record.is_none()
            && self.route.legs.last().is_some_and(|leg| leg.has_written)
            && before.has_element(handle)
    }
}

/// Whether a script has just put this control beside others like it, which it has left as they were. It may have no handler.
fn is_appended(control: &Pair, scene: &Scene, before: &Scene, earlier: &Controls) -> bool {
    let node = scene.view().node(control.elements.base);
    let place = scene.view().tag_path(control.elements.base);
    let is_kept_like = |it: &Pair| {
        it.name == control.name
            && before.view().tag_path(it.elements.base) == place
            && scene.has_element(before.view().node(it.elements.base).handle)
    };
    matches!(control.usage, Use::Press | Use::Tick)
        && node.address.is_none()
        && control.record.as_deref().is_none_or(is_typed)
        && !before.has_element(node.handle)
        && earlier.pairs.iter().any(is_kept_like)
}
