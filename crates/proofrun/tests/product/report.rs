//! `proofrun report`.

use std::fs;
use std::os::unix::fs::PermissionsExt;

use serde_json::Value;

use crate::app::App;
use crate::command_line::Project;
use crate::eventually;

fn case(statuses: &[u16]) -> String {
    let scenario = |(number, status)| {
        format!("## S{number}\n- Send GET /s{number}\n- Expect the status to be {status}\n")
    };
    (1..).zip(statuses).map(scenario).collect()
}

async fn sharded() -> (App, Project) {
    let project =
        Project::with(&[("qa/a.md", &case(&[200, 200, 500])), ("qa/b.md", &case(&[200, 200]))]);
    let app = App::start().await;
    for shard in 1..=3 {
        project.sh(&format!("run --url {} --shard {shard}/3 --out parts/{shard}", app.url)).await;
    }
    (app, project)
}

fn verdicts(results: &Value) -> Vec<String> {
    let of_run = |run: &Value| {
        let scenarios = run["scenarios"].as_array().unwrap().iter();
        let each: Vec<String> = scenarios
            .map(|scenario| format!("{} {}", scenario["name"], scenario["status"]))
            .collect();
        format!("{} {} {each:?}", run["file"], run["status"])
    };
    results["runs"].as_array().unwrap().iter().map(of_run).collect()
}

#[tokio::test]
async fn merged_shards_are_the_whole_run() {
    let (app, project) = sharded().await;
    project.sh(&format!("run --url {} --json whole.json", app.url)).await;
    for folders in ["parts", "parts/3 parts/1/results.json parts/2"] {
        let merged = project
            .sh(&format!("report {folders} --out all --json all.json --junit all.xml"))
            .await;
        assert!(merged.status == 1 && merged.out.contains("4 passed, 1 failed of 5"), "{merged:?}");
        assert_eq!(verdicts(&project.json("all.json")), verdicts(&project.json("whole.json")));
    }
    let page = fs::read_to_string(project.path("all/index.html")).unwrap();
    assert_eq!(page.matches(&format!("GET {}/s", app.url)).count(), 5, "each timeline came along");
    assert_eq!(
        fs::read_to_string(project.path("all.xml")).unwrap().matches("<testcase").count(),
        5
    );
}

#[tokio::test]
async fn a_missing_doubled_foreign_or_unfinished_shard_is_never_a_pass() {
    let (app, project) = sharded().await;
    project.sh(&format!("run qa/a.md --url {} --shard 3/3 --out foreign", app.url)).await;
    project.sh(&format!("run --url {} --out whole", app.url)).await;
    fs::create_dir(project.path("killed")).unwrap();
    project.sh("run absent.md --json killed/results.json").await;
    for (arguments, cause) in [
        ("parts/1", "add the folder of 2/3 and 3/3"),
        ("parts/1 parts/2", "add the folder of 3/3"),
        ("parts parts/2", "shard 2/3 is there twice"),
        ("parts/1 parts/2 foreign", "not of one selection"),
        ("parts/1 parts/2 killed", "holds no results"),
        ("parts whole", "is in two of the runs"),
        ("parts --out parts/1", "would be overwritten"),
        ("qa", "holds no results.json"),
    ] {
        let outcome = project.sh(&format!("report {arguments} --json all.json")).await;
        assert!(outcome.status == 2 && outcome.errors.contains(cause), "{arguments}: {outcome:?}");
        assert_eq!(project.json("all.json")["status"], "errored");
    }
    assert_eq!(project.sh("report parts").await.status, 1, "nothing was lost");
}

#[tokio::test]
async fn the_last_run_is_opened_wherever_it_went() {
    let opener = ("bin/xdg-open", "#!/bin/sh\necho \"$1\" > \"${0%/*}/opened\"\n");
    let (app, project) = (App::start().await, Project::with(&[("qa/a.md", &case(&[500])), opener]));
    let none = project.sh("report").await;
    assert!(
        none.status == 2 && none.errors.contains("no run of this project is recorded"),
        "{none:?}"
    );

    project.sh(&format!("run --url {} --out elsewhere", app.url)).await;
    fs::set_permissions(project.path(opener.0), fs::Permissions::from_mode(0o755)).unwrap();
    let shown = project.sh(&format!("PATH={} cd=qa report", project.path("bin").display())).await;
    assert!(shown.status == 0 && shown.out.contains("1 failed of 1"), "{shown:?}");
    let read = async || {
        fs::read_to_string(project.path("bin/opened")).ok().filter(|path| path.ends_with('\n'))
    };
    assert!(eventually("the page to be opened", read).await.ends_with("elsewhere/index.html\n"));
}

#[tokio::test]
async fn one_shard_can_be_looked_at_and_lost_evidence_is_told_of() {
    let (_app, project) = sharded().await;
    let one = project.sh("report parts/1").await;
    assert!(one.status == 2 && one.out.contains("parts/1/index.html"), "{one:?}");
    assert!(!project.sh("report parts").await.errors.contains("warning"));
    fs::remove_dir_all(project.path("parts/2/proofrun-evidence")).unwrap();
    let merged = project.sh("report parts").await;
    assert!(merged.status == 1 && merged.errors.contains("warning: parts/2 lacks"), "{merged:?}");
}
