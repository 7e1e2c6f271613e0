//! How a project says where its previews are.

use url::Url;

use super::web_address;
use crate::template::{self, Variable};

/// The environment that every project has, and whose address comes from the commit's host.
pub const PREVIEW: &str = "preview";

#[derive(Clone, Debug, Default)]
pub struct PreviewSettings {
    pub template: Option<String>,
    pub matcher: Option<String>,
}

/// What a preview is of.
#[derive(Clone, Copy, Debug, Default)]
pub struct Deployed<'a> {
    pub pull_request: Option<u64>,
    pub branch: Option<&'a str>,
    pub commit: Option<&'a str>,
}

impl PreviewSettings {
    pub fn goes_by_branch(&self) -> bool {
        let mut variables = self.template.iter().flat_map(|it| template::variables(it));
        variables.any(|it| matches!(it, Variable::Named("branch")))
    }

    /// `None` where there is no template. The error says what it lacks.
    pub fn templated_url(&self, deployed: &Deployed<'_>) -> Option<Result<Url, String>> {
        Some(fill_template(self.template.as_ref()?, deployed))
    }
}

pub(super) fn fill_template(template: &str, deployed: &Deployed<'_>) -> Result<Url, String> {
    let Deployed { pull_request, branch, commit } = *deployed;
    let filled = template::expand(template, |variable, _| {
        let (value, source) = match variable {
            Variable::Named("pr") => (pull_request.map(|it| it.to_string()), "a pull request"),
            Variable::Named("branch") => (branch.map(slug), "a branch"),
            Variable::Named("sha") => (commit.map(slug), "a commit"),
            Variable::Named("short_sha") => {
                (commit.map(|it| slug(it).chars().take(7).collect()), "a commit")
            }
            _ => return Err("the preview's `url` has a variable that it cannot have".to_owned()),
        };
        value.ok_or_else(|| format!("the preview's `url` needs {source}, and there is none here"))
    })?;
    web_address(&filled)
        .ok_or_else(|| "the preview's `url` is not an HTTP or HTTPS address".to_owned())
}

/// Anyone can name a branch, so nothing is left of it that could lead to another host.
fn slug(name: &str) -> String {
    let words = name.split(|character: char| !character.is_ascii_alphanumeric());
    words.filter(|word| !word.is_empty()).collect::<Vec<_>>().join("-").to_lowercase()
}
