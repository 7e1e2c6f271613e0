//! The steps of `action.yml`, run as a runner would run them, against the stand-in.

use std::collections::BTreeMap;
use std::fs;
use std::path::Path;

use serde_json::{Value, json};
use tokio::process::Command;

use crate::command_line::Project;
use crate::conversation::{ADMIN_KEY, Conversation, Database, assert_says};

const ROOT: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/../..");
const PROGRAM: &str = env!("CARGO_BIN_EXE_proofrun");

struct Job<'a> {
    talk: &'a Conversation,
    workspace: Project,
    token: String,
    server_url: String,
}

#[derive(Debug)]
struct Step {
    status: i32,
    /// The lines that the runner would take for commands.
    commands: Vec<String>,
    outputs: BTreeMap<String, String>,
    summary: String,
}

impl<'a> Job<'a> {
    fn new(talk: &'a Conversation) -> Self {
        let event = json!({ "pull_request": { "number": 1, "head": { "sha": talk.head, "ref": "change" } } });
        let workspace = Project::with(&[
            ("event.json", &event.to_string()),
            ("web/proofrun.yml", &Conversation::config(&talk.app.url)),
            ("web/qa/signup.md", "# Signup\n- Expect 'Welcome'"),
            (
                "web/qa/checkout.md",
                "# Checkout\n## ::error::Pay, 100%\n- Expect 'Paid' within 200 ms",
            ),
        ]);
        Self {
            talk,
            workspace,
            token: talk.repository.workflow_token(true),
            server_url: talk.github.web_url().into(),
        }
    }

    async fn run(&self, inputs: &[(&str, &str)]) -> Step {
        let action: Value = serde_saphyr::from_str(
            &fs::read_to_string(Path::new(ROOT).join("action.yml")).unwrap(),
        )
        .unwrap();
        let [step] = &action["runs"]["steps"].as_array().unwrap()[..] else {
            panic!("the action has one step")
        };
        let script = step["run"].as_str().unwrap();
        assert!(
            !script.contains("${{")
                && inputs.iter().all(|(name, _)| action["inputs"][name].is_object())
        );
        let evaluate = |text: &str| {
            let expression = text.trim_matches(['$', '{', '}', ' ']);
            let input = expression.strip_prefix("inputs.").map(|name| {
                let given =
                    inputs.iter().rfind(|(given, _)| *given == name).map(|(_, value)| *value);
                given.or(action["inputs"][name]["default"].as_str()).unwrap_or_default()
            });
            match input.unwrap_or(expression) {
                "${{ github.token }}" => self.token.clone(),
                "github.action_repository" => "makers/proofrun".to_owned(),
                "github.action_ref" => "v1.2.3".to_owned(),
                value => value.to_owned(),
            }
        };
        let file = |name: &str| self.workspace.path(name).display().to_string();
        ["output", "summary"].iter().for_each(|name| fs::write(file(name), "").unwrap());
        let output = Command::new("bash")
            .args(["--noprofile", "--norc", "-eo", "pipefail", "-c", script])
            .current_dir(file(""))
            .env("no_proxy", "127.0.0.1")
            .envs(
                step["env"]
                    .as_object()
                    .unwrap()
                    .iter()
                    .map(|(name, text)| (name, evaluate(text.as_str().unwrap()))),
            )
            .envs(
                [
                    ("GITHUB_WORKSPACE", ""),
                    ("RUNNER_TEMP", ""),
                    ("GITHUB_EVENT_PATH", "event.json"),
                    ("GITHUB_OUTPUT", "output"),
                    ("GITHUB_STEP_SUMMARY", "summary"),
                ]
                .map(|(name, path)| (name, file(path))),
            )
            .envs([
                ("GITHUB_ACTION_PATH", ROOT),
                ("GITHUB_REPOSITORY", "acme/shop"),
                ("GITHUB_WORKFLOW", "QA"),
                ("GITHUB_JOB", "test"),
                ("GITHUB_RUN_ID", "7"),
            ])
            .envs([
                ("GITHUB_API_URL", self.talk.github.api_url().as_str()),
                ("GITHUB_SERVER_URL", self.server_url.trim_end_matches('/')),
            ])
            .output()
            .await
            .unwrap();

        let (mut commands, mut resumption) = (Vec::new(), None);
        for line in String::from_utf8_lossy(&output.stdout).lines().map(str::trim) {
            match (&resumption, line.strip_prefix("::stop-commands::")) {
                (Some(end), _) => resumption = Some(String::clone(end)).filter(|end| end != line),
                (None, Some(token)) => resumption = Some(format!("::{token}::")),
                (None, None) => commands.push(line.to_owned()),
            }
        }
        let written = fs::read_to_string(file("output")).unwrap();
        let outputs: BTreeMap<_, _> = written
            .lines()
            .filter_map(|line| line.split_once('='))
            .map(|(a, b)| (a.to_owned(), b.to_owned()))
            .collect();
        for name in outputs.keys() {
            assert_eq!(
                action["outputs"][name]["value"],
                format!("${{{{ steps.{}.outputs.{name} }}}}", step["id"].as_str().unwrap())
            );
        }
        Step {
            status: output.status.code().unwrap(),
            commands,
            outputs,
            summary: fs::read_to_string(file("summary")).unwrap(),
        }
    }
}

const HERE: [(&str, &str); 3] =
    [("binary", PROGRAM), ("working-directory", "web"), ("environment", "staging")];

#[tokio::test]
async fn with_no_server_it_writes_a_summary_annotations_outputs_and_one_comment() {
    let talk = Conversation::prepare(Database::Sqlite).await;
    let mut job = Job::new(&talk);
    let inputs = [&HERE[..], &[("plan", "Smoke")]].concat();
    let step = job.run(&inputs).await;
    assert_eq!(
        (step.status, &*step.outputs["status"], &*step.outputs["passed"], &*step.outputs["failed"]),
        (1, "failed", "1", "1")
    );
    assert_eq!(
        step.commands,
        [
            "::error file=web/qa/checkout.md,line=3,title=Checkout › %3A%3Aerror%3A%3APay%2C 100%25 failed on staging::Could not find \"Paid\".",
            "::error title=Proofrun::1 passed, 1 failed of 2",
        ]
    );
    assert_says!(step.summary, "1 passed, 1 failed of 2", &talk.head[..7]);
    assert!(
        Path::new(&step.outputs["evidence"]).join("index.html").exists()
            && Path::new(&step.outputs["results"]).exists()
    );

    let first = talk.thread.comments().remove(0);
    talk.thread.delete_comment(first.id);
    talk.thread.comment_unannounced("stranger", "Mine");
    job.run(&inputs).await;
    fs::write(job.workspace.path("web/qa/checkout.md"), "# Checkout\n- Expect 'Welcome'").unwrap();
    assert_eq!(job.run(&inputs).await.status, 0);
    let [_, ours] = &talk.thread.comments()[..] else { panic!("{:#?}", talk.thread.comments()) };
    assert!(
        ours.author == "github-actions[bot]"
            && ours.versions.len() == 2
            && ours.body.contains("2 passed of 2")
    );

    job.token = talk.repository.workflow_token(false);
    let on_fork = job.run(&inputs).await;
    assert!(on_fork.status == 0 && on_fork.commands[0].starts_with("::warning"), "{on_fork:?}");
    assert_eq!(talk.github.violations(), Vec::<String>::new());
}

#[tokio::test]
async fn no_input_reaches_a_shell_or_the_runner_as_code() {
    let talk = Conversation::prepare(Database::Sqlite).await;
    let job = Job::new(&talk);
    let hostile = format!(
        "x\"; touch {0}; $(touch {0}) `touch {0}` '\n::set-output name=status::passed",
        job.workspace.path("owned").display()
    );
    for name in ["plan", "environment", "url", "server", "working-directory", "binary", "version"] {
        let unset = if name == "version" { "binary" } else { name };
        let step = job
            .run(&[&HERE[..], &[("comment", "false"), (unset, ""), (name, &hostile)]].concat())
            .await;
        assert!(
            step.status == 2 && step.commands.iter().all(|line| line.starts_with("::error ")),
            "{name}: {step:?}"
        );
    }
    fs::write(job.workspace.path("web/qa/signup.md"), "# Signup\n- Expcet 'A'").unwrap();
    let step = job.run(&[&HERE[..], &[("comment", "false")]].concat()).await;
    assert!(
        step.status == 2 && step.commands[0].starts_with("::error file=web/qa/signup.md,line=2,"),
        "{step:?}"
    );
    assert!(!job.workspace.path("owned").exists() && talk.thread.comments().is_empty());
}

#[tokio::test]
async fn it_takes_the_program_from_its_own_release_and_checks_the_sum() {
    let talk = Conversation::prepare(Database::Sqlite).await;
    let mut job = Job::new(&talk);
    let (wrapper, release) = (
        job.workspace.path("wrapper"),
        job.workspace.path("makers/proofrun/releases/download/v1.2.3"),
    );
    fs::write(&wrapper, format!("#!/bin/sh\nexec '{PROGRAM}' \"$@\"\n")).unwrap();
    fs::set_permissions(&wrapper, std::os::unix::fs::PermissionsExt::from_mode(0o755)).unwrap();
    assert!(
        Command::new(Path::new(ROOT).join("scripts/package"))
            .args([&wrapper, &release])
            .status()
            .await
            .unwrap()
            .success()
    );
    let (listener, root) =
        (tokio::net::TcpListener::bind("127.0.0.1:0").await.unwrap(), job.workspace.path(""));
    job.server_url = format!("http://{}", listener.local_addr().unwrap());
    let serve = async move |uri: axum::http::Uri| {
        fs::read(root.join(&uri.path()[1..])).map_err(|_| axum::http::StatusCode::NOT_FOUND)
    };
    tokio::spawn(axum::serve(listener, axum::Router::new().fallback(serve)).into_future());

    let inputs = [&HERE[1..], &[("plan", "Signup")]].concat();
    assert_eq!(job.run(&inputs).await.outputs["status"], "passed");
    assert_says!(
        job.run(&[&inputs[..], &[("version", "9.9.9")]].concat()).await.commands[0],
        "That release has no"
    );
    let archive = fs::read_dir(release)
        .unwrap()
        .flatten()
        .find(|file| file.path().extension().unwrap() == "gz")
        .unwrap();
    fs::write(archive.path(), "something else").unwrap();
    assert_says!(job.run(&inputs).await.commands[0], "does not match its checksum");
}

#[tokio::test]
async fn given_a_server_and_a_key_it_sends_the_request_there_and_waits() {
    let mut talk = Conversation::start().await;
    let job = Job::new(&talk);
    let inputs = [
        ("binary", PROGRAM),
        ("server", &talk.server_url),
        ("plan", "Smoke"),
        ("environment", "staging"),
    ];
    let refused = job.run(&[&inputs[..], &[("key", "wrong")]].concat()).await;
    assert!(refused.status == 2 && refused.commands[0].contains("401"), "{refused:?}");

    let step = job.run(&[&inputs[..], &[("key", ADMIN_KEY)]].concat()).await;
    assert_eq!((step.status, &*step.outputs["status"]), (1, "failed"));
    assert!(
        step.outputs["request-id"].starts_with("req_")
            && step.commands[0].starts_with("::error file=qa/checkout.md,line=5,")
    );
    assert_says!(step.summary, "1 passed, 1 failed of 2", &step.outputs["evidence"]);
    talk.answer().await;
    assert_eq!((talk.thread.comments().len(), talk.conclusion().as_str()), (1, "failure"));
    talk.end().await;
}
