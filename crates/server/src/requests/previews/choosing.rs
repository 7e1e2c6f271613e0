//! Which of the reports on a commit is its preview.

use proofrun_github::{Preview, PreviewState, Previews, Sha};
use proofrun_spec::{Config, is_production_name, list};
use url::Url;

/// Each text is the cause and the cure, should it be the last word.
#[derive(Debug, PartialEq)]
pub(super) enum Finding {
    /// With whether the named host has set other previews aside.
    Ready(Url, bool),
    Building(String),
    /// Nothing has been said of one, and nothing is under way.
    Unreported(String),
    Unusable(String),
}

const HOSTS: [&str; 4] = ["vercel", "netlify", "cloudflare", "render"];

pub(super) struct Search<'a> {
    pub config: &'a Config,
    /// The one that the command names.
    pub host: Option<&'a str>,
    /// A template gives the address, and then the reports say only when it is ready.
    pub templated: Option<Url>,
    /// False where one of those checks may be the very job that waits for us.
    pub waits_for_other_checks: bool,
    /// The commit is so new that its host may not have begun.
    pub is_early: bool,
    pub is_last_look: bool,
}

pub(super) fn choose(reports: &Previews, search: &Search<'_>) -> Finding {
    let Search { config, host, .. } = *search;
    let (matcher, templated) = (config.preview().matcher, search.templated.clone());
    let is_building =
        |reports: &[Preview]| reports.iter().any(|it| it.state == PreviewState::Building);
    let is_pending = is_building(&reports.found) || is_building(&reports.others);
    let may_be_deploying =
        is_building(&reports.found) || search.waits_for_other_checks && is_pending;
    let all = distinct(reports.found.iter().filter(|it| {
        !is_production_name(it.name.split(" – ").next().unwrap_or_default()) || !it.is_deployment
    }));
    let mut candidates = all.clone();
    match &matcher {
        Some(matcher) => {
            candidates.retain(|it| is_match(matcher, it));
            if candidates.is_empty() {
                candidates.extend(reports.others.iter().filter(|it| is_match(matcher, it)));
            }
        }
        // A deployment to staging is of this commit too, and so is a workflow's mere use of an environment.
        None => candidates.retain(|it| {
            is_called_preview(it)
                || (!may_be_deploying || search.is_last_look) && is_stray_site(it, config)
        }),
    }
    narrow(&mut candidates, |it| matcher.is_some() || is_called_preview(it));
    let before = candidates.len();
    narrow(&mut candidates, |it| host.is_some_and(|host| is_by(it, host)));
    let ready = |url| Finding::Ready(url, candidates.len() < before && search.templated.is_none());

    let names =
        |previews: &[&Preview]| list(previews.iter().map(|it| format!("\"{}\"", it.name)), "and");
    let still_building = |name: &str| {
        Finding::Building(format!(
            "{name} was not ready in time. Ask again once it is, or raise PROOFRUN_PREVIEW_WAIT on the server."
        ))
    };
    let preview = match (candidates.as_slice(), templated.clone()) {
        ([], Some(url)) if matcher.is_none() => {
            let is_unreported = reports.found.is_empty() && reports.others.is_empty();
            // Until it is deployed, the address may show an earlier commit.
            return match may_be_deploying || search.is_early && is_unreported {
true => Finding::Building("Checks that may deploy the preview did not finish in time. Name the one that does in proofrun.yml, with `match` under the `preview` environment.".to_owned()),
false => ready(url),
};
        }
        ([], _) => {
            let cause = match &matcher {
                Some(matcher) if !all.is_empty() => format!("No preview of this commit fits `match: {matcher}`. It has {}.", names(&all)),
                _ => "No preview of this commit was reported. Check that its host builds previews, or give the `preview` environment a `url` template in proofrun.yml.".to_owned(),
            };
            let cause = [&[cause], &reports.refusals[..]].concat().join(" ");
            return if is_pending { Finding::Building(cause) } else { Finding::Unreported(cause) };
        }
        ([only], _) => *only,
        // With a template, the least ready one decides.
        (several, Some(_)) => several
            .iter()
            .find(|it| !matches!(it.state, PreviewState::Ready(_)))
            .unwrap_or(&several[0]),
        (several, None) => {
            return Finding::Unusable(format!(
                "This commit has several previews: {}. Say which in proofrun.yml, with `match` under the `preview` environment.",
                names(several)
            ));
        }
    };
    let name = format!("The preview \"{}\"", preview.name);
    match &preview.state {
        PreviewState::Building => still_building(&name),
        PreviewState::Ready(url) => templated.or(url.clone()).map_or_else(
            || Finding::Unusable(format!("{name} was reported with no address. Give the `preview` environment a `url` template in proofrun.yml.")),
            ready,
        ),
        PreviewState::Failed { log } => {
            let log = log.as_ref().map(|log| format!(" Its log is at {log}")).unwrap_or_default();
            Finding::Unusable(format!("{name} failed to build, or its build was cancelled. Mend or redeploy it, and ask again.{log}"))
        }
        PreviewState::Gone => Finding::Unusable(format!("{name} has been taken down. Deploy this commit again, and ask again.")),
    }
}

/// Whether the address shows whatever was pushed last.
pub(super) fn follows_branch(url: &Url, config: &Config, commit: &Sha) -> bool {
    let host = url.host_str().unwrap_or_default();
    match config.preview().template {
        Some(_) => !url.as_str().contains(commit.short()),
        None => {
            ["deploy-preview-", "pr-"].iter().any(|start| host.starts_with(start))
                || ["-pr-", "-git-"].iter().any(|part| host.contains(part))
        }
    }
}

/// Keeps those that fit, if any do.
fn narrow(candidates: &mut Vec<&Preview>, fits: impl Fn(&Preview) -> bool) {
    if candidates.iter().any(|it| fits(it)) {
        candidates.retain(|it| fits(it));
    }
}

/// Deployments come first, and so stand for the statuses that repeat them.
fn distinct<'a>(reports: impl Iterator<Item = &'a Preview>) -> Vec<&'a Preview> {
    let project = |it: &Preview| it.name.split_once(" – ").map(|(_, project)| project.to_owned());
    let mut kept: Vec<&Preview> = Vec::new();
    for report in reports {
        let is_repeated = |earlier: &&Preview| {
            let is_vercels_echo = earlier.is_deployment
                && report.name.starts_with("Vercel")
                && is_called_preview(earlier);
            site(earlier).is_some() && site(earlier) == site(report)
                || is_vercels_echo && project(earlier) == project(report)
        };
        if !kept.iter().any(is_repeated) {
            kept.push(report);
        }
    }
    kept
}

fn site(preview: &Preview) -> Option<&Url> {
    match &preview.state {
        PreviewState::Ready(url) => url.as_ref(),
        _ => None,
    }
}

fn is_by(preview: &Preview, host: &str) -> bool {
    let domain = site(preview).and_then(Url::host_str).unwrap_or_default();
    [&preview.name, &preview.reporter, domain].iter().any(|text| text.to_lowercase().contains(host))
}

fn is_called_preview(preview: &Preview) -> bool {
    let name = preview.name.to_lowercase();
    !preview.is_deployment
        || name
            .split(|it: char| !it.is_alphabetic())
            .any(|word| ["preview", "review", "pr"].contains(&word))
        || HOSTS.iter().any(|host| preview.reporter.starts_with(host))
}

fn is_stray_site(preview: &Preview, config: &Config) -> bool {
    site(preview).is_some() && !config.has_environment(&preview.name)
}

/// The whole name, or one of its parts, since `shop` must not take `shop-admin` for its own.
fn is_match(matcher: &str, preview: &Preview) -> bool {
    let plain = |text: &str| text.trim().to_lowercase().replace(" – ", " - ").replace(" — ", " - ");
    let (matcher, name) = (plain(matcher), plain(&preview.name));
    let pattern = glob::Pattern::new(
        &matcher.split('*').map(glob::Pattern::escape).collect::<Vec<_>>().join("*"),
    );
    let parts = name.split(" - ").flat_map(|part| part.split(['/', ':'])).map(str::trim);
    let mut names = parts.chain([name.as_str()]).chain(site(preview).and_then(Url::host_str));
    pattern.is_ok_and(|pattern| names.any(|name| pattern.matches(name)))
}
