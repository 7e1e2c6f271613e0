use std::time::Duration;

use jsonwebtoken::{Algorithm, EncodingKey, Header};
use proofrun_fake_github::{FakeGitHub, Options, Repository, Thread};
use reqwest::header::HeaderMap;
use reqwest::{Client, Method, RequestBuilder};
use serde_json::{Value, json};

pub(crate) const PATIENCE: Duration = Duration::from_secs(30);
pub(crate) const REPO: &str = "/repos/acme/shop";

/// A stand-in with one repository, one pull request by `ada`, and a token for them.
/// Dropping it fails the test on any violation that was not expected.
pub(crate) struct World {
    pub(crate) github: FakeGitHub,
    pub(crate) repo: Repository,
    pub(crate) pull: Thread,
    pub(crate) head: String,
    pub(crate) token: String,
    pub(crate) http: Client,
    violations_seen: usize,
}

pub(crate) struct Answer {
    pub(crate) status: u16,
    pub(crate) headers: HeaderMap,
    pub(crate) text: String,
    pub(crate) json: Value,
}

impl World {
    pub(crate) async fn new() -> Self {
        let options = Options { check_schemas: true };
        let github = FakeGitHub::start(options).await.unwrap();
        let files = [("README.md", "# Shop\n"), ("src/cart.js", "one\ntwo\n")];
        let repo = github.create_repository("acme/shop", &files).await.unwrap();
        let change = [("src/cart.js", Some("one\nthree\n"))];
        let head = repo.commit("fix/cart", "Count", &change).await.unwrap();
        let pull = repo.open_pull_request("ada", "fix/cart", "Fix the cart", "It **adds** up.");
        let pull = pull.await.unwrap();
        let http = Client::builder().no_proxy().tls_certs_only([]);
        let mut world = Self {
            github,
            repo,
            pull,
            head,
            token: String::new(),
            http: http.build().unwrap(),
            violations_seen: 0,
        };
        world.use_token(json!({})).await;
        world
    }

    pub(crate) fn sign(&self, claims: &Value) -> String {
        sign_with(&self.github.app().private_key_pem, claims)
    }

    pub(crate) fn claims(&self) -> Value {
        let now = chrono::Utc::now().timestamp();
        json!({ "iat": now - 60, "exp": now + 540, "iss": self.github.app().id.to_string() })
    }

    /// A request with the right headers and no credential.
    pub(crate) fn request(&self, method: Method, path: &str) -> RequestBuilder {
        self.http
            .request(method, format!("{}{path}", self.github.api_url()))
            .header("User-Agent", "tests")
            .header("X-GitHub-Api-Version", "2022-11-28")
    }

    pub(crate) fn as_app(&self, method: Method, path: &str) -> RequestBuilder {
        let jwt = self.sign(&self.claims());
        self.request(method, path).bearer_auth(jwt)
    }

    /// `path` is below the repository.
    pub(crate) fn in_repo(&self, method: Method, path: &str) -> RequestBuilder {
        let path = format!("{REPO}{path}");
        self.request(method, &path).bearer_auth(&self.token)
    }

    pub(crate) async fn ask_for_token(&self, narrowing: Value) -> Answer {
        let installation = send(self.as_app(Method::GET, &format!("{REPO}/installation"))).await;
        let id = &installation.json["id"];
        let path = format!("/app/installations/{id}/access_tokens");
        send(self.as_app(Method::POST, &path).json(&narrowing)).await
    }

    pub(crate) async fn use_token(&mut self, narrowing: Value) {
        let answer = self.ask_for_token(narrowing).await;
        assert_eq!(answer.status, 201, "{}", answer.text);
        self.token = answer.json["token"].as_str().unwrap().into();
    }

    pub(crate) async fn get(&self, path: &str) -> Answer {
        send(self.in_repo(Method::GET, path)).await
    }

    pub(crate) async fn post(&self, path: &str, body: Value) -> Answer {
        send(self.in_repo(Method::POST, path).json(&body)).await
    }

    pub(crate) async fn patch(&self, path: &str, body: Value) -> Answer {
        send(self.in_repo(Method::PATCH, path).json(&body)).await
    }

    pub(crate) async fn say(&self, body: &str) -> Answer {
        self.post("/issues/1/comments", json!({ "body": body })).await
    }

    /// The call got `status`, and left a violation with these words.
    #[track_caller]
    pub(crate) fn expect_violation(&mut self, answer: &Answer, status: u16, words: &str) {
        let violations = self.github.violations().split_off(self.violations_seen);
        self.violations_seen += violations.len();
        assert_eq!(answer.status, status, "{words}: {}", answer.text);
        assert!(
            violations.iter().any(|it| it.contains(words)),
            "no violation says `{words}`: {violations:#?}"
        );
        let own_mistake = violations.iter().find(|it| it.contains("the reply does"));
        assert_eq!(own_mistake, None);
    }
}

impl Drop for World {
    fn drop(&mut self) {
        let unexpected = &self.github.violations()[self.violations_seen..];
        if !std::thread::panicking() {
            assert!(unexpected.is_empty(), "{unexpected:#?}");
        }
    }
}

impl Answer {
    pub(crate) fn header(&self, name: &str) -> &str {
        self.headers[name].to_str().unwrap()
    }
}

pub(crate) fn sign_with(pem: &str, claims: &Value) -> String {
    let key = EncodingKey::from_rsa_pem(pem.as_bytes()).unwrap();
    jsonwebtoken::encode(&Header::new(Algorithm::RS256), claims, &key).unwrap()
}

pub(crate) async fn send(request: RequestBuilder) -> Answer {
    let response = request.send().await.unwrap();
    let (status, headers) = (response.status().as_u16(), response.headers().clone());
    let text = response.text().await.unwrap();
    Answer { status, headers, json: serde_json::from_str(&text).unwrap_or_default(), text }
}

/// One field of every object in a list.
pub(crate) fn column(list: &Value, field: &str) -> Value {
    let items = list.as_array().expect("a list");
    items.iter().map(|item| item[field].clone()).collect()
}

/// The object with some fields replaced.
pub(crate) fn with(mut object: Value, changes: Value) -> Value {
    for (name, value) in changes.as_object().unwrap() {
        object[name] = value.clone();
    }
    object
}
