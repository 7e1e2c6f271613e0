//! Calls, checked against an OpenAPI document.

use proofrun_spec::results::{RunResult, Status};

use crate::harness::Harness;
use crate::site::Site;

const DOCUMENT: &str = r#"{"openapi": "3.1.0", "servers": [{"url": "/api"}], "paths": {
  "/orders/{id}": {"get": {"responses": {"200": {"content": {"application/json": {"schema": {"properties": {"total": {"type": "number"}}}}}}}}},
  "/users": {"get": {"responses": {"200": {}}}}}}"#;

async fn run(assurance: &str, steps: &str) -> RunResult {
    let site = Site::serve(&[
        ("/", "<button onclick=\"fetch('/api/orders/2?delay=300')\">Load</button>"),
        ("/api/orders/1", r#"{"total": 12}"#),
        ("/api/orders/2", r#"{"total": "12"}"#),
        ("/api/openapi.json", DOCUMENT),
    ])
    .await;
    let harness = Harness::new();
    harness.files.lock().unwrap().insert("openapi.json".to_owned(), DOCUMENT.into());
    harness.run(&site.url, &format!("---\nassurance: {assurance}\n---\n{steps}"), &[]).await
}

fn calls_at_fault(run: &RunResult) -> Vec<&str> {
    run.assurance.as_ref().unwrap().violations.iter().map(|violation| &*violation.call).collect()
}

#[tokio::test]
async fn calls_that_fit_pass_and_count_as_covered() {
    for document in ["openapi.json", "/api/openapi.json"] {
        let run = run(document, "- Send GET /api/orders/1\n- Expect the status to be 200").await;
        assert_eq!(run.status, Status::Passed, "{run:#?}");
        let result = run.assurance.unwrap();
        assert_eq!([result.covered, result.not_covered], [["GET /orders/{id}"], ["GET /users"]]);
    }
}

#[tokio::test]
async fn an_unknown_operation_and_an_undocumented_status_fail_the_run() {
    let run =
        run("openapi.json", "- Send GET /api/carts\n- Send GET /api/orders/1?status=418").await;
    assert_eq!(run.status, Status::Failed);
    assert_eq!(calls_at_fault(&run), ["GET /api/carts → 200", "GET /api/orders/1 → 418"]);
}

#[tokio::test]
async fn a_call_of_the_page_is_checked_even_if_no_step_waits_for_it() {
    let run = run("openapi.json", "- Click 'Load'\n- Expect 'Load'").await;
    assert_eq!(
        (run.status, calls_at_fault(&run)),
        (Status::Failed, vec!["GET /api/orders/2 → 200"])
    );
    assert!(run.scenarios[0].error.as_ref().unwrap().contains("total"));
}

#[tokio::test]
async fn a_report_lists_violations_and_fails_nothing() {
    let run =
        run("{ document: openapi.json, report_only: true }", "- Send GET /api/orders/2").await;
    assert_eq!((run.status, calls_at_fault(&run).len()), (Status::Passed, 1));
}

#[tokio::test]
async fn a_document_that_cannot_be_had_is_errored() {
    for document in ["lost.yaml", "/", "/gone?status=404"] {
        assert_eq!(
            run(document, "- Send GET /api/orders/1").await.status,
            Status::Errored,
            "{document}"
        );
    }
}
