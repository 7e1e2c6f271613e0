//! Files that hold what other programs put on the clipboard.

use crate::command_line::Project;

#[tokio::test]
async fn no_list_item_is_taken_for_a_note() {
    for marker in
        ["\u{200b}- ", "\u{feff}1. ", "\u{200f}* ", "\u{f0b7}\t", "☐ ", "・", "２．", "2、"]
    {
        let case = format!("- Expect 'A'\n\n{marker}Clik 'B'");
        let checked = Project::with(&[("qa/a.md", &case)]).sh("check").await;
        assert!(
            checked.status == 2 && checked.errors.contains("qa/a.md:3"),
            "{marker}: {checked:?}"
        );
    }
}

#[tokio::test]
async fn what_cannot_be_read_safely_is_refused_with_its_cause() {
    for (file, text, cause) in [
        ("qa/a.md", "- Expect 'A'\n\n\u{1b}[32m- Expect 'B'\u{1b}[0m", "colour codes"),
        (
            "proofrun.yml",
            "environments:\n  s:\n\turl: http://a.test\n    production: no",
            "with tabs",
        ),
    ] {
        let checked = Project::with(&[(file, text)]).sh("check").await;
        assert!(checked.status == 2 && checked.errors.contains(cause), "{checked:?}");
    }
}
