//! The programs that the shell knows, and what stands in for those that it does not.

mod awk;
mod bc;
mod columns;
mod copy;
mod date;
mod files;
mod grep;
mod handover;
mod input;
mod launchers;
mod mpi;
mod numbers;
mod paths;
mod plain;
mod sed;
mod shebang;
mod slurm;
mod sort;
mod stand_in;
mod system;
mod transfer;

use std::pin::Pin;

use futures_lite::FutureExt;
pub use launchers::run_script;
pub use shebang::{Language, language};
use stand_in::Duty;
pub use stand_in::StandIn;

use super::assumptions::Assumed;
use super::builtins;
use super::files::absolute;
use super::programs::installed_name;
use super::shell::{Flow, Jump, Shell};
use super::syntax::Flags;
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
            "bash" | "sh" | "dash" => launchers::bash,
            "bc" => bc::bc,
            "cat" => copy::cat,
            "cut" => columns::cut,
            "egrep" => grep::egrep,
            "env" => launchers::env,
            "grep" => grep::grep,
            "head" => copy::head,
            "hydra_pmi_proxy" => mpi::proxy,
            "ksh" | "zsh" => launchers::kindred_shell,
            "mpiexec" | "mpiexec.hydra" | "mpirun" => mpi::mpirun,
            "nice" | "setsid" | "stdbuf" | "time" => launchers::wrapper,
            "nohup" => launchers::nohup,
            "paste" => columns::paste,
            "sed" => sed::sed,
            "sleep" => plain::sleep,
            "sort" => sort::sort,
            "ssh" => slurm::ssh,
            "sudo" => launchers::sudo,
            "tail" => copy::tail,
            "taskset" => launchers::taskset,
            "tee" => copy::tee,
            "timeout" => launchers::timeout,
            "tr" => columns::tr,
            "uniq" => sort::uniq,
            "wc" => columns::wc,
            "xargs" => launchers::xargs,
            "yes" => copy::yes,
        }
        instant {
            "basename" => paths::basename,
            "chmod" => files::chmod,
            "cp" => transfer::cp,
            "date" => date::date,
            "dirname" => paths::dirname,
            "expr" => numbers::expr,
            "hostname" => system::hostname,
            "id" => system::id,
            "ln" => transfer::ln,
            "ls" => files::ls,
            "mkdir" => files::mkdir,
            "mktemp" => files::mktemp,
            "mv" => transfer::mv,
            "nproc" => system::nproc,
            "printenv" => system::printenv,
            "readlink" => paths::readlink,
            "realpath" => paths::realpath,
            "rm" => files::rm,
            "rmdir" => files::rmdir,
            "seq" => numbers::seq,
            "sync" => |_, _| Ok(0),
            "touch" => files::touch,
            "whoami" => |shell, _| system::id(shell, &["-un".into()]),
        }
    }
}

/// The status of these depends on what they read.
const SEARCHERS: [&str; 6] = ["awk", "egrep", "fgrep", "gawk", "grep", "mawk"];

/// The shell's status for a command that it cannot find.
const NOT_FOUND: u8 = 127;

pub fn is_emulated(program: &str) -> bool {
    let name = installed_name(program);
    commands::is_command(name) || builtins::is_program(name) || find(name).is_some()
}

pub fn is_known(world: &World, program: &str) -> bool {
    is_emulated(program) || world.programs.described(program).is_some()
}

/// Where a program is looked for.
struct Search<'a> {
    cwd: &'a str,
    path: Option<&'a str>,
    /// `srun` also looks in its own folder.
    under_srun: bool,
}

impl<'a> Search<'a> {
    fn of(shell: &'a Shell) -> Self {
        Self {
            cwd: &shell.cwd,
            path: shell.vars.text("PATH"),
            under_srun: shell.under_srun,
        }
    }

    fn candidates(&self, program: &str) -> Vec<String> {
        let mut folders = Vec::new();
        if let Some(path) = self.path
            && !program.contains('/')
        {
            folders.extend(path.split(':'));
        }
        if self.under_srun || program.contains('/') {
            folders.push(".");
        }
        let in_folder = |folder| absolute(&absolute(self.cwd, folder), program);
        folders.into_iter().map(in_folder).collect()
    }

    /// The path and text of the shell script that a program is, if it is one.
    fn script(&self, world: &World, program: &str) -> Option<(String, String)> {
        self.candidates(program).into_iter().find_map(|path| {
            let buffer = world.files.open(&path)?;
            let text = buffer.text.borrow();
            let is_script =
                buffer.guess.borrow().is_none() && !matches!(language(&text), Language::Other(_));
            is_script.then(|| (path, text.clone()))
        })
    }
}

/// Runs a program in this process.
pub async fn run(shell: &mut Shell, argv: &[String]) -> Flow {
    let Some((program, args)) = argv.split_first() else {
        return Ok(0);
    };
    let name = installed_name(program);
    if shell.world.programs.described(program).is_some() {
        return Ok(stand_in::run(shell, program, args).boxed_local().await);
    }
    if commands::is_command(name) {
        return Ok(slurm::command(shell, name, args.to_vec())
            .boxed_local()
            .await);
    }
    if let Some(builtin) = builtins::find(name)
        && builtins::is_program(name)
    {
        return builtin(shell, args).await;
    }
    if let Some(tool) = find(name) {
        return match tool(shell, args).await {
            Ok(status) if SEARCHERS.contains(&name) => Ok(status_of_search(shell, status)),
            Ok(status) => Ok(status),
            Err(Halt::Jump(jump)) => Err(jump),
            Err(Halt::Unknown(what)) => Ok(inexact(shell, name, args, &what).boxed_local().await),
        };
    }
    if let Some((path, text)) = Search::of(shell).script(&shell.world, program) {
        shell.name = program.as_str().into();
        return run_script(shell, Some(&path), &text, args)
            .boxed_local()
            .await;
    }
    if program == "why" {
        return Ok(slurm::why(shell, args));
    }
    // An empty variable that was to name the program leaves one of these.
    if program.is_empty() || program.starts_with('-') {
        shell.complain(&format!("{program}: command not found"));
        return Ok(NOT_FOUND);
    }
    if program.contains('/') && shell.world.files.is_removed(&shell.path(program)) {
        shell.complain(&format!("{program}: No such file or directory"));
        return Ok(NOT_FOUND);
    }
    Ok(stand_in::run(shell, program, args).boxed_local().await)
}

/// A search of text that is unknown might have gone the other way.
fn status_of_search(shell: &Shell, status: u8) -> u8 {
    let Some(source) = &shell.guess else {
        return status;
    };
    let kind = if shell.world.files.is_unseen(source) {
        Assumed::EmptyFile
    } else {
        Assumed::Output
    };
    if shell.is_overturned(kind, source) {
        u8::from(status == 0)
    } else {
        status
    }
}

/// Stands in for a tool that was asked for something which is not emulated.
async fn inexact(shell: &mut Shell, name: &str, args: &[String], what: &str) -> u8 {
    shell.world.doubt_alone(
        &shell.process.link,
        &shell.source.place,
        &format!("`{name}` is not emulated with {what}"),
        &format!(
            "do without that, or have every `{name}` stand as a program that succeeds, with --program {name}=0s"
        ),
    );
    // An edit in place leaves the files with a content that is unknown.
    if args
        .iter()
        .any(|arg| arg.starts_with("-i") || arg.starts_with("--in-place"))
    {
        for arg in args {
            if let Some(buffer) = shell.world.files.open(&shell.path(arg)) {
                buffer.guess.replace(Some(name.into()));
            }
        }
    }
    stand_in::act(shell, name, args, Duty::Tool).await
}

fn print_all<T: AsRef<str>>(shell: &Shell, lines: impl IntoIterator<Item = T>) {
    shell.write(
        &lines
            .into_iter()
            .fold(String::new(), |text, line| text + line.as_ref() + "\n"),
    );
}
