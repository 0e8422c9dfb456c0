//! Comparing what was expected with what came.

use itertools::Itertools;

use super::format::Expect;
use crate::report::run::Mismatch;

/// Blanks at the ends of lines cannot be seen, and editors add and strip them.
fn trimmed(text: &str) -> String {
    text.trim().lines().map(str::trim_end).join("\n")
}

impl Expect {
    /// In a few words, for a report.
    pub(super) fn title(&self) -> String {
        match (&self.run, &self.log) {
            (Some(lines), _) => lines.trim().lines().map(str::trim).join("; "),
            (None, text) => format!("log lines with \"{}\"", text.as_deref().unwrap_or_default()),
        }
    }

    pub(super) fn judge_log(&self, lines: u64) -> Option<Mismatch> {
        match self.count {
            Some(count) if count != lines => Some(mismatch(count, lines)),
            None if lines == 0 => Some(mismatch("at least 1", lines)),
            _ => None,
        }
    }

    /// `status` is `None` if the lines never ended.
    pub(super) fn judge_output(&self, output: &str, status: Option<u8>) -> Option<Mismatch> {
        let output = trimmed(output);
        let above_output = |heading: &str| format!("{heading}\n{output}").trim_end().to_owned();
        let Some(status) = status else {
            let got = above_output("it was still waiting when the run ended");
            return Some(mismatch("the command to end", got));
        };
        if let Some(prints) = self.prints.as_deref().map(trimmed)
            && prints != output
        {
            return Some(mismatch(prints, output));
        }
        if let Some(part) = self.contains.as_deref().map(trimmed)
            && !output.contains(&part)
        {
            return Some(mismatch(format!("output that contains: {part}"), output));
        }
        let wanted = match self.status {
            Some(wanted) => wanted,
            None if self.prints.is_none() && self.contains.is_none() => 0,
            None => return None,
        };
        if wanted == status {
            return None;
        }
        let got = above_output(&format!("exit status {status}"));
        Some(mismatch(format!("exit status {wanted}"), got))
    }
}

fn mismatch(wanted: impl ToString, got: impl ToString) -> Mismatch {
    Mismatch {
        wanted: wanted.to_string(),
        got: got.to_string(),
    }
}
