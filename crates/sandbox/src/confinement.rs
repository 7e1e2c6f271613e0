//! How a server confines an app, and how much it lets one use.

use std::collections::BTreeMap;
use std::path::PathBuf;
use std::time::Duration;

use proofrun_guard::AddressRule;
use tokio::process::Command;

use crate::{Error, SUPERVISE, bubblewrap};

/// All that a container command is given of the server's variables.
const CONTAINER_VARIABLES: [&str; 5] = ["PATH", "HOME", "XDG_RUNTIME_DIR", "DOCKER_", "CONTAINER"];

#[derive(Clone, Debug, Default)]
pub struct Confinement {
    /// Runs this program in a container with no network. With none, bubblewrap is used.
    pub container_command: Vec<String>,
    /// Folders that bubblewrap shows besides the system's, each with its `bin` on the PATH.
    pub tools: Vec<PathBuf>,
    /// The server's own files, which are covered where they lie in a folder that is shown.
    pub hidden: Vec<PathBuf>,
    /// Where the app and its pages may connect to.
    pub hosts: AddressRule,
    pub variables: BTreeMap<String, String>,
    pub limits: Limits,
}

#[derive(Clone, Copy, Debug)]
pub struct Limits {
    pub time: Duration,
    pub memory_mebibytes: u64,
    /// Threads count too.
    pub processes: u64,
    pub disk_mebibytes: u64,
    pub output_mebibytes: u64,
}

impl Default for Limits {
    fn default() -> Self {
        Self {
            time: Duration::from_secs(30 * 60),
            memory_mebibytes: 4_096,
            processes: 1_024,
            disk_mebibytes: 4_096,
            output_mebibytes: 64,
        }
    }
}

impl Confinement {
    pub(crate) fn uses_bubblewrap(&self) -> bool {
        self.container_command.is_empty()
    }

    pub(crate) fn command(&self) -> Result<Command, Error> {
        let Some((program, arguments)) = self.container_command.split_first() else {
            return bubblewrap::command(self).map_err(|error| self.unavailable(&error.to_string()));
        };
        let is_needed = |name: &std::ffi::OsStr| {
            CONTAINER_VARIABLES
                .iter()
                .any(|start| name.as_encoded_bytes().starts_with(start.as_bytes()))
        };
        let mut command = Command::new(program);
        command.args(arguments).arg(SUPERVISE).env_clear();
        command.envs(std::env::vars_os().filter(|(name, _)| is_needed(name)));
        Ok(command)
    }

    pub(crate) fn unavailable(&self, cause: &str) -> Error {
        let cure = match self.uses_bubblewrap() {
            true => {
                "Install bubblewrap 0.8 or later on the server (on Debian: apt-get install bubblewrap) and allow it user namespaces, or name a container command in PROOFRUN_SANDBOX_COMMAND."
            }
            false => {
                "PROOFRUN_SANDBOX_COMMAND must run this version of proofrun in a container that has no network and keeps its standard input open."
            }
        };
        Error::Unavailable(format!(
            "The app cannot be confined, so it was not started: {cause}. {cure}"
        ))
    }
}
