//! Splits a step into words, quoted texts and code spans.

use std::ops::Range;

use super::SyntaxError;

/// More than any real step has. It bounds the grammar's backtracking.
const MAX_TOKENS: usize = 200;

const DOUBLE_QUOTES: &[char] = &['"', '“', '”', '„', '«', '»'];
const SINGLE_QUOTES: &[char] = &['\'', '‘', '’'];

#[derive(Clone, Debug)]
pub(super) struct Token {
    pub shape: Shape,
    pub text: String,
    pub span: Range<usize>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Shape {
    Word,
    Quoted,
    Code,
}

impl Token {
    pub(super) fn is(&self, word: &str) -> bool {
        self.shape == Shape::Word && self.text.eq_ignore_ascii_case(word)
    }

    pub(super) fn is_any(&self, words: &[&str]) -> bool {
        words.iter().any(|word| self.is(word))
    }

    pub(super) fn text_if(&self, shape: Shape) -> Option<&str> {
        (self.shape == shape).then_some(&self.text)
    }
}

pub(super) fn split(step: &str) -> Result<Vec<Token>, SyntaxError> {
    let mut tokens = Vec::new();
    let mut rest = step.trim_start();
    while let Some(first) = rest.chars().next() {
        let start = step.len() - rest.len();
        let error = |message: &str, help: String| SyntaxError {
            span: start..step.len(),
            message: message.to_owned(),
            help,
        };
        if tokens.len() == MAX_TOKENS {
            return Err(error(
                "this step has too many words",
                format!("keep a step under {MAX_TOKENS} words"),
            ));
        }
        let (shape, (text, length)) = if first == '`' {
            let code = code_span(rest);
            (
                Shape::Code,
                code.ok_or_else(|| {
                    error("this backtick is never closed", "end the selector with `".to_owned())
                })?,
            )
        } else if DOUBLE_QUOTES.contains(&first) || SINGLE_QUOTES.contains(&first) {
            let help = r#"end the text with a quote, and write a quote inside it as \""#;
            (
                Shape::Quoted,
                quoted(rest, first)
                    .ok_or_else(|| error("this quote is never closed", help.to_owned()))?,
            )
        } else {
            (Shape::Word, word(rest))
        };
        tokens.push(Token { shape, text, span: start..start + length });
        rest = rest[length..].trim_start();
    }
    Ok(tokens)
}

/// The text as a step would quote it.
pub(super) fn quote(text: &str) -> String {
    let mut quoted = String::from('"');
    let mut backslashes = 0;
    for character in text.chars() {
        if DOUBLE_QUOTES.contains(&character) {
            let escape = usize::from(character == '"');
            quoted.push_str(&"\\".repeat(backslashes + escape));
        }
        backslashes = if character == '\\' { backslashes + 1 } else { 0 };
        quoted.push(character);
    }
    format!("{quoted}{}\"", "\\".repeat(backslashes))
}

/// The text as a step would put it in backticks.
pub(super) fn code(text: &str) -> String {
    let longest = text.split(|character| character != '`').map(str::len).max().unwrap_or(0);
    let (fence, padding) =
        ("`".repeat(longest + 1), if longest > 0 || text.is_empty() { " " } else { "" });
    format!("{fence}{padding}{text}{padding}{fence}")
}

/// A word ends at a space, except inside `{{a variable}}`.
fn word(text: &str) -> (String, usize) {
    let mut end = 0;
    while let Some(character) =
        text[end..].chars().next().filter(|character| !character.is_whitespace())
    {
        let variable = text[end..].starts_with("{{").then(|| text[end..].find("}}")).flatten();
        end += variable.map_or(character.len_utf8(), |close| close + 2);
    }
    (text[..end].to_owned(), end)
}

fn code_span(text: &str) -> Option<(String, usize)> {
    let fence = &text[..text.len() - text.trim_start_matches('`').len()];
    let (code, _) = text[fence.len()..].split_once(fence)?;
    Some((code.trim().to_owned(), code.len() + 2 * fence.len()))
}

fn quoted(text: &str, opener: char) -> Option<(String, usize)> {
    let family = if SINGLE_QUOTES.contains(&opener) { SINGLE_QUOTES } else { DOUBLE_QUOTES };
    let partner = match opener {
        '“' => '”',
        '„' => '“',
        '«' => '»',
        '‘' => '’',
        same => same,
    };
    // Autocorrect sometimes curls only one end, so any quote will do where the partner is missing.
    read_until(text, opener, family, &[partner])
        .or_else(|| read_until(text, opener, family, family))
}

/// Backslashes are literal, except directly before a quote: there each pair is one backslash,
/// and one left over makes the quote literal.
fn read_until(
    text: &str,
    opener: char,
    family: &[char],
    closers: &[char],
) -> Option<(String, usize)> {
    let mut value = String::new();
    let mut backslashes: usize = 0;
    for (at, character) in text.char_indices().skip(1) {
        if family.contains(&character) {
            value.truncate(value.len() - backslashes.div_ceil(2));
            let end = at + character.len_utf8();
            let is_apostrophe =
                family == SINGLE_QUOTES && text[end..].starts_with(char::is_alphanumeric);
            if backslashes.is_multiple_of(2) && !is_apostrophe {
                if closers.contains(&character) {
                    return Some((value, end));
                }
                if character == opener {
                    return None;
                }
            }
        }
        backslashes = if character == '\\' { backslashes + 1 } else { 0 };
        value.push(character);
    }
    None
}
