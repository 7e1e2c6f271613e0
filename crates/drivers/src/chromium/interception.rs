//! Standing between a page and the network: to fail its requests, to add to them, or to read their answers.

use std::sync::Arc;

use base64::prelude::{BASE64_STANDARD, Engine};
use serde_json::{Value, json};
use url::Url;

use super::connection::Connection;
use super::network::{body_sent, headers_of, parts_sent};
use super::scribe::body_of;
use super::session::Context;
use super::tabs::Watcher;
use crate::text;
use crate::web::{Headers, Interception, Ruling};
use crate::{Error, Exchange, Outgoing, RequestKind};

impl Interception {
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
        let headers = headers_of(&request["headers"]);
        // An answer that failed on its way is paused too, and has no request left to change.
        let url = url.filter(|_| paused.get("responseErrorReason").is_none());
        let ruling = url.map_or(Ruling::Go(None), |url| {
            let sent = Outgoing { method: text(&request["method"]), url: &url, kind };
            // The fields beside a file are still to be looked at.
            let body: Vec<u8> = parts_sent(request).flatten().flatten().collect();
            self.rule_on(&sent, &headers, &String::from_utf8_lossy(&body))
        });
        let listed = |headers: Headers| -> Value {
            headers.0.iter().map(|(name, value)| json!({ "name": name, "value": value })).collect()
        };
        let (method, params) = match ruling {
            Ruling::Go(None) => ("Fetch.continueRequest", json!({ "requestId": id })),
            Ruling::Go(Some(headers)) => {
                ("Fetch.continueRequest", json!({ "requestId": id, "headers": listed(headers) }))
            }
            Ruling::Withhold => {
                ("Fetch.failRequest", json!({ "requestId": id, "errorReason": "BlockedByClient" }))
            }
            Ruling::Answer { status, headers, body } => (
                "Fetch.fulfillRequest",
                json!({ "requestId": id, "responseCode": status, "responsePhrase": "Set by the test", "responseHeaders": listed(headers), "body": BASE64_STANDARD.encode(body) }),
            ),
        };
        connection.send(Some(session), method, params);
    }
}

fn exchange(paused: &Value, url: Url, status: u16) -> Exchange {
    let request = &paused["request"];

    Exchange {
        method: text(&request["method"]).to_owned(),
        url,
        request_type: headers_of(&request["headers"]).get("content-type").map(str::to_owned),
        request_body: body_sent(request),
        status,
        response_type: headers_of(&paused["responseHeaders"])
            .get("content-type")
            .map(str::to_owned),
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
    if exchange.has_json() {
        let reply = connection
            .call(Some(&session), "Fetch.getResponseBody", json!({ "requestId": id }))
            .await;
        exchange.response_body = reply.ok().and_then(|reply| body_of(&reply));
    }
    watcher.state().interception.keep(exchange);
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
