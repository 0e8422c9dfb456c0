//! A job's arrival.

use std::sync::Arc;

use super::Slurmctld;
use super::attempt::Closed;
use crate::base::{Errno, JobId, SlurmError, Time};
use crate::protocol::event::JobEvent;
use crate::protocol::{Answer, Reply, Submission};
use crate::records::{Array, ArrayPlace, ClientId, Job, Reason, Scheduler};
use crate::release::rules;
use crate::schedule::{Base, Scope};

impl Slurmctld<'_> {
    pub(super) fn on_submit(&mut self, client: Option<ClientId>, submission: Submission) -> Answer {
        let (job, array) = self.admit(&submission).inspect_err(|error| {
            self.emit(JobEvent::Refused {
                spec: submission.spec.clone(),
                error: error.clone(),
            });
        })?;
        if submission.spec.options.test_only {
            return self.predict(&job);
        }
        let (id, is_batch) = (job.id, job.is_batch());
        self.register(
            Job {
                client: client.filter(|_| !is_batch),
                ..job
            },
            array,
        );
        if is_batch {
            self.schedule_after_submission();
        } else {
            self.try_on_arrival(id);
        }
        Ok(Reply::Submitted {
            job: id,
            pending: self
                .records
                .jobs
                .get(id)
                .is_some_and(|job| job.run.is_none()),
        })
    }

    fn admit(
        &mut self,
        Submission {
            spec,
            work,
            time_limit,
        }: &Submission,
    ) -> Result<(Job, Option<Array>), SlurmError> {
        let (options, user) = (&spec.options, spec.user.name.as_str());
        let array = options
            .array
            .as_deref()
            .map(|text| self.read_array(text))
            .transpose()?;
        let tasks = array.as_ref().map_or(1, |array| array.unfinished);
        if self.records.jobs.len() + self.state.unlisted + tasks as usize
            > self.settings.max_job_count as usize
        {
            return Err(Errno::Again.with_detail(format!(
                "MaxJobCount ({}) is reached",
                self.settings.max_job_count
            )));
        }
        let mut terms = self.terms_of(spec, work.is_some())?;
        if time_limit.is_some() && terms.time_limit != *time_limit {
            Arc::make_mut(&mut terms).time_limit = *time_limit;
        }
        self.check_partitions(&terms, user)?;
        self.check_policy(&terms, user, tasks)?;
        let date = |text: &Option<String>| {
            self.records
                .calendar
                .parse(text.as_deref()?, self.now, false)
        };
        let (begin, deadline) = (date(&options.begin), date(&options.deadline));
        let is_hopeless =
            |deadline| begin.unwrap_or(self.now).secs() > terms.latest_start(deadline).secs();
        let is_past = deadline
            .is_some_and(|deadline| deadline.secs() < self.now.secs() || deadline == Time::ZERO);
        if is_past
            || (deadline.is_some_and(is_hopeless) && self.has(rules::HOPELESS_DEADLINE_REFUSED))
        {
            return Err(Errno::InvalidTimeLimit.into());
        }
        // From here on a refusal uses up an id, as in Slurm.
        let id = self.next_id();
        self.check_reservation(&terms, user)?;
        let dependencies = options
            .dependency
            .as_deref()
            .map(|text| self.read_dependencies(text, None))
            .transpose()?;
        if !options.hold {
            self.check_shape(&terms, user)?;
            self.check_reserved_room(&terms)?;
        }
        let job = Job {
            work: *work,
            array: array.as_ref().map(|_| ArrayPlace { id, index: None }),
            time_limit: self.time_limit_in(&terms, user, 0),
            dependencies: dependencies.unwrap_or_default(),
            begin,
            deadline,
            ..Job::new(id, spec.clone(), terms, self.now)
        };
        Ok((job, array))
    }

    pub(super) fn next_id(&mut self) -> JobId {
        self.state.next_id += 1;
        JobId(self.state.next_id - 1)
    }

    fn register(&mut self, mut job: Job, array: Option<Array>) {
        let (id, tasks) = (job.id, array.as_ref().map_or(1, |array| array.unfinished));
        match job.spec.options.priority {
            _ if job.spec.options.hold => job.reason = Reason::JobHeldUser,
            Some(0) => job.reason = Reason::JobHeldUser,
            Some(fixed) => (job.priority, job.priority_is_fixed) = (fixed, true),
            None => job.priority = self.fresh_priority(&job),
        }
        self.emit(JobEvent::Submitted {
            job: id,
            spec: job.spec.clone(),
            priority: job.priority,
            array: array.is_some(),
            tasks,
        });
        if job.priority == 0 {
            self.emit(JobEvent::Held {
                job: id,
                reason: job.reason.clone(),
            });
        }
        self.records.counters.submitted += u64::from(tasks);
        self.records.arrays.extend(array.map(|array| (id, array)));
        self.records.jobs.insert(Box::new(job));
        self.count_submitted(id, tasks.into());
        self.watch_dependencies(id);
        self.consider(id);
    }

    /// `srun` and `salloc` start at once if nothing is ahead of them.
    fn try_on_arrival(&mut self, id: JobId) {
        for entry in self.state.queue.entries_of(id).to_vec() {
            if !self.state.queue.is_first_in_its_partition(&entry) {
                let reason = self.unavailable_nodes(&entry).unwrap_or(Reason::Priority);
                self.set_reason(id, reason);
                continue;
            }
            match self.attempt(&entry, &Closed::default(), Scheduler::Submit) {
                Ok(()) => return,
                Err(reason) => self.set_reason(id, reason),
            }
        }
        self.schedule_after_submission();
    }

    /// `--test-only`.
    fn predict(&mut self, job: &Job) -> Answer {
        let mut planner = self.planner();
        let mut start_in = |slot: usize| {
            let candidate = self.candidate(job, slot);
            let (time, nodes) = planner.earliest(
                candidate,
                &mut self.state.pool,
                &self.state.ends,
                self.records,
            )?;
            Some((time.max(job.begin.unwrap_or(time)), slot, nodes))
        };
        let best = (0..job.terms.partitions.len())
            .filter_map(&mut start_in)
            .min();
        let (time, slot, nodes) = best.ok_or(Errno::RequestedNodeConfigUnavailable)?;
        let only = nodes.iter().copied().collect();
        let placement = self.state.pool.place(
            job.terms.classes[slot],
            &Scope {
                only: Some(&only),
                ..Scope::of(Base::Configured)
            },
        );
        let cpus = placement.map_or(job.demand().min_cpus, |placement| {
            placement.shares.iter().map(|share| share.cpus).sum()
        });
        let partition = self.records.partitions[job.terms.partitions[slot]]
            .name
            .clone();
        Ok(Reply::WouldStart {
            job: job.id,
            time,
            cpus,
            nodes,
            partition,
        })
    }
}
