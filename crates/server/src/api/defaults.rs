//! What runs, and where, when neither the command nor `proofrun.yml` says.

use axum::Json;
use axum::http::Uri;
use proofrun_spec::{Defaults, Selector, TargetChoice, is_production_name};
use serde::{Deserialize, Serialize};

use utoipa::{IntoParams, ToSchema};

use super::auth::Bearer;
use super::input::{self, Body};
use super::problem::Problem;
use crate::accounts::{Caller, Scope};

#[derive(Default, Deserialize, Serialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub(crate) struct DefaultsView {
    /// With none, they are the workspace's.
    pub repository: Option<String>,
    /// This or `case`.
    pub plan: Option<String>,
    pub case: Option<String>,
    /// This or `url`.
    pub environment: Option<String>,
    pub url: Option<String>,
}

#[derive(Deserialize, IntoParams)]
#[serde(deny_unknown_fields)]
#[into_params(parameter_in = Query)]
struct Whose {
    /// With none, the workspace's.
    repository: Option<String>,
}

/// Get the defaults
///
/// Needs `defaults:read`.
#[utoipa::path(get, path = "/defaults", tag = "defaults", operation_id = "getDefaults", params(Whose),
    responses((status = 200, description = "What is set", body = DefaultsView)))]
pub(super) async fn get(bearer: Bearer, uri: Uri) -> Result<Json<DefaultsView>, Problem> {
    let (caller, whose) = (bearer.with(Scope::DefaultsRead)?, input::query::<Whose>(&uri)?);
    read(&caller, whose.repository.as_deref()).await.map(Json)
}

/// Replace the defaults
///
/// Needs `defaults:write`. What is left out is unset.
#[utoipa::path(put, path = "/defaults", tag = "defaults", operation_id = "putDefaults", request_body = DefaultsView,
    responses((status = 200, description = "What is set now", body = DefaultsView)))]
pub(super) async fn put(
    bearer: Bearer,
    uri: Uri,
    body: Body,
) -> Result<Json<DefaultsView>, Problem> {
    let (caller, new) = (bearer.with(Scope::DefaultsWrite)?, input::json::<DefaultsView>(body)?);
    if uri.query().is_some_and(|query| !query.is_empty()) {
        return Err(Problem::invalid(
            "repository",
            "This route takes no query. Name the repository in the body.",
        ));
    }
    replace(&caller, new).await.map(Json)
}

pub(crate) async fn read(
    caller: &Caller,
    repository: Option<&str>,
) -> Result<DefaultsView, Problem> {
    let project = caller.owner(repository).await?;
    let defaults = caller.services.store.defaults(&caller.workspace, project).await?;
    Ok(view(caller.name_of(project).await?, defaults))
}

pub(crate) async fn replace(caller: &Caller, new: DefaultsView) -> Result<DefaultsView, Problem> {
    let selector = match (&new.plan, &new.case) {
        (Some(_), Some(_)) => {
            return Err(Problem::invalid("case", "Give either `plan` or `case`."));
        }
        (Some(plan), None) => Some(Selector::Plan(input::label("plan", plan)?)),
        (None, Some(case)) => Some(Selector::Case(input::label("case", case)?)),
        (None, None) => None,
    };
    let target = match (&new.environment, new.url) {
        (Some(_), Some(_)) => {
            return Err(Problem::invalid("url", "Give either `environment` or `url`."));
        }
        (Some(name), None) if is_production_name(name) => {
            return Err(Problem::invalid(
                "environment",
                "Production is used only when a command names it, so it cannot be a default.",
            ));
        }
        (Some(name), None) => Some(TargetChoice::Environment(input::label("environment", name)?)),
        (None, Some(url)) => {
            input::public_url(caller, "url", &url)?;
            Some(TargetChoice::Url { url, environment: None })
        }
        (None, None) => None,
    };
    let (project, defaults) =
        (caller.owner_to_change(new.repository.as_deref()).await?, Defaults { selector, target });
    let what = defaults.selector.as_ref().map_or("nothing".to_owned(), Selector::to_string);
    let place = match &defaults.target {
        Some(TargetChoice::Environment(name)) => name,
        // An address may hold a password.
        Some(TargetChoice::Url { .. }) => "an address",
        None => "no target",
    };
    let mut change = caller.services.store.begin().await?;
    change.save_defaults(&caller.workspace, project, &defaults).await?;
    caller
        .commit(change, project, "defaults.set", format!("Set the default to {what} on {place}."))
        .await?;
    Ok(view(caller.name_of(project).await?, defaults))
}

fn view(repository: Option<String>, defaults: Defaults) -> DefaultsView {
    let mut view = DefaultsView { repository, ..DefaultsView::default() };
    match defaults.selector {
        Some(Selector::Plan(name)) => view.plan = Some(name),
        Some(Selector::Case(name)) => view.case = Some(name),
        _ => {}
    }
    match defaults.target {
        Some(TargetChoice::Environment(name)) => view.environment = Some(name),
        Some(TargetChoice::Url { url, .. }) => view.url = Some(url),
        None => {}
    }
    view
}
