use proofrun_spec::{Choice, Refusal, Selector, Suite, TargetChoice};

use crate::{on_some_url, suite};

const CONFIG: &str = "
environments:
  staging: { url: 'https://staging.example', variables: { user: 007 } }
  other: { url: 'https://ada:pw@other.example' }
  eu-prod: { url: 'https://example.com' }
plans:
  Smoke: [signup, Checkout, Signup]
  Stale: [Signup, Removed]
";

fn project(more_config: &str) -> Suite {
    let files = [
        ("qa/checkout.md", "---\ntarget: other\n---\n# Checkout\n- Expect 'A'"),
        ("qa/people/signup.md", "# Signup\n- Expect 'A'"),
        ("qa/people/profile.md", "# Profile\n- Expect '{{user}}'"),
        ("qa/broken.md", "# Broken\n- Clik 'A'"),
        ("qa/flows/log-in.md", "- Reload"),
    ];
    suite(&format!("{CONFIG}{more_config}"), &files)
}

fn runs(suite: &Suite, choice: &Choice) -> Vec<String> {
    suite
        .choose(choice)
        .unwrap()
        .iter()
        .map(|plan| format!("{} on {}", plan.case, plan.target.label))
        .collect()
}

fn case(name: &str, environments: &[&str]) -> Choice {
    Choice {
        selectors: vec![Selector::Case(name.to_owned())],
        targets: environments
            .iter()
            .map(|name| TargetChoice::Environment(name.to_string()))
            .collect(),
        ..Choice::default()
    }
}

fn mistakes(suite: &Suite, choice: &Choice) -> String {
    let Err(Refusal::Mistakes(mistakes)) = suite.choose(choice) else {
        panic!("{choice:?} was not refused for mistakes")
    };
    mistakes.iter().map(ToString::to_string).collect()
}

#[test]
fn a_plan_runs_each_of_its_cases_once_despite_mistakes_elsewhere() {
    let choice = on_some_url(Selector::Plan("SMOKE".to_owned()));
    assert_eq!(
        runs(&project(""), &choice),
        ["Signup on https://app.example", "Checkout on https://app.example"]
    );
}

#[test]
fn a_plan_with_a_missing_case_is_never_shortened() {
    let report = mistakes(&project(""), &on_some_url(Selector::Plan("Stale".to_owned())));
    assert!(report.contains("no case is named \"Removed\""));
    assert!(report.contains("Clik"), "once there is something to mend, all of it is shown");
}

#[test]
fn selecting_nothing_is_refused() {
    for path in ["qa/flows", "qa/peo", "elsewhere"] {
        assert!(
            matches!(
                project("").choose(&on_some_url(Selector::Path(path.to_owned()))),
                Err(Refusal::NothingSelected(_))
            ),
            "{path}"
        );
    }
    assert!(matches!(
        suite("", &[]).choose(&on_some_url(Selector::All)),
        Err(Refusal::NothingSelected(_))
    ));
    assert!(matches!(project("").choose(&Choice::default()), Err(Refusal::NoDefault)));
}

#[test]
fn a_named_target_beats_the_default_which_beats_the_cases_own() {
    let with_default = project("default: { case: Checkout, environment: staging }");
    assert_eq!(
        runs(&with_default, &case("Checkout", &["OTHER", "eu-prod"])),
        ["Checkout on other", "Checkout on eu-prod"]
    );
    assert_eq!(runs(&with_default, &Choice::default()), ["Checkout on staging"]);
    assert_eq!(runs(&project(""), &case("Checkout", &[])), ["Checkout on other"]);
    assert!(matches!(project("").choose(&case("Signup", &[])), Err(Refusal::NoTarget { .. })));
}

#[test]
fn production_is_picked_only_by_name() {
    let by_default = project("default: { environment: eu-prod }");
    let by_address = suite(
        CONFIG,
        &[("qa/a.md", "---\ntarget: https://example.com\n---\n# Signup\n- Expect 'A'")],
    );
    for suite in [by_default, by_address] {
        assert!(
            matches!(suite.choose(&case("Signup", &[])), Err(Refusal::BadRequest(reason)) if reason.contains("is production"))
        );
    }
}

#[test]
fn variables_are_those_of_the_environment_that_is_run_on() {
    let plan = project("").choose(&case("Profile", &["staging"])).unwrap().remove(0);
    assert_eq!(plan.target.variables["user"], "007");
    assert!(
        mistakes(&project(""), &case("Profile", &["other"]))
            .contains("the variable \"user\" is not set")
    );
}

#[test]
fn credentials_in_a_target_are_never_shown() {
    let mut choice = case("Signup", &["other"]);
    choice.targets.push(TargetChoice::Url {
        url: "https://ada:pw@typed.example".to_owned(),
        environment: None,
    });
    let shown: Vec<_> = project("")
        .choose(&choice)
        .unwrap()
        .into_iter()
        .map(|plan| (plan.target.public_url(), plan.target.label))
        .collect();
    assert_eq!(
        format!("{shown:?}"),
        r#"[("https://other.example/", "other"), ("https://typed.example/", "https://typed.example/")]"#
    );
}
