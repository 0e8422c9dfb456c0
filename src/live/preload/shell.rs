//! `system`, `popen` and `wordexp`. The C library starts their shell by a way of its own, which cannot be replaced, and
//! with the caller's environment, which may have been emptied or may hold a mask that has changed since.

use core::ptr::null_mut;

use crate::c::{self, Any, Str, c_int};
use crate::environment::{self, Environment, NEW_TASK};
use crate::memory::Pages;
use crate::text::{Short, Text};

const WRDE_NOCMD: c_int = 4;
const WRDE_NOSPACE: c_int = 1;

/// Whether a shell with the caller's environment would have all of `guarded`'s own variables.
unsafe fn is_in_place(guarded: &Environment) -> bool {
    let is_set = |&own: &Str| {
        c::value_in(c::environ, name_of(own)) == c::bytes(own).strip_prefix(name_of(own))
    };
    guarded.own().iter().all(is_set)
}

/// With its `=`.
unsafe fn name_of<'a>(entry: Str) -> &'a [u8] {
    let mut parts = c::bytes(entry).split_inclusive(|&byte| byte == b'=');
    parts.next().unwrap_or_default()
}

fn push_quoted(text: &mut Text<Pages>, word: &[u8]) {
    text.push(b" '");
    for &byte in word {
        match byte {
            b'\'' => text.push(br"'\''"),
            _ => text.push(&[byte]),
        };
    }
    text.push(b"'");
}

/// A command that sets the variables, and then becomes a new shell for `command`.
unsafe fn wrapped(command: Str, guarded: &Environment) -> Option<Text<Pages>> {
    // Quoting makes at most four bytes of one.
    let longest = 4 * (c::bytes(command).len() + guarded.pages.as_ref().len());
    let mut text = Text::within(Pages::new(longest)?);
    text.push(b"export");
    for &entry in guarded.own() {
        push_quoted(&mut text, c::bytes(entry));
    }
    if environment::has_library(c::environ) {
        push_quoted(&mut text, NEW_TASK);
    }
    text.push(b"; exec /bin/sh -c --");
    push_quoted(&mut text, c::bytes(command));
    text.push(b" sh");
    Some(text)
}

/// Calls `run` with a command that does the same under this cluster. Other threads may be reading the environment, so
/// that is left alone. `None` if memory has run out.
unsafe fn in_shell<T>(command: Str, run: impl FnOnce(Str) -> T) -> Option<T> {
    if command.is_null() || environment::other_cluster(c::environ).is_some() {
        return Some(run(command));
    }
    let guarded = Environment::guarded(c::environ)?;
    if is_in_place(&guarded) {
        return Some(run(command));
    }
    Some(run(wrapped(command, &guarded)?.as_ptr()))
}

/// Calls `work` with this cluster's variables in the caller's own environment. `wordexp` may do that, since it changes
/// the environment itself and is not safe in threads. `None` if memory has run out.
unsafe fn with_variables(work: impl FnOnce() -> c_int) -> Option<c_int> {
    // Shells have functions of these names, which act on their own variables.
    let putenv = real!(putenv: unsafe extern "C" fn(Str) -> c_int);
    let unsetenv = real!(unsetenv: unsafe extern "C" fn(Str) -> c_int);
    let guarded = Environment::guarded(c::environ)?;
    let own = guarded.own();
    let mut before = [None; environment::MAX_OWN];
    for (before, &own) in before.iter_mut().zip(own) {
        let mut entries = c::entries(c::environ).iter().copied();
        *before = entries.find(|&entry| name_of(entry) == name_of(own));
        putenv(own);
    }
    let result = work();
    for (before, &own) in before.into_iter().zip(own) {
        let name = name_of(own).strip_suffix(b"=").unwrap_or_default();
        match before {
            Some(entry) => putenv(entry),
            None => unsetenv(Short::of(&[name]).as_ptr()),
        };
    }
    Some(result)
}

fn runs_commands(words: &[u8], flags: c_int) -> bool {
    flags & WRDE_NOCMD == 0 && (words.contains(&b'`') || words.windows(2).any(|pair| pair == b"$("))
}

replace! {
    system: fn(command: Str) -> c_int =
        |real| in_shell(command, |command| real(command)).unwrap_or_else(|| c::fail(c::ENOMEM));

    popen: fn(command: Str, mode: Str) -> Any =
        |real| in_shell(command, |command| real(command, mode)).unwrap_or(null_mut());

    wordexp: fn(words: Str, expanded: Any, flags: c_int) -> c_int = |real| {
        if !runs_commands(c::bytes(words), flags) || environment::other_cluster(c::environ).is_some() {
            return real(words, expanded, flags);
        }
        with_variables(|| real(words, expanded, flags)).unwrap_or(WRDE_NOSPACE)
    };
}
