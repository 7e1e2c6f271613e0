//! One twin's way through the app: which move it makes next, and what it makes of the outcome.

mod aftermath;
mod arriving;
mod baskets;
mod examining;
mod flows;
mod forgetting;
mod records;
mod revisits;
mod rivalry;
mod sampling;

use std::collections::VecDeque;
use std::time::Duration;

use futures::channel::mpsc::UnboundedSender;
use proofrun_spec::step::{Action, Command};
use tokio::sync::MutexGuard;
use tokio::time::{Instant, sleep, timeout_at};

pub(super) use self::flows::states_new_charge;
use super::forms::Entered;
use super::frontier::Tier;
use super::moves::{Move, Occasion, Way};
use super::reach::is_out_of_reach;
use super::route::{Leg, Route};
use super::scene::{Scene, TYPED, page_of};
use super::suspicion::Suspicion;
use super::symptoms;
use super::twin::{Both, Outcome, Site, Twin};
use super::{Explorer, MOST_FINDINGS, Write};
use crate::player::is_of_gateway;
use crate::sight::step_of;

/// A longer walk makes a case that nobody would read.
const MOST_MOVES: usize = 8;
/// How long a move that began in time may go on after the budget.
const OVERTIME: Duration = Duration::from_secs(5);

/// Sessions that a walk has left for the next, which saves opening new ones.
pub(super) struct Spare<'a> {
    twin: Twin<'a>,
    /// They need not be renewed.
    pub is_as_new: bool,
}

pub(super) struct Walk<'a> {
    explorer: &'a Explorer<'a>,
    suspicions: UnboundedSender<Suspicion>,
    number: usize,
    twin: Twin<'a>,
    route: Route,
    scenes: Option<Both<Scene>>,
    /// What can be done here and has not been, each with whether the last move has brought it.
    offers: Vec<(Move, bool)>,
    /// What the last change calls for: making it again, and looking for it on other pages.
    agenda: VecDeque<Move>,
    /// The last move that changed something, which is the cause of what shows later.
    last_change: Option<Move>,
    /// The tab that it has opened on this page, which a new visit would close.
    tab: Option<Move>,
    entered: Entered,
    /// Its builds no longer show the same, so nothing more can be learnt from it.
    is_spent: bool,
    /// Its last move that destroys, or that has asked whether to.
    destroyer: Option<Move>,
    /// Whether it had only followed links before its last move.
    was_clean: bool,
    /// Besides links, it has only paged and filtered, which a new visit undoes.
    has_only_browsed: bool,
    /// How many writes there had been when its page was last loaded or changed.
    writes_seen: usize,
    /// How many there had been when the move in hand began.
    writes_before_move: usize,
    rewrites_before_move: usize,
}

impl<'a> Walk<'a> {
    async fn open(
        explorer: &'a Explorer<'a>,
        suspicions: &UnboundedSender<Suspicion>,
        spare: Option<Spare<'a>>,
    ) -> Result<Self, String> {
        let twin = match spare {
            Some(Spare { twin, is_as_new: false }) => twin.renewed(&explorer.sites).await,
            other => other.map(|it| it.twin),
        };
        let twin = match twin {
            Some(twin) => twin,
            None => Twin::open(&explorer.sites).await.map_err(|stop| stop.into_cause())?,
        };
        let mut known = explorer.known();
        known.walks += 1;
        Ok(Self {
            explorer,
            suspicions: suspicions.clone(),
            number: known.walks,
            twin,
            route: Route { is_clean: true, ..Route::default() },
            scenes: None,
            offers: Vec::new(),
            agenda: VecDeque::new(),
            last_change: None,
            tab: None,
            entered: Entered::default(),
            is_spent: false,
            destroyer: None,
            was_clean: true,
            has_only_browsed: true,
            writes_seen: 0,
            writes_before_move: 0,
            rewrites_before_move: 0,
        })
    }

    /// Opens the first page. An error says why there is nothing to explore.
    pub(super) async fn begin(
        explorer: &'a Explorer<'a>,
        suspicions: &UnboundedSender<Suspicion>,
    ) -> Result<Spare<'a>, String> {
        let mut walk = Self::open(explorer, suspicions, None).await?;
        let first = explorer.sites.base.opening();
        let outcomes = walk.twin.make(&first.steps).await;
        for (side, outcome) in [("base", &outcomes.base), ("head", &outcomes.head)] {
            match (&outcome.obstacle, side) {
                (Some((_, stop)), "base")
                | (Some((_, stop @ crate::player::Stop::Errored(_))), _) => {
                    return Err(format!(
                        "The {side} could not be tested. {}",
                        stop.clone().into_cause()
                    ));
                }
                _ => {}
            }
        }
        let statuses =
            walk.twin.sides.each(|it| it.session.page().ok().and_then(|page| page.status));
        if let Some(status @ 400..) = statuses.base {
            return Err(format!(
                "The base answers with status {status}. Give the address of a page that works."
            ));
        }
        if let Some(status) = statuses.head.filter(|&it| is_of_gateway(it)) {
            return Err(format!("The head could not be tested. It answers with status {status}."));
        }
        explorer.known().frontier.note_made(&first);
        let landing = explorer.sites.each(Site::page_after_login);
        if let Some(page) = landing.base.as_ref().filter(|_| landing.agree()) {
            explorer.known().frontier.add(&walk.route, &Move::visit(page));
        }
        walk.take_in(&first, outcomes, None).await;
        Ok(walk.into_spare())
    }

    pub(super) async fn keep_walking(
        explorer: &'a Explorer<'a>,
        tier: Tier,
        until: Instant,
        suspicions: &UnboundedSender<Suspicion>,
        spare: &mut Option<Spare<'a>>,
    ) {
        let mut walk: Option<Self> = None;
        let mut in_hand = None;
        while Instant::now() < until {
            let next = {
                let known = &mut *explorer.known();
                if walk.as_ref().is_none_or(|it| it.is_spent || it.agenda.is_empty()) {
                    known.frontier.hand_back(in_hand.take());
                }
                let here =
                    walk.as_mut().and_then(|walk| walk.next_here(known, tier)).map(|it| (None, it));
                let next = here.or_else(|| {
                    known.frontier.best(tier).cloned().map(|(route, it)| (Some(route), it))
                });
                match &next {
                    _ if known.findings.len() >= MOST_FINDINGS => break,
                    Some((_, chosen)) => {
                        known.frontier.note_made(chosen);
                        in_hand = in_hand.or_else(|| known.frontier.take_in_hand(chosen));
                    }
                    None if known.busy_walks == 0 => break,
                    None => {}
                }
                known.busy_walks += usize::from(next.is_some());
                next
            };
            let Some((route, chosen)) = next else {
                sleep(Duration::from_millis(20)).await;
                continue;
            };
            let moving = async {
                let mut walk = match walk.take() {
                    Some(walk) if route.is_none() || walk.route.is_clean && !walk.is_spent => walk,
                    last => {
                        let left = last.map(Self::into_spare).or(spare.take());
                        Self::open(explorer, suspicions, left).await.ok()?
                    }
                };
                walk.make(route, &chosen).await?;
                Some(walk)
            };
            walk = timeout_at(until + OVERTIME, Box::pin(moving)).await.ok().flatten();
            explorer.known().busy_walks -= 1;
        }
        explorer.known().frontier.hand_back(in_hand);
        *spare = walk.map(Self::into_spare).or(spare.take());
    }

    /// Going to a fragment loads nothing, so a page with such routes would keep its filters.
    fn into_spare(self) -> Spare<'a> {
        let has_left_nothing =
            self.route.is_clean || self.has_only_browsed && !self.route.address.contains('#');
        let is_as_new = has_left_nothing && !self.is_spent && !self.route.has_written();
        Spare { twin: self.twin, is_as_new }
    }

    /// Staying saves the way back, and is how a walk comes to be several steps deep.
    fn next_here(&mut self, known: &super::Known, tier: Tier) -> Option<Move> {
        // What was planned some moves ago may lie behind a dialog by now.
        let is_shut = |it: &Move, scenes: &Both<Scene>| {
            it.way == Way::Visit
                && [&scenes.base, &scenes.head]
                    .iter()
                    .any(|scene| is_out_of_reach(&it.steps, scene))
        };
        self.agenda.retain(|it| !self.scenes.as_ref().is_some_and(|scenes| is_shut(it, scenes)));
        if !self.is_spent && self.route.cost() > MOST_MOVES {
            return self.agenda.pop_front();
        } else if self.is_spent {
            return None;
        }
        // A list that a filter has left short would hide what the next control does.
        let is_narrowed = self.scenes.as_ref().is_some_and(|it| {
            known
                .atlas
                .page(it.base.page())
                .is_some_and(|page| it.base.records().len() < page.record_count.base)
        });
        let frontier = &known.frontier;
        self.offers.retain(|(it, _)| !frontier.is_made(&it.class) && frontier.rank(it).0 <= tier);
        if let Some(again) = self.agenda.pop_front_if(|it| !it.navigates()) {
            return Some(again);
        }
        if let Some(no) = self.refusal_among(&self.offers) {
            return Some(no.clone());
        }
        let best = |is_new| {
            let offers =
                self.offers.iter().filter(|(it, new)| *new == is_new && it.way != Way::SubmitEmpty);
            offers.map(|(it, _)| it).min_by_key(|it| {
                // An order would use up the basket that a coupon needs.
                (
                    it.tier != Tier::Destroy,
                    !(is_new && it.entered.has_coupon),
                    frontier.rank(it),
                    it.way != Way::Submit,
                )
            })
        };
        let (bar, is_fresh) = (
            frontier.best(tier).map(|(_, it)| frontier.rank(it)),
            !self.route.has_written() && !is_narrowed,
        );
        let is_due = |it: &&Move| {
            bar.is_none_or(|bar| frontier.rank(it).0 == bar.0 && frontier.rank(it).1 <= bar.1 + 1)
        };
        // What one deletion has done is looked for before the next.
        let is_looking =
            self.destroyer.is_some() && self.route.has_written() && !self.agenda.is_empty();
        let news = best(true).filter(|it| match it.tier {
            Tier::Destroy => !is_looking,
            _ => !self.route.is_clean && frontier.rank(it) < (Tier::Spare, 1),
        });
        // Rows are sampled on a page as it first is, so their controls are left to a walk that starts there.
        let suits_state = |it: &Move| self.route.is_clean || !it.navigates() && it.record.is_none();
        news.cloned().or_else(|| self.agenda.pop_front()).or_else(|| {
            best(false)
                .filter(|it| is_due(it) && frontier.is_free(it) && is_fresh && suits_state(it))
                .cloned()
        })
    }

    /// Once a question has had its yes, the record is gone that it could be asked about.
    fn refusal_among<'o>(&self, offers: &'o [(Move, bool)]) -> Option<&'o Move> {
        let is_asked = self.destroyer.is_some() && !self.route.has_written();
        offers.iter().find(|(it, is_new)| is_asked && *is_new && it.declines).map(|(it, _)| it)
    }

    /// `None` if the state could not be reached again.
    async fn make(&mut self, route: Option<Route>, chosen: &Move) -> Option<()> {
        let mut steps = chosen.steps.clone();
        if let Some(route) = route {
            // A page that has the same address on both needs no way to it, unless it is this page in another order.
            let straight = chosen.addresses.base.as_ref().filter(|it| {
                route.is_clean
                    && chosen.navigates()
                    && !chosen.needs_click
                    && chosen.addresses.agree()
                    && page_of(it) != page_of(&route.address)
            });
            self.scenes = match straight {
                Some(address) => {
                    steps = Move::visit(address).steps;
                    None
                }
                None => {
                    let _turn = self.turn_if(route.has_written()).await;
                    self.writes_seen = self.explorer.known().writes.len();
                    let scenes = self.twin.retrace(&route.legs, self.writes_seen > 0).await;
                    self.explorer.known().rewrites += usize::from(route.has_written());
                    Some(scenes.filter(|it| {
                        route.ends_as_before(it) && !is_out_of_reach(&chosen.steps, &it.base)
                    })?)
                }
            };
            self.has_only_browsed &= route.is_clean;
            (self.route, self.offers) = (route, Vec::new());
        }
        if let Some(scenes) = &self.scenes
            && self.twin.sides.base.lacks_option(&chosen.steps, &scenes.base).await
        {
            return Some(());
        }
        let turn = self.turn_if(chosen.may_write()).await;
        self.note_start_of_move();
        let outcomes = self.twin.make(&steps).await;
        self.take_in(chosen, outcomes, turn).await;
        self.writes_seen = self.writes_before_move;
        Some(())
    }

    async fn turn_if(&self, may_write: bool) -> Option<MutexGuard<'a, ()>> {
        if may_write { Some(self.explorer.turn.lock().await) } else { None }
    }

    async fn take_in(
        &mut self,
        made: &Move,
        mut outcomes: Both<Outcome>,
        turn: Option<MutexGuard<'a, ()>>,
    ) {
        let mut steps = made.steps.clone();
        if outcomes.base.dialog.is_some() && outcomes.head.dialog.is_some() {
            let text =
                Some(format!("{TYPED}{}", self.twin.unique)).filter(|_| made.tier != Tier::Destroy);
            let is_question = outcomes
                .base
                .dialog
                .as_ref()
                .is_some_and(|it| it.ends_with('?') || it.ends_with('.'));
            let answer = Action::AnswerDialog { accept: true, text: text.filter(|_| !is_question) };
            steps.push(step_of(Command::Act(answer), &self.twin.unique));
            outcomes = self.twin.go_on(&steps[steps.len() - 1..]).await;
        }
        let start = self
            .scenes
            .as_ref()
            .filter(|it| !it.base.is_modal())
            .map(|it| it.each(|scene| &scene.address))
            .filter(Both::agree);
        let start =
            start.map(|it| it.base.clone()).filter(|it| self.explorer.known().atlas.has(it));
        let writes = paths_written(&outcomes.base);
        // What is sent as a page loads is a beacon, and stores nothing that shows.
        let is_lopsided = !made.navigates() && !outcomes.each(|it| it.writes().is_empty()).agree();
        let name = self.explorer.sites.base.run.runner.secrets.mask(&made.name);
        tracing::debug!(walk = self.number, way = ?made.way, "{name}");
        if let Some((_, stop)) = &outcomes.base.obstacle {
            let cause =
                self.explorer.sites.base.run.runner.secrets.mask(&stop.clone().into_cause());
            tracing::debug!(walk = self.number, "the base did not allow it: {cause}");
        }
        // A look at a page changes nothing, so no case needs one that was followed by another.
        if made.way == Way::Visit {
            self.route.legs.pop_if(|leg| leg.only_loads());
        }
        // Of two tabs in a row, only the second is needed.
        if let Some(tab) = self.tab.as_ref().filter(|it| made.is_tab && it.family == made.family) {
            self.route.legs.pop_if(|leg| leg.steps == tab.steps);
        }
        self.route.legs.push(Leg { steps, start, has_written: !writes.is_empty() });
        if made.way == Way::Submit {
            self.entered = made.entered.clone();
        }
        if made.entered.has_coupon {
            self.route.basket = Some(Occasion::WithCoupon);
        }
        if made.is_tab || made.navigates() {
            self.tab = Some(made.clone()).filter(|it| it.is_tab);
        }
        if made.tier == Tier::Destroy {
            (self.destroyer, self.route.basket) = (Some(made.clone()), None);
        }
        self.was_clean = self.route.is_clean;
        self.route.is_clean &= made.navigates();
        self.has_only_browsed &= made.navigates() || made.browses && made.way != Way::Set;
        let subject =
            if writes.is_empty() && !is_lopsided { String::new() } else { self.subject_of(made) };
        {
            let known = &mut *self.explorer.known();
            known.actions += usize::from(!made.navigates());
            known.atlas.old_faults.extend(symptoms::faults_of(&outcomes.base));
            known.atlas.prices_differ = known.atlas.prices_differ
                || symptoms::has_new_charge(&outcomes, self.scenes.as_ref(), &self.route.steps());
            known.atlas.changed_records.extend(made.record.clone().filter(|_| !writes.is_empty()));
            let page = self.scenes.as_ref().map_or("", |it| it.base.page());
            // The head may do at once what the base first asks about.
            let own_writes = if is_lopsided { paths_written(&outcomes.head) } else { Vec::new() };
            let write = |path| Write {
                path,
                name: made.name.clone(),
                has_entered_number: !made.entered.counts.is_empty(),
                page: page.to_owned(),
                subject: subject.clone(),
                way: self.route.steps(),
                walk: self.number,
                has_parted: is_lopsided,
                is_blamed: false,
            };
            known.writes.extend(writes.into_iter().chain(own_writes).map(write));
        }
        // Others must not judge what a write has left until it is known whether it has parted the builds.
        let turn =
            turn.filter(|_| !outcomes.base.writes().is_empty() || made.tier == Tier::Destroy);
        let has_symptom = self.examine(made, &mut outcomes).await;
        drop(turn);
        if is_lopsided && !has_symptom {
            self.note_unlike_data(made);
        }
        let has_parted = outcomes.each(|it| it.obstacle.is_some() || it.has_new_tab);
        let is_half_fresh = self.has_one_started_afresh(made, &outcomes);
        let before = self.scenes.take();
        let Both { base: Some(base), head: Some(head) } = outcomes.map(|it| it.scene) else {
            self.is_spent = true;
            return;
        };
        self.is_spent = has_parted.base
            || has_parted.head
            || is_half_fresh
            || self.route.is_clean
                && made.leads_to_other_records(&self.explorer.known().atlas.slugs)
            || has_symptom && !self.route.is_clean
            || !made.is_like && !self.route.is_clean;
        if !self.is_spent {
            self.arrive(made, before, Both { base, head }).await;
        }
    }
}

fn paths_written(outcome: &Outcome) -> Vec<String> {
    outcome.writes().iter().map(|(_, url)| url.path().to_owned()).collect()
}

/// The part of an app that a path belongs to, such as `cart` for `/api/cart/7`.
fn part_of(path: &str) -> String {
    let mut names =
        path.split(['/', '?']).filter(|it| !matches!(*it, "" | "." | "#" | "api" | "v1" | "v2"));
    names.next().unwrap_or_default().to_owned()
}
