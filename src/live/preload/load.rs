//! What happens while a program is being loaded.

use core::sync::atomic::{AtomicBool, Ordering::Relaxed};

use crate::c::{self, Any, List, Str, c_int};
use crate::{exec, memory, place};

static HAS_STARTED: AtomicBool = AtomicBool::new(false);

#[used]
#[unsafe(link_section = ".init_array")]
static ON_LOAD: unsafe extern "C" fn(c_int, List, List) = start;

unsafe extern "C" fn start(_count: c_int, argv: List, env: List) {
    HAS_STARTED.store(true, Relaxed);
    c::keeping_errno(|| {
        // This reads the environment, before the program can change it.
        let folder = place::folder();
        memory::prepare();
        // One of Slurm's programs gets this far through a link of another name, or from a statically linked parent.
        if let Some(program) = exec::program_behind(c"/proc/self/exe".as_ptr()) {
            exec::execve(exec::stand_in(folder, program).as_ptr(), argv, env);
            c::_exit(127);
        }
    });
}

/// The start of `struct dl_phdr_info`.
#[repr(C)]
pub struct LoadedObject {
    address: usize,
    path: Str,
}

type Visit = unsafe extern "C" fn(*const LoadedObject, usize, Any) -> c_int;

struct Visitor {
    visit: Visit,
    data: Any,
}

unsafe extern "C" fn visit_others(object: *const LoadedObject, size: usize, visitor: Any) -> c_int {
    let visitor = &*visitor.cast::<Visitor>();
    if c::bytes((*object).path).ends_with(place::LIBRARY) {
        return 0;
    }
    (visitor.visit)(object, size, visitor.data)
}

// AddressSanitizer refuses to start unless it is the first library in this list, lest another take its calls away. This
// one passes every call on, so it stays out of the list until it has started, which is after any sanitizer has. Turning
// the check off through `ASAN_OPTIONS` would disturb the scripts that set that variable only when it is unset.
replace! {
    dl_iterate_phdr: fn(visit: Visit, data: Any) -> c_int = |real| {
        if HAS_STARTED.load(Relaxed) {
            return real(visit, data);
        }
        let visitor = Visitor { visit, data };
        real(visit_others, &raw const visitor as Any)
    };
}
