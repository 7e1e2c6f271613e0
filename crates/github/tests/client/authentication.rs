use aws_lc_rs::signature::{KeyPair, RSA_PKCS1_2048_8192_SHA256, UnparsedPublicKey};
use base64::prelude::{BASE64_URL_SAFE_NO_PAD, Engine};
use chrono::Utc;
use proofrun_github::{App, Error, KeyError, RepositoryRef};
use serde_json::{Value, json};
use tokio::task::JoinSet;

use crate::server::*;

const POST_COMMENT: &str = "POST /repos/acme/shop/issues/1/comments";

fn tokens_used(server: &Server) -> Vec<String> {
    server.received(POST_COMMENT).iter().map(|request| request.bearer().to_owned()).collect()
}

#[tokio::test]
async fn signs_a_jwt_with_a_key_in_any_usual_form() {
    // In PKCS#8, a 2048-bit key's PKCS#1 form follows a header of 26 bytes.
    let pkcs1 = pem("RSA PRIVATE KEY", &pkcs8()[26..]);
    for key in [
        pem("PRIVATE KEY", &pkcs8()),
        pkcs1.replace('\n', "\r\n"),
        pkcs1.replace('\n', "\\n"),
        pkcs1,
    ] {
        let server = Server::start().await;
        let app = App::new("Iv1.abc\n", key.as_bytes(), server.origin.parse().unwrap()).unwrap();
        let before = Utc::now().timestamp();
        app.identity().await.unwrap();
        let after = Utc::now().timestamp();

        let request = &server.received("GET /app")[0];
        let decode = |part| BASE64_URL_SAFE_NO_PAD.decode(part).unwrap();
        let (signed, signature) = request.bearer().rsplit_once('.').unwrap();
        UnparsedPublicKey::new(&RSA_PKCS1_2048_8192_SHA256, KEY.public_key())
            .verify(signed.as_bytes(), &decode(signature))
            .unwrap();
        let claims: Value =
            serde_json::from_slice(&decode(signed.split_once('.').unwrap().1)).unwrap();
        assert_eq!(claims["iss"], "Iv1.abc");
        assert!((before..=after).contains(&(claims["iat"].as_i64().unwrap() + 60)));
        assert!((before..=after).contains(&(claims["exp"].as_i64().unwrap() - 540)));
    }
}

#[test]
fn bad_settings_fail_at_once() {
    let error =
        |id, key: &str, url: &str| App::new(id, key.as_bytes(), url.parse().unwrap()).unwrap_err();
    let good = pem("PRIVATE KEY", &pkcs8());
    let public = pem("RSA PUBLIC KEY", KEY.public_key().as_ref());
    let cut_short = pem("PRIVATE KEY", &pkcs8()[..600]);

    for key in ["", "/etc/proofrun/key.pem", &public, &cut_short] {
        assert_eq!(error("77", key, "http://localhost"), KeyError::NotRsaPrivateKey);
    }
    assert_eq!(error(" ", &good, "http://localhost"), KeyError::NoAppId);
    assert_eq!(error("77", &good, "localhost:8080"), KeyError::InvalidApiUrl);
}

#[tokio::test]
async fn remembers_its_identity_but_not_a_failure() {
    let server = Server::start().await;
    server.on("GET /app", [refusal(401, "Bad JWT"), ok(json!({ "id": 3, "slug": "qa" }))]);
    let app = server.app();

    assert!(matches!(app.identity().await, Err(Error::Unauthorized { .. })));
    assert_eq!(app.identity().await.unwrap().id, 3);
    assert_eq!(app.clone().identity().await.unwrap().slug, "qa");
    assert_eq!(server.received("GET /app").len(), 2);
}

#[tokio::test]
async fn finds_a_repositorys_installation() {
    let server = Server::start().await;
    server.on("GET /repos/acme/shop/installation", [ok(json!({ "id": 5 }))]);
    assert_eq!(server.app().installation_of("acme", "shop").await, Ok(5));
}

#[tokio::test]
async fn callers_share_one_token_for_each_repository() {
    let server = Server::start().await;
    server.on(POST_COMMENT, [created(1)]);
    let app = server.app();

    for id in [9, 10, 9] {
        let mut calls = JoinSet::new();
        for _ in 0..5 {
            let repository = app.repository(5, RepositoryRef { id, ..shop() });
            calls.spawn(async move { repository.create_comment(1, "Hi").await.unwrap() });
        }
        calls.join_all().await;
    }
    let asked_for: Vec<_> = server.received(MINT).into_iter().map(|mint| mint.body).collect();
    assert_eq!(asked_for, [json!({ "repository_ids": [9] }), json!({ "repository_ids": [10] })]);
}

#[tokio::test]
async fn replaces_a_token_that_is_about_to_expire() {
    let server = Server::start().await;
    server.on(MINT, [token("ghs_old", 2), token("ghs_new", 60), token("ghs_spare", 60)]);
    server.on(POST_COMMENT, [created(1)]);
    let repository = server.repository();

    for _ in 0..3 {
        repository.create_comment(1, "Hi").await.unwrap();
    }
    assert_eq!(tokens_used(&server), ["ghs_old", "ghs_new", "ghs_new"]);
}

#[tokio::test]
async fn mints_anew_once_after_a_401() {
    let server = Server::start().await;
    let rejected = || refusal(401, "Bad credentials");
    server.on(MINT, [token("ghs_a", 60), token("ghs_b", 60), token("ghs_c", 60)]);
    server.on(POST_COMMENT, [rejected(), created(1), rejected()]);
    let repository = server.repository();

    assert_eq!(repository.create_comment(1, "Hi").await, Ok(1));
    let error = repository.create_comment(1, "Hi").await.unwrap_err();
    assert!(matches!(error, Error::Unauthorized { .. }));
    assert_eq!(tokens_used(&server), ["ghs_a", "ghs_b", "ghs_b", "ghs_c"]);
    assert!(!format!("{error} {error:?} {repository:?}").contains("ghs_"));
}

#[tokio::test]
async fn a_missing_installation_is_not_taken_for_the_calls_own_answer() {
    for status in [404, 422] {
        let server = Server::start().await;
        server.on(MINT, [refusal(status, "No")]);

        let error = server.repository().can_write("ada").await.unwrap_err();
        assert!(error.to_string().contains("not installed on this repository"), "{error}");
    }
}
