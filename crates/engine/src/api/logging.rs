//! The requests of API steps, as evidence beside those of the page.

use proofrun_drivers::{Call, Journal, Letter, Transcript};
use proofrun_spec::evidence::Request;
use reqwest::Method;
use reqwest::header::HeaderMap;
use tokio::time::Instant;
use url::Url;

use crate::http::Answer;

pub(super) struct Sent<'a> {
    pub method: &'a Method,
    pub url: &'a Url,
    pub headers: &'a HeaderMap,
    pub body: Option<&'a str>,
    pub at: Instant,
}

impl Sent<'_> {
    pub(super) fn log(
        &self,
        answer: Option<&Answer>,
        journal: &mut Journal,
        keeps_transcripts: bool,
    ) {
        for (name, value) in
            self.headers.iter().chain(answer.iter().flat_map(|answer| &answer.headers))
        {
            journal.tokens.note_header(name.as_str(), &String::from_utf8_lossy(value.as_bytes()));
        }
        let mut letter = |headers: &HeaderMap, body: &[u8]| Letter {
            headers: headers
                .iter()
                .map(|(name, value)| {
                    (name.to_string(), String::from_utf8_lossy(value.as_bytes()).into_owned())
                })
                .collect(),
            body: journal.admit(body),
        };
        let transcript = keeps_transcripts.then(|| Transcript {
            protocol: String::new(),
            request: letter(self.headers, self.body.unwrap_or_default().as_bytes()),
            response: answer
                .map(|answer| letter(&answer.headers, &answer.body))
                .unwrap_or_default(),
        });
        journal.add_call(Call {
            started: self.at,
            method: self.method.to_string(),
            url: proofrun_spec::shorten(self.url.as_str(), 2_000),
            kind: "api".to_owned(),
            status: answer.map(|answer| answer.status),
            duration: Some(self.at.elapsed()),
            error: answer.is_none().then(|| Request::NO_ANSWER.to_owned()),
            transcript: transcript.map(Box::new),
        });
    }
}
