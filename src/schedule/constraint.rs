//! `--constraint`: which features a job's nodes must have.

/// Slurm refuses parentheses within parentheses, so this only bounds the recursion.
const MAX_DEPTH: u32 = 8;

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Test {
    Has(String),
    All(Vec<Test>),
    Any(Vec<Test>),
}

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Constraint {
    /// What every node must pass.
    each: Option<Test>,
    /// `[a|b]`: one of these for the whole job.
    pub(super) choices: Vec<Test>,
    /// `a*2`: so many nodes must pass.
    pub(super) counts: Vec<(Test, u32)>,
}

impl Test {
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

    /// Whether [`Constraint::admits`] is all there is to it.
    pub fn is_node_by_node(&self) -> bool {
        self.choices.is_empty() && self.counts.is_empty()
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
        self.rest
            .strip_prefix(wanted)
            .inspect(|rest| self.rest = rest)
            .is_some()
    }

    /// Operators have no precedence: they apply from left to right.
    fn sequence(&mut self, depth: u32) -> Option<Test> {
        let mut test = self.term(depth)?;
        loop {
            test = match (self.take(&['&', ',']), test) {
                (true, Test::All(tests)) => Test::All([tests, vec![self.term(depth)?]].concat()),
                (true, test) => Test::All(vec![test, self.term(depth)?]),
                (false, test) if !self.take(&['|']) => return Some(test),
                (false, Test::Any(tests)) => Test::Any([tests, vec![self.term(depth)?]].concat()),
                (false, test) => Test::Any(vec![test, self.term(depth)?]),
            };
        }
    }

    /// A counted term puts no demand on each node by itself.
    fn term(&mut self, depth: u32) -> Option<Test> {
        let test = if depth >= MAX_DEPTH {
            return None;
        } else if self.take(&['[']) {
            return self.brackets(depth + 1);
        } else if self.take(&['(']) {
            let inner = self.sequence(depth + 1)?;
            self.take(&[')']).then(|| Test::All(vec![inner]))?
        } else {
            let name = self.word();
            (self.exists)(&name).then_some(Test::Has(name))?
        };
        if !self.take(&['*']) {
            return Some(test);
        }
        let count = self.word().parse().ok().filter(|count| *count > 0)?;
        self.constraint.counts.push((test, count));
        Some(Test::All(Vec::new()))
    }

    fn brackets(&mut self, depth: u32) -> Option<Test> {
        let counted_before = self.constraint.counts.len();
        let inner = self.sequence(depth)?;
        self.take(&[']']).then_some(())?;
        let counted = &self.constraint.counts[counted_before..];
        if !counted.is_empty() {
            return Some(Test::Any(
                counted.iter().map(|(test, _)| test.clone()).collect(),
            ));
        }
        if let Test::Any(choices) = &inner {
            self.constraint.choices.clone_from(choices);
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
        assert_eq!(parse("[amd|intel]").unwrap().choices.len(), 2);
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
