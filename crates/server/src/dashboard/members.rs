//! A workspace's people.

use askama::Template;
use axum::extract::Path;

use super::Shown;
use super::form::{Choice, Form};
use super::layout::Pager;
use super::visit::Visit;
use super::words::{self, Done};
use crate::accounts::Role;
use crate::api::Problem;
use crate::api::members::{self, MemberView};

const PATH: &str = "settings/members";

#[derive(Template)]
#[template(path = "members.html")]
struct Page<'a> {
    visit: &'a Visit,
    form: Form,
    roles: [Choice; 3],
    members: Vec<MemberView>,
    pager: Pager,
}

pub(super) async fn page(visit: Visit) -> Shown {
    let (members, pager) = visit.page_of(members::read(&visit.caller).await?);
    let page = Page {
        form: visit.form("invite", [("login", ""), ("role", Role::Member.name())]),
        roles: Role::ALL.map(|role| Choice::new(role.name(), words::capitalized(role.name()))),
        visit: &visit,
        members,
        pager,
    };
    visit.show("Members", &page)
}

pub(super) async fn invite(visit: Visit) -> Shown {
    let invited = give_role(&visit, visit.sent.raw("login")).await;
    visit.conclude((invited, Done::Invited), (PATH, "invite"), page).await
}

pub(super) async fn change(visit: Visit, Path(login): Path<String>) -> Shown {
    let outcome = match visit.sent.given("remove") {
        Some(_) => (members::set_role(&visit.caller, &login, None).await, Done::Removed),
        None => (give_role(&visit, &login).await, Done::Saved),
    };
    visit.conclude(outcome, (PATH, ""), page).await
}

async fn give_role(visit: &Visit, login: &str) -> Result<(), Problem> {
    let role = Role::named(visit.sent.raw("role"))
        .ok_or_else(|| Problem::invalid("role", "Choose a role."))?;
    members::set_role(&visit.caller, login, Some(role)).await
}
