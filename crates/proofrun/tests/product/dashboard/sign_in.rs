//! Coming in, and leaving.

use serde_json::{Value, json};

use super::visitor::Visitor;
use super::{READER, administrator, between};
use crate::conversation::{
    Conversation, Database, PUBLIC_URL, WRITER, assert_says, on_both_databases,
};

on_both_databases!(the_link_makes_one_administrator_and_is_printed_no_more);

async fn the_link_makes_one_administrator_and_is_printed_no_more(database: Database) {
    let mut conversation = Conversation::start_on(database).await;
    let (link, operator) =
        (conversation.setup_path.clone().unwrap(), Visitor::stranger(&conversation));
    operator.send(operator.request("HEAD", &link), &[]).await.expect(200);
    let entered = operator.get(&link).await;
    assert_says!(
        entered.header("set-cookie"),
        "__Secure-proofrun_session=",
        "; HttpOnly",
        "; SameSite=Lax",
        "; Secure",
        "; Path=/proofrun/"
    );
    assert_says!(Visitor::stranger(&conversation).get(&link).await.expect(404), "--new-setup-link");

    let as_operator = operator.cookie();
    operator.sign_in("grace").await;
    let members = conversation.admin("GET /members", Value::Null).await;
    assert_eq!(
        members["members"],
        json!([{ "login": "grace", "role": "administrator", "hasSignedIn": true }])
    );
    let stranger = Visitor::stranger(&conversation);
    let with = async |cookie: &str| {
        stranger.send(stranger.request("GET", "/runs").header("cookie", cookie), &[]).await.status
    };
    let as_grace = operator.cookie();
    assert_eq!((with(&as_operator).await, with(&as_grace).await), (303, 200));
    operator.post("/sign-out", &[]).await.expect(303);
    assert_eq!(with(&as_grace).await, 303);

    for is_wanted in [false, true] {
        conversation.kill_server().await;
        conversation.settings.push(("PROOFRUN_NEW_SETUP_LINK", is_wanted.to_string()));
        conversation.start_server().await;
        assert_eq!(conversation.setup_path.is_some(), is_wanted);
    }
    conversation.end().await;
}

#[tokio::test]
async fn a_sign_in_ends_only_in_the_browser_that_began_it_and_leads_on_to_the_page() {
    let conversation = Conversation::start().await;
    let (visitor, other) = (Visitor::stranger(&conversation), Visitor::stranger(&conversation));
    let asked = visitor.get("/runs?status=failed").await.location();
    let page = visitor.read(asked.trim_start_matches("/proofrun")).await;
    let start = format!("/sign-in/github{}", between(&page, "sign-in/github", "\""));
    let back = visitor.authorize(&start, WRITER).await;

    assert_says!(other.get(&back).await.expect(403), "did not begin in this browser");
    other.get("/sign-in/github").await.expect(303);
    other.get(&back).await.expect(403);
    assert_eq!(visitor.get(&back).await.location(), format!("{PUBLIC_URL}/runs?status=failed"));
    assert_says!(visitor.read("/runs").await, "Viewer of Default");
    conversation.end().await;
}

#[tokio::test]
async fn a_role_counts_at_once_and_someone_removed_does_not_come_back() {
    let conversation = Conversation::start().await;
    let (owner, viewer) =
        (administrator(&conversation).await, Visitor::signed_in(&conversation, READER).await);
    let member = format!("/settings/members/{READER}");
    viewer.get("/settings/secrets").await.expect(403);
    owner.post(&member, &[("role", "member")]).await.expect(303);
    viewer.read("/settings/secrets").await;

    owner.post(&member, &[("remove", "true")]).await.expect(303);
    viewer.sign_in(READER).await;
    assert_says!(viewer.get("/runs").await.expect(403), "You are in no workspace");
    conversation.end().await;
}

#[tokio::test]
async fn someone_in_two_workspaces_is_led_to_the_right_one_and_a_form_stays_with_its_own() {
    let mut conversation = Conversation::start().await;
    let owner = administrator(&conversation).await;
    let comment = conversation.ask("@proofrun test Signup on staging").await.body;
    owner
        .post("/settings/workspaces", &[("name", "Second"), ("administrator", WRITER)])
        .await
        .expect(303);
    let (page, in_first) = (owner.read("/runs").await, owner.token().await);
    let second = between(&page, "name=\"workspace\" value=\"", "\"");
    owner.post("/workspace", &[("workspace", second)]).await.expect(303);
    assert_says!(owner.read("/runs").await, "Administrator of Second", "No runs yet");
    assert_says!(owner.read("/settings/integrations").await, "In another workspace", "Move here");

    let evidence = owner.read(&format!("/runs/{}/", between(&comment, "/runs/", "/"))).await;
    let request = format!("/requests/{}", between(&evidence, "/requests/", "\""));
    owner.get(&request).await.expect(303);
    assert_says!(owner.read(&request).await, "Administrator of Default", ">Signup</a>");

    owner.post("/workspace", &[("workspace", second)]).await.expect(303);
    owner
        .send(
            owner.request("POST", "/credits/budget"),
            &[("monthlyBudget", "5"), ("token", &in_first)],
        )
        .await
        .expect(303);
    assert_eq!(conversation.admin("GET /credits", Value::Null).await["monthlyBudget"], 5.0);

    owner
        .post("/settings/workspaces", &[("name", "second"), ("administrator", "typo")])
        .await
        .expect(409);
    owner
        .post("/settings/workspaces", &[("name", "Third"), ("administrator", "typo")])
        .await
        .expect(303);
    owner.post(&format!("/settings/workspaces/{second}/delete"), &[]).await.expect(409);
    let others = owner.read("/settings").await.replace(&format!("workspaces/{second}"), "");
    let third = between(&others, "action=\"settings/workspaces/", "\"");
    owner.post(&format!("/settings/workspaces/{third}"), &[]).await.expect(303);
    assert_eq!(
        conversation.admin("GET /workspaces", Value::Null).await["workspaces"]
            .as_array()
            .unwrap()
            .len(),
        2
    );
    conversation.end().await;
}

#[tokio::test]
async fn a_sign_in_past_its_calls_gets_a_page_that_says_when_to_come_back() {
    let conversation = Conversation::start_with(&[("PROOFRUN_MAX_CALLS", "2")]).await;
    let operator = Visitor::stranger(&conversation);
    operator.get(conversation.setup_path.as_ref().unwrap()).await.expect(303);
    let token = operator.token().await;
    operator.read("/runs").await;
    let refused = operator.get("/runs").await;
    let wait = format!("Try again in {} s.", refused.header("retry-after"));
    assert_says!(refused.expect(429), "<h1>", &wait);
    operator.get("/runs/none/").await.expect(429);
    operator.send(operator.request("POST", "/sign-out"), &[("token", &token)]).await.expect(303);
    conversation.end().await;
}
