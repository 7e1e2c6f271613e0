//! Who belongs to a workspace.

use anyhow::Result;

use super::select::Select;
use super::{Change, Store, Workspace};
use crate::accounts::{Membership, Role};

#[derive(Clone, Debug)]
pub(crate) struct Member {
    /// In lower case.
    pub login: String,
    /// 0 until they have signed in.
    pub person: u64,
    pub role: Role,
}

const MEMBERS: &str =
    "SELECT login, person_id, role FROM members WHERE workspace_id = $1 ORDER BY login";

/// Without those who were removed.
fn members_of(rows: Vec<(String, i64, String)>) -> Vec<Member> {
    let member = |(login, person, role): (String, i64, String)| {
        Some(Member { login, person: person.cast_unsigned(), role: Role::named(&role)? })
    };
    rows.into_iter().filter_map(member).collect()
}

impl Store {
    pub(crate) async fn members(&self, workspace: &Workspace) -> Result<Vec<Member>> {
        Ok(members_of(sqlx::query_as(MEMBERS).bind(&workspace.0).fetch_all(&self.pool).await?))
    }

    pub(crate) async fn memberships(&self, person: u64) -> Result<Vec<Membership>> {
        let select =
            Select::from("SELECT id, name, role FROM members JOIN workspaces ON id = workspace_id");
        let rows: Vec<(String, String, String)> =
            select.and("person_id = ?", Some(person)).then("ORDER BY name, id").rows(self).await?;
        let membership = |(id, name, role): (String, String, String)| {
            Some(Membership { workspace: Workspace(id), name, role: Role::named(&role)? })
        };
        Ok(rows.into_iter().filter_map(membership).collect())
    }

    /// Those of these installations that let people in, and know nothing of this person.
    pub(crate) async fn open_workspaces(
        &self,
        person: u64,
        installations: &[i64],
    ) -> Result<Vec<(Workspace, Role)>> {
        let rows: Vec<(String, String)> =
            Select::from("SELECT DISTINCT workspaces.id, join_as FROM workspaces JOIN installations ON workspaces.id = workspace_id")
                .among("installations.id", installations)
                .and("workspaces.id NOT IN (SELECT workspace_id FROM members WHERE person_id = ?)", Some(person))
                .rows(self)
                .await?;
        Ok(rows
            .into_iter()
            .filter_map(|(id, role)| Some((Workspace(id), Role::named(&role)?)))
            .collect())
    }

    /// Ties invitations for this login to the person, and follows a change of their login.
    pub(crate) async fn recognize(&self, person: u64, login: &str) -> Result<()> {
        for update in [
            "UPDATE members SET person_id = $1 WHERE login = $2 AND person_id = 0
             AND workspace_id NOT IN (SELECT workspace_id FROM members WHERE person_id = $1)",
            "UPDATE members SET login = $2 WHERE person_id = $1
             AND workspace_id NOT IN (SELECT workspace_id FROM members WHERE login = $2)",
        ] {
            sqlx::query(update)
                .bind(person.cast_signed())
                .bind(login.to_lowercase())
                .execute(&self.pool)
                .await?;
        }
        Ok(())
    }
}

impl Change {
    /// They stay as they are until the change ends, since other changes to them wait for this one.
    pub(crate) async fn lock_members(&mut self, workspace: &Workspace) -> Result<Vec<Member>> {
        let lock = sqlx::query("UPDATE workspaces SET name = name WHERE id = $1");
        lock.bind(&workspace.0).execute(&mut *self.transaction).await?;
        Ok(members_of(
            sqlx::query_as(MEMBERS).bind(&workspace.0).fetch_all(&mut *self.transaction).await?,
        ))
    }

    /// With no role, it removes them. `person` may be 0 where that is not known.
    /// The login of someone who was removed may be another's by now, so inviting it forgets who had it.
    pub(crate) async fn set_role(
        &mut self,
        workspace: &Workspace,
        login: &str,
        person: u64,
        role: Option<Role>,
    ) -> Result<()> {
        sqlx::query(
            "INSERT INTO members (workspace_id, login, person_id, role) VALUES ($1, $2, $3, $4)
             ON CONFLICT (workspace_id, login) DO UPDATE SET role = $4,
                 person_id = CASE WHEN $3 = 0 AND members.role <> '' THEN members.person_id ELSE $3 END",
        )
        .bind(&workspace.0)
        .bind(login.to_lowercase())
        .bind(person.cast_signed())
        .bind(role.map_or("", Role::name))
        .execute(&mut *self.transaction)
        .await?;
        Ok(())
    }

    /// False if the workspace knows that login already.
    pub(crate) async fn join(&mut self, workspace: &Workspace, member: &Member) -> Result<bool> {
        let insert = sqlx::query(
            "INSERT INTO members (workspace_id, login, person_id, role) VALUES ($1, $2, $3, $4) ON CONFLICT DO NOTHING",
        );
        let insert =
            insert.bind(&workspace.0).bind(&member.login).bind(member.person.cast_signed());
        Ok(insert.bind(member.role.name()).execute(&mut *self.transaction).await?.rows_affected()
            == 1)
    }
}
