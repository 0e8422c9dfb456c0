//! Input that dryrack cannot use.

use std::fmt;
use std::path::{Path, PathBuf};

/// Input that dryrack cannot use. The command line prints it and exits with status 2.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct InputError {
    pub(crate) cause: String,
    pub(crate) file: Option<PathBuf>,
    pub(crate) line: Option<usize>,
    pub(crate) fix: Option<String>,
}

impl InputError {
    pub(crate) fn new(cause: impl Into<String>) -> Self {
        Self {
            cause: cause.into(),
            file: None,
            line: None,
            fix: None,
        }
    }

    /// Names the file, unless a more exact place is known already.
    pub(crate) fn in_file(mut self, file: impl AsRef<Path>) -> Self {
        self.file.get_or_insert_with(|| file.as_ref().to_owned());
        self
    }

    /// Names the line, counted from 1, unless a more exact place is known already.
    pub(crate) fn at_line(mut self, line: usize) -> Self {
        if self.file.is_none() {
            self.line.get_or_insert(line);
        }
        self
    }

    pub(crate) fn with_fix(mut self, fix: impl Into<String>) -> Self {
        self.fix = Some(fix.into());
        self
    }

    /// A name that is none of `known`. The fix is the nearest of them, or else the whole list.
    pub(crate) fn unknown<'a>(
        what: &str,
        name: &str,
        known: impl IntoIterator<Item = &'a str> + Clone,
    ) -> Self {
        let fix = match nearest(name, known.clone()) {
            Some(near) => format!("did you mean `{near}`?"),
            None => format!(
                "use one of: {}",
                known.into_iter().collect::<Vec<_>>().join(", ")
            ),
        };
        Self::new(format!("unknown {what} `{name}`")).with_fix(fix)
    }
}

impl fmt::Display for InputError {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match (&self.file, self.line) {
            (Some(file), Some(line)) => write!(f, "{}:{line}: ", file.display())?,
            (Some(file), None) => write!(f, "{}: ", file.display())?,
            (None, Some(line)) => write!(f, "line {line}: ")?,
            (None, None) => {}
        }
        f.write_str(&self.cause)?;
        self.fix
            .iter()
            .try_for_each(|fix| write!(f, "\n  help: {fix}"))
    }
}

impl std::error::Error for InputError {}

/// The candidate that `name` is most likely a misspelling of.
pub fn nearest<'a>(name: &str, candidates: impl IntoIterator<Item = &'a str>) -> Option<&'a str> {
    let name = name.to_lowercase();
    candidates
        .into_iter()
        .map(|candidate| {
            (
                strsim::jaro_winkler(&name, &candidate.to_lowercase()),
                candidate,
            )
        })
        .filter(|(likeness, _)| *likeness > 0.75)
        .max_by(|a, b| a.0.total_cmp(&b.0))
        .map(|(_, candidate)| candidate)
}

/// An error in the C library's words alone.
pub fn strerror(error: &std::io::Error) -> String {
    let text = error.to_string();
    text.split(" (os error").next().unwrap_or_default().into()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_innermost_place_is_kept() {
        let error = InputError::new("bad")
            .at_line(3)
            .in_file("nodes.conf")
            .at_line(9)
            .in_file("slurm.conf");
        assert_eq!(error.to_string(), "nodes.conf:3: bad");
    }

    #[test]
    fn an_unknown_name_suggests_the_nearest() {
        let error = InputError::unknown("fault", "slow_extrn", ["slow_epilog", "slow_extern"]);
        assert_eq!(
            error.to_string(),
            "unknown fault `slow_extrn`\n  help: did you mean `slow_extern`?"
        );
    }
}
