//! Answers to comments that start no run.

use proofrun_spec::{Suite, list};

use crate::markdown::{block, code};

pub const UNMERGED_CONFIG: &str = "The base branch has no `proofrun.yml` yet, so `tests` and `plans` come from this pull request. Its environments count once it is merged.";

pub fn with_note(body: &str, note: &'static str) -> String {
    format!("{body}\n> {note}\n")
}

pub fn could_not_read(cause: &str) -> String {
    format!("Nothing ran: the pull request's files could not be read.\n\n{}", block(cause))
}

pub fn no_write_access() -> String {
    "Nothing ran: only someone with write access to this repository can start a run.\n".to_owned()
}

pub fn not_a_pull_request() -> String {
    "Nothing ran: a run tests a pull request's commit, so ask on a pull request.\n".to_owned()
}

pub fn not_signed_in(account: &str) -> String {
    format!(
        "Nothing ran: this server does not serve {} yet. Its operator can add that account to `PROOFRUN_GITHUB_ACCOUNTS`.\n",
        code(account)
    )
}

/// `reason` may quote the comment, so it is set as code.
pub fn rejected(reason: &str, handle: &str, suite: &Suite) -> String {
    format!("Nothing ran.\n\n{}\n{}", block(reason), usage(handle, suite))
}

pub fn not_a_command(handle: &str, suite: &Suite) -> String {
    format!("That is no command that I know, so nothing ran.\n\n{}", usage(handle, suite))
}

pub fn usage(handle: &str, suite: &Suite) -> String {
    let (plans, cases, environments) =
        (suite.plan_names(), suite.case_names(), suite.environment_names());
    let what = plans.first().or(cases.first()).unwrap_or(&"CASE");
    let place = environments.first().unwrap_or(&"https://staging.example.com");
    let example = code(&format!("@{handle} test {what} on {place}"));
    let mut body =
        format!("Name a case or a plan, and an environment or an address, like {example}.\n\n");
    for (noun, names) in [("Plans", plans), ("Cases", cases), ("Environments", environments)] {
        let names = list(names.iter().map(|name| code(&proofrun_spec::shorten(name, 100))), "and");
        body.push_str(&format!("- {noun}: {}\n", if names.is_empty() { "none" } else { &names }));
    }
    body
}
