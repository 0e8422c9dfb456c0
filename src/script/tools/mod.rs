//! The programs that the shell knows, and what stands in for those that it does not.

mod awk;
mod files;
mod flags;
mod launchers;
mod lines;
mod mpi;
mod plain;
mod search;
mod slurm;
mod system;

use std::pin::Pin;

pub use flags::Flags;
use futures_lite::FutureExt;
pub use launchers::{interpreter, run_script};
pub use plain::{Plain, plain};

use super::builtins;
use super::shell::{Flow, Jump, Shell};
use super::stream::Fd;
use super::world::World;
use crate::commands;

/// Why a tool has no status of its own.
pub enum Halt {
    Jump(Jump),
    /// It was asked for something that is not emulated.
    Unknown(String),
}

impl From<Jump> for Halt {
    fn from(jump: Jump) -> Self {
        Self::Jump(jump)
    }
}

impl<T: Into<String>> From<T> for Halt {
    fn from(what: T) -> Self {
        Self::Unknown(what.into())
    }
}

pub type Ran = Result<u8, Halt>;

type Tool = for<'a> fn(&'a mut Shell, &'a [String]) -> Pin<Box<dyn Future<Output = Ran> + 'a>>;

macro_rules! tools {
    ($name:expr; waiting { $($waits:pat => $waiting:path,)* } instant { $($names:pat => $instant:expr,)* }) => {
        Some(match $name {
            $($waits => |shell, args| $waiting(shell, args).boxed_local(),)*
            $($names => |shell, args| {
                let tool: fn(&mut Shell, &[String]) -> Ran = $instant;
                std::future::ready(tool(shell, args)).boxed_local()
            },)*
            _ => return None,
        })
    };
}

fn find(name: &str) -> Option<Tool> {
    tools! { name;
        waiting {
            "awk" | "gawk" | "mawk" => awk::awk,
            "bash" | "sh" | "dash" | "ksh" | "zsh" => launchers::bash,
            "bc" => awk::bc,
            "cat" => lines::cat,
            "cut" => lines::cut,
            "egrep" => search::egrep,
            "env" => launchers::env,
            "grep" => search::grep,
            "head" => lines::head,
            "hydra_pmi_proxy" => mpi::proxy,
            "mpiexec" | "mpiexec.hydra" | "mpirun" => mpi::mpirun,
            "nice" | "setsid" | "stdbuf" | "time" => launchers::wrapper,
            "nohup" => launchers::nohup,
            "paste" => lines::paste,
            "sed" => search::sed,
            "sleep" => plain::sleep,
            "sort" => lines::sort,
            "ssh" => slurm::ssh,
            "sudo" => launchers::sudo,
            "tail" => lines::tail,
            "taskset" => launchers::taskset,
            "tee" => lines::tee,
            "timeout" => launchers::timeout,
            "tr" => lines::tr,
            "uniq" => lines::uniq,
            "wc" => lines::wc,
            "xargs" => launchers::xargs,
            "yes" => lines::yes,
        }
        instant {
            "basename" => files::basename,
            "chmod" | "sync" => |_, _| Ok(0),
            "cp" | "ln" => |shell, args| files::copy(shell, args, false),
            "date" => system::date,
            "dirname" => files::dirname,
            "expr" => system::expr,
            "hostname" => system::hostname,
            "id" => system::id,
            "ls" => files::ls,
            "mkdir" => files::mkdir,
            "mktemp" => files::mktemp,
            "mv" => |shell, args| files::copy(shell, args, true),
            "nproc" => system::nproc,
            "printenv" => system::printenv,
            "readlink" | "realpath" => files::realpath,
            "rm" | "rmdir" => files::rm,
            "seq" => system::seq,
            "touch" => files::touch,
            "whoami" => |shell, _| system::id(shell, &["-un".into()]),
        }
    }
}

/// `/usr/bin/env` is `env`, but `./env` is not.
fn tool_name(program: &str) -> &str {
    program
        .rsplit_once("/bin/")
        .filter(|_| program.starts_with('/'))
        .map_or(program, |(_, name)| name)
}

fn is_emulated(program: &str) -> bool {
    let name = tool_name(program);
    commands::is_command(name) || builtins::is_program(name) || find(name).is_some()
}

pub fn is_known(world: &World, program: &str) -> bool {
    is_emulated(program) || world.programs.described(program).is_some()
}

/// The path and text of the script that a program is, if it is one. `srun` also looks in its own folder.
fn find_script(
    world: &World,
    cwd: &str,
    search: Option<&str>,
    under_srun: bool,
    program: &str,
) -> Option<(String, String)> {
    let here = (under_srun || program.contains('/')).then_some(".");
    let folders = search
        .filter(|_| !program.contains('/'))
        .into_iter()
        .flat_map(|search| search.split(':'));
    folders.chain(here).find_map(|folder| {
        let path = super::files::absolute(&super::files::absolute(cwd, folder), program);
        let buffer = world.files.open(&path)?;
        let text = buffer.text.borrow();
        (buffer.guess.borrow().is_none() && launchers::interpreter(&text).is_ok())
            .then(|| (path, text.clone()))
    })
}

/// Runs a program in this process.
pub async fn run(shell: &mut Shell, argv: &[String]) -> Flow {
    let Some((program, args)) = argv.split_first() else {
        return Ok(0);
    };
    let name = tool_name(program);
    if shell.world.programs.described(program).is_some() {
        return Ok(plain::stand_in(shell, program, &[]).await);
    }
    if commands::is_command(name) {
        return Ok(slurm::command(shell, name, args.to_vec())
            .boxed_local()
            .await);
    }
    if let Some(builtin) = builtins::find(name).filter(|_| builtins::is_program(name)) {
        return builtin(shell, args).await;
    }
    if let Some(tool) = find(name) {
        match tool(shell, args).await {
            Ok(status) => return Ok(status),
            Err(Halt::Jump(jump)) => return Err(jump),
            Err(Halt::Unknown(what)) => shell.warn(&format!(
                "`{name}` is not emulated with {what}, and counts as an unknown program"
            )),
        }
        // Even so, it is a small tool, and not the work of a step.
        shell.under_srun = false;
    } else if let Some((path, text)) = find_script(
        &shell.world,
        &shell.cwd,
        shell.vars.text("PATH"),
        shell.under_srun,
        program,
    ) {
        shell.name = program.as_str().into();
        return run_script(shell, Some(&path), &text, args)
            .boxed_local()
            .await;
    } else if program == "why" {
        return Ok(slurm::why(shell, args));
    }
    Ok(plain::stand_in(shell, program, args).await)
}

/// The files that a tool is to read, or else its standard input, and whether any could not be opened.
fn inputs(shell: &Shell, tool: &str, paths: &[&str]) -> (Vec<Fd>, bool) {
    let open = |path: &&str| {
        if shell.is_unknown(path) && *path != "-" {
            shell.warn(&format!(
                "`{path}` was not found here, and is assumed not to exist"
            ));
        }
        let fd = if *path == "-" {
            Ok(shell.fd(0))
        } else {
            shell.open_for_reading(path)
        };
        fd.inspect_err(|message| shell.error(&format!("{tool}: {message}")))
            .ok()
    };
    let paths = if paths.is_empty() { &["-"] } else { paths };
    let fds: Vec<Fd> = paths.iter().filter_map(open).collect();
    let has_failed = fds.len() < paths.len();
    (fds, has_failed)
}

/// All their text, and the status so far.
async fn read_all(shell: &mut Shell, tool: &str, paths: &[&str]) -> (String, u8) {
    let ((fds, has_failed), mut text) = (inputs(shell, tool, paths), String::new());
    for fd in fds {
        text += &shell.read(&fd, None).await;
    }
    (text, has_failed.into())
}

fn print_all<T: AsRef<str>>(shell: &Shell, lines: impl IntoIterator<Item = T>) {
    shell.write(
        &lines
            .into_iter()
            .fold(String::new(), |text, line| text + line.as_ref() + "\n"),
    );
}
