//! `proofrun explain`, and through it the rules that choose a target. Nothing here is contacted.

use std::process::Stdio;

use serde_json::{Value, json};
use tokio::io::AsyncWriteExt;

use crate::command_line::Project;
use crate::proofrun;

const ENVIRONMENTS: &str = "
environments:
  live-eu: { url: 'https://shop.example', branches: ['**'] }
  staging: { url: 'https://staging.example', branches: ['release/*'] }
  beta: { url: 'https://beta.example' }
  real: { url: 'https://real.example/app', production: true }
  delivery: { url: 'https://real.example/app/next' }
  inner: { url: 'http://10.0.0.5' }
plans:
  Smoke: [Signup, Checkout]
";

pub(crate) fn project(more: &str) -> Project {
    Project::with(&[
        ("proofrun.yml", &format!("{ENVIRONMENTS}{more}")),
        ("qa/signup.md", "---\ntags: [fast]\n---\n# Signup\n- Expect 'A'"),
        (
            "qa/checkout.md",
            "---\ntarget: https://own.example\nplatforms: [web, ios]\n---\n# Checkout\n## Pay by card\n- Expect 'A'",
        ),
        (
            "qa/orders.md",
            "---\ntarget: real\ntags: [fast]\n---\n# Orders\n- Send GET /\n- Expect the status to be 200",
        ),
    ])
}

/// The comment goes in on standard input.
pub(crate) async fn explain(project: &Project, comment: &str, flags: &str) -> Value {
    let mut command = proofrun(&project.path(""));
    command.args(["explain", "-", "--json"]).args(flags.split_whitespace());
    let mut child =
        command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::null()).spawn().unwrap();
    child.stdin.take().unwrap().write_all(comment.as_bytes()).await.unwrap();
    let output = child.wait_with_output().await.unwrap();
    let decision: Value = serde_json::from_slice(&output.stdout).unwrap();
    assert_eq!(output.status.code(), Some(if decision["outcome"] == "rejected" { 2 } else { 0 }));
    decision
}

/// Each run's case, address and rule, or else the outcome and its reason.
pub(crate) fn in_short(decision: &Value) -> String {
    let runs = decision["runs"].as_array().unwrap().iter();
    let runs: Vec<String> =
        runs.map(|run| format!("{} {} {}", run["case"], run["url"], run["rule"])).collect();
    let account = if runs.is_empty() {
        format!("{}: {}", decision["outcome"], decision["reason"])
    } else {
        runs.join(", ")
    };
    account.replace(['"', '\\'], "")
}

#[tokio::test]
async fn the_first_rule_that_applies_chooses_the_target() {
    let (plain, with_default) =
        (project(""), project("default: { case: Signup, environment: beta }"));
    let production_by_default = project("default: { environment: real }");
    let (preview, release) = ("--preview https://pr.example", "--branch release/1");
    for (project, words, flags, expected) in [
        (
            &with_default,
            "test Checkout on staging https://typed.example",
            release,
            "Checkout https://typed.example url",
        ),
        (
            &with_default,
            "test on the preview https://typed.example",
            preview,
            "Signup https://typed.example url",
        ),
        (
            &with_default,
            "test on delivery",
            release,
            "Signup https://real.example/app/next environment",
        ),
        (
            &with_default,
            "test on staging and preview",
            preview,
            "Signup https://staging.example environment, Signup https://pr.example preview",
        ),
        (&with_default, "test on preview", "", "Signup null preview"),
        (&with_default, "test Checkout", release, "Checkout https://staging.example branch"),
        (
            &with_default,
            "test Checkout",
            "--branch release/1/2 --preview https://pr.example",
            "Checkout https://beta.example repository_default",
        ),
        (&plain, "test Checkout", "", "Checkout https://own.example case"),
        (&plain, "test Signup", "", "rejected: Signup has no target; name an environment"),
        (&plain, "test on beta", "", "rejected: the command names no case or plan"),
        (
            &plain,
            "tag:fast on beta",
            "",
            "Orders https://beta.example environment, Signup https://beta.example environment",
        ),
        (&plain, "plan:Smoke tag:fast on beta", "", "Signup https://beta.example environment"),
        // Production.
        (&plain, "test Signup on LIVE-EU", "", "Signup https://shop.example environment"),
        (&plain, "test Signup", "--branch main", "rejected: live-eu is production"),
        (&plain, "test Orders", "", "rejected: real is production"),
        (&production_by_default, "test Signup", "", "rejected: real is production"),
        (&production_by_default, "test Checkout", "", "Checkout https://own.example case"),
        (
            &plain,
            "test Signup on https://WWW.shop.example./cart",
            "",
            "rejected: that address is production's",
        ),
        (
            &plain,
            "test Signup on https://real.example/app/next/1",
            "",
            "Signup https://real.example/app/next/1 url",
        ),
        (
            &plain,
            "test Signup on preview",
            "--preview https://shop.example",
            "rejected: The preview's address is that of live-eu",
        ),
        // The address rule.
        (
            &plain,
            "test Signup on http://a.example",
            "",
            "rejected: `a.example` may be reached only over HTTPS",
        ),
        (&plain, "test Signup on https://0x7f.1", "", "rejected: `127.0.0.1` is a loopback"),
        (&plain, "test Signup on https://[::ffff:10.0.0.1]/", "", "rejected: `"),
        (
            &plain,
            "test Signup on https://printer.local",
            "",
            "rejected: `printer.local` is not a public",
        ),
        (&plain, "test Signup on https://intranet", "", "rejected: `intranet` is not a public"),
        (
            &plain,
            "test Signup on https://ada:pw@a.example",
            "",
            "rejected: The address holds a user name",
        ),
        (
            &plain,
            "test Signup on [it](javascript:alert(1))",
            "",
            "rejected: The address is not a web address",
        ),
        (&plain, "test Signup on inner", "", "rejected: `10.0.0.5` is a private"),
        (
            &plain,
            "test Signup on inner",
            "--allow-targets 10.0.0.0/8",
            "Signup http://10.0.0.5 environment",
        ),
        (
            &plain,
            "test Signup on preview",
            "--preview https://localhost",
            "rejected: The preview's address is refused",
        ),
        // The limit.
        (&plain, "test all on staging, beta and delivery", "", "rejected: this comes to 9 runs"),
        (
            &plain,
            "test all on staging, beta and delivery",
            "--max-runs 9",
            "Checkout https://staging.example environment, ",
        ),
        // The other outcomes.
        (&plain, "rerun failed", "", "rerun-failed: "),
        (&plain, "cancel", "", "cancel: "),
        (&plain, "help", "", "help: "),
        (&plain, "thanks", "", "talk: "),
        (&plain, "help", "--handle qa-bot", "ignored: It has no mention of @qa-bot"),
        (&plain, "help", "--max-runs 0", "rejected: error: PROOFRUN_MAX_RUNS"),
    ] {
        let found =
            in_short(&explain(project, &format!("\u{feff}@proofrun {words}\r\n"), flags).await);
        assert!(found.starts_with(expected), "{words} {flags}: {found}");
    }
}

#[tokio::test]
async fn a_run_takes_its_cases_platforms_unless_the_command_names_some() {
    let project = project("");
    for (words, expected) in [
        ("", json!([["web", "ios"], ["api"], ["web"]])),
        ("on mobile", json!(vec![["ios", "android"]; 3])),
    ] {
        let decision = explain(&project, &format!("@proofrun test all on beta {words}"), "").await;
        assert_eq!(
            decision["runs"]
                .as_array()
                .unwrap()
                .iter()
                .map(|run| run["platforms"].clone())
                .collect::<Value>(),
            expected
        );
    }
}

#[tokio::test]
async fn what_a_person_reads() {
    let project = project("");
    let mut shown = String::new();
    for comment in [
        "@proofrun test Smoke on staging and the preview",
        "@proofrun test Checkout",
        "@proofrun test Smoek on beta",
    ] {
        let output = proofrun(&project.path("")).args(["explain", comment]).output().await.unwrap();
        shown += &format!("$ {comment}\n{}\n", String::from_utf8_lossy(&output.stdout));
    }
    insta::assert_snapshot!(shown);
}
