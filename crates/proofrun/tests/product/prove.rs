//! `proofrun prove`.

use serde_json::{Value, json};

use crate::conversation::assert_says;
use crate::shop::Shop;
use crate::{folder_with, outcome};

async fn prove(case: &str) -> (i32, String, Value) {
    let (shop, folder) = (Shop::start(&[]).await, folder_with(&[("qa/case.md", case)]));
    outcome(folder.path(), &["prove", "--url", &shop.url]).await
}

/// For each scenario: the line, the fault and the suggestion of each gap.
fn gaps(results: &Value) -> Value {
    let gap = |it: &Value| json!([it["step"]["line"], it["fault"], it["suggestion"]["text"]]);
    let scenarios = results["scenarios"].as_array().unwrap().iter();
    scenarios.map(|it| it["gaps"].as_array().unwrap().iter().map(gap).collect::<Value>()).collect()
}

#[tokio::test]
async fn a_scenario_that_checks_each_step_is_proved() {
    let case = "- Go to /notes\n- Fill 'Note' with '{{unique}}'\n- Click 'Save'\n- Expect 'Saved'\n- Go to /notes\n- Expect '{{unique}}'";
    let (exit, text, _) = prove(case).await;
    assert_eq!(exit, 0, "{text}");
    assert_says!(text, "(noticed 4 of 4 faults)", "1 proved of 1");
}

#[tokio::test]
async fn each_kind_of_gap_comes_with_an_expectation_that_closes_it() {
    let case = "\
## Left out
- Go to /help
- Click 'Opening hours'
- Expect the 'Help' heading
## Request
- Go to /notes
- Fill 'Note' with '{{unique}}'
- Click 'Save'
- Expect a POST request to '/notes'
- Expect the URL to contain '/notes'
## There already
- Go to /
- Click 'About'
- Expect 'About'
- Expect the URL to contain '/about'
## Only absence
- Go to /about
- Expect no 'Error'
";
    let (exit, text, results) = prove(case).await;
    let all = gaps(&results);
    assert_eq!(exit, 1, "{text}");
    assert_eq!(all[0], json!([[3, "left_out", "Expect \"Open in the morning\""]]), "{text}");
    assert_eq!(all[1], json!([[8, "request_failed", "Expect \"Saved\""]]), "{text}");
    assert_eq!(all[2], json!([[14, "blanked", "Expect the \"About\" heading"]]), "{text}");
    assert_eq!((&all[3][0][0], &all[3][0][1]), (&json!(18), &json!("blanked")), "{text}");
}

#[tokio::test]
async fn what_was_stored_is_suggested_and_a_check_of_the_address_can_be_proved() {
    let case = "## Stored\n- Go to /notes\n- Fill 'Note' with 'x{{unique}}'\n- Click 'Save'\n- Go to /notes\n- Expect 'Fire the kiln'\n## Address\n- Go to /about\n- Expect the URL to contain '/about'";
    let (_, text, results) = prove(case).await;
    assert_eq!(gaps(&results)[0][1], json!([4, "left_out", "Expect \"x{{unique}}\""]), "{text}");
    assert_eq!(results["scenarios"][1]["status"], "proved", "{text}");
}

#[tokio::test]
async fn a_scenario_that_fails_or_passes_only_once_proves_nothing() {
    let case = "## Fails\n- Expect 'Saucer' within 300 ms\n## Once\n- Click 'Add to cart' in the item with 'Teapot'\n- Go to /cart\n- Expect 'Total: $30.00' within 1 second";
    let (exit, text, _) = prove(case).await;
    assert_eq!(exit, 3, "{text}");
    assert_says!(text, "It does not pass as it is", "2 unproved of 2");
}
