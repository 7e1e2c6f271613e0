//! The browser's process: how it is started, and that it never outlives us.

use std::fs;
use std::os::unix::fs::PermissionsExt;
use std::process::Stdio;

use rustix::process::Signal;
use tokio::process::Child;

use crate::app::App;
use crate::command_line::Project;
use crate::{eventually, proofrun, signal};

const CASE: &str = "---\nserial: true\n---\n## First\n- Expect 'Welcome'\n## Held\n- Go to /held\n- Expect 'Welcome'\n## Last\n- Expect 'Welcome'";

/// Starts a run whose second scenario waits on the app. Its temporary files go to `tmp`.
async fn held_run(app: &App) -> (Project, Child) {
    let project = Project::with(&[("qa/a.md", CASE), ("tmp/.keep", "")]);
    let mut command = proofrun(&project.path(""));
    command
        .args(["run", "--url", &app.url, "--json", "run.json"])
        .env("TMPDIR", project.path("tmp"))
        .env("PROOFRUN_SECRET_KEY", "k3y");
    let child = command.stdout(Stdio::null()).spawn().unwrap();
    app.wait_for_visit("/held", 1).await;
    (project, child)
}

/// The id and command line of each living process that has to do with this project's browser.
fn browsers(project: &Project) -> Vec<(u32, String)> {
    let profile = project.path("tmp").display().to_string();
    let process = |entry: fs::DirEntry| {
        let line = fs::read_to_string(entry.path().join("cmdline")).ok()?.replace('\0', " ");
        Some((entry.file_name().to_str()?.parse().ok()?, line))
    };
    let all: Vec<(u32, String)> =
        fs::read_dir("/proc").unwrap().flatten().filter_map(process).collect();
    let group = |process: u32| {
        let status = fs::read_to_string(format!("/proc/{process}/stat")).ok()?;
        status.rsplit_once(") ")?.1.split(' ').nth(2).map(str::to_owned)
    };
    let groups: Vec<_> = all
        .iter()
        .filter(|(_, line)| line.contains(&profile))
        .filter_map(|(process, _)| group(*process))
        .collect();
    all.into_iter()
        .filter(|(process, line)| {
            !line.is_empty() && group(*process).is_some_and(|group| groups.contains(&group))
        })
        .collect()
}

fn main_browsers(project: &Project) -> Vec<(u32, String)> {
    let is_main = |line: &str| {
        line.contains("--remote-debugging-pipe")
            && !line.contains("--type=")
            && !line.starts_with("/bin/")
    };
    browsers(project).into_iter().filter(|(_, line)| is_main(line)).collect()
}

fn statuses(project: &Project) -> Vec<String> {
    let results = project.json("run.json");
    results["runs"][0]["scenarios"]
        .as_array()
        .unwrap()
        .iter()
        .map(|scenario| scenario["status"].as_str().unwrap().to_owned())
        .collect()
}

#[tokio::test]
async fn one_quiet_browser_serves_every_scenario() {
    let app = App::start().await;
    let (project, mut run) = held_run(&app).await;
    let [(browser, line)] = &main_browsers(&project)[..] else {
        panic!("{:#?}", browsers(&project))
    };
    assert!(
        line.contains("--disable-background-networking")
            && !line.contains("--remote-debugging-port")
    );
    assert_eq!(line.contains("--no-sandbox"), rustix::process::geteuid().is_root());
    assert!(
        !String::from_utf8_lossy(&fs::read(format!("/proc/{browser}/environ")).unwrap())
            .contains("k3y")
    );
    app.release();
    assert!(run.wait().await.unwrap().success());
    assert_eq!(
        fs::read_dir(project.path("tmp")).unwrap().count(),
        1,
        "its profile is gone when the run has ended"
    );
}

#[tokio::test]
async fn not_even_a_frozen_browser_outlives_a_killed_run() {
    let app = App::start().await;
    let (project, mut run) = held_run(&app).await;
    let processes = browsers(&project);
    assert!(processes.len() > 3, "{processes:#?}");
    signal(main_browsers(&project)[0].0, Signal::STOP);
    run.kill().await.unwrap();
    let is_alive = |(process, _): &(u32, String)| {
        fs::read(format!("/proc/{process}/cmdline")).is_ok_and(|line| !line.is_empty())
    };
    eventually("the browser to end", async || (!processes.iter().any(is_alive)).then_some(()))
        .await;
    assert_eq!(fs::read_dir(project.path("tmp")).unwrap().count(), 1);
    assert_eq!(project.json("run.json")["error"], "the run did not finish");
}

#[tokio::test]
async fn a_browser_that_dies_costs_one_scenario() {
    let app = App::start().await;
    let (project, mut run) = held_run(&app).await;
    signal(main_browsers(&project)[0].0, Signal::KILL);
    assert_eq!(run.wait().await.unwrap().code(), Some(3));
    assert_eq!(statuses(&project), ["passed", "errored", "passed"]);
}

#[tokio::test]
async fn an_interrupt_keeps_the_results_so_far() {
    let app = App::start().await;
    let (project, mut run) = held_run(&app).await;
    signal(run.id().unwrap(), Signal::INT);
    assert_eq!(run.wait().await.unwrap().code(), Some(3));
    assert_eq!(statuses(&project), ["passed", "cancelled", "cancelled"]);
}

#[tokio::test]
async fn the_headless_shell_is_preferred_on_the_path() {
    let script = |name: &str| format!("#!/bin/sh\necho this is {name} >&2");
    let (full, shell) = (script("the full browser"), script("the shell"));
    let project = Project::with(&[
        ("qa/a.md", "- Expect 'A'"),
        ("first/chromium", &full),
        ("second/chromium-headless-shell", &shell),
    ]);
    for program in ["first/chromium", "second/chromium-headless-shell"] {
        fs::set_permissions(project.path(program), fs::Permissions::from_mode(0o755)).unwrap();
    }
    let path = std::env::join_paths([project.path("first"), project.path("second")]).unwrap();
    let mut command = proofrun(&project.path(""));
    let output = command
        .args(["run", "--url", "http://app.invalid"])
        .env("PATH", path)
        .env_remove("PROOFRUN_CHROMIUM")
        .output()
        .await
        .unwrap();
    assert!(String::from_utf8_lossy(&output.stdout).contains("this is the shell"), "{output:?}");
}

#[tokio::test]
async fn a_tab_that_crashes_costs_one_scenario() {
    let app = App::start().await;
    let case = "---\nserial: true\n---\n## Crashes\n- Go to /open\n- Expect 'Never' within 60 seconds\n## Next\n- Expect 'Welcome'";
    let project = Project::with(&[("qa/a.md", case), ("tmp/.keep", "")]);
    let mut command = proofrun(&project.path(""));
    command
        .args(["run", "--url", &app.url, "--json", "run.json"])
        .env("TMPDIR", project.path("tmp"));
    let mut run = command.stdout(Stdio::null()).spawn().unwrap();
    app.wait_for_visit("/opened", 1).await;
    for (renderer, _) in
        browsers(&project).iter().filter(|(_, line)| line.contains("--type=renderer"))
    {
        signal(*renderer, Signal::KILL);
    }
    assert_eq!(run.wait().await.unwrap().code(), Some(3));
    assert_eq!(statuses(&project), ["errored", "passed"]);
    let cause = &project.json("run.json")["runs"][0]["scenarios"][0]["error"];
    assert!(cause.as_str().unwrap().contains("crashed its tab"), "{cause}");
}
