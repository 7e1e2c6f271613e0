//! What pages say, and what forms do.

use serde_json::{Value, json};

use super::{administrator, between};
use crate::conversation::{Conversation, Database, WRITER, assert_says, on_both_databases};

on_both_databases!(lists_are_paged_without_gaps, a_case_has_its_steps_history_and_flakiness);

async fn lists_are_paged_without_gaps(database: Database) {
    let conversation = Conversation::start_on(database).await;
    let owner = administrator(&conversation).await;
    for number in 0..30 {
        conversation.say(WRITER, &format!("Note {number}.")).await;
        conversation
            .admin(&format!("PUT /members/person-{number}"), json!({ "role": "viewer" }))
            .await;
    }
    conversation.wait_until_idle().await;
    for (first, word, pages) in [
        ("deliveries?event=issue_comment", ">Note ", 2),
        ("settings/members", "<b>person-", 2),
        ("settings/audit", "Gave person-", 2),
    ] {
        let (mut next, mut numbers, mut count) = (Some(first.to_owned()), Vec::new(), 0);
        while let Some(address) = next {
            let page = owner.read(&format!("/{}", address.replace("&#38;", "&"))).await;
            numbers.extend(
                page.split(word).skip(1).map(|rest| {
                    rest.split(['.', '<', ' ']).next().unwrap().parse::<u32>().unwrap()
                }),
            );
            next = page
                .split_once("\" rel=\"next\"")
                .map(|(before, _)| before.rsplit('"').next().unwrap().to_owned());
            count += 1;
        }
        numbers.sort_unstable();
        assert_eq!((numbers, count), ((0..30).collect(), pages), "{first}");
    }
    conversation.end().await;
}

async fn a_case_has_its_steps_history_and_flakiness(database: Database) {
    let mut conversation = Conversation::start_on(database).await;
    let case =
        "# Wavering\n\n## Second time\n- Go to /second-time\n- Expect \"Mended\" within 300 ms\n";
    for branch in ["main", "change"] {
        conversation.push(branch, "qa/wavering.md", Some(case)).await;
    }
    let owner = administrator(&conversation).await;
    for _ in 0..2 {
        conversation.ask("@proofrun test Wavering and Signup on staging").await;
    }
    let flakiest =
        conversation.admin("GET /cases?order=flakiest", Value::Null).await["cases"].clone();
    assert_eq!(
        (flakiest.as_array().unwrap().len(), &flakiest[0]["name"], &flakiest[0]["flakiness"]),
        (1, &json!("Wavering"), &json!(0.5))
    );
    let list = owner.read("/cases").await;
    assert_says!(between(&list, "<h2>Flakiest", "</section>"), "Wavering", "50%");
    let page = owner.read(&format!("/cases/{}", flakiest[0]["caseId"].as_str().unwrap())).await;
    assert_says!(page, "<h3>Second time</h3>", "Go to /second-time", "1 of 2", "50%");
    conversation.end().await;
}

#[tokio::test]
async fn text_from_outside_stays_text_on_every_page() {
    const MARKUP: &str = "<i x=\"'>";
    let mut conversation = Conversation::start().await;
    let case =
        format!("# {MARKUP}\n\n## {MARKUP} too\n- Go to /\n- Expect \"<i x>\" within 100 ms\n");
    for branch in ["main", "change"] {
        conversation.push(branch, "qa/<i x.md", Some(&case)).await;
    }
    let owner = administrator(&conversation).await;
    conversation.ask(&format!("@proofrun test case:{MARKUP}nothing")).await;
    let started = owner
        .post(
            "/requests/new",
            &[("repository", "acme/shop"), ("planIds", MARKUP), ("environmentSlugs", "staging")],
        )
        .await
        .location();
    conversation.wait_until_idle().await;
    let fields = [
        ("name", MARKUP),
        ("scopes", "runs:read"),
        ("subject", &format!("Case: {MARKUP}")),
        ("url", MARKUP),
        ("login", MARKUP),
        ("role", "viewer"),
    ];
    let mut pages = Vec::new();
    for form in [
        "/settings",
        "/settings/keys",
        "/settings/defaults",
        "/settings/members",
        "/projects/acme/shop/secrets",
    ] {
        pages.extend(
            Some(owner.post(form, &fields).await).filter(|it| it.status != 303).map(|it| it.text),
        );
    }
    let case = format!("/cases/{}", between(&owner.read("/cases").await, "href=\"cases/", "\""));
    let delivery = format!(
        "/deliveries/{}",
        between(&owner.read("/deliveries").await, "href=\"deliveries/", "\"")
    );
    for path in [
        "/requests",
        "/runs",
        "/cases?search=%3Ci%20x",
        "/deliveries",
        "/settings/audit",
        "/projects/acme/shop",
        "/requests/new",
        &case,
        &delivery,
        started.trim_start_matches("/proofrun"),
    ] {
        pages.push(owner.read(path).await);
    }
    for page in pages {
        assert!(page.contains("&#60;i x") && !page.contains("<i x"), "{page}");
    }
    conversation.end().await;
}

#[tokio::test]
async fn a_project_says_what_its_file_overrides_and_its_settings_are_the_apis() {
    let mut conversation = Conversation::start().await;
    let owner = administrator(&conversation).await;
    assert!(!owner.read("/projects/acme/shop").await.contains("overrides what runs"));
    owner
        .post(
            "/projects/acme/shop/defaults",
            &[("subject", "Case: Signup"), ("environment", "staging")],
        )
        .await
        .expect(303);
    assert_eq!(
        conversation.admin("GET /defaults?repository=acme/shop", Value::Null).await["case"],
        "Signup"
    );
    assert_says!(conversation.ask("@proofrun").await.body, "test case \"Signup\" on staging");

    conversation.configure("default: { plan: Smoke }\n").await;
    conversation.admin("POST /setup/refresh", Value::Null).await;
    conversation.wait_until_idle().await;
    let page = owner.read("/projects/acme/shop").await;
    assert_says!(page, "overrides what runs, with the plan <b>Smoke</b>");
    assert!(!page.contains("overrides the target"));
    conversation.end().await;
}

#[tokio::test]
async fn a_secret_from_the_form_reaches_the_app_and_no_page() {
    let mut conversation = Conversation::start().await;
    conversation
        .push(
            "change",
            "qa/tell.md",
            Some("# Tell\n- Send GET /told?{{secrets.WORD}}\n- Expect the status to be 200"),
        )
        .await;
    let owner = administrator(&conversation).await;
    let secret = |origins| {
        [
            ("name", "word"),
            ("environment", "staging"),
            ("value", "tin-kettle\r\n"),
            ("origins", origins),
        ]
    };
    let refused =
        owner.post("/projects/acme/shop/secrets", &secret("not a/place")).await.expect(422);
    assert_says!(
        refused,
        "name=\"origins\" aria-invalid=\"true\"",
        "not a/place</textarea>",
        "value=\"staging\" selected"
    );
    let origins = format!("https://shop.example\r\n{}\r\n", conversation.app.url);
    owner.post("/projects/acme/shop/secrets", &secret(&origins)).await.expect(303);
    assert_says!(conversation.ask("@proofrun test Tell on staging").await.body, "1 passed of 1");
    assert_eq!(conversation.app.heard("/told?tin-kettle ").len(), 1);
    for page in
        [refused, owner.read("/projects/acme/shop").await, owner.read("/settings/audit").await]
    {
        assert!(!page.contains("tin-kettle"));
    }
    conversation.end().await;
}

#[tokio::test]
async fn a_form_that_is_sent_twice_makes_one_request_and_a_key_notes_its_use() {
    let conversation = Conversation::start().await;
    let owner = administrator(&conversation).await;
    let form = |once| {
        [
            ("repository", "acme/shop"),
            ("planIds", "Signup"),
            ("environmentSlugs", "staging"),
            ("once", once),
        ]
    };
    let mut requests = Vec::new();
    for once in ["1", "1", "2"] {
        requests.push(owner.post("/requests/new", &form(once)).await.location());
    }
    assert!(requests[0] == requests[1] && requests[1] != requests[2], "{requests:?}");

    let made = owner
        .post("/settings/keys", &[("name", "nightly"), ("scopes", "runs:read")])
        .await
        .expect(200);
    let key = between(&made, "id=\"made\">", "<");
    assert_says!(made, "Never");
    assert_eq!(
        conversation.api(key, "GET /requests", Value::Null).await.1["requests"]
            .as_array()
            .unwrap()
            .len(),
        2
    );
    let page = owner.read("/settings/keys").await;
    assert!(!page.contains("Never") && !page.contains(key));
    owner
        .post(
            &format!("/settings/keys/{}/revoke", between(&page, "action=\"settings/keys/", "/")),
            &[],
        )
        .await
        .expect(303);
    assert_eq!(conversation.api(key, "GET /requests", Value::Null).await.0, 401);
    conversation.end().await;
}

#[tokio::test]
async fn a_comment_that_got_no_answer_is_found_with_the_reason() {
    let conversation = Conversation::start().await;
    let owner = administrator(&conversation).await;
    conversation.say(WRITER, "> @proofrun help").await;
    conversation
        .thread
        .edit_comment(conversation.thread.comments()[0].id, "@proofrun help")
        .await
        .unwrap();
    conversation.wait_until_idle().await;
    let page = owner.read("/deliveries?repository=acme/shop&pullRequest=1&event=").await;
    assert_says!(
        between(&page, ">@proofrun help<", "<tr>"),
        "an edit starts nothing; write a new comment"
    );
    assert_says!(
        between(&page, "&#62; @proofrun help<", "</table>"),
        "the comment holds no command"
    );
    conversation.end().await;
}

#[tokio::test]
async fn filters_take_what_people_type_and_mark_what_cannot_be_read() {
    let mut conversation = Conversation::start().await;
    let owner = administrator(&conversation).await;
    conversation.ask("@proofrun help").await;
    assert_says!(
        owner.read("/requests?pullRequest=%231&askedBy=%40ADA&status=").await,
        ">help</a>"
    );
    assert_says!(owner.read("/requests?pullRequest=2").await, "Nothing matches");
    let page = owner.get("/requests?pullRequest=one&from=mail").await.expect(422);
    assert_says!(page, "“Pull request” takes a number", "value=\"one\"", ">help</a>");
    assert!(!owner.read("/deliveries").await.contains("[bot]"));
    assert_says!(owner.read("/deliveries?botComments=true").await, "[bot]");
    assert_says!(owner.get("/credits/budget").await.expect(405), "has no page");
    conversation.end().await;
}
