//! Files that GitHub hands over through a link of their own, which takes no token.

use std::time::Duration;

use reqwest::header::LOCATION;
use tokio::io::{AsyncWrite, AsyncWriteExt};
use url::Url;

use super::{Http, Response, failure};
use crate::error::Error;

const TIME_LIMIT: Duration = Duration::from_secs(600);
const MOST_MEBIBYTES: usize = 1_024;

impl Http {
    pub(crate) async fn download(
        &self,
        redirect: &Response,
        into: &mut (impl AsyncWrite + Unpin),
    ) -> Result<(), Error> {
        let link = redirect.header(LOCATION.as_str()).and_then(|link| Url::parse(link).ok());
        let link = link.ok_or_else(|| redirect.malformed("it leads to no file"))?;
        // The link is a credential, so errors name the call that gave it.
        let call = &redirect.call;
        let unreachable = |error: reqwest::Error| failure::unreachable(call, &error.without_url());
        let unwritable =
            |error: std::io::Error| redirect.too_large(format!("it cannot be stored: {error}"));
        let mut incoming =
            self.client.get(link).timeout(TIME_LIMIT).send().await.map_err(unreachable)?;
        if !incoming.status().is_success() {
            return Err(failure::classify(&Response::read(call.clone(), incoming).await?));
        }
        let mut length = 0;
        while let Some(chunk) = incoming.chunk().await.map_err(unreachable)? {
            length += chunk.len();
            if length > MOST_MEBIBYTES << 20 {
                return Err(redirect.too_large(format!("the file exceeds {MOST_MEBIBYTES} MiB")));
            }
            into.write_all(&chunk).await.map_err(unwritable)?;
        }
        into.flush().await.map_err(unwritable)
    }
}
