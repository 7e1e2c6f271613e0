use std::time::Duration;

use chrono::Utc;
use proofrun_github::Error;
use serde_json::json;
use tokio::net::TcpSocket;
use tokio::process::Command;

use crate::server::*;

const POST_COMMENT: &str = "POST /repos/acme/shop/issues/1/comments";
const PERMISSION: &str = "GET /repos/acme/shop/collaborators/ada/permission";
const COMMENTS: &str = "GET /repos/acme/shop/issues/1/comments?per_page=100";

/// The error that an answer to a write becomes. The write must have been sent only once.
async fn error_from(answer: Answer) -> Error {
    let server = Server::start().await;
    server.on(POST_COMMENT, [answer]);
    let error = server.repository().create_comment(1, "Hi").await.unwrap_err();
    assert_eq!(server.received(POST_COMMENT).len(), 1);
    error
}

#[tokio::test]
async fn sends_githubs_headers_under_the_apis_path() {
    let server = Server::start().await;
    server.on("GET /api/v3/app", [ok(json!({ "id": 1, "slug": "qa" }))]);

    for path in ["/api/v3", "/api/v3/"] {
        app_at(&format!("{}{path}", server.origin)).identity().await.unwrap();
    }
    let headers = &server.all_received()[0].headers;
    assert_eq!(headers["accept"], "application/vnd.github+json");
    assert_eq!(headers["x-github-api-version"], "2022-11-28");
    assert!(headers["user-agent"].to_str().unwrap().starts_with("proofrun/"));
}

/// Runs the test above in a process of its own, since the environment cannot be changed safely.
#[tokio::test]
async fn a_loopback_api_bypasses_the_environments_proxy() {
    let proxy = Server::start().await;
    let output = Command::new(std::env::current_exe().unwrap())
        .args(["--exact", "transport::sends_githubs_headers_under_the_apis_path"])
        .envs(["HTTP_PROXY", "http_proxy", "ALL_PROXY"].map(|name| (name, &proxy.origin)))
        .env_remove("NO_PROXY")
        .env_remove("no_proxy")
        .output()
        .await
        .unwrap();

    let report = String::from_utf8_lossy(&output.stdout);
    assert!(report.contains(" 1 passed"), "{report}");
    assert!(proxy.all_received().is_empty());
}

#[tokio::test]
async fn a_name_cannot_change_the_path() {
    let server = Server::start().await;
    let escaped = "GET /repos/acme/shop/collaborators/..%2Fa%3Fb%23%252e%09/permission";
    server.on(escaped, [refusal(404, "Not Found")]);
    let repository = server.repository();

    assert_eq!(repository.branch_head("../../tags/v1").await, Err(Error::NotFound));
    assert_eq!(repository.can_write("..").await, Ok(false));
    assert!(server.all_received().is_empty());
    assert_eq!(repository.can_write("../a?b#%2e\t").await, Ok(false));
}

#[tokio::test]
async fn errors_name_the_call_and_the_cause() {
    let call = POST_COMMENT;
    let invalid = json!({
        "message": "Validation Failed",
        "errors": [{ "field": "body", "code": "custom", "message": "too long" }, "Try less"],
    });
    let no_permission = refusal(403, "Resource not accessible by integration")
        .header("x-accepted-github-permissions", "issues=write; pull_requests=write")
        .header("x-ratelimit-remaining", 0);

    for (answer, words, is_transient) in [
        (
            answer(422, invalid),
            format!("rejected {call}: Validation Failed; body: custom: too long; Try less"),
            false,
        ),
        (
            no_permission,
            format!(
                "forbade {call}: The App lacks the permission `issues=write` or `pull_requests=write`. Grant"
            ),
            false,
        ),
        (refusal(403, "Issue is locked"), format!("forbade {call}: Issue is locked"), false),
        (answer(502, "<html>"), format!("unavailable for {call}: HTTP 502 Bad Gateway"), true),
        (answer(201, "{}"), format!("{call} could not be used: missing field `id`"), false),
        (
            answer(303, "").header("location", "/done"),
            format!("{call} could not be used: HTTP 303"),
            false,
        ),
        (answer(201, " ".repeat(33 << 20)), format!("Too much data for {call}"), false),
    ] {
        let error = error_from(answer).await;
        assert!(error.to_string().contains(&words), "{error}");
        assert_eq!((error.is_transient(), error.retry_after()), (is_transient, None), "{error}");
    }
}

#[tokio::test]
async fn a_refused_connection_is_transient() {
    // A socket that is bound but not listening refuses, and keeps the port ours.
    let socket = TcpSocket::new_v4().unwrap();
    socket.bind("127.0.0.1:0".parse().unwrap()).unwrap();
    let app = app_at(&format!("http://{}", socket.local_addr().unwrap()));

    let error = app.identity().await.unwrap_err();
    assert!(error.is_transient() && error.to_string().contains("refused"), "{error}");
}

#[tokio::test]
async fn a_read_is_tried_three_times() {
    let server = Server::start().await;
    let down = || refusal(503, "Down");
    server.on(PERMISSION, [down(), down(), ok(json!({ "permission": "write" })), down()]);
    let repository = server.repository();

    assert_eq!(repository.can_write("ada").await, Ok(true));
    assert!(repository.can_write("ada").await.unwrap_err().is_transient());
    assert_eq!(server.received(PERMISSION).len(), 6);
}

#[tokio::test]
async fn recognizes_every_form_of_rate_limit() {
    let reset = Utc::now().timestamp() + 900;
    let limit = |message, remaining: u32| {
        refusal(403, message)
            .header("x-ratelimit-remaining", remaining)
            .header("x-ratelimit-reset", reset)
    };
    for (answer, seconds) in [
        (limit("No", 0), 800..=900),
        (limit("No", 0).header("retry-after", 7), 7..=7),
        (limit("No", 40).header("retry-after", 7), 7..=7),
        (limit("You have exceeded a secondary rate limit.", 40), 60..=60),
        (answer(429, ""), 60..=60),
        (answer(429, "").header("retry-after", i64::MAX), 3600..=3600),
    ] {
        let error = error_from(answer).await;
        assert!(error.is_transient());
        assert!(seconds.contains(&error.retry_after().unwrap().as_secs()), "{error}");
    }
}

#[tokio::test]
async fn a_rate_limit_stops_only_that_installation() {
    let server = Server::start().await;
    server.on("POST /app/installations/6/access_tokens", [token("ghs_other", 60)]);
    server.on(POST_COMMENT, [answer(429, "").header("retry-after", 600), created(1)]);
    let app = server.app();
    app.repository(5, shop()).create_comment(1, "Hi").await.unwrap_err();
    let calls_so_far = server.all_received().len();

    let wait = app.repository(5, shop()).can_write("ada").await.unwrap_err().retry_after().unwrap();
    assert!((Duration::from_secs(500)..Duration::from_secs(600)).contains(&wait));
    assert_eq!(server.all_received().len(), calls_so_far);
    assert_eq!(app.repository(6, shop()).create_comment(1, "Hi").await, Ok(1));
}

#[tokio::test]
async fn calls_go_through_again_once_the_wait_is_over() {
    let server = Server::start().await;
    server.on(POST_COMMENT, [answer(429, "").header("retry-after", 1), created(1)]);
    let repository = server.repository();

    let error = repository.create_comment(1, "Hi").await.unwrap_err();
    // Waiting as long as the error says is the behaviour under test.
    tokio::time::sleep(error.retry_after().unwrap()).await;
    assert_eq!(repository.create_comment(1, "Hi").await, Ok(1));
}

#[tokio::test]
async fn a_write_follows_a_rename_as_a_write() {
    for status in [301, 307] {
        let server = Server::start().await;
        let moved = "/repositories/9/issues/1/comments";
        server.on(
            POST_COMMENT,
            [answer(status, "").header("location", format!("{}{moved}", server.origin))],
        );
        server.on(&format!("POST {moved}"), [created(4)]);

        assert_eq!(server.repository().create_comment(1, "Hi").await, Ok(4));
        let request = server.all_received().pop().unwrap();
        assert_eq!((request.bearer(), &request.body), ("ghs_first", &json!({ "body": "Hi" })));
    }
}

#[tokio::test]
async fn no_redirect_or_page_leads_to_another_origin() {
    let (server, elsewhere) = (Server::start().await, Server::start().await);
    for answer in [
        answer(301, "").header("location", &elsewhere.origin),
        ok(json!([])).header("link", format!("<{}>; rel=\"next\"", elsewhere.origin)),
    ] {
        server.on(COMMENTS, [answer]);
        let error = server.repository().find_own_comment(1, "marker").await.unwrap_err();
        assert!(error.to_string().contains("another origin"), "{error}");
    }
    assert!(elsewhere.all_received().is_empty());
}

#[tokio::test]
async fn redirects_and_pages_that_go_in_circles_end() {
    let server = Server::start().await;
    let repository = server.repository();

    server.on(COMMENTS, [answer(301, "").header("location", "?per_page=100")]);
    assert!(matches!(repository.find_own_comment(1, "marker").await, Err(Error::Malformed { .. })));
    server.on(COMMENTS, [ok(json!([])).header("link", "<?per_page=100>; rel=\"next\"")]);
    assert!(matches!(repository.find_own_comment(1, "marker").await, Err(Error::TooLarge { .. })));
}
