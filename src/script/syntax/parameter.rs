//! What stands between `${` and `}`.

use super::lexer::{Lexer, Quotes, is_name, name_length};

/// A variable, a positional or special parameter, or an element.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Target {
    pub name: String,
    pub subscript: Option<String>,
}

/// How a list expands inside double quotes.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Spread {
    /// `@`: a word for each item.
    Apart,
    /// `*`: one word.
    Joined,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Fallback {
    Use,
    Assign,
    Fail,
    /// `+`: the word is used if the parameter is *not* missing.
    Alternative,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Missing {
    Unset,
    UnsetOrEmpty,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Trim {
    ShortestPrefix,
    LongestPrefix,
    ShortestSuffix,
    LongestSuffix,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Reach {
    First,
    All,
    Prefix,
    Suffix,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Transform {
    Upper,
    Lower,
    UpperFirst,
    LowerFirst,
    Quote,
}

/// The words in an operation are as typed.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Operation {
    Value,
    Length,
    Keys,
    /// `${!prefix*}`.
    Names(Spread),
    Fallback(Fallback, Missing, String),
    Trim(Trim, String),
    /// The pattern, and its replacement.
    Replace(Reach, String, String),
    /// The offset, and the length.
    Slice(String, Option<String>),
    Transform(Transform),
    /// A form that bash has and this shell lacks.
    Unsupported,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Parameter {
    pub target: Target,
    /// `${!name}`.
    pub is_indirect: bool,
    pub operation: Operation,
}

fn spread(text: &str) -> Option<Spread> {
    match text {
        "@" => Some(Spread::Apart),
        "*" => Some(Spread::Joined),
        _ => None,
    }
}

impl Target {
    /// The target that `text` starts with, and what follows it.
    fn split(text: &str) -> Option<(Self, &str)> {
        let digits = text.bytes().take_while(u8::is_ascii_digit).count();
        let is_special = text.starts_with(|c| "@*#?-$!".contains(c));
        let (name, rest) = text.split_at(name_length(text).max(digits).max(is_special.into()));
        if name.is_empty() {
            return None;
        }
        let mut lexer = Lexer::new(rest);
        let mut subscript = None;
        if is_name(name) && lexer.eat("[") {
            subscript = Some(lexer.balanced('[', ']').ok()?.to_owned());
        }
        let name = name.to_owned();
        Some((Self { name, subscript }, lexer.rest()))
    }

    pub fn parse(text: &str) -> Option<Self> {
        let (target, rest) = Self::split(text)?;
        rest.is_empty().then_some(target)
    }

    /// The same for what can be assigned.
    pub fn variable(text: &str) -> Option<Self> {
        Self::parse(text).filter(|target| is_name(&target.name))
    }

    /// `None` unless it stands for a whole list.
    pub fn spread(&self) -> Option<Spread> {
        spread(self.subscript.as_ref().unwrap_or(&self.name))
    }
}

impl Parameter {
    /// `None` for what bash calls a bad substitution.
    pub fn parse(text: &str) -> Option<Self> {
        let direct = |target, operation| Self {
            target,
            is_indirect: false,
            operation,
        };
        if let Some(target) = text.strip_prefix('#').and_then(Target::parse) {
            return Some(direct(target, Operation::Length));
        }
        let indirect = text.strip_prefix('!').and_then(Target::split);
        let Some((target, rest)) = indirect.filter(|(target, _)| target.name != "-") else {
            let (target, rest) = Target::split(text)?;
            return Some(direct(target, operation(rest)?));
        };
        Some(match (&target.subscript, spread(rest)) {
            (None, Some(spread)) => direct(target, Operation::Names(spread)),
            (Some(_), _) if rest.is_empty() && target.spread().is_some() => {
                direct(target, Operation::Keys)
            }
            _ => Self {
                target,
                is_indirect: true,
                operation: operation(rest)?,
            },
        })
    }
}

fn operation(text: &str) -> Option<Operation> {
    let (missing, after_colon) = match text.strip_prefix(':') {
        Some(rest) => (Missing::UnsetOrEmpty, rest),
        None => (Missing::Unset, text),
    };
    for (sign, fallback) in [
        ('-', Fallback::Use),
        ('=', Fallback::Assign),
        ('?', Fallback::Fail),
        ('+', Fallback::Alternative),
    ] {
        if let Some(word) = after_colon.strip_prefix(sign) {
            return Some(Operation::Fallback(fallback, missing, word.to_owned()));
        }
    }
    for (sign, trim) in [
        ("##", Trim::LongestPrefix),
        ("#", Trim::ShortestPrefix),
        ("%%", Trim::LongestSuffix),
        ("%", Trim::ShortestSuffix),
    ] {
        if let Some(pattern) = text.strip_prefix(sign) {
            return Some(Operation::Trim(trim, pattern.to_owned()));
        }
    }
    for (sign, reach) in [
        ("//", Reach::All),
        ("/#", Reach::Prefix),
        ("/%", Reach::Suffix),
        ("/", Reach::First),
    ] {
        if let Some(rest) = text.strip_prefix(sign) {
            // In `${path////_}`, the slash after `//` is the pattern.
            let slash = usize::from(reach == Reach::All && rest.starts_with('/'));
            let (pattern, replacement) = split_at_unquoted(&rest[slash..], '/');
            let pattern = rest[..slash + pattern.len()].to_owned();
            let replacement = replacement.unwrap_or_default().to_owned();
            return Some(Operation::Replace(reach, pattern, replacement));
        }
    }
    Some(match text {
        "" => Operation::Value,
        "^^" | "@U" => Operation::Transform(Transform::Upper),
        ",," | "@L" => Operation::Transform(Transform::Lower),
        "^" | "@u" => Operation::Transform(Transform::UpperFirst),
        "," => Operation::Transform(Transform::LowerFirst),
        "@Q" => Operation::Transform(Transform::Quote),
        _ if text.starts_with(['^', ',', '~', '@']) => Operation::Unsupported,
        _ if text.starts_with(':') && text.len() > 1 => match split_at_unquoted(after_colon, ':') {
            // The colon may belong to a conditional expression.
            (offset, Some(_)) if offset.contains('?') => Operation::Unsupported,
            (offset, length) => Operation::Slice(offset.to_owned(), length.map(str::to_owned)),
        },
        _ => return None,
    })
}

fn split_at_unquoted(text: &str, separator: char) -> (&str, Option<&str>) {
    let mut lexer = Lexer::new(text);
    match lexer.until(separator, Quotes::All) {
        Ok(first) => (first, Some(lexer.rest())),
        Err(_) => (text, None),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn operation_of(text: &str) -> Option<Operation> {
        Parameter::parse(text).map(|parameter| parameter.operation)
    }

    #[test]
    fn a_hash_is_a_length_or_a_parameter_or_a_trim() {
        assert_eq!(operation_of("#"), Some(Operation::Value));
        assert_eq!(operation_of("#a[@]"), Some(Operation::Length));
        let trim = Operation::Trim(Trim::LongestPrefix, "*/".into());
        assert_eq!(operation_of("0##*/"), Some(trim));
    }

    #[test]
    fn a_quoted_slash_does_not_end_a_pattern() {
        let replace = Operation::Replace(Reach::All, r#"\/"/""#.into(), "a/b".into());
        assert_eq!(operation_of(r#"p//\/"/"/a/b"#), Some(replace));
    }

    #[test]
    fn nonsense_is_a_bad_substitution() {
        for text in ["", "a b", "a:", "a[1", "a.b"] {
            assert_eq!(operation_of(text), None, "{text}");
        }
    }
}
