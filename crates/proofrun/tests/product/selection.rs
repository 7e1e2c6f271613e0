//! `--tag`, `--failed` and `--shard`.

use std::fs;
use std::process::Stdio;

use crate::app::{App, dead_address};
use crate::command_line::{Outcome, Project};
use crate::proofrun;

const PASS: &str = "- Expect 'Welcome'\n";
const FAIL: &str = "- Expect 'Goodbye' within 100 ms\n";

/// The scenarios that `run` takes. With no browser each errors at once, and is still listed.
async fn selected(project: &Project, options: &str) -> Vec<String> {
    let outcome =
        project.sh(&format!("PROOFRUN_CHROMIUM=/absent run {options} --json run.json")).await;
    assert_eq!(outcome.status, 3, "{options}: {outcome:?}");
    scenarios(project)
}

fn scenarios(project: &Project) -> Vec<String> {
    let results = project.json("run.json");
    let all = results["runs"]
        .as_array()
        .unwrap()
        .iter()
        .flat_map(|run| run["scenarios"].as_array().unwrap());
    all.map(|scenario| scenario["name"].as_str().unwrap().to_owned()).collect()
}

async fn refused(project: &Project, options: &str, words: &str) {
    let outcome = project.sh(&format!("PROOFRUN_CHROMIUM=/absent run {options}")).await;
    assert!(outcome.status == 2 && outcome.errors.contains(words), "{options}: {outcome:?}");
}

#[tokio::test]
async fn tags_select_among_all_cases_and_the_rest_are_no_obstacle() {
    let (url, _socket) = dead_address();
    let tagged = |tags: &str| format!("---\ntarget: {url}\ntags: {tags}\n---\n{PASS}");
    let project = Project::with(&[
        ("proofrun.yml", "plans: { Main: [a, aimless] }\ndefault: { plan: Main }"),
        ("qa/a.md", &tagged("[Smoke]")),
        ("qa/more/b.md", &tagged("[smoke, slow]")),
        ("qa/more/c.md", &tagged("cart, payment")),
        ("qa/aimless.md", "- Expect '{{unset}}'"),
    ]);
    assert_eq!(selected(&project, "--tag SMOKE").await, ["a", "b"]);
    assert_eq!(selected(&project, "--tag slow,payment").await, ["b", "c"]);
    assert_eq!(selected(&project, "--tag cart --tag smoke").await, ["a", "b", "c"]);
    assert_eq!(selected(&project, "--tag smoke --plan main").await, ["a"]);
    assert_eq!(selected(&project, "--tag smoke qa/more").await, ["b"]);
    refused(&project, "--tag smoke,paymnet", "did you mean \"payment\"?").await;
    refused(&project, "--tag slow --plan Main", "none of the cases").await;
    refused(&project, "--tag slow --plan Mian", "did you mean \"Main\"?").await;
    refused(&project, "--tag ,", "--tag is empty").await;

    fs::write(project.path("qa/broken.md"), tagged("[smoke")).unwrap();
    refused(&project, "--tag smoke", "qa/broken.md").await;
}

#[tokio::test]
async fn shards_are_disjoint_complete_and_even() {
    let (url, _socket) = dead_address();
    let case = |names: &str| -> String {
        names.split(' ').map(|name| format!("## {name}\n{PASS}")).collect()
    };
    let project = Project::with(&[
        ("qa/a.md", &case("a1 a2 a3 a4")),
        ("qa/rows.md", &format!("## r\n{PASS}\n| n |\n|---|\n| 1 |\n| 2 |")),
        ("qa/serial.md", &format!("---\nserial: true\n---\n{}", case("s1 s2 s3"))),
    ]);
    let mut shards = Vec::new();
    for number in 1..=3 {
        let options = format!("--url {url} --shard {number}/3");
        let shard = selected(&project, &options).await;
        let mut reordered =
            selected(&project, &format!("qa/serial.md qa/rows.md qa/a.md {options}")).await;
        reordered.sort();
        assert_eq!((shard.len(), &shard), (3, &reordered));
        shards.push(shard);
    }
    assert_eq!(shards[0], ["s1", "s2", "s3"]);
    let mut all = shards.concat();
    all.sort();
    assert_eq!(all, selected(&project, &format!("--url {url}")).await);

    refused(&project, &format!("--url {url} --shard 8/4000000000"), "only enough for 7 shards")
        .await;
    refused(&project, "--shard 1/2 --failed", "leave out --shard").await;
    for shard in ["0/4", "5/4", "1/0", "2", "a/b"] {
        refused(&project, &format!("--url {url} --shard {shard}"), "is not a shard").await;
    }
}

#[tokio::test]
async fn failed_reruns_on_the_same_target_and_forgets_nothing() {
    let (app, other) = (App::start().await, App::start().await);
    let case = |step: &str| format!("## good\n{PASS}## bad\n- Go to /bad\n{step}");
    let project = Project::with(&[("qa/a.md", &case(FAIL)), ("qa/b.md", FAIL)]);
    let run = async |options: &str| {
        let Outcome { status, out, .. } =
            project.sh(&format!("run {options} --json run.json")).await;
        (status, scenarios(&project).join(" "), out.contains("Not run again: 1 scenario"))
    };
    refused(&project, "--failed", "no run of this project is recorded").await;
    assert_eq!(run(&format!("--url {} --out out", app.url)).await, (1, "good bad b".into(), false));
    assert_eq!(run("--failed").await, (1, "bad b".into(), false));
    assert_eq!(app.visits("/bad"), 2);

    fs::write(project.path("qa/a.md"), case(PASS)).unwrap();
    assert_eq!(
        run(&format!("--failed qa/a.md --url {}", other.url)).await,
        (0, "bad".into(), true)
    );
    assert_eq!((app.visits("/bad"), other.visits("/bad")), (2, 1));
    refused(&project, "--failed qa/a.md", "selects no scenario").await;

    fs::write(project.path("qa/b.md"), PASS).unwrap();
    assert_eq!(run("--failed").await, (0, "b".into(), false));
    refused(&project, "--failed", "nothing failed in the last run").await;
}

#[tokio::test]
async fn failed_says_what_it_cannot_repeat() {
    let (url, _socket) = dead_address();
    let project = Project::with(&[
        ("proofrun.yml", &format!("environments: {{ prod: {{ url: '{url}/live' }} }}")),
        ("qa/a.md", &format!("## old\n{PASS}")),
        ("drafts/b.md", PASS),
    ]);
    selected(&project, "--env prod").await;
    refused(&project, "--failed", "add --env prod").await;
    assert_eq!(selected(&project, "--failed --env prod").await, ["old"]);

    selected(&project, &format!("--url {}", url.replace("//", "//ada:hunter2@"))).await;
    let record = project.path(".proofrun/failures.json");
    assert!(!fs::read_to_string(&record).unwrap().contains("hunter2"));
    refused(&project, "--failed", "give it again with --url").await;

    fs::write(project.path("qa/a.md"), format!("## new\n{PASS}")).unwrap();
    refused(&project, &format!("--failed --url {url}"), "is no longer in qa/a.md").await;

    selected(&project, &format!("drafts --url {url}")).await;
    assert_eq!(selected(&project, "--failed").await, ["b"]);

    fs::write(&record, "[{").unwrap();
    refused(&project, "--failed", "failures.json cannot be read").await;
}

#[tokio::test]
async fn what_a_killed_run_had_in_hand_counts_as_failed() {
    let app = App::start().await;
    let project = Project::with(&[("qa/held.md", &format!("- Go to /held\n{PASS}"))]);
    let mut command = proofrun(&project.path(""));
    let mut run = command.args(["run", "--url", &app.url]).stdout(Stdio::null()).spawn().unwrap();
    app.wait_for_visit("/held", 1).await;
    run.kill().await.unwrap();
    assert_eq!(selected(&project, "--failed").await, ["held"]);
}
