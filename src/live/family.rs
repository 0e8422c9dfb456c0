//! The processes that descend from one, as `/proc` shows them.

use std::collections::BTreeSet;
use std::fs::File;
use std::io::Read;
use std::time::{Duration, Instant};

use super::process::{self, kill};

/// How long to go on killing processes that do not die: those of another user, or stuck in the kernel.
const PATIENCE: Duration = Duration::from_secs(5);
/// The unit of times in `/proc`.
const CLOCK_TICK: Duration = Duration::from_millis(10);

pub struct Process {
    pub pid: i32,
    parent: i32,
    pub group: i32,
    pub is_srun: bool,
    /// It is running, or waits only for a CPU or the disk.
    pub is_runnable: bool,
    /// With that of the children which it has collected.
    pub cpu_time: Duration,
}

impl Process {
    fn read(pid: i32) -> Option<Self> {
        let mut stat = [0; 256];
        let mut file = File::open(format!("/proc/{pid}/stat")).ok()?;
        let length = file.read(&mut stat).ok()?;
        Self::parse(pid, &String::from_utf8_lossy(&stat[..length]))
    }

    /// The fields are those of proc_pid_stat(5). The name, which is in parentheses, may hold anything.
    fn parse(pid: i32, stat: &str) -> Option<Self> {
        let (name, rest) = stat.split_once(" (")?.1.rsplit_once(") ")?;
        let fields: Vec<_> = rest.splitn(16, ' ').collect();
        let [
            state,
            parent,
            group,
            ..,
            user,
            system,
            children_user,
            children_system,
            _,
        ] = fields[..]
        else {
            return None;
        };
        let mut cpu_time = Duration::ZERO;
        for ticks in [user, system, children_user, children_system] {
            cpu_time += CLOCK_TICK * ticks.parse().unwrap_or(u32::MAX);
        }
        Some(Self {
            pid,
            parent: parent.parse().ok()?,
            group: group.parse().ok()?,
            is_srun: name == "srun",
            is_runnable: matches!(state, "R" | "D"),
            cpu_time,
        })
    }
}

/// Parents come before their children. Only a subreaper finds those that were orphaned.
pub fn descendants(ancestor: i32) -> Vec<Process> {
    let mut others: Vec<_> = process::numbered_entries("/proc")
        .filter_map(Process::read)
        .collect();
    let mut found = Vec::new();
    let mut parents = BTreeSet::from([ancestor]);
    while !parents.is_empty() {
        let children: Vec<_> = others
            .extract_if(.., |process| parents.contains(&process.parent))
            .collect();
        parents = children.iter().map(|child| child.pid).collect();
        found.extend(children);
    }
    found
}

pub fn own_descendants() -> Vec<Process> {
    descendants(std::process::id() as i32)
}

pub fn kill_descendants_once() {
    for process in own_descendants() {
        kill(process.pid, libc::SIGKILL);
    }
}

/// Kills and collects all that descends from this process. False if some would not die.
pub fn kill_descendants() -> bool {
    let began = Instant::now();
    while let Ok(ended) = process::reap() {
        if began.elapsed() > PATIENCE {
            return false;
        }
        if ended.is_none() {
            kill_descendants_once();
            std::thread::sleep(Duration::from_millis(1) + began.elapsed() / 4);
        }
    }
    true
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_name_cannot_pass_for_other_fields() {
        let stat = "7 (a (srun) S 9) R 2 3 4 0 -1 0 0 0 0 0 10 20 30 40 20 0 1 0 555";
        let process = Process::parse(7, stat).unwrap();
        assert_eq!((process.parent, process.group), (2, 3));
        assert!(process.is_runnable && !process.is_srun);
        assert_eq!(process.cpu_time, Duration::from_secs(1));
    }
}
