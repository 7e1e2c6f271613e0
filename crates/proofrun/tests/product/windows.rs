//! `record` and `--headed`, on a display of the test's own.

use std::process::Stdio;

use rustix::process::Signal;
use tokio::io::{AsyncBufReadExt, BufReader};
use tokio::process::{Child, Command};

use crate::app::App;
use crate::command_line::Project;
use crate::own_app::marker;
use crate::{eventually, processes_with, proofrun, signal};

async fn display() -> (String, Child) {
    let mut server = Command::new("Xvfb")
        .args(["-displayfd", "1", "-nolisten", "tcp", "-screen", "0", "1400x1000x24"])
        .stdout(Stdio::piped())
        .stderr(Stdio::null())
        .kill_on_drop(true)
        .spawn()
        .expect("Xvfb, which scripts/test installs");
    let number = BufReader::new(server.stdout.take().unwrap()).lines().next_line().await;
    (format!(":{}", number.unwrap().unwrap()), server)
}

async fn xdotool(display: &str, line: &str) -> bool {
    let mut command = Command::new("xdotool");
    command.args(line.split(' ')).env("DISPLAY", display).output().await.unwrap().status.success()
}

#[tokio::test]
async fn a_recording_of_real_keys_keeps_the_password_out_and_runs() {
    let ((display, _server), app) = (display().await, App::start().await);
    let project = Project::with(&[]);
    let mut command = proofrun(&project.path(""));
    command.args(["record", "--url", &format!("{}/form", app.url)]).env("DISPLAY", &display);
    let recorder = command.stdout(Stdio::piped()).spawn().unwrap();

    app.wait_for_visit("/focused", 1).await;
    // With no window manager, keys go to the window under the pointer.
    eventually("keys to reach the page", async || {
        xdotool(&display, "mousemove 600 600 key Shift_L").await;
        (app.visits("/key/Shift") > 0).then_some(())
    })
    .await;
    assert!(xdotool(&display, "key h u n t e r 2 Return").await);
    let case = eventually("the last step", async || {
        std::fs::read_to_string(project.path("qa/recording.md"))
            .ok()
            .filter(|case| case.contains("Enter"))
    })
    .await;
    signal(recorder.id().unwrap(), Signal::INT);
    let output = recorder.wait_with_output().await.unwrap();
    let said = String::from_utf8(output.stdout).unwrap();

    assert_eq!(
        case,
        "# Recording\n\n- Go to /form\n- Fill \"Password\" with \"{{secrets.PASSWORD}}\"\n- Press Enter\n"
    );
    assert!(
        output.status.success()
            && said.contains("PROOFRUN_SECRET_PASSWORD")
            && !said.contains("hunter")
    );
    let run = project.sh(&format!("PROOFRUN_SECRET_PASSWORD=hunter2 run --url {}", app.url)).await;
    assert_eq!(run.status, 0, "{run:?}");
}

#[tokio::test]
async fn a_recording_with_no_target_starts_the_app_and_stops_it() {
    let ((display, _server), marker) = (display().await, marker());
    let server = "require('http').createServer((request, response) => {
      if (request.headers['sec-fetch-mode'] == 'navigate') require('fs').writeFileSync('visited', '');
      response.end('Hello');
    }).listen(process.env.PORT, 'localhost');";
    let config = format!("app: {{ start: node server.js {marker} }}");
    let project = Project::with(&[("proofrun.yml", &config), ("server.js", server)]);
    let mut command = proofrun(&project.path(""));
    command.arg("record").env("DISPLAY", &display).stdout(Stdio::null());
    let mut recorder = command.spawn().unwrap();
    eventually("the browser's visit", async || project.path("visited").exists().then_some(()))
        .await;
    signal(recorder.id().unwrap(), Signal::INT);
    recorder.wait().await.unwrap();
    assert_eq!(processes_with(&marker), [0; 0]);
}

#[tokio::test]
async fn a_headed_run_shows_a_window_or_says_why_it_cannot() {
    let ((display, _server), app) = (display().await, App::start().await);
    let project =
        Project::with(&[("qa/a.md", "- Go to /held\n- Click 'Welcome'\n- Expect 'Welcome'")]);
    let line = format!("WAYLAND_DISPLAY= run --headed --url {}", app.url);

    let blind = project.sh(&format!("DISPLAY= {line}")).await;
    assert!(blind.status == 3 && blind.out.contains("needs a display"), "{blind:?}");

    let watch = async {
        app.wait_for_visit("/held", 1).await;
        eventually("a window", async || {
            xdotool(&display, "search --onlyvisible --class chrom").await.then_some(())
        })
        .await;
        app.release();
    };
    let line = format!("DISPLAY={display} {line}");
    let (shown, ()) = tokio::join!(project.sh(&line), watch);
    assert_eq!(shown.status, 0, "{shown:?}");
}
