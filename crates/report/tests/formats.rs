//! What comes from users and from the app under test stays text, and stays within limits.

use proofrun_report::page::{Origin, Page};
use proofrun_report::request::{Asker, Credits, Header, Note, Progress, Row, Stage, Summary};
use proofrun_report::{terminal, turn};
use proofrun_spec::results::{
    AssuranceResult, Platform, RunResult, ScenarioResult, Status, StepPlace, StepResult, Violation,
};
use proofrun_spec::review::{Ending, Turn};
use pulldown_cmark::{Event, Options, Parser, Tag};

const HOSTILE: &str = "a|b @team #1 <img src=x onerror=alert(1)> [x](https://evil.example) www.evil.example *c* `d` ```\n# e\u{1b}[2J";

fn run(name: &str, status: Status, causes: impl IntoIterator<Item = String>) -> RunResult {
    let place = StepPlace { file: name.to_owned(), line: 3, text: name.to_owned() };
    let scenario = |cause: String| ScenarioResult {
        status,
        failed_step: Some(place.clone()),
        page_url: Some(name.to_owned()),
        screenshot: Some("proofrun-evidence/1.png".to_owned()),
        trace: Some("proofrun-evidence/1.json".to_owned()),
        steps: vec![StepResult { place: place.clone(), depth: 0, status, duration_ms: 1 }],
        ..ScenarioResult::untested(name, Platform::Web, &cause)
    };
    let text = || name.to_owned();
    RunResult {
        case: text(),
        file: text(),
        target: text(),
        url: text(),
        environment: None,
        explored: None,
        status,
        duration_ms: 1,
        scenarios: causes.into_iter().map(scenario).collect(),
        assurance: Some(AssuranceResult {
            document: text(),
            covered: vec![text()],
            not_covered: vec![text()],
            violations: vec![Violation { scenario: text(), call: text(), problem: text() }],
        }),
    }
}

fn row(name: &str, progress: Progress) -> Row {
    Row {
        case: name.to_owned(),
        target: name.replace("://", ""),
        platforms: vec![Platform::Web],
        page_url: Some("https://qa.example/runs/1/".to_owned()),
        found_at: None,
        scenario_urls: Vec::new(),
        pictures_url: None,
        progress,
    }
}

fn finished(status: Status) -> Row {
    row("Case", Progress::Finished(run("Case", status, ["cause".to_owned()]).into()))
}

fn header(command: &str) -> Header {
    Header {
        command: command.to_owned(),
        asker: Asker::Key(command.to_owned()),
        short_commit: "abc1234".to_owned(),
        notes: vec![
            Note::ChosenBy { model: command.to_owned() },
            Note::RequiredChanged(vec![command.to_owned(); 100]),
            Note::CheckHeldBack { reason: command.to_owned(), command: Some(command.to_owned()) },
        ],
        credits: Some(Credits { estimated: 1.0, spent: 0.001 }),
    }
}

#[test]
fn the_title_counts_runs_and_only_all_passed_is_a_pass() {
    use Status::{Errored, Failed, Passed, TimedOut};
    for (rows, stage, title) in [
        (
            vec![row("A", Progress::Queued), row("B", Progress::Queued)],
            Stage::Queued,
            "2 runs queued",
        ),
        (
            vec![finished(Failed), row("B", Progress::Queued)],
            Stage::Running,
            "Running: 1 failed of 2",
        ),
        (
            vec![finished(Failed), finished(Passed)],
            Stage::Finished(Failed),
            "1 passed, 1 failed of 2",
        ),
        (
            vec![finished(Passed), finished(Errored)],
            Stage::Finished(Errored),
            "1 passed, 1 errored of 2",
        ),
        (vec![finished(TimedOut)], Stage::Finished(TimedOut), "1 timed out of 1"),
        (vec![finished(Passed)], Stage::Finished(Passed), "1 passed of 1"),
        (vec![], Stage::Finished(Errored), "0 finished of 0"),
    ] {
        let summary = Summary::of_runs(&header("test"), &rows);
        assert_eq!((summary.stage, summary.title.as_str()), (stage, title));
    }
}

#[test]
fn a_comment_cannot_be_made_to_format_link_or_mention() {
    let mut hostile =
        row(HOSTILE, Progress::Finished(run(HOSTILE, Status::Failed, [HOSTILE.to_owned()]).into()));
    let comments = [
        Summary::of_runs(&header(HOSTILE), std::slice::from_ref(&hostile)).comment(),
        Summary::of_mistakes(&header(HOSTILE), &[HOSTILE.to_owned()]).comment(),
        {
            hostile.target = HOSTILE.to_owned();
            Summary::of_runs(&header(HOSTILE), &[hostile]).comment()
        },
    ];
    for comment in comments {
        let (mut prose, mut in_block, mut headings, mut last_cell) =
            (String::new(), false, 0, String::new());
        for event in Parser::new_ext(&comment, Options::all()) {
            match event {
                Event::Html(html) | Event::InlineHtml(html) => panic!("{html} in {comment}"),
                Event::Start(Tag::Link { dest_url, .. }) => {
                    assert!(dest_url.starts_with("https://qa.example/"))
                }
                Event::Start(Tag::Emphasis | Tag::Image { .. }) => {
                    panic!("formatting in {comment}")
                }
                Event::Start(Tag::Heading { .. }) => headings += 1,
                Event::Start(Tag::TableCell) => last_cell = String::from("…"),
                Event::Start(Tag::CodeBlock(_)) | Event::End(pulldown_cmark::TagEnd::CodeBlock) => {
                    in_block = !in_block
                }
                Event::Text(text) if !in_block => {
                    prose.push_str(&text);
                    if last_cell == "…" {
                        last_cell = text.to_string();
                    }
                }
                _ => {}
            }
        }
        assert_eq!(headings, 1);
        assert!(
            last_cell.is_empty() || last_cell.contains("failed"),
            "the table has shifted: {comment}"
        );
        assert!(
            ["@team", "#1", "https://", "www.evil"].iter().all(|live| !prose.contains(live)),
            "{prose}"
        );
    }
}

#[test]
fn a_models_reply_keeps_its_lists_and_code_and_nothing_else() {
    let message = format!(
        "{HOSTILE}\n\n# Title\n\n- ✅ one\n- `two`\n\n```\n@three\n```\n\nRule\n===\n\n\\-\\-\\-\n\n@**team** https:[//evil.example](y) `a`*`` b` ![i](x) ``*\n\n<table>\n\n![x](https://evil.example)"
    );
    let turn = Turn { ending: Ending::Reply(message), ..Turn::default() };
    let comment = turn::comment(&turn, None, &turn::Links { page: "", pictures: None }).unwrap();
    let (own, _) = comment.split_once("<sub>").unwrap();
    let kinds: Vec<String> = Parser::new_ext(own, Options::all())
        .filter_map(|event| match event {
            Event::Text(_) | Event::End(_) | Event::Start(Tag::Paragraph) => None,
            other => Some(format!("{other:?}")),
        })
        .collect();
    let is_kept = |kind: &String| {
        ["Code(", "Start(List", "Start(Item", "Start(CodeBlock"]
            .iter()
            .any(|it| kind.starts_with(it))
    };
    assert!(kinds.len() == 8 && kinds.iter().all(is_kept), "{kinds:?} in {own}");
    assert!(["@team", "#1", "https://", "✅"].iter().all(|live| !own.contains(live)), "{own}");
}

#[test]
fn a_comment_fits_however_much_has_failed() {
    let causes = || (0..30).map(|number| format!("{number}{}", "語".repeat(5_000)));
    let name = "語|".repeat(500);
    let mut rows = vec![finished(Status::Passed); 300];
    rows.extend(
        (0..100)
            .map(|_| row(&name, Progress::Finished(run(&name, Status::Failed, causes()).into()))),
    );
    let summary = Summary::of_runs(&header(&name), &rows);
    assert!(summary.comment().len() < 65_000);
    assert_eq!(summary.title, "300 passed, 100 failed of 400");
    assert!(!summary.body.contains("✅") && summary.body.contains("more on the runs' pages"));
    assert!(summary.body.contains("```text"), "the table leaves room for a cause");
    assert!(
        Summary::of_mistakes(&header("test"), &causes().collect::<Vec<_>>()).comment().len()
            < 65_000
    );
}

#[test]
fn a_page_and_a_terminal_show_markup_as_text() {
    let result = run(HOSTILE, Status::Failed, [HOSTILE.to_owned()]);
    assert!(!terminal::scenario(HOSTILE, &result.scenarios[0]).contains("\u{1b}[2J"));
    let origin = Origin { text: HOSTILE.to_owned(), ..Origin::default() };
    let json = serde_json::json!({
        "outline": HOSTILE, "film": "javascript:alert(1)", "har": "proofrun-evidence/../../x",
        "marks": [{ "part": "element", "name": HOSTILE }],
        "steps": [{
            "elements": [HOSTILE], "picture": "https://evil.example/x.png",
            "waits": [{ "cause": HOSTILE, "duration_ms": 1 }],
            "console": [{ "at_ms": 1, "level": "error", "text": HOSTILE, "source": HOSTILE }],
            "requests": [{ "method": HOSTILE, "url": HOSTILE, "kind": HOSTILE, "error": HOSTILE, "sent": HOSTILE, "received": HOSTILE }],
        }],
    });
    let runs = [result];
    let mut page = Page::of_runs(&runs, &origin);
    let name = page.wanted_trace().unwrap();
    page.add_trace(name, json.to_string().as_bytes());
    assert!(page.to_string().contains("Network"), "the trace was read");
    for html in [page.to_string(), Page::unfinished(HOSTILE, true, &origin).to_string()] {
        assert!(html.contains("onerror") && !html.contains("<img src=x"));
        assert!(["javascript:", "../x", "x.png"].iter().all(|path| !html.contains(path)));
    }
}
