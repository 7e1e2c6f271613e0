//! A journal's calls as HAR 1.2, which browsers' developer tools open.

use chrono::{SecondsFormat, Utc};
use proofrun_drivers::{Body, Call, Letter, Transcript};
use reqwest::StatusCode;
use serde_json::{Value, json};
use url::Url;

/// The calls have been masked.
pub(super) fn of(calls: &[Call]) -> Vec<u8> {
    let creator = json!({ "name": "Proofrun", "version": env!("CARGO_PKG_VERSION") });
    let entries: Vec<Value> = calls.iter().map(entry).collect();
    json!({ "log": { "version": "1.2", "creator": creator, "entries": entries } })
        .to_string()
        .into_bytes()
}

fn entry(call: &Call) -> Value {
    let none = Transcript::default();
    let Transcript { protocol, request, response } = call.transcript.as_deref().unwrap_or(&none);
    let time = call.duration.unwrap_or_default().as_micros() as f64 / 1000.0;
    let query: Vec<(String, String)> = Url::parse(&call.url)
        .map(|url| url.query_pairs().into_owned().collect())
        .unwrap_or_default();
    let reason =
        call.status.and_then(|status| StatusCode::from_u16(status).ok()?.canonical_reason());
    let mut entry = json!({
        "startedDateTime": (Utc::now() - call.started.elapsed()).to_rfc3339_opts(SecondsFormat::Millis, true),
        "time": time,
        "timings": { "send": 0, "wait": time, "receive": 0 },
        "cache": {},
        "_resourceType": call.kind,
        "request": {
            "method": call.method, "url": call.url, "httpVersion": protocol,
            "headers": pairs(&request.headers), "queryString": pairs(&query),
            "cookies": [], "headersSize": -1, "bodySize": -1,
        },
        "response": {
            "status": call.status.unwrap_or(0), "statusText": reason.unwrap_or_default(), "httpVersion": protocol,
            "headers": pairs(&response.headers), "content": content(response),
            "redirectURL": response.header("location").unwrap_or_default(),
            "cookies": [], "headersSize": -1, "bodySize": -1, "_error": call.error,
        },
    });
    entry["response"]["content"]["size"] = response.body.text().map_or(0, str::len).into();
    if !matches!(request.body, Body::Empty) {
        entry["request"]["postData"] = content(request);
    }
    entry
}

fn content(letter: &Letter) -> Value {
    let kind = letter.header("content-type").unwrap_or_default();
    let mut content = json!({ "mimeType": kind, "text": letter.body.text().unwrap_or_default() });
    match letter.body {
        Body::Cut(_) => content["comment"] = "Only the first 256 KiB are kept.".into(),
        Body::LeftOut(reason) => {
            content["comment"] = format!("The body is left out. {reason}").into()
        }
        Body::Empty | Body::Whole(_) => {}
    }
    content
}

fn pairs(pairs: &[(String, String)]) -> Value {
    pairs.iter().map(|(name, value)| json!({ "name": name, "value": value })).collect()
}
