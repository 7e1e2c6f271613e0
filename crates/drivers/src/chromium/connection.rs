//! The DevTools protocol over a pair of pipes: JSON messages, each ended by a NUL.

use std::collections::HashMap;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError, Weak};

use serde::Deserialize;
use serde_json::{Value, json};
use tokio::io::{AsyncBufReadExt, AsyncReadExt, AsyncWriteExt, BufReader};
use tokio::net::unix::pipe;
use tokio::sync::{mpsc, oneshot};

use crate::Error;

/// Far above any snapshot or screenshot. A page cannot make us hold more than this.
const MAX_MESSAGE_BYTES: u64 = 256 * 1024 * 1024;

/// Hears the events of one browser context.
///
/// It is called from the reading task, so whatever an event changes has changed before any later
/// reply is seen.
pub(super) trait Listener: Send + Sync {
    fn hear(
        self: Arc<Self>,
        connection: &Arc<Connection>,
        session: Option<&str>,
        method: &str,
        params: &Value,
    );
    fn browser_gone(&self);
}

pub(super) struct Connection {
    outgoing: mpsc::UnboundedSender<Vec<u8>>,
    routes: Mutex<Routes>,
}

#[derive(Default)]
struct Routes {
    closed: bool,
    last_id: u64,
    waiting: HashMap<u64, Waiting>,
    contexts: HashMap<String, Arc<dyn Listener>>,
    /// The context of each session.
    sessions: HashMap<String, String>,
}

struct Waiting {
    session: Option<String>,
    reply: oneshot::Sender<Result<Value, Error>>,
}

#[derive(Deserialize, Default)]
#[serde(default, rename_all = "camelCase")]
struct Message {
    id: Option<u64>,
    result: Value,
    error: Option<Value>,
    method: String,
    params: Value,
    session_id: Option<String>,
}

impl Connection {
    pub(super) fn new(mut commands: pipe::Sender, replies: pipe::Receiver) -> Arc<Self> {
        let (outgoing, mut queue) = mpsc::unbounded_channel::<Vec<u8>>();
        let connection = Arc::new(Self { outgoing, routes: Mutex::default() });
        tokio::spawn(async move {
            while let Some(message) = queue.recv().await {
                if commands.write_all(&message).await.is_err() {
                    break;
                }
            }
        });
        tokio::spawn(read(replies, Arc::downgrade(&connection)));
        connection
    }

    pub(super) fn is_open(&self) -> bool {
        !self.routes().closed
    }

    /// The command is sent at once, so commands go out in the order of the calls.
    pub(super) fn call(
        &self,
        session: Option<&str>,
        method: &str,
        params: Value,
    ) -> impl Future<Output = Result<Value, Error>> + use<> {
        let (reply, replied) = oneshot::channel();
        let mut routes = self.routes();
        routes.last_id += 1;
        let id = routes.last_id;
        let mut message = json!({ "id": id, "method": method, "params": params });
        if let Some(session) = session {
            message["sessionId"] = session.into();
        }
        if !routes.closed {
            routes.waiting.insert(id, Waiting { session: session.map(str::to_owned), reply });
            // Parameters may hold a secret, even one key at a time, so they are never logged.
            tracing::trace!(target: "devtools", session, "→ {id} {method}");
            // A writer that has stopped means a browser that has, which the reader will find.
            let _ = self.outgoing.send(format!("{message}\0").into_bytes());
        }
        async { replied.await.unwrap_or(Err(Error::BrowserGone)) }
    }

    /// For commands whose reply makes no difference.
    pub(super) fn send(&self, session: Option<&str>, method: &str, params: Value) {
        drop(self.call(session, method, params));
    }

    pub(super) fn listen(&self, context: &str, listener: Arc<dyn Listener>) {
        self.routes().contexts.insert(context.to_owned(), listener);
    }

    pub(super) fn forget(&self, context: &str) {
        let mut routes = self.routes();
        routes.contexts.remove(context);
        let ended: Vec<String> = routes
            .sessions
            .extract_if(|_, owner| owner == context)
            .map(|(session, _)| session)
            .collect();
        routes.waiting.retain(|_, waiting| {
            !waiting.session.as_ref().is_some_and(|session| ended.contains(session))
        });
    }

    fn routes(&self) -> MutexGuard<'_, Routes> {
        self.routes.lock().unwrap_or_else(PoisonError::into_inner)
    }

    fn receive(self: &Arc<Self>, message: Message) {
        tracing::trace!(target: "devtools", session = message.session_id, "← {}", message.id.map_or_else(|| message.method.clone(), |id| id.to_string()));
        if let Some(id) = message.id {
            if let Some(waiting) = self.routes().waiting.remove(&id) {
                let _ = waiting
                    .reply
                    .send(message.error.map_or(Ok(message.result), |error| Err(classify(&error))));
            }
            return;
        }
        let Message { method, params, session_id, .. } = message;
        let subject = params["sessionId"].as_str().unwrap_or_default();
        let mut routes = self.routes();
        if method.starts_with("Browser.download") {
            // These name no context, so each listener picks out its own.
            let listeners: Vec<_> = routes.contexts.values().cloned().collect();
            drop(routes);
            return listeners
                .into_iter()
                .for_each(|listener| listener.hear(self, None, &method, &params));
        }
        let context = match (method.as_str(), &session_id) {
            (_, Some(session)) => routes.sessions.get(session).cloned(),
            ("Target.attachedToTarget", None) => {
                params["targetInfo"]["browserContextId"].as_str().map(str::to_owned)
            }
            (_, None) => routes.sessions.get(subject).cloned(),
        };
        let listener = context.as_ref().and_then(|context| routes.contexts.get(context)).cloned();
        let mut unanswered = Vec::new();
        match (method.as_str(), context) {
            ("Target.attachedToTarget", Some(context)) if listener.is_some() => {
                drop(routes.sessions.insert(subject.to_owned(), context))
            }
            ("Target.detachedFromTarget", _) => {
                routes.sessions.remove(subject);
                unanswered.extend(
                    routes
                        .waiting
                        .extract_if(|_, waiting| waiting.session.as_deref() == Some(subject)),
                );
            }
            _ => {}
        }
        drop(routes);
        match listener {
            Some(listener) => listener.hear(self, session_id.as_deref(), &method, &params),
            None if method == "Target.attachedToTarget" => {
                self.send(Some(subject), "Runtime.runIfWaitingForDebugger", json!({}))
            }
            None => {}
        }
        for (_, waiting) in unanswered {
            let _ = waiting.reply.send(Err(Error::Stale));
        }
    }

    fn close(&self) {
        let routes =
            std::mem::replace(&mut *self.routes(), Routes { closed: true, ..Routes::default() });
        routes.contexts.values().for_each(|listener| listener.browser_gone());
    }
}

async fn read(replies: pipe::Receiver, connection: Weak<Connection>) {
    let mut replies = BufReader::with_capacity(256 * 1024, replies);
    loop {
        let mut bytes = Vec::new();
        let read = (&mut replies).take(MAX_MESSAGE_BYTES).read_until(0, &mut bytes).await;
        let Some(connection) = connection.upgrade() else { return };
        if read.is_err() || bytes.pop() != Some(0) {
            return connection.close();
        }

        match serde_json::from_slice(&bytes) {
            Ok(message) => connection.receive(message),
            Err(error) => tracing::debug!(
                "a message from the browser could not be read: {:?}",
                error.classify()
            ),
        }
    }
}

/// The protocol tells "it has gone" from "that is wrong" only by its wording.
fn classify(error: &Value) -> Error {
    const GONE: &[&str] = &[
        "Cannot find context",
        "Execution context was destroyed",
        "Inspected target navigated or closed",
        "No frame for given id",
        "Not attached to an active page",
        "Promise was collected",
        "Session with given id not found",
        "Could not find object",
        "Target closed",
    ];
    let message = error["message"].as_str().unwrap_or_default();
    if GONE.iter().any(|gone| message.contains(gone)) {
        Error::Stale
    } else if message.contains("Target crashed") {
        Error::TabCrashed
    } else {
        Error::Protocol(message.to_owned())
    }
}
