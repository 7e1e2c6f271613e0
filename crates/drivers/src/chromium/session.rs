//! A session, as one browser context.

use std::sync::Arc;

use async_trait::async_trait;
use base64::Engine;
use serde_json::{Value, json};
use tokio::sync::Notify;
use url::Url;

use super::connection::Connection;
use super::input::{self, KEYBOARD};
use super::process::Browser;
use super::tabs::Watcher;
use crate::text;
use crate::web::{Input, Web};
use crate::{
    Cookie, Destination, Download, Error, Exchange, Handle, Journal, PageState, Request,
    SavedState, Screen, Session, SessionOptions,
};

pub(super) struct Context {
    pub id: String,
    pub watcher: Arc<Watcher>,
    pub(super) browser: Arc<Browser>,
}

impl Context {
    pub(super) async fn open(
        browser: Arc<Browser>,
        options: &SessionOptions,
    ) -> Result<Self, Error> {
        let settings = match options.proxy.as_ref().filter(|_| browser.folder().is_some()) {
            // Chromium goes round a proxy for this machine's addresses unless it is told not to.
            Some(proxy) => json!({ "proxyServer": proxy.url(), "proxyBypassList": "<-loopback>" }),
            // A remote browser outlives us, and must not keep the context if we die.
            None => json!({ "disposeOnDetach": true }),
        };
        let created =
            browser.connection.call(None, "Target.createBrowserContext", settings).await?;
        let context = Self {
            id: text(&created["browserContextId"]).to_owned(),
            watcher: Arc::default(),
            browser,
        };
        let connection = context.connection();
        connection.listen(&context.id, context.watcher.clone());
        let name = format!("files-{}", context.id);
        let folder = context.browser.folder().map(|it| it.join(name)).unwrap_or_default();
        let downloads = match context.browser.folder() {
            Some(_) => {
                json!({ "behavior": "allowAndName", "downloadPath": folder, "eventsEnabled": true, "browserContextId": context.id })
            }
            None => json!({ "behavior": "deny", "browserContextId": context.id }),
        };
        connection.send(None, "Browser.setDownloadBehavior", downloads);
        {
            let mut state = context.watcher.state();
            (state.files.context, state.files.folder) = (context.id.clone(), folder);
            state.interception = crate::web::Interception::new(options);
            state.device = options.setup.device;
            state.scribe.keeps_transcripts = options.keeps_transcripts;
            // A film needs every pixel, and a finger scrolls what has been drawn.
            state.draws_only_corner =
                context.browser.is_unseen && !options.keeps_transcripts && state.device.is_none();
            state.recorder = options.user_events.clone().map(super::recorder::Recorder::new);
        }
        connection
            .call(
                None,
                "Target.createTarget",
                json!({ "url": "about:blank", "browserContextId": context.id }),
            )
            .await?;
        context
            .watcher
            .until(|state| (state.switch_to_new_tab() || state.is_browser_gone()).then_some(()))
            .await;
        // The blank page's own events must be over before those of the first real page are read.
        context.ask_tab("Page.getFrameTree", json!({})).await?;
        if let Some(state) = &options.signed_in {
            context.restore(state).await?;
            // Those visits were ours.
            context.watcher.state().scribe.start_afresh();
        }
        Ok(context)
    }

    pub(super) fn web(&self) -> &(dyn Web + 'static) {
        self
    }

    pub(super) fn connection(&self) -> &Connection {
        &self.browser.connection
    }

    /// Its id and its session.
    pub(super) fn current_tab(&self) -> Result<(String, String), Error> {
        self.watcher.state().current().map(|tab| (tab.id.clone(), tab.session.clone()))
    }

    /// A command for the page, which gives up when the page can no longer answer.
    pub(super) async fn ask(
        &self,
        session: &str,
        method: &str,
        params: Value,
    ) -> Result<Value, Error> {
        if let Some(obstacle) = self.watcher.state().obstacle() {
            return Err(obstacle);
        }
        self.unless_blocked(self.connection().call(Some(session), method, params)).await
    }

    pub(super) async fn ask_tab(&self, method: &str, params: Value) -> Result<Value, Error> {
        self.ask(&self.current_tab()?.1, method, params).await
    }

    pub(super) async fn unless_blocked<T>(
        &self,
        reply: impl Future<Output = Result<T, Error>>,
    ) -> Result<T, Error> {
        tokio::select! {
            biased;
            reply = reply => reply,
            obstacle = self.watcher.until(|state| state.obstacle()) => Err(obstacle),
        }
    }

    /// Sends events back to back, so that the page cannot be redrawn between a press and its release.
    async fn dispatch(&self, events: Vec<(&'static str, Value)>) -> Result<(), Error> {
        let (_, session) = self.current_tab()?;
        let call = |(method, params)| self.connection().call(Some(&session), method, params);
        let replies = futures::future::try_join_all(events.into_iter().map(call));
        self.unless_blocked(replies).await.map(drop)
    }
}

#[async_trait]
impl Web for Context {
    fn news(&self) -> &Notify {
        &self.watcher.changed
    }

    async fn main_document(&self) -> Result<u64, Error> {
        Ok(self.main_world().await?.document)
    }

    async fn document_inside(&self, frame: Handle) -> Result<Option<u64>, Error> {
        let inside = self.world_inside(&self.world_of(frame.document)?, frame).await?;
        Ok(inside.map(|world| world.document))
    }

    fn frame_around(&self, document: u64) -> Result<Option<Handle>, Error> {
        Ok(self.world_of(document)?.owner)
    }

    async fn call(&self, document: u64, name: &str, parameters: Value) -> Result<String, Error> {
        self.call_in(&self.world_of(document)?, name, parameters).await
    }

    async fn send(&self, inputs: &[Input<'_>]) -> Result<(), Error> {
        if inputs.iter().any(|it| matches!(it, Input::Down(..))) {
            // A chooser that an earlier click opened is not this one's.
            self.watcher.state().files.chooser = None;
        }
        self.dispatch(inputs.iter().flat_map(input::events_of).collect()).await
    }

    async fn paste(&self, text: &str) -> Result<(), Error> {
        self.dispatch(vec![
            (KEYBOARD, input::input_method_key("rawKeyDown")),
            ("Input.insertText", json!({ "text": text })),
            (KEYBOARD, input::input_method_key("keyUp")),
        ])
        .await
    }

    fn begins_drags(&self) -> bool {
        true
    }

    fn has_touch(&self) -> bool {
        self.watcher.state().device.is_some()
    }
}

impl Drop for Context {
    fn drop(&mut self) {
        self.connection().forget(&self.id);
        // Most sessions never make this folder.
        let _ = std::fs::remove_dir_all(&self.watcher.state().files.folder);
        self.connection().send(
            None,
            "Target.disposeBrowserContext",
            json!({ "browserContextId": self.id }),
        );
    }
}

#[async_trait]
impl Session for Context {
    fn engine(&self) -> String {
        "chromium".to_owned()
    }

    fn page(&self) -> Result<PageState, Error> {
        self.watcher.state().current().map(|tab| tab.page())
    }

    fn requests(&self) -> Vec<Request> {
        self.watcher.state().network.requests()
    }

    fn downloads(&self) -> Vec<Download> {
        self.watcher.state().files.downloads()
    }

    fn console_errors(&self) -> Vec<String> {
        self.watcher.state().console.errors()
    }

    fn take_exchanges(&self) -> Vec<Exchange> {
        self.watcher.state().interception.take_exchanges()
    }

    fn take_journal(&self) -> Journal {
        std::mem::take(&mut self.watcher.state().scribe.journal)
    }

    async fn complete_journal(&self) {
        self.gather_bodies().await;
    }

    async fn changed(&self) {
        self.watcher.changed.notified().await;
    }

    async fn screenshot(&self) -> Result<Vec<u8>, Error> {
        let reply = self.ask_tab("Page.captureScreenshot", json!({ "format": "png" })).await?;
        base64::prelude::BASE64_STANDARD
            .decode(text(&reply["data"]))
            .map_err(|error| Error::Protocol(error.to_string()))
    }

    async fn navigate(&self, to: Destination) -> Result<bool, Error> {
        let (method, params, url) = match to {
            Destination::Address(url) => ("Page.navigate", json!({ "url": url }), url.to_string()),
            Destination::Reload => ("Page.reload", json!({}), self.page()?.url),
            Destination::Back | Destination::Forward => {
                let history = self.ask_tab("Page.getNavigationHistory", json!({})).await?;
                let index = history["currentIndex"].as_i64().unwrap_or(0)
                    + if matches!(to, Destination::Back) { -1 } else { 1 };
                let entry =
                    usize::try_from(index).ok().and_then(|index| history["entries"].get(index));
                // The blank page that a tab starts with is no page to go back to.
                let Some(entry) = entry.filter(|entry| entry["url"] != "about:blank") else {
                    return Ok(false);
                };
                (
                    "Page.navigateToHistoryEntry",
                    json!({ "entryId": entry["id"] }),
                    text(&entry["url"]).to_owned(),
                )
            }
        };
        let mut state = self.watcher.state();
        let tab = state.current()?;
        tab.expect_navigation(&url);
        // The reply comes only with the page. Events tell of its progress, and of its faults.
        self.connection().send(Some(&tab.session), method, params);
        Ok(true)
    }

    async fn stop_loading(&self) -> Result<(), Error> {
        self.ask_tab("Page.stopLoading", json!({})).await.map(drop)
    }

    fn tab_count(&self) -> usize {
        self.watcher.state().tab_count()
    }

    async fn switch_to_new_tab(&self) -> Result<bool, Error> {
        Ok(self.watcher.state().switch_to_new_tab())
    }

    async fn close_tab(&self) -> Result<bool, Error> {
        let (id, _) = self.current_tab()?;
        if self.watcher.state().tab_count() == 1 {
            return Ok(false);
        }
        self.connection().call(None, "Target.closeTarget", json!({ "targetId": id })).await?;
        self.watcher
            .until(|state| (!state.has_tab(&id) || state.is_browser_gone()).then_some(()))
            .await;
        Ok(true)
    }

    async fn show(&self, html: &str) -> Result<(), Error> {
        let created = self
            .connection()
            .call(
                None,
                "Target.createTarget",
                json!({ "url": "about:blank", "browserContextId": self.id }),
            )
            .await?;
        let id = text(&created["targetId"]);
        self.watcher
            .until(|state| {
                (state.has_tab(id) || state.is_browser_gone()).then(|| state.switch_to(id))
            })
            .await;
        let html = crate::web::inert(html);
        self.ask_tab("Page.setDocumentContent", json!({ "frameId": id, "html": html }))
            .await
            .map(drop)
    }

    async fn resize(&self, width: u32, height: u32) -> Result<(), Error> {
        let ((tabs, _), metrics) = {
            let mut state = self.watcher.state();
            state.window = Some((width, height));
            (state.sessions(), state.metrics())
        };
        for session in tabs {
            self.ask(&session, "Emulation.setDeviceMetricsOverride", metrics.clone()).await?;
        }
        self.next_frame().await
    }

    async fn fail_requests(&self, applies: crate::RequestTest, status: u16) -> Result<(), Error> {
        self.intercept(|interception| interception.failures.push((applies, status))).await
    }

    async fn cookies_for(&self, url: &Url) -> Result<String, Error> {
        self.cookie_header(url).await
    }

    async fn set_cookie(&self, cookie: &Cookie) -> Result<(), Error> {
        self.store_cookie(cookie).await
    }

    async fn answer_dialog(&self, accept: bool, text: Option<&str>) -> Result<(), Error> {
        let (session, default, document) =
            self.watcher.state().current().map(|tab| {
                (tab.session.clone(), tab.default_answer.clone(), tab.page().document)
            })?;
        let answer = json!({ "accept": accept, "promptText": text.unwrap_or(&default) });
        self.connection().call(Some(&session), "Page.handleJavaScriptDialog", answer).await?;
        self.web().let_page_react_in(document).await
    }

    async fn upload(
        &self,
        input: Option<Handle>,
        name: &str,
        content: &[u8],
    ) -> Result<bool, Error> {
        self.give_file(input, name, content).await
    }

    async fn save_state(&self) -> Result<SavedState, Error> {
        self.save().await
    }

    async fn start_over(&self, signed_in: Option<&SavedState>) -> Result<(), Error> {
        self.forget().await?;
        if let Some(state) = signed_in {
            self.restore(state).await?;
        }
        let mut state = self.watcher.state();
        state.console = Default::default();
        state.network.forget_finished();
        Ok(())
    }
}
