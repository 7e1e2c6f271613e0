//! A commit as a tarball, behind a link that works once and takes no token.

use std::sync::Arc;

use axum::extract::{self, Path};
use axum::http::{HeaderMap, header};

use super::auth::Access;
use super::reply::{Outcome, Reply};
use super::request::Request;
use crate::hub::Hub;
use crate::state::State;

pub(super) fn redirect(state: &mut State, request: &Request, access: &Access) -> Outcome {
    let git = &state.repo(access.repo).git;
    let commit = git.find_commit(request.parameter("ref"))?.ok_or_else(Reply::not_found)?;
    let (archive, ticket) =
        (git.archive(&commit.sha)?, format!("{}-{}", commit.sha, state.calls.len()));
    let link = format!("{}codeload/{ticket}", state.web_url);
    state.archives.insert(ticket, archive);
    Ok(Reply::redirect(&link))
}

pub(super) async fn download(
    extract::State(hub): extract::State<Arc<Hub>>,
    Path(ticket): Path<String>,
    headers: HeaderMap,
) -> Reply {
    hub.change(|state| {
        if headers.contains_key(header::AUTHORIZATION) {
            state.violations.push("a token was sent to the host of archives".to_owned());
        }
        state.archives.remove(&ticket).map_or_else(Reply::not_found, Reply::raw)
    })
}
