//! Standing between a page and the network: to fail its requests, to add to them, or to read their answers.

use std::sync::Arc;

use base64::prelude::{BASE64_STANDARD, Engine};
use serde_json::{Value, json};
use url::Url;

use super::connection::Connection;
use super::network::text;
use super::scribe::body_of;
use super::session::Context;
use super::tabs::Watcher;
use crate::{Error, Escort, Exchange, Outgoing, RequestKind, RequestTest};

/// A page that polls cannot make us hold more than this between two steps.
const MAX_KEPT_BYTES: usize = 64 * 1024 * 1024;

#[derive(Default)]
pub(super) struct Interception {
    /// Every request gets an empty page, and the app hears of none.
    pub shows_blank_pages: bool,
    pub failures: Vec<(RequestTest, u16)>,
    pub keeps_exchanges: bool,
    pub escort: Option<Arc<dyn Escort>>,
    exchanges: Vec<Exchange>,
    kept_bytes: usize,
}

impl Interception {
    pub(super) fn is_on(&self) -> bool {
        self.holds_requests() || self.keeps_exchanges
    }

    pub(super) fn take_exchanges(&mut self) -> Vec<Exchange> {
        self.kept_bytes = 0;
        std::mem::take(&mut self.exchanges)
    }

    fn holds_requests(&self) -> bool {
        self.shows_blank_pages || !self.failures.is_empty() || self.escort.is_some()
    }

    /// What each session must be told for this to hold.
    pub(super) fn commands(&self) -> [(&'static str, Value); 2] {
        let answers = ["XHR", "Fetch"]
            .map(|kind| json!({ "resourceType": kind, "requestStage": "Response" }));
        let mut patterns =
            Vec::from_iter(self.holds_requests().then(|| json!({ "requestStage": "Request" })));
        patterns.extend(answers.into_iter().filter(|_| self.keeps_exchanges));
        let fetch = if self.is_on() {
            ("Fetch.enable", json!({ "patterns": patterns }))
        } else {
            ("Fetch.disable", json!({}))
        };
        // A service worker would answer out of our sight.
        [("Network.setBypassServiceWorker", json!({ "bypass": self.is_on() })), fetch]
    }

    pub(super) fn hear(
        &self,
        watcher: &Arc<Watcher>,
        connection: &Arc<Connection>,
        session: &str,
        paused: &Value,
    ) {
        let (id, request) = (&paused["requestId"], &paused["request"]);
        let url = Url::parse(text(&request["url"])).ok();
        if let (Some(status), Some(url)) = (paused["responseStatusCode"].as_u64(), url.clone()) {
            let exchange = exchange(paused, url, status.try_into().unwrap_or(0));
            tokio::spawn(keep(
                exchange,
                watcher.clone(),
                connection.clone(),
                session.to_owned(),
                id.clone(),
            ));
            return;
        }
        let kind = match text(&paused["resourceType"]) {
            "Document" => RequestKind::Document,
            "XHR" | "Fetch" => RequestKind::Data,
            _ => RequestKind::Asset,
        };
        let sent = url.as_ref().map(|url| Outgoing { method: text(&request["method"]), url, kind });
        let failure = self.failures.iter().rfind(|(applies, _)| sent.as_ref().is_some_and(applies));
        let (status, kind, body) = match failure {
            _ if self.shows_blank_pages => {
                (200, "text/html", r#"<!doctype html><link rel="icon" href="data:,">"#)
            }
            // The page must see the status, and not a refusal to let it ask.
            Some(_) if request["method"] == "OPTIONS" => (204, "text/plain", ""),
            Some((_, status)) => {
                (*status, "application/json", r#"{"error": "The test made this request fail."}"#)
            }
            None => {
                let (method, params) = self.send_on(paused, url.as_ref());
                return connection.send(Some(session), method, params);
            }
        };
        let asked =
            |name: &str| header(&request["headers"], name).unwrap_or_else(|| "*".to_owned());
        let headers = [
            ("Content-Type", kind.to_owned()),
            ("Cache-Control", "no-store".to_owned()),
            ("Access-Control-Allow-Origin", asked("origin")),
            ("Access-Control-Allow-Methods", asked("access-control-request-method")),
            ("Access-Control-Allow-Headers", asked("access-control-request-headers")),
            ("Access-Control-Allow-Credentials", "true".to_owned()),
        ]
        .map(|(name, value)| json!({ "name": name, "value": value }));
        let answer = json!({ "requestId": id, "responseCode": status, "responsePhrase": "Set by the test", "responseHeaders": headers, "body": BASE64_STANDARD.encode(body) });
        connection.send(Some(session), "Fetch.fulfillRequest", answer);
    }

    fn send_on(&self, paused: &Value, url: Option<&Url>) -> (&'static str, Value) {
        let (mut params, request) =
            (json!({ "requestId": paused["requestId"] }), &paused["request"]);
        // An answer that failed on its way is paused too, and has no request left to change.
        let is_request = paused.get("responseErrorReason").is_none();
        if let Some((escort, url)) = self.escort.as_ref().zip(url).filter(|_| is_request) {
            if !escort
                .lets_go(url, &format!("{}\n{}", request["headers"], text(&request["postData"])))
            {
                params["errorReason"] = "BlockedByClient".into();
                return ("Fetch.failRequest", params);
            }
            let mut added = escort.headers_for(url);
            added.retain(|(name, _)| header(&request["headers"], name).is_none());
            if !added.is_empty() {
                let own = request["headers"].as_object().into_iter().flatten();
                let own = own.map(|(name, value)| json!({ "name": name, "value": value }));
                let added =
                    added.iter().map(|(name, value)| json!({ "name": name, "value": value }));
                params["headers"] = own.chain(added).collect();
            }
        }
        ("Fetch.continueRequest", params)
    }
}

fn header(headers: &Value, name: &str) -> Option<String> {
    let of_map =
        headers.as_object().into_iter().flatten().map(|(name, value)| (name.as_str(), value));
    let of_list = headers
        .as_array()
        .into_iter()
        .flatten()
        .map(|entry| (text(&entry["name"]), &entry["value"]));
    of_map
        .chain(of_list)
        .find(|(other, _)| other.eq_ignore_ascii_case(name))
        .map(|(_, value)| text(value).to_owned())
}

fn exchange(paused: &Value, url: Url, status: u16) -> Exchange {
    let request = &paused["request"];
    let has_body = request["hasPostData"] == true;
    Exchange {
        method: text(&request["method"]).to_owned(),
        url,
        request_type: header(&request["headers"], "content-type"),
        request_body: if has_body {
            request["postData"].as_str().map(Into::into)
        } else {
            Some(Vec::new())
        },
        status,
        response_type: header(&paused["responseHeaders"], "content-type"),
        response_body: None,
    }
}

/// The page gets its answer only after we have, so that no navigation can take it from us.
async fn keep(
    mut exchange: Exchange,
    watcher: Arc<Watcher>,
    connection: Arc<Connection>,
    session: String,
    id: Value,
) {
    let kind = exchange
        .response_type
        .as_deref()
        .unwrap_or_default()
        .split(';')
        .next()
        .unwrap_or_default()
        .trim();
    // Anything else may be a stream with no end.
    if kind.ends_with("/json") || kind.ends_with("+json") {
        let reply = connection
            .call(Some(&session), "Fetch.getResponseBody", json!({ "requestId": id }))
            .await;
        exchange.response_body = reply.ok().and_then(|reply| body_of(&reply));
    }
    let interception = &mut watcher.state().interception;
    interception.kept_bytes +=
        exchange.url.as_str().len() + exchange.response_body.as_ref().map_or(0, Vec::len);
    if interception.kept_bytes <= MAX_KEPT_BYTES {
        interception.exchanges.push(exchange);
    }
    connection.send(Some(&session), "Fetch.continueRequest", json!({ "requestId": id }));
}

impl Context {
    pub(super) async fn intercept(
        &self,
        change: impl FnOnce(&mut Interception),
    ) -> Result<(), Error> {
        let ((tabs, frames), commands) = {
            let mut state = self.watcher.state();
            change(&mut state.interception);
            (state.sessions(), state.interception.commands())
        };
        for session in tabs.iter().chain(&frames) {
            for (method, params) in commands.clone() {
                match self.ask(session, method, params).await {
                    Ok(_) | Err(Error::Stale) => {}
                    Err(error) => return Err(error),
                }
            }
        }
        Ok(())
    }
}
