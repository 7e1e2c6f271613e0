//! A number as a page writes it, exact enough to tell by how much it has changed.

use std::fmt;
use std::ops::{Neg, Sub};
use std::sync::LazyLock;

use regex::Regex;

use crate::sight::shapes::{pattern, whole_and_fraction};

const DECIMALS: usize = 9;
const UNIT: i128 = 10_i128.pow(DECIMALS as u32);

/// A dash that joins two words or numbers, as in "A-12", is no minus. Nor is one with a space on both sides, unless it follows a colon.
static WRITTEN: LazyLock<Regex> = LazyLock::new(|| {
    pattern(concat!(
        r"(?<minus>(?:(?:^|:)\s*[-−–]\s|\B[-−–])(?:[A-Za-z]{2,3}\.? ?|[A-Z]{0,3}\p{Sc} ?)?|[-−–]\p{Sc} ?)?",
        r"(?<digits>[0-9]{1,3}(?:[\s'’][0-9]{3}\b)+(?:[.,][0-9]+)?|(?:\B\.)?[0-9]+(?:[.,][0-9]+)*)",
        r"(?<after>[-−]$)?",
    ))
});

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) struct Amount(i128);

impl Amount {
    /// `None` also for one that is too long to be kept exactly.
    pub(crate) fn last_in(text: &str) -> Option<Self> {
        let found = WRITTEN.captures_iter(text).last()?;
        let (whole, fraction) = whole_and_fraction(&found["digits"]);
        let size: i128 = format!("{whole}{fraction:0<DECIMALS$}").parse().ok()?;
        let size = Some(size).filter(|it| fraction.len() <= DECIMALS && *it < i128::MAX / 2)?;
        Some(Self(if found.name("minus").or(found.name("after")).is_some() { -size } else { size }))
    }

    /// Those of each number in the text, with their marks.
    pub(crate) fn digits_in(text: &str) -> Vec<&str> {
        WRITTEN.captures_iter(text).filter_map(|it| Some(it.name("digits")?.as_str())).collect()
    }

    pub(crate) fn size(self) -> Self {
        Self(self.0.abs())
    }

    /// Of a change, before what it is compared with.
    pub(crate) fn in_words(self) -> String {
        match self.0 {
            0 => "as much as".to_owned(),
            1.. => format!("{self} more than"),
            _ => format!("{} less than", self.size()),
        }
    }
}

impl Sub for Amount {
    type Output = Self;

    fn sub(self, other: Self) -> Self {
        Self(self.0 - other.0)
    }
}

impl Neg for Amount {
    type Output = Self;

    fn neg(self) -> Self {
        Self(-self.0)
    }
}

/// Never with three decimals, which would be read as thousands.
impl fmt::Display for Amount {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        let (sign, size) = (if self.0 < 0 { "-" } else { "" }, self.0.abs());
        let (whole, fraction) = (size / UNIT, format!("{:0DECIMALS$}", size % UNIT));
        match fraction.trim_end_matches('0').len() {
            0 => write!(out, "{sign}{whole}"),
            length => {
                write!(out, "{sign}{whole}.{}", &fraction[..(length + length % 2).min(DECIMALS)])
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_last_number_is_read_however_it_is_written() {
        for (text, read) in [
            ("Balance: $1,200.50", "1200.50"),
            ("1.200,5 €", "1200.50"),
            ("Total 1 200,50 kr.", "1200.50"),
            ("CHF 1'200", "1200"),
            ("1,200,000", "1200000"),
            ("Cart (2)", "2"),
            ("2 mugs, -$4.00", "-4"),
            ("$-4", "-4"),
            ("Owed −US$ 4", "-4"),
            ("- $5.00", "-5"),
            ("Balance: - 5", "-5"),
            ("Balance-$5", "-5"),
            ("-CHF 5", "-5"),
            ("5.00-", "-5"),
            ("$.50", "0.50"),
            ("No.5", "5"),
            ("Room A-12", "12"),
            ("pages 3–12", "12"),
            ("Mug - 12", "12"),
            ("0.125 kg", "0.1250"),
            ("1,000.125", "1000.1250"),
            ("1.00005", "1.000050"),
        ] {
            let amount = Amount::last_in(text).unwrap();
            assert_eq!(amount.to_string(), read, "{text}");
            assert_eq!(Amount::last_in(read), Some(amount), "{read}");
        }
    }

    #[test]
    fn what_cannot_be_kept_exactly_is_no_amount() {
        for text in ["Empty", "0.1234567891", &"9".repeat(40)] {
            assert_eq!(Amount::last_in(text), None, "{text}");
        }
    }
}
