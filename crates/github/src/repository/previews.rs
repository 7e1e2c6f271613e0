//! What hosts have reported about one commit's previews: in deployments, statuses or check runs.

use std::collections::HashSet;

use chrono::{DateTime, Utc};
use serde::Deserialize;
use serde::de::DeserializeOwned;
use serde_json::Value;
use url::Url;

use super::Repository;
use crate::error::Error;
use crate::http::Request;
use crate::sha::Sha;

/// Each costs a call.
const MOST_ENVIRONMENTS: usize = 20;
/// Where hosts link to while there is no site to link to.
const DASHBOARDS: [&str; 5] =
    ["vercel.com", "netlify.com", "cloudflare.com", "render.com", "github.com"];

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Previews {
    pub found: Vec<Preview>,
    /// The statuses and checks of everyone else. One that is unfinished may yet bring a preview.
    pub others: Vec<Preview>,
    /// Why some reports could not be read.
    pub refusals: Vec<String>,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Preview {
    /// The deployment's environment, the status's context or the check's name.
    pub name: String,
    /// The account or the App that reported it.
    pub reporter: String,
    pub state: PreviewState,
    /// A host often reports one preview twice, and then its deployment says the most.
    pub is_deployment: bool,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum PreviewState {
    Building,
    /// Not every host says where.
    Ready(Option<Url>),
    Failed {
        log: Option<Url>,
    },
    /// It was replaced or taken down.
    Gone,
}

#[derive(Deserialize)]
struct Deployment {
    id: u64,
    sha: String,
    environment: String,
    production_environment: Option<bool>,
    #[serde(default)]
    created_at: DateTime<Utc>,
    #[serde(default)]
    creator: Value,
}

/// Of a deployment, or of a commit.
#[derive(Default, Deserialize)]
#[serde(default)]
struct Status {
    id: u64,
    created_at: DateTime<Utc>,
    state: String,
    context: String,
    environment_url: Option<String>,
    target_url: Option<String>,
    log_url: Option<String>,
    creator: Value,
}

impl Repository {
    /// The latest word on each, production left out where it is marked so.
    pub async fn previews(&self, commit: &Sha) -> Result<Previews, Error> {
        let mut previews = Previews::default();
        for outcome in [
            self.add_deployments(commit, &mut previews).await,
            self.add_statuses(commit, &mut previews).await,
            self.add_check_runs(commit, &mut previews).await,
        ] {
            match outcome {
                Err(error @ Error::Forbidden { .. }) => previews.refusals.push(error.to_string()),
                Err(Error::NotFound) => {}
                other => other?,
            }
        }
        Ok(previews)
    }

    async fn add_deployments(&self, commit: &Sha, previews: &mut Previews) -> Result<(), Error> {
        let request = Request::get(self.url(&["deployments"])?).query("sha", commit.as_str());
        let mut deployments: Vec<Deployment> = self.all(request).await?;
        deployments.sort_by_key(|it| std::cmp::Reverse((it.created_at, it.id)));
        let mut seen = HashSet::new();
        deployments.retain(|it| {
            it.sha == commit.as_str()
                && it.production_environment != Some(true)
                && seen.insert(it.environment.clone())
        });
        for deployment in deployments.into_iter().take(MOST_ENVIRONMENTS) {
            let url = self.url(&["deployments", &deployment.id.to_string(), "statuses"])?;
            let statuses: Vec<Status> = self.all(Request::get(url)).await?;
            let status =
                statuses.into_iter().max_by_key(|it| (it.created_at, it.id)).unwrap_or_default();
            let state = match status.state.as_str() {
                // `target_url` is the old name of `log_url`, and the site only where it differs from that.
                "success" => PreviewState::Ready(site(&status.environment_url).or_else(|| {
                    site(&status.target_url)
                        .filter(|url| status.target_url != status.log_url || is_hosted(url))
                })),
                "failure" | "error" => {
                    PreviewState::Failed { log: link(&status.log_url).or(link(&status.target_url)) }
                }
                "inactive" => PreviewState::Gone,
                _ => PreviewState::Building,
            };
            let reporter = login(&deployment.creator);
            previews.found.push(Preview {
                name: deployment.environment,
                reporter,
                state,
                is_deployment: true,
            });
        }
        Ok(())
    }

    async fn add_statuses(&self, commit: &Sha, previews: &mut Previews) -> Result<(), Error> {
        let url = self.url(&["commits", commit.as_str(), "statuses"])?;
        let mut statuses: Vec<Status> = self.all(Request::get(url)).await?;
        statuses.sort_by_key(|it| std::cmp::Reverse((it.created_at, it.id)));
        let mut seen = HashSet::new();
        statuses.retain(|status| seen.insert(status.context.clone()));
        for status in statuses {
            let context = status.context.to_lowercase();
            let is_of_netlify = context.contains("netlify") && context.contains("deploy");
            let is_of_vercel = context == "vercel" || context.starts_with("vercel – ");
            let state = match (status.state.as_str(), site(&status.target_url)) {
                ("pending", _) => PreviewState::Building,
                ("success", Some(url)) => PreviewState::Ready(Some(url)),
                // Vercel's address comes in a deployment, which may be a moment behind.
                ("success", None) if is_of_vercel => continue,
                ("success", None) if !is_of_netlify => PreviewState::Ready(None),
                // Netlify calls a build that it has cancelled a success, and links to its log.
                _ => PreviewState::Failed { log: link(&status.target_url) },
            };
            let reporter = login(&status.creator);
            let list = if is_of_netlify || is_of_vercel {
                &mut previews.found
            } else {
                &mut previews.others
            };
            list.push(Preview { name: status.context, reporter, state, is_deployment: false });
        }
        Ok(())
    }

    async fn add_check_runs(&self, commit: &Sha, previews: &mut Previews) -> Result<(), Error> {
        let own = self.identity().await?.map(|app| app.id);
        let mut pages =
            self.pages(Request::get(self.url(&["commits", commit.as_str(), "check-runs"])?));
        while let Some(page) = pages.next::<Value>().await? {
            let runs = page["check_runs"].as_array().into_iter().flatten();
            for run in runs.filter(|run| run["app"]["id"].as_u64() != own) {
                let text = |value: &Value| value.as_str().unwrap_or_default().to_owned();
                // A fork's workflow can give its job any name, so only the App's counts.
                let reporter = text(&run["app"]["slug"]);
                let is_of_cloudflare = reporter.starts_with("cloudflare-");
                let state = match run["conclusion"].as_str() {
                    None => PreviewState::Building,
                    Some("success") => PreviewState::Ready(
                        commit_preview_in(&text(&run["output"]["summary"]))
                            .filter(|_| is_of_cloudflare),
                    ),
                    Some(_) => PreviewState::Failed { log: link(&Some(text(&run["details_url"]))) },
                };
                let list =
                    if is_of_cloudflare { &mut previews.found } else { &mut previews.others };
                list.push(Preview {
                    name: text(&run["name"]),
                    reporter,
                    state,
                    is_deployment: false,
                });
            }
        }
        Ok(())
    }

    pub(super) async fn all<T: DeserializeOwned>(&self, first: Request) -> Result<Vec<T>, Error> {
        let (mut pages, mut items) = (self.pages(first), Vec::new());
        while let Some(page) = pages.next::<Vec<T>>().await? {
            items.extend(page);
        }
        Ok(items)
    }
}

/// The row `Branch Preview URL` follows the branch, and may show another commit.
fn commit_preview_in(summary: &str) -> Option<Url> {
    let mut labels = summary.match_indices("Preview URL");
    let (at, _) = labels.find(|(at, _)| !summary[..*at].ends_with("Branch "))?;
    let row = summary[at + 1..].split("Preview URL").next()?;
    let address = row[row.find("http")?..]
        .split(|it: char| it.is_whitespace() || "'\"<>)]".contains(it))
        .next()?;
    site(&Some(address.to_owned()))
}

fn login(account: &Value) -> String {
    account["login"].as_str().unwrap_or_default().to_owned()
}

fn link(text: &Option<String>) -> Option<Url> {
    Url::parse(text.as_ref()?).ok().filter(|url| matches!(url.scheme(), "http" | "https"))
}

fn site(text: &Option<String>) -> Option<Url> {
    link(text).filter(|url| !DASHBOARDS.iter().any(|dashboard| is_under(url, dashboard)))
}

fn is_hosted(url: &Url) -> bool {
    ["vercel.app", "netlify.app", "pages.dev", "onrender.com"]
        .iter()
        .any(|domain| is_under(url, domain))
}

fn is_under(url: &Url, domain: &str) -> bool {
    let rest = url.host_str().and_then(|host| host.strip_suffix(domain));
    rest.is_some_and(|rest| rest.is_empty() || rest.ends_with('.'))
}
