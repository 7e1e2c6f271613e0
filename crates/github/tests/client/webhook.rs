use aws_lc_rs::hmac;
use proofrun_github::webhook::{
    Author, Comment, Event, Happening, Source, json_of, signature_is_valid,
};
use serde_json::{Value, json};

use crate::server::shop;

fn payload() -> Value {
    json!({
        "action": "created",
        "comment": { "id": 7, "body": "@proofrun test", "user": { "login": "ada", "type": "User" } },
        "issue": { "number": 3, "pull_request": { "merged_at": null } },
        "repository": { "id": 9, "name": "shop", "owner": { "login": "acme" } },
        "installation": { "id": 5 },
        "sender": { "login": "someone-else" },
    })
}

fn comment_in(payload: &Value) -> (Source, Comment) {
    match Event::parse("issue_comment", &payload.to_string()).unwrap() {
        Event::InRepository(source, Happening::Commented(comment)) => (source, comment),
        _ => panic!("no comment in {payload}"),
    }
}

#[test]
fn accepts_githubs_example_signature_and_nothing_near_it() {
    let (secret, body) = (b"It's a Secret to Everybody", b"Hello, World!");
    let header = "sha256=757107ea0eb2509fc211221cce984b8a37570b6d7586c22c46f4379c8b043e17";
    assert!(signature_is_valid(secret, body, header));

    assert!(!signature_is_valid(b"Another secret", body, header));
    assert!(!signature_is_valid(secret, b"Hello, World!\n", header));
    for wrong in
        ["", "sha256=", "sha256=zz", &header[7..], &header[..69], &header.replace("sha256", "sha1")]
    {
        assert!(!signature_is_valid(secret, body, wrong), "{wrong}");
    }
}

#[test]
fn an_empty_secret_validates_nothing() {
    let signature = hmac::sign(&hmac::Key::new(hmac::HMAC_SHA256, b""), b"{}");
    assert!(!signature_is_valid(b"", b"{}", &format!("sha256={}", hex::encode(signature))));
}

#[test]
fn takes_the_json_from_either_encoding() {
    const JSON: Option<&str> = Some("application/json");
    const FORM: Option<&str> = Some("Application/X-WWW-Form-Urlencoded; charset=utf-8");
    let json = r#"{"a":"é +"}"#;
    let form = b"x=1&payload=%7B%22a%22%3A%22%C3%A9+%2B%22%7D";

    for content_type in [JSON, FORM, None] {
        assert_eq!(json_of(content_type, json.as_bytes()).as_deref(), Some(json));
    }
    assert_eq!(json_of(FORM, form).as_deref(), Some(json));
    assert_eq!(json_of(JSON, form), None);
    for neither in [&b""[..], b"{", b"[]", b"\xff", b"payload=hello", b"other=%7B%7D"] {
        assert_eq!((json_of(JSON, neither), json_of(FORM, neither)), (None, None));
    }
}

#[test]
fn reads_a_comment_on_a_pull_request() {
    let expected = Comment {
        id: 7,
        body: "@proofrun test".to_owned(),
        author: Author::Person { login: "ada".to_owned() },
        number: 3,
        on_pull_request: true,
        created_at: None,
    };
    let (source, comment) = comment_in(&payload());
    assert_eq!((source.repository, source.installation, comment), (shop(), Some(5), expected));
}

#[test]
fn does_without_optional_fields() {
    let mut payload = payload();
    payload["issue"] = json!({ "number": 3 });
    payload["comment"]["body"] = Value::Null;
    payload.as_object_mut().unwrap().remove("installation");

    let (source, comment) = comment_in(&payload);
    assert_eq!(
        (comment.on_pull_request, comment.body.as_str(), source.installation),
        (false, "", None)
    );
}

#[test]
fn bots_and_deleted_users_are_not_people() {
    for (user, author) in [
        (json!({ "login": "Copilot", "type": "Bot" }), Author::Bot),
        (json!({ "login": "proofrun[bot]" }), Author::Bot),
        (json!({ "login": "ghost", "type": "User" }), Author::Deleted),
        (Value::Null, Author::Deleted),
    ] {
        let mut payload = payload();
        payload["comment"]["user"] = user;
        assert_eq!(comment_in(&payload).1.author, author);
    }
}

#[test]
fn only_a_new_comment_is_read() {
    for (event, json) in [
        ("issue_comment", r#"{"action":"edited"}"#),
        ("issue_comment", r#"{"action":"deleted"}"#),
        ("ping", r#"{"zen":"Keep it simple."}"#),
        ("not_invented_yet", r#"{"action":{"id":1}}"#),
        ("discussion_comment", &payload().to_string()),
    ] {
        assert_eq!(Event::parse(event, json).unwrap(), Event::Other);
    }
    assert!(Event::parse("issue_comment", r#"{"action":"created"}"#).is_err());
}
