//! Automations, from an event to the check of an agent's work.

mod budget;
mod checking;
mod issue;
mod keys;
mod receiver;
mod runner;
mod settings;
mod triggers;
mod webhook;

use proofrun_fake_github::Thread;
pub(crate) use receiver::Receiver;
use serde_json::{Value, json};
use sqlx::{AssertSqlSafe, Executor};

use crate::conversation::{ADMIN_KEY, Conversation, Database, WRITER};
use crate::eventually;

const AGENTS: &str = "/projects/acme/shop/agents";
/// A case that passes, and can fail.
const HOME: &str =
    "# Home\n- Go to /home\n- Expect the heading to say \"Welcome\" within 1 second\n";

/// A server that agents can reach, and an endpoint that it may call.
pub(crate) async fn team_on(database: Database) -> (Conversation, Receiver) {
    let (mut talk, receiver) = (Conversation::prepare(database).await, Receiver::start().await);
    talk.settings.retain(|(name, _)| *name != "PROOFRUN_PUBLIC_URL");
    talk.settings.push(("PROOFRUN_ALLOW_TARGETS", format!("{},{}", talk.app.host, receiver.host)));
    talk.start_server().await;
    talk.admin(&format!("PUT {AGENTS}"), json!({ "invocationsPerHour": 100 })).await;
    (talk, receiver)
}

async fn team() -> Conversation {
    team_on(Database::Sqlite).await.0
}

fn merged(mut base: Value, more: Value) -> Value {
    base.as_object_mut().unwrap().extend(more.as_object().unwrap().clone());
    base
}

fn text(value: &Value) -> &str {
    value.as_str().unwrap_or_else(|| panic!("{value} is no text"))
}

fn timeline(execution: &Value) -> String {
    execution["timeline"]
        .as_array()
        .unwrap()
        .iter()
        .map(|it| format!("{}: {}\n", text(&it["kind"]), text(&it["text"])))
        .collect()
}

impl Conversation {
    /// One that is fired by hand and opens an issue, but for `more`. Gives its id.
    pub(crate) async fn automate(&self, more: Value) -> String {
        let name = format!(
            "Automation {}",
            self.admin("GET /automations", Value::Null).await["automations"]
                .as_array()
                .unwrap()
                .len()
                + 1
        );
        let usual = json!({ "repository": "acme/shop", "name": name, "trigger": "manual", "workflow": "write-tests", "way": "issue" });
        text(&self.admin("POST /automations", merged(usual, more)).await["id"]).to_owned()
    }

    /// Gives the execution's id.
    pub(crate) async fn fire(&self, automation: &str) -> String {
        text(&self.admin(&format!("POST /automations/{automation}/executions"), Value::Null).await["id"]).to_owned()
    }

    /// An execution whose agent has been called.
    pub(crate) async fn running(&self, automation: &str) -> String {
        let id = self.fire(automation).await;
        self.reaches(&id, "running").await;
        id
    }

    async fn execution(&self, id: &str) -> Value {
        self.admin(&format!("GET /executions/{id}"), Value::Null).await
    }

    /// It fails as soon as the execution has ended otherwise.
    pub(crate) async fn reaches(&self, id: &str, status: &str) -> Value {
        let ends = [
            "verified",
            "flagged",
            "disputed",
            "unverified",
            "failed",
            "timed_out",
            "cancelled",
            "rejected",
        ];
        eventually(&format!("{id} to be {status}"), async || {
            let execution = self.execution(id).await;
            let has_ended_otherwise =
                execution["status"] != status && ends.contains(&text(&execution["status"]));
            assert!(
                !has_ended_otherwise,
                "not {status}: {execution:#}\n{:#?}",
                self.repository.workflow_runs().iter().map(|it| &it.log).collect::<Vec<_>>()
            );
            (execution["status"] == status).then_some(execution)
        })
        .await
    }

    /// Oldest first, once all that is due has been done.
    async fn executions(&self) -> Vec<Value> {
        self.settle().await;
        let list = self.admin("GET /executions?limit=100", Value::Null).await;
        list["executions"].as_array().unwrap().iter().rev().cloned().collect()
    }

    /// The id of the newest, which must be the `count`th.
    async fn newest(&self, count: usize) -> String {
        let all = self.executions().await;
        assert_eq!(all.len(), count, "{all:#?}");
        text(&all[count - 1]["id"]).to_owned()
    }

    /// As its agent, with the operator's key.
    pub(crate) async fn report(&self, id: &str, report: Value) -> Value {
        self.admin(&format!("POST /executions/{id}/reports"), report).await
    }

    async fn decide(&self, id: &str, deed: &str) -> Value {
        self.admin(&format!("POST /executions/{id}/{deed}"), Value::Null).await
    }

    /// The status and the error of a call with the operator's key.
    async fn refusal(&self, line: &str, body: Value) -> (u16, String) {
        let (status, answer) = self.api(ADMIN_KEY, line, body).await;
        (
            status,
            format!(
                "{}: {}",
                answer["field"].as_str().unwrap_or_default(),
                answer["error"].as_str().unwrap_or_default()
            ),
        )
    }

    async fn agents_key(&self) -> String {
        let new =
            json!({ "name": "agent", "scopes": ["executions:report"], "repository": "acme/shop" });
        text(&self.admin("POST /keys", new).await["key"]).to_owned()
    }

    pub(crate) async fn add_endpoint(&self, receiver: &Receiver) -> Value {
        self.admin("POST /webhooks", json!({ "repository": "acme/shop", "url": receiver.url, "authorization": "Bearer tin-kettle" })).await
    }

    pub(crate) async fn propose(&self, branch: &str, files: &[(&str, Option<&str>)]) -> Thread {
        self.repository.commit(branch, "Change", files).await.unwrap();
        self.repository.open_pull_request(WRITER, branch, "A change", "").await.unwrap()
    }

    /// The thread that a link leads to.
    fn linked(&self, link: &Value) -> Thread {
        self.repository.thread(text(link).rsplit('/').next().unwrap().parse().unwrap()).unwrap()
    }

    fn calls_to(&self, method: &str, ending: &str) -> usize {
        self.github
            .calls()
            .iter()
            .filter(|call| call.method == method && call.path.ends_with(ending))
            .count()
    }

    /// Until no job is left but those that wait for a later time.
    pub(crate) async fn settle(&self) {
        let mut database = self.database().await;
        eventually("the jobs that are due to end", async || {
            let soonest = "SELECT CASE WHEN lane <> 'automation' OR lease IS NOT NULL THEN 0 ELSE due_at END AS due
                FROM jobs WHERE due_at IS NOT NULL ORDER BY due LIMIT 1";
            let due: Option<i64> = sqlx::query_scalar(soonest).fetch_optional(&mut database).await.unwrap();
            // The clock is read last, since a job may queue the next while the query is under way.
            let now = std::time::UNIX_EPOCH.elapsed().unwrap().as_millis() as i64;
            due.is_none_or(|it| it > now).then_some(())
        })
        .await;
    }

    /// Changes stored times, as if the clock had moved on, and has the jobs that wait look again.
    async fn travel(&self, statement: &str) {
        self.settle().await;
        let mut database = self.database().await;
        for statement in
            [statement, "UPDATE jobs SET due_at = 0 WHERE lane = 'automation' AND lease IS NULL"]
        {
            database.execute(AssertSqlSafe(statement.to_owned())).await.unwrap();
        }
    }

    pub(crate) async fn finish(self) {
        self.settle().await;
        assert_eq!(self.github.violations(), Vec::<String>::new());
    }
}
