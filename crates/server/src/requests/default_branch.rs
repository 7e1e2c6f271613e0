//! Any writer can push a base of their own, so only the default branch says what is required,
//! what is production, and whether forks get secrets.

use anyhow::Result;
use proofrun_github::{Error, Sha};
use proofrun_spec::{Config, Requirement, Situation};

use super::sources::Sources;
use crate::Services;
use crate::store::Project;

pub(super) struct DefaultBranch {
    pub name: String,
    pub tip: Sha,
    pub settings: Sources,
    pub config: Config,
}

impl DefaultBranch {
    pub(super) async fn read(services: &Services, project: &Project) -> Result<Self> {
        let repository = services.repository(project)?;
        let name = repository.default_branch().await?;
        let tip = repository.branch_head(&name).await?;
        let settings = Sources::settings_at(services, project, &tip).await?;
        let config = settings.config(&services.store, project).await?;
        Ok(Self { name, tip, settings, config })
    }

    pub(super) async fn requirement(
        &self,
        services: &Services,
        project: &Project,
        commit: &Sha,
        situation: Situation,
    ) -> Result<Option<Requirement>> {
        if !self.config.requires_a_plan() {
            return Ok(None);
        }
        let start = match services.repository(project)?.merge_base(&self.tip, commit).await {
            Err(Error::NotFound | Error::Invalid { .. } | Error::TooLarge { .. }) => {
                self.tip.clone()
            }
            found => found?,
        };
        let suite_at = async |commit| {
            let sources = self.settings.clone().with_cases_at(services, project, commit).await?;
            sources.suite(&services.store, project, None).await
        };
        let (now, before) = (suite_at(commit).await?, suite_at(&start).await?);
        Ok(Some(tokio::task::spawn_blocking(move || now.requirement(&before, &situation)).await?))
    }
}
