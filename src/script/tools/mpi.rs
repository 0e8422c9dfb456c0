//! `mpirun` and `mpiexec`, as MPICH's Hydra runs them: one `srun` starts a proxy on each node that has
//! ranks, and the proxy starts the ranks.

use indexmap::IndexSet;
use itertools::Itertools;
use serde::{Deserialize, Serialize};

use super::{Halt, Ran};
use crate::base::{Env, hostlist};
use crate::script::shell::{Shell, quote};

const PROXY: &str = "/usr/bin/hydra_pmi_proxy";
/// The variable in which the proxies find the [`Plan`], as JSON.
const PLAN: &str = "HYDRA_PLAN";
/// The only variables in which ranks see their own step's values, and not the launcher's.
const OF_PROXY: [&str; 2] = ["SLURM_NODEID", "SLURM_PROCID"];
/// Hydra's status for a command line that it cannot use.
const BAD_USAGE: u8 = 255;

/// From 23.11 a job's environment tells launchers, through these, to pass `--external-launcher`.
const EXTRA_ARGUMENTS: [&str; 3] = [
    "HYDRA_LAUNCHER_EXTRA_ARGS",
    "I_MPI_HYDRA_BOOTSTRAP_EXEC_EXTRA_ARGS",
    "OMPI_MCA_plm_slurm_args",
];

/// Options of MPICH, Intel MPI and Open MPI that do not change which node a rank is on, by the number
/// of values that they take.
const WITHOUT_EFFECT: [&str; 3] = [
    "allow-run-as-root bind-to-core bind-to-none bind-to-socket bycore byslot check-mpi check_mpi \
     disable-auto-cleanup display-allocation display-map envall genvall oversubscribe \
     print-all-exitcodes print-rank-map q quiet report-bindings tag-output timestamp-output \
     use-hwthread-cpus v verbose",
    "bind-to binding bootstrap cpu-list cpu-set cpus-per-proc cpus-per-rank display envlist genvlist \
     iface launcher membind output-filename prefix rank-by rmk timeout",
    "gmca mca prtemca",
];

/// One part of `mpirun -n 2 a : -n 4 b`.
#[derive(Default, Serialize, Deserialize)]
struct Executable {
    /// `None` means one for each slot.
    ranks: Option<u32>,
    env: Env,
    folder: Option<String>,
    argv: Vec<String>,
}

#[derive(Default)]
struct Request {
    executables: Vec<Executable>,
    /// Names with their slots, if the user chose them.
    hosts: Option<Vec<(String, u32)>>,
    per_node: Option<u32>,
    /// Open MPI's `--map-by node`: one rank to each node in turn.
    is_cyclic: bool,
    labels: bool,
    env: Env,
}

/// What the proxies are to start.
#[derive(Serialize, Deserialize)]
struct Plan {
    /// Ranks fill these in order, and start again at the first. Each is a proxy and its slots.
    slots: Vec<(usize, u32)>,
    executables: Vec<Executable>,
    labels: bool,
    /// Ranks get the launcher's variables, even where the step has others of the same names.
    env: Env,
}

struct Words<'a> {
    rest: std::slice::Iter<'a, String>,
    /// The value of an option written `--name=value`.
    attached: Option<&'a str>,
}

impl<'a> Words<'a> {
    fn value(&mut self) -> Result<&'a str, Halt> {
        let next = self.attached.take();
        next.or_else(|| self.rest.next().map(String::as_str))
            .ok_or_else(|| "an option that lacks its value".into())
    }

    /// Hydra takes 0, and what is no number, for no count at all.
    fn count(&mut self) -> Result<Option<u32>, Halt> {
        Ok(self.value()?.parse().ok().filter(|count| *count > 0))
    }

    /// `NAME=value`, or `NAME value`.
    fn variable(&mut self) -> Result<(String, String), Halt> {
        let first = self.value()?;
        Ok(match first.split_once('=') {
            Some((name, text)) => (name.into(), text.into()),
            None => (first.into(), self.value()?.into()),
        })
    }
}

impl Request {
    fn parse(shell: &Shell, args: &[String]) -> Result<Self, Halt> {
        let mut request = Self::default();
        for part in args.split(|word| word == ":") {
            let mut executable = Executable::default();
            let mut words = Words {
                rest: part.iter(),
                attached: None,
            };
            while let Some(word) = words.rest.next() {
                if !word.starts_with('-') {
                    executable.argv = [word].into_iter().chain(words.rest).cloned().collect();
                    break;
                }
                let mut name = word.trim_start_matches('-');
                if let Some((before, value)) = name.split_once('=') {
                    name = before;
                    words.attached = Some(value);
                }
                request.take_option(shell, name, &mut words, &mut executable)?;
            }
            request.executables.push(executable);
        }
        Ok(request)
    }

    fn take_option(
        &mut self,
        shell: &Shell,
        name: &str,
        words: &mut Words<'_>,
        executable: &mut Executable,
    ) -> Result<(), Halt> {
        match name {
            "n" | "np" | "c" => executable.ranks = words.count()?,
            "N" | "ppn" | "npernode" | "perhost" => self.per_node = words.count()?,
            "pernode" => self.per_node = Some(1),
            "bynode" | "rr" => self.is_cyclic = true,
            "l" | "prepend-rank" => self.labels = true,
            "wdir" | "wd" => executable.folder = Some(words.value()?.into()),
            "genv" => self.env.extend([words.variable()?]),
            "env" => executable.env.extend([words.variable()?]),
            "x" => {
                if let Some((name, text)) = words.value()?.split_once('=') {
                    self.env.insert(name.into(), text.into());
                }
            }
            "H" | "host" | "hosts" => {
                let hosts = words.value()?.split(',').filter_map(host);
                self.hosts.get_or_insert_default().extend(hosts);
            }
            "f" | "hostfile" | "machinefile" => {
                let path = shell.path(words.value()?);
                let text = shell.world.files.read(&path).unwrap_or_default();
                let hosts = text.lines().filter_map(host).collect_vec();
                if hosts.is_empty() {
                    shell.warn("the host file is assumed to name all nodes of the job");
                } else {
                    self.hosts = Some(hosts);
                }
            }
            "map-by" => {
                let policy = words.value()?;
                match policy.split(':').collect_vec()[..] {
                    ["node", ..] => self.is_cyclic = true,
                    ["ppr", count, "node", ..] => self.per_node = count.parse().ok(),
                    ["ppr", ..] => return Err(format!("`--map-by {policy}`").into()),
                    _ => {}
                }
            }
            _ => {
                let has_it = |names: &&str| names.split_whitespace().any(|known| known == name);
                let values = WITHOUT_EFFECT.iter().position(has_it);
                for _ in 0..values.ok_or_else(|| format!("the option `{name}`"))? {
                    words.value()?;
                }
            }
        }
        Ok(())
    }

    /// The plan, and the nodes of its proxies.
    fn plan(mut self, shell: &Shell) -> (Plan, Vec<String>) {
        let mut hosts = self.hosts.unwrap_or_else(|| hosts_of_job(shell));
        if let Some(per_node) = self.per_node.filter(|count| *count > 0) {
            for (_, slots) in &mut hosts {
                *slots = per_node;
            }
        }
        let all = hosts.iter().map(|(_, slots)| *slots);
        let all = all.fold(0, u32::saturating_add);
        let mut left: u32 = 0;
        for executable in &mut self.executables {
            left = left.saturating_add(*executable.ranks.get_or_insert(all));
        }
        let mut nodes = IndexSet::new();
        let mut slots = Vec::new();
        for (name, count) in hosts {
            if left == 0 {
                break;
            }
            let count = if self.is_cyclic { 1 } else { count };
            slots.push((nodes.insert_full(name).0, count));
            left = left.saturating_sub(count);
        }
        let mut env = shell.vars.env();
        for name in OF_PROXY {
            env.remove(name);
        }
        env.extend(self.env);
        let plan = Plan {
            slots,
            executables: self.executables,
            labels: self.labels,
            env,
        };
        (plan, nodes.into_iter().collect())
    }
}

/// `NAME`, `NAME:SLOTS` or `NAME slots=SLOTS`.
fn host(text: &str) -> Option<(String, u32)> {
    let mut parts = text.split('#').next()?.split([':', ' ', '\t']);
    let name = parts.find(|part| !part.is_empty())?;
    let slots = parts.find_map(|part| part.trim_start_matches("slots=").parse().ok());
    Some((name.to_owned(), slots.unwrap_or(1).max(1)))
}

/// The job's nodes with their shares of `SLURM_TASKS_PER_NODE`, which reads like `16(x2),4`.
fn hosts_of_job(shell: &Shell) -> Vec<(String, u32)> {
    let list = shell.vars.text("SLURM_JOB_NODELIST").unwrap_or_default();
    let mut nodes = hostlist::expand(list).unwrap_or_default();
    if nodes.is_empty() {
        nodes.push(shell.seat.hostname.clone());
    }
    let shares = shell.vars.text("SLURM_TASKS_PER_NODE").unwrap_or_default();
    let shares = shares.split(',').flat_map(|share| {
        let share = share.trim_end_matches(')');
        let (tasks, times) = share.split_once("(x").unwrap_or((share, "1"));
        std::iter::repeat_n(
            tasks.parse().unwrap_or(1).max(1),
            times.parse().unwrap_or(1),
        )
    });
    nodes
        .into_iter()
        .zip(shares.chain(std::iter::repeat(1)))
        .collect()
}

pub async fn mpirun(shell: &mut Shell, args: &[String]) -> Ran {
    // It is common to log this before the real call.
    if matches!(args, [only] if ["--version", "-version", "-V", "-info"].contains(&only.as_str())) {
        shell.fd(1).lacks_output_of(&"mpirun".into());
        return Ok(0);
    }
    let request = Request::parse(shell, args)?;
    if request.executables.iter().any(|part| part.argv.is_empty()) {
        shell.error("mpirun: no executable specified");
        return Ok(BAD_USAGE);
    }
    let names_hosts = request.hosts.is_some();
    let (mut plan, nodes) = request.plan(shell);
    if nodes.is_empty() {
        return Err("an empty list of hosts".into());
    }
    let mut command = Vec::new();
    if shell.vars.text("SLURM_JOB_ID").is_some() {
        command = srun_line(shell, &nodes, names_hosts);
        let words = args.iter().map(|word| quote(word)).join(" ");
        shell.launcher = Some(format!("mpirun {words}"));
    } else {
        // Outside a job, one proxy here starts all the ranks.
        plan.slots = vec![(0, 1)];
    }
    command.push(PROXY.into());
    let plan = serde_json::to_string(&plan).map_err(|error| error.to_string())?;
    shell.vars.export(PLAN, plan);
    Ok(shell.exec(&command).await?)
}

fn srun_line(shell: &Shell, nodes: &[String], names_hosts: bool) -> Vec<String> {
    let count = nodes.len();
    let mut line = format!("srun -N{count} -n{count} --input=none --export=ALL");
    if names_hosts {
        line += &format!(" --nodelist={}", nodes.join(","));
    }
    let extra = EXTRA_ARGUMENTS
        .iter()
        .find_map(|name| shell.vars.text(name));
    line.split_whitespace()
        .chain(extra.unwrap_or_default().split_whitespace())
        .map(str::to_owned)
        .collect()
}

impl Plan {
    fn size(&self) -> u32 {
        let counts = self.executables.iter().filter_map(|part| part.ranks);
        counts.fold(0, u32::saturating_add)
    }

    fn ranks_of(&self, proxy: usize) -> impl Iterator<Item = u32> {
        let size = self.size();
        let runs = self
            .slots
            .iter()
            .cycle()
            .scan(0, move |first, (owner, count)| {
                let run = *first..count.saturating_add(*first).min(size);
                *first = run.end;
                (!run.is_empty()).then_some((*owner, run))
            });
        runs.filter(move |(owner, _)| *owner == proxy)
            .flat_map(|(_, run)| run)
    }

    fn executable_of(&self, mut rank: u32) -> Option<&Executable> {
        for executable in &self.executables {
            match rank.checked_sub(executable.ranks?) {
                Some(later) => rank = later,
                None => return Some(executable),
            }
        }
        None
    }
}

/// Starts this node's ranks. Hydra's status is the bitwise or of theirs.
pub async fn proxy(shell: &mut Shell, _: &[String]) -> Ran {
    let plan = shell.vars.text(PLAN).unwrap_or_default();
    let plan: Plan = serde_json::from_str(plan).map_err(|_| "no mpirun before it")?;
    let index = match shell.vars.text("SLURM_NODEID") {
        Some(index) if shell.vars.text("SLURM_JOB_ID").is_some() => index.parse().unwrap_or(0),
        _ => 0,
    };
    shell.vars.unset(PLAN);
    for (name, text) in &plan.env {
        shell.vars.export(name, text.clone());
    }
    let mut children = Vec::new();
    for (local, rank) in (0..).zip(plan.ranks_of(index)) {
        let executable = plan.executable_of(rank).ok_or("this rank")?;
        let mut child = shell.fork()?;
        let numbers = [
            ("PMI_RANK", rank),
            ("PMI_SIZE", plan.size()),
            ("MPI_LOCALRANKID", local),
            ("OMPI_COMM_WORLD_RANK", rank),
            ("OMPI_COMM_WORLD_SIZE", plan.size()),
            ("OMPI_COMM_WORLD_LOCAL_RANK", local),
        ];
        for (name, number) in numbers {
            child.vars.export(name, number.to_string());
        }
        for (name, text) in &executable.env {
            child.vars.export(name, text.clone());
        }
        if let Some(folder) = &executable.folder {
            child.change_folder(folder);
        }
        if plan.labels {
            let output = child.fd(1).copy(Some(format!("[{rank}] ")));
            child.fds.insert(1, output);
        }
        child.under_srun = true;
        let argv = executable.argv.clone();
        children.push(child.spawn(async move |child| child.exec(&argv).await));
    }
    let mut status = 0;
    for child in children {
        status |= shell.wait_for(&child).await;
    }
    Ok(status)
}
