//! Cookies and web storage: sharing them with API steps, and carrying them to another context.

use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use super::session::Context;
use crate::text;
use crate::{Cookie, Error, Phase, SavedState};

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

    pub(super) async fn forget(&self) -> Result<(), Error> {
        let origins = self.watcher.state().origins.clone();
        for origin in origins {
            self.at_origin::<()>(&origin, "clearSessionStorage", json!([])).await?;
            let stores = json!({ "origin": origin, "storageTypes": "all" });
            self.ask_tab("Storage.clearDataForOrigin", stores).await?;
        }
        let context = json!({ "browserContextId": self.id });
        self.connection().call(None, "Storage.clearCookies", context).await.map(drop)
    }

    pub(super) async fn cookie_header(&self, url: &url::Url) -> Result<String, Error> {
        let reply = self
            .connection()
            .call(Some(&self.current_tab()?.1), "Network.getCookies", json!({ "urls": [url] }))
            .await?;
        let pairs = reply["cookies"]
            .as_array()
            .into_iter()
            .flatten()
            .map(|cookie| format!("{}={}", text(&cookie["name"]), text(&cookie["value"])));
        Ok(pairs.collect::<Vec<_>>().join("; "))
    }

    pub(super) async fn store_cookie(&self, cookie: &Cookie) -> Result<(), Error> {
        let Cookie { url, name, value, domain, path, is_secure, is_http_only, has_expired } =
            cookie;
        let mut fields = json!({ "url": url, "name": name, "value": value, "path": path, "secure": is_secure, "httpOnly": is_http_only });
        if let Some(domain) = domain {
            fields["domain"] = format!(".{domain}").into();
        }
        if *has_expired {
            fields["expires"] = 1.into();
        }
        match self
            .connection()
            .call(Some(&self.current_tab()?.1), "Network.setCookie", fields)
            .await
        {
            // A browser passes over a cookie that it will not have.
            Ok(_) | Err(Error::Protocol(_)) => Ok(()),
            Err(error) => Err(error),
        }
    }

    /// Storage is reached only from a page of its origin. That page is a blank one of ours, so
    /// that the app hears nothing of the visit.
    async fn at_origin<T: serde::de::DeserializeOwned>(
        &self,
        origin: &str,
        name: &str,
        parameters: Value,
    ) -> Result<T, Error> {
        // From an address of the app's, going to one of its fragments would load nothing.
        let blank = format!("{origin}/proofrun-blank");
        self.intercept(|interception| interception.blank_page = Some(blank.clone())).await?;
        self.load(&blank).await?;
        self.intercept(|interception| interception.blank_page = None).await?;
        self.web().run_in_main(name, parameters).await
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
