//! Every case that was recorded from real Slurm on the clusters beside this file.

use std::fs;

use serde_json::Value;

use crate::{answers, data, placement};

/// How many cases the set has, and those that dryrack answers differently.
fn mismatches(set: &str) -> (usize, Vec<String>) {
    let (mut total, mut wrong) = (0, Vec::new());
    for path in glob::glob(data(set).join("*/*.jsonl").to_str().unwrap())
        .unwrap()
        .map(Result::unwrap)
    {
        let release = path
            .parent()
            .unwrap()
            .file_name()
            .unwrap()
            .to_str()
            .unwrap();
        let lines = fs::read_to_string(&path).unwrap();
        for (line, answer) in lines
            .lines()
            .zip(answers(path.file_stem().unwrap(), release, &lines))
        {
            let case: Value = serde_json::from_str(line).unwrap();
            let (slurm, dryrack) = (placement(&case), placement(&answer));
            total += 1;
            if !(slurm == dryrack || (case.get("error").is_some() && dryrack.contains(&slurm))) {
                let (job, step) = (&case["job"], &case["step"]);
                wrong.push(format!(
                    "{}: {job} / {step}\n  slurm:   {slurm}\n  dryrack: {dryrack}",
                    path.display()
                ));
            }
        }
    }
    (total, wrong)
}

#[test]
fn first_steps_on_idle_nodes_match_real_slurm() {
    let (total, wrong) = mismatches("recordings");
    assert!(total >= 500, "only {total} recordings");
    // The one known gap, which docs/binding-fidelity.md describes.
    let is_known = |case: &&String| {
        case.contains("24.11.7/quad")
            && case.contains("--gpus=2 --ntasks-per-gpu=1 -c6 --exclusive")
    };
    assert_eq!(wrong.iter().find(|case| !is_known(case)), None);
}

#[test]
fn busy_and_unlike_nodes_and_later_steps_match_real_slurm() {
    let (total, wrong) = mismatches("wider");
    assert!(total >= 450, "only {total} recordings");
    assert!(wrong.is_empty(), "{}", wrong.join("\n"));
}
