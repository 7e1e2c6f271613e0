//! Someone with cookies, who reads pages and sends forms.

use std::collections::BTreeMap;
use std::sync::Mutex;

use reqwest::header::HeaderMap;
use reqwest::{Client, RequestBuilder};

use super::between;
use crate::conversation::Conversation;

pub(super) struct Visitor {
    client: Client,
    server_url: String,
    public_url: String,
    cookies: Mutex<BTreeMap<String, String>>,
}

#[derive(Debug)]
pub(super) struct Answer {
    pub status: u16,
    pub headers: HeaderMap,
    pub text: String,
}

impl Visitor {
    pub(super) fn stranger(conversation: &Conversation) -> Self {
        Self::of(&conversation.server_url, conversation.public_url())
    }

    pub(super) fn of(server_url: &str, public_url: &str) -> Self {
        let client = Client::builder()
            .no_proxy()
            .redirect(reqwest::redirect::Policy::none())
            .build()
            .unwrap();
        Self {
            client,
            server_url: server_url.to_owned(),
            public_url: public_url.to_owned(),
            cookies: Mutex::default(),
        }
    }

    pub(super) async fn signed_in(conversation: &Conversation, login: &str) -> Self {
        let visitor = Self::stranger(conversation);
        visitor.sign_in(login).await;
        visitor
    }

    pub(super) async fn sign_in(&self, login: &str) {
        self.get(&self.authorize("/sign-in/github", login).await).await.expect(303);
    }

    /// Goes through GitHub's page, and gives the path that it leads back to.
    pub(super) async fn authorize(&self, start: &str, login: &str) -> String {
        let on_github = self.get(start).await.location();
        let back = self.send(self.client.post(on_github), &[("answer", login)]).await.location();
        back.strip_prefix(&self.public_url).unwrap().to_owned()
    }

    pub(super) fn cookie(&self) -> String {
        let cookies = self.cookies.lock().unwrap();
        cookies.iter().map(|(name, value)| format!("{name}={value}")).collect::<Vec<_>>().join("; ")
    }

    pub(super) fn request(&self, method: &str, path: &str) -> RequestBuilder {
        let path = path.strip_prefix(&self.public_url).unwrap_or(path);
        self.client
            .request(method.parse().unwrap(), format!("{}{path}", self.server_url))
            .header("cookie", self.cookie())
    }

    pub(super) async fn get(&self, path: &str) -> Answer {
        self.send(self.request("GET", path), &[]).await
    }

    pub(super) async fn read(&self, path: &str) -> String {
        self.get(path).await.expect(200)
    }

    /// That of their own forms. A stranger has none.
    pub(super) async fn token(&self) -> String {
        let page = self.get("/settings").await;
        if page.status == 303 {
            String::new()
        } else {
            between(&page.text, "name=\"token\" value=\"", "\"").to_owned()
        }
    }

    pub(super) async fn post(&self, path: &str, fields: &[(&str, &str)]) -> Answer {
        let token = self.token().await;
        self.send(self.request("POST", path), &[fields, &[("token", &token)]].concat()).await
    }

    pub(super) async fn send(
        &self,
        mut request: RequestBuilder,
        fields: &[(&str, &str)],
    ) -> Answer {
        if !fields.is_empty() {
            let body =
                url::form_urlencoded::Serializer::new(String::new()).extend_pairs(fields).finish();
            request =
                request.header("content-type", "application/x-www-form-urlencoded").body(body);
        }
        let response = request.send().await.unwrap();
        let is_ours = response.url().as_str().starts_with(&self.server_url);
        for line in response.headers().get_all("set-cookie").iter().filter(|_| is_ours) {
            let (name, value) =
                line.to_str().unwrap().split(';').next().unwrap().split_once('=').unwrap();
            let mut cookies = self.cookies.lock().unwrap();
            cookies.insert(name.to_owned(), value.to_owned());
            cookies.retain(|_, value| !value.is_empty());
        }
        let (status, headers) = (response.status().as_u16(), response.headers().clone());
        Answer { status, headers, text: response.text().await.unwrap().replace("&#39;", "'") }
    }
}

impl Answer {
    #[track_caller]
    pub(super) fn expect(self, status: u16) -> String {
        assert_eq!(self.status, status, "{}", self.text);
        self.text
    }

    #[track_caller]
    pub(super) fn location(&self) -> String {
        assert_eq!(self.status, 303, "{}", self.text);
        self.header("location").to_owned()
    }

    pub(super) fn header(&self, name: &str) -> &str {
        self.headers.get(name).map_or("", |value| value.to_str().unwrap())
    }
}
