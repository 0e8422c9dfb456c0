//! The files that a run writes. All are opened before it starts, and put in place once it has ended.

use std::cell::RefCell;
use std::path::{Path, PathBuf};
use std::rc::Rc;

use crate::base::InputError;
use crate::engine::Engine;
use crate::report::file::{Guard, OutputFile};
use crate::report::html::Report;
use crate::report::logs::Logs;
use crate::report::run::{Outcome, Writer};
use crate::workload::trace::Replay;

#[derive(Clone, Debug, Default, clap::Args)]
#[command(next_help_heading = "Output files")]
pub struct OutputArgs {
    /// Write every event, as JSON Lines
    #[arg(long, value_name = "FILE")]
    events: Option<PathBuf>,
    /// Write slurmctld.log and a log for each node into this folder
    #[arg(long, value_name = "DIR")]
    logs: Option<PathBuf>,
    /// Write a report as one offline HTML page
    #[arg(long, value_name = "FILE")]
    report: Option<PathBuf>,
    /// Write the expectations and invariants as JUnit XML
    #[arg(long, value_name = "FILE")]
    junit: Option<PathBuf>,
    /// Write a row for each job, as CSV
    #[arg(long, value_name = "FILE")]
    csv: Option<PathBuf>,
}

pub struct Outputs {
    title: String,
    guard: Guard,
    events: Option<OutputFile>,
    report: Option<OutputFile>,
    junit: Option<OutputFile>,
    csv: Option<OutputFile>,
    log_folder: Option<PathBuf>,
    replay: Option<Replay>,
    page: Option<Rc<RefCell<Report>>>,
    logs: Option<Rc<RefCell<Logs>>>,
    writers: Vec<Rc<RefCell<Writer>>>,
}

impl Outputs {
    /// `input` is the scenario, script or trace, which also names the reports.
    pub fn open(args: &OutputArgs, input: &Path) -> Result<Self, InputError> {
        let mut guard = Guard::of_inputs([input]);
        let mut create =
            |path: &Option<PathBuf>| path.as_deref().map(|path| guard.create(path)).transpose();
        let title = input.file_name().unwrap_or_default();
        Ok(Self {
            title: title.to_string_lossy().into_owned(),
            events: create(&args.events)?,
            report: create(&args.report)?,
            junit: create(&args.junit)?,
            csv: create(&args.csv)?,
            guard,
            log_folder: args.logs.clone(),
            replay: None,
            page: None,
            logs: None,
            writers: Vec::new(),
        })
    }

    pub fn of_replay(self, replay: Option<Replay>) -> Self {
        Self { replay, ..self }
    }

    pub fn attach(mut self, engine: &mut Engine) -> Result<Self, InputError> {
        let config = engine.link().config().clone();
        let calendar = engine.link().calendar().clone();
        self.guard.add_inputs(&config.sources)?;
        if let Some(folder) = &self.log_folder {
            let logs = Logs::new(config.clone(), calendar.clone());
            self.logs = Some(engine.observe(logs.kept_in(folder, &mut self.guard)?));
        }
        if let Some(file) = self.events.take() {
            let writer = Writer::of_events(file, engine.link());
            self.writers.push(engine.observe(writer));
        }
        if let Some(file) = self.csv.take() {
            let writer = Writer::of_jobs(file, self.replay.take());
            self.writers.push(engine.observe(writer));
        }
        if self.report.is_some() {
            self.page = Some(engine.observe(Report::new(config, calendar)));
        }
        Ok(self)
    }

    /// Refuses the run if an output is one of these files, which it has read.
    pub fn add_inputs(
        &mut self,
        inputs: impl IntoIterator<Item = impl AsRef<Path>>,
    ) -> Result<(), InputError> {
        self.guard.add_inputs(inputs)
    }

    pub fn have_failed(&self) -> bool {
        self.writers
            .iter()
            .any(|writer| writer.borrow().has_failed())
    }

    /// Every file is written in full before the first takes its place.
    pub fn finish(self, engine: &Engine, outcome: &Outcome) -> Result<(), InputError> {
        let mut files = Vec::new();
        for writer in &self.writers {
            files.extend(writer.borrow_mut().close()?);
        }
        if let Some((file, page)) = self.report.zip(self.page) {
            let page = page.borrow_mut().page(&self.title, engine.now(), outcome);
            files.push(file.filled(page)?);
        }
        if let Some(file) = self.junit {
            files.push(file.filled(outcome.junit(&self.title))?);
        }
        if let Some(logs) = self.logs {
            logs.borrow_mut().save()?;
        }
        for file in files {
            file.finish()?;
        }
        Ok(())
    }
}
