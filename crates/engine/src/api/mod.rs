//! API steps: sending requests, and judging the latest answer.

mod json;
mod logging;

use std::time::Duration;

use cookie_store::{CookieDomain, CookieStore};
use proofrun_drivers::{Cookie, Exchange, Journal, Session};
use proofrun_spec::step::Api;
use reqwest::Method;
use reqwest::header::{
    ACCEPT, CONTENT_TYPE, COOKIE, HeaderMap, HeaderName, HeaderValue, SET_COOKIE,
};
use tokio::time::Instant;
use url::Url;

use crate::http::{ANSWER_LIMIT, Answer, Http};
use crate::player::{Stop, is_of_gateway, resolve, shown};
use crate::view::{Edges, LetterCase, Wanted, quote};

const MOST_REDIRECTS: usize = 10;

/// What one scenario's requests have in common.
#[derive(Clone, Default)]
pub(crate) struct Caller {
    headers: HeaderMap,
    /// Used where there is no browser, whose cookies are otherwise the only ones.
    jar: CookieStore,
    /// Those in the jar, for a browser that starts from this caller's login.
    pub cookies: Vec<Cookie>,
    answer: Option<Answer>,
    has_reached_app: bool,
    pub exchanges: Vec<Exchange>,
    pub journal: Journal,
}

/// What a request goes through.
pub(crate) struct Route<'a> {
    pub http: &'a Http,
    pub target: &'a Url,
    pub browser: Option<&'a dyn Session>,
    pub keeps_transcripts: bool,
}

impl Caller {
    /// Who it is, without what it has asked.
    pub(crate) fn signed_in(&self) -> Self {
        Self {
            answer: None,
            has_reached_app: false,
            exchanges: Vec::new(),
            journal: Journal::default(),
            ..self.clone()
        }
    }

    pub(crate) fn last_answer(&self) -> Option<String> {
        self.answer.as_ref().map(|answer| {
            format!("Status {}\n{}", answer.status, String::from_utf8_lossy(&answer.body))
        })
    }

    pub(crate) async fn perform(
        &mut self,
        step: &Api,
        limit: Option<Duration>,
        route: Route<'_>,
    ) -> Result<(), Stop> {
        let (holds, negated, account) = match step {
            Api::Send { method, address, body } => {
                return self
                    .send(method, address, body.as_deref(), limit.unwrap_or(ANSWER_LIMIT), route)
                    .await;
            }
            Api::SetHeader { name, value } => {
                let (Ok(name), Ok(value)) =
                    (HeaderName::try_from(name), HeaderValue::try_from(value))
                else {
                    return Err(Stop::Errored("This is no valid header: a name has no spaces, and a value no line breaks.".to_owned()));
                };
                self.headers.insert(name, value);
                return Ok(());
            }
            Api::ExpectStatus { negated, status } => {
                let answer = self.answer()?;
                (
                    usize::from(answer.status) == crate::variables::number(status)?,
                    negated,
                    format!("The status is {}.{}", answer.status, excerpt(answer)),
                )
            }
            Api::ExpectBody { negated, text } => {
                let answer = self.answer()?;
                let body = json::readable(&answer.body);
                (
                    contains(&body, text, *negated)?,
                    negated,
                    format!(
                        "The response {} {}.{}",
                        if *negated { "contains" } else { "does not contain" },
                        quote(text),
                        excerpt(answer)
                    ),
                )
            }
            Api::ExpectHeader { name, negated, text } => {
                let values: Vec<&str> = self
                    .answer()?
                    .headers
                    .get_all(name.to_lowercase())
                    .iter()
                    .filter_map(|value| value.to_str().ok())
                    .collect();
                let account = match name.to_lowercase().as_str() {
                    _ if values.is_empty() => {
                        format!("The response has no header {}.", quote(name))
                    }
                    "set-cookie" => "The cookies that were set are not as expected.".to_owned(),
                    _ => format!("The header {} is {}.", quote(name), quote(&values.join(", "))),
                };
                (contains(&values.join(", "), text, *negated)?, negated, account)
            }
            Api::ExpectJson { path, negated, test } => {
                let (holds, account) = json::examine(self.answer()?, path, test, *negated)?;
                (holds, negated, account)
            }
        };
        if holds == *negated { Err(Stop::Failed(account)) } else { Ok(()) }
    }

    /// The status, if all that has answered is a gateway with no app behind it.
    pub(crate) fn gateway_fault(&self) -> Option<u16> {
        self.answer.as_ref().filter(|_| !self.has_reached_app).map(|it| it.status)
    }

    pub(crate) fn recall(&self, path: &str) -> Result<String, Stop> {
        json::recall(self.answer()?, path)
    }

    fn answer(&self) -> Result<&Answer, Stop> {
        self.answer.as_ref().ok_or_else(|| {
            Stop::Errored(
                "There is no response yet. Put a step like `Send GET /path` before this one."
                    .to_owned(),
            )
        })
    }

    async fn send(
        &mut self,
        method: &str,
        address: &str,
        body: Option<&str>,
        limit: Duration,
        route: Route<'_>,
    ) -> Result<(), Stop> {
        self.answer = None;
        let first = resolve(route.target, address)?;
        let (mut url, mut body) = (first.clone(), body);
        let mut method = Method::try_from(method)
            .map_err(|_| Stop::Errored(format!("{method} is no method.")))?;
        for _ in 0..=MOST_REDIRECTS {
            // A header may be a key, which a redirect must not carry to someone else.
            let mut headers = if url.origin() == first.origin() {
                self.headers.clone()
            } else {
                HeaderMap::new()
            };
            headers
                .entry(ACCEPT)
                .or_insert(HeaderValue::from_static("application/json, */*;q=0.8"));
            if let Some(body) = body {
                headers
                    .entry(CONTENT_TYPE)
                    .or_insert(HeaderValue::from_static(BodyKind::of(body).content_type()));
            }
            if let Some(cookies) =
                HeaderValue::try_from(self.cookies_for(&url, route.browser).await?)
                    .ok()
                    .filter(|cookies| !cookies.is_empty())
            {
                headers.entry(COOKIE).or_insert(cookies);
            }
            let request_type = headers
                .get(CONTENT_TYPE)
                .and_then(|kind| kind.to_str().ok())
                .filter(|_| body.is_some())
                .map(str::to_owned);
            let sent = logging::Sent {
                method: &method,
                url: &url,
                headers: &headers,
                body,
                at: Instant::now(),
            };
            let answer = route
                .http
                .send(method.clone(), &url, headers.clone(), body.map(Into::into), limit)
                .await;
            sent.log(answer.as_ref().ok(), &mut self.journal, route.keeps_transcripts);
            let answer = answer?;
            self.has_reached_app |= !is_of_gateway(answer.status);
            self.keep_cookies(&url, &answer, route.browser).await?;
            self.exchanges.push(Exchange {
                method: method.to_string(),
                url: url.clone(),
                request_type,
                request_body: Some(body.unwrap_or_default().into()),
                status: answer.status,
                response_type: answer.header("content-type").map(str::to_owned),
                response_body: Some(answer.body.clone()),
            });
            let next = answer
                .header("location")
                .filter(|_| matches!(answer.status, 301..=303 | 307 | 308))
                .and_then(|place| url.join(place).ok());
            let Some(next) = next.filter(|next| matches!(next.scheme(), "http" | "https")) else {
                self.answer = Some(answer);
                return Ok(());
            };
            if answer.status == 303 && method != Method::HEAD
                || answer.status < 303 && method == Method::POST
            {
                (method, body) = (Method::GET, None);
            }
            url = next;
        }
        Err(Stop::Failed(format!("{} redirects in a loop.", shown(first.as_str()))))
    }

    async fn cookies_for(&self, url: &Url, browser: Option<&dyn Session>) -> Result<String, Stop> {
        match browser {
            Some(browser) => Ok(browser.cookies_for(url).await?),
            None => Ok(self
                .jar
                .get_request_values(url)
                .map(|(name, value)| format!("{name}={value}"))
                .collect::<Vec<_>>()
                .join("; ")),
        }
    }

    async fn keep_cookies(
        &mut self,
        url: &Url,
        answer: &Answer,
        browser: Option<&dyn Session>,
    ) -> Result<(), Stop> {
        let lines = answer
            .headers
            .get_all(SET_COOKIE)
            .iter()
            .filter_map(|line| line.to_str().ok().map(str::to_owned));
        for parsed in
            lines.filter_map(|line| cookie_store::Cookie::parse(line, url).ok()).collect::<Vec<_>>()
        {
            let cookie = Cookie {
                url: url.to_string(),
                name: parsed.name().to_owned(),
                value: parsed.value().to_owned(),
                domain: if let CookieDomain::Suffix(domain) = &parsed.domain {
                    Some(domain.clone())
                } else {
                    None
                },
                path: parsed.path.as_ref().to_owned(),
                is_secure: parsed.secure() == Some(true),
                is_http_only: parsed.http_only() == Some(true),
                has_expired: parsed.is_expired(),
            };
            match browser {
                Some(browser) => browser.set_cookie(&cookie).await?,
                None => {
                    // The jar refuses what a browser would, which is no fault of the test's.
                    let _ = self.jar.insert(parsed, url);
                    self.cookies.push(cookie);
                }
            }
        }
        Ok(())
    }
}

/// What a body is, by how it is written.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum BodyKind {
    Json,
    Form,
    Text,
}

impl BodyKind {
    pub(crate) fn of(body: &str) -> Self {
        match body.split_once('=') {
            _ if body.starts_with(['{', '[']) => Self::Json,
            Some((name, _)) if !name.is_empty() && !name.contains([' ', '<']) => Self::Form,
            _ => Self::Text,
        }
    }

    fn content_type(self) -> &'static str {
        match self {
            Self::Json => "application/json",
            Self::Form => "application/x-www-form-urlencoded",
            Self::Text => "text/plain; charset=utf-8",
        }
    }
}

pub(crate) fn contains(whole: &str, text: &str, negated: bool) -> Result<bool, Stop> {
    let wanted = Wanted::new(text);
    if wanted.text.is_empty() {
        return Err(Stop::blank_variable());
    }
    Ok(wanted.is_in(
        whole,
        if negated { LetterCase::Ignored } else { LetterCase::Kept },
        Edges::WordStarts,
    ))
}

fn excerpt(answer: &Answer) -> String {
    match String::from_utf8_lossy(&answer.body[..answer.body.len().min(2_000)]).trim() {
        "" => " The response is empty.".to_owned(),
        body => format!(
            " The response is: {}",
            proofrun_spec::shorten(&body.split_whitespace().collect::<Vec<_>>().join(" "), 300)
        ),
    }
}
