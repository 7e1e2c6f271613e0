//! Expectations about what a page has done: its requests, downloads, errors and looks.

use proofrun_drivers::{Download, DownloadState, Request, RequestKind};
use proofrun_spec::list;
use proofrun_spec::step::Locator;
use url::Url;

use super::{Player, Stop};
use crate::pictures::Comparison;
use crate::view::{Purpose, normalize, quote};

/// Which requests a step means: a path on any host, or a whole address, with perhaps part of a query.
pub(super) struct Route {
    url: Url,
    is_on_any_host: bool,
}

impl Route {
    pub(super) fn new(text: &str) -> Result<Self, Stop> {
        let is_on_any_host = text.starts_with('/');
        let url = Url::parse(&if is_on_any_host {
            format!("http://host{text}")
        } else {
            text.to_owned()
        });
        url.map(|url| Self { url, is_on_any_host })
            .map_err(|_| Stop::Errored(format!("{} is not a path or an address.", quote(text))))
    }

    /// With `or_below`, `/api` also covers `/api/pay`. It never covers `/apix`.
    pub(super) fn covers(&self, url: &Url, or_below: bool) -> bool {
        let rest =
            url.path().trim_end_matches('/').strip_prefix(self.url.path().trim_end_matches('/'));
        rest.is_some_and(|rest| rest.is_empty() || or_below && rest.starts_with('/'))
            && (self.is_on_any_host || url.origin() == self.url.origin())
            && self.url.query_pairs().all(|pair| url.query_pairs().any(|other| other == pair))
    }
}

impl Player {
    /// Each request serves one expectation, so that a second click must send one of its own.
    pub(super) fn judge_request(
        &mut self,
        negated: bool,
        method: Option<&str>,
        path: &str,
    ) -> Result<(), Stop> {
        let route = Route::new(path)?;
        let mut requests = self.session.requests();
        requests.retain(|request| !self.expected_requests.contains(&request.number));
        let is_meant = |request: &&Request| {
            method.is_none_or(|method| *request.method == *method)
                && Url::parse(&request.url).is_ok_and(|url| route.covers(&url, false))
        };
        let meant: Vec<&Request> = requests.iter().filter(is_meant).collect();
        let told = |request: &Request| {
            format!(
                "{} {}",
                request.method,
                Url::parse(&request.url).map(|url| url.path().to_owned()).unwrap_or_default()
            )
        };
        match (meant.first(), negated) {
            (None, true) => Ok(()),
            (Some(request), true) => Err(Stop::Failed(format!("The page sent {}.", told(request)))),
            (Some(_), false) => {
                self.expected_requests.extend(meant.iter().map(|request| request.number));
                Ok(())
            }
            (None, false) => {
                let calls = requests.iter().rev().filter(|request| {
                    !matches!(request.kind, RequestKind::Asset | RequestKind::Script)
                });
                let mut latest: Vec<String> = calls.map(told).collect();
                latest.dedup();
                let others = if latest.is_empty() {
                    "no other".to_owned()
                } else {
                    list(latest.iter().take(6), "and")
                };
                Err(Stop::NotYet(format!(
                    "The page sent no such request. The latest that it sent: {others}."
                )))
            }
        }
    }

    pub(super) fn judge_console(&self) -> Result<(), Stop> {
        match &self.session.console_errors()[..] {
            [] => Ok(()),
            errors => Err(Stop::Failed(format!(
                "The console has errors:\n- {}",
                errors[..errors.len().min(5)].join("\n- ")
            ))),
        }
    }

    /// Each download serves one expectation too.
    pub(super) fn judge_download_name(&mut self, name: &str) -> Result<(), Stop> {
        let downloads = self.session.downloads();
        let fresh = || {
            downloads
                .iter()
                .enumerate()
                .filter(|(index, _)| !self.expected_downloads.contains(index))
        };
        let Some((index, download)) =
            fresh().rfind(|(_, download)| normalize(&download.name) == normalize(name))
        else {
            return Err(Stop::NotYet(
                match list(fresh().map(|(_, download)| quote(&download.name)), "and") {
                    names if names.is_empty() => "Nothing was downloaded.".to_owned(),
                    names => format!(
                        "No download is named {}. The page downloaded {names}.",
                        quote(name)
                    ),
                },
            ));
        };
        saved(download)?;
        self.expected_downloads.push(index);
        Ok(())
    }

    /// The download is the one that was last named, unless a newer one has come since.
    pub(super) async fn judge_download_content(
        &self,
        negated: bool,
        text: &str,
    ) -> Result<(), Stop> {
        let downloads = self.session.downloads();
        let is_all_named = downloads
            .len()
            .checked_sub(1)
            .is_some_and(|last| self.expected_downloads.contains(&last));
        let named = self
            .expected_downloads
            .last()
            .filter(|_| is_all_named)
            .and_then(|&index| downloads.get(index));
        let download = named
            .or(downloads.last())
            .ok_or_else(|| Stop::NotYet("Nothing was downloaded.".to_owned()))?;
        let name = quote(&download.name);
        let bytes = tokio::fs::read(saved(download)?).await.map_err(|error| {
            Stop::Errored(format!("The download {name} cannot be read: {error}."))
        })?;
        let content = String::from_utf8_lossy(&bytes);
        match (crate::api::contains(&content, text, negated)?, negated) {
            (true, false) => Ok(()),
            // Text is absent from any compressed file, whatever that holds.
            (false, _) if bytes.contains(&0) => Err(Stop::Errored(format!(
                "The download {name} is not a text file, so its text cannot be read."
            ))),
            (false, true) => Ok(()),
            (true, true) => {
                Err(Stop::NotYet(format!("The download {name} contains {}.", quote(text))))
            }
            (false, false) => Err(Stop::NotYet(format!(
                "The download {name} does not contain {}. It starts: {}",
                quote(text),
                quote(&content)
            ))),
        }
    }

    pub(super) async fn compare(
        &mut self,
        masks: &[Locator],
        comparison: &mut Comparison,
    ) -> Result<(), Stop> {
        self.wait_for_scripts().await?;
        let view = self.look(&masks.iter().collect::<Vec<_>>()).await?;
        self.require_settled(self.unrest(), &view)?;
        let mut boxes = Vec::new();
        for mask in masks {
            boxes.extend(
                view.some(mask, Purpose::Present)
                    .map_err(Stop::NotYet)?
                    .into_iter()
                    .map(|element| view.node(element).rect),
            );
        }
        let picture = self.session.screenshot().await?;
        comparison.judge(&picture, &boxes).map_err(Stop::NotYet)
    }
}

fn saved(download: &Download) -> Result<&std::path::Path, Stop> {
    match &download.state {
        DownloadState::Saved(path) => Ok(path),
        DownloadState::UnderWay => Err(Stop::NotYet(format!(
            "The download {} has not finished. If it is only slow, end the step like \"within 60 seconds\".",
            quote(&download.name)
        ))),
        DownloadState::Broken => Err(Stop::Failed(format!(
            "The download {} broke off, or is larger than 200 MiB.",
            quote(&download.name)
        ))),
    }
}
