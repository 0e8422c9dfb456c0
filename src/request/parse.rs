//! The one option parser of `sbatch`, `srun` and `salloc`.

use itertools::Itertools;

use super::{Argument, Flag, Getopt, Options, Word, directives, geometry, table, unemulated};
use crate::base::Env;
use crate::config::Config;
use crate::release::{Rule, rules};

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Command {
    Sbatch,
    Srun,
    Salloc,
}

impl Command {
    pub fn name(self) -> &'static str {
        match self {
            Self::Sbatch => "sbatch",
            Self::Srun => "srun",
            Self::Salloc => "salloc",
        }
    }
}

/// Where an option's value came from.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Source {
    /// The command line, or a `#SBATCH` line.
    Typed,
    Environment,
}

/// One row of the option tables.
#[derive(Clone, Copy)]
pub struct OptionSpec {
    pub long: &'static str,
    pub short: Option<char>,
    pub argument: Argument,
    pub commands: &'static [Command],
    /// The option exists only in releases that have this rule.
    pub rule: Option<&'static Rule>,
    /// The variables that set it, for which command, and under which rule. A later one wins.
    pub variables: &'static [(Command, &'static str, Option<&'static Rule>)],
    pub apply: fn(&mut Options, Given<'_>) -> Result<(), ParseError>,
}

/// One occurrence of an option.
#[derive(Clone, Copy)]
pub struct Given<'a> {
    pub value: Option<&'a str>,
    pub source: Source,
    pub command: Command,
    pub config: &'a Config,
}

/// What the command prints on standard error, and its exit status.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct ParseError {
    /// Lines without the command's name, such as `error: Invalid --time specification`.
    pub lines: Vec<String>,
    /// Whether `Try "COMMAND --help" for more information` follows.
    pub suggests_help: bool,
    pub status: u8,
}

impl ParseError {
    /// A bad value, with status 255.
    pub fn error(text: impl std::fmt::Display) -> Self {
        Self {
            lines: vec![format!("error: {text}")],
            suggests_help: false,
            status: 255,
        }
    }

    /// The same with status 1.
    pub fn fatal(text: impl std::fmt::Display) -> Self {
        Self {
            status: 1,
            ..Self::error(text)
        }
    }

    pub(super) fn heterogeneous() -> Self {
        Self::fatal("heterogeneous jobs are not emulated by dryrack")
    }
}

/// Reads the environment and then the command line.
pub fn parse(
    command: Command,
    args: &[String],
    env: &Env,
    config: &Config,
) -> Result<Options, ParseError> {
    let mut parser = Parser::new(command, config);
    parser.read_environment(env)?;
    parser.read_command_line(args)?;
    parser.finish(env)
}

/// The same for `sbatch`, on top of the script's `#SBATCH` lines.
pub fn parse_batch(
    args: &[String],
    script: &str,
    env: &Env,
    config: &Config,
) -> Result<Options, ParseError> {
    let preview = preview_batch(args, config)?;
    let mut parser = Parser::new(Command::Sbatch, config);
    let file = preview
        .operands
        .first()
        .map_or("stdin", |path| path.rsplit('/').next().unwrap_or(path));
    let words = directives::sbatch(script, file, &mut parser.options.notices)?;
    if let Some(stray) = parser.read_words(&words)?.first() {
        return Err(ParseError::error(format!(
            "Invalid directive found in batch script: {stray}"
        )));
    }
    let ignore_pbs = preview.sbatch.ignore_pbs || parser.options.sbatch.ignore_pbs;
    if !ignore_pbs && !env.contains_key("SBATCH_IGNORE_PBS") {
        let words = directives::foreign(script, file, &mut parser.options.notices)?;
        parser.read_words(&words)?;
    }
    parser.read_environment(env)?;
    parser.read_command_line(args)?;
    parser.finish(env)
}

/// `sbatch`'s command line alone and unsettled, which is enough to find the script.
pub fn preview_batch(args: &[String], config: &Config) -> Result<Options, ParseError> {
    let mut parser = Parser::new(Command::Sbatch, config);
    parser.read_command_line(args)?;
    Ok(parser.options)
}

/// What `--help` prints: the options that the command has in this release.
pub fn help(command: Command, config: &Config) -> String {
    let operands = match command {
        Command::Sbatch => "script [args...]",
        Command::Srun => "executable [args...]",
        Command::Salloc => "[command [args...]]",
    };
    let lines = Parser::new(command, config).rows.into_iter().map(|row| {
        let flag = row.flag();
        let short = flag
            .short
            .map_or("    ".into(), |letter| format!("-{letter}, "));
        let value = match flag.argument {
            Argument::None => "",
            Argument::Required => "=VALUE",
            Argument::Optional => "[=VALUE]",
        };
        let written = format!("{short}--{}{value}", flag.long.replace('|', ", --"));
        match row {
            Row::Emulated(_) => format!("  {written}"),
            Row::Unemulated(_) => format!("  {written:40} (not emulated)"),
        }
    });
    let name = command.name();
    format!(
        "Usage: {name} [OPTIONS...] {operands}\n\nOptions, as in Slurm's manual of {name}:\n{}",
        lines.format("\n")
    )
}

#[derive(Clone, Copy)]
enum Row {
    Emulated(&'static OptionSpec),
    Unemulated(&'static unemulated::Unemulated),
}

impl Row {
    fn flag(self) -> Flag<'static> {
        match self {
            Self::Emulated(spec) => Flag {
                long: spec.long,
                short: spec.short,
                argument: spec.argument,
            },
            Self::Unemulated(option) => option.flag,
        }
    }
}

struct Parser<'a> {
    command: Command,
    config: &'a Config,
    /// The options of this command in this release, by name.
    rows: Vec<Row>,
    options: Options,
}

impl<'a> Parser<'a> {
    fn new(command: Command, config: &'a Config) -> Self {
        let exists = |commands: &[Command], rule: Option<&Rule>| {
            commands.contains(&command) && rule.is_none_or(|rule| config.release.has(rule))
        };
        let specs = || geometry::OPTIONS.iter().chain(table::OPTIONS);
        let emulated = specs()
            .filter(|spec| exists(spec.commands, spec.rule))
            .map(Row::Emulated);
        let others = unemulated::OPTIONS
            .iter()
            .filter(|option| exists(option.commands, option.rule));
        let mut rows: Vec<Row> = emulated.chain(others.map(Row::Unemulated)).collect();
        rows.sort_by_key(|row| row.flag().long);
        rows.dedup_by_key(|row| row.flag().long);
        Self {
            command,
            config,
            rows,
            options: Options::default(),
        }
    }

    fn apply(&mut self, row: Row, value: Option<&str>, source: Source) -> Result<(), ParseError> {
        let given = Given {
            value,
            source,
            command: self.command,
            config: self.config,
        };
        match row {
            Row::Emulated(spec) => (spec.apply)(&mut self.options, given),
            Row::Unemulated(option) => option.apply(&mut self.options),
        }
    }

    fn read_environment(&mut self, env: &Env) -> Result<(), ParseError> {
        for row in self.rows.clone() {
            let Row::Emulated(spec) = row else { continue };
            for &(command, name, rule) in spec.variables {
                let counts = command == self.command
                    && rule.is_none_or(|rule| self.config.release.has(rule));
                let Some(value) = counts.then(|| env.get(name)).flatten() else {
                    continue;
                };
                if spec.argument != Argument::None {
                    self.apply(row, Some(value), Source::Environment)?;
                } else if value.is_empty()
                    || value.eq_ignore_ascii_case("yes")
                    || table::leading_number(value) != 0
                {
                    self.apply(row, None, Source::Environment)?;
                }
            }
        }
        Ok(())
    }

    fn read_command_line(&mut self, args: &[String]) -> Result<(), ParseError> {
        self.options.operands = self.read_words(args)?;
        let separator = self.options.operands.iter().position(|word| word == ":");
        if separator.is_some_and(|place| place == 0 || self.command == Command::Srun) {
            return Err(ParseError::heterogeneous());
        }
        Ok(())
    }

    /// Applies the options among `words`, and gives the operands.
    fn read_words(&mut self, words: &[String]) -> Result<Vec<String>, ParseError> {
        let plugins = self
            .config
            .plugin_options
            .iter()
            .map(|name| match name.strip_suffix('=') {
                Some(long) => Flag {
                    long,
                    short: None,
                    argument: Argument::Required,
                },
                None => Flag {
                    long: name,
                    short: None,
                    argument: Argument::Optional,
                },
            });
        let flags: Vec<Flag> = self
            .rows
            .iter()
            .map(|row| row.flag())
            .chain(plugins)
            .collect();
        let mut operands = Vec::new();
        for word in Getopt::new(&flags, words).stop_at_operand() {
            match word.map_err(|message| self.unreadable(message))? {
                Word::Operand(operand) => operands.push(operand.to_owned()),
                Word::Option(index, value) => {
                    self.rows
                        .get(index)
                        .copied()
                        .map_or(Ok(()), |row| self.apply(row, value, Source::Typed))?;
                }
            }
            if self.options.inquiry.is_some() {
                break;
            }
        }
        Ok(operands)
    }

    fn unreadable(&self, message: String) -> ParseError {
        let twice = self.command == Command::Srun
            && self.config.release.has(rules::SRUN_REPEATS_OPTION_ERRORS);
        ParseError {
            lines: vec![message; 1 + usize::from(twice)],
            suggests_help: true,
            status: 255,
        }
    }

    fn finish(mut self, env: &Env) -> Result<Options, ParseError> {
        if self.options.inquiry.is_some() {
            return Ok(self.options);
        }
        if self.options.quiet && self.options.verbose {
            return Err(ParseError::fatal(
                "don't specify both --verbose (-v) and --quiet (-Q)",
            ));
        }
        let warnings = self.options.shape.settle(
            self.command,
            self.options.srun.job.is_some(),
            env,
            self.config,
        )?;
        self.options.notices.extend(warnings);
        Ok(self.options)
    }
}
