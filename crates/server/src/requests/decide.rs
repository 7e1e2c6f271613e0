//! From a stored delivery to a request, or to the reason why there is none.

use std::time::Duration;

use anyhow::Result;
use proofrun_github::Repository;
use proofrun_github::webhook::{Author, Comment, Event};
use proofrun_report::reply;
use proofrun_spec::command::{self, Intent};
use proofrun_spec::{Refusal, RunPlan, Suite};

use super::sources::{Sources, TooMany};
use crate::Services;
use crate::ids::RequestId;
use crate::jobs::Job;
use crate::store::{Commission, Content, Project, Published, Request, Subject};

/// A stranger gets this many answers in a period, so that nobody can make us flood a thread.
const REFUSALS: (i64, Duration) = (3, Duration::from_secs(3600));
/// Runs wait for their comment and check to appear, but no longer than this.
const HEAD_START: Duration = Duration::from_secs(10);
/// No comment has room for more.
const MOST_MISTAKES: usize = 1_000;

enum Decision {
    Ignore(String),
    Answer { request: Box<Request>, origin: String, runs: Vec<Subject> },
}

fn ignore(reason: &str) -> Result<Decision> {
    Ok(Decision::Ignore(reason.to_owned()))
}

pub(crate) async fn decide(services: &Services, delivery_id: &str) -> Result<()> {
    let delivery = services.store.delivery(delivery_id).await?;
    if delivery.decision.is_some() {
        return Ok(());
    }
    let decision = match Event::parse(&delivery.event, &delivery.payload) {
        Ok(Event::CommentCreated(comment)) => consider(services, comment).await?,
        Ok(Event::Other) => Decision::Ignore("only a new comment starts anything".to_owned()),
        Err(error) => Decision::Ignore(format!("the payload cannot be read: {error}")),
    };
    record(services, delivery_id, decision).await
}

pub(crate) async fn leave_undecided(
    services: &Services,
    delivery_id: &str,
    cause: &str,
) -> Result<()> {
    record(services, delivery_id, Decision::Ignore(format!("it kept failing: {cause}"))).await
}

async fn record(services: &Services, delivery_id: &str, decision: Decision) -> Result<()> {
    let mut change = services.store.begin().await?;
    let account = match decision {
        Decision::Ignore(reason) => format!("ignored: {reason}"),
        Decision::Answer { request, .. }
            if matches!(request.content, Content::Refusal { .. })
                && change.recent_refusals(&request, REFUSALS.1).await? >= REFUSALS.0 =>
        {
            "ignored: its author may not start runs, and has been told so".to_owned()
        }
        Decision::Answer { request, origin, .. }
            if !change.add_request(&request, &origin).await? =>
        {
            "ignored: this comment has been answered".to_owned()
        }
        Decision::Answer { request, runs, .. } => {
            for (position, subject) in runs.iter().enumerate() {
                let run = change.add_run(&request.id, position, subject).await?;
                change.enqueue_after(&Job::Execute { run }, HEAD_START).await?;
            }
            change.enqueue(&Job::Publish { request: request.id.clone() }).await?;
            format!(
                "answered as {}, with {}",
                request.id,
                proofrun_spec::counted(runs.len(), "run")
            )
        }
    };
    change.record_decision(delivery_id, &account).await?;
    change.commit().await?;
    tracing::info!(delivery = delivery_id, "{account}");
    Ok(())
}

/// Whether whoever asked should be told now, and not kept waiting on more tries.
fn is_lasting(error: &anyhow::Error) -> bool {
    use proofrun_github::Error::{Forbidden, Invalid, NotFound, TooLarge};
    error.is::<TooMany>()
        || matches!(
            error.downcast_ref(),
            Some(NotFound | Forbidden { .. } | Invalid { .. } | TooLarge { .. })
        )
}

async fn consider(services: &Services, comment: Comment) -> Result<Decision> {
    let (github, store) = (services.github()?, &services.store);
    let Author::Person { login } = comment.author else {
        return ignore("its author is a bot, or has been deleted");
    };
    let commands = github.commands_in(&comment.body).await?;
    if commands.is_empty() {
        return ignore("the comment holds no command");
    }
    let origin = format!("comment:{}", comment.id);
    if store.has_request_from(&comment.repository, &origin).await? {
        return ignore("this comment has been answered");
    }

    let installation = match comment.installation {
        Some(installation) => installation,
        None => github.app.installation_of(&comment.repository).await?,
    };
    let project = Project { repository: comment.repository, installation };
    let is_signed_in = github.is_signed_in(&project.repository.owner);
    store.save_project(&project, is_signed_in).await?;
    let repository = github.app.repository(installation, project.repository.clone());

    let can_write = repository.can_write(&login).await?;
    let (content, runs) = if !can_write || !is_signed_in {
        let body = if can_write {
            reply::not_signed_in(&project.repository.owner)
        } else {
            reply::no_write_access()
        };
        (Content::Refusal { body }, Vec::new())
    } else if !comment.on_pull_request {
        (Content::Reply { body: reply::not_a_pull_request() }, Vec::new())
    } else {
        match commission(services, &project, &repository, comment.number, commands).await {
            Err(error) if is_lasting(&error) => {
                (Content::Reply { body: reply::could_not_read(&format!("{error:#}")) }, Vec::new())
            }
            answer => answer?,
        }
    };
    let request = Request {
        id: RequestId::new(),
        project,
        thread: comment.number,
        asked_by: login,
        content,
        published: Published::default(),
    };
    Ok(Decision::Answer { request: Box::new(request), origin, runs })
}

/// Pins the head commit, and works out what the command means there.
async fn commission(
    services: &Services,
    project: &Project,
    repository: &Repository,
    number: u64,
    commands: Vec<String>,
) -> Result<(Content, Vec<Subject>)> {
    let pull_request = repository.pull_request(number).await?;
    let sources = Sources::fetch(&services.store, project, repository, &pull_request).await?;
    let suite = sources.suite(&services.store, project, None).await?;
    let handle = services.github()?.handle().to_owned();
    let (rule, is_unmerged) = (services.allowed_targets.clone(), sources.config_is_unmerged);
    // Checking a large suite takes long enough to hold up other work.
    let reading = tokio::task::spawn_blocking(move || {
        let reading = read(&commands, &handle, &suite).and_then(|reading| {
            let refused = reading.plans.iter().find_map(|plan| rule.vet(&plan.target.url).err());
            refused.map_or(Ok(reading), |refusal| {
                Err(reply::rejected(&refusal.to_string(), &handle, &suite))
            })
        });
        reading.map_err(|body| {
            if is_unmerged { reply::with_note(&body, reply::UNMERGED_CONFIG) } else { body }
        })
    });
    Ok(match reading.await? {
        Err(body) => (Content::Reply { body }, Vec::new()),
        Ok(Reading { command, plans, mistakes }) => {
            let subject = |plan: RunPlan| Subject {
                case: plan.case,
                file: plan.file,
                target: plan.target.choice,
                target_label: plan.target.label,
                platforms: plan.platforms,
            };
            (
                Content::Tests(Commission {
                    command,
                    commit: pull_request.head_sha,
                    sources,
                    mistakes,
                }),
                plans.into_iter().map(subject).collect(),
            )
        }
    })
}

struct Reading {
    /// As it was understood.
    command: String,
    plans: Vec<RunPlan>,
    mistakes: Vec<String>,
}

/// The error is a reply. A slip in a command gets only that, and leaves the check alone, while a
/// mistake in the files is the commit's own and fails it.
fn read(commands: &[String], handle: &str, suite: &Suite) -> Result<Reading, String> {
    let rejected = |reason: &str| reply::rejected(reason, handle, suite);
    let with_mistakes = |understood: &str, mistakes: Vec<String>| Reading {
        command: format!("@{handle} {understood}"),
        plans: Vec::new(),
        mistakes,
    };
    let rendered = |diagnostics: Vec<proofrun_spec::Diagnostic>| {
        diagnostics.iter().take(MOST_MISTAKES).map(ToString::to_string).collect()
    };
    let choice = match command::understand(commands, suite) {
        Intent::Run(choice) => choice,
        Intent::Help => return Err(reply::usage(handle, suite)),
        Intent::Talk => return Err(reply::not_a_command(handle, suite)),
        // A name may be unknown only because the file that defines it could not be read.
        Intent::Unclear(reason) => {
            return suite
                .settings_mistakes()
                .map(|mistakes| with_mistakes(&commands.join(" "), rendered(mistakes)))
                .ok_or_else(|| {
                    let unreadable =
                        suite.unreadable_files().map(|mistake| format!("\n\n{mistake}"));
                    rejected(&(reason + &unreadable.take(5).collect::<String>()))
                });
        }
    };
    let understood = |plans: &[RunPlan]| command::restate(&choice, plans, suite);
    match suite.choose(&choice) {
        Ok(plans) => Ok(Reading {
            command: format!("@{handle} {}", understood(&plans)),
            plans,
            mistakes: Vec::new(),
        }),
        Err(Refusal::Mistakes(mistakes)) => Ok(with_mistakes(&understood(&[]), rendered(mistakes))),
        Err(Refusal::NothingSelected(reason)) => {
            Ok(with_mistakes(&understood(&[]), vec![format!("error: {reason}")]))
        }
        Err(Refusal::BadRequest(reason)) => Err(rejected(&reason)),
        Err(Refusal::NoDefault) => Err(rejected(
            "the command names no case or plan, and proofrun.yml has no `default` one",
        )),
        Err(Refusal::NoTarget { case }) => Err(rejected(&format!(
            "\"{case}\" has no target: name one, or set `default: {{ environment: NAME }}` in proofrun.yml"
        ))),
    }
}
