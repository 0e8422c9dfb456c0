//! `grep`.

use std::rc::Rc;

use super::input::{self, STANDARD, or_standard};
use super::{Flags, Halt, Ran};
use crate::script::shell::Shell;
use crate::script::stream::Fd;
use crate::script::syntax::posix::{self, Reader, Syntax};
use crate::script::syntax::regex::Regex;

const OPTIONS: &str = "a/text c/count E/extended-regexp F/fixed-strings H/with-filename h/no-filename \
    i/ignore-case l/files-with-matches n/line-number o/only-matching P/perl-regexp q/quiet s/no-messages \
    U/line-buffered K/color? v/invert-match w/word-regexp x/line-regexp e/regexp= m/max-count=";

/// The group that holds what follows Perl's `\K`, which is all that `-o` shows.
const KEPT: &str = "kept";

/// In Perl these mean something else than to the engine, which would accept them.
const MISREAD: [&str; 11] = [
    "++", "*+", "?+", "}+", r"\<", r"\>", r"\v", "&&", "~~", "--]", "(?U",
];

pub async fn egrep(shell: &mut Shell, args: &[String]) -> Ran {
    grep(shell, &[&["-E".to_owned()], args].concat()).await
}

fn perl_source(pattern: &str) -> Option<String> {
    if MISREAD.iter().any(|sign| pattern.contains(sign)) {
        return None;
    }
    match pattern.split_once(r"\K") {
        None => Some(pattern.to_owned()),
        Some((before, _)) if pattern.contains('|') || before.ends_with('\\') => None,
        Some((before, _)) if before.matches('(').count() != before.matches(')').count() => None,
        Some((before, after)) => Some(format!("{before}(?P<{KEPT}>{after})")),
    }
}

fn compile(shell: &Shell, flags: &Flags<'_>, patterns: &[&str]) -> Option<Rc<Regex>> {
    let translate = |pattern: &str| match flags.last_of("EFP") {
        _ if flags.has('i') && !pattern.is_ascii() => None,
        None => posix::translate(pattern, Syntax::Basic, Reader::Plain),
        Some('E') => posix::translate(pattern, Syntax::Extended, Reader::Plain),
        Some('F') => Some(posix::literal(pattern)),
        Some(_) => perl_source(pattern),
    };
    let each = patterns.iter().flat_map(|pattern| pattern.split('\n'));
    let any = each.map(translate).collect::<Option<Vec<_>>>()?.join("|");
    let case = if flags.has('i') { "i" } else { "" };
    let source = if flags.has('x') {
        format!(r"\A(?{case}:{any})\z")
    } else if flags.has('w') {
        format!(r"\b{{start-half}}(?{case}:{any})\b{{end-half}}")
    } else {
        format!("(?{case}:{any})")
    };
    if flags.has('P') {
        Regex::perl(&source).map(Rc::new)
    } else {
        shell.world.parser.regex(&source)
    }
}

pub async fn grep(shell: &mut Shell, args: &[String]) -> Ran {
    let mut flags = Flags::parse(args, OPTIONS)?;
    let mut patterns: Vec<&str> = flags.values('e').collect();
    if patterns.is_empty() {
        if flags.operands.is_empty() {
            shell.error("Usage: grep [OPTION]... PATTERNS [FILE]...");
            return Ok(2);
        }
        patterns.push(flags.operands.remove(0));
    }
    let has_one_syntax = "EFP".chars().filter(|letter| flags.has(*letter)).count() <= 1;
    let has_colour = flags.value('K') == Some("always");
    if !has_one_syntax
        || has_colour
        || flags.value('m') == Some("0")
        || (flags.has('v') && patterns == [""])
    {
        return Err("these options together".into());
    }
    let regex = compile(shell, &flags, &patterns)
        .ok_or_else(|| format!("the expression `{:.60}`", patterns.join("|")))?;
    let mut has_found = false;
    let mut has_failed = false;
    for path in or_standard(&flags.operands) {
        if shell.world.files.is_folder(&shell.path(path)) && flags.has('c') {
            return Err("a folder".into());
        }
        match input::try_open(shell, path) {
            Ok(fd) => has_found |= search(shell, &flags, &regex, path, &fd).await?,
            Err(message) => {
                has_failed = true;
                if !flags.has('s') {
                    shell.error(&format!("grep: {message}"));
                }
            }
        }
        if has_found && flags.has('q') {
            return Ok(0);
        }
    }
    Ok(if has_failed { 2 } else { (!has_found).into() })
}

/// Whether any line of one input is selected.
async fn search(
    shell: &mut Shell,
    flags: &Flags<'_>,
    regex: &Regex,
    path: &str,
    fd: &Fd,
) -> Result<bool, Halt> {
    let name = if path == STANDARD {
        "(standard input)"
    } else {
        path
    };
    let is_named = flags
        .last_of("hH")
        .map_or(flags.operands.len() > 1, |letter| letter == 'H');
    let label = if is_named {
        format!("{name}:")
    } else {
        String::new()
    };
    let most = match flags.number('m')? {
        _ if flags.has_any("lq") => 1,
        most => most.unwrap_or(usize::MAX),
    };
    let mut number = 0;
    let mut count = 0;
    while count < most
        && let Some(line) = shell.read_line(fd).await
    {
        number += 1;
        if line.contains(['\0', char::REPLACEMENT_CHARACTER]) && !flags.has('a') {
            return Err("a binary file".into());
        }
        if regex.is_match(&line)? == flags.has('v') {
            continue;
        }
        count += 1;
        if flags.has_any("clq") {
            continue;
        }
        let prefix = if flags.has('n') {
            format!("{label}{number}:")
        } else {
            label.clone()
        };
        if !flags.has('o') {
            shell.print(&format!("{prefix}{line}"));
            continue;
        }
        for found in regex.matches(&line, usize::MAX)? {
            let shown = found.name(KEPT).map_or(&found[0], |kept| kept.as_str());
            if !shown.is_empty() {
                shell.print(&format!("{prefix}{shown}"));
            }
        }
    }
    fd.lose_block();
    match "qlc".chars().find(|letter| flags.has(*letter)) {
        Some('l') if count > 0 => shell.print(name),
        Some('c') => shell.print(&format!("{label}{count}")),
        _ => {}
    }
    Ok(count > 0)
}
