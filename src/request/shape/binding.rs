//! `--distribution`, `--cpu-bind`, `--gpu-bind` and `--mem-bind`.

use std::fmt;

use serde::Serialize;

use crate::base::Bits;

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub struct Distribution {
    pub nodes: Option<NodeOrder>,
    pub sockets: Option<Order>,
    /// Slurm hands it down, and never acts on it.
    pub cores: Option<Order>,
    /// `Pack` or `NoPack`.
    pub pack: Option<bool>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum NodeOrder {
    Block,
    Cyclic,
    Plane(u32),
    Arbitrary,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Order {
    Block,
    Cyclic,
    FullCyclic,
}

impl Distribution {
    pub fn plane_size(self) -> Option<u32> {
        match self.nodes {
            Some(NodeOrder::Plane(size)) => Some(size),
            _ => None,
        }
    }

    /// Whether cores and threads go out in ascending order, rather than socket by socket.
    pub fn in_order(self, block_by_default: bool) -> bool {
        self.plane_size().is_some()
            || self
                .sockets
                .map_or(block_by_default, |order| order == Order::Block)
    }
}

/// The form of `SLURM_DISTRIBUTION`.
impl fmt::Display for Distribution {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self.nodes {
            Some(NodeOrder::Block) | None => "block",
            Some(NodeOrder::Cyclic) => "cyclic",
            Some(NodeOrder::Plane(_)) => "plane",
            Some(NodeOrder::Arbitrary) => "arbitrary",
        })?;
        for order in self.sockets.iter().chain(&self.cores) {
            f.write_str(match order {
                Order::Block => ":block",
                Order::Cyclic => ":cyclic",
                Order::FullCyclic => ":fcyclic",
            })?;
        }
        f.write_str(if self.pack == Some(true) { ",pack" } else { "" })
    }
}

#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub struct CpuBind {
    pub verbose: bool,
    pub level: Option<(BindLevel, LevelCause)>,
    pub form: Option<CpuForm>,
    /// `--hint=nomultithread`: only the first thread of each core is handed out.
    pub one_thread: bool,
}

/// What a task's threads are widened to.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum BindLevel {
    Threads,
    Cores,
    Sockets,
    Ldoms,
}

/// What chose a [`BindLevel`].
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum LevelCause {
    CpuBind,
    Hint,
    ThreadsPerCore,
    ExtraNodeInfo,
    TasksPerCore,
    TasksPerSocket,
    TaskPluginParam,
    /// The tasks' CPUs are as many as the step's sockets, cores or threads.
    CountsMatch,
    Autobind,
}

/// The forms of `--cpu-bind` that name CPUs or NUMA nodes themselves.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum CpuForm {
    None,
    Rank,
    Map(Vec<u32>),
    Mask(Vec<Bits>),
    RankLdom,
    MapLdom(Vec<u32>),
    MaskLdom(Vec<Bits>),
}

impl CpuForm {
    /// `SLURM_CPU_BIND_TYPE`.
    pub fn type_name(&self) -> &'static str {
        match self {
            Self::None => "none",
            Self::Rank => "rank",
            Self::Map(_) => "map_cpu:",
            Self::Mask(_) => "mask_cpu:",
            Self::RankLdom => "rank_ldom",
            Self::MapLdom(_) => "map_ldom:",
            Self::MaskLdom(_) => "mask_ldom:",
        }
    }
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct GpuBind {
    /// As typed.
    pub text: String,
    pub form: GpuForm,
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum GpuForm {
    None,
    Closest,
    /// `map_gpu` or `mask_gpu`: the GPUs of each task in turn.
    Listed(Vec<Bits>),
    Single(u32),
    PerTask(u32),
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct MemBind {
    pub verbose: bool,
    pub prefer: bool,
    /// As typed, such as `local` or `map_mem:0,1`.
    pub text: String,
    pub form: MemForm,
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum MemForm {
    None,
    Rank,
    Local,
    /// `map_mem` or `mask_mem`: the NUMA nodes of each task in turn.
    Listed(Vec<Bits>),
}
