//! Signing in, by a one-time link or with GitHub, and keeping up with what GitHub shows a person.

use std::time::Duration;

use anyhow::{Context, Result};
use chrono::{TimeDelta, Utc};
use proofrun_github::{Client, Error, Person};
use secrecy::ExposeSecret;

use super::{Membership, Role};
use crate::jobs::Job;
use crate::store::{Change, Deed, Member, Session, Sight, Workspace};
use crate::{Services, ids};

const LINK_LIFE: Duration = Duration::from_secs(24 * 3600);
/// The operator has no other way back in than a new link.
const OPERATOR_LIFE: Duration = Duration::from_secs(7 * 24 * 3600);
/// As long as GitHub's token lasts.
const PERSON_LIFE: Duration = Duration::from_secs(8 * 3600);
/// While GitHub is down, what it last said serves for this long.
const SIGHT_GRACE: TimeDelta = TimeDelta::minutes(15);

/// The value of a new session's cookie.
pub(crate) struct SignedIn {
    pub token: String,
    pub life: Duration,
}

pub(crate) async fn issue_setup_link(services: &Services) -> Result<String> {
    let token = ids::token();
    services.store.add_setup_link(&ids::hash(&token), LINK_LIFE).await?;
    Ok(services.link(&format!("setup/{token}")))
}

/// `None` if the link is unknown, used or too old.
pub(crate) async fn enter_by_setup_link(
    services: &Services,
    link: &str,
) -> Result<Option<SignedIn>> {
    let mut change = services.store.begin().await?;
    if !change.use_setup_link(&ids::hash(link)).await? {
        return Ok(None);
    }
    let (session, signed_in) = new_session(0, "the operator".to_owned(), OPERATOR_LIFE);
    change.add_session(&session, signed_in.life).await?;
    let deed = Deed {
        project: None,
        action: "setup_link.used",
        summary: "Came in by a one-time link.".to_owned(),
    };
    change.record(&session.workspace, &session.login, &deed).await?;
    look_for_projects(services, &mut change).await?;
    change.commit().await?;
    Ok(Some(signed_in))
}

/// An operator who signs in with GitHub becomes an administrator under that login.
pub(crate) async fn enter_with_github(
    services: &Services,
    (client, callback): (&Client, &str),
    code: &str,
    earlier: Option<&Session>,
) -> Result<SignedIn> {
    let (site, store) = (&services.github.site, &services.store);
    let token = site.finish_sign_in(client, callback, code).await?;
    let account = site.person(0, token.clone()).account().await?;
    let (mut session, signed_in) = new_session(account.id, account.login, PERSON_LIFE);
    session.sealed_token = services.vault.seal(token.expose_secret(), session.hash.as_bytes())?;
    session.sight = sight_of(&site.person(account.id, token)).await?;
    store.recognize(session.person, &session.login).await?;

    let mut change = store.begin().await?;
    change.add_session(&session, signed_in.life).await?;
    if earlier.is_some_and(Session::is_operator) {
        let (first, role) = (Workspace::first(), Some(Role::Administrator));
        change.set_role(&first, &session.login, session.person, role).await?;
        let summary = format!("Became the administrator {}.", session.login);
        change
            .record(&first, "the operator", &Deed { project: None, action: "member.set", summary })
            .await?;
    }
    look_for_projects(services, &mut change).await?;
    change.commit().await?;
    if let Some(earlier) = earlier {
        store.end_session(&earlier.hash).await?;
    }
    join_workspaces(services, &session).await?;
    Ok(signed_in)
}

/// `None` if it has run out, or GitHub no longer takes its token.
pub(crate) async fn resume(services: &Services, cookie: &str) -> Result<Option<Session>> {
    let Some(mut session) = services.store.session(&ids::hash(cookie)).await? else {
        return Ok(None);
    };
    let age = Utc::now() - session.seen_at;
    if session.is_operator() || age < Sight::LIFE {
        return Ok(Some(session));
    }
    let Err(error) = look_again(services, &mut session).await else { return Ok(Some(session)) };
    match error.downcast_ref::<Error>() {
        Some(Error::Unauthorized { .. }) => {
            services.store.end_session(&session.hash).await.map(|()| None)
        }
        Some(fault) if fault.is_transient() && age < SIGHT_GRACE => Ok(Some(session)),
        _ => Err(error),
    }
}

pub(crate) async fn look_again(services: &Services, session: &mut Session) -> Result<()> {
    if !session.is_operator() {
        session.sight = sight_of(&person_of(services, session)?).await?;
        services.store.save_sight(session).await?;
        join_workspaces(services, session).await?;
    }
    Ok(())
}

pub(crate) fn person_of(services: &Services, session: &Session) -> Result<Person> {
    // A token that a new encryption key cannot open is as good as revoked.
    let lost = || Error::Unauthorized {
        call: "a person".to_owned(),
        detail: "their token is lost".to_owned(),
    };
    let token =
        services.vault.unseal(&session.sealed_token, session.hash.as_bytes()).with_context(lost)?;
    Ok(services.github.site.person(session.person, token))
}

pub(crate) async fn memberships_of(
    services: &Services,
    session: &Session,
) -> Result<Vec<Membership>> {
    let store = &services.store;
    if session.is_operator() {
        let (workspace, role) = (Workspace::first(), Role::Administrator);
        return Ok(vec![Membership {
            name: store.workspace(&workspace).await?.name,
            workspace,
            role,
        }]);
    }
    let memberships = store.memberships(session.person).await?;
    if !memberships.is_empty() {
        return Ok(memberships);
    }
    // They may have been invited since they signed in.
    store.recognize(session.person, &session.login).await?;
    store.memberships(session.person).await
}

/// A repository that has sent no event yet, or has never been read, should be on their first page.
async fn look_for_projects(services: &Services, change: &mut Change) -> Result<()> {
    match services.github.credentials() {
        Some(_) => change.enqueue(&Job::Discover { installation: None }).await,
        None => Ok(()),
    }
}

fn new_session(person: u64, login: String, life: Duration) -> (Session, SignedIn) {
    let token = ids::token() + &ids::token();
    let session = Session {
        hash: ids::hash(&token),
        person,
        login,
        sealed_token: String::new(),
        sight: Sight::default(),
        seen_at: Utc::now(),
        workspace: Workspace::first(),
    };
    (session, SignedIn { token, life })
}

async fn sight_of(person: &Person) -> Result<Sight> {
    let mut sight = Sight::default();
    for installation in person.installations().await? {
        let repositories = match person.repositories_in(installation.id).await {
            // It is suspended, or its organization wants a sign-in of its own.
            Err(Error::NotFound | Error::Forbidden { .. }) => continue,
            found => found?,
        };
        sight
            .repositories
            .extend(repositories.into_iter().map(|(id, pushes)| (id.cast_signed(), pushes)));
        sight.installations.insert(installation.id, installation.account.login);
    }
    Ok(sight)
}

async fn join_workspaces(services: &Services, session: &Session) -> Result<()> {
    let store = &services.store;
    store.recognize(session.person, &session.login).await?;
    for (id, account) in &session.sight.installations {
        services.note_installation(*id, account).await?;
    }
    let installations: Vec<i64> =
        session.sight.installations.keys().map(|id| id.cast_signed()).collect();
    for (workspace, role) in store.open_workspaces(session.person, &installations).await? {
        let member = Member { login: session.login.to_lowercase(), person: session.person, role };
        let mut change = store.begin().await?;
        if change.join(&workspace, &member).await? {
            let summary = format!("Joined as a {}, with access to a repository.", role.name());
            change
                .record(
                    &workspace,
                    &session.login,
                    &Deed { project: None, action: "member.joined", summary },
                )
                .await?;
        }
        change.commit().await?;
    }
    Ok(())
}
