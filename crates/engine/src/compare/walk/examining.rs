//! What a walk makes of a move's outcome.

use std::time::Duration;

use proofrun_drivers::RequestKind;
use proofrun_spec::step::Step;
use tokio::time::sleep;

use super::{Walk, part_of};
use crate::compare::Write;
use crate::compare::frontier::Tier;
use crate::compare::moves::{Move, Way};
use crate::compare::scene::Scene;
use crate::compare::suspicion::released;
use crate::compare::symptoms::{Rivals, Symptom, Trial, has_changed, sending};
use crate::compare::twin::{Both, Outcome};

/// For a head that is merely slower.
const PATIENCE: Duration = Duration::from_millis(1_200);

impl Walk<'_> {
    /// Whether the builds have parted in a way that counts.
    pub(super) async fn examine(&mut self, made: &Move, outcomes: &mut Both<Outcome>) -> bool {
        if self.asks_first(made, outcomes) || self.wants_more(made, outcomes) {
            self.note_unlike_data(made);
            return true;
        }
        let Some(first) = self.symptoms(made, outcomes).into_iter().next() else {
            self.note_whole(made, outcomes);
            self.note_remembered(made, outcomes);
            return false;
        };
        let is_doubtful =
            !first.is_certain && self.is_news(made, &first) && outcomes.head.obstacle.is_none();
        // A write that is under way may show already, and is known once its turn ends.
        let turn = self.turn_if(made.navigates()).await;
        if is_doubtful && made.way == Way::Visit && self.was_overtaken() {
            self.note_start_of_move();
            *outcomes = self.twin.make(&made.steps).await;
        }
        // What this walk's own writes have led to may show only once, and must not be mixed with others' meanwhile.
        let _turn = turn.filter(|_| is_doubtful && self.route.has_written());
        let symptoms = match is_doubtful {
            true => self.lasting_symptoms(made, outcomes, first.title).await,
            false => self.symptoms(made, outcomes),
        };
        if symptoms.iter().any(|it| self.has_only_revealed(made, it)) {
            return true;
        }
        let (meant, symptoms): (Vec<_>, Vec<_>) =
            symptoms.into_iter().partition(|it| self.may_be_meant(made, outcomes, it));
        if let Some(first) = meant.first() {
            let title = self.explorer.sites.base.run.runner.secrets.mask(&first.title);
            tracing::debug!(walk = self.number, "this may be meant: {title}");
            self.note_unlike_data(made);
        }
        let has_parted = symptoms.iter().chain(&meant).any(|it| !it.is_local);
        if has_parted && !outcomes.base.writes().is_empty() {
            self.note_parted(made);
        } else if symptoms.iter().any(|it| it.is_of_data) && !self.entered.edited.is_empty() {
            // A new record that is lost is known by its words. A setting that is lost may show anywhere.
            self.explorer.known().note_parted(self.number);
        }
        let mut own_holds = Vec::new();
        for mut symptom in symptoms {
            let is_of_loss = symptom.is_of_data && !symptom.is_local;
            let forgetful = self.forgetful_page(made, outcomes).filter(|_| is_of_loss);
            symptom.causes.extend(forgetful.map(|page| format!("{page} keeps nothing")));
            let is_of_bystander = self.is_bystander(made, &symptom);
            let is_news = self.is_news(made, &symptom);
            self.explorer.known().claims(is_of_bystander).extend(symptom.causes.clone());
            if is_news {
                let title = self.explorer.sites.base.run.runner.secrets.mask(&symptom.title);
                tracing::debug!(walk = self.number, "this is suspected: {title}");
                let mut suspicion = self.suspect(made, symptom, outcomes).await;
                suspicion.is_of_bystander = is_of_bystander;
                suspicion.is_of_forgetting = forgetful.is_some();
                suspicion.was_page_whole = self.only_looks(made) && self.was_whole(outcomes);
                own_holds.push(suspicion.hold.clone());
                self.explorer.known().holds.push(suspicion.hold.clone());
                let _ = self.suspicions.unbounded_send(suspicion);
            }
        }
        // The next press of any walk may remove the record that a case needs. One of an obstacle would take too long.
        let is_repeatable = outcomes.base.writes().is_empty() && outcomes.head.obstacle.is_none();
        if made.tier == Tier::Destroy && is_repeatable {
            released(&own_holds).await;
        }
        has_parted
    }

    /// None where the head says something else at each look, as a counter that runs by itself does.
    async fn lasting_symptoms(
        &mut self,
        made: &Move,
        outcomes: &mut Both<Outcome>,
        mut title: String,
    ) -> Vec<Symptom> {
        for _ in 0..2 {
            sleep(PATIENCE).await;
            // What the base has shown for a moment, it has shown.
            outcomes.head = self.twin.go_on(&[]).await.head;
            let symptoms = self.symptoms(made, outcomes);
            match symptoms.first().filter(|it| it.is_of_data && it.title != title) {
                Some(other) => title.clone_from(&other.title),
                None => return symptoms,
            }
        }
        Vec::new()
    }

    fn note_parted(&self, made: &Move) {
        let steps: String = made.steps.iter().map(Step::to_string).collect();
        let known = &mut *self.explorer.known();
        known.atlas.dispute(&steps, self.scenes.as_ref().map_or("", |it| it.base.view().text(0)));
        known.note_parted(self.number);
    }

    /// With nothing broken, one build has stored what the other has not. Any total may now differ.
    pub(super) fn note_unlike_data(&self, made: &Move) {
        self.note_parted(made);
        let mut known = self.explorer.known();
        (known.has_unlike_data, known.atlas.prices_differ) = (true, true);
    }

    fn symptoms(&self, made: &Move, outcomes: &Both<Outcome>) -> Vec<Symptom> {
        let known = self.explorer.known();
        let page = outcomes.base.scene.as_ref().map(Scene::page);
        let part = page.map(part_of);
        let others = || known.writes.iter().filter(|it| it.walk != self.number);
        let is_here = |it: &Write| part.as_ref().is_some_and(|part| it.is_in(part));
        // A walk that only looks would find what another has left, which no fresh build has.
        let only_looks = self.only_looks(made);
        if only_looks && others().any(|it| it.has_parted && is_here(it)) {
            return Vec::new();
        }
        let rivals = Rivals {
            have_written_here: others().any(is_here),
            have_written_to_page: others()
                .any(|it| page.is_some_and(|page| it.page == page || it.path.starts_with(page))),
            have_parted: others().any(|it| it.has_parted),
        };
        let trial = Trial {
            rivals,
            have_both_written: known.have_both_written(self.number),
            is_destroying: self.destroyer.is_some(),
            has_removed_part: self.destroyer.as_ref().is_some_and(|it| it.removes_part),
            is_untouched: known.writes.is_empty(),
            entered: &self.entered,
            made,
            before: self.scenes.as_ref(),
            outcomes,
            atlas: &known.atlas,
            is_clean: self.route.is_clean,
            was_clean: self.was_clean,
            cause: self.cause_of(made).map(Move::cause),
        };
        let mut symptoms = trial.symptoms();
        let last = known.writes.iter().rfind(|it| it.walk == self.number && made.navigates());
        for symptom in symptoms.iter_mut().filter(|it| it.is_of_data && self.is_of_typing(it)) {
            symptom.causes.extend(last.map(|it| sending(&it.name, &it.path)));
        }
        if self.route.is_clean && made.leads_to_other_records(&known.atlas.slugs) {
            symptoms.retain(|it| it.is_certain);
        }
        let head = self.scenes.as_ref().zip(outcomes.head.scene.as_ref());
        let has_head_acted = !outcomes.head.requests.is_empty()
            || head.is_some_and(|(before, after)| has_changed(&before.head, after));
        if has_head_acted && self.has_one_started_afresh(made, outcomes) {
            symptoms.retain(|it| it.is_certain || self.is_of_typing(it) && made.way == Way::Submit);
        }
        // Once the builds' data differs, a page can be judged only against itself just before, or by what was typed.
        // A tab, a filter or a next page may bring into view what had differed all along.
        let was_filtered = self.scenes.as_ref().is_some_and(|it| it.base.address.contains('?'));
        let has_new_rows = || {
            let scenes = self.scenes.as_ref().zip(outcomes.base.scene.as_ref());
            scenes.is_some_and(|(was, is)| is.record_names().iter().any(|it| !was.base.has(it)))
        };
        let may_reveal = || {
            made.is_tab
                || made.way == Way::Visit && was_filtered
                || outcomes.base.writes().is_empty() && (known.has_unlike_data || has_new_rows())
        };
        let has_just_parted = self.unseen(&known.writes).any(|it| it.has_parted);
        let is_comparable = || self.was_alike(outcomes) && !may_reveal() && !has_just_parted;
        // Asking the server again then changes one page alone, as if the other's control were dead.
        let has_asked = outcomes.each(|it| it.writes().is_empty() && !it.requests.is_empty());
        if has_just_parted && !made.navigates() && has_asked.base && has_asked.head {
            symptoms.retain(|it| it.is_certain);
        }
        let is_of_typing = |symptom: &Symptom| self.is_of_typing(symptom);
        let has_drifted = !made.navigates()
            && others().next().is_some()
            && self.scenes.as_ref().is_some_and(|before| known.atlas.have_lists_parted(before));
        symptoms.retain(|it| it.is_certain || !(has_drifted && it.is_of_data) || is_of_typing(it));
        symptoms.retain(|it| {
            it.is_certain
                || !rivals.have_parted
                || !only_looks && (!it.is_of_data || is_of_typing(it) || is_comparable())
        });
        symptoms
    }

    /// Whether one build has loaded its page anew, and so lost a draft or a filter that the other still shows.
    pub(super) fn has_one_started_afresh(&self, made: &Move, outcomes: &Both<Outcome>) -> bool {
        let has_loaded =
            |it: &Outcome| it.requests.iter().any(|it| it.kind == RequestKind::Document);
        let earlier = self.route.legs.iter().rev().nth(1);
        !made.navigates()
            && !self.was_clean
            && earlier.is_some_and(|leg| !leg.only_loads())
            && !outcomes.each(has_loaded).agree()
            && outcomes.each(|it| it.writes().is_empty()).agree()
    }

    /// Whether the builds agreed on this same page just before the move.
    pub(super) fn was_alike(&self, outcomes: &Both<Outcome>) -> bool {
        self.scenes.as_ref().zip(outcomes.base.scene.as_ref()).is_some_and(|(before, after)| {
            before.base.page() == after.page() && before.each(|it| it.records().len()).agree()
        })
    }

    /// The move that has changed what shows now.
    pub(super) fn cause_of<'m>(&'m self, made: &'m Move) -> Option<&'m Move> {
        if made.navigates() { self.last_change.as_ref() } else { Some(made) }
    }

    fn only_looks(&self, made: &Move) -> bool {
        made.navigates() && !self.route.has_written()
    }

    /// Whether a new symptom is on a page that was seen before the writes that there have been since.
    fn was_whole(&self, outcomes: &Both<Outcome>) -> bool {
        let (known, scene) = (self.explorer.known(), outcomes.base.scene.as_ref());
        !known.writes.is_empty() && scene.is_some_and(|it| known.atlas.has_untouched(&it.address))
    }

    fn is_bystander(&self, made: &Move, symptom: &Symptom) -> bool {
        self.changers_of(made, symptom).is_some_and(|it| it.own.is_empty())
    }

    fn is_news(&self, made: &Move, symptom: &Symptom) -> bool {
        let is_bystander = self.is_bystander(made, symptom);
        let known = self.explorer.known();
        let is_known = |cause| {
            known.causes.contains(cause)
                || is_bystander && known.causes_seen_by_others.contains(cause)
        };
        !symptom.causes.iter().chain(&symptom.follows_from).any(is_known)
    }
}
