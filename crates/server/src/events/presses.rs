//! The buttons on a check, and GitHub's own re-run.

use anyhow::Result;
use proofrun_github::webhook::{Author, Press};
use proofrun_pipeline::{Decision, Rerun};
use proofrun_report::reply;
use proofrun_report::request::Asker;
use proofrun_spec::Choice;

use super::{Occasion, Outcome, refusal_of};
use crate::requests::{Desk, RERUN_ALL, RERUN_FAILED};
use crate::store::{Content, Request};

impl Occasion<'_> {
    pub(super) async fn press(&self, press: &Press) -> Result<Outcome> {
        let Author::Person { login } = &self.source.sender else {
            return Ok(Outcome::ignored("its sender is a bot, or has been deleted"));
        };
        let rerun = match press.button.as_deref() {
            Some(button) if button == RERUN_FAILED.identifier => Rerun::Failed(Choice::default()),
            Some(button) if button != RERUN_ALL.identifier => {
                return Ok(Outcome::ignored("there is no such button"));
            }
            _ => Rerun::All,
        };
        self.wait_for_turn().await?;
        let (services, (project, repository)) = (self.services, self.project().await?);
        let requests = services.store.requests_on(&project, &press.commit).await?;
        let is_of_check =
            |request: &&Request| press.external_id.as_ref().is_none_or(|id| *id == request.id.0);
        let Some((earlier, commission)) =
            requests.iter().rfind(is_of_check).and_then(|it| Some((it, it.commission()?)))
        else {
            return Ok(Outcome::ignored("that check has no runs to repeat"));
        };
        let Some(origin) =
            self.unanswered(format!("press:{}", self.delivery.first_id()), earlier.thread).await?
        else {
            return Ok(Outcome::ignored("it has been answered"));
        };
        let asker = Asker::Person(login.clone());
        if let Some(body) = refusal_of(services, login, &project, &repository).await? {
            let is_refusal = body == reply::no_write_access();
            let content =
                Content::Rejection { body, commit: Some(press.commit.clone()), is_refusal };
            return Ok(Outcome::answered(
                Request::new(&project, earlier.thread, asker, content).into(),
                origin,
            ));
        }
        let unfinished = services.store.unfinished_requests(project.id()).await?;
        if unfinished.iter().any(|request| request.checked_commit() == Some(&press.commit)) {
            return Ok(Outcome::ignored("this commit's runs are under way already"));
        }

        let desk =
            Desk::open(services, &project, commission.revision.clone(), earlier.thread, asker)
                .await?
                .for_trigger();
        let is_trigger = matches!(earlier.asker, Asker::Push | Asker::MergeQueue);
        let decision = match is_trigger && !commission.mistakes.is_empty() {
            // The mistake may have been in the base's settings, and be mended by now.
            true => Decision::Run(Box::new(
                desk.reader.trigger(earlier.asker == Asker::MergeQueue).await,
            )),
            false => desk.rerun(&rerun).await?,
        };
        let draft = match decision {
            Decision::Run(order) => desk.commission(*order).await?,
            Decision::Rejected(slip) => {
                desk.rejection(reply::rejected(&slip, services.github.handle()))
            }
            other => unreachable!("a rerun is run or rejected, and this is {other:?}"),
        };
        Ok(Outcome::answered(draft, origin))
    }
}
