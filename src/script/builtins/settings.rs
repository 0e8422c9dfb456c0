//! Builtins that set the shell's options, arguments and limits.

use super::{MISUSED, flags};
use crate::script::shell::{Flow, Shell};

pub fn set(shell: &mut Shell, args: &[String]) -> Flow {
    if args.is_empty() {
        return report(shell, "set");
    }
    let rest = shell.take_options(args);
    if !rest.is_empty() || args.last().is_some_and(|last| last == "--") {
        shell.args = rest.into();
    }
    Ok(0)
}

pub fn shift(shell: &mut Shell, args: &[String]) -> Flow {
    let count = args.first().map_or(Some(1), |text| text.parse().ok());
    let Some(rest) = count.and_then(|count: usize| shell.args.get(count..)) else {
        return Ok(1);
    };
    shell.args = rest.into();
    Ok(0)
}

pub fn shopt(shell: &mut Shell, args: &[String]) -> Flow {
    let Some(flags) = flags(shell, "shopt", args, "o p q s u") else {
        return Ok(MISUSED);
    };
    if flags.operands.is_empty() {
        return report(shell, "shopt");
    }
    let mut status = 0;
    for name in &flags.operands {
        if let Some(letter) = flags.last_of("su") {
            shell.set_option(name, letter == 's');
            continue;
        }
        status |= u8::from(!shell.has_option(name));
        if !flags.has('q') {
            shell.omit_output("shopt");
        }
    }
    Ok(status)
}

/// A script ignores its aliases unless it asks for them.
pub fn alias(shell: &mut Shell, args: &[String]) -> Flow {
    if args.iter().any(|arg| arg.contains('=')) {
        shell.has_aliases = true;
        shell.check_aliases();
        return Ok(0);
    }
    if !shell.has_aliases {
        return Ok(u8::from(!args.is_empty()));
    }
    report(shell, "alias")
}

/// `ulimit` and `umask`. What they set changes nothing in a dry run, and what they show is the cluster's.
pub fn limit(shell: &mut Shell, builtin: &str, args: &[String]) -> Flow {
    if args.iter().all(|arg| arg.starts_with('-')) {
        return report(shell, builtin);
    }
    Ok(0)
}

/// For a builtin that does nothing but print what this shell does not know.
pub fn report(shell: &mut Shell, builtin: &str) -> Flow {
    shell.omit_output(builtin);
    Ok(0)
}
