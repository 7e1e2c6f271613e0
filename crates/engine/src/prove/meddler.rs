//! Stands between the steps of an attempt, to put a fault in and to see what each step does.

use std::collections::HashSet;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

use proofrun_drivers::{Handle, Outgoing, Request, RequestKind, Session};
use proofrun_spec::step::{Command, Expectation, Locator};
use proofrun_spec::{Script, Section};
use tokio::time::Instant;

use super::sabotage::{Sabotage, acts};
use crate::player::Stop;
use crate::sight::{Sight, shapes};
use crate::stage::Stage;
use crate::view::{Purpose, View, selectors_of};

#[derive(Default)]
pub(crate) struct Meddler {
    sabotage: Option<Sabotage>,
    /// The steps after which the page is left to settle, and is looked at.
    pub(super) watched: Vec<usize>,
    /// For each step that was reached.
    pub(super) steps: Vec<Seen>,
    pub(super) unique: String,
    has_struck: Arc<AtomicBool>,
    fails_calls: Arc<AtomicBool>,
    concealed: Vec<Handle>,
    /// The last action, when it began, and the page as it found it.
    acting: Option<(usize, Instant, Option<View>)>,
}

#[derive(Default)]
pub(super) struct Seen {
    /// Of an action: until the next.
    pub requests: Vec<Request>,
    /// Of an expectation of text: whether it would have passed before the last action.
    pub was_there_before: bool,
    pub sight: Option<Sight>,
    /// Of an API step.
    pub status: Option<u16>,
}

impl Meddler {
    pub(super) fn with(sabotage: Option<Sabotage>) -> Self {
        let has_struck = Arc::new(matches!(sabotage, Some(Sabotage::LeaveOut { .. })).into());
        Self { sabotage, has_struck, ..Self::default() }
    }

    pub(super) fn has_struck(&self) -> bool {
        self.has_struck.load(Ordering::Relaxed)
    }

    pub(crate) async fn before(
        &mut self,
        place: usize,
        script: &Script,
        stage: &mut Stage<'_>,
    ) -> Result<(), Stop> {
        let instruction = &script.instructions[place];
        self.steps.resize_with(place + 1, Seen::default);
        stage.unique().clone_into(&mut self.unique);
        let Some(session) = stage.player.as_ref().map(|player| player.session.clone()) else {
            return Ok(());
        };
        if acts(&instruction.step) || instruction.section == Section::AfterEach {
            // What the last action set off may have yet to leave.
            if self.fails_calls.load(Ordering::Relaxed)
                && !self.has_struck()
                && session.page().is_ok_and(|it| it.dialog.is_none())
            {
                stage.finish().await?;
            }
            self.fails_calls.store(false, Ordering::Relaxed);
            for element in std::mem::take(&mut self.concealed) {
                let _ = session.conceal(element, false).await;
            }
            self.note_requests(&*session);
            self.acting = Some((place, Instant::now(), glance(&*session).await));
        }
        let wanted = match stage.fill(instruction)?.command {
            Command::Expect(Expectation::Present(text)) if selectors_of(&[&text]).is_empty() => {
                Some(text)
            }
            _ => None,
        };
        let earlier = self.acting.as_ref().and_then(|(_, _, view)| view.as_ref());
        let old = wanted
            .as_ref()
            .zip(earlier)
            .map(|(text, view)| places_of(text, view))
            .unwrap_or_default();
        self.steps[place].was_there_before = !old.is_empty();

        match (self.sabotage.clone(), wanted) {
            (Some(Sabotage::FailCalls { action, calls }), _) if action == place => {
                self.fail(calls, &*session).await?
            }
            (Some(Sabotage::BlankPage { expectation }), _) if expectation == place => {
                let page = stage
                    .observe()
                    .await?
                    .and_then(|it| Some(it.view.snapshot.nodes.first()?.handle));
                self.conceal(page.into_iter().collect(), &*session).await?;
            }
            (Some(Sabotage::BlankNews { expectation, .. }), Some(text)) if expectation == place => {
                let Some(Sight { view, .. }) = stage.observe().await? else { return Ok(()) };
                let found = view.every(&text, Purpose::PresentText).unwrap_or_default().into_iter();
                let news = found
                    .filter(|&it| !old.contains(&(view.tag_path(it), view.text(it).to_owned())));
                self.conceal(news.map(|it| view.node(it).handle).collect(), &*session).await?;
            }
            _ => {}
        }
        Ok(())
    }

    pub(crate) async fn after(&mut self, place: usize, stage: &mut Stage<'_>) {
        if self.watched.contains(&place) {
            self.steps[place].sight = stage.observe().await.ok().flatten();
        }
        self.steps[place].status = stage.caller.journal.calls.back().and_then(|call| call.status);
        if let Some(player) = &stage.player {
            self.note_requests(&*player.session);
        }
    }

    fn note_requests(&mut self, session: &dyn Session) {
        if let Some((action, began, _)) = self.acting {
            self.steps[action].requests = session.requests();
            self.steps[action].requests.retain(|request| request.started >= began);
        }
    }

    async fn fail(&self, calls: Vec<(String, String)>, session: &dyn Session) -> Result<(), Stop> {
        let (is_on, has_struck) = (self.fails_calls.clone(), self.has_struck.clone());
        is_on.store(true, Ordering::Relaxed);
        let applies = move |sent: &Outgoing<'_>| {
            let call = (sent.method.to_owned(), shapes::path_shape(sent.url.path()));
            let is_meant = is_on.load(Ordering::Relaxed)
                && sent.kind != RequestKind::Asset
                && calls.contains(&call);
            has_struck.fetch_or(is_meant, Ordering::Relaxed);
            is_meant
        };
        Ok(session.fail_requests(Box::new(applies), 500).await?)
    }

    async fn conceal(&mut self, elements: Vec<Handle>, session: &dyn Session) -> Result<(), Stop> {
        for &element in &elements {
            session.conceal(element, true).await?;
            self.has_struck.store(true, Ordering::Relaxed);
        }
        self.concealed = elements;
        Ok(())
    }
}

/// The page as it is this moment, if it can be read.
async fn glance(session: &dyn Session) -> Option<View> {
    let snapshot = tokio::time::timeout(std::time::Duration::from_secs(2), session.snapshot(&[]));
    Some(View::new(snapshot.await.ok()?.ok()?, Vec::new()))
}

/// Each by its place and all of its text, which a page that is loaded again has too.
fn places_of(text: &Locator, view: &View) -> HashSet<(String, String)> {
    let found = view.every(text, Purpose::PresentText).unwrap_or_default();
    found.into_iter().map(|it| (view.tag_path(it), view.text(it).to_owned())).collect()
}
