//! Finds where words, quotes, substitutions and here-documents end.
//!
//! The grammar is brush-parser's, but not the tokens: its tokenizer mixes up what follows `<<WORD` on a line, drops
//! blanks inside `${...}`, and ends `$(...)` at the pattern of a `case`.

use super::error::SyntaxError;
use super::tokens::Tokens;
use crate::script::limits;

/// Each comes before those that it starts with.
const OPERATORS: [&str; 24] = [
    "&>>", "<<<", "<<-", ";;&", "&&", "&>", "||", "|&", ";;", ";&", "<<", "<&", "<>", ">>", ">&",
    ">|", "&", "|", ";", "<", ">", "(", ")", "\n",
];

/// A descriptor with more digits than this does not fit the grammar's integer.
const DESCRIPTOR_DIGITS: usize = 9;

type Scanned<T> = Result<T, SyntaxError>;

/// A part of a word that has its own rules, without what encloses it.
pub enum Enclosed<'a> {
    Escaped(char),
    Single(&'a str),
    AnsiC(&'a str),
    Double(&'a str),
    Backquoted(&'a str),
    Command(&'a str),
    Arithmetic(&'a str),
    Parameter(&'a str),
}

/// Which quotes are special.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Quotes {
    All,
    NotSingle,
    None,
}

/// A here-document whose body starts on the next line.
struct Awaited {
    place: usize,
    tag: String,
    strips_tabs: bool,
}

pub struct Lexer<'a> {
    text: &'a str,
    at: usize,
    /// How many substitutions are open.
    depth: usize,
}

/// The length of the variable's name that `text` starts with.
pub fn name_length(text: &str) -> usize {
    if text.starts_with(|c: char| c.is_ascii_digit()) {
        return 0;
    }
    text.find(|c: char| !c.is_ascii_alphanumeric() && c != '_')
        .unwrap_or(text.len())
}

pub fn is_name(text: &str) -> bool {
    !text.is_empty() && name_length(text) == text.len()
}

impl<'a> Lexer<'a> {
    pub fn new(text: &'a str) -> Self {
        Self {
            text,
            at: 0,
            depth: 0,
        }
    }

    pub fn rest(&self) -> &'a str {
        &self.text[self.at..]
    }

    pub fn next_char(&mut self) -> Option<char> {
        let c = self.rest().chars().next()?;
        self.at += c.len_utf8();
        Some(c)
    }

    pub fn eat(&mut self, start: &str) -> bool {
        let is_there = self.rest().starts_with(start);
        if is_there {
            self.at += start.len();
        }
        is_there
    }

    fn line_of(&self, at: usize) -> usize {
        self.text[..at].matches('\n').count() + 1
    }

    fn unclosed(&self, closer: char, start: usize) -> SyntaxError {
        let cause = format!("syntax error: the closing {closer} is missing");
        SyntaxError::new(cause, self.line_of(start))
    }

    fn too_deep(&self, what: &str, limit: usize) -> SyntaxError {
        SyntaxError::too_deep(what, limit, self.line_of(self.at))
    }

    fn skip_blanks(&mut self) {
        while self.eat(" ") || self.eat("\t") || self.eat("\\\n") {}
    }

    /// Reads to the end of the text or, inside `$(`, up to the parenthesis that closes it.
    pub fn commands(&mut self) -> Scanned<Tokens> {
        let mut tokens = Tokens::default();
        let mut awaited = Vec::new();
        loop {
            self.skip_blanks();
            if self.rest().starts_with('#') {
                self.at += self.rest().find('\n').unwrap_or(self.rest().len());
            }
            let closes = self.depth > 0 && tokens.is_balanced() && self.rest().starts_with(')');
            if closes && !awaited.is_empty() {
                let cause = "syntax error: a here-document has no body inside its `$(...)`";
                return Err(SyntaxError::new(cause, self.line_of(self.at)));
            }
            if closes || self.rest().is_empty() {
                return Ok(tokens);
            }
            self.token(&mut tokens, &mut awaited)?;
            if let Some((what, limit)) = tokens.excess() {
                return Err(self.too_deep(what, limit));
            }
        }
    }

    fn token(&mut self, tokens: &mut Tokens, awaited: &mut Vec<Awaited>) -> Scanned<()> {
        let start = self.at;
        if (tokens.starts_command() || tokens.before(1) == "for")
            && let Some(expression) = self.arithmetic("((")?
        {
            tokens.push_arithmetic(expression, start..self.at);
            return Ok(());
        }
        let word = self.word(tokens)?;
        if self.at > start {
            tokens.push_word(&word, start..self.at);
            return Ok(());
        }
        let operator = OPERATORS.into_iter().find(|operator| self.eat(operator));
        let operator = operator.ok_or_else(|| self.unclosed(')', start))?;
        tokens.push_operator(operator, start..self.at);
        if operator == "\n" {
            for document in awaited.drain(..) {
                tokens.fill_document(document.place, self.document(&document));
            }
        } else if operator == "<<" || operator == "<<-" {
            self.skip_blanks();
            let tag = self.word(tokens)?;
            if !tag.is_empty() {
                awaited.push(Awaited {
                    place: tokens.push_document(&tag, start..self.at),
                    tag,
                    strips_tabs: operator == "<<-",
                });
            }
        }
        Ok(())
    }

    /// The body of a here-document, which may also end with the text.
    fn document(&mut self, document: &Awaited) -> String {
        let is_quoted = document.tag.contains(['\'', '"', '\\']);
        let end = brush_parser::unquote_str(&document.tag);
        let mut body = String::new();
        while !self.rest().is_empty() {
            let mut line = self.line().to_owned();
            while !is_quoted && (line.len() - line.trim_end_matches('\\').len()) % 2 == 1 {
                line.pop();
                line += self.line();
            }
            let line = if document.strips_tabs {
                line.trim_start_matches('\t')
            } else {
                &line
            };
            if line == end {
                break;
            }
            body.extend([line, "\n"]);
        }
        body
    }

    fn line(&mut self) -> &'a str {
        let line = self.rest().split('\n').next().unwrap_or_default();
        self.at += line.len();
        self.eat("\n");
        line
    }

    /// The next word as it is typed, less line continuations. It is empty where an operator comes next.
    fn word(&mut self, tokens: &Tokens) -> Scanned<String> {
        let first = self.at;
        let is_regex = tokens.in_test() && tokens.before(1) == "=~";
        let may_negate =
            tokens.starts_command() || (tokens.in_test() && !tokens.before(1).ends_with('='));
        let mut word = String::new();
        let mut parentheses = 0;
        while let Some(c) = self.rest().chars().next() {
            let start = self.at;
            if self.eat("\\\n") {
                continue;
            }
            let is_subscript = c == '[' && tokens.starts_command() && is_name(&word);
            if !(is_subscript && self.assigned_subscript()) && self.enclosed(Quotes::All)?.is_none()
            {
                let opens_pattern =
                    word.ends_with(['@', '!', '?', '+', '*']) && !(word == "!" && may_negate);
                match c {
                    '(' if parentheses > 0 || is_regex || opens_pattern => parentheses += 1,
                    ')' if parentheses > 0 => parentheses -= 1,
                    '|' if is_regex => {}
                    _ if parentheses == 0 && " \t\n&|;<>()".contains(c) => break,
                    _ => {}
                }
                self.at += c.len_utf8();
            }
            word += &self.text[start..self.at];
        }
        if parentheses > 0 {
            return Err(self.unclosed(')', first));
        }
        self.check_for_grammar(&word)?;
        Ok(word)
    }

    /// The grammar panics on a huge descriptor, and backtracks over the brackets in what may be a subscript.
    fn check_for_grammar(&self, word: &str) -> Scanned<()> {
        if word.len() > DESCRIPTOR_DIGITS
            && word.bytes().all(|byte| byte.is_ascii_digit())
            && self.rest().starts_with(['<', '>'])
        {
            let cause = format!("{word:.40}: bad file descriptor");
            return Err(SyntaxError::new(cause, self.line_of(self.at)));
        }
        let after_name = &word[name_length(word)..];
        if after_name.len() == word.len() || !after_name.starts_with('[') {
            return Ok(());
        }
        let mut subscripts = 0;
        let mut others = 0_usize;
        for c in after_name.chars() {
            match c {
                '[' => subscripts += 1,
                ']' if subscripts == 1 => break,
                ']' => subscripts -= 1,
                '(' | '{' => others += 1,
                ')' | '}' => others = others.saturating_sub(1),
                _ => {}
            }
            if subscripts > limits::SUBSCRIPTS || others > limits::SUBSCRIPTS {
                return Err(self.too_deep("subscripts", limits::SUBSCRIPTS));
            }
        }
        Ok(())
    }

    /// Skips the `[i + 1]` of `list[i + 1]=x`, in which a blank does not end the word.
    fn assigned_subscript(&mut self) -> bool {
        let start = self.at;
        let is_assigned = self.eat("[")
            && self.balanced('[', ']').is_ok()
            && (self.rest().starts_with('=') || self.rest().starts_with("+="));
        if !is_assigned {
            self.at = start;
        }
        is_assigned
    }

    /// Takes the quote, escape or substitution that comes next, if one does.
    pub fn enclosed(&mut self, quotes: Quotes) -> Scanned<Option<Enclosed<'a>>> {
        if !self.rest().starts_with(['\\', '\'', '"', '`', '$']) {
            return Ok(None);
        }
        Ok(Some(if self.eat("\\") {
            Enclosed::Escaped(self.next_char().unwrap_or('\\'))
        } else if quotes == Quotes::All && self.eat("'") {
            let length = self.rest().find('\'');
            let inner = &self.rest()[..length.ok_or_else(|| self.unclosed('\'', self.at))?];
            self.at += inner.len() + 1;
            Enclosed::Single(inner)
        } else if quotes != Quotes::None && self.eat("$'") {
            Enclosed::AnsiC(self.escaped_until('\'')?)
        } else if quotes != Quotes::None && (self.eat("\"") || self.eat("$\"")) {
            Enclosed::Double(self.until('"', Quotes::None)?)
        } else if self.eat("`") {
            Enclosed::Backquoted(self.escaped_until('`')?)
        } else if self.rest().starts_with('$') {
            if self.depth == limits::BRACKETS {
                return Err(self.too_deep("substitutions", limits::BRACKETS));
            }
            self.depth += 1;
            let substitution = self.substitution();
            self.depth -= 1;
            return substitution;
        } else {
            return Ok(None);
        }))
    }

    fn substitution(&mut self) -> Scanned<Option<Enclosed<'a>>> {
        Ok(Some(if let Some(expression) = self.arithmetic("$((")? {
            Enclosed::Arithmetic(expression)
        } else if self.eat("$[") {
            Enclosed::Arithmetic(self.balanced('[', ']')?)
        } else if self.eat("${") {
            Enclosed::Parameter(self.until('}', Quotes::All)?)
        } else if self.eat("$(") {
            let start = self.at;
            self.commands()?;
            if !self.eat(")") {
                return Err(self.unclosed(')', start));
            }
            Enclosed::Command(&self.text[start..self.at - 1])
        } else {
            let after = &self.rest()[1..];
            let is_special = after.starts_with(|c| "0123456789@*#?-$!".contains(c));
            let length = name_length(after).max(is_special.into());
            if length == 0 {
                return Ok(None);
            }
            self.at += 1 + length;
            Enclosed::Parameter(&after[..length])
        }))
    }

    /// Two opening parentheses are arithmetic only if they also close together.
    fn arithmetic(&mut self, opener: &str) -> Scanned<Option<&'a str>> {
        let start = self.at;
        if !self.eat(opener) {
            return Ok(None);
        }
        match self.balanced('(', ')') {
            Ok(expression) if self.eat(")") => return Ok(Some(expression)),
            Err(error) if error.too_deep => return Err(error),
            _ => self.at = start,
        }
        Ok(None)
    }

    /// The text up to the `closer` of an `opener` that has just been read.
    pub fn balanced(&mut self, opener: char, closer: char) -> Scanned<&'a str> {
        let start = self.at;
        let mut open = 1;
        while open > 0 {
            if self.enclosed(Quotes::All)?.is_some() {
                continue;
            }
            match self.next_char() {
                None => return Err(self.unclosed(closer, start)),
                Some(c) if c == opener => open += 1,
                Some(c) if c == closer => open -= 1,
                Some(_) => {}
            }
            if open > limits::BLOCKS {
                return Err(self.too_deep("parentheses", limits::BLOCKS));
            }
        }
        Ok(&self.text[start..self.at - 1])
    }

    /// The text up to the first `closer` that is outside quotes and substitutions.
    pub fn until(&mut self, closer: char, quotes: Quotes) -> Scanned<&'a str> {
        let start = self.at;
        loop {
            if self.enclosed(quotes)?.is_some() {
                continue;
            }
            match self.next_char() {
                None => return Err(self.unclosed(closer, start)),
                Some(c) if c == closer => return Ok(&self.text[start..self.at - 1]),
                Some(_) => {}
            }
        }
    }

    /// The text up to the first `closer` that no backslash escapes.
    fn escaped_until(&mut self, closer: char) -> Scanned<&'a str> {
        let start = self.at;
        loop {
            match self.next_char() {
                None => return Err(self.unclosed(closer, start)),
                Some('\\') => drop(self.next_char()),
                Some(c) if c == closer => return Ok(&self.text[start..self.at - 1]),
                Some(_) => {}
            }
        }
    }
}
