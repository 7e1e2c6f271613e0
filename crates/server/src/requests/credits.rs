//! What a request costs. A credit is one runner-minute.

use std::collections::HashMap;

use proofrun_pipeline::ModelUse;
use proofrun_report::request::Credits;
use proofrun_spec::Outline;

use crate::store::{Commission, Run};

const MILLISECONDS: f64 = 60_000.0;
/// What a step is taken to need, in a case that has never run here.
const USUAL_STEP_MILLISECONDS: f64 = 500.0;

pub(super) fn estimate(runs: &[Outline], durations: &HashMap<String, i64>) -> f64 {
    let of_run = |run: &Outline| {
        let guess = run.usual_steps as f64 * USUAL_STEP_MILLISECONDS;
        durations.get(&run.file).map_or(guess, |&known| known as f64)
            * (run.scenarios.len() * run.platforms.len()) as f64
    };
    runs.iter().map(of_run).sum::<f64>() / MILLISECONDS
}

pub(super) fn of_model(used: &ModelUse, (input, output): (f64, f64)) -> f64 {
    (f64::from(used.usage.input) * input + f64::from(used.usage.output) * output) / 1e6
}

pub(crate) fn of_request(commission: &Commission, runs: &[Run]) -> Credits {
    let scenarios = runs.iter().flat_map(|run| &run.result).flat_map(|result| &result.scenarios);
    let explored = runs.iter().flat_map(|run| &run.result).flat_map(|result| &result.explored);
    let attempts = scenarios.flat_map(|it| it.attempts()).map(|attempt| attempt.duration_ms);
    let time: u64 = attempts.chain(explored.map(|it| it.duration_ms)).sum();
    Credits {
        estimated: commission.estimated_credits + commission.model_credits,
        spent: time as f64 / MILLISECONDS + commission.model_credits,
    }
}
