//! What Slurm knows of a Unix process: its owner, environment, signals and end.

use std::collections::BTreeMap;

use serde::Serialize;

pub type Env = BTreeMap<String, String>;

#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize)]
pub struct User {
    pub name: String,
    pub uid: u32,
    pub group: String,
    pub gid: u32,
    /// Whoever started the cluster, or types a timeline. They are an administrator of it.
    #[serde(skip)]
    pub owns_cluster: bool,
}

impl User {
    /// A user with a group of the same name and number.
    pub fn new(name: &str, uid: u32) -> Self {
        Self {
            name: name.into(),
            uid,
            group: name.into(),
            gid: uid,
            owns_cluster: false,
        }
    }
}

/// Who types the commands in virtual time.
impl Default for User {
    fn default() -> Self {
        Self {
            owns_cluster: true,
            ..Self::new("user", 1000)
        }
    }
}

/// A signal, by its number on Linux.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord, Serialize)]
pub struct Signal(pub u8);

/// glibc keeps the two before it for itself.
const FIRST_REAL_TIME: u8 = 34;
const LAST_SIGNAL: u8 = 64;

/// Names and descriptions of signals 1 to 31.
const SIGNALS: [(&str, &str); 31] = [
    ("HUP", "Hangup"),
    ("INT", "Interrupt"),
    ("QUIT", "Quit"),
    ("ILL", "Illegal instruction"),
    ("TRAP", "Trace/breakpoint trap"),
    ("ABRT", "Aborted"),
    ("BUS", "Bus error"),
    ("FPE", "Floating point exception"),
    ("KILL", "Killed"),
    ("USR1", "User defined signal 1"),
    ("SEGV", "Segmentation fault"),
    ("USR2", "User defined signal 2"),
    ("PIPE", "Broken pipe"),
    ("ALRM", "Alarm clock"),
    ("TERM", "Terminated"),
    ("STKFLT", "Stack fault"),
    ("CHLD", "Child exited"),
    ("CONT", "Continued"),
    ("STOP", "Stopped (signal)"),
    ("TSTP", "Stopped"),
    ("TTIN", "Stopped (tty input)"),
    ("TTOU", "Stopped (tty output)"),
    ("URG", "Urgent I/O condition"),
    ("XCPU", "CPU time limit exceeded"),
    ("XFSZ", "File size limit exceeded"),
    ("VTALRM", "Virtual timer expired"),
    ("PROF", "Profiling timer expired"),
    ("WINCH", "Window changed"),
    ("IO", "I/O possible"),
    ("PWR", "Power failure"),
    ("SYS", "Bad system call"),
];

impl Signal {
    pub const HUP: Self = Self(1);
    pub const INT: Self = Self(2);
    pub const QUIT: Self = Self(3);
    pub const KILL: Self = Self(9);
    pub const USR1: Self = Self(10);
    pub const USR2: Self = Self(12);
    pub const PIPE: Self = Self(13);
    pub const TERM: Self = Self(15);
    pub const CONT: Self = Self(18);
    pub const STOP: Self = Self(19);
    pub const TSTP: Self = Self(20);

    /// Reads `15`, `TERM` or `SIGTERM`, in any letter case.
    pub fn parse(text: &str) -> Option<Self> {
        if let Ok(number @ 0..=LAST_SIGNAL) = text.parse() {
            return Some(Self(number));
        }
        let upper = text.to_ascii_uppercase();
        let name = upper.strip_prefix("SIG").unwrap_or(&upper);
        (1..)
            .zip(SIGNALS)
            .find(|(_, (known, _))| *known == name)
            .map(|(number, _)| Self(number))
    }

    fn entry(self) -> Option<(&'static str, &'static str)> {
        SIGNALS.get(usize::from(self.0).checked_sub(1)?).copied()
    }

    pub fn name(self) -> Option<&'static str> {
        self.entry().map(|(name, _)| name)
    }

    /// What `strsignal` calls it.
    pub fn description(self) -> String {
        match (self.entry(), self.0) {
            (Some((_, description)), _) => description.into(),
            (None, number @ FIRST_REAL_TIME..) => {
                format!("Real-time signal {}", number - FIRST_REAL_TIME)
            }
            (None, number) => format!("Unknown signal {number}"),
        }
    }

    /// Whether it ends a process that has no handler for it.
    pub fn is_fatal(self) -> bool {
        let is_harmless = matches!(
            self.name(),
            Some("CHLD" | "CONT" | "STOP" | "TSTP" | "TTIN" | "TTOU" | "URG" | "WINCH")
        );
        self.0 != 0 && !is_harmless
    }
}

/// How a process ended. Any exit code but 0 outranks any signal, as in a job's derived exit code.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Exit {
    Code(u8),
    Signal(Signal),
}

impl Exit {
    pub const SUCCESS: Self = Self::Code(0);

    /// The value that `wait` reports.
    pub fn wait_status(self) -> u32 {
        match self {
            Self::Code(code) => u32::from(code) << 8,
            Self::Signal(signal) => signal.0.into(),
        }
    }

    /// The value of a shell's `$?`.
    pub fn shell_status(self) -> u8 {
        match self {
            Self::Code(code) => code,
            Self::Signal(signal) => signal.0.saturating_add(128),
        }
    }

    pub fn worst(self, other: Self) -> Self {
        if other.wait_status() > self.wait_status() {
            other
        } else {
            self
        }
    }
}

impl Default for Exit {
    fn default() -> Self {
        Self::SUCCESS
    }
}

/// Slurm's `code:signal` form.
impl std::fmt::Display for Exit {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        match self {
            Self::Code(code) => write!(f, "{code}:0"),
            Self::Signal(signal) => write!(f, "0:{}", signal.0),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn signals_are_read_by_number_or_name() {
        assert_eq!(
            ["12", "usr2", "SIGUSR2"].map(Signal::parse),
            [Some(Signal::USR2); 3]
        );
        assert_eq!(Signal::parse("NOSUCH"), None);
    }

    #[test]
    fn an_exit_code_outranks_a_signal() {
        assert_eq!(
            Exit::Signal(Signal::KILL).worst(Exit::Code(1)),
            Exit::Code(1)
        );
        assert_eq!(
            Exit::SUCCESS.worst(Exit::Signal(Signal::KILL)).to_string(),
            "0:9"
        );
    }
}
