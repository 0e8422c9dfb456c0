//! A job's directory, and the files of a batch job's standard streams.

use super::job::{JobInfo, NO_VALUE};
use crate::release::rules;

/// Slurm pads a number in a file's name to no more digits than this.
const MOST_DIGITS: usize = 10;

impl<'a> JobInfo<'a> {
    pub fn work_dir(self) -> &'a str {
        &self.record.spec.cwd
    }

    fn absolute(self, path: &str) -> String {
        if path.starts_with('/') {
            path.into()
        } else {
            format!("{}/{path}", self.work_dir())
        }
    }

    pub fn std_in(self) -> String {
        let given = self.record.spec.options.input.as_deref();
        self.absolute(given.unwrap_or("/dev/null"))
    }

    /// The pattern of `--output`, if that was given.
    pub fn requested_std_out(self) -> Option<String> {
        Some(self.absolute(self.record.spec.options.output.as_ref()?))
    }

    /// The pattern of its output file.
    pub fn std_out(self) -> String {
        if let Some(pattern) = self.requested_std_out() {
            return pattern;
        }
        let name = match self.array_job_id() {
            Some(_) => "slurm-%A_%a.out",
            None => "slurm-%j.out",
        };
        if self.snapshot.has(rules::DEFAULT_OUTPUT_IS_RELATIVE) {
            name.into()
        } else {
            self.absolute(name)
        }
    }

    /// The pattern of `--error`, if that was given.
    pub fn std_err(self) -> Option<String> {
        Some(self.absolute(self.record.spec.options.error.as_ref()?))
    }

    /// A file's absolute name, with what the controller knows filled into its pattern.
    pub fn expand(self, pattern: &str) -> String {
        let pads = self.snapshot.has(rules::SHOWN_FILE_NAMES_ARE_PADDED);
        let mut path = String::new();
        let mut rest = pattern;
        while let Some((before, after)) = rest.split_once('%') {
            path += before;
            let digits = if pads {
                after.bytes().take_while(u8::is_ascii_digit).count()
            } else {
                0
            };
            let width = after[..digits].parse().unwrap_or(0).min(MOST_DIGITS);
            let letter = after.as_bytes().get(digits);
            if let Some(value) = letter.and_then(|&letter| self.symbol(letter, width)) {
                path += &value;
                rest = &after[digits + 1..];
            } else {
                path.push('%');
                rest = after;
            }
        }
        self.absolute(&(path + rest))
    }

    /// What `%` and `letter` stand for. `None` for what only the node knows, such as `%N`.
    fn symbol(self, letter: u8, width: usize) -> Option<String> {
        let padded = |number: u32| format!("{number:0width$}");
        Some(match letter {
            b'j' | b'J' => padded(self.id().0),
            b'A' => padded(self.array_or_job_id().0),
            b'a' => padded(self.array_task_id().unwrap_or(NO_VALUE)),
            b'u' => self.user().name.clone(),
            b'x' => self.name().into(),
            b'%' => "%".into(),
            _ => return None,
        })
    }
}
