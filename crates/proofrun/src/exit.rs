//! Exit statuses, and the errors that carry them.

use std::process::ExitCode;

use proofrun_spec::results::Status;
use proofrun_spec::{Diagnostic, counted};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Exit {
    Passed = 0,
    Failed = 1,
    BadInput = 2,
    NotTested = 3,
}

impl From<Status> for Exit {
    fn from(status: Status) -> Self {
        match status {
            Status::Passed => Self::Passed,
            Status::Failed | Status::TimedOut => Self::Failed,
            Status::Errored | Status::Cancelled | Status::Skipped => Self::NotTested,
        }
    }
}

impl From<Exit> for ExitCode {
    fn from(exit: Exit) -> Self {
        Self::from(exit as u8)
    }
}

/// Why a command could not do its work.
#[derive(Debug)]
pub(crate) enum Problem {
    BadInput(String),
    Mistakes(Vec<Diagnostic>),
    /// The input was fine, and the machine was not.
    Fault(anyhow::Error),
    /// Why the app did not start, with lines of its log.
    NoApp(String),
}

impl From<anyhow::Error> for Problem {
    fn from(error: anyhow::Error) -> Self {
        Self::Fault(error)
    }
}

impl Problem {
    pub(crate) fn exit(&self) -> Exit {
        match self {
            Self::BadInput(_) | Self::Mistakes(_) => Exit::BadInput,
            Self::Fault(_) | Self::NoApp(_) => Exit::NotTested,
        }
    }

    pub(crate) fn render(&self, in_colour: bool) -> String {
        let label = console::style("error").red().bold().force_styling(in_colour);
        let printable = proofrun_report::terminal::printable;
        let text = match self {
            Self::BadInput(message) => format!("{label}: {}", printable(message)),
            Self::Fault(error) => format!("{label}: {}", printable(&format!("{error:#}"))),
            Self::NoApp(account) => {
                let lines: Vec<String> = account.lines().map(printable).collect();
                format!("{label}: {}", lines.join("\n"))
            }
            Self::Mistakes(diagnostics) => {
                let rendered: String = diagnostics
                    .iter()
                    .map(|diagnostic| diagnostic.render(in_colour) + "\n\n")
                    .collect();
                let errors = diagnostics.iter().filter(|diagnostic| diagnostic.is_error()).count();
                format!("{rendered}{} to mend.", counted(errors, "mistake"))
            }
        };
        // It may quote an argument, or a line of a case.
        crate::secrets::for_engine().mask(&text)
    }
}
