use proofrun_spec::step::Step;
use pulldown_cmark::{Event, Options, Parser};

use crate::{rendered, suite};

const LANGUAGE: &str = include_str!("../../../../docs/language.md");

fn block<'a>(page: &'a str, language: &str) -> &'a str {
    page.split_once(&format!("```{language}\n")).unwrap().1.split_once("```").unwrap().0
}

#[test]
fn every_step_in_the_reference_is_one() {
    let reference = LANGUAGE.split_once("## Steps").unwrap().1;
    let code = Parser::new_ext(reference, Options::ENABLE_TABLES).filter_map(|event| match event {
        Event::Code(code) if code.starts_with(char::is_uppercase) && code.contains(' ') => {
            Some(code)
        }
        _ => None,
    });
    let steps: Vec<_> = code.collect();
    assert!(steps.len() > 60);
    for step in steps {
        assert!(Step::parse(&step).is_ok(), "{step}");
    }
}

#[test]
fn the_examples_make_a_project_with_no_mistakes() {
    let config = block(include_str!("../../../../docs/settings.md"), "yaml");
    for checkout in
        [block(LANGUAGE, "markdown"), block(include_str!("../../../../README.md"), "markdown")]
    {
        let files = [
            ("qa/a.md", checkout),
            ("qa/signup.md", "- Expect 'A'"),
            ("qa/flows/in.md", "# Log in\n- Reload"),
        ];
        assert_eq!(rendered(&suite(config, &files)), "");
    }
}

#[test]
fn every_comment_in_the_manual_is_understood() {
    use proofrun_spec::command::{Intent, find, understand};
    let config = block(include_str!("../../../../docs/settings.md"), "yaml");
    let project = suite(config, &[("qa/checkout.md", "# Checkout\n- Expect 'A'")]);
    let rows = include_str!("../../../../docs/commands.md")
        .lines()
        .filter_map(|line| line.strip_prefix("| `"));
    let comments = rows.map(|row| find(row.split('`').next().unwrap(), &["proofrun".to_owned()]));
    let intents: Vec<Intent> =
        comments.filter(|it| !it.is_empty()).map(|it| understand(&it, &project)).collect();
    assert!(intents.len() > 8);
    assert!(
        !intents.iter().any(|it| matches!(it, Intent::Talk | Intent::Slip(_) | Intent::Unsure(_))),
        "{intents:#?}"
    );
}
