//! Asks the base about the scenarios that have failed twice.

use proofrun_pipeline::{ON_PRODUCTION, attribute, leave_unattributed};
use proofrun_spec::results::RunResult;
use proofrun_spec::{RunPlan, Side, Target};

use super::{Selection, explain};
use crate::exit::Problem;

#[derive(clap::Args)]
#[group(id = "attribution")]
pub(super) struct Arguments {
    /// The address of the app as it was before the change; a failure is tried again, and then there
    #[arg(long, value_name = "URL", env = "PROOFRUN_BASE_URL")]
    base_url: Option<String>,
    /// Try no failure again, whatever base is set
    #[arg(long)]
    no_base: bool,
}

/// The base of each plan that has one.
pub(super) struct Bases(Vec<Option<Target>>);

impl Arguments {
    /// Marks the plans whose failures are to be tried again.
    pub(super) fn bases(&self, selection: &mut Selection) -> Result<Bases, Problem> {
        let (project, url) = (&selection.project, crate::settings::given(&self.base_url));
        let mut bases = Vec::new();
        for plan in &mut selection.plans {
            let base = match self.no_base {
                true => Ok(None),
                false => project.suite.base_target(url, &plan.target),
            };
            let base = base.map_err(|refusal| explain(refusal, project))?;
            // A deployment is not like an app that has been started afresh, unless its user says so.
            let base = base.filter(|_| url.is_some() || !plan.target.is_sandbox);
            let is_itself = base.as_ref().is_some_and(|base| base.url == plan.target.url);
            if is_itself && bases.is_empty() {
                eprintln!(
                    "warning: the base is the target itself, so no failure will be attributed"
                );
            }
            let base = base.filter(|_| !is_itself);
            let is_production = project.suite.production_behind(&plan.target.choice).is_some();
            plan.side = (base.is_some() && !is_production).then_some(Side::Head);
            bases.push(base);
        }
        Ok(Bases(bases))
    }
}

impl Bases {
    /// `run` runs plans. `runs` are the results of `plans`.
    pub(super) async fn ask(
        &self,
        plans: &[RunPlan],
        runs: &mut [RunResult],
        run: impl AsyncFnOnce(&[RunPlan]) -> Vec<RunResult>,
    ) {
        let (mut heads, mut on_base) = (Vec::new(), Vec::new());
        for ((plan, base), head) in plans.iter().zip(&self.0).zip(runs) {
            match base.clone().filter(|_| !head.suspects().is_empty()) {
                None => {}
                Some(_) if plan.side.is_none() => leave_unattributed(head, ON_PRODUCTION),
                Some(target) => {
                    on_base.push(RunPlan { target, ..plan.clone() }.narrowed_to_suspects_of(head));
                    heads.push(head);
                }
            }
        }
        heads.into_iter().zip(run(&on_base).await).for_each(|(head, base)| attribute(head, &base));
    }
}
