//! One repository, as the App sees it. Each submodule adds a family of endpoints.

mod checks;
mod collaborators;
mod comments;
mod git;
mod pulls;

use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};
use url::Url;

pub use self::checks::{CheckRun, CheckState, Conclusion};
pub use self::git::TreeFile;
pub use self::pulls::PullRequest;
use crate::app::App;
use crate::error::Error;
use crate::http::{Request, Response};
use crate::tokens::Scope;

const PAGE_SIZE: &str = "100";
/// Ends a list whose pages go round in a circle.
const MOST_PAGES: usize = 200;

/// Names a repository. Only the id survives a rename; GitHub redirects from the old name.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct RepositoryRef {
    pub id: u64,
    pub owner: String,
    pub name: String,
}

/// A repository's endpoints, called with a token that opens no other repository.
#[derive(Clone, Debug)]
pub struct Repository {
    app: App,
    installation: u64,
    reference: RepositoryRef,
}

/// A list that is read one page at a time.
struct Pages<'a> {
    repository: &'a Repository,
    next: Option<Request>,
    pages_read: usize,
}

impl Repository {
    pub(crate) fn new(app: App, installation: u64, reference: RepositoryRef) -> Self {
        Self { app, installation, reference }
    }

    /// The address of a path under `/repos/OWNER/NAME`.
    fn url(&self, segments: &[&str]) -> Result<Url, Error> {
        let RepositoryRef { owner, name, .. } = &self.reference;
        self.app.url(["repos", owner, name].iter().chain(segments).copied())
    }

    async fn send(&self, request: Request) -> Result<Response, Error> {
        let scope = Scope { installation: self.installation, repository: self.reference.id };
        self.app.send_as_installation(&request, scope).await
    }

    async fn get(&self, segments: &[&str]) -> Result<Response, Error> {
        self.send(Request::get(self.url(segments)?)).await
    }

    fn pages(&self, first: Request) -> Pages<'_> {
        Pages { repository: self, next: Some(first.query("per_page", PAGE_SIZE)), pages_read: 0 }
    }
}

impl Pages<'_> {
    async fn next<T: DeserializeOwned>(&mut self) -> Result<Option<T>, Error> {
        let Some(request) = self.next.take() else {
            return Ok(None);
        };
        let response = self.repository.send(request).await?;
        self.pages_read += 1;
        self.next = response.next_page()?.map(Request::get);
        if self.next.is_some() && self.pages_read == MOST_PAGES {
            return Err(response.too_large(format!("the list has more than {MOST_PAGES} pages")));
        }
        response.json().map(Some)
    }
}
