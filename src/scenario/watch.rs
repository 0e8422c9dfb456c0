//! What is kept of every run in virtual time: statistics, warnings, doubts and broken invariants.

use std::cell::RefCell;
use std::rc::Rc;

use indexmap::IndexSet;

use crate::base::{Doubt, Time};
use crate::check::Checker;
use crate::engine::{Engine, Observer};
use crate::gaps;
use crate::protocol::event::Event;
use crate::report::run::{Failure, Outcome, Statistics};

/// How many different warnings are kept, and how many different doubts.
const MAX_REMARKS: usize = 100;

pub struct Watch {
    statistics: Rc<RefCell<Statistics>>,
    checker: Rc<RefCell<Checker>>,
    remarks: Rc<RefCell<Remarks>>,
}

#[derive(Default)]
struct Remarks {
    warnings: IndexSet<String>,
    doubts: IndexSet<Doubt>,
    first_doubt: Option<Time>,
}

impl Observer for Remarks {
    fn observe(&mut self, time: Time, event: &Event) {
        match event {
            Event::Warning(text) if self.warnings.len() < MAX_REMARKS => {
                self.warnings.insert(text.clone());
            }
            Event::Warning(_) => {
                self.warnings.insert("further warnings are left out".into());
            }
            Event::Doubt(doubt) if self.doubts.len() < MAX_REMARKS => {
                self.first_doubt.get_or_insert(time);
                self.doubts.insert(doubt.clone());
            }
            _ => {}
        }
    }
}

impl Watch {
    pub fn new(engine: &mut Engine) -> Self {
        gaps::watch(engine);
        let checker = Checker::new(engine.link().config().clone());
        Self {
            checker: engine.observe(checker),
            statistics: engine.observe(Statistics::default()),
            remarks: engine.observe(Remarks::default()),
        }
    }

    /// How many jobs have been submitted, are running and have ended.
    pub fn progress(&self) -> (u64, u64, u64) {
        self.statistics.borrow().progress()
    }

    /// When the run first met a doubt, if it has. What failed before then cannot rest on one.
    pub fn first_doubt(&self) -> Option<Time> {
        self.remarks.borrow().first_doubt
    }

    /// Adds what it has seen to what the caller has found, and gives the verdict.
    ///
    /// The caller's `failures` stand in any case, and its `possible_failures` only if nothing is
    /// in doubt. `is_over` says that nothing was left to do.
    pub fn conclude(&self, engine: &Engine, is_over: bool, mut outcome: Outcome) -> Outcome {
        let mut checker = self.checker.borrow_mut();
        checker.finish(engine.now(), &engine.records(), is_over);
        for violation in checker.violations() {
            outcome.failures.push(Failure::Invariant {
                at: violation.time,
                name: violation.invariant.name().into(),
                detail: violation.message.clone(),
            });
        }
        outcome.summary = self.statistics.borrow().summary(engine);
        let remarks = self.remarks.borrow();
        outcome.warnings.extend(remarks.warnings.iter().cloned());
        let mut doubts = remarks.doubts.clone();
        doubts.extend(outcome.doubts);
        outcome.doubts = doubts.into_iter().collect();
        outcome.judge();
        outcome
    }
}
