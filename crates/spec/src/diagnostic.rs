//! A mistake in a file, with its place and its cure.

use std::fmt;
use std::ops::Range;

use annotate_snippets::{AnnotationKind, Group, Level, Origin, Renderer, Snippet};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum Severity {
    Error,
    Warning,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Diagnostic {
    severity: Severity,
    path: String,
    message: String,
    help: Option<String>,
    excerpt: Option<Box<Excerpt>>,
}

#[derive(Clone, Debug, PartialEq, Eq)]
struct Excerpt {
    line: usize,
    source: String,
    span: Range<usize>,
}

impl Diagnostic {
    pub fn is_error(&self) -> bool {
        self.severity == Severity::Error
    }

    /// The file, and the line. One about a whole file is at its first.
    pub fn file_and_line(&self) -> (&str, usize) {
        (&self.path, self.excerpt.as_ref().map_or(1, |excerpt| excerpt.line))
    }

    /// The file, the line with a caret under the mistake, and the cure.
    pub fn render(&self, in_colour: bool) -> String {
        let level = if self.is_error() { Level::ERROR } else { Level::WARNING };
        let mut group = Group::with_title(level.primary_title(&self.message));
        group = match &self.excerpt {
            Some(excerpt) => group.element(
                Snippet::source(&excerpt.source)
                    .path(&self.path)
                    .line_start(excerpt.line)
                    .annotation(AnnotationKind::Primary.span(excerpt.span.clone())),
            ),
            None => group.element(Origin::path(&self.path)),
        };
        if let Some(help) = &self.help {
            // The renderer passes a footer through as it is, and this one may quote the file.
            group = group.element(Level::HELP.message(help.replace(char::is_control, " ")));
        }
        let renderer = if in_colour { Renderer::styled() } else { Renderer::plain() };
        renderer.render(&[group])
    }

    pub(crate) fn about_file(path: &str, message: impl Into<String>) -> Self {
        Self {
            severity: Severity::Error,
            path: path.replace(char::is_control, "?"),
            message: message.into(),
            help: None,
            excerpt: None,
        }
    }

    pub(crate) fn at(mut self, line: usize, source: &str, span: Range<usize>) -> Self {
        // One line can hold thousands of mistakes, and each would otherwise keep all of it.
        const CONTEXT: usize = 400;
        let start = source.floor_char_boundary(span.start.saturating_sub(CONTEXT));
        let end = source.floor_char_boundary(span.start + CONTEXT);
        let span = span.start - start..span.end.min(end) - start;
        self.excerpt =
            Some(Box::new(Excerpt { line, source: source[start..end].to_owned(), span }));
        self
    }

    pub(crate) fn help(mut self, help: impl Into<String>) -> Self {
        self.help = Some(help.into());
        self
    }

    pub(crate) fn into_warning(mut self) -> Self {
        self.severity = Severity::Warning;
        self
    }

    /// Orders diagnostics as a reader meets them, and drops repeats.
    pub(crate) fn tidy(mut all: Vec<Self>) -> Vec<Self> {
        all.sort_by(|a, b| a.place().cmp(&b.place()));
        all.dedup_by(|a, b| a.place() == b.place());
        all
    }

    fn place(&self) -> (&str, Option<(usize, usize)>, &str) {
        (
            &self.path,
            self.excerpt.as_ref().map(|excerpt| (excerpt.line, excerpt.span.start)),
            &self.message,
        )
    }
}

impl fmt::Display for Diagnostic {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.render(false))
    }
}
