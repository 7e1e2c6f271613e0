use proofrun_fake_github::schemas::Schemas;
use serde_json::{Value, json};

use crate::support::{World, with};

#[track_caller]
fn assert_mismatch(outcome: anyhow::Result<()>, words: &str) {
    let error = outcome.unwrap_err().to_string();
    assert!(error.contains(words), "{error}");
}

#[tokio::test]
async fn a_request_that_only_the_schema_objects_to_is_a_violation() {
    let mut world = World::new().await;
    let narrowing = json!({ "permissions": { "checks": "admin" } });
    let answer = world.ask_for_token(narrowing).await;
    world.expect_violation(&answer, 422, "at `/permissions/checks`");
}

#[tokio::test]
async fn a_damaged_reply_is_noticed() {
    let world = World::new().await;
    let schemas = Schemas::fetched().unwrap();
    let pull = world.get("/pulls/1").await.json;
    let check = |status, body: &Value| schemas.check_reply("pulls/get", status, body);
    check(200, &pull).unwrap();
    check(200, &with(pull.clone(), json!({ "body": null }))).unwrap();

    assert_mismatch(check(201, &pull), "no schema at /responses/201");
    assert_mismatch(check(404, &json!({ "message": 1 })), "/message");
    let mut damaged = pull;
    damaged["head"]["repo"]["owner"]["id"] = Value::Null;
    assert_mismatch(check(200, &damaged), "/head/repo");
}

#[tokio::test]
async fn a_damaged_webhook_is_noticed() {
    let world = World::new().await;
    let delivery = world.pull.comment("ada", "Hello").await.unwrap();
    let mut payload: Value = serde_json::from_slice(&delivery.body).unwrap();
    payload["comment"].as_object_mut().unwrap().remove("body");
    let schemas = Schemas::fetched().unwrap();
    let outcome = schemas.check_webhook("issue_comment", &payload);
    assert_mismatch(outcome, "\"body\" is a required property");
}

#[test]
fn missing_schemas_name_the_script() {
    let empty = tempfile::tempdir().unwrap();
    let outcome = Schemas::open(empty.path()).map(drop);
    assert_mismatch(outcome, "Run scripts/fetch-github-schemas");
}
