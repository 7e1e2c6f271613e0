//! A session's requests, and how far each has got.

use std::collections::{BTreeMap, HashMap};

use proofrun_spec::shorten;
use tokio::time::Instant;

use crate::{Request, RequestKind, Stream};

/// Finished requests past this many are forgotten, oldest first.
const KEPT: usize = 2_000;

#[derive(Default)]
pub(crate) struct Requests {
    count: u64,
    log: BTreeMap<u64, Request>,
    open: HashMap<u64, Body>,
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

impl Requests {
    pub(crate) fn all(&self) -> Vec<Request> {
        self.log.values().cloned().collect()
    }

    pub(crate) fn forget_finished(&mut self) {
        self.log.retain(|_, request| request.finished.is_none());
    }

    pub(crate) fn is_open(&self, number: u64) -> bool {
        self.open.contains_key(&number)
    }

    pub(crate) fn start(&mut self, method: &str, url: &str, body: &str, kind: RequestKind) -> u64 {
        self.count += 1;
        let request = Request {
            method: method.into(),
            url: shorten(url, 2_000).into(),
            body: shorten(body, 2_000).into(),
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
        self.open.insert(self.count, Body::Unknown);
        if self.log.len() > KEPT {
            self.log.extract_if(.., |_, request| request.finished.is_some()).next();
        }
        self.count
    }

    /// A redirect is followed under the same number.
    pub(crate) fn resume(&mut self, number: u64) {
        if let Some(request) = self.log.get_mut(&number) {
            (request.answered, request.finished) = (None, None);
            self.open.insert(number, Body::Unknown);
        }
    }

    pub(crate) fn note_body(&mut self, number: u64, body: &str) {
        self.log.entry(number).and_modify(|request| request.body = shorten(body, 2_000).into());
    }

    pub(crate) fn answer(&mut self, number: u64, status: u16, length: Option<u64>, kind: &str) {
        let Some((body, request)) = self.open.get_mut(&number).zip(self.log.get_mut(&number))
        else {
            return;
        };
        request.status = Some(status);
        request.failed = status >= 400;
        request.invites_another = matches!(status, 202 | 408 | 429 | 500..);
        *body = match (status, length, kind) {
            _ if &*request.method == "HEAD" => Body::Sized(0),
            (204 | 205 | 304, _, _) => Body::Sized(0),
            (_, Some(length), _) => Body::Sized(length),
            (_, _, "text/event-stream") => Body::Events,
            (_, _, "application/json" | "text/html" | "text/x-component") => Body::Document,
            (_, _, kind) if kind.ends_with("+json") => Body::Document,
            _ => Body::Unknown,
        };
        request.answered =
            matches!(body, Body::Unknown | Body::Events | Body::Sized(0)).then(Instant::now);
        request.stream = (*body == Body::Events).then_some(Stream::Silent);
        if *body == Body::Sized(0) {
            self.end(number);
        }
    }

    /// For a browser that tells nothing of a body until its end. A stream is then followed for as long as it is open.
    pub(crate) fn lose_sight_of(&mut self, number: u64) {
        if self.open.get(&number) == Some(&Body::Unknown) {
            self.log.entry(number).and_modify(|request| request.stream = Some(Stream::Silent));
        }
    }

    pub(crate) fn flow(&mut self, number: u64, bytes: u64) {
        let Some((body, request)) = self.open.get_mut(&number).zip(self.log.get_mut(&number))
        else {
            return;
        };
        if matches!(body, Body::Unknown | Body::Events) {
            request.stream = Some(Stream::Flowing(Instant::now()));
        }
        if *body == Body::Events {
            request.finished.get_or_insert_with(Instant::now);
        } else if *body != Body::Unknown {
            request.answered = Some(Instant::now());
        }
        if let Body::Sized(left) = body {
            *left = left.saturating_sub(bytes);
        }
        // A script has come only when it is ready to run.
        if request.kind == RequestKind::Data && *body == Body::Sized(0) {
            self.end(number);
        }
    }

    pub(crate) fn fail(&mut self, number: u64) {
        if let Some(request) = self.log.get_mut(&number).filter(|_| self.open.contains_key(&number))
        {
            (request.failed, request.invites_another) = (true, true);
        }
        self.end(number);
    }

    pub(crate) fn end(&mut self, number: u64) {
        if let Some(request) = self.open.remove(&number).and(self.log.get_mut(&number)) {
            (request.finished, request.stream) = (Some(Instant::now()), None);
        }
    }
}

/// `text/html` for `text/html; charset=utf-8`.
pub(crate) fn media_type(content_type: &str) -> &str {
    content_type.split(';').next().unwrap_or_default().trim()
}
