//! Builtins that change where the shell is in its text.

use super::{MISUSED, flags, without_dashes};
use crate::script::assumptions::Assumed;
use crate::script::shell::{Flow, Jump, Shell};

/// The status that the argument of `exit` or `return` names, if there is one.
fn status(shell: &Shell, builtin: &str, args: &[String]) -> Option<u8> {
    let args = without_dashes(args);
    let text = args.first()?;
    if args.len() > 1 {
        shell.unsupported(&format!("`{builtin}` with several arguments"));
    }
    Some(match text.trim().parse::<i64>() {
        Ok(status) => status as u8,
        Err(_) => {
            shell.complain(&format!("{builtin}: {text}: numeric argument required"));
            MISUSED
        }
    })
}

pub fn exit(shell: &mut Shell, args: &[String]) -> Flow {
    let status = status(shell, "exit", args).or(shell.exiting_with);
    Err(Jump::Exit(status.unwrap_or(shell.status)))
}

pub fn leave_function(shell: &mut Shell, args: &[String]) -> Flow {
    if !shell.may_return() {
        shell.complain("return: can only `return' from a function or sourced script");
        return Ok(MISUSED);
    }
    Err(Jump::Return(
        status(shell, "return", args).unwrap_or(shell.status),
    ))
}

/// `break` and `continue`.
pub fn leave_loop(shell: &mut Shell, args: &[String], jump: fn(u32) -> Jump) -> Flow {
    if shell.loops == 0 {
        shell.complain("break: only meaningful in a `for', `while', or `until' loop");
        return Ok(0);
    }
    let levels = match args {
        [] => Some(1),
        [text] => text.parse().ok().filter(|levels| *levels > 0),
        _ => None,
    };
    if levels.is_none() {
        shell.unsupported("leaving a loop with this argument");
    }
    Err(jump(levels.unwrap_or(1).min(shell.loops)))
}

pub async fn eval(shell: &mut Shell, args: &[String]) -> Flow {
    shell.evaluate(&without_dashes(args).join(" ")).await
}

pub async fn exec(shell: &mut Shell, args: &[String]) -> Flow {
    let Some(flags) = flags(shell, "exec", args, "") else {
        return Ok(MISUSED);
    };
    match &flags.command(0)[..] {
        [] => Ok(0),
        command => shell.exec(command).await,
    }
}

pub async fn source(shell: &mut Shell, args: &[String]) -> Flow {
    let Some((name, args)) = without_dashes(args).split_first() else {
        shell.complain("source: filename argument required");
        return Ok(MISUSED);
    };
    let path = &in_path(shell, name).unwrap_or_else(|| name.clone());
    if shell.is_unknown(path) {
        shell.assume(Assumed::Sourced, path);
        return Ok(0);
    }
    let fd = match shell.open_for_reading(path) {
        Ok(fd) => fd,
        Err(message) => {
            shell.complain(&message);
            return Ok(1);
        }
    };
    let mut text = fd.read_until(None).await;
    if let Some(other) = shell.other_output(fd.guess()) {
        text = other.into();
    }
    if args.is_empty() {
        return shell.run_sourced(path, &text).await;
    }
    let outer = std::mem::replace(&mut shell.args, args.into());
    let flow = shell.run_sourced(path, &text).await;
    if *shell.args != *args {
        shell.unsupported("changing the arguments that `source` was given");
    }
    shell.args = outer;
    flow
}

/// `source` looks for a bare name in PATH before it looks in the current folder.
fn in_path(shell: &Shell, name: &str) -> Option<String> {
    if name.contains('/') {
        return None;
    }
    let folders = shell.vars.text("PATH")?.split(':');
    folders
        .filter(|folder| !folder.is_empty())
        .map(|folder| format!("{folder}/{name}"))
        .find(|path| shell.world.files.open(&shell.path(path)).is_some())
}
