//! The pull request in which a conversation's tests are offered.

use anyhow::{Context, Result, ensure};
use proofrun_engine::Files;
use proofrun_github::PullRequest;
use proofrun_report::turn::{self as report, Offered};
use proofrun_spec::review::Proposal;
use proofrun_spec::{CONFIG_FILE, Suite};

use crate::requests::assets::Assets;
use crate::requests::execute::Task;
use crate::store::Offer;

/// Only a branch under this name is ever written to.
pub(crate) const BRANCHES: &str = "proofrun/tests-";

/// An open pull request of ours, which this turn goes on with.
pub(super) struct Earlier {
    pull_request: PullRequest,
    /// Its tests as they are now, since people may have changed them.
    pub files: Vec<(String, String)>,
}

impl Task<'_> {
    /// The one that this thread has led to, or else this thread itself if it is one.
    pub(super) async fn earlier_offer(&self, suite: &Suite) -> Result<Option<Earlier>> {
        let (services, project, thread) = (
            self.services,
            &self.request.project,
            self.request.thread.context("a turn has no thread")?,
        );
        let revision = &self.commission.revision;
        let is_ours = revision.base_branch.is_some()
            && revision.branch.as_ref().is_some_and(|it| it.starts_with(BRANCHES));
        let offer = services.store.last_offer(project.id(), thread).await?;
        let Some(Offer { number, paths }) =
            offer.or(is_ours.then_some(Offer { number: thread, paths: Vec::new() }))
        else {
            return Ok(None);
        };
        let pull_request = services.repository(project)?.pull_request(number).await?;
        if !pull_request.open
            || pull_request.from_fork
            || !pull_request.head_branch.starts_with(BRANCHES)
        {
            return Ok(None);
        }
        let mut files = Vec::new();
        for path in paths.into_iter().filter(|path| suite.is_test_path(path)) {
            let content =
                Assets { services, project, commit: &pull_request.head_sha }.read(&path).await;
            files.extend(
                content
                    .ok()
                    .flatten()
                    .and_then(|bytes| String::from_utf8(bytes).ok())
                    .map(|text| (path, text)),
            );
        }
        Ok(Some(Earlier { pull_request, files }))
    }

    /// The files are in the reply whatever becomes of this, so a fault here does not cost the turn.
    pub(super) async fn offer(
        &self,
        proposal: &Proposal,
        earlier: Option<Earlier>,
    ) -> (Offered, Option<Offer>) {
        if self.commission.revision.is_from_fork {
            return (
                Offered::Shown(
                    "I cannot add to a fork's branch, so here it is to copy.".to_owned(),
                ),
                None,
            );
        }
        match self.open_or_update(proposal, earlier.as_ref().map(|it| &it.pull_request)).await {
            Ok(number) => {
                let files = earlier.iter().flat_map(|it| &it.files).chain(&proposal.files);
                let paths = files
                    .map(|(path, _)| path.clone())
                    .collect::<std::collections::BTreeSet<_>>()
                    .into_iter()
                    .collect();
                (
                    if earlier.is_some() {
                        Offered::Updated(number)
                    } else {
                        Offered::Opened(number)
                    },
                    Some(Offer { number, paths }),
                )
            }
            Err(error) => (
                Offered::Shown(format!(
                    "The pull request could not be made, so here it is to copy. {error}"
                )),
                None,
            ),
        }
    }

    async fn open_or_update(
        &self,
        proposal: &Proposal,
        earlier: Option<&PullRequest>,
    ) -> Result<u64> {
        let (services, request, revision) =
            (self.services, self.request, &self.commission.revision);
        let tests = Suite::new(
            self.commission.sources.config(&services.store, &request.project).await?,
            Vec::new(),
        );
        // The last guard before GitHub, whatever the ones before it have let through.
        ensure!(
            proposal.files.iter().all(|(path, _)| path == CONFIG_FILE || tests.is_test_path(path)),
            "Only tests can be offered."
        );
        let (repository, thread) = (
            services.repository(&request.project)?,
            request.thread.context("a turn has no thread")?,
        );
        let page = services.evidence_link(&self.run.page_token);
        // A turn that is tried again finds its own branch.
        let fresh = format!("{BRANCHES}{thread}-{}", &request.id.0[request.id.0.len() - 6..]);
        let number = repository
            .propose(&proofrun_github::Proposal {
                base_branch: earlier
                    .map(|it| &it.base_branch)
                    .or(revision.branch.as_ref())
                    .context("There is no branch to add to.")?,
                branch: earlier.map_or(&fresh, |it| &it.head_branch),
                title: &report::title(proposal),
                body: &report::description(proposal, thread, revision.base_branch.is_none(), &page),
                files: &proposal.files,
            })
            .await?;
        if earlier.is_some() {
            let before = repository.issue(number).await?.body.unwrap_or_default();
            repository
                .describe_pull_request(number, &report::updated(&before, proposal, &page))
                .await?;
        }
        Ok(number)
    }
}
