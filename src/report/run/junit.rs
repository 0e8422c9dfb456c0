//! A run as JUnit XML, which CI systems show as test results.

use maud::{Markup, html};

use super::outcome::{Failure, Outcome};

/// A test case. What is in doubt is an error, since CI systems count a skipped case as a success.
#[derive(Default)]
struct Case {
    name: String,
    failures: Vec<String>,
    errors: Vec<String>,
}

impl Case {
    fn named(name: impl Into<String>) -> Self {
        Self {
            name: name.into(),
            ..Self::default()
        }
    }

    fn has_failed(&self) -> bool {
        !self.failures.is_empty()
    }

    fn is_in_doubt(&self) -> bool {
        !self.has_failed() && !self.errors.is_empty()
    }

    fn xml(&self, suite: &str) -> Markup {
        let failures = legal(&self.failures.join("\n"));
        let errors = legal(&self.errors.join("\n"));
        html! {
            testcase classname=(suite) name=(legal(&self.name)) {
                @if self.has_failed() {
                    failure message=[failures.lines().next()] { (failures) }
                } @else if self.is_in_doubt() {
                    error type="INCONCLUSIVE" message=[errors.lines().next()] { (errors) }
                }
            }
        }
    }
}

/// XML has no way to write most control characters.
fn legal(text: &str) -> String {
    let is_illegal =
        |c: char| (c.is_control() && !"\t\n".contains(c)) || "\u{FFFE}\u{FFFF}".contains(c);
    text.replace(is_illegal, "\u{FFFD}")
}

impl Outcome {
    pub fn junit(&self, suite: &str) -> String {
        let suite = legal(suite);
        let cases = self.cases();
        let failures = cases.iter().filter(|case| case.has_failed()).count();
        let errors = cases.iter().filter(|case| case.is_in_doubt()).count();
        let xml = html! {
            testsuites tests=(cases.len()) failures=(failures) errors=(errors) {
                testsuite name=(suite) tests=(cases.len()) failures=(failures) errors=(errors) {
                    @for case in &cases { (case.xml(&suite)) "\n" }
                    system-out { (self.summary.to_string()) }
                }
            }
        };
        format!(
            "<?xml version=\"1.0\" encoding=\"UTF-8\"?>\n{}\n",
            xml.into_string()
        )
    }

    /// One for each expectation, one for the invariants, and one for the run itself.
    fn cases(&self) -> Vec<Case> {
        let mut cases = Vec::new();
        for expectation in &self.expectations {
            let mut case = Case::named(expectation.title());
            let text = Failure::Expectation(expectation.clone()).to_string();
            if self.is_in_doubt(expectation) {
                case.errors.push(format!("may have failed {text}"));
            } else if !expectation.passed {
                case.failures.push(text);
            }
            cases.push(case);
        }
        let mut invariants = Case::named("invariants");
        let mut run = Case::named("run");
        for failure in &self.failures {
            match failure {
                Failure::Expectation(_) => {}
                Failure::Invariant { .. } => invariants.failures.push(failure.to_string()),
                Failure::Request { .. } => run.failures.push(failure.to_string()),
            }
        }
        if self.interrupted {
            run.failures.push("the run was interrupted".into());
        }
        run.errors = self.open_questions();
        cases.extend([invariants, run]);
        cases
    }
}
