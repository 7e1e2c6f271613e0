//! The REST API.

use serde_json::{Value, json};

use crate::conversation::{ADMIN_KEY, Conversation, Database, assert_says, on_both_databases};

on_both_databases!(
    racing_calls_with_one_idempotency_key_make_one_request,
    requests_are_followed_listed_and_cancelled,
    keys_have_scopes_and_may_be_bound_to_a_project,
    defaults_count_in_their_order
);

const NOTHING: Value = Value::Null;

fn for_shop(fields: Value) -> Value {
    let mut body = json!({ "repository": "acme/shop" });
    body.as_object_mut().unwrap().extend(fields.as_object().unwrap().clone());
    body
}

/// Starts a request, and gives it once it has finished.
pub(crate) async fn run(talk: &Conversation, fields: Value) -> Value {
    let accepted = talk.admin("POST /requests", for_shop(fields)).await;
    talk.wait_until_idle().await;
    talk.admin(&format!("GET /requests/{}", accepted["requestId"].as_str().unwrap()), NOTHING).await
}

async fn racing_calls_with_one_idempotency_key_make_one_request(database: Database) {
    let mut talk = Conversation::start_on(database).await;
    let post = async |body: Value| {
        let response = talk
            .call(ADMIN_KEY, "POST /requests", body)
            .header("Idempotency-Key", "once")
            .send()
            .await
            .unwrap();
        (response.status().as_u16(), response.json::<Value>().await.unwrap())
    };
    let body = for_shop(json!({ "pullRequest": 1, "request": "test Signup on staging" }));
    let answers = futures::future::join_all((0..10).map(|_| post(body.clone()))).await;
    let id = answers[0].1["requestId"].as_str().unwrap();
    assert!(id.starts_with("req_"));
    assert_eq!(answers, vec![(202, json!({ "requestId": id, "status": "queued" })); 10]);
    let reordered =
        json!({ "request": "test Signup on staging", "pullRequest": 1, "repository": "acme/shop" });
    assert_eq!(post(reordered).await, answers[0]);
    let (status, conflict) =
        post(for_shop(json!({ "pullRequest": 1, "request": "test Smoke on staging" }))).await;
    assert_eq!((status, &conflict["field"]), (409, &json!("Idempotency-Key")));

    assert_says!(talk.answer().await.body, "1 passed of 1", "through the API");
    assert_eq!(
        (talk.check().conclusion.unwrap().as_str(), talk.app.visits("/signup")),
        ("success", 1)
    );
    talk.end().await;
}

async fn requests_are_followed_listed_and_cancelled(database: Database) {
    let talk = Conversation::start_on(database).await;
    let lists = json!({ "ref": "change", "planIds": ["smoke"], "environmentSlugs": ["staging"], "platforms": ["chrome"] });
    let request = run(&talk, lists).await;
    assert_eq!((&request["status"], &request["commit"]), (&json!("failed"), &json!(talk.head)));
    assert!(request["credits"].as_f64().unwrap() > 0.0);
    let failed = &request["runs"][1];
    assert_eq!(
        (&failed["case"], &failed["scenarios"][0]["failedStep"]["line"]),
        (&json!("Checkout"), &json!(5))
    );
    assert_says!(
        talk.follow(failed["evidenceUrl"].as_str().unwrap()).await.text().await.unwrap(),
        "Could not find"
    );
    let by_commit =
        run(&talk, json!({ "ref": talk.head, "planIds": ["Signup"], "urls": [talk.app.url] }))
            .await;
    assert_eq!(by_commit["status"], "passed");

    let held = talk
        .admin("POST /requests", for_shop(json!({ "request": "@proofrun test Held on staging" })))
        .await;
    let path = format!("/requests/{}", held["requestId"].as_str().unwrap());
    talk.app.wait_for_visit("/held", 1).await;
    assert_eq!(talk.admin(&format!("GET {path}"), NOTHING).await["status"], "running");
    assert_eq!(talk.admin(&format!("POST {path}/cancel"), NOTHING).await["cancelled"], 1);
    talk.wait_until_idle().await;

    let statuses = |page: &Value| {
        page["requests"]
            .as_array()
            .unwrap()
            .iter()
            .map(|it| it["status"].clone())
            .collect::<Value>()
    };
    let first = talk.admin("GET /requests?limit=2", NOTHING).await;
    let second = talk
        .admin(
            &format!("GET /requests?limit=2&before={}", first["next"].as_str().unwrap()),
            NOTHING,
        )
        .await;
    assert_eq!(
        (statuses(&first), statuses(&second), &second["next"]),
        (json!(["cancelled", "passed"]), json!(["failed"]), &NOTHING)
    );
    assert_eq!(statuses(&talk.admin("GET /requests?pullRequest=1", NOTHING).await), json!([]));
    assert!(talk.repository.check_runs().is_empty(), "only a pull request gets a check");
    talk.end().await;
}

async fn keys_have_scopes_and_may_be_bound_to_a_project(database: Database) {
    let talk = Conversation::start_on(database).await;
    talk.github
        .create_repository(
            "acme/blog",
            &[("qa/a.md", "- Send GET /\n- Expect the status to be 200")],
        )
        .await
        .unwrap();
    let new = json!({ "name": "CI", "scopes": ["runs:read", "runs:write", "keys:write", "secrets:write", "secrets:read"], "repository": "acme/blog" });
    let made = talk.admin("POST /keys", new).await;
    let key = made["key"].as_str().unwrap();
    let stored: Vec<String> = sqlx::query_scalar("SELECT hash FROM api_keys")
        .fetch_all(&mut talk.database().await)
        .await
        .unwrap();
    assert!(
        !(stored.concat() + &talk.admin("GET /keys", NOTHING).await.to_string())
            .contains(&key[4..])
    );

    let of_shop = run(&talk, json!({ "request": "test Signup on staging" })).await;
    let of_shop = format!("/requests/{}", of_shop["requestId"].as_str().unwrap());
    let secret = json!({ "value": "v", "origins": ["a.example"] });
    talk.admin("PUT /secrets/SHARED", secret.clone()).await;
    for (line, body, expected) in [
        (
            "POST /requests",
            json!({ "repository": "acme/blog", "planIds": ["all"], "urls": [talk.app.url] }),
            202,
        ),
        ("POST /requests", for_shop(json!({ "request": "test Signup on staging" })), 403),
        (&format!("GET {of_shop}"), NOTHING, 404),
        (&format!("POST {of_shop}/cancel"), NOTHING, 404),
        ("GET /defaults", NOTHING, 403),
        ("POST /keys", json!({ "name": "wider", "scopes": ["defaults:write"] }), 403),
        ("PUT /secrets/A", for_shop(secret.clone()), 403),
        ("DELETE /secrets/SHARED", NOTHING, 404),
    ] {
        assert_eq!(talk.api(key, line, body).await.0, expected, "{line}");
    }
    assert_eq!(
        talk.api(key, "GET /requests", NOTHING).await.1["requests"].as_array().unwrap().len(),
        1
    );
    assert_eq!(talk.api(key, "GET /secrets", NOTHING).await.1["secrets"], json!([]));
    assert_eq!(
        talk.api(key, "POST /keys", json!({ "name": "child", "scopes": ["runs:read"] })).await.1["repository"],
        "acme/blog"
    );
    talk.admin(&format!("DELETE /keys/{}", made["id"].as_str().unwrap()), NOTHING).await;
    assert_eq!(talk.api(key, "GET /requests", NOTHING).await.0, 401);
    talk.end().await;
}

async fn defaults_count_in_their_order(database: Database) {
    let talk = Conversation::start_on(database).await;
    talk.configure("  beta: { url: APP }\n  edge: { url: APP }").await;
    let command = async || run(&talk, json!({})).await["command"].as_str().unwrap().to_owned();
    talk.admin("PUT /defaults", json!({ "plan": "Quick", "environment": "beta" })).await;
    assert_eq!(command().await, r#"test plan "Quick" on beta"#);
    talk.admin("PUT /defaults", for_shop(json!({ "case": "Signup", "environment": "edge" }))).await;
    assert_eq!(command().await, r#"test case "Signup" on edge"#);
    talk.configure("  edge: { url: APP }\ndefault: { environment: staging }").await;
    assert_eq!(command().await, r#"test case "Signup" on staging"#);
    assert_eq!(talk.admin("GET /defaults", NOTHING).await["environment"], "beta");
    talk.end().await;
}

#[tokio::test]
async fn every_route_in_the_document_wants_a_key_and_a_scope() {
    let talk = Conversation::start().await;
    let (_, document) = talk.api("", "GET /openapi.json", NOTHING).await;
    let mut lines = Vec::new();
    for (path, operations) in document["paths"].as_object().unwrap() {
        for (method, operation) in operations.as_object().unwrap() {
            let line =
                format!("{} {}", method.to_uppercase(), path.strip_prefix("/api/v1").unwrap());
            let scope = operation["description"].as_str().unwrap().split('`').nth(1).unwrap();
            let mut others =
                document["components"]["schemas"]["Scope"]["enum"].as_array().unwrap().clone();
            // An agent's scope stands alone, and has a walk of its own.
            others.retain(|other| other != scope && other != "executions:report");
            let key = talk.admin("POST /keys", json!({ "name": "others", "scopes": others })).await;
            for (key, status) in [("", 401), ("wrong", 401), (key["key"].as_str().unwrap(), 403)] {
                let answer = talk.api(key, &line, json!("no object")).await;
                assert_eq!((answer.0, answer.1["error"].is_string()), (status, true), "{line}");
            }
            lines.push(format!("{line} {scope}"));
        }
    }
    insta::assert_snapshot!(lines.join("\n"));
    for reference in document.to_string().split("\"$ref\":\"#").skip(1) {
        assert!(document.pointer(reference.split('"').next().unwrap()).is_some(), "{reference}");
    }
    talk.end().await;
}

#[tokio::test]
async fn errors_are_json_and_name_the_field() {
    let talk = Conversation::start().await;
    talk.github.create_repository("others/shop", &[("a", "a")]).await.unwrap();
    let post = "POST /requests";
    for (line, body, status, field) in [
        (post, json!([]), 400, "body"),
        (post, json!({}), 422, "repository"),
        (post, json!({ "repository": "shop" }), 422, "repository"),
        (post, json!({ "repository": "acme/none" }), 404, "repository"),
        (post, json!({ "repository": "others/shop" }), 404, "repository"),
        (post, for_shop(json!({ "pullRequest": "1" })), 422, "pullRequest"),
        (post, for_shop(json!({ "pullRequest": 9 })), 404, "pullRequest"),
        (post, for_shop(json!({ "pullRequest": 1, "ref": "main" })), 422, "ref"),
        (post, for_shop(json!({ "pullRequest": 1, "commit": "0".repeat(40) })), 409, "commit"),
        (post, for_shop(json!({ "ref": "gone" })), 404, "ref"),
        (post, for_shop(json!({ "planId": "Smoke" })), 422, "planId"),
        (post, for_shop(json!({ "planIds": [1] })), 422, "planIds"),
        (post, for_shop(json!({ "planIds": ["Smoek"] })), 422, "planIds"),
        (post, for_shop(json!({ "environmentSlugs": ["staging"] })), 422, "planIds"),
        (post, for_shop(json!({ "planIds": ["Smoke"] })), 422, "environmentSlugs"),
        (
            post,
            for_shop(json!({ "planIds": ["Smoke"], "urls": ["ftp://files.example"] })),
            422,
            "urls",
        ),
        (post, for_shop(json!({ "platforms": ["tv"] })), 422, "platforms"),
        (post, for_shop(json!({ "request": "thanks" })), 422, "request"),
        (post, for_shop(json!({ "request": "test Smoke", "planIds": ["Smoke"] })), 422, "request"),
        (post, for_shop(json!({ "request": "x".repeat(300_000) })), 413, ""),
        ("GET /requests?limit=0", NOTHING, 422, "limit"),
        ("GET /requests?pullRequest=x", NOTHING, 422, "pullRequest"),
        ("GET /requests/req_%00", NOTHING, 404, "id"),
        ("PUT /secrets/A", json!({ "value": "v" }), 422, "origins"),
        ("PUT /secrets/A", json!({ "value": "v", "origins": ["*.com"] }), 422, "origins"),
        ("PUT /secrets/A-B", json!({ "value": "v", "origins": ["a.example"] }), 422, "name"),
        ("POST /keys", json!({ "name": "a", "scopes": ["runs:all"] }), 422, "scopes"),
        ("PUT /defaults", json!({ "environment": "eu-prod" }), 422, "environment"),
        ("PATCH /requests", NOTHING, 405, ""),
        ("GET /nothing", NOTHING, 404, ""),
    ] {
        let (found, answer) = talk.api(ADMIN_KEY, line, body).await;
        assert_eq!(
            (found, answer["field"].as_str().unwrap_or_default()),
            (status, field),
            "{line}: {answer}"
        );
        assert!(answer["error"].is_string(), "{line}");
    }
    assert_eq!(talk.admin("GET /requests", NOTHING).await["requests"], json!([]));
    talk.end().await;
}

#[tokio::test]
async fn a_key_past_its_calls_is_told_to_wait_and_holds_up_no_other() {
    let talk = Conversation::start_with(&[("PROOFRUN_MAX_CALLS", "3")]).await;
    let made = talk.admin("POST /keys", json!({ "name": "loop", "scopes": ["runs:write"] })).await;
    let key = made["key"].as_str().unwrap();
    for _ in 0..3 {
        assert_eq!(talk.api(key, "POST /requests", json!({})).await.0, 422);
    }
    let smoke = for_shop(json!({ "request": "test Smoke on staging" }));
    let refused = talk.call(key, "POST /requests", smoke).send().await.unwrap();
    assert_eq!(refused.status(), 429);
    let wait: u64 = refused.headers()["retry-after"].to_str().unwrap().parse().unwrap();
    assert!((1..=60).contains(&wait), "{wait}");
    assert_says!(refused.text().await.unwrap(), "3 calls a minute", "PROOFRUN_MAX_CALLS");
    assert_eq!(talk.admin("GET /requests", NOTHING).await["requests"], json!([]));
    talk.end().await;
}
