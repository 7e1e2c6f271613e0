//! What is entered and refused, or stored and shown as something else.

use std::ops::Range;
use std::sync::LazyLock;

use proofrun_drivers::{Entry, Role, Tick};
use proofrun_spec::step::{Action, Command, Expectation, Property, State};
use regex::Regex;

use super::super::controls::Controls;
use super::super::forms::{self, Edited};
use super::super::moves::Way;
use super::super::scene::{Scene, is_typed};
use super::super::twin::Both;
use super::content::is_placeholder;
use super::{Symptom, Trial};
use crate::sight::Piece;
use crate::sight::shapes::{self, gist, pattern};
use crate::view::Purpose;

static FAILURE: LazyLock<Regex> = LazyLock::new(|| {
    pattern(
        r"(?i)\b(not found|went wrong|failed|unable to|could ?n.t|could not|error|forbidden|denied|expired|404)\b",
    )
});
static REFUSAL: LazyLock<Regex> = LazyLock::new(|| {
    pattern(
        r"(?i)\b(invalid|(a|not) valid|is required|must|not allowed|incorrect|please (enter|fill|choose|select|correct)|cannot|too (short|long))\b",
    )
});
static CONFLICT: LazyLock<Regex> =
    LazyLock::new(|| pattern(r"(?i)\balready (exists|in use|used|taken|registered)\b"));
static SUCCESS: LazyLock<Regex> = LazyLock::new(|| {
    pattern(
        r"(?i)\b(saved|updated|added|created|thanks?|success\w*|complete|sent|placed|booked|confirmed|applied|subscribed)\b",
    )
});

pub(in super::super) fn is_complaint(text: &str, way: Way) -> bool {
    text.len() < 120
        && (FAILURE.is_match(text)
            || way == Way::Submit && (REFUSAL.is_match(text) || is_conflict(text)))
}

pub(super) fn is_message(text: &str) -> bool {
    text.ends_with(['.', '!']) || text.contains(' ') && SUCCESS.is_match(text)
}

pub(in super::super) fn is_conflict(text: &str) -> bool {
    CONFLICT.is_match(text)
}

impl Trial<'_> {
    /// The base does what was asked, and the head says that it cannot.
    pub(super) fn complaint(&self, Both { base, head }: Both<&Scene>) -> Option<Symptom> {
        let is_complaint = |it: &Piece| is_complaint(&it.text, self.made.way);
        let news = |scene: &'_ Scene, before: Option<&Scene>| -> Vec<Piece> {
            let is_new = |it: &&Piece| before.is_none_or(|before| !before.has(&it.text));
            scene.pieces().iter().filter(is_new).cloned().collect()
        };
        let own_news = news(base, self.before.map(|it| &it.base));
        let is_heading = |it: &Piece| head.is_in_heading(it);
        // Whatever its words, a remark between the fields of a form that has come back is a refusal.
        let kept = head.field_with_own_word().filter(|_| {
            self.made.way == Way::Submit
                && self.entered.edited.is_empty()
                && base.field_with_own_word().is_none()
        });
        let is_remark = |it: &Piece| {
            let view = head.view();
            let form = kept.map(|field| view.subtree(forms::group_of(view, field)));
            let is_before_button = |form: Range<usize>| {
                form.contains(&it.holder)
                    && (it.holder..form.end).any(|at| view.node(at).role == Role::Button)
            };
            form.is_some_and(is_before_button)
                && head.is_content(it)
                && !head.is_own(it)
                && !SUCCESS.is_match(&it.text)
                && shapes::numbers(&it.text).is_empty()
        };
        let piece = news(head, self.before.map(|it| &it.head)).into_iter().find(|it| {
            (is_complaint(it) || is_remark(it))
                && !base.has(&it.text)
                && head.entry_of(it.holder).is_none()
                && self.atlas.page(&base.address).is_none_or(|page| !page.is_random(it))
        })?;
        let lost = base.sight.pieces_beyond(&head.sight);
        let has_worked = match self.before {
            // A page may speak of errors. One that says little else has had one.
            _ if self.made.navigates() => {
                let content = head.pieces().iter().filter(|it| head.is_content(it));
                let is_beside = |it: &&Piece| self.atlas.is_of_layout(&base.address, it);
                is_heading(&piece)
                    && content.filter(|it| !is_beside(it)).count() <= 3
                    && lost.len() > 2
            }
            Some(before) if self.made.way != Way::SubmitEmpty => {
                before.base.page() != base.page()
                    || own_news.iter().any(|it| base.is_own(it) || SUCCESS.is_match(&it.text))
            }
            _ => false,
        };
        let has_own = lost
            .iter()
            .any(|it| is_complaint(it) || is_placeholder(&it.text) && it.place == piece.place);
        // A new hint may stand on a page that has taken the form all the same.
        let is_taken = !self.made.navigates()
            && news(head, self.before.map(|it| &it.head)).iter().any(|it| {
                !is_heading(&piece)
                    && !is_complaint(it)
                    && (head.is_own(it) || SUCCESS.is_match(&it.text))
            });
        (has_worked && !has_own && !is_taken).then(|| Symptom {
            title: format!("{}, the page says \"{}\"", self.subject(), piece.text),
            expectations: base.sight.expectation_against(&piece, &head.sight).into_iter().collect(),
            causes: vec![shapes::without_numbers(&piece.text)],
            ..Symptom::default()
        })
    }

    /// The walk's own record lacks a date, a choice or a text that it was given.
    pub(super) fn altered(&self, after @ Both { base, head }: Both<&Scene>) -> Option<Symptom> {
        let own = after.map(|scene| {
            scene.pieces().iter().rfind(|it| scene.is_own(it) && scene.is_content(it))
        });
        let (own, other) = (own.base?, own.head?);
        let (shown, others) = (base.beside(own), head.beside(other));
        let says = |pieces: &[&Piece], text: &str| {
            pieces.iter().any(|it| it.text.to_lowercase().contains(&text.to_lowercase()))
        };
        let lost_choice = self.entered.choices.iter().find_map(|it| {
            // A record that has a page to itself may have its choice in a table there.
            let Both { base: shown, head: others } = match base.entry_of(own.holder) {
                Some(_) => Both { base: shown.clone(), head: others.clone() },
                None => after
                    .map(|scene| scene.pieces().iter().filter(|it| scene.is_content(it)).collect()),
            };
            let is_lost =
                !says(&shown, &it.usual) && says(&others, &it.usual) && !says(&others, &it.chosen);
            (is_lost && says(&shown, &it.chosen)).then_some(&it.chosen)
        });
        let other_dates: Vec<_> =
            others.iter().filter_map(|it| forms::entered_day(&it.text)).collect();
        let moved_date = || {
            shown.iter().filter(|_| self.entered.has_date).find(|it| {
                forms::entered_day(&it.text)
                    .is_some_and(|day| !other_dates.is_empty() && !other_dates.contains(&day))
            })
        };
        let lost_text = || {
            base.pieces().iter().find(|it| {
                base.is_own(it)
                    && it.text.starts_with(forms::LONG_TEXT_START)
                    && base.entry_of(it.holder).is_none()
                    && !self.outcomes.head.written.contains(&format!(
                        "{} {}",
                        forms::LONG_TEXT_START,
                        base.own_word
                    ))
                    && self.atlas.is_used_by_head(base.page(), &it.place)
            })
        };
        let lost_number = || {
            // The head may show it in another form, or only its end.
            let is_lost = |it: &&&Piece| {
                let number = self.entered.numbers.iter().find(|&number| gist(&it.text) == *number);
                number.is_some_and(|number| {
                    !others.iter().any(|it| gist(&it.text).contains(&number[number.len() - 4..]))
                }) && self.atlas.is_used_by_head(base.page(), &it.place)
            };
            shown.iter().find(is_lost).copied()
        };
        let piece = || moved_date().copied().or_else(lost_text).or_else(lost_number);
        let text = lost_choice.or_else(|| piece().map(|it| &it.text))?;
        Some(Symptom {
            title: format!(
                "{}, \"{}\" was entered and does not show",
                self.subject(),
                shapes::first_words(text, 40)
            ),
            expectations: base.entry_holds(own, &base.own_word, text).into_iter().collect(),
            causes: vec![format!("altered {text}")],
            ..Symptom::default()
        })
    }

    /// A field that was given a new value has it on the next visit on the base, and not on the head.
    pub(super) fn unkept(&self, after @ Both { base, head }: Both<&Scene>) -> Option<Symptom> {
        let is_revisit =
            self.made.way == Way::Visit && !self.is_clean && !self.entered.edited.is_empty();
        let first = self.atlas.page(&base.address).filter(|_| is_revisit)?;
        Controls::between(after).pairs.into_iter().find_map(|pair| {
            let (own, other) =
                (base.view().node(pair.elements.base), head.view().node(pair.elements.head));
            // A base that has refused the change shows nothing of what the head should keep.
            let is_kept =
                |it: &Edited| it.name == pair.name && *it != Edited::of(&pair, base.view());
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

    /// A record's own form no longer comes with what is stored. Other forms may get new defaults.
    pub(super) fn unfilled(&self, after @ Both { base, head }: Both<&Scene>) -> Option<Symptom> {
        let mut values =
            base.view().snapshot.nodes.iter().filter(|it| it.entry == Some(Entry::Text));
        let is_of_record =
            values.any(|it| it.value.as_deref().is_some_and(|it| self.atlas.is_record(it)));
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
                    self.outcomes.head.written.contains(&value)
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
