//! What is kept of every run in virtual time: statistics, warnings and the invariants' verdict.

use std::cell::RefCell;
use std::rc::Rc;

use indexmap::IndexSet;

use crate::base::Time;
use crate::check::Checker;
use crate::engine::{Engine, Observer};
use crate::protocol::event::Event;
use crate::report::run::{Failure, Outcome, Statistics};

const MAX_WARNINGS: usize = 100;

pub struct Watch {
    statistics: Rc<RefCell<Statistics>>,
    checker: Rc<RefCell<Checker>>,
    warnings: Rc<RefCell<Warnings>>,
}

#[derive(Default)]
struct Warnings(IndexSet<String>);

impl Observer for Warnings {
    fn observe(&mut self, _: Time, event: &Event) {
        if let Event::Warning(text) = event {
            self.0.insert(
                if self.0.len() < MAX_WARNINGS {
                    text
                } else {
                    "further warnings are left out"
                }
                .into(),
            );
        }
    }
}

impl Watch {
    pub fn new(engine: &mut Engine) -> Self {
        let checker = Checker::new(engine.link().config().clone());
        Self {
            checker: engine.observe(checker),
            statistics: engine.observe(Statistics::default()),
            warnings: engine.observe(Warnings::default()),
        }
    }

    /// How many jobs have been submitted, are running and have ended.
    pub fn progress(&self) -> (u64, u64, u64) {
        self.statistics.borrow().progress()
    }

    /// Adds what it has seen to what the caller has found. `is_over` says that nothing was left to do.
    pub fn conclude(&self, engine: &Engine, is_over: bool, mut outcome: Outcome) -> Outcome {
        let mut checker = self.checker.borrow_mut();
        checker.finish(engine.now(), &engine.records(), is_over);
        outcome.failures.extend(
            checker
                .violations()
                .iter()
                .map(|violation| Failure::Invariant {
                    at: violation.time,
                    name: violation.invariant.name().into(),
                    detail: violation.message.clone(),
                }),
        );
        outcome.summary = self.statistics.borrow().summary(engine);
        outcome
            .warnings
            .extend(self.warnings.borrow().0.iter().cloned());
        outcome.passed = outcome.failures.is_empty() && !outcome.interrupted;
        outcome
    }
}
