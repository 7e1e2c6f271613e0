//! `proofrun serve` and `proofrun worker`.

use std::num::{NonZeroU32, NonZeroUsize};
use std::time::Duration;

use anyhow::Context;
use proofrun_github::{App, Client, Site};
use proofrun_server::{Credentials, GitHub, Policy, Role, Server, Settings};
use proofrun_spec::evidence::Level;
use url::Url;

use crate::exit::{Exit, Problem};
use crate::output::say;
use crate::settings::{given, names, number, switch, web_url};

#[derive(clap::Args)]
#[group(id = "server")]
pub(crate) struct ServerArguments {
    /// The address to listen on [default: 127.0.0.1:8080]
    #[arg(long, env = "PROOFRUN_LISTEN", value_name = "HOST:PORT")]
    listen: Option<String>,
    /// Print a one-time link for an administrator, even if there is one already
    #[arg(long, env = "PROOFRUN_NEW_SETUP_LINK", value_parser = switch)]
    new_setup_link: bool,
    /// Leave runs to `proofrun worker`
    #[arg(long, env = "PROOFRUN_NO_WORKER", value_parser = switch)]
    no_worker: bool,
    #[command(flatten)]
    shared: Arguments,
}

#[derive(clap::Args)]
#[group(id = "worker")]
pub(crate) struct WorkerArguments {
    /// Where to answer /healthz and /metrics [default: nowhere]
    #[arg(long, env = "PROOFRUN_WORKER_LISTEN", value_name = "HOST:PORT")]
    listen: Option<String>,
    #[command(flatten)]
    shared: Arguments,
}

#[derive(clap::Args)]
struct Arguments {
    /// What links to this server start with [default: the address listened on]
    #[arg(long, env = "PROOFRUN_PUBLIC_URL", value_name = "URL")]
    public_url: Option<String>,
    #[command(flatten)]
    storage: crate::storage::Arguments,
    /// How much evidence runs keep: standard or full [default: standard]
    #[arg(long, env = "PROOFRUN_EVIDENCE", value_name = "LEVEL")]
    evidence: Option<String>,
    /// An API key with every scope
    #[arg(long, env = "PROOFRUN_ADMIN_KEY", value_name = "KEY", hide_env_values = true)]
    admin_key: Option<String>,
    /// The most calls in a minute for one key or sign-in; 0 is no limit [default: 6000]
    #[arg(long, env = "PROOFRUN_MAX_CALLS", value_name = "N")]
    max_calls: Option<String>,
    /// The key that /metrics asks for [default: none]
    #[arg(long, env = "PROOFRUN_METRICS_KEY", value_name = "KEY", hide_env_values = true)]
    metrics_key: Option<String>,
    /// For how long pictures and traces are kept; 0 is for ever [default: 90]
    #[arg(long, env = "PROOFRUN_KEEP_EVIDENCE", value_name = "DAYS")]
    keep_evidence: Option<String>,
    /// For how long deliveries are kept; 0 is for ever [default: 30]
    #[arg(long, env = "PROOFRUN_KEEP_DELIVERIES", value_name = "DAYS")]
    keep_deliveries: Option<String>,
    /// How long runs may go on after SIGTERM, before they are handed back [default: 0]
    #[arg(long, env = "PROOFRUN_STOP_WAIT", value_name = "SECONDS")]
    stop_wait: Option<String>,
    #[command(flatten)]
    rules: crate::rules::Arguments,
    /// The most runs that a push, the merge queue or a button may start [default: 100]
    #[arg(long, env = "PROOFRUN_MAX_TRIGGERED_RUNS", value_name = "N")]
    max_triggered_runs: Option<String>,
    /// The longest that a preview is waited for [default: 1200]
    #[arg(long, env = "PROOFRUN_PREVIEW_WAIT", value_name = "SECONDS")]
    preview_wait: Option<String>,
    /// The most reviews in a day for signed-out accounts and for forks that no writer has asked about [default: 20]
    #[arg(long, env = "PROOFRUN_GUEST_REVIEWS", value_name = "N")]
    guest_reviews: Option<String>,
    /// The seconds for which a conversation's sandbox outlives a turn [default: 900]
    #[arg(long, env = "PROOFRUN_SANDBOX_IDLE", value_name = "SECONDS")]
    sandbox_idle: Option<String>,
    /// The platforms that it takes runs for: web, chromium, firefox, webkit, ios, android, linux, api [default: all that it finds]
    #[arg(long, env = "PROOFRUN_PLATFORMS", value_name = "LIST")]
    platforms: Option<String>,
    /// How long runs wait for a worker that has gone [default: 600]
    #[arg(long, env = "PROOFRUN_WORKER_WAIT", value_name = "SECONDS")]
    worker_wait: Option<String>,
    #[command(flatten)]
    limits: crate::model::Limits,
    #[command(flatten)]
    browser: crate::browser::Arguments,

    /// The id of a GitHub App, in place of one that the dashboard makes
    #[arg(long, env = "PROOFRUN_GITHUB_APP_ID", value_name = "ID", help_heading = "GitHub")]
    github_app_id: Option<String>,
    /// The App's private key, as GitHub gives it
    #[arg(
        long,
        env = "PROOFRUN_GITHUB_PRIVATE_KEY_FILE",
        value_name = "FILE",
        help_heading = "GitHub"
    )]
    github_private_key_file: Option<String>,
    /// The App's webhook secret
    #[arg(
        long,
        env = "PROOFRUN_GITHUB_WEBHOOK_SECRET",
        value_name = "SECRET",
        hide_env_values = true,
        help_heading = "GitHub"
    )]
    github_webhook_secret: Option<String>,
    /// The App's client id, with which people sign in
    #[arg(long, env = "PROOFRUN_GITHUB_CLIENT_ID", value_name = "ID", help_heading = "GitHub")]
    github_client_id: Option<String>,
    /// One of the App's client secrets
    #[arg(
        long,
        env = "PROOFRUN_GITHUB_CLIENT_SECRET",
        value_name = "SECRET",
        hide_env_values = true,
        help_heading = "GitHub"
    )]
    github_client_secret: Option<String>,
    /// Accounts whose installations start out signed in, comma-separated
    #[arg(long, env = "PROOFRUN_GITHUB_ACCOUNTS", value_name = "LIST", help_heading = "GitHub")]
    github_accounts: Option<String>,
    /// GitHub's API [default: that of its pages]
    #[arg(long, env = "PROOFRUN_GITHUB_API_URL", value_name = "URL", help_heading = "GitHub")]
    github_api_url: Option<String>,
    /// GitHub's pages [default: those of its API, or https://github.com]
    #[arg(long, env = "PROOFRUN_GITHUB_WEB_URL", value_name = "URL", help_heading = "GitHub")]
    github_web_url: Option<String>,

    #[command(flatten)]
    confinement: crate::confinement::Arguments,
}

pub(crate) async fn serve(arguments: ServerArguments) -> Result<Exit, Problem> {
    let role = if arguments.no_worker { Role::Server } else { Role::Both };
    let listen = address("PROOFRUN_LISTEN", given(&arguments.listen).unwrap_or("127.0.0.1:8080"))?;
    let settings = arguments.shared.settings(role, Some(listen)).map_err(Problem::BadInput)?;
    let stop = crate::signals::on_interrupt().context("cannot listen for signals")?;
    let server = Server::prepare(settings).await?;
    let link = server.setup_link(arguments.new_setup_link).await?;
    // In one write, for whoever reads only the first line and then closes the pipe.
    let invitation = link.map(|link| format!("\nOpen this link to become the administrator. It works once, within a day:\n\n    {link}\n"));
    say(&format!("Listening on http://{}{}", server.address()?, invitation.unwrap_or_default()));
    server.run(stop).await?;
    Ok(Exit::Passed)
}

pub(crate) async fn work(arguments: WorkerArguments) -> Result<Exit, Problem> {
    let listen =
        given(&arguments.listen).map(|text| address("PROOFRUN_WORKER_LISTEN", text)).transpose()?;
    let settings = arguments.shared.settings(Role::Worker, listen).map_err(Problem::BadInput)?;
    let stop = crate::signals::on_interrupt().context("cannot listen for signals")?;
    let worker = Server::prepare(settings).await?;
    say(&worker
        .address()
        .map_or("Working".to_owned(), |address| format!("Listening on http://{address}")));
    worker.run(stop).await?;
    Ok(Exit::Passed)
}

fn address(setting: &str, text: &str) -> Result<String, Problem> {
    match text.rsplit_once(':') {
        Some((host, port)) if !host.is_empty() && port.parse::<u16>().is_ok() => {
            Ok(text.to_owned())
        }
        _ => Err(Problem::BadInput(format!(
            "{setting} must look like 127.0.0.1:8080, or 0.0.0.0:8080 for every interface"
        ))),
    }
}

impl Arguments {
    fn settings(&self, role: Role, listen: Option<String>) -> Result<Settings, String> {
        Ok(Settings {
            role,
            listen,
            platforms: given(&self.platforms)
                .map(str::parse)
                .transpose()
                .map_err(|cure| format!("PROOFRUN_PLATFORMS is not valid; {cure}"))?,
            public_url: given(&self.public_url)
                .map(|text| web_url("PROOFRUN_PUBLIC_URL", text))
                .transpose()?,
            storage: self.storage.storage()?,
            evidence_level: given(&self.evidence)
                .map_or(Ok(Level::Standard), str::parse)
                .map_err(|cure| format!("PROOFRUN_EVIDENCE is not valid; {cure}"))?,
            github: self.github()?,
            rules: self.rules.rules()?,
            policy: self.policy()?,
            admin_key: given(&self.admin_key).map(Into::into),
            metrics_key: given(&self.metrics_key).map(Into::into),
            workers: self.browser.workers(),
            chromium: self.browser.program(),
            container_is_boundary: self.confinement.container_is_boundary()?,
            confinement: self.confinement.confinement(
                self.storage
                    .own_files()
                    .chain(given(&self.github_private_key_file))
                    .map(Into::into)
                    .collect(),
            )?,
        })
    }

    fn policy(&self) -> Result<Policy, String> {
        let usual = Policy::default();
        let most_runs = number("PROOFRUN_MAX_TRIGGERED_RUNS", &self.max_triggered_runs)?;
        let seconds = |name, setting, usual| {
            number(name, setting).map(|given| {
                given.map_or(usual, |it: NonZeroU32| Duration::from_secs(it.get().into()))
            })
        };
        let from_zero = |name, setting| {
            number::<u32>(name, setting)
                .map_err(|_| format!("{name} must be a whole number, and may be 0"))
        };
        let days = |name, setting, usual| {
            let period = |days: u32| (days > 0).then(|| Duration::from_hours(24 * u64::from(days)));
            from_zero(name, setting).map(|given| given.map_or(usual, period))
        };
        Ok(Policy {
            most_triggered_runs: most_runs.map_or(usual.most_triggered_runs, NonZeroUsize::get),
            most_calls: from_zero("PROOFRUN_MAX_CALLS", &self.max_calls)?
                .map_or(usual.most_calls, NonZeroU32::new),
            preview_wait: seconds("PROOFRUN_PREVIEW_WAIT", &self.preview_wait, usual.preview_wait)?,
            worker_wait: seconds("PROOFRUN_WORKER_WAIT", &self.worker_wait, usual.worker_wait)?,
            turn: self.limits.budget()?,
            guest_reviews: from_zero("PROOFRUN_GUEST_REVIEWS", &self.guest_reviews)?
                .map_or(usual.guest_reviews, |it| it as usize),
            stop_wait: from_zero("PROOFRUN_STOP_WAIT", &self.stop_wait)?
                .map_or(usual.stop_wait, |it| Duration::from_secs(it.into())),
            keeps_evidence: days(
                "PROOFRUN_KEEP_EVIDENCE",
                &self.keep_evidence,
                usual.keeps_evidence,
            )?,
            keeps_deliveries: days(
                "PROOFRUN_KEEP_DELIVERIES",
                &self.keep_deliveries,
                usual.keeps_deliveries,
            )?,
            sandbox_idle: seconds("PROOFRUN_SANDBOX_IDLE", &self.sandbox_idle, usual.sandbox_idle)?,
        })
    }

    fn github(&self) -> Result<GitHub, String> {
        let api_url =
            given(&self.github_api_url).map(|text| web_url("PROOFRUN_GITHUB_API_URL", text));
        let pages_url =
            given(&self.github_web_url).map(|text| web_url("PROOFRUN_GITHUB_WEB_URL", text));
        let (api_url, web_url) = github_addresses(api_url.transpose()?, pages_url.transpose()?);
        Ok(GitHub {
            credentials: self.credentials(&api_url)?,
            site: Site::new(api_url, web_url).map_err(|error| error.to_string())?,
            accounts: names(&self.github_accounts),
            handles: self.rules.handles(),
        })
    }

    fn credentials(&self, api_url: &Url) -> Result<Option<Credentials>, String> {
        let client = match (given(&self.github_client_id), given(&self.github_client_secret)) {
            (Some(id), Some(secret)) => {
                Some(Client { id: id.trim().to_owned(), secret: secret.trim().into() })
            }
            (None, None) => None,
            _ => return Err(
                "give both PROOFRUN_GITHUB_CLIENT_ID and PROOFRUN_GITHUB_CLIENT_SECRET, or neither"
                    .to_owned(),
            ),
        };
        let credentials = [
            ("PROOFRUN_GITHUB_APP_ID", given(&self.github_app_id)),
            ("PROOFRUN_GITHUB_PRIVATE_KEY_FILE", given(&self.github_private_key_file)),
            ("PROOFRUN_GITHUB_WEBHOOK_SECRET", given(&self.github_webhook_secret)),
        ];
        let [(_, Some(id)), (_, Some(key_file)), (_, Some(webhook_secret))] = credentials else {
            let missing: Vec<&str> = credentials
                .iter()
                .filter(|(_, value)| value.is_none())
                .map(|(name, _)| *name)
                .collect();
            let is_absent = missing.len() == credentials.len() && client.is_none();
            return if is_absent {
                Ok(None)
            } else {
                Err(format!("the GitHub App also needs {}", proofrun_spec::list(missing, "and")))
            };
        };
        let key = std::fs::read(key_file).map_err(|error| {
            // The key itself is sometimes put here, and must not be repeated.
            let name = if key_file.contains("PRIVATE KEY") {
                "which must be a path and not the key"
            } else {
                key_file
            };
            format!("cannot read PROOFRUN_GITHUB_PRIVATE_KEY_FILE ({name}): {error}")
        })?;
        let app = App::new(id, &key, api_url.clone()).map_err(|error| error.to_string())?;
        Ok(Some(Credentials { app, webhook_secret: webhook_secret.into(), client }))
    }
}

/// The API and the pages. Either follows from the other, so that an Enterprise Server's key never
/// goes to github.com for want of a setting.
fn github_addresses(api: Option<Url>, pages: Option<Url>) -> (Url, Url) {
    let is_cloud = |host: &str| host == "github.com" || host.ends_with(".ghe.com");
    let moved = |url: &Url, host: Option<&str>, path: &str| {
        let mut url = url.clone();
        // The host comes from a URL, so it is valid.
        let _ = host.map(|host| url.set_host(Some(host)));
        url.set_path(path);
        url
    };
    let of_api = api.as_ref().map(|api| {
        let host =
            api.host_str().and_then(|host| host.strip_prefix("api.")).filter(|host| is_cloud(host));
        moved(api, host, api.path().trim_end_matches('/').trim_end_matches("/api/v3"))
    });
    let pages = pages
        .or(of_api)
        .unwrap_or_else(|| Url::parse("https://github.com").expect("a constant address"));
    let api = api.unwrap_or_else(|| match pages.host_str().filter(|host| is_cloud(host)) {
        Some(host) => moved(&pages, Some(&format!("api.{host}")), ""),
        None => moved(&pages, None, &format!("{}/api/v3", pages.path().trim_end_matches('/'))),
    });
    (api, pages)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn either_of_githubs_addresses_gives_the_other() {
        for (api, pages) in [
            ("https://api.github.com/", "https://github.com/"),
            ("https://api.acme.ghe.com/", "https://acme.ghe.com/"),
            ("https://api.corp.example:8443/api/v3", "https://api.corp.example:8443/"),
        ] {
            let both = (Url::parse(api).unwrap(), Url::parse(pages).unwrap());
            assert_eq!(github_addresses(Some(both.0.clone()), None), both);
            assert_eq!(github_addresses(None, Some(both.1.clone())), both);
        }
        assert_eq!(github_addresses(None, None).0.as_str(), "https://api.github.com/");
    }
}
