//! `proofrun init`.

mod framework;

use std::fs::{self, File};
use std::io::Write;
use std::path::{Path, PathBuf};

use anyhow::Context;
use proofrun_report::terminal::printable;
use proofrun_spec::{CONFIG_FILE, Config, Diagnostic, FIRST_CASE};
use url::Url;

use crate::exit::{Exit, Problem};
use crate::output::say;
use crate::project::Project;

const FIRST_CASE_NAME: &str = "Home page";
const USUAL_PORT: u16 = 3000;

#[derive(clap::Args)]
pub(crate) struct Arguments {
    /// The address of the app [default: localhost, on its framework's port]
    #[arg(long)]
    url: Option<String>,
}

pub(crate) fn init(arguments: &Arguments) -> Result<Exit, Problem> {
    let asked_url = arguments.url.as_deref().map(checked_url).transpose()?;
    let has_settings = Path::new(CONFIG_FILE).symlink_metadata().is_ok();
    let (tests, own_case) = look_around(has_settings)?;
    let app = framework::recognise(Path::new("."));
    let port = app.as_ref().map_or(USUAL_PORT, |app| app.port);
    let url = asked_url.clone().unwrap_or_else(|| format!("http://localhost:{port}"));
    match &app {
        Some(app) => say(&format!("Recognised {}.", app.framework)),
        None if has_settings || asked_url.is_some() => {}
        None => say(&format!(
            "No framework was recognised here. If the app is not at {url}, correct that in {CONFIG_FILE}."
        )),
    }

    // The case comes first, since settings that name a missing case are a mistake.
    if own_case.is_some() {
        say(&printable(&format!("Kept the cases in {}.", tests.display())));
    } else {
        create(&tests.join("home.md"), FIRST_CASE)?;
    }
    if has_settings {
        let unused = if asked_url.is_some() { ", so --url was not used" } else { "" };
        say(&format!("Kept {CONFIG_FILE}, which already exists{unused}."));
    } else {
        create(
            Path::new(CONFIG_FILE),
            &settings(&url, own_case.as_deref().unwrap_or(FIRST_CASE_NAME)),
        )?;
    }

    let mut steps = Vec::new();
    if Project::load(&[])?.suite.check().iter().any(Diagnostic::is_error) {
        steps.push("Mend the mistakes in the files that were here: proofrun check".to_owned());
    }
    let place = if has_settings { String::new() } else { format!(" at {url}") };
    let command = app.and_then(|app| app.start).map(|command| format!(": {command}"));
    steps.push(format!("Start the app{place}{}", command.unwrap_or_default()));
    steps.push("In another terminal: proofrun run".to_owned());
    say("\nNext:");
    for (index, step) in steps.iter().enumerate() {
        say(&format!("  {}. {step}", index + 1));
    }
    Ok(Exit::Passed)
}

fn checked_url(text: &str) -> Result<String, Problem> {
    let url = Url::parse(text).ok().filter(|url| matches!(url.scheme(), "http" | "https"));
    match url {
        None => Err(Problem::BadInput(
            "--url is not an address; it must start with https:// or http://".to_owned(),
        )),
        Some(url) if url.password().is_some() => Err(Problem::BadInput(format!(
            "--url holds a password, and {CONFIG_FILE} is meant to be committed; leave it out here, and give it to `proofrun run --url`"
        ))),
        Some(url) if url.path() == "/" && url.as_str().ends_with('/') => {
            Ok(url.as_str().trim_end_matches('/').to_owned())
        }
        Some(url) => Ok(url.into()),
    }
}

/// The tests folder, and the name of a case that is already in it.
fn look_around(has_settings: bool) -> Result<(PathBuf, Option<String>), Problem> {
    let usual = PathBuf::from(Config::default().tests_folder());
    // The working folder becomes a project of its own, even inside another.
    let asked = if !has_settings && usual.is_dir() { vec![usual.clone()] } else { Vec::new() };
    let Project { root, suite, .. } = Project::load(&asked)?;
    if let Some(mistakes) = suite.settings_mistakes().filter(|_| has_settings) {
        return Err(Problem::Mistakes(mistakes));
    }
    let tests = if has_settings { PathBuf::from(suite.tests_folder()) } else { usual };
    let own_case = Path::new(".").join(&tests).canonicalize().ok().and_then(|tests| {
        let is_own = |(file, _): &(&str, &str)| {
            root.join(file).canonicalize().is_ok_and(|file| file.starts_with(&tests))
        };
        suite.case_files().find(is_own).map(|(_, name)| name.to_owned())
    });
    Ok((tests, own_case))
}

fn settings(url: &str, case: &str) -> String {
    // A JSON string is a YAML string, whatever it holds.
    let (url, case) = (serde_json::Value::from(url), serde_json::Value::from(case));
    format!(
        "\
# The folder of the cases: one Markdown file each.
tests: qa

# Where the app runs. Choose one with `proofrun run --env NAME`.
environments:
  local:
    url: {url}

# Named sets of cases. Choose one with `proofrun run --plan NAME`.
plans:
  Smoke: [{case}]

# What a plain `proofrun run` does. With no `plan` here, it runs every case.
default:
  environment: local
"
    )
}

/// Fails where there is anything of that name, even a link that leads nowhere.
fn create(file: &Path, text: &str) -> anyhow::Result<()> {
    file.parent()
        .map_or(Ok(()), fs::create_dir_all)
        .and_then(|()| File::create_new(file)?.write_all(text.as_bytes()))
        .with_context(|| {
            format!(
                "cannot create {}; move what is in its way, or make its folder writable",
                file.display()
            )
        })?;
    say(&printable(&format!("Wrote {}.", file.display())));
    Ok(())
}
