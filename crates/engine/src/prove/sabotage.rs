//! The faults that are put into a scenario.

use std::sync::Arc;
use std::time::Duration;

use proofrun_drivers::RequestKind;
use proofrun_spec::proof::Fault;
use proofrun_spec::results::{ScenarioResult, Status};
use proofrun_spec::step::{Action, Api, Command, Expectation, Gesture, Step};
use proofrun_spec::{Instruction, Script, Section, list};
use url::Url;

use super::meddler::Seen;
use crate::player::is_about_absence;
use crate::sight::shapes;

/// A step that is doomed need not be given all of its time.
const SHORTEST_LIMIT: Duration = Duration::from_secs(2);
const USUAL_LIMIT: Duration = Duration::from_secs(5);

/// Steps are known by their places in the script.
#[derive(Clone, Debug)]
pub(crate) enum Sabotage {
    LeaveOut {
        action: usize,
    },
    /// Each call is a method and the shape of a path.
    FailCalls {
        action: usize,
        calls: Vec<(String, String)>,
    },
    /// Hides the expected text where the action has brought it, and leaves it where it stood already.
    BlankNews {
        action: usize,
        expectation: usize,
    },
    BlankPage {
        expectation: usize,
    },
}

impl Sabotage {
    /// `seen` is from a run that passed. Flows and `Before each` only set the scene, and are left whole.
    pub(super) fn all(script: &Script, seen: &[Seen], app: &Url) -> Vec<Self> {
        let steps = &script.instructions;
        let own =
            |&place: &usize| steps[place].section == Section::Scenario && steps[place].depth == 0;
        let mut all = Vec::new();
        for action in (0..steps.len()).filter(own).filter(|&it| is_deed(&steps[it].step)) {
            let checks =
                (action + 1..steps.len()).take_while(|&it| own(&it) && !acts(&steps[it].step));
            let checks: Vec<usize> = checks.filter(|&it| steps[it].step.is_expectation()).collect();
            let is_visit = matches!(steps[action].step.command, Command::Act(Action::GoTo(_)));
            if !is_visit {
                all.push(Self::LeaveOut { action });
                let calls = calls_of(&seen[action], !checks.is_empty(), app);
                all.extend((!calls.is_empty()).then_some(Self::FailCalls { action, calls }));
                let stale = checks.into_iter().filter(|&it| seen[it].was_there_before);
                all.extend(stale.map(|expectation| Self::BlankNews { action, expectation }));
            }
        }
        let expectations = || {
            (0..steps.len()).filter(|&it| {
                steps[it].section != Section::AfterEach && steps[it].step.is_expectation()
            })
        };
        let positive = || expectations().filter(|&it| !is_negative(&steps[it].step));
        let target = match positive().next() {
            Some(_) => positive().rfind(|&it| looks_at_page(&steps[it].step)),
            None => expectations().next_back(),
        };
        all.extend(target.map(|expectation| Self::BlankPage { expectation }));
        // With nothing else to break, it must at least notice that it has gone nowhere.
        if all.is_empty() {
            let last = (0..steps.len()).rfind(|it| own(it) && acts(&steps[*it].step));
            all.extend(last.map(|action| Self::LeaveOut { action }));
        }
        all
    }

    /// The step that is reported.
    pub(super) fn step(&self) -> usize {
        match *self {
            Self::LeaveOut { action } | Self::FailCalls { action, .. } => action,
            Self::BlankNews { expectation, .. } | Self::BlankPage { expectation } => expectation,
        }
    }

    pub(super) fn action(&self) -> Option<usize> {
        match *self {
            Self::LeaveOut { action }
            | Self::FailCalls { action, .. }
            | Self::BlankNews { action, .. } => Some(action),
            Self::BlankPage { .. } => None,
        }
    }

    /// Its kind, and what a scenario that still passes with it says of the step.
    pub(super) fn describe(&self) -> (Fault, String) {
        match self {
            Self::LeaveOut { .. } => (Fault::LeftOut, "It still passes with this step left out.".to_owned()),
            Self::FailCalls { calls, .. } => {
                let calls = list(calls.iter().map(|(method, path)| format!("{method} {path}")), "and");
                (Fault::RequestFailed, format!("It still passes with a 500 for {calls}, which this step sends."))
            }
            Self::BlankNews { .. } => (
                Fault::Blanked,
                "It still passes with that text blanked where the last action brought it, since it was on the page already.".to_owned(),
            ),
            Self::BlankPage { .. } => (Fault::Blanked, "It still passes with the whole page blank.".to_owned()),
        }
    }

    /// `plain` says how long the steps need.
    pub(super) fn apply(&self, script: &Script, plain: &ScenarioResult) -> Script {
        let edit = |(place, instruction): (usize, &Instruction)| {
            let mut step = (*instruction.step).clone();
            if matches!(self, Self::LeaveOut { action } if *action == place) {
                step.command = Command::Pause(Duration::ZERO);
            }
            let enough =
                SHORTEST_LIMIT.max(Duration::from_millis(4 * plain.steps[place].duration_ms));
            // An absence that runs out of time may be let pass, or taken for a page that never settles.
            if place >= self.step()
                && instruction.section == Section::Scenario
                && !is_negative(&step)
            {
                step.limit = Some(enough)
                    .filter(|it| *it < step.limit.unwrap_or(USUAL_LIMIT))
                    .or(step.limit);
            }
            Instruction { step: Arc::new(step), ..instruction.clone() }
        };
        Script {
            instructions: script.instructions.iter().enumerate().map(edit).collect(),
            ..script.clone()
        }
    }

    /// An error is a run that went wrong before the fault could have had a part in it.
    pub(super) fn is_noticed(&self, result: &ScenarioResult) -> Result<bool, String> {
        let stopped_at = result
            .steps
            .iter()
            .rposition(|step| !matches!(step.status, Status::Passed | Status::Skipped));
        let is_early = stopped_at.is_some_and(|place| place < self.action().unwrap_or(self.step()));
        let had_begun = stopped_at.is_some() || result.status.is_failure();
        match result.status {
            Status::Passed => Ok(false),
            Status::Cancelled => Err("The run was cancelled.".to_owned()),
            _ if is_early || !had_begun => Err(format!(
                "It does not pass every time, so its failures prove nothing. {}",
                result.located_cause()
            )),
            _ => Ok(true),
        }
    }
}

pub(super) fn acts(step: &Step) -> bool {
    matches!(step.command, Command::Act(_) | Command::Api(Api::Send { .. }) | Command::Run { .. })
}

/// Whether it is meant to change something. A reload or a scroll is there to see that nothing does.
fn is_deed(step: &Step) -> bool {
    match &step.command {
        Command::Act(action) => !matches!(
            action,
            Action::Reload
                | Action::ScrollTo(_)
                | Action::Resize { .. }
                | Action::CloseTab
                | Action::OpenEmail { .. }
                | Action::Point(Gesture::Hover, _)
        ),
        Command::Api(Api::Send { .. }) => true,
        _ => false,
    }
}

fn is_negative(step: &Step) -> bool {
    matches!(&step.command, Command::Expect(expectation) if is_about_absence(expectation) && !is_of_an_element(expectation))
}

/// Such a one needs its element to be there, whatever it denies of it.
fn is_of_an_element(expectation: &Expectation) -> bool {
    use proofrun_spec::step::{Property, State};
    match expectation {
        Expectation::Element { property: Property::Is(State::Hidden | State::Visible), .. } => {
            false
        }
        Expectation::Element { .. } => true,
        Expectation::Count { count, bound, .. } => {
            count != "0" && *bound != proofrun_spec::step::Bound::AtMost
        }
        _ => false,
    }
}

fn looks_at_page(step: &Step) -> bool {
    use Expectation::{Count, Element, Exactly, Order, Present, Screenshot};
    matches!(
        step.command,
        Command::Expect(
            Present(_)
                | Exactly(_)
                | Element { .. }
                | Count { .. }
                | Order { .. }
                | Screenshot { .. }
        )
    )
}

/// What it writes, or else what it reads if something is expected of that. What the next page asks for is not its own.
fn calls_of(seen: &Seen, is_checked: bool, app: &Url) -> Vec<(String, String)> {
    let calls = shapes::calls(&seen.requests, app);
    let end = calls
        .iter()
        .position(|(it, _)| it.kind == RequestKind::Document)
        .map_or(calls.len(), |it| it + 1);
    let has_writes = calls[..end].iter().any(|(it, _)| shapes::is_write(&it.method));
    let is_meant = |(request, _): &&(&proofrun_drivers::Request, Url)| match has_writes {
        true => shapes::is_write(&request.method),
        false => is_checked && request.kind == RequestKind::Data,
    };
    let meant = calls[..end].iter().filter(is_meant).filter(|(request, _)| !request.failed);
    let mut all: Vec<_> =
        meant.map(|(it, url)| (it.method.to_string(), shapes::path_shape(url.path()))).collect();
    all.sort();
    all.dedup();
    all
}
