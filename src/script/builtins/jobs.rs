//! Builtins for background jobs.

use std::rc::Rc;

use futures_lite::FutureExt;

use super::{MISUSED, flags, without_dashes};
use crate::base::{Exit, Signal};
use crate::script::process::{Process, first_to_end};
use crate::script::shell::{Flow, Job, Shell};

/// The status of a `wait` that has nothing to wait for.
const NO_CHILD: u8 = 127;

/// The job that `%1`, `%%` or a process id names.
fn job(shell: &Shell, name: &str) -> Option<Job> {
    let jobs = shell.jobs.borrow();
    let job = match name
        .strip_prefix('%')
        .map(|rest| (rest, rest.parse::<usize>()))
    {
        Some(("" | "%" | "+", _)) => jobs.last(),
        Some((_, Ok(number))) => jobs.iter().rfind(|job| job.number == number),
        Some(_) => {
            shell.unsupported(&format!("naming a job as `{name}`"));
            None
        }
        None => jobs.iter().rfind(|job| name.parse() == Ok(job.process.pid)),
    };
    job.cloned()
}

pub async fn wait(shell: &mut Shell, args: &[String]) -> Flow {
    let Some(flags) = flags(shell, "wait", args, "f n") else {
        return Ok(MISUSED);
    };
    let process = shell.process.clone();
    // A signal with a trap ends the wait at once.
    let interrupted = async { Exit::Signal(process.signalled().await).shell_status() };
    let waiting = async {
        match flags.operands[..] {
            _ if flags.has('n') => wait_for_first(shell, &flags.operands).await,
            [] => wait_for_all(shell).await,
            _ => wait_for_each(shell, &flags.operands).await,
        }
    };
    Ok(interrupted.or(waiting).await)
}

async fn wait_for_first(shell: &mut Shell, names: &[&str]) -> u8 {
    let jobs = match names {
        [] => shell.jobs.borrow().clone(),
        _ => names.iter().filter_map(|name| job(shell, name)).collect(),
    };
    let processes: Vec<_> = jobs.into_iter().map(|job| job.process).collect();
    if processes.is_empty() {
        return NO_CHILD;
    }
    reap(shell, &processes[first_to_end(&processes).await]).await
}

async fn wait_for_all(shell: &Shell) -> u8 {
    let jobs = shell.jobs.borrow().clone();
    for job in jobs {
        job.process.wait().await;
    }
    forget_ended(shell, |job| Some(job.process.pid) == shell.last_job);
    0
}

/// `wait PID` can still ask for the status of those that `is_remembered`.
fn forget_ended(shell: &Shell, is_remembered: impl Fn(&Job) -> bool) {
    let mut jobs = shell.jobs.borrow_mut();
    for job in jobs.extract_if(.., |job| job.process.exit().is_some()) {
        if let Some(exit) = job.process.exit()
            && is_remembered(&job)
        {
            shell
                .reaped
                .borrow_mut()
                .insert(job.process.pid, exit.shell_status());
        }
    }
}

async fn wait_for_each(shell: &mut Shell, names: &[&str]) -> u8 {
    let mut status = 0;
    for name in names {
        let pid = name.parse::<u32>().ok();
        let earlier = pid.and_then(|pid| shell.reaped.borrow().get(&pid).copied());
        status = match (job(shell, name), earlier) {
            (Some(job), _) => reap(shell, &job.process).await,
            (None, Some(status)) => status,
            _ if pid.is_none() && !name.starts_with('%') => {
                shell.complain(&format!("wait: `{name}': not a pid or valid job spec"));
                1
            }
            _ => {
                shell.complain(&format!("wait: pid {name} is not a child of this shell"));
                NO_CHILD
            }
        };
    }
    status
}

async fn reap(shell: &mut Shell, process: &Process) -> u8 {
    let status = shell.wait_for(process).await;
    let mut jobs = shell.jobs.borrow_mut();
    jobs.retain(|job| job.process.pid != process.pid);
    shell.reaped.borrow_mut().insert(process.pid, status);
    status
}

/// A script's job that has exited is listed until `wait`, or a plain `jobs` in the script's own process, has seen it.
pub fn jobs(shell: &mut Shell, args: &[String]) -> Flow {
    let Some(flags) = flags(shell, "jobs", args, "l p r") else {
        return Ok(MISUSED);
    };
    if !flags.operands.is_empty() {
        shell.unsupported("`jobs` with the name of a job");
    }
    shell.look();
    let visible = shell.visible_jobs();
    let jobs = visible.jobs.borrow().clone();
    for (index, job) in jobs.iter().enumerate() {
        let is_forgotten = visible.is_substitution && Some(job.process.pid) != shell.last_job;
        let (state, ampersand) = match job.process.exit() {
            None => ("Running".to_owned(), " &"),
            Some(_) if flags.has('r') || is_forgotten => continue,
            Some(Exit::Signal(_)) => continue,
            Some(Exit::Code(0)) => ("Done".to_owned(), ""),
            Some(Exit::Code(status)) => (format!("Exit {status}"), ""),
        };
        let mark = match jobs.len() - index {
            1 => '+',
            2 => '-',
            _ => ' ',
        };
        let pid = job.process.pid;
        let command = job.command.to_string();
        let command = command.lines().next().unwrap_or_default();
        shell.print(&match flags.last_of("lp") {
            Some('p') => pid.to_string(),
            Some(_) => format!(
                "[{}]{mark} {pid:5} {state:<24}{command}{ampersand}",
                job.number
            ),
            None => format!("[{}]{mark}  {state:<24}{command}{ampersand}", job.number),
        });
    }
    if !flags.has_any("pr") {
        forget_ended(shell, |_| true);
    }
    Ok(0)
}

pub fn disown(shell: &mut Shell, args: &[String]) -> Flow {
    let Some(mut flags) = flags(shell, "disown", args, "a h") else {
        return Ok(MISUSED);
    };
    if flags.has('h') {
        return Ok(0);
    }
    if flags.has('a') {
        shell.jobs.borrow_mut().clear();
    } else if flags.operands.is_empty() {
        flags.operands.push("%%");
    }
    let mut status = 0;
    for name in flags.operands {
        match job(shell, name) {
            Some(meant) => shell
                .jobs
                .borrow_mut()
                .retain(|job| job.number != meant.number),
            None => {
                shell.complain(&format!("disown: {name}: no such job"));
                status = 1;
            }
        }
    }
    Ok(status)
}

pub fn kill(shell: &mut Shell, args: &[String]) -> Flow {
    let (name, targets) = match args {
        [option, ..] if option == "-l" || option == "-L" => {
            shell.omit_output("kill -l");
            return Ok(0);
        }
        [option, name, targets @ ..] if option == "-s" || option == "-n" => {
            (name.as_str(), targets)
        }
        [option, targets @ ..] if option.starts_with('-') && option != "--" => {
            (&option[1..], targets)
        }
        targets => ("TERM", targets),
    };
    let Some(signal) = Signal::parse(name) else {
        shell.complain(&format!("kill: {name}: invalid signal specification"));
        return Ok(1);
    };
    shell.look();
    let targets = without_dashes(targets);
    // One process that gets the signal is enough for success.
    let mut status = if targets.is_empty() { MISUSED } else { 1 };
    for target in targets {
        let processes = named(shell, target);
        if processes.is_empty() {
            shell.complain(&format!("kill: ({target}) - No such process"));
        }
        for process in processes {
            shell.world.signal(&process, signal);
            status = 0;
        }
    }
    Ok(status)
}

/// A script is one process group, which `0` and `-$$` name.
fn named(shell: &Shell, target: &str) -> Vec<Rc<Process>> {
    let processes = shell.world.processes.borrow();
    if target == "0" || target.starts_with('-') {
        if target != "0" && target != format!("-{}", shell.pid) {
            shell.unsupported("a process group other than the script's");
        }
        let family = &shell.process.family;
        let group = processes
            .values()
            .filter(|other| Rc::ptr_eq(&other.family, family));
        return group.cloned().collect();
    }
    let pid = target.parse().ok();
    let pid = pid.or_else(|| job(shell, target).map(|job| job.process.pid));
    Vec::from_iter(pid.and_then(|pid| processes.get(&pid)).cloned())
}
