//! A model that says whatever it is told to, in the format of any provider.

use std::collections::VecDeque;
use std::sync::{Arc, Mutex};

use axum::extract::{DefaultBodyLimit, State};
use axum::http::{StatusCode, Uri};
use axum::response::{IntoResponse, Response};
use axum::{Json, Router};
use serde_json::{Value, json};

#[derive(Clone)]
pub(crate) enum Answer {
    Text(String),
    Call(&'static str, Value),
    /// A status, the seconds of `retry-after`, and a body.
    Raw(u16, Option<&'static str>, Value),
    Never,
}

#[derive(Clone)]
pub(crate) struct Scripted {
    pub url: String,
    state: Arc<Mutex<Script>>,
}

#[derive(Default)]
struct Script {
    next: VecDeque<Answer>,
    /// For when those have run out. With none, it rejects the request.
    standing: Option<Answer>,
    asked: Vec<(String, Value)>,
}

impl Scripted {
    pub(crate) async fn start() -> Self {
        let listener = tokio::net::TcpListener::bind("127.0.0.1:0").await.unwrap();
        let model = Self {
            url: format!("http://{}/v1", listener.local_addr().unwrap()),
            state: Arc::default(),
        };
        let router = Router::new().fallback(respond).layer(DefaultBodyLimit::disable());
        tokio::spawn(axum::serve(listener, router.with_state(model.clone())).into_future());
        model
    }

    pub(crate) fn settings(&self) -> [(&'static str, &str); 2] {
        [("PROOFRUN_MODEL", "openai:scripted"), ("PROOFRUN_MODEL_URL", &self.url)]
    }

    /// It forgets what it was asked before.
    pub(crate) fn will(&self, answers: impl IntoIterator<Item = Answer>) {
        *self.state.lock().unwrap() =
            Script { next: answers.into_iter().collect(), ..Script::default() };
    }

    pub(crate) fn will_always(&self, answer: Option<Answer>) {
        self.state.lock().unwrap().standing = answer;
    }

    /// Each a path and a body.
    pub(crate) fn asked(&self) -> Vec<(String, Value)> {
        self.state.lock().unwrap().asked.clone()
    }

    pub(crate) async fn wait_until_asked(&self, count: usize) {
        crate::eventually("the model to be asked", async || {
            (self.asked().len() >= count).then_some(())
        })
        .await;
    }

    /// The whole dialogue as of its last request, without the standing instructions.
    pub(crate) fn told(&self) -> String {
        fn texts(value: &Value) -> String {
            match value {
                Value::String(text) => format!("{text}\n"),
                Value::Array(items) => items.iter().map(texts).collect(),
                Value::Object(_) if value["role"] == "system" => String::new(),
                Value::Object(fields) => fields.values().map(texts).collect(),
                _ => String::new(),
            }
        }
        let (_, request) = self.asked().pop().expect("the model was not asked");
        texts(&request["messages"]) + &texts(&request["contents"])
    }
}

async fn respond(State(model): State<Scripted>, uri: Uri, Json(request): Json<Value>) -> Response {
    let (answer, id) = {
        let mut script = model.state.lock().unwrap();
        script.asked.push((uri.path().to_owned(), request));
        (
            script.next.pop_front().or(script.standing.clone()),
            format!("call_{}", script.asked.len()),
        )
    };
    let (openai, anthropic, gemini) = match answer {
        None => return StatusCode::BAD_REQUEST.into_response(),
        Some(Answer::Never) => std::future::pending().await,
        Some(Answer::Raw(status, wait, body)) => {
            return (
                StatusCode::from_u16(status).unwrap(),
                wait.map(|it| [("retry-after", it)]),
                Json(body),
            )
                .into_response();
        }
        Some(Answer::Text(text)) => (
            json!({ "role": "assistant", "content": text }),
            json!({ "type": "text", "text": text }),
            json!({ "text": text }),
        ),
        Some(Answer::Call(name, given)) => (
            json!({ "role": "assistant", "tool_calls": [{ "id": id, "type": "function", "function": { "name": name, "arguments": given.to_string() } }] }),
            json!({ "type": "tool_use", "id": id, "name": name, "input": given }),
            json!({ "functionCall": { "name": name, "args": given } }),
        ),
    };
    Json(match uri.path() {
        "/v1/chat/completions" => json!({
            "choices": [{ "message": openai, "finish_reason": "stop" }],
            "usage": { "prompt_tokens": 1000, "completion_tokens": 100 },
        }),
        "/v1/messages" => json!({ "content": [anthropic], "stop_reason": "end_turn" }),
        _ => {
            json!({ "candidates": [{ "content": { "parts": [gemini] }, "finishReason": "STOP" }] })
        }
    })
    .into_response()
}
