//! The App's private key, and the short-lived JWTs that it signs.

use chrono::Utc;
use jsonwebtoken::{Algorithm, EncodingKey, Header};
use secrecy::SecretString;
use serde_json::json;

use crate::error::KeyError;

/// GitHub refuses a JWT that is dated in its future, or that expires more than ten minutes ahead.
/// A minute on each side allows for our clock's drift.
const BACKDATING_SECONDS: i64 = 60;
const LIFETIME_SECONDS: i64 = 9 * 60;

pub(crate) struct AppKey {
    issuer: String,
    key: EncodingKey,
}

impl AppKey {
    pub(crate) fn new(id: &str, pem: &[u8]) -> Result<Self, KeyError> {
        let issuer = id.trim().to_owned();
        if issuer.is_empty() {
            return Err(KeyError::NoAppId);
        }
        // A key that was pasted into an environment file often has its line breaks escaped.
        let pem = String::from_utf8_lossy(pem).replace("\\n", "\n");
        let key =
            EncodingKey::from_rsa_pem(pem.as_bytes()).map_err(|_| KeyError::NotRsaPrivateKey)?;
        let key = Self { issuer, key };
        // A public or damaged key is read without complaint, and fails only when it signs.
        key.jwt()?;
        Ok(key)
    }

    pub(crate) fn jwt(&self) -> Result<SecretString, KeyError> {
        let now = Utc::now().timestamp();
        let claims = json!({
            "iss": self.issuer,
            "iat": now - BACKDATING_SECONDS,
            "exp": now + LIFETIME_SECONDS,
        });
        jsonwebtoken::encode(&Header::new(Algorithm::RS256), &claims, &self.key)
            .map(SecretString::from)
            .map_err(|_| KeyError::NotRsaPrivateKey)
    }
}
