//! What can go wrong, sorted by what the caller does about it.

use std::time::Duration;

/// A call that failed. `call` is its method and path; no variant ever holds a token.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub enum Error {
    /// It does not exist, or the App may not see it: GitHub does not say which.
    #[error("GitHub has no such item, or does not show it to the App.")]
    NotFound,
    #[error("GitHub's rate limit was reached. It lifts in {:.0} s.", retry_after.as_secs_f64().ceil())]
    RateLimited { retry_after: Duration },
    /// The App lacks a permission, or is not installed on the repository.
    #[error("GitHub forbade {call}: {detail}")]
    Forbidden { call: String, detail: String },
    #[error(
        "GitHub did not accept the App's credentials for {call}: {detail}. Check the App's id, \
         its private key and this machine's clock."
    )]
    Unauthorized { call: String, detail: String },
    /// GitHub understood the request and rejected it.
    #[error("GitHub rejected {call}: {detail}")]
    Invalid { call: String, detail: String },
    /// A server error, a network fault or a time-out. A write may have landed all the same.
    #[error("GitHub was unavailable for {call}: {detail}")]
    Unavailable { call: String, detail: String },
    #[error("Too much data for {call}: {detail}")]
    TooLarge { call: String, detail: String },
    #[error("GitHub's answer to {call} could not be used: {detail}")]
    Malformed { call: String, detail: String },
}

/// Why an [`App`](crate::App) could not be set up with its key.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub enum KeyError {
    #[error(
        "The GitHub App's private key is not an RSA private key in PEM form. Generate one on the \
         App's settings page, and give the whole `.pem` file, from `-----BEGIN` to its last line."
    )]
    NotRsaPrivateKey,
    #[error("The GitHub App's id is empty. Copy the App ID from the App's settings page.")]
    NoAppId,
    #[error(
        "GitHub's API address is not a web address. Write `https://api.github.com`, or \
         `https://HOST/api/v3` for Enterprise Server."
    )]
    InvalidApiUrl,
    #[error("HTTPS could not be set up: {0}. Install the system's CA certificates.")]
    NoTls(String),
}

impl Error {
    /// Whether the same call may succeed later with nothing changed.
    pub fn is_transient(&self) -> bool {
        matches!(self, Self::RateLimited { .. } | Self::Unavailable { .. })
    }

    /// How long GitHub wants to be left alone.
    pub fn retry_after(&self) -> Option<Duration> {
        match self {
            Self::RateLimited { retry_after } => Some(*retry_after),
            _ => None,
        }
    }
}
