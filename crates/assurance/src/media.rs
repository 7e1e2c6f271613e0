//! Content types, and the ranges that documents list.

pub(crate) struct MediaType {
    /// Such as `application/json`, in lower case.
    pub essence: String,
    parameters: Vec<String>,
}

impl MediaType {
    pub(crate) fn new(text: &str) -> Self {
        let text = text.to_ascii_lowercase().replace([' ', '\t', '"'], "");
        let mut parts = text.split(';').map(str::to_owned);
        Self { essence: parts.next().unwrap_or_default(), parameters: parts.collect() }
    }

    pub(crate) fn is_json(&self) -> bool {
        self.essence.ends_with("/json") || self.essence.ends_with("+json")
    }

    /// How well this documented range describes `actual`: greater is better, `None` is not at all.
    pub(crate) fn fit(&self, actual: &MediaType) -> Option<impl Ord + use<>> {
        let closeness = match self.essence.split_once('*') {
            None => (self.essence == actual.essence).then_some(usize::MAX)?,
            Some(("", "/*")) => 0,
            Some((start, end)) => (actual.essence.starts_with(start)
                && actual.essence.ends_with(end))
            .then_some(self.essence.len())?,
        };
        // Parameters only choose among entries, such as two versions of one type.
        let shared = self.parameters.iter().filter(|own| actual.parameters.contains(own)).count();
        Some((closeness, shared, shared == self.parameters.len()))
    }
}
