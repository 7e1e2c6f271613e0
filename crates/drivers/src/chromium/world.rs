//! Our page script, running in each frame in a world that the page cannot see or change.

use serde::de::DeserializeOwned;
use serde_json::{Value, json};

use super::network::text;
use super::session::Context;
use crate::{Error, Handle};

macro_rules! page_script {
    ($($file:literal),*) => {
        concat!("globalThis.proofrun || (() => {'use strict';\n", $(include_str!(concat!("../../page/", $file, ".js")),)* "})(); undefined")
    };
}

pub(super) const PAGE_SCRIPT: &str = page_script!(
    "geometry",
    "tree",
    "roles",
    "names",
    "text",
    "stand-ins",
    "modal",
    "snapshot",
    "pointer",
    "fields",
    "lettering",
    "colours",
    "looks",
    "recorder",
    "calls"
);

#[derive(Clone, Debug)]
pub(super) struct World {
    /// The [`Handle::document`] of its elements.
    pub document: u64,
    pub session: String,
    context: i64,
    /// The element that shows this frame, unless it is a tab's main frame.
    pub owner: Option<Handle>,
}

impl Context {
    pub(super) async fn main_world(&self) -> Result<World, Error> {
        let (frame, session) = self.current_tab()?;
        self.world(&frame, &session, None).await
    }

    /// The world inside a frame's element, or `None` if it shows no document.
    pub(super) async fn world_inside(
        &self,
        parent: &World,
        owner: Handle,
    ) -> Result<Option<World>, Error> {
        if let Some(known) =
            self.watcher.state().worlds.values().find(|world| world.owner == Some(owner))
        {
            return Ok(Some(known.clone()));
        }
        let object = self.object_of(parent, owner).await?;
        let described =
            self.ask(&parent.session, "DOM.describeNode", json!({ "objectId": object })).await?;
        let Some(frame) = described["node"]["frameId"].as_str() else { return Ok(None) };
        let session = self.watcher.state().session_of(frame, &parent.session);
        self.world(frame, &session, Some(owner)).await.map(Some)
    }

    /// The protocol's own name for an element.
    pub(super) async fn object_of(&self, world: &World, element: Handle) -> Result<String, Error> {
        let find = json!({ "expression": format!("globalThis.proofrun?.elementOf({})", element.number), "contextId": world.context });
        let found = self.ask(&world.session, "Runtime.evaluate", find).await?;
        found["result"]["objectId"].as_str().map(str::to_owned).ok_or(Error::Stale)
    }

    pub(super) fn world_of(&self, element: Handle) -> Result<World, Error> {
        self.watcher
            .state()
            .worlds
            .values()
            .find(|world| world.document == element.document)
            .cloned()
            .ok_or(Error::Stale)
    }

    async fn world(
        &self,
        frame: &str,
        session: &str,
        owner: Option<Handle>,
    ) -> Result<World, Error> {
        if let Some(known) =
            self.watcher.state().worlds.get(frame).filter(|known| known.owner == owner)
        {
            return Ok(known.clone());
        }
        let created = self
            .ask(
                session,
                "Page.createIsolatedWorld",
                json!({ "frameId": frame, "worldName": "proofrun" }),
            )
            .await?;
        let context = created["executionContextId"].as_i64().ok_or(Error::Stale)?;
        // The next call follows this one in order, so it need not be waited for.
        self.connection().send(
            Some(session),
            "Runtime.evaluate",
            json!({ "expression": PAGE_SCRIPT, "contextId": context }),
        );
        let mut state = self.watcher.state();
        // A picture for the film may have asked for the same world meanwhile.
        if let Some(known) =
            state.worlds.get(frame).filter(|known| known.context == context && known.owner == owner)
        {
            return Ok(known.clone());
        }
        state.documents += 1;
        let world =
            World { document: state.documents, session: session.to_owned(), context, owner };
        state.worlds.insert(frame.to_owned(), world.clone());
        Ok(world)
    }

    /// Calls a function of the page script. Its parameters travel as data, never as code.
    pub(super) async fn run<T: DeserializeOwned>(
        &self,
        world: &World,
        name: &str,
        parameters: Value,
    ) -> Result<T, Error> {
        let call = json!({
            "functionDeclaration": "(name, parameters) => globalThis.proofrun?.call?.(name, parameters)",
            "arguments": [{ "value": name }, { "value": parameters }],
            "executionContextId": world.context,
            "awaitPromise": true,
        });
        let reply = self.ask(&world.session, "Runtime.callFunctionOn", call).await;
        if let Ok(Some(thrown)) = reply.as_ref().map(|reply| reply.get("exceptionDetails")) {
            return Err(Error::Protocol(format!(
                "{name}: {}",
                text(&thrown["exception"]["description"])
            )));
        }
        // A context's number can be used again after a navigation, for one that lacks our script.
        let parsed = reply.and_then(|reply| {
            let json = reply["result"]["value"].as_str().ok_or(Error::Stale)?;
            serde_json::from_str(json).map_err(|error| Error::Protocol(format!("{name}: {error}")))
        });
        if matches!(parsed, Err(Error::Stale)) {
            self.watcher.state().worlds.retain(|_, known| known.document != world.document);
        }
        parsed
    }

    /// Calls a function whose first parameter is an element.
    pub(super) async fn run_on<T: DeserializeOwned>(
        &self,
        element: Handle,
        name: &str,
        second: Value,
    ) -> Result<T, Error> {
        self.run(&self.world_of(element)?, name, json!([element.number, second])).await
    }
}
