//! What all subcommands share: the choice of cluster, printing, and how they end.

use std::fmt::Display;
use std::io::{self, Write};
use std::path::PathBuf;
use std::process::ExitCode;

use anstyle::{AnsiColor, Style};
use serde::Serialize;

use crate::base::{InputError, text};
use crate::config::Config;
use crate::release::Release;

/// The exit status, or why there is no result.
pub type Outcome = Result<u8, Stop>;

pub enum Stop {
    BadInput(InputError),
    /// Nobody reads standard output any more.
    ClosedPipe,
}

impl From<InputError> for Stop {
    fn from(error: InputError) -> Self {
        Self::BadInput(error)
    }
}

#[derive(Clone, Debug, clap::Args)]
pub struct ClusterArgs {
    /// A site's Slurm folder, or its slurm.conf [default: a small built-in cluster]
    #[arg(long, value_name = "DIR")]
    pub cluster: Option<PathBuf>,
    /// The Slurm release, such as 22.05 or 22.05.8 [default: the folder's, or the newest that starts on it]
    #[arg(long, value_name = "RELEASE")]
    pub slurm: Option<Release>,
}

impl ClusterArgs {
    /// Loads the cluster, and prints its warnings.
    pub fn load(&self) -> Result<Config, InputError> {
        let config = self.open()?;
        warn_of(&config);
        Ok(config)
    }

    /// Loads the cluster, and prints nothing.
    pub fn open(&self) -> Result<Config, InputError> {
        match &self.cluster {
            Some(folder) => Config::open(folder, self.slurm),
            None => Config::built_in(self.slurm.unwrap_or_default()),
        }
    }
}

/// Prints what a configuration and its release leave unemulated.
pub fn warn_of(config: &Config) {
    for notice in config.notices() {
        warn(notice);
    }
}

pub fn warn(message: impl Display) {
    report(AnsiColor::Yellow, "warning", message);
}

fn report(colour: AnsiColor, kind: &str, message: impl Display) {
    let style = Style::new().bold().fg_color(Some(colour.into()));
    // There is nowhere left to report a failure of standard error.
    let _ = writeln!(anstream::stderr(), "{style}{kind}:{style:#} {message}");
}

/// Writes to standard output, without the colours unless it is a terminal.
pub fn print(text: impl Display) -> Result<(), Stop> {
    let mut stdout = anstream::stdout().lock();
    stdout
        .write_all(text.to_string().as_bytes())
        .and_then(|()| stdout.flush())
        .map_err(|error| match error.kind() {
            io::ErrorKind::BrokenPipe => Stop::ClosedPipe,
            _ => InputError::new(format!("cannot write to standard output: {error}")).into(),
        })
}

/// Columns two blanks apart, with no borders.
pub fn table<const N: usize>(heads: [&str; N], rows: impl Iterator<Item = [String; N]>) -> String {
    let mut table = comfy_table::Table::new();
    table
        .load_style(comfy_table::presets::NOTHING)
        .set_header(heads)
        .add_rows(rows);
    for column in table.column_iter_mut() {
        column.set_padding((0, 2));
    }
    table.trim_fmt() + "\n"
}

/// Writes a value as one line of JSON.
pub fn print_json(value: &impl Serialize) -> Result<(), Stop> {
    let json = serde_json::to_string(value).map_err(|error| InputError::new(error.to_string()))?;
    print(format_args!("{json}\n"))
}

/// `DRYRACK_LOG=debug` turns on dryrack's own diagnostics.
pub fn start_diagnostics() {
    if let Some(level) = std::env::var("DRYRACK_LOG")
        .ok()
        .and_then(|level| level.parse::<tracing::Level>().ok())
    {
        tracing_subscriber::fmt()
            .with_max_level(level)
            .with_writer(io::stderr)
            .init();
    }
}

pub fn exit_with(outcome: Outcome) -> ExitCode {
    match outcome {
        Ok(status) => status.into(),
        Err(Stop::ClosedPipe) => ExitCode::SUCCESS,
        Err(Stop::BadInput(error)) => {
            let place_and_cause = InputError {
                fix: None,
                ..error.clone()
            };
            let excerpt = excerpt(&error).unwrap_or_default();
            let fix = error
                .fix
                .map(|fix| format!("\n  help: {fix}"))
                .unwrap_or_default();
            report(
                AnsiColor::Red,
                "error",
                format_args!("{place_and_cause}{excerpt}{fix}"),
            );
            2.into()
        }
    }
}

/// The line that an error points at.
fn excerpt(error: &InputError) -> Option<String> {
    let file = error.file.as_deref().filter(|file| file.is_file())?;
    let number = error.line?;
    let text = text::read(file, 16 << 20).ok()?;
    let line = text.lines().nth(number.checked_sub(1)?)?;
    let shown: String = line
        .chars()
        .take(160)
        .map(|c| if c.is_control() { ' ' } else { c })
        .collect();
    Some(format!("\n{number:>6} | {shown}"))
}

#[derive(Clone, Debug, Default, clap::Args)]
pub struct PluginArgs {
    /// Accept an option that a site's plugin adds to sbatch, srun and salloc
    #[arg(
        long = "plugin-option",
        value_name = "NAME[=]",
        allow_hyphen_values = true
    )]
    names: Vec<String>,
}

impl PluginArgs {
    pub fn declare_in(&self, config: &mut Config) {
        config.plugin_options.extend(
            self.names
                .iter()
                .map(|name| name.trim_start_matches('-').into()),
        );
    }
}
