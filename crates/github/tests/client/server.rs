//! A server that gives the answers a test has scripted, and records what it was asked.

use std::collections::{HashMap, VecDeque};
use std::sync::{Arc, LazyLock, Mutex};

use aws_lc_rs::encoding::AsDer;
use aws_lc_rs::rsa::{KeyPair, KeySize};
use axum::Router;
use axum::body::Body;
use axum::extract::State;
use axum::http::{HeaderMap, Method, Response, Uri};
use base64::prelude::{BASE64_STANDARD, Engine};
use chrono::{TimeDelta, Utc};
use proofrun_github::{App, Repository, RepositoryRef, Sha};
use serde_json::{Value, json};
use tokio::net::TcpListener;

pub(crate) const APP_ID: u64 = 77;
pub(crate) const MINT: &str = "POST /app/installations/5/access_tokens";

pub(crate) static KEY: LazyLock<KeyPair> =
    LazyLock::new(|| KeyPair::generate(KeySize::Rsa2048).unwrap());

pub(crate) struct Server {
    pub(crate) origin: String,
    script: Arc<Mutex<Script>>,
}

#[derive(Clone)]
pub(crate) struct Answer {
    status: u16,
    headers: Vec<(&'static str, String)>,
    body: String,
}

#[derive(Clone, Debug)]
pub(crate) struct Received {
    /// The method, path and query.
    pub(crate) call: String,
    pub(crate) headers: HeaderMap,
    pub(crate) body: Value,
}

#[derive(Default)]
struct Script {
    answers: HashMap<String, VecDeque<Answer>>,
    received: Vec<Received>,
}

impl Server {
    /// Starts out knowing the App, and minting tokens for installation 5.
    pub(crate) async fn start() -> Self {
        let listener = TcpListener::bind("127.0.0.1:0").await.unwrap();
        let server = Self {
            origin: format!("http://{}", listener.local_addr().unwrap()),
            script: Arc::default(),
        };
        let router = Router::new().fallback(respond).with_state(Arc::clone(&server.script));
        tokio::spawn(async { axum::serve(listener, router).await });

        server.on("GET /app", [ok(json!({ "id": APP_ID, "slug": "proofrun" }))]);
        server.on(MINT, [token("ghs_first", 60)]);
        server
    }

    /// Gives these answers in turn, and the last one from then on.
    pub(crate) fn on(&self, call: &str, answers: impl IntoIterator<Item = Answer>) {
        let mut script = self.script.lock().unwrap();
        script.answers.insert(call.to_owned(), answers.into_iter().collect());
    }

    pub(crate) fn received(&self, call: &str) -> Vec<Received> {
        self.all_received().into_iter().filter(|received| received.call == call).collect()
    }

    pub(crate) fn all_received(&self) -> Vec<Received> {
        self.script.lock().unwrap().received.clone()
    }

    pub(crate) fn app(&self) -> App {
        app_at(&self.origin)
    }

    pub(crate) fn repository(&self) -> Repository {
        self.app().repository(5, shop())
    }
}

async fn respond(
    State(script): State<Arc<Mutex<Script>>>,
    method: Method,
    uri: Uri,
    headers: HeaderMap,
    body: String,
) -> Response<Body> {
    let call = format!("{method} {uri}");
    let mut script = script.lock().unwrap();
    let answer = match script.answers.get_mut(&call) {
        Some(answers) if answers.len() > 1 => answers.pop_front().unwrap(),
        Some(answers) => answers[0].clone(),
        // Not a 404, which some tests expect and would then get by accident.
        None => refusal(418, &format!("unscripted: {call}")),
    };
    script.received.push(Received {
        call,
        headers,
        body: serde_json::from_str(&body).unwrap_or_default(),
    });

    let mut response = Response::builder().status(answer.status);
    for (name, value) in answer.headers {
        response = response.header(name, value);
    }
    response.body(answer.body.into()).unwrap()
}

impl Answer {
    pub(crate) fn header(mut self, name: &'static str, value: impl ToString) -> Self {
        self.headers.push((name, value.to_string()));
        self
    }
}

impl Received {
    pub(crate) fn bearer(&self) -> &str {
        self.headers["authorization"].to_str().unwrap().strip_prefix("Bearer ").unwrap()
    }
}

pub(crate) fn answer(status: u16, body: impl ToString) -> Answer {
    Answer { status, headers: Vec::new(), body: body.to_string() }
}

pub(crate) fn ok(body: Value) -> Answer {
    answer(200, body)
}

pub(crate) fn created(id: u64) -> Answer {
    answer(201, json!({ "id": id }))
}

pub(crate) fn refusal(status: u16, message: &str) -> Answer {
    answer(status, json!({ "message": message }))
}

pub(crate) fn token(token: &str, minutes_left: i64) -> Answer {
    let expires_at = Utc::now() + TimeDelta::minutes(minutes_left);
    answer(201, json!({ "token": token, "expires_at": expires_at }))
}

pub(crate) fn app_at(api_url: &str) -> App {
    let key = pem("PRIVATE KEY", &pkcs8());
    App::new(&APP_ID.to_string(), key.as_bytes(), api_url.parse().unwrap()).unwrap()
}

pub(crate) fn pkcs8() -> Vec<u8> {
    KEY.as_der().unwrap().as_ref().to_vec()
}

pub(crate) fn pem(label: &str, der: &[u8]) -> String {
    format!("-----BEGIN {label}-----\n{}\n-----END {label}-----\n", BASE64_STANDARD.encode(der))
}

pub(crate) fn shop() -> RepositoryRef {
    RepositoryRef { id: 9, owner: "acme".to_owned(), name: "shop".to_owned() }
}

pub(crate) fn sha(digit: char) -> Sha {
    digit.to_string().repeat(40).parse().unwrap()
}
