//! Dragging, sliders and uploads.

use proofrun_drivers::{Entry, Selection};
use proofrun_spec::step::{Chord, Gesture, Locator};
use tokio::time::Instant;

use super::pointing::capitalized;
use super::readback::Subject;
use super::{Player, Stop, Tries};
use crate::view::{Purpose, View, quote};

const MOST_KEYS: f64 = 2_000.0;

impl Player {
    pub(super) async fn drag(&mut self, from: &Locator, to: &Locator) -> Result<(), Stop> {
        self.choose_element(from, Purpose::Reach).await?;
        let view = self.look(&[from, to]).await?;
        let (source, goal) = (
            view.one(from, Purpose::Reach).map_err(Stop::NotYet)?,
            view.one(to, Purpose::Drop).map_err(Stop::NotYet)?,
        );
        let point = self.reach(&view, source, Gesture::Click).await?;
        let start = Instant::now();
        self.clock.allow(std::time::Duration::from_secs(2));
        if !self.session.drag(view.node(source).handle, point, view.node(goal).handle).await? {
            return Err(Stop::NotYet(format!(
                "{} moves away whenever the pointer comes.",
                capitalized(&view.describe(source))
            )));
        }
        self.note_action(start);
        self.note_page_acted_on(view);
        Ok(())
    }

    pub(super) async fn set(&mut self, locator: &Locator, value: &str) -> Result<(), Stop> {
        let (view, slider) = self.choose_element(locator, Purpose::Adjust).await?;
        if view.takes_text(slider) {
            return self.fill_field(locator, &view, slider, value).await;
        }
        self.reach(&view, slider, Gesture::Click).await?;
        let (node, name) = (view.node(slider), capitalized(&view.describe(slider)));
        if !self.focus(node.handle, Selection::Keep).await? && node.entry.is_none() {
            return Err(Stop::NotYet(format!(
                "{name} does not take the keyboard. Drag it instead."
            )));
        }
        self.entrust(value, Some(node.handle)).await?;
        if node.entry == Some(Entry::Scale) {
            let session = self.session.clone();
            self.send(session.set_picker(node.handle, value)).await?;
        } else {
            let goal = value.parse().map_err(|_| {
                Stop::Failed(format!("{name} takes a number, and {} is none.", quote(value)))
            })?;
            self.step_slider(&view, slider, goal).await?;
        }
        let subject = Subject { locator, purpose: Purpose::Adjust, view: &view, element: slider };
        self.confirm_choice(subject, |now| {
            let held = now.value.as_deref().unwrap_or_default();
            let is_same = held.eq_ignore_ascii_case(value) || matches!((held.parse::<f64>(), value.parse::<f64>()), (Ok(a), Ok(b)) if (a - b).abs() < 1e-9);
            if is_same { Ok(()) } else { Err(format!("{name} stopped at {}. It has no place for {}: check its range and its step.", quote(held), quote(value))) }
        })
        .await
    }

    /// One key shows how far a key goes, and then as many as are needed follow.
    async fn step_slider(&mut self, view: &View, slider: usize, goal: f64) -> Result<(), Stop> {
        let (session, handle) = (self.session.clone(), view.node(slider).handle);
        let position = async || {
            Ok::<f64, Stop>(
                session
                    .inspect(handle)
                    .await?
                    .value
                    .and_then(|value| value.parse().ok())
                    .unwrap_or(goal),
            )
        };
        let mut stride = f64::INFINITY;
        for _ in 0..4 {
            let from = position().await?;
            let keys = if stride.is_finite() {
                ((goal - from).abs() / stride).round().min(MOST_KEYS)
            } else {
                f64::from(u8::from(from != goal))
            };
            if keys == 0.0 {
                break;
            }
            let chords = vec![
                Chord::plain(if goal > from { "ArrowRight" } else { "ArrowLeft" });
                keys as usize
            ];
            self.clock.allow(super::entering::TIME_PER_KEY * chords.len() as u32);
            self.send(session.press(&chords)).await?;
            session.next_frame().await?;
            stride = (position().await? - from).abs() / keys;
            if stride == 0.0 {
                break;
            }
        }
        Ok(())
    }

    pub(super) async fn upload(
        &mut self,
        locator: &Locator,
        name: &str,
        content: &[u8],
    ) -> Result<(), Stop> {
        let (view, element) = self.choose_element(locator, Purpose::Attach).await?;
        let (node, session) = (view.node(element), self.session.clone());
        if node.entry == Some(Entry::File) {
            self.reach(&view, element, Gesture::Click).await?;
            return self.send(session.upload(Some(node.handle), name, content)).await.map(drop);
        }
        self.point_at(&view, element, Gesture::Click).await?;
        let mut tries = Tries::new(self);
        loop {
            let no_chooser = || {
                Stop::NotYet(format!(
                    "{} opened no file chooser. Name the file input, or what opens it.",
                    capitalized(&view.describe(element))
                ))
            };
            let given = self
                .send(session.upload(None, name, content))
                .await
                .and_then(|given| given.then_some(()).ok_or_else(no_chooser));
            if tries.judge(given).await?.is_some() {
                return Ok(());
            }
        }
    }
}
