//! The files that a case names, such as uploads and screenshots, from the commit under test.

use anyhow::{Result, ensure};
use async_trait::async_trait;
use proofrun_engine::Files;
use proofrun_github::Sha;
use proofrun_spec::paths::MAX_ASSET_BYTES;

use crate::Services;
use crate::store::Project;

pub(super) struct Assets<'a> {
    pub services: &'a Services,
    pub project: &'a Project,
    pub commit: &'a Sha,
}

impl Assets<'_> {
    async fn fetch(&self, path: &str) -> Result<Option<Vec<u8>>> {
        let (store, project) = (&self.services.store, self.project);
        let repository = self.services.repository(project)?;
        let Some(file) = repository.file(self.commit, path).await? else { return Ok(None) };
        ensure!(!file.is_link, "it is a symbolic link, which a server does not follow");
        ensure!(file.size <= MAX_ASSET_BYTES, "it is larger than 20 MiB");
        if let Some(known) = store.blob(project, &file.blob).await? {
            return Ok(Some(known));
        }
        let content = repository.blob(&file.blob).await?;
        store.save_blob(project, &file.blob, &content).await?;
        Ok(Some(content))
    }
}

#[async_trait]
impl Files for Assets<'_> {
    async fn read(&self, path: &str) -> Result<Option<Vec<u8>>, String> {
        self.fetch(path).await.map_err(|error| format!("{path} cannot be read: {error:#}."))
    }

    async fn write(&self, path: &str, _content: &[u8]) -> Result<(), String> {
        Err(format!("A server does not write {path}. Do that on the command line, and commit it."))
    }
}
