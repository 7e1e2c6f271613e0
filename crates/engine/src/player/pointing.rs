//! Steps that use the pointer, and what every action waits for.

use std::sync::Arc;
use std::time::Duration;

use proofrun_drivers::{Aim, Error, Point, Role, Tick};
use proofrun_spec::evidence::Part;
use proofrun_spec::step::{Gesture, Kind, Locator};
use tokio::time::Instant;

use super::readback::Subject;
use super::{Player, Stop};
use crate::view::{Purpose, View, Wanted};

/// Editors copy their text into the form on a timer, which no person is quick enough to beat.
const EDITOR_PATIENCE: Duration = Duration::from_millis(600);

impl Player {
    /// The one element that an action means, on a page that is ready for it.
    pub(super) async fn choose_element(
        &mut self,
        locator: &Locator,
        purpose: Purpose,
    ) -> Result<(Arc<View>, usize), Stop> {
        self.wait_for_scripts().await?;
        let view = self.look(&[locator]).await?;
        let mut element = view.one(locator, purpose);
        let looser = match purpose {
            Purpose::Choose => Some(Purpose::Open),
            Purpose::Attach | Purpose::Keys => Some(Purpose::Reach),
            _ => None,
        };
        if let Some(looser) =
            looser.filter(|_| view.every(locator, purpose).is_ok_and(|found| found.is_empty()))
        {
            element = view.one(locator, looser).or(element);
        }
        let element = element.map_err(Stop::NotYet)?;
        // The answer to the last click may be about to replace what was there before it, or to
        // bring a better match than a loose one. Something that has come since is meant as it is.
        let is_loose = locator.name().is_some_and(|name| !is_named_exactly(&view, element, name));
        if (is_loose || self.before_last_action.contains(&view.node(element).handle))
            && self.wait_for_request().await
        {
            return Err(Stop::NotYet("The page was still answering the step before.".to_owned()));
        }
        Ok((view, element))
    }

    /// A point at which the element can be hit, once it is enabled, still and uncovered.
    pub(super) async fn reach(
        &mut self,
        view: &View,
        element: usize,
        gesture: Gesture,
    ) -> Result<Point, Stop> {
        let not_yet = |problem: &str| {
            Err(Stop::NotYet(format!("{} {problem}", capitalized(&view.describe(element)))))
        };
        if view.is_disabled(element) && gesture != Gesture::Hover {
            return not_yet("is disabled.");
        }
        match self.session.aim(view.node(element).handle).await? {
            Aim::Ready(point) => Ok(point),
            Aim::Covered { obstacle, description } => {
                self.notes.saw(Part::Obstacle, obstacle, || description.clone());
                not_yet(&format!(
                    "is covered by {description}. Close that first, or wait for it to go."
                ))
            }
            Aim::Moving => not_yet("does not stop moving."),
            Aim::Scrolled | Aim::OutOfReach => not_yet(
                "takes no clicks: it lets the pointer through, or cannot be scrolled into the window.",
            ),
            Aim::Gone => Err(Error::Stale.into()),
        }
    }

    pub(super) async fn point_at(
        &mut self,
        view: &View,
        element: usize,
        gesture: Gesture,
    ) -> Result<(), Stop> {
        let point = self.reach(view, element, gesture).await?;
        let start = Instant::now();
        if !self.session.point(view.node(element).handle, point, gesture).await? {
            let name = capitalized(&view.describe(element));
            return Err(Stop::NotYet(format!(
                "{name} moves away, or is covered, whenever the pointer comes."
            )));
        }
        self.note_action(start);
        Ok(())
    }

    pub(super) async fn point(&mut self, gesture: Gesture, locator: &Locator) -> Result<(), Stop> {
        let purpose = if gesture == Gesture::Click { Purpose::Click } else { Purpose::Reach };
        let (view, element) = self.choose_element(locator, purpose).await?;
        let is_fresh =
            self.actions.last().is_some_and(|action| action.end.elapsed() < EDITOR_PATIENCE);
        if is_fresh
            && view.snapshot.changing
            && !self.clock.has_run_out()
            && view.all().any(|other| view.is_kind(other, Kind::Editor))
        {
            return Err(Stop::NotYet("An editor may not have passed its text on yet.".to_owned()));
        }
        self.point_at(&view, element, gesture).await?;
        self.note_page_acted_on(view);
        Ok(())
    }

    /// Nothing says what is there, so the screen must first have come to rest.
    pub(super) async fn point_at_place(
        &mut self,
        gesture: Gesture,
        place: (u32, u32),
    ) -> Result<(), Stop> {
        let (view, session) = (self.observe().await?, self.session.clone());
        let start = Instant::now();
        if !session.point_at(place, gesture).await? {
            return Err(Stop::Failed(format!("{}, {} is outside the window.", place.0, place.1)));
        }
        self.note_action(start);
        self.note_page_acted_on(view);
        Ok(())
    }

    pub(super) async fn scroll_to(&mut self, locator: &Locator) -> Result<(), Stop> {
        let (view, element) = self.choose_element(locator, Purpose::Reach).await?;
        let session = self.session.clone();
        self.send(session.scroll_to(view.node(element).handle)).await
    }

    pub(super) async fn set_checked(
        &mut self,
        locator: &Locator,
        checked: bool,
    ) -> Result<(), Stop> {
        let (view, element) = self.choose_element(locator, Purpose::Tick).await?;
        let wanted = if checked { Tick::On } else { Tick::Off };
        let node = view.node(element);
        let name = capitalized(&view.describe(element));
        if node.tick == Some(wanted) {
            return Ok(());
        }
        if node.role == Role::Radio && !checked {
            return Err(Stop::Failed(format!(
                "{name} cannot be unchecked. Check another radio of its group."
            )));
        }
        self.point_at(&view, element, Gesture::Click).await?;

        let fault = || {
            format!(
                "{name} was clicked, and is {}. The page ignored the click, or undid it.",
                if checked { "not checked" } else { "still checked" }
            )
        };
        let subject = Subject { locator, purpose: Purpose::Tick, view: &view, element };
        self.confirm_choice(
            subject,
            |now| if now.tick == Some(wanted) { Ok(()) } else { Err(fault()) },
        )
        .await
    }
}

fn is_named_exactly(view: &View, element: usize, name: &str) -> bool {
    let wanted = Wanted::name(name);
    let names = view.node(element).names.iter().map(String::as_str);
    names.chain([view.text(element)]).any(|name| wanted.whole_fit(name).is_some())
}

pub(super) fn capitalized(text: &str) -> String {
    let mut characters = text.chars();
    characters.next().into_iter().flat_map(char::to_uppercase).chain(characters).collect()
}
