//! Clusters' folders and hardware to test with.

use std::fs;
use std::path::{Path, PathBuf};

use serde_json::{Value, json};

use crate::common::{Desk, Ran};

/// The least that makes a cluster.
pub const SMALL: &str = "NodeName=n[1-2] CPUs=4\nPartitionName=p Nodes=ALL Default=YES\n";

pub fn folder(files: &[(&str, &str)]) -> Desk {
    let desk = Desk::new();
    for (name, text) in files {
        desk.write(name, text);
    }
    desk
}

pub fn cluster(slurm_conf: &str) -> Desk {
    Desk::with("slurm.conf", slurm_conf)
}

/// A desk that is a cluster's folder.
pub trait Cluster {
    fn info_under(&self, release: &str) -> Ran;

    fn info(&self) -> Ran {
        self.info_under("26.05")
    }

    /// What shell lines print on this cluster, in virtual time.
    fn types(&self, release: &str, lines: &str) -> String;
}

impl Cluster for Desk {
    fn info_under(&self, release: &str) -> Ran {
        self.dryrack(&format!("info --json --cluster . --slurm {release}"))
    }

    fn types(&self, release: &str, lines: &str) -> String {
        let scenario =
            json!({"version": 1, "cluster": ".", "timeline": [{"at": "0s", "run": lines}]});
        self.write("typed.yaml", scenario.to_string());
        let outcome = self
            .dryrack(&format!("run typed.yaml --json --slurm {release}"))
            .json();
        let output = outcome["transcript"][0]["output"].as_str().unwrap();
        output.trim_end().to_owned()
    }
}

impl Ran {
    #[track_caller]
    pub fn refused(&self, words: &str) {
        assert_eq!(
            self.status,
            Some(2),
            "expected `{words}`, got: {}",
            self.err
        );
        assert!(
            self.err.contains(words) && self.err.len() < 2000,
            "expected `{words}`, got: {}",
            self.err
        );
    }
}

/// The entry for a key in what `info --json` printed.
#[track_caller]
pub fn setting<'a>(info: &'a Value, key: &str) -> &'a Value {
    let settings = info["settings"].as_array().unwrap();
    settings
        .iter()
        .find(|setting| setting["key"] == key)
        .unwrap()
}

pub fn files_in(folder: &Path) -> Vec<PathBuf> {
    let mut files: Vec<PathBuf> = fs::read_dir(folder)
        .unwrap()
        .map(|entry| entry.unwrap().path())
        .collect();
    files.sort();
    files
}

/// XML 2.0 for two packages of two cores of two threads. `devices` goes into the second package.
pub fn xml(devices: &str) -> String {
    let open = |kind: &str, index: u32, cpus: u32, nodes: u32| {
        format!(
            "<object type=\"{kind}\" os_index=\"{index}\" cpuset=\"{cpus:#x}\" complete_cpuset=\"{cpus:#x}\" \
             nodeset=\"{nodes:#x}\" complete_nodeset=\"{nodes:#x}\">\n"
        )
    };
    let package = |package: u32| {
        let cpus = 0x33 << (2 * package);
        let nodes = 1 << package;
        let pu = |pu: u32| open("PU", pu, 1 << pu, nodes) + "</object>\n";
        let core = |core: u32| {
            open("Core", core, 0x11 << core, nodes) + &pu(core) + &pu(core + 4) + "</object>\n"
        };
        [
            open("Package", package, cpus, nodes).as_str(),
            &open("NUMANode", package, cpus, nodes),
            "</object>\n",
            &core(2 * package),
            &core(2 * package + 1),
            if package == 1 { devices } else { "" },
            "</object>\n",
        ]
        .concat()
    };
    let machine = open("Machine", 0, 0xff, 3);
    format!(
        "<?xml version=\"1.0\"?>\n<topology version=\"2.0\">\n{machine}{}{}</object>\n</topology>\n",
        package(0),
        package(1)
    )
}

/// One GPU that three drivers list.
pub const GPU: &str = r#"<object type="PCIDev" pci_busid="0000:81:00.0" pci_type="0302 [10de:1db1] [10de:1212] a1">
<object type="OSDev" name="cuda0"/><object type="OSDev" name="opencl0d0"/>
<object type="OSDev" name="nvml0"><info name="GPUModel" value="Tesla V100-SXM2-16GB"/></object></object>
"#;
