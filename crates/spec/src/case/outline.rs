//! The headings, list items and tables of a Markdown file.
//!
//! CommonMark turns a list item into prose or code when it is indented too far, numbered from 2
//! after a paragraph, or marked with `•`. A step that is skipped in silence is a false pass, so
//! this reads line by line and takes everything that looks like a list item.

use std::ops::Range;

/// The last is the bullet of Word's Symbol font.
const BULLETS: &str = "-*+•◦▪‣●·–—−○■□☐☑➢►・－\u{f0b7}";

#[derive(Debug)]
pub(super) enum Block {
    Heading {
        level: usize,
        text: Passage,
    },
    Item(Passage),
    Table(Vec<TableRow>),
    /// A line of prose that is not quoted.
    Note(Passage),
    /// A line between bars that belongs to no table.
    StrayRow(Range<usize>),
    /// A code fence or a comment that would swallow the rest of the file.
    Unclosed {
        opener: Range<usize>,
        closer: String,
    },
}

#[derive(Debug)]
pub(super) struct TableRow {
    pub cells: Vec<String>,
    pub span: Range<usize>,
}

/// Text that may have been wrapped over several lines of the file.
#[derive(Clone, Debug)]
pub(crate) struct Passage {
    pub text: String,
    /// Where each line starts, in `text` and in the file.
    starts: Vec<(usize, usize)>,
}

impl Passage {
    fn new(line: Line<'_>) -> Self {
        Self { text: line.text.to_owned(), starts: vec![(0, line.offset)] }
    }

    fn continue_with(&mut self, line: Line<'_>) {
        self.text.push(' ');
        self.starts.push((self.text.len(), line.offset));
        self.text.push_str(line.text);
    }

    /// The bytes of the file that this part of the text came from.
    pub(crate) fn in_file(&self, span: Range<usize>) -> Range<usize> {
        let (in_text, in_file) =
            self.starts[self.starts.partition_point(|(start, _)| *start <= span.start) - 1];
        in_file + span.start - in_text..in_file + span.end - in_text
    }

    pub(crate) fn span(&self) -> Range<usize> {
        self.in_file(0..self.text.len())
    }
}

/// A line without its indentation.
#[derive(Clone, Copy)]
struct Line<'a> {
    text: &'a str,
    offset: usize,
}

impl<'a> Line<'a> {
    /// The line from where `rest`, which ends it, begins.
    fn from(self, rest: &'a str) -> Self {
        let rest = rest.trim_start_matches(is_unseen);
        Self { text: rest.trim_end(), offset: self.offset + self.text.len() - rest.len() }
    }

    fn span(self) -> Range<usize> {
        self.offset..self.offset + self.text.len()
    }
}

/// What the line before left open.
#[derive(Clone, Copy)]
enum Open<'a> {
    Nothing,
    Item,
    Paragraph(Line<'a>),
}

/// Reads `file` from the byte `start`.
pub(super) fn read(file: &str, start: usize) -> Vec<Block> {
    let mut offset = start;
    let mut lines = file[start..]
        .split('\n')
        .map(|text| {
            let line = Line { text, offset };
            offset += text.len() + 1;
            line.from(text)
        })
        .peekable();
    let mut blocks = Vec::new();
    let mut open = Open::Nothing;
    while let Some(line) = lines.next() {
        let after_comment =
            line.text.strip_prefix("<!--").and_then(|comment| comment.split_once("-->"));
        let line = after_comment.map_or(line, |(_, rest)| line.from(rest));
        let before = std::mem::replace(&mut open, Open::Nothing);
        if let Some(fence) = code_fence(line.text) {
            if !lines.any(|next| next.text.starts_with(fence) && is_all(next.text, &fence[..1])) {
                blocks.push(Block::Unclosed { opener: line.span(), closer: fence.to_owned() });
            }
        } else if line.text.starts_with("<!--") {
            if !lines.any(|next| next.text.contains("-->")) {
                blocks.push(Block::Unclosed { opener: line.span(), closer: "-->".to_owned() });
            }
        } else if let (Open::Paragraph(title), Some(level)) = (before, underline(line.text)) {
            blocks.push(Block::Heading { level, text: Passage::new(title) });
        } else if is_gap(line.text) {
            continue;
        } else if let Some((level, text)) = heading(line) {
            blocks.push(Block::Heading { level, text: Passage::new(text) });
        } else if let Some(text) = item(line) {
            blocks.push(Block::Item(Passage::new(without_comment(text))));
            open = Open::Item;
        } else if line.text.contains('|')
            && lines.next_if(|next| is_table_rule(next.text)).is_some()
        {
            let rows = std::iter::from_fn(|| {
                lines.next_if(|row| row.text.contains('|') && item(*row).is_none())
            });
            blocks.push(Block::Table(std::iter::once(line).chain(rows).map(table_row).collect()));
        } else if let (Open::Item, Some(Block::Item(passage))) = (before, blocks.last_mut()) {
            passage.continue_with(without_comment(line));
            open = Open::Item;
        } else if line.text.starts_with('|') && line.text.ends_with('|') {
            blocks.push(Block::StrayRow(line.span()));
        } else {
            blocks.push(Block::Note(Passage::new(line)));
            open = Open::Paragraph(line);
        }
    }
    blocks
}

/// Pasted text brings zero-width and direction marks, which must not hide a list marker.
fn is_unseen(character: char) -> bool {
    character.is_whitespace()
        || matches!(character, '\u{200b}'..='\u{200f}' | '\u{202a}'..='\u{202e}' | '\u{2060}'..='\u{2069}' | '\u{feff}')
}

fn is_all(text: &str, characters: &str) -> bool {
    !text.is_empty() && text.chars().all(|character| characters.contains(character))
}

/// A blank line, a quote, a rule or a closing tag: it ends an item and holds no step.
fn is_gap(text: &str) -> bool {
    let is_rule = ["- ", "* ", "_ "].iter().any(|marks| is_all(text, marks))
        && text.replace(' ', "").len() >= 3;
    text.is_empty() || text.starts_with('>') || text.starts_with("</") || is_rule
}

fn code_fence(text: &str) -> Option<&str> {
    let mark = text.chars().next().filter(|mark| matches!(mark, '`' | '~'))?;
    let (fence, rest) = text.split_at(text.len() - text.trim_start_matches(mark).len());
    (fence.len() >= 3 && !rest.contains(mark)).then_some(fence)
}

fn underline(text: &str) -> Option<usize> {
    ["=", "-"].iter().position(|mark| text.len() > 1 && is_all(text, mark)).map(|index| index + 1)
}

fn heading(line: Line<'_>) -> Option<(usize, Line<'_>)> {
    let rest = line.text.trim_start_matches('#');
    let level = line.text.len() - rest.len();
    // `##Title` is a heading that lacks its space, but `#123` is prose.
    let is_heading =
        level > 1 || (level == 1 && (rest.is_empty() || rest.starts_with(char::is_whitespace)));
    let title = without_comment(line.from(rest));
    let text = title.text.trim_end_matches('#').strip_suffix(' ').unwrap_or(title.text).trim_end();
    is_heading.then_some((level, Line { text, ..title }))
}

fn item(line: Line<'_>) -> Option<Line<'_>> {
    // Word processors number `2.1.` and letter `a)`, and their exports write `2\.`.
    let (first, after_first) = line.text.split_once(char::is_whitespace).unwrap_or((line.text, ""));
    let label = first
        .strip_suffix(['.', ')'])
        .map(|label| label.trim_end_matches('\\').trim_start_matches('('));
    let is_number = |label: &str| {
        label.starts_with(|digit: char| digit.is_ascii_digit()) && is_all(label, "0123456789.")
    };
    let is_letter = |label: &str| {
        label.len() == 1 && is_all(label, "abcdefghijklmnopqrstuvwxyz") || is_all(label, "ivx")
    };
    let after_digits = line.text.trim_start_matches(char::is_numeric);
    let rest = if label.is_some_and(|label| is_number(label) || is_letter(label)) {
        return Some(without_tick(line.from(after_first)));
    } else if after_digits.len() < line.text.len() {
        after_digits.strip_prefix(['.', ')', '．', '）', '、'])?
    } else {
        line.text.strip_prefix(|mark| BULLETS.contains(mark))?
    };
    // `-Click` lacks its space, but `*Note*` is emphasis.
    let is_emphasis = line.text.starts_with('*') && rest.contains('*');
    if !(rest.is_empty()
        || rest.starts_with(char::is_whitespace)
        || rest.starts_with(char::is_alphabetic) && !is_emphasis)
    {
        return None;
    }
    Some(without_tick(line.from(rest)))
}

fn without_tick(text: Line<'_>) -> Line<'_> {
    ["[ ]", "[x]", "[X]"]
        .iter()
        .find_map(|tick| text.text.strip_prefix(tick))
        .map_or(text, |rest| text.from(rest))
}

/// Drops a comment that ends the line, and the backslash of a hard line break.
fn without_comment(line: Line<'_>) -> Line<'_> {
    let before_comment = line.text.strip_suffix("-->").and_then(|text| text.rsplit_once("<!--"));
    let text = before_comment.map_or(line.text, |(text, _)| text);
    Line { text: text.strip_suffix(" \\").unwrap_or(text).trim_end(), ..line }
}

fn is_table_rule(text: &str) -> bool {
    is_all(text, "|-: \t") && text.contains('-') && text.contains('|')
}

fn table_row(line: Line<'_>) -> TableRow {
    // A source file holds no NUL, so one can stand in for each escaped bar.
    let text = line.text.replace("\\|", "\0");
    let inner = text.strip_prefix('|').unwrap_or(&text);
    let cells = inner.strip_suffix('|').unwrap_or(inner).split('|');
    TableRow {
        cells: cells.map(|cell| cell.trim().replace('\0', "|")).collect(),
        span: line.span(),
    }
}
