//! Backslash escapes, and the quoting that keeps a word from being read as anything else.

/// Each reader of escapes knows a slightly different set.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Escapes {
    /// `echo -e`.
    Echo,
    /// An argument of `printf %b`.
    Argument,
    /// The format of `printf`.
    Format,
    /// `$'...'`.
    AnsiC,
    /// `tr` and `awk`.
    Tool,
}

#[derive(Default)]
pub struct Unescaped {
    pub bytes: Vec<u8>,
    /// It had a `\c`, after which nothing more is printed.
    pub is_cut_off: bool,
}

const CONTROLS: [(char, u8); 7] = [
    ('a', 0x07),
    ('b', 0x08),
    ('t', b'\t'),
    ('n', b'\n'),
    ('v', 0x0b),
    ('f', 0x0c),
    ('r', b'\r'),
];
const ESCAPE: u8 = 0x1b;

pub fn unescape(mut text: &str, escapes: Escapes) -> Unescaped {
    let mut plain = Unescaped::default();
    while let Some((before, after)) = text.split_once('\\') {
        plain.bytes.extend(before.bytes());
        if after.starts_with('c') && matches!(escapes, Escapes::Echo | Escapes::Argument) {
            plain.is_cut_off = true;
            return plain;
        }
        text = push_escape(after, escapes, &mut plain.bytes);
    }
    plain.bytes.extend(text.bytes());
    // The shell's words are C strings.
    if escapes == Escapes::AnsiC
        && let Some(end) = plain.bytes.iter().position(|byte| *byte == 0)
    {
        plain.bytes.truncate(end);
    }
    plain
}

/// Reads the escape whose backslash comes just before `text`, and gives the text after it.
pub fn push_escape<'a>(text: &'a str, escapes: Escapes, bytes: &mut Vec<u8>) -> &'a str {
    let mut chars = text.chars();
    let Some(letter) = chars.next() else {
        bytes.push(b'\\');
        return text;
    };
    let rest = chars.as_str();
    let is_printed = matches!(escapes, Escapes::Echo | Escapes::Argument);
    let has_hex = rest.starts_with(|c: char| c.is_ascii_hexdigit());
    let control = CONTROLS.iter().find(|(known, _)| *known == letter);
    let (code, rest) = match (letter, control) {
        (_, Some((_, control))) => (u32::from(*control), rest),
        ('\\', _) => (letter.into(), rest),
        ('0', _) if is_printed => digits(rest, 8, 3),
        ('0'..='7', _) if escapes != Escapes::Echo => digits(text, 8, 3),
        _ if escapes == Escapes::Tool => return text,
        ('\'' | '"' | '?', _) if !is_printed => (letter.into(), rest),
        ('e' | 'E', _) => (ESCAPE.into(), rest),
        ('x', _) if has_hex => digits(rest, 16, 2),
        ('c', _) if escapes == Escapes::AnsiC && rest.starts_with(|c: char| c.is_ascii()) => {
            (u32::from(rest.as_bytes()[0] & 0x1f), &rest[1..])
        }
        ('u' | 'U', _) if has_hex => {
            let (code, rest) = digits(rest, 16, if letter == 'u' { 4 } else { 8 });
            match char::from_u32(code) {
                Some(c) => bytes.extend(c.to_string().bytes()),
                None => bytes.push(u8::MAX),
            }
            return rest;
        }
        _ => (u32::from(b'\\'), text),
    };
    bytes.push(code as u8);
    rest
}

/// The number in up to `most` leading digits, and the text after them.
fn digits(text: &str, radix: u32, most: usize) -> (u32, &str) {
    let leading = text.chars().take(most).take_while(|c| c.is_digit(radix));
    let (number, rest) = text.split_at(leading.count());
    (u32::from_str_radix(number, radix).unwrap_or(0), rest)
}

/// A word as the shell would read it back.
pub fn quote(word: &str) -> String {
    let is_plain = |c: char| c.is_alphanumeric() || "%+,-./:=@_".contains(c);
    if !word.is_empty() && word.chars().all(is_plain) {
        return word.to_owned();
    }
    single_quoted(word)
}

pub fn single_quoted(word: &str) -> String {
    match word {
        "'" => "\\'".into(),
        _ => format!("'{}'", word.replace('\'', "'\\''")),
    }
}

/// `$'...'`, which is how bash quotes a word that has a control character, and no other.
pub fn ansi_c_quoted(word: &str) -> Option<String> {
    if !word.contains(|c: char| c.is_ascii_control()) {
        return None;
    }
    let mut quoted = String::from("$'");
    for c in word.chars() {
        match CONTROLS.iter().find(|(_, code)| char::from(*code) == c) {
            Some((letter, _)) => quoted.extend(['\\', *letter]),
            None if c == char::from(ESCAPE) => quoted += "\\E",
            None if c.is_ascii_control() => quoted += &format!("\\{:03o}", u32::from(c)),
            None if c == '\\' || c == '\'' => quoted.extend(['\\', c]),
            None => quoted.push(c),
        }
    }
    Some(quoted + "'")
}

/// `text` with a backslash before each character that `is_special`.
pub fn backslashed(text: &str, is_special: impl Fn(char) -> bool) -> String {
    let mut escaped = String::with_capacity(text.len());
    for c in text.chars() {
        if is_special(c) {
            escaped.push('\\');
        }
        escaped.push(c);
    }
    escaped
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn octal_escapes_differ_between_readers() {
        let read = |escapes| unescape(r"\101\0101", escapes).bytes;
        assert_eq!(read(Escapes::Echo), br"\101A");
        assert_eq!(read(Escapes::Argument), b"AA");
        assert_eq!(read(Escapes::Format), b"A\x081");
    }
}
