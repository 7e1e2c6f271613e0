//! The files in `pages/`, in which each `##` section is a page, some steps and a verdict.
//!
//! A fenced block is the page at `/`, or at the path after its language. A section passes, unless
//! it ends in a quote such as `> failed: is read-only`. Then its last step must end that way, with
//! those words in the cause.

use futures::future::join_all;
use proofrun_spec::results::Status;

use crate::harness::Harness;
use crate::site::Site;

macro_rules! files {
    ($($name:ident),*) => {$(
        #[tokio::test]
        async fn $name() {
            check(include_str!(concat!("pages/", stringify!($name), ".md"))).await;
        }
    )*};
}

files!(
    visibility, text, naming, clicking, entering, choosing, expecting, settling, moving, handling,
    watching, stirring, api, appearance
);

async fn check(file: &str) {
    let harness = Harness::new();
    let sections: Vec<&str> = file.split("\n## ").skip(1).collect();
    assert!(!sections.is_empty());
    let surprises: Vec<String> =
        join_all(sections.iter().map(|section| surprise(&harness, section)))
            .await
            .into_iter()
            .flatten()
            .collect();
    assert!(surprises.is_empty(), "\n{}", surprises.join("\n\n"));
}

async fn surprise(harness: &Harness, section: &str) -> Option<String> {
    let blocks =
        section.split("```").skip(1).step_by(2).map(|block| block.split_once('\n').unwrap());
    let pages: Vec<(&str, &str)> = blocks
        .map(|(label, page)| (label.split_once(' ').map_or("/", |(_, path)| path), page))
        .collect();
    let site = Site::serve(&pages).await;
    let result = harness.run(&site.url, &format!("## {section}"), &[]).await.scenarios.remove(0);

    let cause = result.error.as_deref().unwrap_or_default();
    let is_as_intended =
        match section.lines().find_map(|line| line.strip_prefix("> ")?.split_once(": ")) {
            None => result.status == Status::Passed,
            Some((status, words)) => {
                let is_at_last_step =
                    result.failed_step.as_ref() == result.steps.last().map(|step| &step.place);
                result.status.to_string() == status && is_at_last_step && cause.contains(words)
            }
        };
    let step = result.failed_step.as_ref().map_or("", |step| &step.text);
    (!is_as_intended).then(|| format!("{}\n  {} at: {step}\n  {cause}", result.name, result.status))
}
