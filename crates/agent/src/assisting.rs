//! A model's hand in an ordinary run: free-form steps, and healing.

use async_trait::async_trait;
use proofrun_engine::{Assistant, Attempted, FreeStep, Hands, Look};
use serde::Deserialize;

use crate::brief::{self, Brief};
use crate::budget::{Budget, Meter};
use crate::dialogue::Dialogue;
use crate::model::{Model, Usage};
use crate::tools::{Output, Tool, arguments, field, texts};

const STEPS_FOR_ONE: usize = 12;

const ACTING: &str = "\
You carry out one step of a browser test, which is written in free words. Do exactly that and no more, with plain \
steps, and then call `done`. Every step that passes is stored and replayed in later runs with no model, so take none \
that is not needed, and write any {{variable}} as the step has it.";

const EXPECTING: &str = "\
You check one expectation of a browser test, which is written in free words. If plain expectations can say it, take \
them with `step` and call `done`: they are stored, and later runs replay them with no model. They must fail whenever \
it is false, and write any {{variable}} as it has them. If they cannot say it, or if it does not hold, call `judge`. \
A false pass is the worst that you can do, so in doubt it does not hold.";

const HEALING: &str = "\
An action of a browser test cannot find its element. If the page plainly has that same element under another name, \
call `replace` with the step, changing only how it names the element. If the element is gone, or you are not sure, \
call `give_up`: the test is then right to fail.";

pub struct Helper {
    model: Model,
    heals: bool,
    meter: Meter,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Given {
    steps: Vec<String>,
    step: String,
    holds: bool,
    reason: String,
}

impl Helper {
    /// The budget's steps and credits are for all that it is asked.
    pub fn new(model: Model, heals: bool, budget: Budget) -> Self {
        Self { model, heals, meter: Meter::start(budget) }
    }

    pub fn usage(&self) -> Usage {
        self.meter.usage()
    }
}

#[async_trait]
impl Assistant for Helper {
    async fn carry_out(&self, step: FreeStep<'_>, hands: &mut Hands<'_, '_>) -> Attempted {
        let reason = ("reason", field("string", "One sentence"));
        let mut tools = vec![
            Tool::new(
                "step",
                "Takes plain steps, up to the first that fails, and gives the page's outline.",
                &[("steps", texts("One step each"))],
            ),
            Tool::new(
                "screenshot",
                "Gives a picture of the window.",
                &[("reason?", reason.1.clone())],
            ),
            Tool::new(
                "done",
                "The steps that have passed are all of it.",
                &[("reason?", reason.1.clone())],
            ),
            give_up(),
        ];
        tools.extend(step.is_expectation.then(|| {
            Tool::new(
                "judge",
                "Gives your own verdict, for this run alone.",
                &[("holds", field("boolean", "Whether it is true of the page")), reason],
            )
        }));
        let mut brief = Brief::new();
        brief.quote("The step:", step.text, 4_000);
        if step.filled != step.text {
            brief.quote("With its variables as they are this time:", step.filled, 4_000);
        }
        brief.quote("The page:", &brief::page(&hands.look().await), usize::MAX);
        let system = brief::system(if step.is_expectation { EXPECTING } else { ACTING }, true);
        let dialogue = Dialogue::new(&self.model, &self.meter, system, tools, brief.text);
        attempt(dialogue.of_at_most(STEPS_FOR_ONE), hands).await.unwrap_or_else(Attempted::GaveUp)
    }

    async fn heal(&self, step: &str, cause: &str, page: &Look) -> Option<String> {
        let tools = vec![
            Tool::new(
                "replace",
                "Takes this step in place of the other.",
                &[("step", field("string", "The whole step"))],
            ),
            give_up(),
        ];
        let mut brief = Brief::new();
        brief.quote("The step, and why it failed:", &format!("{step}\n{cause}"), 4_000).quote(
            "The page:",
            &brief::page(page),
            usize::MAX,
        );
        let dialogue = Dialogue::new(
            &self.model,
            &self.meter,
            brief::system(HEALING, true),
            tools,
            brief.text,
        );
        let call =
            dialogue.of_at_most(2).next().await.ok().filter(|call| call.name == "replace")?;
        arguments(&call.arguments).ok().map(|given: Given| given.step)
    }

    fn heals(&self) -> bool {
        self.heals
    }
}

async fn attempt(
    mut dialogue: Dialogue<'_>,
    hands: &mut Hands<'_, '_>,
) -> Result<Attempted, String> {
    loop {
        let call = dialogue.next().await?;
        let output = match (call.name.as_str(), arguments::<Given>(&call.arguments)) {
            (_, Err(mistake)) => Err(mistake).into(),
            ("done", _) => return Ok(Attempted::Done),
            ("judge", Ok(Given { holds, reason, .. })) => {
                return Ok(Attempted::Judged { holds, reason });
            }
            ("step", Ok(Given { steps, .. })) => Ok(take(&steps, hands).await).into(),
            ("screenshot", _) => Output {
                png: hands.picture().await,
                ..Ok("The picture follows.".to_owned()).into()
            },
            (_, Ok(Given { reason, .. })) => return Err(reason),
        };
        dialogue.answer(output);
    }
}

async fn take(steps: &[String], hands: &mut Hands<'_, '_>) -> String {
    let mut lines = String::new();
    for step in steps {
        if let Err(cause) = hands.take(step).await {
            lines += &format!("FAILED: {step}\n{cause}\n");
            break;
        }
        lines += &format!("Passed: {step}\n");
    }
    format!("{lines}\n{}", brief::page(&hands.look().await))
}

fn give_up() -> Tool {
    Tool::new(
        "give_up",
        "It cannot be done on this page.",
        &[("reason", field("string", "One sentence"))],
    )
}
