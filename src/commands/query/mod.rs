//! The commands that look at the cluster or change it: `squeue`, `sinfo`, `sacct`, `scontrol`,
//! `scancel`, `sacctmgr`, `sshare`, `sprio` and `sdiag`.
//!
//! They read their options, pick from the typed views of [`crate::views`], and write those as text.

mod format;
mod gres;
mod job;
mod listing;
mod node;
mod node_filter;
mod options;
mod sacct;
mod sacctmgr;
mod scancel;
mod scontrol;
mod sdiag;
mod sinfo;
mod sort;
mod sprio;
mod squeue;
mod sshare;
mod table;
mod view;

use futures_lite::FutureExt;

use super::{Context, Stream};
use crate::release::{self, Rule};
use options::Options;

/// A command's last words, on standard error, and its exit status.
struct Stop {
    text: String,
    status: u8,
    /// What it refused because dryrack lacks it, as [`Context::not_emulated`] takes it.
    not_emulated: Option<String>,
}

impl Stop {
    /// The command has said all that it has to say.
    fn silently(status: u8) -> Self {
        Self {
            status,
            ..Self::from("")
        }
    }

    fn not_emulated(command: &str, what: &str) -> Self {
        Self {
            not_emulated: Some(format!("{command}: {what}")),
            ..format!("{command}: error: {what} is not emulated by dryrack").into()
        }
    }
}

impl<T: Into<String>> From<T> for Stop {
    fn from(text: T) -> Self {
        Self {
            text: text.into(),
            status: 1,
            not_emulated: None,
        }
    }
}

type Outcome<T = ()> = Result<T, Stop>;

/// Writes text that has its own line ends.
fn write(cx: &Context, text: &str) {
    if !text.is_empty() {
        cx.host.write(Stream::Out, text);
    }
}

pub(super) fn dated_rows() -> impl Iterator<Item = &'static Rule> {
    let options = squeue::Opt::dated_rows()
        .chain(sacct::Opt::dated_rows())
        .chain(scancel::Opt::dated_rows());
    let fields = squeue::dated_fields()
        .chain(sinfo::dated_fields())
        .chain(sacct::dated_fields());
    // A row may also stand under a rule that has a name of its own.
    options
        .chain(fields)
        .filter(|row| release::table().all(|(_, named)| named != *row))
}

/// `None` if `name` is not one of them.
pub(super) async fn run(cx: &Context, name: &str, words: &[String]) -> Option<u8> {
    let command = match name {
        "squeue" => squeue::run(cx, words).boxed_local(),
        "sinfo" => sinfo::run(cx, words).boxed_local(),
        "scontrol" => scontrol::run(cx, words).boxed_local(),
        "scancel" => scancel::run(cx, words).boxed_local(),
        "sacctmgr" => sacctmgr::run(cx, words).boxed_local(),
        "sshare" => sshare::run(cx, words).boxed_local(),
        "sprio" => sprio::run(cx, words).boxed_local(),
        "sdiag" => sdiag::run(cx, words).boxed_local(),
        "sacct" => std::future::ready(sacct::run(cx, words)).boxed_local(),
        _ => return None,
    };
    match command.await {
        Ok(()) => Some(0),
        Err(stop) => Some(report(cx, stop)),
    }
}

/// Prints a command's last words, and gives its exit status.
fn report(cx: &Context, stop: Stop) -> u8 {
    if !stop.text.is_empty() {
        cx.error(&stop.text);
    }
    if let Some(what) = &stop.not_emulated {
        cx.not_emulated(what);
    }
    stop.status
}

#[cfg(test)]
mod tests {
    use itertools::Itertools;

    use super::*;

    /// `diff` turns a rule round by its name, so two rows with one name would turn together.
    #[test]
    fn each_dated_row_has_a_name_of_its_own() {
        let names = dated_rows().map(Rule::name).collect_vec();
        assert!(names.iter().any(|name| name == "sacct --array"));
        assert!(names.iter().all_unique(), "{names:?}");
    }
}
