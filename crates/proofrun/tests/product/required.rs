//! The `required` plan, which only the default branch defines.

use crate::conversation::{Conversation, WRITER, assert_says};

#[tokio::test]
async fn the_required_plan_must_run_whole_on_a_configured_target() {
    let mut talk = Conversation::start().await;
    talk.configure("  beta: { url: APP }\nrequired: Smoke").await;
    talk.push("change", "qa/checkout.md", Some("# Checkout\n- Expect 'Welcome'")).await;
    let typed = format!("@proofrun test Smoke on {}", talk.app.url);
    for command in [&typed, "@proofrun test Signup on staging", "@proofrun test Checkout on beta"] {
        let body = talk.ask(command).await.body;
        assert_says!(
            body,
            "✅",
            "has not run whole",
            "`@proofrun test plan \"Smoke\" on ",
            "changes required cases: `Checkout`"
        );
        assert_eq!(talk.conclusion(), "action_required", "{command}");
    }
    assert!(!talk.ask("@proofrun test Checkout on staging").await.body.contains("not green"));
    assert_eq!(talk.conclusion(), "success");
    talk.end().await;
}

#[tokio::test]
async fn a_writers_own_base_changes_neither_what_is_required_nor_where() {
    let mut talk = Conversation::start().await;
    talk.configure("required: Quick").await;
    let own = format!(
        "environments: {{ staging: {{ url: '{}/mine' }} }}\nplans: {{ Quick: [Easy] }}",
        talk.app.url
    );
    talk.push("own-base", "proofrun.yml", Some(&own)).await;
    talk.push("own-head", "qa/easy.md", Some("# Easy\n- Expect 'Welcome'")).await;
    talk.move_to(
        talk.repository.open_pull_request_into(WRITER, "own-head", "own-base").await.unwrap(),
    );
    for command in ["@proofrun test Quick on staging", "@proofrun test Signup on staging"] {
        assert_says!(talk.ask(command).await.body, "1 passed of 1", "Still to run: Signup");
        assert_eq!(talk.conclusion(), "action_required");
    }
    talk.end().await;
}

#[tokio::test]
async fn what_a_pull_request_does_to_required_cases_is_flagged_and_what_main_does_is_not() {
    let mut talk = Conversation::start().await;
    talk.push("main", "qa/flows/visit.md", Some("- Go to /")).await;
    talk.push("main", "qa/held.md", Some("# Held\n- Run 'Visit'\n- Expect 'Welcome'")).await;
    talk.configure("required: all").await;
    talk.push("edits", "qa/flows/visit.md", Some("- Go to /other")).await;
    talk.push("edits", "qa/checkout.md", None).await;
    talk.push("main", "qa/signup.md", Some("# Signup\n- Expect 'Welcome'")).await;
    talk.move_to(talk.repository.open_pull_request(WRITER, "edits", "Edits", "").await.unwrap());
    let body = talk.ask("@proofrun test all on staging").await.body;
    assert_says!(body, "changes required cases: `Held`.", "removes required cases: `Checkout`.");
    assert_eq!(talk.conclusion(), "success");

    talk.configure("required: Smoke").await;
    assert_says!(
        talk.ask("@proofrun test all on staging").await.body,
        "is not in this commit",
        "removes required cases"
    );
    assert_eq!(talk.conclusion(), "action_required");
    talk.end().await;
}

const EASY: &str = "- Expect 'Welcome'";

/// Follows the command that each answer suggests, until the check is green.
async fn suggestions_after(talk: &mut Conversation, first: &str) -> Vec<String> {
    let (mut body, mut followed) = (talk.ask(first).await.body, Vec::new());
    while talk.conclusion() == "action_required" && followed.len() < 5 {
        let command =
            body.rsplit("`@proofrun ").next().unwrap().split('`').next().unwrap().to_owned();
        body = talk.ask(&format!("@proofrun {command}")).await.body;
        followed.push(command);
    }
    assert_eq!(talk.conclusion(), "success", "{body}");
    followed
}

#[tokio::test]
async fn the_suggested_commands_lead_to_a_green_check_within_the_limit_on_runs() {
    let mut talk = Conversation::start_with(&[("PROOFRUN_MAX_RUNS", "2")]).await;
    talk.app.release();
    talk.configure("  beta: { url: APP }\nrequired: all").await;
    for name in ["checkout", "extra"] {
        talk.push("change", &format!("qa/{name}.md"), Some(EASY)).await;
    }
    let followed = suggestions_after(&mut talk, "@proofrun test Signup on beta").await;
    assert_eq!(followed.len(), 2);
    assert!(followed.iter().all(|command| command.ends_with(" on beta")), "{followed:?}");

    talk.configure("required: Quick").await;
    talk.push("change", "app.txt", Some("again")).await;
    let typed = format!("@proofrun test Signup on {}", talk.app.url);
    assert_eq!(suggestions_after(&mut talk, &typed).await, [r#"test plan "Quick" on staging"#]);
    talk.end().await;
}

#[tokio::test]
async fn a_case_named_all_is_not_all() {
    let mut talk = Conversation::start().await;
    talk.configure("required: all").await;
    talk.push("change", "qa/all.md", Some(&format!("# All\n{EASY}"))).await;
    assert_says!(
        talk.ask("@proofrun test case:All on staging").await.body,
        "1 passed of 1",
        "Still to run"
    );
    assert_eq!(talk.conclusion(), "action_required");
    talk.end().await;
}

#[tokio::test]
async fn a_pass_under_another_bases_variables_neither_counts_nor_clears_a_failure() {
    let mut talk = Conversation::start().await;
    let settings = |word: &str| format!("    variables: {{ word: {word} }}\nrequired: Quick");
    talk.configure(&settings("Absent")).await;
    let own = format!(
        "plans: {{ Quick: [Signup] }}\nenvironments:\n  staging:\n    url: {}\n{}",
        talk.app.url,
        settings("Welcome")
    );
    talk.push("own-base", "proofrun.yml", Some(&own)).await;
    talk.push("own-head", "qa/signup.md", Some("# Signup\n- Expect '{{word}}' within 300 ms"))
        .await;
    let into = async |talk: &mut Conversation, base| {
        talk.thread.close().await.unwrap();
        talk.move_to(
            talk.repository.open_pull_request_into(WRITER, "own-head", base).await.unwrap(),
        );
        talk.ask("@proofrun test Quick on staging").await.body
    };
    assert_says!(into(&mut talk, "own-base").await, "1 passed of 1", "Runs on staging count once");
    assert_eq!(talk.conclusion(), "action_required");
    assert_says!(into(&mut talk, "main").await, "1 failed of 1");
    assert_says!(into(&mut talk, "own-base").await, "1 passed of 1");
    assert_eq!(talk.conclusion(), "failure");
    talk.end().await;
}

#[tokio::test]
async fn a_cases_own_address_counts_unless_the_pull_request_has_moved_it() {
    let mut talk = Conversation::start().await;
    let url = talk.app.url.clone();
    let case = |path: &str| format!("---\ntarget: {url}/{path}\n---\n# Signup\n{EASY}");
    talk.push("main", "qa/signup.md", Some(&case("real"))).await;
    talk.configure("required: Quick").await;
    talk.push("later", "app.txt", Some("later")).await;
    talk.move_to(talk.repository.open_pull_request(WRITER, "later", "Later", "").await.unwrap());
    talk.ask("@proofrun test Quick").await;
    assert_eq!(talk.conclusion(), "success");
    talk.push("later", "qa/signup.md", Some(&case("mine"))).await;
    assert_says!(talk.ask("@proofrun test Quick").await.body, "1 passed of 1");
    assert_eq!(talk.conclusion(), "action_required");
    talk.end().await;
}
