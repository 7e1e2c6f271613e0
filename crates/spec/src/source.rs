//! A file of the project, as text.

use std::ops::Range;

use crate::diagnostic::Diagnostic;

/// The largest case, flow or `proofrun.yml` that is read.
pub const MAX_FILE_BYTES: usize = 1024 * 1024;

#[derive(Clone, Debug)]
pub struct SourceFile {
    path: String,
    text: String,
    line_starts: Vec<usize>,
    unreadable: Option<Diagnostic>,
}

impl SourceFile {
    /// `path` is from the project's root, with forward slashes.
    pub fn new(path: impl Into<String>, bytes: &[u8]) -> Self {
        let path = path.into();
        if bytes.len() > MAX_FILE_BYTES {
            return Self::too_large(path);
        }
        match str::from_utf8(bytes) {
            // One before a heading or a list marker would turn that line into a note.
            Ok(text) if text.lines().any(|line| line.trim_start().starts_with("\u{1b}[")) => {
                Self::unreadable(
                    path,
                    "this file holds a terminal's colour codes",
                    "remove them, or paste the text again without colour",
                )
            }
            Ok(text) if !text.contains('\0') => {
                let text =
                    text.trim_start_matches('\u{feff}').replace("\r\n", "\n").replace('\r', "\n");
                Self::with_text(path, text.replace(['\u{a0}', '\u{202f}'], " "))
            }
            _ => Self::unreadable(
                path,
                "this file is not UTF-8 text",
                "save it with the UTF-8 encoding",
            ),
        }
    }

    /// Stands for a file past [`MAX_FILE_BYTES`], which need not be fetched to be refused.
    pub fn too_large(path: impl Into<String>) -> Self {
        Self::unreadable(path, "this file is larger than 1 MiB", "split it into smaller files")
    }

    /// Stands for a file that exists and cannot be used, so that it is reported and not skipped.
    pub fn unreadable(path: impl Into<String>, cause: &str, cure: &str) -> Self {
        let path = path.into();
        let unreadable = Some(Diagnostic::about_file(&path, cause).help(cure));
        Self { unreadable, ..Self::with_text(path, String::new()) }
    }

    pub(crate) fn with_text(path: String, text: String) -> Self {
        let line_starts =
            std::iter::once(0).chain(text.match_indices('\n').map(|(at, _)| at + 1)).collect();
        Self { path, text, line_starts, unreadable: None }
    }

    pub fn path(&self) -> &str {
        &self.path
    }

    pub(crate) fn text(&self) -> &str {
        &self.text
    }

    pub(crate) fn why_unreadable(&self) -> Option<&Diagnostic> {
        self.unreadable.as_ref()
    }

    /// The number, from 1, of the line that holds this byte.
    pub(crate) fn line_of(&self, offset: usize) -> usize {
        self.line_starts.partition_point(|&start| start <= offset)
    }

    /// The byte at a line and a column, both counted from 1.
    pub(crate) fn offset_of(&self, line: usize, column: usize) -> usize {
        let start =
            self.line_starts.get(line.saturating_sub(1)).map_or(self.text.len(), |start| *start);
        start
            + self.text[start..]
                .chars()
                .take(column.saturating_sub(1))
                .map(char::len_utf8)
                .sum::<usize>()
    }

    /// An error whose caret lies under `span`, as far as its first line goes.
    pub(crate) fn error(&self, span: Range<usize>, message: impl Into<String>) -> Diagnostic {
        let start = self.text.floor_char_boundary(span.start);
        let line = self.line_of(start);
        let line_start = self.line_starts[line - 1];
        let line_end = self.line_starts.get(line).map_or(self.text.len(), |next| next - 1);
        let end = self.text.floor_char_boundary(span.end.clamp(start, line_end));
        let source = &self.text[line_start..line_end];
        Diagnostic::about_file(&self.path, message).at(
            line,
            source,
            start - line_start..end - line_start,
        )
    }
}
