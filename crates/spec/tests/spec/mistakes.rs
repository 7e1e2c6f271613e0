use insta::assert_snapshot;
use proofrun_spec::{Config, MAX_FILE_BYTES, SourceFile, Suite};

use crate::{rendered, suite};

const FINE: (&str, &str) = ("qa/fine.md", "# Checkout\n- Expect 'A'");

#[test]
fn every_mistake_in_steps() {
    let case = r#"# Steps
- Clik the "Save" button
- Fill "Email" wiht "ada"
- Fill "Email"
- Click the "Save" buton
- Click Save
- Expect "Pay" to be enabeld
- Expect "Pay" to contian "x"
- Press Entr
- Click "Save
- Go to example.com
- Expect "A" within a while
- Buy the cheapest mug
- Fill "Näme 名前" with "{{uniqe}}"
- Type "{{secret.KEY}}"
- Run "Log on"
-
"#;
    assert_snapshot!(rendered(&suite(
        "",
        &[("qa/steps.md", case), ("qa/flows/in.md", "# Log in\n- Go to /")]
    )));
}

#[test]
fn every_mistake_in_the_shape_of_files() {
    let files = [
        FINE,
        ("qa/twin.md", "# checkout\n- Expect 'A'"),
        ("qa/notes.md", "Just notes."),
        (
            "qa/front.md",
            "---\ntagz: [a]\ntimeout: soon\nplatforms: [wbe]\ntarget: nowhere\nlogin: Absent\n---\n- Expect 'A'",
        ),
        (
            "qa/shape.md",
            "# Shape\n## Empty\n## Idle\n- Reload\n## Idle\n- Expect '{{a}}'\n\n| a |\n|--|\n| 1 | 2 |\n# Second\n```\n- Expect 'hidden'",
        ),
        ("qa/uses.md", "- Run 'Needs'\n- Expect 'A'"),
        ("qa/idle.md", "- Reload"),
        ("qa/lost.md", "- Expect '{{a}}'\n\nThen expect 'B'\n\n| a |\n|--|\n| 1 |\n\n| 2 |"),
        ("qa/flows/needs.md", "# Needs\n- Type '{{product}}'"),
        ("qa/flows/circle.md", "# Circle\n- Run 'Circle'"),
    ];
    assert_snapshot!(rendered(&suite("", &files)));
}

#[test]
fn every_mistake_in_the_settings() {
    let config = "\
tests: ../qa
enviroments: {}
environments:
  stäging: { url: staging.example.com, varaibles: {} }
  empty:
plans:
  Smoke: [Checkout, Chekout]
  None: []
default: { plan: Smok, case: Checkout, environment: prod }
app: { start: npm start }
";
    assert_snapshot!(rendered(&suite(config, &[FINE])));
}

#[test]
fn yaml_that_cannot_be_read() {
    let broken = [
        "plans:\n  Smoke: [Checkout\ndefault: {}",
        "tests: qa\ntests: e2e",
        "- a list",
        "environments:\n  a:\n    url: https://a.example\n    variables:\n      key: {{secrets.KEY}}",
    ];
    let dependent = ("qa/a.md", "---\ntarget: a\n---\n- Expect '{{key}}'");
    let broken = broken.iter().enumerate().map(|(index, config)| {
        rendered(&suite(config, &[if index < 2 { dependent } else { FINE }]))
    });
    assert_snapshot!(broken.collect::<Vec<_>>().join("\n\n"));
}

#[test]
fn settings_as_people_save_them_are_fine() {
    let clean = "# Ours\nenvironments:\n  staging:\n    url: \"https://a.example\"\nplans:\n  Smoke:\n    - Checkout\n";
    for saved in [
        String::new(),
        "# Nothing yet\n".to_owned(),
        format!("\u{feff}---\n{}", clean.replace('\n', "\r\n")),
        clean.replace("  ", "\t"),
        clean.replace(' ', "\u{a0}"),
        clean.replace("\"https://a.example\"", "“https://a.example”"),
        "environments:\n  a: &base { url: 'https://a.example' }\n  b:\n    <<: *base\n".to_owned(),
    ] {
        assert_eq!(rendered(&suite(&saved, &[FINE])), "", "{saved:?}");
    }
}

#[test]
fn input_past_a_limit_is_refused() {
    let about = |bytes: &[u8]| {
        rendered(&Suite::new(Config::default(), vec![SourceFile::new("qa/a.md", bytes)]))
    };
    assert!(about(&vec![b'a'; MAX_FILE_BYTES + 1]).contains("larger than 1 MiB"));
    assert!(about(b"- Click \"Bl\xe5\"").contains("not UTF-8"));
    assert!(about("- Reload\n".repeat(2_001).as_bytes()).contains("more than 2000 steps"));
    assert!(
        about(format!("- Click {}", "the row in ".repeat(100)).as_bytes())
            .contains("too many words")
    );
    assert!(
        about(format!("- Expect '{{{{a}}}}'\n\n|a|\n|-|\n{}", "|1|\n".repeat(2_001)).as_bytes())
            .contains("2001 scenarios")
    );

    // Inlined, these would be a million steps.
    let flows: Vec<_> = (0..20)
        .map(|n| (format!("qa/flows/{n}.md"), format!("- Run '{}'\n", n + 1).repeat(2)))
        .collect();
    let mut files: Vec<(&str, &str)> =
        flows.iter().map(|(path, text)| (path.as_str(), text.as_str())).collect();
    files.extend([("qa/flows/20.md", "- Reload"), ("qa/a.md", "- Run '0'")]);
    let report = rendered(&suite("", &files));
    assert!(
        report.contains("more than 2000 steps") && report.contains("more than 20 deep"),
        "{report}"
    );
}

#[test]
fn a_mistake_cannot_drive_the_terminal() {
    let report =
        rendered(&suite("", &[("qa/\u{1b}[2J.md", "- \u{1b}[2JClik 'a'\n- Run '\u{1b}[31m'")]));
    assert!(report.contains("Clik") && !report.contains('\u{1b}'), "{report:?}");
}

#[test]
fn a_slip_in_the_tests_folder_is_named_where_a_plan_finds_no_case() {
    let report = rendered(&suite("tests: QA\nplans: { Smoke: [Signup] }", &[]));
    assert!(report.contains(r#"there is no case in "QA""#), "{report}");
}
