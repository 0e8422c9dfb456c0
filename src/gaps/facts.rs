//! What a run has shown so far, of the things that let a setting matter.

use std::sync::Arc;
use std::time::Duration;

use strum::EnumCount;

use crate::base::{Exit, JobId, StepId, Time};
use crate::config::{Config, Fact, Gap, Measure, Trigger};
use crate::protocol::Cause;
use crate::protocol::event::{Ending, Event, JobEvent, NodeEvent, StepEvent};
use crate::protocol::fault::Kind;
use crate::records::{JobSpec, Records, Run, Step, StepSpec};

/// On an idle cluster, a job starts within `batch_sched_delay` and this.
const LATENCY: Duration = Duration::from_secs(2);
/// The commands in a row that Slurm's rate limit lets through by default.
const BURST: u64 = 30;

const HOOK_FAULTS: [Kind; 5] = [
    Kind::SlowProlog,
    Kind::FailingProlog,
    Kind::SlowEpilog,
    Kind::FailingEpilog,
    Kind::SlowControllerProlog,
];

pub struct Facts {
    seen: [bool; Fact::COUNT],
    highest: [u64; Measure::COUNT],
    /// The words that gaps look for and that no job has mentioned yet.
    unmentioned: Vec<&'static str>,
    /// Whether the event at hand has added to the three above.
    has_news: bool,
    /// A job that is eligible for longer than this has had to wait.
    patience: Duration,
    pending: u64,
    jobs_and_steps: u64,
    first_user: Option<u32>,
    first_user_of_commands: Option<u32>,
    /// The job that started last, and whether any two that started had different owners.
    last_start: Option<Arc<Run>>,
    has_several_owners: bool,
}

impl Facts {
    pub fn new(config: &Config) -> Self {
        let mut unmentioned = Vec::new();
        for trigger in config.gaps.iter().flat_map(|gap| gap.met_by) {
            if let Trigger::Mentions(words) = trigger {
                unmentioned.extend(*words);
            }
        }
        unmentioned.sort_unstable();
        unmentioned.dedup();
        Self {
            seen: [false; Fact::COUNT],
            highest: [0; Measure::COUNT],
            unmentioned,
            has_news: false,
            patience: config.settings.scheduler.batch_sched_delay + LATENCY,
            pending: 0,
            jobs_and_steps: 0,
            first_user: None,
            first_user_of_commands: None,
            last_start: None,
            has_several_owners: false,
        }
    }

    /// Whether the run has shown any of a gap's triggers.
    pub fn trigger(&self, gap: &Gap) -> bool {
        gap.met_by.iter().any(|trigger| match *trigger {
            Trigger::Seen(fact) => self.seen[fact as usize],
            Trigger::Mentions(words) => words.iter().any(|word| !self.unmentioned.contains(word)),
            Trigger::Above(measure) => self.highest[measure as usize] > gap.limit,
        })
    }

    /// Says whether the event has shown anything new.
    pub fn learn(&mut self, now: Time, event: &Event, records: &Records) -> bool {
        match event {
            Event::Job(event) => self.job_event(now, event, records),
            Event::Step(StepEvent::Started(step)) => self.step_started(step),
            Event::Step(StepEvent::Waiting { spec, .. }) => self.srun(spec),
            Event::Step(StepEvent::Refused { spec, .. }) => {
                self.srun(spec);
                self.note(Fact::Failure, true);
            }
            Event::Step(StepEvent::Ended { exit, .. }) => {
                self.note(Fact::Failure, *exit != Exit::SUCCESS)
            }
            Event::Node(NodeEvent::FaultBegan { fault, .. }) => {
                self.note(Fact::Fault, true);
                self.note(Fact::HookFault, HOOK_FAULTS.contains(&fault.kind));
            }
            _ => {}
        }
        std::mem::take(&mut self.has_news)
    }

    fn note(&mut self, fact: Fact, holds: bool) {
        if holds && !self.seen[fact as usize] {
            self.seen[fact as usize] = true;
            self.has_news = true;
        }
    }

    fn measure(&mut self, measure: Measure, amount: u64) {
        if amount > self.highest[measure as usize] {
            self.highest[measure as usize] = amount;
            self.has_news = true;
        }
    }

    fn job_event(&mut self, now: Time, event: &JobEvent, records: &Records) {
        match event {
            JobEvent::Submitted {
                job, spec, tasks, ..
            } => {
                let is_generated = records.jobs.get(*job).is_some_and(|job| job.work.is_some());
                self.requested(spec);
                if !is_generated {
                    self.typed(spec);
                }
                self.measure(Measure::JobId, job.0.into());
                self.measure(Measure::ArrayTasks, (*tasks).into());
                self.queued(*tasks);
            }
            JobEvent::Refused { spec, .. } => {
                self.requested(spec);
                self.typed(spec);
                self.note(Fact::Refusal, true);
            }
            JobEvent::Split { job, .. } => self.measure(Measure::JobId, job.0.into()),
            JobEvent::Started { run, .. } => self.started(now, run, records),
            JobEvent::Ended(ending) => self.ended(now, ending, records),
            JobEvent::TasksCancelled { tasks, .. } => self.dequeued(*tasks),
            JobEvent::Revived { tasks, .. } => self.queued(*tasks),
            JobEvent::Preempted { .. } | JobEvent::Suspended { .. } => {
                self.note(Fact::Preemption, true)
            }
            _ => {}
        }
    }

    fn requested(&mut self, spec: &JobSpec) {
        let options = &spec.options;
        let first_user = *self.first_user.get_or_insert(spec.user.uid);
        self.note(Fact::Job, true);
        self.note(Fact::SeveralUsers, spec.user.uid != first_user);
        self.note(Fact::JobWithoutTime, options.time_limit.is_none());
        self.note(
            Fact::Constraint,
            options.constraint.is_some() || options.prefer.is_some(),
        );
        self.note(Fact::Licenses, options.licenses.is_some());
        self.note(Fact::Reservation, options.reservation.is_some());
        self.note(
            Fact::OtherGres,
            options.shape.gres.iter().any(|gres| gres.name != "gpu"),
        );
        self.count_request();
    }

    /// A job that a command submitted, and that was not generated.
    fn typed(&mut self, spec: &JobSpec) {
        let first_user = *self.first_user_of_commands.get_or_insert(spec.user.uid);
        self.note(Fact::CommandsOfSeveralUsers, spec.user.uid != first_user);
        self.note(Fact::InteractiveJob, spec.script.is_none());
        self.measure(Measure::SubmitLineBytes, spec.submit_line.len() as u64);
        self.scan(&spec.submit_line);
        if let Some(script) = &spec.script {
            self.measure(Measure::ScriptBytes, script.len() as u64);
            self.scan(&String::from_utf8_lossy(script));
        }
    }

    fn count_request(&mut self) {
        self.jobs_and_steps += 1;
        self.note(Fact::Burst, self.jobs_and_steps > BURST);
    }

    /// Looks for the words that gaps name. A line such as `#SBATCH` or `#DW` is no comment.
    fn scan(&mut self, text: &str) {
        let before = self.unmentioned.len();
        for line in text
            .lines()
            .filter(|line| !line.trim_start().starts_with("# "))
        {
            for word in line.split(|c: char| !c.is_ascii_alphanumeric() && c != '_') {
                self.unmentioned.retain(|wanted| {
                    let is_prefix = wanted.ends_with('_') && word.starts_with(wanted);
                    !is_prefix && !word.eq_ignore_ascii_case(wanted)
                });
            }
        }
        self.has_news |= self.unmentioned.len() < before;
    }

    fn queued(&mut self, tasks: u32) {
        self.pending += u64::from(tasks);
        self.note(Fact::TwoPending, self.pending > 1);
    }

    fn dequeued(&mut self, tasks: u32) {
        self.pending = self.pending.saturating_sub(tasks.into());
    }

    fn started(&mut self, now: Time, run: &Arc<Run>, records: &Records) {
        self.note(Fact::Start, true);
        self.note(Fact::Program, run.work.is_none());
        self.note(Fact::SeveralNodes, run.nodes.len() > 1);
        for share in run.shares.iter() {
            self.note(Fact::Gpus, !share.held.gpus.is_empty());
            self.note(Fact::SeveralGpus, share.held.gpus.len() > 1);
        }
        self.dequeued(1);
        if let Some(last) = &self.last_start
            && (last.spec.user.uid != run.spec.user.uid || last.terms.account != run.terms.account)
        {
            self.has_several_owners = true;
            // Even with no wait, the order in the queue decides who gets which nodes.
            let queued_together =
                eligible(run.id.job, records).is_some_and(|since| since < last.start);
            self.note(Fact::CompetitionOfOwners, queued_together);
        }
        self.left_queue(now, run.id.job, records);
        self.last_start = Some(run.clone());
    }

    fn ended(&mut self, now: Time, ending: &Ending, records: &Records) {
        if ending.run.is_none() {
            self.dequeued(ending.tasks);
            self.left_queue(now, ending.id.job, records);
        }
        if ending.requeued {
            self.queued(1);
        }
        self.note(Fact::Requeue, ending.requeued);
        self.note(
            Fact::Failure,
            ending.cause != Cause::Finished || ending.exit != Exit::SUCCESS,
        );
    }

    /// A job that has waited has competed, if another is still pending or has started in the meantime.
    fn left_queue(&mut self, now: Time, job: JobId, records: &Records) {
        let Some(since) = eligible(job, records) else {
            return;
        };
        if now <= since + self.patience {
            return;
        }
        let was_passed = self
            .last_start
            .as_ref()
            .is_some_and(|last| last.start > since);
        let has_competed = was_passed || self.pending > 0;
        let has_rivals = self.has_several_owners || self.seen[Fact::SeveralUsers as usize];
        self.note(Fact::Wait, true);
        self.note(Fact::Competition, has_competed);
        self.note(Fact::CompetitionOfOwners, has_competed && has_rivals);
    }

    fn step_started(&mut self, step: &Step) {
        let (StepId::Numbered(number), Some(spec)) = (step.id, &step.spec) else {
            return;
        };
        self.measure(Measure::Steps, u64::from(number) + 1);
        if step.work.is_none() {
            self.srun(spec);
            self.count_request();
            let tasks = step.layout.as_ref().map_or(0, |layout| layout.tasks);
            self.note(Fact::SeveralTasks, tasks > 1);
        }
    }

    fn srun(&mut self, spec: &StepSpec) {
        self.note(Fact::Srun, true);
        self.note(Fact::SrunWithoutMpi, spec.options.srun.mpi.is_none());
        self.scan(&spec.submit_line);
    }
}

fn eligible(job: JobId, records: &Records) -> Option<Time> {
    records.jobs.get(job)?.eligible
}
