//! `--constraint`: which features a job's nodes must have.

/// Slurm refuses parentheses within parentheses, so this only bounds the recursion.
const MAX_DEPTH: u32 = 8;

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum FeatureTest {
    Has(String),
    All(Vec<FeatureTest>),
    Any(Vec<FeatureTest>),
}

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Constraint {
    /// What every node must pass.
    each: Option<FeatureTest>,
    /// `[a|b]`: one of these for the whole job.
    alternatives: Vec<FeatureTest>,
    /// `a*2`: so many nodes must pass.
    counts: Vec<(FeatureTest, u32)>,
}

impl FeatureTest {
    fn and(self, next: Self) -> Self {
        match self {
            Self::All(mut tests) => {
                tests.push(next);
                Self::All(tests)
            }
            test => Self::All(vec![test, next]),
        }
    }

    fn or(self, next: Self) -> Self {
        match self {
            Self::Any(mut tests) => {
                tests.push(next);
                Self::Any(tests)
            }
            test => Self::Any(vec![test, next]),
        }
    }

    pub fn passes(&self, features: &[String]) -> bool {
        match self {
            Self::Has(feature) => features.contains(feature),
            Self::All(tests) => tests.iter().all(|test| test.passes(features)),
            Self::Any(tests) => tests.iter().any(|test| test.passes(features)),
        }
    }
}

impl Constraint {
    /// `None` if the text is malformed, or names a feature that `exists` denies.
    pub fn parse(text: &str, exists: &dyn Fn(&str) -> bool) -> Option<Self> {
        let mut parser = Parser {
            rest: text,
            exists,
            constraint: Self::default(),
        };
        let each = parser.sequence(0)?;
        parser.rest.is_empty().then_some(Self {
            each: Some(each),
            ..parser.constraint
        })
    }

    pub fn admits(&self, features: &[String]) -> bool {
        self.each.as_ref().is_none_or(|test| test.passes(features))
    }

    pub fn alternatives(&self) -> &[FeatureTest] {
        &self.alternatives
    }

    pub fn counts(&self) -> &[(FeatureTest, u32)] {
        &self.counts
    }

    /// The least number of nodes that the counts need.
    pub fn counted_nodes(&self) -> u32 {
        self.counts
            .iter()
            .fold(0, |sum, (_, count)| sum.saturating_add(*count))
    }
}

struct Parser<'a> {
    rest: &'a str,
    exists: &'a dyn Fn(&str) -> bool,
    constraint: Constraint,
}

impl Parser<'_> {
    fn take(&mut self, wanted: &[char]) -> bool {
        let Some(rest) = self.rest.strip_prefix(wanted) else {
            return false;
        };
        self.rest = rest;
        true
    }

    /// Operators have no precedence: they apply from left to right.
    fn sequence(&mut self, depth: u32) -> Option<FeatureTest> {
        let mut test = self.term(depth)?;
        loop {
            if self.take(&['&', ',']) {
                test = test.and(self.term(depth)?);
            } else if self.take(&['|']) {
                test = test.or(self.term(depth)?);
            } else {
                return Some(test);
            }
        }
    }

    /// A counted term puts no demand on each node by itself.
    fn term(&mut self, depth: u32) -> Option<FeatureTest> {
        let test = if depth >= MAX_DEPTH {
            return None;
        } else if self.take(&['[']) {
            return self.brackets(depth + 1);
        } else if self.take(&['(']) {
            let inner = self.sequence(depth + 1)?;
            self.take(&[')']).then(|| FeatureTest::All(vec![inner]))?
        } else {
            let name = self.word();
            (self.exists)(&name).then_some(FeatureTest::Has(name))?
        };
        if !self.take(&['*']) {
            return Some(test);
        }
        let count = self.word().parse().ok().filter(|count| *count > 0)?;
        self.constraint.counts.push((test, count));
        Some(FeatureTest::All(Vec::new()))
    }

    fn brackets(&mut self, depth: u32) -> Option<FeatureTest> {
        let counted_before = self.constraint.counts.len();
        let inner = self.sequence(depth)?;
        if !self.take(&[']']) {
            return None;
        }
        let counted = &self.constraint.counts[counted_before..];
        if !counted.is_empty() {
            return Some(FeatureTest::Any(
                counted.iter().map(|(test, _)| test.clone()).collect(),
            ));
        }
        if let FeatureTest::Any(alternatives) = &inner {
            self.constraint.alternatives.clone_from(alternatives);
        }
        Some(inner)
    }

    fn word(&mut self) -> String {
        let end = self
            .rest
            .find(['&', ',', '|', '[', ']', '(', ')', '*'])
            .unwrap_or(self.rest.len());
        let (word, rest) = self.rest.split_at(end);
        self.rest = rest;
        word.to_owned()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn parse(text: &str) -> Option<Constraint> {
        Constraint::parse(text, &|name| ["intel", "amd", "ib"].contains(&name))
    }

    #[test]
    fn parentheses_group() {
        let constraint = parse("(intel|amd)&ib").unwrap();
        assert!(constraint.admits(&["amd".into(), "ib".into()]));
        assert!(!constraint.admits(&["amd".into()]));
    }

    #[test]
    fn brackets_choose_or_count() {
        assert_eq!(parse("[amd|intel]").unwrap().alternatives.len(), 2);
        assert_eq!(parse("[intel*1&amd*2]").unwrap().counted_nodes(), 3);
    }

    #[test]
    fn malformed_text_and_unknown_features_are_refused() {
        assert_eq!(
            ["nosuch", "intel&", "(intel", "intel*0", &"(".repeat(99_999)].map(parse),
            [const { None }; 5]
        );
    }
}
