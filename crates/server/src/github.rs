//! The GitHub App that the server acts as.

use std::time::Duration;

use proofrun_github::App;
use proofrun_spec::command::Mention;
use secrecy::SecretString;

pub struct GitHub {
    pub app: App,
    pub webhook_secret: SecretString,
    /// Where people see GitHub, as opposed to its API.
    pub web_url: url::Url,
    /// The accounts whose installations are signed in.
    pub accounts: Vec<String>,
    /// The names that it answers to, besides the App's own. There is at least one.
    pub handles: Vec<String>,
}

impl GitHub {
    /// Learns the App's name before the first comment comes, and warns early of wrong credentials.
    pub(crate) async fn introduce(&self) {
        match tokio::time::timeout(Duration::from_secs(3), self.app.identity()).await {
            Ok(Ok(identity)) => tracing::info!("acting as the GitHub App {}", identity.slug),
            Ok(Err(error)) => tracing::warn!("GitHub did not confirm the App: {error}"),
            Err(_) => {
                tracing::warn!("GitHub is not answering; deliveries are stored until it does")
            }
        }
        if self.accounts.is_empty() {
            tracing::warn!(
                "no account is signed in, so nothing will run; list yours in PROOFRUN_GITHUB_ACCOUNTS"
            );
        }
    }

    /// Each line of a comment that is addressed to us.
    pub(crate) async fn mentions_in(
        &self,
        comment: &str,
    ) -> Result<Vec<Mention>, proofrun_github::Error> {
        let mut handles = self.handles.clone();
        if comment.contains('@') {
            // The name is kept from start-up, so this calls GitHub only if it could not be reached then.
            handles.push(self.app.identity().await?.slug);
        }
        Ok(proofrun_spec::command::find(comment, &handles))
    }

    pub(crate) fn handle(&self) -> &str {
        self.handles.first().map_or("proofrun", String::as_str)
    }

    pub(crate) fn is_signed_in(&self, account: &str) -> bool {
        self.accounts.iter().any(|known| known.eq_ignore_ascii_case(account))
    }
}
