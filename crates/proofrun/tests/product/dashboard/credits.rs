//! The ledger and the budget.

use serde_json::{Value, json};

use super::administrator;
use crate::conversation::{
    ADMIN_KEY, Conversation, Database, WRITER, assert_says, on_both_databases,
};

on_both_databases!(the_ledger_adds_up_and_a_spent_budget_refuses_new_work);

fn sum(list: &Value) -> f64 {
    list.as_array().unwrap().iter().map(|it| it["credits"].as_f64().unwrap()).sum()
}

async fn the_ledger_adds_up_and_a_spent_budget_refuses_new_work(database: Database) {
    let mut conversation = Conversation::start_on(database).await;
    let owner = administrator(&conversation).await;
    conversation.ask("@proofrun test Smoke on staging").await;
    let get = async |path: &str| conversation.admin(&format!("GET {path}"), Value::Null).await;
    let (credits, ledger, requests) =
        (get("/credits").await, get("/credits/ledger").await, get("/requests").await);
    let used = credits["used"].as_f64().unwrap();
    assert!(used > 0.0);
    for list in [
        &credits["days"],
        &credits["projects"],
        &credits["kinds"],
        &ledger["entries"],
        &requests["requests"],
    ] {
        assert!((sum(list) - used).abs() < 1e-5, "{list} against {used}");
    }

    owner.post("/credits/budget", &[("monthlyBudget", &used.to_string())]).await.expect(303);
    assert_says!(owner.read("/credits").await, "The budget is used up");
    assert_says!(
        conversation.ask("@proofrun test Signup on staging").await.body,
        "Nothing ran.",
        "monthly budget",
        "An administrator can raise it"
    );
    let new = json!({ "repository": "acme/shop", "request": "test Signup on staging" });
    assert_eq!(conversation.api(ADMIN_KEY, "POST /requests", new).await.0, 402);
    let form =
        [("repository", "acme/shop"), ("planIds", "Signup"), ("environmentSlugs", "staging")];
    assert_says!(
        owner.post("/requests/new", &form).await.expect(402),
        "monthly budget",
        "value=\"Signup\" selected"
    );
    assert_says!(conversation.ask("@proofrun help").await.body, "Runs the default");
    assert_eq!(conversation.app.visits("/signup"), 1);

    owner.post("/credits/budget", &[("monthlyBudget", " ")]).await.expect(303);
    assert_says!(conversation.ask("@proofrun test Signup on staging").await.body, "1 passed of 1");
    // Its one earlier run is now what the estimate comes from.
    let get = async |path: &str| conversation.admin(&format!("GET {path}"), Value::Null).await;
    let estimate = get("/requests").await["requests"][0]["estimatedCredits"].as_f64().unwrap();
    let took = requests["requests"][0]["runs"][0]["scenarios"][0]["durationMs"].as_f64().unwrap();
    assert!((estimate - took / 60_000.0).abs() < 1e-6, "{estimate} after {took} ms");
    conversation.end().await;
}

#[tokio::test]
async fn a_push_that_the_budget_refuses_fails_its_check_until_it_is_rerun() {
    let mut conversation = Conversation::start().await;
    conversation.configure("on:\n  pull_request: { run: Quick, target: staging }\n").await;
    conversation.admin("PUT /credits/budget", json!({ "monthlyBudget": 0 })).await;
    conversation.push("change", "app.txt", Some("again")).await;
    assert_says!(conversation.answer().await.body, "monthly budget");
    assert_eq!((conversation.conclusion().as_str(), conversation.app.visits("/")), ("failure", 0));

    conversation.admin("PUT /credits/budget", json!({ "monthlyBudget": 5 })).await;
    conversation
        .repository
        .press(WRITER, conversation.gate().id, Some("Rerun failed"))
        .await
        .unwrap();
    conversation.answer().await;
    assert_eq!(conversation.conclusion(), "success");
    conversation.end().await;
}

#[tokio::test]
async fn a_push_may_use_the_credits_of_the_run_that_it_cancels() {
    let mut conversation = Conversation::start().await;
    conversation.configure("on:\n  pull_request: { run: Held, target: staging }\n").await;
    // Its two steps are estimated at a second, which is 0.017 credits.
    conversation.admin("PUT /credits/budget", json!({ "monthlyBudget": 0.03 })).await;
    for visit in 1..=2 {
        conversation.push("change", "app.txt", Some(&visit.to_string())).await;
        conversation.app.wait_for_visit("/held", visit).await;
    }
    conversation.app.release();
    conversation.new_answers::<2>().await;
    assert_eq!(conversation.conclusion(), "success");
    conversation.end().await;
}
