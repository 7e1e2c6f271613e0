//! A pull request's own app, on a server.

use crate::conversation::{Conversation, WRITER, assert_says};
use crate::own_app::{SERVER, marker};
use crate::{eventually, processes_with};

/// A review would start sandboxes of its own.
pub(crate) const NO_REVIEWS: &str = "on: { pull_request: { review: false } }\n";

/// Goes on in a pull request against a `main` that has an app, whose page says "Mugs".
pub(crate) async fn with_app(talk: &mut Conversation, app: &str) {
    let config = format!("app: {{ {app} }}\n{NO_REVIEWS}");
    let files = [
        ("proofrun.yml", Some(config.as_str())),
        ("server.js", Some(SERVER)),
        ("page.txt", Some("Mugs")),
        ("qa/home.md", Some("# Home\n- Go to /\n- Expect 'Mugs' within 1 second")),
        ("qa/api.md", Some("# Calls\n- Send GET /\n- Expect the status to be 200")),
    ];
    talk.repository.commit("main", "An app", &files).await.unwrap();
    open(talk, "feature").await;
}

pub(crate) async fn open(talk: &mut Conversation, branch: &str) {
    talk.push(branch, "branch.txt", Some(branch)).await;
    let thread = talk.repository.open_pull_request(WRITER, branch, "A change", "").await.unwrap();
    talk.move_to(thread);
}

fn checkouts(talk: &Conversation) -> usize {
    talk.github.calls().iter().filter(|call| call.path.contains("/tarball/")).count()
}

#[tokio::test]
async fn runs_share_one_sandbox_and_only_a_failure_starts_the_merge_bases() {
    let (mut talk, marker) =
        (Conversation::start_with(&[("PROOFRUN_WORKERS", "1")]).await, marker());
    with_app(&mut talk, &format!("start: node server.js {marker}")).await;
    assert_says!(
        talk.ask("@proofrun test Home and Calls").await.body,
        "2 passed of 2",
        "| sandbox |"
    );
    assert_eq!(checkouts(&talk), 1);

    // What has been merged since the branch began is not its base.
    talk.push("main", "page.txt", Some("Plates")).await;
    talk.push("feature", "page.txt", Some("Nothing")).await;
    let body = talk.ask("@proofrun test Home in the sandbox").await.body;
    assert_says!(body, "1 regression", "passes on the base (commit ");
    assert_eq!((checkouts(&talk), talk.conclusion().as_str()), (3, "failure"));
    eventually("both to end", async || processes_with(&marker).is_empty().then_some(())).await;
    talk.end().await;
}

#[tokio::test]
async fn a_head_that_does_not_start_is_the_finding_where_the_base_does() {
    let mut talk = Conversation::start().await;
    with_app(&mut talk, "start: node server.js").await;
    talk.push("feature", "server.js", Some("require('left-pad')")).await;
    let body = talk.ask("@proofrun test Home").await.body;
    assert_says!(
        body,
        "1 failed of 1",
        "Cannot find module 'left-pad'",
        "A regression. The app starts on the base"
    );

    // `app` is the commit's own, and so are its mistakes.
    talk.push("feature", "other.js", Some(SERVER)).await;
    talk.push("feature", "proofrun.yml", Some("app: { start: node other.js }\nplans: 7")).await;
    assert_says!(talk.ask("@proofrun test Home").await.body, "1 passed of 1");
    talk.push("feature", "proofrun.yml", Some("app: { stat: node other.js }")).await;
    assert_says!(talk.ask("@proofrun test Home").await.body, "did you mean \"start\"");

    talk.push("main", "server.js", Some("process.exit(4)")).await;
    open(&mut talk, "innocent").await;
    let body = talk.ask("@proofrun test Home").await.body;
    assert_says!(
        body,
        "1 errored of 1",
        "`start` ended with status 4",
        "The base does not start either."
    );
    talk.end().await;
}

#[tokio::test]
async fn an_app_that_the_default_branch_lacks_cannot_stand_in_for_what_is_required() {
    let mut talk = Conversation::start().await;
    talk.configure("required: Quick").await;
    let files = [
        ("proofrun.yml", Some("app: { start: node server.js }")),
        ("server.js", Some(SERVER)),
        ("page.txt", Some("Welcome")),
    ];
    talk.repository.commit("change", "An app", &files).await.unwrap();
    assert_says!(talk.ask("@proofrun test Quick on sandbox").await.body, "1 passed of 1");
    assert_eq!(talk.conclusion(), "action_required");
    talk.end().await;
}

#[tokio::test]
async fn cancelling_ends_an_install() {
    let (mut talk, marker) = (Conversation::start().await, marker());
    with_app(&mut talk, &format!("install: sleep {marker}, start: x")).await;
    talk.say(WRITER, "@proofrun test Home").await;
    eventually("the install", async || processes_with(&marker).pop()).await;
    talk.say(WRITER, "@proofrun cancel").await;
    talk.new_answers::<2>().await;
    assert_eq!(talk.conclusion(), "cancelled");
    eventually("its end", async || processes_with(&marker).is_empty().then_some(())).await;
    talk.end().await;
}

#[tokio::test]
async fn a_scenario_that_stops_the_app_is_a_regression_and_the_others_get_a_new_one() {
    let mut talk = Conversation::start_with(&[("PROOFRUN_WORKERS", "1")]).await;
    talk.push("main", "qa/crash.md", Some("# Crash\n- Go to /soon\n- Expect 'Mugs'")).await;
    with_app(&mut talk, "start: node server.js").await;
    talk.push("feature", "server.js", Some(&SERVER.replace("/crash", "/soon"))).await;
    let body = talk.ask("@proofrun test Crash and Home").await.body;
    assert_says!(body, "1 passed", "1 regression", "out of mugs");
    talk.end().await;
}
