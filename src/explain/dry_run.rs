//! Takes one job script through virtual time.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use super::recorder::Recorder;
use super::story::{Output, Story};
use crate::base::{Calendar, InputError, text};
use crate::config::Config;
use crate::engine::{Engine, Setup};
use crate::records::JobState;
use crate::script::{self, Amendment, HOME, Machine, Programs};

/// A script that requeues or submits itself is followed this many times.
const REPEATS: u32 = 100;

/// A job script to take through virtual time.
#[derive(Clone)]
pub struct DryRun {
    pub script: PathBuf,
    /// The text of a script that is built in, and so has no file.
    pub text: Option<&'static str>,
    pub config: Arc<Config>,
    pub programs: Programs,
    pub seed: u64,
    /// Options for `sbatch`, and arguments for the script.
    pub options: Vec<String>,
    pub arguments: Vec<String>,
}

/// An edit of the script, for trying a cure.
#[derive(Default)]
pub(super) struct Change {
    pub amendments: Vec<Amendment>,
    /// A `NAME=value` to export first.
    pub export: Option<&'static str>,
}

impl DryRun {
    pub fn new(script: PathBuf, config: Arc<Config>) -> Self {
        let (programs, options, arguments) = Default::default();
        Self {
            script,
            text: None,
            config,
            programs,
            seed: 0,
            options,
            arguments,
        }
    }

    /// Runs it, and then tries cures for what hung. `attach` may add observers to the engine, which is handed back.
    pub fn run(&self, attach: impl FnOnce(&mut Engine)) -> Result<(Story, Engine), InputError> {
        let (mut story, engine) = self.run_with(Change::default(), attach)?;
        story.explanations = self.explain_waits(&story);
        if story.explanations.is_empty() && engine.is_finished() {
            story.explanations = crate::why::stuck(&engine.records(), engine.now());
        }
        Ok((story, engine))
    }

    /// Runs it once, with no search for cures.
    pub fn story(&self) -> Result<Story, InputError> {
        Ok(self.run_with(Change::default(), |_| ())?.0)
    }

    pub(super) fn run_with(
        &self,
        change: Change,
        attach: impl FnOnce(&mut Engine),
    ) -> Result<(Story, Engine), InputError> {
        let source = self.text.map_or_else(
            || text::read(&self.script, script::MAX_SCRIPT),
            |text| Ok(text.into()),
        )?;
        script::check_script(&source).map_err(|error| error.in_file(&self.script))?;
        let name = self
            .script
            .file_name()
            .unwrap_or_default()
            .to_string_lossy();
        let folder = self
            .script
            .parent()
            .filter(|_| self.text.is_none())
            .map(Path::to_owned);
        let machine = Machine::new(self.programs.clone(), folder);
        // What came through a pipe cannot be read again.
        if self.text.is_some() || !self.script.is_file() {
            machine.add_file(&name, &source);
        }
        change
            .amendments
            .into_iter()
            .for_each(|amendment| machine.amend(amendment));
        let setup = Setup {
            config: self.config.clone(),
            calendar: Calendar::default(),
            seed: self.seed,
            accounting: true,
        };
        let mut engine = Engine::new(setup, Box::new(machine.clone()));
        let recorder = engine.observe(Recorder::new(engine.link()));
        attach(&mut engine);
        let path = format!("{HOME}/{name}");
        let words = self
            .options
            .iter()
            .chain([&path])
            .chain(&self.arguments)
            .map(|word| script::quote(word));
        let line = format!(
            "{} sbatch {}",
            change.export.unwrap_or_default(),
            itertools::join(words, " ")
        );
        let entry = machine.enter(engine.link(), &line, &self.script, 1);
        let is_whole = self.follow(&mut engine, &machine, &recorder)?;
        let mut recorder = recorder.borrow_mut();
        let mut story = Story {
            slurm: self.config.release,
            steps: recorder.take_steps(),
            ..Story::default()
        };
        story.jobs = std::mem::take(&mut recorder.jobs).into_values().collect();
        story.warnings = std::mem::take(&mut recorder.warnings);
        story.warnings.extend(
            (!is_whole)
                .then(|| format!("jobs go on submitting jobs: the first {REPEATS} were followed")),
        );
        self.conclude(&mut story, &machine, &entry.output());
        Ok((story, engine))
    }

    /// False if it stopped short of the end of a chain of jobs.
    fn follow(
        &self,
        engine: &mut Engine,
        machine: &Machine,
        recorder: &std::cell::RefCell<Recorder>,
    ) -> Result<bool, InputError> {
        engine.settle();
        let mut jobs_at_end = None;
        while machine.failure().is_none() && !engine.is_finished() && engine.step() {
            let recorder = recorder.borrow();
            if recorder.most_restarts > REPEATS {
                return Err(InputError::new(format!(
                    "endless loop: the job was requeued {REPEATS} times"
                ))
                .in_file(&self.script));
            }
            if recorder
                .jobs
                .first_key_value()
                .is_some_and(|(_, job)| job.state.has_ended())
                && recorder.jobs.len()
                    > *jobs_at_end.get_or_insert(recorder.jobs.len()) + REPEATS as usize
            {
                return Ok(false);
            }
        }
        machine.failure().map_or(Ok(true), Err)
    }

    fn conclude(&self, story: &mut Story, machine: &Machine, printed: &str) {
        for step in &mut story.steps {
            step.call = step
                .spec
                .as_ref()
                .and_then(|spec| machine.call(spec.submit_pid));
            step.line = step.call.as_ref().map(|call| call.place.line);
            if let Some(launcher) = step.call.as_ref().and_then(|call| call.launcher.clone()) {
                step.command = launcher;
            }
        }
        let file = |path: String| {
            path.strip_prefix(HOME)
                .and_then(|path| path.strip_prefix('/'))
                .unwrap_or(&path)
                .to_owned()
        };
        story.output = machine
            .outputs()
            .into_iter()
            .map(|(path, text)| Output {
                file: file(path),
                text,
            })
            .collect();
        let Some(first) = story.jobs.first().map(|job| job.id) else {
            story.refusal = Some(printed.trim_end().to_owned());
            return;
        };
        story.warnings.extend(
            printed
                .lines()
                .filter(|line| line.starts_with("sbatch: "))
                .map(str::to_owned),
        );
        let mut own = story
            .jobs
            .iter()
            .filter(|job| job.array.map_or(job.id, |(array, _)| array) == first);
        story.passed = own.all(|job| job.state == JobState::Completed);
    }
}
