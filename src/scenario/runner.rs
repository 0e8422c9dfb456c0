//! Takes a scenario through virtual time.

use std::cell::RefCell;
use std::path::PathBuf;
use std::rc::Rc;
use std::sync::Arc;

use jiff::tz::TimeZone;

use super::format::{Entry, Scenario, behaviours};
use super::timeline::Timeline;
use super::transcript::Transcript;
use super::watch::Watch;
use crate::base::{Calendar, InputError, Time};
use crate::config::Config;
use crate::engine::{Engine, Link, Setup};
use crate::report::logs::Logs;
use crate::report::run::{Failure, Outcome};
use crate::script::Machine;
use crate::workload::WorkDriver;
use crate::workload::trace::Replay;

/// How many timers and entries go by between two looks at the world outside.
const STRIDE: u32 = 256;

impl Scenario {
    /// Runs it quietly.
    pub fn run(&self) -> Result<Outcome, InputError> {
        self.run_on(Arc::new(self.config()?))
    }

    /// The same on a cluster that is built already, or is not its own.
    pub fn run_on(&self, config: Arc<Config>) -> Result<Outcome, InputError> {
        Runner::new(self, config)?.run()
    }

    pub(super) fn break_or_heal(&self, entry: &Entry, link: &Link) -> Result<(), InputError> {
        let at = |error| self.document.at(&entry.key, error);
        if let Some(fault) = &entry.fault {
            link.inject(fault).map_err(at)?;
        }
        if let Some(heal) = &entry.heal {
            link.heal(heal).map_err(at)?;
        }
        Ok(())
    }
}

pub struct Runner {
    /// Observers may be added before the run, and records read after it.
    pub engine: Engine,
    pub watch: Watch,
    scenario: Scenario,
    machine: Machine,
    timeline: Timeline,
    transcript: Transcript,
    /// Only if something is expected of them.
    logs: Option<Rc<RefCell<Logs>>>,
    replay: Option<Replay>,
}

impl Runner {
    pub fn new(scenario: &Scenario, config: Arc<Config>) -> Result<Self, InputError> {
        let scenario = scenario.fitted_to(&config, scenario.seed)?;
        let calendar = scenario.start.map_or_else(Calendar::default, |start| {
            Calendar::new(start, TimeZone::UTC)
        });
        let accounting = scenario
            .timeline
            .iter()
            .any(|entry| entry.shell_lines().is_some());
        let machine = Machine::new(
            behaviours(&scenario.programs),
            Some(scenario.folder().into()),
        );
        let driver = Box::new(WorkDriver::new(machine.clone()));
        let setup = Setup {
            config: config.clone(),
            calendar: calendar.clone(),
            seed: scenario.seed,
            accounting,
        };
        let mut engine = Engine::new(setup, driver);
        let watch = Watch::new(&mut engine);
        let texts: Vec<_> = scenario
            .timeline
            .iter()
            .filter_map(|entry| entry.expect.as_ref()?.log.clone())
            .collect();
        let logs = (!texts.is_empty())
            .then(|| engine.observe(Logs::new(config, calendar).counting(texts)));
        Ok(Self {
            engine,
            watch,
            timeline: Timeline::new(&scenario),
            scenario,
            machine,
            transcript: Transcript::default(),
            logs,
            replay: None,
        })
    }

    /// Has it submit a trace's jobs too.
    pub fn add_replay(&mut self, replay: Replay) {
        replay.start(&mut self.engine);
        self.replay = Some(replay);
    }

    /// The real files that its shell lines have read.
    pub fn files_read(&self) -> Vec<PathBuf> {
        self.machine.files_read()
    }

    pub fn run(&mut self) -> Result<Outcome, InputError> {
        self.run_while(|_| true)
    }

    /// Asks `goes_on` now and then, and ends as interrupted if it says no.
    pub fn run_while(
        &mut self,
        mut goes_on: impl FnMut(&Self) -> bool,
    ) -> Result<Outcome, InputError> {
        self.start()?;
        loop {
            let mut is_over = false;
            for _ in 0..STRIDE {
                is_over = !self.advance()?;
                if is_over {
                    break;
                }
            }
            if let Some(error) = self.machine.failure() {
                return Err(error.in_file(self.scenario.path()));
            }
            if is_over || !goes_on(self) {
                return Ok(self.outcome(!is_over));
            }
        }
    }

    /// What is set up at time zero, such as a fault or a QOS, comes before the workload's first job.
    fn start(&mut self) -> Result<(), InputError> {
        while let Some(turn) = self.timeline.pop_by(Time::ZERO) {
            self.enter(turn)?;
        }
        if let Some(workload) = &self.scenario.workload {
            workload.start(self.engine.link())?;
        }
        self.engine.settle();
        Ok(())
    }

    /// Takes the next entry or timer. False once the run is over.
    fn advance(&mut self) -> Result<bool, InputError> {
        let end = self.scenario.until.map(|until| Time::ZERO + until.0);
        if end.is_none() && self.timeline.next_due().is_none() && self.engine.is_finished() {
            return Ok(false);
        }
        let timer = self
            .engine
            .next_due()
            .filter(|due| end.is_none_or(|end| *due <= end));
        if let Some(turn) = self.timeline.pop_by(timer.unwrap_or(Time::MAX)) {
            self.enter(turn)?;
        } else if timer.is_some() {
            self.engine.step();
            self.transcript.judge_ended(&self.scenario, &self.watch);
        } else {
            if let Some(end) = end {
                self.engine.run_through(end);
            }
            return Ok(false);
        }
        Ok(true)
    }

    fn enter(&mut self, (now, index): (Time, usize)) -> Result<(), InputError> {
        let entry = &self.scenario.timeline[index];
        self.engine.run_before(now);
        self.scenario.break_or_heal(entry, self.engine.link())?;
        let shell = entry.shell_lines().map(|(key, text)| {
            let line = self.scenario.document.text_line(&key).unwrap_or(1);
            self.machine
                .enter(self.engine.link(), text, self.scenario.path(), line)
        });
        self.engine.settle();
        match (shell, &entry.expect) {
            (Some(shell), None) => self.transcript.add_run(index, now, shell),
            (Some(shell), Some(_)) => self.transcript.add_expectation(index, now, shell),
            (None, Some(expect)) => {
                let lines = match (&self.logs, &expect.log) {
                    (Some(logs), Some(text)) => logs.borrow().count(text),
                    _ => 0,
                };
                self.transcript
                    .add_result(index, now, expect.judge_log(lines), &self.watch);
            }
            (None, None) => {}
        }
        self.transcript.judge_ended(&self.scenario, &self.watch);
        Ok(())
    }

    fn outcome(&mut self, interrupted: bool) -> Outcome {
        if interrupted {
            self.transcript.judge_ended(&self.scenario, &self.watch);
        } else {
            self.transcript.judge_all(&self.scenario, &self.watch);
        }
        let outcome = Outcome {
            interrupted,
            ..self.transcript.outcome(&self.scenario)
        };
        // An srun that has not ended may hold a job for as long as it likes.
        let is_typing = outcome
            .transcript
            .iter()
            .any(|typed| typed.status.is_none());
        let is_over = !interrupted && !is_typing && self.engine.is_finished();
        let mut outcome = self.watch.conclude(&self.engine, is_over, outcome);
        if let Some(replay) = &self.replay {
            replay.restate(&mut outcome.summary.states);
            if !interrupted {
                let (warnings, doubts) = replay.departures();
                outcome.warnings.extend(warnings);
                outcome.doubts.extend(doubts);
            }
        } else if outcome.summary.jobs == 0
            && outcome.summary.refused > 0
            && outcome.transcript.is_empty()
            && outcome.expectations.is_empty()
        {
            outcome.failures.push(Failure::Request {
                detail: "the controller refused every job".into(),
            });
        }
        outcome.judge();
        outcome
    }
}
