//! A run as one HTML page that needs no network.

mod health;
mod load;
mod page;
mod runs;

use std::sync::Arc;

use serde::Serialize;
use serde_json::Value;

use self::health::Health;
use self::load::Load;
use self::runs::Runs;
use super::run::Outcome;
use crate::base::{Calendar, NodeId, Time};
use crate::config::Config;
use crate::engine::Observer;
use crate::protocol::event::Event;

/// Watches a run, and keeps no more of it than a page can hold.
pub struct Report {
    config: Arc<Config>,
    calendar: Calendar,
    runs: Runs,
    health: Health,
    load: Load,
}

impl Report {
    pub fn new(config: Arc<Config>, calendar: Calendar) -> Self {
        Self {
            health: Health::new(&config),
            runs: Runs::default(),
            load: Load::default(),
            config,
            calendar,
        }
    }

    /// The page, for a run that ended at `end`.
    pub fn page(&mut self, title: &str, end: Time, outcome: &Outcome) -> String {
        self.health.finish(end);
        self.load.advance(end);
        page::render(self, title, end, outcome)
    }
}

impl Observer for Report {
    fn observe(&mut self, time: Time, event: &Event) {
        self.runs.observe(time, event, &self.config);
        self.health.observe(time, event);
        self.load.observe(time, event);
    }
}

/// Times on the page are whole milliseconds.
fn millis(time: Time) -> i64 {
    time.micros() / 1000
}

/// Nodes as pairs of a first one and a count.
fn stretches(nodes: impl IntoIterator<Item = NodeId>) -> Vec<u32> {
    let mut pairs: Vec<u32> = Vec::new();
    for NodeId(node) in nodes {
        match pairs.as_mut_slice() {
            [.., first, count] if *first + *count == node => *count += 1,
            _ => pairs.extend([node, 1]),
        }
    }
    pairs
}

/// The lists that the page's script reads, each cut to the bytes that it may take.
#[derive(Default)]
struct Data {
    json: String,
}

impl Data {
    fn put(&mut self, key: &str, value: &Value) {
        self.json += &format!("\"{key}\":{},", escaped(value));
    }

    /// Returns how many of the rows fit.
    fn put_rows<T: Serialize>(
        &mut self,
        key: &str,
        bytes: usize,
        rows: impl IntoIterator<Item = T>,
    ) -> usize {
        let mut left = bytes;
        let mut fitting = Vec::new();
        for row in rows {
            let row = escaped(&row);
            if row.len() >= left {
                break;
            }
            left -= row.len() + 1;
            fitting.push(row);
        }
        self.json += &format!("\"{key}\":[{}],", fitting.join(","));
        fitting.len()
    }

    fn finish(self) -> String {
        format!("{{{}}}", self.json.trim_end_matches(','))
    }
}

/// JSON that cannot end the element that holds it.
fn escaped(value: &impl Serialize) -> String {
    serde_json::to_string(value)
        .unwrap_or_default()
        .replace('<', "\\u003c")
}
