//! POSIX's regular expressions, with GNU's additions, in the syntax that `Regex` takes.
//!
//! There is no translation for a back-reference, nor for anything that POSIX leaves undefined.

use super::cursor::{eat, next_char, take_while};

const CLASSES: [&str; 12] = [
    "alnum", "alpha", "blank", "cntrl", "digit", "graph", "lower", "print", "punct", "space",
    "upper", "xdigit",
];

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Syntax {
    Basic,
    Extended,
}

/// Who reads the expression. They differ in what a backslash does, above all in brackets.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Reader {
    /// `grep` and `[[ =~ ]]`.
    Plain,
    Sed,
    Awk,
    Glob,
}

/// What was translated last.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Last {
    Start,
    Anchor,
    Atom,
    Repetition,
}

pub fn push_literal(source: &mut String, c: char) {
    if c.is_ascii() && !c.is_ascii_alphanumeric() {
        *source += &format!("\\x{:02x}", u32::from(c));
    } else {
        source.push(c);
    }
}

/// An expression that matches only `text`.
pub fn literal(text: &str) -> String {
    let mut source = String::new();
    for c in text.chars() {
        push_literal(&mut source, c);
    }
    source
}

pub fn translate(mut rest: &str, syntax: Syntax, reader: Reader) -> Option<String> {
    let is_basic = syntax == Syntax::Basic;
    let mut source = String::new();
    let mut last = Last::Start;
    // Where in `source` each open group starts, and where the last closed one did.
    let mut groups = Vec::new();
    let mut closed = 0;
    while let Some(mut c) = next_char(&mut rest) {
        let is_escaped = c == '\\';
        if is_escaped {
            c = next_char(&mut rest)?;
        }
        let is_operator = match c {
            '(' | ')' | '{' | '|' | '+' | '?' => is_escaped == is_basic,
            _ if is_escaped => false,
            '^' => !is_basic || last == Last::Start,
            '$' => {
                !is_basic || rest.is_empty() || rest.starts_with("\\)") || rest.starts_with("\\|")
            }
            '*' => !is_basic || !(last == Last::Start || source.ends_with(r"\A")),
            _ => c == '.' || c == '[',
        };
        let (text, next) = match c {
            _ if !is_operator && is_escaped => escape(c, reader)?,
            _ if !is_operator => (literal(&c.to_string()), Last::Atom),
            '.' => (".".into(), Last::Atom),
            '[' => (bracket(&mut rest, reader)?, Last::Atom),
            '^' => (r"\A".into(), Last::Anchor),
            '$' => (r"\z".into(), Last::Anchor),
            '|' => ("|".into(), Last::Start),
            '(' => {
                groups.push(source.len());
                ("(".into(), Last::Start)
            }
            ')' => {
                closed = groups.pop()?;
                (")".into(), Last::Atom)
            }
            _ if last != Last::Atom => return None,
            '{' => (interval(&mut rest, syntax)?, Last::Repetition),
            _ => (c.into(), Last::Repetition),
        };
        // glibc misjudges a word boundary inside a group that repeats.
        if next == Last::Repetition && source.ends_with(')') && source[closed..].contains(r"\b") {
            return None;
        }
        source += &text;
        last = next;
    }
    groups.is_empty().then_some(source)
}

fn escape(c: char, reader: Reader) -> Option<(String, Last)> {
    Some(match c {
        'w' | 'W' | 's' | 'S' => (format!("\\{c}"), Last::Atom),
        'n' | 't' | 'r' if reader != Reader::Plain => (format!("\\{c}"), Last::Atom),
        'b' if reader != Reader::Awk => (r"\b".into(), Last::Anchor),
        '<' => (r"\b{start}".into(), Last::Anchor),
        '>' => (r"\b{end}".into(), Last::Anchor),
        _ if c.is_ascii_alphanumeric() || c == '`' || c == '\'' => return None,
        _ => (literal(&c.to_string()), Last::Atom),
    })
}

/// What follows the `{` of a repetition.
fn interval(rest: &mut &str, syntax: Syntax) -> Option<String> {
    let counts = take_while(rest, |c| c.is_ascii_digit() || c == ',');
    let closer = if syntax == Syntax::Basic { "\\}" } else { "}" };
    let zero = if counts.starts_with(',') { "0" } else { "" };
    (!counts.is_empty() && eat(rest, closer)).then(|| format!("{{{zero}{counts}}}"))
}

/// What follows the `[` of a set of characters.
pub fn bracket(rest: &mut &str, reader: Reader) -> Option<String> {
    let mut source = String::from("[");
    if eat(rest, "^") || (reader == Reader::Glob && eat(rest, "!")) {
        source.push('^');
    }
    // GNU's tools refuse `[:space:]` as a slip for `[[:space:]]`.
    if reader != Reader::Glob && rest.starts_with(':') && rest.split(']').next()?.ends_with(':') {
        return None;
    }
    let empty = source.len();
    while source.len() == empty || !eat(rest, "]") {
        if eat(rest, "[:") {
            let name = take_while(rest, |c| c.is_ascii_lowercase());
            if !CLASSES.contains(&name) || !eat(rest, ":]") {
                return None;
            }
            source += &format!("[:{name}:]");
            continue;
        }
        let first = member(rest, reader)?;
        if rest.starts_with("-]") || !eat(rest, "-") {
            push_literal(&mut source, first);
            continue;
        }
        let last = member(rest, reader)?;
        if rest.starts_with('-') && !rest.starts_with("-]") {
            return None;
        }
        if first <= last {
            push_literal(&mut source, first);
            source.push('-');
            push_literal(&mut source, last);
        } else if reader == Reader::Glob {
            // Host lists such as `n[01-04]` have a falling range, which for bash has no members. A set
            // cannot be empty here, so it gets the one character that no word can hold.
            source += r"\x00";
        } else {
            return None;
        }
    }
    Some(source + "]")
}

fn member(rest: &mut &str, reader: Reader) -> Option<char> {
    let c = next_char(rest)?;
    if c == '[' && rest.starts_with(['.', '=', ':']) {
        return None;
    }
    match reader {
        _ if c != '\\' => Some(c),
        Reader::Plain => Some(c),
        Reader::Glob => next_char(rest),
        _ if eat(rest, "n") => Some('\n'),
        _ if eat(rest, "t") => Some('\t'),
        _ if eat(rest, "r") => Some('\r'),
        _ if rest.starts_with(|c: char| c.is_ascii_alphanumeric()) => None,
        Reader::Awk => next_char(rest),
        Reader::Sed => {
            eat(rest, "\\");
            Some(c)
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn basic_anchors_and_stars_are_literal_out_of_place() {
        let source = translate("*a^$b$", Syntax::Basic, Reader::Plain);
        assert_eq!(source.unwrap(), r"\x2aa\x5e\x24b\z");
    }

    #[test]
    fn what_the_engine_would_misread_has_no_translation() {
        for pattern in [r"(a)\1", "a+?", r"\d", "(?i)a", "[[=a=]]", "a{"] {
            let source = translate(pattern, Syntax::Extended, Reader::Plain);
            assert_eq!(source, None, "{pattern}");
        }
    }
}
