//! Seals secrets with a key that the database does not hold.

use std::io::Write;
use std::os::unix::fs::PermissionsExt;
use std::path::Path;

use anyhow::{Context, Result, anyhow, ensure};
use aws_lc_rs::aead::{AES_256_GCM, Aad, NONCE_LEN, Nonce, RandomizedNonceKey};
use base64::prelude::{BASE64_STANDARD, Engine};
use secrecy::{ExposeSecret, SecretString};
use sha2::{Digest, Sha256};

const KEY_FILE: &str = "encryption.key";
const SHORTEST_KEY: usize = 32;

/// The first key seals. The others only open, so that keys can be changed.
pub(crate) struct Vault(Vec<RandomizedNonceKey>);

impl Vault {
    /// `keys` has commas between them. With none, one is made and kept in the data folder.
    pub(crate) fn open(keys: Option<&SecretString>, data: &Path) -> Result<Self> {
        let keys =
            keys.map_or_else(|| own_key(data), |keys| Ok(keys.expose_secret().to_owned()))?;
        let key = |text: &str| {
            ensure!(
                text.trim().len() >= SHORTEST_KEY,
                "PROOFRUN_ENCRYPTION_KEY must have at least {SHORTEST_KEY} characters; `openssl rand -hex 32` makes one"
            );
            Ok(RandomizedNonceKey::new(&AES_256_GCM, &Sha256::digest(text.trim()))?)
        };
        keys.split(',').map(key).collect::<Result<_>>().map(Self)
    }

    /// The value opens only with the same `identity`. This is a stored format.
    pub(crate) fn seal(&self, value: &str, identity: &[u8]) -> Result<String> {
        let mut sealed = value.as_bytes().to_vec();
        let nonce = self.0[0].seal_in_place_append_tag(Aad::from(identity), &mut sealed)?;
        Ok(format!("1:{}", BASE64_STANDARD.encode([&nonce.as_ref()[..], &sealed].concat())))
    }

    pub(crate) fn unseal(&self, sealed: &str, identity: &[u8]) -> Option<SecretString> {
        let bytes = BASE64_STANDARD.decode(sealed.strip_prefix("1:")?).ok()?;
        let (nonce, content) = bytes.split_first_chunk::<NONCE_LEN>()?;
        self.0.iter().find_map(|key| {
            let mut content = content.to_vec();
            let value =
                key.open_in_place(Nonce::from(nonce), Aad::from(identity), &mut content).ok()?;
            Some(str::from_utf8(value).ok()?.into())
        })
    }
}

fn own_key(data: &Path) -> Result<String> {
    let path = data.join(KEY_FILE);
    if !path.exists() {
        // It appears whole or not at all, and a rival's that came first stands.
        let mut file = tempfile::Builder::new()
            .permissions(PermissionsExt::from_mode(0o600))
            .tempfile_in(data)?;
        writeln!(file, "{}", hex::encode(rand::random::<[u8; 32]>()))?;
        file.as_file().sync_all()?;
        if let Err(error) = file.persist_noclobber(&path) {
            ensure!(
                path.exists(),
                anyhow!(error.error).context(format!("cannot write {}", path.display()))
            );
        }
    }
    std::fs::read_to_string(&path).with_context(|| format!("cannot read {}", path.display()))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_value_opens_only_with_its_key_and_its_identity() {
        let folder = tempfile::tempdir().unwrap();
        let vault = |keys: &str| Vault::open(Some(&keys.into()), folder.path());
        let (old, new) = ("a".repeat(32), "b".repeat(32));
        let sealed = vault(&old).unwrap().seal("hunter2", b"here").unwrap();
        let opened = |keys: &str, identity: &[u8]| {
            vault(keys).unwrap().unseal(&sealed, identity).map(|it| it.expose_secret().to_owned())
        };
        assert_eq!(opened(&format!("{new}, {old}"), b"here").as_deref(), Some("hunter2"));
        assert_eq!((opened(&new, b"here"), opened(&old, b"there")), (None, None));
        assert!(vault("short").is_err());

        let sealed = Vault::open(None, folder.path()).unwrap().seal("kept", b"").unwrap();
        assert!(Vault::open(None, folder.path()).unwrap().unseal(&sealed, b"").is_some());
        assert_eq!(
            folder.path().join(KEY_FILE).metadata().unwrap().permissions().mode() & 0o777,
            0o600
        );
    }
}
