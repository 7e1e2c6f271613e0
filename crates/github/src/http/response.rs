//! An answer, read whole, and the addresses that it points to.

use reqwest::StatusCode;
use reqwest::header::{HeaderMap, LINK};
use serde::de::DeserializeOwned;
use url::Url;

use super::failure;
use crate::error::Error;

/// Well above the largest tree that GitHub lists, which is 7 MB.
const MOST_MEBIBYTES: usize = 32;

pub(crate) struct Response {
    pub(super) call: String,
    pub(super) status: StatusCode,
    url: Url,
    headers: HeaderMap,
    body: Vec<u8>,
}

impl Response {
    pub(super) async fn read(call: String, mut incoming: reqwest::Response) -> Result<Self, Error> {
        let mut response = Self {
            call,
            status: incoming.status(),
            url: incoming.url().clone(),
            headers: std::mem::take(incoming.headers_mut()),
            body: Vec::new(),
        };
        while let Some(chunk) =
            incoming.chunk().await.map_err(|error| failure::unreachable(&response.call, &error))?
        {
            if response.body.len() + chunk.len() > MOST_MEBIBYTES << 20 {
                return Err(response.too_large(format!("the answer exceeds {MOST_MEBIBYTES} MiB")));
            }
            response.body.extend_from_slice(&chunk);
        }
        Ok(response)
    }

    pub(crate) fn json<T: DeserializeOwned>(&self) -> Result<T, Error> {
        serde_json::from_slice(&self.body).map_err(|error| self.malformed(error.to_string()))
    }

    pub(crate) fn next_page(&self) -> Result<Option<Url>, Error> {
        let headers = self.headers.get_all(LINK).iter();
        let next = headers.filter_map(|header| header.to_str().ok()).find_map(next_link);
        next.map(|target| self.link_to(target)).transpose()
    }

    pub(crate) fn malformed(&self, detail: impl Into<String>) -> Error {
        Error::Malformed { call: self.call.clone(), detail: detail.into() }
    }

    pub(crate) fn too_large(&self, detail: impl Into<String>) -> Error {
        Error::TooLarge { call: self.call.clone(), detail: detail.into() }
    }

    pub(super) fn header(&self, name: &str) -> Option<&str> {
        self.headers.get(name)?.to_str().ok()
    }

    /// The token goes wherever a link is followed, so a link must stay on the API's origin.
    pub(super) fn link_to(&self, target: &str) -> Result<Url, Error> {
        match self.url.join(target) {
            Ok(url) if url.origin() == self.url.origin() => Ok(url),
            Ok(url) => Err(self.malformed(format!(
                "it points to another origin, {}. Check the API's address.",
                url.origin().ascii_serialization()
            ))),
            Err(error) => Err(self.malformed(format!("it points to an invalid address: {error}"))),
        }
    }
}

/// Reads `<URL>; rel="prev", <URL>; rel="next"`. It splits at brackets, as a URL may hold commas.
fn next_link(header: &str) -> Option<&str> {
    header.split('<').find_map(|link| {
        let (target, parameters) = link.split_once('>')?;
        parameters
            .split([';', ','])
            .any(|parameter| matches!(parameter.trim(), "rel=\"next\"" | "rel=next"))
            .then_some(target)
    })
}
