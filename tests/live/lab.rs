//! A folder with a cluster's files, in which scripts run under `dryrack exec`.

use std::fs;
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};
use std::time::{Duration, Instant};

use crate::common::{Desk, PROGRAM, in_project, ran};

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

pub fn until(what: &str, mut holds: impl FnMut() -> bool) {
    let deadline = Instant::now() + Duration::from_secs(60);
    while !holds() {
        assert!(Instant::now() < deadline, "gave up waiting for {what}");
        std::thread::sleep(Duration::from_millis(20));
    }
}

/// What a command printed, which must have succeeded.
#[track_caller]
pub fn printed(command: &mut Command) -> String {
    ran(command).exits(0).out
}

pub struct Lab(Desk);

impl Lab {
    /// Its path has no spaces, since it is to hold a cluster's own folder.
    pub fn empty() -> Self {
        Self(Desk(tempfile::tempdir().unwrap()))
    }

    pub fn new() -> Self {
        let lab = Self::empty();
        lab.write("cluster/slurm.conf", CONF);
        lab
    }

    pub fn path(&self, name: &str) -> PathBuf {
        self.0.path().join(name)
    }

    /// The file is executable.
    pub fn write(&self, name: &str, text: &str) {
        self.0.write(name, text);
        fs::set_permissions(self.path(name), fs::Permissions::from_mode(0o755)).unwrap();
    }

    /// Empty until the file exists.
    pub fn read(&self, name: &str) -> String {
        fs::read_to_string(self.path(name)).unwrap_or_default()
    }

    /// Makes the program `name` here, from `tests/live/c/NAME.c`.
    #[track_caller]
    pub fn compile(&self, name: &str, options: &[&str]) {
        let source = in_project(&format!("tests/live/c/{name}.c"));
        let mut cc = self.command("cc");
        cc.args(["-D_GNU_SOURCE", "-pthread", "-o", name]);
        printed(cc.arg(source).args(options));
    }

    /// A command that runs here, is at home here, and has `dryrack` on its `PATH`.
    pub fn command(&self, program: &str) -> Command {
        let path = format!(
            "{}:{}",
            Path::new(PROGRAM).parent().unwrap().display(),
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
        command.env("LIB", in_project("tests/conformance/transcripts/lib.sh"));
        command
    }

    /// `dryrack exec` of a Bash script that has the transcripts' helpers.
    pub fn exec(&self, options: &[&str], script: &str) -> Command {
        let mut command = self.command(PROGRAM);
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
