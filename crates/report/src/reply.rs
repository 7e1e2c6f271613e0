//! Answers to comments that start no run.

use proofrun_spec::command::{self, Slip};
use proofrun_spec::{Suite, counted, shorten};
use pulldown_cmark::{Event, Options, Parser, Tag, TagEnd};

use crate::markdown::{block, code};

/// The name of a rejection's check. `neutral` passes branch protection, so it is never the gate's.
pub const REJECTION_CHECK_NAME: &str = "Proofrun command";

pub fn could_not_read(cause: &str) -> String {
    format!("Nothing ran: the pull request's files could not be read.\n\n{}", block(cause))
}

pub fn no_write_access() -> String {
    "Nothing ran: only someone with write access to this repository can start or cancel a run.\n"
        .to_owned()
}

pub fn not_a_pull_request() -> String {
    "Nothing ran: a run or a review tests a pull request's commit, so ask on a pull request.\n"
        .to_owned()
}

pub fn not_signed_in(account: &str, link: &str) -> String {
    format!(
        "Nothing ran: {} is not signed in to Proofrun. An owner of that account can [sign in here]({link}). Then ask again.\n",
        code(account)
    )
}

pub fn signed_out(account: &str, cancelled: usize, link: &str) -> String {
    format!(
        "{} is signed out, and nothing runs in its repositories until an owner [signs in again]({link}). Cancelled {}. The history is kept.\n",
        code(account),
        counted(cancelled, "run")
    )
}

pub fn not_a_run() -> String {
    "Nothing ran: a model can ask only for existing cases, and never for production or for an address that you did not give. Write the command yourself.\n".to_owned()
}

pub fn no_review(cause: &str) -> String {
    format!("There is no review. {}\n", crate::markdown::text(cause))
}

pub fn logout_stands_alone() -> String {
    "Nothing happened: write `logout` in a comment of its own.\n".to_owned()
}

/// The words of a reply, for a page that shows no Markdown.
pub fn plain(body: &str) -> String {
    let mut text = String::new();
    for event in Parser::new_ext(body, Options::ENABLE_TABLES) {
        match event {
            Event::Text(words) | Event::Code(words) => text.push_str(&words),
            Event::Start(Tag::TableCell) if !text.is_empty() && !text.ends_with('\n') => {
                text.push_str(" — ")
            }
            Event::SoftBreak
            | Event::End(
                TagEnd::Paragraph
                | TagEnd::Heading(_)
                | TagEnd::Item
                | TagEnd::TableHead
                | TagEnd::TableRow,
            ) => text.push('\n'),
            _ => {}
        }
    }
    text.trim_end().to_owned()
}

pub fn over_budget(reason: &str, link: &str) -> String {
    format!("Nothing ran. {reason} [See the credits]({link}).\n")
}

pub fn fork_has_moved(short_commit: &str) -> String {
    format!(
        "Nothing ran: on a fork's pull request, a command covers only the commit that was the head when it was written. The head is now {}, which may be newer. Look at it, and ask again.\n",
        code(short_commit)
    )
}

pub fn cancelled(count: usize) -> String {
    match count {
        0 => "There is no such run under way, so nothing was cancelled.\n".to_owned(),
        _ => format!("Cancelled {}.\n", counted(count, "run")),
    }
}

/// The reason may quote the comment, so it is set as code.
pub fn rejected(slip: &Slip, handle: &str) -> String {
    let suggestion = slip
        .suggestion
        .as_ref()
        .map(|words| format!("Try {}. ", code(&format!("@{handle} {words}"))));
    format!(
        "Nothing ran.\n\n{}\n{}{} lists the plans, cases and environments.\n",
        block(&slip.reason),
        suggestion.unwrap_or_default(),
        code(&format!("@{handle} help"))
    )
}

pub fn help(handle: &str, suite: &Suite) -> String {
    let example = command::example(suite);
    let what = example.rsplit_once(" on ").map_or("test", |(what, _)| what);
    let mut body = "| Comment | Does |\n|---|---|\n".to_owned();
    for (words, meaning) in [
        (example.as_str(), "Runs plans or cases on environments. Join several with `and`."),
        (&format!("{what} on the preview"), "Finds this commit's preview, and waits for it"),
        (&format!("{what} using https://…"), "Runs on that address"),
        ("", "Runs the default"),
        ("rerun failed", "Runs again the scenarios that did not pass"),
        ("compare", "Explores this commit and its base, and reports what has broken"),
        ("review", "Reviews the pull request by running it"),
        ("write a test for …", "Starts a conversation, as anything does that is no command"),
        ("cancel", "Stops the runs that are under way"),
        ("logout", "Signs this account out, and stops all its runs"),
    ] {
        let command = code(format!("@{handle} {words}").trim_end()).replace('|', "\\|");
        body.push_str(&format!("| {command} | {meaning} |\n"));
    }
    body.push_str("\nThe keys `plan:`, `case:`, `tag:`, `env:`, `url:` and `platform:` take lists with commas.\n\n");
    for (noun, names) in [
        ("Plans", suite.plan_names()),
        ("Environments", suite.environment_names()),
        ("Cases", suite.case_names()),
        ("Tags", suite.tag_names()),
    ] {
        const MOST_NAMES: usize = 30;
        let mut shown: Vec<String> =
            names.iter().take(MOST_NAMES).map(|name| code(&shorten(name, 80))).collect();
        shown.extend(
            (names.len() > MOST_NAMES).then(|| format!("and {} more", names.len() - MOST_NAMES)),
        );
        body.push_str(&format!(
            "- {noun}: {}\n",
            if shown.is_empty() { "none".to_owned() } else { shown.join(", ") }
        ));
    }
    body
}
