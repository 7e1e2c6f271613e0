use std::time::Duration;

use reqwest::Method;
use serde_json::json;

use crate::support::{World, send};

#[tokio::test]
async fn the_app_posts_and_patches_as_a_bot() {
    let world = World::new().await;
    let posted = world.say("Queued").await;
    assert_eq!(posted.status, 201);
    assert_eq!(posted.json["user"]["login"], "proofrun-demo[bot]");
    assert_eq!(posted.json["user"]["type"], "Bot");
    let app = &posted.json["performed_via_github_app"];
    assert_eq!(app["id"], world.github.app().id);

    let path = format!("/issues/comments/{}", posted.json["id"]);
    world.patch(&path, json!({ "body": "Passed" })).await;
    assert_eq!(world.get(&path).await.json["body"], "Passed");
    let comment = world.pull.comments().remove(0);
    assert!(comment.by_app);
    assert_eq!(comment.versions, ["Queued", "Passed"]);

    world.pull.delete_comment(comment.id);
    let answer = world.patch(&path, json!({ "body": "Gone" })).await;
    assert_eq!(answer.status, 404);
}

#[tokio::test]
async fn editing_someone_elses_comment_works_but_is_a_violation() {
    let mut world = World::new().await;
    world.pull.comment_unannounced("eve", "<!-- marker -->");
    let path = format!("/issues/comments/{}", world.pull.comments()[0].id);
    let answer = world.patch(&path, json!({ "body": "Mine" })).await;
    world.expect_violation(&answer, 200, "a comment by eve");
    assert!(answer.json["performed_via_github_app"].is_null());
}

#[tokio::test]
async fn a_bad_body_is_refused() {
    let mut world = World::new().await;
    assert_eq!(world.say(&"é".repeat(65_536)).await.status, 201);
    for (body, words) in [
        (json!({ "body": "x".repeat(65_537) }), "maximum is 65536"),
        (json!({ "body": " \n" }), "blank"),
        (json!({ "body": null }), "is null"),
        (json!({ "body": "Hi", "bdoy": "Hi" }), "unknown field `bdoy`"),
        (json!({}), "missing field `body`"),
    ] {
        let answer = world.post("/issues/1/comments", body).await;
        world.expect_violation(&answer, 422, words);
    }
    let answer = send(world.in_repo(Method::POST, "/issues/1/comments").body("{")).await;
    world.expect_violation(&answer, 400, "Problems parsing JSON");
    assert_eq!(world.pull.comments().len(), 1);
}

#[tokio::test]
async fn a_long_thread_comes_in_pages() {
    let world = World::new().await;
    assert!(!world.get("/issues/1/comments").await.headers.contains_key("link"));
    for number in 0..205 {
        world.pull.comment_unannounced("ada", &number.to_string());
    }
    let first = world.get("/issues/1/comments").await.json;
    assert_eq!(first.as_array().unwrap().len(), 30);

    let second = world.get("/issues/1/comments?per_page=500&page=2").await;
    assert_eq!(second.json[0]["body"], "100");
    let url = format!("{}/repos/acme/shop/issues/1/comments", world.github.api_url());
    let links = [(1, "prev"), (3, "next"), (3, "last"), (1, "first")]
        .map(|(page, name)| format!("<{url}?per_page=500&page={page}>; rel=\"{name}\""));
    assert_eq!(second.header("link"), links.join(", "));

    let last = world.get("/issues/1/comments?per_page=100&page=3").await;
    assert_eq!(last.json.as_array().unwrap().len(), 5);
    assert!(!last.header("link").contains("next"));
    let later = world.get("/issues/1/comments?since=2999-01-01T00:00:00Z");
    assert_eq!(later.await.json, json!([]));
}

#[tokio::test]
async fn writes_are_limited_by_the_minute_and_by_the_hour() {
    let world = World::new().await;
    let run = json!({ "name": "QA", "head_sha": world.head });
    let run = world.post("/check-runs", run).await.json;
    let path = format!("/check-runs/{}", run["id"]);
    let write = async || world.patch(&path, json!({ "name": "QA" })).await;
    let seconds_to_wait = async || {
        let answer = world.say("One too many").await;
        assert_eq!(answer.status, 403);
        assert!(answer.text.contains("secondary rate limit"));
        answer.header("retry-after").parse::<u64>().unwrap()
    };

    for _ in 1..80 {
        assert_eq!(write().await.status, 200);
    }
    let wait = seconds_to_wait().await;
    assert!((1..=60).contains(&wait));
    assert_eq!(world.get("").await.status, 200);

    world.github.pass_time(Duration::from_secs(wait));
    for _ in 80..500 {
        assert_eq!(write().await.status, 200);
        world.github.pass_time(Duration::from_secs(1));
    }
    assert!(seconds_to_wait().await > 2000);
    assert_eq!(world.pull.comments(), []);
}
