//! Carries out steps, one at a time, on one session.

mod absence;
mod appearance;
mod choosing;
mod clock;
mod entering;
mod examining;
mod expecting;
mod handling;
mod loading;
mod observing;
mod pointing;
mod presence;
mod readback;
mod reformatting;
mod touching;
mod tries;
mod waiting;
mod watching;

use std::collections::HashSet;
use std::ops::Range;
use std::sync::Arc;
use std::time::Duration;

use clock::Clock;
pub(crate) use expecting::is_about_absence;
pub(crate) use loading::{is_of_gateway, resolve, shown};
use proofrun_drivers::{Destination, Error, Handle, Phase, Selection, Session};
use proofrun_guard::Proxy;
use proofrun_spec::step::{Action, Expectation, Locator, Memory};
use tokio::time::{Instant, sleep_until};
use tries::Tries;
use url::Url;
use watching::Served;

use crate::custody::Custody;
use crate::evidence::Camera;
use crate::notes::Notes;
use crate::pictures::Comparison;
use crate::view::{Edges, LetterCase, Purpose, View, Wanted, normalize, quote, selectors_of};

/// How long past a step's limit a call may go unanswered before the page counts as hung.
const HUNG_AFTER: Duration = Duration::from_secs(3);

/// Why a step has not passed.
#[derive(Clone, Debug)]
pub(crate) enum Stop {
    /// Not so far. It becomes `Failed` when the time is up.
    NotYet(String),
    /// The app did not do what the step says.
    Failed(String),
    /// It could not be tested.
    Errored(String),
}

/// Where nothing can be read, everything would seem to be absent.
pub(crate) const OPAQUE: &str = "A window of the program tells a screen reader nothing, so no element can be found. Turn its accessibility on, or use keys, `Click at 120, 340` and screenshots.";

impl Stop {
    pub(crate) fn into_cause(self) -> String {
        let (Self::NotYet(cause) | Self::Failed(cause) | Self::Errored(cause)) = self;
        cause
    }

    pub(crate) fn blank_variable() -> Self {
        Self::Errored(
            "A variable in this step is empty, which leaves nothing to look for.".to_owned(),
        )
    }
}

/// A step, with whatever it needs from outside the browser.
pub(crate) enum Task<'a> {
    Act(&'a Action),
    Expect(&'a Expectation),
    Recall(&'a Memory),
    Upload {
        to: &'a Locator,
        name: &'a str,
        content: &'a [u8],
    },
    Compare {
        masks: &'a [Locator],
        comparison: &'a mut Comparison,
        camera: &'a Camera<'a>,
    },
    /// Holds an email's markup.
    Show(&'a str),
    /// Lets what the last action began run its course.
    Finish,
    /// Waits for the page to come to rest, and looks at it.
    Observe(&'a mut Option<Arc<View>>),
}

impl From<Error> for Stop {
    fn from(error: Error) -> Self {
        let text = error.to_string();
        let sentence = format!("{}{}.", text[..1].to_uppercase(), &text[1..]);
        match error {
            Error::Stale => {
                Self::NotYet("The page kept replacing the element, or itself.".to_owned())
            }
            Error::DialogOpen | Error::NoWindow => Self::NotYet(sentence),
            Error::NoTab => Self::Failed(sentence),
            Error::Unavailable(_) => Self::Errored(format!("No browser or device: {text}.")),
            _ => Self::Errored(sentence),
        }
    }
}

pub(crate) struct Player {
    pub session: Arc<dyn Session>,
    target: Url,
    /// Set where it runs an app, which is open from the start: the origin that sees what is typed there.
    pub app_origin: Option<String>,
    proxy: Option<Arc<Proxy>>,
    custody: Arc<Custody>,
    pub notes: Notes,
    clock: Clock,
    /// When input was being sent, for each action so far.
    pub actions: Vec<Range<Instant>>,
    /// Whether the step in hand has sent input, after which it may wait but never start again.
    has_acted: bool,
    /// When the step in hand first moved the focus, which sets off what the last field does on losing it.
    focused_at: Option<Instant>,
    last_action_was_navigation: bool,
    /// What could be used when the last action began, if that action may have asked the server
    /// for what comes next.
    before_last_action: HashSet<Handle>,
    /// The page as that action found it, until a step has expected something since.
    last_acted_on: Option<Arc<View>>,
    /// The same, until the next action.
    page_before_action: Option<Arc<View>>,
    last_look: Option<Arc<View>>,
    /// The last document whose scripts were waited for.
    scripted_document: Option<u64>,
    /// The last document on which something expected was found.
    recognised_document: Option<u64>,
    served: Served,
    drafts: Vec<Handle>,
    /// What the step in hand has seen the last action's answer bring, and the latest request then.
    brought: Option<(String, Option<u64>)>,
    has_opened_a_page: bool,
    pub is_hung: bool,
    /// For exploring, which looks again before it believes that something has not happened.
    pub is_brisk: bool,
}

impl Player {
    pub(crate) fn new(
        session: Box<dyn Session>,
        target: Url,
        proxy: Option<Arc<Proxy>>,
        custody: Arc<Custody>,
    ) -> Self {
        Self {
            session: session.into(),
            target,
            app_origin: None,
            proxy,
            custody,
            notes: Notes::default(),
            clock: Clock::start(None),
            actions: Vec::new(),
            has_acted: false,
            focused_at: None,
            last_action_was_navigation: false,
            before_last_action: HashSet::new(),
            scripted_document: None,
            recognised_document: None,
            served: Served::default(),
            drafts: Vec::new(),
            brought: None,
            last_acted_on: None,
            page_before_action: None,
            last_look: None,
            has_opened_a_page: false,
            is_hung: false,
            is_brisk: false,
        }
    }

    /// Gives the value that the step remembers, if it is such a step. Never gives `NotYet`.
    pub(crate) async fn play(
        &mut self,
        task: Task<'_>,
        limit: Option<Duration>,
    ) -> Result<Option<String>, Stop> {
        let needs_no_page = matches!(
            task,
            Task::Act(Action::GoTo(_) | Action::Resize { .. } | Action::FailRequests { .. })
                | Task::Show(_)
                | Task::Finish
        );
        // On a blank tab everything is absent, so a scenario that names no page gets the target.
        if self.actions.is_empty() && self.app_origin.is_some() {
            self.actions.push(Instant::now()..Instant::now());
        } else if self.actions.is_empty() && !needs_no_page {
            self.play_within(Task::Act(&Action::GoTo(self.target.to_string())), None).await?;
        }
        self.play_within(task, limit).await
    }

    async fn play_within(
        &mut self,
        task: Task<'_>,
        limit: Option<Duration>,
    ) -> Result<Option<String>, Stop> {
        self.clock = Clock::start(limit);
        self.has_acted = false;
        self.focused_at = None;
        self.brought = None;
        let hung = until_hung(self.session.clone(), self.clock.clone());
        let outcome = tokio::select! {
            outcome = self.try_and_explain(task) => outcome,
            () = hung => {
                self.is_hung = true;
                Err(self.why_unanswered())
            }
        };
        outcome.map_err(|stop| self.with_server_fault(stop))
    }

    async fn try_and_explain(&mut self, task: Task<'_>) -> Result<Option<String>, Stop> {
        let outcome = self.keep_trying(task).await;
        if matches!(&outcome, Err(Stop::Failed(why)) if why.starts_with(OPAQUE)) {
            return Err(Stop::Errored(OPAQUE.to_owned()));
        }
        if let (Err(Stop::Failed(why)), Some(text)) = (&outcome, self.notes.take_lacked())
            && let Ok(markup) = self.session.written_text().await
            && Wanted::new(&text).is_in(&normalize(&markup), LetterCase::Ignored, Edges::WholeWords)
        {
            return Err(Stop::Failed(format!(
                "{why}\nThe page holds {}, where nobody can see it. If it should show, open or hover over its place first.",
                quote(&text)
            )));
        }
        outcome
    }

    async fn keep_trying(&mut self, mut task: Task<'_>) -> Result<Option<String>, Stop> {
        let mut tries = Tries::new(self);
        loop {
            let outcome = match &mut task {
                Task::Recall(source) => self.recall(source).await.map(Some),
                Task::Act(action) => self.act(action).await.map(|()| None),
                Task::Expect(expectation) => match self.expect(expectation).await {
                    Ok(()) | Err(Stop::NotYet(_)) if self.session.is_opaque() => {
                        Err(Stop::NotYet(OPAQUE.to_owned()))
                    }
                    outcome => outcome.map(|()| None),
                },
                Task::Upload { to, name, content } => {
                    self.upload(to, name, content).await.map(|()| None)
                }
                Task::Compare { masks, comparison, camera } => {
                    self.compare(masks, comparison, camera).await.map(|()| None)
                }
                Task::Show(html) => self.show(html).await.map(|()| None),
                Task::Finish => self.finish().await.map(|()| None),
                Task::Observe(seen) => {
                    self.observe().await.map(|view| **seen = Some(view)).map(|()| None)
                }
            };
            match outcome {
                Err(Stop::NotYet(why)) if self.has_acted => return Err(Stop::Failed(why)),
                outcome => match tries.judge(outcome).await? {
                    Some(remembered) => return Ok(remembered),
                    None => self.notes.forget_sightings(),
                },
            }
        }
    }

    async fn act(&mut self, action: &Action) -> Result<(), Stop> {
        match action {
            Action::GoTo(address) => {
                let url = self.resolve(address)?;
                self.custody.allow(url.as_str(), url.as_str())?;
                self.navigate(Destination::Address(url)).await
            }
            Action::Reload => self.navigate(Destination::Reload).await,
            Action::GoBack => self.navigate(Destination::Back).await,
            Action::GoForward => self.navigate(Destination::Forward).await,
            Action::SwitchToNewTab => self.switch_to_new_tab().await,
            Action::CloseTab => self.close_tab().await,
            Action::AnswerDialog { accept, text } => {
                self.answer_dialog(*accept, text.as_deref()).await
            }
            Action::ScrollTo(element) => self.scroll_to(element).await,
            Action::Point(gesture, element) => self.point(*gesture, element).await,
            Action::PointAt(gesture, place) => self.point_at_place(*gesture, *place).await,
            Action::SetChecked { control, checked } => self.set_checked(control, *checked).await,
            Action::Fill { field, value } => self.fill(field, value).await,
            Action::Type { text, field } => self.type_text(text, field.as_ref()).await,
            Action::Press { chord, element } => self.press(chord, element.as_ref()).await,
            Action::Select { option, dropdown } => self.select(option, dropdown).await,
            Action::Drag { from, to } => self.drag(from, to).await,
            Action::Set { slider, value } => self.set(slider, value).await,
            Action::Resize { width, height } => self.resize(*width, *height).await,
            Action::FailRequests { path, status } => self.fail_requests(path, status).await,
            Action::Swipe { direction, element } => self.swipe(*direction, element.as_ref()).await,
            Action::ScrollUntil { direction, element } => {
                self.scroll_until(*direction, element).await
            }
            Action::Launch { restarts } => self.launch(*restarts).await,
            Action::OpenDeepLink(link) => self.open_deep_link(link).await,
            Action::Upload { .. } | Action::OpenEmail { .. } => {
                unreachable!("these come as tasks of their own")
            }
        }
    }

    pub(crate) async fn recall(&mut self, source: &Memory) -> Result<String, Stop> {
        // A value that is about to change would be remembered wrongly, with no step to fail on it.
        self.wait_for_page().await?;
        self.wait_for_effects().await?;
        match source {
            Memory::Json(_) | Memory::EmailCode => unreachable!("these are not on the page"),
            Memory::Url => Ok(self.look(&[]).await?.snapshot.url.clone()),
            Memory::TextOf(locator) => {
                let view = self.look(&[locator]).await?;
                let element = view.one(locator, Purpose::ReadText).map_err(Stop::NotYet)?;
                Ok(examining::content_of(&view, element))
            }
            Memory::ValueOf(locator) => {
                let view = self.look(&[locator]).await?;
                let element = view.one(locator, Purpose::ReadValue).map_err(Stop::NotYet)?;
                Ok(examining::value_of(&view, element))
            }
        }
    }

    /// A view of the page, once any navigation is over.
    async fn look(&mut self, locators: &[&Locator]) -> Result<Arc<View>, Stop> {
        let document = self.wait_for_page().await?.document;
        let selectors = selectors_of(locators);
        let snapshot = self.session.snapshot(&selectors).await?;
        // A new window shows a moment before its tree does.
        if !locators.is_empty() && self.session.is_opaque() {
            return Err(Stop::NotYet(OPAQUE.to_owned()));
        }
        let page = self.session.page()?;
        if page.document != document || matches!(page.phase, Phase::Leaving(_)) {
            self.clock.wait_for_page();
            return Err(Stop::NotYet("The page kept navigating.".to_owned()));
        }
        let mut view = View::new(snapshot, selectors);
        (view.drafts, view.notes) = (self.drafts.clone(), self.notes.clone());
        Ok(self.last_look.insert(Arc::new(view)).clone())
    }

    /// Stops text with a secret in it from going into a document that may not have it. With no
    /// element, that is the one that has the focus.
    async fn entrust(&mut self, text: &str, element: Option<Handle>) -> Result<(), Stop> {
        if !self.custody.binds_secrets() {
            return Ok(());
        }
        if let Some(origin) = &self.app_origin {
            return self.custody.allow(text, origin);
        }
        let mut elements = Vec::from_iter(element);
        if element.is_none() {
            let view = self.look(&[]).await?;
            let nodes = &view.snapshot.nodes;
            let focused = nodes.iter().rposition(|node| node.focused);
            // Keys sent to a frame in which nothing has the focus go to that frame's document.
            let inside = focused.and_then(|at| nodes.iter().find(|node| node.parent == Some(at)));
            elements.extend(
                focused.map(|at| &nodes[at]).into_iter().chain(inside).map(|node| node.handle),
            );
        }
        for element in &elements {
            self.custody.allow(text, &self.session.origin_of(*element).await?)?;
        }
        match elements.is_empty() {
            true => self.custody.allow(text, &self.session.page()?.url),
            false => Ok(()),
        }
    }

    async fn focus(&mut self, element: Handle, selection: Selection) -> Result<bool, Stop> {
        self.focused_at.get_or_insert_with(Instant::now);
        Ok(self.session.focus(element, selection).await?)
    }

    /// Sends input, and notes when, so that the requests that it begins can be told from others.
    async fn send<T>(&mut self, input: impl Future<Output = Result<T, Error>>) -> Result<T, Stop> {
        let start = Instant::now();
        let outcome = input.await?;
        self.note_action(start);
        Ok(outcome)
    }

    fn note_action(&mut self, start: Instant) {
        if !self.has_acted {
            let load = self.actions.last().filter(|_| self.last_action_was_navigation);
            self.served.move_on(load.map(|load| load.start..self.focused_at.unwrap_or(start)));
            self.page_before_action.clone_from(&self.last_look);
        }
        match self.actions.last_mut().filter(|_| self.has_acted) {
            Some(same_step) => same_step.end = Instant::now(),
            None => self.actions.push(self.focused_at.unwrap_or(start)..Instant::now()),
        }
        self.has_acted = true;
        self.last_action_was_navigation = false;
        self.before_last_action.clear();
        self.last_acted_on = None;
    }

    /// For an action that may have asked the server for what comes next.
    fn note_page_acted_on(&mut self, view: Arc<View>) {
        let usable = view.snapshot.nodes.iter().filter(|node| !node.disabled && !node.behind_modal);
        self.before_last_action = usable.map(|node| node.handle).collect();
        self.last_acted_on = Some(view);
    }
}

async fn until_hung(session: Arc<dyn Session>, clock: Clock) {
    loop {
        sleep_until(clock.deadline() + HUNG_AFTER).await;
        // The browser holds back our calls while a navigation is under way.
        let is_leaving = session.page().is_ok_and(|page| matches!(page.phase, Phase::Leaving(_)));
        if Instant::now() >= clock.deadline() + HUNG_AFTER && !(is_leaving && clock.wait_for_page())
        {
            return;
        }
    }
}
