//! Cases, with the flakiest and the slowest, and the page of one.

use askama::Template;
use axum::extract::Path;

use super::charts::{Bars, Columns, Mark};
use super::form::{Choice, Fields, Form};
use super::layout::Pager;
use super::runs::Table;
use super::visit::Visit;
use super::{Shown, projects, words};
use crate::accounts::Scope;
use crate::api::cases::{self, CaseView, Filter, OutcomeView};
use crate::api::{Problem, runs};
use crate::store::{CaseOrder, State};

const RANKED: u16 = 5;
const SHOWN_RUNS: u16 = 10;
const OUTCOMES_IN_ROW: usize = 15;

#[derive(Template)]
#[template(path = "cases.html")]
struct List<'a> {
    visit: &'a Visit,
    filters: Form,
    repositories: Vec<Choice>,
    orders: [Choice; 3],
    flakiest: Bars,
    slowest: Bars,
    cases: Vec<CaseView>,
    pager: Pager,
}

#[derive(Template)]
#[template(path = "case.html")]
struct One<'a> {
    case: &'a CaseView,
    source: String,
    /// The form that runs it, for someone who may.
    start: Option<String>,
    chart: Columns,
    runs: Table,
}

pub(super) async fn list(mut visit: Visit) -> Shown {
    let filter = visit.filter()?;
    let page = cases::page(&visit.caller, &filter).await?;
    let list = List {
        filters: visit.filters(["search", "repository", "order"]),
        repositories: projects::choices(&visit, "All repositories").await?,
        orders: [
            Choice::new("", "By name"),
            Choice::new("flakiest", "Flakiest first"),
            Choice::new("slowest", "Slowest first"),
        ],
        flakiest: ranking(&visit, CaseOrder::Flakiest).await?,
        slowest: ranking(&visit, CaseOrder::Slowest).await?,
        pager: visit.pager("page", page.next),
        cases: page.items,
        visit: &visit,
    };
    visit.show("Cases", &list)
}

pub(super) async fn one(visit: Visit, Path(id): Path<String>) -> Shown {
    let (caller, case) = (&visit.caller, cases::read(&visit.caller, &id).await?);
    let project = caller.project(&case.repository).await?;
    crate::api::projects::read(caller, &project).await?;
    let filter =
        runs::Filter { case_id: Some(id), limit: Some(SHOWN_RUNS), ..runs::Filter::default() };
    let mark = |it: &OutcomeView| Mark {
        tone: tone(it),
        ..Mark::new(
            words::capitalized(&tone(it).replace('_', " ")),
            it.duration_ms as f64,
            words::duration(&it.duration_ms),
        )
    };
    let start = Fields::default().with("repository", &case.repository).with("planIds", &case.name);
    let page = One {
        source: visit.services().github.page_of(
            &case.repository,
            &["blob", "HEAD"].into_iter().chain(case.file.split('/')).collect::<Vec<_>>(),
        ),
        start: (case.is_on_default_branch && visit.may_change(Scope::RunsWrite, project.id()))
            .then(|| start.after("requests/new")),
        chart: Columns {
            title: "The duration and verdict of each run",
            marks: case.history.iter().rev().map(mark).collect(),
            places: 30,
            ends: ["Oldest first".to_owned(), String::new()],
        },
        runs: Table::of(&visit, runs::page(caller, &filter).await?.items),
        case: &case,
    };
    visit.show(&case.name, &page)
}

async fn ranking(visit: &Visit, order: CaseOrder) -> Result<Bars, Problem> {
    let filter = Filter {
        repository: visit.query.given("repository"),
        order: Some(order),
        limit: Some(RANKED),
        ..Filter::default()
    };
    let mark = |case: CaseView| {
        let mark = match order {
            CaseOrder::Flakiest => Mark {
                tone: "flaky",
                ..Mark::new(case.name, case.flakiness, words::percent(&case.flakiness))
            },
            _ => Mark::new(case.name, case.duration_ms as f64, words::duration(&case.duration_ms)),
        };
        Mark { link: Some(format!("cases/{}", case.case_id)), ..mark }
    };
    Ok(Bars(cases::page(&visit.caller, &filter).await?.map(mark).items))
}

fn tone(outcome: &OutcomeView) -> &'static str {
    if outcome.is_flaky { "flaky" } else { outcome.status.name() }
}

/// Oldest first.
fn latest(case: &CaseView) -> Vec<&OutcomeView> {
    case.history.iter().take(OUTCOMES_IN_ROW).rev().collect()
}

fn passes(case: &CaseView) -> String {
    let passed = case.history.iter().filter(|it| it.status == State::Passed).count();
    format!("{passed} of {}", case.history.len())
}
