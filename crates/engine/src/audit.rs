//! API assurance: every call that a scenario or its page makes, against the OpenAPI document.

use std::collections::BTreeSet;

use proofrun_assurance::{Call, Contract};
use proofrun_drivers::Exchange;
use proofrun_spec::results::{AssuranceResult, Violation};
use proofrun_spec::{Assurance, RunPlan};

use crate::files::{Files, read_beside};
use crate::http::Http;
use crate::player::{Stop, resolve};
use crate::secrets::Secrets;

const MOST_VIOLATIONS: usize = 100;

/// What the calls so far have shown.
#[derive(Default)]
pub(crate) struct Audit {
    covered: BTreeSet<String>,
    pub violations: Vec<Violation>,
}

pub(crate) async fn load_contract(
    assurance: &Assurance,
    plan: &RunPlan,
    files: &dyn Files,
    http: &Http,
) -> Result<Contract, Stop> {
    let bytes = match assurance.is_address() {
        true => http.fetch(&resolve(&plan.target.url, &assurance.document)?).await?,
        false => read_beside(files, &[&plan.file, ""], &assurance.document).await?,
    };
    let target = plan.target.url.clone();
    let parsed = tokio::task::spawn_blocking(move || {
        Contract::parse(&bytes, &target).map_err(|error| error.to_string())
    })
    .await;
    parsed.unwrap_or_else(|error| Err(error.to_string())).map_err(|cause| {
        Stop::Errored(format!(
            "The OpenAPI document {} cannot be used. {cause}",
            assurance.document
        ))
    })
}

impl Audit {
    /// `deliberate` calls are those of API steps, as opposed to the page's.
    pub(crate) fn check(
        &mut self,
        contract: &Contract,
        exchange: &Exchange,
        deliberate: bool,
        scenario: &str,
        secrets: &Secrets,
    ) {
        let Exchange { method, url, status, .. } = exchange;
        let call = Call {
            method,
            url,
            deliberate,
            request_type: exchange.request_type.as_deref(),
            request_body: exchange.request_body.as_deref(),
            status: *status,
            response_type: exchange.response_type.as_deref(),
            response_body: exchange.response_body.as_deref(),
        };
        let Some(checked) = contract.check(&call) else { return };
        self.covered.extend(checked.operation);
        for problem in checked.violations {
            let violation = Violation {
                scenario: scenario.to_owned(),
                call: secrets.mask(&format!("{method} {} → {status}", url.path())),
                problem: secrets.mask(&problem),
            };
            if self.violations.len() < MOST_VIOLATIONS && !self.violations.contains(&violation) {
                self.violations.push(violation);
            }
        }
    }

    pub(crate) fn merge(&mut self, other: Self) {
        self.covered.extend(other.covered);
        self.violations.extend(other.violations);
    }

    /// The cause of a scenario's failure, if there is one.
    pub(crate) fn verdict(&self, document: &str) -> Option<String> {
        const SHOWN: usize = 5;
        let lines: String = self
            .violations
            .iter()
            .take(SHOWN)
            .map(|violation| format!("\n- {}: {}", violation.call, violation.problem))
            .collect();
        let rest = self
            .violations
            .len()
            .checked_sub(SHOWN + 1)
            .map(|more| format!("\n- and {} more", more + 1))
            .unwrap_or_default();
        (!lines.is_empty()).then(|| {
            format!(
                "The API does not do what {document} says. Mend the one or the other:{lines}{rest}"
            )
        })
    }

    pub(crate) fn into_result(self, assurance: &Assurance, contract: &Contract) -> AssuranceResult {
        let (covered, not_covered) = contract
            .operations()
            .into_iter()
            .partition(|operation| self.covered.contains(operation));
        AssuranceResult {
            document: assurance.document.clone(),
            covered,
            not_covered,
            violations: self.violations,
        }
    }
}
