//! `scontrol update JobId=`.

use std::sync::Arc;
use std::time::Duration;

use super::Slurmctld;
use super::admin::not_emulated;
use crate::base::units::{Limit, parse_megabytes};
use crate::base::{Errno, JobId, SlurmError};
use crate::config::Memory;
use crate::protocol::Changes;
use crate::records::{JobState, Reason, Terms};

/// What cannot change once a job has started.
const UNTIL_STARTED: &str = "Account CPUsPerTask Contiguous CoreSpec Dependency EligibleTime ExcNodeList Features Gres \
    MinCPUsNode MinMemoryCPU MinMemoryNode MinTmpDiskNode NumCPUs NumTasks OverSubscribe Partition QOS ReqNodeList \
    ReservationName StartTime StdOut WorkDir";
/// What Slurm changes for a running job too, and dryrack for a pending one alone.
const EMULATED_UNTIL_STARTED: [&str; 2] = ["Licenses", "NumNodes"];

fn number<T: std::str::FromStr>(value: &str) -> Result<T, SlurmError> {
    value.parse().map_err(|_| Errno::InvalidArgument.into())
}

/// A limit, or `+N` or `-N` from the present one.
fn changed_limit(present: Limit, value: &str) -> Option<Limit> {
    let read = |text: &str| Limit::parse(text).map(Limit::whole_minutes);
    match value.split_at_checked(1) {
        Some(("+", more)) => Some(Limit::Finite(present.finite()? + read(more)?.finite()?)),
        Some(("-", less)) if value != "-1" => present
            .finite()?
            .checked_sub(read(less)?.finite()?)
            .map(Limit::Finite),
        _ => read(value).map(|limit| {
            if limit == Limit::Finite(Duration::ZERO) {
                Limit::Unlimited
            } else {
                limit
            }
        }),
    }
}

impl Slurmctld<'_> {
    pub(super) fn update_job(&mut self, id: JobId, changes: &Changes) -> Result<(), SlurmError> {
        let job = &self.records.jobs[id];
        let (is_pending, spec, old_nice) = (
            job.state == JobState::Pending,
            job.spec.clone(),
            job.terms.nice,
        );
        for (key, _) in changes.iter().filter(|_| !is_pending) {
            if UNTIL_STARTED.split(' ').any(|fixed| fixed == key) {
                return Err(Errno::JobNotPending.into());
            } else if EMULATED_UNTIL_STARTED.contains(&key.as_str()) {
                return Err(not_emulated(&format!("Changing {key} after the start")));
            }
        }
        let mut terms = Terms::clone(&job.terms);
        let mut others = Vec::new();
        for (key, value) in changes {
            if !self.change_terms(&mut terms, id, key, value)? {
                others.push((key, value));
            }
        }
        if is_pending {
            self.check_reservation(&terms, &spec.user.name)?;
            self.classify(&mut terms)?;
            if terms.partitions != self.records.jobs[id].terms.partitions {
                self.check_partitions(&terms, &spec.user.name)?;
            }
        }
        others
            .into_iter()
            .try_for_each(|(key, value)| self.change_record(id, key, value))?;
        self.replace_terms(id, terms);
        let job = &mut self.records.jobs[id];
        if job.priority != 0 && !job.priority_is_fixed {
            job.priority = (i64::from(job.priority) + old_nice - job.terms.nice)
                .clamp(1, (u32::MAX - 2).into()) as u32;
        }
        self.refresh_priority(id);
        self.watch_dependencies(id);
        self.consider(id);
        Ok(())
    }

    fn replace_terms(&mut self, id: JobId, terms: Terms) {
        let job = &self.records.jobs[id];
        let (tasks, is_running) = (
            i64::from(self.tasks_of(job)),
            job.state == JobState::Running,
        );
        let limit = match job.state {
            JobState::Pending => self.time_limit_in(&terms, &job.spec.user.name, 0),
            _ => terms
                .time_limit
                .filter(|_| terms.time_limit != job.terms.time_limit)
                .unwrap_or(job.time_limit),
        };
        self.count_submitted(id, -tasks);
        if is_running {
            self.stop_clock(id);
        }
        (
            self.records.jobs[id].terms,
            self.records.jobs[id].time_limit,
        ) = (Arc::new(terms), limit);
        if is_running {
            self.start_clock(id);
        }
        self.count_submitted(id, tasks);
    }

    /// False if the key is not one of the terms.
    fn change_terms(
        &self,
        terms: &mut Terms,
        id: JobId,
        key: &str,
        value: &str,
    ) -> Result<bool, SlurmError> {
        let job = &self.records.jobs[id];
        let (user, text) = (
            &job.spec.user.name,
            Some(value.to_owned()).filter(|value| !value.is_empty()),
        );
        let megabytes = || parse_megabytes(value).ok_or(Errno::InvalidArgument);
        let count = || {
            number::<u32>(value).and_then(|count| {
                Some(count)
                    .filter(|count| *count > 0)
                    .ok_or(Errno::InvalidArgument.into())
            })
        };
        match key {
            "JobName" => terms.name = value.into(),
            "Comment" => terms.comment = text,
            "Partition" => terms.partitions = self.partitions_named(Some(value), None)?,
            "Account" => terms.account = self.account_of(user, text.as_deref())?,
            "QOS" => terms.qos = self.qos_of(user, &terms.account, text.as_deref())?,
            "ReservationName" => terms.reservation = text,
            "Features" => terms.constraint = text,
            "Licenses" => terms.licenses = self.licenses_named(value)?,
            "TimeLimit" => {
                terms.time_limit =
                    Some(changed_limit(job.time_limit, value).ok_or(Errno::InvalidArgument)?)
            }
            "EndTime" => {
                let start = job
                    .start
                    .filter(|_| job.state.is_active())
                    .ok_or(Errno::JobNotRunning)?;
                let end = self
                    .records
                    .calendar
                    .parse(value, self.now, false)
                    .filter(|end| *end >= self.now);
                let seconds = end
                    .ok_or(Errno::InvalidTimeLimit)?
                    .secs_since(start + job.suspended);
                terms.time_limit = Some(Limit::Finite(Duration::from_secs(
                    seconds.max(60) / 60 * 60,
                )));
            }
            "TimeMin" => {
                terms.time_min = Limit::parse(value)
                    .ok_or(Errno::InvalidArgument)?
                    .whole_minutes()
                    .finite()
            }
            "Nice" => terms.nice = number::<i32>(value)?.into(),
            "Requeue" => terms.requeue = number::<u8>(value)? != 0,
            "ReqNodeList" => terms.shape.nodelist = text,
            "ExcNodeList" => terms.shape.exclude = text,
            "NumTasks" | "NumCPUs" => terms.shape.tasks = Some(count()?),
            "CPUsPerTask" => terms.shape.cpus_per_task = Some(count()?),
            "MinCPUsNode" => terms.shape.min_cpus_per_node = Some(count()?),
            "MinMemoryNode" => terms.shape.memory = Some(Memory::PerNode(megabytes()?)),
            "MinMemoryCPU" => terms.shape.memory = Some(Memory::PerCpu(megabytes()?)),
            "NumNodes" => {
                let (least, most) = value.split_once('-').unwrap_or((value, value));
                let nodes = (number(least)?, number(most)?);
                terms.shape.nodes = Some(
                    Some(nodes)
                        .filter(|(least, most)| (1..=*most).contains(least))
                        .ok_or(Errno::InvalidArgument)?,
                );
            }
            _ => return Ok(false),
        }
        Ok(true)
    }

    fn change_record(&mut self, id: JobId, key: &str, value: &str) -> Result<(), SlurmError> {
        match key {
            "StartTime" | "EligibleTime" => {
                let begin = self
                    .records
                    .calendar
                    .parse(value, self.now, false)
                    .ok_or(Errno::InvalidArgument)?;
                self.forget_begin(id);
                (self.records.jobs[id].begin, self.records.jobs[id].eligible) =
                    (Some(begin.max(self.now)), None);
            }
            "Dependency" => {
                self.records.jobs[id].dependencies = self.read_dependencies(value, Some(id))?
            }
            "Priority" => match number(value)? {
                0 => self.hold(id, Reason::JobHeldAdmin),
                fixed => {
                    (
                        self.records.jobs[id].priority,
                        self.records.jobs[id].priority_is_fixed,
                    ) = (fixed, true)
                }
            },
            "ArrayTaskThrottle" => {
                let throttle = Some(number(value)?).filter(|most| *most > 0);
                self.array_of(id).ok_or(Errno::InvalidArray)?.throttle = throttle;
            }
            other => return Err(not_emulated(&format!("Changing {other}"))),
        }
        Ok(())
    }
}
