//! All that one attempt acts through, and which of it each step needs.

use std::collections::BTreeMap;
use std::ops::Range;
use std::sync::Arc;
use std::time::Duration;

use futures::future::OptionFuture;
use proofrun_drivers::{SavedState, Session, SessionOptions};
use proofrun_spec::evidence::Level;
use proofrun_spec::results::Assistance;
use proofrun_spec::step::{Action, Api, Command, Expectation, Locator, Memory, Step};
use proofrun_spec::{Instruction, Script, Side, paths};
use tokio::time::{Instant, sleep, timeout};

use crate::api::{Caller, Route};
use crate::audit::Audit;
use crate::equipment::Equipment;
use crate::evidence::Camera;
use crate::files::read_beside;
use crate::mail::Mailbox;
use crate::pictures::Comparison;
use crate::player::{Player, Stop, Task};
use crate::run::Run;
use crate::sight::Sight;
use crate::variables::Variables;

/// The longest that the browser may take over work of our own, such as opening a session.
const HOUSEKEEPING_LIMIT: Duration = Duration::from_secs(90);
const REMOTE_OPENING_LIMIT: Duration = Duration::from_secs(660);

/// What a `login` flow leaves for each scenario to start from.
#[derive(Clone, Default)]
pub(crate) struct SignedIn {
    browser: Option<SavedState>,
    caller: Caller,
    remembered: BTreeMap<String, String>,
    /// The page on which the login has ended.
    pub last_url: Option<String>,
    /// Each scenario rests on what a model has done in the login.
    pub assistance: Vec<Assistance>,
}

impl SignedIn {
    /// Makes a session that has been used a new visitor's, in less time than opening one takes.
    pub(crate) async fn start_over(&self, session: &dyn Session) -> Result<(), Stop> {
        in_time(session.start_over(self.browser.as_ref())).await?;
        self.hand_cookies_to(session).await
    }

    /// Those that the login's API steps were given.
    async fn hand_cookies_to(&self, session: &dyn Session) -> Result<(), Stop> {
        for cookie in self.caller.cookies.iter().filter(|_| session.has_cookies()) {
            in_time(session.set_cookie(cookie)).await?;
        }
        Ok(())
    }
}

pub(crate) struct Stage<'a> {
    run: &'a Run<'a>,
    equipment: Equipment,
    scenario: &'a str,
    /// A scenario that needs no browser starts none.
    pub player: Option<Player>,
    pub camera: Option<Arc<Camera<'a>>>,
    pub caller: Caller,
    mailbox: Mailbox<'a>,
    variables: Variables<'a>,
    pub audit: Audit,
    /// A picture of how the page differed from its screenshot.
    pub difference: Option<Vec<u8>>,
    pub updated_screenshots: Vec<String>,
    /// When a secret was being typed key by key, which a page may pass on a key at a time.
    pub secret_typing: Vec<Range<Instant>>,
}

impl<'a> Stage<'a> {
    pub(crate) async fn open(
        run: &'a Run<'a>,
        equipment: Equipment,
        script: &'a Script,
        signed_in: &SignedIn,
    ) -> Result<Self, Stop> {
        let (runner, target) = (run.runner, &run.plan.target);
        let variables =
            Variables::new(script, run, signed_in.remembered.clone()).map_err(Stop::Errored)?;
        let mut player = None;
        if script.needs_browser() || signed_in.browser.is_some() {
            let options = SessionOptions {
                setup: equipment.with_secrets(runner.secrets, &run.custody)?,
                proxy: runner.proxy.clone(),
                signed_in: signed_in.browser.clone(),
                keeps_exchanges: run.contract().is_some(),
                keeps_transcripts: runner.evidence == Level::Full,
                escort: run.custody.has_work().then(|| run.custody.clone() as _),
                user_events: None,
            };
            // A cloud may queue a session, and a phone may have to be started.
            let is_far = options.setup.endpoint.is_some() || options.setup.device_key().is_some();
            let limit = if is_far { REMOTE_OPENING_LIMIT } else { HOUSEKEEPING_LIMIT };
            let session = within(limit, runner.driver.open(&options)).await?;
            signed_in.hand_cookies_to(&*session).await?;
            player = Some(Player::new(
                session,
                target.url.clone(),
                runner.proxy.clone(),
                run.custody.clone(),
            ));
            let endpoint = options.setup.endpoint.as_ref().map(|it| it.url.clone());
            let origin = endpoint.or(target.is_sandbox.then(|| target.url.to_string()));
            let origin = options.setup.is_native().then(|| origin.unwrap_or_default());
            player.iter_mut().for_each(|it| it.app_origin.clone_from(&origin));
        }
        Ok(Self {
            run,
            equipment,
            scenario: &script.name,
            camera: player
                .as_ref()
                .map(|player| Arc::new(Camera::new(player.session.clone(), runner.secrets))),
            player,
            caller: signed_in.caller.clone(),
            mailbox: Mailbox::new(&run.http, target.mailpit.as_ref(), variables.inbox()),
            variables,
            audit: Audit::default(),
            difference: None,
            updated_screenshots: Vec::new(),
            secret_typing: Vec::new(),
        })
    }

    pub(crate) async fn into_signed_in(
        self,
        assistance: Vec<Assistance>,
    ) -> Result<SignedIn, Stop> {
        let (mut browser, mut last_url) = (None, None);
        if let Some(player) = &self.player {
            last_url = player.session.page().ok().map(|page| page.url);
            browser = Some(in_time(player.session.save_state()).await?);
        }
        Ok(SignedIn {
            browser,
            caller: self.caller.signed_in(),
            remembered: self.variables.set,
            last_url,
            assistance,
        })
    }

    pub(crate) async fn perform(&mut self, instruction: &Instruction) -> Result<(), Stop> {
        let outcome = self.dispatch(instruction).await;
        self.check_calls();
        outcome.map_err(|stop| self.run.custody.explain(stop))
    }

    /// Lets what the last step began run its course.
    pub(crate) async fn finish(&mut self) -> Result<(), Stop> {
        let outcome = match &mut self.player {
            Some(player) => player.play(Task::Finish, None).await.map(drop),
            None => Ok(()),
        };
        self.check_calls();
        outcome
    }

    /// `None` for a scenario with no browser.
    pub(crate) async fn observe(&mut self) -> Result<Option<Sight>, Stop> {
        let mut view = None;
        if let Some(player) = &mut self.player {
            player.play(Task::Observe(&mut view), None).await?;
        }
        Ok(view.map(Sight::of))
    }

    pub(crate) fn unique(&self) -> &str {
        &self.variables.unique
    }

    pub(crate) fn fill(&mut self, instruction: &Instruction) -> Result<Step, Stop> {
        self.variables.fill(&instruction.step, instruction.depth).map_err(Stop::Errored)
    }

    async fn dispatch(&mut self, instruction: &Instruction) -> Result<(), Stop> {
        let step = self.fill(instruction)?;
        // A model's steps were not known before the run.
        self.equipment.refusal_of(&step).map_or(Ok(()), |refusal| Err(Stop::Errored(refusal)))?;
        let (run, limit) = (self.run, step.limit);
        match &step.command {
            Command::Pause(time) => sleep(*time).await,
            Command::Free(_) => {
                return Err(Stop::Errored(
                    "This free-form step is not locked. `proofrun run` with a model locks it."
                        .to_owned(),
                ));
            }
            Command::Run { arguments, .. } => self.variables.enter_flow(arguments),
            Command::Api(api) => {
                // The server must have heard what the page has just sent.
                if matches!(api, Api::Send { .. }) {
                    self.finish().await?;
                }
                let route = Route {
                    http: &run.http,
                    target: &run.plan.target.url,
                    browser: self
                        .player
                        .as_ref()
                        .map(|player| &*player.session)
                        .filter(|it| it.has_cookies()),
                    keeps_transcripts: run.runner.evidence == Level::Full,
                };
                self.caller
                    .perform(api, limit, route)
                    .await
                    .map_err(|it| self.with_gateway_fault(it))?;
            }
            Command::Remember { source, name } => {
                let value = match source {
                    Memory::Json(path) => {
                        self.caller.recall(path).map_err(|it| self.with_gateway_fault(it))?
                    }
                    Memory::EmailCode => self.mailbox.code(limit).await?,
                    _ => self.play(Task::Recall(source), limit).await?.unwrap_or_default(),
                };
                self.variables.remember(name, value);
            }
            Command::Act(Action::OpenEmail { subject }) => {
                let page = self.mailbox.open(subject, limit).await?.page();
                self.play(Task::Show(&page), None).await?;
            }
            Command::Act(Action::Upload { file, to }) => {
                let content =
                    read_beside(run.runner.files, &[&instruction.place.file, &run.plan.file], file)
                        .await?;
                let name = file.rsplit(['/', '\\']).next().unwrap_or(file);
                self.play(Task::Upload { to, name, content: &content }, limit).await?;
            }
            Command::Expect(Expectation::Screenshot { name, masks, tolerance }) => {
                self.compare(name, masks, *tolerance, limit).await?
            }
            Command::Act(action @ Action::Type { text, .. })
                if run.runner.secrets.mask(text) != *text =>
            {
                let camera = self.camera.clone();
                let _no_film = OptionFuture::from(camera.as_deref().map(Camera::pause)).await;
                let start = Instant::now();
                self.secret_typing.push(start..start + HOUSEKEEPING_LIMIT);
                let typed = self.play(Task::Act(action), limit).await;
                self.secret_typing
                    .last_mut()
                    .into_iter()
                    .for_each(|time| time.end = Instant::now());
                typed?;
            }
            Command::Act(action) => drop(self.play(Task::Act(action), limit).await?),
            Command::Expect(expectation) => {
                drop(self.play(Task::Expect(expectation), limit).await?)
            }
        }
        Ok(())
    }

    /// A base that is down must not make a failure look already broken.
    fn with_gateway_fault(&self, stop: Stop) -> Stop {
        match (self.caller.gateway_fault(), stop) {
            (Some(status), Stop::Failed(why)) if self.run.plan.side == Some(Side::Base) => {
                Stop::Errored(format!(
                    "It answers with status {status}. Check that the app behind that address is running.\n{why}"
                ))
            }
            (_, stop) => stop,
        }
    }

    async fn play(
        &mut self,
        task: Task<'_>,
        limit: Option<Duration>,
    ) -> Result<Option<String>, Stop> {
        self.player
            .as_mut()
            .expect("a script with a step for the browser has one")
            .play(task, limit)
            .await
    }

    async fn compare(
        &mut self,
        name: &str,
        masks: &[Locator],
        tolerance: f64,
        limit: Option<Duration>,
    ) -> Result<(), Stop> {
        let runner = self.run.runner;
        let engine = self.player.as_ref().map(|it| it.session.engine()).unwrap_or_default();
        let path =
            paths::baseline(&self.run.plan.file, &self.equipment.picture_name(name, &engine));
        let baseline = if runner.updates_screenshots {
            None
        } else {
            runner.files.read(&path).await.map_err(Stop::Errored)?
        };
        let cure = "Run `proofrun run --update-screenshots`, look at the picture, and commit it.";
        if baseline.is_none() && !runner.updates_screenshots {
            return Err(Stop::Errored(format!(
                "There is no screenshot {path} to compare with. {cure}"
            )));
        }
        let mut comparison = Comparison::new(baseline.as_deref(), tolerance)
            .map_err(|_| Stop::Errored(format!("{path} is not a PNG picture. {cure}")))?;
        let camera = &self.camera.clone().expect("a script with a step for the browser has one");
        if let Err(stop) =
            self.play(Task::Compare { masks, comparison: &mut comparison, camera }, limit).await
        {
            self.difference = comparison.difference();
            return Err(stop);
        }
        if let Some(picture) = runner.updates_screenshots.then(|| comparison.latest()).flatten() {
            runner.files.write(&path, &picture).await.map_err(Stop::Errored)?;
            self.updated_screenshots.push(path);
        }
        Ok(())
    }

    fn check_calls(&mut self) {
        let own =
            std::mem::take(&mut self.caller.exchanges).into_iter().map(|exchange| (exchange, true));
        let Some(contract) = self.run.contract() else { return };
        let of_page = self
            .player
            .iter()
            .flat_map(|player| player.session.take_exchanges())
            .map(|exchange| (exchange, false));
        for (exchange, deliberate) in of_page.chain(own) {
            self.audit.check(
                contract,
                &exchange,
                deliberate,
                self.scenario,
                self.run.runner.secrets,
            );
        }
    }
}

/// Whatever goes wrong with our own work is no fault of the app's.
async fn in_time<T>(
    work: impl Future<Output = Result<T, proofrun_drivers::Error>>,
) -> Result<T, Stop> {
    within(HOUSEKEEPING_LIMIT, work).await
}

async fn within<T>(
    limit: Duration,
    work: impl Future<Output = Result<T, proofrun_drivers::Error>>,
) -> Result<T, Stop> {
    match timeout(limit, work).await {
        Ok(outcome) => outcome.map_err(|error| Stop::Errored(Stop::from(error).into_cause())),
        Err(_) => Err(Stop::Errored(
            "The browser stopped answering. Use fewer workers, or give it more memory.".to_owned(),
        )),
    }
}
