//! The tokens that an app hands out and takes back in headers.

use std::collections::BTreeSet;

/// A shorter value, such as a cookie's language, would be found in innocent places.
const SHORTEST_TOKEN: usize = 16;
const LONGEST_TOKEN: usize = 4_096;
const MOST_TOKENS: usize = 500;

#[derive(Clone, Debug, Default)]
pub struct Tokens(BTreeSet<String>);

impl Tokens {
    pub fn note_header(&mut self, name: &str, value: &str) {
        for token in credentials(name, value) {
            // A cookie may also remember an address, which a failure must be able to name.
            let is_address = ["/", "%", "http"].iter().any(|start| token.starts_with(start))
                || ["@", "%40"].iter().any(|sign| token.contains(sign));
            if (SHORTEST_TOKEN..=LONGEST_TOKEN).contains(&token.len())
                && !is_address
                && self.0.len() < MOST_TOKENS
            {
                self.0.insert(token.to_owned());
            }
        }
    }

    pub fn iter(&self) -> impl Iterator<Item = &str> {
        self.0.iter().map(String::as_str)
    }
}

/// The parts of a header's value that would let someone else in.
pub fn credentials<'a>(name: &str, value: &'a str) -> Vec<&'a str> {
    const TELLING: [&str; 9] =
        ["auth", "bypass", "csrf", "key", "password", "secret", "session", "token", "xsrf"];
    let of_pair = |pair: &'a str| pair.split_once('=').map_or(pair, |(_, value)| value).trim();
    match name.to_lowercase().as_str() {
        "cookie" => value.split(';').map(of_pair).collect(),
        "set-cookie" => value.split(';').take(1).map(of_pair).collect(),
        "authorization" | "proxy-authorization" => {
            vec![value.split_once(' ').map_or(value, |(_scheme, rest)| rest)]
        }
        ":authority" | "www-authenticate" => Vec::new(),
        name if TELLING.iter().any(|word| name.contains(word)) => vec![value],
        _ => Vec::new(),
    }
}
