//! One session on each build, which are made to do the same.

use std::sync::Arc;
use std::time::Duration;

use proofrun_drivers::{Looks, Outgoing, Request, RequestKind, Session};
use proofrun_spec::results::{ScenarioResult, StepPlace};
use proofrun_spec::step::{Action, Command, Locator, Memory, Step};
use proofrun_spec::{Instruction, Script, Section};
use tokio::time::{Instant, timeout};
use url::Url;

use super::moves::Move;
use super::scene::{Scene, TYPED, address_in, page_of};
use crate::player::Stop;
use crate::run::Run;
use crate::sight::shapes;
use crate::stage::{SignedIn, Stage};
use crate::view::normalize;

/// An element that has just been seen needs little time.
const STEP_LIMIT: Duration = Duration::from_secs(2);

#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub(super) struct Both<T> {
    pub base: T,
    pub head: T,
}

impl<T> Both<T> {
    pub(super) fn map<U>(self, change: impl Fn(T) -> U) -> Both<U> {
        Both { base: change(self.base), head: change(self.head) }
    }

    pub(super) fn each<'a, U>(&'a self, read: impl Fn(&'a T) -> U) -> Both<U> {
        Both { base: read(&self.base), head: read(&self.head) }
    }

    pub(super) fn agree(&self) -> bool
    where
        T: PartialEq,
    {
        self.base == self.head
    }
}

/// One build, signed in.
pub(super) struct Site<'a> {
    pub run: &'a Run<'a>,
    pub signed_in: &'a SignedIn,
    /// It only says that a browser is needed.
    script: Script,
}

impl<'a> Site<'a> {
    pub(super) async fn of(run: &'a Run<'a>) -> Result<Self, Box<ScenarioResult>> {
        let signed_in = Box::pin(run.prepared(0)).await.as_ref().map_err(Clone::clone)?;
        let reload = Step { command: Command::Act(Action::Reload), limit: None };
        Ok(Self { run, signed_in, script: script_of("", &[reload], 0) })
    }

    pub(super) fn opening(&self) -> Move {
        let is_root = self.url().path() == "/" && self.url().query().is_none();
        Move::visit(if is_root { "/" } else { "./" })
    }

    /// The first page may have no link to where the login leads. A query there may be good only once.
    pub(super) fn page_after_login(&self) -> Option<String> {
        let url = Url::parse(self.signed_in.last_url.as_ref()?).ok()?;
        Some(page_of(&address_in(self.url(), &url)?).to_owned())
    }

    pub(super) fn url(&self) -> &Url {
        &self.run.plan.target.url
    }
}

/// `first_line` is that of the first step.
pub(super) fn script_of(name: &str, steps: &[Step], first_line: usize) -> Script {
    let instruction = |(step, line): (&Step, usize)| Instruction {
        place: StepPlace {
            file: String::new(),
            line,
            text: Step { limit: None, ..step.clone() }.to_string(),
        },
        step: Arc::new(step.clone()),
        depth: 0,
        section: Section::Scenario,
    };
    Script {
        name: name.to_owned(),
        row: Vec::new(),
        instructions: steps.iter().zip(first_line..).map(instruction).collect(),
    }
}

pub(super) struct Twin<'a> {
    pub sides: Both<Side<'a>>,
    /// What `{{unique}}` is on both.
    pub unique: String,
}

pub(super) struct Side<'a> {
    stage: Stage<'a>,
    pub session: Arc<dyn Session>,
    app: &'a Url,
    /// When the move in hand began, and how many errors and downloads there had been.
    since: (Instant, usize, usize),
    is_unsettled: bool,
}

/// What a move has led to on one side.
pub(super) struct Outcome {
    /// There is none under a browser dialog, or of a page that did not come.
    pub scene: Option<Scene>,
    /// The place of the step that could not be done, and why.
    pub obstacle: Option<(usize, Stop)>,
    pub looks: Option<Looks>,
    /// All text of the page, seen or not.
    pub written: String,
    pub dialog: Option<String>,
    pub errors: Vec<String>,
    pub requests: Vec<Request>,
    pub downloads: Vec<String>,
    pub has_new_tab: bool,
    pub app: Url,
}

impl<'a> Twin<'a> {
    pub(super) async fn open(sites: &'a Both<Site<'a>>) -> Result<Self, Stop> {
        let (base, head) = tokio::try_join!(Side::open(&sites.base), Side::open(&sites.head))?;
        Ok(Self { sides: Both { base, head }, unique: crate::variables::unique() })
    }

    /// As new visitors. `None` where its sessions cannot be made so.
    pub(super) async fn renewed(self, sites: &Both<Site<'_>>) -> Option<Self> {
        let Both { base, head } = &self.sides;
        let renewing = async { tokio::join!(base.renew(&sites.base), head.renew(&sites.head)) };
        // A page may hang, or ask before it is left.
        let is_new = timeout(STEP_LIMIT, renewing).await == Ok((true, true));
        is_new.then(|| Self { unique: crate::variables::unique(), ..self })
    }

    pub(super) async fn make(&mut self, steps: &[Step]) -> Both<Outcome> {
        for side in [&mut self.sides.base, &mut self.sides.head] {
            side.since = (
                Instant::now(),
                side.session.console_errors().len(),
                side.session.downloads().len(),
            );
        }
        self.go_on(steps).await
    }

    /// Adds steps to the move in hand, and gives its outcome as it is then.
    pub(super) async fn go_on(&mut self, steps: &[Step]) -> Both<Outcome> {
        let Self { sides: Both { base, head }, unique } = self;
        let (base, head) =
            tokio::join!(Box::pin(base.make(steps, unique)), Box::pin(head.make(steps, unique)));
        Both { base, head }
    }
}

impl<'a> Side<'a> {
    async fn open(site: &'a Site<'a>) -> Result<Self, Stop> {
        let mut stage = Stage::open(
            site.run,
            site.run.equipment(proofrun_spec::Platform::Web.into()),
            &site.script,
            site.signed_in,
        )
        .await?;
        let player = stage.player.as_mut().expect("the script needs a browser");
        player.is_brisk = true;
        let session = player.session.clone();
        let origin = site.url().origin();
        let leaves = move |sent: &Outgoing<'_>| {
            sent.kind == RequestKind::Document && sent.url.origin() != origin
        };
        // With no content, the browser stays where it is.
        session.fail_requests(Box::new(leaves), 204).await?;
        Ok(Self {
            stage,
            session,
            app: site.url(),
            since: (Instant::now(), 0, 0),
            is_unsettled: false,
        })
    }

    async fn renew(&self, site: &Site<'_>) -> bool {
        let is_free = self.session.page().is_ok_and(|page| page.dialog.is_none())
            && self.session.tab_count() == 1
            && self.stage.player.as_ref().is_some_and(|player| !player.is_hung);
        is_free && site.signed_in.start_over(&*self.session).await.is_ok()
    }

    async fn make(&mut self, steps: &[Step], unique: &str) -> Outcome {
        let mut obstacle = None;
        for (place, step) in steps.iter().enumerate() {
            if let Err(stop) = self.perform(step, unique).await {
                obstacle = Some((place, stop));
                break;
            }
        }
        self.outcome(obstacle, unique).await
    }

    pub(super) async fn perform(&mut self, step: &Step, unique: &str) -> Result<(), Stop> {
        let mut step = step.clone();
        step.texts_mut().into_iter().for_each(|text| *text = text.replace("{{unique}}", unique));
        if !matches!(step.command, Command::Act(Action::GoTo(_))) {
            // A stated limit would have to cover the page that the last step has asked for.
            if self.is_unsettled {
                self.stage.finish().await?;
            }
            step.limit = Some(STEP_LIMIT);
        }
        self.is_unsettled = !matches!(step.command, Command::Act(Action::Fill { .. }));
        self.stage.perform(&script_of("", &[step], 0).instructions[0]).await
    }

    /// As the page is now, with no wait for the element.
    pub(super) async fn text_of(&mut self, element: &Locator) -> Option<String> {
        let player = self.stage.player.as_mut()?;
        timeout(STEP_LIMIT, player.recall(&Memory::TextOf(element.clone()))).await.ok()?.ok()
    }

    async fn outcome(&mut self, mut obstacle: Option<(usize, Stop)>, unique: &str) -> Outcome {
        let (began, errors, downloads) = self.since;
        let is_hung = self.stage.player.as_ref().is_some_and(|player| player.is_hung);
        let sight = if is_hung { Ok(None) } else { self.stage.observe().await };
        self.is_unsettled = false;
        let dialog =
            self.session.page().ok().and_then(|page| page.dialog).map(|dialog| dialog.message);
        if let (Err(stop), None, None) = (&sight, &dialog, &obstacle) {
            obstacle = Some((usize::MAX, stop.clone()));
        }
        let own = format!("{TYPED}{unique}");
        let drawing = async { tokio::try_join!(self.session.looks(), self.session.written_text()) };
        let drawing = match sight {
            Ok(Some(_)) => timeout(STEP_LIMIT, drawing).await.ok().and_then(Result::ok),
            _ => None,
        };
        let (looks, written) = drawing.unzip();
        let blocked = looks.as_ref().map(|it| it.blocked_links.clone()).unwrap_or_default();
        let written = normalize(&written.unwrap_or_default());
        Outcome {
            looks,
            scene: sight.ok().flatten().map(|it| Scene::of(it, blocked, &written, &own, self.app)),
            written,
            obstacle,
            dialog,
            errors: self.session.console_errors().into_iter().skip(errors).collect(),
            requests: self
                .session
                .requests()
                .into_iter()
                .filter(|it| it.started >= began)
                .collect(),
            downloads: self
                .session
                .downloads()
                .into_iter()
                .skip(downloads)
                .map(|it| it.name)
                .collect(),
            has_new_tab: self.session.tab_count() > 1,
            app: self.app.clone(),
        }
    }
}

impl Outcome {
    /// What it has asked the app to change, and the app has not refused.
    pub(super) fn writes(&self) -> Vec<(&Request, Url)> {
        let mut calls = shapes::calls(&self.requests, &self.app);
        calls.retain(|(request, _)| shapes::is_write(&request.method) && !request.failed);
        calls
    }

    /// Whether it has done anything that does not show on the page.
    pub(super) fn has_gone_elsewhere(&self) -> bool {
        let is_away = |it: &Request| {
            it.kind == RequestKind::Document && it.status == Some(204) && &*it.method == "GET"
        };
        self.dialog.is_some()
            || self.has_new_tab
            || !self.downloads.is_empty()
            || self.requests.iter().any(is_away)
    }
}
