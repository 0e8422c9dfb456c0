//! Builtins that read lines into variables.

use std::time::Duration;

use futures_lite::FutureExt;

use super::{MISUSED, flags, or_failed};
use crate::script::shell::{Flow, Shell, is_blank};
use crate::script::stream::Fd;
use crate::script::syntax::Flags;
use crate::script::syntax::parameter::Target;

/// The status of a `read` whose time is up: as if killed by SIGALRM.
const TIMED_OUT: u8 = 142;

/// A character of a line.
#[derive(Clone, Copy)]
struct Letter {
    c: char,
    /// A backslash keeps it from separating fields.
    is_escaped: bool,
}

fn text_of(letters: &[Letter]) -> String {
    letters.iter().map(|letter| letter.c).collect()
}

/// What `-u` names, or `None` after a complaint.
fn descriptor(shell: &Shell, flags: &Flags<'_>) -> Option<Fd> {
    let number = flags.value('u').unwrap_or("0");
    let fd = shell.device(&format!("/dev/fd/{number}"));
    if fd.is_none() {
        shell.complain(&format!("{number}: invalid file descriptor"));
    }
    fd
}

fn delimiter(flags: &Flags<'_>) -> char {
    let text = flags.value('d').unwrap_or("\n");
    text.chars().next().unwrap_or('\0')
}

pub async fn read(shell: &mut Shell, args: &[String]) -> Flow {
    let Some(flags) = flags(shell, "read", args, "e r s a= d= p= t= u=") else {
        return Ok(MISUSED);
    };
    let Some(fd) = descriptor(shell, &flags) else {
        return Ok(1);
    };
    let patience = flags.value('t').map(|text| {
        let seconds = text.parse().ok().filter(|seconds| *seconds > 0.0);
        let patience = seconds.and_then(|seconds| Duration::try_from_secs_f64(seconds).ok());
        if patience.is_none() {
            shell.unsupported(&format!("`read -t {text}`"));
        }
        patience.unwrap_or_default()
    });
    let giving_up = async {
        match patience {
            Some(span) => shell.process.link.sleep(span).await,
            None => std::future::pending().await,
        }
        (Vec::new(), TIMED_OUT)
    };
    let (mut line, mut status) = read_line(shell, &fd, &flags).or(giving_up).await;
    if status != TIMED_OUT
        && let Some(other) = shell.other_line(fd.guess())
    {
        line.clear();
        push_letters(&mut line, other.trim_end_matches('\n'), &flags);
        status = 0;
    }
    or_failed(assign_fields(shell, &flags, &line).await.map(|()| status))
}

/// A line without its delimiter, and the status: 1 if the input ended first.
async fn read_line(shell: &Shell, fd: &Fd, flags: &Flags<'_>) -> (Vec<Letter>, u8) {
    let delimiter = delimiter(flags);
    let mut line = Vec::new();
    loop {
        let text = fd.read_until(Some(delimiter)).await;
        let before = text.strip_suffix(delimiter);
        let ends_in_escape = push_letters(&mut line, before.unwrap_or(&text), flags);
        if before.is_none() && ends_in_escape {
            shell.unsupported("`read` of input that ends in a backslash");
        }
        if before.is_none() || !ends_in_escape {
            return (line, before.is_none().into());
        }
        if delimiter != '\n' {
            line.push(Letter {
                c: delimiter,
                is_escaped: true,
            });
        }
    }
}

/// Says whether the text ends in a backslash that has yet to escape something.
fn push_letters(line: &mut Vec<Letter>, text: &str, flags: &Flags<'_>) -> bool {
    let is_raw = flags.has('r');
    let mut is_escaped = false;
    for c in text.chars() {
        if c == '\\' && !is_escaped && !is_raw {
            is_escaped = true;
            continue;
        }
        if c != '\0' && !(is_escaped && c == '\n') {
            line.push(Letter { c, is_escaped });
        }
        is_escaped = false;
    }
    is_escaped
}

async fn assign_fields(shell: &mut Shell, flags: &Flags<'_>, line: &[Letter]) -> Flow<()> {
    if let Some(name) = flags.value('a') {
        let fields = split(line, shell.separators(), usize::MAX);
        return shell.assign_list(name, fields);
    }
    if flags.operands.is_empty() {
        return shell.assign("REPLY", None, text_of(line));
    }
    let mut fields = split(line, shell.separators(), flags.operands.len()).into_iter();
    for word in &flags.operands {
        let Some(target) = Target::variable(word) else {
            return shell.abandon(&format!("read: `{word}': not a valid identifier"));
        };
        let key = shell.key_of(&target).await?;
        shell.assign(
            &target.name,
            key.as_deref(),
            fields.next().unwrap_or_default(),
        )?;
    }
    Ok(())
}

/// The last of `most` fields takes the rest of the line.
fn split(line: &[Letter], separators: &str, most: usize) -> Vec<String> {
    let separates = |letter: &Letter| !letter.is_escaped && separators.contains(letter.c);
    let is_space = |letter: &&Letter| separates(letter) && is_blank(letter.c);
    let after_spaces = |at: usize| at + line[at..].iter().take_while(is_space).count();
    let mut fields = Vec::new();
    let mut start = after_spaces(0);
    while start < line.len() {
        let length = line[start..].iter().position(separates);
        let mut end = length.map_or(line.len(), |length| start + length);
        let mut next = after_spaces(end);
        if line.get(next).is_some_and(separates) {
            next = after_spaces(next + 1);
        }
        if fields.len() + 1 == most && next < line.len() {
            next = line.len();
            // Here bash trims even blanks that are escaped.
            let is_trimmed = |letter: &&Letter| is_blank(letter.c) && separators.contains(letter.c);
            end = next - line[start..].iter().rev().take_while(is_trimmed).count();
        }
        fields.push(text_of(&line[start..end]));
        start = next;
    }
    fields
}

pub async fn mapfile(shell: &mut Shell, args: &[String]) -> Flow {
    let Some(flags) = flags(shell, "mapfile", args, "t d= u=") else {
        return Ok(MISUSED);
    };
    let Some(fd) = descriptor(shell, &flags) else {
        return Ok(1);
    };
    let delimiter = delimiter(&flags);
    let mut text = fd.read_until(None).await;
    if let Some(other) = shell.other_output(fd.guess()) {
        text = other.into();
    }
    let mut lines = Vec::new();
    for mut line in text.split_inclusive(delimiter) {
        if flags.has('t') {
            line = line.strip_suffix(delimiter).unwrap_or(line);
        }
        lines.push(line.split('\0').next().unwrap_or_default().to_owned());
    }
    let name = flags.operands.first().unwrap_or(&"MAPFILE");
    or_failed(shell.assign_list(name, lines).map(|()| 0))
}
