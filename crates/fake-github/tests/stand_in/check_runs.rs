use serde_json::{Value, json};

use crate::support::{World, column, with};

fn new_run(world: &World, fields: Value) -> Value {
    with(json!({ "name": "QA", "head_sha": world.head }), fields)
}

/// Creates a run and returns its path.
async fn create(world: &World, fields: Value) -> String {
    let answer = world.post("/check-runs", new_run(world, fields)).await;
    assert_eq!(answer.status, 201, "{}", answer.text);
    format!("/check-runs/{}", answer.json["id"])
}

fn output(fields: Value) -> Value {
    json!({ "output": with(json!({ "title": "Title", "summary": "Summary" }), fields) })
}

fn annotations(count: usize, fields: Value) -> Value {
    let annotation = json!({
        "path": "a.md", "start_line": 1, "end_line": 2,
        "annotation_level": "failure", "message": "No",
    });
    output(json!({ "annotations": vec![with(annotation, fields); count] }))
}

fn buttons(count: usize, fields: Value) -> Value {
    let button = json!({ "label": "Rerun", "description": "Again", "identifier": "rerun" });
    json!({ "actions": vec![with(button, fields); count] })
}

#[tokio::test]
async fn a_run_moves_to_its_conclusion_and_does_not_reopen() {
    let mut world = World::new().await;
    let path = create(&world, json!({ "external_id": "run_1" })).await;
    for update in [
        json!({ "status": "in_progress" }),
        json!({ "status": "in_progress", "details_url": "https://example.com/run" }),
        with(output(json!({})), json!({ "conclusion": "failure" })),
        buttons(3, json!({ "label": "é".repeat(20) })),
    ] {
        assert_eq!(world.patch(&path, update).await.status, 200);
    }
    let answer = world.patch(&path, json!({ "status": "in_progress" })).await;
    world.expect_violation(&answer, 200, "does not reopen");
    assert_eq!(column(&answer.json["pull_requests"], "number"), json!([1]));

    let run = world.repo.check_runs().remove(0);
    assert_eq!(run.statuses, ["queued", "in_progress", "completed"]);
    assert_eq!(run.conclusion.as_deref(), Some("failure"));
    assert_eq!(run.title.as_deref(), Some("Title"));
    assert_eq!(run.external_id.as_deref(), Some("run_1"));
    assert_eq!(run.details_url.as_deref(), Some("https://example.com/run"));
}

#[tokio::test]
async fn each_rule_refuses_both_creating_and_updating() {
    let mut world = World::new().await;
    let path = create(&world, json!({})).await;
    let long = |length| "x".repeat(length);
    for (fields, words) in [
        (json!({ "status": "completed" }), "conclusion is required"),
        (json!({ "completed_at": "2026-01-01T00:00:00Z" }), "conclusion is"),
        (json!({ "status": "pending" }), "status must be one of"),
        (json!({ "conclusion": "stale" }), "conclusion must be one of"),
        (json!({ "conclusion": null }), "conclusion is null"),
        (json!({ "name": "" }), "name cannot be blank"),
        (json!({ "detail_url": "" }), "unknown field `detail_url`"),
        (json!({ "details_url": "/runs/1" }), "http(s) URL"),
        (json!({ "started_at": "today" }), "Invalid request"),
        (json!({ "output": { "summary": "A" } }), "missing field `title`"),
        (json!({ "output": { "title": "A" } }), "missing field `summary`"),
        (output(json!({ "text": null })), "text is null"),
        (output(json!({ "summary": "é".repeat(32_768) })), "65535 bytes"),
        (output(json!({ "text": long(65_536) })), "65535 bytes"),
        (annotations(51, json!({})), "50 per request"),
        (annotations(1, json!({ "title": long(256) })), "255 characters"),
        (annotations(1, json!({ "message": long(65_537) })), "65536 bytes"),
        (annotations(1, json!({ "start_column": 1 })), "single line"),
        (annotations(1, json!({ "start_line": 3 })), "from 1 to end_line"),
        (annotations(1, json!({ "annotation_level": "x" })), "one of"),
        (buttons(4, json!({})), "3 buttons"),
        (buttons(1, json!({ "label": long(21) })), "label allows 20"),
        (buttons(1, json!({ "identifier": long(21) })), "allows 20"),
        (buttons(1, json!({ "description": long(41) })), "allows 40"),
    ] {
        let answer = world.patch(&path, fields.clone()).await;
        world.expect_violation(&answer, 422, words);
        let answer = world.post("/check-runs", new_run(&world, fields)).await;
        world.expect_violation(&answer, 422, words);
    }
    assert_eq!(world.repo.check_runs().len(), 1);
}

#[tokio::test]
async fn a_run_needs_a_name_and_a_real_commit() {
    let mut world = World::new().await;
    for (fields, words) in [
        (json!({ "head_sha": world.head }), "name is required"),
        (json!({ "name": "QA", "head_sha": "main" }), "full SHA"),
        (json!({ "name": "QA", "head_sha": "1".repeat(40) }), "No commit"),
    ] {
        let answer = world.post("/check-runs", fields).await;
        world.expect_violation(&answer, 422, words);
    }
    assert_eq!(world.patch("/check-runs/1", json!({})).await.status, 404);
}

#[tokio::test]
async fn annotations_append() {
    let world = World::new().await;
    let path = create(&world, annotations(50, json!({}))).await;
    let answer = world.patch(&path, annotations(50, json!({}))).await;
    assert_eq!(answer.json["output"]["annotations_count"], 100);
}

#[tokio::test]
async fn listing_shows_the_latest_of_each_name_unless_asked_for_all() {
    let world = World::new().await;
    for (name, id) in [("QA", "a"), ("Lint", "b"), ("QA", "c")] {
        create(&world, json!({ "name": name, "external_id": id })).await;
    }
    let own_app = format!("app_id={}", world.github.app().id);
    for (query, ids, total) in [
        ("", json!(["c", "b"]), 2),
        (&own_app, json!(["c", "b"]), 2),
        ("app_id=1", json!([]), 0),
        ("status=completed", json!([]), 0),
        ("filter=all&check_name=QA", json!(["c", "a"]), 2),
        ("filter=all&per_page=2&page=2", json!(["a"]), 3),
    ] {
        let path = format!("/commits/fix/cart/check-runs?{query}");
        let list = world.get(&path).await.json;
        assert_eq!(column(&list["check_runs"], "external_id"), ids, "{query}");
        assert_eq!(list["total_count"], total);
    }
    let on_main = world.get("/commits/main/check-runs").await.json;
    assert_eq!(on_main["total_count"], 0);
}
