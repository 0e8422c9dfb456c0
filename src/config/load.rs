//! Where a configuration comes from.

use std::path::{Path, PathBuf};

use itertools::Itertools;

use super::folder::{Folder, SHOWN_CONFIG};
use super::read::{self, Hardware, Source, Sources};
use super::syntax::Place;
use super::{Config, HardwareLines};
use crate::base::{InputError, text};
use crate::release::Release;
use crate::topology::Topology;

/// The policy of a cluster that is given only as hardware.
const PLAIN_POLICY: &str = "SelectTypeParameters=CR_Core_Memory
TaskPlugin=task/affinity
PartitionName=batch Nodes=ALL Default=YES
";

const BUILT_IN_NODES: &str = "DefMemPerCPU=1000
GresTypes=gpu
NodeName=DEFAULT Sockets=2 CoresPerSocket=4 ThreadsPerCore=2 RealMemory=64000
NodeName=n[1-4] Gres=gpu:2
";

const BUILT_IN_GRES: &str = "Name=gpu File=/dev/nvidia0 Cores=0-3
Name=gpu File=/dev/nvidia1 Cores=4-7
";

/// A cluster written out in a scenario, or in a test.
#[derive(Clone, Debug, Default)]
pub struct Inline {
    /// A preset, an hwloc XML file or a synthetic description. It supplies the counts that `NodeName` leaves out.
    pub topology: Option<String>,
    pub conf: String,
    pub gres: String,
    pub cgroup: String,
    pub sacctmgr: String,
}

/// The file that holds the parts of an [`Inline`], and the line on which the text of each begins.
#[derive(Clone, Debug, Default)]
pub struct InlineLines {
    pub file: PathBuf,
    pub topology: usize,
    pub conf: usize,
    pub gres: usize,
    pub cgroup: usize,
    pub sacctmgr: usize,
}

impl Config {
    /// Like [`Config::load`]. Without a release, it takes the one that the folder states, or else the newest that
    /// would start on it. If none would, it takes the newest of those that need the least mending.
    pub fn open(path: &Path, release: Option<Release>) -> Result<Self, InputError> {
        let folder = Folder::at(path)?;
        if let Some(release) = release {
            return folder.config(release);
        }
        if let Some(release) = folder.stated_release()? {
            let mut config = folder.config(release)?;
            config.release_choice = Some(format!(
                "using Slurm {release}, which {SHOWN_CONFIG} states"
            ));
            return Ok(config);
        }
        let mut best = folder.config(Release::default())?;
        for release in Release::series().collect_vec().into_iter().rev().skip(1) {
            if best.fatal_lines.is_empty() {
                break;
            }
            let mut older = folder.config(release)?;
            if older.fatal_lines.len() < best.fatal_lines.len() {
                let merit = if older.fatal_lines.is_empty() {
                    "would start"
                } else {
                    "comes nearest to starting"
                };
                older.release_choice = Some(format!(
                    "using Slurm {release}, the newest that {merit} on this folder; choose another with --slurm"
                ));
                best = older;
            }
        }
        Ok(best)
    }

    /// Reads a site's Slurm folder, or the folder of the given `slurm.conf`.
    pub fn load(path: &Path, release: Release) -> Result<Self, InputError> {
        Folder::at(path)?.config(release)
    }

    /// Files that `inline` names are relative to `folder`. Messages name each text as its field is named.
    pub fn inline(inline: &Inline, folder: &Path, release: Release) -> Result<Self, InputError> {
        Self::inline_at(inline, None, folder, release)
    }

    /// The same, but with `lines` errors and warnings name the lines of the file that holds the texts.
    pub fn inline_at(
        inline: &Inline,
        lines: Option<&InlineLines>,
        folder: &Path,
        release: Release,
    ) -> Result<Self, InputError> {
        let start = |name: &str, line: fn(&InlineLines) -> usize| {
            lines.map_or_else(
                || Place::new(Path::new(name), 1),
                |lines| Place::new(&lines.file, line(lines).max(1)),
            )
        };
        let source = |text: &str, start| Source {
            text: text::decode(text.as_bytes()),
            start,
        };
        let optional = |text: &str, start| (!text.trim().is_empty()).then(|| source(text, start));
        let topology = inline
            .topology
            .as_deref()
            .map(|name| Topology::named(name, folder))
            .transpose();
        let of_all = topology.map_err(|error| match lines {
            Some(lines) => error.at_line(lines.topology.max(1)).in_file(&lines.file),
            None => error,
        })?;
        let sources = Sources {
            folder,
            conf: source(&inline.conf, start("conf", |lines| lines.conf)),
            gres: optional(&inline.gres, start("gres", |lines| lines.gres)),
            cgroup: optional(&inline.cgroup, start("cgroup", |lines| lines.cgroup)),
            sacctmgr: optional(&inline.sacctmgr, start("sacctmgr", |lines| lines.sacctmgr)),
            hardware: Hardware {
                of_all,
                fills_in: true,
                ..Hardware::default()
            },
        };
        let mut config = read::config(&sources, release)?;
        if let Some(name) = &inline.topology
            && folder.join(name).is_file()
        {
            config.sources.push(folder.join(name));
        }
        Ok(config)
    }

    /// A cluster of `nodes` like nodes, named `n1` upwards, with the GPUs that the topology has.
    pub fn of_topology(topology: &str, nodes: u32, release: Release) -> Result<Self, InputError> {
        let hardware = Topology::named(topology, Path::new(""))?;
        let lines = HardwareLines::new(
            &hardware,
            hardware.usual_socket,
            &format!("n[1-{}]", nodes.max(1)),
        );
        let conf = format!(
            "{}DefMemPerCPU={}\n{PLAIN_POLICY}",
            lines.slurm_conf, lines.memory_per_cpu_mb
        );
        let inline = Inline {
            topology: Some(topology.into()),
            conf,
            gres: lines.gres_conf,
            ..Inline::default()
        };
        Self::inline(&inline, Path::new(""), release)
    }

    /// The small cluster that serves when none is named.
    pub fn built_in(release: Release) -> Result<Self, InputError> {
        let conf = [BUILT_IN_NODES, PLAIN_POLICY].concat();
        Self::inline(
            &Inline {
                conf,
                gres: BUILT_IN_GRES.into(),
                ..Inline::default()
            },
            Path::new(""),
            release,
        )
    }
}
