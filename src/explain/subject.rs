//! What `diff` runs, and one run of it on one release.

use std::sync::Arc;

use super::dry_run::{DryRun, Variation};
use super::facts::{Aspect, Facts};
use super::problems::{Problem, Trouble};
use super::recorder::Recorder;
use super::story::Story;
use crate::base::{Doubt, InputError};
use crate::config::{Config, FatalLine};
use crate::records::JobState;
use crate::release::Release;
use crate::scenario::{Runner, Scenario};

type Load<'a> = &'a dyn Fn(Release) -> Result<Config, InputError>;

/// What is run, with how to build its cluster for a release.
pub enum Subject<'a> {
    Script(Box<DryRun>, Load<'a>),
    Scenario(Box<Scenario>, Load<'a>),
}

/// One of the two runs that are compared.
#[derive(Default)]
pub(super) struct Side {
    pub facts: Facts,
    pub warnings: Vec<String>,
    pub doubts: Vec<Doubt>,
    pub fatal_lines: Vec<FatalLine>,
    /// What kept some of a script's work from running, and so from being compared.
    pub obstacles: Vec<String>,
}

impl Subject<'_> {
    fn config(&self, release: Release) -> Result<Arc<Config>, InputError> {
        let (Self::Script(_, load) | Self::Scenario(_, load)) = self;
        load(release).map(Arc::new)
    }

    /// The facts alone, which is all that the search for a cause needs.
    pub(super) fn facts(&self, release: Release) -> Result<Facts, InputError> {
        let config = self.config(release)?;
        match self {
            Self::Script(script, _) => Ok(Facts::of_script(&on(script, config).story()?)),
            Self::Scenario(scenario, _) => Ok(run_scenario(scenario, config)?.facts),
        }
    }

    pub(super) fn side(&self, release: Release) -> Result<Side, InputError> {
        let config = self.config(release)?;
        let mut side = match self {
            Self::Script(script, _) => run_script(&on(script, config.clone()))?,
            Self::Scenario(scenario, _) => run_scenario(scenario, config.clone())?,
        };
        let notices = release.caveat().into_iter().chain(config.warnings.clone());
        side.warnings.splice(..0, notices);
        side.fatal_lines = config.fatal_lines.clone();
        Ok(side)
    }
}

fn on(script: &DryRun, config: Arc<Config>) -> DryRun {
    DryRun {
        config,
        ..script.clone()
    }
}

fn run_script(script: &DryRun) -> Result<Side, InputError> {
    let story = script.vary(Variation::default())?;
    let judged = script.judge(&story)?;
    let problems = story.problems().into_iter();
    let obstacles = problems.filter(|problem| is_obstacle(&story, problem));
    Ok(Side {
        facts: Facts::of_script(&story),
        obstacles: obstacles.map(|problem| problem.detail).collect(),
        doubts: [story.doubts, judged.doubts].concat(),
        warnings: story.warnings,
        fatal_lines: Vec::new(),
    })
}

/// A job that fails after its steps have run has still shown what they do.
fn is_obstacle(story: &Story, problem: &Problem) -> bool {
    if problem.trouble != Trouble::Incomplete {
        return true;
    }
    let Some(job) = problem.job.and_then(|job| story.job(job)) else {
        return true;
    };
    let mut calls = story.calls().filter_map(|(_, call)| call.run);
    let has_called = calls.any(|run| run.job == job.id);
    job.start.is_none() || (job.state == JobState::Failed && !has_called)
}

fn run_scenario(scenario: &Scenario, config: Arc<Config>) -> Result<Side, InputError> {
    let scenario = Scenario {
        slurm: Some(config.release),
        ..scenario.clone()
    };
    let mut runner = Runner::new(&scenario, config)?;
    let recorder = runner.engine.observe(Recorder::new(runner.engine.link()));
    let outcome = runner.run()?;
    let story = recorder.borrow_mut().take_story();
    let mut facts = Facts::of_scenario(&story, &outcome);
    if scenario.workload.is_some() {
        facts.add("the workload", Aspect::Outcome, outcome.summary.to_string());
    }
    let mut obstacles = Vec::new();
    if facts.0.is_empty() {
        obstacles.push("the scenario runs nothing".into());
    }
    Ok(Side {
        facts,
        obstacles,
        warnings: outcome.warnings,
        doubts: outcome.doubts,
        fatal_lines: Vec::new(),
    })
}
