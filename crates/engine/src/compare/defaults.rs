//! Fields that the builds fill differently to begin with. Sent as they come, they would ask each for something else.

use proofrun_drivers::{Entry, Role, Tick};
use proofrun_spec::step::Action;

use super::controls::{Pair, Use};
use super::scene::{Scene, is_typed};
use super::twin::{Both, Twin};

pub(super) fn differ(fields: &[&Pair], scenes: &Both<Scene>) -> bool {
    fields.iter().any(|it| is_unlike(it, scenes))
}

pub(super) fn is_unlike(field: &Pair, scenes: &Both<Scene>) -> bool {
    let own = scenes.base.view().node(field.elements.base);
    let other = scenes.head.view().node(field.elements.head);
    (own.tick, &own.value) != (other.tick, &other.value)
}

/// What gives the head's fields the base's values.
pub(super) async fn level(fields: &[&Pair], scenes: &Both<Scene>, twin: &Twin<'_>) -> Vec<Action> {
    let mut actions = Vec::new();
    for field in fields.iter().filter(|it| is_unlike(it, scenes)) {
        actions.extend(level_one(field, scenes, twin).await);
    }
    actions
}

async fn level_one(field: &Pair, scenes: &Both<Scene>, twin: &Twin<'_>) -> Option<Action> {
    let own = scenes.base.view().node(field.elements.base);
    let other = scenes.head.view().node(field.elements.head);
    if own.disabled || own.read_only || other.disabled || other.read_only {
        return None;
    }
    let value = own.value.clone().filter(|it| !it.is_empty() && !is_typed(it));
    let locator = field.locator(scenes, twin).await?;
    match field.usage {
        Use::Tick => {
            let checked = own.tick == Some(Tick::On);
            (checked || own.role != Role::Radio)
                .then_some(Action::SetChecked { control: locator, checked })
        }
        Use::Choose => {
            let (option, offered) =
                (value?, twin.sides.head.session.inspect(other.handle).await.ok()?.options);
            let is_offered =
                offered.iter().any(|it| it.label == option && !it.disabled && !it.hidden);
            is_offered.then_some(Action::Select { option, dropdown: locator })
        }
        // Two texts may be one value in two forms.
        Use::Write if other.value.as_deref() == Some("") && own.entry != Some(Entry::Password) => {
            Some(Action::Fill { field: locator, value: value? })
        }
        _ => None,
    }
}
