//! `proofrun prove` on a terminal.

use console::style;
use proofrun_spec::counted;
use proofrun_spec::proof::{Proof, Strength};

use crate::terminal::{printable, title};

pub fn scenario(proof: &Proof) -> String {
    let label = match proof.status {
        Strength::Proved => style("proved   ").green(),
        Strength::Weak => style("weak     ").red().bold(),
        Strength::Unproved => style("unproved ").yellow().bold(),
    };
    let noticed = format!(
        "(noticed {} of {})",
        proof.faults - proof.gaps.len(),
        counted(proof.faults, "fault")
    );
    let noticed =
        if proof.reason.is_some() { String::new() } else { format!(" {}", style(noticed).dim()) };
    let mut lines = vec![format!("{label} {}{noticed}", title(&proof.case, &proof.scenario))];
    lines.extend(
        proof
            .reason
            .iter()
            .flat_map(|it| it.lines())
            .map(|line| format!("    {}", printable(line))),
    );
    for gap in &proof.gaps {
        let place = style(format!("{}:{}", printable(&gap.step.file), gap.step.line)).dim();
        lines.push(format!("    {place}  {}", style(printable(&gap.step.text)).bold()));
        lines.push(format!("      {}", printable(&gap.description)));
        lines.push(match &gap.suggestion {
            Some(it) => format!("      Add after line {}: {}", it.after.line, printable(&it.text)),
            None => "      No expectation was found that tells the difference. The step may be needless, or an earlier run may have left its effect behind.".to_owned(),
        });
    }
    lines.join("\n")
}

pub fn summary(proofs: &[Proof]) -> String {
    let kinds =
        [(Strength::Proved, "proved"), (Strength::Weak, "weak"), (Strength::Unproved, "unproved")];
    let counts =
        kinds.map(|(kind, word)| (proofs.iter().filter(|it| it.status == kind).count(), word));
    let parts: Vec<String> = counts
        .iter()
        .filter(|(count, _)| *count > 0)
        .map(|(count, word)| format!("{count} {word}"))
        .collect();
    format!("Scenarios: {} of {}", parts.join(", "), proofs.len())
}
