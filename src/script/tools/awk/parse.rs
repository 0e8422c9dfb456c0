//! The simple part of awk: rules, `if`, `print`, `printf` and expressions, with no loops, arrays or functions of its own.

use std::cmp::Ordering;

use crate::script::limits;
use crate::script::syntax::cursor::{eat, next_char};
use crate::script::syntax::escapes::{Escapes, unescape};
use crate::script::syntax::format::leading_real;
use crate::script::syntax::name_length;
use crate::script::syntax::posix::{self, Reader};

#[derive(Clone, Copy, PartialEq, Eq, strum::EnumString)]
#[strum(serialize_all = "lowercase")]
pub enum Function {
    Exp,
    Index,
    Int,
    Length,
    Log,
    Sprintf,
    Sqrt,
    Substr,
    Tolower,
    Toupper,
}

pub enum Expr {
    Number(f64),
    Text(String),
    Regex(String),
    Variable(String),
    Field(Box<Expr>),
    Not(Box<Expr>),
    Negative(Box<Expr>),
    Binary(Operator, Box<Expr>, Box<Expr>),
    Conditional(Box<[Expr; 3]>),
    Call(Function, Vec<Expr>),
    Assign(String, Box<Expr>),
    /// `name++` or `name--`, with what it adds.
    Step(String, f64),
}

#[derive(Clone, Copy)]
pub enum Operator {
    Or,
    And,
    Matches,
    Compare(fn(Ordering) -> bool),
    Concatenate,
    /// One of `+-*/%^`.
    Arithmetic(char),
}

pub enum Statement {
    Expression(Expr),
    Print(Vec<Expr>),
    Printf(Vec<Expr>),
    Next,
    Exit(Option<Expr>),
    If(Expr, Vec<Statement>, Vec<Statement>),
}

#[derive(Default)]
pub struct Program {
    pub begin: Vec<Statement>,
    /// Each rule is an `if`.
    pub rules: Vec<Statement>,
    pub end: Vec<Statement>,
    pub reads_input: bool,
}

/// The words of awk and gawk that are not emulated, or that cannot start an expression.
const RESERVED: &str = "BEGIN BEGINFILE END ENDFILE and asort asorti atan2 break case close compl continue cos \
    default delete do else exit fflush for func function gensub getline gsub if in isarray lshift match mktime next \
    nextfile or patsplit print printf rand return rshift sin split srand strftime strtonum sub switch system systime \
    typeof while xor ARGC ARGIND ARGV CONVFMT ENVIRON FIELDWIDTHS FILENAME FPAT IGNORECASE OFMT PROCINFO RLENGTH RS \
    RSTART RT SUBSEP";

/// Whether a program or `-v` may set this variable.
pub fn is_assignable(name: &str) -> bool {
    !is_reserved(name) && !["NF", "NR", "FNR"].contains(&name)
}

fn is_reserved(name: &str) -> bool {
    RESERVED.split_whitespace().any(|word| word == name)
}

/// `None` for escapes on which the awks disagree.
pub fn unescaped(text: &str) -> Option<String> {
    let mut chars = text.chars();
    while let Some(c) = chars.next() {
        if c == '\\' && !"\\\"abfnrtv01234567".contains(chars.next()?) {
            return None;
        }
    }
    String::from_utf8(unescape(text, Escapes::Tool).bytes).ok()
}

/// `None` if it is not within that part.
pub fn program(text: &str) -> Option<Program> {
    let mut parser = Parser {
        rest: text,
        size: 0,
        in_print: false,
    };
    let mut program = Program::default();
    while !parser.skip_separators().is_empty() {
        if parser.eat("BEGIN") {
            program.begin.extend(parser.block()?);
            continue;
        }
        program.reads_input = true;
        if parser.eat("END") {
            program.end.extend(parser.block()?);
        } else if parser.ahead().starts_with('{') {
            program.rules.extend(parser.block()?);
        } else {
            let condition = parser.expression()?;
            let action = match parser.ahead().chars().next() {
                Some('{') => parser.block()?,
                None | Some(';' | '\n') => vec![Statement::Print(Vec::new())],
                Some(_) => return None,
            };
            program
                .rules
                .push(Statement::If(condition, action, Vec::new()));
        }
    }
    Some(program)
}

struct Parser<'a> {
    rest: &'a str,
    size: usize,
    /// Here `>` would be a redirection.
    in_print: bool,
}

fn binary(operator: Operator, left: Expr, right: Expr) -> Expr {
    Expr::Binary(operator, left.into(), right.into())
}

impl<'a> Parser<'a> {
    fn ahead(&mut self) -> &'a str {
        self.rest = self.rest.trim_start_matches([' ', '\t']);
        if self.rest.starts_with('#') {
            self.rest = self.rest.trim_start_matches(|c| c != '\n');
        }
        self.rest
    }

    fn skip_separators(&mut self) -> &'a str {
        while self.eat(";") || self.eat("\n") {}
        self.rest
    }

    fn eat(&mut self, token: &str) -> bool {
        let is_whole = name_length(token) == 0 || name_length(self.ahead()) == token.len();
        self.ahead();
        is_whole && eat(&mut self.rest, token)
    }

    fn expect(&mut self, token: &str) -> Option<()> {
        self.eat(token).then_some(())
    }

    /// Bounds the depth of what is built.
    fn count(&mut self) -> Option<()> {
        self.size += 1;
        (self.size <= limits::OPERATORS).then_some(())
    }

    fn block(&mut self) -> Option<Vec<Statement>> {
        self.expect("{")?;
        let mut block = Vec::new();
        while !self.skip_separators().starts_with('}') {
            block.extend(self.statement()?);
        }
        self.expect("}")?;
        Some(block)
    }

    fn is_at_end(&mut self) -> bool {
        self.ahead().starts_with([';', '}', '\n'])
    }

    fn statement(&mut self) -> Option<Vec<Statement>> {
        self.count()?;
        while self.eat("\n") {}
        if self.ahead().starts_with('{') {
            return self.block();
        }
        if self.eat("if") {
            self.expect("(")?;
            let condition = self.expression()?;
            self.expect(")")?;
            let then = self.statement()?;
            self.skip_separators();
            let otherwise = if self.eat("else") {
                self.statement()?
            } else {
                Vec::new()
            };
            return Some(vec![Statement::If(condition, then, otherwise)]);
        }
        let statement = if self.eat("print") {
            Statement::Print(self.printed()?)
        } else if self.eat("printf") {
            Statement::Printf(self.printed()?)
        } else if self.eat("next") {
            Statement::Next
        } else if !self.eat("exit") {
            Statement::Expression(self.expression()?)
        } else if self.is_at_end() {
            Statement::Exit(None)
        } else {
            Statement::Exit(Some(self.expression()?))
        };
        self.is_at_end().then(|| vec![statement])
    }

    /// The operands of `print` or `printf`, which may all be in one pair of parentheses.
    fn printed(&mut self) -> Option<Vec<Expr>> {
        if self.is_at_end() {
            return Some(Vec::new());
        }
        let start = self.rest;
        if let Some(operands) = self.arguments()
            && self.is_at_end()
        {
            return Some(operands);
        }
        self.rest = start;
        self.in_print = true;
        let operands = self.list();
        self.in_print = false;
        operands
    }

    fn arguments(&mut self) -> Option<Vec<Expr>> {
        self.expect("(")?;
        let in_print = std::mem::take(&mut self.in_print);
        let operands = self.list();
        self.in_print = in_print;
        self.expect(")").and(operands)
    }

    fn list(&mut self) -> Option<Vec<Expr>> {
        let mut operands = vec![self.expression()?];
        while self.eat(",") {
            operands.push(self.expression()?);
        }
        Some(operands)
    }

    fn expression(&mut self) -> Option<Expr> {
        let mut condition = self.conjunction()?;
        while self.eat("||") {
            condition = binary(Operator::Or, condition, self.conjunction()?);
        }
        if !self.eat("?") {
            return Some(condition);
        }
        let yes = self.expression()?;
        self.expect(":")?;
        Some(Expr::Conditional(
            [condition, yes, self.expression()?].into(),
        ))
    }

    fn conjunction(&mut self) -> Option<Expr> {
        let mut left = self.matching()?;
        while self.eat("&&") {
            left = binary(Operator::And, left, self.matching()?);
        }
        Some(left)
    }

    fn matching(&mut self) -> Option<Expr> {
        let left = self.comparison()?;
        Some(if self.eat("~") {
            binary(Operator::Matches, left, self.comparison()?)
        } else if self.eat("!~") {
            Expr::Not(binary(Operator::Matches, left, self.comparison()?).into())
        } else {
            left
        })
    }

    fn comparison(&mut self) -> Option<Expr> {
        let left = self.concatenation()?;
        let holds = match () {
            () if self.eat("<=") => Ordering::is_le,
            () if self.eat(">=") => Ordering::is_ge,
            () if self.eat("==") => Ordering::is_eq,
            () if self.eat("!=") => Ordering::is_ne,
            () if self.eat("<") => Ordering::is_lt,
            () if !self.in_print && self.eat(">") => Ordering::is_gt,
            () => return Some(left),
        };
        Some(binary(
            Operator::Compare(holds),
            left,
            self.concatenation()?,
        ))
    }

    fn concatenation(&mut self) -> Option<Expr> {
        let mut left = self.sum()?;
        while self
            .ahead()
            .starts_with(|c: char| c.is_ascii_alphanumeric() || "_\"$(".contains(c))
        {
            left = binary(Operator::Concatenate, left, self.sum()?);
        }
        Some(left)
    }

    /// Takes one of these signs, unless it starts a longer operator.
    fn sign(&mut self, signs: &[char]) -> Option<char> {
        let mut chars = self.ahead().chars();
        let sign = chars.next().filter(|c| signs.contains(c))?;
        if chars.as_str().starts_with([sign, '=']) {
            return None;
        }
        next_char(&mut self.rest)
    }

    fn sum(&mut self) -> Option<Expr> {
        let mut left = self.product()?;
        while let Some(sign) = self.sign(&['+', '-']) {
            left = binary(Operator::Arithmetic(sign), left, self.product()?);
        }
        Some(left)
    }

    fn product(&mut self) -> Option<Expr> {
        let mut left = self.unary()?;
        while let Some(sign) = self.sign(&['*', '/', '%']) {
            left = binary(Operator::Arithmetic(sign), left, self.unary()?);
        }
        Some(left)
    }

    fn unary(&mut self) -> Option<Expr> {
        self.count()?;
        if self.eat("!") {
            return Some(Expr::Not(self.unary()?.into()));
        }
        if self.sign(&['-']).is_some() {
            return Some(Expr::Negative(self.unary()?.into()));
        }
        let base = self.primary()?;
        Some(match self.sign(&['^']) {
            Some(sign) => binary(Operator::Arithmetic(sign), base, self.unary()?),
            None => base,
        })
    }

    fn primary(&mut self) -> Option<Expr> {
        self.count()?;
        let ahead = self.ahead();
        if self.eat("$") {
            // `$i++` and `$i = 1` would change the field, and not the variable.
            return match self.primary()? {
                Expr::Assign(..) | Expr::Step(..) => None,
                number => Some(Expr::Field(number.into())),
            };
        }
        if ahead.starts_with('(') {
            let [inner] = self.arguments()?.try_into().ok()?;
            return Some(inner);
        }
        if self.eat("\"") {
            return unescaped(self.delimited('"')?).map(Expr::Text);
        }
        if self.eat("/") {
            return Some(Expr::Regex(self.delimited('/')?.to_owned()));
        }
        if ahead.starts_with(|c: char| c.is_ascii_digit() || c == '.') {
            let number = leading_real(ahead);
            self.rest = &ahead[number.len()..];
            // gawk reads octal and hexadecimal numbers, and mawk does not.
            if matches!(ahead.as_bytes(), [b'0', b'0'..=b'9' | b'x' | b'X', ..]) {
                return None;
            }
            return number.parse().ok().map(Expr::Number);
        }
        let (name, rest) = ahead.split_at(name_length(ahead));
        self.rest = rest;
        match name.parse() {
            Ok(Function::Length) if self.eat("()") || !self.ahead().starts_with('(') => {
                Some(Expr::Call(Function::Length, Vec::new()))
            }
            Ok(function) => Some(Expr::Call(function, self.arguments()?)),
            Err(_) if name.is_empty() || is_reserved(name) || rest.starts_with('(') => None,
            Err(_) => self.variable(name),
        }
    }

    fn variable(&mut self, name: &str) -> Option<Expr> {
        let old = Expr::Variable(name.to_owned());
        let changed = if self.eat("++") {
            Expr::Step(name.to_owned(), 1.0)
        } else if self.eat("--") {
            Expr::Step(name.to_owned(), -1.0)
        } else if let Some(sign) = "+-*/%".chars().find(|sign| self.eat(&format!("{sign}="))) {
            let value = binary(Operator::Arithmetic(sign), old, self.expression()?);
            Expr::Assign(name.to_owned(), value.into())
        } else if self.sign(&['=']).is_some() {
            Expr::Assign(name.to_owned(), self.expression()?.into())
        } else {
            return Some(old);
        };
        is_assignable(name).then_some(changed)
    }

    /// The text up to a delimiter that is neither escaped nor, in a regular expression, in brackets.
    fn delimited(&mut self, delimiter: char) -> Option<&'a str> {
        let start = self.rest;
        loop {
            match next_char(&mut self.rest)? {
                c if c == delimiter => return Some(&start[..start.len() - self.rest.len() - 1]),
                '\n' => return None,
                '\\' => drop(next_char(&mut self.rest)?),
                '[' if delimiter == '/' => drop(posix::bracket(&mut self.rest, Reader::Awk)?),
                _ => {}
            }
        }
    }
}
