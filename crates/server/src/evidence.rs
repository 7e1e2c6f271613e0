//! Where the files of runs are kept: a folder, or S3.

use std::path::Path;

use anyhow::{Context, Result, bail};
use object_store::aws::AmazonS3Builder;
use object_store::local::LocalFileSystem;
use object_store::prefix::PrefixStore;
use object_store::{ObjectStore, ObjectStoreExt};
use proofrun_spec::review::FileChange;
use url::Url;

use crate::ids::{RequestId, RunId};

pub(crate) struct Evidence(Box<dyn ObjectStore>);

impl Evidence {
    pub(crate) fn open(url: Option<&Url>, data: &Path) -> Result<Self> {
        let folder = match url.map(|url| (url, url.scheme())) {
            None => data.join("evidence"),
            Some((url, "file")) => url
                .to_file_path()
                .ok()
                .context("PROOFRUN_EVIDENCE_URL must look like file:///path")?,
            Some((url, "s3")) => {
                let bucket = AmazonS3Builder::from_env()
                    .with_url(url.as_str())
                    .build()
                    .context("cannot use PROOFRUN_EVIDENCE_URL")?;
                return Ok(Self(Box::new(PrefixStore::new(bucket, url.path()))));
            }
            Some(_) => {
                bail!("PROOFRUN_EVIDENCE_URL must look like s3://bucket/prefix or file:///path")
            }
        };
        std::fs::create_dir_all(&folder)
            .with_context(|| format!("cannot create {}", folder.display()))?;
        Ok(Self(Box::new(LocalFileSystem::new_with_prefix(folder)?)))
    }

    pub(crate) async fn put(&self, run: &RunId, name: &str, bytes: Vec<u8>) -> Result<()> {
        Ok(self.0.put(&place(run, name), bytes.into()).await.map(drop)?)
    }

    /// What a pull request changed when it was asked about, since GitHub gives that only for its present head.
    pub(crate) async fn put_changes(
        &self,
        request: &RequestId,
        changes: &[FileChange],
    ) -> Result<()> {
        Ok(self
            .0
            .put(
                &["changes", &request.0].into_iter().collect(),
                serde_json::to_vec(changes)?.into(),
            )
            .await
            .map(drop)?)
    }

    pub(crate) async fn changes(&self, request: &RequestId) -> Result<Vec<FileChange>> {
        Ok(serde_json::from_slice(
            &self.0.get(&["changes", &request.0].into_iter().collect()).await?.bytes().await?,
        )?)
    }

    pub(crate) async fn get(&self, run: &RunId, name: &str) -> Result<Option<axum::body::Bytes>> {
        match self.0.get(&place(run, name)).await {
            Err(object_store::Error::NotFound { .. }) => Ok(None),
            found => Ok(Some(found?.bytes().await?)),
        }
    }
}

/// Each part is escaped, so no name can lead out of its run's folder.
fn place(run: &RunId, name: &str) -> object_store::path::Path {
    ["runs", &run.0, name].into_iter().collect()
}
