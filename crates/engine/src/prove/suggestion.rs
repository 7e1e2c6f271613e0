//! An expectation that would notice a fault. None is offered before it has been run both ways.

use std::sync::Arc;

use proofrun_spec::proof::{Gap, Suggestion};
use proofrun_spec::results::{ScenarioResult, Status, StepPlace};
use proofrun_spec::step::{Api, Command, Expectation, Locator, PagePart, Property, State, Step};
use proofrun_spec::{Instruction, Script, Section};

use super::meddler::Seen;
use super::{Meddler, Sabotage, Subject};
use crate::sight::{Piece, Sight, shapes, step_of};
use crate::view::Purpose;

/// For each place at which one might go.
const MOST_TRIED: usize = 3;

impl Subject<'_> {
    pub(super) async fn explain(&self, survivors: &[Sabotage], plain: &ScenarioResult) -> Vec<Gap> {
        let mut gaps = Vec::new();
        for sabotage in survivors {
            let (fault, description) = sabotage.describe();
            let suggestion = Box::pin(self.suggest(sabotage, plain)).await;
            let description = self.run.runner.secrets.mask(&description);
            gaps.push(Gap {
                step: plain.steps[sabotage.step()].place.clone(),
                fault,
                description,
                suggestion,
            });
        }
        gaps
    }

    async fn suggest(&self, sabotage: &Sabotage, plain: &ScenarioResult) -> Option<Suggestion> {
        let (script, faulty) = (self.script(), sabotage.apply(self.script(), plain));
        let steps = &script.instructions;
        // What is left at the end says more than what a step has just done.
        let last = steps
            .iter()
            .rposition(|it| it.section != Section::AfterEach)
            .filter(|&it| steps[it].depth == 0);
        let mut places: Vec<usize> = last.into_iter().chain([sabotage.step()]).collect();
        places.dedup();
        let watching = |sabotage| {
            let mut meddler = Meddler::with(sabotage);
            meddler.watched.clone_from(&places);
            meddler
        };
        // The other way round, what the sound run has stored would show in the broken one too.
        let (_, broken) = self.play(&faulty, watching(Some(sabotage.clone()))).await;
        let (_, sound) = self.play(script, watching(None)).await;
        for &place in &places {
            let Some((good, bad)) = sound.steps.get(place).zip(broken.steps.get(place)) else {
                continue;
            };
            let is_own = place == sabotage.step();
            let commands = candidates(good, bad, (&sound.unique, &broken.unique), is_own, self);
            let mut candidates =
                commands.into_iter().map(|command| step_of(command, &sound.unique));
            let is_fit =
                |step: &Step| self.run.runner.secrets.mask(&step.to_string()) == step.to_string();
            for step in candidates.by_ref().filter(is_fit).take(MOST_TRIED) {
                if self.tells_apart(&step, place, sabotage, &faulty).await {
                    return Some(Suggestion {
                        text: step.to_string(),
                        after: plain.steps[place].place.clone(),
                    });
                }
            }
        }
        None
    }

    async fn tells_apart(
        &self,
        step: &Step,
        after: usize,
        sabotage: &Sabotage,
        faulty: &Script,
    ) -> bool {
        let (sound, _) = self.play(&with(self.script(), step, after), Meddler::default()).await;
        if sound.status != Status::Passed {
            return false;
        }
        let (broken, _) =
            self.play(&with(faulty, step, after), Meddler::with(Some(sabotage.clone()))).await;
        broken.status != Status::Passed
            && broken.failed_step.is_some_and(|it| it.text == step.to_string())
    }
}

fn with(script: &Script, step: &Step, after: usize) -> Script {
    let mut steps = script.instructions.to_vec();
    let place = StepPlace { text: step.to_string(), ..steps[after].place.clone() };
    steps.insert(
        after + 1,
        Instruction { step: Arc::new(step.clone()), place, ..steps[after].clone() },
    );
    Script { instructions: steps.into(), ..script.clone() }
}

/// The best first. `uniques` are those of the two runs.
fn candidates(
    good: &Seen,
    bad: &Seen,
    uniques: (&str, &str),
    is_own: bool,
    subject: &Subject<'_>,
) -> Vec<Command> {
    let mut all = Vec::new();
    if let Some((good, bad)) = good.sight.as_ref().zip(bad.sight.as_ref()) {
        all.extend(of_pages(good, bad, uniques));
    }
    let calls = shapes::calls(&good.requests, &subject.run.plan.target.url);
    let write = calls.iter().find(|(it, _)| is_own && shapes::is_write(&it.method));
    all.extend(write.into_iter().flat_map(|(request, url)| {
        let path = url.path().to_owned();
        let sent = Expectation::Request {
            negated: false,
            method: Some(request.method.to_string()),
            path: path.clone(),
        };
        [sent, Expectation::NoFailedRequest(Some(path))]
    }));
    let status = good
        .status
        .filter(|_| is_own)
        .map(|it| Api::ExpectStatus { negated: false, status: it.to_string() });
    all.into_iter().map(Command::Expect).chain(status.map(Command::Api)).collect()
}

fn of_pages(good: &Sight, bad: &Sight, (own, other): (&str, &str)) -> Vec<Expectation> {
    let has_twin = |piece: &Piece| {
        piece.text.contains(own)
            && bad.pieces.iter().any(|it| it.text.replace(other, own) == piece.text)
    };
    let is_lasting = |piece: &&Piece| piece.text.contains(own) || !shapes::has_stamp(&piece.text);
    let mut gained = good.pieces_beyond(bad);
    gained.retain(|piece| is_lasting(piece) && !has_twin(piece));
    gained.sort_by_key(|piece| {
        (!piece.text.contains(own), good.view.control_around(piece.holder).is_some())
    });
    let lost = bad
        .pieces_beyond(good)
        .into_iter()
        .filter(is_lasting)
        .filter(|it| !it.text.contains(other));
    let mut all: Vec<Expectation> =
        gained.into_iter().filter_map(|it| good.expectation_of(it, bad)).take(2).collect();
    all.extend(lost.filter_map(|piece| good.expectation_against(piece, bad)).take(1));
    let (here, there) = (good.url(), bad.url());
    if let Some(here) = here.filter(|here| there.is_none_or(|there| there.path() != here.path())) {
        all.push(Expectation::Page {
            part: PagePart::Url,
            negated: false,
            whole: false,
            text: here.path().to_owned(),
        });
    }
    all.extend(of_fields(good, bad, (own, other)));
    all
}

fn of_fields(good: &Sight, bad: &Sight, (own, other): (&str, &str)) -> Option<Expectation> {
    let view = &good.view;
    view.all().filter(|&it| view.node(it).tick.is_some() || view.node(it).entry.is_some()).find_map(
        |field| {
            let node = view.node(field);
            let purpose = if node.tick.is_some() { Purpose::ReadTick } else { Purpose::ReadValue };
            let element: Locator = view.locator_for(field, purpose, None);
            let twin = bad.view.node(bad.view.one(&element, purpose).ok()?);
            let property = match (node.tick, &node.value) {
                (Some(tick), _) if twin.tick != Some(tick) => {
                    Property::Is(if tick == proofrun_drivers::Tick::On {
                        State::Checked
                    } else {
                        State::Unchecked
                    })
                }
                (None, Some(value))
                    if twin.value.as_ref().map(|it| it.replace(other, own)).as_ref()
                        != Some(value) =>
                {
                    Property::HasValue(value.clone())
                }
                _ => return None,
            };
            Some(Expectation::Element { element, negated: false, property })
        },
    )
}
