//! Putting other people's text into Markdown, where it must stay text.

use proofrun_spec::shorten;

/// GitHub refuses a comment or a summary of more than 65,535 characters, counted in bytes here.
pub(crate) const MAX_BYTES: usize = 60_000;
const MAX_BLOCK_CHARACTERS: usize = 2_000;

/// Text on one line, which formats nothing, links nowhere and mentions nobody.
pub(crate) fn text(value: &str) -> String {
    let line = one_line(value);
    let mut escaped = String::new();
    for (at, character) in line.char_indices() {
        if "\\`*_[]<>|&~$".contains(character) {
            escaped.push('\\');
        }
        escaped.push(character);
        // GitHub finds mentions and addresses after it has read the Markdown, so no escape helps.
        let rest = &line[at + character.len_utf8()..];
        let would_link = match character {
            '@' | '#' | ':' => !rest.is_empty() && !rest.starts_with(' '),
            '.' => line[..at].to_lowercase().ends_with("www"),
            _ => false,
        };
        if would_link {
            escaped.push('\u{200b}');
        }
    }
    escaped
}

pub(crate) fn code(value: &str) -> String {
    let line = one_line(value);
    let fence = "`".repeat(longest_fence(&line) + 1);
    let padding = if line.contains('`') { " " } else { "" };
    format!("{fence}{padding}{line}{padding}{fence}")
}

/// A bar ends a table's cell even inside code.
pub(crate) fn code_in_cell(value: &str) -> String {
    code(&value.replace('|', "%7C"))
}

pub(crate) fn block(value: &str) -> String {
    let value = shorten(value, MAX_BLOCK_CHARACTERS)
        .replace(|character: char| character.is_control() && character != '\n', " ");
    let fence = "`".repeat(longest_fence(&value).max(2) + 1);
    format!("{fence}text\n{value}\n{fence}\n")
}

/// Adds as many whole `parts` as fit, and then says how many did not.
pub(crate) fn append_within(
    limit: usize,
    body: &mut String,
    parts: impl ExactSizeIterator<Item = String>,
    left_out: impl Fn(usize) -> String,
) {
    let total = parts.len();
    for (added, part) in parts.enumerate() {
        if body.len() + part.len() > limit {
            return body.push_str(&left_out(total - added));
        }
        body.push_str(&part);
    }
}

fn one_line(value: &str) -> String {
    shorten(value, 400).replace(char::is_control, " ")
}

fn longest_fence(value: &str) -> usize {
    value.split(|character| character != '`').map(str::len).max().unwrap_or(0)
}
