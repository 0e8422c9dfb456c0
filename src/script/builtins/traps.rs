//! `trap`.

use std::cell::RefCell;
use std::collections::BTreeSet;

use super::{MISUSED, flags};
use crate::base::Signal;
use crate::script::shell::{Flow, Shell, Trap};
use crate::script::syntax::escapes::single_quoted;

pub fn trap(shell: &mut Shell, args: &[String]) -> Flow {
    let Some(flags) = flags(shell, "trap", args, "p") else {
        return Ok(MISUSED);
    };
    let (action, names) = match flags.operands[..] {
        _ if flags.has('p') || flags.operands.is_empty() => return list(shell, &flags.operands),
        [first, ..] if first.parse::<u8>().is_ok() => (None, &flags.operands[..]),
        [_] => (None, &flags.operands[..]),
        ["-", ..] => (None, &flags.operands[1..]),
        _ => (Some(flags.operands[0]), &flags.operands[1..]),
    };
    // A function that the trap calls may be what reads `$BASH_COMMAND`.
    shell.keeps_command = true;
    let mut status = 0;
    for name in names {
        let upper = name.to_ascii_uppercase();
        if ["DEBUG", "RETURN", "CHLD", "SIGCHLD"].contains(&upper.as_str()) {
            if action.is_some() {
                shell.unsupported(&format!("a trap on {name}"));
            }
        } else if let Some(trap) = named(name) {
            set(shell, trap, action);
        } else {
            shell.complain(&format!("trap: {name}: invalid signal specification"));
            status = 1;
        }
    }
    Ok(status)
}

fn named(name: &str) -> Option<Trap> {
    match name.to_ascii_uppercase().as_str() {
        "EXIT" | "0" => Some(Trap::Exit),
        "ERR" => Some(Trap::Error),
        _ => Signal::parse(name).map(Trap::Signal),
    }
}

/// An empty action ignores the signal, and none restores its default.
fn set(shell: &mut Shell, trap: Trap, action: Option<&str>) {
    let command = action.filter(|action| !action.is_empty());
    match command {
        Some(command) => shell.traps.insert(trap, command.into()),
        None => shell.traps.remove(&trap),
    };
    match trap {
        Trap::Exit => shell.process.lingers.set(command.is_some()),
        Trap::Error => {}
        Trap::Signal(signal) => {
            let include = |set: &RefCell<BTreeSet<Signal>>, belongs: bool| {
                if belongs {
                    set.borrow_mut().insert(signal);
                } else {
                    set.borrow_mut().remove(&signal);
                }
            };
            include(&shell.process.caught, command.is_some());
            include(&shell.process.ignored, action == Some(""));
        }
    }
}

fn list(shell: &Shell, names: &[&str]) -> Flow {
    // A subshell lists the traps of its parent, and any shell the signals that it ignores.
    if shell.process.pid != shell.pid || !shell.process.ignored.borrow().is_empty() {
        shell.omit_output("trap");
        return Ok(0);
    }
    let mut traps: Vec<Trap> = names.iter().filter_map(|name| named(name)).collect();
    if names.is_empty() {
        traps.extend(shell.traps.keys());
    }
    for trap in traps {
        let name = match trap {
            Trap::Exit => "EXIT".into(),
            Trap::Error => "ERR".into(),
            Trap::Signal(signal) => match signal.name() {
                Some(name) => format!("SIG{name}"),
                None => signal.0.to_string(),
            },
        };
        if let Some(action) = shell.traps.get(&trap) {
            shell.print(&format!("trap -- {} {name}", single_quoted(action)));
        }
    }
    Ok(0)
}
