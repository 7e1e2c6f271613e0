//! The requests of a browser context, from the Network domain's events.

use std::collections::{BTreeMap, HashMap};

use serde_json::Value;
use tokio::time::Instant;

use crate::{LoadFault, Request, RequestKind};

/// Finished requests past this many are forgotten, oldest first.
const KEPT: usize = 2_000;

#[derive(Default)]
pub(super) struct Network {
    count: u64,
    log: BTreeMap<u64, Request>,
    open: HashMap<String, Open>,
}

struct Open {
    key: u64,
    session: String,
    frame: String,
    loader: String,
    is_stream: bool,
}

impl Network {
    pub(super) fn requests(&self) -> Vec<Request> {
        self.log.values().cloned().collect()
    }

    pub(super) fn hear(&mut self, session: &str, method: &str, params: &Value) {
        let id = text(&params["requestId"]);
        if method == "Network.requestWillBeSent" {
            return self.start(session, params);
        }
        let Some((open, request)) = self
            .open
            .get_mut(id)
            .and_then(|open| self.log.get_mut(&open.key).map(|request| (open, request)))
        else {
            return;
        };
        let is_over = match method {
            "Network.responseReceived" => {
                let response = &params["response"];
                request.answered = Some(Instant::now());
                request.failed = response["status"].as_u64().is_some_and(|status| status >= 400);
                open.is_stream = response["mimeType"] == "text/event-stream";
                // A page that never reads an empty body is never told that it has ended.
                let headers = response["headers"].as_object().into_iter().flatten();
                headers.into_iter().any(|(name, value)| {
                    name.eq_ignore_ascii_case("content-length") && value == "0"
                })
            }
            // A stream has said what it had to say about an action with its first message.
            "Network.dataReceived" | "Network.eventSourceMessageReceived" => open.is_stream,
            "Network.loadingFailed" => {
                request.failed |= params["canceled"] != true;
                true
            }
            "Network.loadingFinished" => true,
            _ => false,
        };
        if is_over {
            request.finished = Some(Instant::now());
            self.open.remove(id);
        }
    }

    /// No event tells of the requests that a document leaves behind.
    pub(super) fn leave_document(&mut self, frame: &str, next_loader: Option<&str>) {
        self.abandon(|open| open.frame == frame && Some(open.loader.as_str()) != next_loader);
    }

    pub(super) fn leave_session(&mut self, session: &str) {
        self.abandon(|open| open.session == session);
    }

    fn abandon(&mut self, is_abandoned: impl Fn(&Open) -> bool) {
        for (_, open) in self.open.extract_if(|_, open| is_abandoned(open)) {
            self.log.entry(open.key).and_modify(|request| request.finished = Some(Instant::now()));
        }
    }

    fn start(&mut self, session: &str, params: &Value) {
        let (id, sent, loader) =
            (text(&params["requestId"]), &params["request"], text(&params["loaderId"]));
        let kind = match text(&params["type"]) {
            "Document" => RequestKind::Document,
            // A shared or service worker's script has no loader, and its end is told elsewhere.
            "Script" if !loader.is_empty() => RequestKind::Script,
            "XHR" | "Fetch" | "EventSource" => RequestKind::Data,
            "Image" | "Font" | "Stylesheet" => RequestKind::Asset,
            _ => return,
        };
        // A redirect goes on under the same id.
        if !text(&sent["url"]).starts_with("http") || self.open.contains_key(id) {
            return;
        }
        self.count += 1;
        let start_of = |value: &Value| proofrun_spec::shorten(text(value), 2_000).into();
        let request = Request {
            method: text(&sent["method"]).into(),
            url: start_of(&sent["url"]),
            body: start_of(&sent["postData"]),
            kind,
            started: Instant::now(),
            answered: None,
            finished: None,
            failed: false,
        };
        self.log.insert(self.count, request);
        let frame = text(&params["frameId"]).to_owned();
        self.open.insert(
            id.to_owned(),
            Open {
                key: self.count,
                session: session.to_owned(),
                frame,
                loader: loader.to_owned(),
                is_stream: false,
            },
        );
        if self.log.len() > KEPT {
            self.log.extract_if(.., |_, request| request.finished.is_some()).next();
        }
    }
}

pub(super) fn text(value: &Value) -> &str {
    value.as_str().unwrap_or_default()
}

pub(super) fn load_fault(code: &str) -> LoadFault {
    match code.trim_start_matches("net::") {
        "ERR_TOO_MANY_REDIRECTS" => LoadFault::RedirectLoop,
        "ERR_HTTP_RESPONSE_CODE_FAILURE" => LoadFault::EmptyError,
        "ERR_NAME_NOT_RESOLVED" | "ERR_NAME_RESOLUTION_FAILED" => LoadFault::NameNotFound,
        "ERR_CONNECTION_REFUSED" => LoadFault::ConnectionRefused,
        code if code.starts_with("ERR_CERT") => LoadFault::Certificate(code.to_owned()),
        code => LoadFault::Other(code.to_owned()),
    }
}
