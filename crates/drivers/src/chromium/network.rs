//! The requests of a browser context, from the Network domain's events.

use std::collections::{BTreeMap, HashMap};

use serde_json::Value;
use tokio::time::Instant;

use crate::{LoadFault, Request, RequestKind, Stream};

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
    body: Body,
}

/// A page that never reads a body is never told that it has ended, so its end is worked out.
#[derive(Clone, Copy, PartialEq)]
enum Body {
    Unknown,
    /// This many bytes are still to come.
    Sized(u64),
    /// It is of no use until it has come, so its headers alone answer nothing.
    Document,
    /// It has said what it had to say about an action with its first message.
    Events,
}

impl Body {
    fn of(response: &Value) -> Self {
        let mut headers = response["headers"].as_object().into_iter().flatten();
        let length = headers
            .find(|(name, _)| name.eq_ignore_ascii_case("content-length"))
            .and_then(|(_, value)| text(value).parse().ok());
        match (response["status"].as_u64(), length, text(&response["mimeType"])) {
            (Some(204 | 205 | 304), _, _) => Self::Sized(0),
            (_, Some(length), _) => Self::Sized(length),
            (_, _, "text/event-stream") => Self::Events,
            (_, _, "application/json" | "text/html" | "text/x-component") => Self::Document,
            (_, _, kind) if kind.ends_with("+json") => Self::Document,
            _ => Self::Unknown,
        }
    }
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
                let status = response["status"].as_u64().unwrap_or(0);
                request.status = status.try_into().ok();
                request.failed = status >= 400;
                request.invites_another = matches!(status, 202 | 408 | 429 | 500..);
                open.body =
                    if &*request.method == "HEAD" { Body::Sized(0) } else { Body::of(response) };
                request.answered =
                    matches!(open.body, Body::Unknown | Body::Events | Body::Sized(0))
                        .then(Instant::now);
                request.stream = (open.body == Body::Events).then_some(Stream::Silent);
                open.body == Body::Sized(0)
            }
            "Network.dataReceived" | "Network.eventSourceMessageReceived" => {
                if matches!(open.body, Body::Unknown | Body::Events) {
                    request.stream = Some(Stream::Flowing(Instant::now()));
                }
                if open.body == Body::Events {
                    request.finished.get_or_insert_with(Instant::now);
                } else if open.body != Body::Unknown {
                    request.answered = Some(Instant::now());
                }
                if let Body::Sized(left) = &mut open.body {
                    *left = left.saturating_sub(params["encodedDataLength"].as_u64().unwrap_or(0));
                }
                // A script has come only when it is ready to run.
                request.kind == RequestKind::Data && open.body == Body::Sized(0)
            }
            "Network.loadingFailed" => {
                request.failed |= params["canceled"] != true;
                request.invites_another |= params["canceled"] != true;
                true
            }
            "Network.loadingFinished" => true,
            _ => false,
        };
        if is_over {
            end(request);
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
            self.log.entry(open.key).and_modify(end);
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
            "Ping" => RequestKind::Beacon,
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
            number: self.count,
            started: Instant::now(),
            answered: None,
            finished: None,
            stream: None,
            status: None,
            failed: false,
            invites_another: false,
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
                body: Body::Unknown,
            },
        );
        if self.log.len() > KEPT {
            self.log.extract_if(.., |_, request| request.finished.is_some()).next();
        }
    }
}

fn end(request: &mut Request) {
    request.finished = Some(Instant::now());
    request.stream = None;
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
