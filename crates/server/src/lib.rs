//! Turns GitHub's events into runs, and runs into one comment and one check.

mod api;
mod events;
mod evidence;
mod github;
mod ids;
mod jobs;
mod requests;
mod settings;
mod store;
mod vault;

use std::net::SocketAddr;
use std::os::unix::fs::DirBuilderExt;
use std::sync::{Arc, Mutex, PoisonError, Weak};

use anyhow::{Context, Result};
use axum::Router;
use axum::extract::State;
use axum::http::StatusCode;
use axum::routing::get;
use proofrun_drivers::Chromium;
use proofrun_github::Repository;
use proofrun_pipeline::Rules;
use tokio::net::TcpListener;
use tokio::sync::Semaphore;
use tokio_util::sync::CancellationToken;
use url::Url;

pub use github::GitHub;
pub use settings::{Policy, Settings};

use evidence::Evidence;
use jobs::Lane;
use store::{Project, Store, Workspace};
use vault::Vault;

/// A server that has its port and its database, and has not begun to serve.
pub struct Server {
    listener: TcpListener,
    services: Arc<Services>,
}

/// What routes and jobs share.
struct Services {
    store: Store,
    evidence: Evidence,
    evidence_level: proofrun_spec::evidence::Level,
    github: Option<GitHub>,
    /// Ends in a slash.
    public_url: Url,
    rules: Rules,
    policy: Policy,
    admin_key_hash: Option<String>,
    vault: Vault,
    /// One permit for each scenario that may run at once.
    workers: Semaphore,
    worker_count: usize,
    chromium: Option<std::path::PathBuf>,
    container_is_boundary: bool,
    sandboxes: requests::Sandboxes,
    /// Runs hold the browser, so that an idle server has none.
    browser: Mutex<Weak<Chromium>>,
}

impl Server {
    pub async fn prepare(settings: Settings) -> Result<Self> {
        let listener = TcpListener::bind(&settings.listen)
            .await
            .with_context(|| format!("cannot listen on {} (PROOFRUN_LISTEN)", settings.listen))?;
        if settings.database_url.is_none()
            || settings.evidence_url.is_none()
            || settings.encryption_keys.is_none()
        {
            // It holds what private repositories and their apps have shown.
            let created =
                std::fs::DirBuilder::new().recursive(true).mode(0o700).create(&settings.data);
            created.with_context(|| {
                format!("cannot create the data folder {} (PROOFRUN_DATA)", settings.data.display())
            })?;
        }
        let own_url = Url::parse(&format!("http://{}", listener.local_addr()?))?;
        let mut public_url = settings.public_url.unwrap_or(own_url);
        public_url.set_path(&format!("{}/", public_url.path().trim_end_matches('/')));
        let services = Services {
            store: Store::open(settings.database_url.as_ref(), &settings.data).await?,
            evidence: Evidence::open(settings.evidence_url.as_ref(), &settings.data)?,
            github: settings.github,
            public_url,
            evidence_level: settings.evidence_level,
            rules: settings.rules,
            policy: settings.policy,
            admin_key_hash: settings
                .admin_key
                .map(|key| api::hash(secrecy::ExposeSecret::expose_secret(&key).trim())),
            vault: Vault::open(settings.encryption_keys.as_ref(), &settings.data)?,
            workers: Semaphore::new(settings.workers.get()),
            worker_count: settings.workers.get(),
            chromium: settings.chromium,
            container_is_boundary: settings.container_is_boundary,
            sandboxes: requests::Sandboxes::new(settings.confinement, &settings.data),
            browser: Mutex::default(),
        };
        if let Err(missing) = services.browser().locate() {
            tracing::warn!("no run can be tested: {missing}");
        }
        if let Some(github) = &services.github {
            github.introduce().await;
        }
        Ok(Self { listener, services: Arc::new(services) })
    }

    pub fn address(&self) -> Result<SocketAddr> {
        Ok(self.listener.local_addr()?)
    }

    /// Serves until `stop`, and then hands back the work in hand for the next start to take up.
    pub async fn run(self, stop: CancellationToken) -> Result<()> {
        let Self { listener, services } = self;
        let routes = Router::new()
            .route("/healthz", get(health))
            .merge(events::routes())
            .merge(api::routes())
            .merge(requests::routes());
        let http = axum::serve(listener, routes.with_state(services.clone())).into_future();
        let (served, ..) = tokio::join!(
            // A delivery is stored before it is answered, so one that is cut off was never acknowledged.
            stop.run_until_cancelled(http),
            jobs::work(services.clone(), Lane::Conversation, &stop),
            jobs::work(services.clone(), Lane::Browser, &stop),
            stop.run_until_cancelled(events::keep_catching_up(&services)),
        );
        services.store.close().await;
        Ok(served.transpose().map(drop)?)
    }
}

impl Services {
    fn github(&self) -> Result<&GitHub> {
        self.github.as_ref().context("no GitHub App is set up (PROOFRUN_GITHUB_APP_ID)")
    }

    fn repository(&self, project: &Project) -> Result<Repository> {
        Ok(self.github()?.app.repository(project.installation, project.repository.clone()))
    }

    /// Keeps the record of a repository that GitHub has just spoken of.
    async fn admit(
        &self,
        repository: proofrun_github::RepositoryRef,
        installation: u64,
    ) -> Result<Project> {
        let workspace = self.github()?.is_signed_in(&repository.owner).then(Workspace::first);
        let project = Project { repository, installation, workspace, is_reachable: true };
        self.store.save_project(&project).await?;
        Ok(project)
    }

    fn browser(&self) -> Arc<Chromium> {
        let mut shared = self.browser.lock().unwrap_or_else(PoisonError::into_inner);
        let browser = shared.upgrade().unwrap_or_else(|| {
            Arc::new(Chromium::new(self.chromium.clone()).confined(!self.container_is_boundary))
        });
        *shared = Arc::downgrade(&browser);
        browser
    }
}

async fn health(State(services): State<Arc<Services>>) -> Result<&'static str, Unavailable> {
    services.store.ping().await?;
    Ok("ok\n")
}

/// A fault of ours while answering. The cause goes to the log, and not to whoever asked.
struct Unavailable(anyhow::Error);

impl From<anyhow::Error> for Unavailable {
    fn from(error: anyhow::Error) -> Self {
        Self(error)
    }
}

impl axum::response::IntoResponse for Unavailable {
    fn into_response(self) -> axum::response::Response {
        tracing::error!("a request could not be answered: {:#}", self.0);
        (
            StatusCode::SERVICE_UNAVAILABLE,
            "The server cannot reach its storage. Its log has the cause.\n",
        )
            .into_response()
    }
}
