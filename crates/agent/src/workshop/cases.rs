//! Writing, running and proving cases.

use proofrun_spec::proof::{Proof, Strength};
use proofrun_spec::results::{RunResult, ScenarioResult, Status};
use proofrun_spec::{Instruction, RunPlan, Side, shorten};
use serde::Deserialize;
use serde_json::Value;

use super::Workshop;
use crate::host::Place;
use crate::tools::arguments;

const MOST_DRAFTS: usize = 20;
const LONGEST_DRAFT: usize = 20_000;
const MOST_SCENARIOS: usize = 20;

#[derive(Deserialize)]
struct CaseFile {
    path: String,
    text: Option<String>,
}

impl<'a> Workshop<'a> {
    pub(super) async fn run_case(&mut self, side: Side, given: &Value) -> Result<String, String> {
        let CaseFile { path, text } = arguments(given)?;
        if let Some(text) = text {
            self.write(&path, text)?;
            if self.suite.config().is_flow(&path) {
                return Ok("The flow is written. It runs as part of a case.".to_owned());
            }
        }
        let result = self.run(&path, side).await?;
        Ok(result.scenarios.iter().map(verdict).collect::<Vec<_>>().join("\n"))
    }

    pub(super) async fn prove_case(&mut self, given: &Value) -> Result<String, String> {
        Ok(strengths(&self.prove(&arguments::<CaseFile>(given)?.path).await?))
    }

    pub(crate) async fn run(&mut self, path: &str, side: Side) -> Result<RunResult, String> {
        let result = self.run_part(path, None, side).await?;
        if side == Side::Head {
            self.trials.insert(path.to_owned(), result.clone());
        }
        Ok(result)
    }

    /// The scenarios that failed when this case was last run on the head.
    pub fn failures_of(&self, path: &str) -> Vec<String> {
        let scenarios = self.trials.get(path).into_iter().flat_map(|run| &run.scenarios);
        scenarios.filter(|it| it.status != Status::Passed).map(|it| it.name.clone()).collect()
    }

    /// One scenario, or all. Each result has the case as its source.
    pub async fn run_part(
        &self,
        path: &str,
        only: Option<&str>,
        side: Side,
    ) -> Result<RunResult, String> {
        let (Place { rig, .. }, mut plan) = self.plan(path, side).await?;
        plan.scenarios.retain(|script| only.is_none_or(|name| script.name == name));
        plan.side = Some(side).filter(|it| *it == Side::Base);
        self.host.tell(&format!("Running {path}")).await;
        let mut result = rig.runner().run(&[plan]).await.remove(0);
        rig.trouble().iter().for_each(|trouble| result.add_to_causes(trouble));
        let source = self.text_of(path).await?.map(|text| self.host.mask(text));
        result.scenarios.iter_mut().for_each(|it| it.source.clone_from(&source));
        Ok(result)
    }

    pub(crate) async fn prove(&mut self, path: &str) -> Result<Vec<Proof>, String> {
        let (Place { rig, .. }, plan) = self.plan(path, Side::Head).await?;
        self.host.tell(&format!("Checking that {path} can fail")).await;
        Ok(rig.runner().prove(&[plan], &|_| {}).await)
    }

    /// The one way in which a model's text becomes a file.
    fn write(&mut self, path: &str, text: String) -> Result<(), String> {
        if !self.suite.is_test_path(path) {
            let example = format!("{}/checkout.md", self.suite.tests_folder());
            return Err(format!(
                "Only cases and flows can be written: Markdown files in the tests folder, like {}.",
                example.trim_start_matches('/')
            ));
        }
        if text.len() > LONGEST_DRAFT
            || self.drafts.len() == MOST_DRAFTS && !self.drafts.contains_key(path)
        {
            return Err(format!(
                "At most {MOST_DRAFTS} files of {LONGEST_DRAFT} bytes can be written."
            ));
        }
        let mut drafts = self.drafts.clone();
        drafts.insert(path.to_owned(), format!("{}\n", text.trim_end()));
        let mistakes = self.suite.with_drafts(&drafts).check_paths(&[path.to_owned()]);
        let own: Vec<String> = mistakes
            .iter()
            .filter(|it| it.is_error() && it.file_and_line().0 == path)
            .take(10)
            .map(ToString::to_string)
            .collect();
        if !own.is_empty() {
            return Err(format!(
                "It was not written, since it has mistakes.\n{}",
                own.join("\n\n")
            ));
        }
        self.drafts = drafts;
        self.trials.remove(path);
        Ok(())
    }

    pub(crate) async fn plan(
        &self,
        path: &str,
        side: Side,
    ) -> Result<(Place<'a>, RunPlan), String> {
        let place = self.place(side).await?;
        let plan = self.working_suite().plan_at(path, &place.aim)?;
        plan.login
            .iter()
            .chain(&plan.scenarios)
            .try_for_each(|script| self.require_on_target(&script.instructions))?;
        if self.drafts.contains_key(path)
            && (plan.scenarios.len() > MOST_SCENARIOS || plan.assurance.is_some())
        {
            return Err(format!(
                "A case that is written here may have {MOST_SCENARIOS} scenarios, and no `assurance`."
            ));
        }
        Ok((place, plan))
    }

    pub(super) fn is_models(&self, instruction: &Instruction) -> bool {
        instruction.place.file.is_empty() || self.drafts.contains_key(&instruction.place.file)
    }

    /// A page or a diff could otherwise talk a model into carrying what it has read to another host.
    pub(super) fn require_on_target(&self, instructions: &[Instruction]) -> Result<(), String> {
        match instructions
            .iter()
            .filter(|it| self.is_models(it))
            .find(|it| !it.step.stays_on_target())
        {
            Some(stray) => Err(format!(
                "Only the app under test can be reached. Give a path, like /orders, in place of: {}",
                stray.place.text
            )),
            None => Ok(()),
        }
    }
}

pub(crate) fn verdict(scenario: &ScenarioResult) -> String {
    let step = scenario
        .failed_step
        .as_ref()
        .map(|step| format!("\n  at {}:{}: {}", step.file, step.line, step.text));
    let cause = scenario
        .error
        .as_ref()
        .filter(|_| scenario.status != Status::Passed)
        .map(|it| format!("\n  {}", shorten(it, 2_000)));
    format!(
        "{}: {}{}{}",
        scenario.status,
        scenario.name,
        step.unwrap_or_default(),
        cause.unwrap_or_default()
    )
}

pub(crate) fn strengths(proofs: &[Proof]) -> String {
    let mut lines = Vec::new();
    for proof in proofs {
        lines.push(match proof.status {
            Strength::Proved => {
                format!("proved: {} noticed all {} faults", proof.scenario, proof.faults)
            }
            Strength::Weak => format!("weak: {}", proof.scenario),
            Strength::Unproved => format!(
                "unproved: {}. {} Proving leaves out one step at a time, so a clean-up may have been skipped.",
                proof.scenario,
                proof.reason.as_deref().unwrap_or_default()
            ),
        });
        for gap in &proof.gaps {
            lines.push(format!("  line {}, {}: {}", gap.step.line, gap.step.text, gap.description));
            lines.extend(gap.suggestion.iter().map(|it| {
                format!("  This would notice, after line {}: {}", it.after.line, it.text)
            }));
        }
    }
    lines.join("\n")
}
