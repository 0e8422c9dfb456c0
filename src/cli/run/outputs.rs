//! The files that a run writes. All are opened before it starts, and put in place once it has ended.

use std::cell::RefCell;
use std::path::{Path, PathBuf};
use std::rc::Rc;

use crate::base::InputError;
use crate::engine::Engine;
use crate::report::file::OutputFile;
use crate::report::html::Report;
use crate::report::logs::Logs;
use crate::report::run::{Outcome, Writer};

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

/// Refuses a slip that would replace an input, or one output with another.
pub fn refuse_clashes(inputs: &[&Path], outputs: &[&Path]) -> Result<(), InputError> {
    let identity = |path: &Path| {
        let path = std::path::absolute(path).ok()?;
        path.canonicalize()
            .ok()
            .or_else(|| Some(path.parent()?.canonicalize().ok()?.join(path.file_name()?)))
    };
    let mut taken: Vec<_> = inputs.iter().map(|path| identity(path)).collect();
    for path in outputs
        .iter()
        .filter(|path| path.is_file() || !path.exists())
    {
        let identity = identity(path);
        if let Some(place) = taken
            .iter()
            .position(|known| known.is_some() && *known == identity)
        {
            let what = if place < inputs.len() {
                "the input"
            } else {
                "another output"
            };
            return Err(InputError::new(format!("this output would replace {what}")).in_file(path));
        }
        taken.push(identity);
    }
    Ok(())
}

pub struct Outputs {
    title: String,
    events: Option<OutputFile>,
    report: Option<OutputFile>,
    junit: Option<OutputFile>,
    csv: Option<OutputFile>,
    log_folder: Option<PathBuf>,
    page: Option<Rc<RefCell<Report>>>,
    logs: Option<Rc<RefCell<Logs>>>,
    writers: Vec<Rc<RefCell<Writer>>>,
}

impl Outputs {
    pub fn open(args: &OutputArgs, input: &Path) -> Result<Self, InputError> {
        let paths = [
            &args.events,
            &args.logs,
            &args.report,
            &args.junit,
            &args.csv,
        ];
        refuse_clashes(
            &[input],
            &paths
                .into_iter()
                .filter_map(Option::as_deref)
                .collect::<Vec<_>>(),
        )?;
        let open = |path: &Option<PathBuf>| path.as_deref().map(OutputFile::create).transpose();
        Ok(Self {
            title: input
                .file_name()
                .unwrap_or_default()
                .to_string_lossy()
                .into_owned(),
            events: open(&args.events)?,
            report: open(&args.report)?,
            junit: open(&args.junit)?,
            csv: open(&args.csv)?,
            log_folder: args.logs.clone(),
            page: None,
            logs: None,
            writers: Vec::new(),
        })
    }

    pub fn attach(mut self, engine: &mut Engine) -> Result<Self, InputError> {
        let events = self
            .events
            .take()
            .map(|file| Writer::of_events(file, engine.link()));
        let writers = events
            .into_iter()
            .chain(self.csv.take().map(Writer::of_jobs));
        self.writers = writers.map(|writer| engine.observe(writer)).collect();
        let (config, calendar) = (
            engine.link().config().clone(),
            engine.link().calendar().clone(),
        );
        self.page = self
            .report
            .is_some()
            .then(|| engine.observe(Report::new(config.clone(), calendar.clone())));
        self.logs = self
            .log_folder
            .is_some()
            .then(|| engine.observe(Logs::new(config, calendar).keeping()));
        self.write_logs().map(|()| self)
    }

    fn write_logs(&self) -> Result<(), InputError> {
        self.logs
            .iter()
            .zip(&self.log_folder)
            .try_for_each(|(logs, folder)| logs.borrow_mut().write_to(folder))
    }

    pub fn have_failed(&self) -> bool {
        self.writers
            .iter()
            .any(|writer| writer.borrow().has_failed())
    }

    pub fn finish(self, engine: &Engine, outcome: &Outcome) -> Result<(), InputError> {
        self.writers
            .iter()
            .try_for_each(|writer| writer.borrow_mut().finish())?;
        self.write_logs()?;
        if let Some((file, page)) = self.report.zip(self.page) {
            file.write_whole(page.borrow_mut().page(&self.title, engine.now(), outcome))?;
        }
        self.junit
            .map_or(Ok(()), |file| file.write_whole(outcome.junit(&self.title)))
    }
}
