//! Reading the change and the repository.

use proofrun_spec::shorten;
use serde::Deserialize;
use serde_json::Value;

use super::Workshop;
use crate::brief;
use crate::tools::arguments;

const LONGEST_OUTPUT: usize = 24_000;
const LONGEST_LINE: usize = 500;

#[derive(Deserialize)]
struct Part {
    #[serde(default)]
    path: String,
    #[serde(default)]
    from: usize,
}

impl Workshop<'_> {
    pub(super) fn read_diff(&mut self, given: &Value) -> Result<String, String> {
        let Part { path, from } = arguments(given)?;
        if path.is_empty() {
            return Ok(if self.changes.is_empty() {
                "Nothing has changed.".to_owned()
            } else {
                excerpt(&brief::listing(&self.changes), from).0
            });
        }
        let change = self
            .changes
            .iter()
            .find(|it| it.path == path)
            .ok_or("That file is not in the change.")?;
        let diff = brief::numbered(change)
            .ok_or("That file has no diff, since it is binary or too large. Try read_file.")?;
        Ok(self.show(&path, &diff, from))
    }

    pub(super) async fn read_file(&mut self, given: &Value) -> Result<String, String> {
        let Part { path, from } = arguments(given)?;
        let path = path.trim_start_matches("./").trim_matches('/').trim_end_matches('.');
        let Some(text) = self.text_of(path).await? else {
            let mut paths = self.host.paths().await?;
            paths.retain(|known| known.to_lowercase().contains(&path.to_lowercase()));
            return if paths.is_empty() {
                Err("No path matches that.".to_owned())
            } else {
                Ok(excerpt(&paths.join("\n"), from).0)
            };
        };
        let numbered: String =
            (1..).zip(text.lines()).map(|(number, line)| format!("{number:>5} {line}\n")).collect();
        Ok(self.show(path, &numbered, from))
    }

    /// A file has been read only if no part of it was skipped.
    fn show(&mut self, path: &str, text: &str, from: usize) -> String {
        let (shown, next) = excerpt(text, from);
        let reached = self.bookmarks.entry((path.to_owned(), text.len())).or_insert(1);
        if from <= *reached {
            *reached = next.unwrap_or(usize::MAX).max(*reached);
            self.seen.extend(next.is_none().then(|| path.to_owned()));
        }
        shown
    }

    /// A draft, or else the head's file. `None` if there is no such file.
    pub(crate) async fn text_of(&self, path: &str) -> Result<Option<String>, String> {
        if let Some(draft) = self.drafts.get(path) {
            return Ok(Some(draft.clone()));
        }
        if !self.host.paths().await?.iter().any(|known| known == path) {
            return Ok(None);
        }
        let bytes = self.host.read(path).await?;
        bytes
            .map(String::from_utf8)
            .transpose()
            .map_err(|_| "That file is not UTF-8 text.".to_owned())
    }
}

/// As many lines as fit, starting at one that is counted from 1, and the next if there are more.
fn excerpt(text: &str, from: usize) -> (String, Option<usize>) {
    let mut shown = String::new();
    for (number, line) in (1..).zip(text.lines()).skip(from.saturating_sub(1)) {
        if shown.len() > LONGEST_OUTPUT {
            return (format!("{shown}[There is more. Go on with from: {number}.]"), Some(number));
        }
        shown += &format!("{}\n", shorten(line, LONGEST_LINE));
    }
    (if shown.is_empty() { "[There are no lines here.]".to_owned() } else { shown }, None)
}
