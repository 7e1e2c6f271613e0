//! Clicks and drags, each sent only once the pointer is known to be over its element.

use std::time::Duration;

use proofrun_spec::step::Gesture;
use serde_json::Value;

use super::input::{self, MOUSE};
use super::session::Context;
use crate::{Error, Handle, Point, Session};

const DRAG_MOVES: u8 = 8;
/// Libraries start a drag, and look for what is under it, on timers of their own.
const DRAG_PAUSE: Duration = Duration::from_millis(120);

impl Context {
    pub(super) async fn use_pointer(
        &self,
        element: Handle,
        at: Point,
        gesture: Gesture,
    ) -> Result<bool, Error> {
        if gesture == Gesture::Hover {
            let document = self.page()?.document;
            return self
                .after_input(document, self.dispatch([(MOUSE, input::mouse_move(at))])?)
                .await
                .map(|_| true);
        }
        self.press_on(element, at, input::mouse_presses(at, gesture)).await
    }

    pub(super) async fn drag_onto(
        &self,
        from: Handle,
        mut at: Point,
        to: Handle,
    ) -> Result<bool, Error> {
        let document = self.page()?.document;
        if !self
            .press_on(from, at, input::mouse_presses(at, Gesture::Click).drain(..1).collect())
            .await?
        {
            self.mouse(input::mouse_presses(at, Gesture::Click).remove(1)).await?;
            return Ok(false);
        }
        let dragged = self.after_input(document, async {
            // A drag begins only once the pointer has come some way.
            for nudge in [4.0, 12.0] {
                self.mouse(input::mouse_drag(Point { x: at.x + nudge, y: at.y + nudge / 4.0 }))
                    .await?;
            }
            tokio::time::sleep(DRAG_PAUSE).await;
            // A target that has been redrawn is let go of where the pointer is.
            let goal = self.centre_of(to).await.unwrap_or(at);
            for left in (1..=DRAG_MOVES).rev().map(f64::from) {
                at = Point { x: at.x + (goal.x - at.x) / left, y: at.y + (goal.y - at.y) / left };
                self.mouse(input::mouse_drag(at)).await?;
            }
            tokio::time::sleep(DRAG_PAUSE).await;
            self.mouse(input::mouse_drag(at)).await?;
            self.mouse(input::mouse_presses(at, Gesture::Click).remove(1)).await?;
            self.let_page_react().await
        });
        dragged.await.map(|_| true)
    }

    async fn mouse(&self, event: Value) -> Result<(), Error> {
        self.unless_blocked(self.dispatch([(MOUSE, event)])?).await
    }

    async fn press_on(
        &self,
        element: Handle,
        at: Point,
        events: Vec<Value>,
    ) -> Result<bool, Error> {
        let document = self.page()?.document;
        self.mouse(input::mouse_move(at)).await?;
        if !self.run_on::<bool>(element, "expectPress", Value::Null).await? {
            return Ok(false);
        }
        // A chooser that an earlier click opened is not this one's.
        self.watcher.state().files.chooser = None;
        let pressed = self.dispatch(events.into_iter().map(|event| (MOUSE, event)))?;
        let landed = self.after_input(document, async {
            pressed.await?;
            self.run_on(element, "finishPress", Value::Null).await
        });
        Ok(landed.await?.unwrap_or(true))
    }
}
