//! A mention that is no command.

use super::*;
use crate::conversation::assert_says;
use crate::own_app::marker;
use crate::{PATIENCE, eventually, processes_with};

#[tokio::test]
async fn one_comment_shows_progress_and_then_a_picture_and_the_thread_is_remembered() {
    let (mut talk, model) = team_with(SETTINGS, &[("PROOFRUN_MODEL_TIMEOUT", "4")]).await;
    model.will([
        step(&["Go to /visits"]),
        Answer::Never,
        Answer::Call("show_page", json!({})),
        reply("It counts from one."),
    ]);
    open_issue(&mut talk, "Counting", "@proofrun what does /visits show?").await;
    let comment = talk.answer().await;
    assert_says!(comment.versions.concat(), "Working on it.", "⏳ Exploring the app");
    assert_says!(comment.body, "It counts from one.", "no case was run");
    let picture = link_in(&comment.body, "The page")
        .replace(crate::conversation::PUBLIC_URL, &talk.server_url);
    let fetch = async |url: &str| {
        reqwest::Client::builder().no_proxy().build().unwrap().get(url).send().await.unwrap()
    };
    assert!(fetch(&picture).await.bytes().await.unwrap().starts_with(b"\x89PNG"));
    assert_eq!(fetch(&picture.replace("/pictures/", "/pictures/a")).await.status(), 404);

    model.will([step(&["Go to /visits"]), reply("It goes on.")]);
    talk.ask("@proofrun and the second time?").await;
    assert_says!(model.told(), "what does /visits show?", "It counts from one.", "Visit 2");
    talk.end().await;
}

#[tokio::test]
async fn the_sandbox_lives_until_a_cancel_a_logout_or_its_idle_limit() {
    for (idle, ending) in
        [("900", Some("@proofrun cancel")), ("900", Some("@proofrun logout")), ("3", None)]
    {
        let marker = marker();
        let (mut talk, model) = team_with(
            &format!("app: {{ start: node server.js {marker} }}"),
            &[("PROOFRUN_SANDBOX_IDLE", idle)],
        )
        .await;
        model.will([step(&["Go to /"]), reply("Mugs.")]);
        open_issue(&mut talk, "A look", "@proofrun what is on the home page?").await;
        assert_says!(talk.answer().await.body, "Mugs.");
        if let Some(command) = ending {
            assert!(!processes_with(&marker).is_empty());
            talk.ask(command).await;
        }
        eventually("its end", async || processes_with(&marker).is_empty().then_some(())).await;
        talk.end().await;
    }
}

#[tokio::test]
async fn it_takes_the_place_of_a_review_and_can_be_cancelled_itself() {
    let (mut talk, model) = team_with("", &[]).await;
    model.will([Answer::Never, Answer::Call("decline", json!({})), Answer::Never]);
    open_change(&mut talk, "tidy", &price_with_bug()).await;
    model.wait_until_asked(1).await;
    assert_says!(
        talk.ask("@proofrun could you fix the bug in price.js?").await.body,
        "Sorry, that is not something I do.",
        "taken the place of the review"
    );
    assert_says!(model.told(), "price.js (modified");

    talk.say(WRITER, "@proofrun what is missing from our tests?").await;
    model.wait_until_asked(3).await;
    talk.github
        .wait_until("its comment", PATIENCE, || (talk.answers().len() == 2).then_some(()))
        .await
        .unwrap();
    talk.say(WRITER, "@proofrun cancel").await;
    assert_says!(
        talk.new_answers::<2>().await[0].body,
        "I did not finish.",
        "Cancelled, as asked by ada"
    );
    assert_no_review(&talk).await;
    assert_eq!(talk.repository.check_runs(), []);
    talk.end().await;
}

#[tokio::test]
async fn work_on_an_issue_that_is_cancelled_says_so() {
    let (mut talk, model) = team().await;
    model.will([step(&["Go to /"]), Answer::Never]);
    open_issue(&mut talk, "Test the price", "").await;
    talk.github.wait_until("its progress", PATIENCE, || talk.answers().pop()).await.unwrap();
    talk.say(WRITER, "@proofrun cancel").await;
    assert_says!(talk.new_answers::<2>().await[0].body, "I did not finish.");
    talk.end().await;
}

#[tokio::test]
async fn asked_for_a_run_it_makes_an_ordinary_request_under_the_same_guardrails() {
    let config =
        "environments: { staging: { url: APP }, production: { url: 'https://shop.example' } }";
    let (mut talk, model) = team_with(config, &[]).await;
    for (command, expected) in [
        ("test Signup on production", "Nothing ran"),
        ("test Signup at https://evil.example", "Nothing ran"),
        ("logout", "Nothing ran"),
        ("test \"Delete everything\" on staging", "Delete everything"),
        ("test Signup on staging", "1 passed of 1"),
    ] {
        assert_eq!((talk.gates().len(), talk.app.visits("/signup")), (0, 0));
        model.will([Answer::Call("request_run", json!({ "command": command }))]);
        talk.say(WRITER, "@proofrun is joining still fine?").await;
        assert_says!(talk.new_answers::<2>().await.map(|it| it.body).concat(), expected);
    }
    assert_eq!(talk.conclusion(), "success");
    talk.end().await;
}

#[tokio::test]
async fn with_no_model_it_says_so_and_gives_the_help() {
    let mut talk = Conversation::start().await;
    assert_says!(
        talk.ask("@proofrun why is this red?").await.body,
        "No model is set up",
        "@proofrun rerun failed",
        "Smoke"
    );
    assert_eq!(talk.repository.check_runs(), []);
    talk.end().await;
}
