//! Who is signed in, and the one-time links that let the operator in.

use std::collections::BTreeMap;
use std::time::Duration;

use anyhow::Result;
use chrono::{DateTime, TimeDelta, Utc};
use serde::{Deserialize, Serialize};

use super::{Change, Store, Workspace, after, now, time_of};

#[derive(Clone, Debug)]
pub(crate) struct Session {
    pub hash: String,
    /// GitHub's id, or 0 for the operator.
    pub person: u64,
    pub login: String,
    pub sealed_token: String,
    pub sight: Sight,
    pub seen_at: DateTime<Utc>,
    /// The one that they last chose, which they may have left since.
    pub workspace: Workspace,
}

/// What GitHub shows a person. This is a stored format.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub(crate) struct Sight {
    /// Each with whether they may push to it.
    pub repositories: BTreeMap<i64, bool>,
    /// Each with its account's name.
    pub installations: BTreeMap<u64, String>,
}

impl Sight {
    /// Someone who has lost a repository on GitHub loses it here within this time.
    pub(crate) const LIFE: TimeDelta = TimeDelta::minutes(2);
}

impl Session {
    pub(crate) fn is_operator(&self) -> bool {
        self.person == 0
    }
}

impl Store {
    pub(crate) async fn session(&self, hash: &str) -> Result<Option<Session>> {
        let select = sqlx::query_as(
            "SELECT person_id, login, sealed_token, sight, seen_at, workspace_id FROM sessions WHERE hash = $1 AND expires_at > $2",
        );
        let row: Option<(i64, String, String, String, i64, String)> =
            select.bind(hash).bind(now()).fetch_optional(&self.pool).await?;
        let Some((person, login, sealed_token, sight, seen_at, workspace)) = row else {
            return Ok(None);
        };
        Ok(Some(Session {
            hash: hash.to_owned(),
            person: person.cast_unsigned(),
            login,
            sealed_token,
            sight: serde_json::from_str(&sight)?,
            seen_at: time_of(seen_at),
            workspace: Workspace(workspace),
        }))
    }

    pub(crate) async fn save_sight(&self, session: &Session) -> Result<()> {
        let update = sqlx::query("UPDATE sessions SET sight = $2, seen_at = $3 WHERE hash = $1");
        let update = update.bind(&session.hash).bind(serde_json::to_string(&session.sight)?);
        Ok(update.bind(now()).execute(&self.pool).await.map(drop)?)
    }

    pub(crate) async fn choose_workspace(
        &self,
        session: &Session,
        workspace: &Workspace,
    ) -> Result<()> {
        let update = sqlx::query("UPDATE sessions SET workspace_id = $2 WHERE hash = $1");
        Ok(update.bind(&session.hash).bind(&workspace.0).execute(&self.pool).await.map(drop)?)
    }

    pub(crate) async fn end_session(&self, hash: &str) -> Result<()> {
        Ok(sqlx::query("DELETE FROM sessions WHERE hash = $1")
            .bind(hash)
            .execute(&self.pool)
            .await
            .map(drop)?)
    }

    /// Whether someone can administer the first workspace without a new link.
    pub(crate) async fn has_administrator(&self) -> Result<bool> {
        let select = sqlx::query(
            "SELECT login FROM members WHERE workspace_id = 'first' AND role = 'administrator' AND person_id <> 0
             UNION ALL SELECT login FROM sessions WHERE person_id = 0 AND expires_at > $1",
        );
        Ok(select.bind(now()).fetch_optional(&self.pool).await?.is_some())
    }

    pub(crate) async fn add_setup_link(&self, hash: &str, life: Duration) -> Result<()> {
        let insert = sqlx::query("INSERT INTO setup_links (hash, expires_at) VALUES ($1, $2)");
        Ok(insert.bind(hash).bind(after(life)).execute(&self.pool).await.map(drop)?)
    }
}

impl Change {
    /// False if it is unknown, used or too old. Using one ends all others.
    pub(crate) async fn use_setup_link(&mut self, hash: &str) -> Result<bool> {
        let delete = sqlx::query("DELETE FROM setup_links WHERE hash = $1 AND expires_at > $2");
        let is_valid =
            delete.bind(hash).bind(now()).execute(&mut *self.transaction).await?.rows_affected()
                == 1;
        if is_valid {
            sqlx::query("DELETE FROM setup_links").execute(&mut *self.transaction).await?;
        }
        Ok(is_valid)
    }

    pub(crate) async fn add_session(&mut self, session: &Session, life: Duration) -> Result<()> {
        sqlx::query("DELETE FROM sessions WHERE expires_at < $1")
            .bind(now())
            .execute(&mut *self.transaction)
            .await?;
        sqlx::query(
            "INSERT INTO sessions (hash, person_id, login, sealed_token, sight, seen_at, workspace_id, expires_at)
             VALUES ($1, $2, $3, $4, $5, $6, $7, $8)",
        )
        .bind(&session.hash)
        .bind(session.person.cast_signed())
        .bind(&session.login)
        .bind(&session.sealed_token)
        .bind(serde_json::to_string(&session.sight)?)
        .bind(now())
        .bind(&session.workspace.0)
        .bind(after(life))
        .execute(&mut *self.transaction)
        .await?;
        Ok(())
    }

    /// Makes each session ask GitHub again at its next page.
    pub(crate) async fn doubt_sights(&mut self) -> Result<()> {
        Ok(sqlx::query("UPDATE sessions SET seen_at = $1 WHERE seen_at > $1")
            .bind(now() - Sight::LIFE.num_milliseconds())
            .execute(&mut *self.transaction)
            .await
            .map(drop)?)
    }
}
