//! An empty folder to run dryrack in.

use std::fs;
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};
use std::process::{Command, Output, Stdio};
use std::time::{Duration, Instant};

use tempfile::TempDir;

pub const DRYRACK: &str = env!("CARGO_BIN_EXE_dryrack");

/// Two nodes of 256 CPUs, which is more than any mask of the machine that runs the tests is likely to hold.
const CONF: &str = "\
SelectType=select/cons_tres
SelectTypeParameters=CR_Core
TaskPlugin=task/affinity
PrologFlags=Contain
SchedulerParameters=batch_sched_delay=0
NodeName=n[1-2] Sockets=2 CoresPerSocket=128 ThreadsPerCore=1 RealMemory=16000
PartitionName=debug Nodes=ALL Default=YES
";

pub fn repository(path: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join(path)
}

pub fn until(what: &str, mut holds: impl FnMut() -> bool) {
    let deadline = Instant::now() + Duration::from_secs(60);
    while !holds() {
        assert!(Instant::now() < deadline, "gave up waiting for {what}");
        std::thread::sleep(Duration::from_millis(20));
    }
}

pub fn text(bytes: &[u8]) -> String {
    String::from_utf8_lossy(bytes).into()
}

/// What a command printed, which must have succeeded.
#[track_caller]
pub fn printed(command: &mut Command) -> String {
    let Output {
        status,
        stdout,
        stderr,
    } = command.output().unwrap();
    assert!(
        status.success(),
        "{status}\n{}\n{}",
        text(&stdout),
        text(&stderr)
    );
    text(&stdout)
}

pub struct Lab(TempDir);

impl Lab {
    pub fn new() -> Self {
        let lab = Self(tempfile::tempdir().unwrap());
        lab.write("cluster/slurm.conf", CONF);
        lab
    }

    pub fn path(&self, name: &str) -> PathBuf {
        self.0.path().join(name)
    }

    /// The file is executable.
    pub fn write(&self, name: &str, text: &str) {
        let path = self.path(name);
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        fs::write(&path, text).unwrap();
        fs::set_permissions(path, fs::Permissions::from_mode(0o755)).unwrap();
    }

    pub fn read(&self, name: &str) -> String {
        fs::read_to_string(self.path(name)).unwrap_or_default()
    }

    /// A command that runs here, is at home here, and has `dryrack` on its `PATH`.
    pub fn command(&self, program: &str) -> Command {
        let path = format!(
            "{}:{}",
            Path::new(DRYRACK).parent().unwrap().display(),
            std::env::var("PATH").unwrap()
        );
        let mut command = Command::new(program);
        command
            .current_dir(self.0.path())
            .stdin(Stdio::null())
            .env("PATH", path)
            .env("LC_ALL", "C");
        command
            .env("HOME", self.0.path())
            .env("XDG_RUNTIME_DIR", self.0.path());
        command.env("LIB", repository("tests/conformance/transcripts/lib.sh"));
        command
    }

    /// `dryrack exec` of a Bash script that has the transcripts' helpers.
    pub fn exec(&self, options: &[&str], script: &str) -> Command {
        let mut command = self.command(DRYRACK);
        command.args(["exec", "--cluster", "cluster"]).args(options);
        command.args([
            "--",
            "timeout",
            "--foreground",
            "100",
            "bash",
            "-c",
            &format!(". \"$LIB\"\n{script}"),
        ]);
        command
    }

    #[track_caller]
    pub fn run(&self, script: &str) -> String {
        printed(&mut self.exec(&[], script))
    }
}

/// What a script prints under a cluster of its own.
#[track_caller]
pub fn run(script: &str) -> String {
    Lab::new().run(script)
}
