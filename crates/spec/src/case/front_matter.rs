//! The settings between two `---` lines at the top of a case.

use std::time::Duration;

use crate::results::Platform;
use crate::step::duration;
use crate::wording::suggest;
use crate::yaml::{Located, Node, Reader, Value};

const KEYS: &[&str] = &["target", "platforms", "tags", "timeout", "serial", "login", "assurance"];

#[derive(Clone, Debug, Default)]
pub(crate) struct FrontMatter {
    pub target: Option<Located<String>>,
    pub platforms: Vec<Located<Platform>>,
    pub tags: Vec<String>,
    pub timeout: Option<Duration>,
    pub serial: bool,
    pub login: Option<Located<String>>,
    pub assurance: Option<Located<Assurance>>,
}

/// Asks that every call to an API be checked against its OpenAPI document.
#[derive(Clone, Debug)]
pub struct Assurance {
    /// A file in the project, or an address.
    pub document: String,
    /// Violations are listed, and fail nothing.
    pub is_report_only: bool,
}

impl Assurance {
    pub fn is_address(&self) -> bool {
        ["/", "http://", "https://"].iter().any(|start| self.document.starts_with(start))
    }
}

/// The settings, and the byte at which the Markdown starts.
pub(super) fn read(reader: &mut Reader<'_>) -> (FrontMatter, usize) {
    let text = reader.file.text();
    let mut settings = FrontMatter::default();
    let opening = text.len() - text.trim_start().len();
    let mut lines = text[opening..].split_inclusive('\n');
    let Some(first) = lines.next().filter(|line| line.trim_end() == "---") else {
        return (settings, 0);
    };
    let end = opening
        + first.len()
        + lines.take_while(|line| line.trim_end() != "---").map(str::len).sum::<usize>();
    if end == text.len() {
        reader.mistake(
            &(opening..opening + 3),
            "this front matter is never closed",
            "end it with a line of `---`",
        );
        return (settings, opening + first.len());
    }
    let root = reader.parse(end);
    for (key, value) in root.map(|root| reader.map(root, "target: staging")).unwrap_or_default() {
        match key.value.as_str() {
            "target" => settings.target = reader.text(value, "target: staging"),
            "platforms" => settings.platforms = platforms(reader, value),
            "tags" => {
                settings.tags =
                    reader.texts(value, "tags: [smoke]").into_iter().map(|tag| tag.value).collect()
            }
            "timeout" => settings.timeout = timeout(reader, value),
            "serial" => settings.serial = reader.flag(value, "serial: true"),
            "login" => settings.login = reader.text(value, "login: Log in"),
            "assurance" => settings.assurance = assurance(reader, value),
            _ => reader.unknown_key(&key, KEYS),
        }
    }
    (settings, end + "---".len())
}

fn platforms(reader: &mut Reader<'_>, node: Node) -> Vec<Located<Platform>> {
    let mut platforms: Vec<Located<Platform>> = Vec::new();
    for name in reader.texts(node, "platforms: [web]") {
        match Platform::ALL
            .into_iter()
            .find(|platform| platform.name().eq_ignore_ascii_case(&name.value))
        {
            Some(platform) if platforms.iter().any(|known| known.value == platform) => {}
            Some(platform) => platforms.push(Located { value: platform, span: name.span }),
            None => {
                let help = suggest(&name.value, "platform", Platform::ALL.map(Platform::name));
                reader.mistake(&name.span, format!("unknown platform \"{}\"", name.value), help);
            }
        }
    }
    platforms
}

fn assurance(reader: &mut Reader<'_>, node: Node) -> Option<Located<Assurance>> {
    const EXAMPLE: &str = "assurance: { document: openapi.yaml, report_only: true }";
    let (mut document, mut is_report_only, span) = (None, false, node.span.clone());
    if matches!(node.value, Value::Map(_)) {
        for (key, value) in reader.map(node, EXAMPLE) {
            match key.value.as_str() {
                "document" => document = reader.text(value, EXAMPLE),
                "report_only" => is_report_only = reader.flag(value, EXAMPLE),
                _ => reader.unknown_key(&key, &["document", "report_only"]),
            }
        }
        if document.is_none() {
            reader.mistake(
                &span,
                "this names no OpenAPI document",
                format!("write it like `{EXAMPLE}`"),
            );
        }
    } else {
        document = reader.text(node, "assurance: openapi.yaml");
    }
    document.map(|Located { value, span }| Located {
        value: Assurance { document: value, is_report_only },
        span,
    })
}

fn timeout(reader: &mut Reader<'_>, node: Node) -> Option<Duration> {
    let text = reader.text(node, "timeout: 90 seconds")?;
    let limit = duration(&text.value);
    if limit.is_none() {
        reader.mistake(
            &text.span,
            "this is not a time limit",
            "write it like `timeout: 90 seconds`, up to an hour",
        );
    }
    limit
}
