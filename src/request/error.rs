//! How a command ends when it cannot take its options.

use std::fmt::Display;

use crate::base::{Doubt, SlurmError};

/// What the command prints on standard error, and its exit status.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct ParseError {
    /// Lines without the command's name, such as `error: Invalid --time specification`.
    pub lines: Vec<String>,
    pub status: u8,
    pub kind: ErrorKind,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum ErrorKind {
    /// A value is wrong, or options do not go together.
    Invalid,
    /// `getopt_long` cannot read the words, and the command points to `--help`.
    Unreadable {
        /// The long option that the release does not have, if that is why.
        unknown_option: Option<String>,
    },
    /// Slurm might well take the request. It is dryrack that cannot.
    NotEmulated(Doubt),
}

impl ParseError {
    /// Slurm's `exit(-1)`, which follows a bad value.
    pub(super) const BAD_VALUE: u8 = 255;
    pub(super) const REFUSED: u8 = 1;

    pub(super) fn new<S: Into<String>>(status: u8, lines: impl IntoIterator<Item = S>) -> Self {
        Self {
            lines: lines.into_iter().map(Into::into).collect(),
            status,
            kind: ErrorKind::Invalid,
        }
    }

    pub fn bad_value(text: impl Display) -> Self {
        Self::new(Self::BAD_VALUE, [format!("error: {text}")])
    }

    /// What most options say of a bad value.
    pub fn bad_specification(option: &str) -> Self {
        Self::bad_value(format_args!("Invalid --{option} specification"))
    }

    pub(super) fn refused(text: impl Display) -> Self {
        Self::new(Self::REFUSED, [format!("error: {text}")])
    }

    pub(super) fn fatal(text: impl Display) -> Self {
        Self::new(Self::REFUSED, [format!("fatal: {text}")])
    }

    pub(super) fn unreadable(lines: Vec<String>, unknown_option: Option<String>) -> Self {
        Self {
            kind: ErrorKind::Unreadable { unknown_option },
            ..Self::new(Self::BAD_VALUE, lines)
        }
    }

    /// `what` is something with which it would mislead to go on.
    pub(super) fn not_emulated(what: impl Display) -> Self {
        let doubt = Doubt::new(
            format!("{what} is not emulated, so the command was refused"),
            "leave it out to get a verdict on the rest",
        );
        Self {
            kind: ErrorKind::NotEmulated(doubt),
            ..Self::refused(format_args!("{what} is not emulated by dryrack"))
        }
    }

    pub(super) fn heterogeneous() -> Self {
        Self {
            lines: vec!["error: heterogeneous jobs are not emulated by dryrack".into()],
            ..Self::not_emulated("a heterogeneous job")
        }
    }
}

/// The commands make some of the controller's checks themselves.
impl From<SlurmError> for ParseError {
    fn from(error: SlurmError) -> Self {
        let details = error.details.iter().cloned();
        let lines = details.chain([error.to_string()]);
        Self::new(Self::REFUSED, lines.map(|line| format!("error: {line}")))
    }
}
