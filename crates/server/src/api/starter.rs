//! A pull request that gives a repository its first `proofrun.yml`.

use axum::Json;
use axum::http::StatusCode;
use proofrun_github::Proposal;
use proofrun_spec::{CONFIG_FILE, Config, FIRST_CASE, is_case_file};
use serde::{Deserialize, Serialize};
use url::Url;
use utoipa::ToSchema;

use super::auth::Bearer;
use super::input::{self, Body, Segments};
use super::{Problem, projects};
use crate::accounts::{Caller, Scope};
use crate::ids;

#[derive(Deserialize, ToSchema)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
pub(crate) struct NewStarter {
    /// Where the app runs, as the environment `staging`. With none, each pull request's preview is tested.
    pub url: Option<String>,
}

#[derive(Serialize, ToSchema)]
#[serde(rename_all = "camelCase")]
pub(crate) struct Starter {
    pub pull_request: u64,
    pub url: String,
}

/// Open a pull request with a starting `proofrun.yml`
///
/// Needs `defaults:write`. It adds a first case where there is none.
#[utoipa::path(post, path = "/projects/{owner}/{name}/starter", tag = "projects", operation_id = "openStarter", params(("owner" = String, Path), ("name" = String, Path)), request_body = NewStarter,
    responses((status = 201, description = "The pull request, which may be an earlier one with the same files", body = Starter)))]
pub(super) async fn post(
    bearer: Bearer,
    name: Segments,
    body: Body,
) -> Result<(StatusCode, Json<Starter>), Problem> {
    let (caller, new) = (bearer.with(Scope::DefaultsWrite)?, input::json(body)?);
    Ok((StatusCode::CREATED, Json(open(&caller, &input::repository(name)?, new).await?)))
}

pub(crate) async fn open(caller: &Caller, name: &str, new: NewStarter) -> Result<Starter, Problem> {
    let (services, project) = (&caller.services, caller.project(name).await?);
    caller.require_write_access(Some(project.id()))?;
    projects::require_signed_in(&project)?;
    let url = new.url.map(|text| input::public_url(caller, "url", &text)).transpose()?;
    if url.as_ref().is_some_and(|url| url.password().is_some()) {
        return Err(Problem::invalid(
            "url",
            "This address would be committed, so leave its password out.",
        ));
    }
    let repository = services.repository(&project)?;
    let base_branch = repository.default_branch().await?;
    let tip = repository.branch_head(&base_branch).await?;
    if repository.file(&tip, CONFIG_FILE).await?.is_some() {
        return Err(Problem::conflict(
            "repository",
            format!("{base_branch} has a {CONFIG_FILE} already."),
        ));
    }
    let folder = Config::default().tests_folder().to_owned();
    let has_cases =
        repository.files_under(&tip, &folder).await?.iter().any(|file| is_case_file(&file.path));
    let mut files = vec![(CONFIG_FILE.to_owned(), settings(url.as_ref(), has_cases))];
    files.extend((!has_cases).then(|| (format!("{folder}/home.md"), FIRST_CASE.to_owned())));
    let proposal = Proposal {
        base_branch: &base_branch,
        // Asking again with the same answers finds the same pull request.
        branch: &format!("proofrun/start-{}", &ids::hash(&files[0].1)[..7]),
        title: "Add Proofrun's settings",
        body: &description(services.github.handle(), url.as_ref()),
        files: &files,
    };
    let number = repository.propose(&proposal).await?;
    let mut change = services.store.begin().await?;
    change.note_starter(&project, number).await?;
    caller
        .commit(
            change,
            Some(project.id()),
            "starter.opened",
            format!("Proposed a starting {CONFIG_FILE} in #{number}."),
        )
        .await?;
    let url =
        services.github.page_of(&project.repository.to_string(), &["pull", &number.to_string()]);
    Ok(Starter { pull_request: number, url })
}

fn settings(url: Option<&Url>, has_cases: bool) -> String {
    // A JSON string is a YAML string, whatever it holds.
    let (environments, target) = match url.map(|url| serde_json::Value::from(url.as_str())) {
        Some(url) => (format!("environments:\n  staging:\n    url: {url}"), "staging"),
        None => (
            "# environments:\n#   staging:\n#     url: https://staging.example.com".to_owned(),
            "preview",
        ),
    };
    let (plans, plan) = match has_cases {
        true => ("# plans:\n#   Smoke: [Signup, Checkout]", "  # plan: Smoke"),
        false => ("plans:\n  Smoke: [Home page]", "  plan: Smoke"),
    };
    format!(
        "\
# The folder of the cases: one Markdown file each.
tests: qa

# Where the app runs.
{environments}

# Named sets of cases.
{plans}

# What runs, and where, when a comment does not say.
default:
{plan}
  environment: {target}
"
    )
}

fn description(handle: &str, url: Option<&Url>) -> String {
    let place = url.map_or("on the preview".to_owned(), |url| {
        format!("using {}", url.as_str().replace('`', "%60"))
    });
    format!(
        "\
This tells Proofrun where the tests are, and where to run them. Try it here, with a comment:

- `@{handle} help` lists what it has found.
- `@{handle} test all {place}` runs the cases in a browser.

Environments and defaults count once this is merged.
"
    )
}
