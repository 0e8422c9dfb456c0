//! `$((...))` and its relatives.

use brush_parser::ast::{
    ArithmeticExpr as Expr, ArithmeticTarget as Target, BinaryOperator as Binary,
    UnaryAssignmentOperator as Stepping, UnaryOperator as Unary,
};

use super::{Flow, Jump, Shell, Value};

impl Shell {
    /// Expands an expression, and then computes it.
    pub async fn calculate(&mut self, text: &str) -> Flow<i64> {
        if !text.contains(['$', '`', '"', '\'']) {
            return self.compute(text);
        }
        let text = Box::pin(self.expand_text(text)).await?;
        self.compute(&text)
    }

    pub fn compute(&mut self, text: &str) -> Flow<i64> {
        if let Some(number) = text
            .parse()
            .ok()
            .filter(|_| !text.trim_start_matches('-').starts_with('0') || text == "0")
        {
            return Ok(number);
        }
        let Some(expression) = self.world.parser.arithmetic(text) else {
            self.complain(&format!("{text}: syntax error in expression"));
            return Err(Jump::Abandon);
        };
        self.value_of(&expression)
    }

    fn value_of(&mut self, expression: &Expr) -> Flow<i64> {
        self.depth = self.deeper()?;
        let value = self.reduce(expression);
        self.depth -= 1;
        value
    }

    fn reduce(&mut self, expression: &Expr) -> Flow<i64> {
        Ok(match expression {
            Expr::Literal(number) => *number,
            Expr::Reference(target) => self.update(target, |_, old| Ok((None, old)))?,
            Expr::UnaryOp(operator, operand) => match (operator, self.value_of(operand)?) {
                (Unary::UnaryPlus, value) => value,
                (Unary::UnaryMinus, value) => value.wrapping_neg(),
                (Unary::BitwiseNot, value) => !value,
                (Unary::LogicalNot, value) => (value == 0).into(),
            },
            Expr::BinaryOp(operator, left, right) => {
                let left = self.value_of(left)?;
                self.combine(operator, left, right)?
            }
            Expr::Conditional(condition, yes, no) => {
                let holds = self.value_of(condition)? != 0;
                self.value_of(if holds { yes } else { no })?
            }
            Expr::Assignment(target, value) => {
                let (value, (name, key)) = (self.value_of(value)?, self.locate(target)?);
                self.assign(name, key.as_deref(), value.to_string(), false)?;
                value
            }
            Expr::BinaryAssignment(operator, target, right) => {
                self.update(target, |shell, old| {
                    shell
                        .combine(operator, old, right)
                        .map(|new| (Some(new), new))
                })?
            }
            Expr::UnaryAssignment(operator, target) => self.update(target, |_, old| {
                let (up, down) = (old.wrapping_add(1), old.wrapping_sub(1));
                Ok(match operator {
                    Stepping::PrefixIncrement => (Some(up), up),
                    Stepping::PrefixDecrement => (Some(down), down),
                    Stepping::PostfixIncrement => (Some(up), old),
                    Stepping::PostfixDecrement => (Some(down), old),
                })
            })?,
        })
    }

    /// `change` gives the variable's new value, if it has one, and the result.
    fn update(
        &mut self,
        target: &Target,
        change: impl FnOnce(&mut Self, i64) -> Flow<(Option<i64>, i64)>,
    ) -> Flow<i64> {
        let (name, key) = self.locate(target)?;
        let old = self.element(name, key.as_deref().unwrap_or("0"));
        if old.is_none() && key.is_none() && self.options.nounset {
            self.complain(&format!("{name}: unbound variable"));
            return Err(Jump::Exit(1));
        }
        let old = self.compute(&old.unwrap_or_default())?;
        let (new, result) = change(self, old)?;
        if let Some(new) = new {
            self.assign(name, key.as_deref(), new.to_string(), false)?;
        }
        Ok(result)
    }

    fn locate<'a>(&mut self, target: &'a Target) -> Flow<(&'a str, Option<String>)> {
        Ok(match target {
            Target::Variable(name) => (name, None),
            Target::ArrayElement(name, index) => {
                match self.vars.get(name).map(|variable| &variable.value) {
                    Some(Value::Associative(_)) => (name, Some(index.to_string())),
                    _ => (name, Some(self.value_of(index)?.to_string())),
                }
            }
        })
    }

    fn combine(&mut self, operator: &Binary, left: i64, right: &Expr) -> Flow<i64> {
        let right = match operator {
            Binary::LogicalAnd if left == 0 => return Ok(0),
            Binary::LogicalOr if left != 0 => return Ok(1),
            _ => self.value_of(right)?,
        };
        Ok(match operator {
            Binary::Divide | Binary::Modulo if right == 0 => {
                self.complain("division by 0");
                return Err(Jump::Abandon);
            }
            Binary::Power => left.wrapping_pow(right.clamp(0, u32::MAX.into()) as u32),
            Binary::Multiply => left.wrapping_mul(right),
            Binary::Divide => left.wrapping_div(right),
            Binary::Modulo => left.wrapping_rem(right),
            Binary::Comma => right,
            Binary::Add => left.wrapping_add(right),
            Binary::Subtract => left.wrapping_sub(right),
            Binary::ShiftLeft => left.wrapping_shl(right as u32),
            Binary::ShiftRight => left.wrapping_shr(right as u32),
            Binary::LessThan => (left < right).into(),
            Binary::LessThanOrEqualTo => (left <= right).into(),
            Binary::GreaterThan => (left > right).into(),
            Binary::GreaterThanOrEqualTo => (left >= right).into(),
            Binary::Equals => (left == right).into(),
            Binary::NotEquals => (left != right).into(),
            Binary::BitwiseAnd => left & right,
            Binary::BitwiseXor => left ^ right,
            Binary::BitwiseOr => left | right,
            Binary::LogicalAnd | Binary::LogicalOr => (right != 0).into(),
        })
    }
}
