//! The query commands' options. Each command declares a table with [`options!`], which gives it an
//! enum to read them by, and its `--help`.

use std::fmt::Display;

use itertools::Itertools;

use super::{Context, Outcome, Stop};
use crate::base::User;
use crate::release::{Rule, rules};
use crate::request::{Argument, Flag, Getopt, Word};

const IGNORED: &str = "not emulated, and ignored";

/// Declares the enum `Opt` of a command's options, each with its [`Spec`]:
///
/// ```text
/// options! {
///     "squeue";
///     Jobs => short('j', "jobs").may_take("LIST").does("only these jobs"),
///     Json => long("json").may_take("PARSER").not_emulated(),
/// }
/// ```
macro_rules! options {
    ($command:literal; $($name:ident => $spec:expr,)+) => {
        #[derive(Clone, Copy, Debug, PartialEq, Eq)]
        pub enum Opt {
            $($name),+
        }

        impl $crate::commands::query::options::Options for Opt {
            const COMMAND: &str = $command;
            const TABLE: &[(Self, $crate::commands::query::options::Spec)] = {
                use $crate::commands::query::options::{long, short};
                &[$((Self::$name, $spec)),+]
            };
        }
    };
}

pub(super) use options;

/// The options of one command.
pub trait Options: Copy + Eq + 'static {
    const COMMAND: &str;
    const TABLE: &[(Self, Spec)];

    fn dated_rows() -> impl Iterator<Item = &'static Rule> {
        Self::TABLE.iter().filter_map(|(_, spec)| spec.since)
    }
}

/// What dryrack does when an option is given.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Treatment {
    /// The command reads it, or it makes no difference on an emulated cluster.
    Emulated,
    /// The command goes on without it, and the run cannot pass.
    Ignored,
    Refused,
    Help,
    Version,
    /// Ignored too, but for the date that `squeue` and `sinfo` then print.
    Verbose,
}

/// One row of a table of options.
#[derive(Clone, Copy)]
pub struct Spec {
    flag: Flag<'static>,
    /// What `--help` calls its value.
    value_name: &'static str,
    description: &'static str,
    treatment: Treatment,
    variable: Option<&'static str>,
    since: Option<&'static Rule>,
}

/// An option with no letter. `|` separates aliases.
pub const fn long(names: &'static str) -> Spec {
    Spec {
        flag: Flag {
            long: names,
            short: None,
            argument: Argument::None,
        },
        value_name: "",
        description: "",
        treatment: Treatment::Emulated,
        variable: None,
        since: None,
    }
}

pub const fn short(letter: char, names: &'static str) -> Spec {
    let mut spec = long(names);
    spec.flag.short = Some(letter);
    spec
}

impl Spec {
    pub const fn takes(mut self, value_name: &'static str) -> Self {
        self.flag.argument = Argument::Required;
        self.value_name = value_name;
        self
    }

    /// It takes a value only if that is attached to it.
    pub const fn may_take(mut self, value_name: &'static str) -> Self {
        self.flag.argument = Argument::Optional;
        self.value_name = value_name;
        self
    }

    pub const fn does(mut self, description: &'static str) -> Self {
        self.description = description;
        self
    }

    /// The command refuses it by name.
    pub const fn not_emulated(self) -> Self {
        self.treated(Treatment::Refused, "not emulated")
    }

    pub const fn ignored(self) -> Self {
        self.treated(Treatment::Ignored, IGNORED)
    }

    pub const fn prints_help(self) -> Self {
        self.treated(Treatment::Help, "print this text")
    }

    /// The environment variable that stands in for it.
    pub const fn or_variable(mut self, name: &'static str) -> Self {
        self.variable = Some(name);
        self
    }

    /// Only releases that have `rule` know it.
    pub const fn under(mut self, rule: &'static Rule) -> Self {
        self.since = Some(rule);
        self
    }

    const fn treated(mut self, treatment: Treatment, description: &'static str) -> Self {
        self.treatment = treatment;
        self.does(description)
    }

    /// The first of its long names.
    fn name(&self) -> &'static str {
        self.flag.long.split('|').next().unwrap_or_default()
    }

    fn help_line(&self) -> String {
        let letter = match self.flag.short {
            Some(letter) => format!("-{letter}"),
            None => "  ".into(),
        };
        let value = match self.flag.argument {
            Argument::None => String::new(),
            Argument::Required => format!("={}", self.value_name),
            Argument::Optional => format!("[={}]", self.value_name),
        };
        let written = format!("{letter} --{}{value}", self.flag.long);
        format!("  {written:27}  {}", self.description)
    }
}

/// Every command has these, unless its own table has a row of the same name.
const COMMON: &[Spec] = &[
    long("help").prints_help(),
    long("usage").treated(Treatment::Help, "the same"),
    short('V', "version").treated(Treatment::Version, "print the release"),
    short('v', "verbose").treated(Treatment::Verbose, IGNORED),
];

/// A command line that has been read.
pub struct Args<'a, O> {
    pub cx: &'a Context,
    /// In the order typed, and then those that come from the environment.
    given: Vec<(O, Option<&'a str>)>,
    pub operands: Vec<&'a str>,
    /// The common `--verbose` was given.
    pub is_verbose: bool,
}

impl<'a, O: Options> Args<'a, O> {
    /// Answers `--help` and `--version`, and refuses what is not emulated.
    pub fn parse(cx: &'a Context, words: &'a [String]) -> Outcome<Self> {
        let rows = Self::rows(cx);
        let flags = rows.iter().map(|(_, spec)| spec.flag).collect_vec();
        let mut args = Self {
            cx,
            given: Vec::new(),
            operands: Vec::new(),
            is_verbose: false,
        };
        for word in Getopt::new(&flags, words) {
            let (index, value) = match word.map_err(|message| Self::misuse(&message))? {
                Word::Option(index, value) => (index, value),
                Word::Operand(operand) => {
                    args.operands.push(operand);
                    continue;
                }
            };
            let (option, spec) = rows[index];
            match spec.treatment {
                Treatment::Emulated => {}
                Treatment::Ignored | Treatment::Verbose => {
                    args.is_verbose |= spec.treatment == Treatment::Verbose;
                    cx.not_emulated(&format!("{}: --{}", O::COMMAND, spec.name()));
                }
                Treatment::Refused => return Err(args.not_emulated(&format!("--{}", spec.name()))),
                Treatment::Help => {
                    let lines = rows.iter().map(|(_, spec)| spec.help_line()).join("\n");
                    cx.print(&format!("Usage: {} [OPTIONS]\n{lines}", O::COMMAND));
                    return Err(Stop::silently(0));
                }
                Treatment::Version => {
                    cx.print(&format!("slurm {}", cx.config().release));
                    return Err(Stop::silently(0));
                }
            }
            if let Some(option) = option {
                args.given.push((option, value));
            }
        }
        args.read_variables();
        Ok(args)
    }

    /// The options that this release has. The common ones have no name in `O`.
    fn rows(cx: &Context) -> Vec<(Option<O>, &'static Spec)> {
        let own = O::TABLE.iter().map(|(option, spec)| (Some(*option), spec));
        own.chain(COMMON.iter().map(|spec| (None, spec)))
            .filter(|(_, spec)| spec.since.is_none_or(|rule| cx.config().release.has(rule)))
            .unique_by(|(_, spec)| spec.flag.long)
            .collect()
    }

    fn read_variables(&mut self) {
        for (option, spec) in O::TABLE {
            if let Some(value) = spec.variable.and_then(|name| self.cx.var(name))
                && !self.has(*option)
            {
                self.given.push((*option, Some(value)));
            }
        }
    }

    /// `sacct` alone adds no hint to getopt's message.
    fn misuse(message: &str) -> Stop {
        match O::COMMAND {
            "sacct" => format!("sacct: {message}").into(),
            command => {
                format!("{command}: {message}\nTry \"{command} --help\" for more information")
                    .into()
            }
        }
    }

    pub fn error(&self, message: impl Display) -> Stop {
        format!("{}: error: {message}", O::COMMAND).into()
    }

    pub fn fatal(&self, message: impl Display) -> Stop {
        format!("{}: fatal: {message}", O::COMMAND).into()
    }

    pub fn not_emulated(&self, what: &str) -> Stop {
        Stop::not_emulated(O::COMMAND, what)
    }

    /// An option's long name, for a message.
    pub fn name_of(&self, option: O) -> &'static str {
        let row = O::TABLE.iter().find(|(own, _)| *own == option);
        row.map_or("", |(_, spec)| spec.name())
    }

    /// Acts as if the option had been typed last.
    pub fn push(&mut self, option: O, value: &'a str) {
        self.given.push((option, Some(value)));
    }

    pub fn has(&self, option: O) -> bool {
        self.given.iter().any(|(own, _)| *own == option)
    }

    /// Of options that override each other, the one that was typed last.
    pub fn last_of(&self, options: &[O]) -> Option<O> {
        let mut given = self.given.iter().map(|(own, _)| *own);
        given.rfind(|own| options.contains(own))
    }

    pub fn values(&self, option: O) -> impl Iterator<Item = &'a str> {
        let given = self.given.iter().filter(move |(own, _)| *own == option);
        given.filter_map(|(_, value)| *value)
    }

    /// The last one wins.
    pub fn value(&self, option: O) -> Option<&'a str> {
        self.values(option).last()
    }

    /// The last value, as a list.
    pub fn names(&self, option: O) -> Names<'a> {
        Names(self.value(option).map(|list| items(list).collect()))
    }

    /// All values, as one list.
    pub fn all_names(&self, option: O) -> Names<'a> {
        if self.has(option) {
            Names(Some(self.values(option).flat_map(items).collect()))
        } else {
            Names(None)
        }
    }

    /// Checks the command's `--clusters`, and gives the line that then precedes the output.
    pub fn cluster_line(&self, clusters: O) -> Outcome<Option<String>> {
        let Some(list) = self.value(clusters).or(self.cx.var("SLURM_CLUSTERS")) else {
            return Ok(None);
        };
        let own = &self.cx.config().settings.cluster_name;
        let is_own =
            |name: &str| name.eq_ignore_ascii_case(own) || name.eq_ignore_ascii_case("all");
        if items(list).any(is_own) {
            return Ok(Some(format!("CLUSTER: {own}")));
        }
        let command = O::COMMAND;
        let mut stop = self.error(format!(
            "No cluster '{list}' known by database.\n\
             {command}: error: '{list}' can't be reached now, or it is an invalid entry for \
             --cluster.  Use 'sacctmgr list clusters' to see available clusters."
        ));
        if self
            .cx
            .config()
            .release
            .has(rules::UNKNOWN_CLUSTER_IS_FATAL)
        {
            stop.text += &format!("\n{command}: fatal: Could not get cluster information");
        }
        Err(stop)
    }
}

/// The items of a list with commas. Slurm drops quotes and empty items.
pub fn items(list: &str) -> impl Iterator<Item = &str> {
    list.split(',')
        .map(|item| item.trim_matches(['"', '\'']))
        .filter(|item| !item.is_empty())
}

/// A filter by name. Without a list it admits everything.
#[derive(Default)]
pub struct Names<'a>(pub Option<Vec<&'a str>>);

impl Names<'_> {
    pub fn admit(&self, name: &str) -> bool {
        self.admit_if(|wanted| wanted.eq_ignore_ascii_case(name))
    }

    pub fn admit_if(&self, matches: impl Fn(&str) -> bool) -> bool {
        self.0
            .as_ref()
            .is_none_or(|names| names.iter().any(|name| matches(name)))
    }

    pub fn admit_user(&self, user: &User) -> bool {
        self.admit_if(|wanted| wanted == user.name || wanted.parse() == Ok(user.uid))
    }

    pub fn iter(&self) -> impl Iterator<Item = &str> {
        self.0.iter().flatten().copied()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn help_shows_how_each_option_is_written() {
        let jobs = short('j', "jobs").may_take("LIST").does("only these");
        assert_eq!(
            jobs.help_line(),
            "  -j --jobs[=LIST]             only these"
        );
        let file = long("file|path").takes("FILE").not_emulated();
        assert_eq!(
            file.help_line(),
            "     --file|path=FILE          not emulated"
        );
        assert_eq!(file.name(), "file");
    }

    #[test]
    fn a_filter_without_a_list_admits_all() {
        assert!(Names(None).admit("any"));
        let names = Names(Some(items("'A',,\"b\"").collect()));
        assert_eq!(
            ["a", "B", ""].map(|name| names.admit(name)),
            [true, true, false]
        );
    }
}
