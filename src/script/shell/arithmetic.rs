//! `$((...))` and its relatives. As in bash, an expression is computed while it is read.

use super::{Flow, Jump, Shell};
use crate::script::syntax::cursor::{eat, take_while};
use crate::script::syntax::word::Quoting;
use crate::script::syntax::{Lexer, name_length};

/// Each binary operator with how tightly it binds. Each comes before those that it starts with.
const BINARY: [(&str, u8); 19] = [
    ("**", 11),
    ("<<", 8),
    (">>", 8),
    ("<=", 7),
    (">=", 7),
    ("==", 6),
    ("!=", 6),
    ("&&", 2),
    ("||", 1),
    ("*", 10),
    ("/", 10),
    ("%", 10),
    ("+", 9),
    ("-", 9),
    ("<", 7),
    (">", 7),
    ("&", 5),
    ("^", 4),
    ("|", 3),
];

const ASSIGNMENTS: [&str; 11] = [
    "=", "*=", "/=", "%=", "+=", "-=", "<<=", ">>=", "&=", "^=", "|=",
];

impl Shell {
    /// Expands an expression, and then computes it.
    pub async fn calculate(&mut self, text: &str) -> Flow<i64> {
        let text = self.expand_expression(text).await?;
        self.compute(&text)
    }

    pub(super) async fn expand_expression(&mut self, text: &str) -> Flow<String> {
        if !text.contains(['$', '`', '"', '\\']) {
            return Ok(text.to_owned());
        }
        Box::pin(self.expand_quoted(text, Quoting::Operand)).await
    }

    pub fn compute(&mut self, text: &str) -> Flow<i64> {
        if text.trim().is_empty() {
            return Ok(0);
        }
        let mut reader = Reader {
            shell: self,
            whole: text,
            rest: text,
            is_skipping: false,
        };
        let value = reader.sequence()?;
        if !reader.ahead().is_empty() {
            return reader.fail("syntax error in expression");
        }
        Ok(value)
    }
}

struct Reader<'a> {
    shell: &'a mut Shell,
    whole: &'a str,
    rest: &'a str,
    /// In the branch of `&&`, `||` or `?:` that is not taken, which is read and has no effect.
    is_skipping: bool,
}

/// A variable's name, and its subscript.
type Name<'a> = (&'a str, Option<&'a str>);

impl<'a> Reader<'a> {
    fn fail<T>(&self, why: &str) -> Flow<T> {
        self.shell
            .complain(&format!("{}: {why}", self.whole.trim()));
        Err(Jump::Miscalculated)
    }

    fn ahead(&mut self) -> &'a str {
        self.rest = self.rest.trim_start_matches([' ', '\t', '\n']);
        self.rest
    }

    fn eat(&mut self, token: &str) -> bool {
        self.ahead();
        eat(&mut self.rest, token)
    }

    fn nested(&mut self, read: impl FnOnce(&mut Self) -> Flow<i64>) -> Flow<i64> {
        self.shell.depth = self.shell.deeper()?;
        let value = read(self);
        self.shell.depth -= 1;
        value
    }

    fn branch(&mut self, is_taken: bool, read: impl FnOnce(&mut Self) -> Flow<i64>) -> Flow<i64> {
        let was_skipping = self.is_skipping;
        self.is_skipping |= !is_taken;
        let value = self.nested(read);
        self.is_skipping = was_skipping;
        value
    }

    fn sequence(&mut self) -> Flow<i64> {
        let mut value = self.nested(Self::assignment)?;
        while self.eat(",") {
            value = self.nested(Self::assignment)?;
        }
        Ok(value)
    }

    fn assignment(&mut self) -> Flow<i64> {
        let start = self.rest;
        if let Some(name) = self.name()
            && !self.ahead().starts_with("==")
            && let Some(operator) = ASSIGNMENTS.into_iter().find(|operator| self.eat(operator))
        {
            let key = self.key(name)?;
            let operator = &operator[..operator.len() - 1];
            let value = if operator.is_empty() {
                self.nested(Self::assignment)?
            } else {
                let old = self.load(name.0, key.as_deref())?;
                let right = self.nested(Self::assignment)?;
                self.apply(operator, old, right)?
            };
            self.store(name.0, key.as_deref(), value)?;
            return Ok(value);
        }
        self.rest = start;
        self.conditional()
    }

    fn conditional(&mut self) -> Flow<i64> {
        let condition = self.binary(1)?;
        if !self.eat("?") {
            return Ok(condition);
        }
        let yes = self.branch(condition != 0, Self::sequence)?;
        if !self.eat(":") {
            return self.fail("`:' expected for conditional expression");
        }
        let no = self.branch(condition == 0, Self::conditional)?;
        Ok(if condition != 0 { yes } else { no })
    }

    fn binary(&mut self, loosest: u8) -> Flow<i64> {
        let mut left = self.unary()?;
        loop {
            // `1 ++x` is not a sum.
            let is_step = self.step_before_name().is_some();
            let ahead = self.ahead();
            let next = BINARY.into_iter().find(|(sign, _)| ahead.starts_with(sign));
            let Some((operator, tightness)) = next.filter(|next| next.1 >= loosest && !is_step)
            else {
                return Ok(left);
            };
            self.eat(operator);
            let is_taken = match operator {
                "&&" => left != 0,
                "||" => left == 0,
                _ => true,
            };
            // Only `**` groups from the right.
            let tighter = tightness + u8::from(operator != "**");
            let right = self.branch(is_taken, |reader| reader.binary(tighter))?;
            left = self.apply(operator, left, right)?;
        }
    }

    /// What the `++` or `--` that comes next adds, if a name follows it.
    fn step_before_name(&mut self) -> Option<i64> {
        let ahead = self.ahead();
        let step = step_of(ahead)?;
        (name_length(ahead[2..].trim_start()) > 0).then_some(step)
    }

    fn unary(&mut self) -> Flow<i64> {
        if let Some(step) = self.step_before_name() {
            self.rest = &self.rest[2..];
            let Some(name) = self.name() else {
                return self.fail("bad array subscript");
            };
            let key = self.key(name)?;
            let value = self.load(name.0, key.as_deref())?.wrapping_add(step);
            self.store(name.0, key.as_deref(), value)?;
            if step_of(self.ahead()).is_some() {
                return self.fail("assignment requires lvalue");
            }
            return Ok(value);
        }
        match ["+", "-", "!", "~"].into_iter().find(|sign| self.eat(sign)) {
            None => self.operand(),
            Some("-") => Ok(self.nested(Self::unary)?.wrapping_neg()),
            Some("!") => Ok((self.nested(Self::unary)? == 0).into()),
            Some("~") => Ok(!self.nested(Self::unary)?),
            Some(_) => self.nested(Self::unary),
        }
    }

    fn operand(&mut self) -> Flow<i64> {
        if self.eat("(") {
            let value = self.sequence()?;
            if !self.eat(")") {
                return self.fail("missing `)'");
            }
            return Ok(value);
        }
        if self.ahead().starts_with(|c: char| c.is_ascii_digit()) {
            let text = take_while(&mut self.rest, |c| {
                c.is_ascii_alphanumeric() || "#@_".contains(c)
            });
            return number(text).map_or_else(|| self.fail("value too great for base"), Ok);
        }
        let Some(name) = self.name() else {
            return self.fail("syntax error: operand expected");
        };
        let key = self.key(name)?;
        let value = self.load(name.0, key.as_deref())?;
        if let Some(step) = step_of(self.ahead()) {
            self.rest = &self.rest[2..];
            self.store(name.0, key.as_deref(), value.wrapping_add(step))?;
        }
        Ok(value)
    }

    fn name(&mut self) -> Option<Name<'a>> {
        let ahead = self.ahead();
        let (name, rest) = ahead.split_at(name_length(ahead));
        if name.is_empty() {
            return None;
        }
        let mut lexer = Lexer::new(rest);
        let mut subscript = None;
        if lexer.eat("[") {
            subscript = Some(lexer.balanced('[', ']').ok()?);
        }
        self.rest = lexer.rest();
        Some((name, subscript))
    }

    fn key(&mut self, (name, subscript): Name<'_>) -> Flow<Option<String>> {
        Ok(match subscript {
            Some(text) if self.is_skipping || self.shell.vars.is_associative(name) => {
                Some(brush_parser::unquote_str(text))
            }
            Some(text) => Some(self.shell.compute(text)?.to_string()),
            None => None,
        })
    }

    fn load(&mut self, name: &str, key: Option<&str>) -> Flow<i64> {
        if self.is_skipping {
            return Ok(0);
        }
        if let Some(text) = self.shell.element(name, key.unwrap_or("0")) {
            return self.shell.compute(&text);
        }
        if self.shell.vars.get(name).is_none() || key.is_none() {
            self.shell.assume_unset(name);
            if self.shell.options.nounset {
                self.shell.complain(&format!("{name}: unbound variable"));
                return Err(Jump::Exit(1));
            }
        }
        Ok(0)
    }

    fn store(&mut self, name: &str, key: Option<&str>, value: i64) -> Flow<()> {
        if self.is_skipping {
            return Ok(());
        }
        self.shell.assign(name, key, value.to_string())
    }

    fn apply(&self, operator: &str, left: i64, right: i64) -> Flow<i64> {
        Ok(match operator {
            "/" | "%" if right == 0 && self.is_skipping => 0,
            "/" | "%" if right == 0 => return self.fail("division by 0"),
            "**" if right < 0 => return self.fail("exponent less than 0"),
            "**" => power(left, right),
            "*" => left.wrapping_mul(right),
            "/" => left.wrapping_div(right),
            "%" => left.wrapping_rem(right),
            "+" => left.wrapping_add(right),
            "-" => left.wrapping_sub(right),
            "<<" => left.wrapping_shl(right as u32),
            ">>" => left.wrapping_shr(right as u32),
            "&" => left & right,
            "^" => left ^ right,
            "|" => left | right,
            "<" => (left < right).into(),
            "<=" => (left <= right).into(),
            ">" => (left > right).into(),
            ">=" => (left >= right).into(),
            "==" => (left == right).into(),
            "!=" => (left != right).into(),
            "&&" => (left != 0 && right != 0).into(),
            _ => (left != 0 || right != 0).into(),
        })
    }
}

fn step_of(text: &str) -> Option<i64> {
    match text.get(..2)? {
        "++" => Some(1),
        "--" => Some(-1),
        _ => None,
    }
}

/// `wrapping_pow` for an exponent of any size.
fn power(base: i64, exponent: i64) -> i64 {
    let high = base.wrapping_pow(1 << 16).wrapping_pow(1 << 16);
    let high = high.wrapping_pow((exponent >> 32) as u32);
    high.wrapping_mul(base.wrapping_pow(exponent as u32))
}

/// `42`, `052`, `0x2a` or `36#16`. One that is too large wraps around.
fn number(text: &str) -> Option<i64> {
    let (base, digits) = if let Some((base, digits)) = text.split_once('#') {
        let base = base.parse().ok().filter(|base| (2..=64).contains(base))?;
        (base, Some(digits).filter(|digits| !digits.is_empty())?)
    } else if let Some(digits) = text.strip_prefix("0x").or(text.strip_prefix("0X")) {
        (16, digits)
    } else {
        (if text.starts_with('0') { 8 } else { 10 }, text)
    };
    let mut value = 0_i64;
    for c in digits.chars() {
        let digit = match c {
            '@' => 62,
            '_' => 63,
            'A'..='Z' if base > 36 => c.to_digit(36)? + 26,
            _ => c.to_digit(36)?,
        };
        if digit >= base {
            return None;
        }
        value = value.wrapping_mul(base.into()).wrapping_add(digit.into());
    }
    Some(value)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_number_names_its_base() {
        let numbers = ["42", "052", "0x2A", "36#16", "64#G", "08", "2#2"].map(number);
        assert_eq!(numbers[..5], [Some(42); 5]);
        assert_eq!(numbers[5..], [None; 2]);
    }
}
