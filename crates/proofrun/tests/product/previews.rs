//! Finding the preview of the pinned commit, as each host reports it.

use proofrun_fake_github::Report;
use serde_json::json;

use crate::PATIENCE;
use crate::conversation::{Conversation, WRITER, assert_says};

const COMMAND: &str = "@proofrun test Signup on the preview";

fn deployment(environment: &'static str, state: &'static str, url: &str) -> Report {
    Report::Deployment { environment, state, url: url.to_owned() }
}

fn status(context: &'static str, state: &'static str, url: &str) -> Report {
    Report::Status { context, state, url: url.to_owned() }
}

fn cloudflare(conclusion: Option<&'static str>, url: &str) -> Report {
    let row = |label: &str, url: &str| {
        format!("<tr><td><strong>{label}:</strong></td><td>\n<a href='{url}'>{url}</a>\n</td></tr>")
    };
    let summary = format!(
        "<table>{}{}</table>",
        row("Branch Preview URL", "https://branch.example"),
        row("Preview URL", url)
    );
    Report::Check { name: "Cloudflare Pages", conclusion, summary }
}

/// Pushes a commit, reports on it, and gives the answer to a command.
async fn answer_after(
    talk: &mut Conversation,
    reports: &[(&str, Report)],
    command: &str,
) -> String {
    let head = talk.push("change", "app.txt", Some(&format!("{reports:?} {command}"))).await;
    for (app, report) in reports {
        talk.repository.report(app, &head, report.clone()).await.unwrap();
    }
    talk.ask(command).await.body
}

#[tokio::test]
async fn each_hosts_way_of_reporting_is_understood() {
    let mut talk = Conversation::start().await;
    let url = format!("{}/this", talk.app.url);
    talk.repository
        .report("vercel", &talk.head, deployment("Preview", "success", "https://older.example"))
        .await
        .unwrap();
    for reports in [
        vec![
            ("vercel", deployment("Production", "success", "https://shop.example")),
            ("vercel", deployment("Preview", "failure", "")),
            ("vercel", deployment("Preview", "success", &url)),
            ("vercel", status("Vercel", "pending", "https://vercel.com/acme/shop")),
            ("github-actions", deployment("staging", "success", "https://staging.example")),
        ],
        vec![
            ("netlify", status("netlify/shop/deploy-preview", "success", &url)),
            ("ci", status("lint", "failure", "https://ci.example")),
        ],
        vec![("cloudflare-workers-and-pages", cloudflare(Some("success"), &url))],
        vec![("render", deployment("change - shop PR #1", "success", &url))],
    ] {
        assert_says!(
            answer_after(&mut talk, &reports, COMMAND).await,
            "1 passed of 1",
            &format!("| preview `{url}` |")
        );
    }
    talk.end().await;
}

#[tokio::test]
async fn one_that_is_building_is_waited_for() {
    let mut talk = Conversation::start().await;
    talk.repository
        .report("vercel", &talk.head, deployment("Preview", "in_progress", &talk.app.url))
        .await
        .unwrap();
    talk.say(WRITER, COMMAND).await;
    let has_looked = || {
        talk.github
            .calls()
            .iter()
            .any(|call| call.path.ends_with("/check-runs") && call.method == "GET")
    };
    let check = talk
        .github
        .wait_until("a check", PATIENCE, || talk.gates().pop().filter(|_| has_looked()))
        .await
        .unwrap();
    assert_eq!(
        (check.status.as_str(), check.title.unwrap().as_str()),
        ("queued", "Waiting for the preview")
    );
    assert_says!(talk.answers()[0].body, "waiting for the preview to be built");
    assert_eq!(talk.app.visits("/"), 0);
    talk.repository
        .report("vercel", &talk.head, deployment("Preview", "success", &talk.app.url))
        .await
        .unwrap();
    assert_says!(talk.answer().await.body, "1 passed of 1");
    talk.end().await;
}

#[tokio::test]
async fn a_preview_that_cannot_be_had_is_errored_with_the_cure() {
    let mut talk = Conversation::start_with(&[("PROOFRUN_PREVIEW_WAIT", "1")]).await;
    talk.configure("  prod: { url: APP/real }").await;
    let (url, production) = (talk.app.url.clone(), format!("{}/real/", talk.app.url));
    talk.repository
        .report("vercel", &talk.head, deployment("Preview", "success", &url))
        .await
        .unwrap();
    for (report, cause) in [
        (
            ("github-actions", cloudflare(Some("success"), &url)),
            "No preview of this commit was reported",
        ),
        (("vercel", deployment("Preview", "error", "")), "failed to build"),
        (
            (
                "netlify",
                status(
                    "netlify/shop/deploy-preview",
                    "success",
                    "https://app.netlify.com/sites/shop",
                ),
            ),
            "its build was cancelled",
        ),
        (("cloudflare-workers-and-pages", cloudflare(None, &url)), "PROOFRUN_PREVIEW_WAIT"),
        (("vercel", deployment("Preview", "inactive", &url)), "taken down"),
        (("vercel", deployment("Preview", "success", "ftp://files.example")), "with no address"),
        (
            ("vercel", deployment("Preview", "success", &url.replace("//", "//ada:pw@"))),
            "address is refused",
        ),
        (("vercel", deployment("Preview", "success", &production)), "which is production"),
    ] {
        assert_says!(answer_after(&mut talk, &[report], COMMAND).await, "1 errored of 1", cause);
        assert_eq!(talk.conclusion(), "failure");
    }
    assert_eq!(talk.app.visits("/"), 0);
    talk.end().await;
}

#[tokio::test]
async fn among_several_only_match_or_a_named_host_chooses() {
    let mut talk = Conversation::start().await;
    let at = |path: &str| format!("{}/{path}", talk.app.url);
    let reports = [
        ("vercel", deployment("Preview – shop-admin", "success", &at("admin"))),
        ("vercel", deployment("Preview – shop", "success", &at("shop"))),
        ("netlify", status("netlify/docs/deploy-preview", "success", &at("docs"))),
    ];
    assert_says!(answer_after(&mut talk, &reports, COMMAND).await, "several previews", "`match`");
    assert_says!(talk.ask("@proofrun test Signup on the Netlify preview").await.body, "/docs` |");
    for matcher in ["Preview – shop", "shop", "preview - SHOP"] {
        talk.configure(&format!("  preview: {{ match: {matcher} }}")).await;
        assert_says!(talk.ask(COMMAND).await.body, "1 passed of 1", "/shop` |");
    }
    talk.end().await;
}

#[tokio::test]
async fn a_template_gives_the_address_and_is_not_trusted_for_an_older_commit() {
    let mut talk = Conversation::start().await;
    talk.configure("  preview: { url: 'APP/pr-{{pr}}/{{branch}}', match: deploy }").await;
    let job = |conclusion| Report::Check { name: "deploy", conclusion, summary: String::new() };
    assert_says!(
        answer_after(&mut talk, &[("github-actions", job(Some("failure")))], COMMAND).await,
        "failed to build"
    );
    assert_says!(
        answer_after(&mut talk, &[("github-actions", job(Some("success")))], COMMAND).await,
        "1 passed of 1",
        "/pr-1/change` |"
    );
    talk.push("change", "app.txt", Some("newer")).await;
    talk.repository.press(WRITER, talk.gate().id, None).await.unwrap();
    assert_says!(talk.answer().await.body, "1 errored of 1", "has moved on");
    talk.end().await;
}

#[tokio::test]
async fn a_protection_page_is_errored_until_a_header_lets_the_test_through() {
    let mut talk = Conversation::start().await;
    talk.push("change", "qa/signup.md", Some("# Signup\n- Expect 'Welcome'")).await;
    let reports =
        [("vercel", deployment("Preview", "success", &format!("{}/walled", talk.app.url)))];
    assert_says!(
        answer_after(&mut talk, &reports, COMMAND).await,
        "1 errored of 1",
        "x-vercel-protection-bypass"
    );
    talk.configure("  preview: { hosts: [APP], headers: { x-vercel-protection-bypass: '{{secrets.BYPASS}}' } }").await;
    assert_says!(talk.ask(COMMAND).await.body, "The secret BYPASS is not set");
    talk.admin(
        "PUT /secrets/BYPASS",
        json!({ "value": "Zq7-open-sesame", "origins": [talk.app.url] }),
    )
    .await;
    assert_says!(talk.ask(COMMAND).await.body, "1 passed of 1");
    assert_eq!(talk.conclusion(), "success");
    talk.end().await;
}

#[tokio::test]
async fn a_pass_on_one_hosts_preview_clears_no_failure_on_anothers() {
    let mut talk = Conversation::start().await;
    talk.push(
        "change",
        "qa/signup.md",
        Some("# Signup\n- Expect the URL to contain '/good' within 300 ms"),
    )
    .await;
    let at = |path: &str| format!("{}/{path}", talk.app.url);
    let reports = [
        ("vercel", deployment("Preview", "success", &at("bad"))),
        ("netlify", status("netlify/docs/deploy-preview", "success", &at("good"))),
    ];
    let on = |host: &str| format!("@proofrun test Signup on the {host} preview");
    assert_says!(answer_after(&mut talk, &reports, COMMAND).await, "several previews");
    talk.ask(&on("Netlify")).await;
    assert_eq!(talk.conclusion(), "success");
    assert_says!(talk.ask(&on("Vercel")).await.body, "1 failed of 1", "preview (vercel)");
    assert_says!(
        talk.ask(&on("Netlify")).await.body,
        "1 passed of 1",
        "Signup on preview (vercel)"
    );
    assert_says!(talk.ask("@proofrun rerun failed").await.body, "1 failed of 1", "/bad` |");
    assert_eq!(talk.conclusion(), "failure");
    talk.end().await;
}

#[tokio::test]
async fn a_template_is_not_trusted_while_a_check_may_be_deploying_nor_by_a_forks_branch() {
    let mut talk = Conversation::start_with(&[("PROOFRUN_PREVIEW_WAIT", "1")]).await;
    talk.configure("  preview: { url: 'APP/{{branch}}' }").await;
    let pending = [(
        "github-actions",
        Report::Check { name: "ship", conclusion: None, summary: String::new() },
    )];
    assert_says!(answer_after(&mut talk, &pending, COMMAND).await, "1 errored of 1", "`match`");
    assert_eq!(talk.app.visits("/"), 0);

    // The caller may be that very check.
    let request = json!({ "repository": "acme/shop", "pullRequest": 1, "request": "test Signup on the preview" });
    talk.admin("POST /requests", request).await;
    assert_says!(talk.answer().await.body, "1 passed of 1");

    talk.push("theirs", "app.txt", Some("theirs")).await;
    talk.move_to(talk.repository.open_pull_request_from_fork("stranger", "theirs").await.unwrap());
    assert_says!(talk.ask(COMMAND).await.body, "1 errored of 1", "branch can have any name");
    talk.end().await;
}
