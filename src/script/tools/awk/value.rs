//! The values of awk, which are numbers and text at once.

use std::cmp::Ordering;

use crate::script::syntax::cursor::eat;
use crate::script::syntax::format::{Conversion, general, leading_real};

/// `%.6g`, the default of `CONVFMT` and `OFMT`.
const DIGITS: usize = 6;

#[derive(Clone, Default)]
pub enum Value {
    /// Both 0 and the empty text.
    #[default]
    Unset,
    Number(f64),
    Text(String),
    /// A field or a `-v`, which counts as a number if it looks like one.
    Input(String),
}

impl From<bool> for Value {
    fn from(holds: bool) -> Self {
        Self::Number(u8::from(holds).into())
    }
}

impl Value {
    pub fn number(&self) -> f64 {
        match self {
            Self::Unset => 0.0,
            Self::Number(number) => *number,
            // gawk reads these four as numbers, and no other word.
            Self::Text(text) | Self::Input(text)
                if ["+inf", "-inf", "+nan", "-nan"]
                    .contains(&text.trim().to_lowercase().as_str()) =>
            {
                f64::NAN
            }
            Self::Text(text) | Self::Input(text) => {
                leading_real(text.trim_start()).parse().unwrap_or(0.0)
            }
        }
    }

    pub fn text(&self) -> String {
        match self {
            Self::Unset => String::new(),
            Self::Number(number) if *number == 0.0 => "0".into(),
            Self::Number(number) if number.fract() == 0.0 => format!("{number:.0}"),
            Self::Number(number) => general(*number, DIGITS),
            Self::Text(text) | Self::Input(text) => text.clone(),
        }
    }

    fn is_numeric(&self) -> bool {
        match self {
            Self::Unset | Self::Number(_) => true,
            Self::Text(_) => false,
            Self::Input(text) => {
                !text.trim().is_empty() && leading_real(text.trim()) == text.trim()
            }
        }
    }

    pub fn holds(&self) -> bool {
        if self.is_numeric() {
            self.number() != 0.0
        } else {
            !self.text().is_empty()
        }
    }

    pub fn compare(&self, other: &Self) -> Ordering {
        if self.is_numeric() && other.is_numeric() {
            self.number()
                .partial_cmp(&other.number())
                .unwrap_or(Ordering::Equal)
        } else {
            self.text().cmp(&other.text())
        }
    }
}

/// `None` for a conversion that is not emulated, and where the values run out.
pub fn sprintf(values: &[Value]) -> Option<String> {
    let mut values = values.iter();
    let format = values.next()?.text();
    let mut rest = format.as_str();
    let mut text = String::new();
    while let Some((before, after)) = rest.split_once('%') {
        text += before;
        rest = after;
        if eat(&mut rest, "%") {
            text.push('%');
            continue;
        }
        let star = || values.next().map_or(0, |value| value.number() as i64);
        let conversion = Conversion::parse(&mut rest, star)?;
        let value = values.next()?;
        let number = value.number();
        text += &match conversion.letter {
            's' => {
                let whole = value.text();
                let shown = String::from_utf8(conversion.text(whole.as_bytes())).ok()?;
                // The awks differ in whether a width counts bytes or characters.
                (whole.is_ascii() || shown == whole).then_some(shown)?
            }
            _ if number.abs() >= i64::MAX as f64 && "dioxX".contains(conversion.letter) => {
                return None;
            }
            // gawk drops the sign's blank where a zero has no digits.
            'd' | 'i' => Some(conversion.integer(number as i64))
                .filter(|text| text.contains(|c: char| c.is_ascii_digit()))?,
            'o' | 'x' | 'X' if number >= 0.0 => conversion.integer(number as i64),
            _ => conversion.real(number)?,
        };
    }
    Some(text + rest)
}
