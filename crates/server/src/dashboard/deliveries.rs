//! What GitHub has sent, and what came of it.

use askama::Template;
use axum::extract::Path;

use super::form::{Choice, Form};
use super::layout::Pager;
use super::visit::Visit;
use super::words::{self, Done};
use super::{Shown, projects};
use crate::accounts::{Scope, manifest};
use crate::api::deliveries::{self, DeliveryView};

#[derive(Template)]
#[template(path = "deliveries.html")]
struct List<'a> {
    visit: &'a Visit,
    filters: Form,
    repositories: Vec<Choice>,
    events: Vec<Choice>,
    bot_comments: [Choice; 2],
    deliveries: Vec<DeliveryView>,
    pager: Pager,
}

#[derive(Template)]
#[template(path = "delivery.html")]
struct One<'a> {
    visit: &'a Visit,
    delivery: &'a DeliveryView,
    payload: Option<String>,
}

pub(super) async fn list(mut visit: Visit) -> Shown {
    let mut filter: deliveries::Filter = visit.filter()?;
    // Each edit of our own comments comes back as an event.
    filter.bot_comments.get_or_insert(false);
    let page = deliveries::page(&visit.caller, &filter).await?;
    let events = manifest::EVENTS.iter().chain(&manifest::UNASKED_EVENTS);
    let list = List {
        filters: visit.filters(["repository", "pullRequest", "event", "botComments"]),
        bot_comments: [Choice::new("", "Hidden"), Choice::new("true", "Shown")],
        repositories: projects::choices(&visit, "All repositories").await?,
        events: Choice::optional("Any event", events.map(|name| Choice::plain(name))),
        pager: visit.pager("before", page.next),
        deliveries: page.items,
        visit: &visit,
    };
    visit.show("Deliveries", &list)
}

pub(super) async fn one(visit: Visit, Path(id): Path<String>) -> Shown {
    let delivery = deliveries::read(&visit.caller, &id).await?;
    let payload = delivery.payload.as_ref().map(|payload| format!("{payload:#}"));
    visit.show(&name(&delivery), &One { visit: &visit, delivery: &delivery, payload })
}

pub(super) async fn replay(visit: Visit, Path(id): Path<String>) -> Shown {
    visit.report(Done::Replayed, &path(&deliveries::replay(&visit.caller, &id).await?))
}

fn path(delivery: &DeliveryView) -> String {
    format!("deliveries/{}", words::segment(&delivery.id))
}

fn name(delivery: &DeliveryView) -> String {
    match &delivery.action {
        Some(action) => format!("{}.{action}", delivery.event),
        None => delivery.event.clone(),
    }
}
