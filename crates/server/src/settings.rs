//! What an operator decides.

use std::num::{NonZeroU32, NonZeroUsize};
use std::os::unix::fs::DirBuilderExt;
use std::path::PathBuf;
use std::time::Duration;

use anyhow::{Context, Result};
use proofrun_github::{App, Client, Site};
use proofrun_pipeline::Rules;
use proofrun_spec::evidence::Level;
use secrecy::SecretString;
use url::Url;

pub struct Settings {
    pub role: Role,
    /// A host and a port. A worker needs none.
    pub listen: Option<String>,
    /// What links start with. By default, the address that is listened on.
    pub public_url: Option<Url>,
    pub storage: Storage,
    pub evidence_level: Level,
    pub github: GitHub,
    /// For commands.
    pub rules: Rules,
    pub policy: Policy,
    /// An API key with every scope.
    pub admin_key: Option<SecretString>,
    /// With none, anyone may read `/metrics`.
    pub metrics_key: Option<SecretString>,
    /// How many scenarios run at once.
    pub workers: NonZeroUsize,
    /// What its runs may need. By default, all that this machine has.
    pub platforms: Option<crate::Skills>,
    pub chromium: Option<PathBuf>,
    /// The operator's word that the browser needs no sandbox of its own.
    pub container_is_boundary: bool,
    pub confinement: proofrun_sandbox::Confinement,
}

/// Where all state is. Each part that is not given is in the data folder.
pub struct Storage {
    pub data: PathBuf,
    pub database_url: Option<SecretString>,
    pub evidence_url: Option<Url>,
    /// With commas between them.
    pub encryption_keys: Option<SecretString>,
}

impl Storage {
    pub fn in_folder(data: PathBuf) -> Self {
        Self { data, database_url: None, evidence_url: None, encryption_keys: None }
    }

    pub(crate) fn make_folder_if_needed(&self) -> Result<()> {
        if self.database_url.is_some()
            && self.evidence_url.is_some()
            && self.encryption_keys.is_some()
        {
            return Ok(());
        }
        // It holds what private repositories and their apps have shown.
        let created = std::fs::DirBuilder::new().recursive(true).mode(0o700).create(&self.data);
        created.with_context(|| {
            format!("cannot create the data folder {} (PROOFRUN_DATA)", self.data.display())
        })
    }
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Role {
    /// It does all but runs.
    Server,
    /// It does only runs.
    Worker,
    Both,
}

pub struct GitHub {
    pub site: Site,
    /// By default, those of the App that was made in the dashboard, once there is one.
    pub credentials: Option<Credentials>,
    /// The accounts whose installations start out signed in.
    pub accounts: Vec<String>,
    /// The names that it answers to, besides the App's own. There is at least one.
    pub handles: Vec<String>,
}

pub struct Credentials {
    pub app: App,
    pub webhook_secret: SecretString,
    /// Without it, nobody can sign in with GitHub.
    pub client: Option<Client>,
}

#[derive(Clone, Copy, Debug)]
pub struct Policy {
    /// The most runs that a push, the merge queue or a button may start.
    pub most_triggered_runs: usize,
    /// In a minute, for one key or one sign-in. With none, there is no limit.
    pub most_calls: Option<NonZeroU32>,
    /// The longest that a preview is waited for.
    pub preview_wait: Duration,
    /// For one review, or one turn of a conversation. It has the model's prices.
    pub turn: proofrun_agent::Budget,
    /// The most reviews in a day for signed-out accounts, and for forks that no writer has asked about.
    pub guest_reviews: usize,
    /// How long a conversation's sandbox outlives a turn.
    pub sandbox_idle: Duration,
    /// How long runs wait for a worker that has gone.
    pub worker_wait: Duration,
    /// How long runs may go on once the process has been told to stop.
    pub stop_wait: Duration,
    /// With none, for ever.
    pub keeps_evidence: Option<Duration>,
    pub keeps_deliveries: Option<Duration>,
}

impl Default for Policy {
    fn default() -> Self {
        Self {
            most_triggered_runs: 100,
            most_calls: NonZeroU32::new(6_000),
            preview_wait: Duration::from_secs(20 * 60),
            turn: proofrun_agent::Budget::default(),
            guest_reviews: 20,
            sandbox_idle: Duration::from_secs(15 * 60),
            worker_wait: Duration::from_secs(10 * 60),
            stop_wait: Duration::ZERO,
            keeps_evidence: Some(Duration::from_hours(90 * 24)),
            keeps_deliveries: Some(Duration::from_hours(30 * 24)),
        }
    }
}
