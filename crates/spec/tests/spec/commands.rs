use proofrun_spec::command::{Intent, find, restate, understand};
use proptest::prelude::*;

use crate::suite;

/// What a comment comes to, in a few words.
fn outcome(comment: &str) -> String {
    let config = "
environments:
  staging: { url: 'https://staging.example' }
  test: { url: 'https://test.example' }
plans:
  Smoke: [Checkout]
  Release checks: [Checkout, Log in]
default: { plan: Smoke, environment: staging }
";
    let suite = suite(
        config,
        &[("qa/a.md", "# Checkout\n- Expect 'A'"), ("qa/b.md", "# Log in\n- Expect 'A'")],
    );
    let commands = find(comment, &["proofrun".to_owned(), "qa-bot".to_owned()]);
    if commands.is_empty() {
        return "ignored".to_owned();
    }
    match understand(&commands, &suite) {
        Intent::Run(choice) => restate(&choice, &suite.choose(&choice).unwrap_or_default(), &suite),
        Intent::Unclear(reason) => reason,
        other => format!("{other:?}"),
    }
}

#[test]
fn commands() {
    for (comment, expected) in [
        ("@proofrun test Smoke on staging", r#"test plan "Smoke" on staging"#),
        ("@proofrun", r#"test plan "Smoke" on staging"#),
        (
            "Looks good.\r\nThanks @ProofRun, please run the checkout flow!\r\non test",
            r#"test case "Checkout" on staging"#,
        ),
        ("/proofrun plan:\"release checks\" env:test", r#"test plan "Release checks" on test"#),
        (
            "@qa-bot test\u{a0}“Log in”, Checkout on staging and test",
            r#"test case "Log in" and case "Checkout" on staging and test"#,
        ),
        ("@proofrun test log in on test", r#"test case "Log in" on test"#),
        ("@proofrun test all", "test all on staging"),
        (
            "@proofrun test Checkout on staging using https://pr-1.example.com/smoke.",
            r#"test case "Checkout" on https://pr-1.example.com/smoke"#,
        ),
        (
            "@proofrun test against [the preview](https://a.example/x_(1))",
            r#"test plan "Smoke" on https://a.example/x_(1)"#,
        ),
        ("> @proofrun test Smoke\n\n@proofrun test Checkout", r#"test case "Checkout" on staging"#),
        ("@proofrun help", "Help"),
        (
            "@proofrun test Smoek on staging",
            r#"no case or plan is named "Smoek"; did you mean "Smoke"?"#,
        ),
        (
            "@proofrun test Smoke on stagin",
            r#"no environment is named "stagin"; did you mean "staging"?"#,
        ),
        ("@proofrun test everything except Checkout", r#"no case or plan is named "except""#),
        ("@proofrun do not run Smoke", r#"no case or plan is named "do not""#),
        ("@proofrun thanks!", "Talk"),
        ("@proofrun why did Smoke fail?", "Talk"),
        (
            "Thanks @proofrun for that.\n@proofrun test all Checkout tests",
            r#"test case "Checkout" on staging"#,
        ),
        ("@proofrun test all and Checkout", r#"test all and case "Checkout" on staging"#),
        (
            "@proofrun test Smoke\n@proofrun test Checkout",
            "this comment has several commands; write them as one, or as a comment each",
        ),
        ("cc @proofrun for this", "Talk"),
        ("@proofrun ?", "Talk"),
    ] {
        assert_eq!(outcome(comment), expected, "{comment:?}");
    }
}

#[test]
fn what_is_no_command() {
    for comment in [
        "Looks good to me",
        "Thanks @proofrun!",
        "> @proofrun test Smoke",
        "Write `@proofrun test Smoke` to run it",
        "```\n@proofrun test Smoke\n```",
        "<!-- @proofrun test Smoke -->",
        "Mail team@proofrun.example",
        "@proofrun-docs test Smoke",
        "@proofrunner test Smoke",
        "@proofrun/maintainers test Smoke",
        "See https://example.com/@proofrun test",
        "It is in crates /proofrun test",
    ] {
        assert_eq!(outcome(comment), "ignored", "{comment:?}");
    }
}

proptest! {
    #![proptest_config(crate::seeded())]

    #[test]
    fn no_comment_panics(text in r#"(@proofrun|/proofrun|@|test|Smoke|on|https://|\[|\]\(|\)|"|`|é|\n|> | |\.){0,14}"#) {
        outcome(&text);
    }
}
