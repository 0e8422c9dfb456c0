//! Builtins for background jobs and signals.

use std::rc::Rc;

use futures_lite::FutureExt;

use crate::base::Signal;
use crate::script::process::{Process, first_to_end};
use crate::script::shell::{Flow, Job, Shell, Trap, quote};

/// The job that `%1`, `%%` or a process id names.
fn job(shell: &Shell, name: &str) -> Option<Job> {
    let is_meant = |job: &&Job| match name.strip_prefix('%') {
        Some("" | "%" | "+") => true,
        Some(number) => number.parse() == Ok(job.number),
        None => name.parse() == Ok(job.process.pid),
    };
    shell.jobs.borrow().iter().rfind(is_meant).cloned()
}

pub async fn wait(shell: &mut Shell, args: &[String]) -> Flow {
    let process = shell.process.clone();
    // A signal with a trap ends the wait at once.
    let interrupted = async { 128 + process.signalled().await.0 };
    Ok(interrupted.or(wait_for_jobs(shell, args)).await)
}

async fn wait_for_jobs(shell: &mut Shell, args: &[String]) -> u8 {
    let names: Vec<&String> = args.iter().filter(|arg| !arg.starts_with('-')).collect();
    let all = || shell.jobs.borrow().clone();
    if args.iter().any(|arg| arg == "-n") {
        let jobs = if names.is_empty() {
            all()
        } else {
            names.iter().filter_map(|name| job(shell, name)).collect()
        };
        let processes: Vec<_> = jobs.into_iter().map(|job| job.process).collect();
        return if processes.is_empty() {
            127
        } else {
            reap(shell, &processes[first_to_end(&processes).await]).await
        };
    }
    if names.is_empty() {
        for job in all() {
            job.process.wait().await;
        }
        shell
            .jobs
            .borrow_mut()
            .retain(|job| job.process.exit().is_none());
    }
    let mut status = 0;
    for name in names {
        let earlier = name
            .parse()
            .ok()
            .and_then(|pid| shell.reaped.borrow().get(&pid).copied());
        status = match job(shell, name) {
            Some(job) => reap(shell, &job.process).await,
            None => earlier.unwrap_or_else(|| {
                shell.complain(&format!("wait: pid {name} is not a child of this shell"));
                127
            }),
        };
    }
    status
}

async fn reap(shell: &mut Shell, process: &Process) -> u8 {
    let status = shell.wait_for(process).await;
    shell
        .jobs
        .borrow_mut()
        .retain(|job| job.process.pid != process.pid);
    shell.reaped.borrow_mut().insert(process.pid, status);
    status
}

pub fn jobs(shell: &mut Shell, args: &[String]) -> Flow {
    shell.look();
    for job in shell
        .jobs
        .borrow()
        .iter()
        .filter(|job| job.process.exit().is_none())
    {
        let only_pids = args.iter().any(|arg| arg.contains('p'));
        shell.print(&if only_pids {
            job.process.pid.to_string()
        } else {
            format!("[{}]   Running", job.number)
        });
    }
    Ok(0)
}

pub fn disown(shell: &mut Shell, args: &[String]) -> Flow {
    let name = args
        .iter()
        .find(|arg| !arg.starts_with('-'))
        .map_or("%%", String::as_str);
    let (meant, all) = (
        job(shell, name).map(|job| job.number),
        args.iter().any(|arg| arg == "-a"),
    );
    shell
        .jobs
        .borrow_mut()
        .retain(|job| !all && Some(job.number) != meant);
    Ok(0)
}

pub fn kill(shell: &mut Shell, args: &[String]) -> Flow {
    let (name, targets) = match args {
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
    let mut status = u8::from(targets.is_empty()) * 2;
    for target in targets.iter().filter(|target| *target != "--") {
        let processes = named(shell, target);
        if processes.is_empty() {
            shell.complain(&format!("kill: ({target}) - No such process"));
            status = 1;
        }
        processes
            .iter()
            .for_each(|process| shell.world.signal(process, signal));
    }
    Ok(status)
}

/// A script is one process group, which `0` and `-PID` name.
fn named(shell: &Shell, target: &str) -> Vec<Rc<Process>> {
    let processes = shell.world.processes.borrow();
    if target == "0" || target.starts_with('-') {
        return processes
            .values()
            .filter(|other| Rc::ptr_eq(&other.family, &shell.process.family))
            .cloned()
            .collect();
    }
    let pid = target
        .parse()
        .ok()
        .or_else(|| job(shell, target).map(|job| job.process.pid));
    pid.and_then(|pid| processes.get(&pid))
        .cloned()
        .into_iter()
        .collect()
}

pub fn trap(shell: &mut Shell, args: &[String]) -> Flow {
    let (action, names) = match args.strip_prefix(&["--".to_owned()]).unwrap_or(args) {
        [] => return Ok(list_traps(shell)),
        [option, ..] if option == "-p" => return Ok(list_traps(shell)),
        only @ [_] => ("-", only),
        [action, names @ ..] => (action.as_str(), names),
    };
    let mut status = 0;
    for name in names {
        match (name.to_ascii_uppercase().as_str(), Signal::parse(name)) {
            ("EXIT" | "0", _) => set_trap(shell, Trap::Exit, action),
            ("ERR", _) => set_trap(shell, Trap::Error, action),
            ("DEBUG" | "RETURN" | "CHLD" | "SIGCHLD", _) => {
                shell.warn(&format!("a trap on {name} is not emulated"))
            }
            (_, Some(signal)) => set_trap(shell, Trap::Signal(signal), action),
            (_, None) => {
                shell.complain(&format!("trap: {name}: invalid signal specification"));
                status = 1;
            }
        }
    }
    Ok(status)
}

fn set_trap(shell: &mut Shell, trap: Trap, action: &str) {
    let has_action = !["", "-"].contains(&action);
    if has_action {
        shell.traps.insert(trap, action.into());
    } else {
        shell.traps.remove(&trap);
    }
    match trap {
        Trap::Exit => shell.process.lingers.set(has_action),
        Trap::Error => {}
        Trap::Signal(signal) => {
            for (set, belongs) in [
                (&shell.process.caught, has_action),
                (&shell.process.ignored, action.is_empty()),
            ] {
                let _ = if belongs {
                    set.borrow_mut().insert(signal)
                } else {
                    set.borrow_mut().remove(&signal)
                };
            }
        }
    }
}

fn list_traps(shell: &Shell) -> u8 {
    for (trap, action) in &shell.traps {
        let name = match trap {
            Trap::Exit => "EXIT".into(),
            Trap::Error => "ERR".into(),
            Trap::Signal(signal) => signal
                .name()
                .map_or(signal.0.to_string(), |name| format!("SIG{name}")),
        };
        shell.print(&format!("trap -- {} {name}", quote(action)));
    }
    0
}
