//! Reading back what an action has done.

use proofrun_drivers::{Details, Error, Phase};
use proofrun_spec::step::Locator;

use super::{Player, Stop};
use crate::view::{Purpose, View, normalize};

impl Player {
    /// The state of an element that was just acted on, or of the one drawn in its place.
    ///
    /// `None` means that the page has answered by taking it away, as a list of open tasks does
    /// with a checked one, or by asking a question.
    pub(super) async fn read_back(
        &mut self,
        locator: &Locator,
        purpose: Purpose,
        before: &View,
        element: usize,
    ) -> Result<Option<Details>, Stop> {
        // A framework that refuses a change undoes it when it next draws.
        self.session.next_frame().await?;
        if matches!(self.session.page()?.phase, Phase::Leaving(_)) {
            return Ok(None);
        }
        match self.session.inspect(before.node(element).handle).await {
            Err(Error::Stale) => {}
            Err(Error::DialogOpen) => return Ok(None),
            details => return Ok(Some(details?)),
        }
        let now = self.look(&[locator]).await?;
        // By now `the first checkbox` may be another one, which says nothing about this one.
        let is_successor = |other: &usize| {
            locator.position.is_none() && locator.name().is_some()
                || surroundings(&now, *other) == surroundings(before, element)
        };
        match now.one(locator, purpose).ok().filter(is_successor) {
            Some(successor) => Ok(Some(self.session.inspect(now.node(successor).handle).await?)),
            None => Ok(None),
        }
    }
}

fn surroundings(view: &View, element: usize) -> &str {
    view.lineage(element)
        .map(|outer| view.text(outer))
        .find(|text| !text.is_empty())
        .unwrap_or_default()
}

/// Whether a field that held `before` and now holds `after` has taken `entered` as its whole
/// text. Reformatting is taking it; dropping it, cutting it short or keeping the old text is not.
pub(super) fn has_taken(entered: &str, before: &str, after: &str) -> bool {
    let (entered, before, after) = (normalize(entered), normalize(before), normalize(after));
    let (wanted, old, held) = (essence(&entered), essence(&before), essence(&after));
    if entered == after {
        return true;
    }
    if let (Ok(a), Ok(b)) = (entered.parse::<f64>(), after.parse::<f64>())
        && a == b
        // Past fifteen digits, different numbers are equal as floats.
        && wanted.len() <= 15
    {
        return true;
    }
    if entered.is_empty() {
        // A mask may leave its placeholders, or a zero.
        return held.iter().all(|character| *character == '0');
    }
    if wanted.is_empty()
        || entered.starts_with(&after)
        || (entered.starts_with('-') && !after.contains(['-', '−', '(']))
    {
        return false;
    }
    let is_stale = held != wanted
        && !old.is_empty()
        && (held == old
            || held == [&old[..], &wanted].concat()
            || held == [&wanted[..], &old].concat());
    let mut rest = held.iter();
    let is_kept = wanted.iter().all(|character| rest.any(|other| other == character));
    !is_stale && (is_kept || is_same_date(&entered, &after))
}

/// Letters and digits, which a mask leaves in order whatever it puts between them.
fn essence(text: &str) -> Vec<char> {
    text.chars()
        .filter(|character| character.is_alphanumeric())
        .flat_map(char::to_lowercase)
        .collect()
}

fn is_same_date(a: &str, b: &str) -> bool {
    let numbers = |text: &str| {
        let mut numbers: Vec<u32> = text
            .split(['-', '/', '.', ' '])
            .filter(|part| !part.is_empty())
            .map(|part| part.parse().ok())
            .collect::<Option<_>>()?;
        numbers.sort_unstable();
        (numbers.len() == 3).then_some(numbers)
    };
    numbers(a).is_some() && numbers(a) == numbers(b)
}

#[cfg(test)]
mod tests {
    use super::has_taken;

    #[test]
    fn reformatting_is_taking() {
        for (entered, before, after) in [
            ("5550104477", "", "(555) 010-4477"),
            ("555-010", "", "555010"),
            ("ab12", "", "AB12"),
            ("12", "7", "$12.00"),
            ("12.50", "", "12.5"),
            ("2031-03-09", "", "9/3/2031"),
            ("one\ntwo", "", "one two"),
            ("", "555", "(___) ___-____"),
            ("same", "same", "same"),
        ] {
            assert!(has_taken(entered, before, after), "{entered:?} became {after:?}");
        }
    }

    #[test]
    fn dropping_cutting_and_keeping_the_old_text_are_not() {
        for (entered, before, after) in [
            ("SPRING", "", ""),
            ("SPRING", "", "SPRI"),
            ("hello!!!", "", "hello"),
            ("a1b2", "", "12"),
            ("abc", "", "cba"),
            ("-5", "", "5"),
            ("Bob", "Bobby", "Bobby"),
            ("Bob", "Ann", "AnnBob"),
            ("", "Ann", "Ann"),
            ("!!!", "", "?"),
            ("40001234567890171", "", "40001234567890170"),
        ] {
            assert!(!has_taken(entered, before, after), "{entered:?} became {after:?}");
        }
    }
}
