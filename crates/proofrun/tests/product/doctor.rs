//! `proofrun doctor`.

use std::io::ErrorKind;
use std::net::TcpListener;

use crate::app::{App, dead_address};
use crate::command_line::Project;

fn has_line(out: &str, label: &str, words: &str) -> bool {
    out.lines().any(|line| line.starts_with(label) && line.contains(words))
}

#[tokio::test]
async fn what_a_plain_run_does_not_need_is_a_note_and_production_is_left_alone() {
    let (app, (dead, _socket)) = (App::start().await, dead_address());
    let production = TcpListener::bind("127.0.0.1:0").unwrap();
    let live = production.local_addr().unwrap();
    let settings = format!(
        "environments:
  local: {{ url: '{}', variables: {{ pin: '{{{{secrets.pin}}}}', unused: '{{{{secrets.UNUSED}}}}' }} }}
  staging: {{ url: '{dead}', variables: {{ pin: '{{{{secrets.STAGING_PIN}}}}' }} }}
  prod: {{ url: 'http://{live}' }}
  alias: {{ url: 'http://{live}/shop' }}
default: {{ environment: local }}",
        app.url
    );
    let project = Project::with(&[("proofrun.yml", &settings), ("qa/a.md", "- Expect '{{pin}}'")]);
    let outcome = project.sh("PROOFRUN_SECRET_PIN=s3cret doctor").await;
    assert_eq!(outcome.status, 0, "{outcome:?}");
    for (label, words) in [
        ("ok", "Chromium starts"),
        ("ok", "no mistakes in 1 case"),
        ("ok", "local: 127.0.0.1"),
        ("note", "staging: cannot connect"),
        ("note", "PROOFRUN_SECRET_STAGING_PIN"),
        ("note", "prod: not contacted"),
        ("note", "alias: not contacted"),
    ] {
        assert!(has_line(&outcome.out, label, words), "{words}: {}", outcome.out);
    }
    assert!(!outcome.out.contains("s3cret") && !outcome.out.contains("UNUSED"));
    production.set_nonblocking(true).unwrap();
    assert_eq!(production.accept().unwrap_err().kind(), ErrorKind::WouldBlock);
}

#[tokio::test]
async fn everything_missing_is_named_with_its_cure() {
    let (dead, _socket) = dead_address();
    let project = Project::with(&[
        ("proofrun.yml", &format!("environments: {{ local: {{ url: '{dead}' }} }}")),
        ("qa/a.md", "- Run 'pay'\n- Expect '{{card}}'\n\n| card |\n|---|\n| {{secrets.CARD}} |"),
        ("qa/b.md", "- Clik 'A'"),
        ("qa/flows/pay.md", "- Type '{{secrets.PIN}}'"),
    ]);
    let outcome = project.sh("PROOFRUN_CHROMIUM= PATH=/absent PROOFRUN_SECRET_PIN= doctor").await;
    assert_eq!(outcome.status, 3);
    for (label, words) in [
        ("problem", "install Chromium"),
        ("note", "Git: not found"),
        ("problem", "1 mistake; see `proofrun check`"),
        ("problem", "PROOFRUN_SECRET_PIN"),
        ("problem", "PROOFRUN_SECRET_CARD"),
        ("problem", "start the app"),
        ("5 problems", "to mend"),
    ] {
        assert!(has_line(&outcome.out, label, words), "{words}: {}", outcome.out);
    }
    let no_folder = Project::with(&[("proofrun.yml", "app: { dir: web, start: x }")]);
    let outcome = no_folder.sh("PROOFRUN_CHROMIUM=/absent doctor").await;
    assert!(has_line(&outcome.out, "problem", "its `dir`"), "{outcome:?}");
    let no_project = Project::with(&[]).sh("PROOFRUN_CHROMIUM=/absent doctor").await;
    assert!(has_line(&no_project.out, "note", "proofrun init"), "{no_project:?}");
}
