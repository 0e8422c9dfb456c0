//! The part of `sed`'s language that is emulated: addresses, blocks, and `s`, `p`, `d` and `q`.

use std::rc::Rc;

use crate::script::syntax::Parser;
use crate::script::syntax::cursor::{eat, next_char, take_while};
use crate::script::syntax::posix::{self, Reader, Syntax};
use crate::script::syntax::regex::Regex;

pub enum Address {
    Line(usize),
    Last,
    Matching(Rc<Regex>),
}

/// A part of the replacement of `s`.
pub enum Insert {
    Char(char),
    /// Group 0 is the whole match.
    Group(usize),
}

pub struct Substitution {
    pub regex: Rc<Regex>,
    pub replacement: Vec<Insert>,
    /// The first match to replace, counted from 1.
    pub first: usize,
    pub is_global: bool,
    pub prints: bool,
}

pub enum Action {
    Print,
    Delete,
    Quit,
    Substitute(Substitution),
    /// `{`, with the place of the first edit after its `}`.
    Block(usize),
}

pub struct Edit {
    pub first: Option<Address>,
    pub last: Option<Address>,
    pub is_negated: bool,
    pub action: Action,
}

/// `None` for anything else, valid or not.
pub fn parse(parser: &Parser, text: &str, syntax: Syntax) -> Option<Vec<Edit>> {
    let mut script = Script {
        parser,
        rest: text,
        syntax,
    };
    let mut edits: Vec<Edit> = Vec::new();
    let mut blocks: Vec<usize> = Vec::new();
    loop {
        script.rest = script.rest.trim_start_matches([';', ' ', '\t', '\n']);
        if script.rest.is_empty() {
            return blocks.is_empty().then_some(edits);
        }
        if eat(&mut script.rest, "}") {
            edits[blocks.pop()?].action = Action::Block(edits.len());
        } else {
            edits.push(script.edit()?);
            if matches!(edits.last()?.action, Action::Block(0)) {
                blocks.push(edits.len() - 1);
                continue;
            }
        }
        script.skip_blanks();
        if !script.rest.is_empty() && !script.rest.starts_with([';', '\n', '}']) {
            return None;
        }
    }
}

struct Script<'a> {
    parser: &'a Parser,
    rest: &'a str,
    syntax: Syntax,
}

impl Script<'_> {
    fn skip_blanks(&mut self) {
        self.rest = self.rest.trim_start_matches([' ', '\t']);
    }

    fn edit(&mut self) -> Option<Edit> {
        let first = self.address()?;
        let mut last = None;
        if first.is_some() && eat(&mut self.rest, ",") {
            last = Some(self.address()??);
        }
        let is_negated = eat(&mut self.rest, "!");
        self.skip_blanks();
        let action = match next_char(&mut self.rest)? {
            'p' => Action::Print,
            'd' => Action::Delete,
            'q' if last.is_none() => Action::Quit,
            's' => Action::Substitute(self.substitution()?),
            '{' => Action::Block(0),
            _ => return None,
        };
        Some(Edit {
            first,
            last,
            is_negated,
            action,
        })
    }

    /// `Some(None)` if there is none.
    fn address(&mut self) -> Option<Option<Address>> {
        self.skip_blanks();
        let address = if eat(&mut self.rest, "/") {
            let source = self.pattern('/')?;
            Address::Matching(self.parser.regex(&source)?)
        } else if eat(&mut self.rest, "$") {
            Address::Last
        } else {
            match take_while(&mut self.rest, |c| c.is_ascii_digit()) {
                "" => return Some(None),
                digits => Address::Line(digits.parse().ok()?),
            }
        };
        self.skip_blanks();
        Some(Some(address))
    }

    /// Reads and translates an expression up to a delimiter that is neither escaped nor in brackets.
    fn pattern(&mut self, delimiter: char) -> Option<String> {
        let mut pattern = String::new();
        loop {
            match next_char(&mut self.rest)? {
                c if c == delimiter => break,
                '\n' => return None,
                '\\' => match next_char(&mut self.rest)? {
                    // Releases of sed differ in whether it is then an operator.
                    c if c == delimiter && ".*[]^$+?(){}|".contains(c) => return None,
                    c if c == delimiter => pattern.push(c),
                    c => pattern.extend(['\\', c]),
                },
                '[' => {
                    let start = self.rest;
                    posix::bracket(&mut self.rest, Reader::Sed)?;
                    pattern.extend(["[", &start[..start.len() - self.rest.len()]]);
                }
                c => pattern.push(c),
            }
        }
        // An empty expression stands for the last one that was used.
        if pattern.is_empty() {
            return None;
        }
        posix::translate(&pattern, self.syntax, Reader::Sed)
    }

    fn replacement(&mut self, delimiter: char) -> Option<Vec<Insert>> {
        let mut inserts = Vec::new();
        loop {
            inserts.push(match next_char(&mut self.rest)? {
                c if c == delimiter => return Some(inserts),
                '\n' => return None,
                '&' => Insert::Group(0),
                '\\' => match next_char(&mut self.rest)? {
                    'n' => Insert::Char('\n'),
                    't' => Insert::Char('\t'),
                    'r' => Insert::Char('\r'),
                    c if c.is_ascii_alphanumeric() => Insert::Group(c.to_digit(10)? as usize),
                    c => Insert::Char(c),
                },
                c => Insert::Char(c),
            });
        }
    }

    fn substitution(&mut self) -> Option<Substitution> {
        let delimiter = next_char(&mut self.rest)?;
        if !delimiter.is_ascii_punctuation() || "\\&[".contains(delimiter) {
            return None;
        }
        let mut source = self.pattern(delimiter)?;
        let replacement = self.replacement(delimiter)?;
        let first = match take_while(&mut self.rest, |c| c.is_ascii_digit()) {
            "" => 1,
            digits => digits.parse().ok().filter(|first| *first > 0)?,
        };
        let options = take_while(&mut self.rest, |c| "gpiI".contains(c));
        if options.contains(['i', 'I']) {
            source = format!("(?i:{})", Some(source).filter(|source| source.is_ascii())?);
        }
        let regex = self.parser.regex(&source)?;
        let exists = |insert: &Insert| !matches!(insert, Insert::Group(n) if *n > regex.groups());
        if !replacement.iter().all(exists) {
            return None;
        }
        Some(Substitution {
            regex,
            replacement,
            first,
            is_global: options.contains('g'),
            prints: options.contains('p'),
        })
    }
}
