//! A review, as GitHub and a terminal show it. The labels are written here, and nowhere else.

use proofrun_spec::review::{Observed, Review, Suspected};
use proofrun_spec::{counted, list, shorten};

use crate::markdown::{MAX_BYTES, SIGNS, append_within, block, code, text, whole_block};
use crate::request::scenario_url;
use crate::terminal::printable;

const MOST_UNREAD: usize = 40;

/// `None` where it could neither run nor read. `page_url` is that of its evidence.
pub fn markdown(review: &Review, short_commit: &str, page_url: &str) -> Option<String> {
    let mut body = format!("### Proofrun review · {}\n\n", headline(review)?);
    body.extend((!short_commit.is_empty()).then(|| format!("Of commit {}. ", code(short_commit))));
    body += &account(review).iter().map(|sentence| text(sentence)).collect::<Vec<_>>().join(" ");
    if review.explored.is_some() || !review.scenarios().is_empty() {
        body += &format!(" [See the runs]({page_url}).");
    }
    body.push('\n');
    body.extend(left_out(review, code).map(|sentence| format!("\n{sentence}\n")));
    let observed = review
        .observed
        .iter()
        .enumerate()
        .map(|(place, it)| observed(it, &scenario_url(page_url, place)));
    let findings: Vec<String> = observed.chain(review.suspected.iter().map(suspected)).collect();
    append_within(MAX_BYTES, &mut body, findings.into_iter(), |rest| {
        format!("\nAnd {rest} more.\n")
    });
    Some(body)
}

pub fn terminal(review: &Review) -> Option<String> {
    let mut lines = Vec::new();
    for Observed { title, explanation, result } in &review.observed {
        lines.push(format!("observed   {}", unlabelled(title)));
        let step = result.failed_step.iter().map(|it| it.text.clone());
        let cause = result.error.iter().flat_map(|it| it.lines().map(str::to_owned));
        let details = [unlabelled(explanation)]
            .into_iter()
            .chain(step)
            .chain(cause)
            .chain(result.attribution_reason.clone());
        lines.extend(details.filter(|it| !it.is_empty()).map(|it| format!("    {it}")));
    }
    for Suspected { title, explanation, file, line, doubt } in &review.suspected {
        lines.push(format!("suspected  {}", unlabelled(title)));
        lines.push(format!(
            "    {file}:{line}  {} {}",
            unlabelled(explanation),
            doubt.unwrap_or_default()
        ));
    }
    lines.extend((!lines.is_empty()).then(String::new));
    lines.extend(account(review));
    lines.extend(left_out(review, str::to_owned));
    lines.push(format!("Review: {}", headline(review)?));
    Some(lines.iter().map(|line| printable(line)).collect::<Vec<_>>().join("\n"))
}

/// A model's words, without the one that only a run may earn.
pub fn unlabelled(words: &str) -> String {
    let visible = |word: &str| {
        word.chars().filter(char::is_ascii_alphabetic).collect::<String>().to_lowercase()
    };
    let words = words.replace(SIGNS, "");
    let words = words
        .split_whitespace()
        .map(|word| if visible(word).contains("observed") { "noted" } else { word });
    words.collect::<Vec<_>>().join(" ")
}

fn headline(review: &Review) -> Option<String> {
    let counts = [(review.observed.len(), "observed"), (review.suspected.len(), "suspected")];
    let mut parts: Vec<String> = counts
        .iter()
        .filter(|(count, _)| *count > 0)
        .map(|(count, label)| format!("{count} {label}"))
        .collect();
    parts.extend((!review.gaps.is_empty()).then(|| "incomplete".to_owned()));
    match (parts.is_empty(), review.was_read, &review.explored) {
        (false, ..) => Some(parts.join(", ")),
        (_, false, None) => None,
        (_, false, Some(_)) => Some("nothing that was explored has broken".to_owned()),
        _ if review.not_run.is_some() => Some("no bug found by reading".to_owned()),
        _ if !review.unread.is_empty() => Some("no bug found in what was read".to_owned()),
        _ => Some("no bug found".to_owned()),
    }
}

fn left_out(review: &Review, show: fn(&str) -> String) -> impl Iterator<Item = String> {
    let lists = [
        ("Not read", &review.unread),
        ("Passed over as generated or only formatted", &review.passed_over),
    ];
    lists.into_iter().filter(|(_, paths)| !paths.is_empty()).map(move |(lead, paths)| {
        let more = paths
            .len()
            .checked_sub(MOST_UNREAD)
            .filter(|it| *it > 0)
            .map(|rest| format!("and {rest} more"));
        let names: Vec<String> =
            paths.iter().take(MOST_UNREAD).map(|path| show(path)).chain(more).collect();
        format!("{lead}: {}.", names.join(", "))
    })
}

/// What was done and what was not, as sentences.
fn account(review: &Review) -> Vec<String> {
    let mut sentences = Vec::new();
    for (scenarios, outcome) in
        [(&review.passed, "passed"), (&review.failed, "failed with no proof of a bug")]
    {
        // The rows of a table share a heading.
        let heading =
            |name: &str| shorten(&unlabelled(name.split(" [").next().unwrap_or(name)), 80);
        let mut names: Vec<String> =
            scenarios.iter().map(|it| format!("\"{}\"", heading(&it.name))).collect();
        names.dedup();
        let (count, names) =
            (counted(scenarios.len(), "scenario"), list(names.iter().take(5), "and"));
        sentences.extend(
            (!scenarios.is_empty())
                .then(|| format!("{count} written for this change {outcome}: {names}.")),
        );
    }
    if review.was_read && review.not_run.is_none() && review.scenarios().is_empty() {
        sentences.push("No case was written for this change.".to_owned());
    }
    sentences.extend(review.explored.as_ref().map(crate::exploring::summary));
    if let Some(cause) = &review.not_run {
        sentences.extend(["The app was not run.".to_owned(), cause.clone()]);
    }
    if !review.gaps.is_empty() {
        sentences.push("This review is incomplete.".to_owned());
        sentences.extend(review.gaps.iter().map(|it| unlabelled(it)));
    } else if !review.was_read {
        sentences.push("No model is set up, so the diff was not read.".to_owned());
    }
    sentences
}

fn observed(Observed { title, explanation, result }: &Observed, url: &str) -> String {
    let step = result.failed_step.as_ref().map(|it| format!("{}\n\n", it.text)).unwrap_or_default();
    let explanation = Some(text(&unlabelled(explanation)))
        .filter(|it| !it.is_empty())
        .map(|it| format!("> {it}\n\n"));
    let case = result.source.as_ref().map(|case| {
        format!("\n<details><summary>Steps</summary>\n\n{}\n</details>\n", whole_block(case))
    });
    format!(
        "\n#### ❌ `observed` {}\n\n{}{}\n{} [Evidence]({url})\n{}",
        text(&unlabelled(title)),
        explanation.unwrap_or_default(),
        block(&format!("{step}{}", result.error.as_deref().unwrap_or_default())),
        text(result.attribution_reason.as_deref().unwrap_or("It passes on the base.")),
        case.unwrap_or_default()
    )
}

fn suspected(Suspected { title, explanation, file, line, doubt }: &Suspected) -> String {
    format!(
        "\n#### ❔ `suspected` {}\n\n> {}\n\nAt {}. {}\n",
        text(&unlabelled(title)),
        text(&unlabelled(explanation)),
        code(&format!("{file}:{line}")),
        doubt.unwrap_or("No run shows it.")
    )
}
