//! The parts of a word: its text, and the substitutions in it.

use super::error::SyntaxError;

use super::lexer::{Enclosed, Lexer, Quotes};
use super::parameter::Parameter;

/// Where text stands, which decides what its quotes and backslashes mean.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Quoting {
    Unquoted,
    Double,
    Document,
    /// The word in `"${name:-word}"`, or an arithmetic expression.
    Operand,
}

pub enum Content {
    Text(String),
    /// The inside of `$'...'`.
    AnsiC(String),
    Parameter(Parameter),
    BadSubstitution(String),
    Command(String),
    Arithmetic(String),
}

pub struct Part {
    pub content: Content,
    pub is_quoted: bool,
}

impl Quoting {
    fn quotes(self) -> Quotes {
        match self {
            Self::Unquoted => Quotes::All,
            Self::Operand => Quotes::NotSingle,
            Self::Double | Self::Document => Quotes::None,
        }
    }

    /// Whether a backslash before `c` is removed.
    fn escapes(self, c: char) -> bool {
        match self {
            Self::Unquoted => true,
            Self::Double => "$`\\\"".contains(c),
            Self::Document => "$`\\".contains(c),
            Self::Operand => "$`\\\"}".contains(c),
        }
    }
}

pub fn parts(word: &str, quoting: Quoting) -> Result<Vec<Part>, SyntaxError> {
    let mut parts = Vec::new();
    push_parts(word, quoting, &mut parts)?;
    Ok(parts)
}

fn push_parts(word: &str, quoting: Quoting, parts: &mut Vec<Part>) -> Result<(), SyntaxError> {
    let is_quoted = quoting != Quoting::Unquoted;
    let mut lexer = Lexer::new(word);
    loop {
        let Some(enclosed) = lexer.enclosed(quoting.quotes())? else {
            match lexer.next_char() {
                Some(c) => push_text(parts, c.encode_utf8(&mut [0; 4]), is_quoted),
                None => return Ok(()),
            }
            continue;
        };
        let mut push = |content| parts.push(Part { content, is_quoted });
        match enclosed {
            Enclosed::Escaped('\n') => {}
            Enclosed::Escaped(c) if quoting.escapes(c) => push_text(parts, &c.to_string(), true),
            Enclosed::Escaped(c) => push_text(parts, &format!("\\{c}"), true),
            Enclosed::Single(text) | Enclosed::Double(text @ "") => push_text(parts, text, true),
            Enclosed::Double(text) => push_parts(text, Quoting::Double, parts)?,
            Enclosed::AnsiC(text) => push(Content::AnsiC(text.to_owned())),
            Enclosed::Backquoted(text) => push(Content::Command(backquoted(text, quoting))),
            Enclosed::Command(text) => push(Content::Command(text.to_owned())),
            Enclosed::Arithmetic(text) => push(Content::Arithmetic(text.to_owned())),
            Enclosed::Parameter(text) => push(match Parameter::parse(text) {
                Some(parameter) => Content::Parameter(parameter),
                None => Content::BadSubstitution(text.to_owned()),
            }),
        }
    }
}

fn push_text(parts: &mut Vec<Part>, text: &str, is_quoted: bool) {
    if let Some(last) = parts.last_mut()
        && last.is_quoted == is_quoted
        && let Content::Text(before) = &mut last.content
    {
        before.push_str(text);
    } else {
        let content = Content::Text(text.to_owned());
        parts.push(Part { content, is_quoted });
    }
}

/// The command between backquotes, which loses one level of backslashes.
fn backquoted(text: &str, quoting: Quoting) -> String {
    let is_escapable = |c: &char| "$`\\".contains(*c) || (*c == '"' && quoting == Quoting::Double);
    let mut chars = text.chars().peekable();
    let mut command = String::new();
    while let Some(c) = chars.next() {
        command.push(match c {
            '\\' => chars.next_if(is_escapable).unwrap_or(c),
            _ => c,
        });
    }
    command
}
