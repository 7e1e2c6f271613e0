//! What is so of one element: its state, its text, its value.

use proofrun_drivers::{Entry, Role, Tick};
use proofrun_spec::step::{Kind, Locator, Property, State};

use super::entering::in_form_of;
use super::pointing::capitalized;
use super::{Player, Stop};
use crate::amount::Amount;
use crate::view::{Edges, LetterCase, Purpose, View, Wanted, normalize, quote};

/// What was found, and how to say it if the step wanted the opposite.
pub(super) struct Finding {
    pub holds: bool,
    pub account: String,
}

/// The element that was examined, whether the property holds, and what is so of it.
type Fact = Result<(usize, bool, String), Stop>;

impl Player {
    pub(super) async fn examine(
        &self,
        view: &View,
        locator: &Locator,
        property: &Property,
        negated: bool,
    ) -> Result<Finding, Stop> {
        let (element, holds, fact) = match property {
            Property::Is(state @ (State::Checked | State::Unchecked)) => {
                tick(view, locator, *state)
            }
            Property::Is(state @ (State::Enabled | State::Disabled)) => {
                ability(view, locator, *state)
            }
            Property::Is(State::Focused) => focus(view, locator),
            Property::Is(State::Selected) => selection(view, locator),
            Property::Is(_) => emptiness(view, locator),
            Property::Contains(text) => containment(view, locator, text, letter_case(negated)),
            Property::Says(text) => wording(view, locator, text),
            Property::Differs { by, is_more, than } => {
                difference(view, locator, by, *is_more, than)
            }
            Property::HasValue(text) => self.value(view, locator, text).await,
            Property::HasAttribute { name, value } => {
                self.attribute(view, locator, name, value.as_deref()).await
            }
        }?;
        Ok(Finding {
            holds,
            account: format!("{} {fact}.", capitalized(&subject(view, locator, element))),
        })
    }

    async fn value(&self, view: &View, locator: &Locator, text: &str) -> Fact {
        let element = one(view, locator, Purpose::ReadValue)?;
        let node = view.node(element);
        let text = &in_form_of(node, text);
        let mut values = vec![value_of(view, element)];
        if node.entry == Some(Entry::Choice) {
            let options = self.session.inspect(node.handle).await?.options;
            let chosen = options.into_iter().filter(|option| option.selected);
            values.push(chosen.map(|option| option.value).collect::<Vec<_>>().join(", "));
        }
        // A step is one line, and its no-break spaces are read as plain ones.
        let plain = |text: &str| text.replace(char::is_whitespace, " ");
        let is_drawn = !matches!(node.entry, Some(Entry::Text | Entry::Password | Entry::Picker));
        let holds = values.iter().any(|value| {
            plain(value) == plain(text) || is_drawn && normalize(value) == normalize(text)
        });
        Ok((element, holds, format!("has the value {}", told(view, element, &values[0]))))
    }

    async fn attribute(
        &self,
        view: &View,
        locator: &Locator,
        name: &str,
        value: Option<&str>,
    ) -> Fact {
        let element = one(view, locator, Purpose::ReadState)?;
        let attributes = self.session.inspect(view.node(element).handle).await?.attributes;
        Ok(match attributes.iter().find(|(other, _)| other.eq_ignore_ascii_case(name)) {
            Some((_, actual)) => (
                element,
                value.is_none_or(|value| value == actual),
                format!("has {} set to {}", quote(name), quote(actual)),
            ),
            None => (element, false, format!("has no attribute {}", quote(name))),
        })
    }
}

fn one(view: &View, locator: &Locator, purpose: Purpose) -> Result<usize, Stop> {
    view.one(locator, purpose).map_err(Stop::NotYet)
}

fn tick(view: &View, locator: &Locator, state: State) -> Fact {
    let element = one(view, locator, Purpose::ReadTick)?;
    let (actual, word) = match view.node(element).tick {
        Some(Tick::On) => (Some(State::Checked), "checked"),
        Some(Tick::Off) => (Some(State::Unchecked), "unchecked"),
        _ => (None, "partly checked"),
    };
    Ok((element, actual == Some(state), format!("is {word}")))
}

fn ability(view: &View, locator: &Locator, state: State) -> Fact {
    let element = control(view, locator)?;
    let actual = if view.is_disabled(element) { State::Disabled } else { State::Enabled };
    // Only a click could tell, so neither state nor its negation holds.
    if actual == State::Enabled && view.node(element).looks_disabled {
        return Err(Stop::NotYet(format!(
            "{} is styled as disabled, and nothing in its markup disables it. Expect its class with CSS or, if the app is yours, give it `aria-disabled`.",
            capitalized(&subject(view, locator, element))
        )));
    }
    Ok((element, actual == state, format!("is {}", actual.word())))
}

fn focus(view: &View, locator: &Locator) -> Fact {
    let element = control(view, locator)?;
    Ok(
        match view.all().rfind(|&other| view.node(other).focused && view.node(other).tag != "body")
        {
            Some(focused) if view.subtree(element).contains(&focused) => {
                (element, true, "has the focus".to_owned())
            }
            Some(focused) => {
                (element, false, format!("does not have the focus: {} has", view.describe(focused)))
            }
            None => (element, false, "does not have the focus, and nothing else has".to_owned()),
        },
    )
}

fn selection(view: &View, locator: &Locator) -> Fact {
    let named = one(view, locator, Purpose::ReadTick)
        .or_else(|_| one(view, locator, Purpose::ReadState))?;
    let can_be = |outer: &usize| {
        let node = view.node(*outer);
        node.selected
            || node.tick.is_some()
            || matches!(node.role, Role::Option | Role::Tab | Role::Row)
    };
    // Or else "not to be selected" would hold for anything at all.
    let element = view.lineage(named).find(can_be).ok_or_else(|| {
        Stop::NotYet(format!("{} is no tab, option, row or radio, so nothing says whether it is selected. Expect what it shows.", capitalized(&view.describe(named))))
    })?;
    let holds = view.node(element).selected || view.node(element).tick == Some(Tick::On);
    Ok((element, holds, if holds { "is selected" } else { "is not selected" }.to_owned()))
}

fn emptiness(view: &View, locator: &Locator) -> Fact {
    let element = one(view, locator, Purpose::ReadValue)
        .or_else(|_| one(view, locator, Purpose::ReadContent))?;
    let node = view.node(element);
    if node.value.is_some() || node.entry.is_some() {
        let value = value_of(view, element);
        let is_empty = normalize(&value).is_empty();
        let fact = if is_empty {
            "is empty".to_owned()
        } else {
            format!("holds {}", told(view, element, &value))
        };
        return Ok((element, is_empty, fact));
    }
    // What only says what a place is for is there whether or not anything is in it.
    let name = locator.name().map(Wanted::name);
    let is_title = |inner: &usize| {
        let part = view.node(*inner);
        let is_named = name
            .as_ref()
            .is_some_and(|name| name.fit(view.text(*inner), LetterCase::Ignored).is_some());
        let is_caption = matches!(part.role, Role::Heading | Role::Label) || part.tag == "caption";
        let is_only_name =
            name.as_ref().is_some_and(|name| name.whole_fit(view.text(*inner)).is_some());
        part.runs.start == node.runs.start
            && (is_named && is_caption || is_only_name)
            && !node.control
            || node.role == Role::Table
                && (part.tag == "caption"
                    || part.role == Role::Row && !view.is_kind(*inner, Kind::DataRow))
    };
    let titles: Vec<usize> = view.subtree(element).skip(1).filter(is_title).collect();
    let is_said = |run: &usize| {
        !titles.iter().any(|&title| view.node(title).runs.contains(run))
            && !normalize(&view.snapshot.runs[*run].written).is_empty()
    };
    if node.runs.clone().any(|run| is_said(&run)) {
        return Ok((element, false, format!("holds {}", told(view, element, view.text(element)))));
    }
    let is_content = |inner: &usize| {
        !titles.iter().any(|&title| view.subtree(title).contains(inner))
            && (matches!(view.node(*inner).role, Role::Image | Role::ListItem)
                || view.takes_text(*inner) && !value_of(view, *inner).is_empty())
    };
    Ok(match view.subtree(element).skip(1).find(is_content) {
        Some(inner) => (element, false, format!("holds {}", view.describe(inner))),
        None if titles.is_empty() => (element, true, "is empty".to_owned()),
        None => (element, true, "is empty but for its heading".to_owned()),
    })
}

fn containment(view: &View, locator: &Locator, text: &str, case: LetterCase) -> Fact {
    let element = one(view, locator, Purpose::ReadContent)?;
    let (wanted, content) = (Wanted::new(text), content_of(view, element));
    let holds = match view.takes_text(element) {
        true => wanted.is_in(&content, case, Edges::WordStarts),
        false => view
            .occurrences(&wanted, case, Edges::WordStarts)
            .iter()
            .any(|found| view.subtree(element).contains(&found.holder)),
    };
    let is_value = |inner: usize| {
        view.takes_text(inner) && wanted.is_in(&content_of(view, inner), case, Edges::WordStarts)
    };
    let (text, said) = (quote(text), told(view, element, &content));
    let fact = if holds {
        format!("contains {text}")
    } else if view.subtree(element).skip(1).any(is_value) {
        format!("has {text} only as the value of a field, which is not page text")
    } else if wanted.is_in(&content, LetterCase::Ignored, Edges::WordStarts) {
        format!("has {text} only in another letter case. It says {said}")
    } else {
        format!("does not contain {text}. It says {said}")
    };
    Ok((element, holds, fact))
}

fn difference(view: &View, locator: &Locator, by: &str, is_more: bool, than: &str) -> Fact {
    let given = |text: &str| {
        Amount::last_in(text).ok_or_else(|| {
            Stop::Errored(format!(
                "{} holds no number. Give one, or remember a text that has one.",
                quote(text)
            ))
        })
    };
    if by.contains('%') || Amount::digits_in(by).len() > 1 {
        return Err(Stop::Errored(format!("{} is no plain amount. Give one number.", quote(by))));
    }
    let (by, earlier) = (given(by)?, given(than)?);
    let element = one(view, locator, Purpose::ReadText)?;
    let content = content_of(view, element);
    let said = told(view, element, &content);
    let is_in_one_run = |digits: &str| {
        view.node(element)
            .runs
            .clone()
            .any(|run| normalize(&view.snapshot.runs[run].written).contains(digits))
    };
    let last = Amount::digits_in(&content).pop().filter(|_| !view.takes_text(element));
    if let Some(digits) = last.filter(|it| it.contains(' ') && !is_in_one_run(it)) {
        return Err(Stop::Errored(format!(
            "{} is two numbers side by side, and would be read as one. Name the cell that holds the amount.",
            quote(digits)
        )));
    }
    // With no number, neither this nor its negation holds.
    let change = Amount::last_in(&content).map(|now| now - earlier).ok_or_else(|| {
        let subject = capitalized(&subject(view, locator, element));
        Stop::NotYet(format!("{subject} says {said}, which holds no number."))
    })?;
    let holds = change == if is_more { by } else { -by };
    Ok((element, holds, format!("says {said}, which is {} {}", change.in_words(), quote(than))))
}

fn wording(view: &View, locator: &Locator, text: &str) -> Fact {
    let element = one(view, locator, Purpose::ReadText)?;
    let (wanted, content) = (Wanted::new(text), content_of(view, element));
    let holds = normalize(&content) == wanted.text
        || !view.takes_text(element) && view.says(element, &wanted);
    Ok((element, holds, format!("says {}", told(view, element, &content))))
}

/// "Not to contain" is the stricter for ignoring letter case, and "to contain" for keeping it.
pub(super) fn letter_case(negated: bool) -> LetterCase {
    if negated { LetterCase::Ignored } else { LetterCase::Kept }
}

/// Plain text is never disabled, so "to be enabled" would hold for the label of a disabled field.
fn control(view: &View, locator: &Locator) -> Result<usize, Stop> {
    let element = view.one(locator, Purpose::ReadState).map_err(Stop::NotYet)?;
    if locator.name().is_none() || locator.kind.is_some() || view.is_disabled(element) {
        return Ok(view.sole_control_in(element).unwrap_or(element));
    }
    let beside_label = || {
        view.one(locator, Purpose::ReadValue).or_else(|_| view.one(locator, Purpose::ReadTick)).ok()
    };
    view.control_around(element).or_else(beside_label).ok_or_else(|| {
        Stop::NotYet(format!("{locator} is plain text, and no control has that name."))
    })
}

/// A container has no short name of its own, so the step's words for it serve best.
fn subject(view: &View, locator: &Locator, element: usize) -> String {
    if view.node(element).control && locator.name().is_some() && !view.name_of(element).is_empty() {
        view.describe(element)
    } else {
        locator.to_string()
    }
}

/// What a password field holds is never repeated.
fn told(view: &View, element: usize, content: &str) -> String {
    match view.node(element).entry {
        Some(Entry::Password) if !content.is_empty() => format!(
            "a password of {}",
            proofrun_spec::counted(content.chars().count(), "character")
        ),
        _ => format!("\"{}\"", proofrun_spec::shorten(content, 300)),
    }
}

/// A field's value, or anything else's text.
pub(super) fn content_of(view: &View, element: usize) -> String {
    if view.takes_text(element) { value_of(view, element) } else { view.text(element).to_owned() }
}

/// A drawn dropdown has no value but the choice that it shows.
pub(super) fn value_of(view: &View, element: usize) -> String {
    let node = view.node(element);
    node.drawn_choice
        .as_ref()
        .or(node.value.as_ref())
        .cloned()
        .unwrap_or_else(|| view.text(element).to_owned())
}
