use std::time::Duration;

use proofrun_fake_github::{Call, Fault};

use crate::support::{PATIENCE, World};

#[tokio::test]
async fn faults_strike_once_each_in_order() {
    let world = World::new().await;
    let limited = Fault::RateLimited { retry_after_seconds: 7 };
    for fault in [Fault::Status(503), limited, Fault::StatusAfterWrite(502)] {
        world.github.fail_next("POST", "/comments", fault);
    }
    assert_eq!(world.get("/issues/1/comments?page=1").await.status, 200);
    let expected = Call {
        method: "GET".into(),
        path: "/repos/acme/shop/issues/1/comments".into(),
        status: 200,
    };
    assert_eq!(world.github.calls().pop(), Some(expected));

    assert_eq!(world.say("Lost").await.status, 503);
    assert_eq!(world.say("Limited").await.header("retry-after"), "7");
    assert_eq!(world.say("Landed").await.status, 502);
    assert_eq!(world.say("Fine").await.status, 201);
    let comments = world.pull.comments();
    let bodies: Vec<_> = comments.iter().map(|comment| &comment.body).collect();
    assert_eq!(bodies, ["Landed", "Fine"]);
}

#[tokio::test]
async fn waiting_ends_with_a_change_or_names_what_never_came() {
    let world = World::new().await;
    let probe = || world.pull.comments().pop();
    let short = Duration::from_millis(10);
    let error = world.github.wait_until("a reply", short, probe).await;
    assert!(error.unwrap_err().to_string().contains("a reply"));

    let started = std::time::Instant::now();
    let waiting = world.github.wait_until("a reply", PATIENCE, probe);
    let (comment, _) = tokio::join!(waiting, world.say("Here"));
    assert_eq!(comment.unwrap().body, "Here");
    assert!(started.elapsed() < PATIENCE);
}

#[tokio::test]
async fn dropping_the_stand_in_stops_it_and_removes_its_repositories() {
    let world = World::new().await;
    let (repo, http, url) = (world.repo.clone(), world.http.clone(), world.pull.url());
    drop(world);
    let stopped = async { while http.get(url.clone()).send().await.is_ok() {} };
    tokio::time::timeout(PATIENCE, stopped).await.unwrap();
    let error = repo.commit("main", "Late", &[]).await.unwrap_err();
    assert!(error.to_string().contains("not a git repository"), "{error}");
}
