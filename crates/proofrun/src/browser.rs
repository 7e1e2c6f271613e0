//! The options of every command that runs a browser.

use std::num::{NonZeroU8, NonZeroUsize};
use std::path::PathBuf;

const MOST_WORKERS_BY_DEFAULT: NonZeroUsize = NonZeroUsize::new(8).unwrap();

#[derive(clap::Args)]
#[group(id = "browser")]
pub(crate) struct Arguments {
    /// How many scenarios run at once [default: one for each core, up to 8]
    #[arg(long, value_name = "N", env = "PROOFRUN_WORKERS", value_parser = workers)]
    workers: Option<Workers>,
    /// The browser's program [default: found on the PATH]
    #[arg(long, value_name = "PATH", env = "PROOFRUN_CHROMIUM")]
    chromium: Option<String>,
}

/// A variable that is set and empty gives no number.
#[derive(Clone, Copy)]
struct Workers(Option<NonZeroU8>);

fn workers(text: &str) -> Result<Workers, &'static str> {
    let count = Some(text).filter(|text| !text.is_empty()).map(str::parse).transpose();
    count.map(Workers).map_err(|_| "give a number from 1 to 255")
}

impl Arguments {
    pub(crate) fn workers(&self) -> NonZeroUsize {
        let cores = || std::thread::available_parallelism().unwrap_or(NonZeroUsize::MIN);
        self.workers
            .and_then(|Workers(count)| count)
            .map_or_else(|| cores().min(MOST_WORKERS_BY_DEFAULT), Into::into)
    }

    pub(crate) fn program(&self) -> Option<PathBuf> {
        self.chromium.as_ref().filter(|path| !path.is_empty()).map(PathBuf::from)
    }
}
