//! Slurm's command names lead to dryrack whatever the path, and no program starts without this library.

use core::mem::MaybeUninit;
use core::ptr::null;

use crate::c::{self, Any, List, Str, c_int};
use crate::place::{self, LIBRARY, TASK};
use crate::text::Text;

const PRELOAD: &[u8] = b"LD_PRELOAD=";
const CONF: &[u8] = b"SLURM_CONF=";
/// Marks the one environment whose node is a new one: that of `dryrack ssh`.
const LOGIN: &[u8] = b"DRYRACK_LOGIN=";
/// An environment with more variables than this is copied to the heap.
const ON_STACK: usize = 1024;

/// The cluster's own command of the same name as `path`, if it has one.
unsafe fn command(path: &[u8]) -> Option<Text> {
    let name = path
        .rsplit(|&byte| byte == b'/')
        .next()
        .filter(|name| name.starts_with(b"s"))?;
    let mut ours = place::path(b"/bin/");
    let exists = real!(faccessat: fn(c_int, Str, c_int, c_int) -> c_int)(
        c::AT_FDCWD,
        ours.push(name).as_ptr(),
        0,
        0,
    );
    (exists == 0).then_some(ours)
}

/// Shells look before they execute, so the commands must seem to be in `/usr/bin`, which every `PATH` has.
unsafe fn look<T>(path: Str, at: impl FnOnce(Str) -> T) -> T {
    match c::bytes(path).strip_prefix(b"/usr/bin/") {
        Some(name) if !name.contains(&b'/') => {
            at(command(name).as_ref().map_or(path, Text::as_ptr))
        }
        _ => at(path),
    }
}

unsafe fn entries(list: List) -> impl Iterator<Item = Str> + Clone {
    (0..)
        .map(move |place| {
            if list.is_null() {
                null()
            } else {
                *list.add(place)
            }
        })
        .take_while(|entry| !entry.is_null())
}

fn holds(text: &[u8], part: &[u8]) -> bool {
    text.windows(part.len()).any(|window| window == part)
}

/// Calls `start` with the program and the environment that it is really to have.
unsafe fn launch(path: Str, env: List, start: impl FnOnce(Str, List) -> c_int) -> c_int {
    let value = |name: &[u8]| entries(env).find_map(|entry| c::bytes(entry).strip_prefix(name));
    let (library, preloaded) = (place::path(LIBRARY), value(PRELOAD).unwrap_or_default());
    let has_library = holds(preloaded, library.bytes());
    if !has_library && holds(preloaded, LIBRARY) {
        // The program belongs to another cluster, which was started under this one.
        return start(path, env);
    }
    let separator: &[u8] = if preloaded.is_empty() { b"" } else { b":" };
    let preload =
        (!has_library).then(|| Text::of(&[PRELOAD, preloaded, separator, library.bytes()]));
    let conf = Some(Text::of(&[CONF, place::path(b"/slurm.conf").bytes()]));
    // MPI launchers copy their own environment to other nodes, so what it says of the node is not to be trusted.
    let task = place::task().filter(|_| value(LOGIN).is_none());
    let task = task.map(|task| task.variable(&crate::affinity::current(task)));
    let ours = [(PRELOAD, &preload), (CONF, &conf), (TASK, &task)];
    let is_replaced = |entry| {
        ours.iter()
            .any(|(name, text)| text.is_some() && c::bytes(entry).starts_with(name))
    };
    let added = ours
        .iter()
        .filter_map(|(_, text)| text.as_ref().map(Text::as_ptr));
    let all = entries(env)
        .filter(|&entry| !is_replaced(entry) && !c::bytes(entry).starts_with(LOGIN))
        .chain(added)
        .chain([null()]);

    let mut stack = MaybeUninit::<[Str; ON_STACK]>::uninit();
    let count = all.clone().count();
    let heap = (count > ON_STACK).then(|| c::malloc(count * size_of::<Str>()));
    let list = heap.map_or(stack.as_mut_ptr().cast::<Str>(), |heap| heap.cast());
    if list.is_null() {
        return c::fail(c::E2BIG);
    }
    all.enumerate()
        .for_each(|(place, entry)| list.add(place).write(entry));
    let result = start(
        command(c::bytes(path)).as_ref().map_or(path, Text::as_ptr),
        list,
    );
    heap.into_iter().for_each(|heap| c::free(heap));
    result
}

replace! {
    execve | execvpe: fn(path: Str, argv: List, env: List) -> c_int =
        |real| launch(path, env, |path, env| real(path, argv, env));

    execv: fn(path: Str, argv: List) -> c_int = |_| execve(path, argv, c::environ);

    execvp: fn(path: Str, argv: List) -> c_int = |_| execvpe(path, argv, c::environ);

    posix_spawn | posix_spawnp: fn(pid: Any, path: Str, actions: Any, attributes: Any, argv: List, env: List) -> c_int =
        |real| launch(path, env, |path, env| real(pid, path, actions, attributes, argv, env));

    stat | stat64: fn(path: Str, status: Any) -> c_int = |real| look(path, |path| real(path, status));

    __xstat | __xstat64: fn(version: c_int, path: Str, status: Any) -> c_int =
        |real| look(path, |path| real(version, path, status));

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
