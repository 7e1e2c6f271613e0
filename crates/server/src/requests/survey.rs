//! Reads a project's default branch, so that pages can show its cases and settings without asking GitHub.

use anyhow::Result;
use chrono::{TimeDelta, Utc};
use proofrun_spec::{Diagnostic, Suite};

use super::default_branch::DefaultBranch;
use super::is_lasting;
use crate::Services;
use crate::jobs::Job;
use crate::store::{Project, Section, Survey};

const FRESH_FOR: TimeDelta = TimeDelta::minutes(1);
const MOST_PROBLEMS: usize = 5;

/// For whoever looks at one project. A push to its default branch sends us no event.
pub(crate) async fn survey_if_stale(
    services: &Services,
    project: &Project,
    last: Option<&Survey>,
) -> Result<()> {
    if project.is_signed_in
        && project.is_reachable
        && last.is_none_or(|it| Utc::now() - it.made_at > FRESH_FOR)
    {
        services.store.enqueue(&Job::Survey { project: project.id() }).await?;
    }
    Ok(())
}

pub(crate) async fn survey(services: &Services, project: i64) -> Result<()> {
    let project = services.store.project(project).await?;
    let Some(project) = project.filter(|it| it.is_signed_in && it.is_reachable) else {
        return Ok(());
    };
    let (survey, suite) = match read(services, &project).await {
        Ok((survey, suite)) => (survey, Some(suite)),
        Err(error) if is_lasting(&error) => {
            let problems =
                vec![format!("The default branch could not be read, or is empty. {error:#}")];
            (Survey { made_at: Utc::now(), problems, ..Survey::default() }, None)
        }
        Err(error) => return Err(error),
    };
    let mut change = services.store.begin().await?;
    if let Some(suite) = &suite {
        let sections = |file| {
            suite
                .steps_in(file)
                .into_iter()
                .map(|(heading, steps)| Section { heading, steps })
                .collect()
        };
        let cases: Vec<_> =
            suite.case_files().map(|(file, name)| (file, name, sections(file))).collect();
        change.replace_merged_cases(&project, &cases).await?;
    }
    change.save_survey(&project, &survey).await?;
    change.commit().await
}

async fn read(services: &Services, project: &Project) -> Result<(Survey, Suite)> {
    let DefaultBranch { name, tip, settings, .. } = DefaultBranch::read(services, project).await?;
    let sources = settings.with_cases_at(services, project, &tip).await?;
    let suite = sources.suite(&services.store, project, None).await?;
    let describe = move || {
        let owned = |names: Vec<&str>| names.into_iter().map(str::to_owned).collect();
        let mistakes = suite.check().into_iter().filter(Diagnostic::is_error);
        let survey = Survey {
            made_at: Utc::now(),
            branch: name,
            has_settings: sources.has_settings(),
            tests_folder: suite.tests_folder().to_owned(),
            case_count: suite.case_files().count(),
            plans: owned(suite.plan_names()),
            environments: owned(suite.environment_names()),
            default_selector: suite.default_selector(),
            default_environment: suite.config().default_environment().map(str::to_owned),
            problems: mistakes.take(MOST_PROBLEMS).map(|it| it.to_string()).collect(),
        };
        (survey, suite)
    };
    Ok(tokio::task::spawn_blocking(describe).await?)
}
