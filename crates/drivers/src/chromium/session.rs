//! A session, as one browser context.

use std::sync::Arc;

use async_trait::async_trait;
use base64::Engine;
use proofrun_spec::step::{Chord, Gesture};
use serde_json::{Value, json};
use url::Url;

use super::connection::Connection;
use super::input::{self, KEYBOARD};
use super::network::text;
use super::process::Browser;
use super::tabs::Watcher;
use crate::{
    Aim, Cookie, Destination, Details, Download, Error, Exchange, Handle, Journal, Lettering,
    PageState, Phase, Point, Rect, Request, SavedState, Selection, Selector, Session,
    SessionOptions, Snapshot,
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
        let settings = match &options.proxy {
            // Chromium goes round a proxy for this machine's addresses unless it is told not to.
            Some(proxy) => json!({ "proxyServer": proxy, "proxyBypassList": "<-loopback>" }),
            None => json!({}),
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
        let folder = context.browser.profile.join(format!("files-{}", context.id));
        let downloads = json!({ "behavior": "allowAndName", "downloadPath": folder, "eventsEnabled": true, "browserContextId": context.id });
        connection.send(None, "Browser.setDownloadBehavior", downloads);
        {
            let mut state = context.watcher.state();
            (state.files.context, state.files.folder) = (context.id.clone(), folder);
            state.interception.keeps_exchanges = options.keeps_exchanges;
            state.interception.escort.clone_from(&options.escort);
            state.scribe.keeps_transcripts = options.keeps_transcripts;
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

    /// Waits for the page to acknowledge input, and gives `None` if the input made it leave, close
    /// or open a dialog instead: then the input has certainly arrived.
    pub(super) async fn after_input<T>(
        &self,
        document: u64,
        work: impl Future<Output = Result<T, Error>>,
    ) -> Result<Option<T>, Error> {
        let has_left =
            |page: PageState| page.document != document || matches!(page.phase, Phase::Leaving(_));
        let outcome = tokio::select! {
            biased;
            outcome = self.unless_blocked(work) => outcome,
            () = self.watcher.until(|state| state.current().is_ok_and(|tab| has_left(tab.page())).then_some(())) => return Ok(None),
        };
        match outcome {
            Err(Error::Stale | Error::DialogOpen | Error::NoTab) => Ok(None),
            outcome => outcome.map(Some),
        }
    }

    /// Sends events back to back, so that the page cannot be redrawn between a press and its release.
    pub(super) fn dispatch(
        &self,
        events: impl IntoIterator<Item = (&'static str, Value)>,
    ) -> Result<impl Future<Output = Result<(), Error>>, Error> {
        if let Some(obstacle) = self.watcher.state().obstacle() {
            return Err(obstacle);
        }
        let (_, session) = self.current_tab()?;
        let replies: Vec<_> = events
            .into_iter()
            .map(|(method, params)| self.connection().call(Some(&session), method, params))
            .collect();
        Ok(async { futures::future::try_join_all(replies).await.map(drop) })
    }

    pub(super) async fn let_page_react(&self) -> Result<(), Error> {
        self.run(&self.main_world().await?, "nextTask", json!([])).await
    }

    /// Calls a page function that only waits, which is pointless once the page has left.
    async fn wait_in_page(&self, name: &str) -> Result<(), Error> {
        let waited = async { self.run::<()>(&self.main_world().await?, name, json!([])).await };
        self.after_input(self.page()?.document, waited).await.map(drop)
    }

    /// Calls a page function that changes a control and says whether it was still there.
    async fn change(&self, control: Handle, name: &str, value: Value) -> Result<(), Error> {
        let document = self.page()?.document;
        let world = self.world_of(control)?;
        let changed = self.after_input(document, async {
            let changed: bool = self.run(&world, name, json!([control.number, value])).await?;
            self.let_page_react().await.map(|()| changed)
        });
        if changed.await? == Some(false) { Err(Error::Stale) } else { Ok(()) }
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
        self.watcher.state().console_errors.clone()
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

    async fn snapshot(&self, selectors: &[Selector]) -> Result<Snapshot, Error> {
        self.read_frame(self.main_world().await?, selectors, false, 0).await
    }

    async fn written_text(&self) -> Result<String, Error> {
        self.run(&self.main_world().await?, "writtenText", json!([])).await
    }

    async fn looks(&self) -> Result<crate::Looks, Error> {
        self.read_looks(self.main_world().await?, 0).await
    }

    async fn inspect(&self, element: Handle) -> Result<Details, Error> {
        self.run_on::<Option<Details>>(element, "inspect", Value::Null).await?.ok_or(Error::Stale)
    }

    async fn origin_of(&self, element: Handle) -> Result<String, Error> {
        self.run_on(element, "ownOrigin", Value::Null).await
    }

    async fn place_of(&self, element: Handle, scrolls: bool) -> Result<Rect, Error> {
        if scrolls {
            self.centre_of(element).await?;
        }
        self.box_in_window(element).await
    }

    async fn hide_caret(&self) -> Result<(), Error> {
        self.run(&self.main_world().await?, "hideCaret", json!([])).await
    }

    async fn conceal(&self, element: Handle, is_concealed: bool) -> Result<(), Error> {
        self.run_on(element, "conceal", json!(is_concealed)).await
    }

    async fn lettering(&self, with_watch: bool) -> Result<Vec<Lettering>, Error> {
        self.read_lettering(self.main_world().await?, with_watch, 0).await
    }

    async fn screenshot(&self) -> Result<Vec<u8>, Error> {
        let reply = self.ask_tab("Page.captureScreenshot", json!({ "format": "png" })).await?;
        base64::prelude::BASE64_STANDARD
            .decode(text(&reply["data"]))
            .map_err(|error| Error::Protocol(error.to_string()))
    }

    async fn is_changing(&self) -> Result<bool, Error> {
        let document = self.page()?.document;
        let asked = self.after_input(document, async {
            self.run(&self.main_world().await?, "isAboutToChange", json!([])).await
        });
        Ok(asked.await?.unwrap_or(false))
    }

    async fn next_frame(&self) -> Result<(), Error> {
        self.wait_in_page("nextFrame").await
    }

    async fn catch_up(&self) -> Result<(), Error> {
        self.wait_in_page("catchUp").await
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
        let html = format!(
            r#"<!doctype html><meta http-equiv="Content-Security-Policy" content="script-src 'none'">{html}"#
        );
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
        self.after_input(document, self.let_page_react()).await.map(drop)
    }

    async fn aim(&self, element: Handle) -> Result<Aim, Error> {
        self.aim_through_frames(element).await
    }

    async fn point(&self, element: Handle, at: Point, gesture: Gesture) -> Result<bool, Error> {
        self.use_pointer(element, at, gesture).await
    }

    async fn drag(&self, from: Handle, at: Point, to: Handle) -> Result<bool, Error> {
        self.drag_onto(from, at, to).await
    }

    async fn upload(
        &self,
        input: Option<Handle>,
        name: &str,
        content: &[u8],
    ) -> Result<bool, Error> {
        self.give_file(input, name, content).await
    }

    async fn scroll_to(&self, element: Handle) -> Result<(), Error> {
        self.run_on::<bool>(element, "reveal", Value::Null).await?;
        self.next_frame().await
    }

    async fn focus(&self, element: Handle, selection: Selection) -> Result<bool, Error> {
        self.run_on(element, "focusOn", json!(selection)).await
    }

    async fn press(&self, chords: &[Chord]) -> Result<bool, Error> {
        let document = self.page()?.document;
        for (index, chord) in chords.iter().enumerate() {
            // One key at a time, so that the page can move the focus or the caret in between.
            let pressed = self
                .dispatch(input::key_presses(chord).into_iter().map(|event| (KEYBOARD, event)))?;
            if self.after_input(document, pressed).await?.is_none() {
                return Ok(index + 1 == chords.len());
            }
        }
        self.after_input(document, self.let_page_react()).await.map(|_| true)
    }

    async fn insert_text(&self, text: &str) -> Result<(), Error> {
        let document = self.page()?.document;
        let inserted = self.dispatch([
            (KEYBOARD, input::input_method_key("rawKeyDown")),
            ("Input.insertText", json!({ "text": text })),
            (KEYBOARD, input::input_method_key("keyUp")),
        ])?;
        let reacted = self.after_input(document, async {
            inserted.await?;
            self.let_page_react().await
        });
        reacted.await.map(drop)
    }

    async fn set_picker(&self, field: Handle, value: &str) -> Result<(), Error> {
        self.change(field, "setPicker", value.into()).await
    }

    async fn choose_option(
        &self,
        dropdown: Handle,
        index: usize,
        label: &str,
    ) -> Result<(), Error> {
        self.change(dropdown, "chooseOption", json!({ "index": index, "label": label })).await
    }

    async fn save_state(&self) -> Result<SavedState, Error> {
        self.save().await
    }
}
