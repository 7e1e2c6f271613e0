//! The secrets that cases may use, and keeping them out of what a run says.

use std::collections::BTreeMap;

use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, utf8_percent_encode};
use secrecy::{ExposeSecret, SecretString};

const MASK: &str = "••••";

/// What JavaScript's `encodeURIComponent` encodes.
const URI_COMPONENT: &AsciiSet = &NON_ALPHANUMERIC
    .remove(b'-')
    .remove(b'_')
    .remove(b'.')
    .remove(b'~')
    .remove(b'!')
    .remove(b'*')
    .remove(b'\'')
    .remove(b'(')
    .remove(b')');

pub struct Secrets {
    values: BTreeMap<String, SecretString>,
    cure: fn(&str) -> String,
}

impl Secrets {
    /// Names are the same in any letter case. `cure` says how to supply one that is missing.
    pub fn new(
        values: impl IntoIterator<Item = (String, SecretString)>,
        cure: fn(&str) -> String,
    ) -> Self {
        // CI systems hand over a secret that was never set as an empty one.
        let values = values.into_iter().filter(|(_, value)| !value.expose_secret().is_empty());
        Self { values: values.map(|(name, value)| (name.to_uppercase(), value)).collect(), cure }
    }

    pub(crate) fn value(&self, name: &str) -> Result<String, String> {
        let value =
            self.values.get(&name.to_uppercase()).map(|value| value.expose_secret().to_owned());
        value.ok_or_else(|| {
            format!("The secret {name} is not set. {}", (self.cure)(&name.to_uppercase()))
        })
    }

    /// Masks each secret as it is, as a URL would carry it, and where a quotation cuts it short.
    pub(crate) fn mask(&self, text: &str) -> String {
        let mut forms: Vec<String> =
            self.values.values().flat_map(|value| forms_of(value.expose_secret())).collect();
        forms.sort_by_key(|form| std::cmp::Reverse(form.len()));
        let mut text = text.to_owned();
        for form in &forms {
            text = text.replace(form, MASK);
        }
        for form in &forms {
            let starts = form.char_indices().skip(3).map(|(end, _)| &form[..end]);
            for start in starts.collect::<Vec<_>>().into_iter().rev() {
                text = text.replace(&format!("{start}…"), &format!("{MASK}…"));
            }
        }
        text
    }
}

fn forms_of(secret: &str) -> Vec<String> {
    let mut in_url = url::Url::parse("http://host/").expect("a constant URL");
    in_url.set_query(Some(secret));
    let forms = [
        secret.to_owned(),
        crate::view::normalize(secret),
        serde_json::Value::from(secret).to_string().trim_matches('"').to_owned(),
        url::form_urlencoded::byte_serialize(secret.as_bytes()).collect(),
        utf8_percent_encode(secret, URI_COMPONENT).to_string(),
        in_url.query().unwrap_or_default().to_owned(),
    ];
    forms.into_iter().filter(|form| !form.is_empty()).collect()
}
