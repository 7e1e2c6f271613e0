//! The user's own files, browser and app, as the agent gets them.

use std::path::Path;
use std::sync::Arc;

use async_trait::async_trait;
use proofrun_agent::{Host, NoApp, Place};
use proofrun_engine::{Files, Observer, Rig, Runner, Secrets};
use proofrun_report::terminal::printable;
use proofrun_sandbox::{App, Error};
use proofrun_spec::{
    Aim, AppSettings, CONFIG_FILE, Config, Refusal, Side, Situation, SourceFile, TargetChoice,
};
use tempfile::TempDir;
use tokio::sync::Mutex;
use tokio_util::sync::CancellationToken;
use walkdir::WalkDir;

use super::git;
use crate::exit::Problem;
use crate::folder::Folder;
use crate::output::say;
use crate::project::{Assets, Project};
use crate::run::engine::Bench;
use crate::run::explain;

const NO_APP: &str = "To let it, pass --url, or say how to start it under `app` in proofrun.yml.";
const NO_BASE: &str = "Pass --base-url, or set `base` in proofrun.yml.";

#[derive(clap::Args)]
#[group(id = "place")]
pub(crate) struct Arguments {
    /// The address of the app [default: that of proofrun.yml, which may start it]
    #[arg(long)]
    url: Option<String>,
    /// An environment in proofrun.yml. With --url, it lends only its variables
    #[arg(long, value_name = "NAME")]
    env: Option<String>,
    #[command(flatten)]
    browser: crate::browser::Arguments,
    #[command(flatten)]
    web: crate::browser::Web,
}

type Started = Result<Arc<App>, NoApp>;

pub(super) struct LocalHost<'a> {
    root: &'a Path,
    bench: Bench<'a>,
    secrets: &'a Secrets,
    cancel: &'a CancellationToken,
    folder: Option<&'a Folder>,
    pub head: Option<Aim>,
    base: Option<Aim>,
    settings: Option<AppSettings>,
    /// With one, the base is started from it, and both builds run in copies.
    base_commit: Option<String>,
    copies: Mutex<Vec<TempDir>>,
    /// The head's, and the base's.
    apps: Mutex<[Option<Started>; 2]>,
    /// Who hears of its progress, in place of the terminal.
    listener: Option<&'a (dyn Fn(&str) + Sync)>,
}

struct LocalRig<'a> {
    host: &'a LocalHost<'a>,
    app: Option<Arc<App>>,
}

impl Arguments {
    /// With `is_review`, only the working files will do as the head, so no default environment does.
    pub(super) fn host<'a>(
        &self,
        project: &'a Project,
        (secrets, cancel): (&'a Secrets, &'a CancellationToken),
        folder: Option<&'a Folder>,
        is_review: bool,
    ) -> Result<LocalHost<'a>, Problem> {
        let (suite, settings) = (&project.suite, project.suite.config().app().cloned());
        let own =
            settings.as_ref().map(|_| TargetChoice::Environment(proofrun_spec::SANDBOX.to_owned()));
        let asked = match (self.url.clone(), self.env.clone()) {
            (Some(url), environment) => Some(TargetChoice::Url { url, environment }),
            (None, environment) => environment.map(TargetChoice::Environment).or(own),
        };
        let head = match suite.exploring_aim(asked.as_ref(), &Situation::default()) {
            Err(Refusal::NoTarget { .. }) => None,
            aim => Some(aim.map_err(|refusal| explain(refusal, project))?)
                .filter(|it| it.url.is_some() && (asked.is_some() || !is_review)),
        };
        if head.as_ref().is_some_and(|aim| suite.touches_production(aim)) {
            return Err(Problem::BadInput(
                "that is production, where exploring would change real data; name another target"
                    .to_owned(),
            ));
        }
        let bench = Bench::new((&self.browser, &self.web), &project.root, secrets, cancel);
        Ok(LocalHost {
            root: &project.root,
            bench,
            secrets,
            cancel,
            folder,
            head,
            base: None,
            settings,
            base_commit: None,
            copies: Mutex::default(),
            apps: Mutex::default(),
            listener: None,
        })
    }
}

impl<'a> LocalHost<'a> {
    pub(super) fn telling(self, listener: &'a (dyn Fn(&str) + Sync)) -> Self {
        Self { listener: Some(listener), ..self }
    }

    /// The base is at `url`, or is started from `commit` as the head is, or is that of `proofrun.yml`.
    pub(super) fn with_base(
        self,
        project: &Project,
        url: Option<&str>,
        commit: &str,
    ) -> Result<Self, Problem> {
        let (suite, Some(head)) = (&project.suite, &self.head) else { return Ok(self) };
        if url.is_none() && head.is_sandbox {
            return Ok(Self {
                base: Some(head.clone()),
                base_commit: Some(commit.to_owned()),
                ..self
            });
        }
        let target = suite.touring_plan(head).map_err(Problem::BadInput)?.target;
        let base = suite.base_target(url, &target).and_then(|base| {
            base.map(|it| suite.exploring_aim(Some(&it.choice), &Situation::default())).transpose()
        });
        Ok(Self { base: base.map_err(|refusal| explain(refusal, project))?, ..self })
    }

    pub(super) fn why_no_app(&self) -> Option<&'static str> {
        self.head.is_none().then_some(NO_APP)
    }

    async fn start(&self, side: Side) -> Started {
        let (mut root, mut settings) = (
            self.root.to_owned(),
            self.settings.clone().ok_or(NoApp::Unavailable(NO_APP.to_owned()))?,
        );
        if let Some(commit) = &self.base_commit {
            let (copy, project) = git::checkout(self.root, (side == Side::Base).then_some(commit))
                .map_err(NoApp::Unavailable)?;
            self.copies.lock().await.push(copy);
            root = project;
            let own = Config::parse(SourceFile::new(
                CONFIG_FILE,
                &std::fs::read(root.join(CONFIG_FILE)).unwrap_or_default(),
            ));
            settings = own.app().cloned().unwrap_or(settings);
        }
        self.tell(if side == Side::Base { "Starting the base" } else { "Starting the app" }).await;
        App::start_directly(&settings, &root, self.cancel).await.map(Arc::new).map_err(|error| {
            match error {
                Error::Unavailable(cause) => NoApp::Unavailable(cause),
                Error::DidNotStart(cause) => NoApp::DidNotStart(self.secrets.mask(&cause)),
            }
        })
    }
}

#[async_trait]
impl Host for LocalHost<'_> {
    async fn paths(&self) -> Result<Vec<String>, String> {
        Ok(git::files(self.root).unwrap_or_else(|_| {
            let is_shown = |it: &walkdir::DirEntry| {
                it.depth() == 0 || !proofrun_spec::is_passed_over(&it.file_name().to_string_lossy())
            };
            let files = WalkDir::new(self.root)
                .into_iter()
                .filter_entry(is_shown)
                .flatten()
                .filter(|it| it.file_type().is_file());
            files
                .filter_map(|it| Some(it.path().strip_prefix(self.root).ok()?.to_str()?.to_owned()))
                .collect()
        }))
    }

    async fn read(&self, path: &str) -> Result<Option<Vec<u8>>, String> {
        // It could lead to a file that git ignores.
        if self.root.join(path).is_symlink() {
            return Err("That is a link, which is not followed.".to_owned());
        }
        let (top, prefix) =
            git::top(self.root).unwrap_or_else(|_| (self.root.to_owned(), String::new()));
        Assets(&top).read(&format!("{prefix}{path}")).await
    }

    async fn app<'a>(&'a self, side: Side) -> Result<Place<'a>, NoApp> {
        let (aim, cure) =
            if side == Side::Base { (&self.base, NO_BASE) } else { (&self.head, NO_APP) };
        let (mut aim, mut app) = (aim.clone().ok_or(NoApp::Unavailable(cure.to_owned()))?, None);
        if aim.is_sandbox {
            let slot = &mut self.apps.lock().await[side as usize];
            let started = match slot.take() {
                Some(known) => known,
                None => self.start(side).await,
            };
            let started = slot.insert(started).clone()?;
            (aim.url, app) = (Some(started.url().into()), Some(started));
        }
        Ok(Place { rig: Arc::new(LocalRig { host: self, app }), aim })
    }

    async fn reset(&self) {
        for app in std::mem::take(&mut *self.apps.lock().await).into_iter().flatten().flatten() {
            app.stop().await;
        }
        self.copies.lock().await.clear();
    }

    fn can_reset(&self) -> bool {
        self.base_commit.is_some()
    }

    fn mask(&self, text: String) -> String {
        self.secrets.mask(&text)
    }

    async fn tell(&self, doing: &str) {
        match self.listener {
            Some(listener) => listener(doing),
            None => say(&printable(doing)),
        }
    }
}

#[async_trait]
impl Observer for LocalHost<'_> {
    async fn keep(&self, name: &str, content: Vec<u8>) -> bool {
        self.folder.is_some_and(|folder| folder.write_evidence(name, &content).is_ok())
    }
}

/// A model could otherwise upload a file that it may not read, and see it on the page.
#[async_trait]
impl Files for LocalRig<'_> {
    async fn read(&self, path: &str) -> Result<Option<Vec<u8>>, String> {
        match self.host.paths().await?.iter().any(|known| known == path) {
            true => Host::read(self.host, path).await,
            false => Ok(None),
        }
    }

    async fn write(&self, path: &str, _: &[u8]) -> Result<(), String> {
        Err(format!("{path} can be written only by `proofrun run`."))
    }
}

impl Rig for LocalRig<'_> {
    fn runner(&self) -> Runner<'_> {
        Runner { files: self, ..self.host.bench.runner(self.host) }
    }

    fn trouble(&self) -> Option<String> {
        self.app.as_ref()?.trouble().map(|text| self.host.secrets.mask(&text))
    }
}
