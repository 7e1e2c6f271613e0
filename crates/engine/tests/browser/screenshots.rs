//! Comparing the page with a baseline.

use proofrun_spec::results::{ScenarioResult, Status};

use crate::harness::Harness;
use crate::site::Site;

/// The fragment is the colour of a box that fills 1% of the window.
const PAGE: &str = r#"<h1>Shop</h1><div id="box" style="width: 96px; height: 96px"></div>
<script>box.style.background = location.hash.slice(1)</script>"#;
const BASELINE: &str = "qa/screenshots/case/home.png";

async fn compare(harness: &Harness, colour: &str, options: &str) -> ScenarioResult {
    let site = Site::serve(&[("/", PAGE)]).await;
    let case =
        format!("- Go to /#{colour}\n- Expect the page to match the screenshot 'home' {options}");
    harness.run(&site.url, &case, &[]).await.scenarios.remove(0)
}

#[tokio::test]
async fn a_missing_baseline_is_errored_and_is_not_written() {
    let harness = Harness::new();
    let result = compare(&harness, "red", "").await;
    assert_eq!(result.status, Status::Errored);
    assert!(result.error.unwrap().contains("--update-screenshots"));
    assert!(!harness.files.lock().unwrap().contains_key(BASELINE));
}

#[tokio::test]
async fn a_change_fails_with_a_picture_unless_it_is_masked_or_allowed() {
    let updating = Harness { updates_screenshots: true, ..Harness::new() };
    assert_eq!(compare(&updating, "red", "").await.updated_screenshots, [BASELINE]);

    let harness = Harness { updates_screenshots: false, ..updating };
    for (colour, options) in [("red", ""), ("blue", "ignoring `#box`"), ("blue", "allowing 1.1%")] {
        assert_eq!(compare(&harness, colour, options).await.error, None, "{colour} {options}");
    }
    let changed = compare(&harness, "blue", "allowing 0.9% within 1 second").await;
    assert!(changed.error.unwrap().starts_with("9216 pixels (1.00%) differ"));
    let difference = harness.picture(&changed.difference);
    assert_eq!(difference.pixels().filter(|pixel| pixel[1] == 0).count(), 9216);
}
