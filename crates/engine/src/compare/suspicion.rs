//! From a symptom to the cases that may show it.

use proofrun_spec::step::{Action, Command, Expectation, Locator, Memory, Property, Step};
use tokio_util::sync::CancellationToken;

use super::history::History;
use super::moves::Move;
use super::route::Route;
use super::scene::as_own_typing;
use super::symptoms::Symptom;
use super::twin::{Both, Twin};
use crate::sight::{step_of, template_of};

#[derive(Default)]
pub(super) struct Suspicion {
    pub causes: Vec<String>,
    /// Until it is cancelled, the case needs the apps' data as it is.
    pub hold: CancellationToken,
    /// If the page's address alone now brings the symptom, it comes from what another walk has stored.
    pub was_page_whole: bool,
    /// The head has lost a change that only the browser would keep.
    pub is_of_forgetting: bool,
    /// It is about a record that only other walks have changed.
    pub is_of_bystander: bool,
    pub rivalry: Rivalry,
    pub title: String,
    pub is_certain: bool,
    pub is_obstacle: bool,
    /// Each a whole case, the shortest first.
    pub cases: Vec<Vec<Step>>,
    /// It stands in where the steps work only once on the same data.
    pub first_run: Option<FirstRun>,
}

/// The part that other walks' writes may have had in a symptom.
#[derive(Default)]
pub(super) struct Rivalry {
    /// Those that would explain it, if they turn out to have parted the builds.
    pub writes: Vec<usize>,
    /// They are as likely a cause as the walk's own.
    pub may_be_cause: bool,
    /// The steps that made them, if they are few.
    pub history: Option<History>,
    /// Its case names an amount that they may have moved.
    pub names_amount: bool,
    /// For an amount in a record that exploring has made: each expects more records with that amount than the last.
    pub recounts: Vec<Step>,
    pub aftermath: Option<Aftermath>,
}

/// What tells of a crash if any visitor now meets it, so that it comes from something that a walk has stored.
pub(super) struct Aftermath {
    /// Opens the page, and expects it to work.
    pub look: Vec<Step>,
    /// The steps of all who have written since it last did. `None` where another finding tells of one of them.
    pub way: Option<Vec<Step>>,
}

/// The walk's own steps, with an expectation that was run there.
pub(super) struct FirstRun {
    pub steps: Vec<Step>,
    /// They begin with those of other walks.
    pub has_history: bool,
    /// At which of them it failed on the head, and why.
    pub failure: (usize, String),
}

impl Suspicion {
    /// `first_run_history` makes of a fresh app what this walk has found, if that is known. It is empty where no other walk has had a part.
    pub(super) async fn of(
        symptom: Symptom,
        route: &Route,
        first_run_history: Option<History>,
        rivalry: Rivalry,
        twin: &mut Twin<'_>,
    ) -> Self {
        let step = |expectation: &Expectation| {
            as_own_typing(step_of(Command::Expect(expectation.clone()), &twin.unique))
        };
        let endings: Vec<Step> = symptom.expectations.iter().take(2).map(step).collect();
        let legs = &route.legs[..route.legs.len() - usize::from(symptom.is_of_earlier_page)];
        // What was written on the way may be needed, and would be there for the short case by our own doing.
        let first_write = legs.iter().position(|leg| leg.has_written).unwrap_or(legs.len());
        let starts = [first_write.min(legs.len() - 1), 1, 0]
            .into_iter()
            .filter(|&it| it <= first_write && it < legs.len());
        let mut ways = Vec::from_iter(symptom.address.iter().map(|it| Move::visit(it).steps));
        for first in starts {
            let opening = match &legs[first].start {
                _ if first == 0 => Vec::new(),
                Some(address) => Move::visit(address).steps,
                None => continue,
            };
            let mut way: Vec<Step> = opening
                .into_iter()
                .chain(legs[first..].iter().flat_map(|leg| leg.steps.clone()))
                .collect();
            // Only the last of several addresses in a row matters.
            way.reverse();
            way.dedup_by(|earlier, later| is_visit(earlier) && is_visit(later));
            way.reverse();
            if !ways.contains(&way) {
                ways.push(way);
            }
        }
        let cases = endings
            .iter()
            .flat_map(|ending| ways.iter().map(|way| [way, std::slice::from_ref(ending)].concat()));
        let watching = symptom.watched.iter().flat_map(|element| {
            ways.iter()
                .map(|way| watching(way, legs[legs.len() - 1].steps.len(), element, &twin.unique))
        });
        let cases = watching.chain(cases).collect();
        let mut first_run = None;
        if let Some((ending, history)) = endings
            .first()
            .zip(first_run_history)
            .filter(|_| !symptom.may_be_of_rivals && !symptom.is_of_earlier_page)
        {
            let Twin { sides: Both { base, head }, unique } = twin;
            let has_history = !history.is_empty();
            let steps = history.around(&[route.steps(), vec![ending.clone()]].concat());
            let (last, last_leg) = (steps.len() - 1, legs[legs.len() - 1].steps.len());
            let failure = async {
                match symptom.obstacle.clone() {
                    Some((place, cause)) => Some((last - last_leg + place, cause)),
                    None => Some((last, head.perform(ending, unique).await.err()?.into_cause())),
                }
            };
            if let (Ok(()), Some(failure)) = tokio::join!(base.perform(ending, unique), failure) {
                first_run = Some(FirstRun { steps, has_history, failure });
            }
        }
        let title = symptom.title.replace(&twin.unique, "…");
        Self {
            title,
            causes: symptom.causes,
            is_certain: symptom.is_certain,
            is_obstacle: symptom.obstacle.is_some(),
            cases,
            first_run,
            rivalry,
            ..Self::default()
        }
    }

    pub(super) fn of_case(title: String, steps: Vec<Step>) -> Self {
        Self { title, cases: vec![steps], ..Self::default() }
    }
}

/// Ends once none of these cases needs the apps' data any more.
pub(super) async fn released(holds: &[CancellationToken]) {
    futures::future::join_all(holds.iter().map(CancellationToken::cancelled)).await;
}

fn is_visit(step: &Step) -> bool {
    matches!(step.command, Command::Act(Action::GoTo(_)))
}

/// A case in which the last `count` steps change what an element says.
fn watching(way: &[Step], count: usize, element: &Locator, unique: &str) -> Vec<Step> {
    let (approach, last) = way.split_at(way.len().saturating_sub(count));
    let [remember, ending] = before_and_after(element, unique, |was| (true, Property::Says(was)));
    [approach, &[remember], last, &[ending]].concat()
}

/// A step that remembers an element's text, and one that expects something of it. `against` gets
/// what stands for that text, and says whether the expectation is negated.
pub(super) fn before_and_after(
    element: &Locator,
    unique: &str,
    against: impl FnOnce(String) -> (bool, Property),
) -> [Step; 2] {
    let mut element = element.clone();
    element.texts_mut().into_iter().for_each(|text| *text = template_of(text, unique));
    let source = Memory::TextOf(element.clone());
    let (negated, property) = against("{{before}}".to_owned());
    [
        Command::Remember { source, name: "before".to_owned() },
        Command::Expect(Expectation::Element { element, negated, property }),
    ]
    .map(|command| Step { command, limit: None })
}
