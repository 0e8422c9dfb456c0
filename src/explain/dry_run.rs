//! Takes one job script through virtual time, once.

use std::cell::RefCell;
use std::path::{Path, PathBuf};
use std::sync::{Arc, OnceLock};

use itertools::Itertools;

use super::recorder::Recorder;
use super::story::{End, Output, Story};
use crate::base::{Calendar, Doubt, InputError, text};
use crate::config::Config;
use crate::engine::{Engine, Setup};
use crate::protocol::event::Event;
use crate::script::{self, Alternative, Amendment, HOME, Hints, Machine, Programs};

/// A script that requeues or submits itself is followed this many times.
const REPEATS: u32 = 100;

/// The options of pyxis, the container plugin that many sites have. `=` marks one that takes a value.
const PYXIS_OPTIONS: &str = "container-image= container-mounts= container-workdir= container-name= \
    container-save= container-env= container-mount-home no-container-mount-home container-remap-root \
    no-container-remap-root container-entrypoint no-container-entrypoint container-entrypoint-log \
    container-writable container-readonly";

/// For the built-in cluster, which stands for any site.
pub fn declare_common_plugins(config: &mut Config) {
    let options = PYXIS_OPTIONS.split_whitespace().map(str::to_owned);
    config.plugin_options.extend(options);
}

/// A job script to take through virtual time.
#[derive(Clone)]
pub struct DryRun {
    pub script: PathBuf,
    /// The text of a script that is built in, and so has no file.
    pub text: Option<&'static str>,
    pub config: Arc<Config>,
    pub programs: Programs,
    pub hints: Hints,
    pub seed: u64,
    /// Options for `sbatch`, and arguments for the script.
    pub options: Vec<String>,
    pub arguments: Vec<String>,
    /// The script's text, once it has been read. A pipe can be read only once.
    pub source: Arc<OnceLock<String>>,
}

/// How a later run differs from the first: by an edit that tries a cure, or in what it assumes.
#[derive(Default)]
pub(super) struct Variation {
    pub amendments: Vec<Amendment>,
    /// A `NAME=value` to export first.
    pub export: Option<&'static str>,
    /// Another text for the script.
    pub source: Option<String>,
    pub alternative: Alternative,
}

/// A run that has not begun. Observers may still be added to its engine.
pub(super) struct Ready {
    pub engine: Engine,
    machine: Machine,
    /// The line that submits the script.
    line: String,
}

impl DryRun {
    pub fn new(script: PathBuf, config: Arc<Config>) -> Self {
        Self {
            script,
            text: None,
            config,
            programs: Programs::default(),
            hints: Hints::default(),
            seed: 0,
            options: Vec::new(),
            arguments: Vec::new(),
            source: Arc::default(),
        }
    }

    /// Runs it once, with no verdict and no search for cures.
    pub fn story(&self) -> Result<Story, InputError> {
        let story = self.vary(Variation::default())?;
        match story.end {
            End::GaveUp(error) => Err(error),
            _ => Ok(story),
        }
    }

    pub(super) fn vary(&self, variation: Variation) -> Result<Story, InputError> {
        let mut ready = self.prepare(variation)?;
        crate::gaps::watch(&mut ready.engine);
        Ok(self.submit(ready).0)
    }

    pub(super) fn source(&self) -> Result<&str, InputError> {
        if let Some(source) = self.source.get() {
            return Ok(source);
        }
        let source = match self.text {
            Some(text) => text.to_owned(),
            None => text::read(&self.script, script::MAX_SCRIPT)?,
        };
        script::check_script(&source).map_err(|error| error.in_file(&self.script))?;
        Ok(self.source.get_or_init(|| source))
    }

    pub(super) fn prepare(&self, variation: Variation) -> Result<Ready, InputError> {
        let source = self.source()?;
        let name = self.script.file_name().unwrap_or_default();
        let name = name.to_string_lossy();
        let folder = match self.text {
            Some(_) => None,
            None => self.script.parent().map(Path::to_owned),
        };
        let machine = Machine::new(self.programs.clone(), folder);
        if let Some(edited) = &variation.source {
            machine.add_file(&name, edited);
        } else if self.text.is_some() || !self.script.is_file() {
            machine.add_file(&name, source);
        }
        machine.tell(&self.hints);
        machine.keep_assumptions(variation.alternative);
        for amendment in variation.amendments {
            machine.amend(amendment);
        }
        let setup = Setup {
            config: self.config.clone(),
            calendar: Calendar::default(),
            seed: self.seed,
            accounting: true,
        };
        let mut engine = Engine::new(setup, Box::new(machine.clone()));
        engine.observe(machine.clone());
        let path = format!("{HOME}/{name}");
        let words = self.options.iter().chain([&path]).chain(&self.arguments);
        let line = format!(
            "{} sbatch {}",
            variation.export.unwrap_or_default(),
            words.map(|word| script::quote(word)).join(" ")
        );
        Ok(Ready {
            engine,
            machine,
            line,
        })
    }

    pub(super) fn submit(&self, ready: Ready) -> (Story, Engine) {
        let Ready {
            mut engine,
            machine,
            line,
        } = ready;
        let recorder = engine.observe(Recorder::new(engine.link()));
        let entry = machine.enter(engine.link(), &line, &self.script, 1);
        let end = follow(&mut engine, &machine, &recorder);
        let mut story = Story {
            script: self.script.clone(),
            end,
            evidence: machine.take_evidence(),
            files_read: machine.files_read(),
            ..recorder.borrow_mut().take_story()
        };
        name_steps(&mut story);
        for (path, text) in machine.outputs() {
            let file = path.strip_prefix(&format!("{HOME}/")).unwrap_or(&path);
            let file = file.to_owned();
            story.output.push(Output { file, text });
        }
        let printed = entry.output();
        if story.jobs.is_empty() {
            story.refusal = Some(printed.trim_end().to_owned());
        } else {
            let remarks = printed.lines().filter(|line| line.starts_with("sbatch: "));
            story.warnings.extend(remarks.map(str::to_owned));
        }
        (story, engine)
    }
}

fn follow(engine: &mut Engine, machine: &Machine, recorder: &RefCell<Recorder>) -> End {
    engine.settle();
    let mut submissions_by_then = None;
    while machine.failure().is_none() && !engine.is_finished() && engine.step() {
        let Some(what) = endless_chain(&recorder.borrow(), &mut submissions_by_then) else {
            continue;
        };
        let remedy = "end the chain sooner, through the script's arguments or with --exists, --writes or --prints";
        engine.link().emit(Event::Doubt(Doubt::new(what, remedy)));
        engine.settle();
        return End::CutShort;
    }
    machine.failure().map_or(End::Finished, End::GaveUp)
}

/// Says how the jobs go on, once they have done so for too long.
fn endless_chain(recorder: &Recorder, submissions_by_then: &mut Option<usize>) -> Option<String> {
    if recorder.most_restarts > REPEATS {
        return Some(format!(
            "a job goes on being requeued, and only its first {REPEATS} runs were followed"
        ));
    }
    let (_, first) = recorder.jobs.first_key_value()?;
    if !first.state.has_ended() {
        return None;
    }
    // The tasks of an array get their records one by one, and are no chain.
    let submissions = recorder.submissions;
    let before = *submissions_by_then.get_or_insert(submissions);
    (submissions > before + REPEATS as usize)
        .then(|| format!("jobs go on submitting jobs, and only the first {REPEATS} were followed"))
}

/// Gives each step the line and the command from which it came.
fn name_steps(story: &mut Story) {
    for step in &mut story.steps {
        let Some(call) = step.pid().and_then(|pid| story.evidence.calls.get(&pid)) else {
            continue;
        };
        step.line = Some(call.place.line);
        if call.is_by_launcher {
            step.command = call.command.clone();
        }
        step.call = Some(call.clone());
    }
}
