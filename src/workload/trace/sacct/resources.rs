//! What a job of a dump held, as far as its record tells.
//!
//! `AllocTRES` has what it held. `ReqTRES`, and `ReqMem` from Slurm 21.08 on, have totals for the
//! fewest CPUs and nodes that it would have accepted (tests/run/data/real-22.05.txt).

use super::columns::Column;
use super::record::{Record, Unread};
use crate::base::{Resource, Tres};
use crate::config::Memory;
use crate::workload::trace::{Size, Trace, TraceRequest};

pub fn request(record: &Record, trace: &mut Trace) -> Result<TraceRequest, Unread> {
    use Column::*;
    let held = tres(record, AllocTres)?;
    let asked = tres(record, ReqTres)?;
    let asked_cpus = count(record, &[ReqCpus], &asked, Resource::Cpu)?;
    let asked_nodes = count(record, &[ReqNodes], &asked, Resource::Node)?;
    let held_nodes = count(record, &[NNodes, AllocNodes], &held, Resource::Node)?;
    let nodes = held_nodes.or(asked_nodes);
    let cpus = count(record, &[NCpus, AllocCpus], &held, Resource::Cpu)?.or(asked_cpus);
    let cpus = cpus.max(nodes).unwrap_or(0);
    let asked_size = Size {
        cpus: asked_cpus.unwrap_or(cpus).max(1),
        nodes: asked_nodes.or(nodes).unwrap_or(1),
    };
    let mut name = |columns: &[Column]| record.get(columns).map(|name| trace.name(name));
    let mut request = TraceRequest {
        cpus,
        nodes,
        may_need_more_nodes: held_nodes.is_none(),
        user: name(&[User, Uid]),
        partition: name(&[Partition]),
        account: name(&[Account]),
        qos: name(&[Qos]),
        ..TraceRequest::default()
    };
    if held.is_empty() {
        request.totals = scheduled(&asked, &asked);
        request.totals_for = Some(asked_size);
    } else {
        request.totals = scheduled(&held, &asked);
    }
    read_memory(record, &mut request)?;
    if request.memory.is_none() && !held.is_empty() {
        request.memory = memory_per_cpu(&asked, &held);
    }
    if request.memory.is_some() {
        request.totals.remove(&Resource::Memory);
    }
    Ok(request)
}

/// The memory, GRES and licences among `tres`.
fn scheduled(tres: &Tres, asked: &Tres) -> Tres {
    let mut totals = Tres::default();
    for (resource, amount) in tres.iter() {
        match resource.as_gres() {
            // A job that asked for any GPU is not tied to the type that it happened to get.
            Some((name, Some(_))) if !asked.is_empty() && asked.get(resource).is_none() => {
                let untyped = Resource::gres(name, None);
                if tres.get(&untyped).is_none() {
                    let sum = totals.amount(&untyped).saturating_add(amount);
                    totals.set(untyped, sum);
                }
            }
            Some(_) => totals.set(resource.clone(), amount),
            None if matches!(resource, Resource::Memory | Resource::License(_)) => {
                totals.set(resource.clone(), amount);
            }
            None => {}
        }
    }
    totals.without_zeros()
}

fn tres(record: &Record, column: Column) -> Result<Tres, Unread> {
    let text = record.get(&[column]).unwrap_or_default();
    Ok(text.parse().map_err(|_| "TRES that cannot be read")?)
}

/// Reads a cell such as `1.50K` as the same amount would be read in a list of TRES.
fn amount(resource: &Resource, text: &str) -> Option<u64> {
    if let Ok(plain) = text.parse::<u32>() {
        return Some(plain.into());
    }
    let tres: Tres = format!("{resource}={text}").parse().ok()?;
    tres.get(resource)
}

/// The first of the columns that is above zero, or else the resource in `tres`.
fn count(
    record: &Record,
    columns: &[Column],
    tres: &Tres,
    resource: Resource,
) -> Result<Option<u32>, Unread> {
    const UNREADABLE: &str = "a count that cannot be read";
    let mut count = 0;
    for text in columns.iter().filter_map(|&column| record.get(&[column])) {
        count = amount(&resource, text).ok_or(UNREADABLE)?;
        if count > 0 {
            break;
        }
    }
    if count == 0 {
        count = tres.amount(&resource);
    }
    let count = u32::try_from(count).map_err(|_| UNREADABLE)?;
    Ok((count > 0).then_some(count))
}

/// Up to Slurm 20.11, `ReqMem` is marked as per node or per CPU, and `0n` is all of a node's.
fn read_memory(record: &Record, request: &mut TraceRequest) -> Result<(), Unread> {
    let Some(text) = record.get(&[Column::ReqMem]) else {
        return Ok(());
    };
    let size = text.trim_end_matches(['n', 'c', '?']);
    let megabytes = amount(&Resource::Memory, size).ok_or("a memory size that cannot be read")?;
    match (&text[size.len()..], megabytes) {
        ("n", _) => request.memory = Some(Memory::PerNode(megabytes)),
        (_, 0) => {}
        ("c", _) => request.memory = Some(Memory::PerCpu(megabytes)),
        _ if request.totals.get(&Resource::Memory).is_some() => {}
        _ => request.totals.set(Resource::Memory, megabytes),
    }
    Ok(())
}

/// A job on several nodes asked for memory per CPU if its memory grew with its CPUs and not with
/// its nodes. An even share for each node would then be wrong.
fn memory_per_cpu(asked: &Tres, held: &Tres) -> Option<Memory> {
    let per = |tres: &Tres, unit: Resource| {
        let memory = tres.get(&Resource::Memory)?;
        memory.checked_div(tres.get(&unit)?)
    };
    let per_cpu = per(held, Resource::Cpu)?;
    let is_per_cpu = per_cpu > 0
        && held.amount(&Resource::Node) > 1
        && per(asked, Resource::Cpu) == Some(per_cpu)
        && per(asked, Resource::Node) != per(held, Resource::Node);
    is_per_cpu.then_some(Memory::PerCpu(per_cpu))
}
