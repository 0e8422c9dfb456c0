//! What went wrong in a dry run, before it is asked what that rests on.

use std::collections::{BTreeMap, BTreeSet};

use itertools::Itertools;

use super::story::{End, JobStory, StepStory, Story};
use crate::base::JobId;
use crate::records::JobState;
use crate::script::{Call, Mishap, Place};
use crate::why::shortened;

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum Trouble {
    /// Slurm turned down an `srun`, `sbatch` or `salloc`, in these words.
    Refused(String),
    /// It could not start the program, or open a file for it.
    NotLaunched,
    /// A step waited for as long as its job or its `srun` lived.
    NeverStarts,
    /// A job did not end COMPLETED.
    Incomplete,
    /// The shell met one of its limits.
    GaveUp,
}

#[derive(Clone, Debug)]
pub struct Problem {
    pub trouble: Trouble,
    /// The process of the `srun` or `sbatch` that asked for the step or job.
    pub pid: u32,
    /// Where that was called. `None` for the script's own submission.
    pub place: Option<Place>,
    /// The job that it is about, or in which it happened.
    pub job: Option<JobId>,
    pub detail: String,
    /// It came after something that dryrack could not follow.
    pub is_astray: bool,
}

impl Problem {
    /// Whether two runs have the same problem.
    pub fn is_like(&self, other: &Self) -> bool {
        self.trouble == other.trouble && self.place == other.place
    }
}

/// Slurm's words as one line.
fn one_line(said: &str) -> String {
    said.lines().map(str::trim).unique().join(" / ")
}

impl Story {
    /// One for each line and kind of trouble.
    pub(super) fn problems(&self) -> Vec<Problem> {
        if let End::GaveUp(error) = &self.end {
            return vec![Problem {
                trouble: Trouble::GaveUp,
                pid: 0,
                place: None,
                job: None,
                detail: error.to_string(),
                is_astray: self.evidence.astray.is_some(),
            }];
        }
        let mut problems = self.problems_of_calls();
        self.add_problems_of_jobs(&mut problems);
        let identity = |problem: &Problem| {
            let kind = std::mem::discriminant(&problem.trouble);
            (kind, problem.place.clone())
        };
        problems.into_iter().unique_by(identity).collect()
    }

    fn problems_of_calls(&self) -> Vec<Problem> {
        let started = self.steps.iter().filter(|step| step.start.is_some());
        let submitted = self.jobs.iter().map(|job| job.spec.submit_pid);
        let granted: BTreeSet<u32> = started
            .filter_map(StepStory::pid)
            .chain(submitted)
            .collect();
        // A script may ask again until Slurm has room.
        let mut last_granted = BTreeMap::new();
        for (pid, call) in self.calls().filter(|(pid, _)| granted.contains(pid)) {
            last_granted.insert((call.run, &call.command), pid);
        }
        let is_lost = |pid: u32| {
            let call = &self.evidence.calls[&pid];
            let last = last_granted.get(&(call.run, &call.command));
            !granted.contains(&pid) && last.is_none_or(|last| *last < pid)
        };
        let mut problems = Vec::new();
        let mut hung = BTreeSet::new();
        for step in &self.steps {
            let Some(pid) = step.pid() else {
                continue;
            };
            if step.has_hung() && hung.insert(pid) && is_lost(pid) && self.has_ended(step.job) {
                problems.push(self.of_call(pid, Trouble::NeverStarts, ""));
            }
            if let Some(error) = &step.launch_error {
                problems.push(self.of_call(pid, Trouble::NotLaunched, error));
            }
        }
        for Mishap { pid, said } in &self.evidence.failed_calls {
            if !hung.contains(pid) && is_lost(*pid) {
                problems.push(self.of_call(*pid, Trouble::Refused(said.clone()), said));
            }
        }
        for Mishap { pid, said } in &self.evidence.failed_launches {
            problems.push(self.of_call(*pid, Trouble::NotLaunched, said));
        }
        problems
    }

    /// Whether the run has seen all that will become of a job.
    fn has_ended(&self, job: JobId) -> bool {
        matches!(self.end, End::Finished) || self.job(job).is_some_and(|job| job.state.has_ended())
    }

    /// The call of a process, unless it is the one that submits the script itself.
    fn own_call(&self, pid: u32) -> Option<&Call> {
        let call = self.evidence.calls.get(&pid);
        call.filter(|call| call.run.is_some())
    }

    fn of_call(&self, pid: u32, trouble: Trouble, said: &str) -> Problem {
        let call = self.own_call(pid);
        let what = match call {
            Some(call) => format!(
                "`{}` on {}",
                shortened(&call.command),
                self.line(&call.place)
            ),
            None => "the script".into(),
        };
        let said = one_line(said);
        let detail = match trouble {
            Trouble::NeverStarts => format!("{what} never starts"),
            Trouble::NotLaunched => format!("{what} cannot be started: {said}"),
            _ => format!("{what} is refused: {said}"),
        };
        Problem {
            trouble,
            pid,
            place: call.map(|call| call.place.clone()),
            job: call.and_then(|call| call.run).map(|run| run.job),
            detail,
            is_astray: self.evidence.astray.is_some_and(|astray| pid >= astray.pid),
        }
    }

    /// A job that only follows from another problem is left out, so that it is judged with its cause.
    fn add_problems_of_jobs(&self, problems: &mut Vec<Problem>) {
        let failed_within: BTreeSet<JobId> = problems
            .iter()
            .filter(|problem| problem.trouble != Trouble::NeverStarts)
            .filter_map(|problem| problem.job)
            .collect();
        let unlaunched: BTreeSet<u32> = problems.iter().map(|problem| problem.pid).collect();
        let mut dependents = Vec::new();
        for job in &self.jobs {
            let is_cut_off = matches!(self.end, End::CutShort)
                && (!job.state.has_ended() || job.state == JobState::Requeued);
            let has_cause = job.state == JobState::Failed
                && (failed_within.contains(&job.id) || unlaunched.contains(&job.spec.submit_pid));
            if job.state == JobState::Completed || is_cut_off || has_cause {
                continue;
            }
            if job.start.is_none() && job.spec.options.dependency.is_some() {
                dependents.push(self.of_job(job));
            } else {
                problems.push(self.of_job(job));
            }
        }
        if problems.is_empty() {
            *problems = dependents;
        }
    }

    fn of_job(&self, job: &JobStory) -> Problem {
        let pid = job.spec.submit_pid;
        let astray = self.evidence.astray;
        Problem {
            trouble: Trouble::Incomplete,
            pid,
            place: self.own_call(pid).map(|call| call.place.clone()),
            job: Some(job.id),
            detail: format!("{} {}", job.title(), job.outcome()),
            is_astray: astray.is_some_and(|astray| job.end.is_none_or(|end| end >= astray.time)),
        }
    }
}
