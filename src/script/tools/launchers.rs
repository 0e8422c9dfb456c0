//! Programs that start another.

use std::sync::Arc;

use futures_lite::FutureExt;

use super::{Flags, Ran, plain};
use crate::base::{Bits, Env, Signal, User};
use crate::script::shell::{Flow, Seat, Shell, Source, Variables, is_name};
use crate::script::stream::Fd;

/// The options on a shell script's `#!` line, or else the name of its interpreter.
pub fn interpreter(text: &str) -> Result<Vec<String>, &str> {
    let Some(line) = text.lines().next().and_then(|line| line.strip_prefix("#!")) else {
        return if text.contains('\0') {
            Err("a binary")
        } else {
            Ok(Vec::new())
        };
    };
    let names = |word: &'_ &str| word.rsplit('/').next() == Some("env") || *word == "-S";
    let mut words = line.split_whitespace().skip_while(names);
    match words
        .next()
        .and_then(|path| path.rsplit('/').next())
        .unwrap_or_default()
    {
        "bash" | "sh" | "dash" | "ksh" | "zsh" => Ok(words.map(str::to_owned).collect()),
        other => Err(other),
    }
}

/// Runs a script as this process. Without a path, all of it counts as the line that submitted it.
pub async fn run_script(
    shell: &mut Shell,
    path: Option<&str>,
    text: &str,
    args: &[String],
) -> Flow {
    shell.source = path.map_or_else(|| shell.source.clone(), |path| Source::file(shell, path));
    shell.args = args.into();
    match interpreter(text) {
        Ok(options) => drop(shell.take_options(&options)),
        Err(other) => {
            shell.warn(&format!(
                "this is a script for `{other}`, not a shell, and counts as one unknown program"
            ));
            shell.under_srun = true;
            return Ok(plain::stand_in(shell, path.unwrap_or(other), &[]).await);
        }
    }
    shell.run_text(text, shell.source.clone()).await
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
                (shell.name, shell.args) = (name.as_str().into(), args.into());
            }
            Ok(shell.evaluate_last(text).await?)
        }
        [path, ..]
            if !has('s')
                && (shell.is_unknown(path) || shell.world.programs.described(path).is_some()) =>
        {
            if shell.world.programs.described(path).is_none() {
                shell.warn(&format!(
                    "`{path}` was not found here, and counts as an unknown program"
                ));
            }
            Ok(plain::stand_in(shell, path, &[]).await)
        }
        [path, args @ ..] if !has('s') => {
            let (text, status) = super::read_all(shell, "bash", &[path]).await;
            (shell.name, shell.args) = (path.as_str().into(), args.into());
            Ok(if status == 0 {
                shell.run_text(&text, Source::file(shell, path)).await?
            } else {
                127
            })
        }
        args => {
            shell.args = args.into();
            let text = shell.fd(0).read_until(None).await;
            Ok(shell.evaluate(&text).await?)
        }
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
    flags.values('u').for_each(|name| shell.vars.unset(name));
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
    let user = match flags.value('u').unwrap_or("root") {
        "root" => User::new("root", 0),
        name => {
            let index = shell
                .world
                .users
                .borrow_mut()
                .insert_full(name.to_owned())
                .0;
            User::new(name, User::default().uid + index as u32)
        }
    };
    ["USER", "LOGNAME"]
        .into_iter()
        .for_each(|name| shell.vars.export(name, user.name.clone()));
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
                Bits::parse_list(cpus, 1 << 16)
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
    let (command, process, world) = (flags.command(1), shell.process.clone(), shell.world.clone());
    let child = shell
        .fork()?
        .spawn(async move |child| child.exec(&command).await);
    let mut has_timed_out = false;
    let time_out = async {
        if !limit.is_zero() && limit != std::time::Duration::MAX {
            process.link.sleep(limit).await;
            has_timed_out = true;
            world
                .descendants(&child)
                .iter()
                .for_each(|process| world.signal(process, signal));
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
    Ok(
        if has_timed_out && !flags.has('p') && status != 128 + Signal::KILL.0 {
            124
        } else {
            status
        },
    )
}

pub async fn xargs(shell: &mut Shell, args: &[String]) -> Ran {
    let flags = Flags::leading(args, "r/no-run-if-empty I= n/max-args= P/max-procs=")?;
    let text = shell.read(&shell.fd(0), None).await;
    shell.warn_of_output(shell.fd(0).guess());
    let command = if flags.operands.is_empty() {
        vec!["echo".to_owned()]
    } else {
        flags.command(0)
    };
    let commands: Vec<Vec<String>> = match flags.value('I') {
        Some(mark) => {
            let filled = |line: &str| {
                command
                    .iter()
                    .map(|word| word.replace(mark, line.trim_start()))
                    .collect()
            };
            text.lines()
                .filter(|line| !line.trim().is_empty())
                .map(filled)
                .collect()
        }
        None => {
            let words = shlex::split(&text.replace('#', "\\#")).ok_or("an unmatched quote")?;
            let none = (words.is_empty() && !flags.has('r')).then_some(&words[..]);
            let chunks = words
                .chunks(flags.number('n')?.unwrap_or(usize::MAX).max(1))
                .chain(none);
            chunks.map(|chunk| [&command[..], chunk].concat()).collect()
        }
    };
    let width = flags
        .number('P')?
        .map_or(1, |width| if width == 0 { usize::MAX } else { width });
    let (mut running, mut has_failed) = (Vec::new(), false);
    let mut commands = commands.into_iter().peekable();
    while commands.peek().is_some() || !running.is_empty() {
        if let Some(command) = commands.next_if(|_| running.len() < width) {
            let mut child = shell.fork()?;
            child.fds.insert(0, Fd::Null);
            running.push(child.spawn(async move |child| child.exec(&command).await));
        } else {
            let ended = running.remove(crate::script::process::first_to_end(&running).await);
            has_failed |= shell.wait_for(&ended).await != 0;
        }
    }
    Ok(if has_failed { 123 } else { 0 })
}
