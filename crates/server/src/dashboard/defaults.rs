//! The form for what runs by default, and where. A project and the workspace each have one.

use std::collections::BTreeSet;

use askama::Template;
use askama::filters::HtmlSafe;
use proofrun_spec::{PREVIEW, is_production_name};

use super::form::{Choice, Form};
use super::visit::Visit;
use crate::api::Problem;
use crate::api::defaults::{self, DefaultsView};
use crate::api::projects::ProjectView;

pub(super) const FORM: &str = "defaults";

#[derive(Template)]
#[template(path = "parts/defaults.html")]
pub(super) struct Defaults {
    form: Form,
    action: String,
    subjects: Vec<Choice>,
    targets: Vec<Choice>,
    is_open: bool,
}

impl HtmlSafe for Defaults {}

impl Defaults {
    /// With no repository, the workspace's. The choices come from `projects` and `cases`.
    pub(super) async fn read(
        visit: &Visit,
        repository: Option<&str>,
        (projects, cases): (&[ProjectView], &[String]),
        is_open: bool,
    ) -> Result<Self, Problem> {
        let stored = defaults::read(&visit.caller, repository).await?;
        // One list holds plans and cases, so both cannot be chosen.
        let of_plan = stored.plan.map(|name| format!("Plan: {name}"));
        let subject = of_plan.or(stored.case.map(|name| format!("Case: {name}")));
        let plans: BTreeSet<&String> = projects.iter().flat_map(|it| &it.plans).collect();
        let subjects = plans
            .iter()
            .map(|name| format!("Plan: {name}"))
            .chain(cases.iter().map(|name| format!("Case: {name}")));
        let environments = projects.iter().flat_map(|it| &it.environments).map(String::as_str);
        let targets: BTreeSet<&str> =
            environments.filter(|name| !is_production_name(name)).chain([PREVIEW]).collect();
        let none = if repository.is_some() { "The workspace's" } else { "None" };
        let [subject, environment, url] =
            [subject, stored.environment, stored.url].map(Option::unwrap_or_default);
        Ok(Self {
            form: visit
                .form(FORM, [("subject", &subject), ("environment", &environment), ("url", &url)]),
            action: format!("{}/defaults", visit.path),
            subjects: Choice::optional(none, subjects.map(|it| Choice::plain(&it))),
            targets: Choice::optional(none, targets.into_iter().map(Choice::plain)),
            is_open,
        })
    }
}

pub(super) async fn save(visit: &Visit, repository: Option<&str>) -> Result<DefaultsView, Problem> {
    let (subject, environment, url) =
        (visit.sent.raw("subject"), visit.sent.given("environment"), visit.sent.given("url"));
    if environment.is_some() && url.is_some() {
        return Err(Problem::invalid(
            "url",
            "Choose an environment or give an address, and not both.",
        ));
    }
    let [plan, case] =
        ["Plan: ", "Case: "].map(|kind| subject.strip_prefix(kind).map(str::to_owned));
    defaults::replace(
        &visit.caller,
        DefaultsView { repository: repository.map(str::to_owned), plan, case, environment, url },
    )
    .await
}
