//! `test`, `[` and `[[`.

use brush_parser::ast::{
    BinaryPredicate as Binary, ExtendedTestExpr as Extended, TestExpr, UnaryPredicate as Unary,
};
use futures_lite::FutureExt;

use super::{Flow, Running, Shell, Value};
use crate::script::files::Node;
use crate::script::limits;

impl Shell {
    pub fn test(&self, name: &str, args: &[String]) -> u8 {
        let parsed = (args.len() <= limits::OPERATORS)
            .then(|| brush_parser::test_command::parse(args).ok())
            .flatten();
        let holds = parsed.ok_or_else(|| match args {
            [first, _] => format!("{first}: unary operator expected"),
            _ => "too many arguments".into(),
        });
        holds
            .and_then(|expression| self.holds(&expression))
            .map(|holds| u8::from(!holds))
            .unwrap_or_else(|message| {
                self.complain(&format!("{name}: {message}"));
                2
            })
    }

    fn holds(&self, expression: &TestExpr) -> Result<bool, String> {
        let number = |text: &str| {
            text.trim()
                .parse::<i64>()
                .map_err(|_| format!("{text}: integer expression expected"))
        };
        Ok(match expression {
            TestExpr::False => false,
            TestExpr::Literal(text) => !text.is_empty(),
            TestExpr::And(left, right) => self.holds(left)? && self.holds(right)?,
            TestExpr::Or(left, right) => self.holds(left)? || self.holds(right)?,
            TestExpr::Not(inner) => !self.holds(inner)?,
            TestExpr::Parenthesized(inner) => self.holds(inner)?,
            TestExpr::UnaryTest(predicate, operand) => self.unary(predicate, operand),
            TestExpr::BinaryTest(predicate, left, right) => match numeric(predicate) {
                Some(compare) => compare(&number(left)?, &number(right)?),
                None => self.binary(predicate, left, right),
            },
        })
    }

    pub(super) fn extended_test<'a>(&'a mut self, expression: &'a Extended) -> Running<'a, bool> {
        async move {
            self.guess = None;
            Ok(match expression {
                Extended::And(left, right) => {
                    self.extended_test(left).await? && self.extended_test(right).await?
                }
                Extended::Or(left, right) => {
                    self.extended_test(left).await? || self.extended_test(right).await?
                }
                Extended::Not(inner) => !self.extended_test(inner).await?,
                Extended::Parenthesized(inner) => self.extended_test(inner).await?,
                Extended::UnaryTest(predicate, operand) => {
                    let operand = self.expand_text(&operand.value).await?;
                    self.unary(predicate, &operand)
                }
                Extended::BinaryTest(predicate, left, right) => {
                    let left = self.expand_text(&left.value).await?;
                    Box::pin(self.compare(predicate, &left, &right.value)).await?
                }
            })
        }
        .boxed_local()
    }

    async fn compare(&mut self, predicate: &Binary, left: &str, word: &str) -> Flow<bool> {
        Ok(match predicate {
            Binary::StringExactlyMatchesPattern => self.expand_pattern(word).await?.matches(left),
            Binary::StringDoesNotExactlyMatchPattern => {
                !self.expand_pattern(word).await?.matches(left)
            }
            Binary::StringMatchesRegex | Binary::StringContainsSubstring => {
                let pattern = self.expand_escaping(word, regex_lite::escape).await?;
                let regex = self.world.regex(&pattern);
                if regex.is_none() {
                    self.warn(&format!("the regular expression `{pattern:.60}` is not emulated, and matches nothing"));
                }
                let captures = regex.as_ref().and_then(|regex| regex.captures(left));
                let groups = captures.iter().flat_map(|captures| captures.iter());
                let groups =
                    groups.map(|group| group.map_or("", |group| group.as_str()).to_owned());
                self.vars.edit("BASH_REMATCH").value = Value::list(groups);
                captures.is_some()
            }
            _ => {
                let right = self.expand_text(word).await?;
                match numeric(predicate) {
                    Some(compare) => compare(&self.compute(left)?, &self.compute(&right)?),
                    None => self.binary(predicate, left, &right),
                }
            }
        })
    }

    fn binary(&self, predicate: &Binary, left: &str, right: &str) -> bool {
        match predicate {
            Binary::StringExactlyMatchesString => left == right,
            Binary::StringDoesNotExactlyMatchString => left != right,
            Binary::LeftSortsBeforeRight => left < right,
            Binary::LeftSortsAfterRight => left > right,
            Binary::FilesReferToSameDeviceAndInodeNumbers => self.path(left) == self.path(right),
            _ => {
                self.warn(&format!(
                    "the ages of files are unknown: `{left} {predicate} {right}` is assumed to be false"
                ));
                false
            }
        }
    }

    fn unary(&self, predicate: &Unary, operand: &str) -> bool {
        match predicate {
            Unary::StringHasZeroLength => operand.is_empty(),
            Unary::StringHasNonZeroLength => !operand.is_empty(),
            Unary::ShellVariableIsSetAndAssigned => {
                let (name, key) = operand
                    .strip_suffix(']')
                    .and_then(|name| name.split_once('['))
                    .unwrap_or((operand, "0"));
                self.element(name, key).is_some()
            }
            Unary::ShellOptionEnabled => self
                .options
                .clone()
                .named(operand)
                .is_some_and(|is_set| *is_set),
            Unary::FdIsOpenTerminal | Unary::ShellVariableIsSetAndNameRef => false,
            _ => !operand.is_empty() && self.file_test(predicate, operand),
        }
    }

    fn file_test(&self, predicate: &Unary, path: &str) -> bool {
        self.look();
        if self.is_unknown(path) {
            self.warn(&format!(
                "`{path}` was not found here, and is assumed not to exist"
            ));
        }
        match (predicate, self.world.files.look_up(&self.path(path))) {
            (_, None | Some(Node::Removed)) => false,
            (Unary::FileExistsAndIsDir, node) => matches!(node, Some(Node::Folder)),
            (Unary::FileExistsAndIsRegularFile, node) => matches!(node, Some(Node::File(_))),
            (Unary::FileExistsAndIsNotZeroLength, Some(Node::File(buffer))) => {
                self.warn_of_output(buffer.guess.borrow().clone());
                !buffer.text.borrow().is_empty()
            }
            _ => ["-a", "-e", "-r", "-w", "-x", "-s", "-O", "-G"]
                .contains(&predicate.to_string().as_str()),
        }
    }
}

fn numeric(predicate: &Binary) -> Option<fn(&i64, &i64) -> bool> {
    Some(match predicate {
        Binary::ArithmeticEqualTo => i64::eq,
        Binary::ArithmeticNotEqualTo => i64::ne,
        Binary::ArithmeticLessThan => i64::lt,
        Binary::ArithmeticLessThanOrEqualTo => i64::le,
        Binary::ArithmeticGreaterThan => i64::gt,
        Binary::ArithmeticGreaterThanOrEqualTo => i64::ge,
        _ => return None,
    })
}
