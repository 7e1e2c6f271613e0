//! Secrets, of a project and of the workspace. No page holds a value.

use askama::Template;
use askama::filters::HtmlSafe;

use super::Shown;
use super::form::{Choice, Form};
use super::layout::Pager;
use super::visit::Visit;
use super::words::{self, Done};
use crate::api::Problem;
use crate::api::projects::{self, ProjectView};
use crate::api::secrets::{self, NewSecret, SecretView, Whose};

pub(super) const FORM: &str = "secret";
const PATH: &str = "settings/secrets";

#[derive(Template)]
#[template(path = "parts/secrets.html")]
pub(super) struct Secrets<'a> {
    visit: &'a Visit,
    form: Form,
    action: String,
    environments: Vec<Choice>,
    secrets: Vec<SecretView>,
    pager: Pager,
    is_open: bool,
}

impl HtmlSafe for Secrets<'_> {}

#[derive(Template)]
#[template(path = "secrets.html")]
struct Page<'a> {
    secrets: Secrets<'a>,
}

impl<'a> Secrets<'a> {
    /// With no repository, those that every project of the workspace gets.
    pub(super) async fn read(
        visit: &'a Visit,
        repository: Option<&str>,
        projects: &[ProjectView],
        is_open: bool,
    ) -> Result<Self, Problem> {
        let whose = Whose { repository: repository.map(str::to_owned), environment: None };
        let mut all = secrets::read(&visit.caller, whose).await?;
        all.retain(|secret| secret.repository.is_some() == repository.is_some());
        let named = projects.iter().flat_map(|it| &it.environments).map(|name| name.to_lowercase());
        let names = named
            .chain([proofrun_spec::PREVIEW.to_owned()])
            .collect::<std::collections::BTreeSet<_>>();
        let (secrets, pager) = visit.page_of(all);
        Ok(Self {
            form: visit
                .form(FORM, ["name", "environment", "value", "origins"].map(|name| (name, ""))),
            action: repository.map_or(PATH.to_owned(), |_| format!("{}/secrets", visit.path)),
            environments: Choice::optional(
                "Every environment",
                names.iter().map(|name| Choice::plain(name)),
            ),
            visit,
            secrets,
            pager,
            is_open,
        })
    }
}

pub(super) async fn page(visit: Visit) -> Shown {
    let projects = projects::all(&visit.caller).await?;
    visit.show(
        "Secrets",
        &Page { secrets: Secrets::read(&visit, None, &projects, visit.administers()).await? },
    )
}

pub(super) async fn store_for_workspace(visit: Visit) -> Shown {
    let stored = store(&visit, None).await;
    visit.conclude((stored, Done::SecretStored), (PATH, FORM), page).await
}

pub(super) async fn delete_for_workspace(visit: Visit) -> Shown {
    let deleted = delete(&visit, None).await;
    visit.conclude((deleted, Done::SecretDeleted), (PATH, ""), page).await
}

pub(super) async fn store(visit: &Visit, repository: Option<&str>) -> Result<SecretView, Problem> {
    let sent = &visit.sent;
    let origins = sent.raw("origins").split(|it: char| it == ',' || it.is_whitespace());
    let new = NewSecret {
        // A browser sends each line break as CRLF, and one at the end comes from copying a whole line.
        value: sent.raw("value").replace("\r\n", "\n").trim_end_matches('\n').to_owned(),
        origins: origins.filter(|it| !it.is_empty()).map(str::to_owned).collect(),
        repository: repository.map(str::to_owned),
        environment: sent.given("environment"),
    };
    secrets::store(&visit.caller, sent.raw("name"), new).await
}

pub(super) async fn delete(visit: &Visit, repository: Option<&str>) -> Result<(), Problem> {
    let whose = Whose {
        repository: repository.map(str::to_owned),
        environment: visit.sent.given("environment"),
    };
    secrets::remove(&visit.caller, visit.sent.raw("name"), whose).await
}
