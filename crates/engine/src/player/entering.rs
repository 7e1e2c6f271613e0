//! Steps that use the keyboard.

use std::time::Duration;

use proofrun_drivers::{Entry, Node, Selection};
use proofrun_spec::counted;
use proofrun_spec::evidence::Part;
use proofrun_spec::step::{Chord, Gesture, Locator, Modifier};

use super::pointing::capitalized;
use super::readback::Subject;
use super::reformatting::{difference, has_gained, has_taken};
use super::{Player, Stop, Tries};
use crate::view::{Edges, LetterCase, Purpose, View, Wanted, quote};

/// Typing is our time, so each key adds this to the step's.
pub(super) const TIME_PER_KEY: Duration = Duration::from_millis(50);
/// How long keys wait for a field that a page focuses just after it appears.
const FOCUS_PATIENCE: Duration = Duration::from_secs(1);

#[derive(Clone, Copy)]
struct Entered<'a> {
    text: &'a str,
    /// What the field held before.
    before: &'a str,
    /// Given those two and what it holds now.
    is_kept: fn(&str, &str, &str) -> bool,
}

impl Player {
    pub(super) async fn fill(&mut self, locator: &Locator, value: &str) -> Result<(), Stop> {
        let (view, field) = self.choose_element(locator, Purpose::Edit).await?;
        self.fill_field(locator, &view, field, value).await
    }

    pub(super) async fn fill_field(
        &mut self,
        locator: &Locator,
        view: &View,
        field: usize,
        value: &str,
    ) -> Result<(), Stop> {
        self.entrust(value, Some(view.node(field).handle)).await?;
        let before = self.enter_field(view, field, Selection::All).await?;
        let node = view.node(field);
        let value = &in_form_of(node, value);
        let session = self.session.clone();
        if node.entry == Some(Entry::Picker) {
            self.send(session.set_picker(node.handle, value)).await?;
        } else if value.is_empty() {
            self.send(session.press(&[Chord::plain("Delete")])).await?;
        } else {
            self.send(session.insert_text(value)).await?;
        }
        self.confirm_text(
            locator,
            view,
            field,
            Entered { text: value, before: &before, is_kept: has_taken },
        )
        .await
    }

    pub(super) async fn type_text(
        &mut self,
        text: &str,
        locator: Option<&Locator>,
    ) -> Result<(), Stop> {
        let Some(locator) = locator else { return self.type_into_focus(text).await };
        let (view, field) = self.choose_element(locator, Purpose::Edit).await?;
        if view.node(field).entry == Some(Entry::Picker) {
            return self.fill_field(locator, &view, field, text).await;
        }
        let before = self.enter_field(&view, field, Selection::End).await?;
        self.type_keys(text).await?;
        let is_kept = |whole: &str, before: &str, after: &str| {
            has_taken(whole, "", after) && (after != before || whole == before)
        };
        self.confirm_text(
            locator,
            &view,
            field,
            Entered { text: &format!("{before}{text}"), before: &before, is_kept },
        )
        .await
    }

    pub(super) async fn press(
        &mut self,
        chord: &Chord,
        locator: Option<&Locator>,
    ) -> Result<(), Stop> {
        let view = match locator {
            Some(locator) => {
                let (view, element) = self.choose_element(locator, Purpose::Keys).await?;
                let element = if view.node(element).control {
                    element
                } else {
                    view.control_around(element).unwrap_or(element)
                };
                self.reach(&view, element, Gesture::Click).await?;
                if !self.focus(view.node(element).handle, Selection::Keep).await? {
                    return Err(Stop::NotYet(format!(
                        "{} does not take the keyboard. Click it, then press the key.",
                        capitalized(&view.describe(element))
                    )));
                }
                view
            }
            None => {
                self.wait_for_scripts().await?;
                let view = self.look(&[]).await?;
                let focused = view
                    .all()
                    .rfind(|&element| view.node(element).focused && view.node(element).control);
                view.note(Part::Element, focused.as_slice());
                view
            }
        };
        let session = self.session.clone();
        self.send(session.press(std::slice::from_ref(chord))).await?;
        self.note_page_acted_on(view);
        Ok(())
    }

    /// With no field named, the keys go wherever the focus is. They may be shortcuts.
    async fn type_into_focus(&mut self, text: &str) -> Result<(), Stop> {
        self.wait_for_scripts().await?;
        let view = self.look(&[]).await?;
        let focused =
            view.all().rfind(|&element| view.node(element).focused && view.takes_text(element));
        if focused.is_none() && self.clock.elapsed() < FOCUS_PATIENCE && !self.clock.has_run_out() {
            return Err(Stop::NotYet("No field has the focus.".to_owned()));
        }
        view.note(Part::Element, focused.as_slice());
        self.type_keys(text).await?;
        let Some(field) = focused.filter(|&field| view.node(field).entry != Some(Entry::Picker))
        else {
            return Ok(());
        };
        let before = view.node(field).value.clone().unwrap_or_default();
        // Where the caret was, and what was selected, is not known.
        self.confirm_text(
            &Locator::default(),
            &view,
            field,
            Entered { text, before: &before, is_kept: has_gained },
        )
        .await
    }

    pub(super) async fn type_keys(&mut self, text: &str) -> Result<(), Stop> {
        self.entrust(text, None).await?;
        let keys: Vec<Chord> = text
            .chars()
            .map(|key| {
                Chord::plain(
                    if key == '\n' { "Enter".to_owned() } else { key.to_string() }.as_str(),
                )
            })
            .collect();
        self.clock.allow(TIME_PER_KEY * keys.len() as u32);
        let session = self.session.clone();
        match self.send(session.press(&keys)).await? {
            true => Ok(()),
            false => Err(Stop::Failed(
                "The page opened a browser dialog, or left, before all of the text was typed."
                    .to_owned(),
            )),
        }
    }

    /// Gives the field the focus, and says what it holds.
    async fn enter_field(
        &mut self,
        view: &View,
        field: usize,
        selection: Selection,
    ) -> Result<String, Stop> {
        self.reach(view, field, Gesture::Click).await?;
        let handle = view.node(field).handle;
        let name = capitalized(&view.describe(field));
        if !self.focus(handle, selection).await? {
            return Err(Stop::NotYet(format!("{name} does not keep the focus.")));
        }
        if view.node(field).entry == Some(Entry::Rich) {
            // An editor keeps a selection of its own, which only keys are sure to move.
            let key = if matches!(selection, Selection::All) { "a" } else { "End" };
            self.session
                .press(&[Chord { modifiers: vec![Modifier::Control], key: key.to_owned() }])
                .await?;
        }
        // Some fields are read-only until they have the focus, to keep browsers from filling them.
        let details = self.session.inspect(handle).await?;
        if details.read_only {
            return Err(Stop::NotYet(format!("{name} is read-only.")));
        }
        Ok(details.value.unwrap_or_default())
    }

    async fn confirm_text(
        &mut self,
        locator: &Locator,
        view: &View,
        field: usize,
        entered: Entered<'_>,
    ) -> Result<(), Stop> {
        if view.node(field).entry == Some(Entry::Rich) {
            self.drafts.push(view.node(field).handle);
        }
        let mut tries = Tries::new(self);
        loop {
            let outcome = self.check_text(locator, view, field, entered).await;
            if tries.judge(outcome).await?.is_some() {
                return Ok(());
            }
        }
    }

    async fn check_text(
        &mut self,
        locator: &Locator,
        view: &View,
        field: usize,
        entered: Entered<'_>,
    ) -> Result<(), Stop> {
        let Entered { text: entered, before, is_kept } = entered;
        let Some(details) = self
            .read_back(Subject { locator, purpose: Purpose::Edit, view, element: field })
            .await?
        else {
            return Ok(());
        };
        let held = details.value.unwrap_or_default();
        if is_kept(entered, before, &held) {
            return Ok(());
        }
        if !details.focused && !held.is_empty() {
            // The boxes of a one-time code hand the focus on, and keep one character each.
            let now = self.look(&[]).await?;
            let start = now.index_of(view.node(field).handle).unwrap_or(now.all().end);
            let boxes = (start..now.all().end)
                .filter(|&element| now.takes_text(element))
                .filter_map(|element| now.node(element).value.as_deref());
            if boxes.collect::<String>().starts_with(entered) {
                return Ok(());
            }
        }
        if held.is_empty() && entered.ends_with([',', ';', '\n']) {
            // A field for tags or messages turns its text into something on the page.
            let last = Wanted::new(entered.rsplit([',', ';', '\n']).nth(1).unwrap_or_default());
            let count =
                |view: &View| view.occurrences(&last, LetterCase::Ignored, Edges::WholeWords).len();
            if count(&*self.look(&[]).await?) > count(view) {
                return Ok(());
            }
        }
        let name = capitalized(&view.describe(field));
        let length = |text: &str| counted(text.chars().count(), "character");
        // Part of a secret would get past the masking of whole ones, so a remnant is only measured.
        let problem = match view.node(field).entry {
            Some(Entry::Picker) => format!(
                "did not accept {}. Write a date like 2031-03-09, a time like 14:30, or both with a space between.",
                quote(entered)
            ),
            _ if held.is_empty() => "dropped the text: it is empty.".to_owned(),
            _ if entered.is_empty() => "is not empty: it put its text back.".to_owned(),
            _ if held == before => "dropped the text, and holds what it held before.".to_owned(),
            _ if entered.starts_with(&held) => format!(
                "cut the text short: it kept {} of {}.",
                held.chars().count(),
                length(entered)
            ),
            _ => format!("did not keep the text: {}", difference(entered, &held)),
        };
        Err(Stop::NotYet(format!("{name} {problem}")))
    }
}

/// A native field for a date and a time holds them with a `T` between.
pub(super) fn in_form_of(field: &Node, value: &str) -> String {
    match field.entry {
        Some(Entry::Picker) => value.trim().replacen(' ', "T", 1),
        _ => value.to_owned(),
    }
}
