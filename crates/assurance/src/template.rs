//! Path templates, such as `/files/{name}.json`.

use percent_encoding::percent_decode_str;

#[derive(Debug)]
pub(crate) struct Template(Vec<Segment>);

/// The text around a segment's parameters: one piece more than there are parameters.
#[derive(Debug)]
struct Segment(Vec<String>);

/// Splits before decoding, so that `%2F` stays in its segment. A trailing slash is dropped.
pub(crate) fn segments(path: &str) -> Vec<String> {
    split(path).map(decode).collect()
}

fn split(path: &str) -> impl Iterator<Item = &str> {
    path.strip_prefix('/').unwrap_or(path).split_terminator('/')
}

fn decode(text: &str) -> String {
    percent_decode_str(text).decode_utf8_lossy().into_owned()
}

impl Template {
    pub(crate) fn new(path: &str) -> Self {
        Self(split(path).map(Segment::new).collect())
    }

    pub(crate) fn matches(&self, path: &[String]) -> bool {
        self.0.len() == path.len() && self.0.iter().zip(path).all(|(own, text)| own.matches(text))
    }

    /// A bare parameter does not count, since it would claim everything that a page fetches.
    pub(crate) fn starts_like(&self, path: &[String]) -> bool {
        self.0
            .first()
            .zip(path.first())
            .is_some_and(|(own, text)| own.specificity() > 0 && own.matches(text))
    }

    pub(crate) fn is_concrete(&self) -> bool {
        self.0.iter().all(|segment| segment.0.len() == 1)
    }

    /// Of two templates that match a path, the greater is the better match.
    pub(crate) fn specificity(&self, base_segments: usize) -> Vec<usize> {
        let base = std::iter::repeat_n(usize::MAX, base_segments);
        base.chain(self.0.iter().map(Segment::specificity)).collect()
    }
}

impl Segment {
    fn new(mut text: &str) -> Self {
        let mut pieces = Vec::new();
        while let Some((before, rest)) = text.split_once('{')
            && let Some((_, after)) = rest.split_once('}')
        {
            pieces.push(decode(before));
            text = after;
        }
        pieces.push(decode(text));
        Self(pieces)
    }

    fn specificity(&self) -> usize {
        if self.0.len() == 1 { usize::MAX } else { self.0.iter().map(String::len).sum() }
    }

    fn matches(&self, text: &str) -> bool {
        let [first, middle @ .., last] = &self.0[..] else { return self.0[0] == text };
        let inner = text.strip_prefix(first).and_then(|rest| rest.strip_suffix(last));
        let rest = inner.and_then(|inner| {
            middle.iter().try_fold(inner, |rest, piece| {
                // A parameter takes at least one character.
                let mut rest = rest.chars();
                rest.next()?;
                Some(rest.as_str().split_once(piece)?.1)
            })
        });
        rest.is_some_and(|rest| !rest.is_empty())
    }
}
