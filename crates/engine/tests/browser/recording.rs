//! The recorder, hearing the real input events of a case that names everything by CSS.

use proofrun_engine::Recording;
use proofrun_spec::results::Status;

use crate::harness::Harness;
use crate::site::Site;

const PAGE: &str = r#"
<label>Email: <input id="email"></label> <input id="password" type="password" placeholder="Password">
<label><input type="checkbox" id="stay"> Stay signed in</label>
<select id="country" aria-label="Country"><option>Sweden<option>Norway</select>
<table><tr><td>Blue mug<td><button>Add</button><tr><td>Teapot<td><button id="add"><b id="inner">Add</b></button></table>
<p id="note">Gift {{note}}</p>
<a id="next" href="/next">Continue</a>"#;

#[tokio::test]
async fn what_is_recorded_reads_as_a_person_would_write_it_and_runs_again() {
    let site = Site::serve(&[("/", PAGE), ("/next", "Done")]).await;
    let (sender, mut events) = tokio::sync::mpsc::unbounded_channel();
    let harness = Harness { user_events: Some(sender), ..Harness::new() };
    let deeds = "- Go to /\n- Click `#email`\n- Type 'ada@example.com'\n- Type '{{secrets.PASSWORD}}' into `#password`\n- Press Enter\n- Click `#stay`\n- Select 'Norway' from `#country`\n- Click `#inner`\n- Double-click `#note`\n- Click `#next`\n- Expect 'Done'\n- Go back";
    assert_eq!(harness.run(&site.url, deeds, &[]).await.status, Status::Passed);

    let mut recording = Recording::new(site.url.parse().unwrap());
    while let Ok(event) = events.try_recv() {
        recording.hear(event);
    }
    let case: String = recording.steps().iter().map(|step| format!("- {step}\n")).collect();
    assert_eq!(
        case,
        r#"- Go to /
- Fill "Email" with "ada@example.com"
- Fill "Password" with "{{secrets.PASSWORD}}"
- Press Enter
- Check "Stay signed in"
- Select "Norway" from "Country"
- Click the "Add" button in the row with "Teapot"
- Double-click "Gift \{{note}}"
- Click the "Continue" link
- Go back
"#
    );
    assert_eq!(Harness::new().run(&site.url, &case, &[]).await.scenarios[0].error, None);
}
