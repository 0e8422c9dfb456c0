//! A run's figures, as JSON keys and as lines to read.

use std::collections::BTreeMap;
use std::fmt;

use indicatif::HumanCount;
use itertools::Itertools;
use serde::Serialize;

use super::histogram::Percentiles;
use crate::base::Time;
use crate::base::span::Span;
use crate::records::JobState;
use crate::release::Release;

#[derive(Clone, Debug, Default, PartialEq, Serialize)]
pub struct Summary {
    pub slurm: Release,
    pub seed: u64,
    pub emulated_seconds: Time,
    pub nodes: usize,
    pub cpus: u64,
    /// Those that the controller accepted, with each task of an array as one.
    pub jobs: u64,
    pub states: BTreeMap<JobState, u64>,
    pub refused: u64,
    /// Waits and slowdowns are over these: a job that is requeued starts again.
    pub starts: u64,
    pub steps: u64,
    pub mean_wait_seconds: f64,
    pub wait_seconds: Percentiles,
    pub mean_bounded_slowdown: f64,
    pub bounded_slowdown: Percentiles,
    /// The share of all CPUs that running jobs held, from the first submission to the last end.
    pub utilisation: f64,
    pub jobs_per_hour: f64,
    pub backfill_share: f64,
    pub preemptions: u64,
    pub requeues: u64,
    pub messages: u64,
    pub controller_messages: BTreeMap<&'static str, u64>,
}

/// To the second.
pub(super) fn span(seconds: f64) -> Span {
    Span::clamped(seconds.round())
}

/// `1 job` or `2,000 jobs`.
pub(super) fn counted(count: u64, noun: &str) -> String {
    format!(
        "{} {noun}{}",
        HumanCount(count),
        if count == 1 { "" } else { "s" }
    )
}

fn spread(
    mean: f64,
    Percentiles { p50, p90, p99, max }: Percentiles,
    show: impl Fn(f64) -> String,
) -> String {
    let figures = [
        ("mean", mean),
        ("median", p50),
        ("90%", p90),
        ("99%", p99),
        ("max", max),
    ];
    figures
        .map(|(name, value)| format!("{name} {}", show(value)))
        .join(", ")
}

impl Summary {
    fn jobs_line(&self) -> String {
        let states = self
            .states
            .iter()
            .map(|(state, count)| format!("{} {}", HumanCount(*count), state.name()))
            .join(", ");
        let others = [
            (self.refused, "refusal"),
            (self.preemptions, "preemption"),
            (self.requeues, "requeue"),
        ];
        let others = others
            .into_iter()
            .filter(|(count, _)| *count > 0)
            .map(|(count, noun)| counted(count, noun));
        let all = if self.jobs == 0 {
            "none".into()
        } else {
            format!("{}: {states}", HumanCount(self.jobs))
        };
        std::iter::once(all).chain(others).join("; ")
    }

    fn messages_line(&self) -> String {
        let kinds = self
            .controller_messages
            .iter()
            .sorted_by_key(|(_, count)| std::cmp::Reverse(**count));
        let kinds = kinds
            .map(|(kind, count)| format!("\n{:>24}  {kind}", HumanCount(*count).to_string()))
            .join("");
        format!(
            "{}, of which to the controller:{kinds}",
            HumanCount(self.messages)
        )
    }
}

/// The alternate form, `{:#}`, is for load: it adds slowdown, throughput and messages.
impl fmt::Display for Summary {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let nodes = counted(self.nodes as u64, "node");
        let cpus = counted(self.cpus, "CPU");
        let mut rows = vec![
            ("Cluster", format!("{nodes}, {cpus}, Slurm {}", self.slurm)),
            (
                "Emulated",
                span(self.emulated_seconds.secs_f64()).to_string(),
            ),
            ("Jobs", self.jobs_line()),
        ];
        if self.starts > 0 {
            rows.push((
                "Wait",
                spread(self.mean_wait_seconds, self.wait_seconds, |seconds| {
                    span(seconds).to_string()
                }),
            ));
        }
        if self.starts > 0 && f.alternate() {
            let backfilled = format!("{:.1}% of starts by backfill", self.backfill_share * 100.0);
            rows.extend([
                (
                    "Slowdown",
                    spread(self.mean_bounded_slowdown, self.bounded_slowdown, |ratio| {
                        format!("{ratio:.2}")
                    }),
                ),
                (
                    "Utilisation",
                    format!("{:.1}% of CPUs", self.utilisation * 100.0),
                ),
                (
                    "Throughput",
                    format!("{:.1} jobs an hour, {backfilled}", self.jobs_per_hour),
                ),
                ("Messages", self.messages_line()),
            ]);
        }
        for (name, value) in rows {
            writeln!(f, "{name:<13}{value}")?;
        }
        Ok(())
    }
}
