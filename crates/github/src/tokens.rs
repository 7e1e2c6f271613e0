//! Installation tokens, kept until shortly before they expire.

use std::collections::HashMap;
use std::sync::{Arc, Mutex, PoisonError};

use chrono::{DateTime, TimeDelta, Utc};
use secrecy::SecretString;
use serde::Deserialize;

use crate::error::Error;

/// Covers a slow call and a drifting clock.
const RENEWAL_MARGIN: TimeDelta = TimeDelta::minutes(5);

/// What a token gives access to: one repository of one installation.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) struct Scope {
    pub(crate) installation: u64,
    pub(crate) repository: u64,
}

#[derive(Deserialize)]
#[serde(from = "MintedToken")]
pub(crate) struct Token {
    pub(crate) secret: SecretString,
    expires_at: DateTime<Utc>,
}

#[derive(Default)]
pub(crate) struct TokenCache {
    slots: Mutex<HashMap<Scope, Arc<Slot>>>,
}

/// Locked while its token is minted, so that callers who race share one.
type Slot = tokio::sync::Mutex<Option<Arc<Token>>>;

#[derive(Deserialize)]
struct MintedToken {
    token: String,
    expires_at: DateTime<Utc>,
}

impl TokenCache {
    /// The scope's token. `mint` is awaited only if there is no fresh one.
    pub(crate) async fn get(
        &self,
        scope: Scope,
        mint: impl Future<Output = Result<Token, Error>>,
    ) -> Result<Arc<Token>, Error> {
        let slot = self.slot(scope);
        let mut cached = slot.lock().await;
        if let Some(token) = cached.as_ref().filter(|token| token.is_fresh()) {
            return Ok(Arc::clone(token));
        }
        let token = Arc::new(mint.await?);
        *cached = Some(Arc::clone(&token));
        Ok(token)
    }

    /// Drops a token that GitHub turned down, unless another caller has replaced it already.
    pub(crate) async fn discard(&self, scope: Scope, rejected: &Arc<Token>) {
        let slot = self.slot(scope);
        slot.lock().await.take_if(|cached| Arc::ptr_eq(cached, rejected));
    }

    fn slot(&self, scope: Scope) -> Arc<Slot> {
        let mut slots = self.slots.lock().unwrap_or_else(PoisonError::into_inner);
        if !slots.contains_key(&scope) {
            slots.retain(|_, slot| is_worth_keeping(slot));
        }
        Arc::clone(slots.entry(scope).or_default())
    }
}

fn is_worth_keeping(slot: &mut Arc<Slot>) -> bool {
    match Arc::get_mut(slot) {
        Some(unused) => unused.get_mut().as_ref().is_some_and(|token| token.is_fresh()),
        None => true,
    }
}

impl Token {
    fn is_fresh(&self) -> bool {
        Utc::now() + RENEWAL_MARGIN < self.expires_at
    }
}

impl From<MintedToken> for Token {
    fn from(minted: MintedToken) -> Self {
        Self { secret: minted.token.into(), expires_at: minted.expires_at }
    }
}
