//! A look at a page that has come to rest, for work that asks what a step did.

use std::sync::Arc;
use std::time::Duration;

use proofrun_drivers::RequestKind;
use proofrun_spec::step::{Locator, Naming};
use tokio::time::{Instant, sleep};

use super::{Player, Stop};
use crate::view::View;

const ASSET_PATIENCE: Duration = Duration::from_secs(1);
/// A snapshot leaves out what has no size, unless it is asked for.
const EMPTIED: &str =
    ":is(div, span, p, td, dd, tbody):is([id], [class], p, td, dd, tbody):not(:has(*))";

impl Player {
    pub(super) async fn observe(&mut self) -> Result<Arc<View>, Stop> {
        self.wait_for_scripts().await?;
        self.finish().await?;
        self.wait_for_scripts().await?;
        let give_up = Instant::now() + ASSET_PATIENCE;
        let is_coming =
            |it: &proofrun_drivers::Request| it.kind == RequestKind::Asset && it.finished.is_none();
        while Instant::now() < give_up && self.session.requests().iter().any(is_coming) {
            sleep(Duration::from_millis(10)).await;
        }
        let emptied =
            Locator { naming: Some(Naming::Css(EMPTIED.to_owned())), ..Locator::default() };
        self.look(self.app_origin.is_none().then_some(&emptied).as_slice()).await
    }
}
