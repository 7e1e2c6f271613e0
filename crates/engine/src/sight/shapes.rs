//! What kind of thing a text or an address is, whatever its details.

use std::sync::LazyLock;

use proofrun_drivers::{Request, RequestKind};
use regex::Regex;
use url::Url;

pub(crate) fn pattern(source: &str) -> Regex {
    Regex::new(source).expect("a constant pattern")
}

/// In English, and as the languages near it spell them. "Marks" and "decaf" are none.
const MONTH: &str = concat!(
    "(jan(uary?|uari|vier)?|feb(ruary?|ruari|rero)?|mar(ch|s|ts|zo|ço)?|apr(ile?)?|mayo?|jun(e|io?|ho)?|jul(y|io?|ho)?",
    "|aug(ust(i|us)?)?|sep(t|tember|tembre|tiembre)?|oct(ober|obre|ubre)?|nov(ember|i?embre)?|dec(ember)?)",
);

static NUMBER: LazyLock<Regex> = LazyLock::new(|| pattern(r"[0-9]+(?:[.,][0-9]+)*"));
static STAMP: LazyLock<Regex> = LazyLock::new(|| {
    pattern(&concat!(
        r"(?i)\d:\d\d|\d{4}-\d\d-\d\d|\d/\d+/\d|\d\.\d+\.\d|\bago\b|\bjust now\b|\d ?(ms|s|sec|seconds?)\b",
        r"|\bMONTH\.? \d|\d MONTH\b",
        r"|# ?\d|\b(order|id|ref|reference|ticket|number|no|visitor|request|invoice|booking)[.:]? (is )?[a-z]*-?\d",
        // Letters and digits that run together, past what a unit or a size like A4 has.
        r"|[a-z]\d\w{3}|\w[a-z]\d\w\w|\w\w[a-z]\d\w|\w{3}[a-z]\d|\d[a-z]{4}|\d{3}[a-z]{3}",
        r"|\d{5}|\b[a-z]{1,4}-(\d{2}|(?-i:[0-9A-F]{4,}\b))",
    ).replace("MONTH", MONTH))
});
static REPORT: LazyLock<Regex> = LazyLock::new(|| {
    pattern(
        r"(?i)\b(analytics|beacon|collect|telemetry|track(ing)?|metrics|ping|heartbeat|rum|csp|logs?|favicon|pageviews?)\b",
    )
});

/// Whether it holds a time, a date or an id, which the next visit would not bring again.
pub(crate) fn has_stamp(text: &str) -> bool {
    let is_code = |word: &str| {
        word.len() >= 6
            && word.contains(|it: char| it.is_ascii_digit())
            && word.chars().all(|it| it.is_ascii_hexdigit() || it.is_ascii_uppercase())
    };
    STAMP.is_match(text) || text.split(|it: char| !it.is_alphanumeric()).any(is_code)
}

pub(crate) fn without_numbers(text: &str) -> String {
    NUMBER.replace_all(text, "").split_whitespace().collect::<Vec<_>>().join(" ")
}

/// The digits on each side of a number's decimal mark. A mark before three digits mostly parts thousands.
pub(crate) fn whole_and_fraction(digits: &str) -> (String, &str) {
    let is_decimal = |&at: &usize| {
        let (whole, mark) = (&digits[..at], &digits[at..=at]);
        let is_mixed = !whole.contains(mark) && whole.contains(|it: char| !it.is_numeric());
        digits.len() - at != 4 || matches!(whole, "" | "0") || is_mixed
    };
    let mark = digits.rfind(['.', ',']).filter(is_decimal);
    let (whole, fraction) = mark.map_or((digits, ""), |at| (&digits[..at], &digits[at + 1..]));
    (whole.replace(|it: char| !it.is_ascii_digit(), ""), fraction)
}

/// In hundredths, so that `$1,200.00` and `1.200 €` are the same.
pub(crate) fn numbers(text: &str) -> Vec<u64> {
    let value = |found: regex::Match<'_>| {
        let (whole, fraction) = whole_and_fraction(found.as_str());
        format!("{whole}{fraction:0<2.2}").parse().ok()
    };
    NUMBER.find_iter(text).filter_map(value).collect()
}

/// What is left of a text or a number however it is written.
pub(crate) fn gist(value: &str) -> String {
    let plain = value.parse::<f64>().map_or(value.to_lowercase(), |number| number.to_string());
    plain.replace(|it: char| !it.is_alphanumeric(), "")
}

pub(crate) fn first_words(text: &str, most_bytes: usize) -> &str {
    if text.len() <= most_bytes {
        return text;
    }
    let start = &text[..text.floor_char_boundary(most_bytes)];
    start.rsplit_once(' ').map_or(start, |(words, _)| words)
}

/// A path with a star for each part that has a digit.
pub(crate) fn path_shape(path: &str) -> String {
    let part = |part| if str::contains(part, |it: char| it.is_ascii_digit()) { "*" } else { part };
    path.split('/').map(part).collect::<Vec<_>>().join("/")
}

/// Whether it asks the app for something, unlike a picture or a report of the visit.
pub(crate) fn is_call(kind: RequestKind, url: &Url, app: &Url) -> bool {
    let site = |url: &Url| match url.domain() {
        Some(name) => name.rsplit('.').take(2).collect::<Vec<_>>().join("."),
        None => url.host_str().unwrap_or_default().to_owned(),
    };
    matches!(kind, RequestKind::Data | RequestKind::Document)
        && site(url) == site(app)
        && !is_report(url)
}

pub(crate) fn is_report(url: &Url) -> bool {
    let (record, rest) = url.path().split_at(record_in(url.path()).map_or(0, str::len));
    let is_of_record = !record.is_empty() && matches!(rest, "/log" | "/logs" | "/tracking");
    REPORT.is_match(if is_of_record { record } else { url.path() })
}

/// The path up to its last id, such as `/api/v1/tasks/3` of `/api/v1/tasks/3/hold`.
pub(crate) fn record_in(path: &str) -> Option<&str> {
    let is_version = |it: &str| it.strip_prefix('v').is_some_and(|it| it.parse::<f32>().is_ok());
    let is_id = |it: &str| it.contains(|it: char| it.is_ascii_digit()) && !is_version(it);
    let starts = path.match_indices('/').map(|(at, _)| &path[..at]).chain([path]);
    starts.rev().find(|it| it.rsplit('/').next().is_some_and(is_id))
}

pub(crate) fn is_write(method: &str) -> bool {
    !matches!(method, "GET" | "HEAD" | "OPTIONS")
}

/// The calls among these, each with its address.
pub(crate) fn calls<'a>(requests: &'a [Request], app: &Url) -> Vec<(&'a Request, Url)> {
    let parsed =
        requests.iter().filter_map(|request| Some((request, Url::parse(&request.url).ok()?)));
    parsed.filter(|(request, url)| is_call(request.kind, url, app)).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn numbers_are_the_same_however_they_are_written() {
        for text in ["$1,200.50", "1.200,5 €", "Total 1200.50."] {
            assert_eq!(numbers(text), [120_050], "{text}");
        }
        assert_eq!(numbers("2 of 1,200"), [200, 120_000]);
        assert_eq!(numbers("0.125 kg for 1,000.125"), [12, 100_012]);
    }

    #[test]
    fn what_is_logged_for_a_record_is_no_report_of_a_visit() {
        let is_report = |path| is_report(&Url::parse(&format!("http://app.test{path}")).unwrap());
        assert!(
            ["/api/v1/log", "/logs/17", "/ga4/collect", "/sessions/7/heartbeat", "/favicon.ico"]
                .into_iter()
                .all(is_report)
        );
        assert!(
            !["/tasks/WEB-3/log", "/orders/17/tracking", "/catalog"].into_iter().any(is_report)
        );
    }

    #[test]
    fn stamps_are_told_from_amounts() {
        for text in [
            "12:04",
            "2031-03-09",
            "9 March",
            "3 minutes ago",
            "Order #17",
            "ORD-204",
            "a3f9c21e",
            "L-1A1D",
            "7xjvu6",
            "q2spad",
            "3zoavr",
            "in 12 ms",
        ] {
            assert!(has_stamp(text), "{text}");
        }
        for text in [
            "$24.00",
            "Total: 1,200",
            "3 items left",
            "Cart (2)",
            "Order total 12",
            "5 stars",
            "Mark 4",
            "2 decaf",
        ] {
            assert!(!has_stamp(text), "{text}");
        }
    }
}
