//! The workspace's model.

use askama::Template;

use super::Shown;
use super::form::Form;
use super::visit::Visit;
use super::words::Done;
use crate::api::model::{self, ModelView, NewModel};

const PATH: &str = "settings/model";

#[derive(Template)]
#[template(path = "model.html")]
struct Page<'a> {
    visit: &'a Visit,
    stored: &'a ModelView,
    form: Form,
}

pub(super) async fn page(visit: Visit) -> Shown {
    let stored = model::read(&visit.caller).await?;
    let [model, url] = [&stored.model, &stored.url].map(|it| it.as_deref().unwrap_or_default());
    let form = visit.form("model", [("model", model), ("url", url), ("key", "")]);
    visit.show("Model", &Page { visit: &visit, stored: &stored, form })
}

pub(super) async fn save(visit: Visit) -> Shown {
    let new = NewModel {
        model: visit.sent.raw("model").to_owned(),
        url: visit.sent.given("url"),
        key: visit.sent.given("key"),
    };
    let saved = model::replace(&visit.caller, Some(new)).await;
    visit.conclude((saved, Done::Saved), (PATH, "model"), page).await
}

pub(super) async fn remove(visit: Visit) -> Shown {
    let removed = model::replace(&visit.caller, None).await;
    visit.conclude((removed, Done::Removed), (PATH, ""), page).await
}
