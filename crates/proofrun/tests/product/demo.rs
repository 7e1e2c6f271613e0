//! `proofrun demo`.

use std::process::Stdio;

use rustix::process::Signal;
use tokio::io::{AsyncBufReadExt, BufReader};

use crate::command_line::Project;
use crate::{proofrun, signal};

#[tokio::test]
async fn once_prints_the_verdict_of_a_real_run_and_leaves_nothing_behind() {
    let folder = tempfile::tempdir().unwrap();
    let output = proofrun(folder.path())
        .args(["demo", "--once"])
        .env("TMPDIR", folder.path())
        .output()
        .await
        .unwrap();
    let printed = String::from_utf8_lossy(&output.stdout);
    assert!(output.status.success(), "{output:?}");
    assert!(
        printed.contains("says \"Total $12.00\"")
            && printed.contains("A regression.")
            && printed.contains("concludes failure: 1 passed, 1 failed of 2\n")
            && printed.contains("(1 finding)")
            && printed.contains("On /delivery.html, a script fails"),
        "{printed}"
    );
    assert_eq!(std::fs::read_dir(folder.path()).unwrap().count(), 0);

    let without_browser = proofrun(folder.path())
        .args(["demo", "--once", "--chromium", "/absent"])
        .output()
        .await
        .unwrap();
    assert_eq!(without_browser.status.code(), Some(3));
}

#[tokio::test]
async fn a_visitor_reads_the_thread_and_comments_in_a_browser() {
    let case = r#"
- Expect "1 passed, 1 failed of 2" within 60 seconds
- Fill "Add a comment" with "@proofrun test Checkout on main"
- Click the "Comment" button
- Expect "1 passed of 1" within 60 seconds
- Click the first "Checkout" link
- Click "Sign in with GitHub"
- Click "Authorize"
- Expect the "The page when the step failed" image
"#;
    // The browser that the demo opens is a script that notes the address.
    let project = Project::with(&[
        ("qa/visit.md", case),
        ("bin/xdg-open", "#!/bin/sh\necho \"$1\" >> opened"),
    ]);
    std::fs::set_permissions(
        project.path("bin/xdg-open"),
        std::os::unix::fs::PermissionsExt::from_mode(0o755),
    )
    .unwrap();
    let path = format!("{}:{}", project.path("bin").display(), std::env::var("PATH").unwrap());
    let mut demo = proofrun(&project.path(""))
        .arg("demo")
        .env("PATH", path)
        .stdout(Stdio::piped())
        .spawn()
        .unwrap();
    let mut lines = BufReader::new(demo.stdout.take().unwrap()).lines();
    let url = crate::eventually("the thread's address", async || {
        lines.next_line().await.unwrap().filter(|line| line.contains("/pull/"))
    })
    .await;
    let opened = async || {
        std::fs::read_to_string(project.path("opened"))
            .ok()
            .filter(|opened| opened.lines().count() == 2)
    };
    let opened = crate::eventually("the browser to be opened", opened).await;
    assert!(opened.contains(url.trim()) && opened.contains("/setup/"), "{opened}");

    let visit =
        proofrun(&project.path("")).args(["run", "--url", url.trim()]).output().await.unwrap();
    assert!(visit.status.success(), "{}", String::from_utf8_lossy(&visit.stdout));
    signal(demo.id().unwrap(), Signal::INT);
    assert!(demo.wait().await.unwrap().success());
}
