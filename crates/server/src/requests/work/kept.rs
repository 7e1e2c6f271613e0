//! The sandboxes of conversations, between their turns.

use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::time::Duration;

use anyhow::Result;
use proofrun_github::Sha;
use proofrun_sandbox::App;

use crate::ids::RequestId;
use crate::requests::execute::Task;
use crate::store::{Content, Listing, Store, Window};

/// Past this, the one that has been idle longest ends.
const MOST_KEPT: usize = 4;
/// Whoever cancels or signs out may be on another machine, so the database is asked.
const LOOK_EVERY: Duration = Duration::from_secs(1);

#[derive(Default)]
pub(crate) struct Kept(Mutex<Vec<Entry>>);

struct Entry {
    /// A project and a thread.
    place: (i64, Option<u64>),
    commit: Sha,
    /// The turn that has left it.
    turn: RequestId,
    app: Arc<App>,
}

impl Kept {
    /// That of the thread's last turn, if it is of this commit and still runs.
    pub(super) fn take(&self, task: &Task<'_>) -> Option<Arc<App>> {
        let place = (task.request.project.id(), task.request.thread);
        let entry = self.entries().extract_if(.., |it| it.place == place).last()?;
        (entry.commit == task.commission.revision.commit && entry.app.trouble().is_none())
            .then_some(entry.app)
    }

    pub(super) fn keep(self: &Arc<Self>, task: &Task<'_>, app: Arc<App>) {
        let (place, turn) =
            ((task.request.project.id(), task.request.thread), task.request.id.clone());
        let mut entries = self.entries();
        entries.insert(
            0,
            Entry {
                place,
                commit: task.commission.revision.commit.clone(),
                turn: turn.clone(),
                app,
            },
        );
        entries.truncate(MOST_KEPT);
        let (kept, store, idle) =
            (self.clone(), task.services.store.clone(), task.services.policy.sandbox_idle);
        tokio::spawn(async move {
            let watching = async {
                while kept.entries().iter().any(|it| it.turn == turn)
                    && !is_dismissed(&store, &turn).await.unwrap_or(false)
                {
                    tokio::time::sleep(LOOK_EVERY).await;
                }
            };
            let _ = tokio::time::timeout(idle, watching).await;
            kept.entries().retain(|it| it.turn != turn);
        });
    }

    fn entries(&self) -> MutexGuard<'_, Vec<Entry>> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

/// By a sign-out, the App's removal, or a `cancel` in the thread.
async fn is_dismissed(store: &Store, turn: &RequestId) -> Result<bool> {
    let turn = store.request(turn).await?;
    let listing = Listing {
        projects: &[turn.project.id()],
        thread: turn.thread,
        status: None,
        asked_by: None,
    };
    let latest = store.list_requests(&listing, &Window { before: None, limit: 5 }).await?.items;
    let mut since = latest.iter().take_while(|it| it.id != turn.id);
    Ok(!turn.project.is_signed_in
        || !turn.project.is_reachable
        || since
            .any(|it| matches!(&it.content, Content::Reply { command, .. } if command == "cancel")))
}
