//! Turns GitHub's events into runs, and runs into one comment and one check.

// A review's future holds those of whole runs, and the compiler looks through all of them for `Send`.
#![recursion_limit = "256"]

mod accounts;
mod api;
mod automations;
mod dashboard;
mod downloads;
mod events;
mod evidence;
mod github;
mod http;
mod ids;
mod jobs;
mod metrics;
mod process;
mod requests;
mod settings;
mod skills;
mod store;
mod upkeep;
mod vault;

use std::sync::{Arc, Mutex, PoisonError, Weak};

use proofrun_drivers::{Chromium, Drivers};
use proofrun_pipeline::Rules;
use tokio::sync::{Notify, Semaphore, watch};
use url::Url;

pub use process::Server;
pub use settings::{Credentials, GitHub, Policy, Role, Settings, Storage};
pub use skills::Skills;
pub use upkeep::{Contents, Resealed, back_up, restore, rotate_key};

use evidence::Evidence;
use http::Unavailable;
use metrics::Metrics;
use store::Store;
use vault::Vault;

/// What routes and jobs share.
struct Services {
    /// Tells this process from the others that share its database.
    id: String,
    store: Store,
    evidence: Evidence,
    evidence_level: proofrun_spec::evidence::Level,
    github: github::Connection,
    /// Ends in a slash.
    public_url: Url,
    rules: Rules,
    policy: Policy,
    admin_key_hash: Option<String>,
    metrics_key_hash: Option<String>,
    call_rate: accounts::CallRate,
    metrics: Metrics,
    vault: Vault,
    sweep_now: Notify,
    /// One permit for each scenario that may run at once.
    workers: Semaphore,
    worker_count: usize,
    declared_skills: Option<Skills>,
    skills: watch::Sender<Skills>,
    chromium: Option<std::path::PathBuf>,
    container_is_boundary: bool,
    sandboxes: requests::Sandboxes,
    /// Runs hold the browser, so that an idle server has none.
    browser: Mutex<Weak<Drivers>>,
}

impl Services {
    /// The address of one of our own pages, as people reach it.
    fn link(&self, path: &str) -> String {
        format!("{}{path}", self.public_url)
    }

    /// It ends in a slash, so that the page's files lie under it.
    fn evidence_link(&self, page_token: &str) -> String {
        self.link(&format!("runs/{page_token}/"))
    }

    fn browser(&self) -> Arc<Drivers> {
        let mut shared = self.browser.lock().unwrap_or_else(PoisonError::into_inner);
        let browser = shared.upgrade().unwrap_or_else(|| {
            let chromium = Chromium::new(self.chromium.clone());
            let chromium = if self.container_is_boundary {
                chromium.without_sandbox()
            } else {
                chromium.confined(true)
            };
            Arc::new(Drivers::new(chromium).for_strangers())
        });
        *shared = Arc::downgrade(&browser);
        browser
    }
}
