//! Small pages on loopback. On any path, `?delay=MS` holds the answer back and `?status=CODE`
//! sets its status.

use std::collections::HashMap;
use std::convert::Infallible;
use std::sync::{Arc, Mutex};
use std::time::Duration;

use axum::body::{Body, Bytes};
use axum::extract::{Query, State};
use axum::http::{HeaderMap, StatusCode, Uri, header};
use axum::response::{IntoResponse, Redirect, Response};
use futures::StreamExt;
use tokio::time::sleep;

pub(crate) struct Site {
    pub url: String,
    state: Arc<Shared>,
}

struct Shared {
    pages: HashMap<String, String>,
    visits: Mutex<Vec<String>>,
}

impl Site {
    pub(crate) async fn serve(pages: &[(&str, &str)]) -> Self {
        let pages = pages.iter().map(|(path, page)| (path.to_string(), page.to_string())).collect();
        let state = Arc::new(Shared { pages, visits: Mutex::default() });
        let listener = tokio::net::TcpListener::bind("127.0.0.1:0").await.unwrap();
        let url = format!("http://{}", listener.local_addr().unwrap());
        tokio::spawn(
            axum::serve(listener, axum::Router::new().fallback(answer).with_state(state.clone()))
                .into_future(),
        );
        Self { url, state }
    }

    /// The paths that were asked for and start with `prefix`, in order.
    pub(crate) fn visits(&self, prefix: &str) -> Vec<String> {
        self.state
            .visits
            .lock()
            .unwrap()
            .iter()
            .filter(|path| path.starts_with(prefix))
            .cloned()
            .collect()
    }
}

async fn answer(
    State(site): State<Arc<Shared>>,
    uri: Uri,
    Query(query): Query<HashMap<String, String>>,
    headers: HeaderMap,
    sent: Bytes,
) -> Response {
    let number =
        |name: &str, default: u64| query.get(name).map_or(default, |value| value.parse().unwrap());
    let path = uri.path();
    sleep(Duration::from_millis(number("delay", 0))).await;
    site.visits.lock().unwrap().push(path.to_owned());
    let late = |text: &'static str| {
        let wait = Duration::from_millis(number("after", 0));
        futures::stream::once(async move {
            sleep(wait).await;
            Ok::<_, Infallible>(text)
        })
    };
    let (kind, body) = match (path, site.pages.get(path)) {
        (_, Some(page)) if path.ends_with(".js") => ("text/javascript", Body::from(page.clone())),
        (_, Some(page)) if path.starts_with("/api/") => {
            ("application/json", Body::from(page.clone()))
        }
        (_, Some(page)) if path == "/no-doctype" => ("text/html", Body::from(page.clone())),
        (_, Some(page)) => {
            ("text/html", Body::from(format!("<!doctype html><link rel=icon href='data:,'>{page}")))
        }
        ("/never", _) => return std::future::pending().await,
        ("/loop", _) => return Redirect::to("/loop").into_response(),
        ("/set-cookie", _) => {
            return [(header::SET_COOKIE, "session=s1; HttpOnly")].into_response();
        }
        ("/count", _) => {
            let visits = site.visits.lock().unwrap().iter().filter(|other| *other == path).count();
            ("text/plain", Body::from(visits.to_string()))
        }
        ("/cookies", _) => {
            ("text/plain", Body::from(format!("Cookies: {:?}", headers.get(header::COOKIE))))
        }
        // These two send their headers at once, and their content `?after=MS`.
        ("/events", _) => (
            "text/event-stream",
            Body::from_stream(late("data: news\n\n").chain(futures::stream::pending())),
        ),
        ("/trickle", _) => {
            let word = async |_| {
                sleep(Duration::from_millis(500)).await;
                Ok::<_, Infallible>("word ")
            };
            ("application/x-ndjson", Body::from_stream(futures::stream::iter(0..6).then(word)))
        }
        ("/slow-body", _) => ("application/json", Body::from_stream(late("{}"))),
        _ => ("text/plain", Body::from(sent)),
    };
    let headers = [
        (header::CONTENT_TYPE, format!("{kind}; charset=utf-8")),
        (header::CACHE_CONTROL, "no-store".to_owned()),
    ];
    (StatusCode::from_u16(number("status", 200) as u16).unwrap(), headers, body).into_response()
}
