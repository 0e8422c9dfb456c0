//! `awk`, as far as one-liners go. Where gawk and mawk would differ, it follows gawk.

mod parse;
mod value;

use std::collections::BTreeMap;
use std::rc::Rc;

use itertools::Itertools;
use parse::{Expr, Function, Operator, Statement, is_assignable, unescaped};
use value::{Value, sprintf};

use super::input::{self, or_standard};
use super::{Flags, Halt, Ran};
use crate::script::shell::Shell;
use crate::script::syntax::is_name;
use crate::script::syntax::posix::{self, Reader, Syntax};
use crate::script::syntax::regex::{Regex, span};

/// The status after an error that ends the program.
const FATAL: u8 = 2;

/// Why statements stop before their end.
enum Stop {
    Next,
    Exit,
    DivisionByZero,
    Halt(Halt),
}

impl<T: Into<Halt>> From<T> for Stop {
    fn from(halt: T) -> Self {
        Self::Halt(halt.into())
    }
}

#[derive(Default)]
struct Awk {
    variables: BTreeMap<String, Value>,
    /// The line, and then its fields.
    fields: Vec<String>,
    status: u8,
}

pub async fn awk(shell: &mut Shell, args: &[String]) -> Ran {
    let flags = Flags::leading(args, "F= v=")?;
    let (text, paths) = flags.operands.split_first().ok_or("no program")?;
    let program = parse::program(text)
        .ok_or_else(|| format!("the program `{:.60}`", text.replace('\n', " ")))?;
    let is_odd = |path: &&str| {
        path.split_once('=').is_some_and(|(name, _)| is_name(name))
            || shell.world.files.is_folder(&shell.path(path))
    };
    if paths.iter().any(is_odd) {
        return Err("an assignment or a folder among its files".into());
    }
    let mut awk = Awk::new(&flags)?;
    let mut outcome = awk.run(shell, &program.begin);
    if outcome.is_ok() && program.reads_input {
        for path in or_standard(paths) {
            let Some(fd) = input::open(shell, "awk", path) else {
                return Ok(FATAL);
            };
            awk.set_number("FNR", 0.0);
            while outcome.is_ok()
                && let Some(line) = shell.read_line(&fd).await
            {
                awk.load(shell, line)?;
                outcome = match awk.run(shell, &program.rules) {
                    Err(Stop::Next) => Ok(()),
                    outcome => outcome,
                };
            }
            if outcome.is_err() {
                fd.lose_block();
                break;
            }
        }
    }
    if matches!(outcome, Ok(()) | Err(Stop::Exit)) {
        outcome = awk.run(shell, &program.end);
    }
    match outcome {
        Ok(()) | Err(Stop::Exit) => Ok(awk.status),
        Err(Stop::Next) => Err("`next` outside a rule".into()),
        Err(Stop::Halt(halt)) => Err(halt),
        Err(Stop::DivisionByZero) => {
            shell.error("awk: fatal: division by zero attempted");
            Ok(FATAL)
        }
    }
}

fn regex(shell: &Shell, pattern: &str) -> Result<Rc<Regex>, Halt> {
    let source = posix::translate(pattern, Syntax::Extended, Reader::Awk);
    let regex = source.and_then(|source| shell.world.parser.regex(&source));
    Ok(regex.ok_or_else(|| format!("the expression `{pattern:.60}`"))?)
}

impl Awk {
    fn new(flags: &Flags<'_>) -> Result<Self, Halt> {
        let mut given = vec![
            ("FS", flags.value('F').unwrap_or(" ")),
            ("OFS", " "),
            ("ORS", "\n"),
        ];
        for text in flags.values('v') {
            let pair = text.split_once('=');
            let pair = pair.filter(|(name, _)| is_name(name) && is_assignable(name));
            given.push(pair.ok_or_else(|| format!("-v {text}"))?);
        }
        let mut awk = Self::default();
        for (name, text) in given {
            let text = unescaped(text).ok_or_else(|| format!("the escapes in `{text}`"))?;
            awk.variables.insert(name.to_owned(), Value::Input(text));
        }
        for name in ["NR", "FNR", "NF"] {
            awk.set_number(name, 0.0);
        }
        Ok(awk)
    }

    fn variable(&self, name: &str) -> Value {
        self.variables.get(name).cloned().unwrap_or_default()
    }

    fn set_number(&mut self, name: &str, number: f64) {
        self.variables
            .insert(name.to_owned(), Value::Number(number));
    }

    fn line(&self) -> &str {
        self.fields.first().map_or("", String::as_str)
    }

    fn load(&mut self, shell: &Shell, line: String) -> Result<(), Halt> {
        let mut fields = match self.variable("FS").text().as_str() {
            _ if line.is_empty() => Vec::new(),
            "" => return Err("an empty FS".into()),
            " " => line
                .split([' ', '\t'])
                .filter(|field| !field.is_empty())
                .collect(),
            one if one.len() == 1 => line.split(one).collect(),
            pattern => {
                let mut fields = Vec::new();
                let mut start = 0;
                for found in regex(shell, pattern)?
                    .matches(&line, usize::MAX)?
                    .iter()
                    .map(span)
                {
                    if !found.is_empty() {
                        fields.push(&line[start..found.start]);
                        start = found.end;
                    }
                }
                fields.push(&line[start..]);
                fields
            }
        };
        self.set_number("NF", fields.len() as f64);
        for name in ["NR", "FNR"] {
            self.set_number(name, self.variable(name).number() + 1.0);
        }
        fields.insert(0, &line);
        self.fields = fields.into_iter().map(str::to_owned).collect();
        Ok(())
    }

    fn run(&mut self, shell: &Shell, statements: &[Statement]) -> Result<(), Stop> {
        for statement in statements {
            match statement {
                Statement::Expression(expression) => drop(self.value(shell, expression)?),
                Statement::If(condition, then, otherwise) => {
                    let holds = self.value(shell, condition)?.holds();
                    self.run(shell, if holds { then } else { otherwise })?;
                }
                Statement::Print(operands) => {
                    let line = match &self.values(shell, operands)?[..] {
                        [] => self.line().to_owned(),
                        values => values
                            .iter()
                            .map(Value::text)
                            .join(&self.variable("OFS").text()),
                    };
                    shell.write(&(line + &self.variable("ORS").text()));
                }
                Statement::Printf(operands) => {
                    shell.write(&sprintf(&self.values(shell, operands)?).ok_or("this format")?);
                }
                Statement::Next => return Err(Stop::Next),
                Statement::Exit(status) => {
                    if let Some(status) = status {
                        self.status = self.value(shell, status)?.number() as i64 as u8;
                    }
                    return Err(Stop::Exit);
                }
            }
        }
        Ok(())
    }

    fn values(&mut self, shell: &Shell, operands: &[Expr]) -> Result<Vec<Value>, Stop> {
        operands
            .iter()
            .map(|operand| self.value(shell, operand))
            .collect()
    }

    fn value(&mut self, shell: &Shell, expression: &Expr) -> Result<Value, Stop> {
        let value = match expression {
            Expr::Number(number) => Value::Number(*number),
            Expr::Text(text) => Value::Text(text.clone()),
            Expr::Regex(pattern) => regex(shell, pattern)?.is_match(self.line())?.into(),
            Expr::Variable(name) => self.variable(name),
            Expr::Field(number) => match self.value(shell, number)?.number() {
                ..0.0 => return Err("a negative field".into()),
                number => Value::Input(
                    self.fields
                        .get(number as usize)
                        .cloned()
                        .unwrap_or_default(),
                ),
            },
            Expr::Not(operand) => (!self.value(shell, operand)?.holds()).into(),
            Expr::Negative(operand) => Value::Number(-self.value(shell, operand)?.number()),
            Expr::Binary(operator, left, right) => {
                let left = self.value(shell, left)?;
                self.combine(shell, *operator, &left, right)?
            }
            Expr::Conditional(parts) => {
                let [condition, yes, no] = &**parts;
                let holds = self.value(shell, condition)?.holds();
                self.value(shell, if holds { yes } else { no })?
            }
            Expr::Call(function, operands) => {
                let values = self.values(shell, operands)?;
                self.call(*function, &values)
                    .ok_or("this call of a function")?
            }
            Expr::Assign(name, value) => {
                let value = self.value(shell, value)?;
                self.variables.insert(name.clone(), value.clone());
                value
            }
            Expr::Step(name, step) => {
                let old = self.variable(name).number();
                self.set_number(name, old + step);
                Value::Number(old)
            }
        };
        match &value {
            Value::Number(number) if !number.is_finite() => {
                return Err("a number that is not finite".into());
            }
            Value::Text(text) => shell.bounded(text.len())?,
            _ => {}
        }
        Ok(value)
    }

    fn combine(
        &mut self,
        shell: &Shell,
        operator: Operator,
        left: &Value,
        right: &Expr,
    ) -> Result<Value, Stop> {
        Ok(match operator {
            Operator::Or => (left.holds() || self.value(shell, right)?.holds()).into(),
            Operator::And => (left.holds() && self.value(shell, right)?.holds()).into(),
            Operator::Matches => {
                let pattern = match right {
                    Expr::Regex(pattern) => pattern.clone(),
                    _ => self.value(shell, right)?.text(),
                };
                regex(shell, &pattern)?.is_match(&left.text())?.into()
            }
            Operator::Compare(holds) => holds(left.compare(&self.value(shell, right)?)).into(),
            Operator::Concatenate => Value::Text(left.text() + &self.value(shell, right)?.text()),
            Operator::Arithmetic(sign) => {
                let left = left.number();
                let right = self.value(shell, right)?.number();
                Value::Number(match sign {
                    '/' | '%' if right == 0.0 => return Err(Stop::DivisionByZero),
                    '+' => left + right,
                    '-' => left - right,
                    '*' => left * right,
                    '/' => left / right,
                    '%' => left % right,
                    _ => left.powf(right),
                })
            }
        })
    }

    /// `None` for the wrong number of arguments, and for text whose characters depend on the locale.
    fn call(&self, function: Function, values: &[Value]) -> Option<Value> {
        let ascii = |text: String| text.is_ascii().then_some(text);
        Some(Value::Number(match (function, values) {
            (Function::Sprintf, _) => return sprintf(values).map(Value::Text),
            (Function::Tolower, [text]) => {
                return Some(Value::Text(ascii(text.text())?.to_lowercase()));
            }
            (Function::Toupper, [text]) => {
                return Some(Value::Text(ascii(text.text())?.to_uppercase()));
            }
            (Function::Substr, [text, numbers @ ..]) => {
                return substr(&ascii(text.text())?, numbers).map(Value::Text);
            }
            (Function::Length, []) => ascii(self.line().to_owned())?.len() as f64,
            (Function::Length, [text]) => ascii(text.text())?.len() as f64,
            (Function::Index, [text, part]) if !part.text().is_empty() => {
                let found = ascii(text.text())?.find(&part.text());
                found.map_or(0.0, |at| at as f64 + 1.0)
            }
            (Function::Exp, [value]) => value.number().exp(),
            (Function::Int, [value]) => value.number().trunc(),
            (Function::Log, [value]) => value.number().ln(),
            (Function::Sqrt, [value]) => value.number().sqrt(),
            _ => return None,
        }))
    }
}

/// The awks disagree on fractions, and on a length where the start is below 1.
fn substr(text: &str, numbers: &[Value]) -> Option<String> {
    let (start, length) = match numbers {
        [start] => (start.number(), f64::MAX),
        [start, length] if start.number() >= 1.0 => (start.number(), length.number()),
        _ => return None,
    };
    let part = text
        .chars()
        .skip((start - 1.0) as usize)
        .take(length as usize);
    (start.fract() == 0.0 && length.fract() == 0.0).then(|| part.collect())
}
