//! Notices when a program that is not run would itself start steps or jobs.

use futures_lite::future::{poll_once, yield_now};

use super::Search;
use crate::base::Doubt;
use crate::script::programs::{last_part, wrapped};
use crate::script::shell::Shell;

/// The commands through which work reaches Slurm.
const LAUNCHERS: [&str; 6] = [
    "srun",
    "sbatch",
    "salloc",
    "mpirun",
    "mpiexec",
    "mpiexec.hydra",
];

/// Programs whose very purpose is to call one of those.
const OWN_LAUNCHERS: &str = "aprun charmrun disBatch horovodrun ibrun jsrun mpiexec_mpt mpiexec.mpich \
    mpiexec.openmpi mpirun.mpich mpirun.openmpi mpirun_rsh mpprun orterun oshrun prterun prun qsub \
    srun_ps";
/// Workflow tools, which submit jobs when an argument names Slurm.
const WORKFLOWS: &str = "cromwell nextflow snakemake toil";

/// How many lines of a program's input are searched, and how many turns its writer gets to start.
const INPUT_LINES: usize = 200;
const TURNS: usize = 200;

const REMEDY: &str = "start the steps from the shell, with a loop or xargs -P, or run the script for real with `dryrack exec`";

fn is_in(names: &str, program: &str) -> bool {
    names
        .split_whitespace()
        .any(|name| name == last_part(program))
}

/// The first launcher that is a word of the text, or the last part of a path in it.
fn launcher_in(text: &str) -> Option<&'static str> {
    let is_in_word = |c: char| c.is_alphanumeric() || "_-.:/".contains(c);
    text.split(|c| !is_in_word(c))
        .find_map(|word| LAUNCHERS.into_iter().find(|name| *name == last_part(word)))
}

/// The same in source code, leaving out lines of comment.
fn launcher_in_source(text: &str) -> Option<&'static str> {
    text.lines()
        .filter(|line| !line.trim_start().starts_with('#'))
        .find_map(launcher_in)
}

/// What the command line alone gives away.
pub fn in_command(program: &str, args: &[String]) -> Option<String> {
    if is_in(OWN_LAUNCHERS, program) {
        return Some("would start steps or jobs".into());
    }
    if is_in(WORKFLOWS, program) && args.iter().any(|arg| arg.contains("slurm")) {
        return Some("would submit jobs".into());
    }
    let launcher = args.iter().find_map(|arg| launcher_in(arg))?;
    Some(format!("is handed `{launcher}`"))
}

/// An exported function that is named in the arguments, as in `parallel work ::: 1 2`.
fn in_functions(shell: &Shell, args: &[String]) -> Option<String> {
    let mut words = args.iter().flat_map(|arg| arg.split_whitespace());
    let name = words.find(|word| shell.functions.contains_key(*word))?;
    Some(format!("is handed the function `{name}`"))
}

/// What has been written to the standard input so far. None of it is used up.
async fn in_input(shell: &Shell) -> Option<String> {
    let input = shell.fd(0).copy(None);
    let mut lines = 0;
    let mut turns = 0;
    while lines < INPUT_LINES && turns < TURNS {
        match poll_once(input.read_until(Some('\n'))).await {
            Some(line) if line.is_empty() => break,
            Some(line) => {
                if let Some(launcher) = launcher_in_source(&line) {
                    return Some(format!("is handed `{launcher}` on its input"));
                }
                lines += 1;
            }
            None => {
                yield_now().await;
                turns += 1;
            }
        }
    }
    None
}

/// The program's own file and those that its arguments name, such as `driver.py` or a list of commands.
fn in_files(shell: &Shell, program: &str, args: &[String]) -> Option<(String, &'static str)> {
    let mut paths = Search::of(shell).candidates(program);
    for word in args.iter().flat_map(|arg| arg.split([' ', '='])) {
        paths.push(shell.path(word));
    }
    if last_part(program) == "make" {
        paths.push(shell.path("Makefile"));
    }
    paths.into_iter().find_map(|path| {
        let launcher = launcher_in_source(&shell.world.files.read_source(&path)?)?;
        Some((last_part(&path).to_owned(), launcher))
    })
}

/// Doubts the run if the program would call Slurm. `is_described` says that the user has told what it
/// does, which outweighs a mere mention in a file or a variable.
pub async fn check(shell: &Shell, program: &str, args: &[String], is_described: bool) {
    let doubt = |how: &str, remedy: &str| {
        let what = format!("`{program}` is not run, and {how}");
        let world = &shell.world;
        world.doubt_alone(&shell.process.link, &shell.source.place, &what, remedy);
    };
    if let Some(how) = in_command(program, args) {
        return doubt(&how, REMEDY);
    }
    // A task seldom starts steps, while its source often shows how to start it.
    if shell.under_srun {
        return;
    }
    if let Some(how) = in_input(shell).await {
        return doubt(&how, REMEDY);
    }
    if is_described {
        return;
    }
    let remedy =
        |name: &str| format!("{REMEDY}; if it starts none, say so with --program {name}=DURATION");
    // `python train.py` is best described by its script.
    let script = wrapped(program, args)
        .iter()
        .find(|arg| arg.contains('.') && !arg.starts_with('-'));
    let name = last_part(script.map_or(program, String::as_str));
    if let Some((file, launcher)) = in_files(shell, program, args) {
        return doubt(&format!("`{file}` mentions `{launcher}`"), &remedy(name));
    }
    let place = &shell.source.place;
    let findings = &shell.world.findings;
    if let Some(how) = in_functions(shell, args) {
        return doubt(&how, &remedy(name));
    }
    for (variable, text) in shell.vars.env() {
        // Slurm itself names its launcher in variables for MPI.
        if let Some(launcher) = launcher_in(&text)
            && !variable.starts_with("SLURM")
        {
            let what = format!(
                "{place}: `{program}` is not run, and is handed `{launcher}` in ${variable}"
            );
            findings.suspect(Doubt::new(what, remedy(name)));
        }
    }
}
