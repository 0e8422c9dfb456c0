//! Where a configuration comes from.

use std::fs;
use std::path::{Path, PathBuf};

use super::read::{self, Hardware, Source, Sources};
use super::syntax::{self, Place};
use super::{Config, HardwareLines};
use crate::base::{InputError, text};
use crate::release::Release;
use crate::topology::Topology;

const MAX_HARDWARE_FILES: usize = 10_000;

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
    /// Like [`Config::load`]. Without a release, it takes the newest that would start on the folder.
    pub fn open(path: &Path, release: Option<Release>) -> Result<Self, InputError> {
        let newest = Self::load(path, release.unwrap_or_default())?;
        if release.is_some() || newest.fatal_lines.is_empty() {
            return Ok(newest);
        }
        let releases: Vec<Release> = Release::series().collect();
        for &release in releases.iter().rev() {
            let mut config = Self::load(path, release)?;
            if config.fatal_lines.is_empty() {
                config.release_choice = Some(format!(
                    "using Slurm {release}, the newest that would start on this folder"
                ));
                return Ok(config);
            }
        }
        Ok(newest)
    }

    /// Reads a site's Slurm folder, or the folder of the given `slurm.conf`.
    pub fn load(path: &Path, release: Release) -> Result<Self, InputError> {
        let conf = if path.is_dir() {
            path.join("slurm.conf")
        } else {
            path.to_owned()
        };
        if !conf.exists() {
            let error = InputError::new(if path.is_dir() {
                "this folder has no slurm.conf"
            } else {
                "no such folder or file"
            });
            return Err(error
                .in_file(path)
                .with_fix("give a copy of the site's Slurm folder, or its slurm.conf"));
        }
        let folder = conf.parent().unwrap_or(Path::new(""));
        let source = |path: &Path| {
            syntax::read_file(path).map(|text| Source {
                text,
                start: Place::new(path, 1),
            })
        };
        let present = |name: &str| Some(folder.join(name)).filter(|path| path.is_file());
        let optional = |name: &str| present(name).map(|path| source(&path)).transpose();
        let sources = Sources {
            folder,
            conf: source(&conf)?,
            gres: optional("gres.conf")?,
            cgroup: optional("cgroup.conf")?,
            sacctmgr: optional("sacctmgr.txt")?,
            hardware: Hardware {
                of_all: present("hwloc.xml")
                    .map(|path| Topology::from_file(&path))
                    .transpose()?,
                of_some: hardware_files(&folder.join("hwloc"))?
                    .into_iter()
                    .map(|path| Topology::from_file(&path).map(|topology| (path, topology)))
                    .collect::<Result<_, _>>()?,
                fills_in: false,
            },
        };
        let mut config = read::config(&sources, release)?;
        let siblings = [
            "gres.conf",
            "cgroup.conf",
            "sacctmgr.txt",
            "hwloc.xml",
            "plugin-options.txt",
            "plugstack.conf",
        ];
        config.sources.push(conf.clone());
        config
            .sources
            .extend(siblings.into_iter().filter_map(present));
        config
            .sources
            .extend(sources.hardware.of_some.into_iter().map(|(path, _)| path));
        let items = |name: &str| {
            optional(name).map(|file| file.map(|file| uncommented(&file.text)).unwrap_or_default())
        };
        config.plugin_options = items("plugin-options.txt")?
            .iter()
            .map(|name| name.trim_start_matches('-').into())
            .collect();
        if config.plugin_options.is_empty() && !items("plugstack.conf")?.is_empty() {
            let warning = "plugstack.conf is not emulated: list the options that its plugins add in plugin-options.txt";
            config.warnings.push(warning.into());
        }
        Ok(config)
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

/// The XML files of the folder `hwloc`, if there is one, in the order of their names.
fn hardware_files(folder: &Path) -> Result<Vec<PathBuf>, InputError> {
    if !folder.is_dir() {
        return Ok(Vec::new());
    }
    let entries = fs::read_dir(folder)
        .map_err(|error| InputError::new(format!("cannot read: {error}")).in_file(folder))?;
    let is_hidden = |path: &Path| {
        path.file_name()
            .is_some_and(|name| name.as_encoded_bytes().starts_with(b"."))
    };
    let is_xml = |path: &PathBuf| {
        path.extension()
            .is_some_and(|end| end.eq_ignore_ascii_case("xml"))
            && !is_hidden(path)
    };
    let mut files: Vec<PathBuf> = entries
        .flatten()
        .map(|entry| entry.path())
        .filter(is_xml)
        .collect();
    if files.len() > MAX_HARDWARE_FILES {
        return Err(
            InputError::new(format!("more than the limit of {MAX_HARDWARE_FILES} files"))
                .in_file(folder),
        );
    }
    files.retain(|path| path.is_file());
    files.sort();
    Ok(files)
}

/// The lines that are left without comments and blanks.
fn uncommented(text: &str) -> Vec<String> {
    let content = text
        .lines()
        .filter_map(|line| line.split('#').next())
        .map(str::trim);
    content
        .filter(|line| !line.is_empty())
        .map(str::to_owned)
        .collect()
}
