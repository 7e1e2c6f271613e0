//! The project's files, wherever they are kept.

use async_trait::async_trait;

use crate::player::Stop;

/// Paths are from the project's root, and never lead out of it. An error is a whole sentence.
#[async_trait]
pub trait Files: Send + Sync {
    /// `None` if there is no such file.
    async fn read(&self, path: &str) -> Result<Option<Vec<u8>>, String>;
    async fn write(&self, path: &str, content: &[u8]) -> Result<(), String>;
}

/// Reads `name` from beside the first of `files` that has it.
pub(crate) async fn read_beside(
    store: &dyn Files,
    files: &[&str],
    name: &str,
) -> Result<Vec<u8>, Stop> {
    let places = proofrun_spec::paths::candidates(files, name);
    for path in &places {
        if let Some(content) = store.read(path).await.map_err(Stop::Errored)? {
            return Ok(content);
        }
    }
    Err(Stop::Errored(match places.first() {
        Some(path) => format!("There is no file {path}. Put it there, or correct its name."),
        None => format!("The file \"{name}\" is outside the project. Put it beside the case."),
    }))
}
