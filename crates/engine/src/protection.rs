//! Tells a host's sign-in wall from the app behind it, so that nothing passes or fails on the wall.

use proofrun_spec::Target;
use reqwest::Method;
use reqwest::header::{ACCEPT, HeaderMap, HeaderValue};
use url::Url;

use crate::http::{ANSWER_LIMIT, Answer, Http};

const HOSTED: [&str; 5] =
    [".vercel.app", ".netlify.app", ".pages.dev", ".workers.dev", ".onrender.com"];

const VERCEL: &str = "Vercel's Deployment Protection. Add `x-vercel-protection-bypass: \"{{secrets.BYPASS}}\"` to the environment's `headers` in proofrun.yml, and supply that secret.";
const CLOUDFLARE: &str = "Cloudflare Access. Add a service token to the environment's `headers` in proofrun.yml, as `cf-access-client-id` and `cf-access-client-secret`.";
const NETLIFY: &str = "Netlify's site protection. Turn it off for previews, or use basic authentication and add `authorization` to the environment's `headers` in proofrun.yml.";
const OTHER: &str = "a protection page. Add the header that lets a test through, such as `authorization`, to the environment's `headers` in proofrun.yml.";

/// Why the target cannot be tested, if it is a preview or on a host of previews, and is walled off.
pub(crate) async fn wall_before(target: &Target, http: &Http) -> Option<String> {
    let host = target.url.host_str()?;
    if !(target.is_preview || HOSTED.iter().any(|end| host.ends_with(end))) {
        return None;
    }
    let headers = HeaderMap::from_iter([(ACCEPT, HeaderValue::from_static("text/html,*/*"))]);
    // A target that does not answer is the first step's to report.
    let answer = http.send(Method::GET, &target.url, headers, None, ANSWER_LIMIT).await.ok()?;
    let sent = match target.headers.is_empty() {
        true => "",
        false => {
            " The headers that are set did not let the test through, so check their values and `hosts`."
        }
    };
    Some(format!("{} is behind {}{sent}", target.public_url(), wall_in(&answer)?))
}

fn wall_in(answer: &Answer) -> Option<&'static str> {
    let next = answer.header("location").and_then(|place| Url::parse(place).ok());
    let leads_to = |site: &str| {
        let host = next.as_ref().and_then(Url::host_str).unwrap_or_default();
        host.strip_suffix(site).is_some_and(|rest| rest.is_empty() || rest.ends_with('.'))
    };
    let page = String::from_utf8_lossy(&answer.body).to_lowercase();
    // An API may well refuse a stranger at its root, and does so in JSON.
    let is_page = answer.header("content-type").is_none_or(|kind| !kind.contains("json"));
    let is_refusal = matches!(answer.status, 401 | 403) && is_page;
    let is_by = |name: &str| {
        let server = answer.header("server").unwrap_or_default();
        is_refusal
            && (page.contains(name) || answer.status == 401 && server.eq_ignore_ascii_case(name))
    };
    if leads_to("vercel.com") || is_by("vercel") {
        Some(VERCEL)
    } else if leads_to("cloudflareaccess.com") || is_by("cloudflare access") {
        Some(CLOUDFLARE)
    } else if leads_to("app.netlify.com") || is_by("netlify") {
        Some(NETLIFY)
    } else {
        (is_refusal && answer.status == 401).then_some(OTHER)
    }
}
