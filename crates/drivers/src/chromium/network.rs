//! The requests of a browser context, from the Network domain's events.

use std::collections::HashMap;

use base64::prelude::{BASE64_STANDARD, Engine};
use serde_json::Value;

use crate::web::{Headers, Requests};
use crate::{LoadFault, Request, RequestKind, text};

#[derive(Default)]
pub(super) struct Network {
    log: Requests,
    open: HashMap<String, Open>,
}

struct Open {
    number: u64,
    session: String,
    frame: String,
    loader: String,
}

impl Network {
    pub(super) fn requests(&self) -> Vec<Request> {
        self.log.all()
    }

    pub(super) fn forget_finished(&mut self) {
        self.log.forget_finished();
    }

    pub(super) fn hear(&mut self, session: &str, method: &str, params: &Value) {
        let id = text(&params["requestId"]);
        if method == "Network.requestWillBeSent" {
            return self.start(session, params);
        }
        let Some(&Open { number, .. }) = self.open.get(id) else { return };
        match method {
            "Network.responseReceived" => {
                let response = &params["response"];
                let status = response["status"].as_u64().and_then(|it| it.try_into().ok());
                let length = headers_of(&response["headers"]).length();
                self.log.answer(number, status.unwrap_or(0), length, text(&response["mimeType"]));
            }
            "Network.dataReceived" | "Network.eventSourceMessageReceived" => {
                self.log.flow(number, params["encodedDataLength"].as_u64().unwrap_or(0))
            }
            "Network.loadingFailed" if params["canceled"] != true => self.log.fail(number),
            "Network.loadingFailed" | "Network.loadingFinished" => self.log.end(number),
            _ => {}
        }
        if !self.log.is_open(number) {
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
            self.log.end(open.number);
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
        let open = Open {
            number: self.log.start(
                text(&sent["method"]),
                text(&sent["url"]),
                // Two bodies that were too long to be given must not seem the same.
                &body_sent(sent)
                    .map_or(id.to_owned(), |it| String::from_utf8_lossy(&it).into_owned()),
                kind,
            ),
            session: session.to_owned(),
            frame: text(&params["frameId"]).to_owned(),
            loader: loader.to_owned(),
        };
        self.open.insert(id.to_owned(), open);
    }
}

/// `None` for a body that is too long to be given, or that has a file in it.
pub(super) fn body_sent(request: &Value) -> Option<Vec<u8>> {
    if !request["postDataEntries"].is_array() {
        return (request["hasPostData"] != true).then(Vec::new);
    }
    Some(parts_sent(request).collect::<Option<Vec<_>>>()?.concat())
}

/// A file's part comes without its bytes.
pub(super) fn parts_sent(request: &Value) -> impl Iterator<Item = Option<Vec<u8>>> {
    let parts = crate::items(&request["postDataEntries"]).iter();
    parts.map(|it| BASE64_STANDARD.decode(it["bytes"].as_str()?).ok())
}

/// The protocol gives headers as a map in some events, and as a list in others.
pub(super) fn headers_of(headers: &Value) -> Headers {
    let of_map =
        headers.as_object().into_iter().flatten().map(|(name, value)| (name.as_str(), value));
    let of_list = crate::items(headers).iter().map(|it| (text(&it["name"]), &it["value"]));
    Headers(
        of_map
            .chain(of_list)
            .map(|(name, value)| (name.to_owned(), text(value).to_owned()))
            .collect(),
    )
}

pub(crate) fn load_fault(code: &str) -> LoadFault {
    match code.trim_start_matches("net::") {
        "ERR_TOO_MANY_REDIRECTS" => LoadFault::RedirectLoop,
        "ERR_HTTP_RESPONSE_CODE_FAILURE" => LoadFault::EmptyError,
        "ERR_NAME_NOT_RESOLVED" | "ERR_NAME_RESOLUTION_FAILED" => LoadFault::NameNotFound,
        "ERR_CONNECTION_REFUSED" => LoadFault::ConnectionRefused,
        code if code.starts_with("ERR_CERT") => LoadFault::Certificate(code.to_owned()),
        code => LoadFault::Other(code.to_owned()),
    }
}
