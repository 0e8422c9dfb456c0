//! The names of Slurm's programs lead to dryrack whatever the path, and no program starts without this library.

use crate::c::{self, Any, List, Str, c_int};
use crate::environment::{self, Environment};
use crate::mask::Mask;
use crate::memory::Pages;
use crate::text::Short;
use crate::threads::{self, Thread};
use crate::{calls, place, programs};

const PATH_MAX: usize = 4096;
const AT_EMPTY_PATH: c_int = 0x1000;

/// The program of Slurm's that a link in `/proc` leads to.
pub unsafe fn program_behind(link: Str) -> Option<&'static str> {
    let mut buffer = Pages::new(PATH_MAX)?;
    let path = c::target_of(link, buffer.as_mut())?;
    programs::named_by(path.strip_suffix(b" (deleted)").unwrap_or(path))
}

unsafe fn program_in(file: c_int) -> Option<&'static str> {
    program_behind(
        Short::of(&[b"/proc/self/fd/"])
            .number(file as usize)
            .as_ptr(),
    )
}

/// Where dryrack answers for `program`. If the cluster has gone, nothing does.
pub fn stand_in(folder: &[u8], program: &str) -> Short {
    Short::of(&[folder, b"/bin/", program.as_bytes()])
}

/// Shells look before they execute, so the programs must seem to be in `/usr/bin`, which every `PATH` has.
unsafe fn look<T>(path: Str, at: impl FnOnce(Str) -> T) -> T {
    let name = c::bytes(path).strip_prefix(b"/usr/bin/");
    match name.and_then(programs::named_by) {
        Some(program) if name == Some(program.as_bytes()) => {
            at(stand_in(place::folder(), program).as_ptr())
        }
        _ => at(path),
    }
}

/// How a program is really to be started.
struct Launch {
    /// What runs in place of a program of Slurm's.
    stand_in: Option<Short>,
    /// `None` for a program of another cluster, whose environment is left as it is.
    guarded: Option<Environment>,
    env: List,
}

impl Launch {
    /// `None` if memory has run out.
    #[inline(never)]
    unsafe fn new(program: Option<&str>, env: List) -> Option<Self> {
        let (folder, guarded) = match environment::other_cluster(env) {
            Some(folder) => (folder, None),
            None => (place::folder(), Some(Environment::guarded(env)?)),
        };
        Some(Self {
            stand_in: program.map(|program| stand_in(folder, program)),
            env: guarded.as_ref().map_or(env, Environment::list),
            guarded,
        })
    }
}

/// Executes the stand-in if `program` is one of Slurm's, and otherwise calls `exec` with the right environment.
#[inline(never)]
unsafe fn execute(
    program: Option<&str>,
    argv: List,
    env: List,
    exec: impl FnOnce(List) -> c_int,
) -> c_int {
    let Some(launch) = &Launch::new(program, env) else {
        return c::fail(c::ENOMEM);
    };
    let exec = || match &launch.stand_in {
        Some(path) => {
            let real = real!(execve: unsafe extern "C" fn(Str, List, List) -> c_int);
            real(path.as_ptr(), argv, launch.env)
        }
        None => exec(launch.env),
    };
    as_main_thread(|| match &launch.guarded {
        Some(guarded) => guarded.pages.across_exec(exec),
        None => exec(),
    })
}

/// A thread that executes a program takes the main thread's id, and so would find that thread's record as its own.
unsafe fn as_main_thread(exec: impl FnOnce() -> c_int) -> c_int {
    let main = Thread::main();
    let mut before = Mask::EMPTY;
    if Thread::calling() != main
        && let Some(task) = place::task()
        && main.read_record(&mut before).is_some()
    {
        let mut own = Mask::EMPTY;
        threads::read_own_mask(task, &mut own);
        main.set_mask(&own);
        let result = exec();
        c::keeping_errno(|| main.set_mask(&before));
        return result;
    }
    exec()
}

/// It makes the system call itself, since the C library has this function only from 2.34.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn execveat(
    folder: c_int,
    path: Str,
    argv: List,
    env: List,
    flags: c_int,
) -> c_int {
    let program = match c::bytes(path) {
        [] if flags & AT_EMPTY_PATH != 0 => program_in(folder),
        path => programs::named_by(path),
    };
    execute(program, argv, env, |env| {
        let arguments = [
            folder as usize,
            path as usize,
            argv as usize,
            env as usize,
            flags as usize,
        ];
        c::system_call(calls::EXECVEAT, arguments) as c_int
    })
}

/// Calls a function of the `posix_spawn` family, which return their error.
unsafe fn spawn(path: Str, env: List, real: impl FnOnce(Str, List) -> c_int) -> c_int {
    match &Launch::new(programs::named_by(c::bytes(path)), env) {
        Some(launch) => real(
            launch.stand_in.as_ref().map_or(path, Short::as_ptr),
            launch.env,
        ),
        None => c::ENOMEM,
    }
}

replace! {
    execve | execvpe: fn(path: Str, argv: List, env: List) -> c_int =
        |real| execute(programs::named_by(c::bytes(path)), argv, env, |env| real(path, argv, env));

    execv: fn(path: Str, argv: List) -> c_int = |_| execve(path, argv, c::environ);

    execvp: fn(path: Str, argv: List) -> c_int = |_| execvpe(path, argv, c::environ);

    fexecve: fn(file: c_int, argv: List, env: List) -> c_int =
        |real| execute(program_in(file), argv, env, |env| real(file, argv, env));

    posix_spawn | posix_spawnp: fn(pid: Any, path: Str, actions: Any, attributes: Any, argv: List, env: List) -> c_int =
        |real| spawn(path, env, |path, env| real(pid, path, actions, attributes, argv, env));

    pidfd_spawn | pidfd_spawnp: fn(pidfd: Any, path: Str, actions: Any, attributes: Any, argv: List, env: List) -> c_int =
        |real| spawn(path, env, |path, env| real(pidfd, path, actions, attributes, argv, env)), or c::ENOSYS;

    stat | stat64: fn(path: Str, status: Any) -> c_int =
        |real| look(path, |path| real(path, status)), or c::fail(c::ENOSYS);

    __xstat | __xstat64: fn(version: c_int, path: Str, status: Any) -> c_int =
        |real| look(path, |path| real(version, path, status)), or stat(path, status);

    access | eaccess | euidaccess: fn(path: Str, mode: c_int) -> c_int = |real| look(path, |path| real(path, mode));

    faccessat: fn(folder: c_int, path: Str, mode: c_int, flags: c_int) -> c_int =
        |real| look(path, |path| real(folder, path, mode, flags));
}

/// Stable Rust cannot define a variadic function, but Linux passes such pointers as it does named ones. Those after
/// the list's end are never followed.
macro_rules! with_listed_arguments {
    ($parameters:tt $($name:ident = |$path:ident, $argv:ident, $after:pat_param| $body:expr;)+) => {
        $(with_listed_arguments!(@one $name $parameters $path $argv $after, $body);)+
    };
    (@one $name:ident ($($parameter:ident)+) $path:ident $argv:ident $after:pat_param, $body:expr) => {
        #[unsafe(no_mangle)]
        pub unsafe extern "C" fn $name($path: Str, $($parameter: Str),+) -> c_int {
            let listed = [$($parameter),+];
            let Some(&$after) = listed.iter().skip_while(|word| !word.is_null()).nth(1) else {
                return c::fail(c::E2BIG);
            };
            let $argv = listed.as_ptr();
            $body
        }
    };
}

with_listed_arguments! {
    (a0 a1 a2 a3 a4 a5 a6 a7 a8 a9 b0 b1 b2 b3 b4 b5 b6 b7 b8 b9 c0 c1 c2 c3 c4 c5 c6 c7 c8 c9
     d0 d1 d2 d3 d4 d5 d6 d7 d8 d9 e0 e1 e2 e3 e4 e5 e6 e7 e8 e9 f0 f1 f2 f3 f4 f5 f6 f7 f8 f9)
    execl = |path, argv, _| execv(path, argv);
    execlp = |path, argv, _| execvp(path, argv);
    execle = |path, argv, env| execve(path, argv, env.cast());
}
