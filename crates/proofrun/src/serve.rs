//! `proofrun serve`.

use anyhow::Context;
use proofrun_github::App;
use proofrun_server::{GitHub, Server, Settings};
use proofrun_spec::evidence::Level;
use url::Url;

use crate::exit::{Exit, Problem};
use crate::output::say;

// Optional settings are read as text, because a variable that is set and empty means "not set".
#[derive(clap::Args)]
pub(crate) struct Arguments {
    /// The address to listen on [default: 127.0.0.1:8080]
    #[arg(long, env = "PROOFRUN_LISTEN", value_name = "HOST:PORT")]
    listen: Option<String>,
    /// What links to this server start with [default: the address listened on]
    #[arg(long, env = "PROOFRUN_PUBLIC_URL", value_name = "URL")]
    public_url: Option<String>,
    /// The folder for the database and the evidence [default: proofrun-data]
    #[arg(long, env = "PROOFRUN_DATA", value_name = "DIR")]
    data: Option<String>,
    /// A PostgreSQL database [default: SQLite in the data folder]
    #[arg(long, env = "PROOFRUN_DATABASE_URL", value_name = "URL", hide_env_values = true)]
    database_url: Option<String>,
    /// Where evidence goes: s3://bucket/prefix or file:///path [default: the data folder]
    #[arg(long, env = "PROOFRUN_EVIDENCE_URL", value_name = "URL")]
    evidence_url: Option<String>,
    /// How much evidence runs keep: standard or full [default: standard]
    #[arg(long, env = "PROOFRUN_EVIDENCE", value_name = "LEVEL")]
    evidence: Option<String>,
    /// Hosts or ranges exempt from the public-HTTPS rule, comma-separated
    #[arg(long, env = "PROOFRUN_ALLOW_TARGETS", value_name = "LIST")]
    allow_targets: Option<String>,
    /// Names that it answers to besides the App's own, comma-separated [default: proofrun]
    #[arg(long, env = "PROOFRUN_HANDLES", value_name = "LIST")]
    handles: Option<String>,
    #[command(flatten)]
    browser: crate::browser::Arguments,

    /// The id of the GitHub App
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
    /// Accounts whose installations are served, comma-separated
    #[arg(long, env = "PROOFRUN_GITHUB_ACCOUNTS", value_name = "LIST", help_heading = "GitHub")]
    github_accounts: Option<String>,
    /// GitHub's API [default: https://api.github.com]
    #[arg(long, env = "PROOFRUN_GITHUB_API_URL", value_name = "URL", help_heading = "GitHub")]
    github_api_url: Option<String>,
    /// GitHub's pages [default: https://github.com]
    #[arg(long, env = "PROOFRUN_GITHUB_WEB_URL", value_name = "URL", help_heading = "GitHub")]
    github_web_url: Option<String>,
}

pub(crate) async fn serve(arguments: Arguments) -> Result<Exit, Problem> {
    let settings = arguments.settings().map_err(Problem::BadInput)?;
    if settings.github.is_none() {
        tracing::warn!(
            "no GitHub App is set up, so no comment will be answered; see `proofrun serve --help`"
        );
    }
    let stop = crate::signals::on_interrupt().context("cannot listen for signals")?;
    let server = Server::prepare(settings).await?;
    say(&format!("Listening on http://{}", server.address()?));
    server.run(stop).await?;
    Ok(Exit::Passed)
}

impl Arguments {
    fn settings(&self) -> Result<Settings, String> {
        let evidence_url = given(&self.evidence_url)
            .map(|text| url("PROOFRUN_EVIDENCE_URL", text, &["s3", "file"], "s3://bucket/prefix"));
        let database_url = given(&self.database_url);
        if let Some(text) = database_url {
            url(
                "PROOFRUN_DATABASE_URL",
                text,
                &["postgres", "postgresql", "sqlite"],
                "postgres://user:password@host/database",
            )?;
        }
        let listen = given(&self.listen).unwrap_or("127.0.0.1:8080");
        if listen
            .rsplit_once(':')
            .is_none_or(|(host, port)| host.is_empty() || port.parse::<u16>().is_err())
        {
            return Err("PROOFRUN_LISTEN must look like 127.0.0.1:8080, or 0.0.0.0:8080 for every interface".to_owned());
        }
        Ok(Settings {
            listen: listen.to_owned(),
            public_url: given(&self.public_url)
                .map(|text| web_url("PROOFRUN_PUBLIC_URL", text))
                .transpose()?,
            data: given(&self.data).unwrap_or("proofrun-data").into(),
            database_url: database_url.map(Into::into),
            evidence_url: evidence_url.transpose()?,
            evidence_level: given(&self.evidence)
                .map_or(Ok(Level::Standard), str::parse)
                .map_err(|cure| format!("PROOFRUN_EVIDENCE is not valid; {cure}"))?,
            github: self.github()?,
            allowed_targets: given(&self.allow_targets)
                .unwrap_or_default()
                .parse()
                .map_err(|error| format!("{error}"))?,
            workers: self.browser.workers(),
            chromium: self.browser.program(),
        })
    }

    fn github(&self) -> Result<Option<GitHub>, String> {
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
            let is_absent = missing.len() == credentials.len();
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
        let api_url = web_url(
            "PROOFRUN_GITHUB_API_URL",
            given(&self.github_api_url).unwrap_or("https://api.github.com"),
        )?;
        let mut handles = names(&self.handles);
        if handles.is_empty() {
            handles.push("proofrun".to_owned());
        }
        Ok(Some(GitHub {
            app: App::new(id, &key, api_url).map_err(|error| error.to_string())?,
            webhook_secret: webhook_secret.into(),
            web_url: web_url(
                "PROOFRUN_GITHUB_WEB_URL",
                given(&self.github_web_url).unwrap_or("https://github.com"),
            )?,
            accounts: names(&self.github_accounts),
            handles,
        }))
    }
}

fn given(setting: &Option<String>) -> Option<&str> {
    setting.as_deref().filter(|text| !text.trim().is_empty())
}

fn names(list: &Option<String>) -> Vec<String> {
    let names =
        given(list).unwrap_or_default().split(',').map(|name| name.trim().trim_start_matches('@'));
    names.filter(|name| !name.is_empty()).map(str::to_owned).collect()
}

fn web_url(setting: &str, text: &str) -> Result<Url, String> {
    url(setting, text, &["http", "https"], "https://host.example.com")
}

/// The error does not repeat the value, which may hold a password.
fn url(setting: &str, text: &str, schemes: &[&str], example: &str) -> Result<Url, String> {
    Url::parse(text)
        .ok()
        .filter(|url| schemes.contains(&url.scheme()))
        .ok_or_else(|| format!("{setting} must look like {example}"))
}
