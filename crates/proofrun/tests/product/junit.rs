//! `--junit`.

use std::fs;

use insta::assert_snapshot;
use proofrun_spec::results::{Platform, ScenarioResult, Status};
use serde_json::json;

use crate::app::App;
use crate::command_line::Project;

#[tokio::test]
async fn the_file_holds_this_run_and_never_an_earlier_one() {
    let app = App::start().await;
    let case = "# Shop\n## Good\n- Expect 'Welcome'\n## Bad\n- Expect '<b>&' within 100 ms\n## Unsure\n- Expect '{{secrets.KEY}}'";
    let project = Project::with(&[("qa/shop.md", case)]);
    let run = async |options: &str| {
        let outcome =
            project.sh(&format!("run --url {} --junit deep/junit.xml{options}", app.url)).await;
        (outcome.status, fs::read_to_string(project.path("deep/junit.xml")).unwrap())
    };
    let (status, xml) = run("").await;
    assert_eq!(status, 1);
    for part in
        [r#"tests="3""#, r#"failures="1""#, r#"errors="1""#, "qa/shop.md:5", "&lt;b&gt;&amp;"]
    {
        assert!(xml.contains(part), "{part}: {xml}");
    }
    for (options, cause) in [(" --shard 9", "is not a shard"), (" --json qa", "did not finish")] {
        let (status, xml) = run(options).await;
        assert!(
            status == 2 && xml.contains(cause) && xml.contains("<error") && !xml.contains("Shop"),
            "{xml}"
        );
    }
}

#[test]
fn every_outcome_and_any_text() {
    let scenario = |name: &str, status, cause: &str| ScenarioResult {
        status,
        ..ScenarioResult::untested(name, Platform::Web, cause)
    };
    let scenarios = [
        ScenarioResult {
            earlier_attempts: vec![scenario("Flaky", Status::Failed, "Too early.")],
            error: None,
            ..scenario("Flaky", Status::Passed, "")
        },
        scenario(
            "<Failed> \"&\"",
            Status::Failed,
            "]]></failure>\n\u{1b}]title\0\t\u{ffff} kept 日本",
        ),
        scenario("Slow", Status::TimedOut, "Out of time."),
        scenario("Errored", Status::Errored, "No browser."),
        scenario("Cancelled", Status::Cancelled, "Stopped."),
        scenario("Skipped", Status::Skipped, "Not wanted."),
    ];
    let run = json!({
        "case": "Shop", "file": "qa/shop.md", "target": "local", "url": "http://localhost/",
        "status": "failed", "duration_ms": 1500, "scenarios": scenarios,
    });
    assert_snapshot!(proofrun_report::junit::xml(&[serde_json::from_value(run).unwrap()], None));
}
