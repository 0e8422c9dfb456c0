//! The one place that calls libhwloc.
//!
//! `hwloc2::Topology` can load only the host, and some of that crate's safe functions corrupt memory. So this file
//! declares the few calls that it needs, reads objects through the sound accessors of `hwloc2::TopologyObject`, and
//! copies everything into plain data. Input must have been checked first: libhwloc crashes on some.

#![allow(unsafe_code, reason = "libhwloc is a C library")]

use std::ffi::{CString, c_char, c_int, c_uint, c_ulong, c_void};
use std::ptr;

use hwloc2::{ObjectType, TopologyObject};

use super::{MAX_INDEX, Pu, Topology};
use crate::base::{Bits, InputError};

/// `HWLOC_TOPOLOGY_FLAG_INCLUDE_DISALLOWED`. slurmd sets it too, and it keeps `HWLOC_THISSYSTEM*` from hiding CPUs.
const INCLUDE_DISALLOWED: c_ulong = 1;

unsafe extern "C" {
    safe fn hwloc_get_api_version() -> c_uint;
    fn hwloc_topology_init(topology: *mut *mut c_void) -> c_int;
    fn hwloc_topology_set_flags(topology: *mut c_void, flags: c_ulong) -> c_int;
    fn hwloc_topology_set_xmlbuffer(
        topology: *mut c_void,
        buffer: *const c_char,
        size: c_int,
    ) -> c_int;
    fn hwloc_topology_set_synthetic(topology: *mut c_void, description: *const c_char) -> c_int;
    fn hwloc_topology_load(topology: *mut c_void) -> c_int;
    fn hwloc_topology_destroy(topology: *mut c_void);
    fn hwloc_get_type_depth(topology: *mut c_void, kind: c_uint) -> c_int;
    fn hwloc_get_obj_by_depth(topology: *mut c_void, depth: c_int, index: c_uint) -> *const c_void;
}

/// Other versions number the types of object otherwise, so that cores would be taken for threads without an error.
const API_MAJOR: c_uint = 2;

/// Refuses a libhwloc that this file would misread. Call it before any load.
pub fn check_library() -> Result<(), InputError> {
    let version = hwloc_get_api_version();
    let major = version >> 16;
    let minor = version >> 8 & 0xFF;
    if major == API_MAJOR {
        return Ok(());
    }
    let cause = format!(
        "this machine's libhwloc has API {major}.{minor}, and dryrack supports only {API_MAJOR}.x"
    );
    Err(InputError::new(cause).with_fix("install hwloc 2, and build dryrack against it"))
}

/// `None` if libhwloc refuses the text.
pub fn from_xml(xml: &str) -> Option<Topology> {
    let buffer = CString::new(xml).ok()?;
    let size = c_int::try_from(buffer.as_bytes_with_nul().len()).ok()?;
    // SAFETY: the handle is initialised, and the buffer of `size` bytes outlives the load.
    Handle::load(|raw| unsafe { hwloc_topology_set_xmlbuffer(raw, buffer.as_ptr(), size) })?.copy()
}

/// `None` if libhwloc refuses the description.
pub fn from_synthetic(description: &str) -> Option<Topology> {
    let description = CString::new(description).ok()?;
    // SAFETY: the handle is initialised, and the string outlives the load.
    Handle::load(|raw| unsafe { hwloc_topology_set_synthetic(raw, description.as_ptr()) })?.copy()
}

struct Handle(*mut c_void);

impl Handle {
    fn load(set_source: impl FnOnce(*mut c_void) -> c_int) -> Option<Self> {
        let mut raw = ptr::null_mut();
        // SAFETY: `raw` is a valid place for the new handle.
        if unsafe { hwloc_topology_init(&raw mut raw) } != 0 {
            return None;
        }
        let handle = Self(raw);
        // SAFETY: the handle is initialised and not yet loaded. A load after a refused source would read the host.
        let loaded = unsafe {
            hwloc_topology_set_flags(raw, INCLUDE_DISALLOWED) == 0
                && set_source(raw) == 0
                && hwloc_topology_load(raw) == 0
        };
        loaded.then_some(handle)
    }

    /// In logical order. A type that lies at several depths has none.
    fn objects(&self, kind: ObjectType) -> impl Iterator<Item = &TopologyObject> {
        // SAFETY: the topology is loaded, and `ObjectType` has libhwloc's numbers.
        let depth = unsafe { hwloc_get_type_depth(self.0, kind as c_uint) };
        // SAFETY: any depth and index give null or an object, which lives as long as the handle.
        (0..).map_while(move |index| unsafe {
            hwloc_get_obj_by_depth(self.0, depth, index)
                .cast::<TopologyObject>()
                .as_ref()
        })
    }

    fn cpu_sets(&self, kind: ObjectType) -> Vec<Bits> {
        let cpus = |object: &TopologyObject| {
            object
                .cpuset()
                .into_iter()
                .flatten()
                .take_while(|&cpu| cpu < MAX_INDEX)
                .collect::<Bits>()
        };
        self.objects(kind).map(cpus).collect()
    }

    fn copy(&self) -> Option<Topology> {
        let [cores, packages, l3s, numa_nodes] = [
            ObjectType::Core,
            ObjectType::Package,
            ObjectType::L3Cache,
            ObjectType::NUMANode,
        ]
        .map(|kind| self.cpu_sets(kind));
        let [core_of, package_of, l3_of, numa_of] =
            [&cores, &packages, &l3s, &numa_nodes].map(|sets| owners(sets));
        let mut pus: Vec<Pu> = Vec::new();
        for os_index in self.objects(ObjectType::PU).map(TopologyObject::os_index) {
            let owner =
                |owners: &[Option<u32>], cpu: u32| owners.get(cpu as usize).copied().flatten();
            // A thread that lies in no core is a core of its own.
            let same_core = |last: &Pu| {
                owner(&core_of, os_index)
                    .is_some_and(|core| owner(&core_of, last.os_index) == Some(core))
            };
            pus.push(Pu {
                os_index: (os_index < MAX_INDEX).then_some(os_index)?,
                core: pus
                    .last()
                    .map_or(0, |last| last.core + u32::from(!same_core(last))),
                package: owner(&package_of, os_index).unwrap_or(0),
                numa: owner(&numa_of, os_index).unwrap_or(0),
                l3: owner(&l3_of, os_index),
            });
        }
        let memory_mb = self
            .objects(ObjectType::NUMANode)
            .map(|node| node.total_memory() >> 20)
            .sum();
        let numa_nodes = numa_nodes.len() as u32;
        (!pus.is_empty()).then(|| Topology {
            pus,
            memory_mb,
            numa_nodes,
            ..Topology::default()
        })
    }
}

impl Drop for Handle {
    fn drop(&mut self) {
        // SAFETY: the handle is initialised, and no object outlives the borrow of `self`.
        unsafe { hwloc_topology_destroy(self.0) }
    }
}

/// For each OS number, the first of the smallest sets that hold it.
fn owners(sets: &[Bits]) -> Vec<Option<u32>> {
    let mut owners = vec![
        None;
        sets.iter()
            .filter_map(Bits::last)
            .max()
            .map_or(0, |last| last as usize + 1)
    ];
    let mut smallest_first: Vec<(u32, &Bits)> = (0..).zip(sets).collect();
    smallest_first.sort_by_cached_key(|(_, set)| set.len());
    for (index, set) in smallest_first {
        for cpu in set.iter() {
            owners[cpu as usize].get_or_insert(index);
        }
    }
    owners
}
