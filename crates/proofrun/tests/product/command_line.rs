//! `run`, `check`, and the settings of `serve`.

use std::fs;
use std::path::PathBuf;

use insta::assert_snapshot;
use serde_json::{Value, json};
use tempfile::TempDir;

use crate::app::{App, dead_address};
use crate::proofrun;

const GOOD: (&str, &str) = ("qa/good.md", "# Good\n\n- Go to /\n- Expect \"Welcome\"\n");
const BAD: (&str, &str) =
    ("qa/bad.md", "# Bad\n\n## Greets\n- Go to /\n- Expect \"Welcom\" within 300 ms\n- Reload\n");

pub(crate) struct Project(TempDir);

#[derive(Debug)]
pub(crate) struct Outcome {
    pub status: i32,
    pub out: String,
    pub errors: String,
}

impl Project {
    pub(crate) fn with(files: &[(&str, &str)]) -> Self {
        let project = Self(tempfile::tempdir().unwrap());
        for (path, text) in files {
            fs::create_dir_all(project.path(path).parent().unwrap()).unwrap();
            fs::write(project.path(path), text).unwrap();
        }
        project
    }

    pub(crate) fn path(&self, path: &str) -> PathBuf {
        self.0.path().join(path)
    }

    pub(crate) fn json(&self, path: &str) -> Value {
        serde_json::from_slice(&fs::read(self.path(path)).unwrap()).unwrap()
    }

    /// `line` is split at spaces. Leading `NAME=value` words are variables, and `cd=DIR` the folder.
    pub(crate) async fn sh(&self, line: &str) -> Outcome {
        let mut command = proofrun(self.0.path());
        let mut words = line.split(' ').peekable();
        while let Some((name, value)) =
            words.next_if(|word| word.contains('=')).and_then(|word| word.split_once('='))
        {
            if name == "cd" {
                command.current_dir(self.path(value))
            } else {
                command.env(name, value)
            };
        }
        let output = command.args(words).output().await.unwrap();
        let text = |bytes| String::from_utf8(bytes).unwrap();
        Outcome {
            status: output.status.code().unwrap(),
            out: text(output.stdout),
            errors: text(output.stderr),
        }
    }
}

#[tokio::test]
async fn a_failure_leaves_plain_lines_json_and_a_page_with_a_picture() {
    let (app, project) = (App::start().await, Project::with(&[GOOD, BAD]));
    let outcome = project
        .sh(&format!("run --url {} --workers 1 --out out --json deep/run.json", app.url))
        .await;
    assert_eq!((outcome.status, outcome.errors.as_str()), (1, ""));
    insta::with_settings!({ filters => vec![(r"127\.0\.0\.1:\d+", "HOST"), (r"[\d.]+ m?s(\)|\nPage)", "TIME$1")] }, {
        assert_snapshot!(outcome.out);
    });

    let runs = &project.json("deep/run.json")["runs"];
    assert_eq!(
        (&runs[0]["case"], &runs[0]["target"], &runs[0]["status"]),
        (&json!("Bad"), &json!(app.url), &json!("failed"))
    );
    let failed = &runs[0]["scenarios"][0];
    assert_eq!(
        (&failed["name"], &failed["platform"], &failed["status"]),
        (&json!("Greets"), &json!("web"), &json!("failed"))
    );
    assert_eq!(
        failed["failed_step"],
        json!({ "file": "qa/bad.md", "line": 5, "text": "Expect \"Welcom\" within 300 ms" })
    );
    let passed = runs[1]["scenarios"][0].as_object().unwrap();
    assert!(
        ["error", "failed_step", "attribution"].iter().all(|key| passed[*key].is_null())
            && passed["status"] == "passed"
    );

    let (page, picture) = (
        fs::read_to_string(project.path("out/index.html")).unwrap(),
        failed["screenshot"].as_str().unwrap(),
    );
    assert!(["Go to /", "Only whole words match", picture].iter().all(|part| page.contains(part)));
    assert!(fs::read(project.path("out").join(picture)).unwrap().starts_with(b"\x89PNG"));

    fs::write(project.path("out/mine.txt"), "kept").unwrap();
    assert_eq!(project.sh(&format!("run qa/good.md --url {} --out out", app.url)).await.status, 0);
    assert!(project.path("out/mine.txt").exists() && !project.path("out").join(picture).exists());
}

#[tokio::test]
async fn settings_choose_cases_targets_variables_and_secrets() {
    let app = App::start().await;
    let config = format!(
        "tests: e2e\nenvironments:\n  staging: {{ url: '{0}', variables: {{ place: 'staging/{{{{secrets.KEY}}}}' }} }}\n  other: {{ url: '{0}', variables: {{ place: other }} }}\nplans:\n  Smoke: [Visit]\n  Stale: [Gone]\ndefault: {{ plan: Smoke, environment: staging }}",
        app.url
    );
    let project = Project::with(&[
        ("proofrun.yml", &config),
        ("e2e/visit.md", "# Visit\n- Go to /{{place}}\n- Expect 'Welcome'"),
        ("e2e/bad.md", BAD.1),
    ]);
    assert_eq!(project.sh("PROOFRUN_SECRET_KEY=k3y cd=e2e run").await.status, 0);
    assert_eq!(project.sh("run --plan smoke --env other").await.status, 0);
    assert_eq!((app.visits("/staging/k3y"), app.visits("/other")), (1, 1));
    assert!(project.path(".proofrun/last-run/index.html").exists());
    assert_eq!(project.sh("run . --env other").await.status, 1);

    let without_secret = project.sh("PROOFRUN_SECRET_KEY= run").await;
    assert!(
        without_secret.status == 3 && without_secret.out.contains("PROOFRUN_SECRET_KEY"),
        "{without_secret:?}"
    );
    for line in ["run --plan Stale", "check"] {
        let stale = project.sh(line).await;
        assert!(stale.status == 2 && stale.errors.contains("proofrun.yml:7:11"), "{stale:?}");
    }
}

#[tokio::test]
async fn cases_run_from_wherever_they_lie() {
    let app = App::start().await;
    let files = [
        ("lone/a.md", "- Run 'Greet'"),
        ("lone/flows/greet.md", "- Expect 'Welcome'"),
        ("app/qa/a.md", GOOD.1),
        ("app/README.md", "# App"),
    ];
    let project = Project::with(&files);
    for path in ["lone", "lone/a.md", "app", "app/qa/a.md"] {
        let outcome = project.sh(&format!("run {path} --url {}", app.url)).await;
        assert!(
            outcome.status == 0 && outcome.out.contains("1 passed of 1"),
            "{path}: {outcome:?}"
        );
    }
}

#[tokio::test]
async fn every_mistake_is_shown_at_once_and_needs_no_browser() {
    let project = Project::with(&[
        ("proofrun.yml", "plan: {}"),
        ("qa/a.md", "- Clik 'A'\n- Expect 'B' to be visble"),
        GOOD,
    ]);
    let checked = project.sh("PROOFRUN_CHROMIUM=/absent check").await;
    assert_eq!(checked.status, 2);
    assert_snapshot!(checked.errors);
    fs::write(project.path("run.json"), r#"{"status": "passed"}"#).unwrap();
    let run = project.sh("run --url http://app.invalid --json run.json").await;
    assert_eq!((run.status, run.errors), (2, checked.errors));
    assert_eq!(
        (&project.json("run.json")["status"], &project.json("run.json")["runs"]),
        (&json!("errored"), &json!([]))
    );

    let fine = Project::with(&[GOOD, ("qa/README.md", "- notes")])
        .sh("PROOFRUN_CHROMIUM=/absent check")
        .await;
    assert_eq!((fine.status, fine.out.as_str()), (0, "No mistakes in 1 file.\n"));
}

#[tokio::test]
async fn bad_input_names_its_cure() {
    let project = Project::with(&[
        GOOD,
        ("qa/flows/f.md", "- Reload"),
        ("site/index.html", "mine"),
        ("empty/.git/HEAD", ""),
    ]);
    for (line, words) in [
        ("run", "pass --url"),
        ("run --url localhost:3000", "must start with https:// or http://"),
        ("record", "--url"),
        ("record qa/good.md --url http://app.invalid", "exists; name a new file"),
        ("run --env staging", "there are no environments"),
        ("run --url http://app.invalid --plan Smoke", "there are no plans"),
        ("run --url http://app.invalid qa/flows", "a flow never runs alone"),
        ("run --url http://app.invalid qa/absent.md", "cannot read qa/absent.md"),
        ("run --url http://app.invalid --workers 0", "--workers"),
        ("run --url http://app.invalid --out site", "name another folder with --out"),
        ("cd=empty run --url http://app.invalid", "there is no case in \"qa\""),
        ("cd=empty check", "there is no case in \"qa\""),
        (
            "serve --github-app-id 1",
            "also needs PROOFRUN_GITHUB_PRIVATE_KEY_FILE and PROOFRUN_GITHUB_WEBHOOK_SECRET",
        ),
        (
            "serve --github-app-id 1 --github-webhook-secret s --github-private-key-file qa/good.md",
            "key",
        ),
        (
            "PROOFRUN_DATABASE_URL=mysql://ada:hunter2@db serve",
            "PROOFRUN_DATABASE_URL must look like",
        ),
        ("PROOFRUN_ALLOW_TARGETS=http://a.example/ serve", "a.example"),
    ] {
        let outcome = project.sh(line).await;
        assert!(
            outcome.status == 2
                && outcome.errors.contains(words)
                && !outcome.errors.contains("hunter2"),
            "{line}: {outcome:?}"
        );
    }
    assert_eq!(fs::read_to_string(project.path("site/index.html")).unwrap(), "mine");
}

#[tokio::test]
async fn what_cannot_be_tested_is_errored_with_the_cure() {
    let (app, project) = (App::start().await, Project::with(&[GOOD]));
    let (dead, _socket) = dead_address();
    for (line, words) in [
        (format!("run --url {dead}"), "Start the app, or correct the address"),
        (
            format!("PROOFRUN_CHROMIUM=/absent run --url {}", app.url),
            "PROOFRUN_CHROMIUM names /absent",
        ),
        (format!("PROOFRUN_CHROMIUM=/bin/false run --url {}", app.url), "could not be started"),
        (
            format!("PROOFRUN_CHROMIUM= PATH=/absent run --url {}", app.url),
            "apt-get install chromium-headless-shell",
        ),
    ] {
        let outcome = project.sh(&format!("{line} --json run.json")).await;
        assert!(outcome.status == 3 && outcome.out.contains(words), "{line}: {outcome:?}");
        assert_eq!(project.json("run.json")["runs"][0]["status"], "errored");
    }
}

#[tokio::test]
async fn help() {
    let project = Project::with(&[]);
    let mut all = String::new();
    for command in
        ["", "init ", "record ", "run ", "check ", "doctor ", "serve ", "demo ", "completions "]
    {
        all += &project.sh(&format!("COLUMNS=100 PROOFRUN_CHROMIUM= {command}--help")).await.out;
    }
    assert_snapshot!(all);
}

#[tokio::test]
async fn json_on_standard_output_is_all_that_is_there() {
    let (app, project) = (App::start().await, Project::with(&[GOOD]));
    let outcome = project.sh(&format!("run --url {} --json -", app.url)).await;
    assert_eq!(serde_json::from_str::<Value>(&outcome.out).unwrap()["status"], "passed");
    assert!(outcome.errors.contains("1 passed of 1"));
}

#[tokio::test]
async fn screenshots_are_written_beside_the_case_only_when_that_is_asked_for() {
    let app = App::start().await;
    let project =
        Project::with(&[("qa/shop/home.md", "- Expect the page to match the screenshot 'top'")]);
    let (line, baseline) = (format!("run --url {}", app.url), "qa/shop/screenshots/home/top.png");
    assert_eq!((project.sh(&line).await.status, project.path(baseline).exists()), (3, false));
    assert!(project.sh(&format!("{line} --update-screenshots")).await.out.contains(baseline));
    assert_eq!(project.sh(&line).await.status, 0);
}
