//! Where the App is installed.

use std::collections::BTreeMap;

use serde::Deserialize;
use serde_json::json;

use crate::app::App;
use crate::error::Error;
use crate::http::Budget;
use crate::repository::RepositoryRef;
use crate::webhook::RepositoryPayload;

#[derive(Clone, Debug, Deserialize)]
pub struct Installation {
    pub id: u64,
    pub account: Account,
    /// What its owner has granted, such as `checks` with `write`.
    #[serde(default)]
    pub permissions: BTreeMap<String, String>,
    /// Where its owner chooses repositories and accepts permissions.
    #[serde(default)]
    pub html_url: String,
    suspended_at: Option<String>,
    #[serde(default)]
    target_type: String,
}

#[derive(Clone, Debug, Deserialize)]
pub struct Account {
    pub id: u64,
    /// An enterprise has none.
    #[serde(default)]
    pub login: String,
}

impl Installation {
    pub fn is_of_organization(&self) -> bool {
        self.target_type == "Organization"
    }

    pub fn is_suspended(&self) -> bool {
        self.suspended_at.is_some()
    }
}

impl App {
    pub async fn installations(&self) -> Result<Vec<Installation>, Error> {
        let url = self.url(["app", "installations"])?;
        self.http().list(url, None, &self.jwt("the list of installations")?, Budget::App).await
    }

    pub async fn repositories_of(&self, installation: u64) -> Result<Vec<RepositoryRef>, Error> {
        let token =
            self.mint_for(installation, json!({ "permissions": { "metadata": "read" } })).await?;
        let (url, budget) =
            (self.url(["installation", "repositories"])?, Budget::Installation(installation));
        let found =
            self.http().list::<RepositoryPayload>(url, Some("repositories"), &token.secret, budget);
        Ok(found.await?.into_iter().map(RepositoryRef::from).collect())
    }
}
