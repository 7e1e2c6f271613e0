//! `proofrun run` with no target, which starts the user's app.

use std::process::Stdio;

use crate::conversation::assert_says;
use crate::{eventually, folder_with, outcome, processes_with, proofrun};

/// Serves the file `page.txt`, and dies of `/crash`.
pub(crate) const SERVER: &str = "
require('http').createServer((request, response) => {
  if (request.url == '/crash') throw new Error('out of mugs');
  response.setHeader('content-type', 'text/plain');
  response.end(require('fs').readFileSync('page.txt'));
}).listen(process.env.PORT, 'localhost');
";

/// Takes its time to listen, and then leaves a note for `setup`.
const SERVICE: &str = "
const fs = require('fs');
setTimeout(() => {
  fs.writeFileSync('service.txt', `${fs.readdirSync(process.env.SERVICE_DATA).length} old files`);
  fs.writeFileSync(`${process.env.SERVICE_DATA}/table`, '');
  require('net').createServer().listen(0, '127.0.0.1');
}, 500);
";

/// A number that no other test sleeps for.
pub(crate) fn marker() -> String {
    format!("9{:012}", rand::random::<u32>())
}

#[tokio::test]
async fn it_is_installed_seeded_started_and_stopped_with_all_that_it_began() {
    let marker = marker();
    let config = format!(
        "environments:\n  sandbox: {{ variables: {{ word: Hello }} }}\napp:\n  dir: web\n  env: {{ WORD: Hello }}
  install: echo $WORD > installed.txt\n  services: [node service.js {marker}]
  setup: cat installed.txt service.txt > page.txt
  start: (trap '' TERM; setsid sleep {marker} &); node server.js {marker}\n  ready: health\n"
    );
    let folder = folder_with(&[
        ("proofrun.yml", &config),
        ("web/server.js", SERVER),
        ("web/service.js", SERVICE),
        ("qa/home.md", "- Go to /\n- Expect '{{word}} 0 old files'"),
    ]);
    for _ in 0..2 {
        let (exit, text, results) = outcome(folder.path(), &["run"]).await;
        assert_eq!((exit, &results["runs"][0]["target"]), (0, &"sandbox".into()), "{text}");
        assert_eq!(processes_with(&marker), [0; 0]);
    }
}

#[tokio::test]
async fn a_start_that_fails_says_why_with_the_end_of_the_log() {
    let elsewhere = "start: PORT=0 node server.js, timeout: 5 seconds";
    for (app, expected) in [
        (
            "install: 'echo no such package; exit 7', start: x",
            "`install` ended with status 7. Its log ends:\n\n$ echo no such package; exit 7\nno such package",
        ),
        ("services: [exit 2], start: x", "the service `exit 2` ended with status 2"),
        ("start: node missing.js", "Cannot find module"),
        ("dir: nowhere, start: x", "could not be run in"),
        (elsewhere, "and not on $PORT"),
    ] {
        let config = format!("app: {{ {app} }}");
        let folder = folder_with(&[
            ("proofrun.yml", &config),
            ("server.js", SERVER),
            ("qa/home.md", "- Expect 'Hi'"),
        ]);
        let (exit, text, results) = outcome(folder.path(), &["run"]).await;
        assert_eq!((exit, &results["status"]), (3, &"errored".into()), "{text}");
        assert_says!(text, "The app did not start", expected);
    }
}

#[tokio::test]
async fn a_crash_is_told_with_its_log() {
    let case = "- Go to /\n- Send GET /crash\n- Expect the status to be 200";
    let folder = folder_with(&[
        ("proofrun.yml", "app: { start: node server.js }"),
        ("server.js", SERVER),
        ("page.txt", "Hi"),
        ("qa/home.md", case),
    ]);
    let (exit, text, _) = outcome(folder.path(), &["run"]).await;
    assert_eq!(exit, 1, "{text}");
    assert_says!(text, "The app has stopped: `start` ended with status 1", "out of mugs");
}

#[tokio::test]
async fn it_ends_with_a_run_that_is_killed_or_interrupted() {
    for signal in [rustix::process::Signal::KILL, rustix::process::Signal::INT] {
        let marker = marker();
        let config = format!("app: {{ start: 'setsid sleep {marker} & sleep {marker}' }}");
        let folder = folder_with(&[("proofrun.yml", &config), ("qa/home.md", "- Expect 'Hi'")]);
        let mut run = proofrun(folder.path())
            .arg("run")
            .stdout(Stdio::null())
            .stderr(Stdio::null())
            .spawn()
            .unwrap();
        eventually("the app", async || (processes_with(&marker).len() > 1).then_some(())).await;
        crate::signal(run.id().unwrap(), signal);
        assert!(!run.wait().await.unwrap().success());
        eventually("its end", async || processes_with(&marker).is_empty().then_some(())).await;
    }
}
