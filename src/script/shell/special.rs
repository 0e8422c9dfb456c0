//! The parameters and variables that the shell keeps itself.

use super::Shell;
use super::value::Value;
use crate::base::Time;

/// The release of bash whose behaviour this shell has.
const VERSION: [&str; 3] = ["5", "2", "0"];

/// Bash sets these, and this shell cannot.
const UNSUPPORTED: [&str; 12] = [
    "BASHOPTS",
    "BASH_ALIASES",
    "BASH_ARGC",
    "BASH_ARGV",
    "BASH_ARGV0",
    "BASH_SUBSHELL",
    "DIRSTACK",
    "GROUPS",
    "HOSTTYPE",
    "MACHTYPE",
    "SHELLOPTS",
    "SHLVL",
];

/// Bash acts on what is assigned to these, and this shell does not.
pub const UNHEEDED: [&str; 8] = [
    "BASH_COMPAT",
    "BASH_ENV",
    "BASH_XTRACEFD",
    "CDPATH",
    "FUNCNEST",
    "GLOBIGNORE",
    "POSIXLY_CORRECT",
    "TMOUT",
];

const RANDOM_VALUES: u32 = 1 << 15;

impl Shell {
    /// `$1`, `$?` and their like, or else a variable.
    pub(super) fn parameter(&mut self, name: &str) -> Option<String> {
        Some(match name {
            "?" => {
                self.warn_of_status();
                self.status.to_string()
            }
            "-" => self.options.letters(),
            "#" => self.args.len().to_string(),
            "$" => self.pid.to_string(),
            "!" => self.last_job?.to_string(),
            _ => match name.parse::<usize>() {
                Ok(0) => self.name.to_string(),
                Ok(position) => self.args.get(position - 1)?.clone(),
                Err(_) => self.element(name, "0")?,
            },
        })
    }

    pub fn element(&self, name: &str, key: &str) -> Option<String> {
        self.with_value(name, |value| value.element(key).map(str::to_owned))
    }

    pub(super) fn with_value<T>(&self, name: &str, look: impl FnOnce(&Value) -> T) -> T {
        match self.vars.get(name) {
            Some(variable) => look(&variable.value),
            None => look(&self.own_value(name)),
        }
    }

    fn own_value(&self, name: &str) -> Value {
        let frames = self.frames.iter().rev();
        Value::Text(match name {
            "PIPESTATUS" => return Value::list(self.piped.iter().map(u8::to_string)),
            "BASH_VERSINFO" => return Value::list(VERSION.map(str::to_owned)),
            "BASH_SOURCE" => {
                let files = frames.map(|frame| &frame.file).chain([&self.name]);
                return Value::list(files.map(ToString::to_string));
            }
            "BASH_LINENO" => {
                let lines = frames.map(|frame| frame.called_on).chain([0]);
                return Value::list(lines.map(|line| line.to_string()));
            }
            "FUNCNAME" if self.vars.in_function() => {
                let names = frames.map(|frame| &*frame.name).chain(["main"]);
                return Value::list(names.map(str::to_owned));
            }
            "SECONDS" | "EPOCHSECONDS" | "EPOCHREALTIME" => self.clock(name),
            "RANDOM" => (self.world.random(&self.process.link) % RANDOM_VALUES).to_string(),
            "SRANDOM" => self.world.random(&self.process.link).to_string(),
            "LINENO" => self.source.place.line.to_string(),
            "HOSTNAME" => self.seat.hostname.clone(),
            "UID" | "EUID" => self.seat.user.uid.to_string(),
            "BASHPID" => self.process.pid.to_string(),
            "PPID" => self.process.parent.to_string(),
            "BASH" => "/bin/bash".into(),
            "BASH_COMMAND" => self.command.to_string(),
            "BASH_VERSION" => format!("{}(1)-release", VERSION.join(".")),
            "IFS" => self.separators().into(),
            "OPTIND" | "OPTERR" => "1".into(),
            "OSTYPE" => "linux-gnu".into(),
            "PS4" => "+ ".into(),
            "PWD" => self.cwd.to_string(),
            "_" => self.last_argument.clone(),
            _ => {
                if UNSUPPORTED.contains(&name) {
                    self.unsupported(&format!("the variable `{name}`"));
                }
                return Value::Unset;
            }
        })
    }

    fn clock(&self, name: &str) -> String {
        self.look();
        let unix = self.process.link.calendar().unix(self.now());
        match name {
            "SECONDS" => self.now().secs_since(self.started).to_string(),
            "EPOCHSECONDS" => unix.to_string(),
            _ => {
                let micros = (self.now() - Time::ZERO).subsec_micros();
                format!("{unix}.{micros:06}")
            }
        }
    }

    pub fn separators(&self) -> &str {
        self.vars.text("IFS").unwrap_or(" \t\n")
    }
}
