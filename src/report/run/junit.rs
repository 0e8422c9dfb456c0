//! A run as JUnit XML, which CI systems show as test results.

use maud::html;

use super::{Failure, Outcome};

/// XML has no way to write most control characters.
fn legal(text: &str) -> String {
    let is_illegal =
        |c: char| (c.is_control() && !"\t\n".contains(c)) || "\u{FFFE}\u{FFFF}".contains(c);
    text.replace(is_illegal, "\u{FFFD}")
}

impl Outcome {
    /// A test case for each expectation, one for the invariants, and one for the run itself.
    pub fn junit(&self, suite: &str) -> String {
        let failures = |is_meant: fn(&Failure) -> bool| -> Vec<String> {
            self.failures
                .iter()
                .filter(|failure| is_meant(failure))
                .map(Failure::to_string)
                .collect()
        };
        let mut of_run = failures(|failure| matches!(failure, Failure::Request { .. }));
        of_run.extend(self.interrupted.then(|| "the run was interrupted".into()));
        let expectations = self.expectations.iter().map(|verdict| {
            let failure =
                (!verdict.passed).then(|| Failure::Expectation(verdict.clone()).to_string());
            (verdict.title(), Vec::from_iter(failure))
        });
        let invariants = failures(|failure| matches!(failure, Failure::Invariant { .. }));
        let cases: Vec<_> = expectations
            .chain([("invariants".into(), invariants), ("run".into(), of_run)])
            .collect();
        let (suite, failed) = (
            legal(suite),
            cases
                .iter()
                .filter(|(_, failures)| !failures.is_empty())
                .count(),
        );
        let xml = html! {
            testsuites tests=(cases.len()) failures=(failed) {
                testsuite name=(suite) tests=(cases.len()) failures=(failed) errors="0" {
                    @for (name, failures) in &cases {
                        testcase classname=(suite) name=(legal(name)) {
                            @if let Some(first) = failures.first().and_then(|text| text.lines().next()) {
                                failure message=(legal(first)) { (legal(&failures.join("\n"))) }
                            }
                        }
                        "\n"
                    }
                    system-out { (self.summary.to_string()) }
                }
            }
        };
        format!(
            "<?xml version=\"1.0\" encoding=\"UTF-8\"?>\n{}\n",
            xml.into_string()
        )
    }
}
