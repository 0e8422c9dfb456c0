//! What the controller shows to a user who is no operator.

use super::Snapshot;
use crate::base::User;
use crate::config::Partition;
use crate::config::accounts::Branch;
use crate::records::{Job, Reservation, Role};

impl<'a> Snapshot<'a> {
    /// The cluster as that user sees it. Without this, everything is shown.
    pub fn seen_by(mut self, user: &'a User) -> Self {
        if self.records.role(user) < Role::Operator {
            self.plain_user = Some(user);
        }
        self
    }

    pub(super) fn shows_job(&self, job: &Job) -> bool {
        match self.plain_user {
            Some(user) if self.config.settings.private.jobs => {
                self.records.role_over(user, Role::Stranger, job) != Role::Stranger
            }
            _ => true,
        }
    }

    pub(super) fn shows_usage(&self, branch: &Branch) -> bool {
        match self.plain_user {
            Some(user) if self.config.settings.private.usage => {
                branch.user.is_some_and(|own| own.user == user.name)
                    || self.records.coordinates(user, &branch.account.name)
            }
            _ => true,
        }
    }

    pub(super) fn shows_reservation(&self, reservation: &Reservation) -> bool {
        let Some(user) = self.plain_user else {
            return true;
        };
        let own = self
            .records
            .accounts
            .associations
            .iter()
            .filter(|it| it.user == user.name);
        // A user without an association is still admitted where only users or groups are listed.
        let mut accounts = own.map(|it| it.account.as_str()).chain([""]);
        !self.config.settings.private.reservations
            || accounts.any(|account| reservation.admits(user, account, self.config))
    }

    /// Whether a partition is listed without `--all`.
    pub(super) fn lists_partition(&self, partition: &Partition) -> bool {
        self.plain_user
            .is_none_or(|user| !partition.hidden && self.records.is_in_groups_of(user, partition))
    }
}
