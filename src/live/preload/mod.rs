//! The library that is preloaded into every process under a live cluster. `build.rs` compiles it on its own.
//!
//! It shows a task its emulated node, and sends the names of Slurm's programs to dryrack. It finds the cluster's folder
//! from its own path.
//!
//! It runs inside other people's programs: between `vfork` and `exec`, in signal handlers, within `malloc`, and on
//! stacks of 16 KiB. So it has no standard library, does not call `malloc`, and keeps only small things on the stack.
//! A function with a buffer is `#[inline(never)]`, so that the buffer is gone when it returns.
#![no_std]
#![allow(unsafe_op_in_unsafe_fn)]
#![allow(unsafe_code, reason = "it replaces functions of the C library")]

/// The C library's own version of a function that this library replaces, as a value of the given type. That is an
/// `Option` for a function which older C libraries lack.
///
/// Each is looked up at load, since a later `dlsym` could wait for a `dlopen` that waits for the caller.
macro_rules! real {
    ($name:ident: $type:ty) => {{
        use crate::c::Any;
        use core::sync::atomic::AtomicPtr;

        unsafe extern "C" fn address() -> Any {
            static FOUND: AtomicPtr<core::ffi::c_void> = AtomicPtr::new(core::ptr::null_mut());
            crate::c::next_symbol(concat!(stringify!($name), "\0"), &FOUND)
        }
        #[used]
        #[unsafe(link_section = ".init_array")]
        static ON_LOAD: unsafe extern "C" fn() -> Any = address;

        core::mem::transmute::<Any, $type>(address())
    }};
}

/// Replaces functions of the C library. Each body has the original under the name given between the bars.
///
/// After `or`, comes the result where the C library is too old to have the function. A program that looks for it at
/// run time finds the replacement all the same.
macro_rules! replace {
    ($($($name:ident)|+: fn $parameters:tt -> $result:ty = |$real:pat_param| $body:expr $(, or $missing:expr)?;)+) => {
        $(replace!(@each ($($name)+) $parameters $result, $real, $body, ($($missing)?));)+
    };
    (@each ($($name:ident)+) $parameters:tt $result:ty, $real:pat_param, $body:expr, $missing:tt) => {
        $(replace!(@one $name $parameters $result, $real, $body, $missing);)+
    };
    (@one $name:ident ($($parameter:ident: $type:ty),*) $result:ty, $real:pat_param, $body:expr, ()) => {
        #[unsafe(no_mangle)]
        pub unsafe extern "C" fn $name($($parameter: $type),*) -> $result {
            let $real = real!($name: unsafe extern "C" fn($($type),*) -> $result);
            $body
        }
    };
    (@one $name:ident ($($parameter:ident: $type:ty),*) $result:ty, $real:pat_param, $body:expr, ($missing:expr)) => {
        #[unsafe(no_mangle)]
        pub unsafe extern "C" fn $name($($parameter: $type),*) -> $result {
            match real!($name: Option<unsafe extern "C" fn($($type),*) -> $result>) {
                Some($real) => $body,
                None => $missing,
            }
        }
    };
}

mod affinity;
mod c;
mod calls;
mod environment;
mod exec;
mod files;
mod inheritance;
mod load;
mod mask;
mod memory;
mod names;
mod place;
mod programs;
mod shell;
mod syscall;
mod text;
mod threads;

#[panic_handler]
fn panic(_: &core::panic::PanicInfo) -> ! {
    unsafe { c::abort() }
}

/// The precompiled `core` refers to a personality routine. This one lets `pthread_exit` unwind on, and is hidden so
/// that it replaces no Rust program's own.
extern "C" fn continue_unwinding() -> core::ffi::c_int {
    const URC_CONTINUE_UNWIND: core::ffi::c_int = 8;
    URC_CONTINUE_UNWIND
}

core::arch::global_asm!(
    ".globl rust_eh_personality",
    ".hidden rust_eh_personality",
    ".set rust_eh_personality, {}",
    sym continue_unwinding,
);
