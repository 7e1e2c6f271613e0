//! Who has signed in through the App, and who owns what.

use std::collections::{HashMap, HashSet};

use url::Url;

use crate::Permission;
use crate::state::{Account, Repo};

#[derive(Default)]
pub(crate) struct People {
    /// Each works once, for the callback that it was sent to.
    pub(crate) codes: HashMap<String, (Account, Url)>,
    /// `None` once it is revoked.
    pub(crate) tokens: HashMap<String, Option<Account>>,
    /// The ids of an organization and of one of its owners.
    pub(crate) owners: HashSet<(u64, u64)>,
}

impl People {
    pub(crate) fn owns(&self, person: &Account, account: &Account) -> bool {
        person.id == account.id || self.owners.contains(&(account.id, person.id))
    }

    /// What they have been given. That anyone may read a public repository does not count.
    pub(crate) fn access(&self, person: &Account, repo: &Repo) -> Option<Permission> {
        let owned = self.owns(person, &repo.owner).then_some(Permission::Admin);
        owned.or(repo.collaborators.get(&person.id).copied())
    }
}

pub(crate) fn random_code() -> String {
    hex::encode(rand::random::<[u8; 20]>())
}
