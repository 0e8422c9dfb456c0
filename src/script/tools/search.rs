//! `grep`, and the simple part of `sed`.

use std::rc::Rc;

use regex_lite::Regex;

use super::{Flags, Halt, Ran, inputs, print_all, read_all};
use crate::script::shell::Shell;

/// A basic or extended POSIX expression in the syntax of the regex crate.
fn translate(pattern: &str, extended: bool) -> String {
    let (mut chars, mut regex) = (pattern.chars().peekable(), String::new());
    while let Some(c) = chars.next() {
        match c {
            '\\' => match chars.next().unwrap_or('\\') {
                '<' | '>' => regex += "\\b",
                c if !extended && "(){}|+?".contains(c) => regex.push(c),
                c if c.is_ascii_alphanumeric() => regex.extend(['\\', c]),
                c => regex += &regex_lite::escape(&c.to_string()),
            },
            '[' => {
                regex.extend(['['].into_iter().chain(chars.next_if_eq(&'^')));
                regex += if chars.next_if_eq(&']').is_some() {
                    "\\]"
                } else {
                    ""
                };
                while let Some(c) = chars.next() {
                    match c {
                        '[' if chars.peek() == Some(&':') => {
                            regex += &format!(
                                "[{}]",
                                chars.by_ref().take_while(|c| *c != ']').collect::<String>()
                            );
                        }
                        '\\' if chars.peek().is_some_and(|c| "nt".contains(*c)) => regex.push(c),
                        '[' | '\\' | '&' | '~' => regex.extend(['\\', c]),
                        _ => regex.push(c),
                    }
                    if c == ']' {
                        break;
                    }
                }
            }
            '(' | ')' | '{' | '}' | '|' | '+' | '?' if !extended => regex.extend(['\\', c]),
            '*' if regex.is_empty() => regex += "\\*",
            _ => regex.push(c),
        }
    }
    regex
}

fn compile(shell: &Shell, regex: &str) -> Result<Rc<Regex>, Halt> {
    Ok(shell
        .world
        .regex(regex)
        .ok_or_else(|| format!("the expression `{regex:.60}`"))?)
}

pub fn extended_regex(shell: &Shell, pattern: &str) -> Result<Rc<Regex>, Halt> {
    compile(shell, &translate(pattern, true))
}

pub async fn egrep(shell: &mut Shell, args: &[String]) -> Ran {
    grep(shell, &[&["-E".to_owned()], args].concat()).await
}

pub async fn grep(shell: &mut Shell, args: &[String]) -> Ran {
    let mut flags = Flags::parse(
        args,
        "a c/count E F h i/ignore-case n o P q/quiet s v/invert-match w x e= m=",
    )?;
    let mut patterns: Vec<&str> = flags.values('e').collect();
    patterns.extend(
        (patterns.is_empty() && !flags.operands.is_empty()).then(|| flags.operands.remove(0)),
    );
    let one = |pattern: &str| match (flags.has('F'), flags.has('P')) {
        (true, _) => regex_lite::escape(pattern),
        (_, true) => pattern.to_owned(),
        _ => translate(pattern, flags.has('E')),
    };
    let any = itertools::join(
        patterns
            .iter()
            .flat_map(|pattern| pattern.split('\n'))
            .map(one),
        "|",
    );
    let (start, end) = if flags.has('x') {
        ("^", "$")
    } else if flags.has('w') {
        ("\\b", "\\b")
    } else {
        ("", "")
    };
    let regex = compile(
        shell,
        &format!(
            "{}{start}(?:{any}){end}",
            if flags.has('i') { "(?i)" } else { "" }
        ),
    )?;
    let (most, (fds, has_failed)) = (
        flags.number('m')?.unwrap_or(usize::MAX),
        inputs(shell, "grep", &flags.operands),
    );
    let mut has_found = false;
    for (index, fd) in fds.iter().enumerate() {
        let is_named = fds.len() > 1 && !flags.has('h') && !has_failed;
        let name = if is_named {
            format!("{}:", flags.operands[index])
        } else {
            String::new()
        };
        let (mut number, mut count) = (0, 0);
        while let Some(line) = if count < most {
            shell.read_line(fd).await
        } else {
            None
        } {
            number += 1;
            if regex.is_match(&line) == flags.has('v') {
                continue;
            }
            if flags.has('q') {
                return Ok(0);
            }
            count += 1;
            let prefix = if flags.has('n') {
                format!("{name}{number}:")
            } else {
                name.clone()
            };
            let parts = regex
                .find_iter(&line)
                .map(|found| found.as_str())
                .filter(|found| !found.is_empty());
            let shown = if flags.has('o') {
                parts.collect()
            } else {
                vec![line.as_str()]
            };
            print_all(
                shell,
                shown
                    .iter()
                    .filter(|_| !flags.has('c'))
                    .map(|text| format!("{prefix}{text}")),
            );
        }
        print_all(shell, flags.has('c').then(|| format!("{name}{count}")));
        has_found |= count > 0;
    }
    Ok(if has_failed { 2 } else { (!has_found).into() })
}

enum Address {
    Line(usize),
    Last,
    Matching(Rc<Regex>),
}

enum Action {
    Print,
    Delete,
    Quit,
    Substitute {
        regex: Rc<Regex>,
        replacement: String,
        most: usize,
        prints: bool,
    },
}

struct Edit {
    first: Option<Address>,
    last: Option<Address>,
    is_negated: bool,
    action: Action,
    is_within: bool,
}

/// The text up to a delimiter that is not escaped, which is taken off `rest`.
pub fn delimited(rest: &mut &str, delimiter: char) -> Option<String> {
    let (mut chars, mut text) = (rest.chars(), String::new());
    loop {
        match chars.next()? {
            c if c == delimiter => break,
            '\\' => text.extend(['\\', chars.next()?]),
            c => text.push(c),
        }
    }
    *rest = chars.as_str();
    Some(text)
}

struct Script<'a> {
    shell: &'a Shell,
    rest: &'a str,
    extended: bool,
}

impl Script<'_> {
    fn take(&mut self, wanted: impl Fn(char) -> bool) -> Option<char> {
        let c = self.rest.chars().next().filter(|c| wanted(*c))?;
        self.rest = &self.rest[c.len_utf8()..];
        Some(c)
    }

    fn address(&mut self) -> Option<Address> {
        if self.take(|c| c == '/').is_some() {
            let pattern = translate(&delimited(&mut self.rest, '/')?, self.extended);
            return self.shell.world.regex(&pattern).map(Address::Matching);
        }
        let digits: String = std::iter::from_fn(|| self.take(|c| c.is_ascii_digit())).collect();
        digits
            .parse()
            .ok()
            .map(Address::Line)
            .or_else(|| self.take(|c| c == '$').map(|_| Address::Last))
    }

    fn edit(&mut self) -> Option<Edit> {
        let first = self.address();
        let last = self.take(|c| c == ',').and_then(|_| self.address());
        self.rest = self.rest.trim_start();
        let is_negated = self.take(|c| c == '!').is_some();
        let action = match self.take(|_| true)? {
            'p' => Action::Print,
            'd' => Action::Delete,
            'q' => Action::Quit,
            's' => self.substitution()?,
            _ => return None,
        };
        Some(Edit {
            first,
            last,
            is_negated,
            action,
            is_within: false,
        })
    }

    fn substitution(&mut self) -> Option<Action> {
        let delimiter = self.take(|_| true)?;
        let (pattern, typed) = (
            delimited(&mut self.rest, delimiter)?,
            delimited(&mut self.rest, delimiter)?,
        );
        let options: String = std::iter::from_fn(|| self.take(|c| "gpiI".contains(c))).collect();
        let (mut chars, mut replacement) = (typed.chars(), String::new());
        while let Some(c) = chars.next() {
            match (c, (c == '\\').then(|| chars.next()).flatten()) {
                ('&', _) => replacement += "${0}",
                (_, Some(digit @ '0'..='9')) => replacement += &format!("${{{digit}}}"),
                (_, Some('n')) => replacement.push('\n'),
                (_, Some('t')) => replacement.push('\t'),
                ('$', _) | (_, Some('$')) => replacement += "$$",
                (c, escaped) => replacement.push(escaped.unwrap_or(c)),
            }
        }
        let case = if options.contains(['i', 'I']) {
            "(?i)"
        } else {
            ""
        };
        let regex = self
            .shell
            .world
            .regex(&format!("{case}{}", translate(&pattern, self.extended)))?;
        Some(Action::Substitute {
            regex,
            replacement,
            most: (!options.contains('g')).into(),
            prints: options.contains('p'),
        })
    }
}

impl Edit {
    fn applies(&mut self, line: &str, number: usize, count: usize) -> bool {
        let is_at = |address: &Address| match address {
            Address::Line(wanted) => number == *wanted,
            Address::Last => number == count,
            Address::Matching(regex) => regex.is_match(line),
        };
        let applies = self.is_within || self.first.as_ref().is_none_or(is_at);
        let goes_on = |last: &Address| match last {
            Address::Line(last) => number < *last,
            last => !self.is_within || !is_at(last),
        };
        self.is_within = applies && self.last.as_ref().is_some_and(goes_on);
        applies != self.is_negated
    }
}

pub async fn sed(shell: &mut Shell, args: &[String]) -> Ran {
    let mut flags = Flags::parse(args, "E r i n/quiet u e/expression=")?;
    let mut text = itertools::join(flags.values('e'), "\n");
    text.extend((!flags.has('e') && !flags.operands.is_empty()).then(|| flags.operands.remove(0)));
    let (mut script, mut edits) = (
        Script {
            shell,
            rest: &text,
            extended: flags.has('E') || flags.has('r'),
        },
        Vec::new(),
    );
    while let Some(rest) =
        Some(script.rest.trim_start_matches([';', ' ', '\t', '\n'])).filter(|rest| !rest.is_empty())
    {
        script.rest = rest;
        edits.push(
            script
                .edit()
                .ok_or_else(|| format!("the script `{text:.60}`"))?,
        );
    }
    if flags.has('i') && flags.operands.len() != 1 {
        return Err("-i and several files".into());
    }
    let (input, status) = read_all(shell, "sed", &flags.operands).await;
    if flags.has('i') && status == 0 {
        shell
            .fds
            .insert(1, shell.open_for_writing(flags.operands[0], false)?);
    }
    let count = input.lines().count();
    for (number, line) in (1..).zip(input.lines()) {
        let (mut line, mut is_printed, mut quits) = (line.to_owned(), !flags.has('n'), false);
        for edit in &mut edits {
            match (edit.applies(&line, number, count), &edit.action) {
                (false, _) => {}
                (_, Action::Print) => shell.print(&line),
                (_, Action::Delete | Action::Quit) => {
                    quits = matches!(edit.action, Action::Quit);
                    is_printed &= quits;
                    break;
                }
                (
                    _,
                    Action::Substitute {
                        regex,
                        replacement,
                        most,
                        prints,
                    },
                ) if regex.is_match(&line) => {
                    shell.bounded(
                        regex
                            .find_iter(&line)
                            .count()
                            .saturating_mul(replacement.len())
                            + line.len(),
                    )?;
                    line = regex
                        .replacen(&line, *most, replacement.as_str())
                        .into_owned();
                    print_all(shell, prints.then_some(&line));
                }
                _ => {}
            }
        }
        print_all(shell, is_printed.then_some(&line));
        if quits {
            break;
        }
    }
    Ok(status * 2)
}
