//! Cases, with figures from their last 30 runs.

use std::num::NonZeroU32;

use axum::Json;
use axum::http::Uri;
use serde::{Deserialize, Serialize};
use utoipa::{IntoParams, ToSchema};

use super::Problem;
use super::auth::Bearer;
use super::input::{self, Segment};
use crate::accounts::{Caller, Scope};
use crate::store::{CaseListing, CaseOrder, Paged, Section, State, StoredCase};

#[derive(Serialize, ToSchema)]
#[serde(rename_all = "camelCase")]
pub(crate) struct CaseView {
    pub case_id: String,
    pub repository: String,
    pub file: String,
    pub name: String,
    pub is_on_default_branch: bool,
    /// The share of its tested runs in which a scenario both failed and passed, from 0 to 1.
    pub flakiness: f64,
    /// The median.
    pub duration_ms: u64,
    /// Newest first.
    pub history: Vec<OutcomeView>,
    /// Its steps on the default branch. A list leaves them out.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub sections: Option<Vec<Section>>,
}

#[derive(Serialize, ToSchema)]
#[serde(rename_all = "camelCase")]
pub(crate) struct OutcomeView {
    pub status: State,
    pub is_flaky: bool,
    pub duration_ms: u64,
}

#[derive(Serialize, ToSchema)]
pub(super) struct CaseList {
    cases: Vec<CaseView>,
    /// What asks for the next page, if there is one.
    next: Option<String>,
}

#[derive(Default, Deserialize, IntoParams)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
#[into_params(parameter_in = Query)]
pub(crate) struct Filter {
    pub repository: Option<String>,
    /// Part of a name or a path.
    pub search: Option<String>,
    /// `flakiest` and `slowest` leave out the cases that have no such figure.
    pub order: Option<CaseOrder>,
    /// From 1 to 100. By default 20.
    pub limit: Option<u16>,
    /// The last page's `next`.
    #[param(value_type = Option<u32>)]
    pub page: Option<NonZeroU32>,
}

/// List cases
///
/// Needs `runs:read`.
#[utoipa::path(get, path = "/cases", tag = "cases", operation_id = "listCases", params(Filter),
    responses((status = 200, description = "One page", body = CaseList)))]
pub(super) async fn list(bearer: Bearer, uri: Uri) -> Result<Json<CaseList>, Problem> {
    let Paged { items, next } = page(&bearer.with(Scope::RunsRead)?, &input::query(&uri)?).await?;
    Ok(Json(CaseList { cases: items, next }))
}

/// Get a case, with its steps
///
/// Needs `runs:read`.
#[utoipa::path(get, path = "/cases/{id}", tag = "cases", operation_id = "getCase", params(("id" = String, Path)),
    responses((status = 200, description = "The case", body = CaseView)))]
pub(super) async fn get(bearer: Bearer, id: Segment) -> Result<Json<CaseView>, Problem> {
    read(&bearer.with(Scope::RunsRead)?, &input::segment(id, "id")?).await.map(Json)
}

pub(crate) async fn page(caller: &Caller, filter: &Filter) -> Result<Paged<CaseView>, Problem> {
    let listing = CaseListing {
        projects: &caller.project_ids(filter.repository.as_deref()).await?,
        words: filter.search.as_deref().filter(|words| !words.is_empty()),
        order: filter.order.unwrap_or_default(),
        page: filter.page.map_or(1, NonZeroU32::get),
        limit: input::limit(filter.limit)?,
    };
    Ok(caller.services.store.list_cases(&listing).await?.map(view))
}

pub(crate) async fn read(caller: &Caller, id: &str) -> Result<CaseView, Problem> {
    let (case, sections) = find(caller, id).await?;
    Ok(CaseView { sections: Some(sections), ..view(case) })
}

pub(super) async fn find(caller: &Caller, id: &str) -> Result<(StoredCase, Vec<Section>), Problem> {
    let projects = caller.project_ids(None).await?;
    let found =
        caller.services.store.case(id).await?.filter(|(case, _)| projects.contains(&case.project));
    found.ok_or_else(|| Problem::not_found("id", "There is no case with that id here."))
}

fn view(case: StoredCase) -> CaseView {
    let history = case.recent.iter().map(|it| OutcomeView {
        status: it.status.into(),
        is_flaky: it.is_flaky,
        duration_ms: it.duration_ms,
    });
    CaseView {
        history: history.collect(),
        case_id: case.id,
        repository: case.repository,
        file: case.file,
        name: case.name,
        is_on_default_branch: case.is_on_default_branch,
        flakiness: case.flakiness,
        duration_ms: case.usual_ms,
        sections: None,
    }
}
