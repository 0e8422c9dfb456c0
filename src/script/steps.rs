//! The processes of each step on each node, and the reports of their ends.

use std::cell::RefCell;
use std::collections::BTreeSet;
use std::rc::Rc;
use std::time::Duration;

use indexmap::IndexMap;
use rustc_hash::FxHashMap;

use super::process::Process;
use crate::base::Exit;
use crate::engine::Link;
use crate::protocol::{Payload, StepKey, StepMessage};

/// The payloads that have been started. Clones share them.
#[derive(Clone, Default)]
pub struct Steps(Rc<RefCell<FxHashMap<StepKey, Running>>>);

struct Running {
    payload: Payload,
    pids: BTreeSet<u32>,
    tasks_left: usize,
    /// The ranks that have ended and are yet to be reported.
    ended: IndexMap<Exit, Vec<u32>>,
}

impl Steps {
    /// `tasks` is the number of processes that stand for its tasks.
    pub fn insert(&self, payload: &Payload, tasks: usize) {
        let running = Running {
            payload: payload.clone(),
            pids: BTreeSet::new(),
            tasks_left: tasks,
            ended: IndexMap::new(),
        };
        self.0.borrow_mut().insert(payload.key(), running);
    }

    pub fn remove(&self, key: StepKey) {
        self.0.borrow_mut().remove(&key);
    }

    pub fn payload(&self, key: StepKey) -> Option<Payload> {
        Some(self.0.borrow().get(&key)?.payload.clone())
    }

    pub fn pids(&self, key: StepKey) -> Vec<u32> {
        match self.0.borrow().get(&key) {
            Some(running) => running.pids.iter().copied().collect(),
            None => Vec::new(),
        }
    }

    pub fn join(&self, process: &Process) {
        let mut steps = self.0.borrow_mut();
        if let Some(running) = process.family.step.and_then(|key| steps.get_mut(&key)) {
            running.pids.insert(process.pid);
        }
    }

    /// Tasks that end at one instant are reported together, as `slurmstepd` does.
    pub fn leave(&self, process: &Process, exit: Exit) {
        let Some(key) = process.family.step else {
            return;
        };
        let mut steps = self.0.borrow_mut();
        let Some(running) = steps.get_mut(&key) else {
            return;
        };
        running.pids.remove(&process.pid);
        if process.generation > 0 {
            return;
        }
        running.tasks_left -= 1;
        let link = process.link.clone();
        let Some(rank) = process.family.rank else {
            return link.to_step(key, StepMessage::TasksEnded { ranks: None, exit });
        };
        let is_first = running.ended.is_empty();
        running.ended.entry(exit).or_default().push(rank);
        if running.tasks_left == 0 {
            running.report(&link);
        } else if is_first {
            let steps = self.clone();
            process.link.spawn(async move {
                link.sleep(Duration::ZERO).await;
                if let Some(running) = steps.0.borrow_mut().get_mut(&key) {
                    running.report(&link);
                }
            });
        }
    }
}

impl Running {
    fn report(&mut self, link: &Link) {
        for (exit, mut ranks) in self.ended.drain(..) {
            ranks.sort_unstable();
            let ranks = Some(ranks);
            link.to_step(self.payload.key(), StepMessage::TasksEnded { ranks, exit });
        }
    }
}
