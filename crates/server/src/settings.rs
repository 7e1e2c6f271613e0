//! What an operator decides.

use std::num::NonZeroUsize;
use std::path::PathBuf;

use proofrun_guard::AddressRule;
use proofrun_spec::evidence::Level;
use secrecy::SecretString;
use url::Url;

use crate::GitHub;

pub struct Settings {
    /// A host and a port.
    pub listen: String,
    /// What links start with. By default, the address that is listened on.
    pub public_url: Option<Url>,
    pub data: PathBuf,
    /// By default, SQLite in the data folder.
    pub database_url: Option<SecretString>,
    /// By default, files in the data folder.
    pub evidence_url: Option<Url>,
    pub evidence_level: Level,
    pub github: Option<GitHub>,
    pub allowed_targets: AddressRule,
    /// How many scenarios run at once.
    pub workers: NonZeroUsize,
    pub chromium: Option<PathBuf>,
}
