//! Making a process of a task's program.
#![allow(
    unsafe_code,
    reason = "a task's environment holds its own pid, which only its child process knows"
)]

use std::ffi::{CString, c_char};
use std::fs::{self, File};
use std::io::{self, Read, Write};
use std::os::fd::OwnedFd;
use std::os::unix::fs::DirBuilderExt;
use std::path::Path;

use nix::errno::Errno;
use nix::sched::{CloneFlags, clone};
use nix::sys::signal::{SigSet, Signal};
use nix::unistd::{self, Pid};

use crate::base::{Env, strerror};
use crate::live::message::TaskPlan;
use crate::live::{os, terminal};

const PID_VARIABLE: &str = "SLURM_TASK_PID";
const STACK: usize = 64 << 10;
/// As much of a script's first line as Linux reads.
const MAX_SHEBANG: u64 = 256;

/// Starts the program, and returns its pid. One that cannot be executed gets a complaint, and exits with `errno`.
pub fn start(
    plan: &TaskPlan,
    streams: &[OwnedFd; 3],
    mut complain: impl FnMut(&str),
) -> io::Result<i32> {
    let mut env = plan.env.clone();
    // The child inherits the folder, and relative paths in PATH and TMPDIR mean what they will to it.
    enter_folder(&plan.cwd, &mut complain)?;
    make_tmpdir(&mut env, &mut complain);
    let mut program = locate(plan);
    // A bare name that is nowhere to be found fails, as it does under Slurm.
    if let Some(stand_in) = &plan.stand_in
        && (program.contains('/') || os::is_program(&program))
    {
        program.clone_from(stand_in);
    }
    let started = spawn(plan, &program, env, streams);
    if let Ok((_, Some(errno))) = started {
        let culprit = match interpreter(&program) {
            Some(interpreter) if errno == Errno::ENOENT => interpreter,
            _ => program,
        };
        complain(&format!("execve(): {culprit}: {}", strerror(&errno.into())));
    }
    let _ = std::env::set_current_dir("/");
    Ok(started?.0.as_raw())
}

fn enter_folder(cwd: &str, complain: &mut impl FnMut(&str)) -> io::Result<()> {
    std::env::set_current_dir(os::string(cwd)).or_else(|error| {
        // Slurm tries twice.
        let line = format!(
            "couldn't chdir to `{cwd}': {}: going to /tmp instead",
            strerror(&error)
        );
        complain(&line);
        complain(&line);
        std::env::set_current_dir("/tmp")
    })
}

fn make_tmpdir(env: &mut Env, complain: &mut impl FnMut(&str)) {
    if let Some(folder) = env
        .get_mut("TMPDIR")
        .filter(|folder| !Path::new(&os::string(folder)).exists())
        && let Err(error) = fs::DirBuilder::new().mode(0o700).create(os::string(folder))
    {
        complain(&format!(
            "Unable to create TMPDIR [{folder}]: {}",
            strerror(&error)
        ));
        complain("Setting TMPDIR to /tmp");
        *folder = "/tmp".into();
    }
}

/// As `vfork` does, since copying the stepd costs as much as a short task. Also says why the child failed, if it did.
fn spawn(
    plan: &TaskPlan,
    program: &str,
    mut env: Env,
    streams: &[OwnedFd; 3],
) -> nix::Result<(Pid, Option<Errno>)> {
    let c_string = |text: &str| CString::new(os::bytes(text)).unwrap_or_default();
    // The first null pointer is a spare place, for the pid.
    let pointers = |strings: &[CString]| -> Vec<*const c_char> {
        strings
            .iter()
            .map(|string| string.as_ptr())
            .chain([std::ptr::null(); 2])
            .collect()
    };
    let wants_pid = env.remove(PID_VARIABLE).is_some();
    let argv: Vec<_> = plan.argv.iter().map(|word| c_string(word)).collect();
    let env: Vec<_> = env
        .iter()
        .map(|(name, value)| c_string(&format!("{name}={value}")))
        .collect();
    let program = c_string(program);
    let argv_list = pointers(&argv);
    let mut env_list = pointers(&env);
    let mut failure = None;
    let child = Box::new(|| {
        let mut pid_entry = [0; 32];
        if wants_pid && write!(&mut pid_entry[..], "{PID_VARIABLE}={}", Pid::this()).is_ok() {
            env_list[env.len()] = pid_entry.as_ptr().cast();
        }
        let errno = become_task(plan, streams).err().unwrap_or_else(|| {
            // SAFETY: both lists end in a null pointer, and their strings are alive.
            unsafe { libc::execve(program.as_ptr(), argv_list.as_ptr(), env_list.as_ptr()) };
            Errno::last()
        });
        failure = Some(errno);
        errno as isize
    });
    let flags = CloneFlags::CLONE_VM | CloneFlags::CLONE_VFORK;
    // SAFETY: the stepd's one thread stands still until the child has executed or ended. The child makes only system
    // calls, on its own stack, and no signal handler is installed that could run there.
    let pid = unsafe { clone(child, &mut vec![0; STACK], flags, Some(libc::SIGCHLD)) }?;
    Ok((pid, failure))
}

/// Runs in the stepd's memory, so it must not allocate.
fn become_task(plan: &TaskPlan, [stdin, stdout, stderr]: &[OwnedFd; 3]) -> nix::Result<()> {
    nix::sys::prctl::set_pdeathsig(Signal::SIGKILL)?;
    unistd::dup2_stdin(stdin)?;
    unistd::dup2_stdout(stdout)?;
    unistd::dup2_stderr(stderr)?;
    match plan.pty {
        Some(_) => terminal::take_control()?,
        None => unistd::setpgid(Pid::this(), Pid::this())?,
    }
    plan.limits.apply();
    SigSet::empty().thread_set_mask()
}

/// A script that is there and yet is not found lacks its interpreter.
fn interpreter(script: &str) -> Option<String> {
    let mut start = Vec::new();
    File::open(os::string(script))
        .ok()?
        .take(MAX_SHEBANG)
        .read_to_end(&mut start)
        .ok()?;
    let line = start
        .strip_prefix(b"#!")?
        .split(|&byte| byte == b'\n')
        .next()?;
    Some(format!(
        "bad interpreter({})",
        String::from_utf8_lossy(line)
    ))
}

/// Slurm looks along `PATH`, for which it has no default, and then in the working directory.
fn locate(plan: &TaskPlan) -> String {
    let name = plan.argv.first().cloned().unwrap_or_default();
    if name.contains('/') {
        return if name.starts_with('.') {
            format!("{}/{name}", plan.cwd)
        } else {
            name
        };
    }
    let Some(folders) = plan.env.get("PATH") else {
        return name;
    };
    let mut candidates = folders.split(':').map(|folder| format!("{folder}/{name}"));
    candidates.find(|path| os::is_program(path)).unwrap_or(name)
}
