//! A worker with a key or a store of its own would fail quietly, run after run. So it does not start.

use std::time::Duration;

use anyhow::{Result, ensure};
use tokio::time::timeout;

use crate::{Role, Services, Store, Vault};

/// A store that is down keeps no process from starting.
const PATIENCE: Duration = Duration::from_secs(3);
const OTHER_KEY: &str = "this process has another encryption key than the servers; give all the same PROOFRUN_ENCRYPTION_KEY";

/// Any is, until a server has started.
pub(super) async fn is_servers_key(store: &Store, vault: &Vault) -> Result<bool> {
    Ok(store.key_proof().await?.is_none_or(|it| vault.unseal(&it, Store::PROOF_IDENTITY).is_some()))
}

pub(crate) async fn compare_with_servers(
    Services { store, evidence, vault, .. }: &Services,
    role: Role,
) -> Result<()> {
    let has_their_key = is_servers_key(store, vault).await?;
    if role == Role::Worker {
        ensure!(has_their_key, OTHER_KEY);
        ensure!(
            store.key_proof().await?.is_none()
                || !matches!(timeout(PATIENCE, evidence.has_mark()).await, Ok(Ok(false))),
            "this worker keeps evidence where no server looks; give all the same PROOFRUN_EVIDENCE_URL"
        );
        return Ok(());
    }
    // A key may have been lost, and only a running server can be given the secrets again.
    if !has_their_key && store.sealed_values().await?.len() > 1 {
        tracing::warn!(
            "{OTHER_KEY}. If that one is lost, run `proofrun rotate-key --old-key-lost`"
        );
        return Ok(());
    }
    match timeout(PATIENCE, evidence.leave_mark()).await.map_err(anyhow::Error::from).flatten() {
        Ok(()) => store.save_key_proof(&vault.seal("", Store::PROOF_IDENTITY)?).await?,
        Err(error) => {
            tracing::warn!("evidence cannot be stored (PROOFRUN_EVIDENCE_URL): {error:#}")
        }
    }
    Ok(())
}
