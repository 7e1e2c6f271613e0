//! What has been used, and the monthly budget. Days and months are those of UTC.

use std::collections::{BTreeMap, HashMap};

use axum::Json;
use axum::http::Uri;
use chrono::{DateTime, Datelike, NaiveDate, Utc};
use serde::{Deserialize, Serialize};
use utoipa::{IntoParams, ToSchema};

use super::Problem;
use super::auth::Bearer;
use super::input::{self, Body, Paging};
use crate::accounts::{Caller, Scope};
use crate::requests::credits::KINDS;
use crate::store::{LedgerEntry, Paged, in_ledger_units};

const LARGEST_BUDGET: f64 = 1e9;

#[derive(Serialize, ToSchema)]
#[serde(rename_all = "camelCase")]
pub(crate) struct CreditsView {
    #[schema(example = "2031-03")]
    pub month: String,
    /// By the whole workspace, which is what the budget counts.
    pub used: f64,
    /// The estimates of the requests that are under way now.
    pub reserved: f64,
    pub monthly_budget: Option<f64>,
    /// Every day of the month. This and the other two lists count only the projects that the caller reaches.
    pub days: Vec<Share>,
    /// The largest first.
    pub projects: Vec<Share>,
    /// `tests`, `attribution`, `compare`, `model` and `agent`.
    pub kinds: Vec<Share>,
}

#[derive(Serialize, ToSchema)]
pub(crate) struct Share {
    pub name: String,
    pub credits: f64,
}

#[derive(Serialize, ToSchema)]
#[serde(rename_all = "camelCase")]
pub(crate) struct EntryView {
    pub id: String,
    pub repository: String,
    pub request_id: String,
    pub kind: String,
    pub credits: f64,
    pub created_at: DateTime<Utc>,
}

#[derive(Serialize, ToSchema)]
pub(super) struct Ledger {
    entries: Vec<EntryView>,
    /// What asks for the next page, if there is one.
    next: Option<String>,
}

#[derive(Default, Deserialize, IntoParams)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
#[into_params(parameter_in = Query)]
struct Period {
    /// Such as 2031-03. By default, this month.
    month: Option<String>,
}

#[derive(Deserialize, Serialize, ToSchema)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
pub(super) struct Budget {
    /// In credits. With null, there is no limit.
    monthly_budget: Option<f64>,
}

/// Get a month's use by day, project and kind
///
/// Needs `credits:read`.
#[utoipa::path(get, path = "/credits", tag = "credits", operation_id = "getCredits", params(Period),
    responses((status = 200, description = "The month", body = CreditsView)))]
pub(super) async fn get(bearer: Bearer, uri: Uri) -> Result<Json<CreditsView>, Problem> {
    let (caller, period) = (bearer.with(Scope::CreditsRead)?, input::query::<Period>(&uri)?);
    read(&caller, first_day(period.month.as_deref())?).await.map(Json)
}

/// List the ledger's entries, newest first
///
/// Needs `credits:read`.
#[utoipa::path(get, path = "/credits/ledger", tag = "credits", operation_id = "listLedger", params(Paging),
    responses((status = 200, description = "One page", body = Ledger)))]
pub(super) async fn list_ledger(bearer: Bearer, uri: Uri) -> Result<Json<Ledger>, Problem> {
    let Paged { items, next } =
        ledger(&bearer.with(Scope::CreditsRead)?, &input::query(&uri)?).await?;
    Ok(Json(Ledger { entries: items, next }))
}

/// Set the monthly budget
///
/// Needs `workspace:write`.
#[utoipa::path(put, path = "/credits/budget", tag = "credits", operation_id = "putBudget", request_body = Budget,
    responses((status = 200, description = "What is set now", body = Budget)))]
pub(super) async fn put_budget(bearer: Bearer, body: Body) -> Result<Json<Budget>, Problem> {
    let (caller, budget) = (bearer.with(Scope::WorkspaceWrite)?, input::json::<Budget>(body)?);
    set_budget(&caller, budget.monthly_budget).await.map(|()| Json(budget))
}

pub(crate) fn first_day(month: Option<&str>) -> Result<NaiveDate, Problem> {
    let month = month.map_or_else(|| Utc::now().format("%Y-%m").to_string(), str::to_owned);
    let day = format!("{month}-01")
        .parse()
        .ok()
        .filter(|day: &NaiveDate| (2000..3000).contains(&day.year()));
    day.ok_or_else(|| Problem::invalid("month", "`month` must look like 2031-03."))
}

pub(crate) async fn read(caller: &Caller, first: NaiveDate) -> Result<CreditsView, Problem> {
    let (store, workspace) = (&caller.services.store, &caller.workspace);
    let names: HashMap<i64, String> =
        caller.projects().await?.iter().map(|it| (it.id(), it.repository.to_string())).collect();
    let month = first.iter_days().take_while(|day| day.month() == first.month());
    let mut days: BTreeMap<String, f64> = month.map(|day| (day.to_string(), 0.0)).collect();
    let (mut projects, mut kinds, mut used) = (BTreeMap::new(), BTreeMap::new(), 0.0);
    for part in store.use_in_month(workspace, first).await? {
        used = in_ledger_units(used + part.credits);
        let Some(name) = names.get(&part.project) else { continue };
        for (sums, key) in
            [(&mut days, part.day), (&mut projects, name.clone()), (&mut kinds, part.kind)]
        {
            *sums.entry(key).or_insert(0.0) += part.credits;
        }
    }
    let share = |(name, credits)| Share { name, credits };
    let mut projects: Vec<Share> = projects.into_iter().map(share).collect();
    projects.sort_by(|a, b| b.credits.total_cmp(&a.credits));
    Ok(CreditsView {
        month: first.format("%Y-%m").to_string(),
        used,
        reserved: store.reserved_credits(workspace).await?,
        monthly_budget: store.workspace(workspace).await?.monthly_budget,
        days: days.into_iter().map(share).collect(),
        projects,
        kinds: KINDS
            .iter()
            .map(|&kind| share((kind.to_owned(), kinds.remove(kind).unwrap_or(0.0))))
            .collect(),
    })
}

pub(crate) async fn ledger(caller: &Caller, paging: &Paging) -> Result<Paged<EntryView>, Problem> {
    let projects = caller.project_ids(None).await?;
    let entries =
        caller.services.store.ledger(&caller.workspace, &projects, &paging.window()?).await?;
    Ok(entries.map(|LedgerEntry { id, repository, request, kind, credits, created_at }| {
        EntryView { id, repository, request_id: request, kind, credits, created_at }
    }))
}

pub(crate) async fn set_budget(caller: &Caller, budget: Option<f64>) -> Result<(), Problem> {
    caller.require_whole_workspace()?;
    if budget.is_some_and(|budget| !(0.0..=LARGEST_BUDGET).contains(&budget)) {
        return Err(Problem::invalid(
            "monthlyBudget",
            "A budget is a number of credits, from 0 to a billion.",
        ));
    }
    let mut change = caller.services.store.begin().await?;
    change.set_budget(&caller.workspace, budget).await?;
    let summary = budget.map_or("Removed the monthly budget.".to_owned(), |it| {
        format!("Set the monthly budget to {it} credits.")
    });
    caller.commit(change, None, "budget.set", summary).await
}
