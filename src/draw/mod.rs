//! Pictures of a node with ranks on it.

mod svg;
mod terminal;

use itertools::Itertools;
use rustc_hash::FxHashMap;
pub use svg::svg;
pub use terminal::terminal;

use crate::base::Bits;
use crate::config::NodeKind;
use crate::topology::Pu;

/// Light enough for black text: a colour of the terminal's 256, and its like for an SVG.
const PALETTE: [(u8, &str); 10] = [
    (117, "#8ecbf5"),
    (215, "#ffb566"),
    (114, "#92d892"),
    (218, "#ffb0d4"),
    (147, "#b8b0ff"),
    (221, "#f7dd66"),
    (80, "#6fdcd6"),
    (210, "#ff9188"),
    (149, "#c0dc6c"),
    (180, "#d8b490"),
];

/// One task.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub struct Rank {
    pub rank: u32,
    /// OS numbers.
    pub cpus: Bits,
    /// Indices into [`NodeKind::gpus`].
    pub gpus: Bits,
}

/// A node, or several like ones, and what runs there.
#[derive(Clone, Debug)]
pub struct Picture<'a> {
    pub title: String,
    pub kind: &'a NodeKind,
    /// Without any, the picture is of the hardware, and shows OS numbers.
    pub ranks: Vec<Rank>,
    /// The OS numbers of the job's CPUs, so that idle ones can be told from those that it does not have.
    pub allocated: Bits,
}

/// What a CPU or a GPU is used for.
#[derive(Clone, Debug, PartialEq)]
enum Use {
    Rank {
        rank: u32,
        colour: usize,
    },
    Shared(Bits),
    /// The job has it, but no rank does.
    Idle,
    /// `CoreSpecCount` or `CpuSpecList` keeps it from jobs.
    Reserved,
    Free,
}

impl Use {
    const LEGEND: [(Self, &str); 3] = [
        (Self::Idle, "the job's, but idle"),
        (Self::Free, "not the job's"),
        (Self::Reserved, "kept for the system"),
    ];

    fn symbol(&self) -> String {
        match self {
            Self::Rank { rank, .. } => rank.to_string(),
            Self::Shared(_) => "*".into(),
            Self::Idle => "-".into(),
            Self::Reserved => "x".into(),
            Self::Free => ".".into(),
        }
    }

    /// `rank 3` or `ranks 0-3`.
    fn users(&self) -> Option<String> {
        match self {
            Self::Rank { rank, .. } => Some(format!("rank {rank}")),
            Self::Shared(ranks) => Some(format!("ranks {ranks}")),
            Self::Idle | Self::Reserved | Self::Free => None,
        }
    }

    fn add(&mut self, rank: u32, colour: usize) {
        match self {
            Self::Rank { rank: first, .. } => {
                *self = Self::Shared([*first, rank].into_iter().collect())
            }
            Self::Shared(ranks) => ranks.insert(rank),
            _ => *self = Self::Rank { rank, colour },
        }
    }
}

struct Gpu {
    name: String,
    /// The threads of its nearest cores. Empty if it is as near to all.
    near: Vec<Pu>,
    used: Use,
}

/// What both kinds of picture show.
struct Scene<'a> {
    pus: &'a [Pu],
    /// By OS number.
    uses: FxHashMap<u32, Use>,
    gpus: Vec<Gpu>,
    has_ranks: bool,
}

impl<'a> Scene<'a> {
    fn new(picture: &Picture<'a>) -> Self {
        let kind = picture.kind;
        let unused = |pu: &Pu| {
            if picture.allocated.contains(pu.os_index) {
                Use::Idle
            } else if kind.spec_cores.contains(pu.core) {
                Use::Reserved
            } else {
                Use::Free
            }
        };
        let mut uses: FxHashMap<u32, Use> = kind
            .topology
            .pus
            .iter()
            .map(|pu| (pu.os_index, unused(pu)))
            .collect();
        let mut gpus: Vec<Gpu> = (0..kind.gpus.len())
            .map(|number| gpu(kind, number))
            .collect();
        for (index, task) in picture.ranks.iter().enumerate() {
            let colour = index % PALETTE.len();
            for cpu in task.cpus.iter() {
                if let Some(used) = uses.get_mut(&cpu) {
                    used.add(task.rank, colour);
                }
            }
            for number in task.gpus.iter() {
                if let Some(gpu) = gpus.get_mut(number as usize) {
                    gpu.used.add(task.rank, colour);
                }
            }
        }
        Self {
            pus: &kind.topology.pus,
            uses,
            gpus,
            has_ranks: !picture.ranks.is_empty(),
        }
    }

    fn use_of(&self, pu: &Pu) -> &Use {
        &self.uses[&pu.os_index]
    }

    /// A line for each of the first few sets of CPUs that several ranks share.
    fn sharing(&self) -> Vec<String> {
        const SHOWN: usize = 8;
        let mut groups: indexmap::IndexMap<&Bits, Bits> = indexmap::IndexMap::new();
        for pu in self.pus {
            if let Use::Shared(ranks) = self.use_of(pu) {
                groups.entry(ranks).or_default().insert(pu.os_index);
            }
        }
        let lines = groups
            .iter()
            .take(SHOWN)
            .map(|(ranks, cpus)| format!("* ranks {ranks} share CPUs {cpus}"));
        let rest = (groups.len() > SHOWN)
            .then(|| format!("* and {} more such sets", groups.len() - SHOWN));
        lines.chain(rest).collect()
    }

    /// The signs that occur, with their meanings.
    fn legend(&self) -> impl Iterator<Item = (Use, &'static str)> {
        Use::LEGEND.into_iter().filter(|(sign, _)| {
            self.has_ranks && self.pus.iter().map(|pu| self.use_of(pu)).contains(sign)
        })
    }
}

fn gpu(kind: &NodeKind, number: usize) -> Gpu {
    let device = &kind.gpus[number];
    // gres.conf rounds up to sockets, so hwloc may know better.
    let found = kind.topology.gpus.get(number).map(|found| &found.cores);
    let finer = found.filter(|found| {
        device
            .cores
            .as_ref()
            .is_none_or(|cores| found.is_subset(cores))
    });
    let cores = finer.or(device.cores.as_ref());
    let near = kind
        .topology
        .pus
        .iter()
        .filter(|pu| cores.is_some_and(|cores| cores.contains(pu.core)));
    let model = device
        .model
        .as_deref()
        .map(|model| format!(" ({})", printable(model)))
        .unwrap_or_default();
    Gpu {
        name: format!("GPU {number}{model}"),
        near: near.cloned().collect(),
        used: Use::Free,
    }
}

/// Without what would command a terminal, or make XML invalid.
fn printable(text: &str) -> String {
    text.replace(
        |c: char| c.is_control() || matches!(c, '\u{fffe}' | '\u{ffff}'),
        " ",
    )
}
