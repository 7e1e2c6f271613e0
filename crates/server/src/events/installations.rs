//! The App is suspended, removed or let back in.

use anyhow::Result;

use super::Outcome;
use crate::Services;
use crate::jobs::Job;
use crate::requests::Cancellation;

/// Deliveries come in any order, so GitHub is asked how things are now.
pub(super) async fn follow(
    services: &Services,
    installation: u64,
    repositories: Option<Vec<u64>>,
) -> Result<Outcome> {
    let (store, app) = (&services.store, services.github.app()?);
    let mut projects = store.projects_within_reach_of(installation).await?;
    projects.retain(|project| {
        repositories.as_ref().is_none_or(|ids| ids.contains(&project.repository.id))
    });
    let mut outcome = Outcome::noted("followed a change to the App's access");
    outcome.jobs.push(Job::Discover { installation: Some(installation) });
    outcome.changes_access = true;
    for project in projects {
        let present = app.active_installation_of(&project.repository).await?;
        let project = match present {
            Some(installation) => services.admit(&project.repository, installation).await?,
            None => store.save_project(&project.repository, project.installation, false).await?,
        };
        if !project.is_reachable {
            let reason = "Cancelled, because the App was suspended or removed.";
            let requests = store.unfinished_requests(project.id()).await?;
            outcome.cancellation.join(Cancellation::of(store, requests, reason, |_| true).await?);
        }
    }
    Ok(outcome)
}
