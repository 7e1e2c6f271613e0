//! What the agent gets from wherever it works: a server, or someone's own machine.

use std::sync::Arc;

use async_trait::async_trait;
use proofrun_engine::Rig;
use proofrun_spec::{Aim, Side};

#[async_trait]
pub trait Host: Send + Sync {
    /// Every file that may be read, as of the head.
    async fn paths(&self) -> Result<Vec<String>, String>;
    /// One of those. `None` if it is gone.
    async fn read(&self, path: &str) -> Result<Option<Vec<u8>>, String>;
    /// It is started when it is first asked for.
    async fn app<'a>(&'a self, side: Side) -> Result<Place<'a>, NoApp>;
    /// Stops the apps that it has started, so that the next ones have fresh data.
    async fn reset(&self);
    /// Whether it has started both builds itself, so that `reset` leaves nothing behind.
    fn can_reset(&self) -> bool;
    /// Covers any secret that a file may hold.
    fn mask(&self, text: String) -> String;
    /// What is being done, in our own words.
    async fn tell(&self, doing: &str);
}

/// One build, running. It is never production.
#[derive(Clone)]
pub struct Place<'a> {
    pub rig: Arc<dyn Rig + 'a>,
    pub aim: Aim,
}

#[derive(Clone, Debug)]
pub enum NoApp {
    /// With what would let it run.
    Unavailable(String),
    /// With the end of its log.
    DidNotStart(String),
}

impl NoApp {
    pub fn cause(&self) -> &str {
        let (Self::Unavailable(cause) | Self::DidNotStart(cause)) = self;
        cause
    }
}
