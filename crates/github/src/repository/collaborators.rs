//! What a person may do in the repository.

use serde::Deserialize;

use super::Repository;
use crate::error::Error;

#[derive(Deserialize)]
struct Access {
    permission: String,
}

impl Repository {
    /// Whether someone may push, by any grant. GitHub counts a maintainer as a writer.
    pub async fn can_write(&self, login: &str) -> Result<bool, Error> {
        let access: Access = match self.get(&["collaborators", login, "permission"]).await {
            Err(Error::NotFound) => return Ok(false),
            outcome => outcome?.json()?,
        };
        Ok(matches!(access.permission.as_str(), "admin" | "write"))
    }
}
