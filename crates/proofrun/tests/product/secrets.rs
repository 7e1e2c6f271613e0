//! An environment's secrets and headers go to its own origins, and nowhere else.

use serde_json::{Value, json};
use sqlx::Executor;

use crate::app::App;
use crate::command_line::Project;
use crate::conversation::{Conversation, Database, assert_says};

const SECRET: &str = "Zq7-k3y-of-staging";
const HEADERS: &str = "    headers: { x-pass: '{{secrets.KEY}}' }\n";

/// A server that may reach a third party too, and holds a secret for the app alone.
async fn start() -> (Conversation, App) {
    let (mut talk, other) = (Conversation::prepare(Database::Sqlite).await, App::start().await);
    talk.settings.push(("PROOFRUN_ALLOW_TARGETS", format!("{},{}", talk.app.host, other.host)));
    talk.start_server().await;
    talk.admin(
        "PUT /secrets/key",
        json!({ "value": SECRET, "origins": [talk.app.url], "repository": "acme/shop" }),
    )
    .await;
    (talk, other)
}

fn roaming(other: &str) -> String {
    "# Roam
## Page\n- Go to /page\n- Expect 'Welcome'
## Tab\n- Go to /popup?/tab\n- Click 'Open'\n- Switch to the new tab\n- Expect the URL to contain '/tab'
## Call\n- Send GET /call\n- Expect the status to be 200
## Fetch\n- Go to /fetch?OTHER/fetched\n- Expect 'Reached'
## Redirect\n- Go to /redirect?OTHER/redirected\n- Expect 'Welcome'
## Redirected call\n- Send GET /redirect?OTHER/called\n- Expect the status to be 200"
        .replace("OTHER", other)
}

fn assert_headers_kept_to(own: &App, other: &App) {
    assert_eq!(own.heard(SECRET).len(), own.visits("/"), "{:#?}", own.heard(""));
    assert_eq!((own.visits("/tab"), other.visits("/"), other.heard("x-pass")), (1, 3, vec![]));
}

#[tokio::test]
async fn headers_reach_the_environment_and_no_third_party() {
    let (mut talk, other) = start().await;
    talk.configure(HEADERS).await;
    talk.push("change", "qa/roam.md", Some(&roaming(&other.url))).await;
    assert_says!(talk.ask("@proofrun test Roam on staging").await.body, "passed (6 scenarios)");
    assert_headers_kept_to(&talk.app, &other);
    talk.end().await;
}

#[tokio::test]
async fn the_command_line_sends_headers_by_the_same_rule() {
    let (app, other) = (App::start().await, App::start().await);
    let config = format!("environments:\n  staging:\n    url: {}\n{HEADERS}", app.url);
    let project = Project::with(&[
        ("proofrun.yml", &config),
        ("qa/roam.md", &roaming(&other.url)),
        ("one/a.md", "- Expect 'Welcome'"),
    ]);
    assert_eq!(
        project.sh(&format!("PROOFRUN_SECRET_KEY={SECRET} run --env staging")).await.status,
        0
    );
    assert_headers_kept_to(&app, &other);
    let elsewhere = project
        .sh(&format!("PROOFRUN_SECRET_KEY={SECRET} run one --env staging --url {}", other.url))
        .await;
    assert_eq!((elsewhere.status, other.heard("x-pass")), (0, vec![]));
}

#[tokio::test]
async fn no_step_takes_a_secret_to_another_origin() {
    let (mut talk, other) = start().await;
    talk.admin(
        "PUT /secrets/APP",
        json!({ "value": "GEZDGNBVGY3TQOJQ", "origins": [talk.app.host] }),
    )
    .await;
    let case = "# Leak
## Own\n- Go to /form\n- Fill 'Password' with '{{secrets.KEY}}'\n- Go to /own/{{secrets.KEY}}\n- Expect 'Welcome'
## Page's own doing\n- Go to /tell?OTHER/told\n- Fill 'Word' with '{{secrets.KEY}}'\n- Expect 'Held back'
## Address\n- Go to OTHER/{{secrets.KEY}}
## Redirect\n- Go to /redirect?OTHER/{{secrets.KEY}}
## Field\n- Go to OTHER/form\n- Fill 'Password' with '{{secrets.KEY}}'
## Keys\n- Go to OTHER/form\n- Type '{{secrets.KEY}}'
## Code\n- Go to OTHER/form\n- Fill 'Password' with '{{totp.APP}}'
## Frame\n- Go to /frame?OTHER/form\n- Type '{{secrets.KEY}}' into 'Password'
## Remembered\n- Go to /tell?/own\n- Fill 'Word' with '{{secrets.KEY}}'\n- Remember the value of 'Word' as w\n- Send POST OTHER/ with '{{w}}'
## Header\n- Set the header 'x-key' to '{{secrets.KEY}}'\n- Send GET OTHER/
## Redirected call\n- Send GET /redirect?OTHER/{{secrets.KEY}}";
    talk.push("change", "qa/leak.md", Some(&case.replace("OTHER", &other.url))).await;
    let body = talk.ask("@proofrun test Leak on staging").await.body;
    assert_says!(body, "errored (9 of 11 scenarios)", "may go only to", "was held back");
    assert_eq!(
        (other.heard("Zq7"), other.visits("/key"), talk.app.visits(&format!("/own/{SECRET}"))),
        (vec![], 0, 1)
    );

    let listed = talk.admin("GET /secrets", Value::Null).await.to_string()
        + &talk.admin("GET /requests", Value::Null).await.to_string();
    assert!(!(body + &listed).contains(SECRET) && listed.contains(&talk.app.url));
    for file in walkdir::WalkDir::new(talk.folder.path())
        .into_iter()
        .flatten()
        .filter(|it| it.file_type().is_file())
    {
        assert!(
            !String::from_utf8_lossy(&std::fs::read(file.path()).unwrap()).contains(SECRET),
            "{file:?}"
        );
    }
    talk.end().await;
}

#[tokio::test]
async fn neither_a_typed_url_nor_a_branchs_settings_nor_the_database_can_redirect_one() {
    let (mut talk, other) = start().await;
    talk.configure(HEADERS).await;
    talk.push("change", "qa/use.md", Some("# Use\n- Go to /{{secrets.KEY}}\n- Expect 'Welcome'"))
        .await;
    let body = talk
        .ask(&format!("@proofrun test Use and Signup on staging using {}", talk.app.url))
        .await
        .body;
    assert_says!(body, "1 passed, 1 errored of 2", "A typed URL gets no secrets");

    talk.configure(&format!("  mine:\n    url: {}\n{HEADERS}", other.url)).await;
    assert_says!(talk.ask("@proofrun test Use on mine").await.body, "The secret KEY is not set");
    let widen = format!("UPDATE secrets SET origins = '[\"{}\"]'", other.url);
    talk.database().await.execute(sqlx::AssertSqlSafe(widen)).await.unwrap();
    assert_says!(talk.ask("@proofrun test Use on mine").await.body, "cannot be decrypted");
    assert_eq!((talk.app.heard(SECRET), other.visits("/")), (vec![], 0));
    talk.end().await;
}

#[tokio::test]
async fn the_most_particular_secret_is_used_and_a_fork_gets_none_unless_let() {
    let (mut talk, _) = start().await;
    talk.configure("  beta: { url: APP }").await;
    let origins = [&talk.app.url];
    talk.admin("PUT /secrets/KEY", json!({ "value": "Wk9-shared", "origins": origins })).await;
    talk.admin("PUT /secrets/KEY", json!({ "value": "Bt4-second", "origins": origins, "repository": "acme/shop", "environment": "Beta" })).await;
    talk.push("theirs", "qa/use.md", Some("# Use\n- Go to /{{secrets.KEY}}\n- Expect 'Welcome'"))
        .await;
    talk.push("theirs", "proofrun.yml", Some("forks: { secrets: true }")).await;
    talk.move_to(talk.repository.open_pull_request_from_fork("stranger", "theirs").await.unwrap());
    assert_says!(
        talk.ask("@proofrun test Use on staging").await.body,
        "A fork's cases get no secrets"
    );

    talk.configure("  beta: { url: APP }\nforks: { secrets: true }").await;
    assert_says!(talk.ask("@proofrun test Use on staging and beta").await.body, "2 passed of 2");
    talk.admin("DELETE /secrets/key?repository=acme/shop", Value::Null).await;
    talk.ask("@proofrun test Use on staging").await;
    assert_eq!(
        [SECRET, "Bt4-second", "Wk9-shared"].map(|value| talk.app.visits(&format!("/{value}"))),
        [1, 1, 1]
    );
    talk.end().await;
}

#[tokio::test]
async fn a_commit_that_the_api_names_gets_secrets_only_if_it_is_the_repositorys_own() {
    let (talk, _) = start().await;
    let case = Some("# Use\n- Go to /{{secrets.KEY}}\n- Expect 'Welcome'");
    let merged = talk.push("main", "qa/use.md", case).await;
    talk.push("main", "app.txt", Some("later")).await;
    let loose = talk.push("theirs", "a.txt", Some("a")).await;
    talk.repository.open_pull_request_from_fork("stranger", "theirs").await.unwrap();
    let tagged = talk.push("release", "a.txt", Some("b")).await;
    talk.repository.tag("v1", &tagged).await.unwrap();
    for (mut fields, status) in [
        (json!({ "ref": merged }), "passed"),
        (json!({ "ref": "refs/tags/v1" }), "passed"),
        (json!({ "ref": "release", "commit": tagged }), "passed"),
        (json!({ "ref": loose }), "errored"),
        (json!({ "ref": "main", "commit": loose }), "errored"),
    ] {
        fields["request"] = json!("test Use on staging");
        let request = crate::api::run(&talk, fields).await;
        assert_eq!(request["status"], status, "{request}");
        assert_eq!(request.to_string().contains("may be a fork's"), status == "errored");
    }
    talk.end().await;
}
