//! A run that meets something that is not emulated must not pass.

use serde_json::json;

use crate::common::{Desk, Ran};
use crate::{CONF, TOPOLOGY};

const GATHERING: &str = "JobAcctGatherType=jobacct_gather/linux";

fn run(settings: &str, line: &str) -> Ran {
    let scenario = json!({
        "cluster": {"topology": TOPOLOGY, "conf": format!("{settings}\n{CONF}")},
        "timeline": [{"at": "0s", "run": line}],
    });
    Desk::with("case.yaml", scenario.to_string()).dryrack("run case.yaml")
}

#[test]
fn what_is_refused_is_named_and_leaves_the_run_inconclusive() {
    for (line, refusal) in [
        (
            "scontrol update PartitionName=all ReqResv=YES",
            "ReqResv is not emulated",
        ),
        (
            "sacct --completion",
            "sacct: error: --completion is not emulated by dryrack",
        ),
        (
            "scontrol takeover",
            "scontrol: error: `takeover` is not emulated by dryrack",
        ),
        (
            "echo takeover | scontrol",
            "`takeover` is not emulated by dryrack",
        ),
        (
            "scontrol -Q show dwstat",
            "`show dwstat` is not emulated by dryrack",
        ),
        (
            "scontrol update node=n1 state=power_down",
            "`State=POWER_DOWN` is not emulated",
        ),
        ("sacctmgr show event", "`show events` is not emulated"),
        ("sh5util", "sh5util: not emulated by dryrack"),
    ] {
        run("", line).exits(3).says(refusal).says("INCONCLUSIVE");
    }
}

#[test]
fn what_is_accepted_but_not_emulated_does_so_too() {
    for (settings, line, doubt) in [
        ("", "squeue -v", "squeue: --verbose is not emulated"),
        ("", "sdiag -t", "sdiag: --sort-by-time is not emulated"),
        (
            "",
            "sinfo -o %O",
            "sinfo: the field CPU_LOAD is not emulated",
        ),
        (
            "",
            "sacct -o FailedNode",
            "sacct: the field FailedNode is not emulated",
        ),
        (
            GATHERING,
            "sacct -l",
            "sacct: the field MaxVMSize is not emulated",
        ),
    ] {
        run(settings, line).exits(3).says(doubt);
    }
}

#[test]
fn what_answers_as_slurm_would_leaves_no_doubt() {
    for (settings, line) in [
        (
            "",
            "squeue --federation --local; sinfo -l; scancel -v -n none",
        ),
        ("", "sacct -l"),
        ("JobAcctGatherType=jobacct_gather/none", "sacct -l"),
        (GATHERING, "sacct"),
    ] {
        run(settings, line).exits(0).says("PASSED");
    }
}
