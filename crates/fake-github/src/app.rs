//! The one GitHub App: its keys, and the rules for its JWTs.

use anyhow::{Context, Result, bail, ensure};
use aws_lc_rs::encoding::AsDer;
use aws_lc_rs::rsa::{KeyPair, KeySize};
use aws_lc_rs::signature::{KeyPair as _, RSA_PKCS1_2048_8192_SHA256, UnparsedPublicKey};
use base64::Engine;
use base64::engine::general_purpose::{STANDARD, URL_SAFE_NO_PAD};
use chrono::Utc;
use serde_json::Value;

/// What GitHub hands to whoever registers an App.
#[derive(Clone)]
pub struct AppCredentials {
    pub id: u64,
    pub slug: String,
    /// In PKCS#1 form (`BEGIN RSA PRIVATE KEY`), as GitHub issues it.
    pub private_key_pem: String,
    pub webhook_secret: String,
    pub client_id: String,
    pub client_secret: String,
}

pub(crate) struct App {
    pub(crate) credentials: AppCredentials,
    public_key: Vec<u8>,
}

pub(crate) const CLIENT_ID: &str = "Iv23liStandIn0000001";
const APP_ID: u64 = 424_242;
const LONGEST_JWT_SECONDS: i64 = 600;

/// PKCS#8 wraps a 2048-bit PKCS#1 key in a header of fixed length.
const PKCS8_HEADER_BYTES: usize = 26;

impl App {
    pub(crate) fn generate() -> Result<Self> {
        let key = KeyPair::generate(KeySize::Rsa2048).context("could not generate an RSA key")?;
        let pkcs8 = key.as_der().context("could not export the RSA key")?;
        let pkcs1 = base64_lines(&pkcs8.as_ref()[PKCS8_HEADER_BYTES..], 64);
        Ok(Self {
            public_key: key.public_key().as_ref().to_vec(),
            credentials: AppCredentials {
                id: APP_ID,
                slug: "proofrun-demo".into(),
                private_key_pem: format!(
                    "-----BEGIN RSA PRIVATE KEY-----\n{pkcs1}-----END RSA PRIVATE KEY-----\n"
                ),
                webhook_secret: hex::encode(rand::random::<[u8; 20]>()),
                client_id: CLIENT_ID.into(),
                client_secret: hex::encode(rand::random::<[u8; 20]>()),
            },
        })
    }

    pub(crate) fn bot_login(&self) -> String {
        format!("{}[bot]", self.credentials.slug)
    }

    /// Uses no JWT library, so that a library's leniency cannot excuse the client.
    pub(crate) fn verify_jwt(&self, jwt: &str) -> Result<()> {
        let [header, claims, signature] = jwt.split('.').collect::<Vec<_>>()[..] else {
            bail!("A JSON web token could not be decoded");
        };
        ensure!(
            decode_part(header)?["alg"] == "RS256",
            "The JSON web token must be signed with RS256"
        );
        let signature = URL_SAFE_NO_PAD.decode(signature).unwrap_or_default();
        UnparsedPublicKey::new(&RSA_PKCS1_2048_8192_SHA256, &self.public_key)
            .verify(format!("{header}.{claims}").as_bytes(), &signature)
            .context("The JSON web token's signature does not match the App's key")?;

        let claims = decode_part(claims)?;
        let now = Utc::now().timestamp();
        let issuer = &claims["iss"];
        ensure!(
            *issuer == APP_ID || *issuer == APP_ID.to_string().as_str() || *issuer == CLIENT_ID,
            "'Issuer' claim ('iss') must be the App's id or client id"
        );
        ensure!(
            claims["iat"].as_i64().is_some_and(|issued| issued <= now),
            "'Issued at' claim ('iat') must be an integer that is not in the future"
        );
        let expiry = claims["exp"].as_i64().filter(|expiry| *expiry > now);
        let expiry = expiry.context("'Expiration time' claim ('exp') must be in the future")?;
        ensure!(
            expiry <= now + LONGEST_JWT_SECONDS,
            "'Expiration time' claim ('exp') is too far in the future"
        );
        Ok(())
    }
}

/// Base64 with a newline after every `width` characters and at the end.
pub(crate) fn base64_lines(bytes: &[u8], width: usize) -> String {
    bytes.chunks(width / 4 * 3).map(|line| STANDARD.encode(line) + "\n").collect()
}

fn decode_part(part: &str) -> Result<Value> {
    let json = URL_SAFE_NO_PAD.decode(part).unwrap_or_default();
    serde_json::from_slice(&json).context("A JSON web token could not be decoded")
}
