//! The simple part of awk: rules, `if`, `print`, `printf` and expressions, with no loops, arrays or functions of its own.

use crate::script::limits;
use crate::script::tools::search::delimited;

pub enum Expr {
    Number(f64),
    Text(String),
    Regex(String),
    Variable(String),
    /// An operator or function, with its operands. Concatenation is the empty operator.
    Apply(String, Vec<Expr>),
    Assign(String, Box<Expr>),
}

pub enum Statement {
    Expression(Expr),
    /// `print`, `printf`, `next` or `exit`.
    Keyword(&'static str, Vec<Expr>),
    If(Expr, Vec<Statement>, Vec<Statement>),
}

pub enum Pattern {
    Begin,
    End,
    Line(Expr),
}

/// Binary operators, from the loosest to the tightest.
const LEVELS: [&[&str]; 8] = [
    &["||"],
    &["&&"],
    &["!~", "~"],
    &["<=", ">=", "==", "!=", "<", ">"],
    &[""],
    &["+", "-"],
    &["*", "/", "%"],
    &["^"],
];
const FUNCTIONS: [&str; 9] = [
    "index", "int", "length", "sprintf", "sqrt", "substr", "tolower", "toupper", "log",
];

/// `None` if it is not within that part.
pub fn program(text: &str) -> Option<Vec<(Pattern, Vec<Statement>)>> {
    let (mut parser, mut rules) = (
        Parser {
            rest: text,
            operators: 0,
            in_print: false,
        },
        Vec::new(),
    );
    while !parser.skip_separators().is_empty() {
        let pattern = match () {
            () if parser.eat("BEGIN") => Pattern::Begin,
            () if parser.eat("END") => Pattern::End,
            () if parser.rest.starts_with('{') => Pattern::Line(Expr::Number(1.0)),
            () => Pattern::Line(parser.expression()?),
        };
        let has_action = parser.rest.trim_start_matches(' ').starts_with('{');
        rules.push((
            pattern,
            if has_action {
                parser.statement()?
            } else {
                vec![Statement::Keyword("print", Vec::new())]
            },
        ));
    }
    Some(rules)
}

struct Parser<'a> {
    rest: &'a str,
    operators: usize,
    /// Where `>` would be a redirection.
    in_print: bool,
}

fn is_word(c: char) -> bool {
    c.is_ascii_alphanumeric() || c == '_'
}

fn apply(operator: &str, operands: Vec<Expr>) -> Expr {
    Expr::Apply(operator.to_owned(), operands)
}

impl<'a> Parser<'a> {
    fn skip_separators(&mut self) -> &'a str {
        self.rest = self.rest.trim_start_matches([' ', '\t', '\n', ';']);
        self.rest
    }

    fn eat(&mut self, token: &str) -> bool {
        self.rest = self.rest.trim_start_matches([' ', '\t']);
        let rest = self
            .rest
            .strip_prefix(token)
            .filter(|rest| !token.ends_with(is_word) || !rest.starts_with(is_word));
        rest.inspect(|rest| self.rest = rest).is_some()
    }

    fn expect(&mut self, token: &str) -> Option<()> {
        self.eat(token).then_some(())
    }

    /// Bounds the depth of what is built.
    fn count(&mut self) -> Option<()> {
        self.operators += 1;
        (self.operators <= limits::OPERATORS / 2).then_some(())
    }

    fn statement(&mut self) -> Option<Vec<Statement>> {
        self.count()?;
        self.skip_separators();
        if self.eat("{") {
            let mut block = Vec::new();
            while !self.skip_separators().starts_with('}') {
                block.extend(self.statement()?);
            }
            return self.expect("}").map(|()| block);
        }
        if self.eat("if") {
            let (condition, then) = (self.primary()?, self.statement()?);
            self.skip_separators();
            return Some(vec![Statement::If(
                condition,
                then,
                if self.eat("else") {
                    self.statement()?
                } else {
                    Vec::new()
                },
            )]);
        }
        let Some(keyword) = ["printf", "print", "next", "exit"]
            .into_iter()
            .find(|keyword| self.eat(keyword))
        else {
            return Some(vec![Statement::Expression(self.expression()?)]);
        };
        self.in_print = true;
        let is_call = keyword == "printf" && self.eat("(");
        let operands = if self
            .rest
            .trim_start_matches(' ')
            .starts_with([';', '}', '\n'])
        {
            Vec::new()
        } else {
            self.list()?
        };
        self.in_print = false;
        (!is_call || self.eat(")")).then(|| vec![Statement::Keyword(keyword, operands)])
    }

    fn list(&mut self) -> Option<Vec<Expr>> {
        let mut operands = vec![self.expression()?];
        while self.eat(",") {
            operands.push(self.expression()?);
        }
        Some(operands)
    }

    fn expression(&mut self) -> Option<Expr> {
        let condition = self.binary(0)?;
        if !self.eat("?") {
            return Some(condition);
        }
        let (yes, (), no) = (self.expression()?, self.expect(":")?, self.expression()?);
        Some(apply("?", vec![condition, yes, no]))
    }

    fn binary(&mut self, level: usize) -> Option<Expr> {
        let Some(operators) = LEVELS.get(level) else {
            return self.primary();
        };
        let mut left = self.binary(level + 1)?;
        loop {
            self.rest = self.rest.trim_start_matches([' ', '\t']);
            let starts_operand = self.rest.starts_with(|c| is_word(c) || "\"$(".contains(c));
            let in_print = self.in_print;
            let is_next = |operator: &&&str| {
                if operator.is_empty() {
                    starts_operand
                } else {
                    !(in_print && **operator == ">") && self.eat(operator)
                }
            };
            let Some(operator) = operators.iter().find(is_next) else {
                return Some(left);
            };
            left = apply(operator, vec![left, self.binary(level + 1)?]);
        }
    }

    fn primary(&mut self) -> Option<Expr> {
        self.count()?;
        if let Some(operator) = ["$", "!", "-"]
            .into_iter()
            .find(|operator| self.eat(operator))
        {
            return Some(apply(operator, vec![self.primary()?]));
        }
        if self.eat("(") {
            let in_print = std::mem::take(&mut self.in_print);
            let inner = self.expression();
            self.in_print = in_print;
            return self.expect(")").and(inner);
        }
        if self.eat("\"") {
            return delimited(&mut self.rest, '"')
                .map(|text| Expr::Text(crate::script::builtins::unescape(&text)));
        }
        if self.eat("/") {
            return delimited(&mut self.rest, '/').map(Expr::Regex);
        }
        let (word, rest) = self.rest.split_at(
            self.rest
                .find(|c| !is_word(c) && c != '.')
                .unwrap_or(self.rest.len()),
        );
        self.rest = rest;
        match word {
            "" | "for" | "while" | "do" | "getline" | "function" | "in" => None,
            _ if !word.starts_with(char::is_alphabetic) => word.parse().ok().map(Expr::Number),
            _ if FUNCTIONS.contains(&word) => {
                let operands = if self.eat("(") {
                    self.list().filter(|_| self.eat(")"))?
                } else {
                    Vec::new()
                };
                Some(apply(word, operands))
            }
            _ if rest.starts_with('(') => None,
            name => self.variable(name),
        }
    }

    fn variable(&mut self, name: &str) -> Option<Expr> {
        let (old, one) = (Expr::Variable(name.to_owned()), || Expr::Number(1.0));
        let assign = |value| Expr::Assign(name.to_owned(), Box::new(value));
        if self.eat("++") {
            return Some(apply(
                "-",
                vec![assign(apply("+", vec![old, one()])), one()],
            ));
        }
        if let Some(operator) = ["+=", "-=", "*=", "/="]
            .into_iter()
            .find(|operator| self.eat(operator))
        {
            return Some(assign(apply(&operator[..1], vec![old, self.expression()?])));
        }
        Some(if !self.rest.starts_with("==") && self.eat("=") {
            assign(self.expression()?)
        } else {
            old
        })
    }
}
