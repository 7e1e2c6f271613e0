//! Whether steps can still be made. Finding out by trying would take the whole limit of a step, while no other walk may write.

use proofrun_spec::step::{Action, Command, Step};

use super::route::Leg;
use super::scene::Scene;
use super::twin::{Both, Side, Twin};
use crate::view::{Purpose, selectors_of};

impl Twin<'_> {
    /// Goes the way to a state again. Once the data `may_have_changed`, it looks before each move.
    pub(super) async fn retrace(
        &mut self,
        legs: &[Leg],
        may_have_changed: bool,
    ) -> Option<Both<Scene>> {
        let mut scenes: Option<Both<Scene>> = None;
        for stretch in legs.chunk_by(|_, next| !may_have_changed || next.only_loads()) {
            if let Some(scenes) = &scenes
                && !self.can_make(&stretch[0].steps, scenes).await
            {
                return None;
            }
            let steps: Vec<Step> = stretch.iter().flat_map(|leg| leg.steps.clone()).collect();
            let outcomes = self.make(&steps).await;
            let Both { base, head } = outcomes.map(|it| it.scene.filter(|_| it.obstacle.is_none()));
            scenes = Some(Both { base: base?, head: head? });
        }
        scenes
    }

    async fn can_make(&self, steps: &[Step], Both { base, head }: &Both<Scene>) -> bool {
        !(is_out_of_reach(steps, base)
            || is_out_of_reach(steps, head)
            || self.sides.base.lacks_option(steps, base).await
            || self.sides.head.lacks_option(steps, head).await)
    }
}

impl Side<'_> {
    /// As when a student who has been enrolled is offered no more.
    pub(super) async fn lacks_option(&self, steps: &[Step], scene: &Scene) -> bool {
        let view = scene.view();
        for step in steps {
            if let Command::Act(Action::Select { option, dropdown }) = &step.command
                && selectors_of(&[dropdown]).is_empty()
                && let Ok(field) = view.one(dropdown, Purpose::Choose)
                && let Ok(details) = self.session.inspect(view.node(field).handle).await
                && !details
                    .options
                    .iter()
                    .any(|it| it.label.to_lowercase() == option.to_lowercase())
                && !option.contains("{{")
            {
                return true;
            }
        }
        false
    }
}

pub(super) fn is_out_of_reach(steps: &[Step], scene: &Scene) -> bool {
    let view = scene.view();
    steps.iter().any(|step| {
        let (control, purpose) = match &step.command {
            Command::Act(Action::Point(_, control)) => (control, Purpose::Click),
            Command::Act(Action::Fill { field, .. }) => (field, Purpose::Edit),
            Command::Act(Action::Select { dropdown, .. }) => (dropdown, Purpose::Choose),
            Command::Act(Action::SetChecked { control, .. }) => (control, Purpose::Tick),
            _ => return false,
        };
        // Filling a form in may free its button.
        let is_usable =
            |it| !(view.node(it).disabled && steps.len() == 1 || view.node(it).behind_modal);
        selectors_of(&[control]).is_empty()
            && !control.clone().texts_mut().iter().any(|it| it.contains("{{unique}}"))
            && !view.one(control, purpose).is_ok_and(is_usable)
    })
}
