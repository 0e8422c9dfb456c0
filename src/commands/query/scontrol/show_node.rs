//! `scontrol show node`.

use itertools::Itertools;

use super::super::Outcome;
use super::super::node::{complete_state, features, gres, gres_used};
use super::super::view::View;
use super::page::{Page, Record};
use crate::base::hostlist;
use crate::release::rules;
use crate::views::{BaseState, NodeInfo};

pub fn nodes(view: &View, list: Option<&str>, page: &mut Page) -> Outcome {
    let Some(list) = list else {
        for node in view.nodes() {
            if page.has_future_nodes || node.state.base != BaseState::Future {
                page.add(record(view, node, page));
            }
        }
        return Ok(());
    };
    for name in hostlist::expand(list).unwrap_or_else(|_| vec![list.into()]) {
        match view.config.node_id(&name) {
            Some(id) => page.add(record(view, view.node(id), page)),
            None => return page.not_found(&format!("Node {name}")),
        }
    }
    Ok(())
}

fn record(view: &View, node: NodeInfo, page: &Page) -> Record {
    [hardware(view, node, page), condition(view, node)].concat()
}

fn hardware(view: &View, node: NodeInfo, page: &Page) -> Record {
    let name = node.name();
    let kind = node.kind;
    let effective = view.under(
        rules::NODE_SHOWS_EFFECTIVE_CPUS,
        format!(" CPUEfctv={}", kind.usable_cpus()),
    );
    let mut lines = vec![
        format!(
            "NodeName={name} Arch=x86_64 CoresPerSocket={} ",
            kind.cores_per_socket
        ),
        format!(
            "CPUAlloc={}{effective} CPUTot={} CPULoad=0.00",
            node.alloc_cpus, kind.cpus
        ),
        format!("AvailableFeatures={}", features(node)),
        format!("ActiveFeatures={}", features(node)),
        format!("Gres={}", gres(node)),
    ];
    if page.has_details {
        lines.push("GresDrain=N/A".into());
        let used = gres_used(view, node);
        if !used.is_empty() {
            lines.push(format!("GresUsed={used}"));
        }
    }
    lines.extend([
        format!(
            "NodeAddr={name} NodeHostName={name} Version={}",
            view.config.release
        ),
        "OS=Linux ".into(),
        format!(
            "RealMemory={} AllocMem={} FreeMem={} Sockets={} Boards={}",
            kind.memory_mb,
            node.alloc_memory_mb(),
            node.free_memory_mb(),
            kind.sockets,
            kind.boards
        ),
    ]);
    let specialized = specialized(node);
    if !specialized.is_empty() {
        lines.push(specialized);
    }
    lines
}

/// The cores and memory that are kept from jobs.
fn specialized(node: NodeInfo) -> String {
    let mut line = String::new();
    let cores = node.kind.spec_cores.len();
    if cores > 0 {
        line += &format!(
            "CoreSpecCount={cores} CPUSpecList={} ",
            node.specialized_cpus()
        );
    }
    if node.kind.spec_memory_mb > 0 {
        line += &format!("MemSpecLimit={}", node.kind.spec_memory_mb);
    }
    line
}

fn condition(view: &View, node: NodeInfo) -> Record {
    let mut lines = vec![format!(
        "State={} ThreadsPerCore={} TmpDisk={} Weight={} Owner={} MCS_label=N/A",
        complete_state(node),
        node.kind.threads,
        node.kind.tmp_disk_mb,
        node.weight(),
        node.owner()
            .map_or("N/A".into(), |user| format!("{}({})", user.name, user.uid))
    )];
    let partitions = node
        .partitions()
        .map(|partition| partition.name())
        .join(",");
    if !partitions.is_empty() {
        lines.push(format!("Partitions={partitions} "));
    }
    let boot = view.date(node.boot_time());
    lines.push(format!("BootTime={boot} SlurmdStartTime={boot}"));
    if view.has(rules::NODE_SHOWS_LAST_BUSY_TIME) {
        lines.push(format!(
            "LastBusyTime={}{}{}",
            view.date(node.last_busy()),
            view.under(rules::NODE_SHOWS_RESUME_AFTER_TIME, " ResumeAfterTime=None"),
            view.under(rules::NODE_SHOWS_SUSPEND_TIME, " SuspendTime=INFINITE")
        ));
    }
    lines.push(format!("CfgTRES={}", view.tres(&node.tres())));
    lines.push(format!("AllocTRES={}", view.tres(&node.tres_used())));
    lines.extend(power(view).iter().map(|&line| line.into()));
    if let Some(reason) = node.reason() {
        lines.push(format!(
            "Reason={} [{}@{}]",
            reason.text,
            reason.user,
            view.date(reason.time)
        ));
    }
    if let Some(name) = node.reservation()
        && view.has(rules::NODE_SHOWS_RESERVATION)
    {
        lines.push(format!("ReservationName={name}"));
    }
    lines
}

fn power(view: &View) -> &'static [&'static str] {
    const WATTS: &str = "CurrentWatts=0 AveWatts=0";
    if view.has(rules::POWER_FIELDS) {
        &[
            "CapWatts=n/a",
            WATTS,
            "ExtSensorsJoules=n/s ExtSensorsWatts=0 ExtSensorsTemp=n/s",
        ]
    } else if view.has(rules::RECORDS_HAVE_BLANK_LINE) {
        &[WATTS, ""]
    } else {
        &[WATTS]
    }
}
