//! Fields that hold other values after the same moves.

use proofrun_drivers::{Entry, Tick};
use proofrun_spec::step::{Action, Command, Expectation, Property, State};

use super::super::controls::Controls;
use super::super::forms::Edited;
use super::super::frontier::Tier;
use super::super::moves::Way;
use super::super::scene::{Scene, is_typed};
use super::super::twin::Both;
use super::{Symptom, Trial};
use crate::sight::shapes::{self, gist};
use crate::view::Purpose;

impl Trial<'_> {
    /// A control such as "+" or a list of templates sets another field on the base, and leaves it alone on the head.
    pub(super) fn unset(&self, after @ Both { base, head }: Both<&Scene>) -> Option<Symptom> {
        let sets = matches!(self.made.way, Way::Press | Way::Set)
            && self.made.is_like
            && self.outcomes.base.writes().is_empty();
        let before = self.before.filter(|it| sets && it.base.page() == base.page())?;
        let (earlier, now) = (Controls::of(before).pairs, Controls::between(after).pairs);
        let value = |scene: &'_ Scene, field| scene.view().node(field).value.clone();
        let (pair, own) = earlier.iter().zip(&now).find_map(|(was, is)| {
            let own = value(base, is.elements.base).filter(|it| !it.is_empty())?;
            let held = value(&before.base, was.elements.base)?;
            let is_left = (&was.name, &was.record) == (&is.name, &is.record)
                && own != held
                && (self.made.way == Way::Press
                    || !self.made.part.as_ref().is_some_and(|it| is.name.contains(it)))
                && [value(&before.head, was.elements.head)?, value(head, is.elements.head)?]
                    == [&*held; 2]
                && !shapes::has_stamp(&own);
            is_left.then_some((is, own))
        })?;
        Some(Symptom {
            title: format!("{} no longer sets \"{}\"", self.made.name, pair.name),
            expectations: vec![of_field(
                after,
                pair.elements.base,
                Purpose::ReadValue,
                Property::HasValue(own),
            )?],
            causes: self
                .made
                .part
                .iter()
                .map(|part| format!("dead {part}"))
                .chain([self.made.family.clone()])
                .collect(),
            is_of_data: true,
            ..Symptom::default()
        })
    }

    /// A field that was given a new value has it on the base once it is saved, and not on the head.
    pub(super) fn unkept(&self, after @ Both { base, head }: Both<&Scene>) -> Option<Symptom> {
        let is_revisit =
            self.made.way == Way::Visit && !self.is_clean && !self.entered.edited.is_empty();
        let is_saving = self.made.way == Way::Submit
            && self.made.tier == Tier::Edit
            && self.made.occasion.is_none()
            && base.field_with_own_word().is_some()
            && self.outcomes.each(|it| it.writes().is_empty()).agree()
            && self.before.is_some_and(|it| it.base.page() == base.page());
        let first = self.atlas.page(&base.address).filter(|_| is_revisit || is_saving)?;
        Controls::between(after).pairs.into_iter().find_map(|pair| {
            let (own, other) =
                (base.view().node(pair.elements.base), head.view().node(pair.elements.head));
            // A base that has refused the change shows nothing of what the head should keep.
            let is_kept = |it: &Edited| {
                // A form that has been sent may be emptied, and may not go back to what it held.
                let is_undone = it.is_as_it_came(other) && other.value.as_deref() != Some("");
                it.name == pair.name && !it.is_as_it_came(own) && (is_revisit || is_undone)
            };
            if !self.entered.edited.iter().any(is_kept) || first.unlike_fields.contains(&pair.name)
            {
                return None;
            }
            let (purpose, property) = match (own.tick, &own.value) {
                (Some(tick), _) if other.tick != own.tick => (
                    Purpose::ReadTick,
                    Property::Is(if tick == Tick::On { State::Checked } else { State::Unchecked }),
                ),
                // The head may write the same value in another form.
                (None, Some(value)) if gist(other.value.as_ref()?) != gist(value) => {
                    (Purpose::ReadValue, Property::HasValue(value.clone()))
                }
                _ => return None,
            };

            Some(Symptom {
                title: format!("{}, the change to \"{}\" is not kept", self.subject(), pair.name),
                expectations: vec![of_field(after, pair.elements.base, purpose, property)?],
                causes: vec![format!("typed {}", base.page_shape())],
                is_of_entry: true,
                ..Symptom::default()
            })
        })
    }

    /// A press takes as many fields from a form on both builds, and on the head those of another line.
    pub(super) fn other_line(&self, after @ Both { base, .. }: Both<&Scene>) -> Option<Symptom> {
        let before = self.before.filter(|it| it.base.page() == base.page())?;
        let (earlier, now) = (before.each(texts_in_fields), after.map(texts_in_fields));
        // Numbers may be counted or written anew.
        let is_kept_alone = |text: &str, other: &[&str]| {
            text.contains(char::is_alphabetic)
                && earlier.base.contains(&text)
                && !other.contains(&text)
        };
        let is_other_removal = self.made.way == Way::Press
            && earlier.agree()
            && now.each(Vec::len).agree()
            && now.base.len() < earlier.base.len()
            && now.head.iter().any(|it| is_kept_alone(it, &now.base));
        let lost = now.base.iter().find(|it| is_other_removal && is_kept_alone(it, &now.head))?;
        let field =
            base.view().all().find(|&it| base.view().node(it).value.as_deref() == Some(lost))?;
        let property = Property::HasValue((*lost).to_owned());
        Some(Symptom {
            title: format!(
                "{} takes away the line with \"{}\"",
                self.made.name,
                shapes::first_words(lost, 40)
            ),
            expectations: vec![of_field(after, field, Purpose::ReadValue, property)?],
            causes: vec![self.made.family.clone()],
            ..Symptom::default()
        })
    }

    /// A box that was ticked stays so on the base, and is drawn again as it was on the head.
    pub(super) fn undone(&self, after: Both<&Scene>) -> Option<Symptom> {
        let Command::Act(Action::SetChecked { control, checked }) =
            &self.made.steps.last()?.command
        else {
            return None;
        };
        let is_on = after.map(|scene| {
            let element = scene.view().one(control, Purpose::ReadTick).ok()?;
            Some(scene.view().node(element).tick? == Tick::On)
        });
        let property = Property::Is(if *checked { State::Checked } else { State::Unchecked });
        (is_on.base? == *checked && is_on.head? != *checked).then(|| Symptom {
            title: format!("{} does not keep its state", self.made.name),
            expectations: vec![Expectation::Element {
                element: control.clone(),
                negated: false,
                property,
            }],
            causes: vec![self.made.family.clone()],
            ..Symptom::default()
        })
    }

    /// Whether the head may have come with another choice for the record. Its own page, its row or the last page tells, if it names that choice.
    fn may_be_revised(&self, form: &Scene, choice: &str) -> bool {
        let own_page = form
            .page()
            .trim_end_matches('/')
            .rsplit_once('/')
            .and_then(|(it, _)| self.atlas.page(it));
        let says =
            own_page.map(|page| page.pieces.each(|all| all.iter().any(|it| it.1.contains(choice))));
        let said = self.before.map(|it| it.each(|scene| scene.view().text(0).contains(choice)));
        let rows =
            texts_in_fields(form).into_iter().flat_map(|it| self.atlas.rows_that_say(it, choice));
        match says.into_iter().chain(rows).chain(said).find(|it| it.base) {
            Some(says) => !says.head,
            None => self.atlas.records_differ(),
        }
    }

    /// A record's own form no longer comes with what is stored. Other forms may get new defaults.
    pub(super) fn unfilled(&self, after @ Both { base, head }: Both<&Scene>) -> Option<Symptom> {
        let mut values =
            base.view().snapshot.nodes.iter().filter(|it| it.entry == Some(Entry::Text));
        // A row's "Edit" may open a form for an entry that has no name of its own.
        let opens_row =
            self.made.way == Way::Press && self.made.is_in_list && !self.atlas.records_differ();
        let is_of_row = |text: &str| {
            self.before.is_some_and(|it| {
                opens_row
                    && base.has_more_fields_than(&it.base)
                    && it.base.has(text)
                    && it.head.has(text)
            })
        };
        let is_of_record = values.any(|it| {
            it.value.as_deref().is_some_and(|it| self.atlas.is_record(it) || is_of_row(it))
        });
        let may_name_record = self.is_clean && base.address.contains('?');
        if !(is_of_record || may_name_record)
            || self.made.way == Way::Visit && !self.is_clean
            || !matches!(self.made.way, Way::Visit | Way::Link | Way::Press)
        {
            return None;
        }
        let (pair, value) = Controls::between(after).pairs.into_iter().find_map(|pair| {
            let (own, other) =
                (base.view().node(pair.elements.base), head.view().node(pair.elements.head));
            let (value, shown) = (
                own.value.clone().filter(|it| !it.is_empty() && !is_typed(it))?,
                other.value.as_ref()?,
            );
            let is_lost = match own.entry? {
                // The address has chosen it, as that of "Book this room" does.
                _ if !is_of_record && !self.atlas.is_record(value.split(" (").next()?) => false,
                Entry::Choice => {
                    !(is_of_record && self.may_be_revised(base, &value))
                        && self.outcomes.head.written.contains(&value)
                        && self.outcomes.base.written.contains(shown)
                }
                Entry::Password => false,
                _ => shown.is_empty(),
            };
            (is_lost && value != *shown && own.names.first() == other.names.first())
                .then_some((pair, value))
        })?;
        let (field, property) = (pair.elements.base, Property::HasValue(value));
        Some(Symptom {
            title: format!("{}, \"{}\" no longer comes with its value", self.subject(), pair.name),
            expectations: vec![of_field(after, field, Purpose::ReadValue, property)?],
            causes: vec![format!("unfilled {}", base.page_shape())],
            ..Symptom::default()
        })
    }
}

fn texts_in_fields(scene: &Scene) -> Vec<&str> {
    let fields = scene.view().snapshot.nodes.iter().filter(|it| it.entry == Some(Entry::Text));
    fields.filter_map(|it| it.value.as_deref()).collect()
}

/// `None` unless the head has the field too, or the case would fail for the wrong reason.
fn of_field(
    scenes: Both<&Scene>,
    field: usize,
    purpose: Purpose,
    property: Property,
) -> Option<Expectation> {
    let element = scenes.base.view().locator_for(field, purpose, None);
    scenes.head.view().one(&element, purpose).ok()?;
    Some(Expectation::Element { element, negated: false, property })
}
