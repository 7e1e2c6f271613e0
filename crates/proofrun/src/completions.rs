//! `proofrun completions`.

use crate::exit::Exit;
use crate::output::say;

#[derive(clap::Args)]
pub(crate) struct Arguments {
    /// The shell that will read the script
    shell: clap_complete::Shell,
}

pub(crate) fn print(arguments: &Arguments, mut command: clap::Command) -> Exit {
    // Writing straight to standard output would panic once its reader had gone.
    let mut script = Vec::new();
    clap_complete::generate(arguments.shell, &mut command, "proofrun", &mut script);
    say(String::from_utf8_lossy(&script).trim_end());
    Exit::Passed
}
