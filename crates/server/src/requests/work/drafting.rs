//! Drawing up a review or a turn: where its app runs, and whether it may begin.

use std::time::Duration;

use anyhow::Result;
use proofrun_report::reply;
use proofrun_spec::results::Platform;
use proofrun_spec::review::FileChange;
use proofrun_spec::{Aim, Choice, Outline, PREVIEW, Rule, SANDBOX, TargetChoice};

use crate::requests::{Desk, Draft};
use crate::store::{Ask, Commission, Content, Subject, Work};

/// What one is taken to cost, until it is known.
const ESTIMATED_CREDITS: f64 = 2.0;
const DAY: Duration = Duration::from_secs(24 * 3600);

const NO_WAY: &str = "To let it, say how to start it under `app` in proofrun.yml, or name `preview` among its environments.";
const NO_TARGET: &str = "To let it, say how to start it under `app` in proofrun.yml, or give an environment that is not production.";
const BROKEN_SETTINGS: &str = "To let it, mend proofrun.yml. `proofrun check` shows its mistakes.";

pub(crate) struct Engagement {
    /// `None` for a review.
    pub turn: Option<Ask>,
    pub title: String,
    pub description: String,
    pub changes: Vec<FileChange>,
    /// Why nothing may be run for it, and what would let that.
    pub restriction: Option<String>,
}

impl Desk<'_> {
    pub(crate) fn has_model(&self) -> bool {
        self.reader.rules.model.is_some()
    }

    /// The reply that says so, if the month's budget has no room for a review or a turn.
    pub(crate) fn refusal_for_budget(&self) -> Option<String> {
        let reason = self.budget.as_ref()?.shortage(ESTIMATED_CREDITS)?;
        Some(reply::over_budget(&reason, &self.services.link("credits")))
    }

    /// Why a review could neither run nor read, or is past the cap on guests.
    pub(crate) async fn obstacle_to_review(
        &self,
        restriction: Option<&str>,
    ) -> Result<Option<String>> {
        let aim = restriction.map_or_else(|| self.aim_for(true), Err);
        let can_compare =
            aim.as_ref().is_ok_and(|aim| aim.is_sandbox || self.reader.suite.base_aim().is_some());
        if !self.has_model() && !can_compare {
            let cure = aim.err().unwrap_or("To let it, name the environment that runs the base branch as `base` in proofrun.yml.");
            return Ok(Some(format!(
                "No model is set up to read the change, and the app cannot be compared with its base. {cure}"
            )));
        }
        let Some(cure) = restriction else { return Ok(None) };
        let (most, recent) =
            (self.services.policy.guest_reviews, self.services.store.guests_reviews(DAY).await?);
        // One repository must not use up what all the others share.
        let own = recent.iter().filter(|project| **project == self.project.id()).count();
        Ok((recent.len() >= most || own >= most.div_ceil(2)).then(|| {
            format!("This server has no more reviews today for those that it cannot run. {cure}")
        }))
    }

    pub(crate) async fn engage(
        &self,
        Engagement { turn, title, description, changes, restriction }: Engagement,
    ) -> Result<Draft> {
        let (command, case) =
            if turn.is_some() { ("conversation", "Conversation") } else { ("review", "Review") };
        let aim = restriction.as_deref().map_or_else(|| self.aim_for(turn.is_none()), Err);
        let work = Work {
            turn,
            title,
            description,
            is_guests: restriction.is_some(),
            no_app: aim.as_ref().err().map(|cure| (*cure).to_owned()),
        };
        let outline = Outline {
            case: case.to_owned(),
            file: String::new(),
            aim: aim.unwrap_or_else(|_| nowhere()),
            platforms: vec![Platform::Web],
            browsers: Vec::new(),
            scenarios: vec![case.to_owned()],
            usual_steps: 0,
        };
        let commission = Commission {
            command: command.to_owned(),
            choice: Choice::default(),
            revision: self.revision.clone(),
            sources: self.sources.clone(),
            mistakes: Vec::new(),
            gate: None,
            gets_secrets: self.gets_secrets() && !work.is_guests,
            model: None,
            model_credits: 0.0,
            estimated_credits: if self.project.is_signed_in { ESTIMATED_CREDITS } else { 0.0 },
            left_out: None,
            missing_engines: Vec::new(),
            work: Some(work),
            audit: None,
        };
        let request = self.request(Content::Tests(Box::new(commission)));
        self.services.evidence.put_changes(&request.id, &changes).await?;
        let (mut subject, staff) =
            (Subject { is_work: true, ..Subject::of(outline) }, self.services.staff().await?);
        subject.fit_work_to(&staff, &self.reader.suite);
        Ok(Draft { runs: vec![subject], ..request.into() })
    }

    /// A review needs a build of this very commit. For a turn, a shared environment will do. Neither is ever on production.
    pub(in crate::requests) fn aim_for(&self, is_review: bool) -> Result<Aim, &'static str> {
        let (suite, is_pull_request) = (&self.reader.suite, self.revision.base_branch.is_some());
        if suite.settings_mistakes().is_some() {
            return Err(BROKEN_SETTINGS);
        }
        let aim = |name: Option<&str>| {
            suite
                .exploring_aim(
                    name.map(|it| TargetChoice::Environment(it.to_owned())).as_ref(),
                    &self.reader.situation,
                )
                .ok()
        };
        let (config, usual) = (suite.config(), aim(None));
        let has_previews =
            config.speaks_of_previews() || usual.as_ref().is_some_and(|it| it.url.is_none());
        let own = [
            config.app().and_then(|_| aim(Some(SANDBOX))),
            usual.clone().filter(|it| it.rule == Rule::Branch && !self.revision.is_from_fork),
            aim(Some(PREVIEW)).filter(|_| is_pull_request && has_previews),
        ];
        let shared = usual
            .into_iter()
            .chain(suite.environment_names().into_iter().filter_map(|name| aim(Some(name))));
        let shared = shared.filter(|it| !is_review && it.url.is_some());
        let is_allowed = |it: &Aim| {
            !suite.touches_production(it)
                && (it.is_sandbox
                    || it
                        .url
                        .as_ref()
                        .and_then(|url| url.parse().ok())
                        .is_none_or(|url| self.reader.rules.addresses.vet(&url).is_ok()))
        };
        own.into_iter().flatten().chain(shared).find(is_allowed).ok_or(if is_review {
            NO_WAY
        } else {
            NO_TARGET
        })
    }
}

/// It has an address, so that no preview is waited for.
fn nowhere() -> Aim {
    let label = "none".to_owned();
    Aim {
        choice: TargetChoice::Environment(label.clone()),
        label,
        url: Some(String::new()),
        rule: Rule::Environment,
        is_production: false,
        host: None,
        is_sandbox: false,
    }
}
