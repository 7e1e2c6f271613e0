//! The style, the script and the icon, which are built into the binary.

use std::sync::LazyLock;

use axum::extract::Path;
use axum::http::header;
use axum::response::IntoResponse;

use super::Shown;
use crate::api::Problem;
use crate::ids;

const FILES: [(&str, &str, &str); 3] = [
    ("dashboard.css", "text/css; charset=utf-8", include_str!("../../assets/dashboard.css")),
    ("dashboard.js", "text/javascript; charset=utf-8", include_str!("../../assets/dashboard.js")),
    ("icon.svg", "image/svg+xml", include_str!("../../assets/icon.svg")),
];

/// It is part of each file's address, so a browser can keep the file for good.
pub(super) static VERSION: LazyLock<String> =
    LazyLock::new(|| ids::hash(&FILES.map(|(.., content)| content).concat())[..10].to_owned());

pub(super) async fn serve(Path(name): Path<String>) -> Shown {
    let found = FILES.into_iter().find(|(own, ..)| *own == name);
    let (_, kind, content) =
        found.ok_or_else(|| Problem::not_found("name", "There is no such file."))?;
    let headers = [
        (header::CONTENT_TYPE, kind),
        (header::CACHE_CONTROL, "public, max-age=31536000, immutable"),
    ];
    Ok((headers, content).into_response())
}
