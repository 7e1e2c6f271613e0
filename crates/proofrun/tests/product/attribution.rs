//! Whose fault a failure is, on the command line and on a pull request.

use serde_json::{Value, json};

use crate::app::{App, dead_address};
use crate::conversation::{Conversation, assert_says};
use crate::{folder_with, outcome};

/// On an app that is released, and only there, `Regressed` passes.
const CASE: &str = "# Shop
## Fine
- Go to /fine
- Expect 'Welcome'
## Regressed
- Go to /mended
- Expect 'Mended' within 300 ms
## Broken
- Go to /broken
- Expect 'Paid' within 300 ms
## Wavering
- Go to /second-time
- Expect 'Mended' within 300 ms
";

async fn released() -> App {
    let app = App::start().await;
    app.release();
    app
}

fn verdicts(results: &Value) -> Value {
    let scenarios = results["runs"][0]["scenarios"].as_array().unwrap();
    scenarios.iter().map(|it| json!([it["status"], it["attribution"]])).collect()
}

#[tokio::test]
async fn each_failure_is_tried_again_and_only_a_lasting_one_on_the_base() {
    let (head, base, folder) =
        (App::start().await, released().await, folder_with(&[("qa/shop.md", CASE)]));
    let (exit, text, results) =
        outcome(folder.path(), &["run", "--url", &head.url, "--base-url", &base.url]).await;
    assert_eq!(
        (exit, verdicts(&results)),
        (
            1,
            json!([
                ["passed", null],
                ["failed", "regression"],
                ["failed", "already-broken"],
                ["failed", "flaky"]
            ])
        )
    );
    let visits =
        |app: &App| ["/fine", "/mended", "/broken", "/second-time"].map(|it| app.visits(it));
    assert_eq!((visits(&head), visits(&base)), ([1, 2, 2, 2], [0, 1, 1, 0]));
    assert_says!(
        text,
        "regression: Shop › Regressed",
        "already broken: Shop › Broken",
        "(1 regression, 1 already broken, 1 flaky)"
    );
    let page =
        std::fs::read_to_string(folder.path().join(".proofrun/last-run/index.html")).unwrap();
    assert_says!(
        page,
        "-step-2.png\" alt=\"The base after the same step",
        "The second attempt passed"
    );
}

#[tokio::test]
async fn a_retry_is_the_second_attempt_and_lets_a_flaky_scenario_pass() {
    let (head, base, folder) =
        (App::start().await, released().await, folder_with(&[("qa/shop.md", CASE)]));
    let arguments = ["run", "--url", &head.url, "--base-url", &base.url, "--retries", "1"];
    let all = verdicts(&outcome(folder.path(), &arguments).await.2);
    assert_eq!((&all[1], &all[3]), (&json!(["failed", "regression"]), &json!(["passed", "flaky"])));
    assert_eq!((head.visits("/mended"), base.visits("/broken")), (2, 1));
}

#[tokio::test]
async fn a_base_that_is_down_says_nothing_and_a_serial_case_is_run_there_from_its_start() {
    let case = format!("---\nserial: true\n---\n{CASE}");
    let (head, base, folder) =
        (App::start().await, released().await, folder_with(&[("qa/shop.md", &case)]));
    outcome(folder.path(), &["run", "--url", &head.url, "--base-url", &base.url]).await;
    assert_eq!(["/fine", "/broken", "/second-time"].map(|it| base.visits(it)), [1, 1, 0]);

    let (down, _socket) = dead_address();
    let (exit, text, results) =
        outcome(folder.path(), &["run", "--url", &head.url, "--base-url", &down]).await;
    assert_eq!((exit, &verdicts(&results)[1]), (1, &json!(["failed", "unknown"])));
    assert_says!(text, "could not be tested");
}

#[tokio::test]
async fn production_is_neither_asked_nor_tried_again() {
    let (live, base) = (App::start().await, released().await);
    let config = format!(
        "environments:\n  live: {{ url: {} }}\n  base: {{ url: {} }}\n",
        live.url, base.url
    );
    let folder = folder_with(&[("qa/shop.md", CASE), ("proofrun.yml", &config)]);
    let (exit, text, _) =
        outcome(folder.path(), &["run", "--env", "base", "--base-url", &live.url]).await;
    assert_eq!((exit, live.visits("/")), (2, 0), "{text}");

    let results = outcome(folder.path(), &["run", "--env", "live"]).await.2;
    assert_eq!(verdicts(&results)[1], json!(["failed", "unknown"]));
    assert_eq!((live.visits("/mended"), base.visits("/")), (1, 0));
}

#[tokio::test]
async fn another_name_for_productions_address_is_no_base_and_is_not_experimented_on() {
    let (live, head) = (released().await, App::start().await);
    let config =
        format!("environments:\n  live: {{ url: {0} }}\n  base: {{ url: {0} }}\n", live.url);
    let folder = folder_with(&[("qa/shop.md", CASE), ("proofrun.yml", &config)]);
    let results = outcome(folder.path(), &["run", "--url", &head.url]).await.2;
    assert_eq!(verdicts(&results)[1], json!(["failed", null]));
    for arguments in [
        &["compare", "--url", &head.url, "--interact"][..],
        &["compare", "--env", "base", "--base-url", &head.url, "--interact"],
        &["run", "--url", &head.url, "--base-url", &live.url],
        &["prove", "--env", "base"],
    ] {
        let (exit, text, _) = outcome(folder.path(), arguments).await;
        assert_eq!(exit, 2, "{text}");
        assert_says!(text, "production");
    }
    assert_eq!(["/", "/fine", "/mended"].map(|it| live.visits(it)), [0; 3]);
}

#[tokio::test]
async fn a_base_that_names_no_environment_stops_the_run_unless_none_is_wanted() {
    let head = App::start().await;
    let folder = folder_with(&[("qa/shop.md", CASE), ("proofrun.yml", "base: stagin\n")]);
    let (exit, text, _) = outcome(folder.path(), &["run", "--url", &head.url]).await;
    assert_eq!((exit, head.visits("/fine")), (2, 0), "{text}");
    assert_says!(text, "stagin");
    assert_eq!(outcome(folder.path(), &["run", "--url", &head.url, "--no-base"]).await.0, 1);
}

#[tokio::test]
async fn a_gateway_with_no_base_behind_it_makes_nothing_already_broken() {
    let case = "# Shop\n## Call\n- Send GET /fine\n- Expect the status to be 201
## Page\n- Go to /broken\n- Expect 'Paid' within 300 ms\n";
    let gateway = async || (axum::http::StatusCode::BAD_GATEWAY, "Bad gateway");
    let base = crate::builds::listen(axum::Router::new().fallback(gateway)).await;
    let (head, folder) = (App::start().await, folder_with(&[("qa/shop.md", case)]));
    let (_, text, results) =
        outcome(folder.path(), &["run", "--url", &head.url, "--base-url", &base]).await;
    assert_eq!(verdicts(&results), json!([["failed", "unknown"], ["failed", "unknown"]]));
    assert_eq!(text.matches("with status 502").count(), 2, "{text}");

    let arguments = ["compare", "--url", &base, "--base-url", &head.url];
    let (exit, text, _) = outcome(folder.path(), &arguments).await;
    assert_eq!(exit, 3, "{text}");
    assert_says!(text, "The head could not be tested. It answers with status 502.");
}

/// A pull request whose base runs on a released app, and has `case`.
async fn with_base(case: &str, settings: &str) -> (Conversation, App) {
    let (mut talk, base) =
        (Conversation::prepare(crate::conversation::Database::Sqlite).await, released().await);
    talk.settings.push(("PROOFRUN_ALLOW_TARGETS", format!("{},{}", talk.app.host, base.host)));
    talk.start_server().await;
    talk.configure(&format!("  trunk: {{ url: {} }}\nbase: trunk\n{settings}", base.url)).await;
    for branch in ["main", "change"] {
        talk.push(branch, "qa/shop.md", Some(case)).await;
    }
    (talk, base)
}

#[tokio::test]
async fn the_comment_says_it_in_words_and_what_the_base_lacks_is_new() {
    let (mut talk, base) = with_base(CASE, "").await;
    let longer = format!("{CASE}## Added\n- Go to /added\n- Expect 'Added' within 300 ms\n");
    talk.push("change", "qa/shop.md", Some(&longer)).await;
    assert_says!(
        talk.ask("@proofrun test Shop on staging").await.body,
        "1 regression, 1 already broken, 1 new, 1 flaky",
        "A regression. It keeps failing here, and passes on the base (trunk).",
        "It is already broken."
    );
    assert_eq!(
        (talk.conclusion().as_str(), base.visits("/added"), base.visits("/fine")),
        ("failure", 0, 0)
    );
    let on_itself = talk.ask("@proofrun test Shop on trunk").await.body;
    assert_says!(on_itself, "The origin is unknown. There is no build of the base branch");
    talk.end().await;
}

#[tokio::test]
async fn a_pull_request_tries_nothing_again_at_productions_address_under_any_name() {
    let (mut talk, base) = with_base(CASE, "").await;
    let others = format!("  trunk: {{ url: {} }}\n  live: {{ url: APP }}\nbase: trunk\n", base.url);
    talk.configure(&others).await;
    assert_says!(talk.ask("@proofrun test Shop on staging").await.body, "production");
    assert_eq!((talk.app.visits("/mended"), base.visits("/mended")), (1, 0));
    talk.end().await;
}

#[tokio::test]
async fn only_the_default_branch_can_excuse_and_only_the_same_failure() {
    const BROKEN: &str = "# Shop\n- Go to /broken\n- Expect 'Paid' within 300 ms\n";
    let (mut talk, _base) = with_base(BROKEN, "").await;
    talk.ask("@proofrun test Shop on staging").await;
    assert_eq!(talk.conclusion(), "failure");
    talk.end().await;

    let (mut talk, _base) = with_base(BROKEN, "check: { allow_already_broken: true }").await;
    assert_says!(
        talk.ask("@proofrun test Shop on staging").await.body,
        "❌ failed",
        "The check is green"
    );
    assert_eq!(talk.conclusion(), "success");

    let earlier = BROKEN.replace("- Expect", "- Expect 'Cart' within 300 ms\n- Expect");
    talk.push("change", "qa/shop.md", Some(&earlier)).await;
    assert_says!(talk.ask("@proofrun test Shop on staging").await.body, "though not at this step");
    assert_eq!(talk.conclusion(), "failure");

    talk.push("own-base", "a.txt", Some("a")).await;
    talk.push("other", "b.txt", Some("b")).await;
    let thread = talk
        .repository
        .open_pull_request_into(crate::conversation::WRITER, "other", "own-base")
        .await;
    talk.move_to(thread.unwrap());
    assert_says!(talk.ask("@proofrun test Shop on staging").await.body, "already broken");
    assert_eq!(talk.conclusion(), "failure");
    talk.end().await;
}

#[tokio::test]
async fn a_step_that_stands_twice_and_a_base_that_leads_to_the_head_excuse_nothing() {
    let (head, base) = (App::start().await, released().await);
    let expect = "- Expect 'Mended' within 300 ms";
    let case = format!(
        "## Twice\n- Go to /mended\n{expect}\n- Go to /broken\n{expect}\n## Astray\n- Go to {}/mended\n{expect}",
        head.url
    );
    let folder = folder_with(&[("qa/shop.md", &case)]);
    let (_, text, results) =
        outcome(folder.path(), &["run", "--url", &head.url, "--base-url", &base.url]).await;
    assert_eq!(verdicts(&results), json!([["failed", "already-broken"], ["failed", "unknown"]]));
    assert_says!(text, "though not at this step", "it went to the head's own address");

    let (_, text, results) =
        outcome(folder.path(), &["run", "--url", &head.url, "--base-url", &head.url]).await;
    assert_eq!(verdicts(&results), json!([["failed", null], ["failed", null]]));
    assert_says!(text, "the base is the target itself");
}

#[tokio::test]
async fn a_scenario_that_stops_the_app_is_a_regression_and_those_after_it_still_run() {
    let case = "## Crash\n- Go to /crash\n- Expect 'Welcome'\n## Later\n- Go to /\n- Expect 'Mugs'";
    let folder = folder_with(&[
        ("proofrun.yml", "app: { start: node server.js }"),
        ("server.js", crate::own_app::SERVER),
        ("page.txt", "Mugs"),
        ("qa/shop.md", case),
    ]);
    let base = released().await;
    let (exit, text, results) =
        outcome(folder.path(), &["run", "--workers", "1", "--base-url", &base.url]).await;
    assert_eq!(
        (exit, verdicts(&results)),
        (1, json!([["failed", "regression"], ["passed", null]])),
        "{text}"
    );
    assert_says!(results["runs"][0]["scenarios"][0]["error"].as_str().unwrap(), "out of mugs");
}
