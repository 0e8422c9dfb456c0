//! Nothing outlives dryrack, and no client can harm another.

use std::fs;
use std::io::{Read, Write};
use std::os::unix::fs::PermissionsExt;
use std::os::unix::net::UnixStream;
use std::os::unix::process::CommandExt;
use std::path::{Path, PathBuf};
use std::process::{Child, Stdio};

use nix::sys::signal::{Signal, kill, killpg};
use nix::unistd::Pid;

use crate::common::{PROGRAM, ran};
use crate::lab::{Lab, printed, run, until};

/// A cluster whose script has run, and which stays until this is dropped.
struct Running {
    dryrack: Child,
    folder: PathBuf,
}

impl Running {
    fn after(lab: &Lab, script: &str) -> Self {
        let script = format!("{script}\necho $DRYRACK_FOLDER >folder; exec cat");
        let dryrack = lab
            .exec(&[], &script)
            .stdin(Stdio::piped())
            .process_group(0)
            .spawn()
            .unwrap();
        until("the script", || lab.read("folder").ends_with('\n'));
        Self {
            dryrack,
            folder: lab.read("folder").trim().into(),
        }
    }

    fn pid(&self) -> Pid {
        Pid::from_raw(self.dryrack.id() as i32)
    }

    fn connect(&self) -> UnixStream {
        UnixStream::connect(self.folder.join("socket")).unwrap()
    }
}

impl Drop for Running {
    fn drop(&mut self) {
        self.dryrack.wait().unwrap();
    }
}

/// Tasks, a daemon in a session of its own and a process that ignores signals, all of which note their pids.
const MANY_PROCESSES: &str = r#"
cat >stay <<'END'
#!/bin/bash
trap '' TERM INT HUP
echo $$ >>pids
exec sleep 1000
END
chmod +x stay
sbatch -Q -N2 --wrap '(setsid ./stay &); srun ./stay & ./stay'
setsid salloc -Q ./stay 2>/dev/null &
five() { [[ $(wc -l <pids) == 5 ]]; }
until_true 50 five"#;

fn survivors(lab: &Lab) -> usize {
    let is_alive = |pid: &&str| {
        fs::read_to_string(format!("/proc/{pid}/stat")).is_ok_and(|stat| !stat.contains(") Z"))
    };
    lab.read("pids").lines().filter(is_alive).count()
}

#[test]
fn no_process_or_file_survives_dryrack() {
    let endings: [fn(&mut Running); 5] = [
        |cluster| kill(cluster.pid(), Signal::SIGKILL).unwrap(),
        |cluster| killpg(cluster.pid(), Signal::SIGKILL).unwrap(),
        |cluster| kill(cluster.pid(), Signal::SIGTERM).unwrap(),
        |cluster| killpg(cluster.pid(), Signal::SIGINT).unwrap(),
        |cluster| drop(cluster.dryrack.stdin.take()),
    ];
    for end in endings {
        let lab = Lab::new();
        let mut cluster = Running::after(&lab, MANY_PROCESSES);
        assert_eq!(survivors(&lab), 5);
        end(&mut cluster);
        until("the processes to go", || {
            survivors(&lab) == 0 && !cluster.folder.exists()
        });
    }
}

#[test]
fn a_cancel_reaches_a_child_that_left_its_process_group() {
    let output = run(
        r#"job=$(sbatch --parsable --wrap 'trap "" TERM; env --default-signal setsid sh -c "echo \$\$ >pid; exec sleep 1000"; echo $? >status')
           until_true 30 test -s pid; scancel $job; until_true 30 test -s status; cat status"#,
    );
    assert_eq!(output, "143\n");
}

#[test]
fn the_folder_is_private() {
    let lab = Lab::new();
    let cluster = Running::after(&lab, "");
    let mode = fs::metadata(&cluster.folder).unwrap().permissions().mode();
    assert_eq!(mode & 0o777, 0o700);
}

#[test]
#[ignore = "needs root, to become another user"]
#[allow(
    unsafe_code,
    reason = "only a bare system call changes the user of one thread"
)]
fn root_as_another_user_is_refused() {
    let lab = Lab::new();
    let cluster = Running::after(&lab, "");
    let socket = cluster.folder.join("socket");
    for path in [&lab.path(""), &cluster.folder, &socket] {
        fs::set_permissions(path, fs::Permissions::from_mode(0o777)).unwrap();
    }
    let as_nobody = move || {
        // SAFETY: the bare system call changes this thread alone, which then ends.
        assert_eq!(
            unsafe { libc::syscall(libc::SYS_setresuid, 65534, 65534, 65534) },
            0
        );
        let mut reply = Vec::new();
        UnixStream::connect(socket)
            .unwrap()
            .read_to_end(&mut reply)
            .unwrap();
        String::from_utf8_lossy(&reply).into_owned()
    };
    assert!(
        std::thread::spawn(as_nobody)
            .join()
            .unwrap()
            .contains("belongs to another user")
    );
}

#[test]
fn garbage_and_stalled_clients_harm_no_one() {
    let lab = Lab::new();
    let cluster = Running::after(&lab, "");
    let frame =
        |json: &str| [&(json.len() as u32).to_le_bytes(), &[0; 4], json.as_bytes()].concat();
    let noise: Vec<_> = (0..1_000_000u32)
        .map(|number| (number.wrapping_mul(2_654_435_761) >> 13) as u8)
        .collect();
    let deep = frame(&"[".repeat(100_000));
    for garbage in [
        &b"GET / HTTP/1.1\r\n\r\n"[..],
        &[0xFF; 64],
        &[0; 64],
        &frame("{}"),
        &deep,
        &noise,
    ] {
        let mut socket = cluster.connect();
        // The server may hang up before all is written.
        let _ = socket.write_all(garbage);
        assert_eq!(
            socket.read(&mut [0]).unwrap_or(0),
            0,
            "it was not hung up on"
        );
    }
    let (_silent, mut halfway) = (cluster.connect(), cluster.connect());
    halfway.write_all(&frame("{\"call\":null}")[..12]).unwrap();
    let srun = cluster.folder.join("bin/srun");
    let mut unread = lab
        .command(srun.to_str().unwrap())
        .arg("yes")
        .stdout(Stdio::piped())
        .spawn()
        .unwrap();
    unread
        .stdout
        .as_mut()
        .unwrap()
        .read_exact(&mut [0])
        .unwrap();
    assert_eq!(
        printed(lab.command(srun.to_str().unwrap()).args(["echo", "served"])),
        "served\n"
    );
    unread.kill().and_then(|()| unread.wait()).unwrap();
}

#[test]
fn a_killed_srun_takes_its_step_with_it() {
    let output = run(
        r#"job=$(sbatch --parsable --wrap 'sleep 1000'); await_state $job RUNNING
           srun --jobid=$job sh -c 'echo $$ >pid; exec sleep 1000' & until_true 30 test -s pid
           kill -KILL $!; dead() { ! kill -0 $(<pid) && ! has_step $job.0; }; until_true 30 dead; state_of $job"#,
    );
    assert_eq!(output, "RUNNING\n");
}

#[test]
fn two_hundred_clients_at_once_lose_and_double_no_job() {
    let lab = Lab::new();
    let output = lab.run(
        r#"for i in {1..200}; do sbatch --parsable -o /dev/null --wrap "echo $i >>ran" >>ids & done; wait
           empty() { [[ -z $(squeue -h) ]]; }; until_true 60 empty; sacct -nPX -o State | uniq -c"#,
    );
    assert_eq!(output.trim(), "200 COMPLETED");
    for file in ["ids", "ran"] {
        let mut numbers: Vec<u32> = lab
            .read(file)
            .lines()
            .map(|line| line.parse().unwrap())
            .collect();
        numbers.sort_unstable();
        assert_eq!(
            numbers,
            (numbers[0]..numbers[0] + 200).collect::<Vec<_>>(),
            "{file}"
        );
    }
}

#[test]
fn the_cap_on_tasks_is_a_clear_error() {
    let script = "srun -n3 true; echo $?; srun -n4 true 2>&1 | head -1; srun -n3 true; echo $?";
    assert_eq!(
        printed(&mut Lab::new().exec(&["--max-tasks", "3"], script)),
        "0\nerror: dryrack cannot start more tasks: the limit is 3 at a time; raise it with --max-tasks\n0\n"
    );
}

#[test]
fn no_network_port_is_opened() {
    let lab = Lab::new();
    let cluster = Running::after(&lab, "srun true");
    let unix = fs::read_to_string("/proc/net/unix").unwrap();
    let files = fs::read_dir(format!("/proc/{}/fd", cluster.pid())).unwrap();
    let targets: Vec<_> = files
        .filter_map(|file| fs::read_link(file.ok()?.path()).ok())
        .collect();
    let inodes = targets
        .iter()
        .filter_map(|target| target.to_str()?.strip_prefix("socket:[")?.strip_suffix(']'));
    let network = ["tcp", "tcp6", "udp", "udp6"]
        .map(|kind| fs::read_to_string(Path::new("/proc/net").join(kind)));
    let network: String = network.into_iter().flatten().collect();
    let (of_unix, others): (Vec<_>, Vec<_>) =
        inodes.partition(|inode| unix.contains(&format!(" {inode}")));
    assert!(
        !of_unix.is_empty()
            && !others
                .iter()
                .any(|inode| network.contains(&format!(" {inode} ")))
    );
}

#[test]
fn exec_ends_with_its_command_whatever_is_queued() {
    let lab = Lab::new();
    assert_eq!(
        lab.exec(&[], "sbatch -Q --wrap 'sleep 1000'; exit 7")
            .status()
            .unwrap()
            .code(),
        Some(7)
    );
    ran(lab.command(PROGRAM).args(["exec", "--", "no-such-program"]))
        .exits(2)
        .says("cannot run `no-such-program`");
}
