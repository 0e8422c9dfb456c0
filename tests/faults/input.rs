//! Faults that cannot be injected.

use crate::{NEW, story};

#[test]
fn bad_faults_are_refused_with_their_line_and_a_fix() {
    for (fault, complaint) in [
        ("{slow_extrn: {delay: 1s}}", "did you mean `slow_extern`?"),
        ("{slow_extern: {dealy: 1s}}", "did you mean `delay`?"),
        ("slow_extern", "`slow_extern` needs a `delay`"),
        (
            "{hung_extern: {delay: 1s}}",
            "`hung_extern` has no setting `delay`",
        ),
        (
            "{slow_extern: {delay: 1s}, nodes: n1}",
            "`nodes` cannot stand beside `slow_extern`",
        ),
        ("silent_node", "needs to know which nodes"),
        ("{silent_node: {nodes: n9}}", "its nodes are n[1-3]"),
        ("{silent_node: {count: 4}}", "there are only 3 such nodes"),
        ("{silent_node: {count: 1, percent: 5}}", "not both"),
        ("{drop_messages: {probability: 1.5}}", "from 0 to 1"),
        ("{drop_messages: {probability: .nan}}", "from 0 to 1"),
        (
            "{drop_messages: {message: terminat}}",
            "did you mean `terminate`?",
        ),
        ("{lost_gpu: {nodes: n1}}", "none of those nodes has a GPU 0"),
        ("{kill_task: {signal: CONT}}", "ends a process"),
        ("{kill_task: {step: extern}}", "the extern step has none"),
        (
            "{failing_commands: {command: squeu}}",
            "did you mean `squeue`?",
        ),
        ("{pause_controller: {job: 1}}", "only serves `when`"),
        (
            "{slow_controller_prolog: {delay: 1s}}",
            "add PrologSlurmctld=",
        ),
        ("{}", "a kind of fault"),
    ] {
        let ran = story().run(0, "true").fault(1, fault).ran_on(NEW, "");
        ran.exits(2).says(complaint).says("story.yaml:18:");
    }
}

#[test]
fn a_fault_that_finds_nothing_says_so() {
    let ran = story().fault(1, "kill_task").ran_on(NEW, "");
    ran.says("the fault `kill_task` found nothing to act on");
}
