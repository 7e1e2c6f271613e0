//! Finds the line of a comment that is addressed to us.

use std::ops::Range;

use pulldown_cmark::{Event, Parser, Tag};

/// More than anyone writes. It bounds the work on a comment that is nothing but mentions.
const MOST_COMMANDS: usize = 20;

/// What follows each mention of one of `handles`, and each `/proofrun` that starts a line, up to
/// the end of that line. Quotes, code and HTML comments hold no commands.
pub fn find(comment: &str, handles: &[String]) -> Vec<String> {
    let comment = comment.replace("\r\n", "\n").replace('\u{a0}', " ");
    let mut commands = Vec::new();
    let mut inert: Option<Vec<Range<usize>>> = None;
    for (at, sign) in comment.match_indices(['@', '/']) {
        let (before, after) = (&comment[..at], &comment[at + 1..]);
        let rest = if sign == "/" {
            let indent = before.trim_end_matches([' ', '\t']);
            after_handle(after, "proofrun").filter(|_| indent.is_empty() || indent.ends_with('\n'))
        } else {
            // A mail address or a URL has something right before its `@`.
            let starts_word = !before.ends_with(|character: char| {
                character.is_alphanumeric() || "/.-+=\\`".contains(character)
            });
            handles.iter().filter(|_| starts_word).find_map(|handle| after_handle(after, handle))
        };
        let Some(rest) = rest else { continue };
        if !inert.get_or_insert_with(|| inert_parts(&comment)).iter().any(|part| part.contains(&at))
        {
            let line = rest.lines().next().unwrap_or_default();
            let line = line.split_once("<!--").map_or(line, |(visible, _)| visible);
            let command = line.trim_start_matches([':', ',', '*', '_']).trim();
            // A mention alone on its line asks for the default. One that ends a sentence does not.
            let lead = before.rsplit('\n').next().unwrap_or_default();
            if command.contains(char::is_alphanumeric) || !lead.contains(char::is_alphanumeric) {
                commands.push(command.to_owned());
            }
            if commands.len() == MOST_COMMANDS {
                break;
            }
        }
    }
    commands
}

fn after_handle<'a>(text: &'a str, handle: &str) -> Option<&'a str> {
    let (start, rest) = text.split_at_checked(handle.len())?;
    let rest = rest.strip_prefix("[bot]").unwrap_or(rest);
    // `@proofrun-docs`, `@proofrun/team` and `@proofrun.example` are someone else.
    let goes_on =
        rest.strip_prefix(['-', '_', '/', '.']).unwrap_or(rest).starts_with(char::is_alphanumeric);
    (start.eq_ignore_ascii_case(handle) && !goes_on).then_some(rest)
}

fn inert_parts(comment: &str) -> Vec<Range<usize>> {
    let mut parts = Vec::new();
    for (event, span) in Parser::new(comment).into_offset_iter() {
        if let Event::Code(_)
        | Event::InlineHtml(_)
        | Event::Start(Tag::BlockQuote(_) | Tag::CodeBlock(_) | Tag::HtmlBlock) = event
        {
            parts.push(span);
        }
    }
    parts
}
