//! The output of `git diff`, cut into files and numbered lines.

pub(super) struct FileDiff {
    pub(super) path: String,
    pub(super) lines: Vec<Line>,
}

pub(super) struct Line {
    /// The CSS class: `added`, `removed`, `kept` or `note`.
    pub(super) kind: &'static str,
    pub(super) old_number: Option<u32>,
    pub(super) new_number: Option<u32>,
    pub(super) text: String,
}

pub(super) fn parse(diff: &str) -> Vec<FileDiff> {
    // Every line of content starts with a marker, so this header cannot be mistaken for one.
    let diff = format!("\n{diff}");
    let files = diff.split("\ndiff --git ").skip(1);
    files.map(parse_file).collect()
}

fn parse_file(diff: &str) -> FileDiff {
    let mut rows = diff.lines();
    // Renames are off, so the header is `a/PATH b/PATH`, with the same path twice.
    let header = rows.next().unwrap_or_default();
    let first_half = header.get(..header.len() / 2).unwrap_or(header);
    let path = first_half.trim_matches('"').replacen("a/", "", 1);

    let (mut old, mut new) = (1.., 1..);
    let rows = rows.skip_while(|row| !row.starts_with("@@") && !row.starts_with("Binary"));
    let lines = rows.map(|row| {
        let (kind, old_number, new_number) = match row.chars().next() {
            Some('+') => ("added", None, new.next()),
            Some('-') => ("removed", old.next(), None),
            Some(' ') => ("kept", old.next(), new.next()),
            _ => ("note", None, None),
        };
        if row.starts_with("@@") {
            (old, new) = (hunk_start(row, '-').., hunk_start(row, '+')..);
        }
        Line { kind, old_number, new_number, text: row.into() }
    });
    FileDiff { path, lines: lines.collect() }
}

/// Reads one side of `@@ -12,7 +12,8 @@`.
fn hunk_start(header: &str, sign: char) -> u32 {
    let range = header.split(' ').find_map(|word| word.strip_prefix(sign));
    let start = range.and_then(|range| range.split(',').next()?.parse().ok());
    start.unwrap_or(1)
}
