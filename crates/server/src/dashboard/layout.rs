//! What every page has around it: the navigation, notices and headers.

use std::sync::Arc;

use askama::Template;
use askama::filters::HtmlSafe;
use axum::extract::{Request, State};
use axum::http::{HeaderValue, StatusCode, header};
use axum::middleware::Next;
use axum::response::{Html, IntoResponse, Response};

use super::visit::Visit;
use super::{Shown, assets};
use crate::Services;
use crate::accounts::Scope;
use crate::api::Problem;

/// Each a path, a label, and an icon as the path of a drawing.
const SECTIONS: [(&str, &str, &str); 9] = [
    ("requests", "Requests", "M3 4h14v9H9l-4 3.5V13H3z"),
    ("runs", "Runs", "M6 3.5v13l10-6.5z"),
    ("cases", "Cases", "M3 5.5l1.5 1.5L7 4M3 13.5L4.5 15 7 12M10.5 5.5H17M10.5 13.5H17"),
    ("automations", "Automations", "M11 2.5L4.5 11H10l-1 6.5L15.5 9H10z"),
    ("executions", "Executions", "M10 3a7 7 0 100 14 7 7 0 000-14zM10 6v4l2.5 2"),
    ("projects", "Projects", "M3 4.5h5L10 7h7v8.5H3z"),
    ("credits", "Credits", "M4.5 16.5v-5M10 16.5v-13M15.5 16.5v-9"),
    ("deliveries", "Deliveries", "M3 11v5.5h14V11M10 3v9M6.5 8.5L10 12l3.5-3.5"),
    ("settings", "Settings", "M3 6h14M3 14h14M7.5 3.5v5M12.5 11.5v5"),
];

const SETTINGS: [(&str, &str, Scope); 9] = [
    ("settings", "General", Scope::WorkspaceRead),
    ("settings/integrations", "Integrations", Scope::WorkspaceRead),
    ("settings/automations", "Automations", Scope::AutomationsRead),
    ("settings/members", "Members", Scope::WorkspaceRead),
    ("settings/secrets", "Secrets", Scope::SecretsRead),
    ("settings/keys", "API keys", Scope::KeysRead),
    ("settings/model", "Model", Scope::WorkspaceRead),
    (super::jobs::PATH, "Jobs", Scope::WorkspaceWrite),
    ("settings/audit", "Audit log", Scope::AuditRead),
];

#[derive(Template)]
#[template(path = "layout.html")]
struct Layout<'a> {
    root: &'a str,
    title: &'a str,
    /// `None` for someone who is in no workspace.
    visit: Option<&'a Visit>,
    content: String,
}

#[derive(Template)]
#[template(path = "problem.html")]
struct Refusal<'a> {
    heading: &'a str,
    problem: &'a Problem,
}

/// The addresses of a list's first and next page, where they are not this one.
#[derive(Template)]
#[template(path = "parts/pager.html")]
pub(super) struct Pager {
    pub first: Option<String>,
    pub next: Option<String>,
}

impl HtmlSafe for Pager {}

pub(super) fn page(
    services: &Services,
    visit: Option<&Visit>,
    status: StatusCode,
    title: &str,
    content: &impl Template,
) -> Shown {
    let content = content.render().map_err(anyhow::Error::from)?;
    let visit = visit.filter(|it| !it.memberships.is_empty());
    let layout = Layout { root: services.public_url.path(), title, visit, content };
    Ok((status, Html(layout.render().map_err(anyhow::Error::from)?)).into_response())
}

pub(super) fn problem(services: &Services, visit: Option<&Visit>, problem: &Problem) -> Shown {
    let heading = match problem.status {
        StatusCode::NOT_FOUND => "Not found",
        StatusCode::UNAUTHORIZED => "Not signed in",
        StatusCode::FORBIDDEN => "Not allowed",
        StatusCode::SERVICE_UNAVAILABLE => "Unavailable for now",
        _ => "That did not work",
    };
    let shown = page(services, visit, problem.status, heading, &Refusal { heading, problem })?;
    Ok((problem.wait_header(), shown).into_response())
}

/// Shows a problem as a page, unless a script has asked, and adds the headers that a route has not set itself.
pub(super) async fn dress(
    State(services): State<Arc<Services>>,
    request: Request,
    next: Next,
) -> Response {
    let is_script = super::evidence::has_key(request.headers());
    let mut response = next.run(request).await;
    if let Some(found) = response.extensions().get::<Problem>().filter(|_| !is_script) {
        response = problem(&services, None, found).into_response();
    }
    let policy = format!(
        "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; connect-src 'self'; base-uri 'self'; form-action 'self' {}; frame-ancestors 'none'",
        services.github.site.page([]).origin().ascii_serialization()
    );
    let headers = [
        (header::CONTENT_SECURITY_POLICY, policy.as_str()),
        (header::X_CONTENT_TYPE_OPTIONS, "nosniff"),
        (header::X_FRAME_OPTIONS, "DENY"),
        (header::REFERRER_POLICY, "strict-origin-when-cross-origin"),
        (header::CACHE_CONTROL, "no-store"),
        (header::HeaderName::from_static("x-robots-tag"), "noindex"),
    ];
    for (name, value) in headers {
        if let Ok(value) = HeaderValue::from_str(value) {
            response.headers_mut().entry(name).or_insert(value);
        }
    }
    response
}

impl Visit {
    fn is_under(&self, path: &str) -> bool {
        self.path.strip_prefix(path).is_some_and(|rest| rest.is_empty() || rest.starts_with('/'))
    }

    /// Each a path, a label, and whether it is the one that is shown.
    fn tabs(&self) -> Vec<(&'static str, &'static str, bool)> {
        let shown = SETTINGS.iter().rfind(|(path, ..)| self.is_under(path)).map(|(path, ..)| *path);
        let is_offered = |path| path != super::jobs::PATH || self.caller.workspace.is_first();
        let open = SETTINGS.iter().filter(|(path, _, scope)| {
            shown.is_some() && self.caller.may(*scope) && is_offered(*path)
        });
        open.map(|(path, label, _)| (*path, *label, shown == Some(*path))).collect()
    }

    fn alert(&self) -> Option<&str> {
        self.mistake.as_ref().filter(|(form, _)| form.is_empty()).map(|(_, it)| it.error.as_str())
    }
}
