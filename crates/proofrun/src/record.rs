//! `proofrun record`.

use std::fs;
use std::path::{Path, PathBuf};

use anyhow::Context;
use proofrun_drivers::{Chromium, Destination, Driver, Error, Session, SessionOptions};
use proofrun_engine::Recording;
use proofrun_report::terminal::printable;
use proofrun_spec::{Situation, Suite, TargetChoice, counted};
use tokio_util::sync::CancellationToken;
use url::Url;

use crate::exit::{Exit, Problem};
use crate::output::say;
use crate::project::Project;

#[derive(clap::Args)]
pub(crate) struct Arguments {
    /// The case to write [default: recording.md in the tests folder]
    file: Option<PathBuf>,
    /// The address to start at
    #[arg(long)]
    url: Option<String>,
    /// Start at this environment's address [default: the default in proofrun.yml]
    #[arg(long, value_name = "NAME", conflicts_with = "url")]
    env: Option<String>,
    /// The browser's program [default: found on the PATH]
    #[arg(long, value_name = "PATH", env = "PROOFRUN_CHROMIUM")]
    chromium: Option<String>,
}

pub(crate) async fn record(arguments: &Arguments) -> Result<Exit, Problem> {
    let Project { root, suite, .. } = Project::load(&[])?;
    let asked = arguments.env.clone().map(TargetChoice::Environment);
    let aim = suite.exploring_aim(asked.as_ref(), &Situation::default());
    let is_own = arguments.url.is_none() && aim.is_ok_and(|aim| aim.is_sandbox);
    let file = match &arguments.file {
        Some(file) if file.extension().is_some_and(|ending| ending == "md") => file.clone(),
        Some(file) => {
            return Err(Problem::BadInput(format!(
                "{} would not be a case; end its name in .md",
                file.display()
            )));
        }
        None => unused_file(&root, &suite),
    };
    if file.symlink_metadata().is_ok() {
        return Err(Problem::BadInput(format!("{} exists; name a new file", file.display())));
    }

    let program = arguments.chromium.as_ref().filter(|path| !path.is_empty()).map(PathBuf::from);
    let browser = Chromium::new(program).headed(true);
    let interrupt = crate::signals::on_interrupt().context("cannot listen for Ctrl-C")?;
    let app = match suite.config().app().filter(|_| is_own) {
        Some(settings) => Some(crate::run::start_app(settings, &root, &interrupt).await?),
        None => None,
    };
    let start = match &app {
        Some(app) => app.url(),
        None => suite
            .address_of(arguments.url.as_deref(), arguments.env.as_deref())
            .map_err(Problem::BadInput)?,
    };
    let recording = follow(&browser, start, &file, &interrupt).await;
    crate::run::stop_app(app, &crate::secrets::for_engine()).await;
    let recording = recording?;
    if recording.steps().is_empty() {
        say("Nothing was recorded.");
        return Ok(Exit::NotTested);
    }
    say(&printable(&format!(
        "\nWrote {} to {}.",
        counted(recording.steps().len(), "step"),
        file.display()
    )));
    for name in recording.secrets() {
        say(&format!("A password is not in it. To run it, set {}{name}.", crate::secrets::PREFIX));
    }
    Ok(Exit::Passed)
}

/// Writes the file after each event, so that nothing is lost however the recording ends.
async fn follow(
    browser: &Chromium,
    start: Url,
    file: &Path,
    interrupt: &CancellationToken,
) -> anyhow::Result<Recording> {
    let (sender, mut events) = tokio::sync::mpsc::unbounded_channel();
    let session = browser
        .open(&SessionOptions { user_events: Some(sender), ..SessionOptions::default() })
        .await?;
    session.navigate(Destination::Address(start.clone())).await?;
    say(
        "Recording. Alt-click something to expect it. Close the window, or press Ctrl-C, to finish.\n",
    );

    let mut recording = Recording::new(start);
    let mut said = 0;
    loop {
        let event = tokio::select! {
            biased;
            event = events.recv() => event,
            () = interrupt.cancelled() => None,
            () = until_closed(&*session) => None,
        };
        let is_over = event.is_none();
        if let Some(event) = event {
            recording.hear(event);
            write(file, &recording)?;
        }
        // More typing, or a second click, may still change the last step.
        let settled = recording.steps().len().saturating_sub(usize::from(!is_over));
        for step in recording.steps().iter().take(settled).skip(said) {
            say(&printable(&format!("- {step}")));
        }
        said = settled;
        if is_over {
            return Ok(recording);
        }
    }
}

async fn until_closed(session: &dyn Session) {
    while !matches!(session.page(), Err(Error::NoTab | Error::BrowserGone)) {
        let _ =
            tokio::time::timeout(std::time::Duration::from_millis(500), session.changed()).await;
    }
}

fn write(file: &Path, recording: &Recording) -> anyhow::Result<()> {
    let words =
        file.file_stem().unwrap_or_default().to_string_lossy().replace(['-', '_', '\n'], " ");
    let mut letters = words.chars();
    let title: String =
        letters.next().into_iter().flat_map(char::to_uppercase).chain(letters).collect();
    let steps: String = recording.steps().iter().map(|step| format!("- {step}\n")).collect();
    let written = file
        .parent()
        .map_or(Ok(()), fs::create_dir_all)
        .and_then(|()| fs::write(file, format!("# {title}\n\n{steps}")));
    written.with_context(|| format!("cannot write {}", file.display()))
}

fn unused_file(root: &Path, suite: &Suite) -> PathBuf {
    let name = |number| {
        if number == 1 { "recording.md".to_owned() } else { format!("recording-{number}.md") }
    };
    (1..)
        .map(|number| root.join(suite.tests_folder()).join(name(number)))
        .find(|file| !file.exists())
        .unwrap_or_default()
}
