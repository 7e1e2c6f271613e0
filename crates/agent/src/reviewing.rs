//! The model's part of a review: reading the change, trying it, and saying what it takes for bugs.

use proofrun_engine::may_be_a_guess;
use proofrun_spec::Side;
use proofrun_spec::results::{RunResult, ScenarioResult, Status};
use proofrun_spec::review::FileChange;
use serde::Deserialize;
use serde_json::{Value, json};

use crate::brief::{self, Brief};
use crate::budget::Meter;
use crate::dialogue::Dialogue;
use crate::model::Model;
use crate::provider::Fault;
use crate::tools::{self, Output, Tool, field};
use crate::workshop::Workshop;

/// How much of the diff the brief holds, in bytes. The smaller is for a model with no room for the larger.
const DIFF_ROOMS: [usize; 2] = [60_000, 4_000];
const MOST_CLAIMS: usize = 10;

const TASK: &str = "\
You are Proofrun, a QA engineer who reviews a pull request. Report only real bugs that this change brings: wrong \
logic, a regression, an edge case, an error that is mishandled. Say nothing of style, naming, missing tests or \
what the change does on purpose. Most changes have no bug, and a false alarm costs the team's trust. Read what \
you need around the diff, and end by calling `finish`.";

const WITH_APP: &str = "\
The app is running, as the head (with the change) and as the base (without). Work out what the change means for a \
user, try that with `step`, and then write a case for exactly that with `run_case`, even if you see no bug. Try the \
edges too: none, one, many, and the values on both sides of each limit. The case states the right behaviour, so it \
passes if the change is right and fails if it is not.

A finding counts as shown only if its case fails twice on the head, on fresh data, and not in the same way on the \
base. So the failing step must be an expectation that passes on the base, or else one about an element that is \
there, such as `Expect the \"Order\" section to contain \"Total $18.00\"`. A step that cannot find its element, or \
bare text that the base lacks too, shows nothing. What the change does on purpose is no bug, though the base differs. Give \
each finding a case of its own, with one scenario.";

const ON_SHARED: &str = "\
The data of these two builds cannot be reset. So use `step` only to look around, and to run a saved flow: once it has \
sent a change, no finding counts as shown. Make changes in a case, which is always run on both builds, and have it \
create whatever it changes.";

pub struct Subject<'a> {
    pub title: &'a str,
    pub description: &'a str,
    /// The titles of what comparing has proved already.
    pub known: Vec<&'a str>,
    pub has_app: bool,
    pub has_base: bool,
    /// The two builds keep whatever is done to them.
    pub is_shared: bool,
}

/// What a model takes for a bug. It has no say in how that is labelled.
#[derive(Deserialize)]
pub struct Claim {
    pub title: String,
    pub explanation: String,
    pub file: String,
    pub line: usize,
    /// The path of one that should show it.
    pub case: Option<String>,
}

pub struct Reading {
    /// The error says why the model did not finish.
    pub claims: Result<Vec<Claim>, String>,
    pub unread: Vec<String>,
    /// The cases of its own that fail on what they found, and are in no claim.
    pub unexplained: Vec<String>,
    /// Those of the cases that it wrote, as they last went on the head.
    pub scenarios: Vec<ScenarioResult>,
}

#[derive(Deserialize)]
struct Finish {
    findings: Vec<Claim>,
}

pub async fn read_change(
    model: &Model,
    meter: &Meter,
    workshop: &mut Workshop<'_>,
    subject: &Subject<'_>,
) -> Reading {
    let mut claims = Err(String::new());
    for room in DIFF_ROOMS {
        let task = if subject.has_app {
            format!("{TASK}\n\n{WITH_APP} {}", if subject.is_shared { ON_SHARED } else { "" })
        } else {
            format!("{TASK} The app cannot be run this time.")
        };
        let mut tools = [
            Workshop::tools(true, subject.has_app, subject.has_base),
            vec![finish(subject.has_app)],
        ]
        .concat();
        // Proving changes the data of the head alone.
        tools.retain(|tool| !subject.is_shared || tool.name != "prove_case");
        let mut dialogue = Dialogue::new(
            model,
            meter,
            brief::system(&task, subject.has_app),
            tools,
            brief_of(workshop, subject, room).await,
        );
        claims = meter.in_time(converse(&mut dialogue, workshop, subject)).await;
        if dialogue.has_begun() || dialogue.fault != Some(Fault::TooLong) {
            break;
        }
    }
    let own = workshop.trials.iter().filter(|(path, _)| workshop.drafts.contains_key(*path));
    let is_unexplained = |(path, run): &(&String, &RunResult)| {
        run.scenarios.iter().any(|it| it.status == Status::Failed && !may_be_a_guess(it))
            && claims.iter().flatten().all(|claim| claim.case.as_ref() != Some(path))
    };
    Reading {
        unexplained: own.clone().filter(is_unexplained).map(|(path, _)| path.clone()).collect(),
        scenarios: own.flat_map(|(_, run)| run.scenarios.clone()).collect(),
        unread: workshop
            .changes
            .iter()
            .map(|it| it.path.clone())
            .filter(|path| !workshop.seen.contains(path))
            .collect(),
        claims,
    }
}

async fn converse(
    dialogue: &mut Dialogue<'_>,
    workshop: &mut Workshop<'_>,
    subject: &Subject<'_>,
) -> Result<Vec<Claim>, String> {
    let (mut may_remind, mut may_advise) = (subject.has_app, subject.has_app);
    loop {
        let call = dialogue.next().await?;
        let output = match call.name.as_str() {
            "finish" if workshop.trials.is_empty() && std::mem::take(&mut may_remind) => {
                Err("You have run no case. Write one for what the change does, unless no user can see that. Then call finish again, with all your findings.".to_owned()).into()
            }
            "finish" => match claims_in(&call.arguments, workshop).await {
                Ok(claims) => match unconvincing(&claims, workshop, subject).await.filter(|_| std::mem::take(&mut may_advise)) {
                    Some(advice) => Err(advice).into(),
                    None => return Ok(claims),
                },
                Err(mistake) => Err(mistake).into(),
            },
            "run_case" if subject.is_shared => run_on_both(workshop, call.arguments).await,
            name => workshop.call(name, &call.arguments).await,
        };
        dialogue.answer(output);
    }
}

async fn run_on_both(workshop: &mut Workshop<'_>, given: Value) -> Output {
    let head =
        workshop.call("run_case", &json!({ "path": given["path"], "text": given["text"] })).await;
    if head.is_error {
        return head;
    }
    let base = workshop.call("run_case", &json!({ "path": given["path"], "on_base": true })).await;
    Ok(format!("On the head:\n{}\n\nOn the base:\n{}", head.text, base.text)).into()
}

/// The commonest ways in which a bug that the model has met is lost, told while they can be mended.
async fn unconvincing(
    claims: &[Claim],
    workshop: &Workshop<'_>,
    subject: &Subject<'_>,
) -> Option<String> {
    let guesses = |run: &RunResult| run.scenarios.iter().any(may_be_a_guess);
    for (path, run) in workshop.trials.iter().filter(|(_, run)| run.status != Status::Passed) {
        if !claims.iter().any(|claim| claim.case.as_ref() == Some(path)) {
            return Some(format!(
                "{path} fails, and is the case of no finding. Report it, or mend it so that it passes. Then finish again, with all your findings."
            ));
        }
        // One more run on a shared base would leave the two unlike.
        if guesses(run)
            && !subject.is_shared
            && workshop.run_part(path, None, Side::Base).await.is_ok_and(|it| guesses(&it))
        {
            return Some(format!(
                "{path} finds no such thing on the head or on the base, so it shows nothing. Make it expect what an element that is there says or contains, run it, and finish again. Or finish again as it is, and the finding is only suspected."
            ));
        }
    }
    None
}

async fn claims_in(given: &Value, workshop: &Workshop<'_>) -> Result<Vec<Claim>, String> {
    let Finish { findings: mut claims } = tools::arguments(given)?;
    if claims.len() > MOST_CLAIMS {
        return Err(format!("Give the {MOST_CLAIMS} most serious findings."));
    }
    for claim in &mut claims {
        let is_removed =
            workshop.changes.iter().any(|it| it.path == claim.file && it.status == "removed");
        let lines = workshop
            .text_of(&claim.file)
            .await?
            .filter(|_| !workshop.drafts.contains_key(&claim.file))
            .map(|text| text.lines().count());
        if claim.title.trim().is_empty()
            || !is_removed && lines.is_none_or(|count| !(1..=count).contains(&claim.line))
        {
            return Err(format!(
                "Each finding needs a title, and a file and line that the head has. {}:{} is none.",
                claim.file, claim.line
            ));
        }
        claim.case.take_if(|path| path.is_empty());
        if let Some(path) = claim.case.as_ref().filter(|path| !workshop.trials.contains_key(*path))
        {
            return Err(format!(
                "{path} has not been run on the head. Run it, or leave `case` out."
            ));
        }
    }
    Ok(claims)
}

async fn brief_of(workshop: &mut Workshop<'_>, subject: &Subject<'_>, mut room: usize) -> String {
    let files = workshop.host.paths().await.unwrap_or_default();
    let (mut shown, mut rest): (String, Vec<&FileChange>) = Default::default();
    workshop.seen.clear();
    for change in &workshop.changes {
        match brief::numbered(change).filter(|diff| diff.len() <= room) {
            Some(diff) => {
                room -= diff.len();
                shown += &format!("{diff}\n");
                workshop.seen.insert(change.path.clone());
            }
            None => rest.push(change),
        }
    }
    let mut brief = Brief::new();
    brief.quote(
        "The pull request:",
        &format!("{}\n\n{}", subject.title, subject.description),
        6_000,
    );
    if subject.has_app {
        brief.describe(&workshop.suite);
    }
    brief.list_files(&files);
    if !subject.known.is_empty() {
        brief.quote(
            "These have been found already, so leave them out:",
            &subject.known.join("\n"),
            4_000,
        );
    }
    brief.quote("The change, with the head's line numbers:", &shown, usize::MAX);
    if !rest.is_empty() {
        brief.quote(
            "These files have changed too. Read those that matter with read_diff:",
            &brief::listing(rest),
            8_000,
        );
    }
    workshop.host.mask(brief.text)
}

fn finish(has_app: bool) -> Tool {
    let fields = [
        ("title", field("string", "What goes wrong for a user, in one line")),
        ("explanation", field("string", "When it happens, and why, in up to three sentences")),
        ("file", field("string", "The file with the fault")),
        ("line", field("integer", "Its line in the head")),
        (
            "case?",
            field("string", "The path of a case that you have run, and that fails because of it"),
        ),
    ];
    let finding = tools::object(&fields[..if has_app { 5 } else { 4 }]);
    Tool::new(
        "finish",
        "Ends the review. The list is empty if there is no bug.",
        &[("findings", json!({ "type": "array", "items": finding }))],
    )
}
