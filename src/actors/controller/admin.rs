//! What `scontrol` and `sacctmgr` change, other than the fields of a job.

use super::Slurmctld;
use super::ending::Outcome;
use super::passes::LONGEST_LOOK;
use crate::base::{Errno, JobId, NodeId, SlurmError, User};
use crate::config::Partition;
use crate::protocol::event::JobEvent;
use crate::protocol::{Admin, Answer, Cause, Changes, JobAction, NodeAction, Reply};
use crate::records::{JobRef, JobState, Reason};
use crate::release::rules;

pub(super) fn not_emulated(what: &str) -> SlurmError {
    SlurmError::not_emulated(what)
}

impl Slurmctld<'_> {
    pub(super) fn on_admin(&mut self, user: &User, admin: Admin) -> Answer {
        match admin {
            Admin::Job(job, action) => self.act_on_jobs(&job, &action)?,
            Admin::Nodes {
                nodes,
                state,
                reason,
                changes,
            } => self.update_nodes(&nodes, state, reason.as_deref(), &changes, user)?,
            Admin::CreatePartition(name, changes) => self.put_partition(name, &changes, true)?,
            Admin::UpdatePartition(name, changes) => self.put_partition(name, &changes, false)?,
            Admin::DeletePartition(name) => self.delete_partition(&name)?,
            Admin::CreateReservation(reservation) => self.put_reservation(reservation, false)?,
            Admin::UpdateReservation(reservation) => self.put_reservation(reservation, true)?,
            Admin::DeleteReservation(name) => self.delete_reservation(&name)?,
            Admin::Accounts(words) => {
                let notes = self.records.accounts.apply(&words)?;
                self.reconsider_all();
                return Ok(Reply::Text(notes));
            }
            Admin::SetDebug(level) => self.set_debug(level, &[]),
            Admin::SetDebugFlags(changes) => {
                self.set_debug(self.records.debug_level.clone(), &changes)
            }
        }
        Ok(Reply::Done)
    }

    /// Each change is `+flag` or `-flag`.
    fn set_debug(&mut self, level: String, changes: &[String]) {
        let flags = &mut self.records.debug_flags;
        for change in changes {
            let flag = change.trim_start_matches(['+', '-']);
            flags.retain(|set| !set.eq_ignore_ascii_case(flag));
            flags.extend((!change.starts_with('-')).then(|| flag.to_owned()));
        }
        self.records.debug_level.clone_from(&level);
        self.emit(JobEvent::DebugChanged {
            level,
            flags: self.records.debug_flags.clone(),
        });
    }

    fn act_on_jobs(&mut self, wanted: &JobRef, action: &JobAction) -> Result<(), SlurmError> {
        let results: Vec<_> = self
            .records_of(wanted)?
            .into_iter()
            .map(|id| self.act_on_job(id, action))
            .collect();
        self.schedule_now();
        results.into_iter().reduce(Result::or).unwrap_or(Ok(()))
    }

    fn act_on_job(&mut self, id: JobId, action: &JobAction) -> Result<(), SlurmError> {
        match action {
            JobAction::Requeue { hold } => return self.requeue_by_hand(id, *hold),
            JobAction::Suspend => return self.set_suspended_by_hand(id, true),
            JobAction::Resume => return self.set_suspended_by_hand(id, false),
            _ if self.records.jobs[id].state.has_ended() => return Err(Errno::JobFinished.into()),
            JobAction::Hold { as_user: true } => self.hold(id, Reason::JobHeldUser),
            JobAction::Hold { as_user: false } => self.hold(id, Reason::JobHeldAdmin),
            JobAction::Release => self.release_hold(id),
            JobAction::Update(changes) => return self.update_job(id, changes),
        }
        Ok(())
    }

    pub(super) fn hold(&mut self, id: JobId, reason: Reason) {
        let job = &mut self.records.jobs[id];
        job.priority = 0;
        if job.state == JobState::Pending {
            (job.start, job.eligible, job.planned_nodes) = (None, None, Vec::new());
        } else {
            job.reason = reason.clone();
        }
        self.state.queue.remove(id);
        self.set_reason(id, reason);
    }

    fn release_hold(&mut self, id: JobId) {
        if self.records.jobs[id].priority == 0 {
            self.records.jobs[id].priority_is_fixed = false;
            self.records.jobs[id].priority = self.fresh_priority(&self.records.jobs[id].clone());
            self.set_reason(id, Reason::None);
            self.records.jobs[id].reason = Reason::None;
            self.consider(id);
        }
    }

    fn requeue_by_hand(&mut self, id: JobId, hold: bool) -> Result<(), SlurmError> {
        let job = &self.records.jobs[id];
        let reason = if hold {
            Reason::RequeuedHeld
        } else {
            Reason::None
        };
        match job.state {
            _ if !job.is_batch() => {
                return Err(Errno::BatchOnly.into());
            }
            _ if !job.terms.requeue => {
                return Err(Errno::Disabled.into());
            }
            JobState::Pending if hold => self.hold(id, reason),
            JobState::Pending => return Err(Errno::JobPending.into()),
            JobState::Running | JobState::Suspended => {
                self.end_job(
                    id,
                    Outcome {
                        reason,
                        requeue: true,
                        ..Outcome::new(JobState::Requeued, Cause::Requeued)
                    },
                );
            }
            _ => self.revive(id, reason),
        }
        Ok(())
    }

    /// Requeues a job that had ended.
    fn revive(&mut self, id: JobId, reason: Reason) {
        let job = &self.records.jobs[id];
        let (tasks, is_over, run) = (self.tasks_of(job), !job.is_completing(), job.run_id());
        self.emit(JobEvent::Revived {
            run,
            tasks,
            state: job.state,
        });
        self.count_submitted(id, tasks.into());
        if self.has(rules::REQUEUE_RELABELS_ENDED_RUN) {
            self.records.jobs[id].state = JobState::Requeued;
        }
        let last_reason = self.records.jobs[id].reason.clone();
        self.requeue(id, reason);
        if self.records.jobs[id].priority != 0 {
            // It keeps the reason of its end until a scheduler has looked at it.
            self.records.jobs[id].reason = last_reason;
            self.look_again_at(self.now + LONGEST_LOOK, id);
        }
        if is_over {
            self.array_of(id)
                .into_iter()
                .for_each(|array| array.unfinished += tasks);
            (self.records.jobs[id].run, self.records.jobs[id].steps) = (None, Vec::new());
        }
    }

    fn update_nodes(
        &mut self,
        nodes: &[NodeId],
        action: Option<NodeAction>,
        reason: Option<&str>,
        changes: &Changes,
        user: &User,
    ) -> Result<(), SlurmError> {
        let mut result = Ok(());
        for &node in nodes {
            let record = &mut self.records.nodes[node.index()];
            for (key, value) in changes {
                match key.as_str() {
                    "Weight" => {
                        record.weight = value.parse().map_err(|_| Errno::InvalidArgument)?
                    }
                    "AvailableFeatures" | "ActiveFeatures" => {
                        record.features = value
                            .split(',')
                            .filter(|feature| !feature.is_empty())
                            .map(String::from)
                            .collect();
                    }
                    other => return Err(not_emulated(other)),
                }
            }
            let out_of_service = record.down || record.drain || record.future;
            match action {
                Some(NodeAction::Drain) => {
                    self.drain_node(node, reason.unwrap_or_default(), Some(user))
                }
                Some(NodeAction::Down) => {
                    self.set_node_down(node, reason.unwrap_or_default(), Some(user))
                }
                Some(NodeAction::Undrain) if record.down => record.drain = false,
                Some(NodeAction::Resume | NodeAction::Undrain | NodeAction::Idle)
                    if out_of_service =>
                {
                    self.resume_node(node, Some(user))
                }
                Some(NodeAction::Idle | NodeAction::Undrain) => {}
                Some(_) if self.has(rules::NODE_TRANSITION_ERROR) => {
                    result = Err(Errno::InvalidNodeStateTransition.into())
                }
                Some(_) => result = Err(Errno::InvalidNodeState.into()),
                None => reason
                    .into_iter()
                    .for_each(|reason| self.set_node_reason(node, reason, Some(user))),
            }
        }
        if !changes.is_empty() {
            self.cluster_changed();
        }
        result
    }

    fn put_partition(
        &mut self,
        name: String,
        changes: &Changes,
        create: bool,
    ) -> Result<(), SlurmError> {
        let place = self.records.partition_index(&name);
        let mut partition = match (place, create) {
            (Some(place), false) => self.records.partitions[place].clone(),
            (None, true) => Partition::named(&name),
            _ => return Err(Errno::InvalidPartitionName.into()),
        };
        for (key, value) in changes {
            if key.eq_ignore_ascii_case("Nodes") {
                let nodes = if value.is_empty() {
                    Some(Vec::new())
                } else {
                    self.records.config.resolve(value)
                };
                partition.nodes = nodes.ok_or(Errno::InvalidNodeName)?;
                partition.nodes.sort_unstable();
                partition.nodes.dedup();
            } else {
                partition
                    .set(key, value)
                    .map_err(|error| SlurmError::new(error.cause))?;
            }
        }
        if partition.default {
            self.records
                .partitions
                .iter_mut()
                .for_each(|other| other.default = false);
        }
        match place {
            Some(place) => self.records.partitions[place] = partition,
            None => self.records.partitions.push(partition),
        }
        self.cluster_changed();
        Ok(())
    }

    /// Jobs and accounting know partitions by their place, so only the last can go, and only if no job ever named it.
    fn delete_partition(&mut self, name: &str) -> Result<(), SlurmError> {
        let place = self
            .records
            .partition_index(name)
            .ok_or(Errno::InvalidPartitionName)?;
        let named = self
            .records
            .jobs
            .select(|job| job.terms.partitions.contains(&place));
        if named.iter().any(|job| !job.state.has_ended()) {
            return Err(Errno::PartitionInUse.into());
        }
        let in_history = self
            .records
            .history
            .iter()
            .flatten()
            .any(|(_, job)| job.terms.partitions.contains(&place));
        if place + 1 != self.records.partitions.len() || !named.is_empty() || in_history {
            return Err(not_emulated(
                "Deleting a partition that has had jobs, or is not the last,",
            ));
        }
        self.records.partitions.pop();
        self.cluster_changed();
        Ok(())
    }

    fn cluster_changed(&mut self) {
        self.state.pool.rebuild(self.records);
        self.reconsider_all();
    }
}
