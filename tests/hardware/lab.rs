//! A folder to write files in, and to run `dryrack` in.

use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

use serde_json::Value;
use tempfile::TempDir;

/// The least that makes a cluster.
pub const SMALL: &str = "NodeName=n[1-2] CPUs=4\nPartitionName=p Nodes=ALL Default=YES\n";

pub struct Lab(TempDir);

pub struct Reply {
    /// `None` after a signal.
    pub status: Option<i32>,
    pub out: String,
    pub err: String,
}

impl Lab {
    pub fn with(files: &[(&str, &str)]) -> Self {
        let lab = Self(
            tempfile::Builder::new()
                .prefix("dryrack é ")
                .tempdir()
                .unwrap(),
        );
        files.iter().for_each(|(name, text)| lab.write(name, text));
        lab
    }

    pub fn conf(text: &str) -> Self {
        Self::with(&[("slurm.conf", text)])
    }

    pub fn path(&self, name: &str) -> PathBuf {
        self.0.path().join(name)
    }

    pub fn write(&self, name: &str, bytes: impl AsRef<[u8]>) {
        fs::create_dir_all(self.path(name).parent().unwrap()).unwrap();
        fs::write(self.path(name), bytes).unwrap();
    }

    pub fn read(&self, name: &str) -> String {
        fs::read_to_string(self.path(name)).unwrap()
    }

    /// Runs `dryrack` with at most 1 GiB of data.
    pub fn run(&self, args: &[&str]) -> Reply {
        self.run_with(&[], args)
    }

    pub fn run_with(&self, variables: &[(&str, &str)], args: &[&str]) -> Reply {
        let output = Command::new("sh")
            .args([
                "-c",
                "ulimit -d 1048576 && exec \"$@\"",
                "sh",
                env!("CARGO_BIN_EXE_dryrack"),
            ])
            .args(args)
            .envs(variables.iter().copied())
            .current_dir(self.0.path())
            .output()
            .unwrap();
        let text = |bytes: &[u8]| String::from_utf8_lossy(bytes).into_owned();
        Reply {
            status: output.status.code(),
            out: text(&output.stdout),
            err: text(&output.stderr),
        }
    }

    pub fn info_under(&self, release: &str) -> Reply {
        self.run(&["info", "--json", "--cluster", ".", "--slurm", release])
    }

    pub fn info(&self) -> Reply {
        self.info_under("26.05")
    }

    /// What shell lines print on this folder's cluster, in virtual time.
    pub fn types(&self, release: &str, lines: &str) -> String {
        let scenario = serde_json::json!({"version": 1, "cluster": ".", "timeline": [{"at": "0s", "run": lines}]});
        self.write("typed.yaml", scenario.to_string());
        let outcome = self
            .run(&["run", "typed.yaml", "--json", "--slurm", release])
            .json();
        outcome["transcript"][0]["output"]
            .as_str()
            .unwrap()
            .trim_end()
            .to_owned()
    }
}

impl Reply {
    #[track_caller]
    pub fn ok(self) -> Self {
        assert_eq!(self.status, Some(0), "{}{}", self.out, self.err);
        self
    }

    #[track_caller]
    pub fn json(self) -> Value {
        serde_json::from_str(&self.ok().out).unwrap()
    }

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

/// A folder of other people's files beside the checkout, which most checkouts lack.
pub fn shared(name: &str) -> Option<PathBuf> {
    let folder = Path::new(env!("CARGO_MANIFEST_DIR"))
        .join("../shared")
        .join(name);
    if !folder.is_dir() {
        eprintln!("skipped: there is no ../shared/{name}");
    }
    folder.is_dir().then_some(folder)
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
        let (cpus, nodes) = (0x33 << (2 * package), 1 << package);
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
