//! The columns of `sacctmgr show`.

use super::super::Outcome;
use super::super::table::{Column, split_width};
use crate::config::accounts::abbreviates;

struct Spec {
    /// One that shows a setting has that setting's name first.
    names: &'static [&'static str],
    heading: &'static str,
    width: i32,
}

const fn column(names: &'static [&'static str], heading: &'static str, width: i32) -> Spec {
    Spec {
        names,
        heading,
        width,
    }
}

/// An abbreviation stands for the first column that it fits.
#[rustfmt::skip]
const COLUMNS: &[Spec] = &[
    column(&["Account", "Acct"], "Account", 10),
    column(&["AdminLevel"], "Admin", 9),
    column(&["Cluster"], "Cluster", 10),
    column(&["Comment"], "Comment", 20),
    column(&["ControlHost"], "ControlHost", 15),
    column(&["ControlPort"], "ControlPort", 12),
    column(&["Coordinators"], "Coord Accounts", 20),
    column(&["DefaultAccount"], "Def Acct", 10),
    column(&["DefaultQOS", "DefQOS"], "Def QOS", 9),
    column(&["Description"], "Descr", 20),
    column(&["Fairshare", "Shares"], "Share", 9),
    column(&["Flags"], "Flags", 40),
    column(&["GraceTime"], "GraceTime", 10),
    column(&["GrpCPUs"], "GrpCPUs", 8),
    column(&["GrpCPUMins"], "GrpCPUMins", 11),
    column(&["GrpJobs"], "GrpJobs", 7),
    column(&["GrpJobsAccrue"], "GrpJobsAccrue", 13),
    column(&["GrpMemory"], "GrpMem", 7),
    column(&["GrpNodes"], "GrpNodes", 8),
    column(&["GrpSubmitJobs"], "GrpSubmit", 9),
    column(&["GrpTRES"], "GrpTRES", 13),
    column(&["GrpTRESMins"], "GrpTRESMins", 13),
    column(&["GrpTRESRunMins"], "GrpTRESRunMins", 13),
    column(&["GrpWall"], "GrpWall", 11),
    column(&["ID"], "ID", 6),
    column(&["MaxCPUsPerJob"], "MaxCPUs", 8),
    column(&["MaxCPUsPerUser", "MaxCPUsPU"], "MaxCPUsPU", 9),
    column(&["MaxCPUMinsPerJob"], "MaxCPUMins", 11),
    column(&["MaxJobs"], "MaxJobs", 7),
    column(&["MaxJobsPerUser", "MaxJobsPU"], "MaxJobsPU", 9),
    column(&["MaxJobsPerAccount", "MaxJobsPA"], "MaxJobsPA", 9),
    column(&["MaxJobsAccrue"], "MaxJobsAccrue", 13),
    column(&["MaxNodesPerJob"], "MaxNodes", 8),
    column(&["MaxNodesPerUser", "MaxNodesPU"], "MaxNodesPU", 10),
    column(&["MaxSubmitJobs"], "MaxSubmit", 9),
    column(&["MaxSubmitJobsPerUser", "MaxSubmitJobsPU", "MaxSubmitPU"], "MaxSubmitPU", 11),
    column(&["MaxSubmitJobsPerAccount", "MaxSubmitJobsPA", "MaxSubmitPA"], "MaxSubmitPA", 11),
    column(&["MaxTRESPerJob"], "MaxTRES", 13),
    column(&["MaxTRESPerNode"], "MaxTRESPerNode", 14),
    column(&["MaxTRESPerUser", "MaxTRESPU"], "MaxTRESPU", 13),
    column(&["MaxTRESPerAccount", "MaxTRESPA"], "MaxTRESPA", 13),
    column(&["MaxTRESMinsPerJob"], "MaxTRESMins", 13),
    column(&["MaxTRESRunMinsPerAccount", "MaxTRESRunMinsPA"], "MaxTRESRunMinsPA", 22),
    column(&["MaxTRESRunMinsPerUser", "MaxTRESRunMinsPU"], "MaxTRESRunMinsPU", 22),
    column(&["MaxWall", "MaxWallDurationPerJob"], "MaxWall", 11),
    column(&["MinTRESPerJob"], "MinTRES", 13),
    column(&["Name"], "Name", 10),
    column(&["Organization"], "Org", 20),
    column(&["Parent", "ParentName"], "ParentName", 10),
    column(&["Partition"], "Partition", 10),
    column(&["Priority"], "Priority", 10),
    column(&["Preempt"], "Preempt", 10),
    column(&["PreemptExemptTime"], "PreemptExemptTime", 19),
    column(&["PreemptMode"], "PreemptMode", 11),
    column(&["QOS", "QosLevel"], "QOS", 20),
    column(&["RPC"], "RPC", 5),
    column(&["Type"], "Type", 8),
    column(&["UsageFactor"], "UsageFactor", 11),
    column(&["UsageThreshold"], "UsageThres", 10),
    column(&["User"], "User", 10),
];

/// The accounts of a tree are indented, and so are left-aligned.
const TREE_WIDTH: i32 = -20;

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Shape {
    List,
    Tree,
}

/// The column that a word of `format=` asks for, and the name of what it shows.
pub(super) fn find(word: &str, shape: Shape) -> Outcome<(&'static str, Column)> {
    let (typed, width) = split_width(word);
    let spec = COLUMNS
        .iter()
        .find(|spec| spec.names.iter().any(|name| abbreviates(typed, name, 1)))
        .ok_or_else(|| format!("Unknown field '{typed}'"))?;
    let name = spec.names[0];
    let usual = if shape == Shape::Tree && name == "Account" {
        TREE_WIDTH
    } else {
        spec.width
    };
    let column = Column {
        heading: spec.heading,
        width: width.unwrap_or(usual),
        is_number: false,
    };
    Ok((name, column))
}
