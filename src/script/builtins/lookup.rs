//! Builtins that find out what a name stands for. Every program is taken to exist.

use super::{MISUSED, find, flags};
use crate::script::is_known;
use crate::script::shell::{Flow, Shell, Then};

const KEYWORDS: [&str; 22] = [
    "!", "[[", "]]", "{", "}", "case", "coproc", "do", "done", "elif", "else", "esac", "fi", "for",
    "function", "if", "in", "select", "then", "time", "until", "while",
];

#[derive(Clone, Copy, PartialEq, Eq, strum::Display)]
#[strum(serialize_all = "lowercase")]
enum Meaning {
    Keyword,
    Function,
    Builtin,
    File,
}

fn meaning(shell: &Shell, name: &str) -> Meaning {
    if KEYWORDS.contains(&name) {
        Meaning::Keyword
    } else if shell.functions.contains_key(name) {
        Meaning::Function
    } else if find(name).is_some() && name != "which" {
        Meaning::Builtin
    } else {
        Meaning::File
    }
}

/// The path of a program. The status then rests on that program, unless it is known.
fn path_of(shell: &mut Shell, name: &str) -> Option<String> {
    let is_file = |path: &String| shell.world.files.open(&shell.path(path)).is_some();
    let found = if name.contains('/') {
        Some(name.to_owned()).filter(is_file)
    } else {
        let folders = shell.vars.text("PATH").unwrap_or_default().split(':');
        folders
            .map(|folder| format!("{folder}/{name}"))
            .find(is_file)
    };
    if found.is_some() || name.is_empty() {
        return found;
    }
    if !is_known(&shell.world, name) {
        shell.guess = Some(name.into());
    }
    Some(if name.contains('/') {
        name.to_owned()
    } else {
        format!("/usr/bin/{name}")
    })
}

/// Prints a line about each name, and fails if there is none for one.
fn describe(
    shell: &mut Shell,
    names: &[&str],
    line: impl Fn(&mut Shell, &str) -> Option<String>,
) -> Flow {
    let mut status = 0;
    for name in names {
        match line(shell, name) {
            Some(line) if line.is_empty() => {}
            Some(line) => shell.print(&line),
            None => status = 1,
        }
    }
    Ok(status)
}

fn sentence(shell: &mut Shell, name: &str) -> Option<String> {
    Some(match meaning(shell, name) {
        Meaning::File => format!("{name} is {}", path_of(shell, name)?),
        Meaning::Function => {
            shell.omit_output("type");
            format!("{name} is a function")
        }
        meaning => format!("{name} is a shell {meaning}"),
    })
}

pub async fn command(shell: &mut Shell, args: &[String]) -> Flow {
    let Some(flags) = flags(shell, "command", args, "p v V") else {
        return Ok(MISUSED);
    };
    match flags.last_of("vV") {
        _ if flags.operands.is_empty() => Ok(0),
        None => {
            shell
                .run_builtin_or_program(&flags.command(0), Then::GoOn)
                .await
        }
        Some('V') => describe(shell, &flags.operands, sentence),
        Some(_) => describe(shell, &flags.operands, |shell, name| {
            match meaning(shell, name) {
                Meaning::File => path_of(shell, name),
                _ => Some(name.to_owned()),
            }
        }),
    }
}

pub async fn builtin(shell: &mut Shell, args: &[String]) -> Flow {
    let Some((name, args)) = args.split_first() else {
        return Ok(0);
    };
    match find(name) {
        Some(builtin) => builtin(shell, args).await,
        None => {
            shell.complain(&format!("builtin: {name}: not a shell builtin"));
            Ok(1)
        }
    }
}

pub fn type_(shell: &mut Shell, args: &[String]) -> Flow {
    let Some(flags) = flags(shell, "type", args, "p P t") else {
        return Ok(MISUSED);
    };
    describe(shell, &flags.operands, |shell, name| {
        match (flags.last_of("pPt"), meaning(shell, name)) {
            (None, _) => sentence(shell, name),
            (Some('t'), Meaning::File) => path_of(shell, name).map(|_| Meaning::File.to_string()),
            (Some('t'), meaning) => Some(meaning.to_string()),
            (Some('P'), _) | (_, Meaning::File) => path_of(shell, name),
            _ => Some(String::new()),
        }
    })
}

pub fn which(shell: &mut Shell, args: &[String]) -> Flow {
    match flags(shell, "which", args, "a") {
        Some(flags) if !flags.operands.is_empty() => describe(shell, &flags.operands, path_of),
        _ => Ok(1),
    }
}

pub fn hash(shell: &mut Shell, args: &[String]) -> Flow {
    let Some(flags) = flags(shell, "hash", args, "r") else {
        return Ok(MISUSED);
    };
    describe(shell, &flags.operands, |shell, name| {
        path_of(shell, name).map(|_| String::new())
    })
}
