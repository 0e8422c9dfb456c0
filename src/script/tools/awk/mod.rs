//! `awk`, as far as one-liners go, and `bc` for whole numbers.

mod parse;

use std::collections::BTreeMap;

use parse::{Expr, Pattern, Statement};

use super::lines::leading_number;
use super::search::extended_regex;
use super::{Flags, Halt, Ran, read_all};
use crate::script::builtins::{format_number, format_once, unescape};
use crate::script::shell::Shell;

#[derive(Clone)]
enum Value {
    Number(f64),
    Text(String),
}

impl Value {
    fn number(&self) -> f64 {
        match self {
            Self::Number(number) => *number,
            Self::Text(text) => leading_number(text),
        }
    }

    fn text(&self) -> String {
        match self {
            Self::Number(number) if number.fract() == 0.0 && number.abs() < 1e16 => {
                (*number as i64).to_string()
            }
            Self::Number(number) => format_number(*number, 6),
            Self::Text(text) => text.clone(),
        }
    }

    /// Text that looks like a number compares as one.
    fn numeric(&self) -> Option<f64> {
        match self {
            Self::Number(number) => Some(*number),
            Self::Text(text) => text
                .trim()
                .parse()
                .ok()
                .filter(|number: &f64| number.is_finite()),
        }
    }

    fn holds(&self) -> bool {
        self.numeric()
            .map_or_else(|| !self.text().is_empty(), |number| number != 0.0)
    }
}

fn truth(holds: bool) -> Value {
    Value::Number(u8::from(holds).into())
}

struct Awk<'a> {
    shell: &'a Shell,
    variables: BTreeMap<String, Value>,
    /// The line, and then its fields.
    fields: Vec<String>,
    exit: Option<u8>,
}

pub async fn awk(shell: &mut Shell, args: &[String]) -> Ran {
    let flags = Flags::leading(args, "F= v=")?;
    let (text, paths) = flags.operands.split_first().ok_or("no program")?;
    let rules = parse::program(text)
        .ok_or_else(|| format!("the program `{:.60}`", text.replace('\n', " ")))?;
    let reads = rules
        .iter()
        .any(|(pattern, _)| !matches!(pattern, Pattern::Begin));
    let (input, status) = if reads {
        read_all(shell, "awk", paths).await
    } else {
        Default::default()
    };
    let given = [
        ("FS", flags.value('F').unwrap_or(" ")),
        ("OFS", " "),
        ("ORS", "\n"),
        ("NR", "0"),
    ];
    let given = given
        .into_iter()
        .chain(flags.values('v').filter_map(|text| text.split_once('=')));
    let variables = given
        .map(|(name, text)| (name.to_owned(), Value::Text(unescape(text))))
        .collect();
    let mut awk = Awk {
        shell,
        variables,
        fields: Vec::new(),
        exit: None,
    };
    for (_, action) in rules
        .iter()
        .filter(|(pattern, _)| matches!(pattern, Pattern::Begin))
    {
        awk.run(action)?;
    }
    for (number, line) in (1..).zip(input.lines()) {
        if awk.exit.is_some() {
            break;
        }
        awk.load(number, line)?;
        for (pattern, action) in &rules {
            let Pattern::Line(condition) = pattern else {
                continue;
            };
            if awk.value(condition)?.holds() && !awk.run(action)? {
                break;
            }
        }
    }
    for (_, action) in rules
        .iter()
        .filter(|(pattern, _)| matches!(pattern, Pattern::End))
    {
        awk.run(action)?;
    }
    Ok(awk.exit.unwrap_or(status * 2))
}

impl Awk<'_> {
    fn variable(&self, name: &str) -> Option<Value> {
        self.variables.get(name).cloned()
    }

    fn setting(&self, name: &str) -> String {
        self.variable(name)
            .map(|value| value.text())
            .unwrap_or_default()
    }

    fn field(&self, index: usize) -> String {
        self.fields.get(index).cloned().unwrap_or_default()
    }

    fn load(&mut self, number: u32, line: &str) -> Result<(), Halt> {
        let fields: Vec<&str> = match self.setting("FS").as_str() {
            _ if line.is_empty() => Vec::new(),
            " " => line.split_whitespace().collect(),
            one if one.len() == 1 => line.split(one).collect(),
            pattern => extended_regex(self.shell, pattern)?.split(line).collect(),
        };
        let counts = [("NR", number), ("FNR", number), ("NF", fields.len() as u32)];
        self.variables
            .extend(counts.map(|(name, count)| (name.to_owned(), Value::Number(count.into()))));
        self.fields = [line]
            .into_iter()
            .chain(fields)
            .map(str::to_owned)
            .collect();
        Ok(())
    }

    /// False after `next` or `exit`.
    fn run(&mut self, statements: &[Statement]) -> Result<bool, Halt> {
        for statement in statements {
            match statement {
                Statement::Expression(expression) => drop(self.value(expression)?),
                Statement::If(condition, then, otherwise) => {
                    let holds = self.value(condition)?.holds();
                    if !self.run(if holds { then } else { otherwise })? {
                        return Ok(false);
                    }
                }
                Statement::Keyword(keyword, operands) => {
                    match (*keyword, &self.values(operands)?[..]) {
                        ("print", []) => self.shell.write(&(self.field(0) + &self.setting("ORS"))),
                        ("print", values) => {
                            let line = itertools::join(
                                values.iter().map(Value::text),
                                &self.setting("OFS"),
                            );
                            self.shell.write(&(line + &self.setting("ORS")));
                        }
                        ("printf", values) => self.shell.write(&sprintf(values)?),
                        (keyword, values) => {
                            self.exit = (keyword == "exit")
                                .then(|| values.first().map_or(0, |status| status.number() as u8));
                            return Ok(false);
                        }
                    }
                }
            }
        }
        Ok(true)
    }

    fn values(&mut self, operands: &[Expr]) -> Result<Vec<Value>, Halt> {
        operands.iter().map(|operand| self.value(operand)).collect()
    }

    fn value(&mut self, expression: &Expr) -> Result<Value, Halt> {
        Ok(match expression {
            Expr::Number(number) => Value::Number(*number),
            Expr::Text(text) => Value::Text(text.clone()),
            Expr::Regex(pattern) => {
                truth(extended_regex(self.shell, pattern)?.is_match(&self.field(0)))
            }
            Expr::Variable(name) => self.variable(name).unwrap_or(Value::Text(String::new())),
            Expr::Assign(name, value) => {
                let value = self.value(value)?;
                self.shell.bounded(value.text().len())?;
                self.variables.insert(name.clone(), value.clone());
                value
            }
            Expr::Apply(operator, operands) => match (operator.as_str(), &operands[..]) {
                ("&&", [left, right]) => {
                    truth(self.value(left)?.holds() && self.value(right)?.holds())
                }
                ("||", [left, right]) => {
                    truth(self.value(left)?.holds() || self.value(right)?.holds())
                }
                ("?", [condition, yes, no]) => self
                    .value(condition)
                    .and_then(|it| self.value(if it.holds() { yes } else { no }))?,
                ("~" | "!~", [left, right]) => {
                    let pattern = if let Expr::Regex(pattern) = right {
                        pattern.clone()
                    } else {
                        self.value(right)?.text()
                    };
                    truth(
                        extended_regex(self.shell, &pattern)?.is_match(&self.value(left)?.text())
                            == (operator == "~"),
                    )
                }
                _ => self
                    .values(operands)
                    .and_then(|values| self.apply(operator, &values))?,
            },
        })
    }

    fn apply(&self, operator: &str, values: &[Value]) -> Result<Value, Halt> {
        let text = |index: usize| values.get(index).map_or_else(|| self.field(0), Value::text);
        let number = |index: usize| values.get(index).map_or(f64::MAX, Value::number);
        Ok(Value::Number(match operator {
            "" => return Ok(Value::Text(text(0) + &text(1))),
            "$" => return Ok(Value::Text(self.field(number(0) as usize))),
            "sprintf" => return sprintf(values).map(Value::Text),
            "substr" => {
                return Ok(Value::Text(
                    text(0)
                        .chars()
                        .skip((number(1) - 1.0) as usize)
                        .take(number(2) as usize)
                        .collect(),
                ));
            }
            "tolower" => return Ok(Value::Text(text(0).to_lowercase())),
            "toupper" => return Ok(Value::Text(text(0).to_uppercase())),
            "!" => return Ok(truth(!values[0].holds())),
            "index" => text(0).find(&text(1)).map_or(0.0, |at| at as f64 + 1.0),
            "length" => text(0).chars().count() as f64,
            "int" => number(0).trunc(),
            "log" => number(0).ln(),
            "sqrt" => number(0).sqrt(),
            "-" if values.len() == 1 => -number(0),
            "-" => number(0) - number(1),
            "+" => number(0) + number(1),
            "*" => number(0) * number(1),
            "/" => number(0) / number(1),
            "%" => number(0) % number(1),
            "^" => number(0).powf(number(1)),
            comparison => {
                // A variable that was never set is zero beside a number.
                let numeric =
                    |value: &Value| value.numeric().or(value.text().is_empty().then_some(0.0));
                let numbers = numeric(&values[0])
                    .zip(numeric(&values[1]))
                    .filter(|_| operator != "==" && operator != "!=" || !text(1).is_empty());
                let order = numbers.map_or_else(
                    || text(0).cmp(&text(1)),
                    |(left, right)| left.total_cmp(&right),
                );
                let holds = comparison.contains(["<", "=", ">"][(order as i8 + 1) as usize]);
                return Ok(truth(if comparison == "!=" {
                    order.is_ne()
                } else {
                    holds
                }));
            }
        }))
    }
}

fn sprintf(values: &[Value]) -> Result<String, Halt> {
    let exact = |value: &Value| {
        if let Value::Number(number) = value {
            number.to_string()
        } else {
            value.text()
        }
    };
    let texts: Vec<String> = values.iter().map(exact).collect();
    let (format, texts) = texts.split_first().ok_or("no format")?;
    Ok(format_once(
        &format.replace('\\', "\\\\"),
        &mut texts.iter().map(String::as_str),
    )
    .ok_or("this format")?)
}

pub async fn bc(shell: &mut Shell, args: &[String]) -> Ran {
    Flags::parse(args, "q")?;
    let text = shell.read(&shell.fd(0), None).await;
    if !text
        .chars()
        .all(|c| c.is_ascii_digit() || "+-*/%^()<>=! \n".contains(c))
    {
        return Err("anything but whole numbers".into());
    }
    for line in text.lines().filter(|line| !line.trim().is_empty()) {
        let value = shell.compute(&line.replace('^', "**"))?;
        shell.print(&value.to_string());
    }
    Ok(0)
}
