//! The base that a failure is checked against, and what is run there.

use super::{Aim, Outline, Refusal, RunPlan, Side, Suite, Target, TargetChoice, script};
use crate::diagnostic::Diagnostic;
use crate::results::RunResult;

/// An environment of this name is the base, unless `base` names another.
const USUAL_BASE: &str = "base";

impl Suite {
    /// The environment that runs the base branch. It is never production.
    pub fn base_aim(&self) -> Option<Aim> {
        let name = self.config.base.as_ref().map_or(USUAL_BASE, |name| &name.value);
        let aim = self.named_aim(&TargetChoice::Environment(name.to_owned())).ok()?;
        (!self.touches_production(&aim)
            && !aim.is_sandbox
            && aim.url.is_some()
            && !aim.has_only_apps())
        .then_some(aim)
    }

    /// The base for a run on `head`: at `url`, or else the base's environment if that is another place.
    pub fn base_target(&self, url: Option<&str>, head: &Target) -> Result<Option<Target>, Refusal> {
        let usual = self.base_aim();
        let Some(url) = url else {
            if self.check_base().is_some() {
                return Err(Refusal::Mistakes(self.check()));
            }
            let target = usual.map(|aim| self.target(&aim)).transpose()?;
            return Ok(target.filter(|base| base.url != head.url));
        };
        let environment = usual.map(|aim| aim.label).or(head.environment.clone());
        let environment = environment
            .filter(|name| self.production_at(&TargetChoice::Environment(name.clone())).is_none());
        let choice = TargetChoice::Url { url: url.to_owned(), environment };
        if let Some(name) = self.production_behind(&choice) {
            return Err(Refusal::BadRequest(format!(
                "that base is \"{name}\", which is production; give the address of another copy of the base branch"
            )));
        }
        self.target(&self.named_aim(&choice)?).map(Some)
    }

    /// This suite's version of another commit's run, with every scenario, if it has that case.
    pub fn counterpart(&self, run: &Outline, aim: Aim) -> Option<Outline> {
        let in_its_file = || self.cases.all.iter().find(|case| case.file.path() == run.file);
        let case = self.cases.find(&run.case).or_else(in_its_file)?;
        let scripts = script::compile(case, &self.flows, None).scenarios;
        Some(Outline {
            file: case.file.path().to_owned(),
            scenarios: scripts.into_iter().map(|script| script.name).collect(),
            aim,
            ..run.clone()
        })
    }

    pub(super) fn check_base(&self) -> Option<Diagnostic> {
        let (file, name) = (&self.config.file, self.config.base.as_ref()?);
        self.check_environment(file, name).or_else(|| {
            let mistake = file.error(name.span.clone(), "this environment cannot be the base");
            let help = "name one that has a URL, runs the base branch and is not production, by its name or its address";
            self.base_aim().is_none().then(|| mistake.help(help))
        })
    }
}

impl RunResult {
    /// The places of the scenarios that have failed, with nothing to say yet whose fault that is.
    pub fn suspects(&self) -> Vec<usize> {
        let is_open = |place: &usize| {
            let scenario = &self.scenarios[*place];
            scenario.status.is_failure() && scenario.attribution.is_none()
        };
        (0..self.scenarios.len()).filter(is_open).collect()
    }
}

impl RunPlan {
    /// Keeps what it takes to try the suspects of `head`. In a serial case that is all before them too.
    pub fn narrowed_to_suspects_of(mut self, head: &RunResult) -> Self {
        let suspects: Vec<_> = head.suspects().into_iter().map(|it| &head.scenarios[it]).collect();
        let is_suspect = |name: &str| suspects.iter().any(|suspect| suspect.name == name);
        if self.serial {
            let last = self.scenarios.iter().rposition(|script| is_suspect(&script.name));
            self.scenarios.truncate(last.map_or(0, |last| last + 1));
        } else {
            self.scenarios.retain(|script| is_suspect(&script.name));
        }
        self.venues.retain(|venue| suspects.iter().any(|it| it.venue() == *venue));
        Self { side: Some(Side::Base), ..self }
    }
}
