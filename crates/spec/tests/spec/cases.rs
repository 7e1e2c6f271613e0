use proofrun_spec::{RunPlan, is_case_file};
use proptest::prelude::*;

use crate::{plan_of, suite};

const CLEAN: &str = "---\ntimeout: 30\ntags:\n  - smoke\n---\n# Checkout\n\n## Pay\n- Go to /\n- Click \"Pay now\"\n- Expect \"Done\"\n";

fn outline(plan: &RunPlan) -> String {
    let scenarios = plan.scenarios.iter().map(|script| {
        let steps: Vec<_> =
            script.instructions.iter().map(|instruction| &instruction.step).collect();
        format!("{}: {steps:?}", script.name)
    });
    format!("{} {:?} {:?}", plan.case, plan.timeout, scenarios.collect::<Vec<_>>())
}

#[test]
fn a_file_as_people_save_it_is_the_same_case() {
    let steps =
        |body: &str| CLEAN.replace("- Go to /\n- Click \"Pay now\"\n- Expect \"Done\"\n", body);
    for saved in [
        CLEAN.replace('\n', "\r\n"),
        CLEAN.replace('\n', "\r"),
        format!("\u{feff}\n{}", CLEAN.trim_end()),
        CLEAN.replace(' ', "\u{a0}"),
        CLEAN.replace("  - smoke", "\t- smoke").replace("- Go", "-\tGo"),
        CLEAN.replace('\n', "  \n"),
        CLEAN.replace("# Checkout", "Checkout\n========").replace("## Pay", "Pay\n---"),
        CLEAN.replace("## Pay", "##Pay ##"),
        steps("* Go to /\n+ Click \"Pay now\"\n• Expect \"Done\""),
        steps("- [x] Go to /\n\n- [ ] Click “Pay now”.\n\n-Expect \"Done\""),
        steps("1\\. Go to /\n\n2.1. Click \"Pay now\"\n\n   a) Expect \"Done\""),
        steps("<!-- first --> - Go to /\n- Click \"Pay now\"\n- Expect \"Done\""),
        steps("A note.\n2. Go to /\n3) Click \"Pay now\"\n10. Expect \"Done\""),
        steps("    - Go to /\n        - Click \"Pay now\"\n\t- Expect \"Done\""),
        steps("- Go to /\n- Click \"Pay\n  now\"\n- Expect\n\"Done\"\n---"),
        steps(
            "<details>\n- Go to / <!-- home -->\n### Then\n- Click \"Pay now\"\n- Expect \"Done\"\n</details>",
        ),
    ] {
        assert_eq!(outline(&plan_of(&saved)), outline(&plan_of(CLEAN)), "{saved:?}");
    }
}

#[test]
fn notes_are_not_steps() {
    let notes = "*Emphasis* and **more**, #12, 3.5 seconds.\n\n> - quoted\n\n```md\n- fenced\n## Fenced\n```\n\n<!--\n- commented out\n-->\n* * *\n";
    assert_eq!(outline(&plan_of(&format!("{CLEAN}\n{notes}"))), outline(&plan_of(CLEAN)));
}

#[test]
fn hooks_wrap_every_scenario_and_each_step_keeps_its_line() {
    let plan = plan_of(
        "- Expect 'Top'\n## After each\n- Reload\n## Before Each Scenario:\n- Go to /\n## Second\n- Expect 'B'",
    );
    let lines = |index: usize| {
        plan.scenarios[index].instructions.iter().map(|step| step.place.line).collect::<Vec<_>>()
    };
    assert_eq!((plan.scenarios[0].name.as_str(), lines(0)), ("case", vec![5, 1, 3]));
    assert_eq!((plan.scenarios[1].name.as_str(), lines(1)), ("Second", vec![5, 7, 3]));
}

#[test]
fn a_table_gives_a_scenario_for_each_row() {
    let plan = plan_of(
        "## Add\n- Expect '{{first name}}{{n}}'\nfirst name | n\n:--|--:\n| a \\| b | 1 |\n| a \\| b | 1 |",
    );
    let names: Vec<&str> = plan.scenarios.iter().map(|script| script.name.as_str()).collect();
    assert_eq!(names, ["Add [a | b, 1]", "Add [a | b, 1 #2]"]);
    assert_eq!(
        plan.scenarios[0].row,
        [("first name".to_owned(), "a | b".to_owned()), ("n".to_owned(), "1".to_owned())]
    );
}

#[test]
fn which_files_are_cases() {
    assert!(["a.md", "deep/B.MD"].into_iter().all(is_case_file));
    assert!(
        !["README.md", "deep/readme.md", "a.txt", "._a.md", ".git/a.md", "node_modules/x/a.md"]
            .into_iter()
            .any(is_case_file)
    );
}

proptest! {
    #![proptest_config(crate::seeded())]

    #[test]
    fn no_file_panics(text in r#"((---|- |1\. |#|## |\||```|<!--|-->|Click "|Run "a"|\{\{|é|: |\[|\t|tags|plans|x)\n?){0,16}"#) {
        let files = [("qa/a.md", text.as_str()), ("qa/flows/a.md", text.as_str())];
        crate::rendered(&suite(&text, &files));
    }
}
