//! The `proofrun` program, as people and GitHub use it.

mod action;
mod agent;
mod api;
mod app;
mod attribution;
mod automations;
mod builds;
mod command_line;
mod compare;
mod compare_amounts;
mod compare_causes;
mod compare_fields;
mod compare_flows;
mod compare_forms;
mod compare_lists;
mod compare_reach;
mod compare_rivals;
mod compare_signs;
mod confinement;
mod conversation;
mod conversations;
mod dashboard;
mod demo;
mod doctor;
mod editors;
mod evidence;
mod explain;
mod faults;
mod gate;
mod init;
mod junit;
mod model;
mod operations;
mod own_app;
mod pasted_text;
mod platforms;
mod previews;
mod processes;
mod prove;
mod report;
mod required;
mod samples;
mod sandbox;
mod scripted;
mod secrets;
mod selection;
mod shop;
mod triggers;
mod watch;
mod windows;

use std::path::Path;
use std::time::Duration;

use tokio::process::Command;

/// Long enough for a busy machine. Nothing waits this long unless a test is failing.
const PATIENCE: Duration = Duration::from_secs(90);

/// The program, with none of this shell's settings but its browser.
fn proofrun(folder: &Path) -> Command {
    let mut command = Command::new(env!("CARGO_BIN_EXE_proofrun"));
    for (name, _) in std::env::vars()
        .filter(|(name, _)| name.starts_with("PROOFRUN_") && name != "PROOFRUN_CHROMIUM")
    {
        command.env_remove(name);
    }
    command.current_dir(folder).kill_on_drop(true);
    command
}

/// For conditions that no event tells of.
async fn eventually<T>(what: &str, mut probe: impl AsyncFnMut() -> Option<T>) -> T {
    let poll = async {
        loop {
            match probe().await {
                Some(found) => return found,
                None => tokio::time::sleep(Duration::from_millis(25)).await,
            }
        }
    };
    tokio::time::timeout(PATIENCE, poll)
        .await
        .unwrap_or_else(|_| panic!("waited in vain for {what}"))
}

/// The ids of the processes, in any namespace, with this text in their command lines.
fn processes_with(text: &str) -> Vec<u32> {
    let entries = std::fs::read_dir("/proc").unwrap().flatten();
    let has_text = |entry: &std::fs::DirEntry| {
        let line = std::fs::read(entry.path().join("cmdline")).unwrap_or_default();
        String::from_utf8_lossy(&line).contains(text)
    };
    entries.filter(has_text).filter_map(|entry| entry.file_name().to_str()?.parse().ok()).collect()
}

/// A folder with these files, each a path and a text.
fn folder_with(files: &[(&str, &str)]) -> tempfile::TempDir {
    let folder = tempfile::tempdir().unwrap();
    for (path, text) in files {
        let file = folder.path().join(path);
        std::fs::create_dir_all(file.parent().unwrap()).unwrap();
        std::fs::write(file, text).unwrap();
    }
    folder
}

/// The exit status, all that was printed, and the JSON.
async fn outcome(folder: &Path, arguments: &[&str]) -> (i32, String, serde_json::Value) {
    let output =
        proofrun(folder).args(arguments).args(["--json", "out.json"]).output().await.unwrap();
    let json = serde_json::from_slice(&std::fs::read(folder.join("out.json")).unwrap()).unwrap();
    (
        output.status.code().unwrap(),
        String::from_utf8([output.stdout, output.stderr].concat()).unwrap(),
        json,
    )
}

fn signal(process: u32, signal: rustix::process::Signal) {
    rustix::process::kill_process(
        rustix::process::Pid::from_raw(process.cast_signed()).unwrap(),
        signal,
    )
    .unwrap();
}
