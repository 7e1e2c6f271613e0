//! Does the same on two builds, and finds what worked on the base and does not on the head.
//!
//! A *walk* makes *moves* on a *twin*: one session on each build. What differs after a move may be a
//! *symptom*, and a symptom becomes a finding only as a case that has been run on both.

mod atlas;
mod confirming;
mod controls;
mod defaults;
mod destroying;
mod forms;
mod frontier;
mod gauging;
mod history;
mod known;
mod moves;
mod offers;
mod reach;
mod route;
mod scene;
mod sending;
mod slugs;
mod suspicion;
mod symptoms;
mod twin;
mod walk;

use std::sync::{Mutex, MutexGuard, PoisonError};
use std::time::Duration;

use futures::StreamExt;
use futures::channel::mpsc;
use futures::future::BoxFuture;
use proofrun_spec::RunPlan;
use proofrun_spec::findings::{Comparison, Finding};
use tokio::time::Instant;

use self::frontier::Tier;
use self::known::{Confirmed, Known, Write};
use self::suspicion::Suspicion;
use self::twin::{Both, Site, Twin};
use self::walk::{Spare, Walk};
use crate::evidence::milliseconds;
use crate::player::{Stop, is_of_gateway};
use crate::run::Run;
use crate::schedule::Runner;

/// Shares of the budget. Pages are seen before anything is pressed, to know them as they were.
const CRAWLING: f32 = 0.4;
/// Links cost little, so more of each kind are followed until then.
const SURVEYING: f32 = 0.2;
const BROWSING: f32 = 0.1;
const DESTROYING: f32 = 0.15;
/// Destroying gets this too, if only more of what has been sampled is left.
const RESERVE: f32 = 0.1;
/// Beyond the budget, for amounts that other walks have left in doubt.
const GAUGING: f32 = 0.3;
/// A walk spends much of its time waiting for its pages.
const WALKS_AT_ONCE: usize = 3;
const CONFIRMATIONS_AT_ONCE: usize = 8;
/// More would bury the first, and take long to confirm.
const MOST_FINDINGS: usize = 20;

#[derive(Clone, Copy)]
pub struct Build<'a> {
    pub runner: &'a Runner<'a>,
    /// Its target and its login count, and its scenarios do not.
    pub plan: &'a RunPlan,
}

impl<'a> Build<'a> {
    pub fn pair(runners: &'a [Runner<'a>; 2], plans: &'a [RunPlan; 2]) -> [Self; 2] {
        [0, 1].map(|side| Self { runner: &runners[side], plan: &plans[side] })
    }
}

#[derive(Clone, Copy, Debug)]
pub struct Exploration {
    /// Whether it presses controls and fills forms, besides following links.
    pub interacts: bool,
    pub budget: Duration,
}

struct Explorer<'a> {
    sites: Both<Site<'a>>,
    interacts: bool,
    known: Mutex<Known>,
    /// Held while a walk may write. Writes that overlap reach the two builds in different orders, and part their data.
    turn: tokio::sync::Mutex<()>,
}

/// An error says why the builds could not be compared.
pub fn compare<'a>(
    base: Build<'a>,
    head: Build<'a>,
    exploration: Exploration,
) -> BoxFuture<'a, Result<Comparison, String>> {
    Box::pin(compare_builds(base, head, exploration))
}

/// For builds that have just been started. Gives the finding with this run as its evidence, if it holds.
pub fn recheck<'a>(
    finding: &'a Finding,
    base: Build<'a>,
    head: Build<'a>,
) -> BoxFuture<'a, Result<Option<Finding>, String>> {
    Box::pin(async move {
        let runs = Both { base, head }.map(|build| Run::new(build.runner, build.plan));
        let (base, head) = tokio::try_join!(Site::of(&runs.base), Site::of(&runs.head))
            .map_err(|it| format!("A finding could not be run again. {}", it.located_cause()))?;
        confirming::run_again(finding, &Both { base, head }).await
    })
}

async fn compare_builds(
    base: Build<'_>,
    head: Build<'_>,
    exploration: Exploration,
) -> Result<Comparison, String> {
    let runs = Both { base, head }.map(|build| Run::new(build.runner, build.plan));
    let (base_site, head_site) = tokio::join!(Site::of(&runs.base), Site::of(&runs.head));
    let base_site = base_site
        .map_err(|result| format!("The base could not be tested. {}", result.located_cause()))?;
    let started = Instant::now();
    let (findings, mut coverage) = match head_site {
        Ok(head_site) => {
            let sites = Both { base: base_site, head: head_site };
            let explorer = Explorer {
                sites,
                interacts: exploration.interacts,
                known: Mutex::default(),
                turn: Default::default(),
            };
            let cancel = &head.runner.cancel;
            let explored =
                cancel.run_until_cancelled(Box::pin(explorer.explore(exploration.budget))).await;
            explored.ok_or("The run was cancelled.")??;
            let mut known = std::mem::take(&mut *explorer.known());
            known.drop_explained_findings();
            known.merge_forgettings();
            let coverage =
                known.frontier.coverage(known.atlas.page_count(), known.actions, known.unconfirmed);
            (known.findings.into_iter().map(|it| it.finding).collect(), coverage)
        }
        Err(result) => (vec![confirming::failed_login(*result, &runs.head)?], Default::default()),
    };
    coverage.duration_ms = milliseconds(started.elapsed());
    coverage.left.iter_mut().for_each(|text| *text = head.runner.secrets.mask(text));
    Ok(Comparison { findings, coverage })
}

impl Explorer<'_> {
    async fn explore(&self, budget: Duration) -> Result<(), String> {
        let (suspicions, confirming) = self.confirmer();
        let walking = async move { self.walk_tiers(budget, &suspicions).await };
        tokio::join!(walking, confirming).0?;
        self.check_gauges(budget.mul_f32(GAUGING)).await;
        if self.known().findings.is_empty() { self.check_alive().await } else { Ok(()) }
    }

    async fn walk_tiers(
        &self,
        budget: Duration,
        suspicions: &mpsc::UnboundedSender<Suspicion>,
    ) -> Result<(), String> {
        let started = Instant::now();
        let at = |share: f32| started + budget.mul_f32(share);
        let until = at(if self.interacts { CRAWLING } else { 1.0 });
        let lanes: &mut [Option<Spare<'_>>; WALKS_AT_ONCE] = &mut Default::default();
        lanes[0] = Some(Walk::begin(self, suspicions).await?);
        self.walk(Tier::Crawl, lanes, until, suspicions).await;
        self.known().plan_second_looks();
        // Only a new visitor shows what differs from one session to the next.
        lanes.iter_mut().flatten().for_each(|spare| spare.is_as_new = false);
        self.walk(Tier::Crawl, lanes, until, suspicions).await;
        self.known().frontier.end_crawl();
        self.walk(Tier::Survey, lanes, at(SURVEYING), suspicions).await;
        self.known().frontier.end_survey();
        self.walk(Tier::Browse, lanes, at(CRAWLING + BROWSING), suspicions).await;
        self.wait_for_cases().await;
        self.walk(Tier::Edit, lanes, at(1.0 - DESTROYING - RESERVE), suspicions).await;
        self.walk(Tier::Use, lanes, at(1.0 - DESTROYING), suspicions).await;
        if !self.known().frontier.has(Tier::Destroy) {
            self.walk(Tier::Edit, lanes, at(1.0), suspicions).await;
        }
        let time_left = at(1.0).saturating_duration_since(Instant::now());
        self.wait_for_cases().await;
        self.known().plan_destroying();
        self.walk(Tier::Destroy, &mut lanes[..2], Instant::now() + time_left, suspicions).await;
        Ok(())
    }

    /// Nothing is changed or destroyed while a case that may need it is being confirmed.
    async fn wait_for_cases(&self) {
        let holds = std::mem::take(&mut self.known().holds);
        suspicion::released(&holds).await;
    }

    /// A build that has stopped shows nothing more, and that must not read as nothing broken.
    async fn check_alive(&self) -> Result<(), String> {
        let mut twin = Twin::open(&self.sites).await.map_err(Stop::into_cause)?;
        let outcomes = twin.make(&self.sites.base.opening().steps).await;
        for (name, outcome, side) in
            [("base", outcomes.base, &twin.sides.base), ("head", outcomes.head, &twin.sides.head)]
        {
            let status = side.session.page().ok().and_then(|page| page.status);
            let cause = match (outcome.obstacle, status) {
                (Some((_, Stop::Errored(cause))), _) => cause,
                (_, Some(status)) if is_of_gateway(status) => {
                    format!("It answers with status {status}.")
                }
                _ => continue,
            };
            return Err(format!("The {name} stopped while it was explored. {cause}"));
        }
        Ok(())
    }

    /// One walk at a time in each lane, which keeps its sessions for the next.
    async fn walk<'a>(
        &'a self,
        tier: Tier,
        lanes: &mut [Option<Spare<'a>>],
        until: Instant,
        suspicions: &mpsc::UnboundedSender<Suspicion>,
    ) {
        let walks = lanes
            .iter_mut()
            .map(|spare| Box::pin(Walk::keep_walking(self, tier, until, suspicions, spare)));
        futures::future::join_all(walks).await;
    }

    /// The future ends once the sender is gone and all that it sent has been dealt with.
    fn confirmer(&self) -> (mpsc::UnboundedSender<Suspicion>, impl Future<Output = ()>) {
        let (sender, suspicions) = mpsc::unbounded::<Suspicion>();
        let confirm = move |suspicion: Suspicion| async move {
            let confirming = async {
                let _release = suspicion.hold.clone().drop_guard();
                Box::pin(confirming::confirm(&suspicion, &self.sites)).await
            };
            let follows_writes = async {
                suspicion.hold.cancelled().await;
                !self.known().writes.is_empty()
            };
            let (finding, may_rest_on_data) = tokio::join!(confirming, follows_writes);
            let mut known = self.known();
            known.unconfirmed += usize::from(finding.is_none());
            // Another move may yet show the same cause in a way that can be confirmed.
            let claims = known.claims(suspicion.is_of_bystander);
            claims.retain(|cause| finding.is_some() || !suspicion.causes.contains(cause));
            if let Some(finding) = finding {
                known.add(Confirmed {
                    finding: Finding { may_rest_on_data, ..finding },
                    causes: suspicion.causes,
                    names_amount: suspicion.rivalry.names_amount,
                    rival_writes: suspicion.rivalry.writes,
                    is_of_forgetting: suspicion.is_of_forgetting,
                });
            }
        };
        (sender, suspicions.for_each_concurrent(CONFIRMATIONS_AT_ONCE, confirm))
    }

    fn known(&self) -> MutexGuard<'_, Known> {
        self.known.lock().unwrap_or_else(PoisonError::into_inner)
    }
}
