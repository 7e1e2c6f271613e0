//! Whether a page is drawn as any page should be.

use proofrun_spec::shorten;
use proofrun_spec::step::Locator;

use super::expecting::require;
use super::{Player, Stop};
use crate::view::{Purpose, View, quote};

impl Player {
    /// Why some text in it cannot be read.
    pub(super) async fn illegibility(
        &self,
        view: &View,
        locator: &Locator,
    ) -> Result<Option<String>, Stop> {
        let elements = view.some(locator, Purpose::PresentText).map_err(Stop::NotYet)?;
        let unreadable = self.session.looks().await?.unreadable;
        for inner in elements.into_iter().flat_map(|element| view.subtree(element)) {
            let node = view.node(inner);
            let cause = match unreadable.iter().find(|it| it.handle == node.handle) {
                Some(fault) => &fault.cause,
                None if node.behind_modal => "is behind something that covers the window",
                None => continue,
            };
            let text = quote(&shorten(view.text(inner), 60));
            return Ok(Some(format!("The text {text} {cause}.")));
        }
        Ok(None)
    }

    pub(super) async fn judge_styles(&self) -> Result<(), Stop> {
        require(self.session.looks().await?.is_styled, || {
            "No style sheet applies to the page.".to_owned()
        })
    }

    pub(super) async fn judge_width(&self) -> Result<(), Stop> {
        let excess = self.session.looks().await?.excess_width;
        require(excess == 0, || format!("The page is {excess} px wider than the window."))
    }
}

pub(super) fn judge_images(view: &View) -> Result<(), Stop> {
    let broken = view.all().find(|&element| view.node(element).broken);
    broken.map_or(Ok(()), |image| {
        Err(Stop::NotYet(format!("The page could not show {}.", view.describe(image))))
    })
}
