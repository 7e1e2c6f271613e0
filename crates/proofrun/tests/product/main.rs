//! The `proofrun` program, as people and GitHub use it.

mod action;
mod api;
mod app;
mod command_line;
mod conversation;
mod conversations;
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
mod pasted_text;
mod previews;
mod processes;
mod report;
mod required;
mod secrets;
mod selection;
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

fn signal(process: u32, signal: rustix::process::Signal) {
    rustix::process::kill_process(
        rustix::process::Pid::from_raw(process.cast_signed()).unwrap(),
        signal,
    )
    .unwrap();
}
