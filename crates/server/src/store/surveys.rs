//! What a project's default branch holds, and how far its set-up has come.

use std::collections::HashMap;

use anyhow::Result;
use chrono::{DateTime, Utc};
use proofrun_spec::Selector;
use serde::{Deserialize, Serialize};

use super::select::Select;
use super::{Change, Project, Store};

/// This is a stored format.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(default)]
pub(crate) struct Survey {
    pub made_at: DateTime<Utc>,
    pub branch: String,
    pub has_settings: bool,
    pub tests_folder: String,
    pub case_count: usize,
    pub plans: Vec<String>,
    pub environments: Vec<String>,
    /// The defaults of `proofrun.yml`, which override the server's.
    pub default_selector: Option<Selector>,
    pub default_environment: Option<String>,
    /// Why the branch could not be read, or the first mistakes in its files.
    pub problems: Vec<String>,
}

#[derive(Clone, Debug, Default)]
pub(crate) struct Progress {
    pub survey: Option<Survey>,
    pub has_answered_help: bool,
    /// The pull request with a starting `proofrun.yml`.
    pub starter: Option<u64>,
}

impl Store {
    pub(crate) async fn progress(&self, projects: &[i64]) -> Result<HashMap<i64, Progress>> {
        let select = Select::from("SELECT id, survey, has_answered_help, starter FROM projects")
            .among("id", projects);
        let mut all = HashMap::new();
        for (id, survey, has_answered, starter) in
            select.rows::<(i64, Option<String>, i64, i64)>(self).await?
        {
            let survey = survey.as_deref().map(serde_json::from_str).transpose()?;
            let starter = (starter != 0).then_some(starter.cast_unsigned());
            all.insert(id, Progress { survey, has_answered_help: has_answered != 0, starter });
        }
        Ok(all)
    }

    pub(crate) async fn note_help_answered(&self, project: &Project) -> Result<()> {
        let update = sqlx::query("UPDATE projects SET has_answered_help = 1 WHERE id = $1");
        Ok(update.bind(project.id()).execute(&self.pool).await.map(drop)?)
    }
}

impl Change {
    pub(crate) async fn save_survey(&mut self, project: &Project, survey: &Survey) -> Result<()> {
        let update =
            sqlx::query("UPDATE projects SET survey = $2 WHERE id = $1").bind(project.id());
        Ok(update
            .bind(serde_json::to_string(survey)?)
            .execute(&mut *self.transaction)
            .await
            .map(drop)?)
    }

    pub(crate) async fn note_starter(&mut self, project: &Project, number: u64) -> Result<()> {
        let update =
            sqlx::query("UPDATE projects SET starter = $2 WHERE id = $1").bind(project.id());
        Ok(update.bind(number.cast_signed()).execute(&mut *self.transaction).await.map(drop)?)
    }
}
