//! A run's figures, folded from its events: memory follows the jobs that are running.

use std::collections::BTreeMap;
use std::sync::Arc;

use rustc_hash::FxHashMap;

use super::Summary;
use super::histogram::Histogram;
use crate::base::{RunId, StepId, Time};
use crate::engine::{Engine, Observer};
use crate::protocol::event::{Ending, Event, JobEvent, StepEvent};
use crate::records::{JobState, Records, Run, Scheduler};
use crate::workload::is_withdrawn;

/// Runs shorter than this many seconds count as this long in a slowdown.
const SLOWDOWN_THRESHOLD: f64 = 10.0;

#[derive(Default)]
pub struct Statistics {
    /// The counts that need no working out.
    counts: Summary,
    states: BTreeMap<JobState, u64>,
    ended: u64,
    waits: Histogram,
    slowdowns: Histogram,
    backfilled: u64,
    active: FxHashMap<RunId, Active>,
    busy_cpus: u64,
    cpu_seconds: f64,
    first_submit: Option<Time>,
    last_change: Time,
}

struct Active {
    run: Arc<Run>,
    cpus: u32,
    is_suspended: bool,
}

/// The time from submission to the end, over the time that it ran.
pub(super) fn bounded_slowdown(submit: Time, start: Time, end: Time) -> f64 {
    ((end - submit).as_secs_f64() / (end - start).as_secs_f64().max(SLOWDOWN_THRESHOLD)).max(1.0)
}

impl Observer for Statistics {
    fn observe(&mut self, time: Time, event: &Event) {
        match event {
            Event::Job(event) => self.on_job(time, event),
            Event::Step(StepEvent::Started(step)) => {
                self.counts.steps += u64::from(matches!(step.id, StepId::Numbered(_)))
            }
            _ => {}
        }
    }
}

impl Statistics {
    /// How many jobs have been submitted, are running and have ended.
    pub fn progress(&self) -> (u64, u64, u64) {
        (self.counts.jobs, self.active.len() as u64, self.ended)
    }

    fn on_job(&mut self, time: Time, event: &JobEvent) {
        match event {
            JobEvent::Submitted { tasks, .. } => {
                self.counts.jobs += u64::from(*tasks);
                self.first_submit.get_or_insert(time);
            }
            JobEvent::Refused { .. } => self.counts.refused += 1,
            JobEvent::TasksCancelled { tasks, .. } => self.close(JobState::Cancelled, *tasks),
            JobEvent::Started { run, .. } if is_withdrawn(run) => {}
            JobEvent::Started { run, submit, .. } => self.start(time, run, *submit),
            JobEvent::Suspended { run, .. } => {
                self.change(time, *run, |active| active.is_suspended = true)
            }
            JobEvent::Resumed { run, .. } => {
                self.change(time, *run, |active| active.is_suspended = false)
            }
            JobEvent::Shrunk { run, node } => self.change(time, *run, |active| {
                active.cpus -= active
                    .run
                    .share_on(*node)
                    .map_or(0, |share| share.cpus)
                    .min(active.cpus);
            }),
            JobEvent::Revived { state, tasks, .. } => self.reopen(*state, *tasks),
            JobEvent::Preempted { .. } => self.counts.preemptions += 1,
            JobEvent::Ended(ending) => self.end(time, ending),
            _ => {}
        }
    }

    fn start(&mut self, time: Time, run: &Arc<Run>, submit: Time) {
        self.waits.add((time - submit).as_secs_f64());
        self.backfilled += u64::from(run.scheduler == Scheduler::Backfill);
        let active = Active {
            run: run.clone(),
            cpus: run.cpus(),
            is_suspended: false,
        };
        self.account(time, 0, active.busy_cpus());
        self.active.insert(run.id, active);
    }

    fn change(&mut self, time: Time, run: RunId, change: impl FnOnce(&mut Active)) {
        let Some(active) = self.active.get_mut(&run) else {
            return;
        };
        let before = active.busy_cpus();
        change(active);
        let after = active.busy_cpus();
        self.account(time, before, after);
    }

    fn end(&mut self, time: Time, ending: &Ending) {
        if let Some(active) = self.active.remove(&ending.id) {
            self.account(time, active.busy_cpus(), 0);
            self.slowdowns
                .add(bounded_slowdown(ending.submit, active.run.start, time));
        }
        if ending.requeued {
            self.counts.requeues += 1;
        } else {
            self.close(ending.state, ending.tasks);
        }
    }

    fn close(&mut self, state: JobState, jobs: u32) {
        *self.states.entry(state).or_default() += u64::from(jobs);
        self.ended += u64::from(jobs);
    }

    fn reopen(&mut self, state: JobState, jobs: u32) {
        self.states
            .entry(state)
            .and_modify(|count| *count = count.saturating_sub(jobs.into()));
        self.states.retain(|_, count| *count > 0);
        self.ended = self.ended.saturating_sub(jobs.into());
        self.counts.requeues += 1;
    }

    fn account(&mut self, time: Time, freed: u64, taken: u64) {
        self.cpu_seconds += self.busy_cpus as f64 * (time - self.last_change).as_secs_f64();
        self.last_change = time;
        self.busy_cpus = self.busy_cpus - freed + taken;
    }

    pub fn summary(&self, engine: &Engine) -> Summary {
        let records = engine.records();
        let traffic = engine.traffic();
        let config = &records.config;
        let last = if self.active.is_empty() {
            self.last_change
        } else {
            engine.now()
        };
        let seconds = (last - self.first_submit.unwrap_or(last)).as_secs_f64();
        let cpu_seconds =
            self.cpu_seconds + self.busy_cpus as f64 * (last - self.last_change).as_secs_f64();
        let cpus: u64 = config
            .nodes
            .iter()
            .map(|node| u64::from(config.kinds[node.kind].usable_cpus()))
            .sum();
        let ratio = |part: f64, whole: f64| if whole > 0.0 { part / whole } else { 0.0 };
        Summary {
            slurm: config.release,
            seed: engine.link().seed(),
            emulated_seconds: engine.now(),
            nodes: config.nodes.len(),
            cpus,
            states: self.states_with_unfinished(&records),
            mean_wait_seconds: self.waits.mean(),
            wait_seconds: self.waits.percentiles(),
            mean_bounded_slowdown: self.slowdowns.mean(),
            bounded_slowdown: self.slowdowns.percentiles(),
            utilisation: ratio(cpu_seconds, cpus as f64 * seconds),
            jobs_per_hour: ratio(self.ended as f64 * 3600.0, seconds),
            starts: self.waits.count(),
            backfill_share: ratio(self.backfilled as f64, self.waits.count() as f64),
            messages: traffic.total,
            controller_messages: traffic.to_controller(),
            ..self.counts.clone()
        }
    }

    fn states_with_unfinished(&self, records: &Records) -> BTreeMap<JobState, u64> {
        let mut states = self.states.clone();
        for job in records.jobs.select(|job| !job.state.has_ended()) {
            let tasks = match records.arrays.get(&job.id) {
                Some(array) if job.is_pending_array() => array.pending.len().into(),
                _ => 1,
            };
            *states.entry(job.state).or_default() += tasks;
        }
        states
    }
}

impl Active {
    fn busy_cpus(&self) -> u64 {
        if self.is_suspended {
            0
        } else {
            self.cpus.into()
        }
    }
}
