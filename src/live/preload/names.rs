//! The host's name is the emulated node's, and every node's name resolves to the loopback address.

use crate::c::{self, Any, Str, c_int};
use crate::memory::Contents;
use crate::place;

const LOOPBACK: Str = c"127.0.0.1".as_ptr();

/// The start of `struct utsname`.
#[repr(C)]
pub struct SystemNames {
    system: [u8; 65],
    host: [u8; 65],
}

/// The start of `struct addrinfo`.
#[repr(C)]
pub struct AddressInfo {
    numbers: [c_int; 5],
    address: Any,
    canonical_name: Str,
}

unsafe fn is_node(name: Str) -> bool {
    let name = c::bytes(name);
    let nodes = Contents::of(place::path(b"/nodes").as_ptr());
    !name.is_empty() && nodes.is_some_and(|nodes| nodes.lines().any(|node| node == name))
}

unsafe fn resolved(name: Str) -> Str {
    if is_node(name) { LOOPBACK } else { name }
}

unsafe fn host_name(buffer: *mut u8, size: usize) -> Option<c_int> {
    let host = &place::task()?.host;
    if host.bytes().len() >= size {
        return Some(c::fail(c::ENAMETOOLONG));
    }
    buffer.copy_from(host.as_ptr().cast(), host.bytes().len() + 1);
    Some(0)
}

replace! {
    gethostname: fn(buffer: *mut u8, size: usize) -> c_int =
        |real| host_name(buffer, size).unwrap_or_else(|| real(buffer, size));

    __gethostname_chk: fn(buffer: *mut u8, size: usize, room: usize) -> c_int =
        |real| host_name(buffer, size.min(room)).unwrap_or_else(|| real(buffer, size, room));

    uname: fn(names: *mut SystemNames) -> c_int = |real| {
        let result = real(names);
        if result == 0 {
            let host = &mut (*names).host;
            host_name(host.as_mut_ptr(), host.len());
        }
        result
    };

    getaddrinfo: fn(name: Str, service: Str, hints: Any, found: *mut *mut AddressInfo) -> c_int = |real| {
        let address = resolved(name);
        let result = real(address, service, hints, found);
        if result == 0 && address != name && !(**found).canonical_name.is_null() {
            c::free(core::mem::replace(&mut (**found).canonical_name, c::strdup(name)) as Any);
        }
        result
    };

    gethostbyname: fn(name: Str) -> Any = |real| real(resolved(name));

    gethostbyname2: fn(name: Str, family: c_int) -> Any = |real| real(resolved(name), family);

    gethostbyname_r: fn(name: Str, entry: Any, buffer: Any, size: usize, found: Any, error: Any) -> c_int =
        |real| real(resolved(name), entry, buffer, size, found, error);

    gethostbyname2_r: fn(name: Str, family: c_int, entry: Any, buffer: Any, size: usize, found: Any, error: Any) -> c_int =
        |real| real(resolved(name), family, entry, buffer, size, found, error);
}
