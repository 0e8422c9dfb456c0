//! A trace as it is replayed: it submits the jobs, and keeps track of what became of each record.

use std::cell::RefCell;
use std::collections::BTreeMap;
use std::rc::Rc;
use std::task::Waker;
use std::time::Duration;

use indexmap::IndexMap;
use itertools::Itertools;
use rustc_hash::FxHashMap;

use super::options::{Change, Lacking};
use super::plan::Plan;
use super::{Course, Trace, TraceJob};
use crate::base::{Doubt, Exit, InputError, JobId, Time};
use crate::config::Config;
use crate::engine::{Engine, Link};
use crate::protocol::Message;
use crate::protocol::event::{Ending, Event, JobEvent};
use crate::records::JobState;
use crate::workload::feed::Feed;
use crate::workload::spec;

/// With more of its jobs left out or changed than this, a replay says little about the trace.
const TOLERATED_PERCENT: u64 = 1;
/// How many names, and how many causes of refusal, are spelt out.
const SHOWN: usize = 5;

/// A handle on one replay.
#[derive(Clone)]
pub struct Replay(Rc<Shared>);

struct Shared {
    trace: Trace,
    plans: Vec<Plan>,
    steps: u32,
    /// The jobs that are submitted only once another has ended, by that one's index in the trace.
    followers: FxHashMap<usize, Vec<usize>>,
    /// Whether a QOS can make a difference on this cluster.
    heeds_qos: bool,
    progress: RefCell<Progress>,
}

#[derive(Default)]
struct Progress {
    /// The index in the trace of each job that the controller has accepted.
    accepted: FxHashMap<JobId, u32>,
    /// How many jobs have ended or were refused.
    settled: u64,
    /// The jobs that once ran and are now refused, by Slurm's error: how many, and the first.
    refused: IndexMap<String, (u64, usize)>,
    /// How many jobs ended in the first state in place of the second, which was recorded.
    stand_ins: BTreeMap<(JobState, JobState), u64>,
}

/// What the trace says of a job that has ended in the replay.
pub struct Original {
    pub id: Option<String>,
    pub name: Option<String>,
    pub state: JobState,
    pub exit: Exit,
}

impl Replay {
    /// Each job is to share its run time among `steps` steps.
    pub fn new(trace: Trace, config: &Config, steps: u32) -> Result<Self, InputError> {
        let enforce = &config.settings.enforce;
        Ok(Self(Rc::new(Shared {
            plans: Plan::all(&trace, config)?,
            followers: followers(&trace.jobs),
            heeds_qos: enforce.qos || enforce.limits,
            trace,
            steps,
            progress: RefCell::default(),
        })))
    }

    /// Submits each job at its time. The engine's driver must be a `WorkDriver`.
    pub fn start(&self, engine: &mut Engine) {
        let replay = self.clone();
        let link = engine.link().clone();
        engine.observe(move |_: Time, event: &Event| {
            if let Event::Job(JobEvent::Ended(ending)) = event
                && !ending.requeued
            {
                replay.on_end(ending, &link);
            }
        });
        let mut is_follower = vec![false; self.0.trace.jobs.len()];
        for &index in self.0.followers.values().flatten() {
            is_follower[index] = true;
        }
        let leaders = (0..is_follower.len()).filter(move |&index| !is_follower[index]);
        self.submit(leaders, Time::ZERO, engine.link());
    }

    /// Submits jobs in this order, each at its own time but not before `earliest`.
    fn submit(&self, indices: impl Iterator<Item = usize> + 'static, earliest: Time, link: &Link) {
        let replay = self.clone();
        let own_link = link.clone();
        link.spawn(async move {
            let mut feed = Feed::new(&own_link);
            let Shared { trace, plans, .. } = &*replay.0;
            for index in indices {
                let job = &trace.jobs[index];
                let submission = plans[job.request as usize].submission(job, replay.0.steps);
                let uid = submission.spec.user.uid;
                let due = Time::from_secs(job.submit).max(earliest);
                match feed.submit_at(due, submission).await {
                    Ok(Some(id)) => replay.on_accepted(index, id, uid, &own_link),
                    Ok(None) => {}
                    Err(error) => replay.on_refused(index, error.to_string(), &own_link),
                }
            }
        });
    }

    fn on_accepted(&self, index: usize, id: JobId, uid: u32, link: &Link) {
        let mut progress = self.0.progress.borrow_mut();
        progress.accepted.insert(id, index as u32);
        if let Course::Waited(seconds) = self.0.trace.jobs[index].course {
            let waited = Duration::from_secs(seconds.into());
            link.send_after(waited, spec::cancellation(id, uid));
        }
    }

    fn on_refused(&self, index: usize, error: String, link: &Link) {
        // One that never ran is no loss, and has often asked for the impossible.
        if let Course::Ran(_) = self.0.trace.jobs[index].course {
            let mut progress = self.0.progress.borrow_mut();
            progress.refused.entry(error).or_insert((0, index)).0 += 1;
        }
        self.settle(index, link);
    }

    fn on_end(&self, ending: &Ending, link: &Link) {
        let Some(index) = self.index_of(ending) else {
            return;
        };
        if let Some(recorded) = stands_for(ending, &self.0.trace.jobs[index]) {
            let stand_ins = &mut self.0.progress.borrow_mut().stand_ins;
            *stand_ins.entry((ending.state, recorded)).or_default() += 1;
        }
        self.settle(index, link);
    }

    fn settle(&self, index: usize, link: &Link) {
        self.0.progress.borrow_mut().settled += 1;
        for &follower in self.0.followers.get(&index).into_iter().flatten() {
            let predecessor = self.0.trace.jobs[follower].predecessor;
            let thinking = predecessor.map_or(0, |it| it.think_seconds);
            let earliest = link.now() + Duration::from_secs(thinking.into());
            self.submit([follower].into_iter(), earliest, link);
            // A task that an observer spawns runs only after the next timer, and there may be none.
            link.send_after(Duration::ZERO, Message::Wake(Waker::noop().clone()));
        }
    }

    fn index_of(&self, ending: &Ending) -> Option<usize> {
        let progress = self.0.progress.borrow();
        Some(*progress.accepted.get(&ending.id.job)? as usize)
    }

    pub fn original(&self, ending: &Ending) -> Option<Original> {
        let trace = &self.0.trace;
        let job = &trace.jobs[self.index_of(ending)?];
        let recorded = stands_for(ending, job);
        Some(Original {
            id: (!job.id.is_empty()).then(|| job.id.to_string()),
            name: job.name.map(|name| trace.job_names[name as usize].clone()),
            state: recorded.unwrap_or(ending.state),
            exit: recorded.map_or(ending.exit, |_| job.exit),
        })
    }

    /// Counts each job under its recorded state, where the emulated one only stood in for that.
    pub fn restate(&self, states: &mut BTreeMap<JobState, u64>) {
        for (&(emulated, recorded), &count) in &self.0.progress.borrow().stand_ins {
            *states.entry(emulated).or_default() -= count;
            *states.entry(recorded).or_default() += count;
        }
        states.retain(|_, count| *count > 0);
    }

    /// Once the run is over: a warning for each way in which it departed from the trace, and a
    /// doubt if too many jobs did.
    pub fn departures(&self) -> (Vec<String>, Vec<Doubt>) {
        let trace = &self.0.trace;
        let all = trace.job_count() + trace.unusable_count();
        let is_too_many = |count: u64| count * 100 > all * TOLERATED_PERCENT;
        let mut warnings = Vec::new();
        let mut doubts = Vec::new();
        let left_out = self.left_out(&mut warnings);
        if is_too_many(left_out) {
            doubts.push(Doubt::new(
                format!(
                    "{left_out} of {all} jobs were left out, which is over {TOLERATED_PERCENT}%"
                ),
                "the warnings give the causes: dump a period whose jobs have ended, and replay it \
                 with a --cluster that can run them",
            ));
        }
        for (kind, (count, names)) in self.changes() {
            let doubt = change_doubt(kind, count, &names);
            if is_too_many(count) && (kind != Some(Lacking::Qos) || self.0.heeds_qos) {
                doubts.push(doubt);
            } else {
                warnings.push(doubt.what);
            }
        }
        (warnings, doubts)
    }

    /// Returns how many jobs were left out, and says why.
    fn left_out(&self, warnings: &mut Vec<String>) -> u64 {
        let trace = &self.0.trace;
        let progress = self.0.progress.borrow();
        for (cause, unusable) in &trace.unusable {
            warnings.push(format!(
                "records left out for {cause}: {}, the first on line {}",
                unusable.count, unusable.first_line
            ));
        }
        for (error, &(count, first)) in progress.refused.iter().take(SHOWN) {
            let job = &trace.jobs[first];
            warnings.push(format!(
                "jobs left out because the controller refused them ({error}): {count}, the first \
                 being job {} (`{}`)",
                job.id.escape_debug(),
                self.0.plans[job.request as usize].submit_line()
            ));
        }
        let unsettled = trace.job_count() - progress.settled;
        if unsettled > 0 {
            warnings.push(format!(
                "jobs left out because they could never start: {unsettled}"
            ));
        }
        let refused: u64 = progress.refused.values().map(|(count, _)| count).sum();
        trace.unusable_count() + refused + unsettled
    }

    /// For each kind of thing that the cluster lacks, and under `None` for guesses: how many jobs
    /// that once ran are changed, and the names.
    fn changes(&self) -> BTreeMap<Option<Lacking>, (u64, Vec<&str>)> {
        let mut jobs_by_plan = vec![0; self.0.plans.len()];
        for job in &self.0.trace.jobs {
            jobs_by_plan[job.request as usize] += u64::from(matches!(job.course, Course::Ran(_)));
        }
        let mut changes: BTreeMap<_, (u64, Vec<&str>)> = BTreeMap::new();
        for (plan, jobs) in self.0.plans.iter().zip(jobs_by_plan) {
            let mut counted = Vec::new();
            for change in &plan.changes {
                let (kind, name) = match change {
                    Change::Lacks(kind, name) => (Some(*kind), Some(name.as_str())),
                    Change::Guessed => (None, None),
                };
                let (count, names) = changes.entry(kind).or_default();
                names.extend(name);
                if !counted.contains(&kind) {
                    counted.push(kind);
                    *count += jobs;
                }
            }
        }
        changes.retain(|_, (count, _)| *count > 0);
        changes
    }
}

fn change_doubt(kind: Option<Lacking>, count: u64, names: &[&str]) -> Doubt {
    let Some(kind) = kind else {
        return Doubt::new(
            format!(
                "jobs whose memory or GPUs are a guess, because they got more nodes than they \
                 asked for: {count}"
            ),
            "add the column AllocTRES to the dump",
        );
    };
    let names: Vec<_> = names.iter().sorted().dedup().collect();
    let mut shown = names.iter().take(SHOWN).map(|it| it.escape_debug());
    let more = if names.len() > SHOWN { ", ..." } else { "" };
    Doubt::new(
        format!(
            "jobs that do without their {kind}, because the cluster has no {kind} {}{more}: {count}",
            shown.join(", ")
        ),
        "add it to the cluster's folder, or change or drop that column of the dump",
    )
}

/// The recorded state, if the job's end in the replay only stands in for it.
///
/// The replay cancels a job to end it on time. A job that outlived its limit without timing out
/// is killed by a cluster that cannot give it longer.
fn stands_for(ending: &Ending, job: &TraceJob) -> Option<JobState> {
    let had_limit = job.limit.is_some_and(|limit| limit.finite().is_some());
    let stands_in = match ending.state {
        JobState::Cancelled => true,
        JobState::Timeout => had_limit,
        _ => false,
    };
    if stands_in && !ending.requeued && job.state != Some(ending.state) {
        job.state
    } else {
        None
    }
}

/// A predecessor that is not an earlier job of the trace is passed over.
fn followers(jobs: &[TraceJob]) -> FxHashMap<usize, Vec<usize>> {
    let mut followers: FxHashMap<usize, Vec<usize>> = FxHashMap::default();
    if jobs.iter().all(|job| job.predecessor.is_none()) {
        return followers;
    }
    let mut earlier = FxHashMap::default();
    for (index, job) in jobs.iter().enumerate() {
        if let Some(predecessor) = job.predecessor
            && let Some(&leader) = earlier.get(&predecessor.id)
        {
            followers.entry(leader).or_default().push(index);
        }
        if let Ok(id) = job.id.parse::<u32>() {
            earlier.insert(id, index);
        }
    }
    followers
}
