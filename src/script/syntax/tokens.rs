//! The tokens of a list of commands, and as much of the grammar as it takes to find the next one.

use std::ops::Range;
use std::sync::Arc;

use brush_parser::{SourcePosition, SourceSpan, Token};

use crate::script::limits;

/// A word that expands to nothing. The grammar takes `for x in;` for `for x;` unless it has one.
const NO_WORD: &str = "${?:0:0}";

/// The reserved words after which a command may start.
const KEYWORDS: [&str; 15] = [
    "!", "{", "}", "coproc", "do", "done", "elif", "else", "esac", "fi", "if", "then", "time",
    "until", "while",
];

/// What has begun and not yet ended.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Open {
    Parenthesis,
    Array,
    /// `[[`, with the number of tokens before it.
    Test(usize),
    CaseSubject,
    CaseIn,
    CasePattern,
    CaseBody,
}

struct Lexeme {
    text: String,
    is_operator: bool,
    span: Range<usize>,
}

#[derive(Default)]
pub struct Tokens {
    lexemes: Vec<Lexeme>,
    open: Vec<Open>,
    blocks: usize,
    is_mid_command: bool,
}

impl Tokens {
    /// The text of the token that many places back, where 1 is the last.
    pub fn before(&self, back: usize) -> &str {
        match self.lexemes.len().checked_sub(back) {
            Some(index) => &self.lexemes[index].text,
            None => "",
        }
    }

    pub fn is_balanced(&self) -> bool {
        self.open.is_empty()
    }

    pub fn in_test(&self) -> bool {
        self.open.iter().any(|open| matches!(open, Open::Test(_)))
    }

    pub fn starts_command(&self) -> bool {
        let holds_commands = matches!(
            self.open.last(),
            None | Some(Open::Parenthesis | Open::CaseBody)
        );
        !self.is_mid_command && holds_commands && !self.in_test()
    }

    fn push(&mut self, text: &str, is_operator: bool, span: &Range<usize>) {
        self.lexemes.push(Lexeme {
            text: text.to_owned(),
            is_operator,
            span: span.clone(),
        });
    }

    fn replace_innermost(&mut self, open: Open) {
        self.open.pop();
        self.open.push(open);
    }

    pub fn push_word(&mut self, word: &str, span: Range<usize>) {
        let is_first = self.starts_command() || (word == "{" && self.before(2) == "function");
        self.is_mid_command = !(is_first && KEYWORDS.contains(&word));
        match (self.open.last(), word) {
            (Some(Open::CaseSubject), _) => self.replace_innermost(Open::CaseIn),
            (Some(Open::CaseIn), _) => self.replace_innermost(Open::CasePattern),
            (Some(Open::CasePattern), "esac") | (Some(Open::Test(_)), "]]") => {
                self.open.pop();
                self.is_mid_command = false;
            }
            _ if !is_first => {}
            (Some(Open::CaseBody), "esac") => drop(self.open.pop()),
            (_, "case") => self.open.push(Open::CaseSubject),
            (_, "[[") => self.open.push(Open::Test(self.lexemes.len())),
            (_, "{" | "coproc" | "for" | "if" | "until" | "while") => self.blocks += 1,
            (_, "}" | "done" | "fi") => self.blocks = self.blocks.saturating_sub(1),
            _ => {}
        }
        self.push(word, false, &span);
    }

    pub fn push_operator(&mut self, operator: &str, span: Range<usize>) {
        match (self.open.last(), operator) {
            (Some(Open::CasePattern), "(") => {}
            (Some(Open::CasePattern), ")") => self.replace_innermost(Open::CaseBody),
            (Some(Open::CaseBody), ";;" | ";&" | ";;&") => {
                self.replace_innermost(Open::CasePattern);
            }
            (_, "(") if self.before(1).ends_with('=') && !self.in_test() => {
                self.open.push(Open::Array);
            }
            (_, "(") => {
                // The grammar would take `( (a) )` for arithmetic.
                if self.before(1) == "(" && !self.in_test() {
                    self.push("\n", true, &span);
                }
                self.open.push(Open::Parenthesis);
            }
            (_, ")") => {
                // The grammar would take `esac)` for a pattern.
                if self.before(1) == "esac" {
                    self.push("\n", true, &span);
                }
                self.open.pop();
            }
            (_, ";" | "\n") if self.before(1) == "in" && self.before(3) == "for" => {
                self.push(NO_WORD, false, &span);
            }
            _ => {}
        }
        self.is_mid_command = operator.contains(['<', '>']);
        self.push(operator, true, &span);
    }

    /// `((expression))`, or the three expressions of a `for`.
    pub fn push_arithmetic(&mut self, expression: &str, span: Range<usize>) {
        let parts = if self.before(1) == "for" { 3 } else { 1 };
        self.push("(", true, &span);
        self.push("(", true, &span);
        for (index, part) in expression.splitn(parts, ';').enumerate() {
            if index > 0 {
                self.push(";", true, &span);
            }
            self.push(part, false, &span);
        }
        self.push(")", true, &span);
        self.push(")", true, &span);
        self.is_mid_command = false;
    }

    /// The grammar wants a here-document's body between two copies of its tag. This gives the place of the body,
    /// which is read once the line has ended.
    pub fn push_document(&mut self, tag: &str, span: Range<usize>) -> usize {
        for text in [tag, "", tag] {
            self.push(text, false, &span);
        }
        self.lexemes.len() - 2
    }

    pub fn fill_document(&mut self, place: usize, body: String) {
        self.lexemes[place].text = body;
    }

    /// What is nested so deeply that parsing it would take too much stack or time, and its limit.
    pub fn excess(&self) -> Option<(&'static str, usize)> {
        let is_long_test = |open: &Open| match open {
            Open::Test(start) => self.lexemes.len() - start > limits::OPERATORS,
            _ => false,
        };
        if self.open.len() > limits::BRACKETS {
            Some(("subshells and `case` commands", limits::BRACKETS))
        } else if self.blocks > limits::BLOCKS {
            Some(("commands", limits::BLOCKS))
        } else if self.open.iter().any(is_long_test) {
            Some(("tests", limits::OPERATORS))
        } else {
            None
        }
    }

    /// The tokens as the grammar takes them. `text` is what they were read from.
    pub fn finish(self, text: &str) -> Vec<Token> {
        let line_ends: Vec<usize> = text.match_indices('\n').map(|(at, _)| at).collect();
        let position = |index: usize| {
            Arc::new(SourcePosition {
                index,
                line: line_ends.partition_point(|end| *end < index) + 1,
                column: 1,
            })
        };
        let token = |lexeme: Lexeme| {
            let span = SourceSpan {
                start: position(lexeme.span.start),
                end: position(lexeme.span.end),
            };
            if lexeme.is_operator {
                Token::Operator(lexeme.text, span)
            } else {
                Token::Word(lexeme.text, span)
            }
        };
        self.lexemes.into_iter().map(token).collect()
    }
}
