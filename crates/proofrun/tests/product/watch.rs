//! `--watch`.

use std::fs;
use std::process::Stdio;

use rustix::process::Signal;
use tokio::io::{AsyncBufReadExt, BufReader, Lines};
use tokio::process::{Child, ChildStdout};

use crate::app::App;
use crate::command_line::Project;
use crate::{PATIENCE, proofrun, signal};

struct Watcher {
    process: Child,
    lines: Lines<BufReader<ChildStdout>>,
}

impl Watcher {
    /// Its JSON goes inside the tests folder, where writing it must start no run.
    fn start(project: &Project, app: &App) -> Self {
        let mut process = proofrun(&project.path(""))
            .args(["run", "--watch", "--url", &app.url, "--json", "qa/run.json"])
            .stdout(Stdio::piped())
            .stderr(fs::File::create(project.path("errors.txt")).unwrap())
            .spawn()
            .unwrap();
        Self { lines: BufReader::new(process.stdout.take().unwrap()).lines(), process }
    }

    /// The verdicts that it prints before it next rests, like `passed a`.
    async fn round(&mut self) -> Vec<String> {
        let mut verdicts = Vec::new();
        loop {
            let line = tokio::time::timeout(PATIENCE, self.lines.next_line())
                .await
                .unwrap()
                .unwrap()
                .unwrap();
            match line.split_whitespace().collect::<Vec<_>>()[..] {
                ["Watching", ..] => break,
                [status @ ("passed" | "failed" | "errored"), case, ..] => {
                    verdicts.push(format!("{status} {case}"))
                }
                _ => {}
            }
        }
        verdicts.sort();
        verdicts
    }

    async fn interrupt(mut self) -> Option<i32> {
        signal(self.process.id().unwrap(), Signal::INT);
        self.process.wait().await.unwrap().code()
    }
}

#[tokio::test]
async fn it_reruns_what_a_change_can_affect_and_outlasts_mistakes() {
    let app = App::start().await;
    let project = Project::with(&[
        ("qa/a.md", "- Clik 'A'"),
        ("qa/b.md", "- Run 'greet'"),
        ("qa/flows/greet.md", "- Expect 'Welcome'"),
    ]);
    let save = |file, text| fs::write(project.path(file), text).unwrap();
    let mut watcher = Watcher::start(&project, &app);
    assert!(watcher.round().await.is_empty());
    assert!(fs::read_to_string(project.path("errors.txt")).unwrap().contains("qa/a.md:1"));

    save("qa/a.md", "- Expect 'Welcome'");
    assert_eq!(watcher.round().await, ["passed a", "passed b"]);
    save("qa/flows/greet.md", "- Expect the 'Welcome' heading");
    assert_eq!(watcher.round().await, ["passed a", "passed b"]);
    save("proofrun.yml", "tests: qa");
    assert_eq!(watcher.round().await, ["passed a", "passed b"]);
    save("qa/a.md", "- Expect 'Goodbye' within 100 ms");
    assert_eq!(watcher.round().await, ["failed a"]);
    save("qa/c.md", "- Expect 'Welcome'");
    assert_eq!(watcher.round().await, ["passed c"]);

    assert_eq!(watcher.interrupt().await, Some(1), "the failure of a still stands");
    assert_eq!(project.json(".proofrun/failures.json")[0]["file"], "qa/a.md");
}

#[tokio::test]
async fn a_change_during_a_run_is_not_lost() {
    let app = App::start().await;
    let project = Project::with(&[("qa/a.md", "- Go to /held\n- Expect 'Welcome'")]);
    let mut watcher = Watcher::start(&project, &app);
    app.wait_for_visit("/held", 1).await;
    fs::write(project.path("qa/b.md"), "- Expect 'Welcome'").unwrap();
    app.release();
    assert_eq!(watcher.round().await, ["passed a"]);
    assert_eq!(watcher.round().await, ["passed b"]);
    assert_eq!(watcher.interrupt().await, Some(0));
}

#[tokio::test]
async fn an_interrupt_during_a_run_ends_the_watch() {
    let app = App::start().await;
    let project = Project::with(&[("qa/a.md", "- Go to /held\n- Expect 'Welcome'")]);
    let watcher = Watcher::start(&project, &app);
    app.wait_for_visit("/held", 1).await;
    assert_eq!(watcher.interrupt().await, Some(3));
    assert_eq!(project.json("qa/run.json")["status"], "cancelled");
}
