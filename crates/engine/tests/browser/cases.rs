//! What surrounds the steps: contexts, hooks, flows, variables, logins, limits and evidence.

use proofrun_spec::results::{RunResult, Status};

use crate::harness::{Harness, PASSWORD};
use crate::site::Site;

fn statuses(run: &RunResult) -> Vec<Status> {
    run.scenarios.iter().map(|scenario| scenario.status).collect()
}

fn cause(run: &RunResult, scenario: usize) -> &str {
    run.scenarios[scenario].error.as_deref().unwrap()
}

const COUNTER: &str = r#"<script>
  localStorage.visits = Number(localStorage.visits ?? 0) + 1;
  document.write(`Visit ${localStorage.visits}, cookie "${document.cookie}"`);
  document.cookie = "seen=yes";
</script>"#;

#[tokio::test]
async fn each_scenario_starts_with_nothing_of_the_one_before() {
    let site = Site::serve(&[("/", COUNTER)]).await;
    let steps = "- Expect 'Visit 1, cookie \"\"'\n- Reload the page\n- Expect 'Visit 2, cookie \"seen=yes\"'";
    let run = Harness::new()
        .run(&site.url, &format!("---\nserial: true\n---\n## One\n{steps}\n## Two\n{steps}"), &[])
        .await;
    assert_eq!(statuses(&run), [Status::Passed; 2]);
}

#[tokio::test]
async fn a_login_runs_once_and_every_scenario_starts_from_it() {
    let login = r#"<button onclick="document.cookie='user=ada'; localStorage.token='t1'; sessionStorage.tab='t2'; this.textContent='Welcome'">Log in</button>"#;
    let home = "<script>document.write(`Has ${localStorage.token} and ${sessionStorage.tab}`); localStorage.token = 'spoilt'</script>";
    let site = Site::serve(&[("/login", login), ("/home", home)]).await;
    let flow =
        "# Log in\n- Go to /login\n- Click 'Log in'\n- Remember the text of the button as greeting";
    let steps = "- Go to /home\n- Expect 'Has t1 and t2'\n- Go to /cookies?said={{greeting}}\n- Expect 'user=ada'\n- Expect the URL to contain 'Welcome'";
    let run = Harness::new()
        .run(
            &site.url,
            &format!("---\nlogin: Log in\nserial: true\n---\n## One\n{steps}\n## Two\n{steps}"),
            &[flow],
        )
        .await;
    assert_eq!(statuses(&run), [Status::Passed; 2], "{run:#?}");
    assert_eq!(site.visits("/"), ["/login", "/home", "/cookies", "/home", "/cookies"]);
}

#[tokio::test]
async fn a_login_that_fails_fails_every_scenario() {
    let site = Site::serve(&[("/", "Closed")]).await;
    let case = "---\nlogin: Log in\n---\n## One\n- Expect 'Closed'\n## Two\n- Expect 'Closed'";
    let run =
        Harness::new().run(&site.url, case, &["# Log in\n- Click 'Enter' within 200 ms"]).await;
    assert_eq!(statuses(&run), [Status::Failed; 2]);
    assert_eq!(run.scenarios[1].name, "Two");
    assert!(
        cause(&run, 1)
            .starts_with("The login flow \"Log in\" did not pass. Could not find \"Enter\".")
    );
}

#[tokio::test]
async fn after_each_runs_after_a_failure_and_never_hides_it() {
    let site = Site::serve(&[("/before", "Ready"), ("/after", "Tidy")]).await;
    let case = "## After each\n- Go to /after\n- Expect 'Tidy'\n## Broken\n- Expect 'Gone' within 200 ms\n- Go to /skipped\n## Before each\n- Go to /before";
    let harness = Harness::new();
    let run = harness.run(&site.url, case, &[]).await;
    let scenario = &run.scenarios[0];
    let steps: Vec<Status> = scenario.steps.iter().map(|step| step.status).collect();
    assert_eq!(
        steps,
        [Status::Passed, Status::Failed, Status::Skipped, Status::Passed, Status::Passed]
    );
    assert_eq!((run.status, scenario.failed_step.as_ref().unwrap().line), (Status::Failed, 5));
    assert_eq!(site.visits("/"), ["/before", "/after"]);
    assert_eq!(
        scenario.page_url,
        Some(format!("{}/before", site.url)),
        "the evidence is of the failure, not of the clean-up"
    );
    assert!(harness.file(&scenario.screenshot).starts_with(b"\x89PNG"));
}

#[tokio::test]
async fn a_failure_in_after_each_fails_the_scenario() {
    let site = Site::serve(&[("/", "Ready")]).await;
    let run = Harness::new()
        .run(
            &site.url,
            "## Fine\n- Expect 'Ready'\n## After each\n- Expect 'Tidy' within 200 ms",
            &[],
        )
        .await;
    assert_eq!(
        (run.status, run.scenarios[0].failed_step.as_ref().unwrap().line),
        (Status::Failed, 4)
    );
}

#[tokio::test]
async fn a_flow_has_its_arguments_and_leaves_what_it_remembers() {
    let site = Site::serve(&[("/", "<h1>Ada</h1>")]).await;
    let outer = "# Outer\n- Run 'Inner' with item 'inner'\n- Go to /seen/{{item}}";
    let inner =
        "# Inner\n- Go to /seen/{{item}}\n- Go to /\n- Remember the text of the heading as name";
    let case = "- Run 'Outer' with item 'outer'\n- Go to /seen/{{item}}/{{name}}\n- Run 'Check'\n\n| item |\n|--|\n| row |";
    let run = Harness::new()
        .run(&site.url, case, &[outer, inner, "# Check\n\n- Expect 'Nothing' within 200 ms"])
        .await;
    assert_eq!(site.visits("/seen"), ["/seen/inner", "/seen/outer", "/seen/row/Ada"]);
    let scenario = &run.scenarios[0];
    let failed = scenario.failed_step.as_ref().unwrap();
    assert_eq!(
        (scenario.name.as_str(), failed.file.as_str(), failed.line),
        ("case [row]", "qa/flows/2.md", 3)
    );
    assert_eq!(
        scenario.steps[scenario.steps.len() - 2].status,
        Status::Failed,
        "the Run step fails with its flow"
    );
}

#[tokio::test]
async fn a_value_is_never_read_as_a_step_or_a_variable() {
    let site =
        Site::serve(&[("/", r#"<h1>a" in the "{{secrets.PASSWORD}}</h1><input aria-label=Copy>"#)])
            .await;
    let case = r#"
- Remember the text of the heading as odd
- Fill "Copy" with "{{odd}}"
- Expect "Copy" to have the value "a\" in the \"\{{secrets.PASSWORD}}""#;
    assert_eq!(Harness::new().run(&site.url, case, &[]).await.status, Status::Passed);
}

#[tokio::test]
async fn unique_is_fixed_within_a_scenario_and_differs_between_them() {
    let site = Site::serve(&[]).await;
    let steps = "- Go to /u/{{unique}}\n- Go to /u/{{unique}}";
    Harness::new()
        .run(&site.url, &format!("---\nserial: true\n---\n## One\n{steps}\n## Two\n{steps}"), &[])
        .await;
    let [a, b, c, d] = &site.visits("/u/")[..] else { panic!("{:?}", site.visits("/")) };
    assert!(a == b && c == d && a != c);
    let value = &a["/u/".len()..];
    assert!(value.starts_with(|first: char| first.is_ascii_lowercase()));
    assert!(
        value.chars().all(|character| character.is_ascii_lowercase() || character.is_ascii_digit())
    );
}

#[tokio::test]
async fn a_secret_reaches_the_page_and_stays_out_of_the_result() {
    let page = "<form action=/echo><input aria-label=Password name=p oninput='out.textContent = value'></form><p id=out>";
    let site = Site::serve(&[("/", page), ("/echo", "Done")]).await;
    let fill = "- Fill 'Password' with '{{secrets.password}}'";
    let case = format!(
        "## Echoed\n{fill}\n- Expect no 's3cret' within 200 ms\n## In the URL\n{fill}\n- Press Enter\n- Expect 'Done'\n- Expect the URL to be '/' within 200 ms"
    );
    let run = Harness::new().run(&site.url, &case, &[]).await;
    assert_eq!(cause(&run, 0), "The page shows \"••••\".");
    assert_eq!(cause(&run, 1), format!("The URL is {}/echo?p=••••", site.url));
    assert!(!format!("{run:?}").contains(PASSWORD) && !format!("{run:?}").contains("pass%2Fword"));
}

#[tokio::test]
async fn a_missing_secret_is_errored_before_any_step_runs() {
    let site = Site::serve(&[]).await;
    let run = Harness::new().run(&site.url, "- Go to /\n- Type '{{secrets.TOKEN}}'", &[]).await;
    assert_eq!(
        (run.status, cause(&run, 0)),
        (Status::Errored, "The secret TOKEN is not set. Supply TOKEN.")
    );
    assert!(site.visits("/").is_empty());
}

#[tokio::test]
async fn a_last_action_is_not_cut_off() {
    let site = Site::serve(&[(
        "/",
        "<button onclick=\"fetch('/first?delay=300').then(() => fetch('/second'))\">Save</button>",
    )])
    .await;
    Harness::new().run(&site.url, "- Click 'Save'", &[]).await;
    assert_eq!(site.visits("/second").len(), 1);
}

#[tokio::test]
async fn a_page_that_hangs_ends_only_its_own_scenario() {
    let site = Site::serve(&[("/", "<button onclick='for (;;) {}'>Spin</button>")]).await;
    let case = "---\nserial: true\n---\n## Hangs\n- Click 'Spin' within 2 seconds\n## Next\n- Expect 'Spin'";
    let run = Harness::new().run(&site.url, case, &[]).await;
    assert_eq!(statuses(&run), [Status::Failed, Status::Passed]);
    assert!(cause(&run, 0).contains("stopped responding"));
}

#[tokio::test]
async fn a_scenario_past_its_timeout_is_timed_out() {
    let site = Site::serve(&[("/", "Ready")]).await;
    let run = Harness::new()
        .run(&site.url, "---\ntimeout: 1 second\n---\n- Expect 'Never' within 30 seconds", &[])
        .await;
    assert_eq!(run.status, Status::TimedOut);
}

#[tokio::test]
async fn a_platform_with_no_driver_is_errored_and_not_skipped() {
    let site = Site::serve(&[("/", "Ready")]).await;
    let run = Harness::new()
        .run(&site.url, "---\nplatforms: [web, ios]\n---\n- Expect 'Ready'", &[])
        .await;
    assert_eq!(
        (run.status, statuses(&run)),
        (Status::Errored, vec![Status::Passed, Status::Errored])
    );
}

#[tokio::test]
async fn a_cancelled_run_has_a_result_for_every_scenario() {
    let harness = Harness::new();
    harness.cancel.cancel();
    let site = Site::serve(&[]).await;
    let run = harness.run(&site.url, "## One\n- Expect 'A'\n## Two\n- Expect 'B'", &[]).await;
    assert_eq!((run.status, statuses(&run)), (Status::Cancelled, vec![Status::Cancelled; 2]));
}

#[tokio::test]
async fn a_relative_path_is_below_the_targets_own() {
    let site = Site::serve(&[]).await;
    Harness::new().run(&format!("{}/app", site.url), "- Go to ./cart\n- Go to /top", &[]).await;
    assert_eq!(
        site.visits("/").iter().filter(|path| *path != "/favicon.ico").collect::<Vec<_>>(),
        ["/app/cart", "/top"]
    );
}

#[tokio::test]
async fn api_steps_alone_start_no_browser() {
    let (site, harness) = (Site::serve(&[]).await, Harness::new());
    let case =
        "---\nlogin: Log in\n---\n- Send GET /cookies\n- Expect the response to contain 's1'";
    let run = harness.run(&site.url, case, &["# Log in\n- Send POST /set-cookie"]).await;
    assert_eq!((run.status, run.scenarios[0].platform.name()), (Status::Passed, "api"));
    assert_eq!(harness.sessions.into_inner(), 0);
}

#[tokio::test]
async fn a_pass_on_a_retry_is_flaky_and_a_lasting_failure_is_not() {
    let site = Site::serve(&[]).await;
    let harness = Harness { retries: 2, ..Harness::new() };
    let case = "## Wavers\n- Send GET /count\n- Expect the response to contain '2'\n## Broken\n- Send GET /{{unique}}?status=500\n- Expect the status to be 200";
    let run = harness.run(&site.url, case, &[]).await;
    let [wavers, broken] = &run.scenarios[..] else { panic!() };
    assert_eq!(
        (wavers.status, wavers.attribution),
        (Status::Passed, Some(proofrun_spec::results::Attribution::Flaky))
    );
    assert!(
        wavers.earlier_attempts[0]
            .located_cause()
            .starts_with("qa/case.md:3: The response does not contain")
    );
    assert_eq!((broken.status, &broken.attribution), (Status::Failed, &None));
    let paths: std::collections::HashSet<String> = site.visits("/").into_iter().collect();
    assert_eq!(paths.len(), 4, "each of three attempts has a value of its own: {paths:?}");
}

#[tokio::test]
async fn a_one_time_code_is_that_of_the_moment() {
    let site = Site::serve(&[]).await;
    let generator = totp_rs::Builder::new().with_secret(*b"1234567890").build_noncompliant();
    let before = generator.generate_current();
    let case = "## Key\n- Send GET /code/{{totp.APP}}\n## No key\n- Send GET /{{totp.PASSWORD}}";
    let run = Harness::new().run(&site.url, case, &[]).await;
    let codes = [before, generator.generate_current()].map(|code| format!("/code/{code}"));
    assert!(codes.contains(&site.visits("/code/")[0]));
    assert!(cause(&run, 1).starts_with("The secret PASSWORD makes no one-time codes"));
}

#[tokio::test]
async fn dialogs_without_end_cost_only_their_own_scenario() {
    let site =
        Site::serve(&[("/", "Fine"), ("/nag", "<script>for (;;) alert('Again')</script>")]).await;
    let case = "---\nserial: true\n---\n## Nags\n- Go to /nag\n- Accept the browser dialog\n- Expect 'Fine'\n## Next\n- Expect 'Fine'";
    let run = Harness::new().run(&site.url, case, &[]).await;
    assert_eq!(statuses(&run), [Status::Failed, Status::Passed]);
    assert!(cause(&run, 0).contains("saying \"Again\""));
}

#[tokio::test]
async fn a_scenario_that_times_out_on_its_way_to_a_page_still_gets_its_picture() {
    let site = Site::serve(&[("/", "<a href='/never'>Next</a>")]).await;
    let case = "---\ntimeout: 5 seconds\n---\n- Click 'Next'\n- Expect 'Never'";
    let result = Harness::new().run(&site.url, case, &[]).await.scenarios.remove(0);
    assert_eq!((result.status, result.screenshot.is_some()), (Status::TimedOut, true));
}
