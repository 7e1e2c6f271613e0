use axum::http::StatusCode;
use reqwest::RequestBuilder;
use serde_json::json;

use crate::support::{World, send};
use crate::webhooks::Inbox;

fn post_form(world: &World, form: &'static str) -> RequestBuilder {
    let request = world.http.post(format!("{}/comments", world.pull.url()));
    request.header("Content-Type", "application/x-www-form-urlencoded").body(form)
}

async fn timeline(world: &World) -> String {
    let url = format!("{}/timeline", world.pull.url());
    send(world.http.get(url)).await.text
}

#[tokio::test]
async fn the_page_shows_the_pull_request() {
    let world = World::new().await;
    let page = send(world.http.get(world.pull.url())).await;
    for expected in [
        "This is a stand-in, not GitHub.",
        "Fix the cart",
        "1 commit into <code>main</code> from <code>fix/cart</code>",
        "It <strong>adds</strong> up.",
        "<summary><code>src/cart.js</code></summary>",
        "<tr class=\"removed\"><td>2</td><td></td><td>-two</td></tr>",
        "<tr class=\"added\"><td></td><td>2</td><td>+three</td></tr>",
        "<label for=\"body\">Add a comment</label>",
        "No checks have run",
    ] {
        assert!(page.text.contains(expected), "{expected}\n{}", page.text);
    }
    let policy = page.header("content-security-policy");
    assert!(policy.starts_with("default-src 'none'"));

    for (path, status) in [
        ("/assets/page.css", 200),
        ("/assets/live.js", 200),
        ("/acme/shop/pull/2", 404),
        ("/favicon.ico", 404),
    ] {
        let url = world.github.web_url().join(path).unwrap();
        assert_eq!(send(world.http.get(url)).await.status, status, "{path}");
    }
}

#[tokio::test]
async fn only_the_latest_checks_of_the_head_are_shown() {
    let world = World::new().await;
    for (title, conclusion) in [("Earlier", "success"), ("1 <failed>", "failure")] {
        let run = json!({
            "name": "QA", "head_sha": world.head, "conclusion": conclusion,
            "details_url": "https://example.com/run",
            "output": { "title": title, "summary": "" },
        });
        world.post("/check-runs", run).await;
    }
    let html = timeline(&world).await;
    assert!(html.contains("check failure") && !html.contains("Earlier"));
    assert!(html.contains("1 &#60;failed&#62;"), "{html}");
    assert!(html.contains("<a href=\"https://example.com/run\">Details</a>"));

    world.repo.commit("fix/cart", "Again", &[]).await.unwrap();
    assert!(timeline(&world).await.contains("No checks have run"));
}

#[tokio::test]
async fn markdown_is_rendered_and_other_html_is_shown_as_text() {
    let world = World::new().await;
    let link = |text| format!("<a href=\"https://a.test/x\">{text}</a>");
    for (markdown, html) in [
        ("| A |\n|---|\n| b |", "<td>b</td>"),
        ("```\n<b> https://a.test\n```", "&lt;b&gt; https://a.test\n</code>"),
        ("one\r\ntwo", "one<br />\ntwo"),
        ("[run](https://a.test/x)", &link("run")),
        ("![shot](https://a.test/x)", &link("shot")),
        ("(https://a.test/x).", &(link("https://a.test/x") + ").")),
        ("[a](javascript:alert(1)) [b](/x) [c](http:x)", "<p>a b c</p>"),
        ("<!-- hidden\n\nmarker -->\ntext", "\">\n<p>text</p>"),
        ("a<!-- hidden -->b", "<p>ab</p>"),
        ("<sub>a</sub>", "<sub>a</sub>"),
        (
            "<details><summary><code>&lt;a</code></summary>\n\n*b*\n\n</details>",
            "<details><summary><code>&lt;a</code></summary>\n<p><em>b</em></p>\n</details>",
        ),
        ("<script>alert(1)</script>", "&lt;script>alert(1)&lt;/script>"),
        ("a <img src=x>", "a &lt;img src=x>"),
        ("<details ontoggle=x>", "&lt;details ontoggle=x>"),
        ("</details></div>", "&lt;/details>&lt;/div>"),
        ("<details>", "<details></details>"),
    ] {
        world.pull.comment_unannounced("ada", markdown);
        let page = timeline(&world).await;
        assert!(page.contains(html), "{markdown}\n{page}");
        world.pull.delete_comment(world.pull.comments()[0].id);
    }
}

#[tokio::test]
async fn the_form_comments_as_the_author() {
    let world = World::new().await;
    let mut inbox = Inbox::open(&world, Some(StatusCode::OK)).await;
    let origin = world.pull.url().origin().ascii_serialization();
    let request = post_form(&world, "body=%40proofrun+test").header("Origin", origin);
    assert!(send(request).await.text.contains("<p>@proofrun test</p>"));
    let payload = inbox.next("issue_comment").await;
    assert_eq!(payload["comment"]["body"], "@proofrun test");
    assert_eq!(payload["sender"]["login"], "ada");

    assert_eq!(send(post_form(&world, "body=+")).await.status, 422);
}

#[tokio::test]
async fn other_sites_can_neither_post_nor_read() {
    let world = World::new().await;
    for (name, value) in [
        ("Origin", "https://elsewhere.test"),
        ("Origin", "http://127.0.0.1:1"),
        ("Origin", "null"),
        ("Sec-Fetch-Site", "cross-site"),
        ("Host", "elsewhere.test"),
    ] {
        let request = post_form(&world, "body=Hi").header(name, value);
        assert_eq!(send(request).await.status, 403, "{name}: {value}");
    }
    assert_eq!(world.pull.comments(), []);
    let page = world.http.get(world.pull.url());
    let page = page.header("Host", "localhost.elsewhere.test:80");
    assert_eq!(send(page).await.status, 403);
}
