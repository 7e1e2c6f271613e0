//! One process, from its start to its stop: a server, a worker, or both.

use std::net::SocketAddr;
use std::sync::{Arc, Mutex};

use anyhow::{Context, Result, ensure};
use futures::future::{OptionFuture, join, join_all, join3};
use secrecy::{ExposeSecret, SecretString};
use tokio::net::TcpListener;
use tokio::sync::{Semaphore, watch};
use tokio_util::sync::CancellationToken;
use url::Url;

use crate::jobs::{self, Lane};
use crate::{
    Evidence, Metrics, Role, Services, Settings, Skills, Store, Vault, accounts, events, github,
    http, ids, requests, upkeep,
};

/// A process that has its port and its database, and has not begun to serve.
pub struct Server {
    listener: Option<TcpListener>,
    role: Role,
    services: Arc<Services>,
}

impl Server {
    pub async fn prepare(settings: Settings) -> Result<Self> {
        let (role, mut listener) = (settings.role, None);
        if let Some(address) = &settings.listen {
            let setting =
                if role == Role::Worker { "PROOFRUN_WORKER_LISTEN" } else { "PROOFRUN_LISTEN" };
            let bound = TcpListener::bind(address).await;
            listener =
                Some(bound.with_context(|| format!("cannot listen on {address} ({setting})"))?);
        }
        let own =
            listener.as_ref().filter(|_| role != Role::Worker).and_then(|it| it.local_addr().ok());
        let services = Services::open(settings, own).await?;
        upkeep::compare_with_servers(&services, role).await?;
        if role != Role::Server {
            services.introduce_worker().await?;
        }
        services.adopt_app().await?;
        services.github.introduce().await;
        if role != Role::Worker {
            // The list of accounts may have changed since the last start.
            for known in services.store.installations().await? {
                services.note_installation(known.id, &known.account).await?;
            }
        }
        Ok(Self { listener, role, services: Arc::new(services) })
    }

    pub fn address(&self) -> Result<SocketAddr> {
        Ok(self.listener.as_ref().context("it listens on no address")?.local_addr()?)
    }

    /// A one-time link for an administrator, if there is none yet or if one is wanted `anyway`.
    pub async fn setup_link(&self, anyway: bool) -> Result<Option<String>> {
        match anyway || !self.services.store.has_administrator().await? {
            true => accounts::issue_setup_link(&self.services).await.map(Some),
            false => Ok(None),
        }
    }

    /// Serves until `stop`, and then finishes the work in hand or hands it back.
    pub async fn run(self, stop: CancellationToken) -> Result<()> {
        let Self { listener, role, services } = self;
        let answering = listener.map(async |listener| {
            tokio::select! {
                () = http::serve(listener, http::routes(&services, role), &stop) => {}
                // A delivery is stored before it is answered, so one that is cut off was never acknowledged.
                () = jobs::some_time_after(&stop, jobs::LAST_WORDS) => {}
            }
        });
        let work = |lane| jobs::work(services.clone(), lane, &stop);
        let serving = async {
            let chores = join3(
                events::keep_catching_up(&services),
                jobs::keep_turning_away(&services),
                upkeep::keep_sweeping(&services),
            );
            join(join_all(Lane::OF_SERVERS.map(work)), stop.run_until_cancelled(chores)).await;
        };
        let working = async {
            let running = async {
                // A run reads its files through the App, which may be made on a server after this has started.
                stop.run_until_cancelled(services.wait_for_app()).await;
                join_all(Lane::OF_RUNS.map(work)).await;
            };
            join(running, stop.run_until_cancelled(jobs::keep_present(&services))).await;
        };
        tokio::join!(
            OptionFuture::from(answering),
            OptionFuture::from((role != Role::Worker).then_some(serving)),
            OptionFuture::from((role != Role::Server).then_some(working)),
        );
        services.store.close().await;
        Ok(())
    }
}

impl Services {
    async fn open(settings: Settings, own_address: Option<SocketAddr>) -> Result<Self> {
        let own_url = own_address.and_then(|address| Url::parse(&format!("http://{address}")).ok());
        let mut public_url = settings
            .public_url
            .or(own_url)
            .context("a worker needs the servers' PROOFRUN_PUBLIC_URL")?;
        public_url.set_path(&format!("{}/", public_url.path().trim_end_matches('/')));
        let storage = &settings.storage;
        storage.make_folder_if_needed()?;
        if settings.admin_key.as_ref().is_some_and(|it| it.expose_secret().trim().len() < 32) {
            tracing::warn!(
                "PROOFRUN_ADMIN_KEY is short enough to be guessed; `openssl rand -hex 32` makes a good one"
            );
        }
        let hash_of = |key: SecretString| ids::hash(key.expose_secret().trim());
        Ok(Self {
            id: ids::prefixed("process"),
            store: Store::open(storage).await?,
            evidence: Evidence::open(storage)?,
            vault: Vault::open(storage)?,
            github: github::Connection::new(settings.github),
            public_url,
            evidence_level: settings.evidence_level,
            rules: settings.rules,
            policy: settings.policy,
            admin_key_hash: settings.admin_key.map(hash_of),
            metrics_key_hash: settings.metrics_key.map(hash_of),
            call_rate: crate::accounts::CallRate::new(settings.policy.most_calls),
            metrics: Metrics::default(),
            sweep_now: Default::default(),
            workers: Semaphore::new(settings.workers.get()),
            worker_count: settings.workers.get(),
            declared_skills: settings.platforms,
            skills: watch::Sender::default(),
            chromium: settings.chromium,
            container_is_boundary: settings.container_is_boundary,
            sandboxes: requests::Sandboxes::new(settings.confinement, &storage.data),
            browser: Mutex::default(),
        })
    }

    async fn introduce_worker(&self) -> Result<()> {
        let skills = self.skills_here();
        let lacking = self.declared_skills.unwrap_or_default().without(skills);
        ensure!(
            lacking == Skills::default(),
            "PROOFRUN_PLATFORMS names {lacking}, which this machine lacks; `proofrun doctor` says what to install"
        );
        if let (Err(missing), None) =
            (self.browser().find(&Default::default()), self.declared_skills)
        {
            tracing::warn!("this worker can do no run in Chromium: {missing}");
        }
        tracing::info!("this worker has {skills}");
        self.declare_skills().await
    }
}
