//! `echo` and `printf`.

use super::{MISUSED, flags, or_failed};
use crate::script::shell::{Flow, Shell};
use crate::script::syntax::cursor::eat;
use crate::script::syntax::escapes::{Escapes, ansi_c_quoted, backslashed, push_escape, unescape};
use crate::script::syntax::format::{Conversion, leading_real};
use crate::script::syntax::parameter::Target;
use crate::script::syntax::strftime;

pub fn echo(shell: &mut Shell, args: &[String]) -> Flow {
    let is_option = |arg: &&String| match arg.strip_prefix('-') {
        Some(letters) => !letters.is_empty() && letters.chars().all(|c| "neE".contains(c)),
        None => false,
    };
    let (options, words) = args.split_at(args.iter().take_while(is_option).count());
    let options = options.concat();
    let mut text = words.join(" ");
    let mut ends_line = !options.contains('n');
    if options.rfind('e') > options.rfind('E') {
        let plain = unescape(&text, Escapes::Echo);
        ends_line &= !plain.is_cut_off;
        text = shell.unescaped(words, plain.bytes);
    }
    if ends_line {
        text.push('\n');
    }
    shell.write(&text);
    Ok(0)
}

pub async fn printf(shell: &mut Shell, args: &[String]) -> Flow {
    let Some(flags) = flags(shell, "printf", args, "v=") else {
        return Ok(MISUSED);
    };
    let Some((format, values)) = flags.operands.split_first() else {
        shell.error("printf: usage: printf [-v var] format [arguments]");
        return Ok(MISUSED);
    };
    let mut printer = Printer {
        shell,
        values,
        bytes: Vec::new(),
        status: 0,
    };
    // The format is used again for as long as it takes arguments.
    loop {
        let left = printer.values.len();
        if printer.pass(format)? == Pass::Stopped || [0, left].contains(&printer.values.len()) {
            break;
        }
    }
    let Printer { bytes, status, .. } = printer;
    let text = shell.unescaped(args, bytes);
    let Some(name) = flags.value('v') else {
        shell.write(&text);
        return Ok(status);
    };
    let Some(target) = Target::variable(name) else {
        shell.complain(&format!("printf: `{name}': not a valid identifier"));
        return Ok(MISUSED);
    };
    let key = shell.key_of(&target).await?;
    let text = text.split('\0').next().unwrap_or_default().to_owned();
    or_failed(
        shell
            .assign(&target.name, key.as_deref(), text)
            .map(|()| status),
    )
}

#[derive(PartialEq, Eq)]
enum Pass {
    Whole,
    Stopped,
}

struct Printer<'a> {
    shell: &'a Shell,
    values: &'a [&'a str],
    bytes: Vec<u8>,
    status: u8,
}

impl<'a> Printer<'a> {
    fn pass(&mut self, format: &str) -> Flow<Pass> {
        let mut rest = format;
        while let Some(at) = rest.find(['\\', '%']) {
            self.bytes.extend(rest[..at].bytes());
            rest = &rest[at..];
            if eat(&mut rest, "\\") {
                rest = push_escape(rest, Escapes::Format, &mut self.bytes);
            } else if eat(&mut rest, "%%") {
                self.bytes.push(b'%');
            } else if let Some((time, after)) = rest
                .strip_prefix("%(")
                .and_then(|rest| rest.split_once(")T"))
            {
                self.push_time(time);
                rest = after;
            } else {
                eat(&mut rest, "%");
                let conversion = Conversion::parse(&mut rest, || self.next_integer());
                match conversion.and_then(|conversion| self.convert(&conversion)) {
                    Some(Pass::Whole) => self.shell.bounded(self.bytes.len())?,
                    Some(Pass::Stopped) => return Ok(Pass::Stopped),
                    None => {
                        let what =
                            format!("the format `{format:.60}` of `printf`, with these values,");
                        self.shell.unsupported(&what);
                        return Ok(Pass::Stopped);
                    }
                }
            }
        }
        self.bytes.extend(rest.bytes());
        Ok(Pass::Whole)
    }

    /// `%(format)T`. With no value, or with -1, it is the present.
    fn push_time(&mut self, format: &str) {
        let calendar = self.shell.process.link.calendar();
        let time = match self.values.split_off_first() {
            None | Some(&"-1") => Some(self.shell.now()),
            Some(seconds) => seconds
                .parse::<u32>()
                .ok()
                .map(|seconds| calendar.at_unix(seconds.into())),
        };
        self.shell.look();
        // `%N` and `%:z` are those of `date` alone.
        let is_plain = !format.is_empty()
            && !format.contains(['N', '\\'])
            && !format.contains("%:")
            && self.shell.vars.text("TZ").is_none();
        match time.and_then(|time| strftime(calendar, format, time)) {
            Some(text) if is_plain => self.bytes.extend(text.bytes()),
            _ => self
                .shell
                .unsupported(&format!("this use of `printf '%({format})T'`")),
        }
    }

    fn next_value(&mut self) -> &'a str {
        self.values.split_off_first().copied().unwrap_or_default()
    }

    /// `None` if the result would not be exact.
    fn convert(&mut self, conversion: &Conversion) -> Option<Pass> {
        let mut pass = Pass::Whole;
        let bytes = match conversion.letter {
            's' => conversion.text(self.next_value().as_bytes()),
            'c' => conversion.text(&[self.next_value().bytes().next().unwrap_or(0)]),
            'q' => conversion.text(requoted(self.next_value())?.as_bytes()),
            'b' => {
                let plain = unescape(self.next_value(), Escapes::Argument);
                if plain.is_cut_off {
                    pass = Pass::Stopped;
                }
                conversion.text(&plain.bytes)
            }
            'd' | 'i' | 'o' | 'u' | 'x' | 'X' => conversion.integer(self.next_integer()).into(),
            'e' | 'E' | 'f' | 'F' | 'g' | 'G' => conversion.long_real(self.next_real()?)?.into(),
            _ => return None,
        };
        self.bytes.extend(bytes);
        Some(pass)
    }

    fn refuse(&mut self, value: &str) {
        self.shell
            .complain(&format!("printf: {value}: invalid number"));
        self.status = 1;
    }

    /// As C's `strtol` reads it: the digits that it starts with count, even where more follows.
    fn next_integer(&mut self) -> i64 {
        let value = self.next_value();
        if let Some(quoted) = value.strip_prefix(['\'', '"']) {
            self.shell.check_characters(quoted);
            return quoted.chars().next().map_or(0, |c| u32::from(c).into());
        }
        let mut rest = value.trim_start();
        let sign = if eat(&mut rest, "-") {
            "-"
        } else {
            eat(&mut rest, "+");
            ""
        };
        let radix = if eat(&mut rest, "0x") || eat(&mut rest, "0X") {
            16
        } else if rest.starts_with('0') {
            8
        } else {
            10
        };
        let digits = rest
            .split(|c: char| !c.is_digit(radix))
            .next()
            .unwrap_or_default();
        if !value.is_empty() && (digits.is_empty() || digits != rest) {
            self.refuse(value);
        }
        i64::from_str_radix(&format!("{sign}0{digits}"), radix).unwrap_or_else(|_| {
            self.shell
                .unsupported("`printf` with a number past 64 bits");
            0
        })
    }

    /// The decimal number that the next value starts with.
    fn next_real(&mut self) -> Option<&'a str> {
        let value = self.next_value();
        let text = value.trim_start();
        let unsigned = text.trim_start_matches(['+', '-']).to_lowercase();
        if ["0x", "inf", "nan", "'", "\""]
            .iter()
            .any(|start| unsigned.starts_with(start))
        {
            return None;
        }
        let number = leading_real(text);
        if !value.is_empty() && (number.is_empty() || number != text) {
            self.refuse(value);
        }
        Some(if number.is_empty() { "0" } else { number })
    }
}

/// `%q`.
fn requoted(word: &str) -> Option<String> {
    if !word.is_ascii() || word.contains("=~") || word.contains(":~") {
        return None;
    }
    if word.is_empty() {
        return Some("''".into());
    }
    Some(ansi_c_quoted(word).unwrap_or_else(|| {
        let mark = if word.starts_with(['#', '~']) {
            "\\"
        } else {
            ""
        };
        mark.to_owned() + &backslashed(word, |c| " !\"$&'()*,;<>?[\\]^`{|}".contains(c))
    }))
}
