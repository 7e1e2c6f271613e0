use proofrun_assurance::{Call, Checked, Contract};
use serde_json::{Value, json};
use url::Url;

const JSON: Option<&str> = Some("application/json");

const SHOP: &str = r##"
openapi: 3.0
paths:
  x-note: { get: {} }
  /orders:
    post:
      requestBody: { $ref: "#/components/requestBodies/Order" }
      responses:
        201: { $ref: "#/components/responses/Order" }
        4XX: { content: { application/*+json: { schema: { required: [title] } } } }
        default: { description: Anything else }
  /orders/{id}:
    get: &read
      responses:
        200: { $ref: "#/components/responses/Order" }
    delete: { responses: { 204: { description: Gone } } }
  /orders/latest: { get: *read }
  /café: { $ref: "#/paths/~1orders~1%7Bid%7D", put: { <<: *read } }
  /files/{name}: { get: { responses: { 200: { content: { text/*: {} } } } } }
  /files/{name}.json: { get: *read }
  /any: { get: { responses: { 200: { content: { "*/*": { schema: { type: object } } } } } } }
components:
  requestBodies:
    Order: { required: true, content: &order { application/json: { schema: { $ref: "#/components/schemas/Order" } } } }
  responses:
    Order: { content: *order }
  schemas:
    Order:
      example: { $ref: not-a-reference }
      allOf:
        - required: [id, card]
        - properties:
            id: { type: integer, readOnly: true }
            card: { type: string, writeOnly: true }
            country: { enum: [NO, SE] }
"##;

fn target() -> Url {
    "http://app.test/".parse().unwrap()
}

fn contract(text: &str) -> Contract {
    Contract::parse(text.as_bytes(), &target()).unwrap()
}

/// `line` is a method and a URL.
fn check(contract: &Contract, line: &str, rest: Call) -> Option<Checked> {
    let (method, url) = line.split_once(' ').unwrap();
    contract.check(&Call { method, url: &target().join(url).unwrap(), ..rest })
}

fn call(url: &Url) -> Call<'_> {
    Call {
        method: "GET",
        url,
        deliberate: false,
        request_type: None,
        request_body: None,
        status: 200,
        response_type: None,
        response_body: None,
    }
}

/// The operation, or else the violation, or else "ignored".
fn route(contract: &Contract, line: &str, deliberate: bool) -> String {
    check(contract, line, Call { deliberate, ..call(&target()) })
        .map_or("ignored".into(), |found| found.operation.unwrap_or(found.violations.join(" ")))
}

/// An empty `expected` means no violation, and any other means exactly one, with those words.
#[track_caller]
fn expect(checked: Option<Checked>, expected: &str, case: &str) {
    let found = checked.unwrap().violations;
    assert_eq!(found.len(), usize::from(!expected.is_empty()), "{case}: {found:?}");
    assert!(found.concat().contains(expected), "{case}: {found:?}");
    assert!(!found.concat().contains("hunter2"), "{case}: {found:?}");
}

fn against(version: &str, schema: &Value, body: &Value) -> Option<Checked> {
    let content = json!({ "application/json": { "schema": schema } });
    let document = json!({
        "openapi": version,
        "paths": { "/": { "get": { "responses": { "200": { "content": content } } } } },
        "components": { "schemas": {
            "Text": { "$anchor": "text", "type": "string" },
            "Tree": { "type": "object", "properties": { "kids": { "items": named("Tree") } } },
            "Loop": { "type": "object", "allOf": [named("Loop")] },
            "Own": { "$id": "urn:own", "$ref": "#/$defs/n", "$defs": { "n": { "type": "number" } } },
        } },
    });
    let (url, body) = (target(), body.to_string());
    let call = Call { response_type: JSON, response_body: Some(body.as_bytes()), ..call(&url) };
    contract(&document.to_string()).check(&call)
}

fn named(name: &str) -> Value {
    json!({ "$ref": format!("#/components/schemas/{name}") })
}

#[test]
fn lists_operations_however_the_file_was_saved() {
    fn shareable(_: &(impl Send + Sync)) {}
    let shop = contract(&format!("\u{feff}{}", SHOP.replace('\n', "\r\n")));
    shareable(&shop);
    assert_eq!(shop.operations().len(), 10);
    assert_eq!(shop.operations()[..4], ["GET /any", "GET /café", "PUT /café", "DELETE /café"]);
}

#[test]
fn refuses_unusable_documents() {
    let with = |item: &str| format!("openapi: 3.1.0\npaths: {{ /a: {item} }}").into_bytes();
    for (bytes, expected) in [
        (vec![0xff, 0xfe], "not UTF-8"),
        (vec![b' '; (20 << 20) + 1], "over 20 MiB"),
        (b"".to_vec(), "no `openapi` version"),
        (b"<html></html>".to_vec(), "no `openapi` version"),
        (b"a: [".to_vec(), "not valid YAML or JSON"),
        (b"swagger: '2.0'".to_vec(), "Swagger 2"),
        (b"openapi: 3.10.0".to_vec(), "3.10.0 is not supported"),
        (with("{}"), "no paths"),
        (with("{ $ref: 'a.yaml#/b' }"), "another file"),
        (with("{ get: { responses: { default: { $ref: '#/b' } } } }"), "points to nothing"),
        (with("{ $ref: '#/paths/~1a' }"), "only to more references"),
    ] {
        let error = Contract::parse(&bytes, &target()).unwrap_err().to_string();
        assert!(error.contains(expected) && !error.contains('\n'), "{expected}: {error}");
    }
}

#[test]
fn finds_the_operation() {
    let shop = contract(SHOP);
    for (line, expected) in [
        ("get /orders/7/?a=b", "GET /orders/{id}"),
        ("HEAD /orders/a%2Fb", "GET /orders/{id}"),
        ("GET /orders/latest", "GET /orders/latest"),
        ("PUT /caf%C3%A9", "PUT /café"),
        ("GET /files/a.b.json", "GET /files/{name}.json"),
        ("GET /files/.json", "GET /files/{name}"),
        ("GET /orders", "GET is not documented for /orders; the document lists POST."),
        ("GET /orders/7/x?key=hunter2", "The path /orders/7/x is not documented."),
        ("OPTIONS /orders", "ignored"),
        ("GET /i18n/en.json", "ignored"),
        ("GET http://other.test/orders/7", "ignored"),
    ] {
        assert_eq!(route(&shop, line, false), expected, "{line}");
    }
    assert!(route(&shop, "DELETE /orders/latest", false).contains("not documented"));
    assert!(route(&shop, "GET /i18n/en.json", true).contains("not documented"));
}

#[test]
fn follows_servers() {
    let api = contract(
        "
openapi: 3.1.0
servers:
  - url: https://api.test:{port}/{version}/
    variables: { port: { default: 8443 }, version: { default: v1 } }
  - url: https://<your host>/own
paths:
  /a: { get: {}, post: { servers: [{ url: /upload }] } }
  /b: { servers: [{ url: 'https://b.test' }], get: {} }
",
    );
    for (line, deliberate, expected) in [
        ("GET /v1/a", false, "GET /a"),
        ("GET /own/a", false, "GET /a"),
        ("GET https://api.test:8443/v1/a", false, "GET /a"),
        ("GET https://api.test/v1/a", true, "ignored"),
        ("GET /v10/a", false, "ignored"),
        ("GET /v1/z", false, "The path /v1/z is not documented."),
        ("GET /a", false, "ignored"),
        ("GET /a", true, "The path /a is not documented."),
        ("POST /upload/a", false, "POST /a"),
        ("POST /v1/a", false, "POST is not documented for /a; the document lists GET."),
        ("GET https://b.test/b", false, "GET /b"),
        ("GET https://b.test/logo.svg", false, "ignored"),
    ] {
        assert_eq!(route(&api, line, deliberate), expected, "{line}");
    }
}

#[test]
fn judges_responses() {
    let (shop, url) = (contract(SHOP), target());
    let (html, problem) = (Some("text/html"), Some("application/problem+json"));
    for (line, status, response_type, body, expected) in [
        ("GET /orders/1", 200, Some("Application/JSON; charset=utf-8"), Some(r#"{"id":1}"#), ""),
        ("GET /orders/1", 200, JSON, Some(r#"{"id":1,"country":"NO"}"#), ""),
        ("GET /orders/1", 200, JSON, Some("{}"), "`$.id` is required"),
        ("GET /orders/1", 200, JSON, Some("hunter2"), "not valid JSON"),
        ("GET /orders/1", 200, JSON, Some(""), "has no body"),
        ("GET /orders/1", 200, None, Some("{}"), "has no content type"),
        ("GET /orders/1", 200, html, None, "is text/html"),
        ("GET /orders/1", 200, JSON, None, ""),
        ("GET /orders/1", 304, None, Some(""), ""),
        ("GET /orders/1", 500, None, None, "Status 500 is not documented"),
        ("HEAD /orders/1", 200, JSON, Some(""), ""),
        ("DELETE /orders/1", 204, None, Some(""), ""),
        ("POST /orders", 422, problem, Some("{}"), "`$.title` is required"),
        ("POST /orders", 500, html, Some("Sorry"), ""),
        ("GET /files/a", 200, Some("text/csv"), Some(""), ""),
        ("GET /any", 200, JSON, Some("[]"), "`$` is an array"),
        ("GET /any", 200, html, Some("<p>"), "is text/html"),
    ] {
        let response_body = body.map(str::as_bytes);
        let call = Call { status, response_type, response_body, ..call(&url) };
        expect(check(&shop, line, call), expected, &format!("{line} {status} {body:?}"));
    }
}

#[test]
fn judges_only_accepted_requests() {
    let (shop, url) = (contract(SHOP), target());
    for (status, request_type, body, expected) in [
        (201, JSON, r#"{"card":"hunter2"}"#, ""),
        (201, JSON, "{}", "In the accepted request, `$.card` is required but missing."),
        (201, None, "", "has no body"),
        (201, Some("text/plain"), "{}", "is text/plain"),
        (422, JSON, "{", ""),
    ] {
        let call = Call { status, request_type, request_body: Some(body.as_bytes()), ..call(&url) };
        expect(check(&shop, "POST /orders", call), expected, body);
    }
}

#[test]
fn judges_bodies_by_the_documents_dialect() {
    let text = "#/components/schemas/Text";
    let old = json!([
        [{ "type": "string" }, null, "`$` is null but should be of type string"],
        [{ "type": "string", "nullable": true, "enum": ["a"] }, null, ""],
        [{ "type": "string", "nullable": true, "enum": ["a"] }, "hunter2", "`enum`"],
        [{ "nullable": true, "allOf": [named("Text")] }, null, ""],
        [{ "nullable": true, "$ref": text }, null, ""],
        [{ "nullable": true, "$ref": text }, 1, "is a number"],
        [{ "$ref": text, "maxLength": 1 }, "hunter2", ""],
        [{ "minimum": 1, "exclusiveMinimum": true }, 1, "greater than 1"],
        [{ "minimum": 1, "exclusiveMinimum": false }, 1, ""],
        [{ "format": "email" }, "hunter2", ""],
        [{ "pattern": "^a" }, "hunter2", "pattern `^a`"],
        [{ "pattern": "(" }, "a", "cannot be compiled"],
        [{ "type": "text" }, "a", "cannot be compiled"],
        [{ "properties": { "nullable": named("Text") } }, { "nullable": 1 }, "`$.nullable`"],
        [{ "additionalProperties": named("Text") }, { "0": 1 }, "`$[\"0\"]`"],
        [{ "properties": { "a": {} }, "additionalProperties": false }, { "b": "hunter2" }, "`$.b`"],
        [{ "additionalProperties": false }, { "b": "hunter2" }, "`$.b`"],
        [named("Tree"), { "kids": [{ "kids": ["hunter2"] }] }, "`$.kids[0].kids[0]` is a string"],
        [named("Loop"), {}, ""],
    ]);
    let new = json!([
        [{ "type": ["string", "null"] }, null, ""],
        [{ "type": "string", "nullable": true }, null, "is null"],
        [{ "$ref": text, "maxLength": 1 }, "hunter2", "`maxLength`"],
        [{ "$ref": "#text" }, 1, "type string"],
        [{ "$ref": "urn:own" }, "hunter2", "type number"],
        [{ "prefixItems": [{ "const": 1 }] }, ["hunter2"], "`$[0]`"],
        [{ "prefixItems": [true], "unevaluatedItems": false }, [1, "hunter2"], "unevaluatedItems"],
        [{ "anyOf": [named("Tree"), { "type": "null" }] }, { "kids": [1] }, "`$.kids[0]`"],
        [{ "anyOf": [named("Tree"), { "type": "null" }] }, "hunter2", "one of object, null"],
        [{ "oneOf": [{ "required": ["a"] }, { "required": ["b"] }] }, {}, "closest, `$.a`"],
        [{ "oneOf": [{}, {}] }, "hunter2", "more than one"],
        [{ "$dynamicRef": "#a" }, 1, "cannot be compiled"],
        [false, "hunter2", "not allowed"],
    ]);
    for (version, cases) in [("3.0.3", old), ("3.1.0", new)] {
        for case in cases.as_array().unwrap() {
            let checked = against(version, &case[0], &case[1]);
            expect(checked, case[2].as_str().unwrap(), &case.to_string());
        }
    }
}

#[test]
fn caps_the_violations_and_says_so() {
    let checked = against("3.1.0", &json!({ "items": named("Text") }), &json!(vec![1; 500]));
    let violations = checked.unwrap().violations;
    assert_eq!(violations.len(), 10);
    assert!(violations[9].contains("more violations"));
}
