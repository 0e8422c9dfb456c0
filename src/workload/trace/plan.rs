//! What is submitted for each recorded job, so that it runs and ends as it did.

use std::sync::Arc;
use std::time::Duration;

use rustc_hash::FxHashMap;

use super::options::{Change, SbatchLine};
use super::{Course, Trace, TraceJob};
use crate::base::units::Limit;
use crate::base::{Exit, InputError};
use crate::config::{Config, Policy};
use crate::protocol::{LIMIT_TICK, Submission};
use crate::records::{JobSpec, JobState, TemplateId, Work};
use crate::workload::spec::{self, CANCELLED, WITHDRAWN};

/// What all jobs with one request share.
pub struct Plan {
    spec: Arc<JobSpec>,
    limits: TimeLimits,
    pub changes: Vec<Change>,
}

/// What the cluster does about time, in the partitions of one request.
struct TimeLimits {
    default: Limit,
    most: Limit,
    /// `OverTimeLimit`.
    grace: Limit,
    /// Whether a longer limit than the job asked for is sure to be allowed, up to `most`.
    may_raise: bool,
    is_to_the_second: bool,
}

impl Plan {
    /// One for each of the trace's requests.
    pub fn all(trace: &Trace, config: &Config) -> Result<Vec<Self>, InputError> {
        let mut parsed: FxHashMap<Vec<String>, JobSpec> = FxHashMap::default();
        let mut plans = Vec::new();
        for request in &trace.requests {
            let options = SbatchLine::of(request, trace, config);
            if !parsed.contains_key(&options.words) {
                let spec = spec::job(&options.words, &[], config)?;
                parsed.insert(options.words.clone(), spec);
            }
            let mut spec = parsed[&options.words].clone();
            spec.template = Some(TemplateId(plans.len()));
            if let Some(index) = request.user {
                spec.user = spec::user(&login(&trace.names[index as usize]), index as usize);
            }
            plans.push(Self {
                spec: Arc::new(spec),
                limits: TimeLimits::of(&options.partitions, config),
                changes: options.changes,
            });
        }
        Ok(plans)
    }

    pub fn submit_line(&self) -> &str {
        &self.spec.submit_line
    }

    pub fn submission(&self, job: &TraceJob, steps: u32) -> Submission {
        let time_limit = self.limits.for_job(job);
        Submission {
            spec: self.spec.clone(),
            work: Some(work(job, time_limit, steps)),
            time_limit,
        }
    }
}

/// A user who is only a number is `user7`.
fn login(name: &str) -> String {
    if name.starts_with(|c: char| c.is_ascii_digit()) {
        format!("user{name}")
    } else {
        name.into()
    }
}

/// An end that a job cannot bring about by itself, such as a node's failure, is a cancellation.
fn work(job: &TraceJob, limit: Option<Limit>, steps: u32) -> Work {
    let Course::Ran(seconds) = job.course else {
        return WITHDRAWN;
    };
    let mut duration = Duration::from_secs(seconds.into());
    let exit = match job.state {
        None => job.exit,
        Some(JobState::Completed) => Exit::SUCCESS,
        Some(JobState::Failed) if job.exit == Exit::SUCCESS => Exit::Code(1),
        Some(JobState::Failed) => job.exit,
        Some(_) => CANCELLED,
    };
    if job.state == Some(JobState::Timeout)
        && let Some(Limit::Finite(limit)) = limit
        && limit <= duration
    {
        // It lasts until the controller's next check of limits has killed it.
        duration = duration.max(limit + LIMIT_TICK + Duration::from_secs(1));
    }
    if exit == CANCELLED {
        // With no time at all, it would count as a job that never started.
        duration = duration.max(Duration::from_millis(1));
    }
    Work {
        duration,
        steps,
        exit,
    }
}

impl TimeLimits {
    fn of(named: &[usize], config: &Config) -> Self {
        let settings = &config.settings;
        let mut limits = Self {
            default: Limit::Unlimited,
            most: Limit::Unlimited,
            grace: Limit::Unlimited,
            may_raise: !settings.enforce.limits,
            is_to_the_second: settings.scheduler.policy == Policy::Easy,
        };
        let default = config.partitions.iter().rposition(|it| it.default);
        let indices = if named.is_empty() {
            default.as_slice()
        } else {
            named
        };
        for &index in indices {
            let partition = &config.partitions[index];
            let default = partition.default_time.unwrap_or(partition.max_time);
            let grace = partition.over_time_limit;
            limits.default = limits.default.min(default);
            limits.most = limits.most.min(partition.max_time);
            limits.grace = limits
                .grace
                .min(grace.unwrap_or(settings.timers.over_time_limit));
        }
        limits
    }

    /// `None` leaves it to the partition.
    fn for_job(&self, job: &TraceJob) -> Option<Limit> {
        let asked = job.limit.map(|limit| match limit {
            Limit::Unlimited => self.most,
            Limit::Finite(_) => self.rounded(limit),
        });
        let Course::Ran(seconds) = job.course else {
            return asked;
        };
        // A job that outlived its limit and did not time out had been given more time.
        let run_time = Duration::from_secs(seconds.into());
        let allowed = asked
            .unwrap_or(self.default)
            .finite()
            .zip(self.grace.finite());
        let was_extended = job.state.is_some_and(|state| state != JobState::Timeout)
            && allowed.is_some_and(|(limit, grace)| run_time > limit + grace);
        let enough = self.rounded(Limit::Finite(run_time + Duration::from_secs(1)));
        if was_extended && self.may_raise && enough <= self.most {
            Some(enough)
        } else {
            asked
        }
    }

    fn rounded(&self, limit: Limit) -> Limit {
        if self.is_to_the_second {
            limit
        } else {
            limit.whole_minutes()
        }
    }
}
