//! `Expect`.

use percent_encoding::percent_decode_str;
use proofrun_spec::step::{Bound, Expectation, Locator, PagePart, Property, State};

use super::appearance::judge_images;
use super::examining::{Finding, letter_case};
use super::pointing::capitalized;
use super::{Player, Stop, shown};
use crate::view::{Edges, LetterCase, Purpose, View, Wanted, normalize, quote};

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
        match is_about_absence(expectation) {
            true => self.expect_absence(expectation).await,
            false => self.expect_presence(expectation).await,
        }
    }

    pub(super) async fn judge(
        &mut self,
        expectation: &Expectation,
        view: &View,
    ) -> Result<(), Stop> {
        match expectation {
            Expectation::Present(locator) => {
                drop(view.some(locator, Purpose::PresentText).map_err(Stop::NotYet)?)
            }
            Expectation::Absent(locator) => absent(view, locator, Purpose::AbsentText)?,
            Expectation::Exactly(text) => exactly(view, text)?,
            Expectation::Count { elements, bound, count } => {
                counted(view, elements, *bound, crate::variables::number(count)?)?
            }
            Expectation::Order { first, second } => ordered(view, first, second)?,
            Expectation::Element {
                element,
                negated,
                property: Property::Is(state @ (State::Visible | State::Hidden)),
            } => {
                if (*state == State::Hidden) == *negated {
                    view.some(element, Purpose::Present).map_err(Stop::NotYet)?;
                } else {
                    absent(view, element, Purpose::Absent)?;
                }
            }
            Expectation::Element { element, negated, property: Property::Is(State::Readable) } => {
                let fault = self.illegibility(view, element).await?;
                require(fault.is_some() == *negated, || {
                    fault.unwrap_or("It can be read.".to_owned())
                })?;
            }
            Expectation::Element { element, negated, property } => {
                let Finding { holds, account } =
                    self.examine(view, element, property, *negated).await?;
                require(holds != *negated, || account)?;
            }
            Expectation::Page { part, negated, whole, text } => {
                let Finding { holds, account } =
                    self.examine_page(view, *part, *whole, text, *negated);
                require(holds != *negated, || account)?;
            }
            Expectation::NoConsoleErrors => self.judge_console("")?,
            Expectation::NoConsoleErrorWith(text) => self.judge_console(text)?,
            Expectation::NoFailedRequest(path) => self.judge_failed_requests(path.as_deref())?,
            Expectation::NoBrokenImages => judge_images(view)?,

            Expectation::Styled => self.judge_styles().await?,
            Expectation::NoSidewaysScrolling => self.judge_width().await?,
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
        Ok(())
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

pub(super) fn require(holds: bool, otherwise: impl FnOnce() -> String) -> Result<(), Stop> {
    if holds { Ok(()) } else { Err(Stop::NotYet(otherwise())) }
}

/// Whether it could hold merely because an answer is still on its way.
pub(crate) fn is_about_absence(expectation: &Expectation) -> bool {
    match expectation {
        Expectation::Absent(_)
        | Expectation::NoConsoleErrors
        | Expectation::NoConsoleErrorWith(_)
        | Expectation::NoFailedRequest(_)
        | Expectation::NoSidewaysScrolling
        | Expectation::NoBrokenImages => true,
        Expectation::Count { bound, .. } => *bound != Bound::AtLeast,
        Expectation::Element {
            negated,
            property: Property::Is(State::Hidden | State::Empty),
            ..
        } => !negated,
        // A page often shows a tick, or its lack, before the server has agreed.
        Expectation::Element { property: Property::Is(State::Unchecked), .. } => true,
        Expectation::Element {
            property: Property::Says(text) | Property::HasValue(text), ..
        } if text.is_empty() => true,
        Expectation::Element { negated, .. }
        | Expectation::Page { negated, .. }
        | Expectation::Request { negated, .. } => *negated,
        _ => false,
    }
}

pub(super) fn locators_of(expectation: &Expectation) -> Vec<&Locator> {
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
    require(found.is_empty(), || format!("The page shows {}.", view.describe(found[0])))?;
    // With a place, the words name an element, and an icon is known by nothing else.
    let is_placed = locator.scope.is_some() || locator.beside.is_some();
    let Some(name) =
        locator.name().filter(|_| is_placed && purpose == Purpose::AbsentText).map(Wanted::name)
    else {
        return Ok(());
    };
    let is_icon = |&element: &usize| {
        let node = view.node(element);
        node.control
            && node.entry.is_none()
            && node.names.iter().any(|own| name.whole_fit(own).is_some())
    };
    let icon = view.every(locator, Purpose::Absent).unwrap_or_default().into_iter().find(is_icon);
    icon.map_or(Ok(()), |icon| {
        Err(Stop::NotYet(format!("The page shows {}.", view.describe(icon))))
    })
}

fn exactly(view: &View, text: &str) -> Result<(), Stop> {
    let wanted = Wanted::new(text);
    let partly = view.some(&Locator::named(text), Purpose::PresentText).map_err(Stop::NotYet)?;
    if partly.iter().any(|&element| view.says(element, &wanted)) {
        return Ok(());
    }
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
        let has_twins = found.len() < count
            && found.iter().any(|&element| view.node(element).address.is_some());
        let twins = if has_twins { " Links with one name and one address count once." } else { "" };
        format!(
            "Expected {words}{count}, and found {}{}{names}.{twins}",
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
                Some(occurrence) => {
                    ((occurrence.runs.start, usize::MAX, occurrence.offset), occurrence.holder)
                }
                None => ((view.node(found[0]).runs.start, found[0], 0), found[0]),
            },
        )
    };
    let (a, b) = (place(first)?, place(second)?);
    require(view.drawn_order(a.1, b.1).unwrap_or(a.0 < b.0), || {
        format!("{} does not come before {second}, but after it.", capitalized(&first.to_string()))
    })
}
