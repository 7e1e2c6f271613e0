//! `proofrun prove`.

use anyhow::Context;
use async_trait::async_trait;
use proofrun_engine::Observer;
use proofrun_spec::counted;
use proofrun_spec::proof::Strength;
use serde_json::{Value, json};

use crate::exit::{Exit, Problem};
use crate::output::say;
use crate::run::engine::Bench;

#[derive(clap::Args)]
pub(crate) struct Arguments {
    #[command(flatten)]
    selection: crate::run::selection::Arguments,
    #[command(flatten)]
    json: crate::reports::Json,
    #[command(flatten)]
    browser: crate::browser::Arguments,
    #[command(flatten)]
    web: crate::browser::Web,
}

/// Most of these runs are meant to fail, so their evidence explains nothing.
struct KeepsNothing;

#[async_trait]
impl Observer for KeepsNothing {
    async fn keep(&self, _name: &str, _content: Vec<u8>) -> bool {
        false
    }
}

pub(crate) async fn prove(arguments: &Arguments) -> Result<Exit, Problem> {
    arguments.json.around("scenarios", prove_selection(arguments)).await
}

async fn prove_selection(arguments: &Arguments) -> Result<(Exit, Value), Problem> {
    let cancel = crate::signals::on_interrupt().context("cannot listen for Ctrl-C")?;
    let mut selection = arguments.selection.select(false)?;
    let suite = &selection.project.suite;
    if let Some(name) =
        selection.plans.iter().find_map(|plan| suite.production_behind(&plan.target.choice))
    {
        return Err(Problem::BadInput(format!(
            "\"{name}\" is production, and proving runs each scenario many times with steps left out; name another target"
        )));
    }
    let app = selection.start_app(&cancel).await?;
    let count = selection.plans.iter().map(|plan| plan.scenarios.len()).sum();
    say(&format!("Proving {}", counted(count, "scenario")));
    let secrets = crate::secrets::for_engine();
    let bench = Bench::new(
        (&arguments.browser, &arguments.web),
        &selection.project.root,
        &secrets,
        &cancel,
    );
    let tell = |proof: &_| say(&proofrun_report::proof::scenario(proof));
    let proofs = bench.runner(&KeepsNothing).prove(&selection.plans, &tell).await;
    if let Some(trouble) = crate::run::stop_app(app, &secrets).await {
        trouble.lines().for_each(|line| say(&proofrun_report::terminal::printable(line)));
    }
    say(&format!("\n{}", proofrun_report::proof::summary(&proofs)));
    let has = |status| proofs.iter().any(|proof| proof.status == status);
    let exit = match (has(Strength::Weak), has(Strength::Unproved)) {
        (true, _) => Exit::Failed,
        (_, true) => Exit::NotTested,
        _ => Exit::Passed,
    };
    Ok((exit, json!({ "scenarios": proofs })))
}
