//! The hardware of one node, as hwloc describes it.

mod devices;
mod element;
mod hwloc;
mod presets;
mod synthetic;
mod xml;

use std::path::Path;
use std::sync::{Arc, LazyLock};

use dashmap::DashMap;
use itertools::Itertools;
pub use presets::{Preset, presets};
use serde::{Deserialize, Serialize};

use crate::base::{Bits, InputError, text};

/// The most hardware threads in a description that libhwloc is given. Its time grows with their square.
pub const MAX_PUS: usize = 8192;
/// OS numbers stay below this.
const MAX_INDEX: u32 = 1 << 16;
const MAX_FILE_BYTES: u64 = 16 << 20;

/// A hardware thread. The other numbers are logical ones, counted from 0 across the node.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub struct Pu {
    pub os_index: u32,
    pub core: u32,
    pub package: u32,
    pub numa: u32,
    pub l3: Option<u32>,
}

#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub struct Gpu {
    pub model: Option<String>,
    pub vendor: Option<Vendor>,
    /// The logical numbers of its nearest cores.
    pub cores: Bits,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Vendor {
    Nvidia,
    Amd,
    Intel,
}

/// What Slurm counts as a socket.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash, Deserialize, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum SocketBy {
    #[default]
    Package,
    Numa,
    L3,
}

#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub struct Topology {
    /// In hwloc's logical order.
    pub pus: Vec<Pu>,
    pub gpus: Vec<Gpu>,
    /// Zero if the description does not say.
    pub memory_mb: u64,
    /// Those without CPUs of their own included.
    pub numa_nodes: u32,
    /// The OS numbers of the threads of Intel's efficiency cores.
    pub efficiency_cpus: Bits,
    /// How sites set up such a node. Only a preset knows better than the default.
    pub usual_socket: SocketBy,
}

/// Sockets, cores in each, and threads in each of those.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Shape {
    pub sockets: u32,
    pub cores_per_socket: u32,
    pub threads: u32,
}

impl Shape {
    pub fn cores(self) -> u32 {
        self.sockets * self.cores_per_socket
    }

    pub fn pus(self) -> u32 {
        self.cores() * self.threads
    }
}

#[derive(PartialEq, Eq, Hash)]
enum Source {
    Xml(String),
    Synthetic(String),
}

/// The threads of a sweep load the same hardware again and again.
static CACHE: LazyLock<DashMap<Source, Arc<Topology>>> = LazyLock::new(DashMap::new);

fn cached(source: Source) -> Result<Arc<Topology>, InputError> {
    if let Some(known) = CACHE.get(&source) {
        return Ok(known.clone());
    }
    hwloc::check_library()?;
    let topology = Arc::new(match &source {
        Source::Xml(text) => xml::load(text)?,
        Source::Synthetic(description) => synthetic::load(description)?,
    });
    CACHE.insert(source, topology.clone());
    Ok(topology)
}

impl Topology {
    /// Reads a preset, an hwloc XML file (relative to `folder`) or a synthetic description.
    pub fn named(name: &str, folder: &Path) -> Result<Arc<Self>, InputError> {
        let path = folder.join(name);
        let name = name.trim();
        if let Some(preset) = Preset::named(name) {
            preset.topology().map(Arc::new)
        } else if path.is_file()
            || name.contains('/')
            || name.to_ascii_lowercase().ends_with(".xml")
        {
            Self::from_file(&path)
        } else if name.contains(':')
            || name.starts_with(|c: char| c.is_ascii_digit()) && name.contains(' ')
        {
            cached(Source::Synthetic(name.to_owned()))
        } else {
            Err(InputError::unknown(
                "topology preset",
                name,
                presets().iter().map(|preset| preset.name),
            ))
        }
    }

    /// Reads what `lstopo FILE.xml` wrote.
    pub fn from_file(path: &Path) -> Result<Arc<Self>, InputError> {
        cached(Source::Xml(text::read(path, MAX_FILE_BYTES)?)).map_err(|error| error.in_file(path))
    }

    /// Hardware of which only the counts are known: a NUMA node to a socket, and OS numbers in logical order.
    pub fn plain(shape: Shape) -> Self {
        let pu = |os_index| {
            let core = os_index / shape.threads;
            let package = core / shape.cores_per_socket;
            Pu {
                os_index,
                core,
                package,
                numa: package,
                l3: None,
            }
        };
        Self {
            pus: (0..shape.pus()).map(pu).collect(),
            numa_nodes: shape.sockets,
            ..Self::default()
        }
    }

    /// What slurmd makes of hardware that has both kinds of core, unless it is told to use all.
    pub fn without_efficiency_cores(&self) -> Option<Self> {
        let mut pus = Vec::new();
        let mut kept = Vec::new();
        for core in self.cores() {
            if !self.efficiency_cpus.contains(core[0].os_index) {
                let number = kept.len() as u32;
                kept.push(core[0].core);
                pus.extend(core.iter().map(|pu| Pu {
                    core: number,
                    ..pu.clone()
                }));
            }
        }
        if pus.is_empty() || pus.len() == self.pus.len() {
            return None;
        }
        let mut gpus = self.gpus.clone();
        for gpu in &mut gpus {
            let near = (0..)
                .zip(&kept)
                .filter(|(_, old)| gpu.cores.contains(**old));
            gpu.cores = near.map(|(new, _)| new).collect();
        }
        Some(Self {
            pus,
            gpus,
            ..self.clone()
        })
    }

    pub fn pu(&self, os_index: u32) -> Option<&Pu> {
        self.pus.iter().find(|pu| pu.os_index == os_index)
    }

    /// The threads of each core.
    pub fn cores(&self) -> impl Iterator<Item = &[Pu]> {
        self.pus.chunk_by(|a, b| a.core == b.core)
    }

    /// How many different values `part` takes, such as the number of packages.
    pub fn count(&self, part: impl Fn(&Pu) -> Option<u32>) -> u32 {
        self.pus.iter().filter_map(part).unique().count() as u32
    }

    /// What `slurmd -C` finds. On uneven hardware its divisions round down.
    pub fn shape(&self, socket_by: SocketBy) -> Shape {
        let cores = self.cores().count().max(1) as u32;
        let sockets = self.count(|pu| match socket_by {
            SocketBy::Package => Some(pu.package),
            SocketBy::Numa => Some(pu.numa),
            SocketBy::L3 => pu.l3,
        });
        let sockets = sockets.clamp(1, cores);
        Shape {
            sockets,
            cores_per_socket: cores / sockets,
            threads: (self.pus.len() as u32 / cores).max(1),
        }
    }

    /// The OS number that slurmd turns each abstract CPU into.
    ///
    /// It leaves a number as it stands if the thread is missing, or has an OS number beyond the count of threads.
    pub fn abstract_to_os(&self) -> Vec<u32> {
        let total = self.pus.len();
        let threads = (total / self.cores().count().max(1)).max(1);
        let mut map: Vec<u32> = (0..total as u32).collect();
        for (slots, core) in map.chunks_mut(threads).zip(self.cores()) {
            for (slot, pu) in slots
                .iter_mut()
                .zip(core)
                .filter(|(_, pu)| (pu.os_index as usize) < total)
            {
                *slot = pu.os_index;
            }
        }
        map
    }

    /// The logical numbers of the cores that hold any of these OS numbers.
    fn cores_of(&self, cpus: &Bits) -> Bits {
        self.pus
            .iter()
            .filter(|pu| cpus.contains(pu.os_index))
            .map(|pu| pu.core)
            .collect()
    }
}
