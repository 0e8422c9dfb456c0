//! `seq` and `expr`.

use super::{Flags, Halt, Ran};
use crate::script::limits;
use crate::script::shell::Shell;
use crate::script::syntax::format::Conversion;

/// A `long double`, in which `seq` counts, holds this many decimal digits exactly.
const EXACT_DIGITS: usize = 15;

fn decimals(text: &str) -> usize {
    text.split_once('.')
        .map_or(0, |(_, fraction)| fraction.len())
}

/// A plain decimal number, in units of its `scale`th decimal.
fn scaled(text: &str, scale: usize) -> Option<i64> {
    let zeros = "0".repeat(scale - decimals(text));
    let digits = text.replacen('.', "", 1) + &zeros;
    let has_digit = text.contains(|c: char| c.is_ascii_digit());
    if !has_digit || digits.len() > EXACT_DIGITS {
        return None;
    }
    digits.parse().ok()
}

/// The text before the one conversion of a format, that conversion, and the text after it.
fn split_format(format: &str) -> Option<(&str, Conversion, &str)> {
    let (before, rest) = format.split_once('%')?;
    let mut after = rest;
    let conversion = Conversion::parse(&mut after, || 0)?;
    let is_plain = !rest[..rest.len() - after.len()].contains(['*', 'l']);
    (is_plain && !after.contains('%')).then_some((before, conversion, after))
}

pub fn seq(shell: &mut Shell, args: &[String]) -> Ran {
    let is_negative = |arg: &String| arg.starts_with('-') && arg.parse::<f64>().is_ok();
    let (options, negative) =
        args.split_at(args.iter().position(is_negative).unwrap_or(args.len()));
    let flags = Flags::leading(options, "w/equal-width f/format= s/separator=")?;
    let texts = [&flags.command(0), negative].concat();
    let (first, step, last) = match &texts[..] {
        [last] => ("1", "1", last.as_str()),
        [first, last] => (first.as_str(), "1", last.as_str()),
        [first, step, last] => (first.as_str(), step.as_str(), last.as_str()),
        _ => return refuse(shell, "missing or extra operand"),
    };
    let is_invalid =
        |text: &&str| text.trim_start().parse::<f64>().is_err() && !text.contains(['x', 'X']);
    if let Some(text) = [first, step, last].into_iter().find(is_invalid) {
        return refuse(shell, &format!("invalid floating point argument: '{text}'"));
    }
    let shown = decimals(first).max(decimals(step));
    let scale = shown.max(decimals(last));
    let [Some(start), Some(step), Some(end)] = [first, step, last].map(|text| scaled(text, scale))
    else {
        return Err("these numbers".into());
    };
    if step == 0 {
        return refuse(shell, "invalid Zero increment value: '0'");
    }
    let count = if (end - start).signum() == -step.signum() {
        0
    } else {
        (end - start) / step + 1
    };
    if count > limits::WORDS as i64 {
        let limit = limits::WORDS;
        return Ok(shell.give_up(&format!(
            "`seq` would print more than the limit of {limit} numbers"
        ))?);
    }
    let is_padded = flags.has('w');
    if (is_padded && (flags.has('f') || scale > 0 || first.contains('+') || last.contains('+')))
        || (start == 0 && first.starts_with('-'))
    {
        return Err("this width or sign".into());
    }
    let width = if is_padded {
        first.len().max(last.len())
    } else {
        0
    };
    let format = flags
        .value('f')
        .map(|format| split_format(format).ok_or("this format"));
    let format = format.transpose()?;
    let mut text = String::new();
    for index in 0..count {
        let value = start + index * step;
        // Steps that binary cannot hold may miss zero, and print it with a sign.
        if value == 0 && index > 0 && shown > 0 {
            return Err("fractions that pass through zero".into());
        }
        let number = match shown {
            0 => format!("{:0width$}", value / 10_i64.pow(scale as u32)),
            _ => format!("{:.shown$}", value as f64 / 10_f64.powi(scale as i32)),
        };
        match &format {
            None => text += &number,
            Some((before, conversion, after)) => {
                let number = conversion.long_real(&number).ok_or("this format")?;
                text.extend([before, number.as_str(), after]);
            }
        }
        text += match flags.value('s') {
            Some(separator) if index + 1 < count => separator,
            _ => "\n",
        };
        shell.bounded(text.len())?;
    }
    shell.write(&text);
    Ok(0)
}

fn refuse(shell: &Shell, why: &str) -> Ran {
    shell.error(&format!("seq: {why}"));
    Ok(1)
}

/// The operators of `expr`, from the loosest to the tightest.
const LEVELS: [&[&str]; 3] = [
    &["<", "<=", "=", "==", "!=", ">=", ">"],
    &["+", "-"],
    &["*", "/", "%"],
];

enum Failure {
    /// `expr` itself would refuse it, with this message.
    Invalid(&'static str),
    Unsupported,
}

pub fn expr(shell: &mut Shell, args: &[String]) -> Ran {
    let is_known = |word: &String| {
        LEVELS.iter().any(|level| level.contains(&word.as_str()))
            || ["(", ")"].contains(&word.as_str())
            || (word.parse::<i64>().is_ok() && !word.starts_with('+'))
    };
    let unsupported = || Halt::from("anything but arithmetic on whole numbers");
    if args.len() > limits::OPERATORS || !args.iter().all(is_known) {
        return Err(unsupported());
    }
    // A number by itself is printed as it is written.
    if args.len() == 1
        && args[0]
            .parse::<i64>()
            .is_ok_and(|value| value.to_string() != args[0])
    {
        return Err(unsupported());
    }
    let mut rest = args;
    let message = match binary(&mut rest, 0) {
        Ok(value) if rest.is_empty() => {
            shell.print(&value.to_string());
            return Ok((value == 0).into());
        }
        Ok(_) => "syntax error",
        Err(Failure::Invalid(message)) => message,
        Err(Failure::Unsupported) => return Err(unsupported()),
    };
    shell.error(&format!("expr: {message}"));
    Ok(2)
}

fn binary(rest: &mut &[String], level: usize) -> Result<i128, Failure> {
    let Some(operators) = LEVELS.get(level) else {
        return operand(rest);
    };
    let mut left = binary(rest, level + 1)?;
    while let [operator, after @ ..] = *rest
        && operators.contains(&operator.as_str())
    {
        *rest = after;
        let right = binary(rest, level + 1)?;
        let value = match operator.as_str() {
            "/" | "%" if right == 0 => return Err(Failure::Invalid("division by zero")),
            "+" => left.checked_add(right),
            "-" => left.checked_sub(right),
            "*" => left.checked_mul(right),
            "/" => left.checked_div(right),
            "%" => left.checked_rem(right),
            "<" => Some((left < right).into()),
            "<=" => Some((left <= right).into()),
            ">" => Some((left > right).into()),
            ">=" => Some((left >= right).into()),
            "!=" => Some((left != right).into()),
            _ => Some((left == right).into()),
        };
        left = value.ok_or(Failure::Unsupported)?;
    }
    Ok(left)
}

fn operand(rest: &mut &[String]) -> Result<i128, Failure> {
    let mut word = rest
        .split_off_first()
        .ok_or(Failure::Invalid("syntax error"))?;
    if word == "(" {
        let value = binary(rest, 0)?;
        return match rest.split_off_first() {
            Some(closer) if closer == ")" => Ok(value),
            _ => Err(Failure::Invalid("syntax error")),
        };
    }
    // `+` quotes the next word, so `expr $unset + 1` is 1.
    if word == "+" {
        word = rest
            .split_off_first()
            .ok_or(Failure::Invalid("syntax error"))?;
    }
    word.parse().map_err(|_| Failure::Unsupported)
}
