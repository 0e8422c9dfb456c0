//! The order in which entries happen, repeats included.

use std::cmp::Reverse;
use std::collections::BinaryHeap;

use super::format::Scenario;
use crate::base::Time;
use crate::base::span::Span;

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
struct Turn {
    due: Time,
    entry: usize,
    every: Span,
    /// This one included.
    left: u64,
}

pub struct Timeline(BinaryHeap<Reverse<Turn>>);

impl Timeline {
    pub fn new(scenario: &Scenario) -> Self {
        let turns = scenario
            .timeline
            .iter()
            .enumerate()
            .map(|(index, entry)| Turn {
                due: Time::ZERO + entry.at.0,
                entry: index,
                every: entry.every.unwrap_or_default(),
                left: entry.occurrences(scenario.until).unwrap_or(u64::MAX),
            });
        Self(turns.map(Reverse).collect())
    }

    pub fn next_due(&self) -> Option<Time> {
        self.0.peek().map(|turn| turn.0.due)
    }

    /// The next entry's time, and its place in the scenario.
    pub fn pop(&mut self) -> Option<(Time, usize)> {
        let Reverse(turn) = self.0.pop()?;
        if turn.left > 1 {
            self.0.push(Reverse(Turn {
                due: turn.due + turn.every.0,
                left: turn.left - 1,
                ..turn
            }));
        }
        Some((turn.due, turn.entry))
    }

    /// The same if it is due by then.
    pub fn pop_by(&mut self, time: Time) -> Option<(Time, usize)> {
        if self.next_due()? <= time {
            self.pop()
        } else {
            None
        }
    }
}
