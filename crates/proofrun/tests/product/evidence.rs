//! The evidence page, as Proofrun itself uses it, and secrets on the command line.

use std::fs;
use std::path::PathBuf;

use axum::http::{Uri, header};
use walkdir::WalkDir;

use crate::app::App;
use crate::command_line::Project;

async fn serve_folder(folder: PathBuf) -> String {
    let listener = tokio::net::TcpListener::bind("127.0.0.1:0").await.unwrap();
    let url = format!("http://{}", listener.local_addr().unwrap());
    let answer = move |uri: Uri| async move {
        let kind = if uri.path().ends_with(".png") { "image/png" } else { "text/html" };
        (
            [(header::CONTENT_TYPE, kind)],
            fs::read(folder.join(&uri.path()[1..])).unwrap_or_default(),
        )
    };
    tokio::spawn(axum::serve(listener, axum::Router::new().fallback(answer)).into_future());
    url
}

async fn look_at_page(project: &Project, steps: &str) {
    let (url, reader) =
        (serve_folder(project.path("out")).await, Project::with(&[("qa/look.md", steps)]));
    let outcome = reader.sh(&format!("run --url {url}")).await;
    assert_eq!(outcome.status, 0, "{}", outcome.out);
}

#[tokio::test]
async fn the_page_is_filtered_and_linked_into_by_keyboard_and_runs_nothing_of_the_app() {
    let case = "# Shop\n## Greets\n- Expect 'Welcome'\n## Pays\n- Go to /loud\n- Expect 'Paid' within 300 ms";
    let (app, project) = (App::start().await, Project::with(&[("qa/shop.md", case)]));
    assert_eq!(
        project.sh(&format!("run --url {} --out out --evidence full", app.url)).await.status,
        1
    );
    let steps = r#"
- Go to /index.html
- Expect "Pays" before "Greets"
- Expect the "The page when the step failed" image
- Expect "</pre><img src=x onerror=alert(1)>"
- Press /
- Type "greets"
- Expect "1 of 2 shown"
- Expect no "Pays"
- Go to /index.html#scenario-1-2-step-1
- Expect "GET http" in `#scenario-1-2-step-1`
- Expect the "The page after this step" image
- Check "Only errors in console and network"
- Expect no "GET http"
- Press Enter in `#scenario-1-2-step-1 > summary`
- Expect no "began at" in `#scenario-1-2-step-1`
- Select "Passed (1)" from "Verdict"
- Expect no "Pays"
- Expect no console errors
"#;
    look_at_page(&project, steps).await;
}

#[tokio::test]
async fn past_a_hundred_scenarios_each_timeline_has_a_page_of_its_own() {
    let rows: String = (1..=102).map(|row| format!("| {row} |\n")).collect();
    let case = format!(
        "## Row\n- Send GET /item-{{{{n}}}}\n- Expect the status to be 200\n\n| n |\n|---|\n{rows}"
    );
    let (app, project) = (App::start().await, Project::with(&[("qa/rows.md", &case)]));
    assert_eq!(project.sh(&format!("run --url {} --out out", app.url)).await.status, 0);
    let page = fs::read_to_string(project.path("out/index.html")).unwrap();
    assert!(page.contains("/item-100") && !page.contains("/item-101"));
    let steps = "- Go to /index.html#scenario-1-102\n- Click 'Open its timeline'\n- Click '1 request'\n- Expect 'item-102'\n- Click 'All scenarios'\n- Expect '102 passed of 102'";
    look_at_page(&project, steps).await;
}

#[tokio::test]
async fn the_command_on_the_page_reruns_that_scenario_alone() {
    let app = App::start().await;
    let case = "## -It's $(touch x) \"odd\"\n- Send GET /odd\n- Expect the status to be 500\n## Other\n- Send GET /other\n- Expect the status to be 200";
    let config = format!(
        "environments: {{ my stage: {{ url: '{}' }} }}\ndefault: {{ environment: my stage }}",
        app.url
    );
    let project = Project::with(&[("qa/a b.md", case), ("proofrun.yml", &config)]);
    assert_eq!(project.sh("run --out out").await.status, 1);
    let page = fs::read_to_string(project.path("out/index.html")).unwrap();
    let command = page.split_once("<code>proofrun ").unwrap().1.split_once("</code>").unwrap().0;
    let command = command.replace("&#39;", "'").replace("&#34;", "\"");
    assert!(command.ends_with("--env 'my stage'"), "{command}");
    let mut shell = tokio::process::Command::new("sh");
    shell.args(["-c", &format!("\"$0\" {command}"), env!("CARGO_BIN_EXE_proofrun")]);
    assert_eq!(shell.current_dir(project.path("")).output().await.unwrap().status.code(), Some(1));
    assert_eq!(
        (app.visits("/odd"), app.visits("/other"), project.path("x").exists()),
        (2, 1, false)
    );

    let slip = project.sh("run --scenario Othr").await;
    assert!(slip.status == 2 && slip.errors.contains("did you mean \"Other\"?"), "{slip:?}");
}

#[tokio::test]
async fn a_secret_is_in_no_file_and_no_line_even_with_every_log_on() {
    const CANARY: &str = "zq7Canary41";
    let case = "- Go to /form\n- Type '{{secrets.KEY}}' into 'Password'\n- Go to /fetch?/{{secrets.KEY}}\n- Send GET /{{secrets.KEY}}\n- Expect '{{secrets.KEY}}' within 200 ms";
    let (app, project) = (App::start().await, Project::with(&[("qa/login.md", case)]));
    let run = format!(
        "PROOFRUN_LOG=trace PROOFRUN_SECRET_KEY={CANARY} run --evidence full --retries 1 --json a.json --junit a.xml --url"
    );
    let outcomes = [
        project.sh(&format!("{run} htp://{CANARY}")).await,
        project.sh(&format!("{run} {}/?key={CANARY}", app.url)).await,
    ];
    assert_eq!((outcomes[0].status, outcomes[1].status), (2, 1));
    assert!(outcomes[1].errors.contains("Page.navigate") && app.visits(&format!("/{CANARY}")) > 0);
    assert!(!format!("{outcomes:?}").contains("zq7C"));
    for file in
        WalkDir::new(project.path("")).into_iter().flatten().filter(|entry| entry.path().is_file())
    {
        let text = String::from_utf8_lossy(&fs::read(file.path()).unwrap()).into_owned();
        assert!(!text.contains("zq7C") && !text.contains("/key/z"), "{}", file.path().display());
    }
}
