//! The shell's patterns, in the syntax that `Regex` takes.

use super::cursor::{eat, next_char};
use super::escapes::backslashed;
use super::posix::{Reader, bracket, push_literal};

pub enum Glob {
    /// It has no wildcard, and matches only this text.
    Literal(String),
    Wild(String),
    /// `!(...)`, or brackets that POSIX leaves undefined.
    Unsupported,
}

/// Whether `@(a|b)` and its relatives are patterns.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Extglob {
    Off,
    On,
}

/// A pattern that matches only `text`. Dots and slashes stay bare, since file names are split at them.
pub fn escape(text: &str) -> String {
    backslashed(text, |c| "*?[]\\()|+@!^-:".contains(c))
}

/// False only for what is certain to have no wildcard.
pub fn may_be_wild(pattern: &str) -> bool {
    pattern.contains(['*', '?', '(']) || (pattern.contains('[') && pattern.contains(']'))
}

pub fn translate(mut rest: &str, extglob: Extglob) -> Glob {
    let mut source = String::new();
    let mut text = String::new();
    let mut is_wild = false;
    // What is to follow each group that is open.
    let mut closers = Vec::new();
    while let Some(c) = next_char(&mut rest) {
        match c {
            '@' | '?' | '*' | '+' | '!' if extglob == Extglob::On && eat(&mut rest, "(") => {
                closers.push(match c {
                    '!' => return Glob::Unsupported,
                    '@' => ")".to_owned(),
                    _ => format!("){c}"),
                });
                source.push('(');
            }
            '(' if !closers.is_empty() => return Glob::Unsupported,
            '|' if !closers.is_empty() => source.push('|'),
            ')' if !closers.is_empty() => source.extend(closers.pop()),
            '*' => source += ".*",
            '?' => source.push('.'),
            '[' if is_closed(rest) => match bracket(&mut rest, Reader::Glob) {
                Some(set) => source += &set,
                None => return Glob::Unsupported,
            },
            _ => {
                let c = match c {
                    '\\' => next_char(&mut rest).unwrap_or(c),
                    _ => c,
                };
                push_literal(&mut source, c);
                text.push(c);
                continue;
            }
        }
        is_wild = true;
    }
    if !closers.is_empty() {
        Glob::Unsupported
    } else if is_wild {
        Glob::Wild(source)
    } else {
        Glob::Literal(text)
    }
}

/// Whether a `]` closes the `[` that comes just before `rest`. One that comes first is a member.
fn is_closed(rest: &str) -> bool {
    let rest = rest.strip_prefix(['!', '^']).unwrap_or(rest);
    let mut chars = rest.strip_prefix(']').unwrap_or(rest).chars();
    while let Some(c) = chars.next() {
        match c {
            ']' => return true,
            '\\' => drop(chars.next()),
            _ => {}
        }
    }
    false
}
