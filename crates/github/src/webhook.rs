//! What GitHub delivers: check the signature, take out the JSON, read the event.
//!
//! Only the fields in use are read, so that old and new payloads parse alike.

use std::collections::HashMap;

use aws_lc_rs::hmac;
use serde::Deserialize;
use serde::de::IgnoredAny;
use url::form_urlencoded;

use crate::app::WithId;
use crate::repository::RepositoryRef;

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Event {
    CommentCreated(Comment),
    /// Any other event or action, known or not.
    Other,
}

/// A comment in the thread of an issue or a pull request.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Comment {
    pub id: u64,
    pub body: String,
    pub author: Author,
    /// The number of the issue or pull request.
    pub number: u64,
    pub on_pull_request: bool,
    pub repository: RepositoryRef,
    /// When it is missing, ask [`App::installation_of`](crate::App::installation_of).
    pub installation: Option<u64>,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Author {
    Person { login: String },
    Bot,
    Deleted,
}

/// Checks `X-Hub-Signature-256` against the raw body, in constant time.
///
/// With an empty secret anyone could sign, so then no signature is valid.
pub fn signature_is_valid(secret: &[u8], body: &[u8], header: &str) -> bool {
    let Some(Ok(signature)) = header.strip_prefix("sha256=").map(hex::decode) else {
        return false;
    };
    let key = hmac::Key::new(hmac::HMAC_SHA256, secret);
    !secret.is_empty() && hmac::verify(&key, body, &signature).is_ok()
}

/// The JSON object in a delivery, which is the body itself or a form's `payload` field.
pub fn json_of(content_type: Option<&str>, body: &[u8]) -> Option<String> {
    let is_object = |text: &str| serde_json::from_str::<HashMap<String, IgnoredAny>>(text).is_ok();
    // The body is tried first, because tools like curl call whatever they send a form.
    if let Ok(text) = str::from_utf8(body)
        && is_object(text)
    {
        return Some(text.to_owned());
    }
    let media_type = content_type?.split(';').next()?.trim();
    if !media_type.eq_ignore_ascii_case("application/x-www-form-urlencoded") {
        return None;
    }
    let (_, payload) = form_urlencoded::parse(body).find(|(name, _)| name == "payload")?;
    is_object(&payload).then(|| payload.into_owned())
}

impl Event {
    /// `event_name` is the `X-GitHub-Event` header.
    pub fn parse(event_name: &str, json: &str) -> Result<Self, serde_json::Error> {
        let Envelope { action } = serde_json::from_str(json)?;
        Ok(match (event_name, action.as_str()) {
            ("issue_comment", Some("created")) => {
                Self::CommentCreated(serde_json::from_str::<IssueCommentPayload>(json)?.into())
            }
            _ => Self::Other,
        })
    }
}

#[derive(Deserialize)]
struct Envelope {
    #[serde(default)]
    action: serde_json::Value,
}

#[derive(Deserialize)]
struct IssueCommentPayload {
    comment: CommentPayload,
    issue: IssuePayload,
    repository: RepositoryPayload,
    installation: Option<WithId>,
}

#[derive(Deserialize)]
struct CommentPayload {
    id: u64,
    body: Option<String>,
    user: Option<UserPayload>,
}

#[derive(Deserialize)]
struct IssuePayload {
    number: u64,
    pull_request: Option<IgnoredAny>,
}

#[derive(Deserialize)]
struct RepositoryPayload {
    id: u64,
    name: String,
    owner: UserPayload,
}

#[derive(Deserialize)]
struct UserPayload {
    login: String,
    #[serde(rename = "type")]
    kind: Option<String>,
}

impl From<IssueCommentPayload> for Comment {
    fn from(payload: IssueCommentPayload) -> Self {
        Self {
            id: payload.comment.id,
            body: payload.comment.body.unwrap_or_default(),
            author: payload.comment.user.map_or(Author::Deleted, Author::from),
            number: payload.issue.number,
            on_pull_request: payload.issue.pull_request.is_some(),
            repository: payload.repository.into(),
            installation: payload.installation.map(|installation| installation.id),
        }
    }
}

impl From<RepositoryPayload> for RepositoryRef {
    fn from(repository: RepositoryPayload) -> Self {
        Self { id: repository.id, owner: repository.owner.login, name: repository.name }
    }
}

impl From<UserPayload> for Author {
    fn from(UserPayload { login, kind }: UserPayload) -> Self {
        if kind.as_deref() == Some("Bot") || login.ends_with("[bot]") {
            Self::Bot
        } else if login == "ghost" {
            // GitHub shows this account in place of every deleted one.
            Self::Deleted
        } else {
            Self::Person { login }
        }
    }
}
