//! The one lock around the state, shared by the API, the pages and the public handles.

use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use anyhow::Result;
use tokio::sync::watch;

use crate::state::State;
use crate::webhooks::{Courier, Delivery};

pub(crate) struct Hub {
    state: Mutex<State>,
    changes: watch::Sender<()>,
    courier: Courier,
}

impl Hub {
    pub(crate) fn new(state: State) -> Result<Self> {
        Ok(Self {
            state: Mutex::new(state),
            changes: watch::Sender::new(()),
            courier: Courier::new()?,
        })
    }

    pub(crate) fn read<T>(&self, look: impl FnOnce(&State) -> T) -> T {
        look(&self.lock())
    }

    pub(crate) fn change<T>(&self, act: impl FnOnce(&mut State) -> T) -> T {
        let outcome = act(&mut self.lock());
        self.changes.send_replace(());
        outcome
    }

    /// Like [`Hub::change`], for work that blocks: running git, or compiling a schema.
    /// The work finishes even if the caller goes away, as a write to GitHub does.
    pub(crate) async fn change_blocking<T: Send + 'static>(
        self: &Arc<Self>,
        act: impl FnOnce(&mut State) -> T + Send + 'static,
    ) -> Result<T> {
        let hub = self.clone();
        Ok(tokio::task::spawn_blocking(move || hub.change(act)).await?)
    }

    pub(crate) fn watch(&self) -> watch::Receiver<()> {
        self.changes.subscribe()
    }

    /// Sends a webhook once, and notes how it was answered.
    pub(crate) async fn deliver(&self, delivery: Delivery) -> Delivery {
        let Some(url) = self.read(|state| state.webhook_url.clone()) else {
            return Delivery { status: None, ..delivery };
        };
        let delivery = Delivery { status: self.courier.post(url, &delivery).await, ..delivery };
        self.change(|state| {
            let id = state.next_id();
            state.deliveries.push((id, crate::state::now(), delivery.clone()));
        });
        delivery
    }

    fn lock(&self) -> MutexGuard<'_, State> {
        // After one panic, a test should still be able to print what happened.
        self.state.lock().unwrap_or_else(PoisonError::into_inner)
    }
}
