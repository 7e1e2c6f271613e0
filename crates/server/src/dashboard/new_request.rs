//! Starting a request from a form.

use askama::Template;
use proofrun_spec::PREVIEW;

use super::Shown;
use super::form::{Choice, Fields, Form};
use super::visit::Visit;
use crate::accounts::Scope;
use crate::api::submission::{self, NewRequest};
use crate::api::{Problem, projects};
use crate::ids;

const PATH: &str = "requests/new";

/// What can be run depends on the repository, so that is asked first.
#[derive(Template)]
#[template(path = "choose_repository.html")]
struct First {
    form: Form,
    repositories: Vec<Choice>,
}

#[derive(Template)]
#[template(path = "new_request.html")]
struct Second {
    form: Form,
    repository: String,
    has_others: bool,
    once: String,
    subjects: Vec<Choice>,
    targets: Vec<Choice>,
}

pub(super) async fn page(visit: Visit) -> Shown {
    let mut open = visit.caller.projects().await?;
    open.retain(|it| {
        it.is_signed_in && it.is_reachable && visit.may_change(Scope::RunsWrite, it.id())
    });
    let project = match (visit.query.given("repository"), &open[..]) {
        (Some(name), _) => visit.caller.project(&name).await?,
        (None, [only]) => only.clone(),
        (None, _) => {
            let repositories =
                open.iter().map(|it| Choice::plain(&it.repository.to_string())).collect();
            return visit
                .show("New request", &First { form: visit.filters(["repository"]), repositories });
        }
    };
    let view = projects::read(&visit.caller, &project).await?;
    let plans = view.plans.iter().map(|name| Choice::new(name, format!("Plan: {name}")));
    let cases = visit.services().store.case_names(&project).await?;
    let cases = cases.iter().map(|name| Choice::new(name, format!("Case: {name}")));
    let environments =
        view.environments.iter().filter(|name| *name != PREVIEW).map(|name| Choice::plain(name));
    let fields = ["planIds", "environmentSlugs", "urls", "pullRequest", "ref"];
    let page = Second {
        form: visit.form("request", fields.map(|name| (name, visit.query.raw(name)))),
        subjects: Choice::optional(
            "The default",
            [Choice::new("all", "All cases")].into_iter().chain(plans).chain(cases),
        ),
        targets: Choice::optional(
            "The default",
            environments.chain([Choice::new(PREVIEW, "The commit's preview")]),
        ),
        repository: view.repository,
        has_others: open.len() > 1,
        once: ids::token(),
    };
    visit.show("New request", &page)
}

pub(super) async fn submit(visit: Visit) -> Shown {
    // A second click sends the same form, and so finds the same request.
    let key = format!("form:{}", ids::hash(&visit.sent.encoded()));
    let submitted =
        async { submission::submit(&visit.caller, Some(&key), &request_in(&visit.sent)?).await };
    match submitted.await {
        Ok(id) => visit.go(&format!("requests/{id}")),
        Err(problem) => {
            let query = Fields::default().with("repository", visit.sent.raw("repository"));
            page(Visit { query, ..visit.refused(PATH, "request", problem) }).await
        }
    }
}

fn request_in(sent: &Fields) -> Result<NewRequest, Problem> {
    let list = |name| sent.given(name).map(|value| vec![value]);
    if sent.given("pullRequest").is_some() && sent.given("ref").is_some() {
        return Err(Problem::invalid("ref", "Give a pull request or a branch, and not both."));
    }
    Ok(NewRequest {
        repository: sent.raw("repository").to_owned(),
        pull_request: sent.number("pullRequest", "42")?,
        reference: sent.given("ref"),
        plan_ids: list("planIds"),
        environment_slugs: list("environmentSlugs"),
        urls: list("urls"),
        ..NewRequest::default()
    })
}
