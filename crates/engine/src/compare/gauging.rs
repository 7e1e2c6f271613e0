//! Amounts in data that all visitors share. What one comes to depends on all that has been explored, and how far a change moves it does not.

use std::collections::HashSet;
use std::ops::Range;
use std::time::Duration;

use proofrun_spec::findings::Finding;
use proofrun_spec::step::{Action, Command, Locator, Property, Step};
use tokio::time::Instant;

use super::confirming;
use super::moves::Move;
use super::suspicion::{Suspicion, before_and_after};
use super::symptoms::Reading;
use super::twin::{Both, Twin};
use super::walk::states_new_charge;
use super::{Confirmed, Explorer, MOST_FINDINGS, Write};
use crate::amount::Amount;
use crate::sight::shapes;

const MOST_SUSPECTS: usize = 5;
const MOST_RECORDS: usize = 5;

/// An amount that the builds have come to disagree on.
pub(super) struct Gauge {
    pub address: String,
    pub label: String,
    /// Its last number is the amount.
    pub element: Locator,
    /// That which saw it.
    pub walk: usize,
    /// The writes since its page was last alike on both.
    pub recent: Range<usize>,
    pub causes: Vec<String>,
}

impl Twin<'_> {
    /// The first way to name the amount that gives it on both of the pages that show now.
    pub(super) async fn element_for(&mut self, reading: &Reading) -> Option<Locator> {
        for locator in &reading.locators {
            if self.amounts_in(locator).await == Some(reading.amounts) {
                return Some(locator.clone());
            }
        }
        None
    }

    async fn amounts_in(&mut self, element: &Locator) -> Option<Both<Amount>> {
        let Both { base, head } = &mut self.sides;
        let (base, head) = tokio::join!(base.text_of(element), head.text_of(element));
        Some(Both { base: Amount::last_in(&base?)?, head: Amount::last_in(&head?)? })
    }

    async fn read(&mut self, gauge: &Gauge) -> Option<Both<Amount>> {
        self.make(&Move::revisit(&gauge.address).steps).await;
        self.amounts_in(&gauge.element).await
    }

    /// `None` unless both builds take the change, on the same terms.
    async fn shifts_by(&mut self, change: &Write, gauge: &Gauge) -> Option<Both<Amount>> {
        let before = self.read(gauge).await?;
        let outcomes = self.make(&change.way).await;
        let is_taken = outcomes.each(|it| it.obstacle.is_none() && !it.writes().is_empty());
        if !(is_taken.base && is_taken.head) || states_new_charge(&outcomes) {
            return None;
        }
        let after = self.read(gauge).await?;
        Some(Both { base: after.base - before.base, head: after.head - before.head })
    }
}

impl Explorer<'_> {
    /// For when nothing else writes. What it finds replaces a case that names the amount itself, which a fresh app may not have.
    pub(super) async fn check_gauges(&self, limit: Duration) {
        let until = Instant::now() + limit;
        let mut gauges = std::mem::take(&mut self.known().gauges);
        gauges.dedup_by(|later, it| (&later.address, &later.element) == (&it.address, &it.element));
        for gauge in gauges {
            let is_like = |it: &Confirmed| it.causes.iter().any(|it| gauge.causes.contains(it));
            let is_open = {
                let known = self.known();
                !(known.atlas.prices_differ
                    || known.atlas.records_differ()
                    || known.atlas.has_new_price_rule())
                    && known.findings.len() < MOST_FINDINGS
                    && known.findings.iter().all(|it| it.names_amount || !is_like(it))
            };
            if is_open && let Some(finding) = self.check(&gauge, until).await {
                let mut known = self.known();
                let replaced = known.findings.extract_if(.., |it| is_like(it)).count();
                known.unconfirmed = known.unconfirmed.saturating_sub(usize::from(replaced == 0));
                known.add(Confirmed {
                    finding: Finding { may_rest_on_data: true, ..finding },
                    causes: gauge.causes,
                    names_amount: false,
                    rival_writes: Vec::new(),
                    is_of_forgetting: false,
                });
            }
        }
    }

    async fn check(&self, gauge: &Gauge, until: Instant) -> Option<Finding> {
        let suspects = gauge.suspects(&self.known().writes);
        for change in suspects.iter().take_while(|_| Instant::now() < until) {
            let mut twin = Twin::open(&self.sites).await.ok()?;
            // Otherwise it is each visitor's own, or has been set right since.
            twin.read(gauge).await.filter(|it| !it.agree())?;
            let Some(change) = &self.on_fresh_record(change, gauge, &mut twin).await else {
                continue;
            };
            if let Some(shifts) = twin.shifts_by(change, gauge).await.filter(|it| !it.agree()) {
                let Gauge { label, address, .. } = gauge;
                let title = format!(
                    "After {}, \"{label}\" on {address} no longer changes by {}",
                    change.name, shifts.base
                );
                let suspicion = Suspicion::of_case(title, gauge.case(change, shifts.base));
                if let Some(finding) = confirming::confirm(&suspicion, &self.sites).await {
                    return Some(finding);
                }
            }
        }
        None
    }

    /// An amount may count a record by its state. Where exploring has altered that, the change is made on another record.
    async fn on_fresh_record(
        &self,
        change: &Write,
        gauge: &Gauge,
        twin: &mut Twin<'_>,
    ) -> Option<Write> {
        let [Step { command: Command::Act(Action::GoTo(own)), .. }, rest @ ..] = &change.way[..]
        else {
            return Some(change.clone());
        };
        let addresses: Vec<String> = {
            let atlas = &self.known().atlas;
            let has_label =
                |page: &str| atlas.had_at_first(page, |it| it.starts_with(&gauge.label));
            let is_title = |(place, text): &(String, String)| {
                place.starts_with("h1") && text.starts_with(&gauge.label)
            };
            let page = atlas.page(own).filter(|_| atlas.slugs.shape(own).contains('*'));
            // An account's own balance is its own in any state.
            if page.is_none_or(|it| !it.was_untouched || it.pieces.base.iter().any(is_title)) {
                return Some(change.clone());
            }
            let mut others = atlas.siblings_of(own);
            others.retain(|it| atlas.has_untouched(it));
            others.sort_by_key(|it| !has_label(it));
            [own.as_str()].into_iter().chain(others).take(MOST_RECORDS).map(str::to_owned).collect()
        };
        for address in addresses {
            let scene = twin.make(&Move::revisit(&address).steps).await.base.scene?;
            if !self.known().atlas.page(&address)?.is_altered_on_base(&scene) {
                let way = [&Move::visit(&address).steps, rest].concat();
                return Some(Write { way, ..change.clone() });
            }
        }
        None
    }
}

impl Gauge {
    /// The likeliest first. The walk's own way may not work twice, where another to the same request does.
    fn suspects(&self, writes: &[Write]) -> Vec<Write> {
        let own = writes[..self.recent.end].iter().rfind(|it| it.walk == self.walk);
        let path = |it: &Write| shapes::path_shape(&it.path);
        let alike =
            writes.iter().filter(|it| own.map(path) == Some(path(it)) && it.walk != self.walk);
        let shortest = alike.min_by_key(|it| it.way.len());
        // Those that have parted the builds in sight of their walks have been told of.
        let recent = writes[self.recent.clone()].iter().rev();
        let others = recent.filter(|it| !(it.has_parted || it.is_blamed) && it.walk != self.walk);
        let of_record = writes.iter().rev().filter(|it| it.is_about(&self.label));
        let mut names = HashSet::new();
        let others = of_record.chain(others).filter(|it| names.insert(&it.name));
        let mut suspects: Vec<&Write> = own.into_iter().chain(shortest).chain(others).collect();
        suspects.sort_by_key(|it| (!it.is_about(&self.label), !it.has_entered_number));
        suspects.dedup_by_key(|it| &it.way);
        suspects.into_iter().take(MOST_SUSPECTS).cloned().collect()
    }

    fn case(&self, change: &Write, shift: Amount) -> Vec<Step> {
        let (by, is_more) = (shift.size().to_string(), shift >= Amount::default());
        let moved = |than| (false, Property::Differs { by, is_more, than });
        let [remember, ending] = before_and_after(&self.element, "\0", moved);
        let opening = Move::visit(&self.address).steps;
        let way = change.way.strip_prefix(&opening[..]).unwrap_or(&change.way);
        [&opening, &[remember][..], way, &Move::revisit(&self.address).steps, &[ending]].concat()
    }
}
