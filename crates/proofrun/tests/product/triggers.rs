//! Pushes, the merge queue, forks, and changes to the repository or the installation.

use proofrun_fake_github::{Access, Fault};

use crate::conversation::{Conversation, Database, WRITER, assert_says, on_both_databases};

on_both_databases!(a_comment_on_a_fork_covers_only_the_head_that_it_was_written_for);

#[tokio::test]
async fn opening_starts_nothing_unless_the_base_asks_for_it() {
    let mut talk = Conversation::start().await;
    let wish = format!(
        "{}on: {{ pull_request: {{ run: Smoke, target: staging }} }}",
        Conversation::config(&talk.app.url)
    );
    talk.push("quiet", "proofrun.yml", Some(&wish)).await;
    talk.move_to(talk.repository.open_pull_request(WRITER, "quiet", "Quiet", "").await.unwrap());
    talk.new_answers::<0>().await;

    talk.configure("on: { pull_request: { run: Quick, target: staging } }").await;
    talk.push("theirs", "a.txt", Some("a")).await;
    talk.move_to(talk.repository.open_pull_request_from_fork(WRITER, "theirs").await.unwrap());
    talk.push("theirs", "a.txt", Some("b")).await;
    talk.new_answers::<0>().await;
    assert!(talk.repository.check_runs().is_empty());

    talk.push("ours", "a.txt", Some("a")).await;
    talk.move_to(talk.repository.open_pull_request(WRITER, "ours", "Ours", "").await.unwrap());
    assert_says!(talk.answer().await.body, "1 passed of 1", "started by a push");
    assert_eq!(talk.conclusion(), "success");
    talk.end().await;
}

#[tokio::test]
async fn a_newer_push_cancels_the_older_run_and_so_does_closing() {
    let mut talk = Conversation::start().await;
    talk.configure("on: { pull_request: { run: Held, target: staging } }").await;
    let older = talk.push("change", "a.txt", Some("a")).await;
    talk.app.wait_for_visit("/held", 1).await;
    let newer = talk.push("change", "a.txt", Some("b")).await;
    talk.app.wait_for_visit("/held", 2).await;
    talk.thread.close().await.unwrap();
    let [first, second] = talk.new_answers().await;
    assert_says!(first.body, "1 cancelled of 1", "a newer push", &newer[..7]);
    assert_says!(second.body, "was closed");
    let checks: Vec<_> =
        talk.gates().into_iter().map(|it| (it.head_sha, it.conclusion.unwrap())).collect();
    assert_eq!(checks, [(older, "cancelled".into()), (newer, "cancelled".into())]);
    talk.end().await;
}

#[tokio::test]
async fn a_trigger_that_cannot_run_fails_the_check() {
    let mut talk = Conversation::start().await;
    for (more, cause) in [
        ("on: { pull_request: { run: Quick } }", "has no target"),
        (
            "  prod: { url: APP }\non: { pull_request: { run: Quick, target: prod } }",
            "cannot start a run on production",
        ),
    ] {
        talk.configure(more).await;
        talk.push("change", "a.txt", Some(cause)).await;
        assert_says!(talk.answer().await.body, cause);
        assert_eq!((talk.conclusion().as_str(), talk.app.visits("/")), ("failure", 0));
    }
    talk.configure("on: { pull_request: { run: Quick, target: staging } }").await;
    talk.repository.press(WRITER, talk.gate().id, None).await.unwrap();
    talk.answer().await;
    assert_eq!(talk.conclusion(), "success");
    talk.end().await;
}

#[tokio::test]
async fn a_rerun_of_something_else_does_not_excuse_a_trigger_that_cannot_run() {
    let mut talk = Conversation::start().await;
    talk.configure("on: { pull_request: { run: Held, target: staging } }\nrequired: Quick").await;
    talk.push("change", "qa/held.md", None).await;
    talk.answer().await;
    talk.ask("@proofrun test Quick on staging").await;
    assert_eq!(talk.conclusion(), "failure");
    talk.repository.press(WRITER, talk.gate().id, Some("Rerun all plans")).await.unwrap();
    assert_says!(talk.answer().await.body, "1 passed of 1");
    assert_eq!(talk.conclusion(), "failure");
    talk.end().await;
}

#[tokio::test]
async fn the_merge_queue_gets_a_check_and_no_comment() {
    let talk = Conversation::start().await;
    talk.configure("required: Quick\ndefault: { environment: staging }").await;
    let group = talk.push("queue-1", "a.txt", Some("a")).await;
    talk.repository.announce_merge_group(&group, "checks_requested").await.unwrap();
    talk.wait_until_idle().await;
    assert_eq!((talk.check().head_sha, talk.conclusion()), (group, "success".into()));

    let group = talk
        .push(
            "queue-2",
            "qa/signup.md",
            Some("# Signup\n- Go to /held within 2 minutes\n- Expect 'A'"),
        )
        .await;
    talk.repository.announce_merge_group(&group, "checks_requested").await.unwrap();
    talk.app.wait_for_visit("/held", 1).await;
    talk.repository.announce_merge_group(&group, "destroyed").await.unwrap();
    talk.wait_until_idle().await;
    assert_eq!(talk.conclusion(), "cancelled");
    talk.end().await;
}

async fn a_comment_on_a_fork_covers_only_the_head_that_it_was_written_for(database: Database) {
    let mut talk = Conversation::start_on(database).await;
    talk.push("theirs", "a.txt", Some("harmless")).await;
    talk.move_to(talk.repository.open_pull_request_from_fork("stranger", "theirs").await.unwrap());
    talk.github.fail_next("GET", "/permission", Fault::RateLimited { retry_after_seconds: 3 });
    talk.say(WRITER, "@proofrun test Signup on staging").await;
    let head = talk
        .push("theirs", "qa/signup.md", Some("# Signup\n- Go to /unseen\n- Expect 'Welcome'"))
        .await;
    assert_says!(talk.answer().await.body, "covers only the commit", &head[..7]);
    assert!(talk.gates().is_empty() && talk.app.visits("/") == 0);

    assert_says!(
        talk.ask("@proofrun test Signup on staging").await.body,
        "1 passed of 1",
        &head[..7]
    );
    talk.end().await;
}

#[tokio::test]
async fn a_repository_that_is_renamed_in_mid_run_is_followed() {
    let mut talk = Conversation::start().await;
    talk.say(WRITER, "@proofrun test Held on staging").await;
    talk.wait_until_in_progress().await;
    talk.repository.rename("store").await.unwrap();
    talk.app.release();
    assert_says!(talk.answer().await.body, "1 passed of 1");
    assert!(talk.github.calls().last().unwrap().path.starts_with("/repos/acme/store/"));
    let listed = talk.admin("GET /requests?repository=acme/shop", serde_json::Value::Null).await;
    assert_eq!(listed["requests"][0]["repository"], "acme/store");
    talk.end().await;
}

#[tokio::test]
async fn losing_access_stops_the_runs_and_getting_it_back_finishes_their_checks() {
    let mut talk = Conversation::start().await;
    talk.say(WRITER, "@proofrun test Held on staging").await;
    talk.wait_until_in_progress().await;
    talk.repository.change_access(Access::Suspend).await.unwrap();
    talk.wait_until_idle().await;
    assert_eq!(talk.check().status, "in_progress");
    talk.repository.change_access(Access::Unsuspend).await.unwrap();
    assert_says!(talk.answer().await.body, "suspended or removed");
    assert_eq!(talk.conclusion(), "cancelled");

    talk.say(WRITER, "@proofrun test Held on staging").await;
    talk.wait_until_in_progress().await;
    talk.repository.change_access(Access::RemoveRepository).await.unwrap();
    talk.answer().await;
    let listed = talk.admin("GET /requests", serde_json::Value::Null).await;
    assert_eq!(listed["requests"][0]["status"], "cancelled");
    talk.end().await;
}

#[tokio::test]
async fn installing_the_app_again_finishes_what_its_removal_left() {
    let mut talk = Conversation::start().await;
    talk.say(WRITER, "@proofrun test Held on staging").await;
    talk.wait_until_in_progress().await;
    talk.repository.change_access(Access::RemoveRepository).await.unwrap();
    talk.wait_until_idle().await;
    talk.repository.change_access(Access::Reinstall).await.unwrap();
    assert_says!(talk.answer().await.body, "suspended or removed");
    assert_eq!(talk.conclusion(), "cancelled");
    talk.end().await;
}

#[tokio::test]
async fn late_news_of_a_closing_or_a_suspension_that_is_over_cancels_nothing() {
    let mut talk = Conversation::start().await;
    let closing = talk.thread.close().await.unwrap();
    talk.thread.reopen().await.unwrap();
    talk.wait_until_idle().await;
    talk.repository.change_access(Access::Suspend).await.unwrap();
    let suspension = talk.github.last_delivery().unwrap();
    talk.repository.change_access(Access::Unsuspend).await.unwrap();
    talk.wait_until_idle().await;

    talk.say(WRITER, "@proofrun test Held on staging").await;
    talk.wait_until_in_progress().await;
    for late in [closing, suspension] {
        talk.github.deliver_under_new_id(&late).await.unwrap();
    }
    talk.wait_until_decided().await;
    talk.app.release();
    assert_says!(talk.answer().await.body, "1 passed of 1");
    talk.end().await;
}
