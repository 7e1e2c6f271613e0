//! The two cookies. No script reads them, and no other site's form sends them.

use std::time::Duration;

use axum::http::{HeaderMap, HeaderName, header};
use cookie::{Cookie, SameSite};
use url::Url;

#[derive(Clone, Copy)]
pub(super) struct Jar(&'static str);

pub(super) const SESSION: Jar = Jar("proofrun_session");
/// Ties a sign-in with GitHub to the browser that began it.
pub(super) const SIGN_IN: Jar = Jar("proofrun_sign_in");

impl Jar {
    pub(super) fn read(self, site: &Url, headers: &HeaderMap) -> Option<String> {
        let lines = headers
            .get_all(header::COOKIE)
            .iter()
            .map(|line| String::from_utf8_lossy(line.as_bytes()));
        let mut cookies = lines.flat_map(Cookie::split_parse).flatten();
        cookies
            .find(|cookie| cookie.name() == self.name(site))
            .map(|cookie| cookie.value().to_owned())
    }

    pub(super) fn write(self, site: &Url, value: &str, life: Duration) -> (HeaderName, String) {
        let cookie = Cookie::build((self.name(site), value))
            .path(site.path())
            .http_only(true)
            .same_site(SameSite::Lax)
            .secure(site.scheme() == "https")
            .max_age(life.try_into().unwrap_or_default());
        (header::SET_COOKIE, cookie.to_string())
    }

    pub(super) fn clear(self, site: &Url) -> (HeaderName, String) {
        self.write(site, "", Duration::ZERO)
    }

    /// With `__Host-`, a preview on a sibling domain cannot plant one.
    fn name(self, site: &Url) -> String {
        let prefix = match (site.scheme(), site.path()) {
            ("https", "/") => "__Host-",
            ("https", _) => "__Secure-",
            _ => "",
        };
        format!("{prefix}{}", self.0)
    }
}
