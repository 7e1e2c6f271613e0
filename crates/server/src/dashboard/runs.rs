//! The list of runs, and the table of them that other pages have too.

use askama::Template;
use askama::filters::HtmlSafe;

use super::form::{Choice, Form};
use super::layout::Pager;
use super::visit::Visit;
use super::{Shown, projects, words};
use crate::api::cases;
use crate::api::runs::{self, Filter, RunSummary};
use crate::store::State;

#[derive(Template)]
#[template(path = "runs.html")]
struct List<'a> {
    visit: &'a Visit,
    filters: Form,
    repositories: Vec<Choice>,
    statuses: Vec<Choice>,
    /// The one that the list is narrowed to, if any.
    cases: Vec<Choice>,
    runs: Table,
    pager: Pager,
}

#[derive(Template)]
#[template(path = "parts/runs.html")]
pub(super) struct Table {
    pub rows: Vec<RunSummary>,
    names_requests: bool,
}

impl HtmlSafe for Table {}

pub(super) async fn list(mut visit: Visit) -> Shown {
    let filter: Filter = visit.filter()?;
    let (page, mut cases) = (runs::page(&visit.caller, &filter).await?, Vec::new());
    if let Some(id) = &filter.case_id {
        cases = Choice::optional(
            "All cases",
            [Choice::new(id, cases::read(&visit.caller, id).await?.name)],
        );
    }
    let list = List {
        filters: visit.filters(["repository", "status", "caseId"]),
        repositories: projects::choices(&visit, "All repositories").await?,
        statuses: statuses(&[]),
        cases,
        pager: visit.pager("before", page.next),
        runs: Table::of(&visit, page.items),
        visit: &visit,
    };
    visit.show("Runs", &list)
}

/// Those that a run can have, and `more`.
pub(super) fn statuses(more: &[State]) -> Vec<Choice> {
    use State::{Cancelled, Errored, Failed, Passed, Queued, Running, Skipped, TimedOut};
    let of_runs = [Queued, Running, Passed, Failed, Errored, TimedOut, Cancelled, Skipped];
    Choice::optional(
        "Any status",
        of_runs.iter().chain(more).map(|it| Choice::new(it.name(), words::label(it))),
    )
}

impl Table {
    pub(super) fn of(visit: &Visit, mut rows: Vec<RunSummary>) -> Self {
        // The session's cookie is for whichever name the server was reached by.
        for row in &mut rows {
            row.evidence_url =
                row.evidence_url.replacen(visit.services().public_url.as_str(), "", 1);
        }
        Self { rows, names_requests: true }
    }

    pub(super) fn of_request(visit: &Visit, rows: Vec<RunSummary>) -> Self {
        Self { names_requests: false, ..Self::of(visit, rows) }
    }

    pub(super) fn is_moving(&self) -> bool {
        self.rows.iter().any(|row| row.status.is_unfinished())
    }
}
