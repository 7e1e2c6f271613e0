//! Whether a symptom is this walk's doing, or may be that of others, which write to the same two builds.

use std::collections::BTreeSet;
use std::path::Path;

use proofrun_spec::step::{Command, Expectation, Step};

use super::{Walk, part_of};
use crate::compare::atlas::Page;
use crate::compare::frontier::Tier;
use crate::compare::gauging::Gauge;
use crate::compare::history::History;
use crate::compare::moves::{Move, Way};
use crate::compare::route::Leg;
use crate::compare::scene::Scene;
use crate::compare::suspicion::{Rivalry, Suspicion};
use crate::compare::symptoms::{Symptom, is_money};
use crate::compare::twin::{Both, Outcome};
use crate::compare::{Known, Write};
use crate::sight::{Piece, shapes};

/// A case that began with more steps of other walks would be too long to read.
const MOST_RIVAL_STEPS: usize = 16;

impl Walk<'_> {
    pub(super) async fn suspect(
        &mut self,
        made: &Move,
        mut symptom: Symptom,
        outcomes: &Both<Outcome>,
    ) -> Suspicion {
        // Other walks may have added to a count.
        symptom.expectations.sort_by_key(|it| matches!(it, Expectation::Count { .. }));
        let changers = self.changers_of(made, &symptom);
        let is_sole_changer = changers.as_ref().is_some_and(|it| it.rivals.is_empty());
        symptom.may_be_of_rivals &= !(is_sole_changer && self.had_second_look(outcomes));
        let may_be_race =
            !symptom.is_certain && !is_sole_changer && made.navigates() && self.was_overtaken();
        let rival_writes = self.writes_that_may_explain(&symptom, outcomes);
        let has_rivals = made.navigates() && !rival_writes.is_empty();
        let recent = self.writes_since_whole(made, &symptom, outcomes);
        let has_amount = self.has_amount(&symptom);
        let is_far_off = match &changers {
            Some(changers) => changers.own.is_empty(),
            None => (has_rivals || !recent.is_empty()) && !self.has_written_near(outcomes),
        };
        // Each change to a record may have moved its figures.
        let has_figure = has_amount || symptom.reading.is_some();
        let changers =
            changers.map(|it| it.rivals).filter(|it| is_far_off || has_figure && !it.is_empty());
        // An amount is put down to what is near, where a status may be set from anywhere.
        let is_open = is_far_off || !has_amount;
        let suspects = rival_writes.iter().chain(recent.iter().filter(|_| is_open));
        let suspects: Vec<usize> = suspects.copied().collect::<BTreeSet<_>>().into_iter().collect();
        let rivals_history = self.history_of(changers.as_ref().unwrap_or(&suspects));
        let is_just_after_rivals = !has_amount && !recent.is_empty() && rivals_history.is_some();
        let may_be_rivals_doing =
            is_far_off || changers.is_some() || has_rivals && has_amount || is_just_after_rivals;
        let is_first = self.is_first_to_write(made, &symptom, outcomes)
            && !may_be_race
            && !is_far_off
            && changers.is_none();
        let is_of_list = symptom.is_of_data && !self.is_of_typing(&symptom)
            || symptom.obstacle.is_some() && made.turns_page;
        let aftermath = self.aftermath(made, &symptom, outcomes);
        // What is done twice changes an amount twice, and a status once.
        let is_history_known = self.are_all_writes_known() || is_just_after_rivals;
        let is_of_press = has_amount && !made.navigates();
        let has_met_others = is_of_press && self.has_met_other_amounts();
        let history = match may_be_rivals_doing && !may_be_race && is_history_known {
            true => rivals_history.clone(),
            false if is_first && !has_met_others => Some(History::default()),
            false if is_of_press && self.are_all_writes_known() => {
                let places = if has_met_others {
                    self.writes_of_rivals()
                } else {
                    self.writes_near(outcomes)
                };
                self.history_of(&places).filter(|it| !it.is_empty())
            }
            false => None,
        };
        let gauge = self.gauge(&symptom, outcomes).await;
        let is_of_length = is_of_list && self.may_be_of_length(made, outcomes);
        let recounts = self.recounts(&symptom, outcomes).filter(|_| has_amount).unwrap_or_default();
        let rivalry = Rivalry {
            writes: if is_of_length { self.writes_of_rivals() } else { rival_writes },
            may_be_cause: may_be_rivals_doing,
            history: match recounts.is_empty() {
                true => rivals_history,
                false => self.history_of(&self.writes_near(outcomes)),
            },
            names_amount: gauge.is_some(),
            recounts,
            aftermath,
        };
        self.explorer.known().gauges.extend(gauge);
        Suspicion::of(symptom, &self.route, history, rivalry, &mut self.twin).await
    }

    /// For an amount on a page that anyone can open, once other walks have written.
    async fn gauge(&mut self, symptom: &Symptom, outcomes: &Both<Outcome>) -> Option<Gauge> {
        let (reading, address) =
            (symptom.reading.as_ref()?, &outcomes.base.scene.as_ref()?.address);
        let recent = {
            let Known { writes, whole_at, atlas, .. } = &*self.explorer.known();
            let is_open = atlas.has_untouched(address) && atlas.page(address)?.is_shared;
            writes.iter().find(|it| is_open && it.walk != self.number)?;
            whole_at.get(address).copied().unwrap_or_default()..writes.len()
        };
        Some(Gauge {
            address: address.clone(),
            label: reading.label.clone(),
            element: self.twin.element_for(reading).await?,
            walk: self.number,
            recent,
            causes: symptom.causes.clone(),
        })
    }

    fn had_second_look(&self, outcomes: &Both<Outcome>) -> bool {
        let (known, scene) = (self.explorer.known(), outcomes.base.scene.as_ref());
        scene.and_then(|it| known.atlas.page(&it.address)).is_some_and(Page::had_second_look)
    }

    /// Whether a list's length would explain it, which a setting in any part of the app may decide.
    fn may_be_of_length(&self, made: &Move, outcomes: &Both<Outcome>) -> bool {
        let Both { base: Some(base), head: Some(head) } = outcomes.each(|it| it.scene.as_ref())
        else {
            return false;
        };
        let now = Both { base, head }.map(|it| it.records().len() + it.foreign.len());
        let first = self.explorer.known().atlas.page(base.page()).map(|it| it.record_count.head);
        made.turns_page
            || first.is_some_and(|first| first > 0 && now.head == first && now.base > first)
    }

    /// Whether its first change was made on a page whose amounts others had moved, as a dialog may hide.
    fn has_met_other_amounts(&self) -> bool {
        let (known, legs) = (self.explorer.known(), &self.route.legs);
        let Some(scene) = self.scenes.as_ref().map(|it| &it.base) else { return false };
        let is_moved = |page: &Page, it: &Piece| {
            let mut first =
                page.pieces.base.iter().filter(|(place, _)| *place == it.place).peekable();
            is_money(&it.text)
                && !page.is_random(it)
                && first.peek().is_some()
                && first.all(|(_, text)| *text != it.text)
        };
        !legs[..legs.len() - 1].iter().any(|leg| leg.has_written)
            && known.writes.iter().any(|it| it.walk != self.number)
            && known
                .atlas
                .page(&scene.address)
                .is_some_and(|page| scene.pieces().iter().any(|it| is_moved(page, it)))
    }

    pub(super) fn writes_of_rivals(&self) -> Vec<usize> {
        let writes = &self.explorer.known().writes;
        (0..writes.len()).filter(|&it| writes[it].walk != self.number).collect()
    }

    /// Those of other walks in a part of the app that this one has changed or is in.
    pub(super) fn writes_near(&self, outcomes: &Both<Outcome>) -> Vec<usize> {
        let mut rivals = self.writes_of_rivals();
        let writes = &self.explorer.known().writes;
        let own = writes.iter().filter(|it| it.walk == self.number);
        let parts: Vec<String> = own
            .flat_map(|it| [part_of(&it.path), part_of(&it.page)])
            .chain([part_shown(outcomes)])
            .collect();
        rivals.retain(|&it| parts.iter().any(|part| writes[it].is_in(part)));
        rivals
    }

    /// Those that are made again, on the way to a state or in a case, are not kept.
    fn are_all_writes_known(&self) -> bool {
        let known = self.explorer.known();
        known.rewrites == 0 && known.holds.is_empty() && self.destroyer.is_none()
    }

    /// `None` if it would be too long, or could not be made.
    fn history_of(&self, places: &[usize]) -> Option<History> {
        self.steps_behind(places, MOST_RIVAL_STEPS)?;
        let (earlier, later): (Vec<usize>, Vec<_>) = {
            let writes = &self.explorer.known().writes;
            let own = writes.iter().rposition(|it| it.walk == self.number);
            let goes_on = |walk| places.iter().any(|&it| writes[it].walk == walk && Some(it) > own);
            places.iter().partition(|&&it| own.is_none() || !goes_on(writes[it].walk))
        };
        let [earlier, later] = [earlier, later].map(|it| self.steps_behind(&it, MOST_RIVAL_STEPS));
        Some(History { earlier: earlier?, later: later? })
    }

    /// Each walk's way to the last of its writes among these.
    pub(super) fn steps_behind(&self, places: &[usize], most: usize) -> Option<Vec<Step>> {
        let writes = &self.explorer.known().writes;
        let mut last: Vec<&Write> = Vec::new();
        for write in places.iter().map(|&it| &writes[it]) {
            last.retain(|it| it.walk != write.walk);
            last.push(write);
        }
        let steps: Vec<Step> = last.iter().flat_map(|it| it.way.clone()).collect();
        // In one case they would enter the same email twice.
        let types = |it: &Write| it.way.iter().any(|step| step.to_string().contains("{{unique}}@"));
        let mut senders =
            writes.iter().filter(|it| it.walk == self.number).chain(last.iter().copied());
        let has_twins = senders.any(|own| {
            last.iter().any(|it| it.walk != own.walk && it.path == own.path && types(it))
        });
        (steps.len() <= most && !has_twins).then_some(steps)
    }

    pub(super) fn is_of_typing(&self, symptom: &Symptom) -> bool {
        symptom.is_of_entry || ending_of(symptom).contains(&self.twin.unique)
    }

    fn writes_that_may_explain(&self, symptom: &Symptom, outcomes: &Both<Outcome>) -> Vec<usize> {
        if !symptom.is_of_data || self.is_of_typing(symptom) {
            return Vec::new();
        }
        let first = usize::from(self.was_alike(outcomes)) * self.writes_seen;
        let (writes, part) = (&self.explorer.known().writes, part_shown(outcomes));
        // The first page may sum up any other.
        let is_rival = |it: &Write| it.walk != self.number && (part.is_empty() || it.is_in(&part));
        (first..writes.len()).filter(|&it| is_rival(&writes[it])).collect()
    }

    /// Whether this walk has changed anything in the part of the app that shows now.
    fn has_written_near(&self, outcomes: &Both<Outcome>) -> bool {
        let part = part_shown(outcomes);
        self.explorer.known().writes.iter().any(|it| it.walk == self.number && it.is_in(&part))
    }

    /// Whether other walks have put this record here, as in a basket that all visitors share.
    pub(super) fn is_left_by_rivals(&self, record: &str, scene: &Scene) -> bool {
        let (Known { writes, atlas, .. }, part) = (&*self.explorer.known(), part_of(scene.page()));
        let mut writers = writes.iter().filter(|it| it.is_in(&part)).map(|it| it.walk).peekable();
        writers.peek().is_some()
            && writers.all(|walk| walk != self.number)
            && atlas.is_record(record)
            && atlas.has_untouched(&scene.address)
            && !atlas.had_at_first(&scene.address, |it| it == record)
            && self.route.legs.last().is_some_and(Leg::only_loads)
    }

    pub(super) fn note_start_of_move(&mut self) {
        let known = self.explorer.known();
        (self.writes_before_move, self.rewrites_before_move) = (known.writes.len(), known.rewrites);
    }

    /// Whether one build may have answered this move before another walk's write, and one after it.
    pub(super) fn was_overtaken(&self) -> bool {
        let Known { writes, rewrites, .. } = &*self.explorer.known();
        *rewrites > self.rewrites_before_move
            || writes[self.writes_before_move..].iter().any(|it| it.walk != self.number)
    }

    /// What other walks have written since this one's page was drawn.
    pub(super) fn unseen<'w>(&self, writes: &'w [Write]) -> impl Iterator<Item = &'w Write> {
        writes[self.writes_seen..].iter().filter(|it| it.walk != self.number)
    }

    fn has_amount(&self, symptom: &Symptom) -> bool {
        !symptom.is_certain
            && !symptom.was_original
            && !symptom.is_of_record
            && !matches!(
                symptom.expectations.first(),
                Some(Expectation::Request { .. } | Expectation::Order { .. })
            )
            && !shapes::numbers(&ending_of(symptom).replace(&self.twin.unique, "")).is_empty()
    }

    /// If so, the app was as fresh for this walk as it would be for its case.
    fn is_first_to_write(&self, made: &Move, symptom: &Symptom, outcomes: &Both<Outcome>) -> bool {
        let Known { writes, atlas, .. } = &*self.explorer.known();
        // An amount may follow from anything in its part of the app, and from anything that its page did not show yet.
        let has_amount = self.has_amount(symptom);
        if has_amount && made.way != Way::Visit && self.unseen(writes).next().is_some() {
            return false;
        }
        let scope = |path: &str| if has_amount { part_of(path) } else { path.to_owned() };
        let (own, others): (Vec<_>, Vec<_>) = writes.iter().partition(|it| it.walk == self.number);
        // A page that is drawn anew also shows what has been done to its record since.
        let is_of_own_record = |other: &Write| {
            let record = shapes::record_in(&other.path);
            record.is_some_and(|it| own.iter().any(|own| Path::new(&own.path).starts_with(it)))
        };
        if symptom.is_of_data
            && !self.is_of_typing(symptom)
            && self.unseen(writes).any(is_of_own_record)
        {
            return false;
        }
        // A record that a fresh app has can be removed there, whatever both builds have made of it since.
        let is_original = |scenes: &Both<Scene>| match (&made.record, &outcomes.base.scene) {
            (Some(record), _) => atlas.had_at_first(&scenes.base.address, |it| it == record),
            // From a record's own page, the deletion leads to a list.
            (None, Some(list)) => {
                let ending = ending_of(symptom);
                scenes.base.page_shape().contains('*')
                    && atlas.has_untouched(&scenes.base.address)
                    && atlas.had_at_first(&list.address, |it| ending.contains(&format!("\"{it}\"")))
            }
            (None, None) => false,
        };
        let removes_original = made.tier == Tier::Destroy
            && self.was_clean
            && !has_amount
            && self.scenes.as_ref().is_some_and(is_original);
        let matters = |it: &&&Write| it.has_parted || !removes_original;
        let is_shared = |own: &&Write| {
            let home = Some(part_of(&own.page)).filter(|it| has_amount && !it.is_empty());
            others
                .iter()
                .filter(matters)
                .any(|it| scope(&it.path) == scope(&own.path) || Some(part_of(&it.path)) == home)
        };
        !own.is_empty() && !own.iter().any(is_shared)
    }
}

impl Write {
    pub(super) fn is_in(&self, part: &str) -> bool {
        [&self.path, &self.page].iter().any(|path| part_of(path) == part)
    }
}

fn part_shown(outcomes: &Both<Outcome>) -> String {
    outcomes.base.scene.as_ref().map(|it| part_of(it.page())).unwrap_or_default()
}

fn ending_of(symptom: &Symptom) -> String {
    let step = |it: &Expectation| Step { command: Command::Expect(it.clone()), limit: None };
    symptom.expectations.first().map(step).map(|it| it.to_string()).unwrap_or_default()
}
