//! Two builds of an app of one file, and what `compare` finds between them.

use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::time::Duration;

use axum::http::StatusCode;
use axum::response::Html;
use axum::routing::get;

use crate::{folder_with, outcome};

/// `/store` keeps lines for all visitors, `/turn` counts up, and `/gone` is not found.
pub(crate) async fn serve(page: &str, edits: &[(&str, &str)]) -> String {
    serve_lagging(page, edits, Duration::ZERO).await
}

/// Once it has a line, `/store` waits up to `lag` for another before it answers.
pub(crate) async fn serve_lagging(page: &str, edits: &[(&str, &str)], lag: Duration) -> String {
    let page = edits.iter().fold(page.to_owned(), |page, (old, new)| {
        assert_eq!(page.matches(old).count(), 1, "{old}");
        page.replace(old, new)
    });
    let (written, read) = tokio::sync::watch::channel(String::new());
    let lines = async move || {
        let mut read = read.clone();
        if !read.borrow_and_update().is_empty() {
            let _ = tokio::time::timeout(lag, read.changed()).await;
        }
        read.borrow().clone()
    };
    let store = get(lines)
        .post(async move |line: String| written.send_modify(|all| *all += &format!("{line}\n")));
    let visits = Arc::new(AtomicUsize::new(0));
    let visits = get(async move || visits.fetch_add(1, Ordering::Relaxed).to_string());
    let routes = axum::Router::new()
        .route("/store", store.clone())
        .route("/store/{part}", store)
        .route("/gone", get(async || StatusCode::NOT_FOUND))
        .route("/turn", visits);
    listen(routes.fallback(async move || Html(page))).await
}

pub(crate) async fn listen(routes: axum::Router) -> String {
    let listener = tokio::net::TcpListener::bind("127.0.0.1:0").await.unwrap();
    let url = format!("http://{}", listener.local_addr().unwrap());
    tokio::spawn(axum::serve(listener, routes).into_future());
    url
}

pub(crate) async fn assert_finds(page: &str, edits: &[(&str, &str)], expected: &[&str]) {
    assert_eq!(titles_of_findings(page, edits).await, expected);
}

pub(crate) async fn titles_of_findings(page: &str, edits: &[(&str, &str)]) -> Vec<String> {
    titles_between(&serve(page, &[]).await, &serve(page, edits).await, &[]).await
}

/// With the text of all the findings' cases.
pub(crate) async fn titles_and_cases(page: &str, edits: &[(&str, &str)]) -> (Vec<String>, String) {
    let (titles, cases) =
        findings_between(&serve(page, &[]).await, &serve(page, edits).await, &[]).await;
    (titles, cases.concat())
}

/// The titles, once each case has passed on a fresh base and failed on a fresh head.
pub(crate) async fn titles_of_cases_that_hold(page: &str, edits: &[(&str, &str)]) -> Vec<String> {
    let (titles, cases) =
        findings_between(&serve(page, &[]).await, &serve(page, edits).await, &[]).await;
    for case in cases {
        let folder = folder_with(&[("qa/found.md", &case)]);
        for (url, expected) in [(serve(page, &[]).await, 0), (serve(page, edits).await, 1)] {
            let (exit, text, _) = outcome(folder.path(), &["run", "--url", &url]).await;
            assert_eq!(exit, expected, "{case}{text}");
        }
    }
    titles
}

pub(crate) async fn titles_between(base: &str, head: &str, options: &[&str]) -> Vec<String> {
    findings_between(base, head, options).await.0
}

async fn findings_between(base: &str, head: &str, options: &[&str]) -> (Vec<String>, Vec<String>) {
    let folder =
        folder_with(&[("qa/flows/enter.md", "# Enter\n- Go to /desk\n- Expect \"Desk\"\n")]);
    let arguments = ["compare", "--base-url", base, "--url", head, "--interact", "--budget", "600"];
    let (exit, text, results) = outcome(folder.path(), &[&arguments, options].concat()).await;
    println!("{text}");
    assert!(exit <= 1, "a comparison that breaks off has no findings either");
    let findings = results["findings"].as_array().unwrap().iter();
    let paths = findings.clone().map(|it| folder.path().join(it["case"].as_str().unwrap()));
    let cases = paths.map(|path| std::fs::read_to_string(path).unwrap()).collect();
    let mut titles: Vec<_> = findings.map(|it| it["title"].as_str().unwrap().to_owned()).collect();
    titles.sort();
    (titles, cases)
}
