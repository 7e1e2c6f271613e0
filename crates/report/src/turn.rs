//! The comment of one turn in a conversation, and the pull request that a turn may open.

use proofrun_spec::proof::Strength;
use proofrun_spec::results::Status;
use proofrun_spec::review::{Ending, Proposal, Turn};
use proofrun_spec::{CONFIG_FILE, counted, list};

use crate::markdown::{MAX_BYTES, append_within, block, code, prose, text, whole_block};
use crate::request::scenario_url;
use crate::review::unlabelled;

pub const DECLINED: &str = "Sorry, that is not something I do. I write, debug and keep tests, and review pull requests by running them. I never change the app's code. I could write a test that shows the problem, though.";
const MOST_TRIALS: usize = 10;

pub struct Links<'a> {
    pub page: &'a str,
    /// Where anyone can fetch its pictures, if the project shows them.
    pub pictures: Option<&'a str>,
}

/// What has become of a turn's proposal.
pub enum Offered {
    Opened(u64),
    Updated(u64),
    /// Why there is no pull request.
    Shown(String),
}

/// While it works. The last of `doings` is under way.
pub fn progress(doings: &[String]) -> String {
    let line = |(place, doing): (usize, &String)| {
        format!("- {} {}\n", if place + 1 == doings.len() { "⏳" } else { "✓" }, text(doing))
    };
    format!("Working on it.\n\n{}", doings.iter().enumerate().map(line).collect::<String>())
}

pub fn replaced_review(handle: &str) -> String {
    format!(
        "\nThis has taken the place of the review that was under way. {} starts it again.\n",
        code(&format!("@{handle} review"))
    )
}

pub fn stopped(cause: &str) -> String {
    format!("I did not finish. {}\n", text(cause))
}

/// `None` for silence. What was run is told by us, whatever the model's words say of it.
pub fn comment(turn: &Turn, offered: Option<&Offered>, links: &Links<'_>) -> Option<String> {
    let mut body = match &turn.ending {
        Ending::Silent => return None,
        Ending::Declined => format!("{DECLINED}\n"),
        Ending::Reply(message) => format!("{}\n", prose(message)),
        Ending::Run(command) => format!("I have asked for {}.\n", code(command)),
        Ending::Halted(cause) => stopped(cause),
    };
    for name in &turn.pictures {
        body += &match links.pictures {
            Some(folder) => format!("\n![The page]({folder}{name})\n"),
            None => format!(
                "\n[A picture of the page]({}{}/{name})\n",
                links.page,
                proofrun_spec::evidence::FOLDER
            ),
        };
    }
    let trials = turn.trials.iter().enumerate().take(MOST_TRIALS).map(|(place, it)| {
        let sign = if it.status == Status::Passed { "✅" } else { "❌" };
        format!(
            "- {sign} [{}]({}) {}\n",
            text(&it.name),
            scenario_url(links.page, place),
            it.status
        )
    });
    body += &match turn.trials.is_empty() {
        true if matches!(turn.ending, Ending::Reply(_)) => {
            "\n<sub>A model wrote this, and no case was run for it.</sub>\n".to_owned()
        }
        true => String::new(),
        false => format!("\n---\nWhat was run:\n{}", trials.collect::<String>()),
    };
    body.extend(turn.refusal.iter().map(|cause| {
        format!(
            "\nNo test is offered, since the last one did not get through the checks:\n\n{}",
            block(cause)
        )
    }));
    if let Some((proposal, offered)) = turn.proposal.as_ref().zip(offered) {
        body += &match offered {
            Offered::Opened(number) => format!("\nOpened #{number}. {}\n", assurance(proposal)),
            Offered::Updated(number) => format!("\nUpdated #{number}. {}\n", assurance(proposal)),
            Offered::Shown(why) => format!("\n{} {}\n", text(why), assurance(proposal)),
        };
        let files = proposal
            .files
            .iter()
            .map(|(path, file)| format!("\n{}\n\n{}", code(path), whole_block(file)));
        append_within(MAX_BYTES, &mut body, files, |rest| format!("\nAnd {rest} more.\n"));
    }
    Some(body)
}

/// A title that mentions nobody, and closes no issue when it becomes a commit's message.
pub fn title(proposal: &Proposal) -> String {
    unlabelled(&proposal.title).replace(['@', '#'], "").replace("://", " ")
}

/// Only a case that passes closes its issue: one that reproduces a bug does not mend it, and settings are a beginning.
pub fn description(proposal: &Proposal, thread: u64, closes: bool, page_url: &str) -> String {
    let link = if closes && !proposal.proofs.is_empty() { "Closes" } else { "For" };
    format!(
        "{link} #{thread}. A model wrote these files. Mention Proofrun in either thread to have them changed.\n\n{}",
        account(proposal, page_url)
    )
}

/// What was said of the earlier files stays, and so does whatever people have added.
pub fn updated(before: &str, proposal: &Proposal, page_url: &str) -> String {
    let before = match before.strip_prefix("Closes #").filter(|_| !proposal.failures.is_empty()) {
        Some(rest) => format!("For #{rest}"),
        None => before.to_owned(),
    };
    format!("{}\n\n---\nUpdated {}", before.trim_end(), account(proposal, page_url))
}

fn account(proposal: &Proposal, page_url: &str) -> String {
    let paths = list(proposal.files.iter().map(|(path, _)| code(path)), "and");
    let mut body = format!("{paths}: {} [See the runs]({page_url}).\n", assurance(proposal));
    for failure in proposal.failures.iter().take(MOST_TRIALS) {
        let step = failure.failed_step.as_ref().map_or("", |it| &it.text);
        body += &format!(
            "\n{}",
            block(&format!("{step}\n{}", failure.error.as_deref().unwrap_or_default()))
        );
    }
    for gap in proposal.proofs.iter().flat_map(|proof| &proof.gaps).take(MOST_TRIALS) {
        body += &format!(
            "\n- {} at {}: {}",
            code(&gap.step.text),
            code(&format!("{}:{}", gap.step.file, gap.step.line)),
            text(&gap.description)
        );
    }
    body
}

/// What the runs have shown of a proposal, as sentences.
pub fn assurance(Proposal { files, runs, failures, proofs, .. }: &Proposal) -> String {
    let (faults, gaps) =
        proofs.iter().fold((0, 0), |(faults, gaps), it| (faults + it.faults, gaps + it.gaps.len()));
    let of_cases = match !failures.is_empty() {
        _ if files.iter().all(|(path, _)| path == CONFIG_FILE) => String::new(),
        true => format!(
            "**It is offered as failing:** it failed at the same step in {runs} runs of {runs}, and should pass once the bug is mended. "
        ),
        false if gaps == 0 => {
            format!(
                "It passed {runs} runs of {runs}, and failed for each of the {} put in on purpose. ",
                counted(faults, "fault")
            )
        }
        false => format!(
            "It passed {runs} runs of {runs}, but still passed with {gaps} of the {} put in on purpose. ",
            counted(faults, "fault")
        ),
    };
    let unproved: Vec<String> = proofs
        .iter()
        .filter(|it| it.status == Strength::Unproved)
        .map(|it| format!("\"{}\"", text(&it.scenario)))
        .collect();
    let of_unproved = if unproved.is_empty() {
        String::new()
    } else {
        format!("That leaves out {}, for which nothing could be proved. ", list(unproved, "and"))
    };
    let has_settings = files.iter().any(|(path, _)| path == CONFIG_FILE);
    let of_settings = if has_settings {
        "The new `proofrun.yml` has no mistake in its form, and has not been run: read it with care."
    } else {
        ""
    };
    format!("{of_cases}{of_unproved}{of_settings}").trim_end().to_owned()
}

pub fn no_model(help: &str) -> String {
    format!(
        "No model is set up on this server, so I cannot hold a conversation or write tests. An administrator can set one under Settings, Model. These need none:\n\n{help}"
    )
}

/// `sign_in` is the link, where the account is signed out.
pub fn introduction(handle: &str, sign_in: Option<&str>, dashboard: &str) -> String {
    let first = match sign_in {
        Some(link) => format!(
            "**Sign in.** An owner of this account can [do that here]({link}). Nothing runs until then."
        ),
        None => format!(
            "**Sign in.** This account is signed in already. To see runs, sign in to [the dashboard]({dashboard}) with GitHub."
        ),
    };
    format!(
        "Hello, I am Proofrun. I write plain-English tests for this repository, run them in a real browser, and review pull requests by running them.\n\n\
1. {first}\n\
2. **Say where the app runs**, in `proofrun.yml`. If there is none, comment {}, and I will propose one.\n\
3. **Ask for a first test**, like {}. I will try it in the app, check that it can fail, and open a pull request.\n",
        code(&format!("@{handle} set this repository up")),
        code(&format!("@{handle} write a test for signing in")),
    )
}
