//! Expectations about what a page has done: its requests, downloads, errors and looks.

use std::collections::HashSet;
use std::ops::Range;

use proofrun_drivers::{Download, DownloadState, Request, RequestKind};
use proofrun_spec::list;
use proofrun_spec::step::Locator;
use tokio::time::Instant;
use url::Url;

use super::{Player, Stop, shown};
use crate::evidence::Camera;
use crate::pictures::Comparison;
use crate::view::{Purpose, normalize, quote};

/// The requests and downloads that can no longer show that an action worked.
#[derive(Default)]
pub(super) struct Served {
    requests: HashSet<u64>,
    /// When a page was being opened that has been acted on since.
    loads: Vec<Range<Instant>>,
    /// Their places in the session's list. The last is the one that was named last.
    named_downloads: Vec<usize>,
    read_downloads: Vec<usize>,
    /// Those that were named or read before the last action.
    spent_downloads: HashSet<usize>,
}

impl Served {
    pub(super) fn move_on(&mut self, load: Option<Range<Instant>>) {
        self.loads.extend(load);
        self.spent_downloads
            .extend(self.named_downloads.drain(..).chain(self.read_downloads.drain(..)));
    }

    fn unspent<'a>(&self, downloads: &'a [Download]) -> Vec<(usize, &'a Download)> {
        downloads
            .iter()
            .enumerate()
            .filter(|(index, _)| !self.spent_downloads.contains(index))
            .collect()
    }

    fn no_download(&self) -> Stop {
        let is_first = self.spent_downloads.is_empty() && self.named_downloads.is_empty();
        let since = if is_first { "" } else { " since the last download that a step expected" };
        Stop::NotYet(format!("Nothing was downloaded{since}."))
    }
}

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
        requests.retain(|request| !self.served.requests.contains(&request.number));
        let is_of_load = |request: &Request| {
            self.served.loads.iter().any(|load| load.contains(&request.started))
        };
        let is_meant = |request: &&Request| {
            method.is_none_or(|method| *request.method == *method)
                && Url::parse(&request.url).is_ok_and(|url| route.covers(&url, false))
        };
        let (of_load, meant): (Vec<&Request>, Vec<&Request>) =
            requests.iter().filter(is_meant).partition(|request| !negated && is_of_load(request));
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
                self.served.requests.extend(meant.iter().map(|request| request.number));
                Ok(())
            }
            (None, false) if !of_load.is_empty() => Err(Stop::NotYet(format!(
                "The page sent {} only as it was opened. If that one is meant, expect it before the next action.",
                told(of_load[0])
            ))),
            (None, false) if self.session.requests().iter().any(|request| is_meant(&request)) => Err(Stop::NotYet(
                "The page sent no new request of that kind. An earlier one has been expected already, and counts only once.".to_owned(),
            )),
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

    pub(super) fn judge_failed_requests(&self, path: Option<&str>) -> Result<(), Stop> {
        let route = path.map(Route::new).transpose()?;
        let is_meant = |url: &Url| match &route {
            Some(route) => route.covers(url, false),
            None => url.origin() == self.target.origin(),
        };
        let requests = self.session.requests();
        let mut failed = requests
            .iter()
            .filter(|it| it.failed && Url::parse(&it.url).is_ok_and(|url| is_meant(&url)));
        failed.next().map_or(Ok(()), |Request { method, url, status, .. }| {
            let answer = status
                .filter(|it| *it >= 400)
                .map_or("no whole answer".to_owned(), |it| format!("status {it}"));
            Err(Stop::Failed(format!("{method} {} got {answer}.", shown(url))))
        })
    }

    pub(super) fn judge_console(&self, text: &str) -> Result<(), Stop> {
        let (mut errors, unwanted) = (self.session.console_errors(), text.to_lowercase());
        errors.retain(|error| error.to_lowercase().contains(&unwanted));
        match &errors[..] {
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
        let mut fresh = self.served.unspent(&downloads);
        fresh.retain(|(index, _)| !self.served.named_downloads.contains(index));
        let Some((index, download)) =
            fresh.iter().rfind(|(_, download)| normalize(&download.name) == normalize(name))
        else {
            return Err(
                match list(fresh.iter().map(|(_, download)| quote(&download.name)), "and") {
                    names if names.is_empty() => self.served.no_download(),
                    names => Stop::NotYet(format!(
                        "No download is named {}. The page downloaded {names}.",
                        quote(name)
                    )),
                },
            );
        };
        saved(download)?;
        self.served.named_downloads.push(*index);
        Ok(())
    }

    /// The download is the one that was named since the last action, or else the newest.
    pub(super) async fn judge_download_content(
        &mut self,
        negated: bool,
        text: &str,
    ) -> Result<(), Stop> {
        let downloads = self.session.downloads();
        let newest = self.served.unspent(&downloads).last().map(|(index, _)| *index);
        let index = self
            .served
            .named_downloads
            .last()
            .copied()
            .or(newest)
            .ok_or_else(|| self.served.no_download())?;
        self.served.read_downloads.push(index);
        let download = &downloads[index];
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
        camera: &Camera<'_>,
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
        self.session.hide_caret().await?;
        let picture = camera.take().await?;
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
