//! What GitHub shows someone who has signed in through the App.

use std::sync::Arc;

use secrecy::SecretString;
use serde::Deserialize;
use serde::de::DeserializeOwned;

use crate::error::Error;
use crate::http::{Budget, Http, Request};
use crate::installations::{Account, Installation};

/// A token that has run out, or was revoked, gives [`Error::Unauthorized`].
pub struct Person {
    pub(crate) http: Arc<Http>,
    pub(crate) token: SecretString,
    pub(crate) id: u64,
}

#[derive(Deserialize)]
struct Reached {
    id: u64,
    #[serde(default)]
    permissions: Permissions,
}

#[derive(Default, Deserialize)]
struct Permissions {
    push: bool,
}

#[derive(Deserialize)]
struct Membership {
    state: String,
    role: String,
}

impl Person {
    pub async fn account(&self) -> Result<Account, Error> {
        self.get(&["user"]).await
    }

    /// Those in which they have been given access to a repository. That does not make them theirs.
    pub async fn installations(&self) -> Result<Vec<Installation>, Error> {
        self.list(&["user", "installations"], "installations").await
    }

    /// The id of each one that they have been given access to, and whether they may push to it.
    pub async fn repositories_in(&self, installation: u64) -> Result<Vec<(u64, bool)>, Error> {
        let path = ["user", "installations", &installation.to_string(), "repositories"];
        let reached: Vec<Reached> = self.list(&path, "repositories").await?;
        Ok(reached.into_iter().map(|it| (it.id, it.permissions.push)).collect())
    }

    /// Whether the account is their own, or an organization that they own.
    pub async fn administers(&self, account: &Account) -> Result<bool, Error> {
        if account.id == self.id {
            return Ok(true);
        }
        match self.get::<Membership>(&["user", "memberships", "orgs", &account.login]).await {
            Err(Error::NotFound) => Ok(false),
            found => found.map(|it| it.state == "active" && it.role == "admin"),
        }
    }

    async fn get<T: DeserializeOwned>(&self, path: &[&str]) -> Result<T, Error> {
        let request = Request::get(self.http.url(path.iter().copied())?);
        self.http.send(&request, &self.token, Budget::Person(self.id)).await?.json()
    }

    async fn list<T: DeserializeOwned>(&self, path: &[&str], field: &str) -> Result<Vec<T>, Error> {
        let url = self.http.url(path.iter().copied())?;
        self.http.list(url, Some(field), &self.token, Budget::Person(self.id)).await
    }
}
