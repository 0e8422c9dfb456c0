//! Programs that start another.

use std::sync::Arc;

use futures_lite::FutureExt;

use super::shebang::{Language, language};
use super::stand_in::{self, Duty};
use super::{Flags, NOT_FOUND, Ran, plain};
use crate::base::{Bits, Env, Exit, Signal, User};
use crate::script::process::first_to_end;
use crate::script::shell::{Flow, Seat, Shell, Source, Variables, is_name};
use crate::script::stream::Fd;

/// The statuses with which `timeout` and `xargs` tell of their commands.
const TIMED_OUT: u8 = 124;
const COMMAND_FAILED: u8 = 123;
/// More CPUs than any machine has.
const MOST_CPUS: u32 = 1 << 16;

const IN_BASH: &str = "write it in bash, or run it for real with `dryrack exec`";

/// Runs a script as this process. Without a path, all of it counts as the line that submitted it.
pub async fn run_script(
    shell: &mut Shell,
    path: Option<&str>,
    text: &str,
    args: &[String],
) -> Flow {
    if let Some(path) = path {
        shell.source = Source::file(shell, path);
    }
    shell.args = args.into();
    match language(text) {
        Language::Bash(options) => drop(shell.take_options(&options)),
        Language::Kindred(name, options) => {
            let what = format!("this script is for `{name}`, and was read as bash");
            shell.doubt(&what, IN_BASH);
            shell.take_options(&options);
        }
        Language::Other(name) => {
            let what = format!("this script is for `{name}`, which dryrack cannot follow");
            shell.doubt(&what, IN_BASH);
            return Ok(stand_in::act(shell, path.unwrap_or(name), &[], Duty::Task).await);
        }
    }
    shell.run_text(text, shell.source.clone()).await
}

pub async fn kindred_shell(shell: &mut Shell, args: &[String]) -> Ran {
    shell.doubt("commands for ksh or zsh were read as bash", IN_BASH);
    bash(shell, args).await
}

pub async fn bash(shell: &mut Shell, args: &[String]) -> Ran {
    let operands = shell.take_options(args);
    let has = |letter| {
        args[..args.len() - operands.len()]
            .iter()
            .any(|arg| !arg.starts_with("--") && arg.starts_with('-') && arg.contains(letter))
    };
    shell.name = "bash".into();
    match operands {
        [text, rest @ ..] if has('c') => {
            if let [name, args @ ..] = rest {
                shell.name = name.as_str().into();
                shell.args = args.into();
            }
            Ok(shell.evaluate_last(text).await?)
        }
        [path, args @ ..] if !has('s') => run_file(shell, path, args).await,
        args => {
            shell.args = args.into();
            let text = shell.fd(0).read_until(None).await;
            doubt_if_guessed(shell, &shell.fd(0));
            Ok(shell.evaluate(&text).await?)
        }
    }
}

/// `bash FILE ARGUMENTS`.
async fn run_file(shell: &mut Shell, path: &str, args: &[String]) -> Ran {
    if shell.world.programs.described(path).is_some() {
        return Ok(stand_in::run(shell, path, args).await);
    }
    if shell.is_unknown(path) {
        shell.warn(&format!(
            "`{path}` was not found here, and counts as an unknown program"
        ));
        stand_in::suspect_script(shell, path);
        return Ok(stand_in::run(shell, path, args).await);
    }
    let fd = match shell.open_for_reading(path) {
        Ok(fd) => fd,
        Err(message) => {
            shell.error(&format!("bash: {message}"));
            return Ok(NOT_FOUND);
        }
    };
    let text = fd.read_until(None).await;
    doubt_if_guessed(shell, &fd);
    shell.name = path.into();
    shell.args = args.into();
    Ok(shell.run_text(&text, Source::file(shell, path)).await?)
}

/// For input that is to be run or submitted.
pub fn doubt_if_guessed(shell: &Shell, fd: &Fd) {
    if let Some(source) = fd.guess() {
        shell.doubt(
            &format!("what this line runs or submits comes from `{source}`, and is unknown"),
            "make that text beforehand and put it in a file beside the script, or give it with --prints",
        );
    }
}

/// Applies leading `NAME=value` words, and gives the rest.
fn with_assignments(shell: &mut Shell, mut words: Vec<String>) -> Vec<String> {
    let assignment = |word: &'_ String| word.split_once('=').is_some_and(|(name, _)| is_name(name));
    let command = words.split_off(words.iter().take_while(|word| assignment(word)).count());
    for (name, text) in words.iter().filter_map(|word| word.split_once('=')) {
        shell.vars.export(name, text.to_owned());
    }
    command
}

pub async fn env(shell: &mut Shell, args: &[String]) -> Ran {
    let flags = Flags::leading(args, "i/ignore-environment u/unset=")?;
    if flags.has('i') {
        shell.vars = Variables::from(&Env::new());
    }
    for name in flags.values('u') {
        shell.vars.unset(name);
    }
    match with_assignments(shell, flags.command(0)) {
        command if command.is_empty() => super::system::printenv(shell, &[]),
        command => Ok(shell.exec(&command).await?),
    }
}

/// `nice`, `time` and their like, whose own options make no difference.
pub async fn wrapper(shell: &mut Shell, args: &[String]) -> Ran {
    let flags = Flags::leading(args, "a p v/verbose w e= f/format= i= n= o/output=")?;
    Ok(shell.exec(&flags.command(0)).await?)
}

pub async fn nohup(shell: &mut Shell, args: &[String]) -> Ran {
    shell.process.ignored.borrow_mut().insert(Signal::HUP);
    Ok(shell.exec(args).await?)
}

/// Any user exists, and gets an id when it is first named.
pub async fn sudo(shell: &mut Shell, args: &[String]) -> Ran {
    let flags = Flags::leading(args, "E H i n u/user=")?;
    let name = flags.value('u').unwrap_or("root");
    let mut user = User::default();
    if name != user.name {
        let (index, _) = shell.world.users.borrow_mut().insert_full(name.to_owned());
        user = shell
            .process
            .link
            .config()
            .users
            .named(name, user.uid + index as u32);
    }
    for name in ["USER", "LOGNAME"] {
        shell.vars.export(name, user.name.clone());
    }
    shell.seat = Seat {
        user: Arc::new(user),
        ..(*shell.seat).clone()
    }
    .into();
    let command = with_assignments(shell, flags.command(0));
    Ok(shell.exec(&command).await?)
}

pub async fn taskset(shell: &mut Shell, args: &[String]) -> Ran {
    let flags = Flags::leading(args, "a c/cpu-list p/pid")?;
    match (flags.has('p'), &flags.operands[..]) {
        (true, [pid]) => {
            let cpus = super::system::cpus(shell).ok_or("the CPUs of the login node")?;
            let mask = cpus.hex(0).to_lowercase();
            let mask = mask.trim_start_matches("0x").trim_start_matches('0');
            let shown = if flags.has('c') {
                format!("list: {}", affinity_list(&cpus))
            } else {
                format!("mask: {mask}")
            };
            shell.print(&format!("pid {pid}'s current affinity {shown}"));
            Ok(0)
        }
        (false, [cpus, _, ..]) => {
            let cpus = if flags.has('c') {
                Bits::parse_list(cpus, MOST_CPUS)
            } else {
                Bits::parse_hex(cpus)
            };
            shell.seat = Seat {
                cpus: Some(cpus.ok_or("these CPUs")?),
                ..(*shell.seat).clone()
            }
            .into();
            Ok(shell.exec(&flags.command(1)).await?)
        }
        _ => Err("these arguments".into()),
    }
}

/// `taskset` writes a run of two as a pair.
fn affinity_list(cpus: &Bits) -> String {
    let part = |run: &str| match run
        .split_once('-')
        .map(|(first, last)| (first.parse::<u32>(), last.parse::<u32>()))
    {
        Some((Ok(first), Ok(last))) if last == first + 1 => format!("{first},{last}"),
        _ => run.to_owned(),
    };
    itertools::join(cpus.to_string().split(',').map(part), ",")
}

pub async fn timeout(shell: &mut Shell, args: &[String]) -> Ran {
    let flags = Flags::leading(
        args,
        "f/foreground p/preserve-status v k/kill-after= s/signal=",
    )?;
    let limit = flags
        .operands
        .first()
        .and_then(|text| plain::interval(text))
        .ok_or("this duration")?;
    let signal = Signal::parse(flags.value('s').unwrap_or("TERM")).ok_or("this signal")?;
    let command = flags.command(1);
    let process = shell.process.clone();
    let world = shell.world.clone();
    let child = shell
        .fork()?
        .spawn(async move |child| child.exec(&command).await);
    let mut has_timed_out = false;
    let time_out = async {
        if !limit.is_zero() && limit != std::time::Duration::MAX {
            process.link.sleep(limit).await;
            has_timed_out = true;
            for process in world.descendants(&child) {
                world.signal(&process, signal);
            }
            if let Some(grace) = flags.value('k').and_then(plain::interval) {
                process.link.sleep(grace).await;
                world.signal(&child, Signal::KILL);
            }
        }
        std::future::pending().await
    };
    process
        .caught
        .borrow_mut()
        .extend([Signal::TERM, Signal::INT, Signal::HUP]);
    let pass_on = async {
        loop {
            world.signal(&child, process.signalled().await);
            process.take_signal();
        }
    };
    let status = shell.wait_for(&child).or(time_out).or(pass_on).await;
    let was_killed = status == Exit::Signal(Signal::KILL).shell_status();
    if has_timed_out && !flags.has('p') && !was_killed {
        return Ok(TIMED_OUT);
    }
    Ok(status)
}

pub async fn xargs(shell: &mut Shell, args: &[String]) -> Ran {
    let flags = Flags::leading(args, "r/no-run-if-empty I= n/max-args= P/max-procs=")?;
    let mut text = shell.read(&shell.fd(0), None).await;
    if let Some(other) = shell.other_output(shell.fd(0).guess()) {
        text = other.into();
    }
    let width = match flags.number('P')? {
        None => 1,
        Some(0) => usize::MAX,
        Some(width) => width,
    };
    let mut commands = commands_of_xargs(&flags, &text)?.into_iter();
    let mut running = Vec::new();
    let mut status = 0;
    loop {
        if running.len() < width
            && let Some(command) = commands.next()
        {
            let mut child = shell.fork()?;
            child.fds.insert(0, Fd::Null);
            running.push(child.spawn(async move |child| child.exec(&command).await));
        } else if running.is_empty() {
            return Ok(status);
        } else {
            let ended = running.remove(first_to_end(&running).await);
            if shell.wait_for(&ended).await != 0 {
                status = COMMAND_FAILED;
            }
        }
    }
}

fn commands_of_xargs(flags: &Flags<'_>, input: &str) -> Result<Vec<Vec<String>>, String> {
    let mut command = flags.command(0);
    if command.is_empty() {
        command.push("echo".into());
    }
    if let Some(mark) = flags.value('I') {
        let filled = |line: &str| {
            let fill = |word: &String| word.replace(mark, line.trim_start());
            command.iter().map(fill).collect()
        };
        let lines = input.lines().filter(|line| !line.trim().is_empty());
        return Ok(lines.map(filled).collect());
    }
    // To xargs, `#` starts no comment.
    let words = shlex::split(&input.replace('#', "\\#")).ok_or("an unmatched quote")?;
    if words.is_empty() && !flags.has('r') {
        return Ok(vec![command]);
    }
    let chunks = words.chunks(flags.number('n')?.unwrap_or(usize::MAX).max(1));
    Ok(chunks.map(|chunk| [&command[..], chunk].concat()).collect())
}
