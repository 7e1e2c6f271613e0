//! The options of every command that runs a browser.

use std::num::{NonZeroU8, NonZeroUsize};
use std::path::PathBuf;

const MOST_WORKERS_BY_DEFAULT: NonZeroUsize = NonZeroUsize::new(8).unwrap();

#[derive(clap::Args)]
#[group(id = "browser")]
pub(crate) struct Arguments {
    /// How many scenarios run at once [default: one for each core, up to 8]
    #[arg(long, value_name = "N", env = "PROOFRUN_WORKERS")]
    workers: Option<NonZeroU8>,
    /// The browser's program [default: found on the PATH]
    #[arg(long, value_name = "PATH", env = "PROOFRUN_CHROMIUM")]
    chromium: Option<String>,
}

impl Arguments {
    pub(crate) fn workers(&self) -> NonZeroUsize {
        let cores = || std::thread::available_parallelism().unwrap_or(NonZeroUsize::MIN);
        self.workers.map_or_else(|| cores().min(MOST_WORKERS_BY_DEFAULT), Into::into)
    }

    pub(crate) fn program(&self) -> Option<PathBuf> {
        self.chromium.as_ref().filter(|path| !path.is_empty()).map(PathBuf::from)
    }
}
