//! The review of a pull request.

use proofrun_fake_github::{Fault, Report};

use super::*;
use crate::app::App;
use crate::conversation::{Database, assert_says, on_both_databases};

on_both_databases!(a_bug_that_a_run_shows_is_observed_in_one_silent_review);

async fn a_bug_that_a_run_shows_is_observed_in_one_silent_review(database: Database) {
    let (mut talk, model) = (Conversation::prepare(database).await, Scripted::start().await);
    talk.settings.extend(model.settings().map(|(name, value)| (name, value.to_owned())));
    talk.start_server().await;
    add_shop(&talk, SETTINGS).await;
    model.will([
        step(&["Go to /?count=10"]),
        Answer::Call("look", json!({ "on_base": true, "screenshot": true })),
        run_case("qa/ten.md", &pricing(10, "$95")),
        finish(&[
            finding("Ten mugs lose the discount", Some("qa/ten.md")),
            finding("No mugs may cost something", None),
        ]),
    ]);
    let head = open_change(&mut talk, "tidy", &price_with_bug()).await;
    let body = review(&talk).await;
    assert_says!(
        body,
        "1 observed, 1 suspected",
        "`observed` Ten mugs lose the discount",
        "$100",
        "passes on the base",
        "- Fill \"Count\" with \"10\"",
        "`suspected` No mugs may cost something",
        "At `price.js:2`"
    );
    assert_says!(
        model.told(),
        "    2 +exports.total",
        "the \"Price\" button",
        "\"Colour\" offers \"Blue\", \"Green\"",
        "server.js, ",
        "$100",
        "data:image/png;base64,"
    );
    assert_says!(
        talk.follow(link_in(&body, "Evidence")).await.text().await.unwrap(),
        "Pricing 10",
        "The base after the same step"
    );
    assert_eq!((&talk.thread.reviews()[0].commit, talk.repository.check_runs()), (&head, vec![]));
    talk.end().await;
}

#[tokio::test]
async fn with_no_bug_it_says_what_it_ran_and_neither_clears_a_failure_nor_comes_again_on_a_push() {
    let (mut talk, model) = team().await;
    let script = [finish(&[]), run_case("qa/ten.md", &pricing(10, "$95")), finish(&[])];
    model.will(script.clone());
    open_change(&mut talk, "tidy", &PRICE.replace("count * 10", "10 * count")).await;
    assert_says!(
        review(&talk).await,
        "no bug found\n",
        "1 scenario written for this change passed: \"Pricing 10\""
    );
    assert_says!(model.told(), "You have run no case.");

    let head = talk.push("tidy", "qa/ten.md", Some(&pricing(10, "$1"))).await;
    assert_says!(talk.ask("@proofrun test \"Pricing 10\"").await.body, "1 failed of 1");
    assert_eq!(talk.thread.reviews().len(), 1);

    model.will(script);
    talk.say(WRITER, "@proofrun review").await;
    talk.wait_until_idle().await;
    let again = talk.thread.reviews().remove(1);
    assert_says!(again.body, "no bug found");
    assert_eq!(
        (again.commit, talk.gates().len(), talk.conclusion().as_str()),
        (head, 1, "failure")
    );
    talk.end().await;
}

#[tokio::test]
async fn a_case_that_guesses_a_name_fails_on_the_base_too_or_passes_proves_nothing() {
    let (mut talk, model) = team().await;
    let cases = [
        (
            "qa/guess.md",
            "# Guess\n- Go to /\n- Click \"Calculate\" within 300 ms\n- Expect \"Mugs\"".to_owned(),
        ),
        ("qa/text.md", "# Text\n- Expect \"Tax\" within 300 ms\n- Expect the form to contain \"Discount\" within 300 ms".to_owned()),
        (
            "qa/route.md",
            "# Route\n- Send GET /\n- Expect `$.total` in the response to be 10".to_owned(),
        ),
        (
            "qa/count.md",
            "# Count\n- Expect \"Tax\" within 300 ms\n- Expect 2 \"Delete\" buttons within 300 ms"
                .to_owned(),
        ),
        ("qa/same.md", pricing(3, "$29")),
        ("qa/fine.md", pricing(11, "$105")),
    ];
    let findings = cases.each_ref().map(|(path, _)| finding(path, Some(path)));
    model.will(
        cases
            .iter()
            .map(|(path, text)| run_case(path, text))
            .chain([finish(&findings), finish(&findings)]),
    );
    talk.push("tidy", "server.js", Some(&SERVER.replace("</p>", "</p>Tax"))).await;
    open_change(&mut talk, "tidy", &price_with_bug()).await;
    let body = review(&talk).await;
    assert_says!(
        body,
        "review · 6 suspected",
        "fails at the same step on the base",
        "Its case passes.",
        "5 scenarios written for this change failed with no proof"
    );
    assert_says!(model.told(), "qa/count.md finds no such thing on the head or on the base");
    assert_eq!(
        (body.matches("does not find what it names").count(), body.matches("observed").count()),
        (4, 0),
        "{body}"
    );
    talk.end().await;
}

#[tokio::test]
async fn a_wrong_value_in_what_is_new_is_observed_and_says_that_the_base_lacks_it() {
    let (mut talk, model) = team().await;
    let case = "# Tax\n- Go to /\n- Expect test id \"tax\" to say \"$2\" within 300 ms";
    model.will([
        run_case("qa/tax.md", case),
        finish(&[finding("The tax is ten times too high", Some("qa/tax.md"))]),
    ]);
    talk.push(
        "tax",
        "server.js",
        Some(&SERVER.replace("</p>", "</p><p data-testid=tax>$${total(count) * 2}</p>")),
    )
    .await;
    open_change(&mut talk, "tax", &format!("{PRICE}// With tax.\n")).await;
    assert_says!(
        review(&talk).await,
        "review · 1 observed",
        "The base does not have what it tests."
    );
    talk.end().await;
}

#[tokio::test]
async fn a_failure_that_the_model_keeps_quiet_about_is_told_and_one_failure_shows_one_finding() {
    let (mut talk, model) = team().await;
    model.will([run_case("qa/ten.md", &pricing(10, "$95")), finish(&[]), finish(&[])]);
    open_change(&mut talk, "tidy", &price_with_bug()).await;
    assert_says!(
        review(&talk).await,
        "review · incomplete",
        "qa/ten.md fails, and it has not said why"
    );
    assert_says!(model.told(), "qa/ten.md fails, and is the case of no finding.");

    model.will([
        run_case("qa/ten.md", &pricing(10, "$95")),
        finish(&["One", "Two"].map(|it| finding(it, Some("qa/ten.md")))),
    ]);
    open_change(&mut talk, "again", &price_with_bug()).await;
    assert_says!(review(&talk).await, "1 observed, 1 suspected", "that of another finding");
    talk.end().await;
}

#[tokio::test]
async fn a_base_on_which_the_login_fails_shows_nothing() {
    let (mut talk, model) = team().await;
    talk.push(
        "main",
        "qa/flows/in.md",
        Some("# In\n- Go to /\n- Reload\n- Reload\n- Reload\n- Expect \"Door\" within 300 ms"),
    )
    .await;
    model.will([
        run_case("qa/old.md", &format!("---\nlogin: In\n---\n{}", pricing(3, "$29"))),
        finish(&[finding("Three mugs", Some("qa/old.md"))]),
    ]);
    talk.push("door", "server.js", Some(&SERVER.replace("</p>", "</p>Door"))).await;
    open_change(&mut talk, "door", PRICE).await;
    assert_says!(review(&talk).await, "review · 1 suspected", "the base does not show whose fault");
    talk.end().await;
}

#[tokio::test]
async fn a_bug_that_only_fresh_data_shows_is_observed() {
    let (mut talk, model) = team().await;
    let case = "# First\n- Go to /visits\n- Expect no \"Visit 0\" within 300 ms";
    let afresh =
        Answer::Call("run_case", json!({ "path": "qa/first.md", "text": case, "afresh": true }));
    model.will([
        step(&["Go to /visits"]),
        afresh,
        finish(&[finding("It counts from nothing", Some("qa/first.md"))]),
    ]);
    talk.push("count", "server.js", Some(&SERVER.replace("++visits", "visits++"))).await;
    open_change(&mut talk, "count", PRICE).await;
    assert_says!(review(&talk).await, "review · 1 observed");
    assert_says!(model.told(), "failed: First");
    talk.end().await;
}

#[tokio::test]
async fn with_no_model_it_reports_what_comparing_has_proved_and_is_silent_with_no_app() {
    let mut talk = Conversation::start().await;
    add_shop(&talk, SETTINGS).await;
    open_change(&mut talk, "garbage", &PRICE.replace("count * 10", "count * undefined")).await;
    assert_says!(review(&talk).await, "`observed`", "NaN", "No model is set up");
    open_change(&mut talk, "broken", "exports.total = (").await;
    assert_says!(review(&talk).await, "`observed` The app does not start", "SyntaxError");
    open_change(&mut talk, "unseen", &price_with_bug()).await;
    assert_says!(
        review(&talk).await,
        "nothing that was explored has broken",
        "the diff was not read"
    );

    talk.push("main", "proofrun.yml", None).await;
    open_change(&mut talk, "unrun", &price_with_bug()).await;
    assert_no_review(&talk).await;
    assert_says!(
        talk.ask("@proofrun review").await.body,
        "There is no review.",
        "No model is set up",
        "proofrun.yml"
    );
    assert_eq!(talk.repository.check_runs(), []);
    talk.end().await;
}

#[tokio::test]
async fn it_is_silent_on_what_has_no_substance_waits_for_a_draft_and_can_be_turned_off() {
    let (mut talk, model) = team_with("", &[]).await;
    model.will_always(Some(finish(&[])));
    talk.push("formatted", "package-lock.json", Some("{}")).await;
    open_change(&mut talk, "formatted", &PRICE.replace(" => ", " =>\n  ")).await;
    assert_no_review(&talk).await;

    talk.push("draft", "price.js", Some(&price_with_bug())).await;
    talk.move_to(talk.repository.open_draft(WRITER, "draft").await.unwrap());
    assert_no_review(&talk).await;
    assert_eq!(model.asked().len(), 0);
    let ready = talk.thread.mark_ready().await.unwrap();
    talk.github.deliver_under_new_id(&ready).await.unwrap();
    assert_says!(
        review(&talk).await,
        "no bug found by reading",
        "The app was not run.",
        "say how to start it"
    );

    talk.push("main", "proofrun.yml", Some("on: { pull_request: { review: false } }")).await;
    open_change(&mut talk, "unwanted", &price_with_bug()).await;
    assert_no_review(&talk).await;
    talk.say(WRITER, "@proofrun please review this PR").await;
    review(&talk).await;
    talk.end().await;
}

#[tokio::test]
async fn a_fork_is_only_read_until_a_writer_asks_and_strangers_are_capped() {
    let (mut talk, model) = team_with(SETTINGS, &[("PROOFRUN_GUEST_REVIEWS", "1")]).await;
    let script = [
        run_case("qa/ten.md", &pricing(10, "$95")),
        finish(&[finding("Ten mugs", Some("qa/ten.md"))]),
        finish(&[finding("Ten mugs", None)]),
    ];
    let open_fork = async |talk: &mut Conversation, branch| {
        talk.push(branch, "price.js", Some(&price_with_bug())).await;
        talk.move_to(talk.repository.open_pull_request_from_fork("mallory", branch).await.unwrap());
    };
    model.will(script.clone());
    open_fork(&mut talk, "first").await;
    assert_says!(review(&talk).await, "review · 1 suspected", "a writer must ask");
    assert!(!talk.github.calls().iter().any(|call| call.path.contains("/tarball/")));

    model.will(script);
    open_fork(&mut talk, "second").await;
    talk.say("mallory", "@proofrun review").await;
    assert_says!(talk.answer().await.body, "write access");
    assert_no_review(&talk).await;
    assert_eq!(model.asked().len(), 0);
    talk.say(WRITER, "@proofrun review").await;
    assert_says!(review(&talk).await, "review · 1 observed");
    talk.end().await;
}

#[tokio::test]
async fn signed_out_it_reads_and_says_how_to_sign_in_unless_the_cap_is_nothing() {
    let (mut talk, model) = team_with(SETTINGS, &[("PROOFRUN_GITHUB_ACCOUNTS", "other")]).await;
    model.will_always(Some(finish(&[finding("Ten mugs", None)])));
    open_change(&mut talk, "tidy", &price_with_bug()).await;
    assert_says!(review(&talk).await, "review · 1 suspected", "signs it in to Proofrun");
    talk.say(WRITER, "@proofrun review").await;
    talk.wait_until_idle().await;
    assert_eq!(talk.thread.reviews().len(), 2);
    assert!(!talk.github.calls().iter().any(|call| call.path.contains("/tarball/")));

    talk.kill_server().await;
    talk.settings.push(("PROOFRUN_GUEST_REVIEWS", "0".to_owned()));
    talk.start_server().await;
    open_change(&mut talk, "more", &price_with_bug()).await;
    assert_no_review(&talk).await;
    assert_says!(talk.ask("@proofrun review").await.body, "no more reviews today", "signs it in");
    assert_eq!(model.asked().len(), 2);
    talk.end().await;
}

#[tokio::test]
async fn a_large_diff_is_reviewed_once_and_says_what_was_not_read() {
    let (mut talk, model) = team_with("", &[]).await;
    let long: String =
        (0..3_000).map(|number| format!("exports.rate{number} = {number};\n")).collect();
    let files = [("skipped.js", Some(long.as_str())), ("skimmed.js", Some(&long))];
    talk.repository.commit("large", "Rates", &files).await.unwrap();
    let read = |from: u32| Answer::Call("read_diff", json!({ "path": "skimmed.js", "from": from }));
    model.will([read(0), read(2_900), finish(&[])]);
    talk.push("large", "yarn.lock", Some("left-pad")).await;
    talk.github.fail_next("POST", "/reviews", Fault::StatusAfterWrite(502));
    open_change(&mut talk, "large", &price_with_bug()).await;
    assert_says!(
        review(&talk).await,
        "Not read: `skimmed.js`, `skipped.js`.",
        "only formatted: `yarn.lock`."
    );
    assert_says!(model.told(), "skipped.js (added, 3001 lines of diff)", "There is more.");
    talk.end().await;
}

#[tokio::test]
async fn on_a_preview_it_waits_for_the_build_and_asks_the_base_environment() {
    let (base, model) = (App::start().await, Scripted::start().await);
    let mut talk = Conversation::prepare(Database::Sqlite).await;
    talk.settings.extend(model.settings().map(|(name, value)| (name, value.to_owned())));
    talk.settings.push(("PROOFRUN_ALLOW_TARGETS", format!("{},{}", talk.app.host, base.host)));
    talk.start_server().await;
    base.release();
    add_shop(
        &talk,
        &format!(
            "base: staging\nenvironments: {{ staging: {{ url: '{}' }}, preview: {{}} }}",
            base.url
        ),
    )
    .await;
    let case = "# Mended\n- Go to /mended\n- Expect \"Mended\" within 300 ms";
    model.will([
        run_case("qa/mended.md", case),
        finish(&[finding("The word is gone", Some("qa/mended.md"))]),
    ]);
    let head = open_change(&mut talk, "tidy", &price_with_bug()).await;
    let ready =
        Report::Deployment { environment: "Preview", state: "success", url: talk.app.url.clone() };
    talk.repository.report("vercel", &head, ready).await.unwrap();
    assert_says!(review(&talk).await, "`observed` The word is gone", "passes on the base");
    assert_eq!((talk.app.heard("/mended").len() >= 3, base.visits("/mended")), (true, 3));

    // What the model does to the preview alone cannot be undone.
    model.will([
        step(&["Send DELETE /mended"]),
        run_case("qa/mended.md", case),
        finish(&[finding("Gone", Some("qa/mended.md"))]),
    ]);
    talk.say(WRITER, "@proofrun review").await;
    talk.wait_until_idle().await;
    assert_says!(
        talk.thread.reviews()[1].body,
        "review · 1 suspected",
        "changed the data of one build"
    );
    talk.end().await;
}
