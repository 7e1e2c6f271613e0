use aws_lc_rs::hmac;
use axum::body::Bytes;
use axum::http::{HeaderMap, StatusCode};
use proofrun_fake_github::Delivery;
use serde_json::{Value, json};
use tokio::net::TcpListener;
use tokio::sync::mpsc;

use crate::support::{PATIENCE, World};

pub(crate) struct Inbox(mpsc::UnboundedReceiver<(HeaderMap, Bytes)>);

impl Inbox {
    /// Receives the world's webhooks and answers with `status`, or never.
    pub(crate) async fn open(world: &World, status: Option<StatusCode>) -> Self {
        let (sender, receiver) = mpsc::unbounded_channel();
        let receive = move |headers: HeaderMap, body: Bytes| async move {
            sender.send((headers, body)).ok();
            match status {
                Some(status) => status,
                None => std::future::pending().await,
            }
        };
        let listener = TcpListener::bind("127.0.0.1:0").await.unwrap();
        let url = format!("http://{}/hook", listener.local_addr().unwrap());
        let router = axum::Router::new().route("/hook", axum::routing::post(receive));
        tokio::spawn(axum::serve(listener, router).into_future());
        world.github.send_webhooks_to(url.parse().unwrap());
        Self(receiver)
    }

    async fn next_raw(&mut self) -> (HeaderMap, Bytes) {
        let received = tokio::time::timeout(PATIENCE, self.0.recv()).await;
        received.expect("a webhook").unwrap()
    }

    pub(crate) async fn next(&mut self, event: &str) -> Value {
        let (headers, body) = self.next_raw().await;
        assert_eq!(headers["x-github-event"], event);
        serde_json::from_slice(&body).unwrap()
    }
}

#[tokio::test]
async fn a_delivery_is_signed_and_can_be_sent_again() {
    let world = World::new().await;
    let unsent = world.pull.comment("ada", "Anyone?").await.unwrap();
    assert_eq!(unsent.status, None);

    let mut inbox = Inbox::open(&world, Some(StatusCode::ACCEPTED)).await;
    let delivery = world.pull.comment("ada", "Größe").await.unwrap();
    assert_eq!(delivery.status, Some(202));
    world.github.redeliver(&delivery).await.unwrap();
    let renamed = world.github.deliver_under_new_id(&delivery).await.unwrap();
    assert_ne!(renamed.guid, delivery.guid);

    let secret = world.github.app().webhook_secret;
    let key = hmac::Key::new(hmac::HMAC_SHA256, secret.as_bytes());
    for guid in [&delivery.guid, &delivery.guid, &renamed.guid] {
        let (headers, body) = inbox.next_raw().await;
        assert_eq!(headers["x-github-delivery"], guid);
        assert_eq!(body, delivery.body);
        let signature = format!("sha256={}", hex::encode(hmac::sign(&key, &body)));
        assert_eq!(headers["x-hub-signature-256"], signature);
    }

    let unsigned = Delivery { signature: String::new(), ..delivery };
    world.github.redeliver(&unsigned).await.unwrap();
    assert!(!inbox.next_raw().await.0.contains_key("x-hub-signature-256"));
}

#[tokio::test]
async fn a_failed_delivery_is_not_retried() {
    let world = World::new().await;
    let mut inbox = Inbox::open(&world, Some(StatusCode::BAD_GATEWAY)).await;
    assert_eq!(world.github.ping().await.unwrap().status, Some(502));
    world.pull.comment("ada", "Next").await.unwrap();
    inbox.next("ping").await;
    inbox.next("issue_comment").await;
}

#[tokio::test]
async fn comments_say_who_wrote_them_and_where() {
    let world = World::new().await;
    let mut inbox = Inbox::open(&world, Some(StatusCode::OK)).await;
    let issue = world.repo.open_issue("ada", "A bug", "Of no concern.").await.unwrap();
    assert_eq!(inbox.next("issues").await["issue"]["title"], "A bug");
    for (thread, login, kind, on_pull) in [
        (&world.pull, "ada", "User", true),
        (&world.pull, "ghost", "User", true),
        (&issue, "renovate[bot]", "Bot", false),
    ] {
        thread.comment(login, "Hello").await.unwrap();
        let payload = inbox.next("issue_comment").await;
        assert_eq!(payload["sender"]["login"], login);
        assert_eq!(payload["comment"]["user"]["type"], kind);
        assert_eq!(payload["issue"]["number"], thread.number());
        assert_eq!(payload["issue"]["pull_request"].is_object(), on_pull);
        assert!(payload["installation"]["id"].is_u64());
        assert!(!payload.to_string().contains(&world.head));
    }

    let id = issue.comments()[0].id;
    issue.edit_comment(id, "Goodbye").await.unwrap();
    let payload = inbox.next("issue_comment").await;
    assert_eq!(payload["action"], "edited");
    assert_eq!(payload["changes"]["body"]["from"], "Hello");
}

#[tokio::test]
async fn the_app_hears_of_its_own_comments_without_waiting_for_itself() {
    let world = World::new().await;
    let mut inbox = Inbox::open(&world, None).await;
    let quickly = std::time::Duration::from_secs(9);
    let posted = tokio::time::timeout(quickly, world.say("Queued")).await;
    assert_eq!(inbox.next("issue_comment").await["sender"]["type"], "Bot");

    let path = format!("/issues/comments/{}", posted.unwrap().json["id"]);
    world.patch(&path, json!({ "body": "Done" })).await;
    assert_eq!(inbox.next("issue_comment").await["action"], "edited");
}

#[tokio::test]
async fn pull_requests_announce_their_opening_and_each_push() {
    let world = World::new().await;
    let mut inbox = Inbox::open(&world, Some(StatusCode::OK)).await;
    let first = world.repo.commit("next", "One", &[]).await.unwrap();
    let opening = world.repo.open_pull_request("ada", "next", "Next", "");
    opening.await.unwrap();
    assert_eq!(inbox.next("pull_request").await["action"], "opened");

    let second = world.repo.commit("next", "Two", &[]).await.unwrap();
    let payload = inbox.next("pull_request").await;
    assert_eq!(payload["action"], "synchronize");
    assert_eq!(payload["before"], first);
    assert_eq!(payload["pull_request"]["head"]["sha"], second);
}
