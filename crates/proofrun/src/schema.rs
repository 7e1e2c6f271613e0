//! `proofrun schema`.

use crate::exit::Exit;
use crate::output::say;

pub(crate) fn print() -> Exit {
    say(include_str!("../proofrun.schema.json").trim_end());
    Exit::Passed
}
