//! `[[ ]]`, and the tests that it shares with `test`.

use brush_parser::ast::{BinaryPredicate, ExtendedTestExpr as Extended};
use futures_lite::FutureExt;

use super::value::Value;
use super::{Flow, Jump, Running, Shell};
use crate::script::assumptions::Assumed;
use crate::script::files::Node;
use crate::script::syntax::escapes::backslashed;
use crate::script::syntax::glob::Extglob;
use crate::script::syntax::parameter::Target;
use crate::script::syntax::posix::{self, Reader, Syntax};

/// The comparison that `-eq` or one of its relatives makes.
pub fn numeric_comparison(operator: &str) -> Option<fn(&i64, &i64) -> bool> {
    Some(match operator {
        "-eq" => i64::eq,
        "-ne" => i64::ne,
        "-lt" => i64::lt,
        "-le" => i64::le,
        "-gt" => i64::gt,
        "-ge" => i64::ge,
        _ => return None,
    })
}

impl Shell {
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
                    let holds = self.unary_test(&predicate.to_string(), &operand);
                    self.tested(&[&operand], holds)
                }
                Extended::BinaryTest(predicate, left, right) => {
                    let left = self.expand_text(&left.value).await?;
                    Box::pin(self.compare(predicate, &left, &right.value)).await?
                }
            })
        }
        .boxed_local()
    }

    async fn compare(&mut self, predicate: &BinaryPredicate, left: &str, word: &str) -> Flow<bool> {
        use BinaryPredicate as Is;
        let holds = match predicate {
            Is::StringExactlyMatchesPattern | Is::StringDoesNotExactlyMatchPattern => {
                let pattern = self.expand_pattern(word, Extglob::On).await?;
                self.matches(&pattern, left) == matches!(predicate, Is::StringExactlyMatchesPattern)
            }
            Is::StringMatchesRegex | Is::StringContainsSubstring => {
                self.match_regex(left, word).await?
            }
            _ => {
                let right = self.expand_text(word).await?;
                let holds = self.compare_texts(&predicate.to_string(), left, &right)?;
                return Ok(self.tested(&[left, &right], holds));
            }
        };
        Ok(self.tested(&[left], holds))
    }

    fn compare_texts(&mut self, operator: &str, left: &str, right: &str) -> Flow<bool> {
        let Some(compare) = numeric_comparison(operator) else {
            if operator == "<" || operator == ">" {
                self.check_order([(left, right)]);
            }
            return Ok(self.binary_test(operator, left, right));
        };
        let numbers = self
            .compute(left)
            .and_then(|left| Ok((left, self.compute(right)?)));
        match numbers {
            Ok((left, right)) => Ok(compare(&left, &right)),
            Err(Jump::Miscalculated) => Ok(false),
            Err(jump) => Err(jump),
        }
    }

    async fn match_regex(&mut self, text: &str, word: &str) -> Flow<bool> {
        let escape = |text: &str| backslashed(text, |c| r".[\()*+?{|^$".contains(c));
        let pattern = self.expand_escaping(word, escape).await?;
        let source = posix::translate(&pattern, Syntax::Extended, Reader::Plain);
        let Some(regex) = source.and_then(|source| self.world.parser.regex(&source)) else {
            self.unsupported(&format!("the regular expression `{pattern:.60}`"));
            return Ok(false);
        };
        // Bash does not escape what is quoted inside brackets, and there a backslash is one more member.
        if text.contains('\\') && pattern.contains('[') && word.contains(['\'', '"', '\\']) {
            self.unsupported("matching a backslash with quotes and brackets");
        }
        let captures = self.matched(regex.first_match(text));
        let groups = captures.iter().flat_map(|captures| captures.iter());
        let groups = groups.map(|group| group.map_or("", |group| group.as_str()).to_owned());
        self.vars.edit("BASH_REMATCH").value = Value::list(groups);
        Ok(captures.is_some())
    }

    /// Any but a comparison of numbers.
    pub fn binary_test(&self, operator: &str, left: &str, right: &str) -> bool {
        match operator {
            "=" | "==" => left == right,
            "!=" => left != right,
            "<" => left < right,
            ">" => left > right,
            _ => {
                let [has_left, has_right] = [left, right].map(|path| self.file_test("-e", path));
                match operator {
                    "-ef" => has_left && self.path(left) == self.path(right),
                    _ if has_left && has_right => {
                        self.unsupported("comparing the ages of files");
                        false
                    }
                    "-nt" => has_left,
                    _ => has_right,
                }
            }
        }
    }

    pub fn unary_test(&mut self, operator: &str, operand: &str) -> bool {
        match operator {
            "-z" => operand.is_empty(),
            "-n" => !operand.is_empty(),
            "-v" => self.is_set(operand),
            "-o" => self.has_option(operand),
            "-R" => self
                .vars
                .get_itself(operand)
                .is_some_and(|known| known.reference),
            "-t" => false,
            _ => self.file_test(operator, operand),
        }
    }

    fn is_set(&mut self, text: &str) -> bool {
        let Some(target) = Target::parse(text) else {
            return false;
        };
        let name = &target.name;
        match &target.subscript {
            None => self.parameter(name).is_some(),
            Some(key) if self.vars.is_associative(name) => self.element(name, key).is_some(),
            Some(_) if target.spread().is_some() => self.with_value(name, Value::len) > 0,
            Some(subscript) => self
                .compute(subscript)
                .is_ok_and(|index| self.element(name, &index.to_string()).is_some()),
        }
    }

    /// Files have no modes here: each is its user's own, and may be read, written and run.
    fn file_test(&self, operator: &str, path: &str) -> bool {
        self.look();
        if let Some(fd) = self.device(path) {
            return match operator {
                "-a" | "-e" | "-r" | "-w" => true,
                "-c" => fd.buffer().is_none(),
                "-p" => fd.is_pipe(),
                _ => false,
            };
        }
        if !path.is_empty() && self.is_unknown(path) {
            let assumed = match operator {
                "-d" => Assumed::NoFolder,
                _ => Assumed::NoFile,
            };
            self.assume(assumed, path);
        }
        match (operator, self.node(path)) {
            (_, None) => false,
            ("-d", Some(node)) => matches!(node, Node::Folder),
            ("-f", Some(node)) => matches!(node, Node::File(_)),
            ("-s", Some(Node::File(buffer))) => {
                let guess = buffer.guess.borrow().clone();
                self.other_output(guess).is_some()
                    || buffer.flaw.borrow().is_some()
                    || !buffer.text.borrow().is_empty()
            }
            ("-x", Some(Node::File(_))) => {
                self.check_executable(path);
                self.warn(&format!("`{path}` is assumed to be executable"));
                true
            }
            ("-h" | "-L", Some(Node::File(buffer))) if buffer.linked_path.borrow().is_some() => {
                self.unsupported("telling a link from its file");
                false
            }
            ("-h" | "-L", _) => {
                let real = self.world.files.real(&self.path(path));
                real.is_some_and(|real| real.is_symlink())
            }
            ("-N", _) => {
                self.unsupported("the age of a file");
                false
            }
            _ => ["-a", "-e", "-r", "-w", "-x", "-s", "-O", "-G"].contains(&operator),
        }
    }
}
