//! The languages that the shell and its tools read: commands, words, patterns, formats and options.
//!
//! Nothing here knows of a running shell. Parsing stays within bounds that keep its stack and time small.

pub mod cursor;
mod error;
pub mod escapes;
mod flags;
pub mod format;
pub mod glob;
mod lexer;
pub mod parameter;
pub mod posix;
pub mod regex;
mod strftime;
mod tokens;
pub mod word;

use std::cell::RefCell;
use std::rc::Rc;

use brush_parser::{ParseError, ParserOptions, Token, ast};
use error::SyntaxError;
pub use flags::Flags;
pub use lexer::{Lexer, Quotes, is_name, name_length};
use regex::Regex;
use rustc_hash::FxHashMap;
pub use strftime::strftime;
use word::{Part, Quoting};

use crate::base::InputError;

/// Whether shell text parses. The error's line counts from the start of the text.
pub fn check(text: &str) -> Result<(), InputError> {
    match parse(text) {
        Ok(_) => Ok(()),
        Err(error) => Err(InputError::new(error.cause).at_line(error.line)),
    }
}

fn parse(text: &str) -> Result<ast::Program, SyntaxError> {
    // A backslash at the very end continues the line, with nothing.
    let ended = format!("{text}\n");
    let tokens = Lexer::new(&ended).commands()?.finish(&ended);
    let last_line = text.lines().count().max(1);
    brush_parser::parse_tokens(&tokens, &ParserOptions::default()).map_err(|error| match error {
        ParseError::ParsingNear(place) if place.line <= last_line => {
            let token = tokens.iter().rfind(|token| {
                token.location().start.index <= place.index && token.to_str() != "\n"
            });
            let near = token.map_or("", Token::to_str);
            SyntaxError::new(format!("syntax error near `{near:.40}`"), place.line)
        }
        _ => SyntaxError::new("syntax error: unexpected end of file", last_line),
    })
}

/// Whether a line has a `<<`, then a pipe or `&&`, and then a `;` with a command after it.
pub fn has_list_after_document(text: &str) -> bool {
    let tokens = Lexer::new(text).commands().unwrap_or_default().finish(text);
    tokens
        .split(|token| matches!(token, Token::Operator(text, _) if text == "\n"))
        .any(|line| {
            let mut rest = line.iter().map(Token::to_str);
            rest.any(|token| token == "<<" || token == "<<-")
                && rest.any(|token| ["|", "&&", "||"].contains(&token))
                && rest.any(|token| token == ";")
                && rest.next().is_some()
        })
}

/// Remembers what a function made of each text, since loops and tasks meet the same texts again and again.
struct Memo<T>(RefCell<FxHashMap<String, T>>);

impl<T> Default for Memo<T> {
    fn default() -> Self {
        Self(RefCell::default())
    }
}

impl<T: Clone> Memo<T> {
    const SIZE: usize = 4096;

    fn get(&self, text: &str, make: impl FnOnce() -> T) -> T {
        if let Some(known) = self.0.borrow().get(text) {
            return known.clone();
        }
        let made = make();
        let mut known = self.0.borrow_mut();
        if known.len() == Self::SIZE {
            known.clear();
        }
        known.insert(text.to_owned(), made.clone());
        made
    }
}

type Parsed<T> = Result<Rc<T>, SyntaxError>;

#[derive(Default)]
pub struct Parser {
    programs: Memo<Parsed<ast::Program>>,
    /// One for each kind of `Quoting`.
    words: [Memo<Parsed<[Part]>>; 4],
    regexes: Memo<Option<Rc<Regex>>>,
}

impl Parser {
    pub fn program(&self, text: &str) -> Parsed<ast::Program> {
        self.programs.get(text, || parse(text).map(Rc::new))
    }

    pub fn word(&self, text: &str, quoting: Quoting) -> Parsed<[Part]> {
        self.words[quoting as usize].get(text, || word::parts(text, quoting).map(Rc::from))
    }

    /// Compiles what `posix` or `glob` has translated.
    pub fn regex(&self, source: &str) -> Option<Rc<Regex>> {
        self.regexes
            .get(source, || Regex::longest(source).map(Rc::new))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn tokens(text: &str) -> Vec<String> {
        let tokens = Lexer::new(text).commands().unwrap().finish(text);
        tokens.iter().map(|token| token.to_str().into()).collect()
    }

    #[test]
    fn what_follows_the_tag_of_a_document_is_read_as_usual() {
        assert_eq!(
            tokens("cat <<E >${a:-  b}\n$((1))\nE\n"),
            ["cat", "<<", "E", "$((1))\n", "E", ">", "${a:-  b}", "\n"]
        );
    }

    #[test]
    fn a_pattern_a_comment_or_a_document_does_not_end_a_substitution() {
        let word = "$(case a in a) cat <<E;; esac # )\n')\nE\n)x";
        assert_eq!(tokens(word), [word]);
    }

    #[test]
    fn an_open_quote_is_reported_where_it_opens() {
        assert_eq!(parse("true\necho \"a\nb\n").unwrap_err().line, 2);
    }
}
