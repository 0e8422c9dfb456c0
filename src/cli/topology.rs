//! `dryrack topology`.

use std::path::{Path, PathBuf};

use serde::Serialize;

use super::common::{self, Outcome, table};
use crate::base::{Bits, InputError};
use crate::config::{Config, HardwareLines};
use crate::draw::{self, Picture};
use crate::release::Release;
use crate::report::file::Guard;
use crate::topology::{Preset, SocketBy, Topology, presets};

#[derive(clap::Args)]
pub struct Args {
    /// A preset, an hwloc XML file, or a synthetic description such as "pack:2 core:8 pu:2" [default: list the presets]
    topology: Option<String>,
    /// Draw it as an SVG file
    #[arg(long, value_name = "FILE", requires = "topology")]
    svg: Option<PathBuf>,
    /// What the printed lines count as a socket [default: package, or what sites use for a preset]
    #[arg(long, value_name = "PART", requires = "topology")]
    socket: Option<Socket>,
    /// The host list in the printed NodeName line
    #[arg(long, value_name = "LIST", default_value = "n1")]
    names: String,
}

#[derive(Clone, Copy, clap::ValueEnum)]
enum Socket {
    Package,
    Numa,
    L3,
}

#[derive(Serialize)]
struct Description<'a> {
    name: &'a str,
    description: Option<&'a str>,
    source: Option<&'a str>,
    packages: u32,
    numa_nodes: u32,
    l3_caches: u32,
    cores: usize,
    threads: usize,
    /// `None` if the hardware's description does not say.
    memory_mb: Option<u64>,
    gpus: Vec<Gpu>,
    /// In hwloc's logical order.
    os_indexes: Vec<u32>,
    slurm_conf: String,
    gres_conf: String,
}

#[derive(Serialize)]
struct Gpu {
    model: Option<String>,
    cores: Bits,
}

impl<'a> Description<'a> {
    fn new(name: &'a str, topology: &Topology, args: &Args) -> Self {
        let preset = Preset::named(name);
        let socket_by = args
            .socket
            .map_or(topology.usual_socket, |socket| match socket {
                Socket::Package => SocketBy::Package,
                Socket::Numa => SocketBy::Numa,
                Socket::L3 => SocketBy::L3,
            });
        let HardwareLines {
            slurm_conf,
            gres_conf,
            ..
        } = HardwareLines::new(topology, socket_by, &args.names);
        Self {
            name,
            description: preset.map(|preset| &*preset.description),
            source: preset.map(|preset| &*preset.source),
            packages: topology.count(|pu| Some(pu.package)),
            numa_nodes: topology.numa_nodes,
            l3_caches: topology.count(|pu| pu.l3),
            cores: topology.cores().count(),
            threads: topology.pus.len(),
            memory_mb: Some(topology.memory_mb).filter(|&megabytes| megabytes > 0),
            gpus: topology
                .gpus
                .iter()
                .map(|gpu| Gpu {
                    model: gpu.model.clone(),
                    cores: gpu.cores.clone(),
                })
                .collect(),
            os_indexes: topology.pus.iter().map(|pu| pu.os_index).collect(),
            slurm_conf,
            gres_conf,
        }
    }

    fn title(&self) -> String {
        let counts = [
            (self.packages as usize, "socket"),
            (self.numa_nodes as usize, "NUMA node"),
            (self.l3_caches as usize, "L3 cache"),
            (self.cores, "core"),
            (self.threads, "thread"),
            (self.gpus.len(), "GPU"),
        ];
        let some = counts.iter().filter(|(count, _)| *count > 0);
        let words: Vec<String> = some
            .map(|(count, what)| format!("{count} {what}{}", if *count == 1 { "" } else { "s" }))
            .collect();
        format!("{}: {}", self.name, words.join(", "))
    }
}

pub fn run(args: Args, json: bool) -> Outcome {
    match &args.topology {
        Some(name) => show(name, &args, json),
        None => list(&args, json),
    }
}

fn list(args: &Args, json: bool) -> Outcome {
    let describe =
        |preset: &'static Preset| Ok(Description::new(preset.name, &preset.topology()?, args));
    let presets: Vec<Description> = presets()
        .iter()
        .map(describe)
        .collect::<Result<_, InputError>>()?;
    if json {
        common::print_json(&serde_json::json!({ "presets": presets }))?;
        return Ok(0);
    }
    let rows = presets.iter().map(|preset| {
        [
            preset.name.into(),
            preset.cores.to_string(),
            preset.threads.to_string(),
            preset.gpus.len().to_string(),
            preset.description.unwrap_or_default().into(),
        ]
    });
    common::print(table(
        ["PRESET", "CORES", "THREADS", "GPUS", "DESCRIPTION"],
        rows,
    ))?;
    Ok(0)
}

fn show(name: &str, args: &Args, json: bool) -> Outcome {
    let topology = Topology::named(name, Path::new(""))?;
    let description = Description::new(name, &topology, args);
    let config = Config::of_topology(name, 1, Release::default())?;
    common::warn_of(&config);
    let picture = Picture {
        title: description.title(),
        kind: &config.kinds[0],
        ranks: Vec::new(),
        allocated: Bits::new(),
    };
    let map = draw::terminal(&picture);
    if let Some(path) = &args.svg {
        Guard::of_inputs([name])
            .create(path)?
            .write_whole(draw::svg(&[picture]))?;
    }
    if json {
        common::print_json(&description)?;
        return Ok(0);
    }
    let about = description.description.zip(description.source);
    let about = about
        .map(|(what, source)| format!("\n{what}.\nSource: {source}.\n"))
        .unwrap_or_default();
    let gres = if description.gres_conf.is_empty() {
        ""
    } else {
        "\n# gres.conf\n"
    };
    common::print(format_args!(
        "{map}{about}\n# slurm.conf\n{}{gres}{}",
        description.slurm_conf, description.gres_conf
    ))?;
    Ok(0)
}
