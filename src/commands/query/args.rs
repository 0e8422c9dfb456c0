//! The commands' options. Each command lists its own in one text, which is both its table and its `--help`:
//!
//! ```text
//! -j --jobs[=LIST]         what it does
//!    --json[=PARSER]       not emulated
//! ```

use itertools::Itertools;

pub use super::options::{Names, items};
use super::{Context, Outcome, Stop};
use crate::release::rules;
use crate::request::{Argument, Flag, Getopt, Word};

const NOT_EMULATED: &str = "not emulated";

const COMMON: &str = "
   --help                    print this text
   --usage                   the same
-V --version                 print the release
-v --verbose                 accepted";

pub struct Args<'a> {
    cx: &'a Context,
    command: &'static str,
    /// Each under the first of its long names.
    pub options: Vec<(&'static str, Option<&'a str>)>,
    pub operands: Vec<&'a str>,
}

fn read_line(line: &'static str) -> (Flag<'static>, &'static str) {
    let (name, description) = line[5..].split_once(' ').unwrap_or((&line[5..], ""));
    let (long, argument) = match name.find(['=', '[']).map(|at| name.split_at(at)) {
        Some((long, value)) => (
            long,
            if value.starts_with('[') {
                Argument::Optional
            } else {
                Argument::Required
            },
        ),
        None => (name, Argument::None),
    };
    (
        Flag {
            long,
            short: line.chars().nth(1).filter(|letter| *letter != ' '),
            argument,
        },
        description.trim(),
    )
}

impl<'a> Args<'a> {
    /// Answers `--help` and `--version`, and refuses what is not emulated.
    pub fn parse(
        cx: &'a Context,
        command: &'static str,
        table: &'static str,
        words: &'a [String],
    ) -> Outcome<Self> {
        let lines = || {
            table
                .lines()
                .chain(COMMON.lines())
                .filter(|line| !line.is_empty())
        };
        let rows = lines().map(read_line).unique_by(|(flag, _)| flag.long);
        let (flags, descriptions): (Vec<Flag>, Vec<&str>) = rows.unzip();
        let mut args = Self {
            cx,
            command,
            options: Vec::new(),
            operands: Vec::new(),
        };
        for word in Getopt::new(&flags, words) {
            let (index, value) = match word.map_err(|message| args.misuse(&message))? {
                Word::Option(index, value) => (index, value),
                Word::Operand(operand) => {
                    args.operands.push(operand);
                    continue;
                }
            };
            let name = flags[index].long.split('|').next().unwrap_or_default();
            match name {
                _ if descriptions[index] == NOT_EMULATED => {
                    return Err(args.not_emulated(&format!("--{name}")));
                }
                "help" | "usage" => cx.print(&format!(
                    "Usage: {command} [OPTIONS]\n  {}",
                    lines().join("\n  ")
                )),
                "version" => cx.print(&format!("slurm {}", cx.config().release)),
                _ => {
                    args.options.push((name, value));
                    continue;
                }
            }
            return Err(Stop::silently(0));
        }
        Ok(args)
    }

    fn misuse(&self, message: &str) -> Stop {
        match self.command {
            "sacct" => format!("sacct: {message}").into(),
            command => {
                format!("{command}: {message}\nTry \"{command} --help\" for more information")
                    .into()
            }
        }
    }

    pub fn error(&self, message: impl std::fmt::Display) -> Stop {
        format!("{}: error: {message}", self.command).into()
    }

    pub fn not_emulated(&self, what: &str) -> Stop {
        Stop::not_emulated(self.command, what)
    }

    pub fn has(&self, name: &str) -> bool {
        self.options.iter().any(|(own, _)| *own == name)
    }

    pub fn values(&self, name: &'static str) -> impl Iterator<Item = &'a str> {
        self.options
            .iter()
            .filter(move |(own, _)| *own == name)
            .filter_map(|(_, value)| *value)
    }

    /// The last one wins.
    pub fn value(&self, name: &'static str) -> Option<&'a str> {
        self.values(name).last()
    }

    /// All values, as one list.
    pub fn all_names(&self, name: &'static str) -> Names<'a> {
        Names(
            self.has(name)
                .then(|| self.values(name).flat_map(items).collect()),
        )
    }

    /// Checks `--clusters`, and gives the line that then precedes the output.
    pub fn cluster_line(&self) -> Outcome<Option<String>> {
        let Some(list) = self.value("clusters").or(self.cx.var("SLURM_CLUSTERS")) else {
            return Ok(None);
        };
        let (own, command) = (&self.cx.config().settings.cluster_name, self.command);
        if items(list)
            .any(|name| name.eq_ignore_ascii_case(own) || name.eq_ignore_ascii_case("all"))
        {
            return Ok(Some(format!("CLUSTER: {own}")));
        }
        let mut stop = self.error(format!(
            "No cluster '{list}' known by database.\n{command}: error: '{list}' can't be reached now, or it is an \
             invalid entry for --cluster.  Use 'sacctmgr list clusters' to see available clusters."
        ));
        if self.cx.link.has(rules::UNKNOWN_CLUSTER_IS_FATAL) {
            stop.text += &format!("\n{command}: fatal: Could not get cluster information");
        }
        Err(stop)
    }
}
