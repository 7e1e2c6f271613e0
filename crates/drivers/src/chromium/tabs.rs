//! The tabs and frames of a browser context, kept up to date from its events.

use std::collections::HashMap;
use std::sync::Arc;
use std::time::Duration;

use proofrun_spec::Device;
use serde_json::{Value, json};
use tokio::time::Instant;

use super::connection::{Connection, Listener};
use super::console;
use super::files::Files;
use super::network::{Network, load_fault};
use super::recorder::Recorder;
use super::scribe::Scribe;
use super::world::World;
use crate::text;
use crate::web::Interception;
use crate::web::{Console, WATCH_SCRIPT, WINDOW, Watched};
use crate::{Dialog, Error, LoadFault, PageState, Phase};

/// A page may ask to navigate and then not do so, and no event says that it has changed its mind.
const REQUEST_LAPSES: Duration = Duration::from_secs(2);
/// One that we asked for does begin, however busy the machine is.
const COMMAND_LAPSES: Duration = Duration::from_secs(30);
/// All that is turned into pixels of a tab that nobody looks at. Its page is laid out in full, and so is a screenshot.
const CORNER: u32 = 16;

pub(super) type Watcher = Watched<State>;

#[derive(Default)]
pub(super) struct State {
    browser_gone: bool,
    /// Oldest first.
    tabs: Vec<Tab>,
    /// The ids of the tabs that have been current, with the current one last.
    visited: Vec<String>,
    /// The sessions of the frames that run in a process of their own.
    frame_sessions: HashMap<String, String>,
    /// Our script's world in each frame's present document.
    pub worlds: HashMap<String, World>,
    pub documents: u64,
    /// The origins of the pages that the tabs have shown.
    pub origins: Vec<String>,
    pub network: Network,
    pub scribe: Scribe,
    pub interception: Interception,
    pub files: Files,
    pub recorder: Option<Recorder>,
    pub console: Console,
    pub device: Option<&'static Device>,
    /// The size of every tab, once a step has set one.
    pub window: Option<(u32, u32)>,
    /// Drawing is an eighth of a browser's work.
    pub draws_only_corner: bool,
}

pub(super) struct Tab {
    /// This is also the id of its main frame.
    pub id: String,
    pub session: String,
    page: PageState,
    leaving: Option<Leaving>,
    arriving: Arriving,
    /// What a prompt would answer if it were accepted as it stands.
    pub default_answer: String,
    crashed: bool,
}

/// What is known of the document that is on its way.
#[derive(Default)]
struct Arriving {
    request: String,
    status: Option<u16>,
    fault: Option<LoadFault>,
}

struct Leaving {
    url: String,
    /// Set until the browser has really begun.
    lapses: Option<Instant>,
}

impl Tab {
    pub(super) fn page(&self) -> PageState {
        let leaving = self
            .leaving
            .as_ref()
            .filter(|leaving| leaving.lapses.is_none_or(|lapses| Instant::now() < lapses));
        let phase =
            leaving.map_or(self.page.phase.clone(), |leaving| Phase::Leaving(leaving.url.clone()));
        PageState { phase, ..self.page.clone() }
    }

    pub(super) fn expect_navigation(&mut self, url: &str) {
        self.leaving =
            Some(Leaving { url: url.to_owned(), lapses: Some(Instant::now() + COMMAND_LAPSES) });
    }
}

impl State {
    pub(super) fn current(&mut self) -> Result<&mut Tab, Error> {
        if self.browser_gone {
            return Err(Error::BrowserGone);
        }
        let id = self.visited.last();
        let tab = self.tabs.iter_mut().find(|tab| Some(&tab.id) == id).ok_or(Error::NoTab)?;
        if tab.crashed { Err(Error::TabCrashed) } else { Ok(tab) }
    }

    /// Why the current tab will not answer, if it will not.
    pub(super) fn obstacle(&mut self) -> Option<Error> {
        self.current().map_or_else(Some, |tab| tab.page.dialog.as_ref().map(|_| Error::DialogOpen))
    }

    pub(super) fn switch_to_new_tab(&mut self) -> bool {
        let new = self.tabs.iter().find(|tab| !self.visited.contains(&tab.id));
        new.map(|tab| self.visited.push(tab.id.clone())).is_some()
    }

    pub(super) fn has_tab(&self, id: &str) -> bool {
        self.tabs.iter().any(|tab| tab.id == id)
    }

    pub(super) fn tab_count(&self) -> usize {
        self.tabs.len()
    }

    pub(super) fn is_browser_gone(&self) -> bool {
        self.browser_gone
    }

    /// The session that speaks for a frame, given the one that speaks for its parent.
    pub(super) fn session_of(&self, frame: &str, parent_session: &str) -> String {
        self.frame_sessions.get(frame).map_or(parent_session, String::as_str).to_owned()
    }

    /// The sessions of the tabs, and then of the frames that have one.
    pub(super) fn sessions(&self) -> (Vec<String>, Vec<String>) {
        (
            self.tabs.iter().map(|tab| tab.session.clone()).collect(),
            self.frame_sessions.values().cloned().collect(),
        )
    }

    pub(super) fn metrics(&self) -> Value {
        let (width, height) = self.window.or(self.device.map(|it| it.size)).unwrap_or(WINDOW);
        json!({ "width": width, "height": height, "screenWidth": width, "screenHeight": height, "deviceScaleFactor": 1, "mobile": false, "dontSetVisibleSize": self.draws_only_corner })
    }

    /// The browser finds the frame that a pointer is over in what it has drawn.
    fn draw_in_full(&mut self, connection: &Connection) {
        if std::mem::take(&mut self.draws_only_corner) {
            for tab in &self.tabs {
                connection.send(
                    Some(&tab.session),
                    "Emulation.setDeviceMetricsOverride",
                    self.metrics(),
                );
            }
        }
    }

    pub(super) fn switch_to(&mut self, id: &str) {
        self.visited.push(id.to_owned());
    }

    fn hear_of_console(&mut self, method: &str, params: &Value) {
        let Some(message) = console::message(method, params) else { return };
        // What the browser says of a page is evidence, and is not the page's own error.
        if method != "Log.entryAdded" {
            self.console.note(&message);
        }
        self.scribe.journal.add_message(message);
    }

    fn attach(&mut self, connection: &Connection, params: &Value) {
        let (session, target) = (text(&params["sessionId"]), &params["targetInfo"]);
        let (kind, id) = (text(&target["type"]), text(&target["targetId"]));
        let send = |method, params| connection.send(Some(session), method, params);
        if matches!(kind, "page" | "iframe" | "worker") {
            send("Network.enable", self.scribe.network_settings());
        }
        if matches!(kind, "page" | "iframe") {
            send("Page.enable", json!({}));
            if let Some(device) = self.device {
                send("Emulation.setUserAgentOverride", super::identity_of(device));
                send(
                    "Emulation.setTouchEmulationEnabled",
                    json!({ "enabled": true, "maxTouchPoints": 5 }),
                );
            }
            send("Runtime.enable", json!({}));
            // Only the innermost call is ever shown, and finding the lines of the rest is slow.
            send("Runtime.setMaxCallStackSizeToCapture", json!({ "size": 1 }));
            send("Log.enable", json!({}));
            send("Page.setInterceptFileChooserDialog", json!({ "enabled": true }));
            self.files.own_frame(id);
            let interception = self
                .interception
                .is_on()
                .then(|| self.interception.commands())
                .into_iter()
                .flatten();
            for (method, params) in
                interception.chain(self.recorder.iter().flat_map(|_| Recorder::commands()))
            {
                send(method, params);
            }
            send("Page.addScriptToEvaluateOnNewDocument", json!({ "source": WATCH_SCRIPT }));
            let filter = json!([{ "type": "iframe" }, { "type": "worker" }]);
            send(
                "Target.setAutoAttach",
                json!({ "autoAttach": true, "waitForDebuggerOnStart": true, "flatten": true, "filter": filter }),
            );
        }
        if kind == "iframe" {
            self.frame_sessions.insert(id.to_owned(), session.to_owned());
            self.worlds.remove(id);
            self.draw_in_full(connection);
        }
        if kind == "page" {
            if self.draws_only_corner {
                send("Emulation.setVisibleSize", json!({ "width": CORNER, "height": CORNER }));
            }
            send("Emulation.setDeviceMetricsOverride", self.metrics());
            send("Emulation.setFocusEmulationEnabled", json!({ "enabled": true }));
            self.documents += 1;
            let page = PageState::blank(self.documents);
            self.tabs.push(Tab {
                id: id.to_owned(),
                session: session.to_owned(),
                page,
                leaving: None,
                arriving: Arriving::default(),
                default_answer: String::new(),
                crashed: false,
            });
        }
        send("Runtime.runIfWaitingForDebugger", json!({}));
    }

    fn detach(&mut self, session: &str) {
        self.network.leave_session(session);
        self.worlds.retain(|_, world| world.session != session);
        self.frame_sessions.retain(|_, owner| owner != session);
        self.tabs.retain(|tab| tab.session != session);
        self.visited.retain(|id| self.tabs.iter().any(|tab| tab.id == *id));
        if self.visited.is_empty() {
            self.switch_to_new_tab();
        }
    }

    fn hear_of_frame(&mut self, method: &str, params: &Value) {
        match method {
            "Page.frameNavigated" => {
                let frame = &params["frame"];
                self.worlds.remove(text(&frame["id"]));
                self.network.leave_document(text(&frame["id"]), frame["loaderId"].as_str());
            }
            "Page.frameDetached" => {
                self.worlds.remove(text(&params["frameId"]));
                // A frame that moves to another process takes its request along.
                if params["reason"] != "swap" {
                    self.network.leave_document(text(&params["frameId"]), None);
                }
            }
            _ => {}
        }
    }

    fn hear_of_tab(&mut self, session: &str, method: &str, params: &Value) {
        let Some(tab) = self.tabs.iter_mut().find(|tab| tab.session == session) else { return };
        let is_main = params["frameId"] == tab.id || params["frame"]["id"] == tab.id;
        let is_arriving = params["requestId"] == tab.arriving.request;
        let url = text(&params["url"]);
        match method {
            "Page.frameRequestedNavigation"
                if is_main && params["disposition"] == "currentTab" && url.starts_with("http") =>
            {
                let requested =
                    Leaving { url: url.to_owned(), lapses: Some(Instant::now() + REQUEST_LAPSES) };
                tab.leaving =
                    tab.leaving.take().filter(|begun| begun.lapses.is_none()).or(Some(requested));
            }
            "Page.frameStartedNavigating" if is_main => {
                tab.leaving = Some(Leaving { url: url.to_owned(), lapses: None })
            }
            "Network.requestWillBeSent" if is_main && params["type"] == "Document" => {
                tab.leaving =
                    Some(Leaving { url: text(&params["request"]["url"]).to_owned(), lapses: None });
                tab.arriving = Arriving {
                    request: text(&params["requestId"]).to_owned(),
                    ..Arriving::default()
                };
            }
            "Network.responseReceived" if is_arriving => {
                tab.arriving.status =
                    params["response"]["status"].as_u64().and_then(|status| status.try_into().ok());
            }
            "Network.loadingFailed" if is_arriving => match text(&params["errorText"]) {
                // It became a download or an empty answer, and the old document stays.
                "net::ERR_ABORTED" => {
                    tab.arriving = Arriving::default();
                    tab.leaving.take_if(|leaving| leaving.lapses.is_none());
                }
                code => tab.arriving.fault = Some(load_fault(code)),
            },
            "Page.frameNavigated" if is_main => {
                let frame = &params["frame"];
                let Arriving { status, fault, .. } = std::mem::take(&mut tab.arriving);
                let unreachable = frame["unreachableUrl"].as_str();
                self.documents += 1;
                tab.leaving = None;
                tab.page = PageState {
                    url: unreachable.map_or_else(
                        || format!("{}{}", text(&frame["url"]), text(&frame["urlFragment"])),
                        str::to_owned,
                    ),
                    document: self.documents,
                    phase: Phase::Parsing,
                    status,
                    fault: unreachable.map(|_| {
                        fault.unwrap_or_else(|| LoadFault::Other("no reason given".to_owned()))
                    }),
                    dialog: None,
                };
                let origin = text(&frame["securityOrigin"]).to_owned();
                if origin.starts_with("http") && !self.origins.contains(&origin) {
                    self.origins.push(origin);
                }
            }
            "Page.navigatedWithinDocument" if is_main => {
                tab.page.url = url.to_owned();
                // A page may rewrite its address while a real navigation is under way.
                tab.leaving.take_if(|leaving| {
                    leaving.url == url
                        || leaving.lapses.is_some() && params["navigationType"] != "historyApi"
                });
            }
            "Page.domContentEventFired" if tab.page.phase == Phase::Parsing => {
                tab.page.phase = Phase::Parsed(Instant::now())
            }
            "Page.loadEventFired" => tab.page.phase = Phase::Loaded,
            "Page.frameStoppedLoading" if is_main => {
                // The old document may finish loading after the next one has been asked for.
                tab.leaving
                    .take_if(|leaving| leaving.lapses.is_none() && tab.arriving.request.is_empty());
                tab.page.phase = Phase::Loaded;
            }
            "Page.javascriptDialogOpening" => {
                let message = if params["type"] == "beforeunload" {
                    "Leave this page?"
                } else {
                    text(&params["message"])
                };
                tab.page.dialog = Some(Dialog {
                    message: message.to_owned(),
                    opener: text(&params["url"]).to_owned(),
                });
                tab.default_answer = text(&params["defaultPrompt"]).to_owned();
            }
            "Page.javascriptDialogClosed" => {
                tab.page.dialog = None;
                tab.leaving
                    .take_if(|_| params["result"] == false && tab.arriving.request.is_empty());
            }
            "Inspector.targetCrashed" => tab.crashed = true,
            _ => {}
        }
    }
}

impl Listener for Watcher {
    fn hear(
        self: Arc<Self>,
        connection: &Arc<Connection>,
        session: Option<&str>,
        method: &str,
        params: &Value,
    ) {
        let mut state = self.state();
        let session = session.unwrap_or_default();
        match method {
            "Target.attachedToTarget" => state.attach(connection, params),
            "Target.detachedFromTarget" => state.detach(text(&params["sessionId"])),
            "Fetch.requestPaused" => state.interception.hear(&self, connection, session, params),
            "Runtime.exceptionThrown" | "Runtime.consoleAPICalled" | "Log.entryAdded" => {
                state.hear_of_console(method, params)
            }
            _ => {
                let State { recorder, tabs, .. } = &mut *state;
                if let Some(recorder) = recorder {
                    recorder.hear(
                        tabs.iter().find(|tab| tab.session == session).map(|tab| tab.id.as_str()),
                        method,
                        params,
                    );
                }
                state.files.hear(connection, session, method, params);
                state.network.hear(session, method, params);
                state.scribe.hear(&self, connection, session, method, params);
                state.hear_of_frame(method, params);
                state.hear_of_tab(session, method, params);
            }
        }
        self.changed.notify_waiters();
    }

    fn browser_gone(&self) {
        self.state().browser_gone = true;
        self.changed.notify_waiters();
    }
}
