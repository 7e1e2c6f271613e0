//! Where every request is drawn up, whoever asks: a comment, a button, a trigger or the API.

use std::sync::Arc;

use anyhow::Result;
use proofrun_github::Error;
use proofrun_pipeline::{Decision, Order, Reader, Rerun, Standing};
use proofrun_report::request::{Asker, Note};
use proofrun_spec::{Config, Outline, Requirement, Rule, Situation};

use super::history::History;
use super::sources::{Sources, TooMany};
use super::{Draft, credits};
use crate::Services;
use crate::store::{Commission, Content, Gate, Project, Request, Revision, Subject};

pub(crate) struct Desk<'a> {
    services: &'a Services,
    project: &'a Project,
    revision: Revision,
    thread: Option<u64>,
    asker: Asker,
    sources: Sources,
    pub reader: Reader,
}

/// Whether whoever asked should be told now, and not kept waiting on more tries.
pub(crate) fn is_lasting(error: &anyhow::Error) -> bool {
    use Error::{Forbidden, Invalid, NotFound, TooLarge};
    error.is::<TooMany>()
        || matches!(
            error.downcast_ref(),
            Some(NotFound | Forbidden { .. } | Invalid { .. } | TooLarge { .. })
        )
}

impl<'a> Desk<'a> {
    pub(crate) async fn open(
        services: &'a Services,
        project: &'a Project,
        revision: Revision,
        thread: Option<u64>,
        asker: Asker,
    ) -> Result<Self> {
        let store = &services.store;
        let sources = Sources::of(services, project, &revision).await?;
        let mut situation = Situation { branch: revision.branch.clone(), ..Situation::default() };
        if let Some(workspace) = &project.workspace {
            situation.repository = store.defaults(workspace, Some(project.id())).await?;
            situation.workspace = store.defaults(workspace, None).await?;
        }
        let suite = Arc::new(sources.suite(store, project, None).await?);
        let reader = Reader { suite, situation, rules: services.rules.clone() };
        Ok(Self { services, project, revision, thread, asker, sources, reader })
    }

    /// What the project has configured may be larger than what someone types.
    pub(crate) fn for_trigger(mut self) -> Self {
        let rules = &mut self.reader.rules;
        rules.most_runs = rules.most_runs.max(self.services.policy.most_triggered_runs);
        self
    }

    /// On a commit with no results, as after the push of a fix, the thread's last results are meant.
    pub(crate) async fn rerun(&self, rerun: &Rerun) -> Result<Decision> {
        let store = &self.services.store;
        let mut history = History::of(store, self.project, &self.revision.commit).await?;
        if let Some(thread) = self.thread.filter(|_| history.records().is_empty())
            && let Some(commit) = store.last_tested_commit(self.project, thread).await?
        {
            history = History::of(store, self.project, &commit).await?;
        }
        Ok(self.reader.rerun(rerun, &Standing::of(&history.records())))
    }

    pub(crate) fn reply(&self, body: String) -> Draft {
        self.request(Content::Reply { body }).into()
    }

    pub(crate) fn rejection(&self, mut body: String) -> Draft {
        body.extend(self.sources.config_is_unmerged.then(|| Note::UnmergedConfig.render()));
        self.request(Content::Rejection {
            body,
            commit: Some(self.revision.commit.clone()),
            is_refusal: false,
        })
        .into()
    }

    pub(crate) async fn commission(&self, order: Order) -> Result<Draft> {
        let (services, project) = (self.services, self.project);
        let (mut gate, mut trusted) = (None, self.reader.suite.config().clone());
        if self.revision.base_branch.is_some() {
            let requirement;
            (trusted, requirement) = self.read_default_branch().await?;
            gate = Some(Gate { requirement, puts_summary_in_name: trusted.puts_summary_in_name() });
        }
        let commission = Commission {
            command: order.command,
            choice: order.choice,
            revision: self.revision.clone(),
            sources: self.sources.clone(),
            mistakes: order.mistakes,
            gate,
            gets_secrets: !self.sources.config_is_unmerged
                && (!self.revision.is_from_fork || trusted.forks_get_secrets()),
            model_credits: order
                .model
                .as_ref()
                .map_or(0.0, |used| credits::of_model(used, services.policy.model_prices)),
            model: order.model.map(|used| used.name),
            estimated_credits: credits::estimate(
                &order.runs,
                &services.store.durations(project).await?,
            ),
            left_out: order.left_out,
        };
        let subject = |outline: Outline| {
            let is_configured = match outline.aim.environment() {
                Some(name) => trusted.vouches_for(name, self.reader.suite.config()),
                None => {
                    matches!(outline.aim.rule, Rule::RepositoryDefault | Rule::WorkspaceDefault)
                }
            };
            Subject { outline, is_configured }
        };
        Ok(Draft {
            runs: order.runs.into_iter().map(subject).collect(),
            request: self.request(Content::Tests(Box::new(commission))),
        })
    }

    /// Any writer can push a base of their own, so only the default branch says what is required.
    async fn read_default_branch(&self) -> Result<(Config, Option<Requirement>)> {
        let (services, project, commit) = (self.services, self.project, &self.revision.commit);
        let (store, repository) = (&services.store, services.repository(project)?);
        let tip = repository.branch_head(&repository.default_branch().await?).await?;
        let settings = Sources::settings_at(services, project, &tip).await?;
        let config = settings.config(store, project).await?;
        if !config.requires_a_plan() {
            return Ok((config, None));
        }
        let start = match repository.merge_base(&tip, commit).await {
            Err(Error::NotFound | Error::Invalid { .. } | Error::TooLarge { .. }) => tip,
            found => found?,
        };
        let now = settings
            .clone()
            .with_cases_at(services, project, commit)
            .await?
            .suite(store, project, None)
            .await?;
        let before = settings
            .with_cases_at(services, project, &start)
            .await?
            .suite(store, project, None)
            .await?;
        let situation = self.reader.situation.clone();
        Ok((
            config,
            Some(tokio::task::spawn_blocking(move || now.requirement(&before, &situation)).await?),
        ))
    }

    fn request(&self, content: Content) -> Request {
        Request::new(self.project, self.thread, self.asker.clone(), content)
    }
}
