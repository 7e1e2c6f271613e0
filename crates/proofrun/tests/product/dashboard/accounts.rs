//! Installations that are signed in, and out.

use serde_json::{Value, json};

use super::visitor::Visitor;
use super::{READER, administrator, between};
use crate::conversation::{
    Conversation, Database, PUBLIC_URL, WRITER, assert_says, on_both_databases,
};
use crate::own_app::{SERVER, marker};
use crate::{eventually, processes_with};

on_both_databases!(logout_stops_everything_and_keeps_the_history);

async fn sign_in_path(visitor: &Visitor) -> String {
    let page = visitor.read("/settings/integrations").await;
    format!(
        "/settings/installations/{}/sign-in",
        between(&page, "action=\"settings/installations/", "/")
    )
}

async fn logout_stops_everything_and_keeps_the_history(database: Database) {
    let mut conversation = Conversation::start_on(database).await;
    administrator(&conversation).await;
    conversation.say(READER, "@proofrun logout").await;
    assert_says!(conversation.answer().await.body, "only someone with write access");

    conversation.say(WRITER, "@proofrun test Held on staging").await;
    conversation.app.wait_for_visit("/held", 1).await;
    conversation.say(WRITER, "@proofrun sign out").await;
    let [run, farewell] = conversation.new_answers().await;
    assert_says!(run.body, "cancelled");
    assert_says!(farewell.body, "`acme` is signed out", "Cancelled 1 run.");

    // The operator's list of accounts does not undo it.
    conversation.kill_server().await;
    conversation.start_server().await;
    let refusal = conversation.ask("@proofrun test Signup on staging").await.body;
    assert_says!(refusal, &format!("[sign in here]({PUBLIC_URL}/settings/integrations)"));
    let new = json!({ "repository": "acme/shop", "request": "test Signup on staging" });
    assert_eq!(
        conversation.api(crate::conversation::ADMIN_KEY, "POST /requests", new).await.0,
        409
    );
    assert_eq!(conversation.app.visits("/signup"), 0);
    let owner = Visitor::signed_in(&conversation, WRITER).await;
    assert_says!(owner.read("/requests").await, "test case &#34;Held&#34; on staging");
    assert_says!(owner.read("/settings/audit").await, "Signed acme out.");

    owner.post(&sign_in_path(&owner).await, &[]).await.expect(303);
    let deliveries = conversation.admin("GET /deliveries?event=issue_comment", Value::Null).await;
    let refused = deliveries["deliveries"]
        .as_array()
        .unwrap()
        .iter()
        .find(|it| it["sender"] == WRITER)
        .unwrap();
    let replay = format!("/deliveries/{}/replay", refused["id"].as_str().unwrap());
    owner.post(&replay, &[]).await.expect(303);
    assert_says!(conversation.answer().await.body, "1 passed of 1");
    let again = owner.post(&replay, &[]).await.location();
    conversation.wait_until_idle().await;
    assert_says!(owner.read(again.trim_start_matches("/proofrun")).await, "it has been answered");
    conversation.end().await;
}

#[tokio::test]
async fn logout_tears_down_a_live_sandbox() {
    let (mut conversation, marker) = (Conversation::start().await, marker());
    let config = format!("app:\n  start: node server.js {marker}\n{}", crate::sandbox::NO_REVIEWS);
    conversation.configure(&config).await;
    let files = [
        ("proofrun.yml", &*config),
        ("server.js", SERVER),
        ("page.txt", "Open"),
        ("qa/slow.md", "# Slow\n- Expect \"Never\" within 5 minutes"),
    ];
    for (path, text) in files {
        conversation.push("change", path, Some(text)).await;
    }
    conversation.say(WRITER, "@proofrun test Slow").await;
    eventually("the app to start", async || processes_with(&marker).pop()).await;
    conversation.say(WRITER, "@proofrun logout").await;
    let [run, _] = conversation.new_answers().await;
    assert_says!(run.body, "cancelled");
    eventually("the app to end", async || processes_with(&marker).is_empty().then_some(())).await;
    conversation.end().await;
}

#[tokio::test]
async fn only_an_owner_signs_an_account_in() {
    let mut conversation = Conversation::start_with(&[("PROOFRUN_GITHUB_ACCOUNTS", "")]).await;
    assert_says!(
        conversation.ask("@proofrun test Signup on staging").await.body,
        "is not signed in"
    );
    conversation.admin(&format!("PUT /members/{WRITER}"), json!({ "role": "administrator" })).await;
    let writer = Visitor::signed_in(&conversation, WRITER).await;
    let path = sign_in_path(&writer).await;
    assert_says!(writer.post(&path, &[]).await.expect(403), "GitHub says that you are not one");

    conversation.repository.add_owner(WRITER);
    // A link that did not begin on our page signs nothing in.
    let id = between(&path, "installations/", "/");
    writer.get(&format!("/github/installed?installation_id={id}&state=1")).await.expect(303);
    assert_says!(writer.read("/settings/integrations").await, "Signed out");
    writer.post(&path, &[]).await.expect(303);
    assert_says!(conversation.ask("@proofrun test Signup on staging").await.body, "1 passed of 1");
    conversation.end().await;
}

#[tokio::test]
async fn the_checklist_names_a_permission_that_is_lacking() {
    let conversation = Conversation::start().await;
    let owner = administrator(&conversation).await;
    assert_eq!(conversation.admin("GET /setup", Value::Null).await["permissionsGranted"], true);
    conversation.github.withhold("deployments");
    assert_eq!(
        conversation.admin("POST /setup/refresh", Value::Null).await["permissionsGranted"],
        false
    );
    assert_says!(owner.read("/settings/integrations").await, "Not granted: deployments: read");
    conversation.end().await;
}

#[tokio::test]
async fn a_writer_gets_the_link_every_time_and_a_replay_keeps_the_present_name() {
    let mut conversation = Conversation::start().await;
    let owner = administrator(&conversation).await;
    conversation.ask("@proofrun logout").await;
    let mut delivery = String::new();
    for _ in 0..4 {
        delivery = conversation.say(WRITER, "@proofrun help").await.guid;
        assert_says!(conversation.answer().await.body, "sign in here");
    }
    owner.post(&sign_in_path(&owner).await, &[]).await.expect(303);
    conversation.repository.rename("market").await.unwrap();
    conversation.wait_until_idle().await;
    owner.post(&format!("/deliveries/{delivery}/replay"), &[]).await.expect(303);
    assert_says!(conversation.answer().await.body, "Runs the default");
    assert_eq!(
        conversation.admin("GET /projects", Value::Null).await["projects"][0]["repository"],
        "acme/market"
    );
    conversation.end().await;
}
