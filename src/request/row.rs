//! One row of the tables of options.

use super::command::Command::{Salloc, Sbatch, Srun};
use super::command::{Command, Source};
use super::error::ParseError;
use super::getopt::{Argument, Flag};
use super::options::Options;
use crate::config::Config;
use crate::release::{Release, Rule};

pub const SBATCH: &[Command] = &[Sbatch];
pub const SRUN: &[Command] = &[Srun];
pub const SALLOC: &[Command] = &[Salloc];
pub const NOT_SBATCH: &[Command] = &[Srun, Salloc];
pub const NOT_SRUN: &[Command] = &[Sbatch, Salloc];
pub const NOT_SALLOC: &[Command] = &[Sbatch, Srun];

pub type Applied = Result<(), ParseError>;
pub type Apply = fn(&mut Options, Given<'_>) -> Applied;

pub struct Row {
    pub flag: Flag<'static>,
    pub commands: &'static [Command],
    /// The option exists only in releases that have this rule.
    pub rule: Option<&'static Rule>,
    /// The variables that set it. A later one wins.
    pub variables: &'static [Variable],
    pub apply: Apply,
}

/// A variable that one command reads as an option.
pub struct Variable {
    pub command: Command,
    pub name: &'static str,
    pub rule: Option<&'static Rule>,
}

/// One occurrence of an option.
#[derive(Clone, Copy)]
pub struct Given<'a> {
    /// The option's long name, or the first of several.
    pub name: &'static str,
    pub value: Option<&'a str>,
    pub source: Source,
    pub command: Command,
    pub config: &'a Config,
}

impl<'a> Given<'a> {
    /// The value, or nothing if there is none.
    pub fn text(self) -> &'a str {
        self.value.unwrap_or_default()
    }

    pub fn has(self, rule: &Rule) -> bool {
        self.config.release.has(rule)
    }

    pub fn invalid(self) -> ParseError {
        ParseError::bad_specification(self.name)
    }
}

/// An option of all three commands in every release. It is written `p|partition=` if it takes a
/// value, `I|immediate?` if it may, and `parsable` if it takes none.
pub const fn row(written: &'static str, apply: Apply) -> Row {
    let (short, long) = match written.as_bytes() {
        [letter, b'|', ..] => (Some(*letter as char), written.split_at(2).1),
        _ => (None, written),
    };
    let (argument, mark) = match long.as_bytes() {
        [.., b'='] => (Argument::Required, 1),
        [.., b'?'] => (Argument::Optional, 1),
        _ => (Argument::None, 0),
    };
    let flag = Flag {
        long: long.split_at(long.len() - mark).0,
        short,
        argument,
    };
    Row {
        flag,
        commands: &[Sbatch, Srun, Salloc],
        rule: None,
        variables: &[],
        apply,
    }
}

impl Row {
    pub const fn of(self, commands: &'static [Command]) -> Self {
        Self { commands, ..self }
    }

    pub const fn under(self, rule: &'static Rule) -> Self {
        Self {
            rule: Some(rule),
            ..self
        }
    }

    pub const fn env(self, variables: &'static [Variable]) -> Self {
        Self { variables, ..self }
    }

    pub fn name(&self) -> &'static str {
        let names = self.flag.long;
        names.split_once('|').map_or(names, |(first, _)| first)
    }

    pub fn exists(&self, command: Command, release: Release) -> bool {
        self.commands.contains(&command) && self.rule.is_none_or(|rule| release.has(rule))
    }
}

pub const fn sbatch(name: &'static str) -> Variable {
    Variable::new(Sbatch, name)
}

pub const fn srun(name: &'static str) -> Variable {
    Variable::new(Srun, name)
}

pub const fn salloc(name: &'static str) -> Variable {
    Variable::new(Salloc, name)
}

impl Variable {
    const fn new(command: Command, name: &'static str) -> Self {
        Self {
            command,
            name,
            rule: None,
        }
    }

    pub const fn under(self, rule: &'static Rule) -> Self {
        Self {
            rule: Some(rule),
            ..self
        }
    }

    pub fn is_read(&self, command: Command, release: Release) -> bool {
        self.command == command && self.rule.is_none_or(|rule| release.has(rule))
    }
}

/// The same variable under each command's prefix. `srun`'s is `SLURM_`.
macro_rules! each {
    ($name:literal) => {
        &[
            $crate::request::row::sbatch(concat!("SBATCH_", $name)),
            $crate::request::row::salloc(concat!("SALLOC_", $name)),
            $crate::request::row::srun(concat!("SLURM_", $name)),
        ]
    };
}

pub(super) use each;

/// What C's `atoi` makes of a text.
pub fn leading_number(text: &str) -> i64 {
    let text = text.trim_start();
    let sign = usize::from(text.starts_with(['-', '+']));
    match text[sign..].bytes().take_while(u8::is_ascii_digit).count() {
        0 => 0,
        digits => text[..sign + digits].parse().unwrap_or(i64::MAX),
    }
}

/// Whether a variable with this value turns on an option that takes none.
pub fn turns_on(value: &str) -> bool {
    value.is_empty() || value.eq_ignore_ascii_case("yes") || leading_number(value) != 0
}
