//! The check `Proofrun QA`: what it concludes from all that has run on a commit, and its buttons.

use crate::conversation::{Conversation, Database, WRITER, assert_says, on_both_databases};

on_both_databases!(
    only_a_rerun_of_what_failed_clears_a_failure,
    cancelling_stops_runs_and_hides_no_failure
);

/// Its second scenario passes once the app is released.
const FLAKY: &str = "# Checkout\n## Look\n- Go to /look\n- Expect 'Welcome'\n## Pay\n- Go to /mended\n- Expect 'Mended' within 300 ms\n";

async fn only_a_rerun_of_what_failed_clears_a_failure(database: Database) {
    let mut talk = Conversation::start_on(database).await;
    talk.configure("  beta: { url: APP }").await;
    talk.push("change", "qa/checkout.md", Some(FLAKY)).await;
    talk.ask("@proofrun test Smoke on staging").await;
    talk.app.release();
    for command in ["@proofrun test Signup on staging", "@proofrun test Checkout on beta"] {
        let body = talk.ask(command).await.body;
        assert_says!(
            body,
            "1 passed of 1",
            "The check is not green",
            "Checkout on staging (failed)"
        );
        assert_eq!((talk.conclusion().as_str(), talk.gate().annotations.len()), ("failure", 1));
    }

    let before = ["/signup", "/look", "/mended"].map(|path| talk.app.visits(path));
    assert_says!(
        talk.ask("@proofrun rerun only the failed scenarios").await.body,
        "passed (1 scenario)"
    );
    assert_eq!(
        ["/signup", "/look", "/mended"].map(|path| talk.app.visits(path)),
        [before[0], before[1], before[2] + 1]
    );
    assert_eq!(
        (talk.conclusion(), talk.gate().title.unwrap()),
        ("success".into(), "3 passed of 3".into())
    );
    assert_says!(talk.ask("@proofrun rerun failed").await.body, "no failed scenario");
    assert_eq!((talk.gates().len(), talk.conclusion().as_str()), (4, "success"));
    talk.end().await;
}

#[tokio::test]
async fn after_the_push_of_a_fix_the_last_failures_are_rerun_on_the_new_head() {
    let mut talk = Conversation::start().await;
    talk.ask("@proofrun test Smoke on staging").await;
    let head = talk
        .push(
            "change",
            "qa/checkout.md",
            Some("# Checkout\n## Pay\n- Expect 'Welcome'\n## New\n- Go to /new"),
        )
        .await;
    assert_says!(talk.ask("@proofrun rerun failed").await.body, "1 passed of 1", "(1 scenario)");
    assert_eq!((talk.gate().head_sha, talk.app.visits("/signup")), (head, 1));
    talk.end().await;
}

#[tokio::test]
async fn requests_that_overlap_share_a_check_which_waits_for_both() {
    let mut talk = Conversation::start().await;
    talk.say(WRITER, "@proofrun test Held on staging").await;
    talk.app.wait_for_visit("/held", 1).await;
    talk.say(WRITER, "@proofrun test Checkout on staging").await;
    let has_failed = || talk.gate().summary.filter(|summary| summary.contains("❌ failed"));
    talk.github.wait_until("the second run", crate::PATIENCE, has_failed).await.unwrap();
    assert_eq!(talk.check().status, "in_progress");
    talk.app.release();
    talk.new_answers::<2>().await;
    assert_eq!(
        (talk.conclusion(), talk.check().title.unwrap()),
        ("failure".into(), "1 passed, 1 failed of 2".into())
    );
    talk.end().await;
}

async fn cancelling_stops_runs_and_hides_no_failure(database: Database) {
    let mut talk = Conversation::prepare(database).await;
    talk.settings.push(("PROOFRUN_WORKERS", "1".into()));
    talk.start_server().await;
    assert_says!(talk.ask("@proofrun cancel").await.body, "nothing was cancelled");
    talk.push(
        "change",
        "qa/also.md",
        Some("# Also\n- Go to /held within 2 minutes\n- Expect 'Welcome'"),
    )
    .await;
    talk.say(WRITER, "@proofrun test Held and Also on staging").await;
    talk.app.wait_for_visit("/held", 1).await;
    talk.say(WRITER, "@proofrun cancel").await;
    let [run, reply] = talk.new_answers().await;
    assert_says!(run.body, "2 cancelled of 2", "asked by ada");
    assert_says!(reply.body, "Cancelled 2 runs");
    assert_eq!((talk.conclusion().as_str(), talk.app.visits("/held")), ("cancelled", 1));

    talk.ask("@proofrun test Checkout on staging").await;
    talk.say(WRITER, "@proofrun test Held and Checkout on staging").await;
    talk.say(WRITER, "@proofrun cancel").await;
    talk.new_answers::<2>().await;
    assert_eq!(talk.conclusion(), "failure");
    talk.end().await;
}

#[tokio::test]
async fn a_scenario_that_takes_too_long_times_the_check_out() {
    let mut talk = Conversation::start().await;
    talk.push(
        "change",
        "qa/slow.md",
        Some("---\ntimeout: 1 second\n---\n# Slow\n- Wait 30 seconds\n- Expect 'Welcome'"),
    )
    .await;
    talk.ask("@proofrun test Slow on staging").await;
    assert_eq!(talk.conclusion(), "timed_out");
    talk.end().await;
}

#[tokio::test]
async fn a_setting_puts_the_summary_into_the_name_and_no_stale_name_stays() {
    let mut talk = Conversation::start().await;
    talk.configure("check: { summary_in_name: true }").await;
    talk.push("change", "qa/checkout.md", Some(FLAKY)).await;
    talk.ask("@proofrun test Smoke on staging").await;
    assert_eq!(talk.gate().name, "Proofrun QA: 1 passed, 1 failed of 2");
    talk.app.release();
    talk.ask("@proofrun rerun failed").await;
    assert_eq!(
        talk.gates().iter().map(|check| &check.name).collect::<Vec<_>>(),
        ["Proofrun QA: 2 passed of 2"; 2]
    );
    talk.end().await;
}

#[tokio::test]
async fn buttons_and_githubs_own_rerun_work_on_a_fork_for_writers_only() {
    let mut talk = Conversation::start().await;
    let head = talk.push("theirs", "qa/checkout.md", Some(FLAKY)).await;
    talk.move_to(talk.repository.open_pull_request_from_fork("stranger", "theirs").await.unwrap());
    talk.ask("@proofrun test Smoke on staging").await;
    talk.push("theirs", "qa/signup.md", Some("# Signup\n- Go to /unseen\n- Expect 'Welcome'"))
        .await;
    let visits =
        |talk: &Conversation| ["/signup", "/mended", "/unseen"].map(|path| talk.app.visits(path));

    talk.repository.press("stranger", talk.gate().id, Some("Rerun failed")).await.unwrap();
    assert_says!(talk.answer().await.body, "write access");
    let rejection = talk.repository.check_runs().pop().unwrap();
    talk.repository.press(WRITER, rejection.id, None).await.unwrap();
    talk.new_answers::<0>().await;
    assert_eq!((visits(&talk), talk.conclusion().as_str()), ([1, 2, 0], "failure"));

    talk.app.release();
    talk.repository.press(WRITER, talk.gate().id, Some("Rerun failed")).await.unwrap();
    talk.answer().await;
    assert_eq!((visits(&talk), talk.conclusion().as_str()), ([1, 3, 0], "success"));
    for (round, label) in [Some("Rerun all plans"), None].into_iter().enumerate() {
        talk.repository.press(WRITER, talk.gate().id, label).await.unwrap();
        talk.answer().await;
        assert_eq!(visits(&talk), [2 + round, 4 + round, 0]);
    }
    talk.repository.rerun_suite(WRITER, &head).await.unwrap();
    assert_says!(talk.answer().await.body, "2 passed of 2", &head[..7]);
    talk.end().await;
}

#[tokio::test]
async fn no_rerun_goes_to_production_unless_it_names_it() {
    let mut talk = Conversation::start().await;
    talk.configure("  live: { url: APP/live }").await;
    talk.ask("@proofrun test Checkout on live").await;
    assert_says!(
        talk.ask("@proofrun rerun failed").await.body,
        "is production",
        "`@proofrun rerun failed on live`"
    );
    talk.ask("@proofrun test Signup on staging").await;
    talk.repository.press(WRITER, talk.gate().id, Some("Rerun all plans")).await.unwrap();
    assert_says!(
        talk.answer().await.body,
        "1 passed of 1",
        "`live` is production, and was left out"
    );
    assert_eq!(talk.app.visits("/pay"), 1);
    talk.ask("@proofrun rerun failed on live").await;
    assert_eq!(talk.app.visits("/pay"), 2);
    talk.end().await;
}

#[tokio::test]
async fn a_writers_own_base_cannot_make_production_a_default() {
    let mut talk = Conversation::start().await;
    talk.configure("  shop: { url: APP/real, production: true }").await;
    talk.push("own-head", "app.txt", Some("a")).await;
    talk.push("own-base", "app.txt", Some("b")).await;
    talk.move_to(
        talk.repository.open_pull_request_into(WRITER, "own-head", "own-base").await.unwrap(),
    );
    for name in ["shop", "harmless"] {
        let own = format!(
            "environments: {{ {name}: {{ url: '{}/real', branches: ['**'] }} }}",
            talk.app.url
        );
        talk.push("own-base", "proofrun.yml", Some(&own)).await;
        assert_says!(talk.ask("@proofrun test Signup").await.body, "is production");
    }
    assert_eq!(talk.app.visits("/"), 0);
    talk.end().await;
}
