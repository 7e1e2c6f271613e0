//! What a request may say about a check run.

use chrono::{DateTime, Utc};
use serde::Deserialize;

use crate::api::reply::{Outcome, Reply};
use crate::api::request::Request;
use crate::web::is_web_url;

pub(super) const QUEUED: &str = "queued";
pub(super) const COMPLETED: &str = "completed";
/// The other statuses belong to GitHub Actions.
pub(super) const STATUSES: [&str; 3] = [QUEUED, "in_progress", COMPLETED];
/// Only GitHub itself concludes `stale`.
const CONCLUSIONS: [&str; 7] =
    ["success", "failure", "neutral", "cancelled", "timed_out", "skipped", "action_required"];
const LEVELS: [&str; 3] = ["notice", "warning", "failure"];
const MOST_OUTPUT_BYTES: usize = 65_535;
const MOST_ANNOTATION_BYTES: usize = 64 * 1024;

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub(super) struct Fields {
    pub(super) name: Option<String>,
    pub(super) head_sha: Option<String>,
    pub(super) details_url: Option<String>,
    pub(super) external_id: Option<String>,
    pub(super) status: Option<String>,
    pub(super) conclusion: Option<String>,
    pub(super) started_at: Option<DateTime<Utc>>,
    pub(super) completed_at: Option<DateTime<Utc>>,
    pub(super) output: Option<Output>,
    #[serde(default)]
    pub(super) actions: Vec<Button>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub(super) struct Output {
    pub(super) title: String,
    pub(super) summary: String,
    pub(super) text: Option<String>,
    #[serde(default)]
    pub(super) annotations: Vec<Annotation>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub(super) struct Annotation {
    pub(super) path: String,
    pub(super) start_line: u32,
    end_line: u32,
    start_column: Option<u32>,
    end_column: Option<u32>,
    annotation_level: String,
    pub(super) message: String,
    #[serde(default)]
    title: String,
    #[serde(default)]
    raw_details: String,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub(super) struct Button {
    pub(super) label: String,
    description: String,
    pub(super) identifier: String,
}

impl Fields {
    /// Reads the body, under the rules that creating and updating share.
    pub(super) fn read(request: &Request) -> Outcome<Self> {
        let fields: Self = request.json()?;
        let status = fields.status.as_deref();
        one_of("status", status, &STATUSES)?;
        one_of("conclusion", fields.conclusion.as_deref(), &CONCLUSIONS)?;
        if (status == Some(COMPLETED) || fields.completed_at.is_some())
            && fields.conclusion.is_none()
        {
            return Err(Reply::invalid("conclusion", "is required to complete"));
        }
        if let Some(name) = &fields.name {
            not_blank("name", name)?;
        }
        if !fields.details_url.as_deref().is_none_or(is_web_url) {
            return Err(Reply::invalid("details_url", "must be an http(s) URL"));
        }
        at_most("actions", fields.actions.len(), 3, "buttons")?;
        fields.actions.iter().try_for_each(Button::check)?;
        fields.output.iter().try_for_each(Output::check)?;
        Ok(fields)
    }
}

impl Output {
    fn check(&self) -> Outcome<()> {
        not_blank("output.title", &self.title)?;
        let text = self.text.as_deref().unwrap_or_default();
        for (field, text) in [("output.summary", &*self.summary), ("output.text", text)] {
            at_most(field, text.len(), MOST_OUTPUT_BYTES, "bytes")?;
        }
        at_most("annotations", self.annotations.len(), 50, "per request")?;
        self.annotations.iter().try_for_each(Annotation::check)
    }
}

impl Annotation {
    fn check(&self) -> Outcome<()> {
        not_blank("path", &self.path)?;
        one_of("annotation_level", Some(&self.annotation_level), &LEVELS)?;
        at_most("title", self.title.chars().count(), 255, "characters")?;
        for (field, text) in [("message", &self.message), ("raw_details", &self.raw_details)] {
            at_most(field, text.len(), MOST_ANNOTATION_BYTES, "bytes")?;
        }
        if !(1..=self.end_line).contains(&self.start_line) {
            return Err(Reply::invalid("start_line", "must be from 1 to end_line"));
        }
        if self.start_line != self.end_line && self.start_column.or(self.end_column).is_some() {
            return Err(Reply::invalid("columns", "need a single line"));
        }
        Ok(())
    }
}

impl Button {
    fn check(&self) -> Outcome<()> {
        for (field, text, most) in [
            ("label", &self.label, 20),
            ("description", &self.description, 40),
            ("identifier", &self.identifier, 20),
        ] {
            not_blank(field, text)?;
            at_most(field, text.chars().count(), most, "characters")?;
        }
        Ok(())
    }
}

pub(super) fn one_of(field: &str, value: Option<&str>, choices: &[&str]) -> Outcome<()> {
    if value.is_some_and(|value| !choices.contains(&value)) {
        let problem = format!("must be one of {}", choices.join(", "));
        return Err(Reply::invalid(field, &problem));
    }
    Ok(())
}

fn at_most(field: &str, size: usize, most: usize, unit: &str) -> Outcome<()> {
    if size > most {
        let problem = format!("allows {most} {unit}, not {size}");
        return Err(Reply::invalid(field, &problem));
    }
    Ok(())
}

fn not_blank(field: &str, text: &str) -> Outcome<()> {
    if text.trim().is_empty() {
        return Err(Reply::invalid(field, "cannot be blank"));
    }
    Ok(())
}
