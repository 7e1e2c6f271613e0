//! Carries cookies and web storage from one context to another.

use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use super::connection::Connection;
use super::session::Context;
use crate::{Error, Phase, SavedState};

#[derive(Serialize, Deserialize)]
struct Saved {
    cookies: Value,
    /// For each origin, what the page script's `readStorage` gave.
    storage: Vec<(String, Value)>,
}

impl Context {
    pub(super) async fn save(&self) -> Result<SavedState, Error> {
        let mut reply = self
            .connection()
            .call(None, "Storage.getCookies", json!({ "browserContextId": self.id }))
            .await?;
        let origins = self.watcher.state().origins.clone();
        let mut storage = Vec::new();
        for origin in origins {
            let items: Value = self.at_origin(&origin, "readStorage", json!([])).await?;
            if items != json!({ "local": [], "session": [] }) {
                storage.push((origin, items));
            }
        }
        Ok(SavedState(json!(Saved { cookies: reply["cookies"].take(), storage })))
    }

    pub(super) async fn restore(&self, state: &SavedState) -> Result<(), Error> {
        let Saved { cookies, storage } =
            Saved::deserialize(&state.0).map_err(|error| Error::Protocol(error.to_string()))?;
        self.connection()
            .call(
                None,
                "Storage.setCookies",
                json!({ "browserContextId": self.id, "cookies": cookies }),
            )
            .await?;
        for (origin, items) in &storage {
            self.at_origin::<()>(origin, "writeStorage", json!([items])).await?;
        }
        if !storage.is_empty() {
            self.load("about:blank").await?;
            self.ask_tab("Page.resetNavigationHistory", json!({})).await?;
        }
        Ok(())
    }

    /// Storage is reached only from a page of its origin. That page is a blank one of ours, so
    /// that the app hears nothing of the visit.
    async fn at_origin<T: serde::de::DeserializeOwned>(
        &self,
        origin: &str,
        name: &str,
        parameters: Value,
    ) -> Result<T, Error> {
        self.ask_tab("Network.setBypassServiceWorker", json!({ "bypass": true })).await?;
        self.ask_tab("Fetch.enable", json!({})).await?;
        self.load(&format!("{origin}/")).await?;
        self.ask_tab("Fetch.disable", json!({})).await?;
        self.ask_tab("Network.setBypassServiceWorker", json!({ "bypass": false })).await?;
        self.run(&self.main_world().await?, name, parameters).await
    }

    async fn load(&self, url: &str) -> Result<(), Error> {
        let before = self.watcher.state().current()?.page().document;
        self.ask_tab("Page.navigate", json!({ "url": url })).await?;
        let loaded = self.watcher.until(|state| match state.current().map(|tab| tab.page()) {
            Ok(page) => (page.document != before && page.phase == Phase::Loaded).then_some(Ok(())),
            Err(error) => Some(Err(error)),
        });
        loaded.await
    }
}

pub(super) fn answer_with_blank_page(connection: &Connection, session: &str, paused: &Value) {
    use base64::Engine;
    let body = base64::prelude::BASE64_STANDARD
        .encode(r#"<!doctype html><link rel="icon" href="data:,">"#);
    let headers = json!([{ "name": "Content-Type", "value": "text/html" }, { "name": "Cache-Control", "value": "no-store" }]);
    let answer = json!({ "requestId": paused["requestId"], "responseCode": 200, "responseHeaders": headers, "body": body });
    connection.send(Some(session), "Fetch.fulfillRequest", answer);
}
