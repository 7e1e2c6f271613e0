//! Whatever goes wrong on the way, a request ends with one comment and one true check.

use std::time::Duration;

use proofrun_fake_github::{Access, Fault};
use rustix::process::Signal;
use sqlx::Executor;

use crate::conversation::{Conversation, Database, WRITER, on_both_databases};
use crate::signal;

on_both_databases!(a_killed_server_finishes_with_the_same_comment_and_check);

async fn start_held_run(database: Database) -> Conversation {
    let talk = Conversation::start_on(database).await;
    talk.say(WRITER, "@proofrun test Held on staging").await;
    talk.app.wait_for_visit("/held", 1).await;
    talk.wait_until_in_progress().await;
    talk
}

async fn a_killed_server_finishes_with_the_same_comment_and_check(database: Database) {
    let mut talk = start_held_run(database).await;
    let (comment, check) = (talk.answers()[0].id, talk.check().id);
    talk.kill_server().await;
    // The run is taken up when its lease ends, which is stored, so no stopwatch is needed.
    let due_at: i64 = sqlx::query_scalar("SELECT MAX(due_at) FROM jobs")
        .fetch_one(&mut talk.database().await)
        .await
        .unwrap();
    assert!(due_at - std::time::UNIX_EPOCH.elapsed().unwrap().as_millis() as i64 <= 10_000);

    talk.start_server().await;
    talk.app.wait_for_visit("/held", 2).await;
    talk.app.release();
    let answer = talk.answer().await;
    assert!(answer.id == comment && answer.body.contains("1 passed of 1"));
    assert_eq!((talk.check().id, talk.check().conclusion.unwrap()), (check, "success".into()));
    talk.end().await;
}

#[tokio::test]
async fn a_server_that_is_asked_to_stop_hands_its_run_back() {
    let mut talk = start_held_run(Database::Sqlite).await;
    let mut server = talk.server.take().unwrap();
    signal(server.id().unwrap(), Signal::TERM);
    assert!(server.wait().await.unwrap().success());
    assert!(
        talk.database()
            .await
            .fetch_all("SELECT job FROM jobs WHERE lease IS NOT NULL")
            .await
            .unwrap()
            .is_empty()
    );
    talk.app.release();
    talk.start_server().await;
    assert!(talk.answer().await.body.contains("1 passed of 1"));
    talk.end().await;
}

#[tokio::test]
async fn a_run_that_keeps_taking_its_server_down_ends_as_errored() {
    let mut talk = start_held_run(Database::Sqlite).await;
    talk.kill_server().await;
    talk.database()
        .await
        .execute("UPDATE jobs SET attempts = 5, due_at = 0 WHERE lane = 'browser'")
        .await
        .unwrap();
    talk.start_server().await;
    assert!(talk.answer().await.body.contains("could not finish this run"));
    assert_eq!(talk.check().conclusion.unwrap(), "failure");
    talk.end().await;
}

#[tokio::test]
async fn an_acknowledged_delivery_survives_a_kill() {
    let mut talk = Conversation::start().await;
    talk.github.fail_next("GET", "/permission", Fault::Status(502));
    talk.say(WRITER, "@proofrun test Signup on staging").await;
    talk.kill_server().await;
    talk.start_server().await;
    assert!(talk.answer().await.body.contains("1 passed of 1"));
    assert_eq!(talk.check().conclusion.unwrap(), "success");
    talk.end().await;
}

#[tokio::test]
async fn a_write_whose_answer_is_lost_is_not_made_twice() {
    let mut talk = Conversation::start().await;
    for number in 0..120 {
        talk.thread.comment_unannounced("grace", &format!("Comment {number}"));
    }
    talk.github.fail_next("POST", "/comments", Fault::StatusAfterWrite(502));
    talk.github.fail_next("POST", "/check-runs", Fault::StatusAfterWrite(504));
    assert!(talk.ask("@proofrun test Signup on staging").await.body.contains("1 passed of 1"));
    assert_eq!(talk.check().statuses, ["queued", "in_progress", "completed"]);
    talk.end().await;
}

#[tokio::test]
async fn a_write_that_may_still_land_is_looked_for_until_it_cannot() {
    let mut talk = Conversation::start().await;
    talk.github.fail_next("POST", "/comments", Fault::Status(502));
    talk.ask("@proofrun help").await;
    let calls = talk.github.calls();
    let methods: Vec<&str> = calls
        .iter()
        .filter(|call| call.path.ends_with("/comments"))
        .map(|call| call.method.as_str())
        .collect();
    assert!(matches!(methods[..], ["POST", "GET", "GET", .., "POST"]), "{methods:?}");
    talk.end().await;
}

#[tokio::test]
async fn errors_rate_limits_and_ended_tokens_are_waited_out() {
    let mut talk = Conversation::start().await;
    talk.github.fail_next("POST", "/access_tokens", Fault::Status(500));
    talk.github.fail_next("GET", "/permission", Fault::Status(403));
    talk.github.fail_next("POST", "/comments", Fault::RateLimited { retry_after_seconds: 1 });
    talk.say(WRITER, "@proofrun test Held on staging").await;
    talk.wait_until_in_progress().await;
    talk.github.expire_tokens();
    talk.github.fail_next(
        "PATCH",
        &format!("/check-runs/{}", talk.check().id),
        Fault::StatusAfterWrite(502),
    );
    talk.app.release();
    assert!(talk.answer().await.body.contains("1 passed of 1"));
    assert_eq!(talk.check().conclusion.unwrap(), "success");
    talk.end().await;
}

#[tokio::test]
async fn a_conclusion_whose_answer_is_lost_does_not_double_the_annotations() {
    let mut talk = Conversation::start().await;
    talk.push(
        "change",
        "qa/held.md",
        Some("# Held\n- Go to /held within 2 minutes\n- Expect 'No' within 100 ms"),
    )
    .await;
    talk.say(WRITER, "@proofrun test Held on staging").await;
    talk.wait_until_in_progress().await;
    talk.github.fail_next(
        "PATCH",
        &format!("/check-runs/{}", talk.check().id),
        Fault::StatusAfterWrite(502),
    );
    talk.app.release();
    talk.answer().await;
    assert_eq!(talk.check().annotations.len(), 1);
    talk.end().await;
}

#[tokio::test]
async fn what_was_missed_while_the_server_was_down_is_caught_up_on_once() {
    let mut talk = Conversation::start().await;
    talk.ask("@proofrun help").await;
    talk.kill_server().await;
    assert_eq!(
        talk.thread.comment(WRITER, "@proofrun test Signup on staging").await.unwrap().status,
        None
    );
    for _ in 0..110 {
        talk.github.ping().await.unwrap();
    }
    talk.start_server().await;
    talk.app.wait_for_visit("/signup", 1).await;
    assert!(talk.answer().await.body.contains("1 passed of 1"));
    talk.end().await;
}

#[tokio::test]
async fn a_deleted_comment_is_posted_again() {
    let mut talk = start_held_run(Database::Sqlite).await;
    talk.thread.delete_comment(talk.answers()[0].id);
    talk.app.release();
    assert!(talk.answer().await.body.contains("1 passed of 1"));
    talk.end().await;
}

#[tokio::test]
async fn a_missing_browser_fails_the_check_with_the_cure() {
    let mut talk = Conversation::prepare(Database::Sqlite).await;
    talk.settings.push(("PROOFRUN_CHROMIUM", "/absent".to_owned()));
    talk.start_server().await;
    let body = talk.ask("@proofrun test Smoke on staging").await.body;
    assert!(body.contains("2 errored of 2") && body.contains("install Chromium"), "{body}");
    assert_eq!(
        (talk.check().statuses.len(), talk.check().conclusion.unwrap()),
        (3, "failure".into())
    );
    talk.end().await;
}

#[tokio::test]
async fn neither_a_new_database_nor_a_closed_pull_request_answers_old_comments() {
    let (mut talk, hours) = (Conversation::start().await, Duration::from_secs(2 * 60 * 60));
    talk.kill_server().await;
    talk.thread.comment(WRITER, "@proofrun test Checkout on staging").await.unwrap();
    talk.github.age_deliveries(hours);
    talk.thread.comment(WRITER, "@proofrun test Signup on staging").await.unwrap();
    std::fs::remove_dir_all(talk.folder.path().join("data")).unwrap();
    talk.start_server().await;
    talk.app.wait_for_visit("/signup", 1).await;
    assert!(talk.answer().await.body.contains("1 passed of 1"));

    talk.thread.comment_late(WRITER, "@proofrun help", hours).await.unwrap();
    talk.answer().await;
    talk.thread.close().await.unwrap();
    talk.thread.comment_late(WRITER, "@proofrun help", hours).await.unwrap();
    talk.end().await;
}

#[tokio::test]
async fn a_comment_that_is_given_up_on_does_not_leave_the_check_unfinished() {
    let mut talk = start_held_run(Database::Sqlite).await;
    talk.wait_until_decided().await;
    talk.repository.change_access(Access::Suspend).await.unwrap();
    talk.wait_until_idle().await;
    talk.database().await.execute("UPDATE jobs SET attempts = 100").await.unwrap();
    talk.repository.change_access(Access::Unsuspend).await.unwrap();
    assert!(!talk.answer().await.body.contains("1 cancelled"));
    assert_eq!(talk.conclusion(), "cancelled");
    talk.end().await;
}
