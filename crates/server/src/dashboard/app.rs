//! Making the GitHub App from a manifest.

use askama::Template;
use proofrun_github::Error;

use super::visit::Visit;
use super::words::Done;
use super::{Shown, integrations};
use crate::accounts::manifest::{self, PERMISSIONS};
use crate::api::{Problem, input, members};
use crate::ids;

pub(super) const FORM: &str = "app";
/// GitHub's limit.
const LONGEST_NAME: usize = 34;

#[derive(Template)]
#[template(path = "app.html")]
struct Review {
    name: String,
    owner: Option<String>,
    webhook: String,
    action: String,
    manifest: String,
}

/// GitHub takes a manifest only from the person's own browser, so this page's form goes there.
pub(super) async fn review(visit: Visit) -> Shown {
    match Review::of(&visit) {
        Ok(review) => Visit { path: integrations::PATH.to_owned(), ..visit }
            .show("Create the GitHub App", &review),
        Err(problem) => integrations::page(visit.refused(integrations::PATH, FORM, problem)).await,
    }
}

pub(super) async fn created(visit: Visit) -> Shown {
    let stored = store(&visit).await;
    visit.conclude((stored, Done::AppCreated), (integrations::PATH, ""), integrations::page).await
}

impl Review {
    fn of(visit: &Visit) -> Result<Self, Problem> {
        require_room(visit)?;
        let (services, name) = (visit.services(), input::label("name", visit.sent.raw("name"))?);
        if name.chars().count() > LONGEST_NAME {
            return Err(Problem::invalid(
                "name",
                format!("GitHub allows {LONGEST_NAME} characters in an App's name."),
            ));
        }
        let owner = visit
            .sent
            .given("organization")
            .map(|it| members::login("organization", &it))
            .transpose()?;
        let start = owner.iter().flat_map(|owner| ["organizations", owner]);
        let mut action = services.github.site.page(start.chain(["settings", "apps", "new"]));
        action.query_pairs_mut().append_pair("state", &visit.proof_of(FORM));
        let manifest =
            manifest::of(services, &name, visit.sent.given("public").is_some()).to_string();
        Ok(Self {
            name,
            owner,
            webhook: services.link("github/webhook"),
            action: action.into(),
            manifest,
        })
    }
}

async fn store(visit: &Visit) -> Result<(), Problem> {
    require_room(visit)?;
    // Otherwise a link could give this server an App that someone else controls.
    if ids::hash(visit.query.raw("state")) != ids::hash(&visit.proof_of(FORM)) {
        return Err(Problem::forbidden(
            "That App was not begun in this session, so it was not taken. Create one from this page.",
        ));
    }
    let services = visit.services();
    let registration = match services.github.site.finish_registration(visit.query.raw("code")).await
    {
        Err(Error::NotFound | Error::Invalid { .. }) => {
            return Err(Problem::invalid(
                "code",
                "GitHub hands an App over once, within an hour. Delete that App there, and create another.",
            ));
        }
        found => found?,
    };
    let mut change = services.store.begin().await?;
    if !services.store_app(&mut change, &registration).await? {
        return Err(has_one());
    }
    visit
        .caller
        .commit(change, None, "app.created", format!("Created the GitHub App {}.", registration.id))
        .await?;
    Ok(services.adopt_app().await.map(drop)?)
}

fn require_room(visit: &Visit) -> Result<(), Problem> {
    match visit.services().github.credentials() {
        Some(_) => Err(has_one()),
        None if visit.caller.workspace.is_first() => Ok(()),
        None => Err(Problem::forbidden(
            "The App is the whole server's, so it is made in the first workspace.",
        )),
    }
}

fn has_one() -> Problem {
    Problem::conflict("app", "This server has a GitHub App already.")
}
