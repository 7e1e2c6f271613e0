//! What package managers have downloaded, kept from one install to the next.
//!
//! `install` always runs, so nothing that it built from another commit's sources can be tested by
//! mistake. The archives are never opened on this side of the pipe.

use std::fs;
use std::io;
use std::path::{Path, PathBuf};
use std::time::SystemTime;

use sha2::{Digest, Sha256};
use tokio::io::AsyncReadExt;

use crate::orders::{Order, receive};
use crate::site::Site;

/// Past this, those that were used longest ago go.
const MAX_TOTAL_BYTES: u64 = 20 << 30;

/// Where each tool is told to keep its downloads. Most others heed the first.
pub(crate) const VARIABLES: [(&str, &str); 7] = [
    ("XDG_CACHE_HOME", ""),
    ("npm_config_cache", "npm"),
    ("PNPM_HOME", "pnpm"),
    ("YARN_GLOBAL_FOLDER", "yarn-berry"),
    ("BUN_INSTALL_CACHE_DIR", "bun"),
    ("GOMODCACHE", "go"),
    ("BUNDLE_USER_CACHE", "bundler"),
];

/// Whose caches a sandbox may use. A name stands for all who can change the code that runs under it.
#[derive(Clone, Debug)]
pub struct CacheScope {
    pub folder: PathBuf,
    /// The only one that is written.
    pub own: String,
    /// Read where `own` has none.
    pub trusted: String,
}

pub(crate) struct Cache {
    folder: PathBuf,
    own: PathBuf,
    trusted: PathBuf,
}

impl Cache {
    /// `contents` stands for what is to be installed.
    pub(crate) fn new(scope: &CacheScope, contents: &[&str]) -> Self {
        let file = |name: &str| {
            let mut digest = Sha256::new();
            [name].iter().chain(contents).for_each(|part| digest.update(Sha256::digest(part)));
            scope.folder.join(hex::encode(digest.finalize())).with_extension("tar")
        };
        Self { folder: scope.folder.clone(), own: file(&scope.own), trusted: file(&scope.trusted) }
    }

    /// False if there is none that could be used.
    pub(crate) async fn restore(&self, site: &Site, folder: &Path) -> bool {
        let Some(file) =
            [&self.own, &self.trusted].into_iter().find_map(|it| fs::File::open(it).ok())
        else {
            return false;
        };
        let _ = file.set_modified(SystemTime::now());
        let order = Order::Unpack { folder: folder.to_owned() };
        matches!(site.give(&order, file).await, Ok(Ok(())))
    }

    pub(crate) async fn save(&self, site: &Site, folder: &Path, most_bytes: u64) -> io::Result<()> {
        let mut stream = site.order(&Order::Pack { folder: folder.to_owned() }).await?;
        fs::create_dir_all(&self.folder)?;
        let partial = tempfile::NamedTempFile::new_in(&self.folder)?;
        let (mut file, mut room) = (tokio::fs::File::from_std(partial.reopen()?), most_bytes);
        while let Some(length) = receive::<Option<u64>>(&mut stream).await? {
            room = room.checked_sub(length).ok_or(io::ErrorKind::FileTooLarge)?;
            tokio::io::copy(&mut (&mut stream).take(length), &mut file).await?;
        }
        partial.persist(&self.own)?;
        self.evict()
    }

    pub(crate) fn discard(&self) {
        let _ = fs::remove_file(&self.own);
    }

    /// What a crash left half written goes the same way.
    fn evict(&self) -> io::Result<()> {
        let mut files = Vec::new();
        for entry in fs::read_dir(&self.folder)?.flatten() {
            files.extend(
                entry.metadata().and_then(|it| Ok((it.modified()?, it.len(), entry.path()))),
            );
        }
        files.sort();
        let mut total = 0;
        for (_, size, path) in files.iter().rev() {
            total += size;
            if total > MAX_TOTAL_BYTES {
                fs::remove_file(path)?;
            }
        }
        Ok(())
    }
}
