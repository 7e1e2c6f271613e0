//! The dashboard, over HTTP and in a browser.

mod access;
mod accounts;
mod credits;
mod in_browser;
mod pages;
mod sign_in;
mod visitor;

use proofrun_fake_github::Permission;
use serde_json::json;

use crate::conversation::{Conversation, WRITER};
use visitor::Visitor;

/// They may read `acme/shop`, and no more.
const READER: &str = "vic";

/// The writer, who owns `acme`, signed in as the administrator.
async fn administrator(conversation: &Conversation) -> Visitor {
    conversation.repository.add_owner(WRITER);
    conversation.repository.add_collaborator(READER, Permission::Read);
    conversation.admin(&format!("PUT /members/{WRITER}"), json!({ "role": "administrator" })).await;
    let visitor = Visitor::signed_in(conversation, WRITER).await;
    visitor.post("/settings/integrations/refresh", &[]).await.expect(303);
    conversation.wait_until_idle().await;
    visitor
}

/// The text between the first `start` and the next `end`.
fn between<'a>(text: &'a str, start: &str, end: &str) -> &'a str {
    let (_, rest) = text.split_once(start).unwrap_or_else(|| panic!("no {start:?} in:\n{text}"));
    rest.split_once(end).unwrap().0
}
