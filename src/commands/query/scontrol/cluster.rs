//! `scontrol show node`, `partition`, `reservation` and `licenses`.

use itertools::Itertools;

use super::super::Outcome;
use super::super::job::clock_or;
use super::super::node::{NodeView, gres_count, over_subscribe, partition_state, preempt_mode};
use super::super::tres::{Tres, gres_held};
use super::super::view::{View, or, or_null, shown};
use super::show::{Page, text};
use super::show_job::not_found;
use crate::base::units::{Limit, full_clock};
use crate::base::{Bits, NodeId, Time, hostlist};
use crate::config::{JobDefaults, Memory, OverSubscribe, Partition};
use crate::records::Reservation;
use crate::release::rules::*;

pub fn nodes(view: &View, list: Option<&str>, page: &mut Page) -> Outcome {
    let Some(list) = list else {
        let present = view
            .config
            .node_ids()
            .filter(|&id| !view.records.node(id).future);
        present.for_each(|id| node(NodeView::new(view, id), page));
        return Ok(());
    };
    for name in hostlist::expand(list).unwrap_or_else(|_| vec![list.into()]) {
        match view.config.node_id(&name) {
            Some(id) => node(NodeView::new(view, id), page),
            None => return not_found(page, &format!("Node {name}")),
        }
    }
    Ok(())
}

/// What nodes have, in all.
fn configured_tres(view: &View, nodes: &[NodeId], counts_nodes: bool) -> String {
    let kinds = || nodes.iter().map(|&id| view.config.kind(id));
    let (cpus, memory) = (
        kinds().map(|kind| u64::from(kind.usable_cpus())).sum(),
        kinds().map(|kind| kind.memory_mb).sum(),
    );
    let tres = Tres::new(
        cpus,
        memory,
        if counts_nodes { nodes.len() as u64 } else { 0 },
        cpus,
    );
    tres.with_gres(view, |name, model| {
        kinds().map(|kind| gres_count(kind, name, model)).sum()
    })
    .show(view)
}

fn node(node: NodeView, page: &mut Page) {
    let NodeView {
        view,
        id,
        record,
        kind,
        ..
    } = node;
    let (name, boot, memory) = (
        view.name(id),
        view.date(record.boot_time),
        node.allocated_memory(),
    );
    let partitions = view
        .records
        .partitions
        .iter()
        .filter(|partition| partition.nodes.binary_search(&id).is_ok());
    let partitions = partitions.map(|partition| &partition.name).join(",");
    let held = |name: &str, model: Option<&str>| {
        node.shares()
            .map(|(_, share)| gres_held(view, id, share, name, model))
            .sum()
    };
    let allocated = Tres::new(node.allocated_cpus.into(), memory, 0, 0).with_gres(view, held);
    let effective = view.under(FIELDS_OF_22_05, format!(" CPUEfctv={}", kind.usable_cpus()));
    let later = view.under(FIELDS_OF_23_02, " ResumeAfterTime=None")
        + &view.under(FIELDS_OF_26_05, " SuspendTime=INFINITE");
    let (state, disk, weight) = (node.complete_state(), kind.tmp_disk_mb, record.weight);
    let used = if page.has_details {
        node.used_gres()
    } else {
        String::new()
    };
    page.record([
        text!("NodeName={name} Arch=x86_64 CoresPerSocket={} ", kind.cores_per_socket),
        text!("CPUAlloc={}{effective} CPUTot={} CPULoad=0.00", node.allocated_cpus, kind.cpus),
        text!("AvailableFeatures={}", node.features()),
        text!("ActiveFeatures={}", node.features()),
        text!("Gres={}", node.gres()),
        text!(if page.has_details => "GresDrain=N/A"),
        text!(if !used.is_empty() => "GresUsed={used}"),
        text!("NodeAddr={name} NodeHostName={name} Version={}", view.config.release),
        text!("OS=Linux "),
        text!(
            "RealMemory={} AllocMem={memory} FreeMem={} Sockets={} Boards={}",
            kind.memory_mb,
            node.free_memory(),
            kind.sockets,
            kind.boards
        ),
        specialised(node),
        text!("State={state} ThreadsPerCore={} TmpDisk={disk} Weight={weight} Owner=N/A MCS_label=N/A", kind.threads),
        text!(if !partitions.is_empty() => "Partitions={partitions} "),
        text!("BootTime={boot} SlurmdStartTime={boot}"),
        text!(if view.has(FIELDS_OF_21_08) => "LastBusyTime={}{later}", view.date(record.last_busy)),
        text!("CfgTRES={}", configured_tres(view, &[id], false)),
        text!("AllocTRES={}", allocated.show(view)),
        text!(if view.has(POWER_FIELDS) => "CapWatts=n/a"),
        text!("CurrentWatts=0 AveWatts=0"),
        text!(if view.has(POWER_FIELDS) => "ExtSensorsJoules=n/s ExtSensorsWatts=0 ExtSensorsTemp=n/s"),
        (!view.has(POWER_FIELDS) && !view.has(FIELDS_OF_25_05)).then(String::new),
        record
            .reason
            .as_ref()
            .map(|reason| format!("Reason={} [{}@{}]", reason.text, reason.user, view.date(reason.time))),
        node.reservation.filter(|_| view.has(FIELDS_OF_23_02)).map(|own| format!("ReservationName={}", own.name)),
    ]);
}

fn specialised(NodeView { kind, .. }: NodeView) -> Option<String> {
    let cpus: Bits = kind
        .spec_cores
        .iter()
        .flat_map(|core| core * kind.threads..(core + 1) * kind.threads)
        .collect();
    let cores =
        text!(if !cpus.is_empty() => "CoreSpecCount={} CPUSpecList={cpus} ", kind.spec_cores.len());
    let memory = text!(if kind.spec_memory_mb > 0 => "MemSpecLimit={}", kind.spec_memory_mb);
    [cores, memory]
        .into_iter()
        .flatten()
        .reduce(|cores, memory| cores + &memory)
}

pub fn partitions(view: &View, name: Option<&str>, page: &mut Page) -> Outcome {
    let all = view.records.partitions.iter();
    all.filter(|own| name.is_none_or(|name| own.name == name))
        .for_each(|own| partition(view, own, page));
    none_found(page, name, "Partition", "No partitions in the system")
}

fn none_found(page: &mut Page, name: Option<&str>, kind: &str, none: &str) -> Outcome {
    match name {
        _ if !page.text.is_empty() => {}
        Some(name) => return not_found(page, &format!("{kind} {name}")),
        None => page.text = format!("{none}\n"),
    }
    Ok(())
}

pub fn memory_setting(prefix: &str, memory: Option<Memory>) -> (String, String) {
    match memory {
        Some(Memory::PerCpu(size)) => (format!("{prefix}MemPerCPU"), size.to_string()),
        Some(Memory::PerNode(size)) if size > 0 => {
            (format!("{prefix}MemPerNode"), size.to_string())
        }
        _ => (format!("{prefix}MemPerNode"), "UNLIMITED".into()),
    }
}

pub fn job_defaults(defaults: JobDefaults) -> String {
    let cpus = defaults
        .cpus_per_gpu
        .map(|cpus| format!("DefCpuPerGPU={cpus}"));
    or_null(
        cpus.into_iter()
            .chain(
                defaults
                    .memory_per_gpu
                    .map(|size| format!("DefMemPerGPU={size}")),
            )
            .join(","),
    )
}

fn partition(view: &View, it: &Partition, page: &mut Page) {
    let yes = |is_so: bool| if is_so { "YES" } else { "NO" };
    let access = |what: &str, allowed: &[String], denied: &[String]| match (allowed, denied) {
        ([], [_, ..]) => format!("Deny{what}={}", denied.join(",")),
        _ => format!("Allow{what}={}", or(allowed.join(","), "ALL")),
    };
    let limit = |limit| clock_or(limit, full_clock, "UNLIMITED");
    let is_exclusive = it.over_subscribe == OverSubscribe::Exclusive;
    let exclusive = match view.has(FIELDS_OF_26_05) {
        true => format!("Exclusive={}", if is_exclusive { "NODE" } else { "NO" }),
        false => format!(
            "ExclusiveUser=NO{}",
            view.under(FIELDS_OF_24_05, " ExclusiveTopo=NO")
        ),
    };
    let memory = [("Def", it.default_memory), ("Max", it.max_memory)]
        .map(|(prefix, size)| memory_setting(prefix, size));
    let sets = it
        .node_sets
        .iter()
        .filter(|set| *set != "ALL" || view.has(FIELDS_OF_23_02))
        .join(",");
    let cpus: u64 = it
        .nodes
        .iter()
        .map(|&id| u64::from(view.config.kind(id).cpus))
        .sum();
    page.record([
        text!("PartitionName={}", it.name),
        text!(
            "{} {} {}",
            access("Groups", &it.allow_groups, &[]),
            access("Accounts", &it.allow_accounts, &it.deny_accounts),
            access("Qos", &it.allow_qos, &it.deny_qos)
        ),
        text!("AllocNodes=ALL Default={} QoS={}", yes(it.default), shown(it.qos.as_ref(), "N/A")),
        text!(
            "DefaultTime={} DisableRootJobs=NO {exclusive} GraceTime={} Hidden={}",
            shown(it.default_time.map(limit), "NONE"),
            it.grace_time.as_secs(),
            yes(it.hidden)
        ),
        text!(
            "MaxNodes={} MaxTime={} MinNodes={} LLN={} MaxCPUsPerNode={}{}",
            shown(it.max_nodes, "UNLIMITED"),
            limit(it.max_time),
            it.min_nodes,
            yes(it.least_loaded),
            shown(it.max_cpus_per_node, "UNLIMITED"),
            view.under(FIELDS_OF_23_02, " MaxCPUsPerSocket=UNLIMITED")
        ),
        text!(if !sets.is_empty() => "NodeSets={sets}"),
        text!("Nodes={}", or_null(view.hosts(&it.nodes))),
        text!(
            "PriorityJobFactor={} PriorityTier={} RootOnly=NO ReqResv=NO OverSubscribe={}",
            it.priority_job_factor,
            it.priority_tier,
            over_subscribe(view, it)
        ),
        text!(
            "OverTimeLimit={} PreemptMode={}",
            shown(it.over_time_limit.map(minutes), "NONE"),
            preempt_mode(view, it.preempt_mode)
        ),
        text!("State={} TotalCPUs={cpus} TotalNodes={} SelectTypeParameters=NONE", partition_state(it), it.nodes.len()),
        text!("JobDefaults={}", job_defaults(it.job_defaults)),
        Some(memory.iter().map(|(key, value)| format!("{key}={value}")).join(" ")),
        text!(if view.has(FIELDS_OF_22_05) => "TRES={}", or_null(configured_tres(view, &it.nodes, true))),
    ]);
}

pub fn minutes(limit: Limit) -> String {
    clock_or(limit, |seconds| (seconds / 60).to_string(), "UNLIMITED")
}

pub fn reservations(view: &View, name: Option<&str>, page: &mut Page) -> Outcome {
    let all = view.records.reservations.iter();
    all.filter(|own| name.is_none_or(|name| own.name == name))
        .for_each(|own| reservation(view, own, page));
    none_found(page, name, "Reservation", "No reservations in the system")
}

fn reservation(view: &View, it: &Reservation, page: &mut Page) {
    let kinds = || it.nodes.iter().map(|&id| view.config.kind(id));
    let (date, span) = (
        |time: Time| view.date(time),
        full_clock(it.end.secs_since(it.start)),
    );
    page.record([
        text!(
            "ReservationName={} StartTime={} EndTime={} Duration={span}",
            it.name,
            date(it.start),
            date(it.end)
        ),
        text!(
            "Nodes={} NodeCnt={} CoreCnt={} Features=(null) PartitionName={} Flags={}",
            or_null(view.hosts(&it.nodes)),
            it.nodes.len(),
            kinds().map(|kind| u64::from(kind.cores())).sum::<u64>(),
            shown(it.partition.as_ref(), "(null)"),
            it.flags.join(",")
        ),
        text!(
            "TRES=cpu={}",
            kinds().map(|kind| u64::from(kind.cpus)).sum::<u64>()
        ),
        text!(if view.has(FIELDS_OF_25_11) => "AllowedPartitions=(null) QOS=(null)"),
        text!(
            "Users={} Groups=(null) Accounts={} Licenses=(null) State={} BurstBuffer=(null){}",
            or_null(it.users.join(",")),
            or_null(it.accounts.join(",")),
            if it.is_active(view.now) {
                "ACTIVE"
            } else {
                "INACTIVE"
            },
            view.under(POWER_FIELDS, " Watts=n/a")
        ),
        text!("MaxStartDelay=(null)"),
    ]);
}

pub fn licenses(view: &View, name: Option<&str>, page: &mut Page) -> Outcome {
    let between = if page.is_one_line { " " } else { "\n    " };
    for it in view
        .records
        .licenses
        .iter()
        .filter(|own| name.is_none_or(|name| own.name == name))
    {
        let (total, used, free) = (it.total, it.used, it.total.saturating_sub(it.used));
        page.text += &format!(
            "LicenseName={}{between}Total={total} Used={used} Free={free} Reserved=0 Remote=no\n",
            it.name
        );
    }
    match name {
        _ if !page.text.is_empty() => {}
        Some(name) if view.has(FIELDS_OF_23_11) => {
            return Err(format!("scontrol: error: query \"{name}\" matched zero licenses.").into());
        }
        Some(_) => {}
        None => page.text += "No licenses configured in Slurm.\n",
    }
    Ok(())
}
