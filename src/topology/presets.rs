//! The node types of `topologies/`, built into the program.

use std::sync::LazyLock;

use serde::Deserialize;

use super::{Gpu, MAX_INDEX, SocketBy, Source, Topology, Vendor, cached};
use crate::base::{Bits, InputError};

macro_rules! files {
    ($($name:literal),*) => {
        [$(($name, include_str!(concat!("../../topologies/", $name, ".json")))),*]
    };
}

#[derive(Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Preset {
    #[serde(skip)]
    pub name: &'static str,
    pub description: String,
    /// Where the facts are published.
    pub source: String,
    /// A synthetic description.
    cpus: String,
    memory_gb: u64,
    #[serde(default)]
    socket: SocketBy,
    gpus: Option<Gpus>,
}

#[derive(Debug, Deserialize)]
#[serde(deny_unknown_fields)]
struct Gpus {
    model: String,
    vendor: Vendor,
    /// The nearest cores of each.
    cores: Vec<String>,
}

pub fn presets() -> &'static [Preset] {
    static PRESETS: LazyLock<Vec<Preset>> = LazyLock::new(|| {
        let read = |(name, json)| Preset {
            name,
            ..serde_json::from_str(json).expect("a test reads every preset")
        };
        files!(
            "cray-xc",
            "dgx-a100",
            "dgx-h100",
            "epyc-2x64",
            "gh200",
            "mi250x",
            "power9",
            "xeon-interleaved"
        )
        .into_iter()
        .map(read)
        .collect()
    });
    &PRESETS
}

impl Preset {
    pub fn named(name: &str) -> Option<&'static Self> {
        presets()
            .iter()
            .find(|preset| preset.name.eq_ignore_ascii_case(name))
    }

    pub fn topology(&self) -> Result<Topology, InputError> {
        let cpus = cached(Source::Synthetic(self.cpus.clone()))?;
        let gpus = self.gpus.iter().flat_map(|gpus| {
            gpus.cores.iter().map(|cores| Gpu {
                model: Some(gpus.model.clone()),
                vendor: Some(gpus.vendor),
                cores: Bits::parse_list(cores, MAX_INDEX).unwrap_or_default(),
            })
        });
        Ok(Topology {
            gpus: gpus.collect(),
            memory_mb: self.memory_gb << 10,
            usual_socket: self.socket,
            ..Topology::clone(&cpus)
        })
    }
}
