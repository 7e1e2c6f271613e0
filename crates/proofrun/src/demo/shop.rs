//! The sample shop: its repository, and a site that serves one branch of it.

use anyhow::Result;
use axum::Router;
use axum::http::header::CONTENT_TYPE;
use axum::routing::get;
use tokio::net::TcpListener;

macro_rules! sample {
    ($path:literal) => {
        ($path, include_str!(concat!("../../demo/", $path)))
    };
}

/// The main branch, without its settings.
pub(super) const FILES: [(&str, &str); 7] = [
    sample!("shop/delivery.html"),
    sample!("shop/index.html"),
    sample!("shop/shop.js"),
    sample!("shop/cart.js"),
    sample!("qa/browsing.md"),
    sample!("qa/checkout.md"),
    sample!("qa/flows/add-to-cart.md"),
];

/// What the pull request changes. It forgets the quantity, and drops a constant that another page needs.
pub(super) const CHANGE: (&str, &str) =
    ("shop/cart.js", include_str!("../../demo/cart-with-bug.js"));

pub(super) fn settings(staging_url: &str, main_url: &str) -> String {
    include_str!("../../demo/proofrun.yml")
        .replace("STAGING_URL", staging_url)
        .replace("MAIN_URL", main_url)
}

/// Serves the shop with `change` applied, for as long as the process lives. Gives its address.
pub(super) async fn deploy(change: Option<(&str, &'static str)>) -> Result<String> {
    let mut routes = Router::new();
    for (path, original) in FILES {
        let Some(name) = path.strip_prefix("shop/") else { continue };
        let content =
            change.filter(|(changed, _)| *changed == path).map_or(original, |(_, content)| content);
        let route = format!("/{}", name.trim_end_matches("index.html"));
        let kind = if name.ends_with(".html") { "text/html" } else { "text/javascript" };
        routes = routes.route(&route, get(([(CONTENT_TYPE, kind)], content)));
    }
    let listener = TcpListener::bind("127.0.0.1:0").await?;
    let url = format!("http://{}", listener.local_addr()?);
    tokio::spawn(axum::serve(listener, routes).into_future());
    Ok(url)
}
