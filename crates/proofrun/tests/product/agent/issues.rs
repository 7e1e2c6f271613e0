//! Tests from issues.

use super::*;
use crate::conversation::assert_says;

#[tokio::test]
async fn an_empty_issue_gets_one_introduction_and_then_a_first_proofrun_yml() {
    let (mut talk, model) = team_with("on: { pull_request: { run: all } }", &[]).await;
    open_issue(&mut talk, "Hello", "").await;
    talk.github.deliver_under_new_id(&talk.github.last_delivery().unwrap()).await.unwrap();
    assert_says!(
        talk.answer().await.body,
        "I am Proofrun",
        "signed in already",
        "@proofrun set this repository up"
    );
    assert_eq!(model.asked().len(), 0);

    let offer = |settings: &str| {
        Answer::Call(
            "propose",
            json!({ "title": "Set up Proofrun", "paths": [], "settings": settings }),
        )
    };
    model.will([
        offer("app: { stat: x }"),
        offer(SETTINGS),
        reply("Merge this, and then ask for a test."),
    ]);
    assert_says!(
        talk.ask("@proofrun set this repository up").await.body,
        "Opened #",
        "has not been run"
    );
    assert_says!(model.told(), "did you mean \"start\"");
    let pull_request = offered(&talk).unwrap();
    assert_says!(
        pull_request.diff().unwrap(),
        "+++ b/proofrun.yml",
        "+app: { start: node server.js }"
    );
    assert!(!pull_request.text().1.contains("Closes") && talk.gates().is_empty());
    talk.end().await;
}

#[tokio::test]
async fn signed_out_or_with_no_model_it_says_so_only_to_whoever_wants_it() {
    for (settings, in_introduction, in_answer) in [
        (
            &[("PROOFRUN_GITHUB_ACCOUNTS", "other")][..],
            "An owner of this account can",
            "not signed in",
        ),
        (&[], "signed in already", "No model is set up"),
    ] {
        let mut talk = Conversation::start_with(settings).await;
        open_issue(&mut talk, "Hello", " ").await;
        assert_says!(talk.answer().await.body, in_introduction);
        open_issue(&mut talk, "Write a test for the cart", "").await;
        assert_says!(talk.answer().await.body, in_answer);
        open_issue(&mut talk, "Rename the company", "Marketing has asked.").await;
        talk.end().await;
    }
}

#[tokio::test]
async fn a_test_is_written_proved_and_offered_and_follow_ups_update_its_pull_request() {
    let (mut talk, model) = team().await;
    model.will([
        Answer::Call("look", json!({})),
        run_case("qa/price.md", "# Price\n- Klick \"Price\""),
        run_case("qa/price.md", &pricing(10, "$95")),
        propose("qa/price.md"),
        reply("Ten mugs cost $95."),
    ]);
    open_issue(&mut talk, "Test the discount", "Ten mugs should be $5 off.").await;
    let (body, pull_request) = (talk.answer().await.body, offered(&talk).unwrap());
    assert_says!(
        body,
        &format!("Opened #{}", pull_request.number()),
        "passed 3 runs of 3, and failed for each of the"
    );
    assert_says!(
        model.told(),
        "Ten mugs should be $5 off.",
        "It was not written, since it has mistakes."
    );
    let (title, description) = pull_request.text();
    assert_says!(
        format!("{title} {description}"),
        "Test the price",
        &format!("Closes #{}.", talk.thread.number())
    );
    assert_says!(
        talk.follow(link_in(&description, "See the runs")).await.text().await.unwrap(),
        "Pricing 10"
    );

    model.will([
        run_case("qa/price.md", &pricing(20, "$195")),
        propose("qa/price.md"),
        reply("Now with twenty."),
    ]);
    assert_says!(
        talk.ask("@proofrun make it twenty mugs").await.body,
        &format!("Updated #{}", pull_request.number())
    );
    assert_says!(
        model.told(),
        "You have offered this file before",
        "# Pricing 10",
        "Ten mugs cost"
    );

    talk.move_to(pull_request.clone());
    model.will([
        run_case("qa/price.md", &pricing(30, "$295")),
        propose("qa/price.md"),
        reply("Now with thirty."),
    ]);
    assert_says!(
        talk.ask("@proofrun thirty would be better").await.body,
        &format!("Updated #{}", pull_request.number())
    );
    let diff = pull_request.diff().unwrap();
    assert!(diff.matches("+++ ").count() == 1 && diff.contains("+# Pricing 30"), "{diff}");
    assert!(offered(&talk).is_none());
    assert_no_review(&talk).await;
    talk.end().await;
}

#[tokio::test]
async fn what_could_not_be_proved_is_offered_only_on_a_second_try_and_is_named() {
    let (mut talk, model) = team().await;
    let case = format!(
        "{}## Used up\n- Go to /visits\n- Expect no \"Visit 4\" within 300 ms",
        pricing(2, "$20")
    );
    model.will([
        run_case("qa/a.md", &case),
        Answer::Call("propose", json!({ "title": "A", "paths": ["qa/a.md"] })),
        propose("qa/a.md"),
        reply("Here."),
    ]);
    open_issue(&mut talk, "Test the price", "").await;
    assert_says!(
        talk.answer().await.body,
        "That leaves out \"Used up\", for which nothing could be proved."
    );
    assert_says!(model.told(), "a clean-up may have been skipped", "offer it as it is");
    talk.end().await;
}

#[tokio::test]
async fn a_bug_report_becomes_a_case_that_is_offered_as_failing() {
    let (mut talk, model) = team().await;
    talk.push("main", "price.js", Some(&price_with_bug())).await;
    let offer = Answer::Call(
        "propose",
        json!({ "title": "Reproduce #1 for @all", "paths": ["qa/ten.md"], "reproduces_bug": true }),
    );
    model.will([
        run_case("qa/ten.md", "# Guess\n- Click \"Calculate\" within 100 ms\n- Expect \"$95\""),
        offer.clone(),
        run_case("qa/ten.md", &pricing(10, "$95")),
        offer,
        reply("I get $100 too."),
    ]);
    open_issue(&mut talk, "Charged too much", "I bought ten mugs and paid $100.").await;
    assert_says!(talk.answer().await.body, "offered as failing", "❌ [Pricing 10]");
    assert_says!(model.told(), "It must get as far as an expectation");
    model.will([run_case("qa/two.md", &pricing(2, "$20")), propose("qa/two.md"), reply("Added.")]);
    assert_says!(talk.ask("@proofrun add one for two mugs").await.body, "Updated #");
    let (title, description) = offered(&talk).unwrap().text();
    assert_says!(description, "`qa/ten.md`", "says \"$100\"", "Updated `qa/two.md`: It passed");
    assert!(
        title == "Reproduce 1 for all"
            && description.contains("offered as failing")
            && !description.contains("Closes"),
        "{title} {description}"
    );
    talk.end().await;
}

#[tokio::test]
async fn an_issue_that_is_no_writers_or_not_about_testing_gets_no_reply() {
    let (mut talk, model) = team().await;
    talk.move_to(
        talk.repository.open_issue("mallory", "Write a test", "@proofrun go on").await.unwrap(),
    );
    talk.say("mallory", "@proofrun are you there?").await;
    talk.wait_until_idle().await;
    assert_eq!(model.asked().len(), 0);

    for answer in [
        Answer::Call("stay_silent", json!({})),
        Answer::Call("decline", json!({})),
        Answer::Text("Hm".to_owned()),
    ] {
        model.will([answer]);
        open_issue(&mut talk, "Rename the company", "Marketing has asked.").await;
        talk.wait_until_idle().await;
        assert_says!(model.told(), "Marketing has asked.");
    }

    model.will([Answer::Raw(401, None, json!({}))]);
    open_issue(&mut talk, "Add a test for the price", "Please.").await;
    assert_says!(talk.answer().await.body, "did not take the key");

    model.will([]);
    talk.push("main", "proofrun.yml", Some("on: { issues: false }")).await;
    open_issue(&mut talk, "Test the discount", "Please.").await;
    talk.end().await;
    assert_eq!(model.asked().len(), 0);
}
