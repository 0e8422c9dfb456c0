//! The commands that act on the shell that calls them.

mod declare;
mod flow;
mod input;
mod jobs;
mod output;

use futures_lite::FutureExt;
pub use output::{format_number, format_once, unescape};

use super::shell::{Running, Shell};

type Builtin = for<'a> fn(&'a mut Shell, &'a [String]) -> Running<'a>;

/// A builtin that may wait.
macro_rules! waits {
    ($function:path) => {
        |shell, args| $function(shell, args).boxed_local()
    };
}

/// One that does not.
macro_rules! at_once {
    ($function:expr) => {
        |shell, args| {
            let function: fn(&mut Shell, &[String]) -> super::shell::Flow = $function;
            std::future::ready(function(shell, args)).boxed_local()
        }
    };
}

pub fn find(name: &str) -> Option<Builtin> {
    Some(match name {
        ":" | "true" => at_once!(|_, _| Ok(0)),
        "false" => at_once!(|_, _| Ok(1)),
        // These change nothing that a dry run shows.
        "alias" | "hash" | "ulimit" | "umask" | "unalias" => at_once!(|_, _| Ok(0)),
        "[" => at_once!(flow::bracket),
        "test" => at_once!(|shell, args| Ok(shell.test("test", args))),
        "." | "source" => waits!(flow::source),
        "break" => at_once!(|shell, args| flow::leave_loop(shell, args, true)),
        "continue" => at_once!(|shell, args| flow::leave_loop(shell, args, false)),
        "builtin" | "command" => waits!(flow::command),
        "cd" => at_once!(flow::cd),
        "pushd" => at_once!(flow::pushd),
        "popd" => at_once!(flow::popd),
        "pwd" => at_once!(flow::pwd),
        "eval" => waits!(flow::eval),
        "exec" => waits!(flow::exec),
        "exit" => at_once!(flow::exit),
        "return" => at_once!(flow::leave_function),
        "type" | "which" => at_once!(flow::locate),
        "declare" | "typeset" => waits!(declare::declare),
        "export" => waits!(declare::export),
        "local" => waits!(declare::local),
        "readonly" => waits!(declare::readonly),
        "unset" => waits!(declare::unset),
        "let" => at_once!(declare::let_),
        "set" => at_once!(declare::set),
        "shift" => at_once!(declare::shift),
        "shopt" => at_once!(declare::shopt),
        "getopts" => at_once!(input::getopts),
        "mapfile" | "readarray" => waits!(input::mapfile),
        "read" => waits!(input::read),
        "disown" => at_once!(jobs::disown),
        "jobs" => at_once!(jobs::jobs),
        "kill" => at_once!(jobs::kill),
        "trap" => at_once!(jobs::trap),
        "wait" => waits!(jobs::wait),
        "echo" => at_once!(output::echo),
        "printf" => at_once!(output::printf),
        _ => return None,
    })
}

/// Whether there is also a program of that name.
pub fn is_program(name: &str) -> bool {
    [
        "[", "echo", "false", "kill", "printf", "pwd", "test", "true", "which",
    ]
    .contains(&name)
}
