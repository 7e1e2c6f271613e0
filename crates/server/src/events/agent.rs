//! What the agent takes up: a new pull request, a new issue, and a mention that is no command.

use anyhow::Result;
use proofrun_agent::Message;
use proofrun_github::webhook::{Author, Comment};
use proofrun_github::{Issue, PullRequest, Repository};
use proofrun_pipeline::has_substance;
use proofrun_report::request::Asker;
use proofrun_report::{reply, turn};
use proofrun_spec::review::FileChange;

use super::{Occasion, Outcome, SIGN_IN_PATH};
use crate::requests::{Cancellation, Desk, Draft, Engagement, Sources, is_lasting};
use crate::store::{Ask, Project, Request, Revision};

const TEST_WORDS: [&str; 8] =
    ["test", "tests", "testing", "e2e", "qa", "flaky", "scenario", "coverage"];

impl Occasion<'_> {
    /// The error is why there is none. It says nothing on GitHub, whatever stands in its way.
    pub(super) async fn unasked_review(
        &self,
        announced: &PullRequest,
    ) -> Result<Result<(Draft, String), String>> {
        match self.draft_unasked_review(announced).await {
            Err(error) if is_lasting(&error) => {
                Ok(Err(format!("its files could not be read: {error:#}")))
            }
            drafted => drafted,
        }
    }

    async fn draft_unasked_review(
        &self,
        announced: &PullRequest,
    ) -> Result<Result<(Draft, String), String>> {
        let (services, (project, repository)) = (self.services, self.project().await?);
        let no = |reason: &str| Ok(Err(reason.to_owned()));
        let Some(origin) =
            self.unanswered(format!("review:{}", announced.number), Some(announced.number)).await?
        else {
            return no("it has had one");
        };
        let base = Sources::settings_at(
            services,
            &project,
            &repository.branch_head(&announced.base_branch).await?,
        )
        .await?;
        if !base.config(&services.store, &project).await?.reviews_unasked() {
            return no("`on.pull_request.review` is off");
        }
        let (issue, pull_request) = (
            repository.issue(announced.number).await?,
            repository.pull_request(announced.number).await?,
        );
        if issue.author().eq_ignore_ascii_case(&format!(
            "{}[bot]",
            services.github.app()?.identity().await?.slug
        )) {
            return no("it is our own");
        }
        if issue.draft || !pull_request.open {
            return no("it is a draft, or is closed");
        }
        let asker = Asker::Person(issue.author().to_owned());
        let desk = Desk::open(
            services,
            &project,
            (&pull_request).into(),
            Some(pull_request.number),
            asker,
        )
        .await?;
        let for_fork = format!(
            "This is a fork's, so a writer must ask for that, with @{} review.",
            services.github.handle()
        );
        let restriction = self.signed_out(&project).or(pull_request.from_fork.then_some(for_fork));
        Ok(self
            .review(&desk, &repository, pull_request.number, restriction)
            .await?
            .map(|draft| (draft, origin)))
    }

    /// `@proofrun review`, from a writer. It takes the place of one that is under way.
    pub(super) async fn asked_review(
        &self,
        desk: &Desk<'_>,
        project: &Project,
        number: u64,
    ) -> Result<(Draft, Cancellation)> {
        self.wait_for_turn().await?;
        let repository = self.services.repository(project)?;
        Ok(match self.review(desk, &repository, number, self.signed_out(project)).await? {
            Ok(draft) => (
                draft,
                self.end_of_reviews(number, "Cancelled, because another review was asked for.")
                    .await?,
            ),
            Err(reason) => {
                (desk.reply("review", reply::no_review(&reason)), Cancellation::default())
            }
        })
    }

    async fn review(
        &self,
        desk: &Desk<'_>,
        repository: &Repository,
        number: u64,
        restriction: Option<String>,
    ) -> Result<Result<Draft, String>> {
        if let Some(refusal) = desk.refusal_for_budget() {
            return Ok(Err(reply::plain(&refusal)));
        }
        if let Some(obstacle) = desk.obstacle_to_review(restriction.as_deref()).await? {
            return Ok(Err(obstacle));
        }
        let changes = changes_of(repository, number).await?;
        if !changes.iter().any(has_substance) {
            return Ok(
                Err("It changes only lock files, generated files or formatting.".to_owned()),
            );
        }
        let Issue { title, body, .. } = repository.issue(number).await?;
        Ok(Ok(desk
            .engage(Engagement {
                turn: None,
                title,
                description: body.unwrap_or_default(),
                changes,
                restriction,
            })
            .await?))
    }

    /// A writer's mention that is no command. It takes the place of a review that is under way.
    pub(super) async fn conversation(
        &self,
        desk: &Desk<'_>,
        project: &Project,
        comment: &Comment,
        login: &str,
    ) -> Result<(Draft, Cancellation)> {
        if let Some(draft) = self.instead_of_turn(desk) {
            return Ok((draft, Cancellation::default()));
        }
        self.wait_for_turn().await?;
        let repository = self.services.repository(project)?;
        let changes = if comment.on_pull_request {
            changes_of(&repository, comment.number).await?
        } else {
            Vec::new()
        };
        let Issue { title, body, .. } = repository.issue(comment.number).await?;
        let reviews = self
            .end_of_reviews(
                comment.number,
                "Cancelled, because a conversation has taken its place.",
            )
            .await?;
        let ask = Ask {
            message: Message { author: login.to_owned(), text: comment.body.clone() },
            comment: Some(comment.id),
            is_addressed: true,
            is_awaited: true,
            replaces_review: reviews.count() > 0,
        };
        let draft = desk
            .engage(Engagement {
                turn: Some(ask),
                title,
                description: body.unwrap_or_default(),
                changes,
                restriction: None,
            })
            .await?;
        Ok((draft, reviews))
    }

    pub(super) async fn issue(&self, number: u64) -> Result<Outcome> {
        let Author::Person { login } = &self.source.sender else {
            return Ok(Outcome::ignored("its author is a bot, or has been deleted"));
        };
        let Some(origin) = self.unanswered(format!("issue:{number}"), Some(number)).await? else {
            return Ok(Outcome::ignored("it has been answered"));
        };
        let (services, (project, repository)) = (self.services, self.project().await?);
        if !repository.can_write(login).await? {
            return Ok(Outcome::ignored("only a writer's issue starts work"));
        }
        let desk = match self.desk_for_issue(&project, number, login).await {
            Err(error) if is_lasting(&error) => {
                return Ok(Outcome::ignored(&format!(
                    "the repository could not be read: {error:#}"
                )));
            }
            desk => desk?,
        };
        let Issue { title, body, .. } = repository.issue(number).await?;
        let (description, handle) = (body.unwrap_or_default(), services.github.handle());
        let text = format!("{title}\n\n{description}");
        let is_addressed = !services.github.mentions_in(&text).await?.is_empty();
        let asks_for_test = title
            .to_lowercase()
            .split(|it: char| !it.is_alphanumeric())
            .any(|word| TEST_WORDS.contains(&word));
        let sign_in = (!project.is_signed_in).then(|| services.link(SIGN_IN_PATH));
        let draft = if !is_addressed && !desk.reader.suite.config().acts_on_issues() {
            return Ok(Outcome::ignored("`on.issues` is off"));
        } else if description.trim().is_empty() && !asks_for_test && !is_addressed {
            desk.reply(
                "introduction",
                turn::introduction(handle, sign_in.as_deref(), &services.link("")),
            )
        } else if let Some(draft) = sign_in
            .map(|link| desk.rejection(reply::not_signed_in(&project.repository.owner, &link)))
            .or_else(|| self.instead_of_turn(&desk))
        {
            if !is_addressed && !asks_for_test {
                return Ok(Outcome::ignored(
                    "no model can read it, or the account is not signed in",
                ));
            }
            draft
        } else {
            let ask = Ask {
                message: Message { author: login.clone(), text },
                comment: None,
                is_addressed,
                is_awaited: is_addressed || asks_for_test,
                replaces_review: false,
            };
            desk.engage(Engagement {
                turn: Some(ask),
                title,
                description: String::new(),
                changes: Vec::new(),
                restriction: None,
            })
            .await?
        };
        Ok(Outcome::answered(draft, origin))
    }

    /// An issue is about the default branch.
    pub(super) async fn desk_for_issue<'a>(
        &'a self,
        project: &'a Project,
        number: u64,
        login: &str,
    ) -> Result<Desk<'a>> {
        let repository = self.services.repository(project)?;
        let branch = repository.default_branch().await?;
        let revision = Revision {
            commit: repository.branch_head(&branch).await?,
            branch: Some(branch),
            base_branch: None,
            is_from_fork: false,
        };
        Desk::open(self.services, project, revision, Some(number), Asker::Person(login.to_owned()))
            .await
    }

    pub(super) async fn end_of_reviews(&self, number: u64, reason: &str) -> Result<Cancellation> {
        self.cancellation(reason, |it: &Request| {
            it.thread == Some(number) && it.work().is_some_and(|work| work.turn.is_none())
        })
        .await
    }

    fn instead_of_turn(&self, desk: &Desk<'_>) -> Option<Draft> {
        let help =
            || turn::no_model(&reply::help(self.services.github.handle(), &desk.reader.suite));
        desk.refusal_for_budget()
            .or_else(|| (!desk.has_model()).then(help))
            .map(|body| desk.reply("conversation", body))
    }

    fn signed_out(&self, project: &Project) -> Option<String> {
        (!project.is_signed_in).then(|| {
            format!(
                "To let it, an owner of this account signs it in to Proofrun, at {}.",
                self.services.link(SIGN_IN_PATH)
            )
        })
    }
}

async fn changes_of(repository: &Repository, number: u64) -> Result<Vec<FileChange>> {
    let files = repository.changed_files(number).await?.into_iter();
    Ok(files
        .map(|it| FileChange { path: it.filename, status: it.status, patch: it.patch })
        .collect())
}
