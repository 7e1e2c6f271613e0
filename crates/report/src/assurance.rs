//! The result of API assurance, in a sentence.

use proofrun_spec::counted;
use proofrun_spec::results::AssuranceResult;

pub(crate) fn summary(result: &AssuranceResult) -> String {
    let operations = counted(result.covered.len() + result.not_covered.len(), "operation");
    format!(
        "{} of {}, {} of {operations} covered",
        counted(result.violations.len(), "violation"),
        result.document,
        result.covered.len()
    )
}
