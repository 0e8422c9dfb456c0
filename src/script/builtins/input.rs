//! Builtins that read lines and arguments into variables.

use std::time::Duration;

use futures_lite::FutureExt;

use crate::script::shell::{Flow, Shell, Value};
use crate::script::stream::Fd;
use crate::script::tools::Flags;

fn flags<'a>(
    shell: &Shell,
    builtin: &str,
    args: &'a [String],
    spec: &'static str,
) -> Option<Flags<'a>> {
    Flags::leading(args, spec)
        .inspect_err(|why| shell.warn(&format!("`{builtin}` is not emulated here: {why}")))
        .ok()
}

fn source(shell: &Shell, flags: &Flags<'_>) -> (Fd, char) {
    let fd = shell.fd(flags
        .value('u')
        .and_then(|number| number.parse().ok())
        .unwrap_or(0));
    (
        fd,
        flags
            .value('d')
            .map_or('\n', |text| text.chars().next().unwrap_or('\0')),
    )
}

pub async fn read(shell: &mut Shell, args: &[String]) -> Flow {
    let Some(flags) = flags(shell, "read", args, "r s a= d= p= t= u=") else {
        return Ok(1);
    };
    let (fd, delimiter) = source(shell, &flags);
    let patience = flags
        .value('t')
        .and_then(|seconds| Duration::try_from_secs_f64(seconds.parse().ok()?).ok());
    let reading = async {
        let mut line = fd.read_until(Some(delimiter)).await;
        while !flags.has('r') && line.ends_with("\\\n") {
            line.truncate(line.len() - 2);
            line += &fd.read_until(Some(delimiter)).await;
        }
        Some(line)
    };
    let giving_up = async {
        match patience {
            Some(span) => shell.process.link.sleep(span).await,
            None => std::future::pending().await,
        }
        None
    };
    let Some(whole) = reading.or(giving_up).await else {
        return Ok(142);
    };
    shell.warn_of_output(fd.guess());
    let line = whole.strip_suffix(delimiter).unwrap_or(&whole);
    let line = if flags.has('r') {
        line.to_owned()
    } else {
        line.split("\\\\")
            .map(|part| part.replace('\\', ""))
            .collect::<Vec<_>>()
            .join("\\")
    };
    let separators = shell.separators().to_owned();
    if let Some(name) = flags.value('a') {
        shell.vars.edit(name).value = Value::list(split(&line, &separators, usize::MAX));
    } else if flags.operands.is_empty() {
        shell.assign("REPLY", None, line, false)?;
    } else {
        let mut fields = split(&line, &separators, flags.operands.len()).into_iter();
        for name in &flags.operands {
            shell.assign(name, None, fields.next().unwrap_or_default(), false)?;
        }
    }
    Ok(u8::from(!whole.ends_with(delimiter)))
}

/// The last of `most` fields takes the rest of the line.
fn split(line: &str, separators: &str, most: usize) -> Vec<String> {
    let is_blank = |c: char| c.is_whitespace() && separators.contains(c);
    let (mut fields, mut rest) = (Vec::new(), line.trim_matches(is_blank));
    while !rest.is_empty() {
        let end = rest
            .find(|c| separators.contains(c))
            .filter(|_| fields.len() + 1 < most)
            .unwrap_or(rest.len());
        fields.push(rest[..end].to_owned());
        rest = rest[end..].trim_start_matches(is_blank);
        rest = rest
            .strip_prefix(|c| separators.contains(c))
            .unwrap_or(rest)
            .trim_start_matches(is_blank);
    }
    fields
}

pub async fn mapfile(shell: &mut Shell, args: &[String]) -> Flow {
    let Some(flags) = flags(shell, "mapfile", args, "t d= u=") else {
        return Ok(1);
    };
    let (fd, delimiter) = source(shell, &flags);
    let text = fd.read_until(None).await;
    shell.warn_of_output(fd.guess());
    let lines = text.split_inclusive(delimiter).map(|line| {
        if flags.has('t') {
            line.trim_end_matches(delimiter)
        } else {
            line
        }
    });
    shell
        .vars
        .edit(flags.operands.first().unwrap_or(&"MAPFILE"))
        .value = Value::list(lines.map(str::to_owned));
    Ok(0)
}

pub fn getopts(shell: &mut Shell, args: &[String]) -> Flow {
    const WITHIN: &str = "OPTIND within";
    let [spec, name, given @ ..] = args else {
        return Ok(2);
    };
    let words = if given.is_empty() {
        shell.args.clone()
    } else {
        given.into()
    };
    let number = |name| {
        shell
            .vars
            .text(name)
            .and_then(|text| text.parse::<usize>().ok())
            .unwrap_or(1)
            .max(1)
    };
    let (mut index, within) = (number("OPTIND"), number(WITHIN));
    let word = words.get(index - 1).map_or("", String::as_str);
    let mut letters = word
        .get(within..)
        .filter(|_| word.starts_with('-') && word != "--")
        .unwrap_or_default()
        .chars();
    let Some(letter) = letters.next() else {
        shell
            .vars
            .set("OPTIND", (index + usize::from(word == "--")).to_string());
        shell.vars.set(name, "?".into());
        return Ok(1);
    };
    let (rest, takes_value) = (letters.as_str(), spec.contains(&format!("{letter}:")));
    let is_spent = takes_value || rest.is_empty();
    let value = if rest.is_empty() {
        words.get(index).map(String::as_str)
    } else {
        Some(rest)
    };
    index += usize::from(is_spent) + usize::from(takes_value && rest.is_empty() && value.is_some());
    let (found, argument, problem) = match value {
        _ if letter == ':' || !spec.contains(letter) => {
            ('?', letter.to_string(), Some("illegal option"))
        }
        None if takes_value => (
            if spec.starts_with(':') { ':' } else { '?' },
            letter.to_string(),
            Some("option requires an argument"),
        ),
        _ => (
            letter,
            value.filter(|_| takes_value).unwrap_or_default().to_owned(),
            None,
        ),
    };
    if let Some(problem) = problem.filter(|_| !spec.starts_with(':')) {
        shell.error(&format!("{}: {problem} -- {letter}", shell.name));
    }
    shell.vars.set(
        WITHIN,
        (if is_spent { 1 } else { word.len() - rest.len() }).to_string(),
    );
    shell.vars.set("OPTIND", index.to_string());
    shell.vars.set("OPTARG", argument);
    shell.vars.set(name, found.into());
    Ok(0)
}
