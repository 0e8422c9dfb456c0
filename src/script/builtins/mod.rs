//! The commands that act on the shell that calls them.

mod declare;
mod flow;
mod folders;
mod getopts;
mod input;
mod jobs;
mod lookup;
mod output;
mod settings;
mod test;
mod traps;

use futures_lite::FutureExt;

use super::shell::{Flow, Jump, Running, Shell};
use super::syntax::Flags;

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
            let function: fn(&mut Shell, &[String]) -> Flow = $function;
            std::future::ready(function(shell, args)).boxed_local()
        }
    };
}

/// One that bash has, and that is a doubt here.
macro_rules! lacking {
    ($name:literal) => {
        at_once!(|shell, _| {
            shell.unsupported(concat!("the builtin `", $name, "`"));
            Ok(0)
        })
    };
}

pub fn find(name: &str) -> Option<Builtin> {
    Some(match name {
        ":" | "true" => at_once!(|_, _| Ok(0)),
        "false" => at_once!(|_, _| Ok(1)),
        // These matter only at a terminal.
        "bind" | "complete" | "history" | "unalias" => at_once!(|_, _| Ok(0)),
        "[" => at_once!(test::bracket),
        "test" => at_once!(test::test),
        "." | "source" => waits!(flow::source),
        "break" => at_once!(|shell, args| flow::leave_loop(shell, args, Jump::Break)),
        "continue" => at_once!(|shell, args| flow::leave_loop(shell, args, Jump::Continue)),
        "eval" => waits!(flow::eval),
        "exec" => waits!(flow::exec),
        "exit" => at_once!(flow::exit),
        "return" => at_once!(flow::leave_function),
        "builtin" => waits!(lookup::builtin),
        "command" => waits!(lookup::command),
        "hash" => at_once!(lookup::hash),
        "type" => at_once!(lookup::type_),
        "which" => at_once!(lookup::which),
        "cd" => at_once!(folders::cd),
        "pushd" => at_once!(folders::pushd),
        "popd" => at_once!(folders::popd),
        "pwd" => at_once!(folders::pwd),
        "declare" | "typeset" => waits!(declare::declare),
        "export" => waits!(declare::export),
        "local" => waits!(declare::local),
        "readonly" => waits!(declare::readonly),
        "unset" => waits!(declare::unset),
        "let" => at_once!(declare::let_),
        "alias" => at_once!(settings::alias),
        "set" => at_once!(settings::set),
        "shift" => at_once!(settings::shift),
        "shopt" => at_once!(settings::shopt),
        "ulimit" => at_once!(|shell, args| settings::limit(shell, "ulimit", args)),
        "umask" => at_once!(|shell, args| settings::limit(shell, "umask", args)),
        "getopts" => at_once!(getopts::getopts),
        "mapfile" | "readarray" => waits!(input::mapfile),
        "read" => waits!(input::read),
        "disown" => at_once!(jobs::disown),
        "jobs" => at_once!(jobs::jobs),
        "kill" => at_once!(jobs::kill),
        "wait" => waits!(jobs::wait),
        "trap" => at_once!(traps::trap),
        "echo" => at_once!(output::echo),
        "printf" => waits!(output::printf),
        "caller" => at_once!(|shell, _| settings::report(shell, "caller")),
        "times" => at_once!(|shell, _| settings::report(shell, "times")),
        "bg" => lacking!("bg"),
        "compgen" => lacking!("compgen"),
        "dirs" => lacking!("dirs"),
        "enable" => lacking!("enable"),
        "fg" => lacking!("fg"),
        "logout" => lacking!("logout"),
        "suspend" => lacking!("suspend"),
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

/// The status of a builtin that was used wrongly.
const MISUSED: u8 = 2;

/// A builtin's options. Any that `spec` lacks is a doubt.
fn flags<'a>(
    shell: &Shell,
    builtin: &str,
    args: &'a [String],
    spec: &'static str,
) -> Option<Flags<'a>> {
    Flags::leading(args, spec)
        .inspect_err(|why| shell.unsupported(&format!("`{builtin}` with {why}")))
        .ok()
}

/// A failed assignment ends the line where it stands alone, but only fails a builtin.
fn or_failed(flow: Flow) -> Flow {
    match flow {
        Err(Jump::Abandon | Jump::Miscalculated) => Ok(1),
        flow => flow,
    }
}

fn without_dashes(args: &[String]) -> &[String] {
    match args {
        [dashes, rest @ ..] if dashes == "--" => rest,
        _ => args,
    }
}
