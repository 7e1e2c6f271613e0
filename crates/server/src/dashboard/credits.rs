//! A month's use of credits, the ledger and the budget.

use askama::Template;
use chrono::{Months, NaiveDate};

use super::Shown;
use super::charts::{Bars, Columns, Mark};
use super::form::Form;
use super::layout::Pager;
use super::visit::Visit;
use super::words::{self, Done};
use crate::api::credits::{self, CreditsView, EntryView, Share};
use crate::api::input;

const MOST_PROJECTS: usize = 10;

#[derive(Template)]
#[template(path = "credits.html")]
struct Page<'a> {
    visit: &'a Visit,
    first: NaiveDate,
    is_this_month: bool,
    credits: &'a CreditsView,
    days: Columns,
    projects: Bars,
    kinds: Bars,
    budget: Form,
    ledger: Vec<EntryView>,
    pager: Pager,
}

pub(super) async fn page(visit: Visit) -> Shown {
    let first = credits::first_day(visit.query.given("month").as_deref())?;
    let credits = credits::read(&visit.caller, first).await?;
    let ledger =
        credits::ledger(&visit.caller, &input::pairs(&visit.query.without(&["month"]).encoded())?)
            .await?;
    let mark = |label: String, share: &Share| {
        Mark::new(label, share.credits, words::credits(&share.credits))
    };
    let days: Vec<Mark> = first
        .iter_days()
        .zip(&credits.days)
        .map(|(day, share)| mark(day.format("%-d %b").to_string(), share))
        .collect();
    let ends =
        [days.first(), days.last()].map(|day| day.map(|it| it.label.clone()).unwrap_or_default());
    let budget = credits.monthly_budget.map(|it| it.to_string()).unwrap_or_default();
    let page = Page {
        is_this_month: first == credits::first_day(None)?,
        days: Columns { title: "Credits used on each day", places: days.len(), marks: days, ends },
        projects: Bars(
            credits
                .projects
                .iter()
                .take(MOST_PROJECTS)
                .map(|it| mark(it.name.clone(), it))
                .collect(),
        ),
        kinds: Bars(credits.kinds.iter().map(|it| mark(kind(&it.name).to_owned(), it)).collect()),
        budget: visit.form("budget", [("monthlyBudget", &budget)]),
        pager: visit.pager("before", ledger.next),
        ledger: ledger.items,
        credits: &credits,
        visit: &visit,
        first,
    };
    visit.show("Credits", &page)
}

pub(super) async fn save_budget(visit: Visit) -> Shown {
    let saved = async {
        credits::set_budget(&visit.caller, visit.sent.number("monthlyBudget", "500")?).await
    }
    .await;
    visit.conclude((saved, Done::Saved), ("credits", "budget"), page).await
}

impl Page<'_> {
    fn month_before(&self) -> NaiveDate {
        self.first - Months::new(1)
    }

    fn month_after(&self) -> NaiveDate {
        self.first + Months::new(1)
    }

    fn left(&self) -> Option<f64> {
        self.credits
            .monthly_budget
            .map(|budget| (budget - self.credits.used - self.credits.reserved).max(0.0))
    }
}

fn kind(name: &str) -> &str {
    match name {
        "tests" => "Tests",
        "attribution" => "Finding whose fault a failure is",
        "compare" => "Comparing builds",
        "model" => "The model",
        "agent" => "Reviews and conversations",
        other => other,
    }
}
