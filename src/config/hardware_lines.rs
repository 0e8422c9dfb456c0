//! The lines of slurm.conf and gres.conf that describe a piece of hardware.

use std::fmt::Write;

use itertools::Itertools;

use crate::base::Bits;
use crate::topology::{Shape, SocketBy, Topology, Vendor};

/// For hardware whose description has no memory.
const MEMORY_PER_CPU_MB: u64 = 2048;

pub struct HardwareLines {
    pub slurm_conf: String,
    pub gres_conf: String,
    /// An even share of the node's memory.
    pub memory_per_cpu_mb: u64,
}

impl HardwareLines {
    pub fn new(topology: &Topology, socket_by: SocketBy, names: &str) -> Self {
        let shape = topology.shape(socket_by);
        let Shape {
            sockets,
            cores_per_socket,
            threads,
        } = shape;
        let cpus = u64::from(shape.pus());
        let memory_mb = if topology.memory_mb < cpus {
            MEMORY_PER_CPU_MB * cpus
        } else {
            topology.memory_mb
        };
        let mut parameters = match socket_by {
            SocketBy::Package => vec![],
            SocketBy::Numa => vec!["numa_node_as_socket"],
            SocketBy::L3 => vec!["l3cache_as_socket"],
        };
        if topology.without_efficiency_cores().is_some() {
            parameters.push("allow_ecores");
        }
        let mut slurm_conf = String::new();
        if !parameters.is_empty() {
            let _ = writeln!(slurm_conf, "SlurmdParameters={}", parameters.join(","));
        }
        let model = topology
            .gpus
            .iter()
            .map(|gpu| gpu.model.as_deref())
            .all_equal_value()
            .ok()
            .flatten()
            .and_then(gres_type);
        let mut gres = String::new();
        if !topology.gpus.is_empty() {
            slurm_conf.push_str("GresTypes=gpu\n");
            let model = model
                .as_ref()
                .map(|model| format!("{model}:"))
                .unwrap_or_default();
            gres = format!(" Gres=gpu:{model}{}", topology.gpus.len());
        }
        let _ = writeln!(
            slurm_conf,
            "NodeName={names} Sockets={sockets} CoresPerSocket={cores_per_socket} ThreadsPerCore={threads} \
             RealMemory={memory_mb}{gres}"
        );
        Self {
            slurm_conf,
            gres_conf: gres_lines(topology, shape, model.as_deref()),
            memory_per_cpu_mb: memory_mb / cpus,
        }
    }
}

/// The word that sites pick from a product's name: `v100` from `Tesla V100-SXM2-16GB`.
fn gres_type(model: &str) -> Option<String> {
    // PCI names start with the chip: `GA100 [A100 SXM4 40GB]`.
    let product = model.rsplit('[').next()?;
    let is_type = |word: &&str| {
        word.starts_with(char::is_alphabetic) && word.contains(|c: char| c.is_ascii_digit())
    };
    product
        .split(|c: char| !c.is_ascii_alphanumeric())
        .find(is_type)
        .map(str::to_lowercase)
}

/// The gres.conf of a node with this hardware. Slurm wants `Cores=` to be whole sockets.
fn gres_lines(topology: &Topology, shape: Shape, model: Option<&str>) -> String {
    let mut text = String::new();
    for (number, gpu) in topology.gpus.iter().enumerate() {
        let sockets: Bits = gpu
            .cores
            .iter()
            .map(|core| core / shape.cores_per_socket)
            .collect();
        let cores: Bits = (0..shape.cores())
            .filter(|core| sockets.contains(core / shape.cores_per_socket))
            .collect();
        let render = format!("/dev/dri/renderD{}", 128 + number);
        let (file, flags) = match gpu.vendor {
            Some(Vendor::Amd) => (render, " Flags=amd_gpu_env"),
            Some(Vendor::Intel) => (render, " Flags=intel_gpu_env"),
            Some(Vendor::Nvidia) | None => (format!("/dev/nvidia{number}"), ""),
        };
        let model = model
            .map(|model| format!(" Type={model}"))
            .unwrap_or_default();
        let cores = if cores.is_empty() {
            String::new()
        } else {
            format!(" Cores={cores}")
        };
        let _ = writeln!(text, "Name=gpu{model} File={file}{cores}{flags}");
    }
    text
}
