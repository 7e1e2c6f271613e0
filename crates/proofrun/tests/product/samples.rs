//! Real frameworks, started in the sandbox from a pull request.

use std::os::unix::fs::PermissionsExt;
use std::path::Path;
use std::process::Command;

use crate::conversation::{Conversation, assert_says};
use crate::sandbox::{NO_REVIEWS, open};

const ROOT: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/../..");

/// The comment on a pull request that makes one edit to a sample, whose packages come from a folder of tools.
async fn comment_on(sample: &str, edits: [(&str, &str, &str); 2], case: &str) -> String {
    let tools = tempfile::tempdir().unwrap();
    std::fs::set_permissions(&tools, PermissionsExt::from_mode(0o755)).unwrap();
    let packages = format!("{ROOT}/target/sample-packages/.");
    let copied = Command::new("cp").args(["-r", &packages]).arg(tools.path()).status().unwrap();
    assert!(copied.success(), "run scripts/fetch-sample-packages");
    let tools = tools.path().to_str().unwrap();
    let mut talk = Conversation::start_with(&[
        ("PROOFRUN_SANDBOX_TOOLS", tools),
        ("PROOFRUN_SANDBOX_HOSTS", "127.0.0.1:1"),
        (
            "PROOFRUN_SANDBOX_ENV",
            &format!("PIP_NO_INDEX=1 npm_config_offline=true PACKAGES={tools}"),
        ),
    ])
    .await;

    let folder = Path::new(ROOT).join("bench/planted").join(sample);
    let read = |path: &str| std::fs::read_to_string(folder.join(path)).unwrap();
    let paths =
        walkdir::WalkDir::new(&folder).into_iter().flatten().filter(|it| it.path().is_file());
    let paths = paths.map(|it| it.path().strip_prefix(&folder).unwrap().display().to_string());
    let files: Vec<_> = paths.map(|path| (read(&path), path)).collect();
    let files: Vec<_> = files.iter().map(|(text, path)| (&**path, Some(&**text))).collect();
    talk.repository.commit("main", "The sample", &files).await.unwrap();
    let [install, bug] = edits.map(|(path, old, new)| (path, read(path).replace(old, new)));
    talk.push("main", install.0, Some(&(install.1 + NO_REVIEWS))).await;
    open(&mut talk, "feature").await;
    talk.push("feature", bug.0, Some(&bug.1)).await;
    let body = talk.ask(&format!("@proofrun test {case}")).await.body;
    talk.end().await;
    body
}

#[tokio::test]
async fn a_django_project_starts_on_both_sides() {
    let edits = [
        ("proofrun.yml", "pip install", "pip install --find-links $PACKAGES/wheels"),
        ("tickets/fixtures/seed.json", "The roller is worn.", "Unknown."),
    ];
    assert_says!(comment_on("django", edits, "Tickets").await, "1 regression", "| sandbox |");
}

#[tokio::test]
async fn a_vite_project_starts_on_both_sides() {
    let edits = [
        ("proofrun.yml", "npm ci", "tar xf $PACKAGES/node_modules.tar --no-same-owner"),
        ("public/places.json", "Five centuries", "Years"),
    ];
    assert_says!(comment_on("vite", edits, "Trip").await, "1 regression", "| sandbox |");
}
