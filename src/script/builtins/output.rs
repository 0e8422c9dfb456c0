//! `echo` and `printf`.

use std::iter::Peekable;
use std::str::Chars;

use crate::script::limits;
use crate::script::shell::{Flow, Shell, quote};

pub fn echo(shell: &mut Shell, args: &[String]) -> Flow {
    let is_option = |arg: &&String| {
        arg.len() > 1
            && arg
                .strip_prefix('-')
                .is_some_and(|rest| rest.chars().all(|c| "neE".contains(c)))
    };
    let (options, words) = args.split_at(args.iter().take_while(is_option).count());
    let (options, text) = (options.concat(), words.join(" "));
    let text = if options.contains('e') {
        unescape(&text)
    } else {
        text
    };
    shell.write(&if options.contains('n') {
        text
    } else {
        text + "\n"
    });
    Ok(0)
}

/// Reads backslash escapes.
pub fn unescape(text: &str) -> String {
    let (mut chars, mut plain) = (text.chars().peekable(), String::new());
    while let Some(c) = chars.next() {
        if c == '\\' {
            push_escape(&mut chars, &mut plain)
        } else {
            plain.push(c)
        }
    }
    plain
}

fn push_escape(chars: &mut Peekable<Chars<'_>>, plain: &mut String) {
    let code = |chars: &mut Peekable<Chars<'_>>, radix, most| {
        let digits =
            std::iter::from_fn(|| chars.next_if(|c| c.is_digit(radix))?.to_digit(radix)).take(most);
        char::from_u32(digits.fold(0, |code, digit| code * radix + digit))
    };
    if chars.peek().is_some_and(|c| c.is_digit(8)) {
        let most = if chars.peek() == Some(&'0') { 4 } else { 3 };
        return plain.extend(code(chars, 8, most));
    }
    match chars.next() {
        Some('x') => plain.extend(code(chars, 16, 2)),
        Some('u') => plain.extend(code(chars, 16, 4)),
        Some(c @ ('\\' | '\'' | '"')) => plain.push(c),
        letter => {
            match "abefnrtv"
                .chars()
                .zip("\x07\x08\x1b\x0c\n\r\t\x0b".chars())
                .find(|pair| Some(pair.0) == letter)
            {
                Some((_, control)) => plain.push(control),
                None => plain.extend(['\\'].into_iter().chain(letter)),
            }
        }
    }
}

pub fn printf(shell: &mut Shell, args: &[String]) -> Flow {
    let (variable, args) = match args {
        [option, name, rest @ ..] if option == "-v" => (Some(name), rest),
        _ => (None, args),
    };
    let Some((format, values)) = args
        .strip_prefix(&["--".to_owned()])
        .unwrap_or(args)
        .split_first()
    else {
        return Ok(2);
    };
    let (mut values, mut text) = (values.iter().map(String::as_str), String::new());
    loop {
        let left = values.len();
        match format_once(format, &mut values) {
            Some(more) => text += &more,
            None => shell.warn(&format!(
                "the format `{format:.60}` of `printf` is not emulated, and prints nothing"
            )),
        }
        shell.bounded(text.len())?;
        if [0, left].contains(&values.len()) {
            break;
        }
    }
    match variable {
        Some(name) => shell.assign(name, None, text, false)?,
        None => shell.write(&text),
    }
    Ok(0)
}

/// One pass over a format. `None` if it has a conversion that is not known.
pub fn format_once(format: &str, values: &mut dyn Iterator<Item = &str>) -> Option<String> {
    let (mut chars, mut text) = (format.chars().peekable(), String::new());
    while let Some(c) = chars.next().filter(|_| text.len() <= limits::WORD) {
        match c {
            '\\' => push_escape(&mut chars, &mut text),
            '%' if chars.next_if_eq(&'%').is_none() => text += &convert(&mut chars, values)?,
            _ => text.push(c),
        }
    }
    Some(text)
}

fn convert(
    chars: &mut Peekable<Chars<'_>>,
    values: &mut dyn Iterator<Item = &str>,
) -> Option<String> {
    let flags: String = std::iter::from_fn(|| chars.next_if(|c| "-+ 0#'".contains(*c))).collect();
    let mut size = |chars: &mut Peekable<Chars<'_>>| {
        let digits = match chars.next_if_eq(&'*') {
            Some(_) => values.next().unwrap_or_default().to_owned(),
            None => std::iter::from_fn(|| chars.next_if(char::is_ascii_digit)).collect(),
        };
        usize::from(digits.parse::<u16>().unwrap_or(0).min(9999))
    };
    let width = size(chars);
    let precision = chars.next_if_eq(&'.').map(|_| size(chars));
    let (kind, value) = (
        chars.find(|c| *c != 'l')?,
        values.next().unwrap_or_default(),
    );
    let (real, digits) = (
        value.trim().parse::<f64>().unwrap_or(0.0),
        precision.unwrap_or(1),
    );
    let integer = match value.strip_prefix("0x") {
        Some(hex) => i64::from_str_radix(hex, 16).unwrap_or(0),
        None => value.trim().parse().unwrap_or(real as i64),
    };
    let mut text = match kind {
        's' => value
            .chars()
            .take(precision.unwrap_or(usize::MAX))
            .collect(),
        'c' => value.chars().take(1).collect(),
        'b' => unescape(value),
        'q' => quote(value),
        'd' | 'i' | 'u' => format!("{integer:0digits$}"),
        'o' => format!("{integer:o}"),
        'x' if flags.contains('#') => format!("{integer:#x}"),
        'x' => format!("{integer:0digits$x}"),
        'X' => format!("{integer:0digits$X}"),
        'f' => format!("{real:.*}", precision.unwrap_or(6)),
        'e' => scientific(real, precision.unwrap_or(6)),
        'g' => format_number(real, precision.unwrap_or(6)),
        _ => return None,
    };
    let is_number = !"scbq".contains(kind);
    if is_number && flags.contains('+') && !text.starts_with('-') {
        text.insert(0, '+');
    }
    let padding = width.saturating_sub(text.chars().count());
    match (flags.contains('-'), is_number && flags.contains('0')) {
        (true, _) => text += &" ".repeat(padding),
        (_, true) => text.insert_str(
            usize::from(text.starts_with(['-', '+'])),
            &"0".repeat(padding),
        ),
        _ => text.insert_str(0, &" ".repeat(padding)),
    }
    Some(text)
}

fn exponent(value: f64, decimals: usize) -> (String, i32) {
    let text = format!("{value:.decimals$e}");
    let (mantissa, exponent) = text.split_once('e').unwrap_or((&text, "0"));
    (mantissa.to_owned(), exponent.parse().unwrap_or(0))
}

fn scientific(value: f64, decimals: usize) -> String {
    let (mantissa, exponent) = exponent(value, decimals);
    format!("{mantissa}e{exponent:+03}")
}

/// `%g`.
pub fn format_number(value: f64, digits: usize) -> String {
    let short = |text: String| {
        if text.contains('.') {
            text.trim_end_matches('0').trim_end_matches('.').to_owned()
        } else {
            text
        }
    };
    match exponent(value, digits.max(1) - 1) {
        (_, exponent) if (-4..digits as i32).contains(&exponent) => short(format!(
            "{value:.*}",
            (digits as i32 - 1 - exponent) as usize
        )),
        (mantissa, exponent) => format!("{}e{exponent:+03}", short(mantissa)),
    }
}
