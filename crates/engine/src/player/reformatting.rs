//! Telling a field that has reformatted its text from one that has lost some of it.

use proofrun_spec::counted;

use crate::view::normalize;

/// What masks put between the parts of a value, and take out of it.
const SEPARATORS: &str = " -./(),:_";

/// Whether a field that held `before` and now holds `after` has taken `entered` as its whole text.
pub(super) fn has_taken(entered: &str, before: &str, after: &str) -> bool {
    let (entered, before, after) = (normalize(entered), normalize(before), normalize(after));
    let (wanted, old, held) = (essence(&entered), essence(&before), essence(&after));
    if entered == after {
        return true;
    }
    if entered.is_empty() {
        // A mask may leave its placeholders, a zero or a country code.
        return held.chars().all(|character| character == '0')
            || after.starts_with('+') && held.len() <= 3;
    }
    let is_phone_number = after.starts_with('+') && wanted.len() >= 6;
    if is_phone_number
        && held.ends_with(wanted.trim_start_matches('0'))
        && held.len() <= wanted.len() + 3
    {
        return true;
    }
    if let (Some(number), [_, ..]) = (amounts(&entered).first(), &amounts(&after)[..]) {
        // A mask for money or cards spreads bare digits out, and keeps every one.
        let is_spread =
            entered == wanted && (wanted == held || wanted == held.trim_start_matches('0'));
        return is_spread || amounts(&after).contains(number);
    }
    let has_only_lost = is_within(&after.to_lowercase(), &entered.to_lowercase());
    let has_lost_signs = has_only_lost
        && entered.chars().any(|sign| {
            !sign.is_alphanumeric() && !SEPARATORS.contains(sign) && !after.contains(sign)
        });
    if wanted.is_empty() || entered.starts_with(&after) || has_lost_signs {
        return false;
    }
    let is_stale = held != wanted
        && !old.is_empty()
        && [old.clone(), format!("{old}{wanted}"), format!("{wanted}{old}")].contains(&held);
    !is_stale && (held.contains(&wanted) || is_same_date(&entered, &after))
}

/// Whether `entered` has arrived somewhere in the field.
pub(super) fn has_gained(entered: &str, before: &str, after: &str) -> bool {
    (after != before || after == entered || entered.is_empty())
        && (essence(after).contains(&essence(entered)) || has_taken(entered, before, after))
}

/// How `held` falls short, in numbers alone.
pub(super) fn difference(entered: &str, held: &str) -> String {
    let (wanted, kept) = (essence(entered), essence(held));
    let count = |text: &str| text.chars().count();
    if wanted == kept {
        "it lost or moved a sign.".to_owned()
    } else if is_within(&kept, &wanted) {
        format!("it kept {} of its {} letters and digits.", count(&kept), count(&wanted))
    } else {
        format!("it holds {} that differ from it.", counted(count(held), "character"))
    }
}

/// Letters and digits, which a mask leaves in order whatever it puts between them.
fn essence(text: &str) -> String {
    text.chars()
        .filter(|character| character.is_alphanumeric())
        .flat_map(char::to_lowercase)
        .collect()
}

fn is_within(part: &str, whole: &str) -> bool {
    let mut rest = whole.chars();
    part.chars().all(|character| rest.any(|other| other == character))
}

/// What an amount such as `$1,234.50` stands for, read with a decimal point and with a decimal
/// comma. It is kept as digits, since long numbers that differ are equal as floats.
fn amounts(text: &str) -> Vec<String> {
    let bare: String = text
        .replace('−', "-")
        .chars()
        .filter(|character| !" '$€£¥₹%".contains(*character))
        .collect();
    let (sign, digits) = bare.strip_prefix('-').map_or(("", bare.as_str()), |digits| ("-", digits));
    let read = |(point, grouping): (char, char)| {
        let (whole, fraction) = digits.split_once(point).unwrap_or((digits, ""));
        let is_grouped = whole.split(grouping).skip(1).all(|group| matches!(group.len(), 2 | 3))
            && whole.split(grouping).skip(1).last().is_none_or(|last| last.len() == 3);
        let whole = whole.replace(grouping, "");
        let is_number = is_grouped
            && digits.contains(|digit: char| digit.is_ascii_digit())
            && whole.chars().chain(fraction.chars()).all(|digit| digit.is_ascii_digit());
        is_number.then(|| {
            format!("{sign}{}.{}", whole.trim_start_matches('0'), fraction.trim_end_matches('0'))
        })
    };
    [('.', ','), (',', '.')].into_iter().filter_map(read).collect()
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
            ("12.50", "", "$12.5"),
            ("1234.5", "", "1.234,50 €"),
            ("1234", "", "12.34"),
            ("1000", "", "1,000"),
            ("007", "", "7"),
            ("99887766", "+47 ", "+47 99887766"),
            ("07911123456", "", "+44 7911 123456"),
            ("Hello, World!", "", "hello-world"),
            ("example.com", "", "https://example.com"),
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
            ("12.50", "", "1250"),
            ("1", "", "10"),
            ("100", "", "10"),
            ("a+b@x.com", "", "abx.com"),
            ("Ann", "", "A.n.x.n"),
            ("40001234567890171", "", "40001234567890170"),
        ] {
            assert!(!has_taken(entered, before, after), "{entered:?} became {after:?}");
        }
    }
}
