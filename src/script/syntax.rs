//! Parsing, within bounds that keep the parser's stack and time small.

use std::cell::RefCell;
use std::rc::Rc;

use brush_parser::word::{self, WordPieceWithSource};
use brush_parser::{ParseError, ParserOptions, Token, ast};
use rustc_hash::FxHashMap;

use super::limits;
use crate::base::InputError;

#[derive(Clone, Debug)]
pub struct SyntaxError {
    pub cause: String,
    pub line: usize,
    /// The text may be valid, but it is past a limit.
    pub too_deep: bool,
}

impl SyntaxError {
    fn new(cause: impl Into<String>, line: usize) -> Self {
        Self {
            cause: cause.into(),
            line,
            too_deep: false,
        }
    }

    fn too_deep(what: &str, limit: usize, line: usize) -> Self {
        Self {
            cause: format!("{what} are nested deeper than the limit of {limit}"),
            line,
            too_deep: true,
        }
    }
}

/// Whether shell text parses. The error's line counts from the start of the text.
pub fn check(text: &str) -> Result<(), InputError> {
    parse(text)
        .map(drop)
        .map_err(|error| InputError::new(error.cause).at_line(error.line))
}

/// Tildes are left to the shell, since the parser panics on some.
fn options() -> ParserOptions {
    ParserOptions {
        tilde_expansion_at_word_start: false,
        ..ParserOptions::default()
    }
}

fn parse(text: &str) -> Result<ast::Program, SyntaxError> {
    check_substitutions(text, limits::BLOCKS, limits::BLOCKS)?;
    let last_line = || text.lines().count().max(1);
    // A here-document may end with the text.
    let tokens =
        brush_parser::uncached_tokenize_str(&format!("{text}\n"), &options().tokenizer_options())
            .map_err(|error| {
            SyntaxError::new(
                format!("syntax error: {error}"),
                opening_line(&error, last_line()),
            )
        })?;
    check_blocks(&tokens)?;
    let tokens = disambiguate(tokens);
    brush_parser::parse_tokens(&tokens, &options()).map_err(|error| match error {
        ParseError::ParsingNear(place) if place.line <= last_line() => {
            let token = tokens.iter().rfind(|token| {
                token.location().start.index <= place.index && token.to_str() != "\n"
            });
            let near = token.map_or("", Token::to_str);
            SyntaxError::new(format!("syntax error near `{near:.40}`"), place.line)
        }
        _ => SyntaxError::new("syntax error: unexpected end of file", last_line()),
    })
}

fn opening_line(error: &brush_parser::TokenizerError, otherwise: usize) -> usize {
    use brush_parser::TokenizerError::*;
    match error {
        UnterminatedSingleQuote(place)
        | UnterminatedDoubleQuote(place)
        | UnterminatedBackquote(place) => place.line,
        _ => otherwise,
    }
}

/// Bounds the nesting within `$(`, `${` and `$[`, without regard to quotes.
fn check_substitutions(text: &str, brackets: usize, subscripts: usize) -> Result<(), SyntaxError> {
    let (mut open, mut line, mut previous) = (Vec::new(), 1, ' ');
    for c in text.chars() {
        match c {
            '\n' => line += 1,
            '(' | '{' | '[' if previous == '$' || !open.is_empty() => {
                open.push((
                    c,
                    c == '[' && (previous.is_alphanumeric() || previous == '_'),
                ));
                if open.len() > brackets {
                    return Err(SyntaxError::too_deep("substitutions", brackets, line));
                }
                if open
                    .iter()
                    .filter(|(_, is_subscript)| *is_subscript)
                    .count()
                    > subscripts
                {
                    return Err(SyntaxError::too_deep("subscripts", subscripts, line));
                }
            }
            ')' | '}' | ']' => {
                let opener = [('(', ')'), ('{', '}'), ('[', ']')]
                    .iter()
                    .find(|pair| pair.1 == c)
                    .map(|pair| pair.0);
                if let Some(place) = open.iter().rposition(|(known, _)| Some(*known) == opener) {
                    open.truncate(place);
                }
            }
            _ => {}
        }
        previous = c;
    }
    Ok(())
}

fn check_blocks(tokens: &[Token]) -> Result<(), SyntaxError> {
    let (mut blocks, mut parentheses, mut cases, mut test_start) = (0usize, 0usize, 0usize, None);
    let mut starts_command = true;
    for (index, token) in tokens.iter().enumerate() {
        let line = token.location().start.line;
        let is_operator = matches!(token, Token::Operator(..));
        match token.to_str() {
            "(" if is_operator => parentheses += 1,
            ")" if is_operator => parentheses = parentheses.saturating_sub(1),
            "case" if starts_command => cases += 1,
            "esac" if starts_command => cases = cases.saturating_sub(1),
            "{" => blocks += 1,
            "if" | "while" | "until" | "for" | "coproc" if starts_command => blocks += 1,
            "}" | "fi" | "done" if starts_command => blocks = blocks.saturating_sub(1),
            "[[" if starts_command => test_start = Some(index),
            "]]" => test_start = None,
            word if word.len() > 9 && word.bytes().all(|byte| byte.is_ascii_digit()) => {
                if tokens
                    .get(index + 1)
                    .is_some_and(|next| next.to_str().starts_with(['<', '>']) && touch(token, next))
                {
                    return Err(SyntaxError::new(
                        format!("{word:.40}: bad file descriptor"),
                        line,
                    ));
                }
            }
            word => check_substitutions(word, limits::BRACKETS, limits::SUBSCRIPTS).map_err(
                |error| SyntaxError {
                    line: line + error.line - 1,
                    ..error
                },
            )?,
        }
        let keywords = [
            "{", "}", "!", "if", "then", "elif", "else", "fi", "while", "until", "do", "done",
            "esac",
        ];
        let word = token.to_str();
        starts_command = is_operator
            || keywords.contains(&word)
            || ["time", "coproc", "in", "]]"].contains(&word);
        let counts = [
            ("subshells and parentheses", parentheses, limits::BRACKETS),
            ("`case` commands", cases, limits::BRACKETS),
            ("commands", blocks, limits::BLOCKS),
            (
                "tests",
                test_start.map_or(0, |start| index - start),
                limits::OPERATORS,
            ),
        ];
        if let Some((what, _, limit)) = counts.into_iter().find(|(_, count, limit)| count > limit) {
            return Err(SyntaxError::too_deep(what, limit, line));
        }
    }
    Ok(())
}

fn touch(left: &Token, right: &Token) -> bool {
    left.location().end.index == right.location().start.index
}

/// The parser takes `( (a) )` for arithmetic, the `;;` of `for ((;;))` for the end of a case, and `for x in;` for
/// `for x;`.
fn disambiguate(tokens: Vec<Token>) -> Vec<Token> {
    let mut clear: Vec<Token> = Vec::with_capacity(tokens.len());
    let (mut in_test, mut in_for) = (false, false);
    for token in tokens {
        let operator = |text: &str| Token::Operator(text.into(), token.location().clone());
        let before = |back: usize| {
            clear
                .len()
                .checked_sub(back)
                .map_or("", |index| clear[index].to_str())
        };
        match token.to_str() {
            "[[" => in_test = true,
            "]]" => in_test = false,
            "(" if before(1) == "for" => in_for = true,
            "do" | "{" => in_for = false,
            "(" if !in_test
                && clear
                    .last()
                    .is_some_and(|last| last.to_str() == "(" && !touch(last, &token)) =>
            {
                clear.push(operator("\n"));
            }
            ";;" if in_for => {
                clear.extend([operator(";"), operator(";")]);
                continue;
            }
            ";" | "\n" if before(1) == "in" && before(3) == "for" => {
                clear.push(Token::Word("${?:0:0}".into(), token.location().clone()));
            }
            _ => {}
        }
        clear.push(token);
    }
    clear
}

fn arithmetic(text: &str) -> Option<ast::ArithmeticExpr> {
    let operators = text
        .chars()
        .filter(|c| c.is_ascii_punctuation() && *c != '_')
        .count();
    let bounded =
        check_substitutions(&format!("$[{text}]"), limits::BRACKETS, limits::SUBSCRIPTS).is_ok();
    (bounded && operators <= limits::OPERATORS)
        .then(|| brush_parser::arithmetic::parse(text.trim()).ok())?
}

/// Remembers what a function made of each text, since loops and tasks meet the same texts again and again.
pub struct Memo<T>(RefCell<FxHashMap<String, T>>);

impl<T> Default for Memo<T> {
    fn default() -> Self {
        Self(RefCell::default())
    }
}

impl<T: Clone> Memo<T> {
    const SIZE: usize = 4096;

    pub fn get(&self, text: &str, make: impl FnOnce() -> T) -> T {
        if let Some(known) = self.0.borrow().get(text) {
            return known.clone();
        }
        let (made, mut known) = (make(), self.0.borrow_mut());
        if known.len() == Self::SIZE {
            known.clear();
        }
        known.insert(text.to_owned(), made.clone());
        made
    }
}

pub type Pieces = Rc<[WordPieceWithSource]>;

#[derive(Default)]
pub struct Parser {
    programs: Memo<Result<Rc<ast::Program>, SyntaxError>>,
    words: Memo<Option<Pieces>>,
    documents: Memo<Option<Pieces>>,
    expressions: Memo<Option<Rc<ast::ArithmeticExpr>>>,
}

impl Parser {
    pub fn program(&self, text: &str) -> Result<Rc<ast::Program>, SyntaxError> {
        self.programs.get(text, || parse(text).map(Rc::new))
    }

    pub fn arithmetic(&self, text: &str) -> Option<Rc<ast::ArithmeticExpr>> {
        self.expressions.get(text, || arithmetic(text).map(Rc::new))
    }

    /// In a here-document, quotes are ordinary characters.
    pub fn word(&self, text: &str, in_document: bool) -> Option<Pieces> {
        let memo = if in_document {
            &self.documents
        } else {
            &self.words
        };
        let parse = if in_document {
            word::parse_heredoc
        } else {
            word::parse
        };
        memo.get(text, || {
            check_substitutions(text, limits::BRACKETS, limits::SUBSCRIPTS).ok()?;
            parse(text, &options()).ok().map(Pieces::from)
        })
    }
}
