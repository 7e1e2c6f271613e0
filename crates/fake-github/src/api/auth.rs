//! Who is calling, and what they may reach.

use super::reply::{Outcome, Reply};
use super::request::Request;
use crate::state::{Account, Grant, Level, Repo, RepoKey, State, Token};

/// A permission at a level, such as `("checks", Write)`.
pub(super) type Need = (&'static str, Level);

/// A live installation token, and a repository that it reaches.
pub(super) struct Access {
    pub(super) repo: RepoKey,
    token: Token,
}

impl Access {
    pub(super) fn installation_id(&self) -> u64 {
        self.token.installation_id
    }

    pub(super) fn login(&self) -> &str {
        &self.token.login
    }

    pub(super) fn require_one_of(&self, state: &State, needs: &[Need]) -> Outcome<()> {
        let suffices = |grant| needs.iter().any(|(name, level)| covers(grant, name, *level));
        if suffices(&self.token.grant) {
            return Ok(());
        }
        let accepted: Vec<_> = needs.iter().map(describe).collect();
        let accepted = accepted.join("; ");
        let refusal = Reply::error(403, "Resource not accessible by integration")
            .with_header("x-accepted-github-permissions", &accepted);
        // What an owner withholds is not the client's fault. What it left out of its token is.
        if self.login() == state.app.bot_login()
            && suffices(&state.installations[&self.installation_id()].grant)
        {
            return Err(refusal.with_violation(format!("the token was made without {accepted}")));
        }
        Err(refusal)
    }
}

pub(super) fn covers(grant: &Grant, name: &str, level: Level) -> bool {
    grant.get(name).is_some_and(|granted| *granted >= level)
}

pub(super) fn authenticate_app(state: &State, request: &Request) -> Outcome<()> {
    let jwt = credential(request, &["bearer"])?;
    let verified = state.app.verify_jwt(jwt);
    verified.map_err(|error| Reply::breach(401, &error.to_string()))
}

pub(super) fn authenticate_person(state: &State, request: &Request) -> Outcome<Account> {
    let refusal = || Reply::error(401, "Bad credentials");
    let issued = state.people.tokens.get(credential(request, &["bearer", "token"])?);
    let issued =
        issued.ok_or_else(|| refusal().with_violation("the credential is no person's token"))?;
    issued.clone().ok_or_else(refusal)
}

pub(super) fn live_token<'a>(state: &'a State, request: &Request) -> Outcome<&'a Token> {
    let Some(token) = state.tokens.get(credential(request, &["bearer", "token"])?) else {
        return Err(Reply::error(401, "Bad credentials")
            .with_violation("the credential is not an installation token that was issued here"));
    };
    if token.expires_at <= state.clock.now() {
        return Err(Reply::error(401, "Bad credentials"));
    }

    if state.installations[&token.installation_id].is_suspended {
        return Err(Reply::error(403, "This installation has been suspended"));
    }

    Ok(token)
}

impl Token {
    pub(super) fn reaches(&self, repo: &Repo) -> bool {
        repo.is_installed
            && repo.installation_id == self.installation_id
            && self.repository_ids.as_ref().is_none_or(|ids| ids.contains(&repo.id))
    }
}

pub(super) fn authorize(state: &State, request: &Request, needs: &[Need]) -> Outcome<Access> {
    let (token, key) = (live_token(state, request)?, named_repo(state, request)?);
    if !token.reaches(state.repo(key)) {
        return Err(Reply::not_found());
    }

    let access = Access { repo: key, token: token.clone() };
    access.require_one_of(state, needs)?;
    Ok(access)
}

pub(super) fn named_repo(state: &State, request: &Request) -> Outcome<RepoKey> {
    let (owner, name) = (request.parameter("owner"), request.parameter("repo"));
    state.find_repo(owner, name).ok_or_else(|| {
        let former = format!("{owner}/{name}");
        let Some(repo) = state.repos.iter().find(|repo| repo.former_names.contains(&former)) else {
            return Reply::not_found();
        };
        let query = url::form_urlencoded::Serializer::new(String::new())
            .extend_pairs(&request.query)
            .finish();
        let path = request.path.replacen(&former, &repo.full_name(), 1);
        Reply::error(if request.method == "GET" { 301 } else { 307 }, "Moved Permanently")
            .with_header("location", format!("{}{path}?{query}", crate::payloads::api_root(state)))
    })
}

fn credential<'a>(request: &'a Request, schemes: &[&str]) -> Outcome<&'a str> {
    request
        .header("authorization")
        .and_then(|value| value.split_once(' '))
        .filter(|(scheme, _)| schemes.contains(&scheme.to_lowercase().as_str()))
        .map(|(_, credential)| credential)
        .ok_or_else(|| Reply::breach(401, "Requires authentication with a Bearer credential"))
}

fn describe((name, level): &Need) -> String {
    let level = match level {
        Level::Read => "read",
        Level::Write => "write",
        Level::Admin => "admin",
    };
    format!("{name}={level}")
}
