//! Who may do what.

use super::Records;
use super::job::Job;
use crate::base::User;
use crate::config::Partition;
use crate::config::accounts::AdminLevel;

/// Each may do all that those before it may.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Role {
    Stranger,
    /// Of the job in question.
    Owner,
    /// Of the account in question, or of one above it.
    Coordinator,
    Operator,
    Administrator,
}

impl Records {
    /// What a user is to the whole cluster.
    pub fn role(&self, user: &User) -> Role {
        if user.owns_cluster || user.uid == 0 {
            return Role::Administrator;
        }
        let own = self
            .accounts
            .associations
            .iter()
            .filter(|it| it.user == user.name);
        let levels = own
            .filter_map(|it| it.admin_level)
            .map(|level| match level {
                AdminLevel::Operator => Role::Operator,
                AdminLevel::Administrator => Role::Administrator,
            });
        levels.max().unwrap_or(Role::Stranger)
    }

    pub fn coordinates(&self, user: &User, account: &str) -> bool {
        self.accounts
            .lineage(account)
            .any(|it| it.coordinators.contains(&user.name))
    }

    /// What a user is to one job, given their [`Records::role`].
    pub fn role_over(&self, user: &User, role: Role, job: &Job) -> Role {
        if role >= Role::Operator {
            role
        } else if self.coordinates(user, &job.terms.account) {
            Role::Coordinator
        } else if job.spec.user.uid == user.uid {
            Role::Owner
        } else {
            Role::Stranger
        }
    }

    /// `AllowGroups`. An operator is no exception to it.
    pub fn is_in_groups_of(&self, user: &User, partition: &Partition) -> bool {
        let groups = &partition.allow_groups;
        groups.is_empty()
            || user.uid == 0
            || groups
                .iter()
                .any(|group| self.config.users.is_member(user, group))
    }
}
