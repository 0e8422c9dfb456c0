//! The conversions of C's `printf`, which the shell's `printf`, `awk` and `seq` share.

use super::cursor::take_while;

/// No format of a job script asks for a wider field, or for more digits.
const WIDEST: usize = 9999;
const DEFAULT_PRECISION: usize = 6;

#[derive(Clone, Debug)]
pub struct Conversion {
    flags: String,
    width: usize,
    precision: Option<usize>,
    pub letter: char,
}

impl Conversion {
    /// Takes what follows a `%` off `rest`. `star` gives the argument for a `*`.
    pub fn parse(rest: &mut &str, mut star: impl FnMut() -> i64) -> Option<Self> {
        let mut flags = take_while(rest, |c| "-+ 0#".contains(c)).to_owned();
        let mut size = |rest: &mut &str| match rest.strip_prefix('*') {
            Some(after) => {
                *rest = after;
                Some(star())
            }
            None => match take_while(rest, |c| c.is_ascii_digit()) {
                "" => Some(0),
                digits => digits.parse().ok(),
            },
        };
        let width = size(rest)?;
        if width < 0 {
            flags.push('-');
        }
        let width = usize::try_from(width.unsigned_abs()).ok()?;
        let mut precision = None;
        if let Some(after) = rest.strip_prefix('.') {
            *rest = after;
            precision = usize::try_from(size(rest)?).ok();
        }
        take_while(rest, |c| c == 'l');
        let mut chars = rest.chars();
        let letter = chars.next()?;
        *rest = chars.as_str();
        (width <= WIDEST && precision.unwrap_or(0) <= WIDEST).then_some(Self {
            flags,
            width,
            precision,
            letter,
        })
    }

    /// Width and precision count bytes.
    pub fn text(&self, text: &[u8]) -> Vec<u8> {
        let most = self.precision.unwrap_or(usize::MAX);
        let text = &text[..text.len().min(if self.letter == 'c' { 1 } else { most })];
        let padding = vec![b' '; self.width.saturating_sub(text.len())];
        if self.flags.contains('-') {
            [text, &padding].concat()
        } else {
            [&padding, text].concat()
        }
    }

    /// For `d`, `i`, `o`, `u`, `x` and `X`.
    pub fn integer(&self, value: i64) -> String {
        let least = self.precision.unwrap_or(1);
        let mut digits = match self.letter {
            _ if value == 0 && least == 0 => String::new(),
            'o' => format!("{value:0least$o}"),
            'x' => format!("{value:0least$x}"),
            'X' => format!("{value:0least$X}"),
            'u' => format!("{:0least$}", value.cast_unsigned()),
            _ => format!("{:0least$}", value.unsigned_abs()),
        };
        let is_marked = self.flags.contains('#');
        if self.letter == 'o' && is_marked && !digits.starts_with('0') {
            digits.insert(0, '0');
        }
        let prefix = match self.letter {
            'x' if is_marked && value != 0 => "0x",
            'X' if is_marked && value != 0 => "0X",
            'd' | 'i' if value < 0 => "-",
            'd' | 'i' => self.plus_sign(),
            _ => "",
        };
        let has_zeros = self.flags.contains('0') && self.precision.is_none();
        self.pad(prefix, &digits, if has_zeros { "0" } else { " " })
    }

    /// For `e`, `f`, `g` and their capitals. `None` for `#`, and for what is not finite.
    pub fn real(&self, value: f64) -> Option<String> {
        if !value.is_finite() || self.flags.contains('#') {
            return None;
        }
        let precision = self.precision.unwrap_or(DEFAULT_PRECISION);
        let mut digits = match self.letter.to_ascii_lowercase() {
            'f' => format!("{:.precision$}", value.abs()),
            'e' => {
                let (mantissa, exponent) = scientific(value.abs(), precision);
                format!("{mantissa}e{exponent:+03}")
            }
            'g' => general(value.abs(), precision),
            _ => return None,
        };
        if self.letter.is_ascii_uppercase() {
            digits.make_ascii_uppercase();
        }
        let sign = if value.is_sign_negative() {
            "-"
        } else {
            self.plus_sign()
        };
        let filler = if self.flags.contains('0') { "0" } else { " " };
        Some(self.pad(sign, &digits, filler))
    }

    /// The same for a decimal number that is read as a `long double` of x86-64, as bash and `seq` read it.
    /// `None` where the digits that are asked for would show more than an `f64` holds.
    pub fn long_real(&self, text: &str) -> Option<String> {
        let value: f64 = text.parse().ok()?;
        if value == 0.0 {
            return self.real(value);
        }
        let above = self.real(value.next_up())?;
        let below = self.real(value.next_down())?;
        if above == below {
            return Some(above);
        }
        // The number lies halfway between two results, and its binary form tips it to one side.
        let is_short = above.trim_start_matches([' ', '0', '.', '-']).trim().len() <= 14;
        let rounding = long_double_rounding(text)?;
        match rounding {
            std::cmp::Ordering::Equal => self.real(value),
            _ if !is_short => None,
            _ if rounding.is_gt() == (value > 0.0) => Some(above),
            _ => Some(below),
        }
    }

    fn plus_sign(&self) -> &'static str {
        ["+", " "]
            .into_iter()
            .find(|sign| self.flags.contains(sign))
            .unwrap_or_default()
    }

    fn pad(&self, prefix: &str, digits: &str, filler: &str) -> String {
        let room = self.width.saturating_sub(prefix.len() + digits.len());
        if self.flags.contains('-') {
            format!("{prefix}{digits}{}", " ".repeat(room))
        } else if filler == "0" {
            format!("{prefix}{}{digits}", filler.repeat(room))
        } else {
            format!("{}{prefix}{digits}", filler.repeat(room))
        }
    }
}

/// The decimal number that `text` starts with, which may be empty.
pub fn leading_real(text: &str) -> &str {
    let is_digit = |c: char| c.is_ascii_digit();
    let mut rest = text.strip_prefix(['+', '-']).unwrap_or(text);
    let mut digits = take_while(&mut rest, is_digit).len();
    if let Some(fraction) = rest.strip_prefix('.') {
        rest = fraction;
        digits += take_while(&mut rest, is_digit).len();
    }
    if digits == 0 {
        return "";
    }
    if let Some(exponent) = rest.strip_prefix(['e', 'E']) {
        let mut exponent = exponent.strip_prefix(['+', '-']).unwrap_or(exponent);
        if !take_while(&mut exponent, is_digit).is_empty() {
            rest = exponent;
        }
    }
    &text[..text.len() - rest.len()]
}

/// How the nearest number with a 64-bit mantissa compares in size with a decimal number of up to 15 digits.
fn long_double_rounding(text: &str) -> Option<std::cmp::Ordering> {
    let text = text.trim_start_matches(['-', '+']);
    let (whole, fraction) = text.split_once('.').unwrap_or((text, ""));
    let fraction = fraction.trim_end_matches('0');
    let mut numerator: u128 = format!("0{whole}{fraction}").parse().ok()?;
    if numerator >= 10_u128.pow(15) || fraction.len() > 15 {
        return None;
    }
    let denominator = 10_u128.pow(fraction.len() as u32);
    while numerator != 0 && numerator / denominator < 1 << 63 {
        numerator *= 2;
    }
    Some(match numerator % denominator {
        0 => std::cmp::Ordering::Equal,
        remainder => (2 * remainder).cmp(&denominator),
    })
}

fn scientific(value: f64, decimals: usize) -> (String, i32) {
    let text = format!("{value:.decimals$e}");
    let (mantissa, exponent) = text.split_once('e').unwrap_or((&text, "0"));
    (mantissa.to_owned(), exponent.parse().unwrap_or(0))
}

/// `%g` with that many significant digits.
pub fn general(value: f64, digits: usize) -> String {
    let shortened = |text: &str| {
        if text.contains('.') {
            text.trim_end_matches('0').trim_end_matches('.').to_owned()
        } else {
            text.to_owned()
        }
    };
    let digits = digits.max(1);
    let (mantissa, exponent) = scientific(value, digits - 1);
    if (-4..digits as i32).contains(&exponent) {
        let decimals = (digits as i32 - 1 - exponent) as usize;
        shortened(&format!("{value:.decimals$}"))
    } else {
        format!("{}e{exponent:+03}", shortened(&mantissa))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn long_real(mut format: &str, number: &str) -> Option<String> {
        Conversion::parse(&mut format, || 0)?.long_real(number)
    }

    #[test]
    fn a_tie_is_broken_as_in_a_long_double() {
        assert_eq!(long_real(".0f", "2.5").unwrap(), "2");
        assert_eq!(long_real(".1f", "0.15").unwrap(), "0.2");
        assert_eq!(long_real(".1f", "-0.15").unwrap(), "-0.2");
    }

    #[test]
    fn digits_past_an_f64_are_not_made_up() {
        assert_eq!(long_real(".20f", "0.1"), None);
    }
}
