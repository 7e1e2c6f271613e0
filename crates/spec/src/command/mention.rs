//! Finds the lines of a comment that are addressed to us.

use std::ops::Range;

use pulldown_cmark::{Event, Options, Parser, Tag};

/// More than anyone writes. It bounds the work on a comment that is nothing but mentions.
const MOST_COMMANDS: usize = 20;
/// HTML that GitHub shows as a quote, as code or not at all.
const INERT_HTML: [(&str, &str); 6] = [
    ("<!--", "-->"),
    ("<blockquote", "</blockquote>"),
    ("<code", "</code>"),
    ("<pre", "</pre>"),
    ("<kbd", "</kbd>"),
    ("<del", "</del>"),
];

/// What follows a mention on its line.
#[derive(Clone, Debug, PartialEq)]
pub struct Mention {
    pub text: String,
    /// Whether nothing else is said on that line, which asks for the default.
    pub is_alone: bool,
    /// The part of its own clause that comes before it.
    pub lead: String,
}

impl Mention {
    /// A command that came with no comment around it.
    pub fn of(words: &str) -> Self {
        Self {
            text: words.trim().to_owned(),
            is_alone: words.trim().is_empty(),
            lead: String::new(),
        }
    }
}

/// Each mention of one of `handles`, and each `/proofrun` that starts a line. Quotes, code, HTML
/// comments and the message that a mail replies to hold none.
pub fn find(comment: &str, handles: &[String]) -> Vec<Mention> {
    let comment = (comment.replace("\r\n", "\n").replace(['\r', '\u{2028}', '\u{2029}'], "\n"))
        .replace(['\u{a0}', '\u{202f}'], " ");
    let comment = without_original_message(comment.trim_start_matches('\u{feff}'));
    let mut inert: Option<Vec<Range<usize>>> = None;
    let spans: Vec<Range<usize>> = comment
        .match_indices(['@', '/'])
        .filter_map(|(at, _)| Some(at..comment.len() - after_mention(comment, at, handles)?.len()))
        .filter(|span| {
            !inert
                .get_or_insert_with(|| inert_parts(comment))
                .iter()
                .any(|it| it.contains(&span.start))
        })
        .take(MOST_COMMANDS)
        .collect();
    let mention = |(index, span): (usize, &Range<usize>)| {
        let line = comment[span.end..].lines().next().unwrap_or_default();
        let next =
            spans.get(index + 1).map_or(usize::MAX, |next| next.start.saturating_sub(span.end));
        let lead = without_markup(comment[..span.start].rsplit('\n').next().unwrap_or_default());
        let text = without_markup(&line[..line.len().min(next)]);
        let text = text.trim_start_matches([':', ',', '*', '_']).trim();
        let is_silent = |text: &str| {
            text.chars().all(|it| it.is_whitespace() || "*_.!-+#[\u{200b}".contains(it))
        };
        Mention {
            text: text.to_owned(),
            is_alone: is_silent(&lead) && is_silent(text) && next >= line.len(),
            lead: lead
                .rsplit(|it| ".,;:!?()[]—–…。、".contains(it))
                .next()
                .unwrap_or_default()
                .to_owned(),
        }
    };
    spans.iter().enumerate().map(mention).collect()
}

fn after_mention<'a>(comment: &'a str, at: usize, handles: &[String]) -> Option<&'a str> {
    let (before, after) = (&comment[..at], &comment[at + 1..]);
    if comment[at..].starts_with('/') {
        let indent = before.trim_end_matches([' ', '\t', '\u{200b}']);
        return after_handle(after, "proofrun")
            .filter(|_| indent.is_empty() || indent.ends_with('\n'));
    }
    // A mail address or a URL has something right before its `@`.
    let joins =
        |character: char| character.is_ascii_alphanumeric() || "/.-+=\\`@".contains(character);
    let word = before.rsplit(char::is_whitespace).next().unwrap_or_default();
    let rest = handles.iter().find_map(|handle| after_handle(after, handle))?;
    if word.trim_end_matches('_').ends_with(joins) || word.contains("://") {
        return None;
    }
    // A mention that was copied from a page is a link to the account.
    let link = rest.strip_prefix("](").and_then(|link| link.lines().next()?.find(')'));
    Some(link.map_or(rest, |end| &rest["]()".len() + end..]))
}

fn after_handle<'a>(text: &'a str, handle: &str) -> Option<&'a str> {
    let (start, rest) = text.split_at_checked(handle.len())?;
    let rest = rest.strip_prefix("[bot]").unwrap_or(rest);
    // `@proofrun-docs`, `@proofrun/team` and `@proofrun.example` are someone else.
    let goes_on =
        rest.strip_prefix(['-', '_', '/', '.']).unwrap_or(rest).starts_with(char::is_alphanumeric);
    (start.eq_ignore_ascii_case(handle) && !goes_on).then_some(rest)
}

/// Some mail programs append what they reply to with no `>` before it.
fn without_original_message(comment: &str) -> &str {
    let lines: Vec<&str> = comment.split_inclusive('\n').collect();
    let is_header = |line: &str, name: &str| line.trim_start_matches([' ', '*']).starts_with(name);
    let starts_original = |index: &usize| {
        let line = lines[*index].trim();
        let mut below = lines[*index..].iter().take(4);
        let title = line.trim_matches(['-', ' ']).to_lowercase();
        line.starts_with("--")
            && ["original message", "forwarded message"].contains(&title.as_str())
            || is_header(line, "From:")
                && below.any(|it| is_header(it, "Sent:") || is_header(it, "Date:"))
    };
    let kept = (0..lines.len()).find(starts_original).unwrap_or(lines.len());
    &comment[..lines[..kept].iter().map(|line| line.len()).sum()]
}

/// Drops what a reader does not see as part of the command.
fn without_markup(line: &str) -> String {
    let mut line = line.to_owned();
    for (open, close) in [("<!--", "-->"), ("~~", "~~")] {
        while let Some((before, after)) = line.split_once(open) {
            line = format!("{before} {}", after.split_once(close).map_or("", |(_, rest)| rest));
        }
    }
    for tag in ["br", "br/", "br /", "p", "/p", "/div", "b", "/b", "code", "/code"] {
        line = line.replace(&format!("<{tag}>"), " ");
    }
    line.replace("&nbsp;", " ").replace("&quot;", "\"").replace("&amp;", "&")
}

fn inert_parts(comment: &str) -> Vec<Range<usize>> {
    let lower = comment.to_ascii_lowercase();
    let (mut parts, mut html_done) = (Vec::new(), 0);
    for (event, span) in Parser::new_ext(comment, Options::ENABLE_STRIKETHROUGH).into_offset_iter()
    {
        match event {
            Event::Code(_)
            | Event::Start(
                Tag::BlockQuote(_) | Tag::CodeBlock(_) | Tag::Strikethrough | Tag::Image { .. },
            ) => parts.push(span),
            Event::Html(_) | Event::InlineHtml(_) => {
                for (offset, _) in lower[span.clone()].match_indices('<') {
                    let (start, rest) = (span.start + offset, &lower[span.start + offset..]);
                    if start >= html_done {
                        let element = INERT_HTML.iter().find(|(open, _)| rest.starts_with(open));
                        let end = rest.find(element.map_or(">", |(_, close)| close));
                        html_done = start + end.unwrap_or(rest.len());
                        parts.push(start..html_done);
                    }
                }
            }
            _ => {}
        }
    }
    parts
}
