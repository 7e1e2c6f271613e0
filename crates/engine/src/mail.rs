//! The mail that an attempt's own address receives, read from Mailpit.

use std::time::Duration;

use linkify::{LinkFinder, LinkKind};
use proofrun_spec::list;
use serde_json::Value;
use tokio::time::{Instant, sleep};
use url::Url;

use crate::http::Http;
use crate::player::Stop;
use crate::view::{Edges, LetterCase, Wanted, quote};

const DEFAULT_LIMIT: Duration = Duration::from_secs(5);
const POLL_EVERY: Duration = Duration::from_millis(100);
/// How long a newer email is waited for, where one that has been read would do.
const RESEND_PATIENCE: Duration = Duration::from_secs(2);

pub(crate) struct Mailbox<'a> {
    http: &'a Http,
    server: Option<&'a Url>,
    address: String,
    /// Their ids, with the latest last.
    opened: Vec<String>,
}

pub(crate) struct Email {
    html: String,
    text: String,
    subject: String,
}

impl<'a> Mailbox<'a> {
    pub(crate) fn new(http: &'a Http, server: Option<&'a Url>, address: String) -> Self {
        Self { http, server, address, opened: Vec::new() }
    }

    /// Waits for the newest email with this subject.
    pub(crate) async fn open(
        &mut self,
        subject: &str,
        limit: Option<Duration>,
    ) -> Result<Email, Stop> {
        let id = self.wait_for(Some(subject), limit).await?;
        self.opened.push(id.clone());
        self.read(&id).await
    }

    /// From the email that was opened last, or else from the newest.
    pub(crate) async fn code(&self, limit: Option<Duration>) -> Result<String, Stop> {
        let id = match self.opened.last() {
            Some(id) => id.clone(),
            None => self.wait_for(None, limit).await?,
        };
        let Email { text, subject, .. } = self.read(&id).await?;
        match &codes_in(&format!("{subject}\n{text}"))[..] {
            [code] => Ok(code.clone()),
            [] => Err(Stop::Failed(format!(
                "The email {} holds no code of 4 to 8 digits or capitals. Open it, and remember the text of the element.",
                quote(&subject)
            ))),
            codes => Err(Stop::Failed(format!(
                "The email {} has {} things that could be the code. Open it, and remember the text of the right element.",
                quote(&subject),
                codes.len()
            ))),
        }
    }

    async fn wait_for(
        &self,
        subject: Option<&str>,
        limit: Option<Duration>,
    ) -> Result<String, Stop> {
        let (start, limit) = (Instant::now(), limit.unwrap_or(DEFAULT_LIMIT));
        loop {
            let is_last_look = start.elapsed() >= limit;
            let found = self
                .get("search", &[("query", &format!("addressed:\"{}\"", self.address))])
                .await?;
            let emails: Vec<(&str, &str)> = found["messages"]
                .as_array()
                .into_iter()
                .flatten()
                .filter_map(|email| Some((email["ID"].as_str()?, email["Subject"].as_str()?)))
                .collect();
            let fits = |(_, other): &&(&str, &str)| {
                subject.is_none_or(|subject| {
                    Wanted::new(subject).is_in(other, LetterCase::Kept, Edges::WholeWords)
                })
            };
            let is_exact = |(_, other): &&(&str, &str)| Some(*other) == subject;
            if let Some((id, _)) = emails.iter().find(is_exact).or_else(|| emails.iter().find(fits))
            {
                if is_last_look
                    || start.elapsed() > RESEND_PATIENCE
                    || !self.opened.iter().any(|opened| opened == id)
                {
                    return Ok((*id).to_owned());
                }
            } else if is_last_look {
                let others = list(emails.iter().map(|(_, subject)| quote(subject)), "and");
                return Err(Stop::Failed(match subject.filter(|_| !emails.is_empty()) {
                    Some(subject) => format!(
                        "No email to {} has the subject {}. It has received {others}.",
                        self.address,
                        quote(subject)
                    ),
                    None => format!(
                        "No email has come to {}. Check that the app was given {{{{inbox}}}}, and that it sends its mail to Mailpit.",
                        self.address
                    ),
                }));
            }
            sleep(POLL_EVERY).await;
        }
    }

    async fn read(&self, id: &str) -> Result<Email, Stop> {
        let email = self.get(&format!("message/{id}"), &[]).await?;
        let part = |name: &str| email[name].as_str().unwrap_or_default().to_owned();
        Ok(Email { html: part("HTML"), text: part("Text"), subject: part("Subject") })
    }

    async fn get(&self, path: &str, query: &[(&str, &str)]) -> Result<Value, Stop> {
        let cure = "This step needs a mail server. Give the environment `mailpit: http://localhost:8025` in proofrun.yml, and run on that environment.";
        let mut url = self.server.ok_or_else(|| Stop::Errored(cure.to_owned()))?.clone();
        url.set_path(&format!("{}/api/v1/{path}", url.path().trim_end_matches('/')));
        url.query_pairs_mut().extend_pairs(query);
        serde_json::from_slice(&self.http.fetch(&url).await?).map_err(|_| Stop::Errored("The environment's `mailpit` does not answer as Mailpit does. Give its web address, not its SMTP port.".to_owned()))
    }
}

impl Email {
    /// Plain text gets the links that a mail program would give it.
    pub(crate) fn page(&self) -> String {
        let escaped =
            |text: &str| text.replace('&', "&amp;").replace('<', "&lt;").replace('"', "&quot;");
        let title = format!("<title>{}</title>", escaped(&self.subject));
        if !self.html.trim().is_empty() {
            return title + &self.html;
        }
        let spans = LinkFinder::new().kinds(&[LinkKind::Url]).spans(&self.text);
        let body: String = spans
            .map(|span| {
                if span.kind().is_some() {
                    format!("<a href=\"{0}\">{0}</a>", escaped(span.as_str()))
                } else {
                    escaped(span.as_str())
                }
            })
            .collect();
        format!("{title}<pre style=\"white-space: pre-wrap\">{body}</pre>")
    }
}

/// The likeliest codes: those that are called one, and among them those of six digits.
fn codes_in(text: &str) -> Vec<String> {
    const ANNOUNCED_WITHIN: usize = 12;
    let prose: String = LinkFinder::new()
        .spans(text)
        .filter(|span| span.kind().is_none())
        .map(|span| span.as_str())
        .collect();
    let words: Vec<&str> = prose
        .split_whitespace()
        .map(|word| word.trim_matches(|character: char| !character.is_alphanumeric()))
        .filter(|word| !word.is_empty())
        .collect();
    let is_digits = |word: &str| word.chars().all(|character| character.is_ascii_digit());
    let is_keyword =
        |word: &&str| ["code", "otp", "passcode", "pin"].contains(&word.to_lowercase().as_str());
    let mut found = Vec::new();
    for (at, word) in words.iter().enumerate() {
        let second_half = words
            .get(at + 1)
            .filter(|next| [word, *next].iter().all(|half| half.len() == 3 && is_digits(half)));
        let code = second_half.map_or_else(|| (*word).to_owned(), |half| format!("{word}{half}"));
        let bare = code.replacen('-', "", 1);
        let is_year = bare.len() == 4 && (bare.starts_with("19") || bare.starts_with("20"));
        if (4..=8).contains(&bare.len())
            && bare.contains(|c: char| c.is_ascii_digit())
            && bare.chars().all(|c| c.is_ascii_digit() || c.is_ascii_uppercase())
        {
            let is_announced = words
                [at.saturating_sub(ANNOUNCED_WITHIN)..(at + 5).min(words.len())]
                .iter()
                .any(is_keyword);
            let is_plain = is_digits(&bare);
            found.push((
                (is_announced, !is_year, bare.len() == 6, is_plain),
                if is_plain { bare } else { code },
            ));
        }
    }
    let best = found
        .iter()
        .map(|(merit, _)| *merit)
        .max()
        .filter(|(is_announced, is_no_year, ..)| *is_announced || *is_no_year);
    let mut codes: Vec<String> =
        found.into_iter().filter(|(merit, _)| Some(*merit) == best).map(|(_, code)| code).collect();
    codes.sort();
    codes.dedup();
    codes
}

#[cfg(test)]
mod tests {
    use super::codes_in;

    #[test]
    fn the_code_is_told_from_other_numbers() {
        for (text, codes) in [
            ("Your code is 482913. © 2031 Kiln, 1200 Main St.", vec!["482913"]),
            ("482913 is your code\nEnter *482913* at https://a.example/?id=777777", vec!["482913"]),
            (
                "Order 100200 has shipped to you and will come some time in the next few days or so. Your PIN: 4417",
                vec!["4417"],
            ),
            ("Code: 482 913", vec!["482913"]),
            ("Use code K7Q-2PX within 10 minutes", vec!["K7Q-2PX"]),
            ("Code 111111 or code 222222", vec!["111111", "222222"]),
            ("Welcome. © 2031", vec![]),
        ] {
            assert_eq!(codes_in(text), codes, "{text}");
        }
    }
}
