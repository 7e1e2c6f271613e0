//! The App is suspended, removed or let back in.

use anyhow::Result;

use super::Outcome;
use crate::Services;
use crate::jobs::Job;
use crate::requests::Cancellation;
use crate::store::{Listing, Project};

/// How many of a project's requests are brought up to date on GitHub when the App is back.
const MOST_REPUBLISHED: u16 = 100;

pub(super) async fn follow(
    services: &Services,
    installation: u64,
    repositories: Option<Vec<u64>>,
    is_granted: bool,
) -> Result<Outcome> {
    let store = &services.store;
    let mut projects = store.projects_of(installation).await?;
    projects.retain(|project| {
        repositories.as_ref().is_none_or(|ids| ids.contains(&project.repository.id))
    });
    let account = if is_granted { "the App has access" } else { "the App has lost access" };
    let mut outcome = Outcome::noted(account);
    for project in projects {
        store.save_project(&Project { is_reachable: is_granted, ..project.clone() }).await?;
        if !is_granted {
            let reason = "Cancelled, because the App was suspended or removed.";
            let requests = store.unfinished_requests(project.id()).await?;
            outcome.cancellation.join(Cancellation::of(store, requests, reason, |_| true).await?);
        } else if let Some(workspace) = &project.workspace {
            let listing = Listing {
                workspace,
                project: Some(project.id()),
                thread: None,
                before: None,
                limit: MOST_REPUBLISHED,
            };
            let requests = store
                .list_requests(&listing)
                .await?
                .into_iter()
                .filter(|it| it.published.is_behind);
            outcome.jobs.extend(requests.map(|request| Job::Publish { request: request.id }));
        }
    }
    Ok(outcome)
}
