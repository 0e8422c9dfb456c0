//! Which fields `sacct` shows.

use itertools::Itertools;

use super::super::options::{Args, items};
use super::super::table::{Column, split_width};
use super::super::{Outcome, Stop};
use super::fields::{self, Field};
use super::options::Opt;
use crate::config::accounts::abbreviates;

const DEFAULT: &str = "JobID,JobName,Partition,Account,AllocCPUS,State,ExitCode";
const BRIEF: &str = "JobID,State,ExitCode";
const LONG: &str = "JobID,JobIDRaw,JobName,Partition,MaxVMSize,MaxVMSizeNode,MaxVMSizeTask,AveVMSize,MaxRSS,MaxRSSNode,\
    MaxRSSTask,AveRSS,MaxPages,MaxPagesNode,MaxPagesTask,AvePages,MinCPU,MinCPUNode,MinCPUTask,AveCPU,NTasks,AllocCPUS,\
    Elapsed,State,ExitCode,AveCPUFreq,ReqCPUFreqMin,ReqCPUFreqMax,ReqCPUFreqGov,ReqMem,ConsumedEnergy,MaxDiskRead,\
    MaxDiskReadNode,MaxDiskReadTask,AveDiskRead,MaxDiskWrite,MaxDiskWriteNode,MaxDiskWriteTask,AveDiskWrite,ReqTRES,\
    AllocTRES,TRESUsageInAve,TRESUsageInMax,TRESUsageInMaxNode,TRESUsageInMaxTask,TRESUsageInMin,TRESUsageInMinNode,\
    TRESUsageInMinTask,TRESUsageInTot,TRESUsageOutMax,TRESUsageOutMaxNode,TRESUsageOutMaxTask,TRESUsageOutAve,\
    TRESUsageOutTot";

/// `--format`, `--long` and `--brief` add to each other.
pub fn read(args: &Args<Opt>) -> Outcome<Vec<(&'static Field, Column)>> {
    let mut lists = args.values(Opt::Format).collect_vec();
    if args.has(Opt::Long) {
        lists.push(LONG);
    }
    if args.has(Opt::Brief) {
        lists.push(BRIEF);
    }
    if lists.is_empty() {
        lists.push(args.cx.var("SACCT_FORMAT").unwrap_or(DEFAULT));
    }
    let mut chosen = Vec::new();
    for word in lists.into_iter().flat_map(items) {
        let (name, width) = split_width(word);
        let with_width = |field: &'static Field| (field, field.column(width));
        let mut known = fields::known(args.cx.config().release);
        if abbreviates(name, "ALL", 1) {
            chosen.extend(known.map(with_width));
        } else {
            let field = known.find(|field| abbreviates(name, field.name, 1));
            chosen.push(with_width(field.ok_or_else(|| unknown_field(args, name))?));
        }
    }
    Ok(chosen)
}

fn unknown_field(args: &Args<Opt>, name: &str) -> Stop {
    for (old, new) in [("AllocGRES", "AllocTRES"), ("ReqGRES", "ReqTRES")] {
        if name.eq_ignore_ascii_case(old) {
            return args.fatal(format!("{old} has been removed, please use {new}"));
        }
    }
    args.error(format!("Invalid field requested: \"{name}\""))
}
