//! Comparing what was expected with what came.

use itertools::Itertools;

use super::format::Expect;

/// What was wanted, and what there was instead.
pub type Difference = (String, String);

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

    pub(super) fn judge_log(&self, lines: u64) -> Option<Difference> {
        let wanted = self
            .count
            .map_or("at least 1".into(), |count| count.to_string());
        (!self.count.map_or(lines > 0, |count| count == lines)).then(|| (wanted, lines.to_string()))
    }

    /// `status` is `None` if the lines never ended.
    pub(super) fn judge_output(&self, output: &str, status: Option<u8>) -> Option<Difference> {
        let output = trimmed(output);
        let after = |heading: String| format!("{heading}\n{output}").trim_end().to_owned();
        let Some(status) = status else {
            return Some((
                "the command to end".into(),
                after("it was still waiting when the run ended".into()),
            ));
        };
        let (prints, part) = (
            self.prints.as_deref().map(trimmed),
            self.contains.as_deref().map(trimmed),
        );
        let wanted_status = self
            .status
            .or((prints.is_none() && part.is_none()).then_some(0));
        match (prints, part, wanted_status) {
            (Some(prints), ..) if prints != output => Some((prints, output)),
            (_, Some(part), _) if !output.contains(&part) => {
                Some((format!("output that contains: {part}"), output))
            }
            (.., Some(wanted)) if wanted != status => Some((
                format!("exit status {wanted}"),
                after(format!("exit status {status}")),
            )),
            _ => None,
        }
    }
}
