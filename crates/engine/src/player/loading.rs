//! Moving between pages and tabs, and saying why a page did not come.

use proofrun_drivers::{Destination, LoadFault, PageState, Phase};
use proofrun_spec::shorten;
use tokio::time::Instant;
use url::Url;

use super::waiting::TIMER_PATIENCE;
use super::watching::Route;
use super::{Player, Stop};

use crate::view::quote;

impl Player {
    /// A query or a fragment alone changes the address of the page that is open.
    pub(super) fn resolve(&self, address: &str) -> Result<Url, Stop> {
        let here = Url::parse(&self.session.page()?.url)
            .ok()
            .filter(|here| here.has_host() && address.starts_with(['?', '#']));
        here.and_then(|here| here.join(address).ok())
            .map_or_else(|| resolve(&self.target, address), Ok)
    }

    pub(super) async fn navigate(&mut self, to: Destination) -> Result<(), Stop> {
        // Leaving now could cut off what the last action sent, such as a form that is being saved.
        self.wait_for_document().await?;
        if !self.last_action_was_navigation {
            self.wait_for_effects().await?;
        }
        let before = self.wait_for_document().await?;
        let (start, downloads) = (Instant::now(), self.session.downloads().len());
        if !self.session.navigate(to.clone()).await? {
            // An email is shown in a tab of its own, so that the page is still there to go back to.
            if matches!(to, Destination::Back)
                && before.url == "about:blank"
                && self.session.close_tab().await?
            {
                return Ok(());
            }
            let direction = if matches!(to, Destination::Back) { "back" } else { "forward" };
            return Err(Stop::Failed(format!("There is no page to go {direction} to.")));
        }
        self.note_action(start);
        let page = self.wait_for_arrival().await?;
        if page.dialog.is_some() {
            return Ok(());
        }
        self.note_action(start);
        self.last_action_was_navigation = true;
        // A new document has nothing of the old one's that its requests could replace.
        if page.document != before.document {
            (self.last_look, self.page_before_action) = (None, None);
        }
        self.check_fault(&page)?;
        let Destination::Address(url) = to else { return Ok(()) };
        // The browser tells of a download a little after it has given up on the page.
        while page.document == before.document
            && url.fragment().is_none()
            && self.session.downloads().len() == downloads
        {
            if self.actions.last().is_none_or(|action| action.end.elapsed() > TIMER_PATIENCE) {
                return Err(Stop::Failed(format!(
                    "{} brought no page and no download.",
                    shown(url.as_str())
                )));
            }
            self.wait_for_news("No page or download had come.").await;
        }
        Ok(())
    }

    pub(super) async fn show(&mut self, html: &str) -> Result<(), Stop> {
        let session = self.session.clone();
        self.send(session.show(html)).await
    }

    pub(super) async fn resize(&mut self, width: u32, height: u32) -> Result<(), Stop> {
        self.wait_for_document().await?;
        let session = self.session.clone();
        // Before the first page it is only a setting.
        if self.actions.is_empty() {
            Ok(session.resize(width, height).await?)
        } else {
            self.send(session.resize(width, height)).await
        }
    }

    pub(super) async fn fail_requests(&mut self, path: &str, status: &str) -> Result<(), Stop> {
        self.wait_for_document().await?;
        let route = Route::new(path)?;
        let status = u16::try_from(crate::variables::number(status)?)
            .ok()
            .filter(|status| (400..600).contains(status));
        let status = status.ok_or_else(|| {
            Stop::Errored("A request fails with a status from 400 to 599.".to_owned())
        })?;
        Ok(self
            .session
            .fail_requests(Box::new(move |sent| route.covers(sent.url, true)), status)
            .await?)
    }

    pub(super) async fn switch_to_new_tab(&mut self) -> Result<(), Stop> {
        match self.session.switch_to_new_tab().await? {
            true => Ok(()),
            false => Err(Stop::NotYet("No new tab or window was opened.".to_owned())),
        }
    }

    pub(super) async fn close_tab(&mut self) -> Result<(), Stop> {
        self.wait_for_effects().await?;
        match self.session.close_tab().await? {
            true => Ok(()),
            false => Err(Stop::Failed(
                "This is the only tab. A tab that closes itself needs no step.".to_owned(),
            )),
        }
    }

    pub(super) async fn answer_dialog(
        &mut self,
        accept: bool,
        text: Option<&str>,
    ) -> Result<(), Stop> {
        self.open_dialog()?;
        self.custody.allow(
            text.unwrap_or_default(),
            &self.session.page()?.dialog.map(|it| it.opener).unwrap_or_default(),
        )?;
        let session = self.session.clone();
        self.send(session.answer_dialog(accept, text)).await
    }

    pub(super) fn open_dialog(&self) -> Result<String, Stop> {
        let page = self.session.page()?;
        if matches!(page.phase, Phase::Leaving(_) | Phase::Parsing) {
            self.clock.wait_for_page();
        }
        page.dialog.map(|dialog| dialog.message).ok_or_else(|| {
            Stop::NotYet("No browser dialog is open. For a dialog that the page draws itself, click its button.".to_owned())
        })
    }

    /// Lets what the last step began run its course, so that closing the session cannot cut it off.
    pub(super) async fn finish(&mut self) -> Result<(), Stop> {
        if self.session.page().is_ok_and(|page| page.dialog.is_none()) {
            self.wait_for_effects().await?;
            let page = self.wait_for_arrival().await?;
            self.check_fault(&page)?;
        }
        Ok(())
    }

    pub(super) fn check_fault(&self, page: &PageState) -> Result<(), Stop> {
        let Some(fault) = &page.fault else { return Ok(()) };
        let address = shown(&page.url);
        let refusal = Url::parse(&page.url).ok().and_then(|url| {
            self.proxy.as_ref()?.explain(url.host_str()?, url.port_or_known_default()?)
        });
        let cause = match (fault, refusal) {
            (LoadFault::RedirectLoop, _) => {
                return Err(Stop::Failed(format!("{address} redirects in a loop.")));
            }
            (LoadFault::EmptyError, _) => {
                return Err(Stop::Failed(format!("{address} answered with an error and no page.")));
            }
            (_, Some(refusal)) => refusal,
            // An app that has served a page can be reached, so this is its own doing.
            (LoadFault::Other(code), _) if code == LoadFault::HUNG_UP && self.has_opened_a_page => {
                return Err(Stop::Failed(format!(
                    "{address} closed the connection with no answer."
                )));
            }
            (LoadFault::NameNotFound, _) => {
                "Its host name does not resolve. Check the address for a slip.".to_owned()
            }
            (LoadFault::ConnectionRefused, _) => {
                "Nothing listens there. Start the app, or correct the address.".to_owned()
            }
            (LoadFault::Certificate(code), _) => format!(
                "Its certificate is not trusted ({code}). Renew it, or add its authority to the browser's store."
            ),
            (LoadFault::Other(code), _) if code == LoadFault::UNSAFE_PORT => {
                "Browsers refuse that port. Serve the app on another.".to_owned()
            }
            (LoadFault::Other(code), _) => {
                format!("The browser says {code}. Check that the app is running at that address.")
            }
        };
        Err(Stop::Errored(format!("Could not reach {address}. {cause}")))
    }

    pub(super) fn why_unanswered(&self) -> Stop {
        let limit = self.clock.page_load_limit().as_secs_f32();
        match self.session.page() {
            Ok(PageState { phase: Phase::Leaving(url), .. }) if !self.has_opened_a_page => {
                Stop::Errored(format!(
                    "Could not reach {}: no answer in {limit} s. Check that the app is running at that address.",
                    shown(&url)
                ))
            }
            Ok(PageState { phase: Phase::Leaving(url), .. }) => {
                Stop::Failed(format!("{} did not answer in {limit} s.", shown(&url)))
            }
            Ok(PageState { phase: Phase::Parsing, url, .. }) => {
                Stop::Failed(format!("{} did not finish loading in {limit} s.", shown(&url)))
            }
            Ok(_) => Stop::Failed(
                "The page stopped responding. Its script may be in an endless loop. If it is only slow, end the step like \"within 30 seconds\".".to_owned(),
            ),
            Err(error) => error.into(),
        }
    }

    /// An error page is the likeliest cause of whatever fails on it.
    pub(super) fn with_server_fault(&self, stop: Stop) -> Stop {
        let (Stop::Failed(why), Ok(PageState { status: Some(status @ 400..), url, .. })) =
            (&stop, self.session.page())
        else {
            return stop;
        };
        let fault = format!("The page at {} came with status {status}.", shown(&url));
        // A gateway that cannot reach the app at all has tested nothing.
        if is_of_gateway(status) && self.actions.len() == 1 {
            return Stop::Errored(format!(
                "{fault} Check that the app behind that address is running.\n{why}"
            ));
        }
        Stop::Failed(format!("{why}\n{fault}"))
    }
}

/// Whether a proxy would answer so for an app that is not running.
pub(crate) fn is_of_gateway(status: u16) -> bool {
    matches!(status, 502..=504)
}

/// `/path` is from the target's origin, and `./path` from below the target's own path.
pub(crate) fn resolve(target: &Url, address: &str) -> Result<Url, Stop> {
    let mut base = target.clone();
    if !base.path().ends_with('/') && !address.starts_with(['?', '#']) {
        base.set_path(&format!("{}/", base.path()));
    }
    let url = base
        .join(address)
        .ok()
        .filter(|url| matches!(url.scheme(), "http" | "https") && !address.is_empty());
    url.ok_or_else(|| {
        Stop::Errored(format!("{} is not a path, or an HTTP or HTTPS address.", quote(address)))
    })
}

/// An address, without credentials and of a length that can be read.
pub(crate) fn shown(address: &str) -> String {
    let Ok(mut url) = Url::parse(address) else { return shorten(address, 300) };
    let _ = (url.set_username(""), url.set_password(None));
    shorten(url.as_str(), 300)
}
