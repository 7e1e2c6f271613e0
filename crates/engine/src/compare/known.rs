//! What the walks have learnt, changed and found so far.

use std::collections::HashMap;
use std::path::Path;

use proofrun_spec::findings::Finding;
use proofrun_spec::step::Step;
use tokio_util::sync::CancellationToken;

use super::atlas::Atlas;
use super::frontier::Frontier;
use super::gauging::Gauge;

#[derive(Default)]
pub(super) struct Known {
    pub atlas: Atlas,
    pub frontier: Frontier,
    /// Those of every symptom so far, so that one cause gives one finding.
    pub causes: Vec<String>,
    /// Those that only a bystander has seen. The walk that has changed the record may yet have a better case.
    pub causes_seen_by_others: Vec<String>,
    /// Those of the suspicions so far.
    pub holds: Vec<CancellationToken>,
    pub gauges: Vec<Gauge>,
    pub writes: Vec<Write>,
    /// How many of them there had been when each page was last seen whole.
    pub whole_at: HashMap<String, usize>,
    /// How often a walk has made another's writes again, on its way to a state.
    pub rewrites: usize,
    /// With nothing broken, one build has stored what the other has not.
    pub has_unlike_data: bool,
    /// A change that only the browser keeps has outlasted the loading of a page there.
    pub has_head_remembered: bool,
    pub walks: usize,
    pub busy_walks: usize,
    pub actions: usize,
    pub unconfirmed: usize,
    pub findings: Vec<Confirmed>,
}

pub(super) struct Confirmed {
    pub finding: Finding,
    pub causes: Vec<String>,
    /// Other walks may have had a part in an amount that its case expects.
    pub names_amount: bool,
    /// Those of other walks that would explain it, if they turn out to have parted the builds.
    pub rival_writes: Vec<usize>,
    /// The head has lost a change that only the browser would keep.
    pub is_of_forgetting: bool,
}

impl Known {
    /// One cause gives one finding, and two cases of one name could not be run.
    pub(super) fn add(&mut self, new: Confirmed) {
        let title = new.finding.title.to_lowercase();
        let is_like = |it: &Confirmed| {
            it.finding.title.to_lowercase() == title
                || it.causes.iter().any(|it| new.causes.contains(it))
        };
        if !self.findings.iter().any(is_like) {
            self.causes.extend(new.causes.clone());
            self.findings.push(new);
        }
    }

    pub(super) fn claims(&mut self, is_of_bystander: bool) -> &mut Vec<String> {
        if is_of_bystander { &mut self.causes_seen_by_others } else { &mut self.causes }
    }

    pub(super) fn plan_second_looks(&mut self) {
        self.frontier.plan_second_looks(&self.atlas.samples());
    }

    pub(super) fn plan_destroying(&mut self) {
        let is_edited =
            |page: &str| self.writes.iter().any(|it| Path::new(&it.page).starts_with(page));
        self.frontier.put_off(is_edited);
    }

    /// A write may turn out to have failed only after another walk has seen what follows from that.
    pub(super) fn drop_explained_findings(&mut self) {
        let is_explained =
            |found: &Confirmed| found.rival_writes.iter().any(|&it| self.writes[it].has_parted);
        let explained = self.findings.iter().filter(|it| is_explained(it)).count();
        if explained < self.findings.len() {
            self.findings.retain(|it| !is_explained(it));
            self.unconfirmed += explained;
        }
    }

    /// A head that has kept nothing on any page has one fault.
    pub(super) fn merge_forgettings(&mut self) {
        let mut forgettings = 0;
        self.findings.retain(|it| {
            forgettings += usize::from(it.is_of_forgetting);
            self.has_head_remembered || !it.is_of_forgetting || forgettings == 1
        });
    }

    /// Whether this walk has asked both builds for the same changes, and for at least one.
    pub(super) fn have_both_written(&self, walk: usize) -> bool {
        let mut own = self.writes.iter().filter(|it| it.walk == walk).peekable();
        own.peek().is_some() && own.all(|it| !it.has_parted)
    }

    pub(super) fn note_parted(&mut self, walk: usize) {
        self.writes.iter_mut().filter(|it| it.walk == walk).for_each(|it| it.has_parted = true);
    }
}

/// A change that the base was asked for.
#[derive(Clone)]
pub(super) struct Write {
    pub path: String,
    /// That of its move.
    pub name: String,
    pub has_entered_number: bool,
    /// The page from which it was asked.
    pub page: String,
    /// The words around it, which name the records that it may have changed.
    pub subject: String,
    /// The steps by which its walk came to it.
    pub way: Vec<Step>,
    pub walk: usize,
    /// The head has not made the same change.
    pub has_parted: bool,
    /// A crash has been put down to it.
    pub is_blamed: bool,
}

impl Write {
    pub(super) fn is_about(&self, record: &str) -> bool {
        self.subject.contains(record)
    }
}
