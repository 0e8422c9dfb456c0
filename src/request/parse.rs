//! The one option parser of `sbatch`, `srun` and `salloc`.

use itertools::Itertools;

use super::command::{Command, Source};
use super::error::ParseError;
use super::getopt::{Argument, Flag, Getopt, Word};
use super::options::Options;
use super::row::{Applied, Given, Row, turns_on};
use super::{directives, geometry, table, unemulated};
use crate::base::Env;
use crate::config::Config;
use crate::release::{Rule, rules};

fn emulated_rows() -> impl Iterator<Item = &'static Row> {
    geometry::OPTIONS.iter().chain(table::OPTIONS)
}

/// Where two rows have one name, the first that exists counts.
fn all_rows() -> impl Iterator<Item = &'static Row> {
    emulated_rows().chain(unemulated::OPTIONS)
}

/// The rules under which single options and variables exist, apart from those in the release table.
pub fn dated_rows() -> impl Iterator<Item = &'static Rule> {
    let rules_of = |row: &'static Row| {
        let of_variables = row.variables.iter().filter_map(|variable| variable.rule);
        row.rule.into_iter().chain(of_variables)
    };
    all_rows()
        .flat_map(rules_of)
        .filter(|rule| rule.is_row())
        .unique_by(|rule| rule.name())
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
    let words = directives::sbatch(script, file, &mut parser.options)?;
    if let Some(stray) = parser.read_words(&words)?.first() {
        return Err(ParseError::bad_value(format!(
            "Invalid directive found in batch script: {stray}"
        )));
    }
    let ignore_pbs = preview.sbatch.ignore_pbs || parser.options.sbatch.ignore_pbs;
    if !ignore_pbs && !env.contains_key("SBATCH_IGNORE_PBS") {
        let words = directives::foreign(script, file, &mut parser.options)?;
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
        let flag = row.flag;
        let short = flag
            .short
            .map_or("    ".into(), |letter| format!("-{letter}, "));
        let value = match flag.argument {
            Argument::None => "",
            Argument::Required => "=VALUE",
            Argument::Optional => "[=VALUE]",
        };
        let written = format!("{short}--{}{value}", flag.long.replace('|', ", --"));
        if emulated_rows().any(|emulated| std::ptr::eq(emulated, row)) {
            format!("  {written}")
        } else {
            format!("  {written:40} (not emulated)")
        }
    });
    let name = command.name();
    format!(
        "Usage: {name} [OPTIONS...] {operands}\n\nOptions, as in Slurm's manual of {name}:\n{}",
        lines.format("\n")
    )
}

/// How a SPANK plugin's option is written. A name that ends in `=` must have a value.
fn plugin_flag(name: &str) -> Flag<'_> {
    let (long, argument) = match name.strip_suffix('=') {
        Some(long) => (long, Argument::Required),
        None => (name, Argument::Optional),
    };
    Flag {
        long,
        short: None,
        argument,
    }
}

struct Parser<'a> {
    command: Command,
    config: &'a Config,
    /// The options of this command in this release, by name.
    rows: Vec<&'static Row>,
    options: Options,
}

impl<'a> Parser<'a> {
    fn new(command: Command, config: &'a Config) -> Self {
        let mut rows: Vec<&Row> = all_rows()
            .filter(|row| row.exists(command, config.release))
            .collect();
        rows.sort_by_key(|row| row.flag.long);
        rows.dedup_by_key(|row| row.flag.long);
        Self {
            command,
            config,
            rows,
            options: Options::default(),
        }
    }

    fn apply(&mut self, row: &Row, value: Option<&str>, source: Source) -> Applied {
        let given = Given {
            name: row.name(),
            value,
            source,
            command: self.command,
            config: self.config,
        };
        (row.apply)(&mut self.options, given)
    }

    fn read_environment(&mut self, env: &Env) -> Applied {
        for row in self.rows.clone() {
            for variable in row.variables {
                if !variable.is_read(self.command, self.config.release) {
                    continue;
                }
                let Some(value) = env.get(variable.name) else {
                    continue;
                };
                if row.flag.argument != Argument::None {
                    self.apply(row, Some(value), Source::Environment)?;
                } else if turns_on(value) {
                    self.apply(row, None, Source::Environment)?;
                }
            }
        }
        Ok(())
    }

    fn read_command_line(&mut self, args: &[String]) -> Applied {
        self.options.operands = self.read_words(args)?;
        let separator = self.options.operands.iter().position(|word| word == ":");
        if separator.is_some_and(|place| place == 0 || self.command == Command::Srun) {
            return Err(ParseError::heterogeneous());
        }
        Ok(())
    }

    /// Applies the options among `words`, and gives the operands.
    fn read_words(&mut self, words: &[String]) -> Result<Vec<String>, ParseError> {
        let own = self.rows.iter().map(|row| row.flag);
        let of_plugins = self.config.plugin_options.iter();
        let flags: Vec<Flag> = own
            .chain(of_plugins.map(|name| plugin_flag(name)))
            .collect();
        let mut getopt = Getopt::new(&flags, words).stop_at_operand();
        let mut operands = Vec::new();
        while let Some(word) = getopt.next() {
            match word {
                Ok(Word::Operand(operand)) => operands.push(operand.to_owned()),
                Ok(Word::Option(index, value)) => {
                    // A plugin's option has no row, and no effect.
                    if let Some(&row) = self.rows.get(index) {
                        self.apply(row, value, Source::Typed)?;
                    }
                }
                Err(message) => return Err(self.unreadable(message, getopt.unrecognized())),
            }
            if self.options.inquiry.is_some() {
                break;
            }
        }
        Ok(operands)
    }

    fn unreadable(&self, message: String, unknown_option: Option<&str>) -> ParseError {
        let twice = self.command == Command::Srun
            && self.config.release.has(rules::SRUN_REPEATS_OPTION_ERRORS);
        let lines = vec![message; if twice { 2 } else { 1 }];
        ParseError::unreadable(lines, unknown_option.map(String::from))
    }

    fn finish(mut self, env: &Env) -> Result<Options, ParseError> {
        if self.options.inquiry.is_some() {
            return Ok(self.options);
        }
        if self.options.quiet && self.options.verbose {
            return Err(ParseError::refused(
                "don't specify both --verbose (-v) and --quiet (-Q)",
            ));
        }
        geometry::settle(&mut self.options, self.command, env, self.config)?;
        Ok(self.options)
    }
}
