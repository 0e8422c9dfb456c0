//! The fields of `scontrol update JobId=`.

use std::time::Duration;

use crate::base::Time;
use crate::base::units::{Limit, parse_megabytes};
use crate::config::Memory;
use crate::config::accounts::abbreviates;
use crate::protocol::{JobUpdate as U, LimitChange};
use Reader::{Date, NotEmulated, NotEmulatedBeforeStart, Span, Value};

/// How a field's value is read. `scontrol` complains of each kind in its own way.
#[derive(Clone, Copy)]
pub enum Reader {
    Value(fn(&str) -> Option<U>),
    Span(fn(&str) -> Option<U>),
    Date(fn(Time) -> U),
    NotEmulated,
    NotEmulatedBeforeStart,
}

/// Each with the least number of its letters that will do. The first that fits is meant.
const FIELDS: &[(&str, usize, Reader)] = &[
    ("Account", 1, Value(|value| Some(U::Account(text(value))))),
    ("AdminComment", 6, NotEmulated),
    ("ArrayTaskThrottle", 10, Value(throttle)),
    ("Comment", 3, Value(|value| Some(U::Comment(text(value))))),
    ("Contiguous", 3, NotEmulatedBeforeStart),
    ("CoreSpec", 4, NotEmulatedBeforeStart),
    (
        "CPUsPerTask",
        3,
        Value(|value| value.parse().ok().map(U::CpusPerTask)),
    ),
    ("Deadline", 3, NotEmulated),
    (
        "Dependency",
        1,
        Value(|value| Some(U::Dependency(value.into()))),
    ),
    ("EligibleTime", 2, Date(U::Begin)),
    ("EndTime", 2, Date(U::EndTime)),
    (
        "ExcNodeList",
        3,
        Value(|value| Some(U::ExcludedNodes(text(value)))),
    ),
    ("Extra", 3, NotEmulated),
    ("Features", 1, Value(|value| Some(U::Features(text(value))))),
    ("Gres", 2, NotEmulatedBeforeStart),
    ("JobName", 4, Value(|value| Some(U::Name(value.into())))),
    (
        "Licenses",
        1,
        Value(|value| Some(U::Licenses(value.into()))),
    ),
    ("MailType", 5, NotEmulated),
    ("MailUser", 5, NotEmulated),
    (
        "MinCPUsNode",
        4,
        Value(|value| value.parse().ok().map(U::MinCpusPerNode)),
    ),
    (
        "MinMemoryCPU",
        10,
        Value(|value| parse_megabytes(value).map(Memory::PerCpu).map(U::Memory)),
    ),
    (
        "MinMemoryNode",
        10,
        Value(|value| parse_megabytes(value).map(Memory::PerNode).map(U::Memory)),
    ),
    ("MinTmpDiskNode", 5, NotEmulatedBeforeStart),
    ("Nice", 2, Value(|value| value.parse().ok().map(U::Nice))),
    (
        "NumCPUs",
        6,
        Value(|value| value.parse().ok().map(U::Tasks)),
    ),
    ("NumNodes", 8, Value(nodes)),
    (
        "NumTasks",
        8,
        Value(|value| value.parse().ok().map(U::Tasks)),
    ),
    ("OverSubscribe", 2, NotEmulatedBeforeStart),
    (
        "Partition",
        2,
        Value(|value| Some(U::Partition(value.into()))),
    ),
    (
        "Priority",
        2,
        Value(|value| value.parse().ok().map(U::Priority)),
    ),
    ("QOS", 2, Value(|value| Some(U::Qos(text(value))))),
    (
        "ReqNodeList",
        8,
        Value(|value| Some(U::RequiredNodes(text(value)))),
    ),
    (
        "Requeue",
        4,
        Value(|value| Some(U::Requeue(value.parse::<u8>().ok()? != 0))),
    ),
    (
        "ReservationName",
        3,
        Value(|value| Some(U::Reservation(text(value)))),
    ),
    ("StartTime", 2, Date(U::Begin)),
    ("TimeLimit", 5, Span(time_limit)),
    ("TimeMin", 5, Span(time_min)),
    ("WorkDir", 2, NotEmulatedBeforeStart),
    ("BurstBuffer", 1, NotEmulated),
    ("Clusters", 8, NotEmulated),
    ("CoresPerSocket", 4, NotEmulated),
    ("DelayBoot", 5, NotEmulated),
    ("MCSLabel", 3, NotEmulated),
    ("NodeList", 8, NotEmulated),
    ("Prefer", 3, Value(|value| Some(U::Prefer(text(value))))),
    ("Reboot", 3, NotEmulated),
    ("ResetAccrueTime", 3, NotEmulated),
    (
        "SiteFactor",
        5,
        Value(|value| value.parse().ok().map(U::SiteFactor)),
    ),
    ("SocketsPerNode", 4, NotEmulated),
    ("StdErr", 6, NotEmulated),
    ("StdIn", 5, NotEmulated),
    ("StdOut", 6, NotEmulatedBeforeStart),
    ("Switches", 5, NotEmulated),
    ("TasksPerNode", 2, NotEmulated),
    ("ThreadsPerCore", 4, NotEmulated),
    ("WCKey", 1, NotEmulated),
    ("Name", 2, Value(|value| Some(U::Name(value.into())))),
];

/// The whole name of the field that `key` abbreviates, and its reader.
pub fn find(key: &str) -> Option<(&'static str, Reader)> {
    let &(name, _, reader) = FIELDS
        .iter()
        .find(|(name, least, _)| abbreviates(key, name, *least))?;
    Some((name, reader))
}

fn text(value: &str) -> Option<String> {
    (!value.is_empty()).then(|| value.to_owned())
}

fn throttle(value: &str) -> Option<U> {
    let most: u32 = value.parse().ok()?;
    Some(U::ArrayThrottle((most > 0).then_some(most)))
}

fn nodes(value: &str) -> Option<U> {
    let (least, most) = value.split_once('-').unwrap_or((value, value));
    Some(U::Nodes {
        least: least.parse().ok()?,
        most: most.parse().ok()?,
    })
}

fn minutes(value: &str) -> Option<Limit> {
    Limit::parse(value).map(Limit::whole_minutes)
}

fn time_min(value: &str) -> Option<U> {
    Some(U::TimeMin(minutes(value)?.finite()))
}

/// A limit, or `+N` or `-N` from the present one. Both 0 and -1 mean that there is none.
fn time_limit(value: &str) -> Option<U> {
    let change = match value.split_at_checked(1) {
        Some(("+", more)) => LimitChange::Add(minutes(more)?.finite()?),
        Some(("-", less)) if less != "1" => LimitChange::Subtract(minutes(less)?.finite()?),
        _ => match minutes(value)? {
            Limit::Finite(Duration::ZERO) => LimitChange::Set(Limit::Unlimited),
            limit => LimitChange::Set(limit),
        },
    };
    Some(U::TimeLimit(change))
}
