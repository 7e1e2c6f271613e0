//! An app to test. Every page says "Welcome", and `/held` says so only once it is released.

use std::sync::{Arc, Mutex};

use axum::extract::State;
use axum::http::{HeaderMap, StatusCode, Uri};
use axum::response::{Html, IntoResponse, Redirect, Response};
use tokio::sync::watch;

pub(crate) struct App {
    pub host: String,
    pub url: String,
    state: Arc<Shared>,
}

struct Shared {
    visits: Mutex<Vec<String>>,
    /// Each request's address, headers and body.
    heard: Mutex<Vec<String>>,
    released: watch::Sender<bool>,
}

impl App {
    pub(crate) async fn start() -> Self {
        let state = Arc::new(Shared {
            visits: Mutex::default(),
            heard: Mutex::default(),
            released: watch::Sender::new(false),
        });
        let listener = tokio::net::TcpListener::bind("127.0.0.1:0").await.unwrap();
        let host = listener.local_addr().unwrap().to_string();
        tokio::spawn(
            axum::serve(listener, axum::Router::new().fallback(page).with_state(state.clone()))
                .into_future(),
        );
        Self { url: format!("http://{host}"), host, state }
    }

    pub(crate) fn visits(&self, path: &str) -> usize {
        self.state.visits.lock().unwrap().iter().filter(|visit| visit.starts_with(path)).count()
    }

    /// The requests that held this text anywhere.
    pub(crate) fn heard(&self, text: &str) -> Vec<String> {
        self.state
            .heard
            .lock()
            .unwrap()
            .iter()
            .filter(|request| request.contains(text))
            .cloned()
            .collect()
    }

    pub(crate) async fn wait_for_visit(&self, path: &str, count: usize) {
        crate::eventually(&format!("visit {count} to {path}"), async || {
            (self.visits(path) >= count).then_some(())
        })
        .await;
    }

    pub(crate) fn release(&self) {
        self.state.released.send_replace(true);
    }
}

async fn page(
    State(app): State<Arc<Shared>>,
    uri: Uri,
    headers: HeaderMap,
    body: String,
) -> Response {
    app.heard.lock().unwrap().push(format!("{uri} {headers:?} {body}"));
    app.visits.lock().unwrap().push(uri.path().to_owned());
    let query = uri.query().unwrap_or_default();
    let extra = match uri.path() {
        "/held" => app
            .released
            .subscribe()
            .wait_for(|released| *released)
            .await
            .map(|_| String::new())
            .unwrap(),
        "/open" => "<script>fetch('/opened')</script>".to_owned(),
        "/form" => "<input type=password aria-label=Password autofocus onfocus=fetch('/focused')><script>onkeyup = (event) => fetch(`/key/${event.key}`)</script>".to_owned(),
        "/loud" => "<script>console.error('</pre><img src=x onerror=alert(1)>'); fetch('/pay')</script>".to_owned(),
        "/mended" if *app.released.borrow() => "Mended".to_owned(),
        "/second-time" if app.visits.lock().unwrap().iter().filter(|it| *it == uri.path()).count() > 1 => "Mended".to_owned(),
        "/frame" => format!("<iframe src='{query}'></iframe>"),
        "/popup" => format!("<a target=_blank href='{query}'>Open</a>"),
        "/tell" => format!("<input aria-label=Word oninput=\"fetch('{query}', {{ method: 'POST', mode: 'no-cors', body: value }}).catch(() => document.body.append('Held back'))\">"),
        "/walled" if !headers.contains_key("x-vercel-protection-bypass") => {
            return (StatusCode::UNAUTHORIZED, Html("<h1>Welcome</h1>Log in to Vercel")).into_response();
        }
        "/redirect" => return Redirect::to(query).into_response(),
        "/fetch" => format!(
            "<script>fetch('{query}', {{ mode: 'no-cors' }}).then(() => 'Reached', () => 'Kept out').then((said) => document.body.append(said))</script>"
        ),
        _ => String::new(),
    };
    Html(format!("<!doctype html><link rel=icon href='data:,'><h1>Welcome</h1>{extra}"))
        .into_response()
}

/// An address on which nothing listens, and on which nothing else can while the socket lives.
pub(crate) fn dead_address() -> (String, tokio::net::TcpSocket) {
    let socket = tokio::net::TcpSocket::new_v4().unwrap();
    socket.bind("127.0.0.1:0".parse().unwrap()).unwrap();
    (format!("http://{}", socket.local_addr().unwrap()), socket)
}
