//! Each case of a project, with how its last runs went.

use std::collections::HashMap;

use anyhow::Result;
use proofrun_spec::results::{RunResult, Status};
use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use super::runs::is_flaky;
use super::select::Select;
use super::{Change, Paged, Project, Store, now, storable};
use crate::ids;

/// How many runs a case's figures come from.
const RECENT_RUNS: usize = 30;
/// How long a case that is not on the default branch is listed after its last run.
const UNMERGED_MILLISECONDS: i64 = 30 * 24 * 3600 * 1000;

pub(crate) struct StoredCase {
    pub id: String,
    pub project: i64,
    pub repository: String,
    pub file: String,
    pub name: String,
    pub is_on_default_branch: bool,
    /// Newest first.
    pub recent: Vec<Outcome>,
    /// From 0 to 1.
    pub flakiness: f64,
    pub usual_ms: u64,
}

/// A scenario, or what comes before or after each.
#[derive(Clone, Debug, Serialize, Deserialize, ToSchema)]
pub(crate) struct Section {
    pub heading: String,
    pub steps: Vec<String>,
}

/// This is a stored format.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct Outcome {
    pub status: Status,
    pub is_flaky: bool,
    pub duration_ms: u64,
    /// What one scenario took, if any was tested.
    scenario_ms: Option<u64>,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Deserialize, ToSchema)]
#[serde(rename_all = "snake_case")]
pub(crate) enum CaseOrder {
    #[default]
    Name,
    Flakiest,
    Slowest,
}

pub(crate) struct CaseListing<'a> {
    pub projects: &'a [i64],
    pub words: Option<&'a str>,
    pub order: CaseOrder,
    /// From 1.
    pub page: u32,
    pub limit: u16,
}

#[derive(sqlx::FromRow)]
struct Row {
    id: String,
    project_id: i64,
    repository: String,
    file: String,
    name: String,
    is_merged: i64,
    recent: String,
    flaky_per_thousand: i64,
    usual_ms: i64,
}

fn cases() -> Select {
    Select::from(
        "SELECT cases.id, project_id, owner || '/' || projects.name AS repository, file, cases.name, recent, flaky_per_thousand, usual_ms,
             CAST(CASE WHEN sections IS NULL THEN 0 ELSE 1 END AS BIGINT) AS is_merged
         FROM cases JOIN projects ON projects.id = project_id",
    )
}

impl Row {
    fn into_case(self) -> Result<StoredCase> {
        Ok(StoredCase {
            id: self.id,
            project: self.project_id,
            repository: self.repository,
            file: self.file,
            name: self.name,
            is_on_default_branch: self.is_merged != 0,
            recent: serde_json::from_str(&self.recent)?,
            flakiness: self.flaky_per_thousand as f64 / 1000.0,
            usual_ms: self.usual_ms.cast_unsigned(),
        })
    }
}

impl Store {
    pub(crate) async fn case(&self, id: &str) -> Result<Option<(StoredCase, Vec<Section>)>> {
        let Some(row) = cases().and("cases.id = ?", Some(id)).rows::<Row>(self).await?.pop() else {
            return Ok(None);
        };
        let select = sqlx::query_scalar("SELECT COALESCE(sections, '[]') FROM cases WHERE id = $1");
        let sections: String = select.bind(&row.id).fetch_one(&self.pool).await?;
        Ok(Some((row.into_case()?, serde_json::from_str(&sections)?)))
    }

    pub(crate) async fn list_cases(&self, listing: &CaseListing<'_>) -> Result<Paged<StoredCase>> {
        let order = match listing.order {
            CaseOrder::Name => "ORDER BY",
            CaseOrder::Flakiest => "AND flaky_per_thousand > 0 ORDER BY flaky_per_thousand DESC,",
            CaseOrder::Slowest => "AND usual_ms > 0 ORDER BY usual_ms DESC,",
        };
        let (limit, skipped) =
            (usize::from(listing.limit), u64::from(listing.page - 1) * u64::from(listing.limit));
        let mut rows: Vec<Row> = cases()
            .among("project_id", listing.projects)
            .and("sections IS NOT NULL OR last_run_at > ?", Some(now() - UNMERGED_MILLISECONDS))
            // Unlike `LIKE`, this takes every character as itself.
            .and("REPLACE(LOWER(cases.name || ' ' || file), LOWER(?), '') <> LOWER(cases.name || ' ' || file)", listing.words)
            .then(&format!("{order} LOWER(cases.name), cases.id LIMIT {} OFFSET {skipped}", limit + 1))
            .rows(self)
            .await?;
        let next = (rows.len() > limit).then(|| listing.page.saturating_add(1).to_string());
        rows.truncate(limit);
        Paged { items: rows, next }.try_map(Row::into_case)
    }

    /// Those on the default branch.
    pub(crate) async fn case_names(&self, project: &Project) -> Result<Vec<String>> {
        let select = sqlx::query_scalar(
            "SELECT name FROM cases WHERE project_id = $1 AND sections IS NOT NULL ORDER BY LOWER(name)",
        );
        Ok(select.bind(project.id()).fetch_all(&self.pool).await?)
    }

    /// For each file, how long one of its scenarios usually takes.
    pub(crate) async fn durations(&self, project: &Project) -> Result<HashMap<String, i64>> {
        let select = sqlx::query_as(
            "SELECT file, usual_scenario_ms FROM cases WHERE project_id = $1 AND usual_scenario_ms > 0",
        );
        let rows: Vec<(String, i64)> = select.bind(project.id()).fetch_all(&self.pool).await?;
        Ok(rows.into_iter().collect())
    }
}

impl Change {
    /// Each is a file, a name and sections.
    pub(crate) async fn replace_merged_cases(
        &mut self,
        project: &Project,
        cases: &[(&str, &str, Vec<Section>)],
    ) -> Result<()> {
        let forget = sqlx::query("UPDATE cases SET sections = NULL WHERE project_id = $1");
        forget.bind(project.id()).execute(&mut *self.transaction).await?;
        for (file, name, sections) in cases {
            sqlx::query(
                "INSERT INTO cases (id, project_id, file, name, sections) VALUES ($1, $2, $3, $4, $5)
                 ON CONFLICT (id) DO UPDATE SET name = $4, sections = $5",
            )
            .bind(ids::of_case(project.id(), file))
            .bind(project.id())
            .bind(storable(file))
            .bind(storable(name))
            .bind(serde_json::to_string(sections)?)
            .execute(&mut *self.transaction)
            .await?;
        }
        Ok(())
    }

    pub(crate) async fn note_outcome(
        &mut self,
        project: &Project,
        result: &RunResult,
    ) -> Result<()> {
        if result.file.is_empty() || matches!(result.status, Status::Cancelled | Status::Skipped) {
            return Ok(());
        }
        let id = ids::of_case(project.id(), &result.file);
        // This locks the row, so that two runs that end together both count.
        let recent: String = sqlx::query_scalar(
            "INSERT INTO cases (id, project_id, file, name, last_run_at) VALUES ($1, $2, $3, $4, $5)
             ON CONFLICT (id) DO UPDATE SET last_run_at = $5 RETURNING recent",
        )
        .bind(&id)
        .bind(project.id())
        .bind(storable(&result.file))
        .bind(storable(&result.case))
        .bind(now())
        .fetch_one(&mut *self.transaction)
        .await?;
        let mut recent: Vec<Outcome> = serde_json::from_str(&recent)?;
        recent.insert(0, Outcome::of(result));
        recent.truncate(RECENT_RUNS);
        let tested = || recent.iter().filter(|it| it.scenario_ms.is_some());
        let flaky =
            (1000 * tested().filter(|it| it.is_flaky).count()).checked_div(tested().count());
        sqlx::query("UPDATE cases SET recent = $2, flaky_per_thousand = $3, usual_ms = $4, usual_scenario_ms = $5 WHERE id = $1")
            .bind(&id)
            .bind(serde_json::to_string(&recent)?)
            .bind(i64::try_from(flaky.unwrap_or(0))?)
            .bind(median(tested().map(|it| it.duration_ms)))
            .bind(median(recent.iter().filter_map(|it| it.scenario_ms)))
            .execute(&mut *self.transaction)
            .await?;
        Ok(())
    }
}

impl Outcome {
    fn of(result: &RunResult) -> Self {
        let tested = result
            .scenarios
            .iter()
            .filter(|it| matches!(it.status, Status::Passed | Status::Failed));
        let time: u64 = tested.clone().map(|it| it.duration_ms).sum();
        Self {
            status: result.status,
            is_flaky: is_flaky(result),
            duration_ms: result.duration_ms,
            scenario_ms: time.checked_div(tested.count() as u64),
        }
    }
}

fn median(values: impl Iterator<Item = u64>) -> i64 {
    let mut values: Vec<u64> = values.collect();
    values.sort_unstable();
    values.get(values.len() / 2).map_or(0, |middle| middle.cast_signed())
}
