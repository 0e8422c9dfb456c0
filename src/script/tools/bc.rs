//! `bc` for arithmetic and comparisons, on decimal numbers of up to 38 digits.

use super::input::lines;
use super::{Flags, Ran};
use crate::script::limits;
use crate::script::shell::Shell;
use crate::script::syntax::cursor::{eat, take_while};

/// What `-l` sets `scale` to.
const LIBRARY_SCALE: u32 = 20;

enum Error {
    Syntax,
    DivisionByZero,
    /// Too many digits, or too many operators.
    TooLarge,
}

/// `digits` divided by ten to the power of `scale`.
#[derive(Clone, Copy)]
struct Decimal {
    digits: i128,
    scale: u32,
}

impl Decimal {
    fn whole(digits: i128) -> Self {
        Self { digits, scale: 0 }
    }

    /// Cuts digits off, as bc never rounds.
    fn with_scale(self, scale: u32) -> Option<Self> {
        let factor = 10_i128.checked_pow(scale.abs_diff(self.scale))?;
        let digits = if scale < self.scale {
            self.digits / factor
        } else {
            self.digits.checked_mul(factor)?
        };
        Some(Self { digits, scale })
    }

    fn minus(self, other: Self) -> Option<Self> {
        let scale = self.scale.max(other.scale);
        let digits = self
            .with_scale(scale)?
            .digits
            .checked_sub(other.with_scale(scale)?.digits)?;
        Some(Self { digits, scale })
    }

    fn times(self, other: Self) -> Option<Self> {
        Some(Self {
            digits: self.digits.checked_mul(other.digits)?,
            scale: self.scale + other.scale,
        })
    }

    fn over(self, other: Self, scale: u32) -> Option<Self> {
        let dividend = self.with_scale(scale.checked_add(other.scale)?)?;
        let digits = dividend.digits.checked_div(other.digits)?;
        Some(Self { digits, scale })
    }

    /// How many decimals a result keeps depends on the operator, on its operands and on `scale`.
    fn apply(self, operator: &str, other: Self, scale: u32) -> Option<Self> {
        let order = || Some(self.minus(other)?.digits.cmp(&0));
        let holds = match operator {
            "+" => return self.minus(Self::whole(0).minus(other)?),
            "-" => return self.minus(other),
            "*" => {
                let product = self.times(other)?;
                return product
                    .with_scale(product.scale.min(scale.max(self.scale).max(other.scale)));
            }
            "/" => return self.over(other, scale),
            "%" => return self.minus(self.over(other, scale)?.times(other)?),
            "^" => return self.power(other, scale),
            "<" => order()?.is_lt(),
            "<=" => order()?.is_le(),
            ">" => order()?.is_gt(),
            ">=" => order()?.is_ge(),
            "==" => order()?.is_eq(),
            _ => order()?.is_ne(),
        };
        Some(Self::whole(holds.into()))
    }

    fn power(self, exponent: Self, scale: u32) -> Option<Self> {
        let count = u32::try_from(exponent.digits.unsigned_abs()).ok()?;
        let power = Self {
            digits: self.digits.checked_pow(count)?,
            scale: self.scale.checked_mul(count)?,
        };
        match exponent.digits {
            _ if exponent.scale > 0 => None,
            ..0 => Self::whole(1).over(power, scale),
            _ => power.with_scale(power.scale.min(scale.max(self.scale))),
        }
    }

    fn text(self) -> String {
        if self.digits == 0 || self.scale == 0 {
            return self.digits.to_string();
        }
        let scale = self.scale as usize;
        let mut text = format!("{:0scale$}", self.digits.unsigned_abs());
        text.insert(text.len() - scale, '.');
        let sign = if self.digits < 0 { "-" } else { "" };
        format!("{sign}{text}")
    }
}

/// From the loosest to the tightest. Each operator comes before those that it starts with.
const LEVELS: [&[&str]; 4] = [
    &["<=", ">=", "==", "!=", "<", ">"],
    &["+", "-"],
    &["*", "/", "%"],
    &["^"],
];

struct Line<'a> {
    rest: &'a str,
    scale: u32,
    operands: usize,
    /// A line is read whole before any of it runs, so a syntax error outranks this.
    has_divided_by_zero: bool,
}

impl Line<'_> {
    fn eat(&mut self, token: &str) -> bool {
        self.rest = self.rest.trim_start();
        eat(&mut self.rest, token)
    }

    /// Pushes what the line prints.
    fn statements(&mut self, output: &mut String) -> Result<(), Error> {
        loop {
            if self.eat("scale=") {
                let scale = self.binary(1)?.with_scale(0).ok_or(Error::TooLarge)?;
                self.scale = scale.digits.try_into().map_err(|_| Error::TooLarge)?;
            } else if !self.rest.is_empty() && !self.rest.starts_with(';') {
                let value = self.binary(0)?;
                if !self.has_divided_by_zero {
                    output.extend([&value.text(), "\n"]);
                }
            }
            if !self.eat(";") {
                break;
            }
        }
        if !self.rest.is_empty() {
            return Err(Error::Syntax);
        }
        if self.has_divided_by_zero {
            return Err(Error::DivisionByZero);
        }
        Ok(())
    }

    fn binary(&mut self, level: usize) -> Result<Decimal, Error> {
        let Some(operators) = LEVELS.get(level) else {
            return self.operand();
        };
        let mut left = self.binary(level + 1)?;
        while let Some(operator) = operators.iter().find(|operator| self.eat(operator)) {
            // Only `^` groups from the right.
            let right = self.binary(level + usize::from(*operator != "^"))?;
            self.has_divided_by_zero |= right.digits == 0 && ["/", "%"].contains(operator);
            if !self.has_divided_by_zero {
                left = left
                    .apply(operator, right, self.scale)
                    .ok_or(Error::TooLarge)?;
            }
        }
        Ok(left)
    }

    fn operand(&mut self) -> Result<Decimal, Error> {
        self.operands += 1;
        if self.operands > limits::OPERATORS {
            return Err(Error::TooLarge);
        }
        if self.eat("-") {
            return Decimal::whole(0)
                .minus(self.operand()?)
                .ok_or(Error::TooLarge);
        }
        if self.eat("(") {
            let value = self.binary(0)?;
            return self.eat(")").then_some(value).ok_or(Error::Syntax);
        }
        let whole = take_while(&mut self.rest, |c| c.is_ascii_digit());
        let has_point = eat(&mut self.rest, ".");
        let fraction = take_while(&mut self.rest, |c| c.is_ascii_digit());
        if whole.is_empty() && !has_point {
            return Err(Error::Syntax);
        }
        Ok(Decimal {
            digits: format!("{whole}{fraction}")
                .parse()
                .map_err(|_| Error::TooLarge)?,
            scale: fraction.len() as u32,
        })
    }
}

pub async fn bc(shell: &mut Shell, args: &[String]) -> Ran {
    let flags = Flags::parse(args, "l/mathlib q/quiet")?;
    let text = shell
        .read(&shell.fd(0), None)
        .await
        .replace("scale =", "scale=");
    let bare = text.replace("scale=", "").replace("!=", "");
    let is_arithmetic = |c: char| c.is_ascii_digit() || "+-*/%^()<>=.; \t\n".contains(c);
    if !flags.operands.is_empty()
        || !bare.chars().all(is_arithmetic)
        || ["/*", "--", "++"].iter().any(|sign| bare.contains(sign))
        || !(text.is_empty() || text.ends_with('\n'))
    {
        return Err("anything but lines of arithmetic".into());
    }
    let mut scale = if flags.has('l') { LIBRARY_SCALE } else { 0 };
    for (number, rest) in (1..).zip(lines(&text)) {
        let mut line = Line {
            rest,
            scale,
            operands: 0,
            has_divided_by_zero: false,
        };
        let mut output = String::new();
        match line.statements(&mut output) {
            Ok(()) => {}
            Err(Error::TooLarge) => return Err("so many digits".into()),
            Err(Error::DivisionByZero) => shell.error("Runtime error: Divide by zero"),
            Err(Error::Syntax) => {
                shell.error(&format!("(standard_in) {number}: syntax error"));
                continue;
            }
        }
        shell.write(&output);
        scale = line.scale;
    }
    Ok(0)
}
