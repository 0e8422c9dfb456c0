//! `scancel`.

mod options;
mod select;

use std::time::Duration;

use super::options::Args;
use super::view::look;
use super::{Context, Outcome, Stop};
use crate::base::{Errno, Signal, SlurmError, hostlist};
use crate::protocol::{Kill, KillScope, Request};
pub(super) use options::Opt;
use select::{Selection, Target};

/// The errors for which `scancel` exits with the low byte of their number.
const STATUSES: [Errno; 5] = [
    Errno::AccessDenied,
    Errno::InvalidJobId,
    Errno::TransitionStateNoUpdate,
    Errno::AlreadyDone,
    Errno::JobPending,
];

/// A signal for a pending job is tried again after each of these seconds, in case the job starts.
const RETRY_PAUSES: std::ops::Range<u64> = 5..15;

struct Canceller<'a> {
    cx: &'a Context,
    signal: Option<Signal>,
    scope: KillScope,
    is_verbose: bool,
}

pub async fn run(cx: &Context, words: &[String]) -> Outcome {
    let mut args = Args::parse(cx, words)?;
    if args.has(Opt::Me) {
        args.push(Opt::User, &cx.user.name);
    }
    args.cluster_line(Opt::Clusters)?;
    select::check_state(&args)?;
    let ids = args
        .operands
        .iter()
        .flat_map(|operand| hostlist::items(operand));
    let targets = ids
        .map(|word| Target::read(&args, word))
        .collect::<Outcome<Vec<_>>>()?;
    let canceller = Canceller::new(&args)?;
    let has_filters = select::has_filters(&args);
    if !has_filters && targets.is_empty() {
        return Err(args.error("No job identification provided"));
    }
    // Slurm looks the jobs up first, unless it is only to cancel whole jobs by their ids.
    let is_plain = !has_filters
        && canceller.signal.is_none()
        && canceller.scope == KillScope::Steps
        && targets.iter().all(|target| target.step.is_none());
    let selection = if is_plain {
        Selection {
            targets,
            has_unknown: false,
        }
    } else {
        let failure = "scancel: error: slurm_load_jobs error";
        look(cx, failure, |view| select::narrow(&view, &args, targets)).await?
    };
    let mut status = u8::from(selection.has_unknown);
    for target in &selection.targets {
        status = status.max(canceller.kill(target).await);
    }
    if status == 0 {
        Ok(())
    } else {
        Err(Stop::silently(status))
    }
}

impl<'a> Canceller<'a> {
    fn new(args: &Args<'a, Opt>) -> Outcome<Self> {
        let read_signal = |name| Signal::parse(name).ok_or(format!("Unknown job signal: {name}"));
        let is_true = |variable| {
            args.cx
                .var(variable)
                .is_some_and(|value| value.starts_with(['t', 'T']))
        };
        let scope = if args.has(Opt::Full) || is_true("SCANCEL_FULL") {
            KillScope::Full
        } else if args.has(Opt::Batch) || is_true("SCANCEL_BATCH") {
            KillScope::Batch
        } else {
            KillScope::Steps
        };
        Ok(Self {
            cx: args.cx,
            signal: args.value(Opt::Signal).map(read_signal).transpose()?,
            scope,
            is_verbose: args.has(Opt::Verbose),
        })
    }

    /// The signal, unless it is one that cancels.
    fn mere_signal(&self) -> Option<Signal> {
        self.signal.filter(|signal| *signal != Signal::KILL)
    }

    fn announce(&self, target: &Target) {
        let what = match (target.step, self.scope) {
            (Some(step), _) => format!("step {}.{step}", target.name),
            (None, KillScope::Batch) => format!("batch job {}", target.name),
            (None, KillScope::Full) => format!("full job {}", target.name),
            (None, KillScope::Steps) => format!("job {}", target.name),
        };
        self.cx.error(&match self.mere_signal() {
            Some(signal) => format!("scancel: Signal {} to {what}", signal.0),
            None => format!("scancel: Terminating {what}"),
        });
    }

    async fn send(&self, target: &Target) -> Result<(), SlurmError> {
        let kill = Kill {
            job: target.job.clone(),
            raw_id: target.is_raw_id,
            step: target.step,
            signal: self.signal,
            scope: self.scope,
            uid: self.cx.user.uid,
            asker: Some(self.cx.user.clone()),
        };
        for pause in RETRY_PAUSES {
            match self.cx.ask(Request::Kill(Box::new(kill.clone()))).await {
                Err(error) if error.is(Errno::JobPending) => {
                    self.cx.link.sleep(Duration::from_secs(pause)).await;
                }
                answer => return answer.map(drop),
            }
        }
        Err(if target.step.is_some() {
            Errno::JobPending.into()
        } else {
            Errno::TransitionStateNoUpdate.into()
        })
    }

    /// Gives the exit status.
    async fn kill(&self, target: &Target) -> u8 {
        if self.is_verbose {
            self.announce(target);
        }
        let Err(error) = self.send(target).await else {
            return 0;
        };
        let is_gone = error.is(Errno::AlreadyDone)
            || (error.is(Errno::InvalidJobId) && target.step.is_none());
        if self.is_verbose || !is_gone {
            let what = if target.step.is_some() {
                "step id"
            } else {
                "id"
            };
            self.cx.error(&format!(
                "scancel: error: Kill job error on job {what} {}: {error}",
                target.name
            ));
        }
        if is_gone && self.mere_signal().is_none() {
            return 0;
        }
        STATUSES
            .into_iter()
            .find(|errno| error.is(*errno))
            .map_or(1, |errno| errno as u8)
    }
}
