//! `Expect`.

use percent_encoding::percent_decode_str;
use proofrun_drivers::{Entry, Role, Tick};
use proofrun_spec::step::{Bound, Expectation, Locator, PagePart, Property, State};

use super::pointing::capitalized;
use super::{Player, Stop, shown};
use crate::settling::Unrest;
use crate::view::{Edges, LetterCase, Purpose, View, Wanted, normalize, quote};

/// What was found, and how to say it if the step wanted the opposite.
struct Finding {
    holds: bool,
    account: String,
}

impl Player {
    pub(super) async fn expect(&mut self, expectation: &Expectation) -> Result<(), Stop> {
        if has_blank_text(expectation) {
            return Err(Stop::blank_variable());
        }
        if let Expectation::Dialog { text, whole } = expectation {
            let (message, wanted) = (self.open_dialog()?, Wanted::new(text));
            let says_it = if *whole {
                normalize(&message) == wanted.text
            } else {
                wanted.is_in(&message, LetterCase::Kept, Edges::WordStarts)
            };
            return require(says_it, || format!("The browser dialog says {}.", quote(&message)));
        }
        match expectation {
            Expectation::DownloadNamed(name) => return self.judge_download_name(name),
            Expectation::DownloadContains { negated, text } => {
                return self.judge_download_content(*negated, text).await;
            }
            Expectation::Request { negated: false, method, path } => {
                return self.judge_request(false, method.as_deref(), path);
            }
            _ => {}
        }
        if !is_about_absence(expectation) {
            self.judge(expectation).await?;
            self.recognised_document = Some(self.session.page()?.document);
            return Ok(());
        }

        self.wait_for_page().await?;
        let before = self.unrest();
        self.session.next_frame().await?;
        let view = self.judge(expectation).await?;
        for unrest in [before, self.unrest()] {
            self.require_settled(unrest, &view)?;
        }
        // Nearly everything is absent from a server's error page.
        let page = self.session.page()?;
        let is_error_page = page.status.is_some_and(|status| status >= 500)
            && self.recognised_document != Some(page.document);
        require(!is_error_page, || {
            "Absence proves nothing on an error page. If that page is meant, first expect something on it.".to_owned()
        })
    }

    pub(super) fn require_settled(&self, unrest: Unrest, view: &View) -> Result<(), Stop> {
        if let Some(request) = unrest.awaited {
            return Err(Stop::NotYet(format!(
                "The page did not settle: {} {} has no answer yet, and absence cannot be judged before it has. If it is only slow, end the step like \"within 30 seconds\".",
                request.method,
                shown(&request.url)
            )));
        }
        let may_change =
            unrest.is_reacting || unrest.has_patience && (unrest.is_busy || view.snapshot.changing);
        require(!may_change || self.clock.has_run_out(), || "The page did not settle.".to_owned())
    }

    /// Gives the view in which the expectation holds.
    async fn judge(&mut self, expectation: &Expectation) -> Result<View, Stop> {
        let view = self.look(&locators_of(expectation)).await?;
        match expectation {
            Expectation::Present(locator) => {
                drop(view.some(locator, Purpose::PresentText).map_err(Stop::NotYet)?)
            }
            Expectation::Absent(locator) => absent(&view, locator, Purpose::AbsentText)?,
            Expectation::Exactly(text) => exactly(&view, text)?,
            Expectation::Count { elements, bound, count } => {
                counted(&view, elements, *bound, crate::variables::number(count)?)?
            }
            Expectation::Order { first, second } => ordered(&view, first, second)?,
            Expectation::Element {
                element,
                negated,
                property: Property::Is(state @ (State::Visible | State::Hidden)),
            } => {
                if (*state == State::Hidden) == *negated {
                    view.some(element, Purpose::Present).map_err(Stop::NotYet)?;
                } else {
                    absent(&view, element, Purpose::Absent)?;
                }
            }
            Expectation::Element { element, negated, property } => {
                let Finding { holds, account } =
                    self.examine(&view, element, property, *negated).await?;
                require(holds != *negated, || account)?;
            }
            Expectation::Page { part, negated, whole, text } => {
                let Finding { holds, account } =
                    self.examine_page(&view, *part, *whole, text, *negated);
                require(holds != *negated, || account)?;
            }
            Expectation::NoConsoleErrors => self.judge_console()?,
            Expectation::Request { negated, method, path } => {
                self.judge_request(*negated, method.as_deref(), path)?
            }
            Expectation::Dialog { .. }
            | Expectation::DownloadNamed(_)
            | Expectation::DownloadContains { .. }
            | Expectation::Screenshot { .. } => {
                unreachable!("these are judged with no look at the page")
            }
        }
        Ok(view)
    }

    async fn examine(
        &self,
        view: &View,
        locator: &Locator,
        property: &Property,
        negated: bool,
    ) -> Result<Finding, Stop> {
        let one = |purpose| view.one(locator, purpose).map_err(Stop::NotYet);
        let finding = |holds, element, fact: String| {
            Ok(Finding {
                holds,
                account: format!("{} {fact}.", capitalized(&subject(view, locator, element))),
            })
        };
        match property {
            Property::Is(state @ (State::Checked | State::Unchecked)) => {
                let element = one(Purpose::ReadTick)?;
                let (actual, word) = match view.node(element).tick {
                    Some(Tick::On) => (Some(State::Checked), "checked"),
                    Some(Tick::Off) => (Some(State::Unchecked), "unchecked"),
                    _ => (None, "partly checked"),
                };
                finding(actual == Some(*state), element, format!("is {word}"))
            }
            Property::Is(state @ (State::Enabled | State::Disabled)) => {
                let element = control(view, locator)?;
                let actual =
                    if view.is_disabled(element) { State::Disabled } else { State::Enabled };
                finding(actual == *state, element, format!("is {}", actual.word()))
            }
            Property::Is(State::Focused) => {
                let element = control(view, locator)?;
                let focused = view
                    .all()
                    .rfind(|&other| view.node(other).focused && view.node(other).tag != "body");
                match focused {
                    Some(focused) if view.subtree(element).contains(&focused) => {
                        finding(true, element, "has the focus".to_owned())
                    }
                    Some(focused) => finding(
                        false,
                        element,
                        format!("does not have the focus: {} has", view.describe(focused)),
                    ),
                    None => finding(
                        false,
                        element,
                        "does not have the focus, and nothing else has".to_owned(),
                    ),
                }
            }
            Property::Is(_) => {
                let element = one(Purpose::ReadValue).or_else(|_| one(Purpose::ReadContent))?;
                let content =
                    view.node(element).value.clone().unwrap_or_else(|| content_of(view, element));
                let mut inside =
                    view.subtree(element).skip(1).filter(|_| view.node(element).entry.is_none());
                let is_content = |inner: usize| {
                    matches!(view.node(inner).role, Role::Image | Role::ListItem)
                        || view.takes_text(inner) && !value_of(view, inner).is_empty()
                };
                if let Some(inner) = inside
                    .find(|&inner| is_content(inner))
                    .filter(|_| normalize(&content).is_empty())
                {
                    return finding(false, element, format!("holds {}", view.describe(inner)));
                }

                let is_empty = normalize(&content).is_empty();
                finding(
                    is_empty,
                    element,
                    if is_empty {
                        "is empty".to_owned()
                    } else {
                        format!("holds {}", told(view, element, &content))
                    },
                )
            }
            Property::Contains(text) => {
                let element = one(Purpose::ReadContent)?;
                let (wanted, case) = (Wanted::new(text), letter_case(negated));
                let content = content_of(view, element);
                let holds = match view.takes_text(element) {
                    true => wanted.is_in(&content, case, Edges::WordStarts),
                    false => view
                        .occurrences(&wanted, case, Edges::WordStarts)
                        .iter()
                        .any(|found| view.subtree(element).contains(&found.holder)),
                };
                let in_field = view.subtree(element).skip(1).any(|inner| {
                    view.takes_text(inner)
                        && wanted.is_in(&content_of(view, inner), case, Edges::WordStarts)
                });
                let fact = match (holds, in_field) {
                    (true, _) => format!("contains {}", quote(text)),
                    (false, true) => format!(
                        "has {} only as the value of a field, which is not page text",
                        quote(text)
                    ),
                    (false, false) => format!(
                        "does not contain {}. It says {}",
                        quote(text),
                        told(view, element, &content)
                    ),
                };
                finding(holds, element, fact)
            }
            Property::Says(text) => {
                let element = one(Purpose::ReadText)?;
                let (wanted, content) = (Wanted::new(text), content_of(view, element));
                let holds = normalize(&content) == wanted.text
                    || !view.takes_text(element) && view.says(element, &wanted);
                finding(holds, element, format!("says {}", told(view, element, &content)))
            }
            Property::HasValue(text) => {
                let element = one(Purpose::ReadValue)?;
                let mut values = vec![value_of(view, element)];
                if view.node(element).entry == Some(Entry::Choice) {
                    let options = self.session.inspect(view.node(element).handle).await?.options;
                    values.push(
                        options
                            .into_iter()
                            .filter(|option| option.selected)
                            .map(|option| option.value)
                            .collect::<Vec<_>>()
                            .join(", "),
                    );
                }
                // A step is one line, and its no-break spaces are read as plain ones.
                let plain = |text: &str| text.replace(char::is_whitespace, " ");
                let is_drawn = !matches!(
                    view.node(element).entry,
                    Some(Entry::Text | Entry::Password | Entry::Picker)
                );
                let holds = values.iter().any(|value| {
                    plain(value) == plain(text) || is_drawn && normalize(value) == normalize(text)
                });
                finding(
                    holds,
                    element,
                    format!("has the value {}", told(view, element, &values[0])),
                )
            }
            Property::HasAttribute { name, value } => {
                let element = one(Purpose::ReadState)?;
                let attributes = self.session.inspect(view.node(element).handle).await?.attributes;
                match attributes.iter().find(|(other, _)| other.eq_ignore_ascii_case(name)) {
                    Some((_, actual)) => finding(
                        value.as_ref().is_none_or(|value| value == actual),
                        element,
                        format!("has {} set to {}", quote(name), quote(actual)),
                    ),
                    None => finding(false, element, format!("has no attribute {}", quote(name))),
                }
            }
        }
    }

    fn examine_page(
        &self,
        view: &View,
        part: PagePart,
        whole: bool,
        text: &str,
        negated: bool,
    ) -> Finding {
        let is_in =
            |other: &str| Wanted::new(text).is_in(other, letter_case(negated), Edges::WholeNumbers);
        let (title, url) = (&view.snapshot.title, &view.snapshot.url);
        let holds = match (part, whole) {
            (PagePart::Title, true) => normalize(title) == normalize(text),
            (PagePart::Title, false) => is_in(title),
            (PagePart::Url, true) => self
                .resolve(text)
                .is_ok_and(|wanted| comparable(wanted.as_str()) == comparable(url)),
            (PagePart::Url, false) => is_in(url) || is_in(&comparable(url)),
        };
        let account = if part == PagePart::Url {
            format!("The URL is {}", shown(url))
        } else {
            format!("The title is {}.", quote(title))
        };
        Finding { holds, account }
    }
}

/// An address as a person would write it: with no credentials and no percent-encoding.
fn comparable(address: &str) -> String {
    let without_credentials = url::Url::parse(address).map(|mut url| {
        let _ = (url.set_username(""), url.set_password(None));
        String::from(url)
    });
    percent_decode_str(without_credentials.as_deref().unwrap_or(address))
        .decode_utf8_lossy()
        .into_owned()
}

fn require(holds: bool, otherwise: impl FnOnce() -> String) -> Result<(), Stop> {
    if holds { Ok(()) } else { Err(Stop::NotYet(otherwise())) }
}

/// "Not to contain" is the stricter for ignoring letter case, and "to contain" for keeping it.
fn letter_case(negated: bool) -> LetterCase {
    if negated { LetterCase::Ignored } else { LetterCase::Kept }
}

/// Whether it could hold merely because an answer is still on its way.
fn is_about_absence(expectation: &Expectation) -> bool {
    match expectation {
        Expectation::Absent(_) | Expectation::NoConsoleErrors => true,
        Expectation::Count { bound, .. } => *bound != Bound::AtLeast,
        Expectation::Element {
            negated,
            property: Property::Is(State::Hidden | State::Empty | State::Unchecked),
            ..
        } => !negated,
        Expectation::Element {
            property: Property::Says(text) | Property::HasValue(text), ..
        } if text.is_empty() => true,
        Expectation::Element { negated, .. }
        | Expectation::Page { negated, .. }
        | Expectation::Request { negated, .. } => *negated,
        _ => false,
    }
}

fn locators_of(expectation: &Expectation) -> Vec<&Locator> {
    match expectation {
        Expectation::Present(element)
        | Expectation::Absent(element)
        | Expectation::Element { element, .. }
        | Expectation::Count { elements: element, .. } => vec![element],
        Expectation::Order { first, second } => vec![first, second],
        _ => Vec::new(),
    }
}

fn has_blank_text(expectation: &Expectation) -> bool {
    let own = match expectation {
        Expectation::Exactly(text)
        | Expectation::Element { property: Property::Contains(text), .. }
        | Expectation::Page { whole: false, text, .. } => Some(text.as_str()),
        _ => None,
    };
    let parts = locators_of(expectation).into_iter().flat_map(Locator::parts);
    let of_parts = parts.flat_map(|part| {
        part.name().into_iter().chain(part.contents.iter().map(|content| content.text.as_str()))
    });
    of_parts.chain(own).any(|text| normalize(text).is_empty())
}

fn absent(view: &View, locator: &Locator, purpose: Purpose) -> Result<(), Stop> {
    let found = view.every(locator, purpose).map_err(|why| {
        Stop::NotYet(format!("{why}\nAbsence is judged only in a place that is there."))
    })?;
    require(found.is_empty(), || format!("The page shows {}.", view.describe(found[0])))
}

fn exactly(view: &View, text: &str) -> Result<(), Stop> {
    let wanted = Wanted::new(text);
    if view.all().any(|element| view.says(element, &wanted)) {
        return Ok(());
    }
    let partly = view.some(&Locator::named(text), Purpose::PresentText).map_err(Stop::NotYet)?;
    Err(Stop::NotYet(format!(
        "No element says exactly {}. The closest says {}.",
        quote(text),
        quote(view.text(partly[0]))
    )))
}

fn counted(view: &View, locator: &Locator, bound: Bound, count: usize) -> Result<(), Stop> {
    let found = view.every(locator, Purpose::Count).map_err(Stop::NotYet)?;
    let (holds, words) = match bound {
        Bound::Exactly => (found.len() == count, ""),
        Bound::AtLeast => (found.len() >= count, "at least "),
        Bound::AtMost => (found.len() <= count, "at most "),
    };
    require(holds, || {
        let names =
            found.iter().map(|&element| view.name_of(element)).filter(|name| !name.is_empty());
        let names =
            proofrun_spec::list(names.map(|name| quote(&proofrun_spec::shorten(name, 40))), "and");
        format!(
            "Expected {words}{count}, and found {}{}{names}.",
            found.len(),
            if names.is_empty() { "" } else { ": " }
        )
    })
}

fn ordered(view: &View, first: &Locator, second: &Locator) -> Result<(), Stop> {
    let place = |locator: &Locator| {
        let found = view.some(locator, Purpose::PresentText).map_err(Stop::NotYet)?;
        // Two texts may stand in one element, so their own places count.
        let text = locator.name().filter(|_| locator.kind.is_none()).map(Wanted::new);
        let occurrences = text
            .map(|text| view.occurrences(&text, LetterCase::Kept, Edges::WholeWords))
            .unwrap_or_default();
        Ok::<_, Stop>(
            match occurrences.iter().find(|occurrence| found.contains(&occurrence.holder)) {
                Some(occurrence) => (occurrence.runs.start, usize::MAX, occurrence.offset),
                None => (view.node(found[0]).runs.start, found[0], 0),
            },
        )
    };
    require(place(first)? < place(second)?, || {
        format!("{} does not come before {second}.", capitalized(&first.to_string()))
    })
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
    if view.node(element).control && locator.name().is_some() {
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
    view.node(element).value.clone().unwrap_or_else(|| view.text(element).to_owned())
}
