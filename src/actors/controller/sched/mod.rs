//! The passes that start jobs, behind the seam that Slurm calls a scheduler plugin.

mod attempt;
mod backfill;
mod easy;
mod main_pass;
mod on_arrival;
mod reach;

pub use on_arrival::{predict, try_on_arrival};

use super::life::arrays;
use super::parts::{Cx, Depth, Latency, Parts, Timing};
use crate::base::Bits;
use crate::config::{Policy, Settings};
use crate::protocol::ControllerTimer;
use crate::records::JobRef;
use crate::schedule::limits;

/// A way to choose which queued jobs start. It keeps nothing from pass to pass.
pub trait SchedPlugin {
    fn timing(&self, settings: &Settings) -> Timing;

    /// Runs whenever a job may have become able to start.
    fn main_pass(&self, parts: &mut Parts, cx: &mut Cx, depth: Depth);

    /// Runs at the ticks of [`Timing::backfill_interval`], if it gives one.
    fn backfill_pass(&self, _: &mut Parts, _: &mut Cx) {}
}

pub fn plugin(settings: &Settings) -> &'static dyn SchedPlugin {
    match settings.scheduler.policy {
        Policy::Fifo => &Builtin,
        Policy::Backfill => &Backfill,
        Policy::Easy => &Easy,
    }
}

/// `sched/builtin`: jobs start in the order of the queue.
struct Builtin;

impl SchedPlugin for Builtin {
    fn timing(&self, _: &Settings) -> Timing {
        Timing {
            latency: Latency::AsSlurm,
            backfill_interval: None,
        }
    }

    fn main_pass(&self, parts: &mut Parts, cx: &mut Cx, depth: Depth) {
        main_pass::run(parts, cx, depth);
    }
}

/// `sched/backfill`: the same, and now and then later jobs fill the gaps.
struct Backfill;

impl SchedPlugin for Backfill {
    fn timing(&self, settings: &Settings) -> Timing {
        Timing {
            latency: Latency::AsSlurm,
            backfill_interval: Some(settings.scheduler.bf_interval),
        }
    }

    fn main_pass(&self, parts: &mut Parts, cx: &mut Cx, depth: Depth) {
        main_pass::run(parts, cx, depth);
    }

    fn backfill_pass(&self, parts: &mut Parts, cx: &mut Cx) {
        backfill::run(parts, cx);
    }
}

/// Textbook EASY backfill, which is no part of Slurm.
struct Easy;

impl SchedPlugin for Easy {
    fn timing(&self, _: &Settings) -> Timing {
        Timing {
            latency: Latency::None,
            backfill_interval: None,
        }
    }

    fn main_pass(&self, parts: &mut Parts, cx: &mut Cx, _: Depth) {
        easy::run(parts, cx);
    }
}

pub fn on_main_timer(parts: &mut Parts, cx: &mut Cx, depth: Depth) {
    parts.scheduler.note_pass(cx.now);
    parts.accounting.count_main_pass(cx);
    parts.nodes.pool_mut().tidy(&cx.records);
    while let Some(array) = parts.scheduler.take_array_to_split() {
        let all = Bits::below(JobRef::MAX_INDEX.min(cx.settings.max_array_size));
        arrays::split_tasks(parts, cx, array, &all);
    }
    if cx.settings.enforce.limits && cx.records.accounts.limits_accrual() {
        for id in limits::grant_accrual(&cx.records) {
            parts.jobs.grant_accrual(cx, id);
        }
    }
    if may_start_jobs(parts, cx) {
        plugin(cx.settings).main_pass(parts, cx, depth);
    }
}

pub fn on_backfill_timer(parts: &mut Parts, cx: &mut Cx) {
    parts.scheduler.note_backfill(cx.now);
    parts.accounting.count_backfill_pass(cx);
    parts.nodes.clear_planned(cx);
    if may_start_jobs(parts, cx) {
        plugin(cx.settings).backfill_pass(parts, cx);
    }
}

/// If `CompleteWait` forbids it, this asks for another pass when that is over.
fn may_start_jobs(parts: &Parts, cx: &mut Cx) -> bool {
    let Some(until) = parts.completion.holds_starts_until(cx) else {
        return true;
    };
    cx.timers.arm(ControllerTimer::Retry, until);
    false
}
