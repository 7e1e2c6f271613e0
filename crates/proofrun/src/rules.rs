//! The settings that decide what a comment does, which `serve` and `explain` share.

use std::num::NonZeroUsize;

use proofrun_pipeline::Rules;

use crate::settings::{given, names, number};

#[derive(clap::Args)]
#[group(id = "rules")]
pub(crate) struct Arguments {
    /// Names that it answers to, comma-separated [default: proofrun]
    #[arg(long, visible_alias = "handle", env = "PROOFRUN_HANDLES", value_name = "LIST")]
    handles: Vec<String>,
    /// Hosts or ranges exempt from the public-HTTPS rule, comma-separated
    #[arg(long, env = "PROOFRUN_ALLOW_TARGETS", value_name = "LIST")]
    allow_targets: Option<String>,
    /// The most runs that a command may start [default: 8]
    #[arg(long, env = "PROOFRUN_MAX_RUNS", value_name = "N")]
    max_runs: Option<String>,
    #[command(flatten)]
    model: crate::model::Arguments,
}

impl Arguments {
    /// There is at least one.
    pub(crate) fn handles(&self) -> Vec<String> {
        let handles = names(&Some(self.handles.join(",")));
        if handles.is_empty() { vec!["proofrun".to_owned()] } else { handles }
    }

    pub(crate) fn rules(&self) -> Result<Rules, String> {
        let most_runs: Option<NonZeroUsize> = number("PROOFRUN_MAX_RUNS", &self.max_runs)?;
        Ok(Rules {
            addresses: given(&self.allow_targets)
                .unwrap_or_default()
                .parse()
                .map_err(|error| format!("{error}"))?,
            most_runs: most_runs.map_or(Rules::default().most_runs, NonZeroUsize::get),
            model: self.model.model()?,
        })
    }
}
