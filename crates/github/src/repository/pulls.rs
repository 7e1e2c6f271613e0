//! Pull requests.

use serde::Deserialize;

use super::Repository;
use crate::app::WithId;
use crate::error::Error;
use crate::sha::Sha;

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct PullRequest {
    pub number: u64,
    pub open: bool,
    pub head_sha: Sha,
    pub head_branch: String,
    pub base_branch: String,
    /// Whether the head is in another repository, even one that has been deleted.
    pub from_fork: bool,
}

#[derive(Deserialize)]
struct Pull {
    number: u64,
    state: String,
    head: Head,
    base: Base,
}

#[derive(Deserialize)]
struct Head {
    sha: Sha,
    #[serde(rename = "ref")]
    branch: String,
    repo: Option<WithId>,
}

#[derive(Deserialize)]
struct Base {
    #[serde(rename = "ref")]
    branch: String,
}

impl Repository {
    pub async fn pull_request(&self, number: u64) -> Result<PullRequest, Error> {
        let pull: Pull = self.get(&["pulls", &number.to_string()]).await?.json()?;
        Ok(PullRequest {
            number: pull.number,
            open: pull.state == "open",
            head_sha: pull.head.sha,
            head_branch: pull.head.branch,
            base_branch: pull.base.branch,
            from_fork: pull.head.repo.is_none_or(|head| head.id != self.reference.id),
        })
    }
}
